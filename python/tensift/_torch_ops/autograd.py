"""Records an operator's gradient, for backward mode, forward mode and torch.func alike.

The operator runs first, and its first result is then given a history. The extension does that for
plain tensors, through `recorder`. The dispatcher does it for all others, through `kernel_for`.

`torch.library.register_autograd` serves only backward mode. Like the kernels of PyTorch's own
operators, this kernel handles a single level of a transform, and the dispatcher does the others.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

from tensift._frameworks import torch_private as private
from tensift._gradients.arrays import Arrays
from tensift._operators import OPERATORS
from tensift._operators.record import Operator
from tensift._torch_ops import arrays, schemas
from tensift._types import Array

_ARRAYS: Arrays = arrays
_MOVED_KINDS = ("DATA", "UPDATES", "FILL", "PAD")


def _forward(ctx: Any, call: tuple[Any, ...], *tracked: Array) -> Array:
    (ctx.rule, saved), ctx.tracked, result, may_be_dual = call
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*saved)
    if may_be_dual:
        ctx.save_for_forward(*saved)
        ctx.result_type = result.shape, result.dtype, result.device
    return result


def _backward(ctx: Any, grad: Array) -> tuple[Array, ...]:
    wanted = tracked = ctx.tracked
    if grad is None:
        return (None,) * (1 + len(tracked))
    if len(tracked) > 1:
        wanted = [name for place, name in enumerate(tracked, 1) if ctx.needs_input_grad[place]]
    if grad.layout is not torch.strided:
        grad = grad.to_dense()
    found = ctx.rule(wanted, grad, *ctx.saved_tensors)
    if "data" in found and found["data"].is_sparse:
        # Autograd forgets that a gradient is coalesced if it holds the last reference to it.
        private.call_after_backward(lambda: found["data"])
    return None, *map(found.get, tracked)


def _jvp(ctx: Any, _: None, *tangents: Array) -> Array:
    """Transpose the rule, which is linear, by differentiating it at a gradient of zeros."""
    given = {name: t for name, t in zip(ctx.tracked, tangents, strict=True) if t is not None}
    shape, dtype, device = ctx.result_type
    if not (dtype.is_floating_point or dtype.is_complex):
        return None
    is_recording = torch.is_grad_enabled()
    # Forward mode is off in here, but an outer transform needs it. This level's tangents must go.
    with private.set_forward_mode(True), torch.enable_grad():
        saved = [arrays.unpacked(value)[0] for value in ctx.saved_tensors]
        probe = torch.zeros((), dtype=dtype, device=device, requires_grad=True).expand(shape)
        found = ctx.rule(given.keys(), probe, *saved)
        gradients = [found[name].to_dense() for name in given]
        (tangent,) = torch.autograd.grad(
            gradients, probe, list(given.values()), create_graph=is_recording
        )
        return tangent.clone()  # it may alias an input's tangent, and be changed in place later


@functools.cache
def recorder(name: str) -> Callable[..., Array]:
    """Return a function that gives a call's first result its history, and returns that result."""
    operator, gradient = OPERATORS[name], OPERATORS[name].gradient
    assert gradient
    methods: dict[str, Any] = {"forward": _forward, "backward": _backward, "jvp": _jvp}
    function: Any = type(
        f"Tensift{name.title().replace('_', '')}",
        (private.SingleLevelFunction,),
        {key: staticmethod(method) for key, method in (methods | private.FUNCTION_EXTRAS).items()},
    )
    apply = function.apply

    def record(
        given: dict[str, Any], tracked: list[str], results: list[Array], is_plain: bool = True
    ) -> Array:
        if is_plain and private.is_autograd_skipped():
            return results[0]
        given["xp"], given["tracked"], given["may_have_symbols"] = _ARRAYS, tracked, not is_plain
        prepared = gradient(operator.bind(given), results)
        return apply((prepared, tracked, results[0], not is_plain), *map(given.get, tracked))

    return record


def _refuse_sparse_gradient(name: str, data: Array) -> None:
    # An exported program holds this very call, and can make it eagerly.
    if private.is_compiled(data) or private.are_transforms_active():
        raise NotImplementedError(
            f"{name}: sparse_grad is for eager mode, not torch.compile or torch.func"
        )


def kernel_for(operator: Operator, overload: Any) -> Callable[..., Any]:
    name, record = operator.name, recorder(operator.name)
    moved = [key for key, kind in operator.kinds.items() if kind in _MOVED_KINDS]

    def kernel(keys: Any, *values: Any) -> Any:
        given = schemas.by_name(name, values)
        tracked = [key for key in moved if arrays.is_tracked(given[key])]
        if not tracked:
            return private.run_below_autograd(overload, keys, values)
        if flag := operator.needed_flag(operator.bind(given.copy())):
            return schemas.call(name, given | {flag: True})[:1]
        if given.get("sparse_grad") and "data" in tracked:
            _refuse_sparse_gradient(name, given["data"])
        returned = private.run_below_autograd(overload, keys, values)
        results = [returned] if operator.has_one_result else returned
        if private.are_transforms_active():
            with private.allowing_single_level_function():
                first = record(given, tracked, results, False)
        else:
            first = record(given, tracked, results, False)
        return first if operator.has_one_result else [first, *results[1:]]

    return kernel
