"""An operator's arguments, which follow from its function's signature and the parameters' kinds."""

import functools
import inspect
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import torch

from tensift import _core
from tensift._operators import OPERATORS
from tensift._operators.record import data_of
from tensift._torch_ops import stored

KINDS = _core.parameter_kinds
_TYPES_BY_KIND = {
    **dict.fromkeys(["DATA", "UPDATES", "KEYS", "INDICES", "MASK", "BOOLS", "OUT"], "Tensor"),
    **dict.fromkeys(["FILL", "PAD", "MASK_VALUE"], "Scalar"),
    **dict.fromkeys(["FLAG", "OPTIONAL_FLAG"], "bool"),
    **dict.fromkeys(["DTYPE", "INDEX_DTYPE"], "ScalarType"),
    "AXES": "int[]",
    "CHOICE": "str",
    "DIMENSION": "int",
    "INTEGER": "SymInt",
    "REAL": "float",
    "SHAPE": "SymInt[]",
}

_WAITS_UNLESS_GIVEN = {"size", "out_of_range", "pad", "fill"}


class SchemaArgument(NamedTuple):
    parameter: str
    type: str
    name: str
    default: Any

    def declared(self) -> str:
        default = "" if self.default is inspect.Parameter.empty else f"={self.default!r}"
        return f"{self.type} {self.name}{default}"


@functools.cache
def types(function: str) -> dict[str, str]:
    operator = OPERATORS[function]
    return {name: _TYPES_BY_KIND[operator.kinds[name]] for name in operator.defaults}


@functools.cache
def arguments_of(operator: str) -> list[SchemaArgument]:
    """An operator has its function's name, followed by "_" if it is in place."""
    function, in_place, found = operator.removesuffix("_"), operator.endswith("_"), []
    for name, default in OPERATORS[function].defaults.items():
        type_, default = types(function)[name], stored.DEFAULTS.get((function, name), default)
        if name == "inplace" or (in_place and name == "shape"):
            continue
        if in_place and name == "base":
            found.append(SchemaArgument(name, "Tensor(a!)", name, inspect.Parameter.empty))
        elif type_ == "Scalar":  # a number or a tensor: the other one is None
            found.append(SchemaArgument(name, "Scalar?", name, default))
            found.append(SchemaArgument(name, "Tensor?", f"{name}_tensor", None))
        else:
            found.append(SchemaArgument(name, type_ + "?" * (default is None), name, default))
        if function in stored.CORRECTIONS and stored.CORRECTIONS[function].place == name:
            found.append(SchemaArgument("corrected", "bool", "corrected", False))
    return found


def schema(operator: str) -> str:
    """Exported programs hold this schema, so a new parameter must come last, with a default."""
    return f"({', '.join(argument.declared() for argument in arguments_of(operator))})"


def overloads(operator: str) -> dict[str, bool]:
    """Return the names of an operator's overloads, and whether each may wait for a GPU.

    The compiler keeps a call out of CUDA graphs by its overload's tag, and not by its arguments.
    So an operator that waits only for some arguments has a second overload, for the other calls.
    """
    function = operator.removesuffix("_")
    if OPERATORS[function].always_waits:
        return {"default": True}
    if _WAITS_UNLESS_GIVEN & OPERATORS[function].defaults.keys():
        return {"default": True, "no_wait": False}
    return {"default": False}


class _Layout(NamedTuple):
    """What each call needs to know of a schema, worked out once."""

    overload: Any
    no_wait: Any  # None unless there is such a choice
    parameters: list[str]
    defaults: dict[str, Any]
    scalars: list[int]  # the places of numbers, each followed by the tensor that may replace it


@functools.cache
def _layout(operator: str) -> _Layout:
    arguments, packet = arguments_of(operator), getattr(torch.ops.tensift, operator)
    return _Layout(
        packet.default,
        packet.no_wait if "no_wait" in overloads(operator) else None,
        [argument.parameter for argument in arguments],
        {argument.parameter: argument.default for argument in reversed(arguments)},
        [place for place, argument in enumerate(arguments) if argument.type == "Scalar?"],
    )


def call(operator: str, given: dict[str, Any]) -> Any:
    """Call an operator with values that are by the function's names, and of the schema's types."""
    layout = _layout(operator)
    values: list[Any] = list(map((given | {"corrected": True}).get, layout.parameters))
    waits = "size" in layout.defaults and given.get("size") is None
    waits |= "out_of_range" in layout.defaults and given.get("out_of_range") != "skip"
    for place in layout.scalars:
        is_tensor = isinstance(values[place], torch.Tensor)
        waits |= is_tensor and values[place].ndim == 0  # the host reads a 0-d tensor's value
        values[place if is_tensor else place + 1] = None
    return (layout.overload if waits or not layout.no_wait else layout.no_wait)(*values)


def results_of(operator: str, given: dict[str, Any]) -> list[Any]:
    results = call(operator, given)
    return results if isinstance(results, list) else [results]


def by_name(operator: str, values: Sequence[Any], batched: Collection[str] = ()) -> dict[str, Any]:
    """Return an operator's values by the function's names."""
    layout = _layout(operator)
    # The dispatcher leaves out trailing values that equal their defaults.
    given = layout.defaults.copy()
    given.update(zip(layout.parameters, values, strict=False))
    for place in layout.scalars:
        if place + 1 < len(values) and values[place + 1] is None:
            given[layout.parameters[place]] = values[place]
    if not given.pop("corrected", True):
        stored.CORRECTIONS[operator].upgrade(given, batched)
    return given


def empty_results(name: str, given: dict[str, Any]) -> list[Any]:
    def typed(dtype: Any) -> Any:
        if dtype == "index":
            return given.get("index_dtype") or torch.int64
        return getattr(torch, dtype) if isinstance(dtype, str) else dtype

    results = OPERATORS[name].result_shapes(
        given, lambda: torch.library.get_ctx().new_dynamic_size()
    )
    return [data_of(given).new_empty(shape, dtype=typed(dtype)) for shape, dtype in results]


def as_returned(name: str, results: list[Any]) -> Any:
    """Undo `results_of`."""
    return results[0] if OPERATORS[name].has_one_result else results
