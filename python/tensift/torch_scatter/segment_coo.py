"""Reductions by a sorted index, along its last dimension. They are scatters by another name."""

from torch import Tensor

from tensift.torch_scatter import _kernels
from tensift.torch_scatter._shapes import delivered, last_axis
from tensift.torch_scatter.scatter import (
    rounded_mean,
    scatter,
    scatter_max,
    scatter_min,
    scatter_sum,
)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """As `scatter_sum`."""
    return scatter_sum(src, index, last_axis(src, index), out, dim_size)


def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Another name for `segment_sum_coo`."""
    return segment_sum_coo(src, index, out, dim_size)


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """As `scatter_mean`, but integers are rounded towards zero."""
    return rounded_mean(src, index, last_axis(src, index), out, dim_size, "trunc")


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """As `scatter_min`."""
    return scatter_min(src, index, last_axis(src, index), out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """As `scatter_max`."""
    return scatter_max(src, index, last_axis(src, index), out, dim_size)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the elements of `src` that share an index, by "sum", "mean", "min" or "max"."""
    if reduce == "mean":
        return segment_mean_coo(src, index, out, dim_size)
    if reduce in ("sum", "add", "min", "max"):
        return scatter(src, index, last_axis(src, index), out, dim_size, reduce)
    raise ValueError(f"reduce must be sum, add, mean, min or max, not {reduce}")


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Give each term the row of `src` that its index names."""
    dim = last_axis(src, index)
    return delivered(_kernels.gather(src, index, dim, index.size(dim), False), out)
