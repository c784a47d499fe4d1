"""Strings of any length: which values are such strings, and how the library gets and gives them."""

import re
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tensift import _core
from tensift._inputs.columns import columns_of, item_type, library_of
from tensift._inputs.inference import type_refusal
from tensift._inputs.lists import columns_in, is_literal, leaves_of, readable, without_arrow_scalar
from tensift._inputs.times import TIME_CLASSES
from tensift._types import Array, Flags

TEXT, BYTES = np.dtypes.StringDType(), np.dtype(object)
_NULLABLE_TEXT = np.dtypes.StringDType(na_object=None)
_WIDEST_FIXED = 65535  # that the library compares

# In the words of pandas, Polars and Arrow.
_TEXT_TYPE = re.compile(r"(large_)?str(?!uct)|categorical", re.IGNORECASE)
_BYTES_TYPE = re.compile(r"(large_|fixed_size_)?binary", re.IGNORECASE)


class Strings(NamedTuple):
    source: Any  # a column, or an array of any type for strings
    is_text: bool | None  # None if there are only nulls, which go with text and with bytes
    is_fixed: bool = False  # whether a fixed-width array would hold them all


def _of_objects(values: object, items: Any) -> Strings | None:
    first = next((item for item in items if isinstance(item, str | bytes)), None)
    if first is None:
        are_null = all(item is None for item in items)
        return Strings(values, None) if are_null else None
    return Strings(values, isinstance(first, str))


def _of_list(values: object) -> Strings | None:
    leaves = leaves_of(values)
    classes = set(map(type, leaves))
    if any(map(library_of, classes)):
        return strings_in(np.asarray(readable(values, "a list")))
    if not all(issubclass(leaf_class, str | bytes) for leaf_class in classes):
        is_other = any(
            issubclass(leaf_class, (np.ndarray, *TIME_CLASSES)) for leaf_class in classes
        )
        return None if is_other else _of_objects(values, leaves)
    is_fixed = all(len(s) <= _WIDEST_FIXED and s[-1:] not in ("\0", b"\0") for s in leaves)
    return Strings(values, isinstance(leaves[0], str) if leaves else None, is_fixed)


def strings_in(values: Any) -> Strings | None:
    """Return None unless some of the values are strings, or all are null."""
    values = without_arrow_scalar(values)
    if library_of(type(values)):
        for declared in map(str, map(item_type, columns_in(values))):
            if _TEXT_TYPE.match(declared):
                return Strings(values, True)
            if _BYTES_TYPE.match(declared):
                return Strings(values, False)
            if declared.lower() in ("object", "null"):
                return strings_in(readable(values, "a column"))
        return None
    if isinstance(values, np.ndarray) and values.dtype.kind in "SUT":
        if isinstance(getattr(values.dtype, "na_object", None), str):
            values = values.astype(TEXT)  # NumPy treats such a null as the string itself
        return Strings(values, values.dtype.kind != "S", values.dtype.kind != "T")
    if isinstance(values, np.ndarray):
        return _of_objects(values, values.ravel()) if values.dtype == object else None
    return _of_list(values) if is_literal(values) or isinstance(values, bytes | None) else None


def only_nulls(values: object, name: str) -> Strings:
    """For what meets strings but has none. A column with no value often has a float type."""
    array = np.asarray(readable(values, name))
    if array.dtype == object:
        function, _, parameter = name.partition(": ")
        raise TypeError(f"{function}: {type_refusal(array, parameter)}")
    if (array == array).any():
        raise TypeError(f"{name} has type {array.dtype}, but is compared with strings")
    return Strings(np.full(array.shape, None), None)


def rank_of(strings: Strings) -> int:
    if library_of(type(strings.source)):
        return 1 if columns_of(strings.source) is None else 2
    return np.asarray(strings.source, BYTES if is_literal(strings.source) else None).ndim


def _arrow_stream(column: Any) -> object:
    """Return None for what is not one flat column that Arrow's buffers can describe."""
    library, pyarrow = library_of(type(column)), sys.modules.get("pyarrow")
    if not library or hasattr(type(column), "columns"):
        return None
    if library == "polars":
        return None if column.dtype.is_nested() else column.__arrow_c_stream__()
    if not pyarrow:
        return None
    column = pyarrow.array(column) if library == "pandas" else column
    column = column if hasattr(column, "chunks") else pyarrow.chunked_array([column])
    column.validate()  # only pyarrow knows whether the last offset lies within its buffer
    return None if column.type.num_fields else column.__arrow_c_stream__()


def exported(strings: Strings, name: str, is_text: bool) -> object:
    """Return an operand for the extension. `is_text` is what the call's other strings are."""
    if strings.is_text not in (None, is_text):
        own, other = ("bytes", "text") if is_text else ("text", "bytes")
        raise TypeError(f"{name} has {own}, but is compared with {other}")
    try:
        if not (source := _arrow_stream(strings.source)):
            source = readable(strings.source, "it")
            source = (
                source if getattr(source, "dtype", BYTES).kind == "T" else np.asarray(source, BYTES)
            )
        return _core.export_strings(source, is_text)
    except (TypeError, ValueError) as error:
        error_class = TypeError if isinstance(error, TypeError) else ValueError
        raise error_class(f"{name} is refused: {error}") from None


def copied(result: NDArray[Any], is_text: bool) -> Array:
    """Return the strings that a result points to. Its operand or its table must still be alive."""
    has_null = result.view(np.int64)[1::2].min(initial=0) < 0
    return _core.copy_strings(result, (_NULLABLE_TEXT if has_null else TEXT) if is_text else BYTES)


def in_fixed_width(
    strings: Strings, name: str, dtype: np.dtype[Any]
) -> tuple[NDArray[Any], Flags, Flags]:
    """Return them cut to the type, which of them it holds, and which are null."""
    is_text = dtype.kind == "U"
    operand = exported(strings, name, is_text)
    result, inverse = _core.kernels["unique"](operand, return_inverse=True, order="first")
    distinct = copied(result, is_text).astype(object)
    fixed, is_null = distinct.astype(dtype), result.view(np.int64)[1::2] < 0
    is_held = fixed.astype(object) == distinct
    return fixed[inverse, ...], is_held[inverse, ...], is_null[inverse, ...]
