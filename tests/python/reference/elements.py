"""Element types, scalars, and the padding of fixed-size results."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np


def is_float(dtype):
    return dtype.kind == "f" or dtype == ml_dtypes.bfloat16


def numbers(x):
    """The same values in a type that NumPy compares properly: bools as 0 or 1, floats widened."""
    if x.dtype == bool:
        return np.minimum(x.view(np.uint8), 1)
    return x.astype(np.float32) if is_float(x.dtype) and x.itemsize == 2 else x


def ranks(x):
    """Each element's place among the distinct ones, where all NaNs are one value, the last."""
    return np.unique(numbers(x), return_inverse=True)[1].reshape(x.shape)


def python_values(x):
    """Nested lists, whose items compare exactly. Each NaN or NaT is a NaN that equals no other."""
    if x.dtype.kind not in "mM":
        return numbers(x).tolist()
    counts = x.astype(np.int64).astype(object)
    counts[np.isnat(x)] = np.full(np.isnat(x).sum(), math.nan).astype(object)
    return counts.tolist()


def mended(offsets, length, refuses):
    """Clamped to the length, and then never falling."""
    bounds = []
    for offset in offsets.tolist():
        bounds.append(max([min(offset, length), 0, *bounds[-1:]]))
        if refuses and bounds[-1] != offset:
            raise (ValueError if 0 <= offset <= length else IndexError)("bad offset")
    return bounds


def with_plain_bools(x):
    return numbers(x).astype(bool) if x.dtype == bool else x


def round_once(value, dtype):
    """In exact fractions, since casts go by way of float64 or float32 and so round twice."""
    if value == 0 or not math.isfinite(value):
        return np.array(value, dtype)
    info, exact = ml_dtypes.finfo(dtype), abs(Fraction(value))
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(exact / step) * step
    magnitude = math.inf if rounded > float(info.max) else float(rounded)
    return np.array(math.copysign(magnitude, value), dtype)


def element(value, dtype):
    """A `fill` or `pad` as a 0-d array."""
    if value is None:
        value = "NaT" if dtype.kind in "mM" else 0
    if is_float(dtype):
        return round_once(value, dtype)
    if isinstance(value, int) and value == 0:
        return np.zeros((), dtype)  # for a string too, which NumPy would make "0"
    return np.array(np.iinfo(dtype).max if dtype.kind == "u" and value == -1 else value, dtype)


def as_indices(values, index_dtype):
    return np.array(values, index_dtype or np.int64)


def resized(x, size, fill, axis=0):
    if size is None:
        return x
    x = np.moveaxis(x, axis, 0)
    result = np.empty((size, *x.shape[1:]), x.dtype)
    result[...] = element(fill, x.dtype)
    result[: len(x)] = x[:size]
    return np.moveaxis(result, 0, axis)


def returned(results, size, total, index_dtype=None):
    """What a call gives back: a total if it is fixed-size, and a tuple only for several results."""
    if size is not None:
        results = [*results, as_indices(total, index_dtype)]
    return results[0] if len(results) == 1 else tuple(results)


def for_each_item(operator, batch_dims, *inputs):
    """Stacks the results for each item of the first dimensions, of which there may be none."""
    batch = inputs[0].shape[:batch_dims]
    examples = operator(*(np.zeros(x.shape[batch_dims:], x.dtype) for x in inputs))
    stacks = tuple(np.empty(batch + example.shape, example.dtype) for example in examples)
    for item in np.ndindex(batch):
        results = operator(*(x[*item, ...] for x in inputs))
        for stack, result in zip(stacks, results, strict=True):
            stack[*item, ...] = result
    return stacks
