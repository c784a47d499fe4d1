"""Scalars and shapes, in the forms that the extension does not read itself."""

import math
import numbers
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from tensift._frameworks import framework_class_of
from tensift._frameworks.base import Framework
from tensift._inputs.casts import FLOATS_ROUND, NUMBERS_ROUND, cast
from tensift._inputs.lists import readable, without_arrow_scalar
from tensift._inputs.times import parsed, times_in_finest_unit
from tensift._types import ElementType, is_opaque, numpy_dtype

_DLPACK_CPU = 1
_MOST_DIMENSIONS = 32


def is_scalar(value: Any) -> bool:
    """Whether a `pad` is one value. A 0-d array on a GPU is not: reading it would be a wait."""
    if isinstance(value, getattr(sys.modules.get("jax.core"), "Tracer", ())):
        return False
    if hasattr(value, "__dlpack_device__") and not isinstance(value, np.generic):
        return getattr(value, "ndim", None) == 0 and value.__dlpack_device__()[0] == _DLPACK_CPU
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def _from_exact(value: Fraction, element_type: ElementType) -> int | float:
    """Return an int of 64 bits, or a float that the library will treat as it would this number.

    Unless the float is the final value, it is rounded to odd. It then rounds to a narrower float as
    the number would, and a huge one stays outside the range of every integer type.
    """
    if value.denominator == 1 and -(2**63) <= value < 2**64:
        return int(value)
    is_final = str(element_type) in ("float64", "complex128")
    try:
        nearest = float(value)
    except OverflowError:
        return (math.inf if is_final else sys.float_info.max) * (1 if value > 0 else -1)
    if is_final or nearest == value or int(nearest / math.ulp(nearest)) % 2:
        return nearest
    return math.nextafter(nearest, math.inf if value > nearest else -math.inf)


def _unwrapped(value: Any, name: str, framework: Framework | None) -> Any:
    """Return a scalar, with another framework's 0-d array replaced by its Python value."""
    if getattr(value, "ndim", 0) != 0:
        raise ValueError(f"{name} must be a scalar, but has the shape {tuple(value.shape)}")
    value = readable(without_arrow_scalar(value), name)
    framework_class = framework_class_of(type(value))
    return framework_class.item(value, name, framework) if framework_class else value


def element_bytes(
    value: object, name: str, element_type: ElementType, framework: Framework | None
) -> object:
    """Return a scalar as one element of a type whose meaning only NumPy knows."""
    value = _unwrapped(value, name, framework)
    if type(value) is int and value == 0:  # the default: zero bytes in any type, even a string
        return 0
    element = cast(value, element_type, NUMBERS_ROUND)
    if element is None or element[1] is not None or element[0].ndim != 0:
        raise ValueError(f"{name} is {value!r}, which does not fit {element_type}")
    return element[0].tobytes()


def compared_bytes(
    value: Any, name: str, dtype: np.dtype[Any], framework: Framework | None
) -> tuple[object, bool]:
    """Return a time or a string, rounded down to the type, and whether that left it equal."""
    value = _unwrapped(value, name, framework)
    if type(value) is int and value == 0:
        return 0, True
    answer = cast(value, dtype, FLOATS_ROUND)
    if answer is None or answer[0].size != 1:
        raise TypeError(f"{name} is {value!r}, which cannot be compared with the type {dtype}")
    floor, is_equal = answer[0].tobytes(), answer[1] is None
    if dtype.kind in "Mm" and not is_equal:
        own = times_in_finest_unit([parsed(value, dtype)[0]])
        if own is None or own.dtype != np.promote_types(own.dtype, dtype) == dtype:
            raise ValueError(f"{name} is {value!r}, which is outside the range of {dtype}")
    return floor, is_equal


def plain_scalar(
    value: Any, name: str, element_type: ElementType, framework: Framework | None
) -> object:
    """Return a number as an int of 64 bits, a float, or the bytes of a complex element."""
    value = _unwrapped(value, name, framework)
    if isinstance(value, np.ndarray | np.generic) and not is_opaque(value.dtype):
        value = value.item()
    if isinstance(value, numbers.Rational) and not isinstance(value, np.timedelta64):
        return _from_exact(Fraction(int(value.numerator), int(value.denominator)), element_type)
    if isinstance(value, np.longdouble) and np.isfinite(value) and value != 0:
        return _from_exact(Fraction(*value.as_integer_ratio()), element_type)
    if isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64):
        return float(value)
    if isinstance(value, complex) and str(element_type).startswith("complex"):
        with np.errstate(over="ignore"):
            return np.array(value, dtype=numpy_dtype(element_type)).tobytes()
    raise TypeError(f"{name} must be a real number for the type {element_type}, not {value!r}")


def dimensions(shape: Any) -> tuple[object, ...]:
    """Return a shape as a tuple. The extension checks that its items are integers."""
    if isinstance(shape, int) or getattr(shape, "ndim", None) == 0:
        return (shape,)
    # Check the length first: a mistaken argument may be a huge array.
    if hasattr(shape, "__len__") and len(shape) > _MOST_DIMENSIONS:
        raise ValueError(f"shape has rank {len(shape)}, but the most is {_MOST_DIMENSIONS}")
    if hasattr(shape, "tolist"):
        if getattr(shape, "ndim", 1) != 1:
            raise ValueError(f"shape must be 1-D, but has rank {shape.ndim}")
        shape = shape.tolist()
    if isinstance(shape, str | bytes) or not isinstance(shape, Sequence):
        raise TypeError(f"shape must be a sequence of integers, not {shape!r}")
    if any(isinstance(item, list | tuple) or getattr(item, "ndim", 0) for item in shape):
        raise ValueError(f"shape must be 1-D, not {shape!r}")
    return tuple(shape)
