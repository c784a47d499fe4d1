"""Shapes of indices and results. Except in `axis`, a `dim` is not negative."""

import torch
from torch import Tensor


def axis(src: Tensor, dim: int) -> int:
    rank: int = src.dim()
    if dim < -rank or dim >= rank:
        raise IndexError(f"dim is {dim}, but src has {rank} dimensions")
    return dim % rank


def last_axis(src: Tensor, index: Tensor) -> int:
    """Return the dimension that a sorted index, or an indptr, runs along."""
    rank: int = index.dim()
    if rank == 0 or rank > src.dim():
        raise RuntimeError(f"index or indptr has {rank} dimensions, but src has {src.dim()}")
    return rank - 1


def resized(shape: list[int], dim: int, length: int) -> list[int]:
    sizes = list(shape)
    sizes[dim] = length
    return sizes


def expanded(index: Tensor, shape: list[int], dim: int) -> Tensor:
    rank = index.dim()
    for _ in range(dim + 1 if rank == 1 else rank, len(shape)):
        index = index.unsqueeze(-1)
    return index.expand(shape)


def compact(index: Tensor, dim: int) -> Tensor:
    """Undo any expansion, except along `dim`."""
    for other in range(index.dim()):
        if other != dim and index.stride(other) == 0 and index.size(other) > 1:
            index = index.narrow(other, 0, 1)
    return index


def segment_count(index: Tensor, dim: int, out: Tensor | None, dim_size: int | None) -> int:
    if out is not None:
        dim_size = out.size(dim)
    if dim_size is not None:
        # Programs also pass 0-d tensors. To torch.jit.trace, every length is one.
        is_tensor = isinstance(dim_size, Tensor) and not torch.jit.is_tracing()
        return int(dim_size) if is_tensor else dim_size
    if index.numel() == 0:
        return 0
    return int((compact(index, dim) if index.dim() > 1 else index).max()) + 1


def check_out(out: Tensor, result: Tensor) -> None:
    """Unchecked, `result` would be broadcast or cast."""
    if out.shape != result.shape:
        raise RuntimeError(f"out has shape {list(out.shape)}, not {list(result.shape)}")
    if out.dtype != result.dtype or out.device != result.device:
        raise RuntimeError("out must have the type and the device of src")


def delivered(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result
    check_out(out, result)
    return out.copy_(result)
