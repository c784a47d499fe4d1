"""Converts a call's values to the types in its operator's schema.

Only types are checked here. Whether a value makes sense is for the library to say.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from tensift._frameworks import handoff_check
from tensift._frameworks.base import INSPECTED, NUMBER_TYPES, TESTED
from tensift._frameworks.keys import lookup_keys
from tensift._frameworks.operands import export, from_list, weight_type
from tensift._frameworks.scalars import dimensions, is_scalar, plain_scalar
from tensift._frameworks.torch import TorchFramework
from tensift._inputs.lists import is_literal
from tensift._operators import OPERATORS
from tensift._torch_ops.schemas import KINDS, types
from tensift._types import Array, type_name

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


def _axes(value: Any) -> list[int]:
    return list(map(_integer, value if isinstance(value, tuple | list) else [value]))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not one of its choices")
    return value


def _type(value: Any) -> Any:
    if type_name(value) not in NUMBER_TYPES:
        raise TypeError(f"{value!r} is not a type of numbers")
    return getattr(torch, type_name(value))


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "bool": bool,
    "float": _real,
    "int": _integer,
    "int[]": _axes,
    "ScalarType": _type,
    "str": _text,
    "SymInt": _length,
    "SymInt[]": _shape,
}


def _fixed(values: Any) -> Any:
    """Whether numbers fit a type depends on their values, so a compiler must fix its symbols."""
    if isinstance(values, list | tuple):
        return list(map(_fixed, values))
    if isinstance(values, torch.SymInt):
        return int(values)
    return float(values) if isinstance(values, torch.SymFloat) else values


def _of_list(name: str, value: Any, data: Array, use: int) -> Array:
    """Under a compiler, a number that changes from call to call is a symbol."""
    items = np.asarray(value)
    if items.dtype == object and any(isinstance(item, _SYMBOLS) for item in items.flat):
        if KINDS[name] == "INDICES":
            stacked = torch.stack([torch.full((), item, device=data.device) for item in items.flat])
            return stacked.view(items.shape)
        value = _fixed(items.tolist())
    wanted = type_name(data.dtype) if KINDS[name] in ("UPDATES", "KEYS", "PAD") else None
    array = from_list(value, name, KINDS[name], use, TorchFramework(data), wanted)
    return _tensor(name, array, data).to(data.device)


def listed_keys(given: dict[str, Any], data: Array) -> int:
    """Replace a lookup's list of keys by a tensor. Return the count for `shift_positions`."""
    if not (is_literal(given.get("keys")) or isinstance(given.get("keys"), _SYMBOLS)):
        return 0
    keys, skipped = lookup_keys(
        _fixed(given["keys"]), type_name(data.dtype), TorchFramework(data), given.get("rows"), True
    )
    given["keys"] = _tensor("keys", keys, data).to(data.device)
    return skipped


def _of_numpy(array: NDArray[Any]) -> Array:
    """PyTorch has no negative strides, swapped bytes or read-only tensors, nor ml_dtypes' types."""
    array = np.array(array, array.dtype.newbyteorder("="), order="C")
    if array.dtype.type.__module__ == "numpy" or not hasattr(torch, array.dtype.name):
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def _tensor(name: str, value: Any, data: Array, use: int = INSPECTED) -> Array:
    if isinstance(value, torch.Tensor):
        return value
    if is_literal(value) or isinstance(value, _SYMBOLS):
        return _of_list(name, value, data, use)
    framework = TorchFramework(data)
    source = export(value, name, KINDS[name], use, framework, None)
    if isinstance(source, np.ndarray):
        return _of_numpy(source)
    tensor = torch.from_dlpack(source)
    if framework.stream is None:
        return tensor
    # The other framework could reuse this memory while PyTorch's work on it is still queued.
    copy, framework.foreign = tensor.clone(), (tensor,)
    framework.protect_operands()
    return copy


def _convert(name: str, type_: str, value: Any, earlier: dict[str, Any], data: Array) -> Any:
    # One meta tensor sends the call to the kernel that only makes shapes.
    if isinstance(value, torch.Tensor) and value.is_meta and not data.is_meta:
        raise ValueError(f"it is on the meta device, but the data is on {data.device}")
    if type_ not in ("Tensor", "Scalar"):
        return _CONVERTERS[type_](value)
    if isinstance(value, torch.Tensor):
        return value
    if (check := handoff_check(type(value))) and check(value, name, INSPECTED, data):
        raise TypeError("it is traced by another framework")
    if type_ == "Tensor" or (KINDS[name] == "PAD" and not is_scalar(value)):
        is_tested = KINDS[name] == "MASK" and "mode" not in earlier
        return _tensor(name, value, data, TESTED if is_tested else INSPECTED)
    if isinstance(value, (complex, *_SYMBOLS)):
        return value
    typed = earlier["mask"] if KINDS[name] == "MASK_VALUE" else data
    return plain_scalar(value, name, type_name(typed.dtype), TorchFramework(data))


def _like_weights(given: dict[str, Any], data: Array) -> Array:
    """A list of weights takes the result's type."""
    is_list = is_literal(given["weights"])
    name = is_list and weight_type(given.get("dtype"), given.get("out"), False)
    return data.new_empty(0, dtype=getattr(torch, name, data.dtype)) if name else data


def converted(function: str, given: dict[str, Any], data: Array) -> dict[str, Any]:
    """Return the given values, converted, and the defaults of the rest."""
    values, typed = dict(OPERATORS[function].defaults), types(function)
    for name in filter(given.__contains__, typed):
        try:
            like = _like_weights(given, data) if name == "weights" else data
            values[name] = _convert(name, typed[name], given[name], values, like)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{function}: {name} is refused: {error}") from None
    return values
