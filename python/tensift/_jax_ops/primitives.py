"""Makes primitives for JAX. Their operands are optional, so the parameter `names` lists them."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from tensift._jax_ops.custom_call import varying_as
from tensift._types import Array

_Rule = Callable[..., Any]


def define(name: str, compute: _Rule, differentiate: _Rule, transpose: _Rule, batch: _Rule) -> Any:
    def result_type(*types: Any, **parameters: Any) -> Any:
        """By tracing, since a type also says how an array is spread over devices."""
        return jax.make_jaxpr(functools.partial(compute, **parameters))(*types).out_avals[0]

    primitive = Primitive(name)
    primitive.def_impl(compute)
    primitive.def_abstract_eval(result_type)
    mlir.register_lowering(primitive, mlir.lower_fun(compute, multiple_results=False))
    ad.primitive_jvps[primitive] = differentiate
    ad.primitive_transposes[primitive] = transpose
    batching.primitive_batchers[primitive] = batch
    return primitive


def bind(primitive: Any, operands: dict[str, Array], **parameters: Any) -> Array:
    given = {name: array for name, array in operands.items() if array is not None}
    arrays = varying_as(given, list(given.values()))
    return primitive.bind(*arrays, names=tuple(given), **parameters)
