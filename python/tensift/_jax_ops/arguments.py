"""Sorts a call's arguments into JAX arrays and plain Python options."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from tensift import _core
from tensift._framework import Array
from tensift._jax import narrowed
from tensift._jax_ops.custom_call import planned, takes_array
from tensift._keys import matchable
from tensift._scalars import dimensions
from tensift._signatures import defaults, kind_of

# How the names begin of the functions that compare their data.
_COMPARING = ("isin", "index_of", "set_size", "top_k", "unique")
# An operand that must fit another one's type.
_TYPED_BY = {"updates": "base", "pad": "x"}


def _integers(values: Any) -> tuple[int, ...]:
    items: Any = dimensions(values)
    return tuple(map(operator.index, items))


# By kind, for the options that shapes and gradients depend on. The extension has checked them.
_PLAIN: dict[str, Callable[[Any], Any]] = {
    "AXES": _integers,
    "DIMENSION": operator.index,
    "FLAG": bool,
    "INTEGER": operator.index,
    "SHAPE": _integers,
}


def _refuse_what_cannot_be_traced(function: str, given: dict[str, Any]) -> None:
    for name, value in given.items():
        if name in ("out", "inplace") and (name == "out" or value):
            raise ValueError(f"{function}: {name} is refused, since JAX changes no array in place")
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value)):
            if not takes_array(function, name):
                raise TypeError(
                    f"{function}: {name} is traced, but must be a constant; "
                    "give a Python value, through jit's static_argnums if it is an argument"
                )
            if not isinstance(value, jax.Array):
                raise TypeError(f"{function}: {name} is a list of tracers; give it to jnp.asarray")


def _without_weak_types(given: dict[str, Any]) -> dict[str, Any]:
    """A Python number that `jit` has traced takes the data's type, as in JAX's own operations."""
    typed = dict(given)
    for name, data_name in _TYPED_BY.items():
        value: Any = given.get(name)
        dtype = getattr(given.get(data_name), "dtype", None)
        is_weak = isinstance(value, jax.Array) and jax.typeof(value).weak_type
        if is_weak and isinstance(dtype, np.dtype) and jax.numpy.issubdtype(dtype, np.number):
            dtype = jax.dtypes.canonicalize_dtype(dtype)
            if jax.numpy.result_type(dtype, value) == dtype:
                typed[name] = value.astype(dtype)
    return typed


def _is_moved(function: str, name: str) -> bool:
    """What is moved is rounded, as jit's arguments are. What is compared must stay as it is."""
    kind = kind_of(function, name)
    return kind in ("UPDATES", "PAD") or (kind == "DATA" and not function.startswith(_COMPARING))


def _with_narrow_floats(function: str, given: dict[str, Any]) -> dict[str, Any]:
    """Without x64, no tracer could match the type of NumPy's doubles."""
    return given | {
        name: narrowed(value, f"{function}: {name}", may_round=True)
        for name, value in given.items()
        if type(value) is np.ndarray and value.dtype.kind in "fc" and _is_moved(function, name)
    }


def _keys_of_type(keys: Array, dtype: Any) -> Array:
    """A key that the type cannot hold matches nothing, and the call is made again without it."""
    with np.errstate(all="ignore"):
        cast = keys.astype(dtype)
    is_held = _core.isin(keys, cast)
    return matchable(cast, None if is_held.all() else is_held)


def _as_jax_array(function: str, name: str, value: Any, source: Any, x: Array) -> Array:
    """`source` is what the extension made of the value. `x` is a lookup's first operand."""
    if isinstance(value, jax.Array):
        if source.dtype != value.dtype:
            raise TypeError(
                f"{function}: {name} has type {value.dtype}, but on tracers needs {source.dtype}"
            )
        return value
    array = source if isinstance(source, np.ndarray) else np.from_dlpack(value)
    if name == "keys" and array.dtype != jax.dtypes.canonicalize_dtype(array.dtype):
        array = _keys_of_type(array, x.dtype)
    return jax.numpy.asarray(
        narrowed(array, f"{function}: {name}", may_round=_is_moved(function, name))
    )


def operands_and_options(
    function: str, given: dict[str, Any]
) -> tuple[dict[str, Array], dict[str, Any]]:
    """Check the call as an eager one is checked. The options include all the defaults."""
    _refuse_what_cannot_be_traced(function, given)
    given = _without_weak_types(_with_narrow_floats(function, given))
    operands: dict[str, Array] = {}
    for name, source in planned(function, given)[1].items():
        operands[name] = _as_jax_array(function, name, given[name], source, operands.get("x"))
    options = {
        name: None if value is None else _PLAIN.get(kind_of(function, name), lambda v: v)(value)
        for name, value in (defaults(function) | given).items()
        if name not in operands
    }
    if function == "take" and options["axis"] is None:
        options["axis"] = 0  # the extension has flattened x
    return operands, options
