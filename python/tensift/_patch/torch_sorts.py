"""PyTorch's kernels that sort and search. Each returns None for a call that it leaves."""

from functools import cache, partial
from typing import Any

import torch

from tensift._patch.gate import Function, Route
from tensift._patch.torch_values import (
    INTEGERS,
    NUMBERS,
    can_take,
    compute,
    has_nan,
    is_plain,
    size_at,
)
from tensift._types import Array

# From this length, builds with FBGEMM sort a vector of integers upwards with a radix sort.
_RADIX_SORTED = 2**15


def _by_pytorch(rank: Function, lines: Array) -> tuple[Array, Array]:
    """The forms with `out=` are not patched."""
    results = lines.new_empty(0), lines.new_empty(0, dtype=torch.int64)
    rank(lines, out=results)
    return results


def _tied_lines(ranked: Array, dim: int, descending: bool) -> Array | None:
    """Return the coordinates of the lines with ties or NaNs, or None if the call must be left."""
    lines = ranked.movedim(dim, -1)
    is_strict = (torch.gt if descending else torch.lt)(lines[..., :-1], lines[..., 1:])
    # `amin` of bytes is far quicker than `all` of bools.
    is_tied = ~is_strict.view(torch.uint8).amin(-1).bool() if is_strict.numel() else None
    if is_tied is None or not is_tied.any():
        return ranked.new_empty(0)
    tied = compute("argwhere", is_tied)
    # A GPU's choice among ties depends on the number of lines.
    return tied if ranked.is_cpu and 2 * len(tied) <= is_tied.numel() else None


def _rank_again(rank: Function, x: Array, dim: int, tied: Array, results: list[Array]) -> None:
    """Put PyTorch's own results into the lines at these coordinates."""
    if len(tied):
        own = _by_pytorch(rank, compute("gather_nd", x.movedim(dim, -1), tied))
        for result, updates in zip(results, own, strict=True):
            compute("scatter_nd", tied, updates, base=result.movedim(dim, -1).data, inplace=True)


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
    tied = _tied_lines(found[0], dim, largest)
    if tied is None:
        return None
    results = [
        each.narrow(dim, 0, k).clone(memory_format=torch.contiguous_format) for each in found
    ]
    _rank_again(partial(torch.topk, k=k, largest=largest), x, dim, tied, results)
    return tuple(results)


@cache
def _has_radix_sort() -> bool:
    """Of PyTorch's unstable sorts, only the radix sort keeps this many ties in order."""
    order = torch.arange(_RADIX_SORTED, device="cpu")
    return bool(torch.equal(_by_pytorch(torch.sort, torch.zeros_like(order))[1], order))


def _is_radix_sorted(x: Array, descending: bool) -> bool:
    is_long_vector = x.dim() == 1 and len(x) >= _RADIX_SORTED
    return is_long_vector and x.dtype in INTEGERS and not descending and _has_radix_sort()


def sort(
    x: Array, *, stable: bool | None, dim: int = -1, descending: bool = False, any_ties: bool
) -> Any:
    if not can_take(x, NUMBERS) or not x.is_cpu or not x.is_contiguous():
        return None
    if descending and has_nan(x):
        return None
    if stable or any_ties or _is_radix_sorted(x, descending):
        order = compute("argsort", x, axis=dim, descending=descending)
        results = [compute("gather_elements", x, order, dim), order]
    else:
        # The values alone are quick to sort, so little is lost if their ties leave the call.
        values = compute("sort", x, axis=dim, descending=descending)
        tied = _tied_lines(values, dim, descending)
        if tied is None:
            return None
        results = [values, compute("argsort", x, axis=dim, descending=descending)]
        _rank_again(partial(torch.sort, descending=descending), x, dim, tied, results)
    return tuple(each.as_strided(x.shape, x.stride()) for each in results)


def searchsorted(
    bounds: Array,
    x: Array,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Array | None = None,
) -> Any:
    """PyTorch warns of strided tensors, and its answer for unsorted bounds follows its steps."""
    if sorter is not None or side not in (None, "right", "right" if right else "left"):
        return None
    if not can_take(x, NUMBERS) or not is_plain(bounds, NUMBERS) or bounds.dim() != 1:
        return None
    if not all(each.is_cpu and each.is_contiguous() for each in (x, bounds)):
        return None
    common = torch.promote_types(x.dtype, bounds.dtype)
    bounds = bounds.to(common)
    if has_nan(bounds) or (bounds[1:] < bounds[:-1]).any():
        return None
    side, dtype = side or ("right" if right else "left"), "int32" if out_int32 else "int64"
    return compute("searchsorted", bounds, x.to(common), side=side, index_dtype=dtype)


def bucketize(x: Array, bounds: Array, **options: Any) -> Any:
    return searchsorted(bounds, x, **options)


def _topk_gains(x: Array, k: int, *_: Any) -> bool:
    return bool(k > 1 and x.element_size() >= 4)


def _sort_gains(x: Array, *, stable: bool | None, dim: int = -1, descending: bool = False) -> bool:
    if _is_radix_sorted(x, descending):
        return bool(x.element_size() >= (4 if torch.get_num_threads() > 1 else 8))
    return bool(x.is_contiguous() and x.shape[dim] >= 8 and (stable or x.numel() >= 2**14))


def _search_gains(bounds: Array, x: Array, **_: Any) -> bool:
    """PyTorch's cost is for each step of a search. tensift has to check the bounds' order."""
    count, steps = bounds.numel(), x.numel() * bounds.numel().bit_length()
    return bool(bounds.dim() == 1 and count <= 8 * x.numel() and steps >= 400_000)


def _bucketize_gains(x: Array, bounds: Array, **_: Any) -> bool:
    return _search_gains(bounds, x)


ROUTES = {
    "topk": Route("topk", topk, size_at(0), 2**16, _topk_gains, has_ties=True, saves=1),
    "sort.stable": Route("sort", sort, size_at(0), 2**12, _sort_gains, has_ties=True, saves=4),
    "searchsorted.Tensor": Route(
        "searchsorted", searchsorted, size_at(1), 2**14, _search_gains, saves=2
    ),
    "bucketize.Tensor": Route("bucketize", bucketize, size_at(0), 2**14, _bucketize_gains, saves=2),
}
