"""The `at` methods of NumPy's add, minimum and maximum, as scatters."""

from functools import partial
from typing import Any

import numpy as np

from tensift import _core
from tensift._patch.gate import Route, Write
from tensift._patch.numpy_values import has_unlike_equals, is_index, is_plain, size_of
from tensift._types import Array


def _updates_for(a: Array, b: Any) -> Array | None:
    """Return `b` in the type of `a`, if NumPy's result is as if it computed in that type."""
    if type(b) is np.ndarray and b.ndim:
        return b.astype(a.dtype, copy=False) if np.result_type(a, b) == a.dtype else None
    if type(b) not in (int, float) and not isinstance(b, np.number):
        return None
    # A Python number counts as 64 bits wide. A sum rounded to float64 first rounds no differently.
    scalar = np.asarray(b)
    if scalar.dtype.kind not in "iuf" or np.result_type(a, scalar).kind != a.dtype.kind:
        return None
    with np.errstate(all="ignore"):
        narrowed = scalar.astype(a.dtype)
    return narrowed if narrowed.item() == scalar.item() else None


def _is_uneventful(reduce: str, old: Array, updates: Array, count: int) -> bool:
    """Whether NumPy would have nothing to warn of, and no tie between zeros to break."""
    if reduce != "add":
        return not (has_unlike_equals(old) or has_unlike_equals(updates))
    start, step = (float(np.maximum(-terms.min(), terms.max())) for terms in (old, updates))
    # No sum can reach this bound, even if each step's rounding adds as much as the step itself.
    return start + 2 * count * step < float(np.finfo(old.dtype).max)


def _at(reduce: Any, ufunc: np.ufunc, a: Array, indices: Any, b: Any, /) -> Any:
    parts = indices if type(indices) is tuple and indices else (indices,)
    # NumPy rounds a float16 sum at each step, and tensift only at the end.
    if not is_plain(a, "iuf") or a.dtype == np.float16 or not all(map(is_index, parts)):
        return None
    updates = _updates_for(a, b)
    if updates is None:
        return None
    if len(parts) == 1:
        coordinates = parts[0][..., None]
    else:
        coordinates = np.stack(np.broadcast_arrays(*parts), axis=-1)
    updates_shape = coordinates.shape[:-1] + a.shape[len(parts) :]
    if updates.ndim > len(updates_shape):
        return None
    if a.dtype.kind == "f":
        old = a if a.size <= 8 * np.prod(updates_shape) else a[parts]
        if not _is_uneventful(reduce, old, updates, coordinates.size // len(parts)):
            return None
    if updates.shape != updates_shape:
        updates = np.broadcast_to(updates, updates_shape)
    scatter = partial(_core.scatter_nd, inplace=True, reduce=reduce, wrap_negative=True)
    return Write("scatter_nd", partial(scatter, coordinates, updates, base=a))


def _size(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    _, _, indices, b = args
    first = indices[0] if type(indices) is tuple and indices else indices
    return max(size_of(first), size_of(b))


def _gains(ufunc: np.ufunc, a: Any, indices: Any, b: Any, /) -> bool:
    """NumPy has a quick loop for one dimension and one type."""
    return type(a) is np.ndarray and (a.ndim > 1 or getattr(b, "dtype", type(b)) != a.dtype)


AT_ROUTES = tuple(
    Route(f"{name}.at", partial(_at, reduce), _size, 2**11, _gains, saves=4)
    for name, reduce in (("add", "add"), ("minimum", "min"), ("maximum", "max"))
)
