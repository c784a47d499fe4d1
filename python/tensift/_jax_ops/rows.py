"""The primitive of all derivatives but a softmax's, which moves rows between two arrays.

It is a partial derivative of the sum, over the terms j and the columns c, of

    left[left_rows[j], c] * right[right_rows[j], c] * weights[j, c's head].

Its parameter `result` names one of those three factors, and its operands are the others. So it is
linear in each, and its transposes are itself with another `result`. Absent rows mean j, absent
weights mean 1, and a term with a row out of range is left out. If the terms are in order of
right_rows, right_offsets may say so, which saves a GPU from sorting them.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from tensift import _core
from tensift._gradients.arrays import Shape, is_within, trailing
from tensift._jax_ops import primitives
from tensift._types import Array

_SIDES = ("left", "right")


def check_countable(count: int) -> None:
    if count > jnp.iinfo(jnp.result_type(int)).max:
        raise ValueError(f"a gradient through {count} elements needs jax_enable_x64")


def bind(operands: dict[str, Array], result: str, shape: Shape, dtype: Any) -> Array:
    return primitives.bind(_primitive, operands, result=result, shape=shape, dtype=dtype)


def _widened(array: Array) -> Array:
    return array.astype(jnp.float32) if array.dtype.itemsize < 4 else array


def _weighted(terms: Array, weights: Array) -> Array:
    if weights is None:
        return terms
    return _widened(terms) * trailing(_widened(weights), terms.ndim)


def _compute(*arrays: Array, names: Sequence[str], result: str, shape: Shape, dtype: Any) -> Array:
    given: Any = dict(zip(names, map(jnp.asarray, arrays), strict=True))
    if result == "weights":
        pairs = given["left"], given["right"], given.get("left_rows"), given.get("right_rows")
        dots = _core.gather_dot(*pairs, unsummed_dims=len(shape) - 1, out_of_range="skip")
        return dots.astype(dtype)

    other = "right" if result == "left" else "left"
    data, rows, weights = given[other], given.get(f"{other}_rows"), given.get("weights")
    if f"{result}_rows" not in given:
        terms = _weighted(_core.gather(data, rows, out_of_range="skip"), weights)
        if weights is not None:  # the weight of a term that is left out may be NaN
            terms = jnp.where(trailing(is_within(rows.astype(int), len(data)), data.ndim), terms, 0)
        return terms.astype(dtype)
    addable = _widened(data) if data.dtype.itemsize == 1 else data
    offsets = given.get(f"{result}_offsets")
    ids = given[f"{result}_rows"] if offsets is None else None
    return _core.segment_reduce(
        addable, ids, shape[0], offsets=offsets, indices=rows, weights=weights, out_of_range="skip"
    ).astype(dtype)


def _differentiate(arrays: Any, tangents: Any, **parameters: Any) -> tuple[Array, Array]:
    result = _primitive.bind(*arrays, **parameters)
    parts = [
        _primitive.bind(*arrays[:i], tangent, *arrays[i + 1 :], **parameters)
        for i, tangent in enumerate(tangents)
        if not isinstance(tangent, ad.Zero) and parameters["names"][i] in (*_SIDES, "weights")
    ]
    return result, sum(parts[1:], parts[0]) if parts else jnp.zeros_like(result)


def _transpose(
    cotangent: Any, *arrays: Any, names: Sequence[str], result: str, **_: Any
) -> list[Array]:
    known = {n: a for n, a in zip(names, arrays, strict=True) if not ad.is_undefined_primal(a)}
    known[result] = ad.instantiate_zeros(cotangent)
    return [
        None if name in known else bind(known, name, array.aval.shape, array.aval.dtype)
        for name, array in zip(names, arrays, strict=True)
    ]


def _batch(
    arrays: Any, axes: Any, *, names: Sequence[str], result: str, shape: Shape, dtype: Any
) -> tuple[Array, int]:
    """Join the items' terms into one call. A side that is not mapped is never repeated."""
    mapped = {
        name: jnp.moveaxis(array, axis, 0)
        for name, array, axis in zip(names, arrays, axes, strict=True)
        if axis is not None
    }
    shared = {n: array for n, array in zip(names, arrays, strict=True) if n not in mapped}
    count = len(next(iter(mapped.values())))
    lengths = {name: array.shape[1] for name, array in mapped.items()} | {result: shape[0]}
    lengths |= {name: len(array) for name, array in shared.items()}

    def of_each_item(name: str) -> Array:
        return mapped[name] if name in mapped else jax.lax.broadcast(shared[name], [count])

    def joined(array: Array) -> Array:
        return array.reshape(count * array.shape[1], *array.shape[2:])

    operands = {"weights": joined(of_each_item("weights"))} if "weights" in names else {}
    for side in _SIDES:
        name, length = f"{side}_rows", lengths[side]
        if side != result:
            operands[side] = shared[side] if side in shared else joined(mapped[side])
        if side in shared:
            rows = of_each_item(name) if name in names else jnp.tile(jnp.arange(length), (count, 1))
            operands[name] = joined(rows)
        elif name in names:
            check_countable(count * length)
            rows = of_each_item(name).astype(int)
            starts = jnp.arange(count)[:, None] * length
            operands[name] = joined(jnp.where(is_within(rows, length), starts + rows, -1))
    whole = bind(operands, result, (count * shape[0], *shape[1:]), dtype)
    return whole.reshape(count, *shape), 0


_primitive = primitives.define("tensift_rows", _compute, _differentiate, _transpose, _batch)
