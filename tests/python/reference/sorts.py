"""Sorting and searching."""

import bisect
import math

import numpy as np

from .elements import as_indices, is_float, numbers, python_values, ranks

__all__ = ["argsort", "searchsorted", "sort", "top_k"]


def argsort(x, /, *, axis=-1, descending=False, index_dtype=None):
    places = ranks(x) * (-1 if descending else 1)
    if is_float(x.dtype) or x.dtype.kind in "mM":
        places[np.isnan(numbers(x))] = x.size
    return as_indices(np.argsort(places, axis, kind="stable"), index_dtype)


def sort(x, /, *, axis=-1, descending=False):
    return np.take_along_axis(x, argsort(x, axis=axis, descending=descending), axis)


def top_k(x, /, k, *, axis=-1, mode="largest", index_dtype=None):
    if k > x.shape[axis]:
        raise ValueError("k is too large")
    best = argsort(x, axis=axis, descending=mode == "largest").take(np.arange(k), axis)
    return np.take_along_axis(x, best, axis), as_indices(best, index_dtype)


def searchsorted(x1, x2, /, *, side="left", index_dtype=None):
    def keys(x):
        return [(True, 0) if math.isnan(v) else (False, v) for v in python_values(x.reshape(-1))]

    search, ordered = bisect.bisect_right if side == "right" else bisect.bisect_left, keys(x1)
    return as_indices([search(ordered, key) for key in keys(x2)], index_dtype).reshape(x2.shape)
