"""The dedupe operators, on Python's dictionaries, in which -0.0 and 0.0 are one key."""

import math
from itertools import pairwise

import numpy as np

from .elements import (
    as_indices,
    element,
    mended,
    numbers,
    python_values,
    ranks,
    resized,
    returned,
    with_plain_bools,
)

__all__ = [
    "index_of",
    "isin",
    "set_size",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_segments",
    "unique_values",
    "unique_with_pad",
]


def keys_of(items, equal_nan=False):
    """A dictionary key for each item of the first axis.

    With `equal_nan`, a key holds the elements' ranks, and such keys also sort properly.
    """
    rows = (ranks(items) if equal_nan else items).reshape(len(items), math.prod(items.shape[1:]))
    return (
        python_values(rows[:, 0]) if rows.shape[1] == 1 else list(map(tuple, python_values(rows)))
    )


def leaders_of(keys, positions, consecutive=False):
    """For each of the positions, the first position of its group."""
    first, leaders = {}, []
    for position in positions:
        if consecutive and keys[position] not in first:
            first.clear()
        leaders.append(first.setdefault(keys[position], position))
    return leaders


def describe(items, positions, leaders, groups, size, fill, index_dtype):
    """Values, index, inverse and counts. `groups` has each leader once, in the order wanted."""
    number = {leader: number for number, leader in enumerate(groups[:size])}
    inverse = np.full(len(items), -1)
    inverse[positions] = [number.get(leader, -1) for leader in leaders]
    counts = np.bincount(inverse[inverse >= 0], minlength=size or 0)
    index = as_indices(groups, index_dtype)
    return (
        resized(
            with_plain_bools(items[index]),
            size,
            -1 if fill is None and items.dtype.kind in "iu" else fill,
        ),
        resized(index, size, -1),
        as_indices(inverse, index_dtype),
        as_indices(counts, index_dtype),
    )


def unique(
    x,
    return_index=False,
    return_inverse=False,
    return_counts=False,
    axis=None,
    *,
    equal_nan=True,
    order="sorted",
    where=None,
    size=None,
    fill=None,
    index_dtype=None,
):
    items = x.ravel() if axis is None else np.moveaxis(x, axis, 0)
    positions = range(len(items)) if where is None else np.flatnonzero(numbers(where)).tolist()
    leaders = leaders_of(keys_of(items, equal_nan), positions, order == "consecutive")
    groups = sorted(set(leaders))
    if order == "sorted":
        groups.sort(key=keys_of(items, equal_nan=True).__getitem__)
    described = describe(items, positions, leaders, groups, size, fill, index_dtype)
    values, index, inverse, counts = described
    if axis is None:
        inverse = inverse.reshape(x.shape)
    results = [np.moveaxis(values, 0, axis or 0)]
    results += [index] * return_index + [inverse] * return_inverse + [counts] * return_counts
    return returned(results, size, len(groups), index_dtype)


def unique_all(x):
    return unique(x, True, True, True, equal_nan=False)


def unique_counts(x):
    return unique(x, return_counts=True, equal_nan=False)


def unique_inverse(x):
    return unique(x, return_inverse=True, equal_nan=False)


def unique_values(x):
    return unique(x, equal_nan=False)


def unique_with_pad(x, pad, *, return_total=False, index_dtype=None):
    values = np.empty(x.shape, x.dtype)
    values[...] = (pad if isinstance(pad, np.ndarray) else element(pad, x.dtype))[..., None]
    inverse, total = (as_indices(np.zeros(s), index_dtype) for s in (x.shape, x.shape[:-1]))
    for row in np.ndindex(x.shape[:-1]):
        found, inverse[row] = unique(x[row], return_inverse=True, equal_nan=False, order="first")
        values[row][: len(found)] = found
        total[row] = len(found)
    return (values, inverse, total) if return_total else (values, inverse)


def unique_segments(values, offsets, *, size=None, fill=None, index_dtype=None):
    bounds = mended(offsets, len(values), refuses=size is None)
    keys, positions = keys_of(values), range(bounds[0], bounds[-1])
    leaders = [leader for span in pairwise(bounds) for leader in leaders_of(keys, range(*span))]
    groups = sorted(set(leaders))
    found, _, inverse, counts = describe(
        values, positions, leaders, groups, size, fill, index_dtype
    )
    results = [
        found,
        as_indices(np.searchsorted(groups[:size], bounds), index_dtype),
        inverse,
        counts,
    ]
    return returned(results, size, len(groups), index_dtype)


def set_size(indices, values, shape, *, validate=True):
    members, previous = {}, None
    inside = ((indices >= 0) & (indices < shape)).all(1)
    for entry, key, is_inside in zip(indices.tolist(), keys_of(values), inside, strict=True):
        if not is_inside:
            raise IndexError("out of bounds")
        if validate and previous is not None and entry <= previous:
            raise ValueError("repeated" if entry == previous else "out of order")
        members.setdefault(tuple(entry[:-1]), set()).add(key)
        previous = entry
    sizes = np.zeros(shape[:-1], np.int32)
    for owner, distinct in members.items():
        sizes[owner] = len(distinct)
    return sizes


def index_of(x, keys, *, rows=False, index_dtype=None):
    if x.dtype.kind in "mM":
        x, keys = (times.astype(np.result_type(x, keys)) for times in (x, keys))
    if not rows:
        x, keys = x[..., None], keys.reshape(keys.size, 1)
    first = {}
    for position, key in enumerate(keys_of(keys)):
        first.setdefault(key, position)
    wanted = keys_of(x.reshape(math.prod(x.shape[:-1]), x.shape[-1]))
    return as_indices([first.get(key, -1) for key in wanted], index_dtype).reshape(x.shape[:-1])


def isin(x, keys, *, invert=False):
    return np.asarray((index_of(x, keys) >= 0) != invert)
