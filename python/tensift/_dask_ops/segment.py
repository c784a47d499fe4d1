"""segment_reduce: each chunk is summarised for the ids that it holds, and a tree merges those."""

import operator
from typing import Any, NamedTuple, SupportsFloat, SupportsIndex

import numpy as np

from tensift import _core
from tensift._dask_ops.graph import Graph, TaskResult, as_lazy, check_chunks
from tensift._inputs.checks import checked
from tensift._operators.record import REDUCTIONS
from tensift._types import Array

_FAN_IN = 8


class _Job(NamedTuple):
    reduce: str | None
    segments: int
    skip_nan: bool
    correction: float


class _Summary(NamedTuple):
    """Some terms' partial results, with a row for each id among them."""

    ids: Array
    counts: Array
    values: Array  # their sum, product, min or max; for a variance, their mean
    squares: Array = None  # for a variance: the sum of their squared distances from that mean


def _exact_sums(durations: Array, job: _Job, **grouping: Any) -> Array:
    """Sum as Python's integers, with NaN for NaT. Sums of 32-bit halves cannot overflow."""
    is_missing = np.isnat(durations)
    numbers = np.where(is_missing, 0, durations.astype(np.int64))
    high, low, missing = (
        _core.segment_reduce(part, dtype=np.int64, **grouping).astype(object)
        for part in (numbers >> 32, numbers & 0xFFFFFFFF, is_missing & (not job.skip_nan))
    )
    return np.where(missing > 0, np.nan, (high << 32) + low)


def _check_ids(ids: Array, segments: int) -> None:
    """The message names no position, since a chunk's is not the array's."""
    for outside in ids[(ids < 0) | (ids >= segments)][:1]:
        raise IndexError(
            f"segment_reduce: ids has {outside}, which is out of range for {segments} segments"
        ) from None


def _summarise(data: Array, ids: Array, job: _Job) -> _Summary:
    present = np.arange(job.segments) if job.segments <= ids.size // 4 else None
    if present is None:  # a row for every segment would outweigh the chunk
        present, ids = _core.unique(ids, return_inverse=True)
        _check_ids(present, job.segments)

    def reduced(reduce: Any, **options: Any) -> Array:
        return _core.segment_reduce(
            data, ids, len(present), reduce=reduce, skip_nan=job.skip_nan, **options
        )

    try:
        counts, squares = reduced("count"), None
    except IndexError:
        _check_ids(ids, job.segments)
        raise
    if job.reduce in ("var", "std"):
        values = reduced("mean", dtype=float, fill=0)
        squares = reduced("var", dtype=float, fill=0) * counts
    elif job.reduce in ("count", "min", "max"):
        values = counts if job.reduce == "count" else reduced(job.reduce)
    elif data.dtype.kind in "mM":
        values = _exact_sums(data, job, ids=ids, num_segments=len(present))
    else:
        is_float = data.dtype.kind not in "biuc" or (
            job.reduce == "mean" and data.dtype.kind != "c"
        )
        values = reduced("mul" if job.reduce == "mul" else "add", dtype=float if is_float else None)
    is_used = counts.any(tuple(range(1, counts.ndim)))
    parts = present.astype(np.int64), counts, values, squares
    return _Summary(*(part if part is None else part[is_used] for part in parts))


def _merge(summaries: list[_Summary], job: _Job) -> _Summary:
    all_of = _Summary(
        *(None if p[0] is None else np.concatenate(p) for p in zip(*summaries, strict=True))
    )
    present, ids = _core.unique(all_of.ids, return_inverse=True)

    def reduced(values: Array, **options: Any) -> Array:
        return _core.segment_reduce(values, ids, len(present), **options)

    counts = reduced(all_of.counts)
    if job.reduce in ("var", "std"):
        with np.errstate(all="ignore"):
            means = reduced(all_of.values * (all_of.counts / counts.clip(1)[ids]))
            squares = all_of.squares + all_of.counts * (all_of.values - means[ids]) ** 2
        return _Summary(present, counts, means, reduced(np.where(all_of.counts > 0, squares, 0)))
    if all_of.values.dtype == object:
        sums = np.zeros(counts.shape, object)
        np.add.at(sums, ids, all_of.values)
        return _Summary(present, counts, sums)
    is_extreme = job.reduce in ("min", "max")
    reduce = job.reduce if is_extreme or job.reduce == "mul" else "add"
    return _Summary(
        present, counts, reduced(all_of.values, reduce=reduce, skip_nan=job.skip_nan and is_extreme)
    )


def _as_duration(total: Any, count: int) -> int:
    """Round towards zero, as NumPy does. What does not fit is NaT."""
    size = abs(total) // count if total == total else 2**63
    return -(2**63) if size >= 2**63 else size if total > 0 else -size


@np.errstate(all="ignore")
def _finish(summary: _Summary, empty: Array, job: _Job) -> Array:
    """`empty` is what a segment with no terms holds."""
    counts, values = summary.counts, summary.values
    divisors = counts.clip(1) if job.reduce == "mean" else 1
    if job.reduce in ("var", "std"):
        values = np.where(
            counts > job.correction, summary.squares / (counts - job.correction), np.nan
        )
        values = np.sqrt(values) if job.reduce == "std" else values
    elif values.dtype == object:
        values = np.frompyfunc(_as_duration, 2, 1)(values, divisors).astype(np.int64)
    elif job.reduce == "mean":
        values = values / divisors
    result = np.full((job.segments, *counts.shape[1:]), empty)
    result[summary.ids] = np.where(counts > 0, values.astype(empty.dtype), empty)
    return result


def _chunked_as_data(ids: Array, data: Array) -> Array:
    leading = data.chunks[: ids.ndim]
    if np.isnan([*ids.shape, *data.shape]).any():
        if ids.numblocks != data.numblocks[: ids.ndim] or np.isnan(data.shape[ids.ndim :]).any():
            raise ValueError(
                "segment_reduce: data and ids have chunks of unknown size that do not match; "
                "call compute_chunk_sizes() on them"
            )
        return ids
    if ids.shape != data.shape[: ids.ndim] or not ids.ndim:
        raise ValueError(f"segment_reduce: ids has shape {ids.shape}, but data has {data.shape}")
    return ids.rechunk(leading)


def segment_reduce(
    data: object,
    ids: object,
    num_segments: SupportsIndex,
    *,
    reduce: Any = "add",
    skip_nan: bool = False,
    correction: SupportsFloat = 0,
    fill: object = None,
) -> Array:
    """Return the lazy reduction of `data` by `ids`, which has the shape of its leading dimensions.

    Float sums may round differently from the in-memory call's, but are the same on every run with
    the same chunks.
    """
    options = {"reduce": reduce, "skip_nan": skip_nan, "correction": correction, "fill": fill}
    checked("segment_reduce", {"data": data, "ids": ids, **options})
    array = check_chunks(as_lazy(data, "data"), "segment_reduce", "data")
    labels = _chunked_as_data(check_chunks(as_lazy(ids, "ids"), "segment_reduce", "ids"), array)
    # A call with no terms checks the types and options, and finds what an empty segment holds.
    nothing = np.zeros(0, array.dtype), np.zeros(0, labels.dtype)
    _core.segment_reduce(nothing[0].reshape(0, 0), nothing[1], num_segments, **options)
    empty = _core.segment_reduce(*nothing, 1, **options)[0, ...]
    job = _Job(REDUCTIONS[reduce], operator.index(num_segments), bool(skip_nan), float(correction))

    graph = Graph("segment_reduce", [array, labels], job, empty)
    chunks, id_chunks = graph.chunks_of(array), graph.chunks_of(labels)
    columns = len(chunks) // len(id_chunks)
    results = []
    for column in range(columns):
        pairs = zip(chunks[column::columns], id_chunks, strict=True)
        level: list[TaskResult] = [graph.add(_summarise, *pair, job) for pair in pairs]
        while len(level) > 1:
            level = [
                graph.add(_merge, level[i : i + _FAN_IN], job)
                for i in range(0, len(level), _FAN_IN)
            ]
        results.append(graph.add(_finish, level[0], empty, job))
    return graph.array(
        "reduced", results, empty.dtype, ((job.segments,), *array.chunks[labels.ndim :])
    )
