"""Reads the source of a layer's `message`, to learn which arguments need not be tensors.

An argument *escapes* if other code could get hold of it, or of a product or view of it. So does one
that any syntax unknown to this file mentions. Only an argument that does not escape is deferred,
which is why no hook, `autograd.grad` or later write can meet a `Deferred`.
"""

import ast
import functools
from collections.abc import Iterable, Sequence
from types import CodeType, FunctionType
from typing import NamedTuple, TypeAlias

import torch

from tensift._patch.pyg_source import definition

# The arguments that an expression may hold deferred, each with whether it has been multiplied.
_Held: TypeAlias = frozenset[tuple[str, bool]]
_NOTHING: _Held = frozenset()

_DEFERRED_METHODS = ("view", "reshape", "mul", "sum", "size", "dim")
_INERT_METHODS = ("unsqueeze", "squeeze", "flatten", "to", "exp", "sigmoid", "tanh")
_OPERATORS = (ast.Add, ast.Sub, ast.Div, ast.MatMult, ast.Pow)
_PLAIN_SYNTAX = (ast.BinOp, ast.BoolOp, ast.Compare, ast.UnaryOp, ast.Tuple, ast.List, ast.Slice)
_INTROSPECTION = {"locals", "vars", "eval", "exec", "breakpoint", "_getframe", "currentframe"}


class Uses(NamedTuple):
    """What a function does with its arguments. The sets hold none that escapes."""

    returned: frozenset[str] = frozenset()  # as they are, multiplied or viewed
    summed: frozenset[str] = frozenset()  # as factors of a dot product
    may_write: bool = True  # whether any code runs that could change a tensor


def _arguments(held: _Held) -> set[str]:
    return {name for name, _ in held}


def _multiplied(*factors: _Held) -> _Held:
    return frozenset((name, True) for held in factors for name, _ in held)


class _Reader:
    """Follows a function's statements in the order in which they run."""

    def __init__(self, function: FunctionType, nones: frozenset[str], is_wary: bool) -> None:
        code = function.__code__
        self.layer, self.is_wary = code.co_varnames[:1], is_wary
        own = {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
        self.torch = {name for name in code.co_names if function.__globals__.get(name) is torch}
        self.torch -= own
        self.locals = set(code.co_varnames) - set(code.co_cellvars)
        arguments = self.locals & set(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        self.names = {name: frozenset({(name, False)}) for name in arguments - nones}
        self.nones = arguments & nones
        self.operands: list[_Held] = []  # evaluated, and waiting for the rest of their expression
        self.returned: set[str] = set()
        self.summed: set[str] = set()
        self.escaping: set[str] = set()
        self.may_write = False

    def escape(self, values: Iterable[_Held]) -> None:
        self.escaping.update(*map(_arguments, values))

    def escape_mentioned(self, node: ast.AST) -> None:
        names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        self.escape(self.names.get(name, _NOTHING) for name in names)

    def run_other_code(self) -> None:
        """A deferred product has no copy of its weights, so it must not outlive such code."""
        self.may_write = True
        for held in (*self.names.values(), *self.operands):
            self.escaping.update(name for name, is_product in held if is_product)

    def unknown(self, node: ast.AST) -> None:
        self.escape_mentioned(node)
        self.run_other_code()
        self.nones = set()

    def truth(self, test: ast.expr) -> bool | None:
        """The test's result, if the arguments that are None settle it."""
        match test:
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                return isinstance(op, ast.Is) if name in self.nones else None
            case ast.BoolOp(ast.And(), parts) if False in map(self.truth, parts):
                return False
        return None

    def values(self, nodes: Sequence[ast.expr]) -> list[_Held]:
        start = len(self.operands)
        for node in nodes:
            self.operands.append(self.value(node))
        found, self.operands[start:] = self.operands[start:], []
        return found

    def operands_of(self, nodes: Sequence[ast.expr]) -> list[_Held]:
        """An operator asks its first operand first, and a foreign one is handed the others."""
        found = self.values(nodes)
        if self.is_wary:
            self.escape(found[1:])
        return found

    def value(self, node: ast.expr) -> _Held:
        held = self.evaluate(node)
        if self.is_wary and not isinstance(node, ast.Name | ast.Constant):
            self.run_other_code()
        return held

    def evaluate(self, node: ast.expr) -> _Held:
        match node:
            case ast.Name(name):
                return self.names.get(name, _NOTHING)
            case ast.BinOp(left, ast.Mult(), right):
                return _multiplied(*self.operands_of([left, right]))
            case ast.BinOp(left, op, right) if isinstance(op, _OPERATORS):
                self.operands_of([left, right])
            case ast.Compare(left, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                self.value(left)
            case ast.Attribute(owner, name) if name[0] == "_" or name in _DEFERRED_METHODS:
                self.escape([self.value(owner)])
            case ast.Attribute(owner):
                self.value(owner)
            case ast.Subscript(owner, key):
                self.escape(self.values([owner, key])[1:])
            case ast.IfExp(test, body, other):
                self.escape([self.value(test)])
                return self.value(body) | self.value(other)
            case ast.Call(callee, args, keywords):
                return self.call(callee, args, keywords)
            case _ if isinstance(node, _PLAIN_SYNTAX):
                parts = ast.iter_child_nodes(node)
                self.escape(self.values([part for part in parts if isinstance(part, ast.expr)]))
            case _ if not isinstance(node, ast.Constant):
                self.unknown(node)
        return _NOTHING

    def call(self, callee: ast.expr, args: list[ast.expr], keywords: list[ast.keyword]) -> _Held:
        named = [keyword.value for keyword in keywords]
        is_inert = isinstance(callee, ast.Attribute) and callee.attr in _INERT_METHODS
        match callee, args:
            case ast.Attribute(ast.Name(owner_name)), _ if owner_name in self.layer:
                is_inert = False  # a submodule may have any name
            case ast.Attribute(ast.Name(module), name), [first, *rest] if module in self.torch:
                if {keyword.arg for keyword in keywords} <= {"dim"}:
                    if name == "cat" and isinstance(first, ast.List | ast.Tuple):
                        found = self.operands_of([*first.elts, *rest, *named])
                        self.escape(found[len(first.elts) :])
                        return _NOTHING
                    if name == "mul":
                        return _multiplied(*self.operands_of([*args, *named]))
                    if name == "sum":
                        return self.call(ast.Attribute(first, name), rest, keywords)
            case ast.Attribute(owner, name), _ if name in _DEFERRED_METHODS:
                held, *others = self.values([owner, *args, *named])
                self.escape(others)
                if name == "sum":
                    self.summed.update(argument for argument, is_product in held if is_product)
                if name == "mul":
                    return _multiplied(held)
                return held if name in ("view", "reshape") else _NOTHING
        self.escape(self.values([callee, *args, *named]))
        if not is_inert or keywords:  # `out` is a keyword
            self.run_other_code()
        return _NOTHING

    def branch(self, test: ast.expr, body: list[ast.stmt], other: list[ast.stmt]) -> None:
        self.escape([self.value(test)])
        if (truth := self.truth(test)) is not None:
            self.block(body if truth else other)
            return
        before = self.names.copy(), self.nones.copy()
        self.block(body)
        (names, nones), (self.names, self.nones) = (self.names, self.nones), before
        self.block(other)
        self.nones &= nones
        for name, held in names.items():
            self.names[name] = self.names.get(name, _NOTHING) | held

    def block(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            match node:
                case ast.Return(ast.expr() as result):
                    self.returned |= _arguments(self.value(result))
                    self.names = {}
                case ast.Assign([ast.Name(name)], result) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as result
                ) if name in self.locals:
                    self.names[name] = self.value(result)
                    self.nones.discard(name)
                case ast.Assign([ast.Attribute(ast.Name() as owner)], result):
                    self.escape(self.values([result, owner]))
                    self.run_other_code()
                case ast.If(test, body, other):
                    self.branch(test, body, other)
                case ast.Expr(result) | ast.Assert(result, None):
                    self.escape([self.value(result)])
                case ast.Assert(test, ast.expr() as reason):
                    self.branch(test, [], [ast.Raise(reason, None)])
                case ast.Raise(ast.expr() as error, None):
                    may_write = self.may_write  # nothing is read after a raise
                    self.escape([self.value(error)])
                    self.may_write, self.names = may_write, {}
                case _:
                    self.unknown(node)


@functools.lru_cache(maxsize=1024)
def uses(function: FunctionType, code: CodeType, nones: frozenset[str], is_wary: bool) -> Uses:
    """`nones` are the arguments that are None. If `is_wary`, any value may be a foreign object."""
    tree = definition(function, code)
    if tree is None or _INTROSPECTION.intersection(code.co_names):
        return Uses()
    reader = _Reader(function, nones, is_wary)
    reader.block(tree.body)
    returned, summed = reader.returned - reader.escaping, reader.summed - reader.escaping
    return Uses(frozenset(returned), frozenset(summed), reader.may_write)
