"""Puts the gates into PyTorch Geometric.

A layer is fused in two steps. Its gather returns a `Deferred`, and `scatter` or `segment` reduces
that in one call. All else in `propagate` runs as before, and no layer or layer's class is changed.
"""

import functools
import inspect
from contextlib import ExitStack
from types import FunctionType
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
from tensift._patch.swap import swap_code

_TOLL = 1000
_REDUCERS = ("pyg.scatter", "pyg.segment")


def _utility(route: Route) -> FunctionType:
    name = route.name.removeprefix("pyg.")
    function = getattr(torch_geometric.utils, name, None)
    expected = [each for each in inspect.signature(route.run).parameters if each != "any_ties"]
    if (
        not isinstance(function, FunctionType)
        or function.__closure__
        or list(inspect.signature(function).parameters) != expected
    ):
        raise MissingHook(f"utils.{name} is not the function that it expects")
    return function


def _stand_in(route: Route, settings: Settings, hook: Hook, original: Function) -> Function:
    is_excluded = route.name in settings.options.exclude
    plain = original if is_excluded else gate(route, settings, original, hook=hook)
    fused = gate(
        Route("pyg.propagate", route.run, _count_terms, has_ties=route.has_ties),
        settings,
        lambda *args, **kwargs: plain(*computed(args), **kwargs),
        hook=hook,
    )

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        if is_compiling() or is_tracing():
            return original(*computed(args), **kwargs)
        return (fused if args and type(args[0]) is Deferred else plain)(*args, **kwargs)

    return stand_in


def _count_terms(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    return int(args[0].shape.numel())


def _utility_hook(route: Route, settings: Settings) -> Hook:
    function = _utility(route)

    def attach(undo: ExitStack) -> None:
        original = swap_code(function, functools.partial(_stand_in, route, settings, hook), undo)
        # TorchScript compiles the original, and `inspect.getsource` shows it.
        extras = {"__prepare_scriptable__": lambda: original, "__wrapped__": original}
        vars(function).update(extras)
        for name in extras:
            undo.callback(vars(function).pop, name)

    hook = Hook(attach, _TOLL)
    return hook


def _hook_gather(settings: Settings, reducers: list[Hook], undo: ExitStack) -> None:
    """This hook never withdraws: it is cheap beside a layer, and it calls the reducers back."""
    defers = "pyg.propagate" not in settings.options.exclude

    def run(*args: Any) -> Any:
        for hook in reducers:
            hook.recall(ALLOWANCE)
        return pyg_layers.lift(*args, defers=defers)

    original = vars(MessagePassing)[pyg_private.LIFT]
    route = Route("pyg.gather", run, pyg_layers.lifted_size, 2**15, pyg_layers.has_rows)
    setattr(MessagePassing, pyg_private.LIFT, gate(route, settings, original))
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
