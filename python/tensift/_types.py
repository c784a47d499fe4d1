"""Arrays, and their element types by the names that all the frameworks share."""

import importlib
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# An array of NumPy, PyTorch, CuPy or JAX. They share no type that says what a caller can do.
Array: TypeAlias = Any
Flags: TypeAlias = NDArray[np.bool_]
# The extension describes a NumPy array by its dtype, and any other by the name of its type.
ElementType: TypeAlias = np.dtype[Any] | str


def is_numpy_own(element_type: ElementType) -> bool:
    """Whether NumPy can make arrays of the type without ml_dtypes."""
    return not isinstance(element_type, str) or hasattr(np, element_type) or element_type == "V16"


def is_opaque(dtype: np.dtype[Any]) -> bool:
    """Whether the type is NumPy's and holds something other than numbers."""
    return dtype.kind in "SUMm" or issubclass(dtype.type, np.void)


def holds_integers(array: Array) -> bool:
    """NumPy prints a type of the other byte order as ">i4", but names it "int32"."""
    return "int" in getattr(array.dtype, "name", str(array.dtype))


def numpy_dtype(element_type: ElementType) -> np.dtype[Any]:
    if is_numpy_own(element_type):
        return np.dtype(element_type)
    try:
        scalar_type: type[np.generic] = getattr(
            importlib.import_module("ml_dtypes"), str(element_type)
        )
    except ImportError:
        raise TypeError(f"NumPy needs the ml_dtypes package for the type {element_type}") from None
    except AttributeError:
        raise TypeError(f"NumPy has no type for {element_type}") from None
    return np.dtype(scalar_type)


def keeps_integers(floats: NDArray[Any], integers: NDArray[Any]) -> Flags:
    """Whether each float equals its integer. NumPy would compare a 64-bit integer as a float."""
    wide = floats.astype(np.float64, copy=False)
    is_in_range = np.isfinite(wide) & (wide < float(np.iinfo(integers.dtype).max + 1))
    return np.asarray(np.where(is_in_range, wide, 0).astype(integers.dtype) == integers)


def type_name(dtype: Any) -> str:
    """Name a type given in any framework's way. Raises TypeError if it is no type."""
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype))
