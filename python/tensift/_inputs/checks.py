"""The checks of columns and lists that need a whole call: zones, nulls and ordered categories."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from tensift import _core
from tensift._inputs.columns import column_array, ordered_categories
from tensift._inputs.inference import refuse_type
from tensift._inputs.lists import columns_in, nulls_of, readable
from tensift._inputs.strings import TEXT, strings_in
from tensift._inputs.zones import common_zone

Given = dict[str, Any]

# The kinds of parameter whose values meet each other.
_DATA_KINDS = ("DATA", "UPDATES", "KEYS", "PAD", "FILL")
_MASK_KINDS = ("MASK", "MASK_VALUE")

# Where order matters: to the data of these functions and reductions, and to a mask in these modes.
_ORDERING = ("top_k", "sort", "argsort", "searchsorted", "min", "max")
_ORDERING_MODES = ("lt", "le", "gt", "ge")


def _of_kinds(given: Given, *kinds: str) -> Given:
    return {name: given[name] for name in given if _core.parameter_kinds.get(name) in kinds}


def _is_among(choice: object, choices: tuple[str, ...]) -> bool:
    return isinstance(choice, str) and choice in choices


def has_own_order(values: object) -> bool:
    """Whether it has ordered categories, whose order is not that of their values."""
    for categories in map(ordered_categories, columns_in(values)):
        array = np.empty(0) if categories is None else column_array(categories, "a category")
        array = array[~nulls_of(categories, "a category")] if array.dtype == object else array
        if not (array[:-1] < array[1:]).all():
            return True
    return False


def _refuse_own_order(operands: Given) -> None:
    for name in filter(lambda name: has_own_order(operands[name]), operands):
        raise TypeError(
            f"{name} has ordered categories, whose order is not that of their values; drop its "
            "nulls, and give the codes of these categories in place of all values"
        )


def _refuse_nulls(indices: object, name: str) -> NoReturn:
    if (strings := strings_in(indices)) and strings.is_text is not None:
        refuse_type(np.empty(0, TEXT), name)  # the strings would be refused with no nulls too
    raise ValueError(f"{name} has nulls; leave those rows out of every argument")


def _with_mask_tested(given: Given, nulls: NDArray[np.bool_]) -> Given:
    """No value can stand for a null in every test, so the test is made here."""
    test = {name: given[name] for name in ("mode", "value", "eps") if name in given}
    mask, passes = readable(given["mask"], "mask", nulls_are_zero=True), np.zeros_like(nulls)
    passes.flat[_core.kernels["cond_take"](mask, mask, **test)[1]] = True
    return {name: given[name] for name in given.keys() - test.keys()} | {"mask": passes & ~nulls}


def checked(function: str, given: Given) -> Given:
    """Refuse what would be misread. Return the arguments, for any framework to run the call on."""
    data, masks = _of_kinds(given, *_DATA_KINDS), _of_kinds(given, *_MASK_KINDS)
    try:
        common_zone(data)
        common_zone(masks)
        if function in _ORDERING or _is_among(given.get("reduce"), _ORDERING):
            _refuse_own_order(data)
        if _is_among(given.get("mode"), _ORDERING_MODES):
            _refuse_own_order(masks)
        for name, indices in _of_kinds(given, "INDICES").items():
            if nulls_of(indices, name).any():
                _refuse_nulls(indices, name)
        nulls = nulls_of(given["mask"] if function == "cond_take" else None, "mask")
    except (TypeError, ValueError) as error:
        error.args = (f"{function}: {error}",)
        raise
    return _with_mask_tested(given, nulls) if nulls.any() else given
