"""Makes a function a PyTorch operator, for the compilers that cannot read its code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import torch
from torch.compiler import is_compiling

from tensift._frameworks import torch_private as private

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Not "torch_scatter": a program may load that package's own operators as well.
_NAMESPACE = "tensift_scatter"
_library = torch.library.Library(_NAMESPACE, "DEF")


def operator(function: _Function) -> _Function:
    """Eager calls skip the dispatcher. The operator's gradient is that of the calls it makes."""
    name = function.__name__
    schema = torch.library.infer_schema(function, mutates_args=())
    _library.define(name + schema.replace("SymInt dim", "int dim"))
    _library.impl(name, function, "CompositeImplicitAutograd")
    overload = getattr(getattr(torch.ops, _NAMESPACE), name).default

    def call(*arguments: Any) -> Any:
        if is_compiling():
            return overload(*arguments)
        try:
            return function(*arguments)
        except (IndexError, TypeError, ValueError) as error:
            raise RuntimeError(str(error)) from None  # as PyTorch and torch_scatter report these

    private.script_as_operator(call, overload.name())
    return cast(_Function, call)
