"""The sum, mean, min, max and gather, each of which makes a new tensor.

`index` is an indptr if `is_csr`. `dim` is not negative, and `size` is the number of segments.
Exported and scripted programs hold these functions' names and signatures.
"""

import math

import torch
from torch import Tensor

from tensift import _core
from tensift.torch_scatter._operator import operator
from tensift.torch_scatter._segments import Segments, covering_index, is_readable
from tensift.torch_scatter._shapes import compact, expanded, resized

# With fewer elements, recording a gradient in Python costs more than tensift's loops save.
_FEWEST_ELEMENTS = 8192


def _is_small(tensor: Tensor, shape: list[int]) -> bool:
    """A traced call counts as small: compilers fuse PyTorch's own operators, and ONNX has them."""
    if not is_readable(tensor):
        return True
    return bool(tensor.requires_grad) and math.prod(shape) < _FEWEST_ELEMENTS


def _is_quicker_than_pytorch(tensor: Tensor, shape: list[int], index: Tensor, dim: int) -> bool:
    """tensift adds and copies whole rows quicker, on the CPU. Single elements are a draw."""
    if not tensor.is_cpu:
        return False
    if tensor.itemsize == 2:  # PyTorch's sums would stall in 16 bits
        return True
    if _is_small(tensor, shape):
        return False
    if index.dim() > 1 and math.prod(compact(index, dim).shape[dim + 1 :]) > 1:
        return False
    return math.prod(shape[dim + 1 :]) > 1


def _index_for_pytorch(
    tensor: Tensor, shape: list[int], index: Tensor, dim: int, is_csr: bool
) -> Tensor | None:
    """Return an index for PyTorch's own scatter or gather, if that is the better one."""
    if _is_quicker_than_pytorch(tensor, shape, index, dim):
        return None
    if not is_csr:
        return index
    return covering_index(index, shape[dim]) if _is_small(tensor, shape) else None


@operator
def counts(src: Tensor, index: Tensor, dim: int, size: int, is_csr: bool) -> Tensor:
    """Return each segment's number of terms, in a shape that broadcasts to the result's."""
    if is_csr:
        return compact(expanded(index, resized(src.shape, dim, size + 1), dim), dim).diff(1, dim)
    index = compact(expanded(index, src.shape, dim), dim)
    is_short = is_readable(index) and index.shape[dim] < 2**31
    ones = torch.ones_like(index, dtype=torch.int32 if is_short else torch.int64)
    return ones.new_zeros(resized(index.shape, dim, size)).scatter_add_(dim, index, ones)


@operator
def total(src: Tensor, index: Tensor, dim: int, size: int, is_csr: bool) -> Tensor:
    shape = src.shape
    if (ids := _index_for_pytorch(src, shape, index, dim, is_csr)) is not None:
        zeros = src.new_zeros(resized(shape, dim, size))
        return zeros.scatter_add_(dim, expanded(ids, shape, dim), src)
    segments = Segments(shape, index, dim, size, is_csr)
    if dim > 0 and len(segments.keys) == 1 and not is_csr:  # no transposes, so a packed gradient
        zeros = src.new_zeros(()).expand(resized(shape, dim, size))
        return _core.scatter(zeros, segments.ids, src, dim, reduce="add")
    return segments.sums(src, dtype=src.dtype)


def divide(sums: Tensor, terms: Tensor, rounding: str) -> Tensor:
    """Turn sums into means, in place. Integers are rounded by "floor" or "trunc"."""
    terms = terms.clamp(min=1)
    if sums.is_floating_point():  # 16 bits would not hold a large count
        return sums.div_(terms.float() if sums.element_size() == 2 else terms.to(sums.dtype))
    return sums.div_(terms) if sums.is_complex() else sums.div_(terms, rounding_mode=rounding)


@operator
def mean(src: Tensor, index: Tensor, dim: int, size: int, is_csr: bool, rounding: str) -> Tensor:
    is_fused = is_csr or (dim == 0 and _is_quicker_than_pytorch(src, src.shape, index, dim))
    if is_fused and src.is_floating_point():
        segments = Segments(src.shape, index, dim, size, is_csr)
        return segments.sums(src, reduce="mean")
    is_narrow = src.itemsize == 2 and src.is_floating_point()
    sums = total(src.float() if is_narrow else src, index, dim, size, is_csr)
    means = divide(sums, counts(src, index, dim, size, is_csr), rounding)
    return means.to(src.dtype) if is_narrow else means


@operator
def gather(src: Tensor, index: Tensor, dim: int, length: int, is_csr: bool) -> Tensor:
    """Give each of `length` terms its segment's row of `src`, or zeros if it is in none."""
    shape = resized(src.shape, dim, length)
    if (ids := _index_for_pytorch(src, shape, index, dim, is_csr)) is not None:
        if dim == 0 and ids.shape == (length,):
            return src.index_select(0, ids)
        return src.gather(dim, expanded(ids, shape, dim))
    segments = Segments(shape, index, dim, src.shape[dim], is_csr)
    ids = segments.as_ids()
    if len(segments.keys) == 1:
        return _core.gather(src, ids, dim, out_of_range=segments.out_of_range)
    return segments.restored(_core.gather(segments.rows_of(src), ids, out_of_range="skip"), length)


@operator
def extreme(
    src: Tensor,
    index: Tensor,
    dim: int,
    size: int,
    is_csr: bool,
    reduce: str,
    has_rival: bool,
    with_places: bool,
) -> list[Tensor]:
    """Return the "min" or "max", which passes over NaNs, and perhaps the first winner's place.

    To win, a term must beat the type's finite limit. A segment with no winner gives 0, or by an
    indptr that limit unless it is empty. With `has_rival`, the caller compares the result with
    values of its own, so there is no limit, and an empty segment gives a value that beats none.
    """
    is_float, is_max = src.is_floating_point(), reduce == "max"
    limits = (torch.finfo if is_float else torch.iinfo)(src.dtype)
    limit = limits.min if is_max else limits.max
    worst = limit * math.inf if is_float else limit
    segments = Segments(src.shape, index, dim, size, is_csr)
    rows = segments.rows_of(src)

    # Skipping NaNs is slow, and so is a search for losers. The weakest result shows any need.
    weakest = math.nan
    if src.numel() > 0 and size > 0 and is_readable(src):
        values, positions = segments.reduce(
            rows, reduce=reduce, fill=worst if has_rival else 0, return_positions=True
        )
        weakest = (values.detach().min() if is_max else values.detach().max()).item()
    if math.isnan(weakest):
        values, positions = segments.reduce(
            rows, reduce=reduce, fill=worst, return_positions=True, skip_nan=True
        )
    values = segments.restored(values, size)
    places = [segments.places(positions)] if with_places else []
    if has_rival or (weakest > limit if is_max else weakest < limit):
        return [values, *places]
    has_lost = values <= limit if is_max else values >= limit
    values = values.masked_fill(has_lost, limit if is_csr else 0)
    if is_csr:
        values = values.masked_fill(counts(src, index, dim, size, True) == 0, 0)
    return [values, *[each.masked_fill(has_lost, src.shape[dim]) for each in places]]
