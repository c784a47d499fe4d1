"""Runs the dedupes and lookups of strings of any length, and of ordered categories.

The extension sends a call here if one of its arrays is neither a plain array nor a list of numbers.
Any other function goes straight back to its kernel.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensift import _core
from tensift._inputs.checks import Given, has_own_order
from tensift._inputs.columns import column_array, ordered_categories
from tensift._inputs.lists import columns_in, is_literal
from tensift._inputs.strings import Strings, copied, exported, only_nulls, rank_of, strings_in

_LOOKUPS = ("isin", "index_of")
_UNIQUE = ("unique", "unique_all", "unique_counts", "unique_inverse", "unique_values")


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
    if function in _UNIQUE and given.get("order", "sorted") == "sorted" and has_own_order(x):
        orders = list(map(ordered_categories, columns_in(x)))
        if all(order is not None and order.equals(orders[0]) for order in orders):
            return _unique_by_ranks(function, given, [(x, orders[0])])
        if given.get("axis") in (0, -2) and not isinstance(x, list | tuple):
            columns = zip(column_array(x, "x").T, orders, strict=True)
            return _unique_by_ranks(function, given, list(columns))
    return _run(function, **given)
