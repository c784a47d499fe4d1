"""Calls on JAX's tracers.

arguments.py    checks a call, and sorts its arguments into operands and options
custom_call.py  runs a function as a custom call of XLA, which `jit` and `vmap` understand
arrays.py       the array functions that the gradient rules are written with
rows.py         the primitive behind those, which JAX can transpose
softmax.py      another, for the derivatives of a softmax
primitives.py   what those two share
"""

from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from tensift import _plan
from tensift._frameworks.keys import lookup_keys, shift_positions
from tensift._gradients.arrays import Arrays
from tensift._jax_ops import arrays, custom_call
from tensift._jax_ops.arguments import operands_and_options
from tensift._operators import OPERATORS
from tensift._operators.record import Operator
from tensift._types import Array

Operands = dict[str, Array]
_ARRAYS: Arrays = arrays

jax.tree_util.register_pytree_node(_plan.SegmentPlan, _plan.flatten, _plan.unflatten)


def _no_tangent(result: Array) -> Array:
    if jax.numpy.issubdtype(result.dtype, np.inexact):
        return jax.numpy.zeros_like(result)
    return np.broadcast_to(np.zeros((), jax.dtypes.float0), result.shape)


def _whole(array: Array) -> Array:
    """A call gathers a sharded operand. On a mesh's explicit axes, the types must say so."""
    sharding = jax.typeof(array).sharding
    if not any(sharding.spec):
        return array
    return jax.sharding.reshard(array, sharding.update(spec=jax.sharding.PartitionSpec()))


def _differentiable(operator: Operator, options: dict[str, Any]) -> Any:
    def compute(operands: Operands) -> list[Array]:
        given = jax.tree.map(jax.numpy.asarray, operands)  # `grad` passes on what it was given
        return custom_call.run(operator, given | options)

    def differentiate(primals: tuple[Operands], tangents: tuple[Operands]) -> Any:
        """JAX asks for forward mode, which is the transpose of the gradient rule."""
        operands = jax.tree.map(jax.numpy.asarray, primals[0])
        changes = {
            name: change
            for name, change in tangents[0].items()
            if not isinstance(change, SymbolicZero)
            and change.dtype != jax.dtypes.float0
            and operator.kinds[name] != "MASK"
        }
        extras = {"xp": _ARRAYS, "tracked": list(changes), "may_have_symbols": False}
        a = operator.bind(operands | options | extras)
        flag = operator.needed_flag(a)
        results = (_differentiable(operator, options | {flag: True}) if flag else run)(operands)
        derivatives = list(map(_no_tangent, results))
        if changes and operator.gradient and derivatives[0].dtype != jax.dtypes.float0:
            rule, saved = operator.gradient(a, results)
            forward = jax.linear_transpose(lambda grad: rule(a.tracked, grad, *saved), results[0])
            (derivatives[0],) = forward(changes)
        return (results[:1], derivatives[:1]) if flag else (results, derivatives)

    run = jax.custom_jvp(compute)
    run.defjvp(differentiate, symbolic_zeros=True)
    return run


def call(name: str, given: dict[str, Any], reason: str) -> Any:
    """Run a function that was given a tracer. `given` has its arguments by name."""
    operator, pad = OPERATORS[name], given.get("pad")
    if isinstance(pad, jax.Array) and pad.ndim == 0:
        # Only with rows is a pad an operand, and not a constant.
        x = operands_and_options(operator, given | {"pad": 0})[0]["x"]
        rows = {"x": x[None], "pad": jax.numpy.broadcast_to(pad, (1, *x.shape[:-1]))}
        return tuple(result[0] for result in call(name, given | rows, reason))

    keys, skipped = given.get("keys"), 0
    if keys is not None and not any(isinstance(key, jax.Array) for key in jax.tree.leaves(keys)):
        # In the type of x, since JAX may have none that holds them.
        given["keys"], skipped = lookup_keys(keys, given["x"].dtype, None, given.get("rows"), True)
    operands, options = operands_and_options(operator, given)
    operands = jax.tree.map(_whole, operands)
    first, *rest = _differentiable(operator, options)(custom_call.varying_as(operands, operands))
    return operator.returned([shift_positions(first, skipped), *rest])
