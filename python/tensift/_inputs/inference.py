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


def _remedy_for_objects(array: NDArray[Any], name: str) -> str:
    """A conversion is advised only once it has been tried on every item."""
    if not array.ndim and hasattr(array[()], "toarray"):
        return f"give {name}.toarray()"
    if not array.ndim and isinstance(array[()], abc.Set | abc.Iterator | abc.ValuesView):
        return f"give list({name})"
    items = array.astype(object)
    classes = set(map(type, items.flat))
    if (
        any(issubclass(item_class, str | bytes) for item_class in classes)
        and len(classes - {type(None)}) == 1
    ):
        return f"to number its strings, give unique({name}, return_inverse=True)[1]"
    if not {"NoneType", "NAType"}.isdisjoint(item_class.__name__ for item_class in classes):
        return NULL_REMEDY
    inferred = infer(items.tolist(), name).dtype
    if inferred.kind == "O":
        return "give it one plain type, or number its values first"
    if inferred.kind == "f" and classes == {int}:
        return "no type of 64 bits holds its integers, so give floats"
    return f"give np.asarray({name}).tolist()"


def refuse_type(array: NDArray[Any], name: str) -> NoReturn:
    """Raise for an array whose items are not plain bytes."""
    if array.dtype.kind in "OT":
        cause, remedy = "whose items lie outside it", _remedy_for_objects(array, name)
    elif array.dtype.hasobject:
        cause, remedy = "which refers to Python objects", "leave those fields out, or convert them"
    else:
        cause, remedy = f"whose items have {array.itemsize} bytes", "give it another type"
    raise TypeError(f"{name} has type {array.dtype}, {cause}; {remedy}")
