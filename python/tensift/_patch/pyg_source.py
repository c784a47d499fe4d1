"""Finds the syntax tree of a function that is about to run."""

import __future__

import ast
import functools
import linecache
import threading
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType

# Two threads within `catch_warnings` could leave every warning ignored for good.
_parsing = threading.RLock()


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@functools.lru_cache(maxsize=1024)
def definition(function: FunctionType, code: CodeType) -> ast.FunctionDef | None:
    """Return None unless the source still compiles to `code`, which a reload may have swapped."""
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    try:
        with _parsing, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            # A notebook compiles each statement alone, and imports change the code after them.
            modules = [tree, *(ast.Module([statement], []) for statement in tree.body)]
            flags = code.co_flags & __future__.annotations.compiler_flag
            compiled = (compile(each, "", "exec", flags, dont_inherit=True) for each in modules)
            if not any(code in _nested(module) for module in compiled):
                return None
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            first_line = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            if first_line == code.co_firstlineno:
                return node
    return None
