"""Options that the extension cannot work out: a type, a record's fill, the count that ids imply."""

import functools
from typing import Any

import numpy as np

from tensift._frameworks import framework_class_of
from tensift._frameworks.base import INSPECTED, NUMBER_TYPES
from tensift._frameworks.operands import export, in_numpy
from tensift._types import Array, holds_integers, type_name


@functools.lru_cache(64, typed=True)
def number_type(dtype: Any, has_int64: bool) -> tuple[int, int]:
    """Return DLPack's code and bits. Python's `int` and `float` mean the framework's widest."""
    if (name := type_name(dtype)) not in NUMBER_TYPES:
        raise TypeError(name)
    code, bits = NUMBER_TYPES[name]
    if has_int64 or not name.endswith(("int64", "float64")):
        return code, bits
    if dtype is not int and dtype is not float:
        raise ValueError(f"dtype is {name}, which needs jax_enable_x64")
    return code, 32


def _set_times_to_nat(array: Array) -> None:
    if array.dtype.kind in "Mm":
        array[...] = "NaT"
    for name in array.dtype.names or ():
        _set_times_to_nat(array[name])


@functools.lru_cache(64)
def blank_record(dtype: np.dtype[Any]) -> bytes | None:
    """Return a record of zeros in which each time is NaT, or None if it has no times."""
    memory = bytearray(dtype.itemsize)
    _set_times_to_nat(np.frombuffer(memory, dtype))
    return bytes(memory) if any(memory) else None


def count_ids(ids: Any) -> Any:
    """Return the largest id plus one. Ids that are not integers are left for the library."""
    owner = framework_class_of(type(ids))
    if not owner:
        ids = in_numpy(export(ids, "ids", "INDICES", INSPECTED))
    if not holds_integers(ids) or 0 in ids.shape:
        return 0
    return owner.count_ids(ids) if owner else max(int(ids.max()) + 1, 0)
