"""Sorted `unique` as a sample sort of the chunks' distinct values.

1. Each chunk is deduped on its own.
2. Even samples of those values give bounds that cut the keys into ranges of about equal weight.
3. Each chunk's groups are split at the bounds, and each range merges its pieces from all chunks.
4. For the inverse, each range tells each chunk which group the members of its piece fell into.

Pieces are merged in chunk order, so the first occurrence in a range is the first in the array.
"""

from operator import getitem, index
from typing import Any

import dask.array as da
import numpy as np

from tensift import _core
from tensift._dask_ops.graph import Graph, TaskResult, as_lazy, chunk_count, in_slabs, sample_of
from tensift._inputs.columns import library_of
from tensift._types import Array

# There is a piece for each chunk and range, and each is a task or two for the scheduler.
_MOST_RANGES_BY_DEFAULT = 64
# With more samples, the ranges come out more even.
_SAMPLES_PER_RANGE = 4

# "values", and whichever of "index", "inverse" and "counts" are asked for.
Groups = dict[str, Array]


def _dedupe(x: Array, wanted: tuple[str, ...], equal_nan: bool) -> Groups:
    flags = {f"return_{name}": True for name in wanted}
    results = _core.kernels["unique"](x, **flags, equal_nan=equal_nan)
    return dict(zip(("values", *wanted), results if wanted else [results], strict=True))


def _comparable(values: Array) -> Array:
    """NumPy's search puts NaN last, as the library does, but only for types of its own."""
    if values.dtype.kind == "c":  # and it tells the complex NaNs apart
        return np.where(np.isnan(values), np.nan, values)
    return values.astype(np.float32) if values.dtype.name == "bfloat16" else values


def _sample(groups: Groups, ranges: int) -> tuple[Array, Array]:
    """Return some of the sorted values, and for how many each stands."""
    count, step = len(groups["values"]), len(groups["values"]) // (ranges * _SAMPLES_PER_RANGE) + 1
    return groups["values"][::step].copy(), np.diff(np.arange(0, count, step), append=count)


def _choose_bounds(samples: list[tuple[Array, Array]], ranges: int) -> Array:
    values, weights = (np.concatenate(part) for part in zip(*samples, strict=True))
    values = _comparable(values)
    if not len(values):
        return np.zeros(ranges - 1, values.dtype)
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    shares = reached[-1] * np.arange(1, ranges) // ranges
    return values[order][np.searchsorted(reached, shares, "right")]


def _split(groups: Groups, bounds: Array, starts: Array, number: int) -> list[Groups]:
    columns = {name: column for name, column in groups.items() if name != "inverse"}
    if "index" in columns:
        columns["index"] = columns["index"] + starts[number]
    cuts = np.searchsorted(_comparable(groups["values"]), bounds)
    pieces = zip(*(np.split(column, cuts) for column in columns.values()), strict=True)
    # Copies, or a piece that waits for its range would keep the whole chunk's groups in memory.
    return [dict(zip(columns, map(np.copy, piece), strict=True)) for piece in pieces]


def _merge(pieces: list[Groups], wanted: tuple[str, ...], equal_nan: bool) -> Groups:
    joined = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    needed = dict.fromkeys("inverse" if name == "counts" else name for name in wanted)
    merged = _dedupe(joined["values"], tuple(needed), equal_nan)
    inverse = merged.pop("inverse", None)
    if "index" in wanted:
        merged["index"] = _core.gather(joined["index"], merged["index"])
    if "counts" in wanted:
        shape = merged["values"].shape
        merged["counts"] = _core.scatter_nd(inverse[:, None], joined["counts"], shape, reduce="add")
    if "inverse" in wanted:
        ends = np.cumsum([len(piece["values"]) for piece in pieces])
        merged["answers"] = np.split(inverse, ends[:-1])
    return merged


def _answer(merged: Groups, chunk_number: int) -> Array:
    return merged["answers"][chunk_number].copy()


def _renumber(inverse: Array, answers: list[Array], range_starts: Array) -> Array:
    numbers = [answer + start for answer, start in zip(answers, range_starts[:-1], strict=True)]
    return _core.gather(np.concatenate(numbers), inverse)


def _inverse(graph: Graph, local: list[TaskResult], merged: list[TaskResult]) -> list[TaskResult]:
    range_starts = graph.starts([graph.add(getitem, part, "values") for part in merged])
    parts = []
    for number, groups in enumerate(local):
        answers = [graph.add(_answer, part, number) for part in merged]
        inverse = graph.add(getitem, groups, "inverse")
        parts.append(graph.add(_renumber, inverse, answers, range_starts))
    return parts


def unique(
    x: object,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
    ranges: int | None = None,
) -> Any:
    """Return the sorted distinct elements of `x`, lazily.

    With further results, return (values, index, inverse, counts), less those not asked for.
    `ranges` is how many tasks share the distinct values, and so how many chunks those come in: by
    default as many as `x` has, up to 64.
    """
    flags = {"index": return_index, "inverse": return_inverse, "counts": return_counts}
    wanted, equal_nan = tuple(name for name in flags if flags[name]), bool(equal_nan)
    if library_of(type(x)):  # a column is in memory already, and may have an order of its own
        found = _core.unique(x, return_index, return_inverse, return_counts, equal_nan=equal_nan)
        return tuple(map(da.asarray, found)) if wanted else da.asarray(found)
    slabs = in_slabs(as_lazy(x, "x"), "unique", "x")
    samples = _dedupe(sample_of(slabs), wanted, equal_nan)
    ranges = min(chunk_count(slabs), _MOST_RANGES_BY_DEFAULT) if ranges is None else index(ranges)
    if ranges < 1:
        raise ValueError(f"unique: ranges is {ranges}, but must be at least 1")

    graph = Graph("unique", [slabs], wanted, equal_nan, ranges)
    starts = graph.chunk_starts(slabs)
    local = [graph.add(_dedupe, chunk, wanted, equal_nan) for chunk in graph.chunks_of(slabs)]
    bounds = graph.add(_choose_bounds, [graph.add(_sample, part, ranges) for part in local], ranges)
    splits = [graph.add(_split, part, bounds, starts, n) for n, part in enumerate(local)]
    pieces = [[graph.add(getitem, split, n) for split in splits] for n in range(ranges)]
    merged = [graph.add(_merge, of_range, wanted, equal_nan) for of_range in pieces]

    outputs = [
        (name, _inverse(graph, local, merged), sample.dtype, slabs.chunks)
        if name == "inverse"
        else (name, [graph.add(getitem, part, name) for part in merged], sample.dtype, None)
        for name, sample in samples.items()
    ]
    results = tuple(graph.array(*output) for output in outputs)
    return results if wanted else results[0]
