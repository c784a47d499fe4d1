"""What the frameworks' operators need to know of a function's parameters."""

import functools
import inspect
from typing import Any

from tensift import _core


@functools.cache
def defaults(function: str) -> dict[str, Any]:
    """No framework's operator has `out`."""
    parameters = inspect.signature(_core.kernels[function]).parameters
    return {name: parameter.default for name, parameter in parameters.items() if name != "out"}


def kind_of(function: str, name: str) -> str:
    """A name has one kind, but for the few that a function gives a meaning of its own."""
    return _core.parameter_kinds.get(f"{function}.{name}") or _core.parameter_kinds[name]
