"""Puts the gates into PyTorch Geometric.

A layer is fused in two steps. Its gather returns a `Deferred`, and `scatter` or `segment` reduces
that in one call. All else in `propagate` runs as before, and no layer or layer's class is changed.
"""

import functools
import inspect
from contextlib import ExitStack
from types import CodeType, FunctionType
from typing import Any

import torch
import torch_geometric
from torch.compiler import is_compiling
from torch_geometric.nn.conv import MessagePassing, gcn_conv

from tensift._frameworks import torch_private as private
from tensift._frameworks.torch_private import is_tracing
from tensift._patch import pyg_layers, pyg_private
from tensift._patch.gate import Function, MissingHook, Route, Settings, gate
from tensift._patch.hook import ALLOWANCE, Hook
from tensift._patch.pyg_deferred import Deferred, computed
from tensift._patch.pyg_utilities import ROUTES
from tensift._patch.pyg_values import has_rows
from tensift._patch.torch_values import size_of
from tensift._types import Array

_TOLL = 3000  # twice the time in a tight loop, as a layer empties the caches
_LEAST_GATHERED = 2**19
_REDUCERS = ("pyg.scatter", "pyg.segment")


def _positional(function: Function) -> list[str]:
    return list(function.__code__.co_varnames[: function.__code__.co_argcount])


def _utility(route: Route) -> FunctionType:
    name = route.name.removeprefix("pyg.")
    function = getattr(gcn_conv if name == "gcn_norm" else torch_geometric.utils, name, None)
    if (
        not isinstance(function, FunctionType)
        or function.__closure__
        or inspect.getargs(function.__code__) != (_positional(route.run), None, None)
    ):
        raise MissingHook(f"{name} is not the function that it expects")
    return function


def _count_terms(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    return int(args[0].shape.numel())


class _UtilityHook(Hook):
    """The function gets other code, so that every name for it is hooked, and it still pickles.

    That code has the same parameters, since torch.compile remembers those of each function.
    """

    def __init__(self, route: Route, settings: Settings) -> None:
        super().__init__(self._swap_code, _TOLL)
        self.function = function = _utility(route)
        self.code, self.is_compiled = function.__code__, False
        self.original = FunctionType(self.code, function.__globals__, None, function.__defaults__)
        functools.update_wrapper(self.original, function)
        del vars(self.original)["__wrapped__"]
        self.stand_in = self._stand_in(route, settings)

        self.global_name, names = f"_tensift_{function.__name__}", ", ".join(_positional(function))
        source = f"def {function.__name__}({names}): return {self.global_name}({names})"
        constants = compile(source, "<tensift.patch>", "exec").co_consts
        self.forwarding = next(each for each in constants if isinstance(each, CodeType))

    def charge(self, wasted: float) -> None:
        """Withdrawing would make torch.compile compile again, which costs far more."""
        if not self.is_compiled:
            super().charge(wasted)

    def _stand_in(self, route: Route, settings: Settings) -> Function:
        name, original = route.name, self.original
        gated = gate(route, settings, original, hook=self)

        def unfused(*args: Any) -> Any:
            return (original if name in settings.options.exclude else gated)(*computed(args))

        route = route._replace(name="pyg.propagate", size=_count_terms, least=0, gains=None)
        fused = gate(route._replace(saves=0.3), settings, unfused, hook=self)

        def note_compiler() -> bool:
            self.is_compiled = True
            return True

        torch.compiler.assume_constant_result(note_compiler)  # the compiler then really calls it

        def stand_in(*args: Any) -> Any:
            if (is_compiling() and note_compiler()) or is_tracing():
                return original(*computed(args))
            if type(args[0]) is Deferred:
                return fused(*args)
            return (original if name in settings.options.exclude else gated)(*args)

        return stand_in

    def _swap_code(self, undo: ExitStack) -> None:
        function, module = self.function, self.function.__globals__
        if function.__code__ is not self.code:
            raise MissingHook(f"{function.__name__} has been replaced already")
        # The global stays afterwards, for a thread that has entered the code and not yet read it.
        module[self.global_name] = self.stand_in
        undo.callback(module.__setitem__, self.global_name, self.original)
        # TorchScript compiles the original, and `inspect.getsource` shows it.
        extras = {"__prepare_scriptable__": lambda: self.original, "__wrapped__": self.original}
        for key, value in extras.items():
            vars(function)[key] = value
            undo.callback(vars(function).pop, key)
        function.__code__ = self.forwarding
        undo.callback(setattr, function, "__code__", self.code)


def _gathered_size(src: Array, index: Array) -> int:
    """A tracer would warn of any test of a size."""
    if is_tracing() or (elements := size_of(src)) <= 0:
        return -1
    return int(index.numel() * elements // src.size(0))


class _GatherHook(Hook):
    """Withdrawn, it still tests sizes, in 0.3 us, so a large graph is fused after small ones."""

    def __init__(self, settings: Settings, reducers: list[Hook]) -> None:
        super().__init__(self._open_gate, _TOLL)
        self.settings, self.reducers, self.is_open = settings, reducers, False

    def install(self, undo: ExitStack) -> None:
        route = Route(
            "pyg.gather",
            self._run,
            lambda args, kwargs: _gathered_size(args[1], args[2]),
            _LEAST_GATHERED,
            lambda layer, src, index: has_rows(src),
            has_ties=True,
            saves=0.1,
        )
        original = vars(MessagePassing)[pyg_private.LIFT]
        gated = gate(route, self.settings, original, hook=self)

        def lift(layer: Any, src: Array, index: Array) -> Any:
            if self.is_open or _gathered_size(src, index) >= _LEAST_GATHERED:
                return gated(layer, src, index)
            return original(layer, src, index)

        super().install(undo)
        setattr(MessagePassing, pyg_private.LIFT, lift)
        undo.callback(setattr, MessagePassing, pyg_private.LIFT, original)

    def _open_gate(self, undo: ExitStack) -> None:
        self.is_open = True
        undo.callback(setattr, self, "is_open", False)

    def _run(self, layer: Any, src: Array, index: Array, any_ties: bool) -> Any:
        defers = "pyg.propagate" not in self.settings.options.exclude
        rows = pyg_layers.lift(layer, src, index, defers=defers, any_ties=any_ties)
        if type(rows) is Deferred:
            for reducer in self.reducers:
                reducer.recall(ALLOWANCE)
        return rows


@functools.cache
def _hooks(settings: Settings) -> dict[str, Hook]:
    hooks: dict[str, Hook] = {each.name: _UtilityHook(each, settings) for each in ROUTES}
    return hooks | {"pyg.gather": _GatherHook(settings, [hooks[name] for name in _REDUCERS])}


def install(settings: Settings, undo: ExitStack) -> None:
    pyg_private.check_version()
    needs = ("patch", "patching PyTorch Geometric")
    if missing := [path for path in private.MISSING if private.FEATURES[path] in needs]:
        raise MissingHook(f"PyTorch {torch.__version__} lacks {missing[0]}")
    for name, hook in _hooks(settings).items():
        if name in _REDUCERS or name not in settings.options.exclude:  # the reducers also fuse
            hook.install(undo)
