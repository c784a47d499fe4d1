"""PyTorch's kernels that select and dedupe. Each returns None for a call that it leaves."""

from typing import Any

import torch

from tensift._patch.gate import Route
from tensift._patch.torch_values import (
    INTEGERS,
    MASKS,
    NUMBERS,
    REALS,
    can_take,
    compute,
    has_nan,
    has_negative_zero,
    is_plain,
    size_at,
)
from tensift._types import Array


def nonzero(x: Array) -> Any:
    """PyTorch's result is column-major, and compiled code relies on that."""
    if not can_take(x, REALS):
        return None
    found = compute("nonzero", x)
    rank, count = found.shape
    return found.as_strided((count, rank), (1, count))


def masked_select(x: Array, mask: Array) -> Any:
    if not can_take(x, REALS) or not is_plain(mask, MASKS):
        return None
    return compute("masked_select", x, mask)


def _groups(x: Array, order: str, inverse: bool, counts: bool, dim: int | None) -> Any:
    """Return all three results, with an empty tensor for any that is not wanted."""
    if not can_take(x, REALS):
        return None
    # PyTorch's sort decides which zero stands for both, and how NaNs are numbered.
    if (order == "sorted" or dim is not None) and (has_negative_zero(x) or has_nan(x)):
        return None
    if dim is not None and x.is_cpu:
        inverse = counts = True  # as its kernel does, asked or not
    items, axis = (x, None) if dim is None else (x.movedim(dim, 0), 0)
    results = compute("unique", items, False, inverse, counts, axis, equal_nan=False, order=order)
    values, *rest = results if inverse or counts else (results,)
    return (
        values if dim is None else values.movedim(0, dim),
        rest[0] if inverse else x.new_empty(0, dtype=torch.int64),
        rest[-1] if counts else x.new_empty(0, dtype=torch.int64),
    )


def unique(x: Array, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    """PyTorch sorts, asked or not."""
    return _groups(x, "sorted", inverse, counts, None)


def unique_dim(
    x: Array, dim: int, sorted: bool = True, inverse: bool = False, counts: bool = False
) -> Any:
    return _groups(x, "sorted", inverse, counts, dim)


def unique_consecutive(
    x: Array, inverse: bool = False, counts: bool = False, dim: int | None = None
) -> Any:
    is_flat = x.dim() == 1 and dim == 0
    return _groups(x, "consecutive", inverse, counts, None if is_flat else dim)


def isin(x: Array, keys: Array, *, assume_unique: bool = False, invert: bool = False) -> Any:
    """A false `assume_unique` has results of its own, and a common float type may round."""
    if assume_unique or not can_take(x, NUMBERS):
        return None
    if not is_plain(keys, INTEGERS if x.dtype in INTEGERS else (x.dtype,)):
        return None
    if keys.dim() > 1 and not keys.is_contiguous():
        return None  # an error, if there are few
    return compute("isin", x, keys, invert=invert)


def _rank_again(lines: Array, tied: Array, results: list[Array], largest: bool) -> None:
    """Put PyTorch's own results into the lines at these coordinates. Its `out=` is not patched."""
    own = lines.new_empty(0), tied.new_empty(0)
    torch.topk(compute("gather_nd", lines, tied), results[0].shape[-1], -1, largest, out=own)
    for result, updates in zip(results, own, strict=True):
        compute("scatter_nd", tied, updates, base=result.data, inplace=True)


def topk(
    x: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True, *, any_ties: bool
) -> Any:
    """To PyTorch a NaN is the largest value, and to tensift it is the last choice either way."""
    if not sorted or k <= 0 or not can_take(x, NUMBERS) or (largest and has_nan(x)):
        return None
    # The next value after the k shows a tie for the last place.
    count = k if any_ties or k >= x.shape[dim] else k + 1
    found = compute("top_k", x, count, axis=dim, mode="largest" if largest else "smallest")
    if any_ties:
        return tuple(found)
    ranked = found[0].movedim(dim, -1)
    is_strict = (torch.gt if largest else torch.lt)(ranked[..., :-1], ranked[..., 1:]).all(-1)
    results = [
        each.narrow(dim, 0, k).clone(memory_format=torch.contiguous_format) for each in found
    ]
    if not is_strict.all():
        tied = compute("argwhere", ~is_strict)
        # A GPU's choice among ties depends on the number of lines.
        if not x.is_cpu or 2 * len(tied) > is_strict.numel():
            return None
        _rank_again(x.movedim(dim, -1), tied, [each.movedim(dim, -1) for each in results], largest)
    return tuple(results)


def _unique_dim_gains(x: Array, dim: int, *_: Any) -> bool:
    """PyTorch's cost is for each slice."""
    return bool(x.shape[dim] >= 256)


def _topk_gains(x: Array, k: int, *_: Any) -> bool:
    return bool(k > 1 and x.element_size() >= 4)


ROUTES = {
    "nonzero": Route("nonzero", nonzero, size_at(0), 2**13),
    "masked_select": Route("masked_select", masked_select, size_at(0), 2**13),
    "_unique2": Route("unique", unique, size_at(0), 2**12),
    "unique_dim": Route("unique", unique_dim, size_at(0), 2**8, _unique_dim_gains),
    "unique_consecutive": Route("unique_consecutive", unique_consecutive, size_at(0)),
    "isin.Tensor_Tensor": Route("isin", isin, size_at(0), 2**12),
    "topk": Route("topk", topk, size_at(0), 2**15, _topk_gains, has_ties=True),
}
