"""A segment's standard deviation."""

from torch import Tensor

from tensift.torch_scatter import _kernels
from tensift.torch_scatter._shapes import axis, segment_count
from tensift.torch_scatter.scatter import scatter_sum


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The squared deviations are added to `out`, and the result is a new tensor."""
    dim = axis(src, dim)
    size = segment_count(index, dim, out, dim_size)
    terms = _kernels.counts(src, index, dim, size, False)
    negated_means = _kernels.total(src, index, dim, size, False) / -terms.clamp(min=1)
    deviations = _kernels.gather(negated_means, index, dim, src.size(dim), False).add_(src)
    squares = scatter_sum(deviations * deviations, index, dim, out, size)
    freedom = (terms - 1 if unbiased else terms).clamp(min=1).to(squares.dtype)
    return (squares / (freedom + 1e-6)).sqrt()
