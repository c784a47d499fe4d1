"""Calls on JAX's tracers.

arguments.py    checks a call, and sorts its arguments into operands and options
custom_call.py  runs a function as a custom call of XLA, which `jit` and `vmap` understand
addressing.py   turns a scatter's or a gather's indices into rows
models.py       has a model of each function, whose derivative JAX takes for the function's
reductions.py   has those of the scatters and `segment_reduce`
rows.py         has the primitive that the models are made of
"""

from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from tensift._framework import Array
from tensift._jax_ops import custom_call
from tensift._jax_ops.arguments import operands_and_options
from tensift._jax_ops.models import MODELS
from tensift._results import NAMED_TUPLES
from tensift._shapes import with_implied

Operands = dict[str, Array]


def _no_tangent(result: Array) -> Array:
    if jax.numpy.issubdtype(result.dtype, np.inexact):
        return jax.numpy.zeros_like(result)
    return np.broadcast_to(np.zeros((), jax.dtypes.float0), result.shape)


def _differentiable(function: str, options: dict[str, Any]) -> Any:
    def compute(operands: Operands) -> list[Array]:
        arrays = jax.tree.map(jax.numpy.asarray, operands)  # `grad` passes on what it was given
        return custom_call.run(function, arrays | options)

    def differentiate(primals: tuple[Operands], tangents: tuple[Operands]) -> Any:
        operands, changes = jax.tree.map(jax.numpy.asarray, primals[0]), tangents[0]
        results = run(operands)
        derivatives = list(map(_no_tangent, results))
        changes = {
            name: change
            for name, change in changes.items()
            if not isinstance(change, SymbolicZero) and change.dtype != jax.dtypes.float0
        }
        # Only the first result ever holds data.
        if changes and derivatives[0].dtype != jax.dtypes.float0:
            model = MODELS[function](with_implied(function, operands | options), results)
            varying = {name: operands[name] for name in changes}
            derivatives[0] = jax.jvp(lambda new: model(operands | new), [varying], [changes])[1]
        return results, derivatives

    run = jax.custom_jvp(compute)
    run.defjvp(differentiate, symbolic_zeros=True)
    return run


def call(function: str, given: dict[str, Any], reason: Exception) -> Any:
    """Run a function that was given a tracer. `given` has its arguments by name."""
    pad = given.get("pad")
    if isinstance(pad, jax.Array) and pad.ndim == 0:
        # Only with rows is a pad an operand, and not a constant.
        x = operands_and_options(function, given | {"pad": 0})[0]["x"]
        rows = {"x": x[None], "pad": jax.numpy.broadcast_to(pad, (1, *x.shape[:-1]))}
        return tuple(result[0] for result in call(function, given | rows, reason))

    operands, options = operands_and_options(function, given)
    results = _differentiable(function, options)(custom_call.varying_as(operands, operands))
    if function in NAMED_TUPLES:
        return NAMED_TUPLES[function](*results)
    return results[0] if len(results) == 1 else tuple(results)
