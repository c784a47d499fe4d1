"""Runs a function as XLA's custom call "tensift", whose handlers are in the extension."""

import functools
from typing import Any, NoReturn

import jax
import numpy as np

from tensift import _core
from tensift._frameworks.jax import has_int64
from tensift._operators.record import Operator
from tensift._types import Array, type_name

_TARGET = "tensift"
_ARRAY_KINDS = ("DATA", "UPDATES", "KEYS", "PAD", "INDICES", "MASK", "BOOLS")

for _platform, _handler in _core.xla_handlers.items():
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


def takes_array(operator: Operator, name: str) -> bool:
    return operator.kinds[name] in _ARRAY_KINDS


def _stand_in(name: str, array: Array) -> Array:
    """Return a NumPy array of the same shape and type, which takes no memory."""
    if jax.dtypes.issubdtype(array.dtype, jax.dtypes.extended):
        raise TypeError(f"{name} has type {array.dtype}; give its key_data")
    if not all(isinstance(length, int) for length in array.shape):
        raise TypeError(f"{name} has the symbolic shape {array.shape}, and needs a fixed one")
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


def planned(operator: Operator, arguments: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """Check a call. Return what the handler needs, and the operands that it expects, in order."""
    try:
        untraced = {
            name: _stand_in(name, value)
            if isinstance(value, jax.Array) and takes_array(operator, name)
            else value
            for name, value in arguments.items()
        }
        elementwise = operator.elementwise(operator.bind(arguments.copy()))
        return _core.xla_plan(operator.name, has_int64(), elementwise, **untraced)
    except (TypeError, ValueError, IndexError, MemoryError) as error:
        if type(error).__module__ != "builtins":
            raise
        raise type(error)(f"{operator.name}: {error}") from None


def _result_types(operator: Operator, arguments: dict[str, Any]) -> list[Any]:
    def needs_size() -> NoReturn:
        advice = "give size=" if "size" in arguments else "call unique, and give size="
        raise ValueError(
            f"{operator.name}: the result's length depends on the data, "
            f"which jit and vmap do not allow; {advice}"
        )

    def typed(dtype: Any) -> Any:
        if isinstance(dtype, str) and dtype == "index":
            dtype = np.int64 if arguments.get("index_dtype") is None else arguments["index_dtype"]
        return jax.dtypes.canonicalize_dtype(type_name(dtype))

    results = operator.result_shapes(arguments, needs_size)
    return [jax.ShapeDtypeStruct(shape, typed(dtype)) for shape, dtype in results]


def varying_as(sources: Any, arrays: Any) -> Any:
    """Mark a tree of arrays as varying over each `shard_map` axis that a source varies over.

    JAX's own operations do this too. Without it, a gradient would not be summed over the devices.
    """
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return arrays
    marks = (jax.numpy.zeros_like(source, bool, ()) for source in jax.tree.leaves(sources))
    never = functools.reduce(jax.numpy.logical_or, marks)
    return jax.tree.map(lambda array: jax.numpy.where(never, array, array), arrays)


def run(operator: Operator, arguments: dict[str, Any]) -> list[Array]:
    """Run with no derivative rule. `arguments` must be complete, and its arrays JAX's."""
    # Under `grad` alone the values are known, so a result may have any length.
    if not any(isinstance(value, jax.core.Tracer) for value in arguments.values()):
        results = _core.kernels[operator.name](**arguments)
        return list(results) if isinstance(results, tuple) else [results]

    plan, operands = planned(operator, arguments)
    # A scatter writes to its base, the first operand, which XLA copies only if it must.
    has_base = "base" in operands
    custom_call = jax.ffi.ffi_call(
        _TARGET,
        _result_types(operator, arguments),
        vmap_method="broadcast_all" if has_base else "expand_dims",
        input_output_aliases={0: 0} if has_base else None,
    )
    arrays = [arguments[name] for name in operands]
    return list(varying_as(arrays, custom_call(*arrays, plan=np.frombuffer(plan, np.int64))))
