"""Which NumPy arrays tensift treats exactly as NumPy does."""

from operator import countOf
from typing import Any

import numpy as np

from tensift._patch.gate import Size
from tensift._types import Array

ORDERED = "biufcmMSU"
_SUBNORMAL = 5e-324


def flushes_subnormals() -> bool:
    """Whether this thread reads subnormals as zero. The libraries follow that; tensift does not."""
    return _SUBNORMAL == 0.0


def _is_column(value: Any) -> bool:
    """Whether it is pandas' own Series or Index, of a type that is quick to convert."""
    kind = type(value)
    if kind.__name__ not in ("Series", "Index") or kind.__module__.partition(".")[0] != "pandas":
        return False
    return isinstance(value.dtype, np.dtype) or value.dtype.type is str


def as_array(value: Any) -> Any:
    """For the arguments that NumPy converts itself, and does not ask to do the work."""
    return np.asarray(value) if _is_column(value) else value


def size_of(array: Any) -> int:
    """Subclasses and other containers are left, whatever `min_size` is."""
    return array.size if type(array) is np.ndarray or _is_column(array) else -1


def length_of(values: Any) -> int:
    return len(values) if type(values) in (list, tuple) else size_of(values)


def size_at(position: int, name: str) -> Size:
    return lambda args, kwargs: size_of(args[position] if args[position:] else kwargs.get(name))


def is_plain(array: Any, kinds: str) -> bool:
    """Whether it is an array with elements, of one of NumPy's own types of those kinds."""
    if type(array) is not np.ndarray or array.size == 0 or array.ndim == 0:
        return False
    dtype = array.dtype
    return (
        dtype.kind in kinds
        and dtype.isnative
        and dtype.isbuiltin != 2
        and dtype.char not in "gG"
        and not (dtype.kind in "fc" and flushes_subnormals())
    )


def is_index(array: Any) -> bool:
    return is_plain(array, "iu") and np.can_cast(array.dtype, np.intp)


def is_axis(axis: Any) -> bool:
    return axis is None or type(axis) is int or isinstance(axis, np.integer)


def has_only_strings(items: Array) -> bool:
    """Whether the 1-D array has text alone. A subclass of `str` may compare in its own way."""
    if items.dtype.kind == "O":
        return type(items[0]) is str and countOf(map(type, items.tolist()), str) == len(items)
    return items.dtype.kind in "UT" and not hasattr(items.dtype, "na_object")


def compare_exactly(one: np.dtype[Any], other: np.dtype[Any]) -> bool:
    """NumPy compares in a common type, which rounds 64-bit integers if it is a float."""
    if one == other or (one.kind == other.kind and one.kind in "fSU"):
        return True
    if one.kind not in "biuf" or other.kind not in "biuf":
        return False
    has_long = any(dtype.kind != "f" and dtype.itemsize == 8 for dtype in (one, other))
    return not has_long or np.promote_types(one, other).kind != "f"


def typed_as(values: Array, array: Array) -> Array:
    """NumPy's results keep a type's metadata, in which scikit-learn caches labels."""
    return values if array.dtype.metadata is None else values.astype(array.dtype)


def has_few_ties(array: Array) -> bool:
    """Whether it is long, and a sample is mostly distinct. NumPy's sort is as quick otherwise."""
    if array.size < 2**18:
        return False
    sample = array.flat[:: array.size // 256 | 1]
    sample.sort()
    return bool(np.count_nonzero(sample[:-1] < sample[1:]) >= 224)


def are_alike(floats: Array) -> bool:
    bits = floats.view(f"i{floats.itemsize}")
    return bool((bits == bits[:1]).all())


def has_unlike_equals(array: Array, merges_nans: bool = False) -> bool:
    """Whether values that tie may differ, so that NumPy's choice among them would show.

    The order of NaNs that have the same bits does not show if the call `merges_nans`.
    """
    kind = array.dtype.kind
    if kind == "c":
        return has_unlike_equals(array.real) or has_unlike_equals(array.imag)
    if kind not in ("f" if merges_nans else "fmM"):
        return False
    bits = array.view(f"i{array.itemsize}")  # -0.0 and NaT have the bits of the least integer
    if bits.min() == np.iinfo(bits.dtype).min:
        return True
    has_nan = kind == "f" and bool(np.isnan(array.max()))
    return has_nan and not (merges_nans and are_alike(array[np.isnan(array)]))
