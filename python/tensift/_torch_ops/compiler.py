"""What `torch.compile` and `torch.export` must be told. It loads the compiler, which is slow."""

import torch
from torch._dynamo import trace_rules
from torch.utils._pytree import _register_namedtuple

from tensift import _core, _results
from tensift._torch_ops.table import OPERATORS


def register() -> None:
    # The compiler then calls a function on its stand-in tensors, which diverts it to its operator.
    torch.compiler.allow_in_graph([getattr(_core, name) for name in OPERATORS])
    # At a graph break it would otherwise compile the Python code that the extension calls.
    trace_rules.add("tensift")
    # A stored program that returns one of these holds its name.
    for name in filter(None, (operator.named_tuple for operator in OPERATORS.values())):
        _register_namedtuple(getattr(_results, name), serialized_type_name=f"tensift.{name}")
