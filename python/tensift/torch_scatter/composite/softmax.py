"""The softmax within each segment."""

from torch import Tensor

from tensift.torch_scatter import _composed
from tensift.torch_scatter._shapes import axis, segment_count
from tensift.torch_scatter.composite.logsumexp import check_float


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """Normalise the exponentials of the terms that share an index."""
    check_float(src)
    dim = axis(src, dim)
    return _composed.softmax(src, index, dim, segment_count(index, dim, None, dim_size), False, 0.0)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The softmax's logarithm. `eps` is added to each sum, whose greatest term is 1."""
    check_float(src)
    dim = axis(src, dim)
    return _composed.softmax(src, index, dim, segment_count(index, dim, None, dim_size), True, eps)
