"""Python's, pandas' and NumPy's dates and durations, one by one, as an array of one unit.

NumPy's own conversion drops pandas' nanoseconds, takes a duration for a date, and wraps around.
"""

import datetime
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensift._types import Flags

TIME_CLASSES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_DECIMAL_UNITS = ("s", "ms", "us", "ns", "ps", "fs", "as")
# NumPy reads more: 20200101 as a year, and 01-02-03 as a day in the year 1.
_ISO_DATE = re.compile(
    r" *(?P<local>-?\d{4}(\d?-\d\d(-\d\d(?P<clock>[T ][\d:]+(\.(?P<decimals>\d*))?)?)?)?)"
    r"(?(clock)(?P<zone>Z|[+-](?P<hours>\d\d):?(?P<minutes>\d\d)?)?)"
)


def _numpy_time(item: Any) -> Any:
    """None stands for a NaT of either kind. A time with a zone becomes the time in UTC."""
    if isinstance(item, np.ndarray):
        return item[()]
    if not isinstance(item, datetime.date | datetime.timedelta):
        return item
    if item != item:
        return None
    if hasattr(item, "to_numpy"):
        return item.to_numpy()
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item // datetime.timedelta(microseconds=1), "us")
    if isinstance(item, datetime.datetime) and (offset := item.utcoffset()) is not None:
        return np.datetime64(item.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(item)


def _numpy_times(leaves: Iterable[Any]) -> list[Any]:
    return [
        _numpy_time(item)
        for leaf in leaves
        for item in (np.ravel(leaf) if hasattr(leaf, "__array__") and np.ndim(leaf) else [leaf])
    ]


def iso_date(text: str | bytes) -> re.Match[str] | None:
    return _ISO_DATE.fullmatch(text.decode("latin-1") if isinstance(text, bytes) else text)


def _parsed_local(text: str, decimals: str) -> tuple[Any, bool]:
    """NumPy takes the unit from the number of decimals, and wraps if the date is out of its range.

    Such a date is rounded down to the finest unit that reaches it.
    """
    make: Any = np.datetime64
    if not decimals:
        return make(text), True
    seconds, needed = make(text, "s"), (len(decimals.rstrip("0")) + 2) // 3
    for place in range(needed, 0, -1):
        time = make(text, _DECIMAL_UNITS[place])
        if np.datetime_as_string(time, "s") == str(seconds):
            return time, place == needed
    return seconds, needed == 0


def parsed(value: Any, dtype: np.dtype[Any]) -> tuple[Any, bool]:
    """Return text or None as a time of the type's kind, and whether that is exact."""
    if not isinstance(value, str | bytes | None):
        return value, True
    if value is None or value.lower() in ("nat", b"nat"):
        return dtype.type(value), True
    if dtype.kind == "m" or not (date := iso_date(value)):
        raise ValueError(f"{value!r} is no time")
    time, is_exact = _parsed_local(date["local"], date["decimals"])
    if date["hours"]:
        offset = np.timedelta64(60 * int(date["hours"]) + int(date["minutes"] or 0), "m")
        time = time + offset if date["zone"].startswith("-") else time - offset
    return time, is_exact


def cast_time_array(times: NDArray[Any], dtype: np.dtype[Any]) -> tuple[NDArray[Any], Flags] | None:
    """Return them rounded down to the type, and which are exact. None if the kinds differ."""
    if times.dtype.kind != dtype.kind:
        return None
    try:
        np.promote_types(times.dtype, dtype)  # a month is no number of days
        result = times.astype(dtype)
        return result, np.asarray((result.astype(times.dtype) == times) | np.isnat(times))
    except (OverflowError, TypeError):
        return None


def cast_times(leaves: Iterable[Any], dtype: np.dtype[Any]) -> tuple[NDArray[Any], Flags] | None:
    """Return flat times in the type, and which are exact. None unless all are of its kind."""
    try:
        pairs = [parsed(time, dtype) for time in _numpy_times(leaves)]
    except (OverflowError, ValueError):
        return None
    times = [time for time, _ in pairs]
    if not all(isinstance(time, dtype.type) for time in times):
        return None
    runs = (np.array(list(run), unit) for unit, run in groupby(times, lambda time: time.dtype))
    casts: list[Any] = [cast_time_array(run, dtype) for run in (np.empty(0, dtype), *runs)]
    if not all(casts):
        return None
    result, is_held = map(np.concatenate, zip(*casts, strict=True))
    return result, is_held & np.array([is_exact for _, is_exact in pairs], bool)


def times_in_finest_unit(leaves: list[Any]) -> NDArray[Any] | None:
    """Return flat times, or None unless they are of one kind and one unit holds them all."""
    try:
        units = {time.dtype for time in _numpy_times(leaves) if isinstance(time, np.generic)}
        answer = cast_times(leaves, np.result_type(*units or ["M8[ns]"]))
    except (OverflowError, TypeError):
        return None
    return answer[0] if answer and answer[1].all() else None
