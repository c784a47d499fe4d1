"""PyTorch's side of `tensift._gradients.arrays.Arrays`."""

from typing import Any

import torch
from torch.autograd import forward_ad

from tensift import _core
from tensift._frameworks import torch_private as private
from tensift._gradients.arrays import Addressing, Shape
from tensift._types import Array

broadcast_shapes, broadcast_to = torch.broadcast_shapes, torch.broadcast_to
concatenate, where = torch.cat, torch.where
floor, log2, float32, int32 = torch.floor, torch.log2, torch.float32, torch.int32
exp, softmax_gradient = torch.exp, _core.softmax_gradient
detach, gather = torch.detach, Addressing.look_up

_SUMS = {"": _core.sum, "_nd": _core.sum_nd, "_elements": _core.sum_elements}
# These devices sort floats to add them in order. Integers need no sort, so floats that go to
# distinct cells are added there as integers.
_SORTING_DEVICES = ("cuda",)
# On a GPU, one block scans a whole row, so a long one is cut into rows of this length.
_SCANNED_ROW = 512


def unpacked(value: Array) -> tuple[Array, Array]:
    """Return (primal, tangent). `unpack_dual` raises for inference and batched tensors."""
    if value is None or value.is_inference() or private.is_batched(value):
        return value, None
    primal, tangent = forward_ad.unpack_dual(value, level=0)
    return primal, tangent


def is_tracked(value: Any) -> bool:
    """Whether a result computed from `value` has a gradient, in backward or forward mode."""
    if not isinstance(value, torch.Tensor):
        return False
    if value.requires_grad and torch.is_grad_enabled():
        return True
    # A compiled graph enters its level without telling `forward_ad`.
    may_be_dual = (
        private.forward_level() >= 0
        or private.are_transforms_active()
        or torch.compiler.is_compiling()
    )
    return may_be_dual and unpacked(value)[1] is not None


def cast(x: Array, dtype: Any) -> Array:
    return x if x.dtype is dtype else x.to(dtype)


def arange(count: Any, like: Array, dtype: Any) -> Array:
    return torch.arange(count, dtype=dtype, device=like.device)


def scalar(value: float, like: Array, dtype: Any) -> Array:
    return torch.full((), value, dtype=dtype, device=like.device)


def cummax(x: Array) -> Array:
    count = x.shape[0]
    if not isinstance(count, int) or count <= 32 * _SCANNED_ROW:
        return x.cummax(0).values
    padded = torch.nn.functional.pad(x, (0, -count % _SCANNED_ROW))
    rows = padded.view(-1, _SCANNED_ROW).cummax(1).values
    earlier = torch.nn.functional.pad(rows[:-1, -1].cummax(0).values, (1, 0))
    return torch.maximum(rows, earlier[:, None]).view(-1)[:count]


def power_of_two(n: Array) -> Array:
    return n.clip(-1022, 1023).double().exp2()


def sum_to_size(x: Array, shape: Shape) -> Array:
    return x.sum_to_size(shape)


def with_packed_rows(x: Array) -> Array:
    """Each row is read many times, and the gradient of a plain sum has no strides at all."""
    return x.contiguous() if x.ndim > 1 and x.stride(-1) != 1 else x


def sparse_rows(rows: Array, values: Array, shape: Shape) -> Array:
    return torch.sparse_coo_tensor(
        rows.long()[None], values, shape, is_coalesced=True, check_invariants=False
    )


def shortcut(quick: Any, exact: Any, x: Array, ids: Array) -> Array:
    return (exact if is_tracked(x) or private.are_transforms_active() else quick)(x, ids)


def scatter_add(at: Addressing, indices: Array, terms: Array) -> Array:
    if terms.itemsize == 1 and terms.is_floating_point():
        return scatter_add(at, indices, terms.float()).to(terms.dtype)
    as_bits = at.is_distinct and terms.itemsize > 2 and terms.device.type in _SORTING_DEVICES
    if as_bits:
        terms = terms + 0  # a sum that starts from zero turns -0.0 into 0.0
    summed = _SUMS[at.form](indices, terms, at.shape, at.axis, at.wrap_negative, as_bits)
    return at.write(0, indices, terms, reduce="add") if summed is NotImplemented else summed


def sum_by_offsets(data: Array, rows: Array, offsets: Array, weights: Array) -> Array:
    return _core.segment_reduce(
        data, offsets=offsets, indices=rows, weights=weights, out_of_range="skip"
    )


def segment_sum(
    data: Array, rows: Array, ids: Array, count: Any, weights: Array, ordered: bool
) -> Array:
    if ids is None and weights is None:
        return _core.gather(data, rows, out_of_range="skip")
    if ids is None:
        return sum_by_offsets(data, rows, arange(count + 1, data, int), weights)
    return _core.segment_reduce(
        data, ids, count, indices=rows, weights=weights, out_of_range="skip", deterministic=ordered
    )


def gather_dot(a: Array, b: Array, at_a: Array, at_b: Array, rank: int) -> Array:
    return _core.gather_dot(a, b, at_a, at_b, unsummed_dims=rank - 1, out_of_range="skip")
