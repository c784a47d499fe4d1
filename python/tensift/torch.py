"""Import this, and tensift's ordinary functions work in `torch.compile` and `torch.export`.

It registers the operators as `torch.ops.tensift.*`, which loading an exported program needs too.
Eager code carries gradients without it, and so without loading the compiler, which is slow.
"""

import torch as _torch
from torch._dynamo import trace_rules as _trace_rules
from torch.utils._pytree import _register_namedtuple

from tensift import _core, _results, _torch_ops  # noqa: F401 (the import registers them)

__all__: list[str] = []

# The compiler then calls a function on its fake tensors, which sends it to its operator.
_torch.compiler.allow_in_graph([getattr(_core, name) for name in _core.kernels])
# At a graph break it would otherwise compile the Python code that the extension calls.
_trace_rules.add("tensift")
# A stored program that returns one of these holds its name.
for _class in _results.NAMED_TUPLES.values():
    _register_namedtuple(_class, serialized_type_name=f"tensift.{_class.__name__}")
