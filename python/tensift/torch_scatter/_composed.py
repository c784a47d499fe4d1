"""The operators that are built on those of _kernels.py, and take the same arguments."""

import math
from typing import Any

import torch
from torch import Tensor

from tensift import _core
from tensift._frameworks import torch_private as private
from tensift.torch_scatter._kernels import extreme, gather, total
from tensift.torch_scatter._operator import operator
from tensift.torch_scatter._segments import Segments, is_readable


class _Product(torch.autograd.Function):  # type: ignore[misc]
    """tensift's own gradient would differ from torch_scatter's at a factor of 0, and it sorts."""

    @staticmethod
    def forward(ctx: Any, src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
        segments = Segments(src.shape, index, dim, size, False)
        rows = segments.reduce(segments.rows_of(src), reduce="mul", dtype=src.dtype)
        products = segments.restored(rows, size).detach()  # a view could not be changed in place
        ctx.dim = dim
        ctx.save_for_backward(src, index, products)
        return products

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        src, index, products = ctx.saved_tensors
        shares = gather(grad * products, index, ctx.dim, src.shape[ctx.dim], False).div_(src)
        return shares.nan_to_num_(0, math.inf, -math.inf), None, None, None


@operator
def product(src: Tensor, index: Tensor, dim: int, size: int) -> Tensor:
    return _Product.apply(src, index, dim, size)


def _deviations(src: Tensor, index: Tensor, terms: Tensor, dim: int) -> Tensor:
    negated_means = total(src, index, dim, terms.shape[dim], False) / -terms
    return gather(negated_means, index, dim, src.shape[dim], False).add_(src)


class _SquaredDeviations(torch.autograd.Function):  # type: ignore[misc]
    """Deviations sum to zero, so the first derivative need not pass through the means.

    The second does, by way of the second result. `src` is not saved: a program may change it.
    """

    @staticmethod
    def forward(ctx: Any, src: Tensor, index: Tensor, terms: Tensor, dim: int) -> Any:
        deviations = _deviations(src, index, terms, dim)
        ctx.dim = dim
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(index, terms, deviations)
        return total(deviations * deviations, index, dim, terms.shape[dim], False), deviations

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None, second: Tensor | None) -> tuple[Tensor | None, ...]:
        index, terms, deviations = ctx.saved_tensors
        found = None if second is None else _deviations(second, index, terms, ctx.dim)
        if grad is not None:
            slopes = gather(2 * grad, index, ctx.dim, deviations.shape[ctx.dim], False)
            slopes.mul_(deviations)
            found = slopes if found is None else found + slopes
        return found, None, None, None


@operator
def squared_deviations(src: Tensor, index: Tensor, terms: Tensor, dim: int) -> Tensor:
    """Sum the squares of each segment's deviations from its mean. `terms` has the counts."""
    if is_readable(src) and private.forward_level() < 0:  # the function has only a backward pass
        return _SquaredDeviations.apply(src, index, terms, dim)[0]
    deviations = _deviations(src, index, terms, dim)
    return total(deviations * deviations, index, dim, terms.shape[dim], False)


@operator
def softmax(src: Tensor, index: Tensor, dim: int, size: int, log: bool, eps: float) -> Tensor:
    """tensift's softmax has no `eps`, and rules of its own for masked terms, such as -inf."""
    length, limits = src.shape[dim], torch.finfo(src.dtype)
    is_eps_lost = 2 * eps < min(limits.eps, torch.finfo(torch.float32).eps)
    if is_eps_lost and src.numel() and is_readable(src) and src.detach().min().item() > limits.min:
        segments = Segments(src.shape, index, dim, size, False)
        rows = _core.segment_softmax(segments.rows_of(src), segments.ids, segments.count, log=log)
        # The gradient reads the rows, and torch_scatter lets a program change its result in place.
        return segments.restored(rows.clone() if rows.requires_grad else rows, length)
    # Apart from `eps`, the result does not depend on the shift.
    tops = extreme(
        src.detach() if is_eps_lost else src, index, dim, size, False, "max", False, False
    )
    shifted = gather(-tops[0], index, dim, length, False).add_(src)
    if log:
        sums = total(shifted.exp(), index, dim, size, False)
        return gather(-(sums + eps).log(), index, dim, length, False).add_(shifted)
    sums = total(shifted.exp_(), index, dim, size, False)
    return shifted / gather(sums, index, dim, length, False)


@operator
def exponential_total(src: Tensor, tops: Tensor, index: Tensor, dim: int) -> Tensor:
    """Sum exp(term - its segment's top), leaving out the terms for which that is NaN."""
    length, size = src.shape[dim], tops.shape[dim]
    shifted = gather(-tops, index, dim, length, False).add_(src)
    if not is_readable(src) or shifted.detach().sum().isnan():
        shifted = shifted.masked_fill(shifted.isnan(), -math.inf)
    return total(shifted.exp_(), index, dim, size, False)
