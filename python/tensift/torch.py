"""Import this, and tensift's ordinary functions work in `torch.compile` and `torch.export`.

It registers the operators as `torch.ops.tensift.*`, which loading an exported program needs too.
Eager code carries gradients without it.
"""

from tensift._torch_ops import compiler as _compiler

__all__: list[str] = []

_compiler.register()
