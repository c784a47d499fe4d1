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


def _groups(x: Array, inverse: bool, counts: bool, dim: int | None) -> Any:
    """Return all three results, with an empty tensor for any that is not wanted."""
    if not can_take(x, REALS):
        return None
    # PyTorch's sort decides which zero stands for both, and how NaNs are numbered.
    if has_negative_zero(x) or has_nan(x):
        return None
    if dim is not None and x.is_cpu:
        inverse = counts = True  # as its kernel does, asked or not
    items, axis = (x, None) if dim is None else (x.movedim(dim, 0), 0)
    results = compute("unique", items, False, inverse, counts, axis, equal_nan=False)
    values, *rest = results if inverse or counts else (results,)
    return (
        values if dim is None else values.movedim(0, dim),
        rest[0] if inverse else x.new_empty(0, dtype=torch.int64),
        rest[-1] if counts else x.new_empty(0, dtype=torch.int64),
    )


def unique(x: Array, sorted: bool = True, inverse: bool = False, counts: bool = False) -> Any:
    """PyTorch sorts, asked or not."""
    return _groups(x, inverse, counts, None)


def unique_dim(
    x: Array, dim: int, sorted: bool = True, inverse: bool = False, counts: bool = False
) -> Any:
    return _groups(x, inverse, counts, dim)


def isin(x: Array, keys: Array, *, assume_unique: bool = False, invert: bool = False) -> Any:
    """An untrue promise of `assume_unique` changes the result. A common float type may round."""
    if assume_unique or not can_take(x, NUMBERS):
        return None
    if not is_plain(keys, INTEGERS if x.dtype in INTEGERS else (x.dtype,)):
        return None
    if keys.dim() > 1 and not keys.is_contiguous():
        return None  # an error, if there are few
    return compute("isin", x, keys, invert=invert)


def _unique_dim_gains(x: Array, dim: int, *_: Any) -> bool:
    """PyTorch's cost is for each slice."""
    return bool(x.shape[dim] >= 256)


ROUTES = {
    "nonzero": Route("nonzero", nonzero, size_at(0), 2**13, saves=0.4),
    "masked_select": Route("masked_select", masked_select, size_at(0), 2**13, saves=0.8),
    "_unique2": Route("unique", unique, size_at(0), 2**12, saves=3),
    "unique_dim": Route("unique", unique_dim, size_at(0), 2**8, _unique_dim_gains, saves=3),
    "isin.Tensor_Tensor": Route("isin", isin, size_at(0), 2**12, saves=3),
}
