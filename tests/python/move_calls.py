"""The makers for calls.py of scatters, gathers, segments and top k."""

import math
from functools import partial

import numpy as np
from draws import COMPLEX, FLOATS, NUMBERS, TIMES

# Each way of addressing gives the indices, the shape of the gather's result, and its own options.


def slots_for(d, slice_size):
    """A shape for the indices, such that about the usual number of elements is moved."""
    shape = list(d.shape(0, 2))
    if shape and (d.count or math.prod(shape) * slice_size > 3000):
        longest = shape.index(max(shape))
        shape = [min(length, 2) for length in shape]
        shape[longest] = 1 + (d.count or 3000) // max(1, slice_size * math.prod(shape) // 2)
    return tuple(shape)


def by_tuples(d, shape, negative):
    batch_dims = d.pick(0, d.between(0, len(shape)))
    stop = d.pick(len(shape), d.between(batch_dims, len(shape)))
    slots = shape[:batch_dims] + slots_for(d, math.prod(shape[:batch_dims] + shape[stop:]))
    indices = d.indices((*slots, stop - batch_dims), shape[batch_dims:stop], negative)
    return indices, slots + shape[stop:], {"batch_dims": batch_dims}


def by_slices(d, shape, negative):
    axis = d.axis(len(shape))
    before, after = shape[:axis], shape[axis:][1:]
    slots = slots_for(d, math.prod(before + after))
    return d.indices(slots, shape[axis], negative), before + slots + after, {"axis": axis}


def by_elements(d, shape, negative):
    axis = d.axis(len(shape))
    slots = [d.pick(length, length, (length + 1) // 2) for length in shape]
    slots[axis] = d.pick(shape[axis], 1, 0, shape[axis], 2 * shape[axis] + 1)
    return d.indices(tuple(slots), shape[axis], negative), tuple(slots), {"axis": axis}


def addressing(d, address):
    shape = d.shape(0 if address is by_tuples else 1)
    if d.count and d.flag():  # a small target, so that many updates meet in each cell
        shape = shape if address is by_elements else tuple(min(length, 37) for length in shape)
    options = d.options(wrap_negative=lambda: True) | d.skip_options()
    indices, moved, own_options = address(d, shape, "wrap_negative" in options)
    return shape, indices, moved, options | own_options


def gather(d, address):
    shape, indices, _, options = addressing(d, address)
    data = d.movable(shape)
    return [data, indices], options | d.options(fill=lambda: d.fill(data.dtype))


def take(d):
    x = d.movable(d.shape())
    options = d.skip_options() | d.options(fill=lambda: d.fill(x.dtype))
    if x.ndim and d.flag():
        indices, _, axis = by_slices(d, x.shape, negative=True)
        return [x, indices], options | axis
    return [x, d.indices(slots_for(d, 1), x.size, negative=True)], options


def take_along_axis(d):
    shape = d.shape(1)
    axis = d.axis(len(shape))
    lengths, slots = ([d.pick(length, length, 1) for length in shape] for _ in range(2))
    lengths[axis], slots[axis] = shape[axis], d.pick(shape[axis], 1, 0, 3)
    x = d.movable(tuple(lengths))
    options = d.skip_options() | d.options(fill=lambda: d.fill(x.dtype))
    if d.pick(False, False, False, False, True):
        return [x, d.indices((slots[axis],), x.size, negative=True), None], options
    return [x, d.indices(tuple(slots), shape[axis], negative=True), axis], options


REDUCTIONS = ["add", "mul", "min", "max", "mean", "sum", "prod", "min", "max"]


def type_for(d, reduce):
    match reduce:
        case None:
            return d.movable_type()
        case "add" | "sum":
            return d.pick(*NUMBERS, *COMPLEX)
        case "mean":
            return d.pick(*FLOATS, *COMPLEX)
        case "min" | "max":
            return d.type_among(NUMBERS, TIMES)
    return d.pick(*NUMBERS)


def terms(d, shape, dtype, writable=False):
    styles = ["near one", "near one"] * (dtype in FLOATS + COMPLEX) + ["small", "extreme", "bits"]
    return d.view(d.values(shape, dtype, styles), writable)


def holds_every_value(wide, narrow):
    """NumPy also counts it safe to cast a 64-bit integer to a float, which rounds."""
    rounds = narrow.kind in "iu" and narrow.itemsize == 8 and wide.kind in "fc"
    return np.can_cast(narrow, wide) and not rounds


def updates_for(d, shape, dtype):
    """Of that shape and type, or ones that broadcast and are cast, or a scalar."""
    if d.pick(False, False, True):
        shape = tuple(d.pick(length, 1) for length in shape[d.between(0, len(shape)) :])
    if dtype in NUMBERS + COMPLEX and d.pick(False, False, True):
        dtype = d.pick(*(t for t in NUMBERS + COMPLEX if holds_every_value(dtype, t)))
    return terms(d, shape, dtype)


def order_options(d, dtype):
    """Only where the order of a reduction's terms cannot show."""
    return {} if dtype in FLOATS + COMPLEX else d.options(deterministic=lambda: False)


def scatter(d, address):
    shape, indices, moved, options = addressing(d, address)
    reduce = d.pick(None, None, None, *REDUCTIONS)
    dtype = type_for(d, reduce)
    options |= {"reduce": reduce} | d.options(include_base=lambda: d.pick(False, True))
    options |= order_options(d, dtype)
    if address is by_tuples and d.pick(False, False, True):
        return [indices, terms(d, moved, dtype), shape], options
    updates = updates_for(d, moved, dtype)
    if d.in_numpy and d.pick(*[False] * 7, True):
        updates = d.pick(0.1, -0.0, math.nan, 3) if dtype in FLOATS else d.fill(dtype)
        updates = abs(updates) if dtype.kind == "u" else updates
    options |= d.options(inplace=lambda: True)
    base = terms(d, shape, dtype, writable="inplace" in options)
    if address is by_tuples:
        return [indices, updates], options | {"base": base}
    return [base, indices, updates], options


def group_by(d):
    (count,) = d.shape(1, 1)
    groups = d.pick(5, 1, 0, count // 7 + 1, 2 * count + 300)
    return [d.indices((count,), groups, False), groups], d.skip_options() | d.index_options()


def segment_reduce(d):
    reduce = d.pick("add", *REDUCTIONS)
    dtype = type_for(d, "add" if reduce == "mean" else reduce)
    row = d.pick((), (3,), (64,), (4, 8), (1,), (37,), (2, 3, 5), (0,))
    count = math.prod(d.shape(1, 1)) // max(math.prod(row) // (1 if d.count else 8), 1)
    options = {"reduce": reduce} | d.skip_options() | d.options(fill=lambda: d.fill(dtype))
    if dtype.kind in "biu" and reduce not in ("min", "max"):
        types = [np.float32, np.float64] if reduce == "mean" else [dtype]
        options |= {"dtype": d.pick(*types)} if dtype.kind == "b" or d.flag() else {}
    rows = count
    if d.flag():
        rows = d.pick(count // 3 + 1, 1, count + 5)
        options["indices"] = d.indices((count,), rows, False)
    if dtype in NUMBERS and d.flag():
        is_half = dtype in FLOATS and dtype.itemsize == 2
        heads = row[: d.between(0, len(row))]
        options["weights"] = terms(d, (count, *heads), FLOATS[0] if is_half and d.flag() else dtype)
    if reduce in ("min", "max") and d.flag():
        options["return_positions"] = True
    elif reduce != "mean":
        options |= order_options(d, dtype)
    data, segments = terms(d, (rows, *row), dtype), d.pick(4, 1, count // 9 + 1, count + 2, 0)
    if d.flag():
        return [data, d.indices((count,), segments, False), segments], options
    options |= d.options(num_segments=lambda: segments)
    return [data], options | {"offsets": d.offsets(segments, count)}


def segment_softmax(d):
    row = d.pick((), (3,), (64,), (2, 4), (1,), (37,), (0,))
    count = math.prod(d.shape(1, 1)) // max(math.prod(row) // (1 if d.count else 8), 1)
    x, segments = terms(d, (count, *row), d.pick(*FLOATS)), d.pick(4, 1, count // 9 + 1, 0)
    options = d.skip_options() | d.options(log=lambda: True)
    if d.flag():
        return [x, d.indices((count,), segments, False), segments], options
    options |= d.options(num_segments=lambda: segments)
    return [x], options | {"offsets": d.offsets(segments, count)}


def top_k(d):
    x = d.array(d.shape(1), NUMBERS)
    options = d.options(axis=lambda: d.axis(x.ndim), mode=lambda: d.pick("smallest", "largest"))
    length = x.shape[options.get("axis", -1)]
    k = d.pick(min(length, 3), 1, 0, length, length // 2, math.isqrt(length), length + 1)
    return [x, k], options | d.index_options()


MAKERS = {
    "scatter_nd": partial(scatter, address=by_tuples),
    "scatter": partial(scatter, address=by_slices),
    "scatter_elements": partial(scatter, address=by_elements),
    "gather_nd": partial(gather, address=by_tuples),
    "gather": partial(gather, address=by_slices),
    "gather_elements": partial(gather, address=by_elements),
    "take": take,
    "take_along_axis": take_along_axis,
    "group_by": group_by,
    "segment_reduce": segment_reduce,
    "segment_softmax": segment_softmax,
    "top_k": top_k,
}
