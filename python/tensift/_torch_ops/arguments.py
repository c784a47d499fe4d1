"""A function's arguments as an operator's, and back. Schemas come from the functions' signatures.

Only types are checked here. Whether a value makes sense is for the library to say.
"""

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from tensift import _core
from tensift._dtypes import type_name
from tensift._home import INSPECTED, Array
from tensift._interop import export, from_literal
from tensift._literals import is_literal
from tensift._scalars import dimensions, is_scalar, plain_scalar
from tensift._torch import TorchHome, refuse_tangent

# A call's arguments by the function's names, defaults included.
Arguments: TypeAlias = SimpleNamespace

# The first of these that a call has is its data argument.
_DATA = ("base", "x", "data", "values", "updates")
_OF_DATA_TYPE = ("updates", "keys", "pad")
_ARRAYS = {*_DATA, *_OF_DATA_TYPE, "indices", "offsets", "mask", "condition", "where"}
# Each is a number or a tensor, so it has two slots, of which one is None.
_SCALARS = ("fill", "value", "pad")
_SYMBOLS = (torch.SymInt, torch.SymFloat)


def _integer(value: Any) -> int:
    integer = operator.index(value)
    if not -(2**63) <= integer < 2**63:
        raise ValueError(f"{integer} has more than 64 bits")
    return integer


def _real(value: Any) -> float:
    if isinstance(value, str | bytes):
        raise TypeError(f"{value!r} is not a number")
    return float(value)


def _length(value: Any) -> Any:
    value = value.item() if isinstance(value, torch.Tensor) else value
    return value if isinstance(value, torch.SymInt) else _integer(value)


def _shape(value: Any) -> list[Any]:
    return [value] if isinstance(value, torch.SymInt) else list(map(_length, dimensions(value)))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not one of its choices")
    return value


def _index_type(value: Any) -> Any:
    if type_name(value) not in ("int32", "int64"):
        raise TypeError(f"it must be int32 or int64, not {value!r}")
    return getattr(torch, type_name(value))


# An option's type in a schema, and what converts to it. Any other option is a flag.
_FLAG = ("bool", bool)
_OPTIONS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "axis": ("int", _integer),
    "batch_dims": ("int", _integer),
    "eps": ("float", _real),
    "index_dtype": ("ScalarType", _index_type),
    "mode": ("str", _text),
    "order": ("str", _text),
    "out_of_range": ("str", _text),
    "reduce": ("str", _text),
    "shape": ("SymInt[]", _shape),
    "size": ("SymInt", _length),
}


class Slot(NamedTuple):
    """One argument of an operator."""

    parameter: str
    type: str
    name: str
    default: Any

    def declared(self) -> str:
        default = "" if self.default is inspect.Parameter.empty else f"={self.default!r}"
        return f"{self.type} {self.name}{default}"


@functools.cache
def defaults(function: str) -> dict[str, Any]:
    parameters = inspect.signature(getattr(_core, function)).parameters
    return {name: parameter.default for name, parameter in parameters.items()}


@functools.cache
def slots(name: str) -> list[Slot]:
    """`name` is the function's, followed by "_" for its in-place operator."""
    function, found = name.removesuffix("_"), []
    for parameter, default in defaults(function).items():
        if parameter == "inplace" or (name != function and parameter == "shape"):
            continue
        if name != function and parameter == "base":
            found.append(Slot(parameter, "Tensor(a!)", parameter, inspect.Parameter.empty))
        elif parameter in _SCALARS:
            found.append(Slot(parameter, "Scalar?", parameter, default))
            found.append(Slot(parameter, "Tensor?", f"{parameter}_tensor", None))
        else:
            kind = "Tensor" if parameter in _ARRAYS else _OPTIONS.get(parameter, _FLAG)[0]
            found.append(Slot(parameter, kind + "?" * (default is None), parameter, default))
    return found


def schema(name: str) -> str:
    """Stored programs outlive it, so a new parameter must come last and have a default."""
    return f"{name}({', '.join(slot.declared() for slot in slots(name))})"


def data_of(given: dict[str, Any]) -> Any:
    return next(given[name] for name in _DATA if given.get(name) is not None)


def _fixed(item: Any) -> Any:
    if isinstance(item, torch.SymInt):
        return int(item)
    return float(item) if isinstance(item, torch.SymFloat) else item


def _of_literal(name: str, value: Any, data: Array) -> Array:
    """Under a compiler, a number that changes from call to call is a symbol."""
    items = np.asarray(value)
    if items.dtype == object and any(isinstance(item, _SYMBOLS) for item in items.flat):
        if name in ("indices", "offsets"):
            stacked = torch.stack([torch.full((), item, device=data.device) for item in items.flat])
            return stacked.view(items.shape)
        # Whether these fit their type depends on their values, so the compiler must fix them.
        value = np.vectorize(_fixed, otypes=[object])(items).tolist()
    wanted = type_name(data.dtype) if name in _OF_DATA_TYPE else None
    return _tensor(name, from_literal(value, name, TorchHome(data), wanted), data).to(data.device)


def _of_numpy(array: NDArray[Any]) -> Array:
    """PyTorch has no negative strides, swapped bytes or read-only tensors, nor ml_dtypes' types."""
    array = np.array(array, array.dtype.newbyteorder("="), order="C")
    if array.dtype.type.__module__ == "numpy" or not hasattr(torch, array.dtype.name):
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def _tensor(name: str, value: Any, data: Array) -> Array:
    if isinstance(value, torch.Tensor):
        return value
    if is_literal(value) or isinstance(value, _SYMBOLS):
        return _of_literal(name, value, data)
    value = export(value, name, INSPECTED, TorchHome(data), None)
    return _of_numpy(value) if isinstance(value, np.ndarray) else torch.from_dlpack(value)


def _converted(name: str, value: Any, given: dict[str, Any]) -> Any:
    data = data_of(given)
    # One meta tensor sends the call to the kernel that only makes shapes.
    if isinstance(value, torch.Tensor) and value.is_meta and not data.is_meta:
        raise ValueError(f"it is on the meta device, but the data is on {data.device}")
    if isinstance(value, torch.Tensor) and name in (*_DATA, "fill", "pad"):
        refuse_tangent(value, "it")
    if name not in _SCALARS:
        return (
            _tensor(name, value, data) if name in _ARRAYS else _OPTIONS.get(name, _FLAG)[1](value)
        )
    if isinstance(value, (torch.Tensor, complex, *_SYMBOLS)):
        return value
    if name == "pad" and not is_scalar(value):
        return _tensor(name, value, data)
    typed = _tensor("mask", given["mask"], data) if name == "value" else data
    return plain_scalar(value, name, type_name(typed.dtype), is_moved=False)


def for_operator(function: str, given: dict[str, Any]) -> list[Any]:
    """Return the operator's arguments for a call that was given these."""
    converted = {}
    for name, default in defaults(function).items():
        value = given.get(name, default)
        try:
            is_absent = value is None and default is None
            converted[name] = None if is_absent else _converted(name, value, given)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{function}: {name} is refused: {error}") from None

    def placed(slot: Slot) -> Any:
        value = converted[slot.parameter]
        return value if isinstance(value, torch.Tensor) == slot.type.startswith("Tensor") else None

    return [placed(slot) for slot in slots(f"{function}_" if given.get("inplace") else function)]


def for_function(name: str, values: Sequence[Any]) -> dict[str, Any]:
    """Return an operator's arguments by the function's names."""
    given: dict[str, Any] = {}
    # The dispatcher leaves out trailing values that equal their defaults.
    left_out = [slot.default for slot in slots(name)[len(values) :]]
    for slot, value in zip(slots(name), (*values, *left_out), strict=True):
        if value is not None or slot.parameter not in given:
            given[slot.parameter] = value
    return given
