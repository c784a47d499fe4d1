"""PyTorch's gradients of embedding tables. Each returns None for a call that it leaves."""

from typing import Any

import torch

from tensift._patch.gate import Route
from tensift._patch.torch_values import INDICES, can_take, compute, is_plain, size_at
from tensift._types import Array

_FLOATS = (torch.float32, torch.float64)
_SUM, _MEAN = 0, 1


def _without_padding(gradient: Array, padding: int) -> Array:
    if 0 <= padding < len(gradient):
        gradient[padding].zero_()
    return gradient


def embedding_backward(
    grad: Array, indices: Array, rows: int, padding: int, by_frequency: bool
) -> Any:
    if by_frequency or not can_take(grad, _FLOATS) or not is_plain(indices, INDICES):
        return None
    if grad.shape[:-1] != indices.shape:
        return None
    shape = (rows, grad.shape[-1])
    gradient = compute("scatter_nd", indices.unsqueeze(-1), grad, shape, reduce="add")
    return _without_padding(gradient, padding)


def embedding_bag_backward(
    grad: Array,
    indices: Array,
    bags: Array,
    bag_sizes: Array,
    winners: Array,
    rows: int,
    by_frequency: bool,
    mode: int,
    weights: Array | None,
    padding: int = -1,
) -> Any:
    if by_frequency or mode not in (_SUM, _MEAN) or not can_take(grad, _FLOATS):
        return None
    if not all(is_plain(each, INDICES) for each in (indices, bags)):
        return None
    if (grad.dim(), indices.dim()) != (2, 1):
        return None
    if weights is not None and (mode != _SUM or not is_plain(weights, (grad.dtype,))):
        return None
    if mode == _MEAN:
        grad = grad * bag_sizes[: len(grad), None].double().reciprocal().to(grad.dtype)
    # PyTorch's sums start from 0.0, and so are never -0.0. Adding 0.0 turns that into 0.0.
    terms = grad if weights is not None else grad + 0.0
    gradient = compute("segment_reduce", terms, indices, rows, indices=bags, weights=weights)
    return _without_padding(gradient if weights is None else gradient.add_(0.0), padding)


def _backward_gains(grad: Array, *_: Any) -> bool:
    """PyTorch's cost is for each row."""
    return bool(grad.shape[-1] * grad.element_size() <= 256)


def _bag_backward_gains(
    grad: Array, indices: Array, bags: Array, sizes: Array, winners: Array, rows: int, *_: Any
) -> bool:
    """Otherwise most of the time goes on zeroing the table."""
    return 4 * indices.numel() >= rows and _backward_gains(grad)


ROUTES = {
    "_embedding_bag_dense_backward": Route(
        "embedding_bag_backward",
        embedding_bag_backward,
        size_at(1),
        2**12,
        _bag_backward_gains,
        saves=15,
    ),
    "embedding_dense_backward": Route(
        "embedding_backward", embedding_backward, size_at(1), 2**11, _backward_gains, saves=15
    ),
}
