"""The selects: each chunk on its own, with its positions then moved to where the chunk lies."""

import math
from operator import getitem
from typing import Any

import numpy as np

from tensift import _core
from tensift._dask_ops.graph import Graph, as_lazy, chunk_count, in_slabs, sample_of
from tensift._frameworks.base import TESTED
from tensift._inputs.checks import checked
from tensift._types import Array


def _move_coordinates(local: Array, starts: Array, number: int, shape: tuple[int, ...]) -> Array:
    """The length of the first axis, which may be unknown, is not needed."""
    origin, rest = np.zeros((len(shape), 1), np.int64), starts[number]
    for axis in range(len(shape) - 1, 0, -1):
        rest, origin[axis] = divmod(rest, max(shape[axis], 1))
    origin[:1] = rest
    return local + origin


def _move_positions(taken: tuple[Array, Array], starts: Array, number: int) -> Array:
    return taken[1] + starts[number]


def nonzero(x: object, *, eps: float = 0.0) -> Array:
    """Return the coordinates of the nonzero elements, as one lazy array [rank, count]."""
    slabs = in_slabs(as_lazy(x, "x", TESTED), "nonzero", "x")
    _core.nonzero(sample_of(slabs), eps=eps)
    graph = Graph("nonzero", [slabs], eps)
    starts = graph.chunk_starts(slabs)
    found = [graph.add(_core.nonzero, chunk, eps=eps) for chunk in graph.chunks_of(slabs)]
    parts = [graph.add(_move_coordinates, f, starts, n, slabs.shape) for n, f in enumerate(found)]
    return graph.array("coordinates", parts, np.int64, ((slabs.ndim,), (math.nan,) * len(parts)))


def _chunked_alike(data: object, mask: object) -> tuple[Array, Array]:
    """The one with more chunks decides, so that no chunk need grow much."""
    pair = [as_lazy(data, "data"), as_lazy(mask, "mask")]
    if any(math.isnan(array.size) for array in pair):
        if pair[0].numblocks != pair[1].numblocks:
            raise ValueError(
                "cond_take: data and mask have chunks of unknown size that do not match; "
                "call compute_chunk_sizes() on them"
            )
    elif pair[0].shape != pair[1].shape:
        raise ValueError(f"cond_take: mask has shape {pair[1].shape}, but data has {pair[0].shape}")
    else:
        finer = max(pair, key=chunk_count)
        chunks = in_slabs(finer, "cond_take", "data" if finer is pair[0] else "mask").chunks
        pair = [array.rechunk(chunks) for array in pair]
    return in_slabs(pair[0], "cond_take", "data"), in_slabs(pair[1], "cond_take", "mask")


def cond_take(
    data: object, mask: object, mode: Any = "ne", value: object = 0, *, eps: float = 0.0
) -> tuple[Array, Array]:
    """Return lazy (values, flat indices) of `data` where `mask` passes a test."""
    test = checked(
        "cond_take", {"data": data, "mask": mask, "mode": mode, "value": value, "eps": eps}
    )
    slabs, mask_slabs = _chunked_alike(test.pop("data"), test.pop("mask"))
    dtype = _core.cond_take(sample_of(slabs), sample_of(mask_slabs), **test)[0].dtype
    graph = Graph("cond_take", [slabs, mask_slabs], test)
    starts = graph.chunk_starts(slabs)
    taken = [
        graph.add(_core.cond_take, *pair, **test)
        for pair in zip(graph.chunks_of(slabs), graph.chunks_of(mask_slabs), strict=True)
    ]
    values = [graph.add(getitem, part, 0) for part in taken]
    indices = [graph.add(_move_positions, part, starts, n) for n, part in enumerate(taken)]
    return graph.array("values", values, dtype), graph.array("indices", indices, np.int64)
