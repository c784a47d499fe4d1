"""The operator softmax_gradient as a primitive, since JAX cannot transpose a custom call."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import ad

from tensift import _core
from tensift._gradients.softmax import softmax_gradient as gradient_rule
from tensift._jax_ops import primitives
from tensift._operators import OPERATORS
from tensift._types import Array

_FLOATS = ("x", "values")


def bind(xp: Any, operands: dict[str, Array], **options: Any) -> Array:
    """`xp` is for the gradient rule. The operands and options are the operator's, in its order."""
    return primitives.bind(_primitive, operands, xp=xp, **options)


def _compute(*arrays: Array, names: Sequence[str], xp: Any, **options: Any) -> Array:
    given: Any = dict(zip(names, map(jnp.asarray, arrays), strict=True))
    return _core.softmax_gradient(**given, **options)


def _differentiate(arrays: Any, tangents: Any, **parameters: Any) -> tuple[Array, Array]:
    """By the operator's own rule."""
    count = sum(name in _FLOATS for name in parameters["names"])
    places = [i for i in range(count) if not isinstance(tangents[i], ad.Zero)]

    def compute(changed: dict[int, Array]) -> Array:
        return _compute(*(changed.get(i, array) for i, array in enumerate(arrays)), **parameters)

    primals, changes = ({i: given[i] for i in places} for given in (arrays, tangents))
    return _primitive.bind(*arrays, **parameters), jax.jvp(compute, (primals,), (changes,))[1]


def _transpose(cotangent: Any, *arrays: Any, names: Sequence[str], **options: Any) -> list[Array]:
    given = dict(zip(names, arrays, strict=True)) | options | {"tracked": ["x"]}
    rule, saved = gradient_rule(OPERATORS["softmax_gradient"].bind(given), [])
    return [rule(["x"], ad.instantiate_zeros(cotangent), *saved)["x"], *[None] * len(arrays[1:])]


def _batch(arrays: Any, axes: Any, **parameters: Any) -> tuple[Array, int]:
    """Where the items share their segments, the batch is one more dimension of columns."""
    size = next(a.shape[axis] for a, axis in zip(arrays, axes, strict=True) if axis is not None)
    stacks = [
        jax.lax.broadcast(array, [size]) if axis is None else jnp.moveaxis(array, axis, 0)
        for array, axis in zip(arrays, axes, strict=True)
    ]
    count = sum(name in _FLOATS for name in parameters["names"])
    if any(axis is not None for axis in axes[count:]):
        return jax.lax.map(lambda item: _primitive.bind(*item, **parameters), stacks), 0
    columns = [jnp.moveaxis(stack, 0, -1) for stack in stacks[:count]]
    result = _primitive.bind(*columns, *arrays[count:], **parameters)
    return result, result.ndim - 1


_primitive = primitives.define(
    "tensift_softmax_gradient", _compute, _differentiate, _transpose, _batch
)
