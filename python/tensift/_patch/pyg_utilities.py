"""PyTorch Geometric's scatter, segment, softmax and spmm. Each has its signature there."""

import math
from typing import Any

import torch

from tensift import _core
from tensift._patch.gate import Route
from tensift._patch.pyg_deferred import Deferred
from tensift._patch.pyg_values import as_index, is_data, is_first, is_tracked, is_unobserved, run
from tensift._patch.torch_values import has_negative_zero, size_of
from tensift._types import Array

_SUMS = {"sum": "add", "mean": "mean"}
_EXTREMES = {"min": "min", "max": "max", "amin": "min", "amax": "max"}


def _has_one_extreme(data: Array) -> bool:
    """The reductions of PyTorch and torch_scatter each treat NaN, infinities and -0.0 their way."""
    data = data.detach()
    return all(map(math.isfinite, data.aminmax())) and not has_negative_zero(data)


def _reduced(src: Any, reduce: str, any_ties: bool, **segments: Any) -> Array | None:
    is_deferred = type(src) is Deferred
    if not (is_deferred or (is_data(src) and is_unobserved(src))):
        return None
    if reduce in _EXTREMES:
        data = src._rows.x if is_deferred else src
        # PyTorch shares a gradient among ties.
        if (is_deferred and src._weights is not None) or (is_tracked(data) and not any_ties):
            return None
        if not _has_one_extreme(data):
            return None
    how = _SUMS.get(reduce) or _EXTREMES.get(reduce)
    terms = how and (src._terms() if is_deferred else {"data": src})
    if not terms:
        return None
    result = run(_core.segment_reduce, **terms, **segments, reduce=how)
    return result if result.shape[1:] == src.shape[1:] else result.view(-1, *src.shape[1:])


def _is_count(count: object) -> bool:
    return count is None or type(count) is int


def scatter(
    src: Any,
    index: Array,
    dim: int = 0,
    dim_size: int | None = None,
    reduce: str = "sum",
    *,
    any_ties: bool,
) -> Array | None:
    ids = as_index(index)
    if ids is None or not is_first(dim, src.ndim) or not _is_count(dim_size):
        return None
    reduce = "sum" if reduce == "add" else reduce
    return _reduced(src, reduce, any_ties, ids=ids, num_segments=dim_size)


def segment(src: Any, ptr: Array, reduce: str = "sum", *, any_ties: bool) -> Array | None:
    offsets = as_index(ptr)
    if offsets is None or len(offsets) < 2 or offsets[0] != 0 or reduce in ("amin", "amax"):
        return None
    return _reduced(src, reduce, any_ties, offsets=offsets)


def softmax(
    src: Array,
    index: Array = None,
    ptr: Array = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Array | None:
    if not (is_data(src) and is_unobserved(src) and is_first(dim, src.ndim)):
        return None
    groups = as_index(index if ptr is None else ptr)
    if groups is None or not src.is_contiguous() or not _is_count(num_nodes):
        return None
    # A segment of nothing but -inf is NaN there, and 0 here.
    if not src.detach().amin().item() > -math.inf:
        return None
    if ptr is None:
        result = run(_core.segment_softmax, src, groups, num_nodes)
    elif groups[0] == 0:
        result = run(_core.segment_softmax, src, offsets=groups)
    else:
        return None
    # The backward pass reads the result, which a program is free to change in place.
    return result.clone() if result.requires_grad else result


def spmm(src: Array, other: Array, reduce: str = "sum") -> Array | None:
    """Other layouts warn, and autocast would make the product 16-bit."""
    how = _SUMS.get("sum" if reduce == "add" else reduce)
    if not (how and is_data(other) and is_unobserved(other)) or torch.is_autocast_enabled("cpu"):
        return None
    if src.requires_grad or src.dim() != 2 or other.dim() != 2 or src.shape[1] != len(other):
        return None
    weights = src.values()
    if not is_data(weights) or weights.dim() != 1 or weights.dtype != other.dtype:
        return None
    lists = {"offsets": src.crow_indices(), "indices": src.col_indices()}
    return run(_core.segment_reduce, other, **lists, weights=weights, reduce=how)


def _source_size(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    return size_of(args[0] if args else kwargs.get("src"))


def _product_size(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    src: Any = args[0] if args else kwargs.get("src")
    other: Any = args[1] if len(args) > 1 else kwargs.get("other")
    if size_of(src) < 0 or size_of(other) < 0 or src.layout is not torch.sparse_csr:
        return -1
    return int(src.col_indices().numel() * other.shape[-1])


def _has_rows(src: Array, *args: Any, **kwargs: Any) -> bool:
    """PyTorch is as quick at single numbers."""
    return bool(src.numel() > len(src))


def _has_gradient(src: Array, other: Array, *args: Any, **kwargs: Any) -> bool:
    """Only PyTorch's backward pass, which transposes the matrix, is slow."""
    return is_tracked(other)


ROUTES = (
    Route("pyg.scatter", scatter, _source_size, 2**15, _has_rows, has_ties=True),
    Route("pyg.segment", segment, _source_size, 2**16, _has_rows, has_ties=True),
    Route("pyg.softmax", softmax, _source_size, saves=5),
    Route("pyg.spmm", spmm, _product_size, 2**12, _has_gradient),
)
