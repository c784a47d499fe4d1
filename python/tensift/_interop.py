"""Arguments that are not NumPy arrays: which framework they belong to, and how to read them."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensift._dtypes import ElementType
from tensift._home import MOVED, WRITTEN, Array, Diverted, Home, capsule_of
from tensift._literals import is_literal, typed_array

# A framework's module and array class, then our module and Home class for it.
_FRAMEWORKS = (
    ("torch", "Tensor", "tensift._torch", "TorchHome"),
    ("cupy", "ndarray", "tensift._cupy", "CupyHome"),
    ("jax", "Array", "tensift._jax", "JaxHome"),
)

# NumPy would make an empty list float.
_EMPTY_LIST_TYPES = {"indices": np.int64, "offsets": np.int64, "where": np.bool_}


def _find_home_class(array_class: type) -> type[Home] | None:
    """Imports no framework: an array can only belong to one that is loaded."""
    for framework, class_name, module, home_name in _FRAMEWORKS:
        if issubclass(array_class, getattr(sys.modules.get(framework), class_name, ())):
            found: type[Home] = getattr(importlib.import_module(module), home_name)
            return found
    return None


home_class_of: Callable[[type], type[Home] | None] = functools.lru_cache(256)(_find_home_class)


def home_of(data: object) -> Home | None:
    """Return where the results of a call on this data belong, or None for NumPy."""
    home_class = home_class_of(type(data))
    return home_class(data) if home_class else None


def divert(function: str, arguments: dict[str, object], reason: Diverted) -> Any:
    """Stand in for a call that cannot run on plain memory, and return its results.

    Every call on a tensor that autograd or a tracer follows comes here, before any work is done.
    `arguments` holds the ones that were given, by name.
    """
    return importlib.import_module("tensift._torch_ops").call(function, arguments, reason)


def from_literal(values: object, name: str, home: Home | None, wanted: ElementType | None) -> Array:
    """Return Python values as an array. `wanted` is the data's type, if the argument shares it."""
    if wanted is None:
        array = np.asarray(values)
        return array if array.size else array.astype(_EMPTY_LIST_TYPES.get(name, array.dtype))
    if name == "pad" and str(wanted).startswith("uint"):
        pads = np.array(values, dtype=object)
        pads[pads == -1] = 2 ** int(str(wanted).removeprefix("uint")) - 1  # as for a scalar
        values = pads.tolist()
    return home.from_literal(values, wanted) if home else typed_array(values, wanted)


def _view_of_buffer(value: Any) -> NDArray[Any] | None:
    with contextlib.suppress(TypeError):
        return np.asarray(memoryview(value))
    return None


def _export_foreign(value: Any, home: Home | None) -> object:
    """Return a capsule or array that shares the value's memory, or None if it offers neither."""
    if type(value).__name__ == "PyCapsule":
        return value
    if hasattr(value, "__dlpack__"):
        try:
            return capsule_of(value, home)
        except (BufferError, TypeError):
            # Arrow's bit-packed bools, for one, have no DLPack form but do convert to NumPy.
            if not hasattr(value, "__array__"):
                raise
    return _view_of_buffer(value)


def export(
    value: Any, name: str, use: int, home: Home | None, wanted: ElementType | None
) -> object:
    """Return an argument as a NumPy array or a DLPack capsule. Python values may take `wanted`."""
    home_class = home_class_of(type(value))
    if home_class:
        return home_class.export(value, name, use, home)
    if isinstance(value, np.ndarray):
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError(f"{name} is a masked array; give its filled() or compressed() form")
        return np.asarray(value)

    shared = None if is_literal(value) else _export_foreign(value, home)
    if shared is not None:
        return shared
    if use == WRITTEN:
        raise TypeError(f"{name} is a {type(value).__name__}, which cannot be changed in place")
    if not is_literal(value):
        return np.asarray(value)

    array = from_literal(value, name, home, wanted)
    if home and home.stream is not None and isinstance(array, np.ndarray):
        array = home.upload(array)
    return array if isinstance(array, np.ndarray) else export(array, name, use, home, None)


def flattened(data: Any) -> Array:
    """Return the data as 1-D, in its own framework: a view, if its strides allow one."""
    if not home_class_of(type(data)):
        shared = export(data, "data", MOVED, None, None)
        data = shared if isinstance(shared, np.ndarray) else np.from_dlpack(data)
    return data.reshape(-1)
