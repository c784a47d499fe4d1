"""Which tensors tensift treats exactly as PyTorch does."""

from collections.abc import Container, Sequence
from typing import Any

import torch

from tensift import _core
from tensift._frameworks.torch_private import is_copy_on_write, is_in_dispatch_mode
from tensift._patch.gate import Size
from tensift._patch.numpy_values import flushes_subnormals
from tensift._types import Array

INDICES = frozenset({torch.int32, torch.int64})
INTEGERS = INDICES | {torch.uint8, torch.int8, torch.int16}
# PyTorch rounds a sum of 16-bit floats at each step, and tensift only at the end.
SUMMED = INTEGERS | {torch.float32, torch.float64}
NUMBERS = SUMMED | {torch.float16, torch.bfloat16}
REALS = NUMBERS | {torch.bool}
MASKS = frozenset({torch.bool})

_PLAIN_CLASSES = (torch.Tensor, torch.nn.Parameter)
_USUAL_CLASSES = frozenset({*_PLAIN_CLASSES, int, bool, str, type(None)})
_SAME_WIDTH = {2: torch.int16, 4: torch.int32, 8: torch.int64}


def compute(function: str, *args: Any, **kwargs: Any) -> Any:
    """Call tensift with no gradient logic, and on no more threads than PyTorch would use."""
    try:
        _core.limit_threads(torch.get_num_threads())
        return _core.kernels[function](*args, **kwargs)
    finally:
        _core.limit_threads(0)


def size_of(tensor: Array) -> int:
    """Return -1 for a subclass, whose `__torch_function__` would see the call of `numel`."""
    return tensor.numel() if type(tensor) in _PLAIN_CLASSES else -1


def size_at(position: int) -> Size:
    return lambda args, kwargs: size_of(args[position])


def has_subclass(args: Sequence[Any]) -> bool:
    if _USUAL_CLASSES.issuperset(map(type, args)):
        return False
    return any(
        has_subclass(each) if type(each) is list else type(each) not in _USUAL_CLASSES
        for each in args
    )


def slice_bytes(x: Array, dim: int) -> int:
    """How much of a row-major `x` lies together at each index of that dimension."""
    return int(x.stride(dim) * x.element_size())


def is_outermost(x: Array, dim: int) -> bool:
    """Whether `x` is a plain list of rows along that dimension, which may count from the end."""
    return bool(x.is_contiguous() and x.shape[dim] * x.stride(dim) == x.numel())


def is_plain(tensor: Array, types: Container[object]) -> bool:
    return (
        type(tensor) in _PLAIN_CLASSES
        and tensor.dtype in types
        and tensor.dim() > 0
        and tensor.numel() > 0
        and not is_copy_on_write(tensor)  # reading its address would copy it
    )


def _offends_autocast(tensor: Array) -> bool:
    """Some of PyTorch's kernels call `cat`, and autocast's `cat` refuses the other 16-bit float."""
    if tensor.dtype not in (torch.float16, torch.bfloat16):
        return False
    device = tensor.device.type
    return bool(
        torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) != tensor.dtype
    )


def can_take(tensor: Array, types: Container[object]) -> bool:
    """Whether a call's first tensor is plain, and the thread's state lets tensift run."""
    return (
        is_plain(tensor, types)
        and not is_in_dispatch_mode()
        and not flushes_subnormals()
        and not _offends_autocast(tensor)
        # A checked index means a wait, which a graph cannot hold.
        and not (tensor.is_cuda and torch.cuda.is_current_stream_capturing())
    )


def has_nan(tensor: Array) -> bool:
    return bool(tensor.is_floating_point() and tensor.amax().isnan())


def has_negative_zero(tensor: Array) -> bool:
    """The bits of -0.0 are those of the least integer of the same width."""
    if not tensor.is_floating_point():
        return False
    integer = _SAME_WIDTH[tensor.element_size()]
    return bool(tensor.view(integer).amin().item() == torch.iinfo(integer).min)


def is_row_major(tensor: Array) -> bool:
    """Indexing lays its result out like its inputs, and so contiguously if they are all this."""
    strides = tensor.stride()
    return strides[-1] > 0 and all(
        outer > inner or (outer == inner and length == 1)
        for outer, inner, length in zip(strides, strides[1:], tensor.shape[1:], strict=False)
    )


def leading_nones(indices: list[Array]) -> int:
    return next((axis for axis, index in enumerate(indices) if index is not None), len(indices))


def as_slices(index: Array, dim: int, target: Array) -> Array | None:
    """Return the 1-D index, if this one just repeats it over whole slices of the target."""
    if index.dim() != target.dim() or not -index.dim() <= dim < index.dim():
        return None
    dim %= index.dim()
    layout = enumerate(zip(index.shape, index.stride(), target.shape, strict=True))
    if any(axis != dim and (n != whole or (n > 1 and step)) for axis, (n, step, whole) in layout):
        return None
    return index.as_strided((index.shape[dim],), (index.stride(dim),))
