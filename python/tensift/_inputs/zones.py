"""Whether times have a zone. Once read they are all in UTC, and a naive time would pass for that.

NumPy's datetime64, which results are, counts as UTC and matches either kind.
"""

import datetime
from typing import Any

import numpy as np

from tensift._inputs.columns import item_type
from tensift._inputs.lists import columns_in, leaves_of, without_arrow_scalar
from tensift._inputs.times import iso_date

_KINDS = {True: "times with a zone", False: "times without a zone"}


def _zones_of_leaves(leaves: list[Any], with_text: bool) -> set[bool | None]:
    zones: set[bool | None] = set()
    for leaf_class in set(map(type, leaves)):
        items: Any = (leaf for leaf in leaves if type(leaf) is leaf_class)
        if issubclass(leaf_class, datetime.date):
            dates = (item for item in items if item == item)
            zones |= {getattr(date, "tzinfo", None) is not None for date in dates}
        elif issubclass(leaf_class, np.ndarray | np.datetime64):
            zones |= {None for item in items if item.dtype.kind == "M"}
        elif issubclass(leaf_class, str | bytes) and with_text:
            zones |= {bool(date["zone"]) for date in map(iso_date, items) if date}
    return zones


def _zones_of(values: object, with_text: bool) -> set[bool | None]:
    """Return whether each time has a zone, with None for a datetime64."""
    zones = _zones_of_leaves(leaves_of(without_arrow_scalar(values)), with_text)
    for declared in map(item_type, columns_in(values)):
        if str(declared).lower().startswith(("date", "timestamp")):
            zones.add(bool(getattr(declared, "tz", None) or getattr(declared, "time_zone", None)))
    return zones


def common_zone(operands: dict[str, Any], table: bool | None = None, is_time: bool = False) -> Any:
    """Return whether the operands' times have a zone, or None if nothing says. Refuse a mixture.

    `table` is that answer for a table of keys. Text counts beside a time, or with `is_time`.
    """
    is_time = is_time or any(_zones_of(values, False) for values in operands.values())
    names = {} if table is None else {table: "the table"}
    for name, values in operands.items() if is_time else ():
        names |= {zone: name for zone in _zones_of(values, True) if zone is not None}
    if len(names) > 1:
        raise TypeError(
            f"{names[True]} has {_KINDS[True]}, and {names[False]} has {_KINDS[False]}; "
            "say which zone the latter are in"
        )
    return next(iter(names), None)
