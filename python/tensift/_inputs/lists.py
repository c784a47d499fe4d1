"""Python lists and scalars that stand in for arrays, and the items that they hold."""

import collections
import itertools
import numbers
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tensift._inputs.columns import column_array, library_of
from tensift._inputs.times import TIME_CLASSES

LIST_CLASSES = (list, tuple, collections.deque)
_LITERAL_CLASSES = (*LIST_CLASSES, range, str, np.generic, *TIME_CLASSES, numbers.Number)
_MOST_DIMENSIONS = 64  # NumPy's


def is_literal(value: object) -> bool:
    """Whether a value belongs to no array library, and so has no type or device of its own."""
    return isinstance(value, _LITERAL_CLASSES)


def _depth_of(values: Any) -> int:
    """By the first items alone, so that a list which holds itself is soon refused."""
    for depth in range(_MOST_DIMENSIONS):
        if not isinstance(values, LIST_CLASSES):
            return depth + np.ndim(values) if isinstance(values, np.ndarray) else depth
        values = next(iter(values), None)
    raise ValueError("a list is nested too deeply")


def leaves_of(values: object) -> list[Any]:
    """Return what nested lists hold, in order."""
    level: list[Any] = [values]
    for _ in range(_depth_of(values)):
        parts = (item if isinstance(item, LIST_CLASSES) else [item] for item in level)
        level = list(itertools.chain.from_iterable(parts))
    return level


def _is_arrow_scalar(value_class: type) -> bool:
    return issubclass(value_class, getattr(sys.modules.get("pyarrow"), "Scalar", ()))


def without_arrow_scalar(value: Any) -> Any:
    """Return an Arrow scalar's Python value, or anything else as it is."""
    if not _is_arrow_scalar(type(value)):
        return value
    value = value.as_py()
    return np.bytes_(value) if isinstance(value, bytes) else value


def _with_columns_read(values: Any, name: str, is_tested: bool) -> Any:
    if isinstance(values, LIST_CLASSES):
        return [_with_columns_read(part, name, is_tested) for part in values]
    return column_array(values, name, is_tested) if library_of(type(values)) else values


def readable(values: Any, name: str, is_tested: bool = False) -> Any:
    """Return values that NumPy will not misread: any column among them has become an array.

    NumPy would also read the values under a mask, and an Arrow string's bytes as numbers.
    """
    leaf_classes = set(map(type, leaves_of(values)))
    for leaf_class in leaf_classes:
        if _is_arrow_scalar(leaf_class):
            raise TypeError(f"{name} holds Arrow scalars; give their array, or as_py() of each")
        if issubclass(leaf_class, np.ndarray) and issubclass(leaf_class, np.ma.MaskedArray):
            verb = "is" if type(values) is leaf_class else "holds"
            raise TypeError(f"{name} {verb} a masked array; give its filled() or compressed() form")
    has_columns = any(map(library_of, leaf_classes))
    return _with_columns_read(values, name, is_tested) if has_columns else values


def items_of(values: object, kinds: str = "biufcO") -> Iterator[Any]:
    """Yield the numbers in nested lists exactly. Arrays of other `kinds` are left out."""
    for leaf in leaves_of(values):
        if isinstance(leaf, int | float):
            yield leaf
        elif isinstance(leaf, Sequence):
            yield from items_of(list(leaf), kinds)
        elif (array := np.asarray(leaf)).dtype.kind in kinds:
            yield from array.ravel().tolist()
