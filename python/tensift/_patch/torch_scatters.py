"""PyTorch's kernels that write by index. Each returns None for a call that it leaves."""

import math
from functools import partial
from typing import Any

import torch

from tensift._frameworks.torch_private import below_version_counts, is_alias_of
from tensift._patch.gate import Function, Route, Write
from tensift._patch.torch_values import (
    INDICES,
    REALS,
    SUMMED,
    as_slices,
    can_take,
    compute,
    has_negative_zero,
    is_outermost,
    is_plain,
    leading_nones,
    size_at,
    slice_bytes,
)
from tensift._types import Array

_REDUCTIONS = {"sum": "add", "prod": "mul", "amin": "min", "amax": "max", "mean": "mean"}


def _write(
    kernel: str, inplace: bool, x: Array, index: Array, updates: Array, **options: Any
) -> Any:
    """The dispatcher advances the version of `x`. Its `data` has a counter of its own."""
    run = partial(compute, kernel, indices=index, updates=updates, inplace=inplace, **options)

    def run_in_place() -> None:
        with below_version_counts():
            run(base=x.data)

    return Write(kernel, run_in_place, x) if inplace else run(base=x)


def index_add(
    inplace: bool, x: Array, dim: int, index: Array, source: Array, *, alpha: Any = None
) -> Any:
    """The dispatcher leaves out an `alpha` of 1."""
    if alpha is not None or not can_take(x, SUMMED) or not is_plain(source, (x.dtype,)):
        return None
    shape = list(x.shape)
    shape[dim] = index.numel()
    if not is_plain(index, INDICES) or index.dim() != 1 or list(source.shape) != shape:
        return None
    return _write("scatter", inplace, x, index, source, axis=dim, reduce="add")


def _keeps_last_write(parts: list[Array], values: Array, shape: tuple[int, ...]) -> bool:
    """PyTorch visits the dimensions of the indices in an order that follows the strides."""
    if values.numel() == 1 or sum(n > 1 for n in parts[0].shape) <= 1:
        return True
    return values.shape == shape and all(each.is_contiguous() for each in (values, *parts))


def index_put(
    x: Array,
    indices: list[Array],
    values: Array,
    accumulate: bool = False,
    unsafe: bool = False,
    *,
    any_ties: bool,
) -> Any:
    """With one tensor of integers on any axis, or several on the first axes."""
    axis = leading_nones(indices)
    parts = indices[axis:]
    if not can_take(x, SUMMED if accumulate else REALS) or values.dtype != x.dtype:
        return None
    if (axis and len(parts) > 1) or not all(is_plain(part, INDICES) for part in parts):
        return None
    if any(is_alias_of(part, x) for part in parts):
        return None  # an error, which a copy would hide
    parts = list(torch.broadcast_tensors(*parts))
    shape = (*x.shape[:axis], *parts[0].shape, *x.shape[axis + len(parts) :])
    if not (accumulate or any_ties or _keeps_last_write(parts, values, shape)):
        return None
    options = {"reduce": "add" if accumulate else None, "wrap_negative": True}
    if len(parts) == 1:
        return _write("scatter", True, x, parts[0], values.expand(shape), axis=axis, **options)
    return _write("scatter_nd", True, x, torch.stack(parts, -1), values.expand(shape), **options)


def scatter(inplace: bool, x: Array, dim: int, index: Array, source: Array, **options: Any) -> Any:
    if not can_take(x, SUMMED if "reduce" in options else REALS):
        return None
    if not is_plain(index, INDICES) or not is_plain(source, (x.dtype,)):
        return None
    if source.shape != index.shape:
        if any(have < need for have, need in zip(source.shape, index.shape, strict=True)):
            return None
        if is_alias_of(source, x):
            return None  # the overlap may lie in the part that is not used
        source = source.as_strided(index.shape, source.stride())
    slices = as_slices(index, dim, x)
    if slices is not None:
        return _write("scatter", inplace, x, slices, source, axis=dim, **options)
    return _write("scatter_elements", inplace, x, index, source, axis=dim, **options)


def scatter_reduce(
    inplace: bool,
    x: Array,
    dim: int,
    index: Array,
    source: Array,
    reduce: str,
    *,
    include_self: bool = True,
) -> Any:
    if reduce not in _REDUCTIONS or not can_take(x, SUMMED):
        return None
    # PyTorch counts a mean's terms in the tensor's own type.
    if reduce == "mean" and (not x.is_floating_point() or index.shape[dim] >= 2**24):
        return None
    # Its vector code keeps the later of two zeros, and a sum without `x` starts from 0.0.
    is_extreme = reduce in ("amin", "amax")
    if (is_extreme or (reduce != "prod" and not include_self)) and has_negative_zero(source):
        return None
    if is_extreme and include_self and has_negative_zero(x):
        return None
    options = {"reduce": _REDUCTIONS[reduce], "include_base": include_self}
    return scatter(inplace, x, dim, index, source, **options)


def _writes_rows(single: float, least_by_width: dict[float, int]) -> Function:
    """The least updates that gain: of single elements, and of rows of up to so many bytes."""

    def gains(x: Array, dim: int, index: Array, source: Array, *_: Any, **__: Any) -> bool:
        if not (is_outermost(x, dim) and source.is_contiguous()):
            return False
        width, count = slice_bytes(x, dim), source.numel()
        if width == x.element_size():
            return bool(count >= single)
        return (index.dim() == 1 or index.stride()[-1] == 0) and any(
            width <= widest and count >= least for widest, least in least_by_width.items()
        )

    return gains


_index_add_gains = _writes_rows(2**17, {16: 2**15, 64: 2**16, 256: 2**18})
_scatter_gains = _writes_rows(math.inf, {math.inf: 2**15})
_scatter_add_gains = _writes_rows(math.inf, {16: 2**15, 64: 2**16, 256: 2**20})
_other_reductions_gain = _writes_rows(2**16, {16: 2**15})


def _scatter_reduce_gains(
    x: Array, dim: int, index: Array, source: Array, reduce: str, **_: Any
) -> bool:
    gains = _scatter_add_gains if reduce == "sum" else _other_reductions_gain
    return bool(gains(x, dim, index, source))


def _index_put_gains(
    x: Array, indices: list[Array], values: Array, accumulate: bool = False, unsafe: bool = False
) -> bool:
    """Several indices have to be stacked, which pays only where PyTorch would add atomically."""
    dim, is_large = leading_nones(indices), values.numel() >= 2**17
    if not x.is_contiguous() or indices[-1] is None or indices[-1].dtype not in INDICES:
        return False
    if dim != len(indices) - 1:
        return is_large and accumulate and x.dtype == torch.float32 and torch.get_num_threads() > 1
    width = slice_bytes(x, dim)
    return width <= 16 or (is_large and (accumulate or width <= 256))


def _both_forms(operator: str, run: Function, updates: int, gains: Function) -> dict[str, Route]:
    name, dot, overload = operator.partition(".")
    return {
        f"{name}{suffix}{dot}{overload}": Route(
            name, partial(run, bool(suffix)), size_at(updates), 2**15, gains, saves=0.2
        )
        for suffix in ("", "_")
    }


ROUTES = {
    "_index_put_impl_": Route(
        "index_put", index_put, size_at(2), 2**15, _index_put_gains, has_ties=True
    ),
    **_both_forms("index_add", index_add, 3, _index_add_gains),
    **_both_forms("scatter.src", scatter, 2, _scatter_gains),
    **_both_forms("scatter_add", partial(scatter, reduce="add"), 2, _scatter_add_gains),
    **_both_forms("scatter_reduce.two", scatter_reduce, 2, _scatter_reduce_gains),
}
