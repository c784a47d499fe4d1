"""Columns and frames of pandas, Polars and Arrow as NumPy arrays.

Nulls are taken out before NumPy sees a column, since each library would choose a type for them.
"""

import contextlib
import importlib
import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensift._inputs.times import cast_time_array
from tensift._types import Flags, keeps_integers

NULL_REMEDY = (
    "drop or fill the nulls (dropna or fillna in pandas; drop_nulls, drop_null or fill_null in "
    "Polars and Arrow)"
)

# A column's values without its nulls, and the place of those, or None if it has none.
_Parts: TypeAlias = tuple[NDArray[Any], Flags | None]


def _from_arrow(column: Any) -> _Parts:
    if hasattr(column.type, "run_end_type"):
        return _from_arrow(importlib.import_module("pyarrow.compute").run_end_decode(column))
    if hasattr(column.type, "index_type"):
        return _from_arrow(column.cast(column.type.value_type))
    if not column.null_count:
        return np.asarray(column), None
    return np.asarray(column.drop_null()), np.asarray(column.is_null())


def _from_polars(column: Any) -> _Parts:
    if hasattr(column.dtype, "shape"):  # each row is an array
        shape = (len(column), *column.dtype.shape)
        values, nulls = _from_polars(column.reshape((-1,)))
        return (values.reshape(shape), None) if nulls is None else (values, nulls.reshape(shape))
    nulls = np.asarray(column.is_null()) if column.has_nulls() else None
    return column.drop_nulls().to_numpy(), nulls


def _has_only_bools(column: Any) -> bool:
    return bool(importlib.import_module("pandas.api.types").infer_dtype(column) == "boolean")


def _from_pandas(column: Any) -> _Parts:
    declared = column.dtype
    if type(declared).__name__ == "NumpyEADtype":
        return np.asarray(column), None
    if hasattr(declared, "pyarrow_dtype"):
        return _from_arrow(getattr(column, "array", column).__arrow_array__())
    if declared == np.dtype(object) and _has_only_bools(column):  # as `str.contains` gives
        return _from_pandas(column.astype("boolean"))
    if isinstance(declared, np.dtype) or hasattr(declared, "tz"):  # a NaN or NaT here is a value
        return np.asarray(column, getattr(declared, "base", None)), None
    nulls, values = np.asarray(column.isna()), column.dropna()
    if hasattr(declared, "categories"):
        values = _from_pandas(values.astype(declared.categories.dtype))[0]
    return np.asarray(values), nulls if nulls.any() else None


_READERS = {"pyarrow": _from_arrow, "polars": _from_polars, "pandas": _from_pandas}


def library_of(value_class: type) -> str | None:
    """Name the library whose column or frame this class is."""
    for base in value_class.__mro__ if hasattr(value_class, "__array__") else ():
        if (library := base.__module__.partition(".")[0]) in _READERS:
            return library
    return None


def columns_of(value: Any) -> list[Any] | None:
    """Return a frame's columns, or None for a column."""
    if library_of(type(value)) == "polars" and hasattr(getattr(value, "dtype", None), "fields"):
        value = value.struct.unnest()
    if not hasattr(type(value), "columns"):
        return None
    if library_of(type(value)) == "pandas":
        return [column for _, column in value.items()]
    return list(getattr(value, "get_columns", lambda: value.columns)())


def _declared_types(column: Any) -> list[Any]:
    """Return a column's type, and in turn the type that each wraps, such as its categories'."""
    types = [column.type if library_of(type(column)) == "pyarrow" else column.dtype]
    for wrapped in ("categories.dtype", "pyarrow_dtype", "value_type", "inner"):
        with contextlib.suppress(AttributeError):
            while True:
                types.append(operator.attrgetter(wrapped)(types[-1]))
    return types


def item_type(column: Any) -> Any:
    return _declared_types(column)[-1]


def ordered_categories(column: Any) -> Any:
    """Return a column of the categories if they are ordered, or else None."""
    declared = _declared_types(column)
    if type(declared[0]).__name__ == "Enum" or getattr(declared[0], "ordered", False):
        is_arrow = library_of(type(column)) == "pyarrow"
        return _dictionary_of(column) if is_arrow else declared[0].categories
    if hasattr(declared[0], "pyarrow_dtype"):
        return ordered_categories(getattr(column, "array", column).__arrow_array__())
    return None


def _dictionary_of(column: Any) -> Any:
    return getattr(column, "combine_chunks", lambda: column)().dictionary


def _parts_of(column: Any, name: str) -> _Parts:
    declared = item_type(column)
    is_extension = hasattr(declared, "extension_name") or hasattr(declared, "ext_name")
    if is_extension or str(declared) in ("Int128", "UInt128"):
        raise TypeError(f"{name} has the type {declared}, which NumPy lacks; convert it first")
    return _READERS[str(library_of(type(column)))](column)


def _as_type(array: NDArray[Any], dtype: np.dtype[Any], name: str, may_round: bool) -> NDArray[Any]:
    if array.dtype.kind in "Mm" and array.dtype != dtype:
        times = cast_time_array(array, dtype)
        if not times or not times[1].all():  # they would become counts, or wrap in a finer unit
            raise TypeError(f"{name} has columns of times and of other types; give it one type")
    result = array.astype(dtype, copy=False)
    if array.dtype.kind in "iu" and dtype.kind in "fc" and not may_round:
        for integer in array[~keeps_integers(result.real, array)]:
            raise ValueError(
                f"{name} would become {dtype}, which rounds {integer}, as it has nulls, or columns "
                f"of different types; {NULL_REMEDY}, or give it one type"
            )
    return result


def _stacked(columns: list[NDArray[Any]], name: str, may_round: bool) -> NDArray[Any]:
    types = {column.dtype for column in columns}
    groups = {dtype.kind if dtype.kind in "Mm" else "other" for dtype in types}
    dtype = np.result_type(*types) if len(groups) == 1 else np.dtype(object)
    return np.stack([_as_type(column, dtype, name, may_round) for column in columns]).swapaxes(0, 1)


def column_array(
    value: Any, name: str, nulls_are_zero: bool = False, may_round: bool = False
) -> NDArray[Any]:
    """A null becomes NaN, NaT or None, unless it is zero. A time with a zone is read in UTC."""
    if (columns := columns_of(value)) is not None:
        types = {c.dtype for c in columns} if library_of(type(value)) == "pandas" else set()
        if not columns or (len(types) == 1 and isinstance(types.pop(), np.dtype)):
            return np.asarray(value)  # with no copy
        arrays = [column_array(column, name, nulls_are_zero, may_round) for column in columns]
        return _stacked(arrays, name, may_round)
    values, nulls = _parts_of(value, name)
    if nulls is None:
        return values
    if nulls_are_zero and (values.dtype != object or not values.size):
        result = np.zeros(nulls.shape, bool if values.dtype == object else values.dtype)
    else:
        holders = {"i": float, "u": float, "b": object}
        result = np.full(nulls.shape, None, holders.get(values.dtype.kind, values.dtype))
    result[~nulls] = _as_type(values, result.dtype, name, may_round)
    return result


def column_nulls(value: Any, name: str) -> Flags:
    if columns := columns_of(value):
        return np.stack([column_nulls(column, name) for column in columns], axis=1)
    values, nulls = (np.asarray(value), None) if columns is not None else _parts_of(value, name)
    return np.zeros(values.shape, bool) if nulls is None else nulls
