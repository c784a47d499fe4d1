"""A segment's standard deviation."""

from torch import Tensor

from tensift.torch_scatter import _composed, _kernels
from tensift.torch_scatter._shapes import axis, check_out, segment_count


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
    squares = _composed.squared_deviations(src, index, terms.clamp(min=1), dim)
    if out is not None:
        check_out(out, squares)
        squares = out.add_(squares)
    freedom = (terms - 1 if unbiased else terms).clamp(min=1).to(squares.dtype)
    return (squares / (freedom + 1e-6)).sqrt()
