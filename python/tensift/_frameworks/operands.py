"""Turns any array argument into what the extension reads: a NumPy array or a DLPack capsule."""

import contextlib
import types
from typing import Any

import numpy as np

from tensift._frameworks import framework_class_of
from tensift._frameworks.base import TESTED, WRITTEN, Framework, capsule_of, stream_for
from tensift._inputs import convert
from tensift._inputs.casts import FLOATS_ROUND, NUMBERS_ROUND, cast
from tensift._inputs.lists import is_literal, readable, without_arrow_scalar
from tensift._types import Array, ElementType, is_opaque, type_name

# By the parameter's kind. NumPy would make an empty list float.
_EMPTY_LIST_TYPES = {"INDICES": np.int64, "BOOLS": np.bool_}


def is_listed(value: object, wanted: ElementType | None) -> bool:
    """Whether it is Python values. Unless a string is wanted, bytes are a buffer of numbers."""
    if isinstance(value, bytes) and isinstance(wanted, np.dtype) and is_opaque(wanted):
        return True
    return is_literal(value)


def weight_type(dtype: Any, out: Any, lacks_int64: bool) -> str | None:
    """Name the result's type, as a reduction's `dtype` or else its `out` gives it."""
    with contextlib.suppress(AttributeError, TypeError):  # each has a message of its own
        name = type_name(out.dtype if dtype is None else dtype)
        return name.replace("64", "32") if lacks_int64 else name
    return None


def from_list(
    values: object, name: str, kind: str, use: int, framework: Any, wanted: ElementType | None
) -> Array:
    """Return Python values as an array on the call's device, of the type `wanted` if they fit."""
    if kind == "PAD" and str(wanted).startswith("uint"):
        pads = np.array(readable(values, name), dtype=object)
        pads[pads == -1] = 2 ** int(str(wanted).removeprefix("uint")) - 1  # as for a scalar
        values = pads.tolist()
    own_cast = framework.cast if framework else cast
    rounding = FLOATS_ROUND if kind == "KEYS" else NUMBERS_ROUND
    array = convert(values, name, wanted, rounding, is_tested=bool(use & TESTED), cast=own_cast)
    if name == "weights" and str(wanted).startswith("uint") and str(array.dtype) == "int64":
        # Too large for the data's type, but perhaps not for that of its sum.
        array = array.astype(np.min_scalar_type(array.max())) if array.min() >= 0 else array
    if kind in _EMPTY_LIST_TYPES and not array.size:
        array = array.astype(_EMPTY_LIST_TYPES[kind])
    return framework.place(array) if framework else array


def _shows_read_only(value: Any) -> bool:
    """Ask the value's buffer, or else its NumPy view. A value with neither counts as writable."""
    with contextlib.suppress(TypeError, BufferError):
        return memoryview(value).readonly
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        return not np.asarray(value).flags.writeable
    return False


def _export_other(value: Any, name: str, use: int, framework: Framework | None) -> object:
    """Export a value of no known framework, sharing its memory if it offers that."""
    if isinstance(value, np.ndarray):
        return np.asarray(readable(value, name))
    if type(value).__name__ == "PyCapsule":
        return value
    if hasattr(value, "__dlpack__"):
        try:
            capsule = capsule_of(value, stream_for(value, framework))
        except (BufferError, TypeError):
            # Arrow's bit-packed bools, for one, have no DLPack form but do convert to NumPy.
            if not hasattr(value, "__array__"):
                raise
        else:
            # A legacy capsule has no flag for this.
            if use & WRITTEN and '"dltensor"' in repr(capsule) and _shows_read_only(value):
                raise ValueError(f"{name} is read-only, so it cannot be changed in place")
            return capsule
    with contextlib.suppress(TypeError):
        return np.asarray(memoryview(value))
    _refuse_to_write(value, name, use)
    return convert(value, name, is_tested=bool(use & TESTED))


def _refuse_to_write(value: object, name: str, use: int) -> None:
    if use & WRITTEN:
        raise TypeError(f"{name} is a {type(value).__name__}, which cannot be changed in place")


def export(
    value: Any,
    name: str,
    kind: str,
    use: int,
    framework: Framework | None = None,
    wanted: ElementType | None = None,
) -> object:
    """Return an argument as a NumPy array or a DLPack capsule. Python values may take `wanted`."""
    owner, use = framework_class_of(type(value)), use | (TESTED if kind == "BOOLS" else 0)
    if framework and owner is type(framework):
        return framework.export(value, name, use, framework)
    if kind == "OUT" and (owner or framework):
        wanted_class = type(framework.data).__name__ if framework else "ndarray"
        raise TypeError(f"out is a {type(value).__name__}, but the result is a {wanted_class}")
    value = without_arrow_scalar(value)
    if not owner and is_listed(value, wanted):
        _refuse_to_write(value, name, use)
        array = from_list(value, name, kind, use, framework, wanted)
        is_final = isinstance(array, np.ndarray)
        return array if is_final else export(array, name, kind, use, framework, None)
    source = (owner.export if owner else _export_other)(value, name, use, framework)
    if framework:
        framework.foreign += (source,)
    return source


def in_numpy(source: Any) -> Array:
    """View what `export` gave, if it lies on the CPU and NumPy has its type."""
    if isinstance(source, np.ndarray):
        return source
    return np.from_dlpack(types.SimpleNamespace(__dlpack__=lambda **_: source))
