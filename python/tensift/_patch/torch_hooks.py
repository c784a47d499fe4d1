"""Puts the gates into PyTorch's dispatcher, in place of its kernels.

They run below autograd, autocast, tracers and transforms, which all see the operator as before.
"""

import sys
import threading
import warnings
from collections import defaultdict, deque
from contextlib import ExitStack
from functools import cache
from types import FrameType
from typing import Any, ClassVar

import torch

from tensift import _core
from tensift._frameworks import torch_private as private
from tensift._patch import (
    torch_embeddings,
    torch_gathers,
    torch_scatters,
    torch_select,
    torch_sorts,
)
from tensift._patch.gate import MissingHook, Route, Settings, gate, is_refusal
from tensift._patch.hook import Hook
from tensift._patch.torch_fallbacks import key_set, without_gil
from tensift._patch.torch_values import INDICES, has_subclass
from tensift._types import Array

_FAMILIES = torch_select, torch_sorts, torch_gathers, torch_scatters, torch_embeddings
_ROUTES: dict[str, Route] = {key: route for each in _FAMILIES for key, route in each.ROUTES.items()}

# The nanoseconds that the dispatcher takes to enter Python and come back.
_TOLL = 4000
# For each operator, the threads that have called its gate.
_callers: defaultdict[str, set[int]] = defaultdict(set)
# A thread may have entered a kernel, and be waiting for the GIL, when it is unregistered. PyTorch
# holds no reference for that thread, so the kernels of the last patches are kept, at a few KB each.
_recent_kernels: deque[list[object]] = deque(maxlen=256)


def _has_integers(x: Array, *_: Any) -> bool:
    return x.dtype in INDICES


def _routes_on_gpu(min_size: int | None) -> dict[str, Route]:
    """What docs/gpu-performance.md shows to be faster, if PyTorch waits for the GPU there too."""
    if min_size is not None:
        return _ROUTES
    return {
        "nonzero": _ROUTES["nonzero"]._replace(least=2**28, saves=0.001),
        "_unique2": _ROUTES["_unique2"]._replace(least=2**22, gains=_has_integers, saves=0.03),
    }


def _is_waiting(frame: FrameType) -> bool:
    """These modules only wait, except in `run`, whose target may be a function of PyTorch's."""
    module = frame.f_globals.get("__name__")
    is_plumbing = module in ("threading", "selectors", "concurrent.futures.thread")
    return is_plumbing and frame.f_code.co_name != "run"


class _Kernel(Hook):
    """A gate in place of one operator's kernel."""

    # Nothing shows a large call to a withdrawn kernel, so all kernels share a further allowance,
    # for the small calls of a program's set-up. It is under 1% of the time to import PyTorch.
    reserve: ClassVar[float] = 4e6

    def __init__(self, operator: str, key: str, route: Route, settings: Settings) -> None:
        super().__init__(self._register, _TOLL)
        self.operator, self.key = operator, key
        self.replaced: Any = None
        self._is_recalled = False
        self._bystanders: set[int] = set()
        keys, callers = key_set(key), _callers[operator]

        def size(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
            callers.add(threading.get_ident())
            return route.size(args, kwargs)

        def original(*args: Any, **kwargs: Any) -> Any:
            return self.replaced.call_boxed(keys, *args, **kwargs)

        unlocked = without_gil(operator, original) if key == "CPU" else original

        def gains(*args: Any, **kwargs: Any) -> bool:
            return not has_subclass(args) and (route.gains is None or route.gains(*args, **kwargs))

        def run(*args: Any, **kwargs: Any) -> Any:
            with private.below_version_counts():  # inference tensors arrive without this
                return None if has_subclass(args) else route.run(*args, **kwargs)

        def if_large(*args: Any, **kwargs: Any) -> Any:
            return (original if has_subclass(args) else unlocked)(*args, **kwargs)

        guarded = route._replace(size=size, run=run, gains=gains)
        self.gate = gate(guarded, settings, original, if_large, hook=self)

    def install(self, undo: ExitStack) -> None:
        self._is_recalled = False
        super().install(undo)

    def charge(self, wasted: float) -> None:
        if self.balance < wasted <= _Kernel.reserve:
            _Kernel.reserve -= wasted
        else:
            super().charge(wasted)

    def is_safe_to_switch(self) -> bool:
        """The dispatcher reads an operator's entry with no lock, and crashes on a half-changed one.

        A withdrawn kernel's callers are unknown. So its return waits for every busy thread but the
        bystanders, which were busy when it withdrew and have never called a gate.
        """
        frames = sys._current_frames()
        del frames[threading.get_ident()]
        busy = {thread for thread, frame in frames.items() if not _is_waiting(frame)}
        if self._detach:
            self._bystanders = busy
            return busy.isdisjoint(_callers[self.operator])
        return busy <= self._bystanders.difference(*_callers.values())

    def _register(self, undo: ExitStack) -> None:
        name = f"aten::{self.operator}"
        library = torch.library.Library("aten", "IMPL")
        undo.callback(private.destroy_library, library)
        try:
            found = torch.library.get_kernel(name, self.key)
            if self._is_recalled and repr(found) != repr(self.replaced):
                raise MissingHook("another kernel was registered while the hook was withdrawn")
            self.replaced, self._is_recalled = found, True
            library.impl(self.operator, self.gate, self.key)
            _recent_kernels[-1].append(torch.library.get_kernel(name, self.key))
        except (AttributeError, RuntimeError) as error:
            if not is_refusal(error):
                raise
            raise MissingHook(f"version {torch.__version__} refused a kernel: {error}") from None


# PyTorch never frees a function that has been a kernel, so each is made once.
_kernel = cache(_Kernel)


def install(settings: Settings, undo: ExitStack) -> None:
    if not hasattr(torch.library, "get_kernel"):
        raise MissingHook(f"patching needs version 2.9 or later, and this is {torch.__version__}")
    if missing := [path for path in private.MISSING if private.FEATURES[path] == "patch"]:
        raise MissingHook(f"version {torch.__version__} lacks {missing[0]}")
    min_size, exclude, _ = settings.options
    devices = {"CPU": _ROUTES}
    if _core.config()["cuda"] and torch.version.cuda:
        devices["CUDA"] = _routes_on_gpu(min_size)
    if len(sys._current_frames()) == 1:  # no other thread is in a call
        _recent_kernels.clear()
    _recent_kernels.append([])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Warning only once for all operators")
        for key, routes in devices.items():
            for operator, route in routes.items():
                if route.name not in exclude:
                    _kernel(operator, key, route, settings).install(undo)
