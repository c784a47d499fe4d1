"""The logarithm of a segment's sum of exponentials."""

import torch
from torch import Tensor

from tensift.torch_scatter import _composed, _kernels
from tensift.torch_scatter._shapes import axis, check_out, segment_count


def check_float(src: Tensor) -> None:
    if not src.is_floating_point():
        raise ValueError("src must have a floating-point type")


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """It skips NaNs. An old value of `out` is one more term; without one, no terms give 0."""
    check_float(src)
    dim = axis(src, dim)
    size = segment_count(index, dim, out, dim_size)
    # Apart from `eps`, the result does not depend on the shift.
    terms = src if eps > 1e-12 and out is None else src.detach()
    tops = _kernels.extreme(terms, index, dim, size, False, "max", True, False)[0]
    sums = _composed.exponential_total(src, tops, index, dim)
    if out is None:
        return ((sums + eps).log() + tops).nan_to_num(neginf=0.0)
    check_out(out, sums)
    old = out.clone()
    logs = (sums + (old - tops).exp() + eps).log() + tops
    return out.copy_(torch.where(logs.isfinite(), logs, old))
