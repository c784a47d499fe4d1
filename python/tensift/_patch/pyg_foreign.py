"""Whether a layer's method can reach a *foreign* object: neither a number nor PyTorch's own.

Such an object may overload an operator, and so be handed a `Deferred`. It may also run any code
behind an attribute or a harmless name. PyTorch Geometric's objects count as PyTorch's.
"""

import ast
import functools
from collections.abc import Iterator, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch_geometric import EdgeIndex, Index

from tensift._frameworks import torch_private as private
from tensift._patch.pyg_source import definition

PLAIN_TYPES = frozenset(
    {NoneType, bool, int, float, str, np.int64, np.float32, np.float64}
    | {torch.Tensor, torch.nn.Parameter, torch.dtype, torch.device, torch.Size, EdgeIndex, Index}
)
_PACKAGES = ("builtins", "math", "tensift", "torch", "torch_geometric", "torch_scatter")
_UNKNOWN = object()


class _Mentions(NamedTuple):
    attributes: frozenset[str]  # of the layer
    parameters: frozenset[str]
    globals: frozenset[str]


@functools.lru_cache(maxsize=1024)
def _mentions(function: FunctionType, code: CodeType) -> _Mentions | None:
    """Return None if the method may reach objects that it does not name."""
    tree = definition(function, code)
    if tree is None or not code.co_argcount:
        return None
    layer, attributes, names, owners = code.co_varnames[0], set(), set(), set()
    for node in (each for statement in tree.body for each in ast.walk(statement)):
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Name("globals" | "__import__"):
                return None
            case ast.Attribute(ast.Name(name) as owner, attribute, context) if name == layer:
                owners.add(owner)
                if isinstance(context, ast.Load):
                    attributes.add(attribute)
            case ast.Name(name) if node not in owners:
                names.add(name)
    if layer in names:
        return None
    parameters = names.intersection(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    outer = names.difference(code.co_varnames)
    return _Mentions(frozenset(attributes), frozenset(parameters), frozenset(outer))


def _is_plain_item(value: Any) -> bool:
    if isinstance(value, FunctionType):
        home = value.__globals__.get("__name__")  # a wrapper copies `__module__`
    elif isinstance(value, ModuleType):
        home = value.__name__
    elif isinstance(value, BuiltinFunctionType | type):
        home = value.__module__
    else:
        return type(value) in PLAIN_TYPES
    return str(home).partition(".")[0] in _PACKAGES


def _parts(value: Any) -> Iterator[Any]:
    if not isinstance(value, torch.nn.Module):
        yield from value if type(value) in (tuple, list) else [value]
        return
    for module in value.modules():
        yield _UNKNOWN if private.has_hooks(module) else type(module)
        for name, each in vars(module).items():
            if not name.startswith("_"):
                yield from each if type(each) in (tuple, list) else [each]
    yield from value.parameters()
    yield from value.buffers()


def _reached(
    layer: Any, function: FunctionType, mentions: _Mentions, given: Mapping[str, Any]
) -> Iterator[Any]:
    """The caller stops at the first foreign object, so a user's property never runs here."""
    if mentions.attributes:
        yield type(layer).__getattr__
    for name in mentions.attributes:
        yield getattr(type(layer), name, None)
        yield getattr(layer, name, _UNKNOWN)
    yield from map(function.__globals__.get, mentions.globals)
    for name in mentions.parameters:
        yield given.get(name[:-2] if name.endswith(("_i", "_j")) else name)
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        yield cell.cell_contents


def meets_foreign(layer: Any, function: FunctionType, given: Mapping[str, Any]) -> bool:
    """`given` has the arguments of `propagate`."""
    mentions = _mentions(function, function.__code__)
    return mentions is None or not all(
        _is_plain_item(part)
        for value in _reached(layer, function, mentions, given)
        for part in _parts(value)
    )
