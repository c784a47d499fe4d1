"""NumPy's `unique` and `bincount`. Each function returns None for a call that it leaves."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib import _arraysetops_impl

from tensift import _core
from tensift._patch.gate import Function, Route
from tensift._patch.numpy_values import (
    ORDERED,
    are_alike,
    as_array,
    has_few_ties,
    has_only_strings,
    has_unlike_equals,
    is_axis,
    is_index,
    is_plain,
    size_at,
    typed_as,
)
from tensift._types import Array

# Without an index or counts, NumPy's unsorted values come in the order of its hash table. It has
# one from 2.3, and up to 2.4 none for floats.
_VERSION = np.lib.NumpyVersion(np.__version__)
_HASHED = "" if _VERSION < "2.3.0" else "biucmMSUT" if _VERSION < "2.5.0" else ORDERED + "TOV"


def _as_rows(items: Array) -> Array | None:
    """Return rows of numbers, or strings, that compare as the 1-D void or record `items` do."""
    if items.dtype.names is None:
        return items.view(f"S{items.itemsize}") if items.itemsize else None
    fields = [items.dtype[name] for name in items.dtype.names]
    packed = np.dtype([(name, fields[0]) for name in items.dtype.names])
    if items.dtype != packed or not fields or fields[0].kind not in "iuf":
        return None
    rows = items.view((fields[0], (len(fields),)))
    return rows if is_plain(rows, "iuf") and not has_unlike_equals(rows) else None


def distinct(ar: Array, return_index: bool, return_inverse: bool, return_counts: bool) -> Any:
    """Return the tuple of a flat `unique` of strings, void items or records."""
    kind, items = ar.dtype.kind, ar.reshape(-1)
    if kind in "TO" and not has_only_strings(items):
        return None
    keys = _as_rows(items) if kind == "V" else items
    if keys is None:
        return None
    axis = 0 if keys.ndim > 1 else None
    _, index, *rest = _core.unique(keys, True, return_inverse, return_counts, axis)
    values = items[index]  # of the array's own type, and its own objects
    # NumPy's comparison of StringDType stops at a NUL.
    if kind == "T" and "\0" in "".join(values.tolist()):
        return None
    if return_inverse:
        rest[0] = rest[0].reshape(ar.shape)
    return values, *[index] * return_index, *rest


def unique(
    ar: Array,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    *,
    equal_nan: Any = True,
    sorted: Any = True,
) -> Any:
    ar = as_array(ar)
    if not is_plain(ar, ORDERED + "TOV") or not is_axis(axis):
        return None
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    if not sorted and not any(wanted) and ar.dtype.kind in _HASHED:
        return None
    is_flat = axis is None or ar.ndim == 1
    if ar.dtype.kind in "TOV":
        found = distinct(ar, *wanted) if axis is None else None
        return found if any(wanted) else found and found[0]
    # For an index NumPy's sort is stable, so that it too picks the first of equal values.
    picks_first = return_index and is_flat and ar.dtype.kind != "c"
    # Without an inverse NumPy sorts the floats themselves, which can change a NaN's bits.
    merges_nans = equal_nan and is_flat and (return_inverse or ar.dtype.kind in "mM")
    if not picks_first and has_unlike_equals(ar, merges_nans):
        return None
    if is_flat:
        results: Any = _core.unique(ar, *wanted, axis, equal_nan=bool(equal_nan))
    else:
        results = _core.unique(np.moveaxis(ar, axis, 0), *wanted, 0)
    values = typed_as(results[0] if any(wanted) else results, ar)
    values = values if is_flat else np.moveaxis(values, 0, axis)
    return (values, *results[1:]) if any(wanted) else values


def _array_api_unique(named_tuple: str, *flags: bool) -> Function:
    def run(x: Array) -> Any:
        results = unique(x, *flags, equal_nan=False)
        return results and getattr(_arraysetops_impl, named_tuple)(*results)

    return run


def bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    x = as_array(x)
    if not is_index(x) or x.ndim != 1 or type(minlength) not in (int, np.intp) or minlength < 0:
        return None
    length = max(int(x.max()) + 1, minlength)
    if weights is None:
        counts = np.zeros(length, np.intp)
        if 4 * length > x.size:
            return _core.scatter(counts, x, 1, reduce="add", inplace=True)
        labels, found = _core.unique_counts(x)  # quicker while most labels repeat
        return _core.scatter(counts, labels, found, inplace=True)
    weights = as_array(weights)
    if not is_plain(weights, "biuf") or weights.shape != x.shape:
        return None
    terms = weights.astype(np.float64, copy=False)
    sums = _core.scatter(np.zeros(length), x, terms, reduce="add", inplace=True)
    # The processor's order of operands decides which of two NaNs a sum keeps.
    return None if np.isnan(sums.max()) and not are_alike(terms[~np.isfinite(terms)]) else sums


def _unique_gains(
    ar: Any,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    **_: Any,
) -> bool:
    """NumPy's vectorised sort of bare floats is hard to beat, unlike its argsort and hashing."""
    kind = ar.dtype.kind
    if axis is not None and ar.ndim > 1:
        return True
    if kind == "f":
        return ar.size >= 2**10 if return_index or return_inverse else has_few_ties(as_array(ar))
    if kind == "T" and not (return_index or return_inverse or return_counts):
        return bool(ar.size >= 2**14)
    return bool(ar.size >= (2**12 if kind == "V" else 2**10 if kind in "cOSTU" else 0))


def _bincount_gains(x: Any, /, weights: Any = None, minlength: Any = 0) -> bool:
    """A scatter is quick only for NumPy's own index type, and not if most bins stay empty."""
    x = as_array(x)
    if not is_index(x) or type(minlength) not in (int, np.intp):
        return False
    length = max(int(x[:: len(x) // 64 + 1].max()), minlength)
    return bool(length <= x.size if x.dtype == np.intp else weights is None and 4 * length < x.size)


_X = size_at(0, "x")
_unique_all = _array_api_unique("UniqueAllResult", True, True, True)
_unique_inverse = _array_api_unique("UniqueInverseResult", False, True)
_unique_counts = _array_api_unique("UniqueCountsResult", False, False, True)
_unique_values = partial(unique, equal_nan=False, sorted=False)


def _unique_route(name: str, run: Function, **flags: bool) -> Route:
    return Route(name, run, _X, 2**7, lambda x: _unique_gains(x, **flags), saves=4)


UNIQUE_ROUTES = (
    Route("unique", unique, size_at(0, "ar"), 2**7, _unique_gains, saves=4),
    _unique_route("unique_all", _unique_all, return_index=True),
    _unique_route("unique_inverse", _unique_inverse, return_inverse=True),
    _unique_route("unique_counts", _unique_counts, return_counts=True),
    _unique_route("unique_values", _unique_values),
    Route("bincount", bincount, _X, 2**15, _bincount_gains, saves=0.4),
)
