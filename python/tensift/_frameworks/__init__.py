"""The libraries whose arrays are arguments and results.

base.py           what the extension needs of a framework; cupy.py, jax.py and torch.py supply it
torch_c.py        what the extension needs to do without Python for plain tensors
torch_private.py  PyTorch's private names
cuda.py           order and lifetime between the frameworks' streams
operands.py       any array argument, as the extension reads it
scalars.py        any scalar argument, likewise
keys.py           keys and sought values, in the data's type
implied.py        a `dtype`, a record's default fill, and an omitted number of segments
"""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from tensift._frameworks.base import Framework

# A framework's module and array class, then our module and Framework class for it.
_FRAMEWORKS = (
    ("torch", "Tensor", "tensift._frameworks.torch", "TorchFramework"),
    ("cupy", "ndarray", "tensift._frameworks.cupy", "CupyFramework"),
    ("jax", "Array", "tensift._frameworks.jax", "JaxFramework"),
    ("jax.core", "Tracer", "tensift._frameworks.jax", "JaxFramework"),
)
_cached: Callable[[Any], Callable[[type], Any]] = functools.lru_cache(256)


@_cached
def framework_class_of(array_class: type) -> Any:
    """Imports no framework: an array can only belong to one that is loaded."""
    for framework, class_name, module, framework_name in _FRAMEWORKS:
        if issubclass(array_class, getattr(sys.modules.get(framework), class_name, ())):
            return getattr(importlib.import_module(module), framework_name)
    return None


@_cached
def handoff_check(array_class: type) -> Any:
    return getattr(framework_class_of(array_class), "handoff", None)


def framework_of(data: object) -> Framework | None:
    """Return where the results of a call on this data belong, or None for NumPy."""
    framework_class = framework_class_of(type(data))
    return framework_class(data) if framework_class else None
