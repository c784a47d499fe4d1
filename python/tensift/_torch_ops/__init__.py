"""The functions as PyTorch operators, for the calls that autograd or a tracer must see.

    tensift.gather -> call -> torch.ops.tensift.gather -> _core.kernels["gather"]

A kernel never dispatches again. Importing the package registers the operators.

    schemas.py      an operator's arguments, from its function's signature
    stored.py       keeps the meaning of the calls in exported programs
    arguments.py    converts a call's values to those
    arrays.py       the array functions that the gradient rules are written with
    autograd.py     records a gradient, in either mode
    batches.py      a batch of calls as one call
    vmap.py         applies a batching rule, or loops
    library.py      registers the operators
"""

from typing import Any

import torch

from tensift._frameworks.keys import shift_positions
from tensift._operators import OPERATORS
from tensift._operators.record import data_of
from tensift._torch_ops import arguments, library, schemas
from tensift._torch_ops.arrays import is_tracked
from tensift._types import Array

for _operator in OPERATORS.values():
    library.register(_operator)


def _copy_out(name: str, out: Any, result: Array) -> Array:
    """No schema has `out`: a compiler plans its own memory, so here the result is copied."""
    if not isinstance(out, torch.Tensor):
        raise TypeError(f"{name}: out is a {type(out).__name__}, but the result is a Tensor")
    if is_tracked(out) or is_tracked(result):
        raise ValueError(f"{name}: out cannot be used while a gradient is recorded")
    if out.dtype != result.dtype:
        raise TypeError(f"{name}: out has type {out.dtype}, but the result has {result.dtype}")
    if out.shape != result.shape or out.device != result.device or not out.is_contiguous():
        raise ValueError(
            f"{name}: out must be contiguous, of shape {tuple(result.shape)}, on {result.device}"
        )
    return out.copy_(result)


def call(name: str, given: dict[str, Any], reason: str) -> Any:
    """Do what the function of this name does, through its operator."""
    data = data_of(given)
    if not isinstance(data, torch.Tensor):
        raise TypeError(
            f"{name}: {reason}, so the data must be a tensor, not {type(data).__name__}"
        )
    if "dtype" in OPERATORS[name].defaults and isinstance(given.get("out"), torch.Tensor):
        given.setdefault("dtype", given["out"].dtype)
    skipped = arguments.listed_keys(given, data)
    converted = arguments.converted(name, given, data)
    if given.get("inplace"):
        schemas.call(f"{name}_", converted)
        return given["base"]
    results = schemas.results_of(name, converted)
    results[0] = shift_positions(results[0], skipped)
    if "out" in given:
        results[0] = _copy_out(name, given["out"], results[0])
    return OPERATORS[name].returned(results)
