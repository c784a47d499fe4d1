"""NumPy's functions, in terms of tensift's. Each returns None for a call that it leaves."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib import _arraysetops_impl

from tensift import _core
from tensift._patch.gate import Function, Route
from tensift._patch.numpy_values import has_unlike_equals, is_index, is_plain, size_at, size_of
from tensift._types import Array

_NUMBERS = "biufc"
_ORDERED = "biufcmMSU"
# Without an index or counts, NumPy's unsorted values come in the order of its hash table. It has
# one from 2.3, and up to 2.4 none for floats.
_VERSION = np.lib.NumpyVersion(np.__version__)
_HASHED = "" if _VERSION < "2.3.0" else "biucmMSU" if _VERSION < "2.5.0" else _ORDERED


def _is_axis(axis: Any) -> bool:
    return axis is None or type(axis) is int or isinstance(axis, np.integer)


def nonzero(a: Array) -> Any:
    """NumPy's results are the columns of one array."""
    if not is_plain(a, _NUMBERS):
        return None
    found = _core.argwhere(a)
    return tuple(found.T) if len(found) else np.zeros((0,) * a.ndim).nonzero()


def flatnonzero(a: Array) -> Any:
    return nonzero(a.ravel())[0] if is_plain(a, _NUMBERS) else None


def argwhere(a: Array) -> Any:
    return _core.nonzero(a).T if is_plain(a, _NUMBERS) else None


def compress(condition: Any, a: Array, axis: Any = None, out: Any = None) -> Any:
    if out is not None or not (is_plain(condition, "biuf") and is_plain(a, _ORDERED)):
        return None
    return _core.compress(condition, a, axis) if _is_axis(axis) else None


def take(a: Array, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    if out is not None or mode != "raise" or not (is_plain(a, _ORDERED) and is_index(indices)):
        return None
    return _core.take(a, indices, axis) if _is_axis(axis) else None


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
    if not is_plain(ar, _ORDERED) or not _is_axis(axis):
        return None
    wanted = bool(return_index), bool(return_inverse), bool(return_counts)
    if not sorted and not any(wanted) and ar.dtype.kind in _HASHED:
        return None
    is_flat = axis is None or ar.ndim == 1
    # For an index NumPy's sort is stable, so that it too picks the first of equal values.
    picks_first = return_index and is_flat and ar.dtype.kind != "c"
    if not picks_first and has_unlike_equals(ar):
        return None
    if is_flat or axis == 0:
        return _core.unique(ar, *wanted, axis, equal_nan=bool(equal_nan))
    results: Any = _core.unique(np.moveaxis(ar, axis, 0), *wanted, 0)
    if any(wanted):
        return np.moveaxis(results[0], 0, axis), *results[1:]
    return np.moveaxis(results, 0, axis)


def _array_api_unique(named_tuple: str, *flags: bool) -> Function:
    def run(x: Array) -> Any:
        results = unique(x, *flags, equal_nan=False)
        return results and getattr(_arraysetops_impl, named_tuple)(*results)

    return run


def _compare_exactly(one: np.dtype[Any], other: np.dtype[Any]) -> bool:
    """NumPy compares in a common type, which rounds 64-bit integers if it is a float."""
    if one == other or (one.kind == other.kind and one.kind in "fSU"):
        return True
    if one.kind not in "biuf" or other.kind not in "biuf":
        return False
    has_long = any(dtype.kind != "f" and dtype.itemsize == 8 for dtype in (one, other))
    return not has_long or np.promote_types(one, other).kind != "f"


def isin(
    element: Array,
    test_elements: Any,
    assume_unique: Any = False,
    invert: Any = False,
    *,
    kind: Any = None,
) -> Any:
    """A false `assume_unique` has results of its own, and the kind "table" has errors."""
    if assume_unique or kind not in (None, "sort") or type(invert) not in (bool, np.bool_):
        return None
    if not is_plain(element, _ORDERED):
        return None
    keys = np.asarray(test_elements) if type(test_elements) in (list, tuple) else test_elements
    if not is_plain(keys, _ORDERED) or not _compare_exactly(element.dtype, keys.dtype):
        return None
    return _core.isin(element, keys, invert=bool(invert))


def _unique_gains(
    ar: np.ndarray,
    return_index: Any = False,
    return_inverse: Any = False,
    return_counts: Any = False,
    axis: Any = None,
    **_: Any,
) -> bool:
    """NumPy's vectorised sort of bare values is hard to beat, unlike its argsort and hashing."""
    kind = ar.dtype.kind
    if return_index or return_inverse or (axis is not None and ar.ndim > 1):
        return ar.size >= 2**13 or kind != "f"
    if kind in "iu" and (return_counts or kind not in _HASHED):
        return ar.itemsize <= 2 or ar.size >= 2**20
    return kind != "f"


def _moves_elements(a: Any, indices: Any, axis: Any = None, *_: Any, **__: Any) -> bool:
    """Whether single elements are copied. NumPy copies longer slices as fast as tensift."""
    return type(a) is np.ndarray and a.itemsize <= 8 and (a.ndim == 1 or axis is None)


def _compress_gains(condition: Any, a: Any, axis: Any = None, out: Any = None) -> bool:
    return _moves_elements(a, condition, axis) or (size_of(a) <= 8 * condition.size and axis == 0)


def _isin_gains(element: Array, test_elements: Any, *_: Any, **__: Any) -> bool:
    """NumPy compares with each of a few keys in turn, which for floats and text is as quick."""
    count = len(test_elements) if type(test_elements) in (list, tuple) else size_of(test_elements)
    return element.dtype.kind in "iumM" or count >= 64


_X = size_at(0, "x")
_unique_counts = _array_api_unique("UniqueCountsResult", False, False, True)

FUNCTION_ROUTES = (
    Route("nonzero", nonzero, size_at(0, "a"), 2**16),
    Route("flatnonzero", flatnonzero, size_at(0, "a"), 2**16),
    Route("argwhere", argwhere, size_at(0, "a"), 2**16),
    Route("compress", compress, size_at(0, "condition"), 2**16, _compress_gains),
    Route("take", take, size_at(1, "indices"), 2**14, _moves_elements),
    Route("unique", unique, size_at(0, "ar"), 2**11, _unique_gains),
    Route("unique_all", _array_api_unique("UniqueAllResult", True, True, True), _X, 2**13),
    Route("unique_inverse", _array_api_unique("UniqueInverseResult", False, True), _X, 2**13),
    Route("unique_counts", _unique_counts, _X, 2**11, partial(_unique_gains, return_counts=True)),
    Route(
        "unique_values", partial(unique, equal_nan=False, sorted=False), _X, 2**11, _unique_gains
    ),
    Route("isin", isin, size_at(0, "element"), 2**12, _isin_gains),
)
