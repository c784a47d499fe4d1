"""Puts the gates into NumPy.

`numpy.unique` stays the same object, and the Python function inside it gets other code. So names
imported earlier gain too, and whatever knows the function by its identity still does: Numba,
torch.compile, pickle, and the tables of `__array_function__`.

`numpy.lexsort` has a C function inside. But NumPy first calls a Python function, the dispatcher,
for the arguments that may override the call. The dispatcher gets other code, and unless an
argument has an `__array_function__` of its own, answers with an object whose method is the gate.
"""

import functools
import gc
from collections.abc import Callable
from contextlib import ExitStack
from types import FunctionType, MethodType
from typing import Any

import numpy as np
from numpy._core import multiarray
from numpy.lib import _arraysetops_impl

from tensift._patch.gate import Function, MissingHook, Route, Settings, gate
from tensift._patch.hook import Hook
from tensift._patch.numpy_at import AT_ROUTES
from tensift._patch.numpy_select import SELECT_ROUTES
from tensift._patch.numpy_sorts import SORT_ROUTES
from tensift._patch.numpy_unique import UNIQUE_ROUTES
from tensift._patch.swap import set_code, swap_code

ROUTES = *SELECT_ROUTES, *UNIQUE_ROUTES, *SORT_ROUTES, *AT_ROUTES
_IN_C = "bincount", "lexsort"
# What a left call costs, in nanoseconds.
_TOLL, _C_TOLL = 750, 1350
_LEAST_TO_RECALL = 2**15


def _hook_function(route: Route, settings: Settings, undo: ExitStack) -> None:
    function = getattr(getattr(np, route.name, None), "_implementation", None)
    if not isinstance(function, FunctionType) or function.__closure__:
        raise MissingHook(f"numpy.{route.name} is not the function that it expects")

    def attach(undo: ExitStack) -> None:
        swap_code(function, functools.partial(gate, route, settings, hook=hook), undo)

    hook = (_UniqueHook if route.name == "unique" else Hook)(attach, _TOLL)
    hook.install(undo)


def _unique_dispatcher(
    ar: Any,
    return_index: Any = None,
    return_inverse: Any = None,
    return_counts: Any = None,
    axis: Any = None,
    *,
    equal_nan: Any = None,
    sorted: Any = None,
    _hook: "_UniqueHook",
) -> tuple[Any]:
    """This code runs with NumPy's globals, and spares the time of packing its arguments."""
    if type(ar) is _hook.ndarray and ar.size >= _hook.least:
        _hook.recall_for_large_array()
    return (ar,)


class _UniqueHook(Hook):
    """`unique` gains most, and is slow enough to bear a test of size once its hook has gone."""

    def __init__(self, attach: Callable[[ExitStack], None], toll: float) -> None:
        super().__init__(attach, toll)
        self.least = _LEAST_TO_RECALL
        self.ndarray = np.ndarray  # quicker to look up here than in the module

    def install(self, undo: ExitStack) -> None:
        dispatcher = getattr(_arraysetops_impl, "_unique_dispatcher", None)
        code = _unique_dispatcher.__code__
        if (
            type(dispatcher) is FunctionType
            and dispatcher.__code__.co_varnames == code.co_varnames[:-1]
        ):
            set_code(dispatcher, code, undo, _hook=self)
        super().install(undo)

    def recall_for_large_array(self) -> None:
        """Until a call is taken, each recall needs twice the size of the last."""
        if not self._detach:
            self.least *= 2
            self.recall()

    def credit(self, saved: float) -> None:
        self.least = _LEAST_TO_RECALL
        super().credit(saved)


@functools.cache
def _c_dispatchers() -> dict[str, FunctionType]:
    """NumPy keeps no name for these, so only the collector knows them, until `gc.freeze`."""
    functions = (each for each in gc.get_referrers(vars(multiarray)) if type(each) is FunctionType)
    return {each.__name__: each for each in functions if each.__name__ in _IN_C}


class _Override:
    def __init__(self, patched: Function) -> None:
        self.patched = patched

    def __array_function__(self, function: Function, types: Any, args: Any, kwargs: Any) -> Any:
        return self.patched(*args, **kwargs)


def _may_override(arguments: tuple[Any, ...]) -> bool:
    kinds = set(map(type, arguments)) - {np.ndarray}
    return any(hasattr(kind, "__array_function__") for kind in kinds)


def _hook_c_function(route: Route, settings: Settings, undo: ExitStack) -> None:
    original = getattr(getattr(np, route.name, None), "_implementation", None)
    if original is None or (dispatcher := _c_dispatchers().get(route.name)) is None:
        return

    def wrap(candidates: Function) -> Function:
        overrides = [_Override(gate(route, settings, original, hook=hook))]

        def choose(*args: Any, **kwargs: Any) -> Any:
            """NumPy warns of some lists, and the warning must name the caller's line."""
            arguments = candidates(*args, **kwargs)
            if route.size(args, kwargs) >= 0 and not _may_override(arguments):
                return overrides
            if settings.options.min_size is None:
                hook.charge(hook.toll)
            return arguments

        return choose

    def attach(undo: ExitStack) -> None:
        swap_code(dispatcher, wrap, undo)

    hook = Hook(attach, _C_TOLL)
    hook.install(undo)


def _hook_at(route: Route, settings: Settings, undo: ExitStack) -> None:
    ufunc = getattr(np, route.name.removesuffix(".at"))

    def attach(undo: ExitStack) -> None:
        if "at" in vars(ufunc):
            raise MissingHook(f"numpy.{route.name} has been replaced already")
        ufunc.at = method
        undo.callback(vars(ufunc).pop, "at", None)

    hook = Hook(attach, _TOLL)
    patched = gate(route, settings, np.ufunc.at, hook=hook)
    # A bound method, as the original is, so that it pickles and does not bind again.
    method = MethodType(functools.wraps(np.ufunc.at)(patched), ufunc)
    hook.install(undo)


def install(settings: Settings, undo: ExitStack) -> None:
    if not hasattr(np.add, "__dict__"):
        raise MissingHook(f"patching needs version 2.2 or later, and this is {np.__version__}")
    for route in ROUTES:
        if route.name not in settings.options.exclude:
            if route.has_ties and route.gains:
                gains = functools.partial(route.gains, any_ties=settings.options.any_ties)
                route = route._replace(gains=gains)
            if route.name.endswith(".at"):
                _hook_at(route, settings, undo)
            elif route.name in _IN_C:
                _hook_c_function(route, settings, undo)
            else:
                _hook_function(route, settings, undo)
