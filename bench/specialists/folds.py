"""Reductions by segment. Each function draws one input, and gives the ways to do its job."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numbagg
import numpy as np
import numpy_groupies
import scipy.sparse
import torch
from numpy import ndarray
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

import tensift
from bench.specialists.draws import normal, offsets_of, skewed
from bench.whole.contest import Way, way

BAG = 20


def tensors(*arrays: ndarray) -> list[Tensor]:
    """In PyTorch's own memory, so aligned as a model's are."""
    return [torch.from_numpy(array).clone() for array in arrays]


def embedding_bag(x: Tensor, offsets: Tensor, indices: Tensor, **options: Any) -> Tensor:
    return functional.embedding_bag(
        indices, x, offsets, mode="sum", include_last_offset=True, **options
    )


def draw_graph(rng: Generator, nodes: int) -> list[Tensor]:
    edges = 15 * nodes
    return tensors(
        normal(rng, nodes, 64),
        offsets_of(skewed(rng, edges, nodes), nodes),
        skewed(rng, edges, nodes),
        normal(rng, edges),
    )


def weighted_sum(rng: Generator, nodes: int) -> Iterator[Way]:
    """Weighted sum by offsets: {:,} nodes of degree 15, 64 float32"""
    x, offsets, indices, weights = draw_graph(rng, nodes)
    graph = {"offsets": offsets, "indices": indices}
    yield way("tensift", partial(tensift.segment_reduce, x, **graph, weights=weights))
    yield way(
        "FBGEMM embedding_bag", partial(embedding_bag, x, **graph, per_sample_weights=weights)
    )


def weighted_sum_and_gradient(rng: Generator, nodes: int) -> Iterator[Way]:
    """That sum and its gradient, by a plan: {:,} nodes"""
    x, offsets, indices, weights = draw_graph(rng, nodes)
    (upstream,) = tensors(normal(rng, nodes, 64))
    plan = tensift.SegmentPlan(offsets=offsets, indices=indices, num_rows=nodes)
    leaf = x.clone().requires_grad_()

    def by_plan() -> tuple[Tensor, ...]:
        sums = tensift.segment_reduce(leaf, weights=weights, plan=plan)
        return sums.detach(), *torch.autograd.grad(sums, leaf, upstream)

    # The peer's weights are transposed before the clock starts, and it has no autograd to pay for.
    order, by_sender = tensift.group_by(indices, nodes)
    receivers, transposed = torch.repeat_interleave(offsets.diff())[order], weights[order]

    def by_bags() -> tuple[Tensor, ...]:
        return (
            embedding_bag(x, offsets, indices, per_sample_weights=weights),
            embedding_bag(upstream, by_sender, receivers, per_sample_weights=transposed),
        )

    yield way("tensift", by_plan)
    yield way("FBGEMM embedding_bag, transpose kept", by_bags)


def draw_bags(rng: Generator, count: int, rows: int) -> tuple[Tensor, dict[str, Any]]:
    table, offsets, indices = tensors(
        normal(rng, rows, 32), np.arange(count + 1) * BAG, skewed(rng, count * BAG, rows)
    )
    return table, {"offsets": offsets, "indices": indices}


def bags(rng: Generator, count: int, rows: int) -> Iterator[Way]:
    """{:,} bags of 20, in {:,} rows of 32"""
    table, lists = draw_bags(rng, count, rows)
    yield way("tensift", partial(tensift.segment_reduce, table, **lists))
    yield way("FBGEMM embedding_bag", partial(embedding_bag, table, **lists))


def bags_with_sgd(rng: Generator, count: int, rows: int) -> Iterator[Way]:
    """{:,} bags in {:,} rows, with a sparse gradient and SGD"""
    initial, lists = draw_bags(rng, count, rows)
    gradient = torch.from_numpy(normal(rng, count, 32))
    for name, embed in {
        "tensift": partial(tensift.segment_reduce, sparse_grad=True),
        "PyTorch sparse embedding_bag": partial(embedding_bag, sparse=True),
    }.items():
        table = initial.clone().requires_grad_()

        def step(table: Tensor = table, embed: Any = embed) -> Tensor:
            table.grad = None
            embed(table, **lists).backward(gradient)
            return table.detach().add_(table.grad, alpha=-0.01)

        yield way(name, step)


def rows_by_ids(rng: Generator, count: int) -> Iterator[Way]:
    """{:,} rows of 32 added by ids, ten to a group"""
    groups = count // 10
    x, ids = normal(rng, count, 32), skewed(rng, count, groups)
    ones, starts = np.ones(count, "float32"), np.arange(count + 1)
    yield way("tensift", partial(tensift.segment_reduce, x, ids, groups))

    def product() -> np.ndarray:
        sums = np.zeros((groups, 32), "float32")
        scipy.sparse._sparsetools.csc_matvecs(groups, count, 32, starts, ids, ones, x, sums)
        return sums

    yield way("SciPy CSC product", product)


def max_and_position(rng: Generator, count: int) -> Iterator[Way]:
    """Max and its position by offsets: {:,} rows of 32, ten to a group"""
    groups = count // 10
    lengths = offsets_of(skewed(rng, count - groups, groups), groups) + np.arange(groups + 1)
    x, offsets, rows = tensors(normal(rng, count, 32), lengths, np.arange(count))
    options = {"reduce": "max", "return_positions": True}
    yield way("tensift", partial(tensift.segment_reduce, x, offsets=offsets, **options))
    yield way(
        "PyTorch embedding_bag",
        lambda: torch.embedding_bag(x, rows, offsets[:-1], False, 2)[::3],
    )


def mean_by_ids(rng: Generator, count: int, groups: int) -> Iterator[Way]:
    """Mean of {:,} float64 in {:,} groups"""
    x, ids = rng.standard_normal(count), skewed(rng, count, groups)
    yield way("tensift", partial(tensift.segment_reduce, x, ids, groups, reduce="mean"))
    # Its mean of an empty group is NaN.
    theirs = partial(numpy_groupies.aggregate_nb, ids, x, "mean", groups)
    yield way("numpy_groupies", theirs, lambda means: [np.nan_to_num(means)])


def variance_by_ids(rng: Generator, count: int, groups: int) -> Iterator[Way]:
    """Variance of {:,} float64 in {:,} groups"""
    x, ids = rng.standard_normal(count), skewed(rng, count, groups)
    ours = partial(tensift.segment_reduce, x, ids, groups, reduce="var", fill=0)
    yield way("tensift", ours)
    # It sums the terms' own squares, which a large mean would ruin.
    theirs = partial(numbagg.group_nanvar, x, ids, num_labels=groups, ddof=0)
    yield way("numbagg", theirs, lambda variances: [np.nan_to_num(variances)])
