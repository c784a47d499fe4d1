"""The rules for columns and lists that depend on more of a call than one argument.

The extension sends a call here if one of its arrays is neither a plain array nor a list of numbers.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from tensift import _core
from tensift._inputs.columns import column_array, ordered_categories
from tensift._inputs.inference import refuse_type
from tensift._inputs.lists import columns_in, is_literal, nulls_of, readable
from tensift._inputs.strings import TEXT, Strings, copied, exported, only_nulls, rank_of, strings_in
from tensift._inputs.zones import common_zone

Given = dict[str, Any]

# The kinds of parameter whose values meet each other.
_DATA_KINDS = ("DATA", "UPDATES", "KEYS", "PAD", "FILL")
_MASK_KINDS = ("MASK", "MASK_VALUE")

# Where order matters: to the data of these functions and reductions, and to a mask in these modes.
_ORDERING = ("top_k", "sort", "argsort", "searchsorted", "min", "max")
_ORDERING_MODES = ("lt", "le", "gt", "ge")
_LOOKUPS = ("isin", "index_of")
_UNIQUE = ("unique", "unique_all", "unique_counts", "unique_inverse", "unique_values")


def _of_kinds(given: Given, *kinds: str) -> Given:
    return {name: given[name] for name in given if _core.parameter_kinds.get(name) in kinds}


def _is_among(choice: object, choices: tuple[str, ...]) -> bool:
    return isinstance(choice, str) and choice in choices


def _has_own_order(values: object) -> bool:
    """Whether it has ordered categories, whose order is not that of their values."""
    for categories in map(ordered_categories, columns_in(values)):
        array = np.empty(0) if categories is None else column_array(categories, "a category")
        if not (array[:-1] < array[1:]).all():
            return True
    return False


def _refuse_own_order(operands: Given) -> None:
    for name in filter(lambda name: _has_own_order(operands[name]), operands):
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


def _with_values(results: Any, change: Callable[[Any], Any]) -> Any:
    """Change the first result of a `unique`."""
    if not isinstance(results, tuple):
        return change(results)
    return getattr(results, "_make", tuple)([change(results[0]), *results[1:]])


def _unique_strings(function: str, given: Given, x: Strings) -> Any:
    is_text, fill = bool(x.is_text), given.get("fill")
    if fill not in (None, 0) and not isinstance(fill, str if is_text else bytes):
        raise TypeError(f"{function}: fill is {fill!r}, which is not of the type of x's strings")
    operand = exported(x, f"{function}: x", is_text)
    options = {name: given[name] for name in given.keys() - {"x", "fill"}}
    results = _core.kernels[function](operand, **options)
    results = _with_values(results, lambda values: copied(values, is_text))
    if fill and given.get("size") is not None:
        results[0][results[-1] :] = np.array(fill, object)
    return results


def _look_up_strings(function: str, given: Given, x: Strings, keys: Strings) -> Any:
    is_text = bool(keys.is_text if x.is_text is None else x.is_text)
    operands = {
        name: exported(strings, f"{function}: {name}", is_text)
        for name, strings in (("x", x), ("keys", keys))
    }
    if given.get("rows"):  # by each string's first place among the keys; a null equals nothing
        places = {name: _core.index_of(operands[name], operands["keys"]) for name in operands}
        operands = places | {"keys": np.where(places["keys"] < 0, -2, places["keys"])}
    return _core.kernels[function](**given | operands)


def _run(function: str, **given: Any) -> Any:
    """Strings stay in fixed-width arrays only where that is what was given, or promised back."""
    x = strings_in(given["x"]) if function in (*_UNIQUE, *_LOOKUPS) else None
    if x and function in _UNIQUE and not (x.is_fixed or isinstance(x.source, bytes)):
        if given.get("axis") is not None and rank_of(x) > 1:
            return _unique_by_ranks(function, given, [(x.source, None)])
        return _unique_strings(function, given, x)
    if x and function in _LOOKUPS:
        keys = strings_in(given["keys"])
        has_array = isinstance(x.source, np.ndarray) or (
            keys and isinstance(keys.source, np.ndarray)
        )
        if keys and not (x.is_fixed and keys.is_fixed and has_array):
            return _look_up_strings(function, given, x, keys)
        if not keys and not x.is_fixed and x.is_text is not None:
            return _look_up_strings(
                function, given, x, only_nulls(given["keys"], f"{function}: keys")
            )
    if not x and function in _LOOKUPS and not is_literal(given["keys"]):  # a list may spell dates
        keys = strings_in(given["keys"])
        if keys and not keys.is_fixed and keys.is_text is not None:
            return _look_up_strings(function, given, only_nulls(given["x"], f"{function}: x"), keys)
    return _core.kernels[function](**given)


def _ranked(values: Any, categories: Any, fill: object) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each value's rank, from 1, or NaN; and the value of each rank, with padding for 0."""
    keys = _run("unique", x=values)
    if categories is not None:  # as an unsigned number, a null's -1 comes last
        keys = keys[np.argsort(_run("index_of", x=keys, keys=categories).astype(np.uint64))]
    places = _run("index_of", x=values, keys=keys)
    padding = _run("unique", x=keys[:0], size=1, fill=fill)[0]
    return np.where(places < 0, np.nan, places + 1), np.concatenate([padding, keys])


def _unique_by_ranks(function: str, given: Given, parts: list[tuple[Any, Any]]) -> Any:
    """`parts` has the values and categories of `x`, or of each column if rows are deduped."""
    ranks, keys = zip(*(_ranked(*part, given.get("fill")) for part in parts), strict=True)
    options = {name: given[name] for name in given.keys() - {"x", "fill"}}

    def values_of(found: NDArray[Any]) -> NDArray[Any]:
        found = np.nan_to_num(found, nan=-1).astype(np.int64)
        if len(keys) == 1:
            return np.asarray(keys[0][found])
        return np.stack([own[column] for own, column in zip(keys, found.T, strict=True)], 1)

    x = ranks[0] if len(ranks) == 1 else np.stack(ranks, 1)
    return _with_values(_run(function, x=x, **options), values_of)


def call(function: str, given: Given) -> Any:
    """Run a checked call that no framework has asked for."""
    x = given.get("x")
    if function in _UNIQUE and given.get("order", "sorted") == "sorted" and _has_own_order(x):
        orders = list(map(ordered_categories, columns_in(x)))
        if all(order is not None and order.equals(orders[0]) for order in orders):
            return _unique_by_ranks(function, given, [(x, orders[0])])
        if given.get("axis") in (0, -2) and not isinstance(x, list | tuple):
            columns = zip(column_array(x, "x").T, orders, strict=True)
            return _unique_by_ranks(function, given, list(columns))
    return _run(function, **given)
