"""NumPy's selections and lookups. Each function returns None for a call that it leaves."""

from typing import Any

import numpy as np

from tensift import _core
from tensift._patch.gate import Route
from tensift._patch.numpy_values import (
    ORDERED,
    as_array,
    compare_exactly,
    has_only_strings,
    is_axis,
    is_index,
    is_plain,
    length_of,
    size_at,
    size_of,
)
from tensift._types import Array

_NUMBERS = "biufc"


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
    if out is not None or not (is_plain(condition, "biuf") and is_plain(a, ORDERED)):
        return None
    return (
        _core.compress(condition, a, axis) if is_axis(axis) and a.dtype.metadata is None else None
    )


def take(a: Array, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    if out is not None or mode != "raise" or not (is_plain(a, ORDERED) and is_index(indices)):
        return None
    return _core.take(a, indices, axis) if is_axis(axis) and a.dtype.metadata is None else None


def isin(
    element: Array,
    test_elements: Any,
    assume_unique: Any = False,
    invert: Any = False,
    *,
    kind: Any = None,
) -> Any:
    """An untrue promise of `assume_unique` changes the result, and the kind "table" has errors."""
    if assume_unique or kind not in (None, "sort") or type(invert) not in (bool, np.bool_):
        return None
    element, keys = as_array(element), test_elements
    keys = np.asarray(keys) if type(keys) in (list, tuple) else as_array(keys)
    if not (is_plain(element, ORDERED + "O") and is_plain(keys, ORDERED + "O")):
        return None
    if element.dtype.kind == "O":
        is_exact = all(has_only_strings(each.reshape(-1)) for each in (element, keys))
    else:
        is_exact = compare_exactly(element.dtype, keys.dtype)
    return _core.isin(element, keys, invert=bool(invert)) if is_exact else None


def _moves_elements(a: Any, indices: Any, axis: Any = None, *_: Any, **__: Any) -> bool:
    """Whether single elements are copied. NumPy copies longer slices as fast as tensift."""
    return type(a) is np.ndarray and a.itemsize <= 8 and (a.ndim == 1 or axis is None)


def _compress_gains(condition: Any, a: Any, axis: Any = None, out: Any = None) -> bool:
    if _moves_elements(a, condition, axis):
        return True
    return 0 < size_of(a) <= 8 * condition.size and axis in (0, -a.ndim)


def _nonzero_gains(a: Any) -> bool:
    """NumPy has a quick loop only for bools in one dimension."""
    return bool(a.size >= 2**15 or a.ndim > 1 or a.dtype.kind != "b")


def _isin_gains(element: Any, test_elements: Any, *_: Any, **__: Any) -> bool:
    """NumPy compares with each of a few keys in turn, unless they are integers that lie close."""
    count, kind = length_of(test_elements), element.dtype.kind
    if kind not in "iumM" or count < 1:
        return count >= 32 and element.size >= 2**8
    if count >= 4 or kind in "mM" or element.size <= 2**15:
        return True
    keys = np.asarray(test_elements)
    return keys.dtype.kind in "iu" and int(keys.max()) - int(keys.min()) <= 6 * element.size


_A = size_at(0, "a")

SELECT_ROUTES = (
    Route("nonzero", nonzero, _A, 2**11, _nonzero_gains, saves=0.2),
    Route("flatnonzero", flatnonzero, _A, 2**15, saves=0.2),
    Route("argwhere", argwhere, _A, 2**11, _nonzero_gains, saves=0.2),
    Route("compress", compress, size_at(0, "condition"), 2**14, _compress_gains, saves=0.4),
    Route("take", take, size_at(1, "indices"), 2**20, _moves_elements, saves=0.2),
    Route("isin", isin, size_at(0, "element"), 1, _isin_gains, saves=3),
)
