"""An array in the type that its values call for, in which no integer has changed.

NumPy makes floats of integers that meet a float, or an integer of the other signedness. Past 2^53
that rounds, and two ids become one.
"""

import sys
from collections import abc
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from tensift._inputs.columns import NULL_REMEDY
from tensift._inputs.lists import is_literal, items_of, leaves_of
from tensift._inputs.times import TIME_CLASSES, times_in_finest_unit


def as_floats(
    array: NDArray[Any], allowed: Any = int | float | np.integer | np.floating
) -> NDArray[Any]:
    """NumPy leaves numbers as objects if an integer among them has more than 64 bits."""
    if not all(isinstance(item, allowed) for item in array.flat):
        return array
    most = sys.float_info.max
    near = [min(max(item, -most), most) if isinstance(item, int) else item for item in array.flat]
    is_complex = any(isinstance(item, complex | np.complexfloating) for item in near)
    return np.array(near, complex if is_complex else float).reshape(array.shape)


def list_array(values: object, name: str) -> NDArray[Any]:
    """Convert as NumPy does, but make no strings of numbers, and no dates of anything else."""
    array = np.asarray(values)
    if array.dtype.kind not in "SUMmO" or not array.size:
        return array
    leaves = leaves_of(values)
    if array.dtype.kind in "SU":
        usual = str if array.dtype.kind == "U" else bytes
        others = (leaf for leaf in leaves if not isinstance(leaf, usual))
        if all(np.asarray(leaf).dtype.kind == array.dtype.kind for leaf in others):
            return array
        raise TypeError(f"{name} mixes strings with other values; give it one type")
    if array.dtype == object and not any(isinstance(leaf, TIME_CLASSES) for leaf in leaves):
        return array
    times = times_in_finest_unit(leaves)
    if times is None:
        raise TypeError(f"{name} has times, but no one type holds all its values exactly")
    return times.reshape(array.shape)


def infer(values: object, name: str, may_round: bool = False) -> NDArray[Any]:
    """Convert a list or an array-like. A list of integers stays one."""
    if hasattr(values, "__array__") and not is_literal(values):
        return np.asarray(values)
    array = list_array(values, name)
    array = as_floats(array) if array.dtype == object else array
    if array.dtype.kind not in "fc" or not array.size:
        return array
    integers = [item for item in items_of(values, "biuO") if isinstance(item, int)]
    for dtype in (np.int64, np.uint64) if len(integers) == array.size else ():
        if np.iinfo(dtype).min <= min(integers) and max(integers) <= np.iinfo(dtype).max:
            return np.array(integers, dtype).reshape(array.shape)
    limits = np.finfo(array.dtype)
    exact, most = 2 ** (limits.nmant + 1), int(limits.max)
    for integer in () if may_round else (item for item in integers if abs(item) > exact):
        if abs(integer) > most or int(limits.dtype.type(integer)) != integer:
            raise ValueError(
                f"{name} would become {array.dtype}, which rounds {integer}, as no one type holds "
                "all its numbers; give an array of the type you mean"
            )
    return array


def _refusal_of_one_object(value: object, name: str) -> str:
    """NumPy wraps whatever it cannot read in an array of rank 0."""
    remedy = ""
    if hasattr(value, "toarray"):
        remedy = f"; give {name}.toarray()"
    elif isinstance(value, abc.Set | abc.Iterator | abc.ValuesView):
        remedy = f"; give list({name})"
    elif type(value).__name__ == "SegmentPlan":
        remedy = "; give it by name, as plan"
    return f"{name} has type {type(value).__name__}, which is not an array{remedy}"


def _refusal_of_objects(array: NDArray[Any], name: str) -> str:
    """A conversion is advised only once it has been tried on every item."""
    items = array.astype(object)
    classes = set(map(type, items.flat))
    held = {item_class.__name__ for item_class in classes} - {"NoneType", "NAType"}
    if array.dtype.kind == "T" or (
        len(held) == 1 and any(issubclass(item_class, str | bytes) for item_class in classes)
    ):
        remedy = f"to use them as ids, give unique({name}, return_inverse=True)[1]"
        return f"{name} has strings of any length, which this call does not take; {remedy}"
    if not array.ndim and classes != {int}:
        return _refusal_of_one_object(array[()], name)
    if len(held) < len(classes):
        return f"{name} has nulls, which make its items Python objects; {NULL_REMEDY}"
    listed = infer(items.tolist(), name)
    inferred, remedy = listed.dtype, f"give np.asarray({name}).tolist()"
    if listed.ndim > array.ndim:
        remedy += ", in which each is a row, to dedupe with `axis` or look up with `rows`"
    if inferred.kind == "O":
        remedy = "give it one plain type, or number its values first"
    elif inferred.kind == "f" and classes == {int}:
        remedy = "no type of 64 bits holds its integers, so give floats"
    kinds = " and ".join(sorted(held)[:3]) or "Python"
    return f"{name} has type object, and holds {kinds} objects; {remedy}"


def type_refusal(array: NDArray[Any], name: str) -> str:
    """Say why an array's items are not plain bytes, and what to give instead."""
    if array.dtype.kind in "OT":
        return _refusal_of_objects(array, name)
    if array.dtype.hasobject:
        cause, remedy = "which refers to Python objects", "leave those fields out, or convert them"
    else:
        cause, remedy = f"whose items have {array.itemsize} bytes", "give it another type"
    return f"{name} has type {array.dtype}, {cause}; {remedy}"


def refuse_type(array: NDArray[Any], name: str) -> NoReturn:
    raise TypeError(type_refusal(array, name))
