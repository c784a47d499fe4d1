"""The rule by which an index lines up with the terms."""

from torch import Tensor

from tensift.torch_scatter._shapes import expanded


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """Expand `src` to the shape of `other`. A 1-D `src` lies along `dim`; others lead the shape."""
    return expanded(src, other.shape, dim + other.dim() if dim < 0 else dim)
