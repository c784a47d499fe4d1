"""Reductions by an index in any order."""

import torch
from torch import Tensor

from tensift.torch_scatter import _composed, _kernels
from tensift.torch_scatter._shapes import axis, check_out, expanded, resized, segment_count


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Add each element of `src` to the place along `dim` that `index` names."""
    dim = axis(src, dim)
    if out is None:
        return _kernels.total(src, index, dim, segment_count(index, dim, None, dim_size), False)
    # Summing apart takes a pass over `out`, and PyTorch accepts an `out` with room to spare.
    is_alike = out.dtype == src.dtype and list(out.shape) == resized(src.shape, dim, out.size(dim))
    is_large = src.numel() >= max(4 * out.numel(), 32768)
    if is_alike and src.is_cpu and (is_large or src.element_size() == 2):
        return out.add_(_kernels.total(src, index, dim, out.size(dim), False))
    return out.scatter_add_(dim, expanded(index, src.shape, dim), src)


def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Another name for `scatter_sum`."""
    return scatter_sum(src, index, dim, out, dim_size)


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Multiply the terms of each segment. An empty one gives 1."""
    dim = axis(src, dim)
    products = _composed.product(src, index, dim, segment_count(index, dim, out, dim_size))
    if out is None:
        return products
    check_out(out, products)
    return out.copy_(products * out.detach().clone())


def rounded_mean(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, rounding: str
) -> Tensor:
    """The old values of `out` join the sums, but not the counts."""
    size = segment_count(index, dim, out, dim_size)
    if out is None:
        return _kernels.mean(src, index, dim, size, False, rounding)
    terms = _kernels.counts(src, index, dim, size, False)
    return _kernels.divide(scatter_sum(src, index, dim, out), terms, rounding)


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Average the terms of each segment. Integers are rounded down."""
    return rounded_mean(src, index, axis(src, dim), out, dim_size, "floor")


def _extreme(
    src: Tensor,
    index: Tensor,
    dim: int,
    out: Tensor | None,
    dim_size: int | None,
    reduce: str,
    with_places: bool,
) -> list[Tensor]:
    """A term must beat the old value of `out`, which then gets no gradient either way."""
    dim = axis(src, dim)
    size = segment_count(index, dim, out, dim_size)
    found = _kernels.extreme(src, index, dim, size, False, reduce, out is not None, with_places)
    if out is None:
        return found
    values, old = found[0], out.detach()
    check_out(out, values)
    has_won = values > old if reduce == "max" else values < old
    places = [torch.where(has_won, each, src.size(dim)) for each in found[1:]]
    return [out.copy_(torch.where(has_won, values, old))] + places  # noqa: RUF005 (TorchScript)


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Return each segment's least term and its place. No term gives 0 and the length."""
    values, places = _extreme(src, index, dim, out, dim_size, "min", True)
    return values, places


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Return each segment's greatest term and its place. No term gives 0 and the length."""
    values, places = _extreme(src, index, dim, out, dim_size, "max", True)
    return values, places


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the elements of `src` that share an index, by "sum", "mul", "mean", "min" or "max"."""
    if reduce in ("sum", "add"):
        return scatter_sum(src, index, dim, out, dim_size)
    if reduce == "mean":
        return scatter_mean(src, index, dim, out, dim_size)
    if reduce in ("min", "max"):
        return _extreme(src, index, dim, out, dim_size, reduce, False)[0]
    if reduce == "mul":
        return scatter_mul(src, index, dim, out, dim_size)
    raise ValueError(f"reduce must be sum, add, mul, mean, min or max, not {reduce}")
