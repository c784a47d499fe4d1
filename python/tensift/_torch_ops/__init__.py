"""The functions as PyTorch operators, for the calls that autograd or a tracer follows.

The extension diverts such a call here. The operator's kernel calls the same function again, this
time on plain memory. Importing the package registers the operators.

    table.py      a row for each function
    arguments.py  a function's arguments as an operator's, and back
    shapes.py     the results' shapes and types, for tracing
    places.py     what the gradients are written with
    copies.py     the gradient of whatever copies its results from its data
    scatters.py   the gradients of the scatters
    compiler.py   what `import tensift.torch` adds
"""

from functools import partial
from typing import Any

import torch

from tensift import _core, _results
from tensift._torch_ops import arguments
from tensift._torch_ops.arguments import Arguments
from tensift._torch_ops.scatters import READS_BASE
from tensift._torch_ops.table import OPERATORS, Operator

_library = torch.library.Library("tensift", "DEF")


def call(name: str, given: dict[str, Any], reason: Exception) -> Any:
    """Do what the function of this name does, through its operator."""
    data = arguments.data_of(given)
    if not isinstance(data, torch.Tensor):
        raise TypeError(
            f"{name}: {reason}, so the data must be a tensor, not {type(data).__name__}"
        )
    operator = OPERATORS[name]
    values = arguments.for_operator(name, given)
    if given.get("inplace"):
        getattr(torch.ops.tensift, f"{name}_").default(*values)
        return given["base"]
    results = getattr(torch.ops.tensift, name).default(*values)
    if not operator.returns_list:
        return results
    if operator.named_tuple:
        return getattr(_results, operator.named_tuple)(*results)
    return tuple(results) if len(results) > 1 else results[0]


def _run(name: str, *values: Any) -> Any:
    results = getattr(_core, name)(**arguments.for_function(name, values))
    if not OPERATORS[name].returns_list:
        return results
    return list(results) if isinstance(results, tuple) else [results]


def _described(name: str, values: tuple[Any, ...]) -> Arguments:
    return Arguments(**arguments.for_function(name, values), **OPERATORS[name].implied)


def _fake(name: str, *values: Any) -> Any:
    operator = OPERATORS[name]
    results = operator.shapes(_described(name, values))
    return results if operator.returns_list else results[0]


def _prepare_backward(name: str, ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    operator = OPERATORS[name]
    assert operator.gradient
    results = output if operator.returns_list else [output]
    ctx.rule, saved = operator.gradient(_described(name, inputs), results)
    ctx.save_for_backward(*saved)
    ctx.set_materialize_grads(False)


def _backward(name: str, ctx: Any, grads: Any) -> tuple[Any, ...]:
    """Only an operator's first result can hold data."""
    grad = grads[0] if OPERATORS[name].returns_list else grads
    needs = [
        (slot.parameter, need is True)
        for slot, need in zip(arguments.slots(name), ctx.needs_input_grad, strict=False)
    ]
    wanted = {parameter for parameter, need in needs if need}
    found = {} if grad is None else ctx.rule(wanted, grad.to_dense(), *ctx.saved_tensors)
    return tuple(found.get(parameter) if need else None for parameter, need in needs)


def _run_in_place(name: str, *values: Any) -> None:
    getattr(_core, name)(**arguments.for_function(f"{name}_", values), inplace=True)


def _in_place_under_autograd(name: str, *values: Any) -> None:
    """With a gradient, `copy_` does the writing: it knows which tensors and views allow it."""
    given = arguments.for_function(f"{name}_", values)
    base = given["base"]
    if torch.is_grad_enabled() and (base.requires_grad or given["updates"].requires_grad):
        old = base.clone() if given["reduce"] in READS_BASE else base
        base.copy_(getattr(_core, name)(**given | {"base": old}))
        return
    with torch._C._AutoDispatchBelowAutograd():
        getattr(torch.ops.tensift, f"{name}_").default(*values)


def _register(name: str, operator: Operator) -> None:
    returned = "Tensor[]" if operator.returns_list else "Tensor"
    _library.define(f"{arguments.schema(name)} -> {returned}", tags=_TAGS)
    _library.impl(name, partial(_run, name), "CompositeExplicitAutograd")
    torch.library.register_fake(f"tensift::{name}", partial(_fake, name), lib=_library)
    if operator.gradient:
        torch.library.register_autograd(
            f"tensift::{name}",
            partial(_backward, name),
            setup_context=partial(_prepare_backward, name),
            lib=_library,
        )
    else:
        _library.impl(name, torch.library.fallthrough_kernel, "Autograd")


def _register_in_place(name: str) -> None:
    _library.define(arguments.schema(f"{name}_") + " -> ()", tags=_TAGS)
    _library.impl(f"{name}_", partial(_run_in_place, name), "CompositeExplicitAutograd")
    _library.impl(f"{name}_", partial(_in_place_under_autograd, name), "Autograd")
    torch.library.register_fake(f"tensift::{name}_", lambda *values: None, lib=_library)


# The kernels take any strides, so the compiler need not copy an input into a given layout.
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout)

for _name, _operator in OPERATORS.items():
    _register(_name, _operator)
    if "inplace" in arguments.defaults(_name):
        _register_in_place(_name)
