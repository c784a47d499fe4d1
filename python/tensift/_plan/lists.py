"""Builds a plan's lists. It uses only tensift's own calls, and what all frameworks' arrays have."""

from typing import Any, NamedTuple

from tensift import _core
from tensift._gradients.arrays import ids_of, is_within
from tensift._types import Array

SKIP: dict[str, Any] = {"out_of_range": "skip"}


class Lists(NamedTuple):
    """A plan's arrays, with its terms in order of segment. None stands for 0, 1, 2 and so on."""

    order: Array  # each term's number as the caller counts, or -1 if the term is dropped
    inverse: Array
    # The rest are planned_reduce's arguments.
    offsets: Array
    ids: Array  # out of range if the term is dropped
    sizes: Array  # how many terms each segment keeps
    indices: Array = None
    row_offsets: Array = None  # the transpose: the terms by row, each row's in the caller's order
    row_terms: Array = None
    row_ids: Array = None


def zeros(count: int, like: Array) -> Array:
    """Integers in the framework and on the device of `like`, as the sums of empty segments."""
    nothing = like.reshape(-1)[:0]
    return _core.segment_reduce(nothing, nothing, count, dtype=int)


def _as_signed(numbers: Array) -> Array:
    """The frameworks share no method that casts, so this is a sum of one term."""
    return _core.segment_reduce(numbers[None], offsets=[0, 1], dtype=int)[0]


def _picked(numbers: Array, at: Array) -> Array:
    return numbers if at is None else _core.gather(numbers, at, fill=-1, **SKIP)


def _where(is_kept: Array, numbers: Array) -> Array:
    """Put -1 in place of the numbers that are not kept."""
    return (numbers + 1) * is_kept - 1


def build(ids: Array, count: int, offsets: Array, indices: Array, terms: int, rows: int) -> Lists:
    """The lists have been checked, so whatever is out of range is meant to be skipped."""
    order = None
    if ids is not None:
        order, offsets = _core.group_by(ids.reshape(-1), count, **SKIP)
        if int(offsets[-1]) == terms and (order[1:] > order[:-1]).all():
            order = None
    ones = zeros(terms, offsets) + 1
    # Offsets may need mending, so the ids come from the lengths that a reduction finds.
    start = _as_signed(offsets[:1]).clip(0)
    sizes = _core.segment_reduce(ones, offsets=offsets, **SKIP)
    # A term's id is how many segments end at or before it, or -1 before the first one starts.
    ids = _as_signed(ids_of(start, terms) + ids_of(start + sizes.cumsum(0), terms) + 1)
    if indices is None and order is None:
        return Lists(None, None, offsets, ids, sizes)

    numbers = _core.nonzero(ones)[0]
    sources = numbers if indices is None else _as_signed(indices)
    indices = _picked(sources, order)
    is_kept = is_within(indices, rows)
    if not is_kept.all():
        order = _where(is_kept, numbers if order is None else order)
        ids, indices = _where(is_kept, ids), _where(is_kept, indices)
        sizes = _core.segment_reduce(is_kept, offsets=offsets, dtype=int, **SKIP)
    inverse = None if order is None else _core.scatter(-ones, order, numbers, **SKIP)
    by_row, row_offsets = _core.group_by(sources, rows, **SKIP)
    row_terms = by_row if inverse is None else _picked(inverse, by_row)
    row_ids = _picked(ids, row_terms)
    return Lists(order, inverse, offsets, ids, sizes, indices, row_offsets, row_terms, row_ids)
