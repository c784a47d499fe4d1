"""Which NumPy arrays tensift treats exactly as NumPy does."""

from typing import Any

import numpy as np

from tensift._patch.gate import Size
from tensift._types import Array

_SUBNORMAL = 5e-324


def flushes_subnormals() -> bool:
    """Whether this thread reads subnormals as zero. The libraries follow that; tensift does not."""
    return _SUBNORMAL == 0.0


def size_of(array: Any) -> int:
    """Subclasses and other containers are left, whatever `min_size` is."""
    return array.size if type(array) is np.ndarray else -1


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
        and dtype.metadata is None
        and dtype.char not in "gG"
        and not (dtype.kind in "fc" and flushes_subnormals())
    )


def is_index(array: Any) -> bool:
    return is_plain(array, "iu") and np.can_cast(array.dtype, np.intp)


def has_unlike_equals(array: Array) -> bool:
    """Whether values that tie may differ, so that NumPy's choice among them would show."""
    kind = array.dtype.kind
    if kind == "c":
        return has_unlike_equals(array.real) or has_unlike_equals(array.imag)
    if kind not in "fmM":
        return False
    bits = array.view(f"i{array.itemsize}")  # -0.0 and NaT have the bits of the least integer
    return bool(bits.min() == np.iinfo(bits.dtype).min or (kind == "f" and np.isnan(array.max())))
