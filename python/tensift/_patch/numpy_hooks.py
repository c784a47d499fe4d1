"""Puts the gates into NumPy.

`numpy.unique` stays the same object, and the Python function inside it gets other code. So names
imported earlier gain too, and whatever knows the function by its identity still does: Numba,
torch.compile, pickle, and the tables of `__array_function__`.
"""

import functools
import inspect
from contextlib import ExitStack
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from tensift._patch.gate import Function, MissingHook, Route, Settings, gate
from tensift._patch.numpy_at import AT_ROUTES
from tensift._patch.numpy_functions import FUNCTION_ROUTES


def _forward(*args: Any, _gate: Function, **kwargs: Any) -> Any:
    """This code runs with NumPy's globals, so it gets its gate as a default."""
    return _gate(*args, **kwargs)


def _hook_function(route: Route, settings: Settings, undo: ExitStack) -> None:
    function = getattr(getattr(np, route.name, None), "_implementation", None)
    if not isinstance(function, FunctionType) or function.__closure__:
        raise MissingHook(f"numpy.{route.name} is not the function that it expects")
    original = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__ = function.__kwdefaults__
    defaults = {**(function.__kwdefaults__ or {}), "_gate": gate(route, settings, original)}

    # In this order, and back in reverse, another thread can call it between any two steps.
    vars(function)["__signature__"] = inspect.signature(function)
    undo.callback(vars(function).pop, "__signature__")
    for attribute, value in (("__kwdefaults__", defaults), ("__code__", _forward.__code__)):
        undo.callback(setattr, function, attribute, getattr(function, attribute))
        setattr(function, attribute, value)


def _hook_at(route: Route, settings: Settings, undo: ExitStack) -> None:
    ufunc = getattr(np, route.name.removesuffix(".at"))
    if "at" in vars(ufunc):
        raise MissingHook(f"numpy.{route.name} has been replaced already")
    # A bound method, as the original is, so that it pickles and does not bind again.
    ufunc.at = MethodType(functools.wraps(np.ufunc.at)(gate(route, settings, np.ufunc.at)), ufunc)
    undo.callback(vars(ufunc).pop, "at", None)


def install(settings: Settings, undo: ExitStack) -> None:
    if not hasattr(np.add, "__dict__"):
        raise MissingHook(f"patching needs version 2.2 or later, and this is {np.__version__}")
    for route in (*FUNCTION_ROUTES, *AT_ROUTES):
        if route.name not in settings.options.exclude:
            (_hook_at if route.name.endswith(".at") else _hook_function)(route, settings, undo)
