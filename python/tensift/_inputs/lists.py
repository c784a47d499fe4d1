"""Python lists and scalars that stand in for arrays, and the items that they hold."""

import collections
import itertools
import numbers
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from tensift._inputs.columns import column_array, column_nulls, columns_of, library_of
from tensift._inputs.times import TIME_CLASSES
from tensift._types import Flags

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


def columns_in(values: object) -> list[Any]:
    """Return the columns of a frame, or of all the frames and columns in nested lists."""
    leaves = leaves_of(values)
    found = []
    for leaf in leaves if any(map(library_of, set(map(type, leaves)))) else ():
        if library_of(type(leaf)):
            found += [leaf] if (columns := columns_of(leaf)) is None else columns_in(columns)
    return found


def mapped(values: Any, of_column: Callable[[Any], Any], of_other: Callable[[Any], Any]) -> Any:
    if isinstance(values, LIST_CLASSES):
        return [mapped(part, of_column, of_other) for part in values]
    return of_column(values) if library_of(type(values)) else of_other(values)


def nulls_of(values: object, name: str) -> Flags:
    """Mark the nulls of any columns among the values. With no column, the answer is one False."""
    if not columns_in(values):
        return np.zeros((), bool)
    marks = mapped(values, lambda c: column_nulls(c, name), lambda v: np.zeros(np.shape(v), bool))
    return np.asarray(marks)


def readable(values: Any, name: str, nulls_are_zero: bool = False, may_round: bool = False) -> Any:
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
    if not any(map(library_of, leaf_classes)):
        return values
    return mapped(values, lambda c: column_array(c, name, nulls_are_zero, may_round), lambda v: v)


def items_of(values: object, kinds: str = "biufcO") -> Iterator[Any]:
    """Yield the numbers in nested lists exactly. Arrays of other `kinds` are left out."""
    for leaf in leaves_of(values):
        if isinstance(leaf, int | float):
            yield leaf
        elif isinstance(leaf, Sequence):
            yield from items_of(list(leaf), kinds)
        elif (array := np.asarray(leaf)).dtype.kind in kinds:
            yield from array.ravel().tolist()
