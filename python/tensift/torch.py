"""Import this, and tensift's ordinary functions work in `torch.compile` and `torch.export`.

It registers the operators as `torch.ops.tensift.*`, which loading an exported program needs too.
Eager code carries gradients without it, and so without loading the compiler, which is slow.
"""

import pkgutil as _pkgutil
from pathlib import Path as _Path
from typing import Any as _Any

import torch as _torch

from tensift import _core, _plan, _results, _torch_ops  # noqa: F401 (the import registers them)
from tensift._frameworks import torch_private as _private

__all__: list[str] = []

_PLANNED = ("segment_reduce", "segment_softmax")


def _in_graph(name: str, parts: _Any, *arguments: _Any, **options: _Any) -> _Any:
    plan = parts and _plan.unflatten(*parts)
    return getattr(_core, name)(*arguments, plan=plan, **options)


def _taking_plans_apart(name: str) -> _Any:
    """A graph can hold a plan's tensors and numbers, but not the plan."""

    def traced(*arguments: _Any, **options: _Any) -> _Any:
        plan = options.pop("plan", None)
        parts = None
        if plan is not None:
            is_listed = not (options.get("weights") is None or _torch.is_tensor(options["weights"]))
            arrays = tuple(plan._lists), plan._arrays if is_listed else {}
            parts = (tuple(plan._shapes), ()), arrays  # as `_plan.unflatten` takes them
        return _in_graph(name, parts, *arguments, **options)

    return traced


# The compiler then calls a function on its fake tensors, which sends it to its operator.
_torch.compiler.allow_in_graph(_in_graph)
for _name in _core.kernels:
    if _name in _PLANNED:
        _torch.compiler.substitute_in_graph(getattr(_core, _name))(_taking_plans_apart(_name))
    else:
        _torch.compiler.allow_in_graph(getattr(_core, _name))
for _module in _pkgutil.iter_modules([str(_Path(__file__).parent)], "tensift."):
    if _module.name not in (__name__, "tensift.torch_scatter"):  # the compiler must trace these
        _private.keep_compiler_out(_module.name)
# A stored program that returns one of these holds its name.
for _class in _results.NAMED_TUPLES.values():
    _private.name_in_stored_programs(_class, f"tensift.{_class.__name__}")
