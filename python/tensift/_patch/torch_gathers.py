"""PyTorch's kernels that read by index. Each returns None for a call that it leaves."""

import os
from typing import Any

from tensift._patch.gate import Route
from tensift._patch.torch_values import (
    INDICES,
    MASKS,
    REALS,
    as_slices,
    can_take,
    compute,
    is_outermost,
    is_plain,
    is_row_major,
    leading_nones,
    size_at,
    size_of,
    slice_bytes,
)
from tensift._types import Array

# From this size, malloc maps every block afresh, and its pages have to be faulted in.
_ALWAYS_MAPPED = 32 << 20
_ONLY_OUR_PAGES_ARE_HUGE = (
    os.environ.get("THP_MEM_ALLOC_ENABLE") != "1"
    and os.environ.get("NUMPY_MADVISE_HUGEPAGE") != "0"
)


def _index_by_mask(x: Array, axis: int, mask: Array) -> Any:
    end = axis + mask.dim()
    if mask.shape != x.shape[axis:end]:
        return None
    if mask.dim() == x.dim():
        return compute("masked_select", x, mask)
    slices = x.view(*x.shape[:axis], -1, *x.shape[end:])
    kept = compute("compress", mask.reshape(-1), slices, axis)
    return kept if kept.numel() else None  # empty results have odd strides


def index(x: Array, indices: list[Array]) -> Any:
    """`x[i]`, `x[:, i]` and so on, with one tensor of integers or bools."""
    axis = leading_nones(indices)
    if axis != len(indices) - 1 or not can_take(x, REALS) or not is_row_major(x):
        return None
    chosen = indices[axis]
    if is_plain(chosen, MASKS):
        return _index_by_mask(x, axis, chosen)
    if not is_plain(chosen, INDICES) or not is_row_major(chosen):
        return None
    return compute("gather", x, chosen, axis, wrap_negative=True)


def index_select(x: Array, dim: int, index: Array) -> Any:
    if not can_take(x, REALS) or not is_plain(index, INDICES) or index.dim() != 1:
        return None
    return compute("gather", x, index, dim)


def gather(x: Array, dim: int, index: Array, *, sparse_grad: bool = False) -> Any:
    if not can_take(x, REALS) or not is_plain(index, INDICES):
        return None
    slices = as_slices(index, dim, x)
    if slices is not None:
        return compute("gather", x, slices, dim)
    return compute("gather_elements", x, index, dim)


def _saves_faults(x: Array, elements: int) -> bool:
    """Both copy long slices at the memory's speed."""
    is_mapped = elements * x.element_size() >= _ALWAYS_MAPPED
    return _ONLY_OUR_PAGES_ARE_HUGE and is_mapped and x.is_contiguous()


def _elements_of_slices(x: Array, dim: int, index: Array) -> int:
    return int(index.numel() * x.numel() // max(x.shape[dim], 1))


def _size_of_index(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    x, indices = args
    return size_of(x if indices[0] is None else indices[0])


def _index_gains(x: Array, indices: list[Array]) -> bool:
    dim, chosen = len(indices) - 1, indices[-1]
    if chosen is None or leading_nones(indices) != dim:
        return False
    if chosen.dtype in MASKS:
        return dim == 0 or (x.numel() >= 2**16 and slice_bytes(x, dim) <= 32)
    return slice_bytes(x, dim) <= 256 or _saves_faults(x, _elements_of_slices(x, dim, chosen))


def _index_select_gains(x: Array, dim: int, index: Array) -> bool:
    """PyTorch has a quick loop for single elements, and copies long rows as quickly as tensift."""
    is_short = x.element_size() < slice_bytes(x, dim) <= 16
    return is_outermost(x, dim) and (
        is_short or _saves_faults(x, _elements_of_slices(x, dim, index))
    )


def _gather_gains(x: Array, dim: int, index: Array, **_: Any) -> bool:
    if is_outermost(x, dim) and slice_bytes(x, dim) <= 16:
        return bool(x.dim() == 1 or index.numel() >= 2**18)
    return index.stride()[-1] == 0 and _saves_faults(x, index.numel())


ROUTES = {
    # PyTorch's own kernel calls `nonzero` for a mask, and so gains as much on a sparse one.
    "index.Tensor": Route(
        "index", index, _size_of_index, 2**14, _index_gains, saves=1, result_size=size_of
    ),
    "index_select": Route(
        "index_select", index_select, size_at(2), 2**14, _index_select_gains, saves=1
    ),
    "gather": Route("gather", gather, size_at(2), 2**15, _gather_gains, saves=0.3),
}
