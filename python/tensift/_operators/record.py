"""All that a framework needs to know of an operator."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from tensift import _core
from tensift._gradients.arrays import Prepared, Shape
from tensift._results import NAMED_TUPLES
from tensift._types import Array

# A shape, and an argument's own `dtype` or else a type's name, or "index".
Result: TypeAlias = tuple[tuple[Any, ...], Any]

# The usual name for each spelling of `reduce`.
REDUCTIONS = {
    name: name for name in (None, "add", "mul", "min", "max", "mean", "count", "var", "std")
}
REDUCTIONS |= {"sum": "add", "prod": "mul"}


class Arguments:
    """A call's arguments as attributes, with the defaults and what the operator's name implies.

    A gradient also gets `xp`, the framework's array functions; `tracked`, the names of the
    arguments that have gradients; and `may_have_symbols`, for lengths that cannot be compared.
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


@dataclass
class Operator:
    name: str  # of a function in the extension, whose signature gives the parameters
    # The results, for tracers. It reads only shapes, types and options, and need check nothing.
    shapes: Callable[[Arguments], list[Result]]
    # Takes a call's arguments and results. Only the first result can have a gradient.
    gradient: Callable[[Arguments, list[Array]], Prepared] | None = None
    # Further arguments, which let several operators share those two functions.
    implied: dict[str, Any] = field(default_factory=dict)
    has_one_result: bool = False  # whatever the options; PyTorch's schemas store this
    compares: bool = False  # its data decides the result, so JAX may not round that to 32 bits
    always_waits: bool = False  # for a GPU; otherwise `size` and `out_of_range` decide
    # Names the flag that a call must set, to return the further results that its gradient needs.
    needed_flag: Callable[[Arguments], str | None] = field(default=lambda a: None)
    # Names the argument, if any, whose extra leading dimensions simply lead the result too.
    elementwise: Callable[[Arguments], str | None] = field(default=lambda a: None)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """By parameter, in order. No framework's operator has `out` or `plan`."""
        parameters = inspect.signature(_core.kernels[self.name]).parameters
        return {name: p.default for name, p in parameters.items() if name not in ("out", "plan")}

    @cached_property
    def kinds(self) -> dict[str, str]:
        """By parameter. extension/parameters.h lists the kinds."""
        kinds = _core.parameter_kinds
        return {
            key: kinds.get(f"{self.name}.{key}") or kinds[key] for key in (*self.defaults, "out")
        }

    @cached_property
    def _arguments_class(self) -> type[Arguments]:
        return type("Arguments", (Arguments,), self.implied | self.defaults)

    def bind(self, given: dict[str, Any]) -> Arguments:
        """Wrap `given` without a copy. This may change the dict, so pass a new one."""
        if "reduce" in given:
            if given["reduce"] not in REDUCTIONS:  # a tracer gets here before the library does
                choices = f"one of {list(REDUCTIONS)}, not {given['reduce']!r}"
                raise ValueError(f"{self.name}: reduce must be {choices}")
            given["reduce"] = REDUCTIONS[given["reduce"]]
        arguments = self._arguments_class()
        arguments.__dict__ = given
        return arguments

    def result_shapes(
        self, given: dict[str, Any], unknown_count: Callable[[], Any]
    ) -> list[Result]:
        """`unknown_count` is called for a length that depends on the data."""
        return self.shapes(self.bind(given | {"unknown_count": unknown_count}))

    def returned(self, results: list[Array]) -> Any:
        """Return the results as the function does."""
        if self.name in NAMED_TUPLES:
            return NAMED_TUPLES[self.name](*results)
        return tuple(results) if len(results) > 1 else results[0]


def data_of(given: dict[str, Any]) -> Any:
    """Return the argument whose framework and device the results take."""
    return next(given[name] for name in _core.parameter_kinds if given.get(name) is not None)


def plain_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis is {axis}, but the data has rank {rank}")
    return axis % rank


def with_axis(shape: Shape, axis: int | None, lengths: Shape) -> tuple[Any, ...]:
    """Return the shape with these lengths in place of its axis, or of all axes if there is none."""
    if axis is None:
        return tuple(lengths)
    axis = plain_axis(axis, len(shape))
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def index_results(*shapes: Shape) -> list[Result]:
    return [(tuple(shape), "index") for shape in shapes]


def kept_count(a: Arguments) -> Any:
    return a.unknown_count() if a.size is None else a.size


def total_result(a: Arguments, batch: Shape = ()) -> list[Result]:
    return [] if a.size is None else index_results(batch)
