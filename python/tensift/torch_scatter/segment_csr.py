"""Reductions between the offsets along the last dimension of `indptr`. They overwrite `out`."""

import torch
from torch import Tensor

from tensift.torch_scatter import _kernels
from tensift.torch_scatter._shapes import check_out, delivered, expanded, last_axis, resized


def _read(src: Tensor, indptr: Tensor) -> tuple[Tensor, int, int]:
    """Return the offsets, their dimension, and the number of segments."""
    dim = last_axis(src, indptr)
    size = indptr.size(dim) - 1
    if size < 0:
        return indptr.new_zeros(resized(indptr.shape, dim, 1)), dim, 0
    return indptr, dim, size


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Sum the terms from each offset up to the next."""
    indptr, dim, size = _read(src, indptr)
    return delivered(_kernels.total(src, indptr, dim, size, True), out)


def segment_add_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Another name for `segment_sum_csr`."""
    return segment_sum_csr(src, indptr, out)


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Average the terms of each segment. Integers are rounded towards zero."""
    indptr, dim, size = _read(src, indptr)
    return delivered(_kernels.mean(src, indptr, dim, size, True, "trunc"), out)


def _extreme(src: Tensor, indptr: Tensor, reduce: str, with_places: bool) -> list[Tensor]:
    indptr, dim, size = _read(src, indptr)
    return _kernels.extreme(src, indptr, dim, size, True, reduce, False, with_places)


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return each segment's least term and its place. No term gives 0 and the length."""
    values, places = _extreme(src, indptr, "min", True)
    return delivered(values, out), places


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return each segment's greatest term and its place. No term gives 0 and the length."""
    values, places = _extreme(src, indptr, "max", True)
    return delivered(values, out), places


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduce the terms from each offset up to the next, by "sum", "mean", "min" or "max"."""
    if reduce in ("sum", "add"):
        return segment_sum_csr(src, indptr, out)
    if reduce == "mean":
        return segment_mean_csr(src, indptr, out)
    if reduce in ("min", "max"):
        return delivered(_extreme(src, indptr, reduce, False)[0], out)
    raise ValueError(f"reduce must be sum, add, mean, min or max, not {reduce}")


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Give each term its segment's row of `src`. A term in no segment gets 0, or stays as it is."""
    indptr, dim, size = _read(src, indptr)
    if size != src.size(dim):
        raise RuntimeError(f"indptr has {size} segments, but src has {src.size(dim)} rows")
    if out is None:
        length = int(indptr.max()) if indptr.numel() > 0 else 0
        return _kernels.gather(src, indptr, dim, length, True)
    rows = _kernels.gather(src, indptr, dim, out.size(dim), True)
    check_out(out, rows)
    places = torch.arange(out.size(dim), device=indptr.device)
    is_covered = (places >= indptr[..., :1]) & (places < indptr[..., -1:])
    return out.copy_(torch.where(expanded(is_covered, out.shape, dim), rows, out.detach()))
