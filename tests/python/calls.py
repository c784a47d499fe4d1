"""For each function, a maker of arguments. Between them, its draws use every option."""

import math
from functools import partial

import move_calls
import numpy as np
from draws import INTEGERS, NUMBERS, STRINGS, TIMES
from reference.elements import numbers
from reference.sorts import sort as in_order


def nonzero(d):
    x = d.mask(d.shape())
    options = d.eps_options(x.dtype) | d.index_options()
    options |= batch_options(d, x.shape, np.dtype(options.get("index_dtype", "int64")))
    return [x], options


def batch_options(d, shape, dtype):
    batch_dims = d.pick(0, d.between(0, len(shape)))
    if math.prod(shape[:batch_dims]) > 3000:  # too many for the reference
        batch_dims = 0
    options = d.fixed_size_options(math.prod(shape[batch_dims:]), dtype)
    return options and options | {"batch_dims": batch_dims}


def count_nonzero(d):
    x = d.mask(d.shape())
    axes = [axis - d.pick(0, x.ndim) for axis in d.rng.permutation(x.ndim).tolist()]
    axis = d.pick(None, tuple(axes[: d.between(0, x.ndim)]), *axes[:1])
    return [x, axis], d.options(keepdims=lambda: True)


def cond_take(d):
    mask = d.ordered(d.shape())
    data = mask if d.flag() else d.movable(mask.shape)
    mode = d.pick("gt", "eq", "ne", "lt", "le", "ge")
    options = (
        d.eps_options(mask.dtype) | d.index_options() | batch_options(d, mask.shape, data.dtype)
    )
    return [data, mask, mode, d.threshold(mask)], options


def compress(d):
    x = d.movable(d.shape())
    axis = d.axis(x.ndim) if x.ndim and d.flag() else None
    length = x.size if axis is None else x.shape[axis]
    condition = d.mask((d.pick(length, length + 2, length // 2, length, length),))
    return [condition, x, axis], d.fixed_size_options(length, x.dtype)


def masked_select(d):
    shape = d.shape()

    def narrowed():
        kept = shape[d.between(0, len(shape)) :]
        return d.pick(shape, tuple(d.pick(length, 1) for length in kept))

    x = d.movable(narrowed())
    return [x, d.mask(narrowed())], d.fixed_size_options(math.prod(shape), x.dtype)


def unique(d):
    shape, dtype = d.shape(), d.ordered_type()
    axis = d.axis(len(shape)) if shape and d.flag() else None
    x = d.values(shape, dtype) if axis is None else d.slices_that_repeat(shape, axis, dtype)
    items = shape if axis is None else (shape[axis],)
    options = d.options(
        equal_nan=lambda: d.pick(False, True),
        order=lambda: d.pick("first", "consecutive", "sorted"),
        where=lambda: d.mask(items, np.dtype(bool)),
    )
    options |= d.fixed_size_options(math.prod(items), dtype) | d.index_options()
    return [d.view(x), d.flag(), d.flag(), d.flag(), axis], options


def array_api_unique(d):
    return [d.ordered(d.shape())], {}


def unique_with_pad(d):
    shape = d.shape(1, 3)
    if math.prod(shape[:-1]) > 5000:  # too many rows for the reference
        shape = (math.prod(shape) // 40, 40)
    x = d.ordered(shape)
    pad = d.array(shape[:-1], [x.dtype]) if d.flag() else d.fill(x.dtype)
    if x.ndim == 1 and x.dtype == bool:  # a scalar, whose byte need not be kept
        pad = bool(pad)
    return [x, pad], d.options(return_total=lambda: True) | d.index_options()


def unique_segments(d):
    values = d.ordered(d.shape(1, 1))
    count = len(values)
    offsets = d.offsets(d.pick(3, 0, 1, count // 9, count + 1), count)
    return [values, offsets], d.fixed_size_options(count, values.dtype) | d.index_options()


def set_size(d):
    shape = d.shape(1)
    cells = np.flatnonzero(d.rng.random(math.prod(shape)) < d.pick(0.7, 0.1, 1))
    options = d.options(validate=lambda: d.pick(False, True))
    if len(cells) and options.get("validate") is False:
        cells = d.rng.choice(cells, len(cells))
    indices = np.stack(np.unravel_index(cells, [max(length, 1) for length in shape]), 1)
    for _ in range(d.pick(0, 0, 0, 1, 2) if len(cells) else 0):
        entry, axis = d.rng.integers(indices.shape)
        indices[entry, axis] = d.pick(0, -1, shape[axis], indices[entry - 1, axis].item())
    dtype = d.pick(*(t for t in INTEGERS if np.iinfo(t).max > max(shape)))
    return [d.view(indices.astype(dtype)), d.ordered(cells.shape), shape], options


def in_another_type(d, x):
    """A type that can be compared with x's. The conversion may round, wrap or cut values short."""
    if x.dtype in NUMBERS:
        return numbers(x).astype(d.pick(*NUMBERS))
    if x.dtype in STRINGS:
        return x.astype(f"{x.dtype.kind}{d.pick(2, 1, 7, 30)}")
    return x.astype(f"{x.dtype.kind}8[s]") if x.dtype in TIMES else x


def lookup(d, rows):
    """Keys, and items of which about half are among them."""
    shape, key_shape = d.shape(0, 3), d.pick(d.shape, partial(d.short_shape, 0, 2))()
    row = (d.pick(2, 1, 3, 4, 9, 0),) if rows else ()
    count = math.prod(key_shape)
    pool = d.slices_that_repeat((2 * count + 1, *row), 0, d.ordered_type())
    is_mixed = d.pick(False, False, True)
    if is_mixed and pool.dtype in TIMES:  # so that both units can hold them
        step = 10**9 // 2 if pool.dtype == TIMES[0] else 10**6 // 2
        pool = np.where(np.isnat(pool), pool, (pool.view(np.int64) % 99 * step).view(pool.dtype))
    x = pool[d.rng.integers(0, len(pool), math.prod(shape))].reshape(shape + row)
    arrays = [x, pool[:count] if rows else pool[:count].reshape(key_shape)]
    if is_mixed:
        side = d.between(0, 1)
        arrays[side] = in_another_type(d, np.asarray(arrays[side]))
    return [d.view(np.asarray(array)) for array in arrays]


def index_of(d):
    options = d.options(rows=lambda: True) | d.index_options()
    return lookup(d, "rows" in options), options


def isin(d):
    return lookup(d, False), d.options(invert=lambda: True)


def sortable_types(d):
    return NUMBERS + TIMES if d.in_numpy else NUMBERS


def sort(d):
    x = d.array(d.shape(1), sortable_types(d))
    return [x], d.options(axis=lambda: d.axis(x.ndim), descending=lambda: True)


def argsort(d):
    arguments, options = sort(d)
    return arguments, options | d.index_options()


def searchsorted(d):
    x1 = d.array((math.prod(d.shape(1)),), sortable_types(d))
    x2 = d.array(d.shape(), [x1.dtype])
    if x1.size and d.pick(True, False):
        x2 = np.asarray(x1[d.rng.integers(0, x1.size, x2.shape)])
    if x1.dtype in NUMBERS and d.pick(False, True):
        x2 = np.asarray(in_another_type(d, x2))
    options = d.options(side=lambda: d.pick("right", "left")) | d.index_options()
    return [d.view(in_order(x1)), d.view(x2)], options


MAKERS = {
    "nonzero": nonzero,
    "argwhere": nonzero,
    "count_nonzero": count_nonzero,
    "cond_take": cond_take,
    "compress": compress,
    "masked_select": masked_select,
    "unique": unique,
    "unique_all": array_api_unique,
    "unique_counts": array_api_unique,
    "unique_inverse": array_api_unique,
    "unique_values": array_api_unique,
    "unique_with_pad": unique_with_pad,
    "unique_segments": unique_segments,
    "set_size": set_size,
    "index_of": index_of,
    "isin": isin,
    "sort": sort,
    "argsort": argsort,
    "searchsorted": searchsorted,
} | move_calls.MAKERS
