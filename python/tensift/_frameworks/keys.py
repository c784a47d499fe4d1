"""Brings keys, and other values that are compared with the data or stored in it, to its type."""

from typing import Any

import numpy as np

from tensift._frameworks.base import INSPECTED
from tensift._frameworks.operands import export, in_numpy, is_listed
from tensift._inputs.casts import FLOATS_ROUND, NOTHING_ROUNDS, Cast, cast, mismatch
from tensift._inputs.inference import refuse_type
from tensift._inputs.lists import readable, without_arrow_scalar
from tensift._inputs.times import cast_time_array
from tensift._types import Array, ElementType

_LATEST = np.iinfo(np.int64).max


def _on_host(source: Any, name: str, data_name: str, wanted: ElementType) -> Array:
    try:
        array = in_numpy(export(source, name, "DATA", INSPECTED))
    except (BufferError, RuntimeError):
        raise TypeError(f"{name} must have the type of {data_name}, {wanted}") from None
    if array.dtype.kind in "OT":
        refuse_type(array, name)
    return array


def widen(source: Any, name: str, data_name: str, wanted: ElementType) -> Array:
    """Return times in a finer unit, or strings at a greater width. Nothing else is converted."""
    array = _on_host(source, name, data_name, wanted)
    can_widen = name != "out" and array.dtype.kind in "MmSU" and isinstance(wanted, np.dtype)
    is_safe = can_widen and np.dtype(wanted).kind != "V" and np.can_cast(array.dtype, wanted)
    answer = cast(array, wanted, NOTHING_ROUNDS) if is_safe else None
    if answer is None:
        raise mismatch(name, array.dtype, data_name, wanted)
    if answer[1] is not None:
        raise ValueError(f"{name} has {array[~answer[1]][0]}, which does not fit {wanted}")
    return answer[0]


def cast_keys(keys: Any, name: str, data_name: str, wanted: ElementType, framework: Any) -> Cast:
    """Return keys in the type that they are compared with. Those that change can match nothing."""
    is_list = is_listed(keys, wanted)
    keys = readable(keys, name) if is_list else _on_host(keys, name, data_name, wanted)
    if isinstance(wanted, np.dtype) and issubclass(wanted.type, np.void):
        return np.zeros(0, wanted), None  # the library says why this type cannot be compared
    answer = (framework.cast if framework else cast)(
        keys, wanted, FLOATS_ROUND if is_list else NOTHING_ROUNDS
    )
    if answer is None:
        raise mismatch(name, np.asarray(keys).dtype, data_name, wanted)
    return answer


def lookup_keys(
    keys: Any, wanted: ElementType, framework: Any, rows: object, must_cast: bool
) -> tuple[Any, int]:
    """Return the keys of `isin` or `index_of` as an array, and how many leading keys were cut off.

    A key that can match nothing is replaced by an earlier one, since a repeat is never found. Those
    that have no earlier one are cut off, and `shift_positions` makes up for that.
    """
    keys = without_arrow_scalar(keys)
    is_list, skipped = is_listed(keys, wanted), 0
    if not (is_list or must_cast):
        return export(keys, "keys", "KEYS", INSPECTED, framework), 0
    keys, can_match = cast_keys(keys, "keys", "x", wanted, framework)
    if can_match is not None and (not rows or keys.ndim == 2):  # the library refuses other ranks
        keys = keys if rows else keys.ravel()
        can_match = np.ravel(can_match.all(1) if rows else can_match)
        skipped = int(np.argmax(can_match)) if np.any(can_match) else len(keys)
        keys = keys[np.maximum.accumulate(np.where(can_match, np.arange(len(keys)), 0))[skipped:]]
    return framework.place(keys) if framework and is_list else keys, skipped


def shift_positions(found: Array, skipped: int) -> Array:
    if not skipped or "bool" in str(found.dtype):
        return found
    found = found + (found.clip(-1, 0) + 1) * skipped
    return np.asarray(found) if isinstance(found, np.generic) else found


def fit_sought(x2: Any, wanted: ElementType, side: object) -> Array:
    """Return times of the type `wanted` that fall where those of `x2` do, on that side."""
    if not (isinstance(x2, np.ndarray) and isinstance(wanted, np.dtype) and wanted.kind in "mM"):
        return widen(x2, "x2", "x1", wanted)
    answer = cast_time_array(x2, wanted)
    if answer is None:
        raise mismatch("x2", x2.dtype, "x1", wanted)
    times, is_exact = answer
    ticks, is_right = np.asarray(times).view(np.int64), side == "right"
    if not np.can_cast(x2.dtype, wanted):  # a finer unit was rounded down
        return np.asarray(ticks if is_right else ticks + ~is_exact).view(wanted)
    is_early = ~is_exact & (x2 < np.zeros((), x2.dtype))
    if is_right and is_early.any():  # no time of that unit is before all the others
        raise ValueError(f"x2 has {x2[is_early][0]}, which does not fit {wanted}")
    # One tick past the latest is NaT, which comes last.
    late = _LATEST if is_right else -_LATEST - 1
    return np.where(is_exact, ticks, np.where(is_early, -_LATEST, late)).view(wanted)
