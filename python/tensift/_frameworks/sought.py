"""Brings the times that `searchsorted` seeks to the unit of the sorted ones."""

from typing import Any

import numpy as np

from tensift._frameworks.operands import widen
from tensift._inputs.casts import mismatch
from tensift._inputs.times import cast_time_array
from tensift._types import Array, ElementType

_LATEST = np.iinfo(np.int64).max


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
