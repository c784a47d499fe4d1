"""Everything that the extension calls in Python. extension/bridge.h lists the same names."""

# ruff: noqa: F401

import functools
import importlib
from typing import Any

from tensift import _plan
from tensift._frameworks import framework_class_of, framework_of, handoff_check
from tensift._frameworks.base import MOVED, Handoff
from tensift._frameworks.implied import blank_record, count_ids, number_type
from tensift._frameworks.keys import fit_sought, lookup_keys, shift_positions, widen
from tensift._frameworks.operands import export, in_numpy, weight_type
from tensift._frameworks.scalars import (
    compared_bytes,
    dimensions,
    element_bytes,
    is_scalar,
    plain_scalar,
)
from tensift._inputs import calls
from tensift._inputs.checks import checked
from tensift._inputs.columns import library_of
from tensift._inputs.inference import refuse_type
from tensift._results import NAMED_TUPLES
from tensift._types import numpy_dtype, type_name

_imported = functools.cache(importlib.import_module)
_OPERATORS = {"torch": "tensift._torch_ops", "jax": "tensift._jax_ops"}


@functools.cache
def recorder(function: str) -> Any:
    return _imported("tensift._torch_ops.autograd").recorder(function)


def _has_column(given: dict[str, Any]) -> bool:
    return any(library_of(type(value)) for value in given.values())


def dispatch(
    function: str, given: dict[str, Any], handoff: Handoff | None, flat: str | None
) -> Any:
    """Run the function through a framework's operator, or with no `handoff`, by its values' rules.

    `flat` names data to be read as 1-D.
    """
    if "plan" in given:
        return _plan.call(function, checked(function, given) if _has_column(given) else given)
    if not handoff:
        return calls.call(function, checked(function, given | {"axis": None} if flat else given))
    if _has_column(given):
        given = checked(function, given)
    if flat:  # by the data's own framework, so that a gradient follows
        data = given[flat]
        if not framework_class_of(type(data)):
            data = in_numpy(export(data, flat, "DATA", MOVED))
        # PyTorch cannot work out the -1 of an empty batch.
        given[flat] = data.flatten() if hasattr(data, "is_leaf") else data.reshape(-1)
    return _imported(_OPERATORS[handoff.framework]).call(function, given, handoff.reason)
