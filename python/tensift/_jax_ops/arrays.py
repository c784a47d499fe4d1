"""JAX's side of `tensift._gradients.arrays.Arrays`. Every way of indexing becomes whole rows."""

import math
import sys
from typing import Any

import jax
import jax.numpy as jnp

from tensift._gradients.arrays import Addressing, Shape, ids_of
from tensift._jax_ops import softmax
from tensift._jax_ops.rows import bind, check_countable
from tensift._types import Array

broadcast_shapes, broadcast_to = jnp.broadcast_shapes, jnp.broadcast_to
concatenate, where = jnp.concatenate, jnp.where
floor, log2, float32, int32 = jnp.floor, jnp.log2, jnp.float32, jnp.int32
cast, cummax, detach = jnp.astype, jax.lax.cummax, jax.lax.stop_gradient
exp, sparse_rows = jnp.exp, None


def arange(count: int, like: Array, dtype: Any) -> Array:
    check_countable(count)
    return jnp.arange(count, dtype=dtype)


def scalar(value: float, like: Array, dtype: Any) -> Array:
    return jnp.full((), value, dtype)


def power_of_two(n: Array) -> Array:
    """From its bits, since XLA's `exp2` is not exact."""
    info = jnp.finfo(jnp.result_type(float))
    return ((n.clip(info.minexp, info.maxexp - 1) + info.maxexp - 1) << info.nmant).view(info.dtype)


def sum_to_size(x: Array, shape: Shape) -> Array:
    padded = (1,) * (x.ndim - len(shape)) + tuple(shape)
    axes = [axis for axis in range(x.ndim) if padded[axis] != x.shape[axis]]
    return (x.sum(axes) if axes else x).reshape(shape)


def with_packed_rows(x: Array) -> Array:
    return x


def shortcut(quick: Any, exact: Any, x: Array, ids: Array) -> Array:
    function = jax.custom_jvp(lambda x, ids: quick(x, ids))
    function.defjvp(lambda given, t: jax.jvp(lambda x: exact(x, given[1]), given[:1], t[:1]))
    return function(x, ids)


def _as_rows(array: Array, start: int, stop: int) -> Array:
    """Join the dimensions from `start` to `stop` into one, in front."""
    moved = jnp.moveaxis(array, tuple(range(start, stop)), tuple(range(stop - start)))
    return moved.reshape(math.prod(array.shape[start:stop]), *moved.shape[stop - start :])


def _from_rows(rows: Array, start: int, lengths: Shape) -> Array:
    places = tuple(range(len(lengths)))
    split = rows.reshape((*lengths, *rows.shape[1:]))
    return jnp.moveaxis(split, places, tuple(start + place for place in places))


def _row_numbers(at: Addressing, indices: Array) -> Array:
    """Return the row that each index addresses, which is out of range if the index is."""
    if at.form == "" and not at.wrap_negative:
        return indices
    slices = at.of_slices(indices)
    numbers = arange(math.prod(slices.shape), indices, int).reshape(slices.shape)
    return slices.look_up(numbers, indices, fill=-1)


def gather(at: Addressing, target: Array, indices: Array) -> Array:
    (start, stop), numbers = at.indexed_dimensions(indices), _row_numbers(at, indices)
    rows = segment_sum(_as_rows(target, start, stop), numbers.reshape(-1), None, numbers.size)
    return _from_rows(rows, start, numbers.shape)


def scatter_add(at: Addressing, indices: Array, terms: Array) -> Array:
    (start, stop), numbers = at.indexed_dimensions(indices), _row_numbers(at, indices)
    rows, lengths = _as_rows(terms, start, start + numbers.ndim), at.shape[start:stop]
    sums = segment_sum(rows, None, numbers.reshape(-1), math.prod(lengths))
    return _from_rows(sums, start, lengths)


def segment_sum(
    data: Array, rows: Array, ids: Array, count: int, weights: Array = None, ordered: bool = True
) -> Array:
    operands = {"left": data, "left_rows": rows, "right_rows": ids, "weights": weights}
    return bind(operands, "right", (count, *data.shape[1:]), data.dtype)


def sum_by_offsets(data: Array, rows: Array, offsets: Array, weights: Array) -> Array:
    """Only forward mode and vmap read the ids, so XLA otherwise drops the call that makes them."""
    operands = {"left": data, "left_rows": rows, "weights": weights}
    operands |= {"right_rows": ids_of(offsets, len(rows)), "right_offsets": offsets}
    return bind(operands, "right", (len(offsets) - 1, *data.shape[1:]), data.dtype)


def gather_dot(a: Array, b: Array, at_a: Array, at_b: Array, rank: int) -> Array:
    operands = {"left": a, "right": b, "left_rows": at_a, "right_rows": at_b}
    dtype = jnp.promote_types(a.dtype, jnp.float32)
    return bind(operands, "weights", (len(at_a), *a.shape[1:rank]), dtype)


def softmax_gradient(
    x: Array, values: Array, ids: Array, count: Any, offsets: Array, order: Array, log: bool
) -> Array:
    operands = {"x": x, "values": values, "ids": ids, "offsets": offsets, "indices": order}
    return softmax.bind(sys.modules[__name__], operands, num_segments=count, log=log)
