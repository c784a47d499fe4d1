"""Hooks a Python function by giving it other code, so that every reference to it is hooked."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from types import CodeType, FunctionType
from typing import Any

from tensift._patch.gate import Function


def _forward(*args: Any, _gate: Function, **kwargs: Any) -> Any:
    """This code runs with the library's globals, so it gets its gate as a default."""
    return _gate(*args, **kwargs)


def set_code(function: FunctionType, code: CodeType, undo: ExitStack, **defaults: Any) -> None:
    """In this order, and back in reverse, another thread can call it between any two steps."""
    defaults = {**(function.__kwdefaults__ or {}), **defaults}
    vars(function)["__signature__"] = inspect.signature(function)
    undo.callback(vars(function).pop, "__signature__")
    for attribute, value in (("__kwdefaults__", defaults), ("__code__", code)):
        undo.callback(setattr, function, attribute, getattr(function, attribute))
        setattr(function, attribute, value)


def swap_code(
    function: FunctionType, wrap: Callable[[Function], Function], undo: ExitStack
) -> None:
    """Make `function` call what `wrap` returns for a copy of the function as it was."""
    original = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__ = function.__kwdefaults__
    set_code(function, _forward.__code__, undo, _gate=wrap(original))
