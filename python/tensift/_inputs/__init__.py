"""Python values and dataframe columns as NumPy arrays. No value is ever changed silently.

`convert` is the way in. Nothing here knows of PyTorch, CuPy or JAX.

    inference.py  `infer`: an array in the type that the values themselves call for
    casts.py      `cast`: an array in a given type, and which items that type cannot hold
    lists.py      nested lists and their items
    columns.py    the columns and tables of pandas, Polars and Arrow
    times.py      dates and durations
    strings.py    strings of any length
    zones.py      whether times have a zone
    checks.py     the checks that depend on a whole call
    calls.py      dedupes and lookups of strings, and of ordered categories
"""

from collections.abc import Callable

from tensift._inputs.casts import FLOATS_ROUND, NUMBERS_ROUND, Cast, cast, fitted_where_kept
from tensift._inputs.inference import infer, list_array
from tensift._inputs.lists import readable
from tensift._types import Array, ElementType


def convert(
    values: object,
    name: str,
    dtype: ElementType | None = None,
    rounding: int = NUMBERS_ROUND,
    *,
    is_tested: bool = False,
    cast: Callable[..., Cast | None] = cast,
) -> Array:
    """Return an array of `dtype` if that holds the values, or else of their own type.

    `is_tested` says that only which values are zero matters, and that a null is zero. A framework
    may have its own `cast`.
    """
    values = readable(values, name, nulls_are_zero=is_tested, may_round=is_tested)
    if dtype is None:
        return infer(values, name, is_tested)
    fitted = cast(values, dtype, rounding)
    if fitted:
        array, is_kept = fitted
        if is_kept is None:
            return array
        if rounding == FLOATS_ROUND:
            return infer(fitted_where_kept(values, dtype, array, is_kept), name)
    return list_array(values, name)
