"""The select operators."""

import operator
from functools import partial

import numpy as np

from .elements import (
    as_indices,
    element,
    for_each_item,
    is_float,
    numbers,
    resized,
    returned,
    round_once,
)

__all__ = ["argwhere", "compress", "cond_take", "count_nonzero", "masked_select", "nonzero"]


@np.errstate(all="ignore")
def passes(mask, mode="ne", value=0, eps=0.0):
    if mode == "ne":
        return ~passes(mask, "eq", value, eps)
    x, compare = numbers(mask.ravel()), getattr(operator, mode)
    if mask.dtype.kind in "cmMSU":
        value = element(value, mask.dtype)
        return (compare(x, value) & (x == x) & (value == value)).reshape(mask.shape)
    if not is_float(mask.dtype):
        return compare(x.astype(object), value).reshape(mask.shape)  # Python compares exactly
    value = round_once(value, mask.dtype).astype(x.dtype)
    result = compare(x, value)
    if mode == "eq":
        result |= abs(x - value) < x.dtype.type(eps)
    return result.reshape(mask.shape)


def nonzero(x, *, eps=0.0, size=None, fill=-1, batch_dims=0, index_dtype=None):
    if batch_dims:
        each = partial(nonzero, eps=eps, size=size, fill=fill, index_dtype=index_dtype)
        return for_each_item(each, batch_dims, x)
    found = as_indices(np.argwhere(passes(x, eps=eps)).T, index_dtype)
    return returned([resized(found, size, fill, 1)], size, found.shape[1], index_dtype)


def argwhere(x, **options):
    results = nonzero(x, **options)
    return (results[0].mT, results[1]) if isinstance(results, tuple) else results.T


def count_nonzero(x, axis=None, *, keepdims=False):
    return as_indices(passes(x).sum(axis, keepdims=keepdims), None)


def cond_take(
    data, mask, mode="ne", value=0, *, eps=0.0, size=None, fill=None, batch_dims=0, index_dtype=None
):
    if batch_dims:
        options = {"eps": eps, "size": size, "fill": fill, "index_dtype": index_dtype}
        each = partial(cond_take, mode=mode, value=value, **options)
        return for_each_item(each, batch_dims, data, mask)
    at = as_indices(np.flatnonzero(passes(mask, mode, value, eps)), index_dtype)
    results = [resized(data.ravel()[at], size, fill), resized(at, size, -1)]
    return returned(results, size, len(at), index_dtype)


def compress(condition, x, axis=None, *, size=None, fill=None):
    if axis is None:
        x, axis = x.ravel(), 0
    at = np.flatnonzero(passes(condition))
    if size is not None and len(condition) > x.shape[axis]:
        raise ValueError("the condition is too long")
    if any(at[-1:] >= x.shape[axis]):
        raise IndexError("the condition is true past the end")
    return returned([resized(x.take(at, axis), size, fill, axis)], size, len(at))


def masked_select(x, mask, *, size=None, fill=None):
    x, mask = np.broadcast_arrays(x, mask)
    return compress(mask.ravel(), x, size=size, fill=fill)
