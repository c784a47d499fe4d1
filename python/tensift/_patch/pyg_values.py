"""Which of PyTorch Geometric's tensors tensift takes, and how it is called on them.

These hooks sit above autograd and the tracers, unlike those in PyTorch's dispatcher.
"""

from typing import Any

import torch
from torch_geometric import Index

from tensift import _core
from tensift._frameworks import torch_c
from tensift._frameworks import torch_private as private
from tensift._patch.gate import Function
from tensift._patch.numpy_values import flushes_subnormals
from tensift._patch.torch_values import is_plain
from tensift._types import Array

FLOATS = (torch.float32, torch.float64)
_INDICES = (torch.int64,)


def is_unobserved(tensor: Array) -> bool:
    """Whether no tracer, transform, mode or saved-tensor hook would see other operators run."""
    return not (
        any(is_watching() for is_watching in torch_c.watchers)
        or private.forward_level() >= 0
        or torch.overrides.has_torch_function_unary(tensor)
        # A checkpoint needs its second run to save the same tensors, even after the patch ends.
        or private.saved_tensor_hooks(True)
        or flushes_subnormals()
    )


def _is_dense(tensor: Array, types: tuple[Any, ...]) -> bool:
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not tensor.is_nested
        and is_plain(tensor, types)
    )


def is_data(tensor: Array) -> bool:
    return _is_dense(tensor, FLOATS)


def is_edge_list(tensor: Array) -> bool:
    return _is_dense(tensor, _INDICES) and tensor.dim() == 2 and tensor.shape[0] == 2


def as_index(index: Array) -> Array | None:
    if type(index) is Index:
        index = index.as_tensor()
    return index if _is_dense(index, _INDICES) and index.dim() == 1 else None


def is_first(dim: object, rank: int) -> bool:
    return type(dim) is int and dim in (0, -rank)


def has_rows(tensor: Array) -> bool:
    """PyTorch is as quick at moving single numbers."""
    return bool(tensor.numel() > tensor.shape[0])


def is_tracked(tensor: Array) -> bool:
    return bool(tensor.requires_grad and torch.is_grad_enabled())


def _on_threads(threads: int, function: Function) -> Function:
    def limited(*args: Any, **kwargs: Any) -> Any:
        try:
            _core.limit_threads(threads)
            return function(*args, **kwargs)
        finally:
            _core.limit_threads(0)

    return limited


def run(function: Function, *args: Any, **kwargs: Any) -> Array:
    """Call tensift, and later its gradient's rule, on no more threads than PyTorch would use."""
    threads = torch.get_num_threads()
    result = _on_threads(threads, function)(*args, **kwargs)
    if rule := getattr(result.grad_fn, "rule", None):
        result.grad_fn.rule = _on_threads(threads, rule)
    return result
