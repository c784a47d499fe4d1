"""Every private name of PyTorch Geometric's that tensift uses, and what it assumes of them.

`propagate` and `edge_updater` come in two forms: `MessagePassing`'s own, and one generated for each
class. Both gather each `x_j` through `LIFT`, which neither TorchScript nor torch.compile reaches.
"""

import dis
import functools
import sys
from collections.abc import Mapping
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch_geometric
from torch_geometric.nn.conv import MessagePassing, message_passing

from tensift._patch.gate import MissingHook

LIFT = "_index_select_safe"
_HOOKS = {
    "message": (
        "_message_forward_pre_hooks",
        "_message_forward_hooks",
        "_aggregate_forward_pre_hooks",
        "_explain",
    ),
    "edge_update": ("_edge_update_forward_pre_hooks", "_edge_update_forward_hooks"),
}
_METHODS = {"propagate": "message", "edge_updater": "edge_update"}
_COLLECTORS = ("collect", "edge_collect")


class Destination(NamedTuple):
    """Where gathered rows are going."""

    method: str
    argument: str
    nones: frozenset[str]  # the method's arguments that are None, among other names
    given: Mapping[str, Any]  # the arguments of `propagate`, among other variables


def check_version() -> None:
    known = {*vars(MessagePassing), *MessagePassing.__init__.__code__.co_names}
    for name in (LIFT, "_index_select", "_lift", "_collect", *sum(_HOOKS.values(), ())):
        if name not in known:
            raise MissingHook(f"version {torch_geometric.__version__} lacks {name}")


def is_watched(layer: Any, method: str) -> bool:
    """Whether a hook or an explainer gets the method's arguments or its result."""
    return any(getattr(layer, name) for name in _HOOKS[method])


@functools.lru_cache(maxsize=1024)
def _assigned_name(code: CodeType, call: int) -> Any:
    after = next(each for each in dis.get_instructions(code) if each.offset > call)
    return after.argval if after.opname == "STORE_FAST" else None


def destination() -> Destination | None:
    """Call this within `LIFT`. It returns None if any but PyTorch Geometric's code is gathering."""
    frame: Any = sys._getframe(1)
    while frame.f_globals.get("__name__", "").startswith("tensift."):
        frame = frame.f_back
    own = vars(message_passing)
    if frame.f_globals is not own:
        return None
    frame = frame.f_back
    if frame.f_globals is own and frame.f_code.co_name == "_lift":
        frame = frame.f_back
        if frame.f_globals is not own or frame.f_code.co_name != "_collect":
            return None
        argument, given = frame.f_locals.get("arg"), frame.f_locals.get("kwargs", {})
    elif frame.f_code.co_name in _COLLECTORS and "CollectArgs" in frame.f_globals:
        argument, given = _assigned_name(frame.f_code, frame.f_lasti), frame.f_locals
    else:
        return None
    caller: FrameType = frame.f_back
    method = _METHODS.get(caller.f_code.co_name)
    if not (method and argument) or caller.f_globals is not frame.f_globals:
        return None
    # PyTorch Geometric fills in the special arguments and the gathered ones itself.
    nones = {name for name in given if given[name] is None and not name.endswith(("_i", "_j"))}
    nones -= MessagePassing.special_args
    return Destination(method, argument, frozenset(nones), given)
