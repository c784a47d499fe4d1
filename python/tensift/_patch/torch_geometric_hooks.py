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
from torch_geometric.nn import MessagePassing

from tensift._frameworks import torch_private as private
from tensift._frameworks.torch_private import is_tracing
from tensift._patch import pyg_layers, pyg_private, pyg_utilities
from tensift._patch.gate import Function, MissingHook, Route, Settings, gate
from tensift._patch.hook import ALLOWANCE, Hook
from tensift._patch.pyg_deferred import Deferred, computed
from tensift._patch.pyg_values import has_rows
from tensift._types import Array

_TOLL = 1500
_LEAST_GATHERED = 2**18
_PLAIN_CLASSES = (torch.Tensor, torch.nn.Parameter)
_REDUCERS = ("pyg.scatter", "pyg.segment")


def _positional(function: Function) -> list[str]:
    return list(function.__code__.co_varnames[: function.__code__.co_argcount])


def _utility(route: Route) -> FunctionType:
    name = route.name.removeprefix("pyg.")
    function = getattr(torch_geometric.utils, name, None)
    if (
        not isinstance(function, FunctionType)
        or function.__closure__
        or inspect.getargs(function.__code__) != (_positional(route.run), None, None)
    ):
        raise MissingHook(f"utils.{name} is not the function that it expects")
    return function


def _stand_in(route: Route, settings: Settings, hook: Hook, original: Function) -> Function:
    is_excluded = route.name in settings.options.exclude
    plain = original if is_excluded else gate(route, settings, original, hook=hook)
    fusing = route._replace(name="pyg.propagate", size=_count_terms, least=0, gains=None, saves=0.3)
    fused = gate(fusing, settings, lambda *args: plain(*computed(args)), hook=hook)

    def stand_in(*args: Any) -> Any:
        if is_compiling() or is_tracing():
            return original(*computed(args))
        return (fused if type(args[0]) is Deferred else plain)(*args)

    return stand_in


def _count_terms(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    return int(args[0].shape.numel())


def _utility_hook(route: Route, settings: Settings) -> Hook:
    """The function gets other code, so that every name for it is hooked, and it still pickles.

    That code has the same parameters, since torch.compile remembers those of each function.
    """
    function = _utility(route)
    code, module, name = function.__code__, function.__globals__, function.__name__
    original = FunctionType(code, module, None, function.__defaults__)
    functools.update_wrapper(original, function)
    del vars(original)["__wrapped__"]
    # TorchScript compiles the original, and `inspect.getsource` shows it.
    extras = {"__prepare_scriptable__": lambda: original, "__wrapped__": original}
    forwarding = _forwarding_code(name, ", ".join(_positional(function)))

    def attach(undo: ExitStack) -> None:
        # The global stays afterwards, for a thread that has entered the code and not yet read it.
        module[f"_tensift_{name}"] = stand_in
        undo.callback(module.__setitem__, f"_tensift_{name}", original)
        for key, value in extras.items():
            vars(function)[key] = value
            undo.callback(vars(function).pop, key)
        function.__code__ = forwarding
        undo.callback(setattr, function, "__code__", code)

    hook = Hook(attach, _TOLL)
    stand_in = _stand_in(route, settings, hook, original)
    return hook


@functools.cache
def _forwarding_code(name: str, parameters: str) -> CodeType:
    source = f"def {name}({parameters}): return _tensift_{name}({parameters})"
    constants = compile(source, "<tensift.patch>", "exec").co_consts
    return next(each for each in constants if isinstance(each, CodeType))


def _gathered_size(src: Array, index: Array) -> int:
    """A tracer would warn of any test of a size."""
    if is_tracing() or type(src) not in _PLAIN_CLASSES:
        return -1
    return int(index.numel() * src.numel() // (src.size(0) or 1))


def _hook_gather(settings: Settings, reducers: list[Hook], undo: ExitStack) -> None:
    """Withdrawn, it still tests sizes, in 0.3 us, so that small graphs cost a large one nothing."""
    original = vars(MessagePassing)[pyg_private.LIFT]
    defers, is_attached = "pyg.propagate" not in settings.options.exclude, False

    def run(layer: Any, src: Array, index: Array, any_ties: bool) -> Any:
        rows = pyg_layers.lift(layer, src, index, defers=defers, any_ties=any_ties)
        if type(rows) is Deferred:
            for reducer in reducers:
                reducer.recall(ALLOWANCE)
        return rows

    def switch(to: bool) -> None:
        nonlocal is_attached
        is_attached = to

    def attach(undo: ExitStack) -> None:
        switch(True)
        undo.callback(switch, False)

    def lift(layer: Any, src: Array, index: Array) -> Any:
        if is_attached or _gathered_size(src, index) >= _LEAST_GATHERED:
            return patched(layer, src, index)
        return original(layer, src, index)

    route = Route(
        "pyg.gather",
        run,
        lambda args, kwargs: _gathered_size(args[1], args[2]),
        _LEAST_GATHERED,
        lambda layer, src, index: has_rows(src),
        has_ties=True,
        saves=0.1,
    )
    hook = Hook(attach, _TOLL)
    patched = gate(route, settings, original, hook=hook)
    hook.install(undo)
    setattr(MessagePassing, pyg_private.LIFT, lift)
    undo.callback(setattr, MessagePassing, pyg_private.LIFT, original)


def install(settings: Settings, undo: ExitStack) -> None:
    pyg_private.check_version()
    needs = ("patch", "patching PyTorch Geometric")
    if missing := [path for path in private.MISSING if private.FEATURES[path] in needs]:
        raise MissingHook(f"PyTorch {torch.__version__} lacks {missing[0]}")
    exclude = settings.options.exclude
    hooks = {route.name: _utility_hook(route, settings) for route in pyg_utilities.ROUTES}
    for name, hook in hooks.items():
        if name in _REDUCERS or name not in exclude:
            hook.install(undo)
    if "pyg.gather" not in exclude:
        _hook_gather(settings, [hooks[name] for name in _REDUCERS], undo)
