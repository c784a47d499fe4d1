"""PyTorch Geometric's scatter, segment, softmax, spmm and gcn_norm, with their parameters there."""

import math
from typing import Any

import torch

from tensift import _core
from tensift._patch.gate import Route
from tensift._patch.pyg_deferred import Deferred
from tensift._patch.pyg_values import (
    FLOATS,
    as_index,
    has_rows,
    is_data,
    is_edge_list,
    is_first,
    is_tracked,
    is_unobserved,
    run,
)
from tensift._patch.torch_values import has_negative_zero, size_at, size_of
from tensift._types import Array

_SUMS = {"sum": "add", "add": "add", "mean": "mean"}
_EXTREMES = {"min": "min", "max": "max", "amin": "min", "amax": "max"}
_NOT_IN_SEGMENT = ("add", "amin", "amax")
_FLOWS = {"source_to_target": 1, "target_to_source": 0}  # the row that holds the targets


def _is_finite(data: Array) -> bool:
    """PyTorch Geometric's several ways to a maximum each treat NaN and infinities differently."""
    return all(math.isfinite(each.item()) for each in data.detach().aminmax())


def _segment_reduce(data: Array, reduce: str, **arguments: Any) -> Array:
    """PyTorch starts a sum from 0.0, so terms of -0.0 do not give -0.0, whose inverse is -inf."""
    result = run(_core.segment_reduce, data, reduce=reduce, **arguments)
    if reduce not in _EXTREMES:
        result.detach().add_(0)
    return result


def _reduced(src: Any, reduce: str, any_ties: bool, **segments: Any) -> Array | None:
    is_deferred = type(src) is Deferred
    if not (is_deferred or (is_data(src) and is_unobserved(src))):
        return None
    if reduce in _EXTREMES:
        data = src._rows.x if is_deferred else src
        # PyTorch shares a gradient among ties.
        if (is_deferred and src._weights is not None) or (is_tracked(data) and not any_ties):
            return None
        if not _is_finite(data) or has_negative_zero(data.detach()):
            return None
    how = _SUMS.get(reduce) or _EXTREMES.get(reduce)
    if not how or not (terms := src._terms() if is_deferred else {"data": src}):
        return None
    result = _segment_reduce(**terms, **segments, reduce=how)
    return result if result.shape[1:] == src.shape[1:] else result.view(-1, *src.shape[1:])


def _is_count(count: object) -> bool:
    return count is None or type(count) is int


def scatter(
    src: Any, index: Array, dim: int, dim_size: int | None, reduce: str, *, any_ties: bool
) -> Array | None:
    ids = as_index(index)
    if ids is None or not is_first(dim, src.ndim) or not _is_count(dim_size):
        return None
    return _reduced(src, reduce, any_ties, ids=ids, num_segments=dim_size)


def segment(src: Any, ptr: Array, reduce: str, *, any_ties: bool) -> Array | None:
    offsets = as_index(ptr)
    if offsets is None or len(offsets) < 2 or offsets[0] != 0 or reduce in _NOT_IN_SEGMENT:
        return None
    return _reduced(src, reduce, any_ties, offsets=offsets)


def softmax(src: Array, index: Array, ptr: Array, num_nodes: int | None, dim: int) -> Array | None:
    if not (is_data(src) and is_unobserved(src) and is_first(dim, src.ndim)):
        return None
    groups = as_index(index if ptr is None else ptr)
    if groups is None or not src.is_contiguous() or not _is_count(num_nodes):
        return None
    if not _is_finite(src):
        return None
    if ptr is None:
        result = run(_core.segment_softmax, src, groups, num_nodes)
    elif groups[0] == 0:
        result = run(_core.segment_softmax, src, offsets=groups)
    else:
        return None
    # The backward pass reads the result, which a program is free to change in place.
    return result.clone() if result.requires_grad else result


def spmm(src: Array, other: Array, reduce: str) -> Array | None:
    """Other layouts warn, and autocast would make the product 16-bit."""
    how = _SUMS.get(reduce)
    if not (how and is_data(other) and is_unobserved(other)) or torch.is_autocast_enabled("cpu"):
        return None
    if src.requires_grad or src.dim() != 2 or other.dim() != 2 or src.shape[1] != len(other):
        return None
    weights = src.values()
    if not is_data(weights) or weights.dim() != 1 or weights.dtype != other.dtype:
        return None
    lists = {"offsets": src.crow_indices(), "indices": src.col_indices()}
    return _segment_reduce(other, how, **lists, weights=weights)


def gcn_norm(
    edge_index: Array,
    edge_weight: Array,
    num_nodes: int | None,
    improved: bool,
    add_self_loops: bool,
    flow: str,
    dtype: Any,
) -> tuple[Array, Array] | None:
    """A graph without weights needs no array of ones, and usually has no loops to drop."""
    dtype = torch.get_default_dtype() if dtype is None else dtype
    if edge_weight is not None or improved or type(num_nodes) is not int or flow not in _FLOWS:
        return None
    if not (is_edge_list(edge_index) and is_unobserved(edge_index) and dtype in FLOATS):
        return None
    count, ends = edge_index.shape[1], edge_index.unbind()
    if add_self_loops:
        is_kept, loops = ends[0] != ends[1], torch.arange(num_nodes)
        if is_kept.count_nonzero() < count:
            ends = [run(_core.compress, is_kept, each) for each in ends]
        edge_index = loops.new_empty((2, len(ends[0]) + num_nodes))
        ends = [torch.cat([ends[row], loops], out=edge_index[row]) for row in (0, 1)]
    targets = ends[_FLOWS[flow]]
    degrees = run(_core.segment_reduce, targets, targets, num_nodes, reduce="count")
    scales = degrees.to(dtype).pow_(-0.5)
    scales.masked_fill_(scales == math.inf, 0)
    return edge_index, scales.index_select(0, ends[0]).mul_(scales.index_select(0, ends[1]))


def _product_size(args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    src, other, _ = args
    if size_of(src) < 0 or size_of(other) < 0 or src.layout is not torch.sparse_csr:
        return -1
    return int(src.col_indices().numel() * other.shape[-1])


def _has_rows(src: Array, *rest: Any) -> bool:
    return has_rows(src)


def _has_no_weights(edge_index: Array, edge_weight: Array, *rest: Any) -> bool:
    return edge_weight is None and edge_index.layout is torch.strided


def _has_gradient(src: Array, other: Array, *rest: Any) -> bool:
    """Only PyTorch's backward pass, which transposes the matrix, is slow."""
    return is_tracked(other)


ROUTES = (
    Route("pyg.scatter", scatter, size_at(0), 2**21, _has_rows, has_ties=True, saves=0.1),
    Route("pyg.segment", segment, size_at(0), 2**16, _has_rows, has_ties=True, saves=0.3),
    Route("pyg.softmax", softmax, size_at(0), 2**11, saves=2),
    Route("pyg.spmm", spmm, _product_size, 2**14, _has_gradient, saves=0.5),
    Route("pyg.gcn_norm", gcn_norm, size_at(0), 2**13, _has_no_weights, saves=1),
)
