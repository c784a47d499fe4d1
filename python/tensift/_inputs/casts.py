"""Values in a given type, and which of them that type cannot hold."""

import numbers
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensift._inputs.inference import as_floats, list_array
from tensift._inputs.lists import items_of, leaves_of, mapped
from tensift._inputs.times import cast_time_array, cast_times, parsed
from tensift._types import Array, ElementType, Flags, is_opaque, keeps_integers, numpy_dtype

# An array, and which of its items kept their values, or None if all did. Of the others, a time is
# rounded down and a string is cut short.
Cast: TypeAlias = tuple[Array, Flags | None]

# Which numbers count as kept when a float type rounds them. An overflow never does.
NOTHING_ROUNDS = 0  # for arrays, whose type is the caller's choice
FLOATS_ROUND = 1  # for a list of keys: 0.1 is found in float32, but 2**24 + 1 is not
NUMBERS_ROUND = 2  # for values that are stored; for these, an integer may count a time's unit too

_ALWAYS_EXACT = 256  # every float type that is compared holds the integers up to this


def mismatch(name: str, own: ElementType, other_name: str, other: ElementType) -> TypeError:
    is_date_text = str(other).startswith("datetime") and numpy_dtype(own).kind in "SU"
    hint = "; a list may spell dates as 2020-01-31T12:00, if they fit" if is_date_text else ""
    return TypeError(f"{name} has type {own}, but {other_name} has type {other}{hint}")


def _is_integer(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu" or (dtype.kind == "V" and dtype.name.startswith(("int", "uint")))


def _recheck(
    values: object, places: list[int], result: Array, is_kept: Flags, rounding: int
) -> None:
    """NumPy may have rounded a list's items on the way, so judge those at `places` one by one."""
    items = list(items_of(values)) if places else []
    for place in places:
        item = items[place]
        if result.dtype.kind in "iu":
            limits = np.iinfo(result.dtype)
            is_whole = (
                item == item and limits.min <= item.real <= limits.max and item == int(item.real)
            )
            result.flat[place], is_kept.flat[place] = int(item.real) if is_whole else 0, is_whole
        elif _is_integer(result.dtype):
            is_kept.flat[place] = item == int(result.flat[place])
        elif isinstance(item, int) and (rounding == FLOATS_ROUND or abs(item) > sys.float_info.max):
            is_kept.flat[place] = item == complex(result.flat[place])


def _cast_numbers(
    values: object, dtype: np.dtype[Any], rounding: int, narrow: Callable[[Any], Any] | None
) -> Cast | None:
    given, is_integer = np.asarray(values), _is_integer(dtype)
    is_safe = given.dtype.kind in "bif" and not narrow and np.can_cast(given.dtype, dtype)
    if is_safe and (is_integer or rounding == NUMBERS_ROUND):
        return given.astype(dtype, copy=False), None
    has_objects, allowed = given.dtype == object, numbers.Number if is_integer else numbers.Complex
    near = as_floats(given, allowed) if has_objects else given
    loses_imag = near.dtype.kind == "c" != dtype.kind
    if near.dtype == object or is_opaque(near.dtype) or (loses_imag and rounding == NUMBERS_ROUND):
        return None
    with np.errstate(all="ignore"):
        result = (near.real if loses_imag else near).astype(dtype)
        result = narrow(result) if narrow else result
        if near.dtype.kind in "iu" and rounding != NUMBERS_ROUND and not is_integer:
            return result, keeps_integers(result.real, near)
        if is_integer or rounding == NOTHING_ROUNDS:
            is_kept = np.asarray(result == near)
        else:
            is_kept = np.isfinite(result) == np.isfinite(near)
            is_kept = np.asarray(is_kept & (near.imag == 0) if loses_imag else is_kept)
    may_have_rounded = rounding == FLOATS_ROUND or (rounding and is_integer)
    if has_objects or (near.dtype.kind in "fc" and may_have_rounded):
        places = np.flatnonzero(has_objects | (abs(near.real) > _ALWAYS_EXACT)).tolist()
        _recheck(values, places, result, is_kept, rounding)
    return result, is_kept


def _loosened(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return a record type of the same build whose fields take any value as it is."""
    if dtype.names is None:
        return np.dtype(object)
    return np.dtype([(n, _loosened(dtype[n].base), dtype[n].shape) for n in dtype.names])


def _cast_records(given: NDArray[Any], dtype: np.dtype[Any]) -> Cast | None:
    if dtype.names is None:
        return cast(given.tolist(), dtype, NUMBERS_ROUND) if given.size else (given, None)
    records = np.zeros(given.shape, dtype)
    for name in dtype.names:
        field = _cast_records(given[name], dtype[name].base)
        if field is None or field[1] is not None:
            return None
        records[name] = field[0]
    return records, None


def _cast_opaque(values: object, dtype: np.dtype[Any], rounding: int) -> Cast | None:
    if dtype.names is not None:
        return _cast_records(np.array(values, _loosened(dtype)), dtype)
    given = list_array(values, "a list") if dtype.kind in "SU" and rounding else np.asarray(values)
    if not given.size and rounding:
        return np.zeros(given.shape, dtype), None
    if dtype.kind == "V":
        fits = given.dtype.kind in "SV" and given.itemsize <= dtype.itemsize
        return (np.array(values, dtype), None) if fits else None
    if dtype.kind in "SU" and given.dtype.kind == dtype.kind:
        result = given.astype(dtype)
        # Only as objects do strings keep their trailing NULs.
        return result, result == (np.array(values, object) if rounding == NUMBERS_ROUND else given)
    if dtype.kind in "SU":
        return None
    if not rounding:
        return cast_time_array(given, dtype)
    if given.dtype.kind in "iu" and rounding == NUMBERS_ROUND:
        return given.astype(dtype), given.astype(np.int64) == given
    times = cast_times(leaves_of(values), dtype)
    return times and (times[0].reshape(given.shape), times[1].reshape(given.shape))


def cast(
    values: object, dtype: ElementType, rounding: int, narrow: Callable[[Any], Any] | None = None
) -> Cast | None:
    """Return None if the values are of another kind. `narrow` rounds a float array further."""
    dtype = numpy_dtype(dtype)
    try:
        if is_opaque(dtype):
            answer = _cast_opaque(values, dtype, rounding)
        else:
            answer = _cast_numbers(values, dtype, rounding, narrow)
    except (OverflowError, TypeError, ValueError):
        return None
    return (answer[0], None) if answer and answer[1] is not None and answer[1].all() else answer


def fitted_where_kept(values: object, dtype: ElementType, array: Array, is_kept: Flags) -> object:
    """Return keys that do not all fit the type, with each read as it would be if it were alone."""
    dtype = numpy_dtype(dtype)
    if dtype.kind in "Mm":
        return mapped(values, lambda column: column, lambda item: _time_if_exact(item, dtype))
    if is_opaque(dtype):
        return values
    items = zip(array.reshape(-1).tolist(), items_of(values), np.ravel(is_kept), strict=True)
    merged = np.array([new if keeps else old for new, old, keeps in items], object)
    return merged.reshape(array.shape).tolist()


def _time_if_exact(item: object, dtype: np.dtype[Any]) -> object:
    time, is_exact = parsed(item, dtype)
    return time if is_exact else item
