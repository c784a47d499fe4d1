"""NumPy's sorts and searches. Each function returns None for a call that it leaves."""

from typing import Any

import numpy as np

from tensift import _core
from tensift._patch.gate import Route
from tensift._patch.numpy_unique import distinct
from tensift._patch.numpy_values import (
    as_array,
    compare_exactly,
    has_few_ties,
    has_only_strings,
    has_unlike_equals,
    is_axis,
    is_index,
    is_plain,
    length_of,
    size_at,
    size_of,
)
from tensift._types import Array

_SORTED = "biufmM"
_SAMPLE = 256


def _is_stable(kind: Any, stable: Any) -> bool | None:
    """None stands for the options that NumPy refuses, and for its rarer spellings."""
    if kind is None:
        return bool(stable) if stable is None or type(stable) is bool else None
    if stable is not None or type(kind) is not str:
        return None
    return {"stable": True, "mergesort": True, "quicksort": False}.get(kind)


def _keys(a: Any) -> Array | None:
    """Return what tensift sorts for NumPy's order of `a`: its numbers, or its strings' ranks."""
    if is_plain(a, _SORTED):
        return a.view(np.uint8) if a.dtype.kind == "b" else a  # NumPy orders bools by their bytes
    found = distinct(a, False, True, False) if is_plain(a, "SUTO") else None
    return found and found[1]


def _along(a: Array, axis: Any) -> tuple[Array, int]:
    return (a.ravel(), 0) if axis is None else (a, axis)


def sort(
    a: Array, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    is_stable = _is_stable(kind, stable)
    if is_stable is None or order is not None or not is_axis(axis) or (keys := _keys(a)) is None:
        return None
    if not is_stable and a.dtype.kind == "f" and has_unlike_equals(a):
        return None
    keys, along = _along(keys, axis)
    a = _along(a, axis)[0]
    if a.dtype.kind in _SORTED:
        values = _core.sort(keys, axis=along)
    else:
        values = np.take_along_axis(a, _core.argsort(keys, axis=along), along)
    has_type = values.dtype == a.dtype and a.dtype.metadata is None
    if has_type and a.flags.c_contiguous and values.flags.c_contiguous:
        return values
    laid_out = np.empty_like(a)
    laid_out[...] = values.view(a.dtype) if a.dtype.kind == "b" else values
    return laid_out


def _has_ties(keys: Array, axis: int) -> bool:
    """A sort of values costs a third of an argsort. A NaN counts as a tie."""
    lines = np.moveaxis(_core.sort(keys, axis=axis), axis, -1)
    return not (lines[..., :-1] < lines[..., 1:]).all()


def argsort(
    a: Array,
    axis: Any = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: Any = None,
    any_ties: bool,
) -> Any:
    """The order of ties in NumPy's unstable sort depends on the processor."""
    is_stable = _is_stable(kind, stable)
    if is_stable is None or order is not None or not is_axis(axis) or (keys := _keys(a)) is None:
        return None
    keys, along = _along(keys, axis)
    if not (is_stable or any_ties) and _has_ties(keys, along):
        return None
    return _core.argsort(keys, axis=along)


def _columns(keys: Any) -> list[Any]:
    is_list = type(keys) in (tuple, list) or (type(keys) is np.ndarray and keys.ndim > 1)
    return [as_array(key) for key in keys] if is_list else []


def lexsort(keys: Any, axis: Any = -1) -> Any:
    """Stable sorts by each key in turn, so that the last key decides first."""
    columns = _columns(keys)
    if axis is None or not is_axis(axis) or not all(size_of(key) > 0 for key in columns):
        return None
    if len({key.shape for key in columns}) != 1 or columns[0].ndim == 0:
        return None
    # NumPy's lexsort crashes on some arrays of StringDType, so there is no result to match.
    ranks = [None if key.dtype.kind == "T" else _keys(key) for key in columns]
    if any(key is None for key in ranks):
        return None
    order = _core.argsort(ranks[0], axis=axis)
    for key in ranks[1:]:
        moves = _core.argsort(_core.gather_elements(key, order, axis), axis=axis)
        order = _core.gather_elements(order, moves, axis)
    return order


def _rises(a: Array) -> bool:
    """NumPy's answers for an array that is out of order depend on the steps of its search."""
    return bool(((a[:-1] <= a[1:]) | (a[1:] != a[1:])).all())


def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    a, v = np.asarray(a) if type(a) in (list, tuple) else a, as_array(v)
    if not (is_plain(a, "iufmM") and is_plain(v, "iufmM")) or a.ndim != 1:
        return None
    if side not in ("left", "right"):
        return None
    if sorter is not None:
        if not is_index(sorter) or sorter.shape != a.shape:
            return None
        a = _core.gather(a, sorter)
    if not compare_exactly(a.dtype, v.dtype):
        if a.dtype.kind in "mM" or v.dtype.kind in "mM":
            return None
        a, v = a.astype(np.float64, copy=False), v.astype(np.float64, copy=False)
    return _core.searchsorted(a, v, side=side) if _rises(a) else None


def digitize(x: Any, bins: Any, right: Any = False) -> Any:
    """NumPy's own code turns falling bins round, and then calls the patched `searchsorted`."""
    bins = np.asarray(bins) if type(bins) in (list, tuple) else as_array(bins)
    if type(right) is not bool or not is_plain(bins, "iuf") or np.isnan(bins).any():
        return None
    return searchsorted(bins, x, "left" if right else "right")


def _key_size(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    keys = args[0] if args else kwargs.get("keys")
    if type(keys) is np.ndarray:
        return keys.size // len(keys) if keys.ndim and keys.size else -1
    return size_of(keys[0]) if type(keys) in (tuple, list) and keys else -1


def _is_worth_sorting(a: Any, axis: Any) -> bool:
    """Whether tensift beats NumPy's sorts that are not vectorised.

    Those are quick on input that is nearly in order. Two samples test for that: a line's start,
    and a stride through the whole line.
    """
    if not is_plain(a, _SORTED + "SUTO"):
        return False
    if a.dtype.kind not in _SORTED and (a.ndim > 1 or a.size < 2**12):
        return False
    if a.ndim > 1:
        if a.size < 2**13:
            return False
        lines = a.swapaxes(-1 if axis is None else axis, -1)
        a = lines[(0,) * (a.ndim - 2)][: _SAMPLE // lines.shape[-1] + 1]
    for sample in (a[..., :_SAMPLE], a[..., :: a.shape[-1] // _SAMPLE + 1]):
        if a.dtype.kind in "TO" and not has_only_strings(sample):
            return False
        falls = sample[..., 1:] < sample[..., :-1]
        if falls.size // 32 < np.count_nonzero(falls) < falls.size - falls.size // 32:
            return True
    return False


def _is_narrow(a: Any) -> bool:
    """NumPy's stable sort of these is a radix sort."""
    return bool(a.dtype.kind in "biu" and a.itemsize <= 2)


def _sort_gains(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> bool:
    if type(a) is not np.ndarray:
        return False
    if _is_stable(kind, stable):
        return not _is_narrow(a) and _is_worth_sorting(a, axis)
    # NumPy's sort of wider numbers is vectorised, and as quick as tensift's.
    return (a.dtype.kind not in "biuf" or a.itemsize == 1) and _is_worth_sorting(a, axis)


def _argsort_gains(
    a: Any,
    axis: Any = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: Any = None,
    any_ties: bool,
) -> bool:
    if type(a) is not np.ndarray:
        return False
    if _is_stable(kind, stable):
        return (a.size >= 2**20 or not _is_narrow(a)) and _is_worth_sorting(a, axis)
    if any_ties:
        return a.size >= 2**13 and _is_worth_sorting(a, axis)
    # Long lines of narrower floats nearly always have ties, but too few for a sample to show.
    if a.ndim > 1 or a.dtype.kind not in "iufmM" or a.itemsize < (8 if a.dtype.kind == "f" else 4):
        return False
    is_long = a.size >= 2**14 if a.dtype.kind in "mM" else has_few_ties(a)
    if not is_long or not _is_worth_sorting(a, axis):
        return False
    first = a.size // 64
    return not _has_ties(np.concatenate([a[:first], a[first::32]]), 0)


def _lexsort_gains(keys: Any, axis: Any = -1) -> bool:
    columns = _columns(keys)
    if not all(is_plain(key, _SORTED + "SUO") for key in columns):
        return False
    # Each key that NumPy sorts quickly takes back some of the gain on the others.
    slow = sum(not _is_narrow(key) and _is_worth_sorting(key, axis) for key in columns)
    return 8 * slow >= len(columns)


def _search_gains(a: Any, v: Any, *_: Any, **__: Any) -> bool:
    """The test of order reads all of `a`, and NumPy's search of a few is quick too."""
    return (8 if v.size < 2**16 else 2) <= length_of(a) <= 16 * int(v.size)


def _digitize_gains(x: Any, bins: Any, right: Any = False) -> bool:
    return _search_gains(bins, x)


_A = size_at(0, "a")

SORT_ROUTES = (
    Route("sort", sort, _A, 2**12, _sort_gains, saves=1),
    Route("argsort", argsort, _A, 2**12, _argsort_gains, has_ties=True, saves=8),
    Route("lexsort", lexsort, _key_size, 2**10, _lexsort_gains, saves=30),
    Route("searchsorted", searchsorted, size_at(1, "v"), 2**12, _search_gains, saves=3),
    Route("digitize", digitize, size_at(0, "x"), 2**12, _digitize_gains, saves=3),
)
