"""Softmax by segment. The peers make the calls that PyTorch Geometric 2.8's `softmax` makes."""

from collections.abc import Iterator
from functools import partial

import torch
from numpy.random import Generator
from torch import Tensor

import tensift
from bench.specialists.draws import normal, offsets_of, skewed
from bench.specialists.folds import tensors
from bench.whole.contest import Way, way

HEADS = 4


def by_pointers(x: Tensor, offsets: Tensor) -> Tensor:
    spread = partial(torch.repeat_interleave, repeats=offsets.diff(), dim=0, output_size=len(x))
    tops = torch.segment_reduce(x, "max", offsets=offsets)
    shares = (x - spread(torch.where(tops.isinf(), 0, tops))).exp()
    return shares / spread(torch.segment_reduce(shares, "sum", offsets=offsets) + 1e-16)


def by_index(x: Tensor, ids: Tensor, groups: int) -> Tensor:
    cells, zeros = ids[:, None].expand_as(x), partial(x.new_zeros, (groups, x.shape[1]))
    tops = zeros().scatter_reduce_(0, cells, x, "amax", include_self=False)
    shares = (x - tops.index_select(0, ids)).exp()
    return shares / (zeros().scatter_add_(0, cells, shares) + 1e-16).index_select(0, ids)


def by_offsets(rng: Generator, count: int) -> Iterator[Way]:
    """Softmax by offsets: {:,} terms of 4 heads, ten to a group"""
    groups = count // 10
    x, offsets = tensors(normal(rng, count, HEADS), offsets_of(skewed(rng, count, groups), groups))
    ids = torch.repeat_interleave(offsets.diff())
    yield way("tensift", partial(tensift.segment_softmax, x, offsets=offsets))
    yield way("PyTorch Geometric's calls, by ptr", partial(by_pointers, x, offsets))
    yield way("PyTorch Geometric's calls, by index", partial(by_index, x, ids, groups))
