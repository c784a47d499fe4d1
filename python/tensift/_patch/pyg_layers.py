"""Gathers a layer's `x_j`, or defers that if the layer cannot tell the difference."""

from types import FunctionType, MethodType
from typing import Any

from torch_geometric.nn import MessagePassing, aggr

from tensift._frameworks import torch_private as private
from tensift._patch import pyg_private
from tensift._patch.pyg_deferred import Deferred, Rows, gathered
from tensift._patch.pyg_foreign import meets_foreign
from tensift._patch.pyg_messages import Uses, uses
from tensift._patch.pyg_values import as_index, is_data, is_first, is_tracked, is_unobserved
from tensift._types import Array

_SUMS = (aggr.SumAggregation, aggr.MeanAggregation)
_REDUCTIONS = (*_SUMS, aggr.MinAggregation, aggr.MaxAggregation)


def _function(owner: Any, method: str) -> FunctionType | None:
    bound = getattr(owner, method)
    if type(bound) is not MethodType or bound.__self__ is not owner:
        return None
    return bound.__func__ if type(bound.__func__) is FunctionType else None


def _is_own(function: object) -> bool:
    """Whether it is PyTorch Geometric's. A wrapper copies `__module__`, but not the globals."""
    home = function.__globals__.get("__name__") if type(function) is FunctionType else None
    return str(home).startswith("torch_geometric.")


def _only_reduces(layer: Any, reductions: tuple[type, ...]) -> bool:
    """Whether the messages go straight to `scatter` or `segment`."""
    module = layer.aggr_module
    return (
        type(module) in reductions
        and _function(layer, "aggregate") is MessagePassing.aggregate
        and all(_is_own(_function(module, name)) for name in ("__call__", "forward", "reduce"))
        and all(map(_is_own, (MessagePassing.aggregate, aggr.base.scatter, aggr.base.segment)))
        and not private.has_hooks(module)
    )


def _uses_if_deferred(layer: Any, reductions: tuple[type, ...]) -> Uses | None:
    """Return what the layer does with the rows being gathered, if deferring those can save work."""
    if not (destination := pyg_private.destination()):
        return None
    method, argument, nones, given = destination
    function = _function(layer, method)
    if function is None or pyg_private.is_watched(layer, method):
        return None
    found = uses(function, function.__code__, nones, meets_foreign(layer, function, given))
    if argument not in found.returned and argument not in found.summed:
        return None
    if method == "message":
        for later in ("aggregate", "message_and_aggregate", "update"):
            if argument in layer.inspector.get_param_names(later):
                return None
    if argument in found.returned and not (
        method == "message" and _only_reduces(layer, reductions)
    ):
        return None
    return found


def lift(layer: Any, src: Array, index: Array, *, defers: bool, any_ties: bool) -> Any:
    index = as_index(index)
    if index is None or not (is_data(src) and is_unobserved(src)):
        return None
    if not is_first(layer.node_dim, src.ndim):
        return None
    reductions = _SUMS if is_tracked(src) and not any_ties else _REDUCTIONS
    found = _uses_if_deferred(layer, reductions) if defers else None
    # A copy of many more rows than are gathered would cost more than deferring saves.
    if found and not (found.may_write and len(index) < len(src)):
        least, most = index.aminmax()
        if least.item() < 0 or most.item() >= len(src):
            return None
        return Deferred._of(Rows(src, index, takes_copies=found.may_write))
    return gathered(src, index) if is_tracked(src) else None
