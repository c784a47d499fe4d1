"""Groups, segments, top k and tables: the calls, their inputs, and PyTorch's ways to do them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

import tensift
from bench.jobs import Call, Idiom, Job
from bench.workloads import scaled, summands, zipf_ids
from tensift import _core


def number_batches(batches: Any) -> tuple[Any, Any]:
    table = tensift.KeyTable(batches[0, :0])
    ids = [table.insert(batch) for batch in batches]
    return table.keys(), ids[-1]


CALLS: dict[str, Callable[..., Call]] = {
    "group_by": lambda ids, groups: partial(tensift.group_by, ids, groups),
    "bags": lambda x, weights, at, offsets: partial(
        tensift.segment_reduce, x, offsets=offsets, indices=at, weights=weights
    ),
    "bags_by_ids": lambda x, weights, at, ids, bags: partial(
        tensift.segment_reduce, x, ids, bags, indices=at, weights=weights
    ),
    "segment_max": lambda x, offsets: partial(
        tensift.segment_reduce, x, offsets=offsets, reduce="max"
    ),
    "edge_dots": lambda a, b, at, ids, offsets: partial(_core.kernels["gather_dot"], a, b, ids, at),
    "top_k": lambda x, k: partial(tensift.top_k, x, k),
    "table_insert": lambda batches: partial(number_batches, batches),
    "table_lookup": lambda x, keys: partial(tensift.KeyTable(keys).lookup, x),
}


def grouped_ids(count: int, groups: int, rng: Generator, scale: float) -> Job:
    return Job("group_by", (rng.integers(0, groups, scaled(count, scale)), groups))


def edges(rng: Generator, nodes: int, has_hubs: bool = False) -> tuple[np.ndarray, ...]:
    """About 15 to each node: their senders, their receivers, which rise, and those as offsets."""
    receivers = zipf_ids(rng, 15 * nodes) if has_hubs else rng.integers(0, nodes, 15 * nodes)
    pairs = np.unique(receivers % nodes * nodes + rng.integers(0, nodes, 15 * nodes))
    return pairs % nodes, pairs // nodes, np.searchsorted(pairs, np.arange(nodes + 1) * nodes)


def bags(
    nodes: int, rng: Generator, scale: float, dtype: type = np.float32, has_hubs: bool = False
) -> Job:
    """A weighted sum of rows of 64 over each node's edges"""
    at, _, offsets = edges(rng, nodes := scaled(nodes, scale), has_hubs)
    x, weights = summands(rng, (nodes, 64), dtype), summands(rng, at.shape, dtype)
    return Job("bags", (x, weights, at, offsets))


def bags_by_ids(nodes: int, rng: Generator, scale: float) -> Job:
    """Its gradient for the rows, whose ids are in any order"""
    ids, at, _ = edges(rng, nodes := scaled(nodes, scale))
    return Job("bags_by_ids", (summands(rng, (nodes, 64)), summands(rng, at.shape), at, ids, nodes))


def edge_dots(nodes: int, rng: Generator, scale: float) -> Job:
    """Its gradient for the weights"""
    nodes = scaled(nodes, scale)
    return Job("edge_dots", (*summands(rng, (2, nodes, 64)), *edges(rng, nodes)))


def pooled_points(rng: Generator, scale: float) -> Job:
    """The maximum of 1 to 31 rows of 64 float32, for each of 2^18 voxels"""
    offsets = np.append(0, rng.integers(1, 32, scaled(2**18, scale)).cumsum())
    return Job("segment_max", (rng.standard_normal((offsets[-1], 64), np.float32), offsets))


def scores(
    k: int, lines: int, length: int, rng: Generator, scale: float, dtype: type = np.float32
) -> Job:
    shape = (scaled(lines, scale), length) if lines > length else (lines, scaled(length, scale))
    return Job("top_k", (rng.standard_normal(shape, np.float32).astype(dtype), min(k, shape[1])))


def rising_scores(rng: Generator, scale: float) -> Job:
    x, k = scores(1000, 8, 672_000, rng, scale).inputs
    return Job("top_k", (np.sort(x), k))


def id_batches(rng: Generator, scale: float) -> Job:
    """100 batches of 4096 x 20 Zipf ids, into a table that starts empty"""
    return Job("table_insert", (zipf_ids(rng, 100 * scaled(81_920, scale)).reshape(100, -1),))


def sought_ids(count: int, rng: Generator, scale: float) -> Job:
    """Among 2^21 int64 keys; half are found"""
    ids = rng.permutation(np.unique(rng.integers(0, 2**63, 2 * scaled(2**21, scale))))
    return Job("table_lookup", (rng.choice(ids, scaled(count, scale)), ids[: len(ids) // 2]))


ROWS: dict[str, Callable[[Generator, float], Job]] = {
    "group_by_4K": partial(grouped_ids, 2**12, 32),
    "group_by_experts": partial(grouped_ids, 2**16, 32),
    "group_by_4M": partial(grouped_ids, 2**22, 100_000),
    "segment_sum_4K": partial(bags, 273),
    "segment_sum_1.5M": partial(bags, 100_000),
    "segment_sum_24M": partial(bags, 1_600_000),
    "segment_sum_halves": partial(bags, 100_000, dtype=np.float16),
    "segment_sum_hubs": partial(bags, 100_000, has_hubs=True),
    "segment_sum_by_ids": partial(bags_by_ids, 100_000),
    "segment_max": pooled_points,
    "gather_dot": partial(edge_dots, 100_000),
    "top_8_of_128": partial(scores, 8, 16384, 128),
    "top_5_of_1000": partial(scores, 5, 16384, 1000),
    "top_50_of_128K_halves": partial(scores, 50, 64, 128_000, dtype=np.float16),
    "top_1000_of_672K": partial(scores, 1000, 8, 672_000),
    "top_1000_of_672K_rising": rising_scores,
    "top_100K_of_64M": partial(scores, 100_000, 1, 2**26),
    "key_table_insert": id_batches,
    "key_table_lookup_80K": partial(sought_ids, 81_920),
    "key_table_lookup_64M": partial(sought_ids, 2**26),
}


def sorted_groups(ids: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """In a narrow type, which takes a radix sort fewer passes."""
    narrow = torch.uint8 if groups < 256 else torch.int32
    ordered, order = ids.to(narrow).sort(stable=True)
    every_id = torch.arange(groups + 1, dtype=narrow, device=ids.device)
    return order, torch.searchsorted(ordered, every_id)


def bag_sums(x: Tensor, weights: Tensor, at: Tensor, offsets: Tensor) -> Tensor:
    return functional.embedding_bag(
        at, x, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


def csr_matrix(offsets: Tensor, at: Tensor, values: Tensor) -> Tensor:
    nodes = len(offsets) - 1
    return torch.sparse_csr_tensor(offsets.int(), at.int(), values, (nodes, nodes))


def ids_among(ordered: Tensor, order: Tensor, x: Tensor) -> Tensor:
    places = torch.searchsorted(ordered, x).clamp_(max=len(ordered) - 1)
    return torch.where(ordered[places] == x, order[places], -1)


class TorchSegments:
    def group_by(self, ids: Tensor, groups: int) -> Iterator[Idiom]:
        yield Idiom("sort, searchsorted", partial(sorted_groups, ids, groups))

    def bags(self, x: Tensor, weights: Tensor, at: Tensor, offsets: Tensor) -> Iterator[Idiom]:
        yield Idiom("embedding_bag", partial(bag_sums, x, weights, at, offsets))
        if x.is_cuda or x.dtype == torch.float32:
            yield Idiom("CSR product", partial(torch.mm, csr_matrix(offsets, at, weights), x))

    def bags_by_ids(
        self, x: Tensor, weights: Tensor, at: Tensor, ids: Tensor, bags: int
    ) -> Iterator[Idiom]:
        def added() -> Tensor:
            terms = x.index_select(0, at).mul_(weights[:, None])
            return x.new_zeros(bags, x.shape[1]).index_add_(0, ids, terms)

        def sorted_first() -> Tensor:
            order, offsets = sorted_groups(ids, bags)
            return bag_sums(x, weights[order], at[order], offsets)

        yield Idiom("index_add_", added)
        yield Idiom("sort, embedding_bag", sorted_first)

    def segment_max(self, x: Tensor, offsets: Tensor) -> Iterator[Idiom]:
        yield Idiom(
            "segment_reduce", partial(torch.segment_reduce, x, "max", offsets=offsets, unsafe=True)
        )

    def edge_dots(
        self, a: Tensor, b: Tensor, at: Tensor, ids: Tensor, offsets: Tensor
    ) -> Iterator[Idiom]:
        pattern = csr_matrix(offsets, at, a.new_zeros(len(at)))
        gradient = torch.ops.aten._embedding_bag_per_sample_weights_backward
        yield Idiom("sampled_addmm", lambda: torch.sparse.sampled_addmm(pattern, a, b.T).values())
        yield Idiom("embedding_bag's gradient", partial(gradient, a, b, at, offsets[:-1], ids, 0))

    def top_k(self, x: Tensor, k: int) -> Iterator[Idiom]:
        yield Idiom("topk", partial(x.topk, k))

    def table_insert(self, batches: Tensor) -> Iterator[Idiom]:
        """It may number a batch's new keys in any order."""

        def call() -> tuple[Tensor, Tensor]:
            keys, ids = batches[0].unique(return_inverse=True)
            for batch in batches[1:]:
                ids = ids_among(*keys.sort(), batch)
                [absent] = (ids < 0).nonzero(as_tuple=True)
                new, inverse = batch[absent].unique(return_inverse=True)
                ids[absent] = inverse + len(keys)
                keys = torch.cat([keys, new])
            return keys, ids

        yield Idiom("sort, searchsorted, unique", call)

    def table_lookup(self, x: Tensor, keys: Tensor) -> Iterator[Idiom]:
        yield Idiom("searchsorted", partial(ids_among, *keys.sort(), x))
