"""The scatters and gathers.

Each way of addressing is a function that gives, in the gather's shape, the flat position of every
cell addressed, or -1 for a skipped one. It indexes an array of positions, whose indexed axes have
one more entry, of -1, to which it sends the bad indices.
"""

import math

import numpy as np

from .elements import element, is_float, numbers, python_values, round_once

__all__ = [
    "gather",
    "gather_elements",
    "gather_nd",
    "scatter",
    "scatter_elements",
    "scatter_nd",
    "take",
    "take_along_axis",
]

SUM_BLOCK = 256


def positions(shape, indexed_axes):
    axes = [axis % len(shape) for axis in indexed_axes]
    padded = np.full([length + (axis in axes) for axis, length in enumerate(shape)], -1)
    padded[tuple(map(slice, shape))] = np.arange(math.prod(shape)).reshape(shape)
    return padded


def checked(indices, limit, out_of_range="error", wrap_negative=False):
    good = (indices >= (-limit if wrap_negative else 0)) & (indices < limit)
    if out_of_range == "error" and not good.all():
        raise IndexError("out of range")
    return np.where(good, indices.astype(np.int64) % max(limit, 1), limit)


def cells_of_tuples(shape, indices, batch_dims=0, **options):
    slots = indices.shape[:-1]
    axes = range(batch_dims, batch_dims + indices.shape[-1])
    at = list(np.indices(slots, sparse=True)[:batch_dims])
    at += [checked(indices[..., axis - batch_dims], shape[axis], **options) for axis in axes]
    return np.broadcast_to(positions(shape, axes)[tuple(at)], slots + shape[axes.stop :])


def cells_of_slices(shape, indices, axis=0, **options):
    return np.asarray(positions(shape, [axis]).take(checked(indices, shape[axis], **options), axis))


def cells_of_elements(shape, indices, axis=0, **options):
    at = list(np.indices(indices.shape, sparse=True))
    at[axis] = checked(indices, shape[axis], **options)
    return positions(shape, [axis])[tuple(at)]


def gather_with(address):
    def gather(data, indices, *axis, fill=None, **options):
        cells = address(data.shape, indices, *axis, **options)
        source = np.append(data.ravel(), element(fill, data.dtype))
        return source[cells.ravel()].reshape(cells.shape)

    return gather


def winners(cells, terms, reduce):
    """The cells touched, and the number of the term that each ends up with."""
    best = {}
    values = python_values(terms) if reduce else None
    for number, cell in enumerate(cells.tolist()):
        if reduce and cell in best:
            old, new = values[best[cell]], values[number]
            if old != old or (old <= new if reduce == "min" else old >= new):
                continue
        best[cell] = number
    return list(best), list(best.values())


def places_in(groups):
    """How many items of the same group come before each, and how many that group has."""
    order = np.argsort(groups, kind="stable")
    starts, ends = (np.searchsorted(groups[order], groups, side) for side in ("left", "right"))
    return np.argsort(order) - starts, ends - starts


@np.errstate(all="ignore")
def sum_long_cells(target, cells, terms, reduce, places, lengths):
    """Sums again, in blocks, the floats of each cell that has more places than one block."""
    if terms.dtype.kind == "c":
        sum_long_cells(target.real, cells, terms.real, reduce, places, lengths)
        sum_long_cells(target.imag, cells, terms.imag, reduce, places, lengths)
    if not is_float(terms.dtype):
        return
    for cell in np.unique(cells[lengths > SUM_BLOCK]):
        own, blocks = numbers(terms[cells == cell]), places[cells == cell] // SUM_BLOCK
        sums = [np.add.accumulate(own[blocks == block])[-1] for block in np.unique(blocks)]
        total = np.add.accumulate(sums, dtype=np.float64)[-1]
        divisor = len(own) if reduce == "mean" else 1
        target[cell] = round_once(float(total / divisor), target.dtype)


@np.errstate(all="ignore")
def combine(target, cells, terms, reduce):
    """Sets each touched cell of `target` to the reduction of its terms, in order."""
    if reduce and terms.dtype == bool:
        terms = numbers(terms).astype(bool)
    if reduce in (None, "min", "max"):
        touched, chosen = winners(cells, terms, reduce)
        target[touched] = terms[chosen]
        return
    if terms.dtype.kind == "c":
        combine(target.real, cells, terms.real, reduce)
        combine(target.imag, cells, terms.imag, reduce)
        return
    terms = terms if terms.dtype == bool else numbers(terms)
    touched, first, group, counts = np.unique(cells, True, True, True)
    totals = terms[first]
    apply = np.multiply if reduce in ("mul", "prod") else np.add
    apply.at(totals, np.delete(group, first), np.delete(terms, first))
    target[touched] = totals / counts.astype(totals.dtype) if reduce == "mean" else totals


def converted(updates, dtype):
    if not isinstance(updates, np.ndarray):
        return element(updates, dtype)
    return updates if updates.dtype == dtype else numbers(updates).astype(dtype)


def scatter_with(address):
    def scatter(
        base,
        indices,
        updates,
        *axis,
        inplace=False,
        reduce=None,
        include_base=None,
        deterministic=True,
        **options,
    ):
        cells = address(base.shape, indices, *axis, **options)
        updates = np.broadcast_to(converted(updates, base.dtype), cells.shape)
        cells, terms = cells[cells >= 0], updates[cells >= 0]
        target = base.flatten()
        if include_base is None or include_base:
            touched = np.unique(cells)
            cells, terms = np.append(touched, cells), np.append(target[touched], terms)
        combine(target, cells, terms, reduce)
        if reduce == "mean":
            sum_long_cells(target, cells, terms, reduce, *places_in(cells))
        result = base if inplace else np.empty(base.shape, base.dtype)
        result[...] = target.reshape(base.shape)
        return result

    return scatter


def scatter_nd(indices, updates, shape=None, *, base=None, include_base=None, **options):
    if base is None:
        is_sum = options.get("reduce") in ("add", "sum")
        base = np.full(shape, element(0 if is_sum else None, updates.dtype))
        if include_base is None:
            include_base = is_sum
    return scatter_with(cells_of_tuples)(
        base, indices, updates, include_base=include_base, **options
    )


scatter = scatter_with(cells_of_slices)
scatter_elements = scatter_with(cells_of_elements)
gather_nd = gather_with(cells_of_tuples)
gather = gather_with(cells_of_slices)
gather_elements = gather_with(cells_of_elements)


def take(x, indices, axis=None, **options):
    if axis is None:
        x, axis = x.ravel(), 0
    return gather(x, indices, axis, wrap_negative=options.get("out_of_range") != "skip", **options)


def take_along_axis(x, indices, axis=-1, **options):
    if axis is None:
        x, axis = x.ravel(), 0
    x, indices = np.moveaxis(x, axis, -1), np.moveaxis(indices, axis, -1)
    others = np.broadcast_shapes(x.shape[:-1], indices.shape[:-1])
    x, indices = (np.broadcast_to(array, others + array.shape[-1:]) for array in (x, indices))
    return np.moveaxis(
        gather_elements(
            x, indices, -1, wrap_negative=options.get("out_of_range") != "skip", **options
        ),
        -1,
        axis,
    )
