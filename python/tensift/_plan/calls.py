"""Runs segment_reduce and segment_softmax by a plan's lists."""

import contextlib
import inspect
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from tensift import _core
from tensift._frameworks import framework_class_of
from tensift._frameworks.base import MOVED
from tensift._frameworks.operands import export, in_numpy
from tensift._inputs.lists import is_literal
from tensift._plan.lists import SKIP, Lists
from tensift._types import Array


class Shapes(NamedTuple):
    data: tuple[int, ...]  # what the data's shape starts with
    terms: tuple[int, ...]  # the same for weights, and for a softmax
    # If offsets alone gave the number of terms, and may end early, data of this length will do too.
    fewest_rows: int | None


@contextlib.contextmanager
def speaking_as(name: str) -> Iterator[None]:
    """Put the caller's function, and its plan, in place of the inner ones in a message."""
    try:
        yield
    except (IndexError, TypeError, ValueError) as error:
        if type(error).__module__ == "builtins":
            message = re.sub(r"^\w+: ", "", str(error))
            if name != "SegmentPlan":
                message = re.sub(r"^(offsets|indices)\b", "plan", message)
            error.args = (f"{name}: {message}",)
        raise


def as_array(value: Any, name: str, kind: str) -> Array:
    if framework_class_of(type(value)):
        return value
    return in_numpy(export(value, name, kind, MOVED))


def _with_terms_joined(array: Array, name: str, leading: tuple[int, ...]) -> Array:
    if tuple(array.shape[: len(leading)]) != leading:
        raise ValueError(
            f"{name} has shape {tuple(array.shape)}, but for this plan must start with {leading}"
        )
    if len(leading) == 1:
        return array
    return array.reshape(math.prod(leading), *array.shape[len(leading) :])


def _in_framework_of(like: Array, array: Array) -> Array:
    """A plan may have been made from another framework's arrays than the data's."""
    if framework_class_of(type(like)) is framework_class_of(type(array)):
        return array
    has_namespace = hasattr(like, "__array_namespace__")
    library = like.__array_namespace__() if has_namespace else inspect.getmodule(type(like))
    return cast(Any, library).from_dlpack(array)


def _reduce(data: Array, given: dict[str, Any], lists: Lists, shapes: Shapes) -> Any:
    data = _with_terms_joined(data, "data", shapes.data)
    if "weights" in given:
        weights = as_array(given["weights"], "weights", "UPDATES")
        weights = _with_terms_joined(weights, "weights", shapes.terms)
        is_in_order = lists.order is None
        given["weights"] = weights if is_in_order else _core.permute(weights, *lists[:2])
    results = _core.planned_reduce(data, *lists[2:], **given)
    if lists.order is None or not isinstance(results, tuple):
        return results
    positions = _core.gather(lists.order, results[1], fill=-1, **SKIP)
    return results[0], _in_framework_of(results[1], positions)


def _softmax(x: Array, given: dict[str, Any], lists: Lists, shapes: Shapes) -> Array:
    rows = _with_terms_joined(x, "x", shapes.terms)
    shares = _core.planned_softmax(rows, lists.offsets, lists.order, **given)
    return shares if rows is x else shares.reshape(x.shape)


def run(
    function: str, given: dict[str, Any], lists: Lists, shapes: Shapes, stated: dict[str, Array]
) -> Any:
    """`stated` has the arrays that the plan was made from."""
    for name in given.keys() & {"ids", "num_segments", "offsets", "indices"}:
        raise ValueError(f"give either plan or {name}")
    if given.pop("out_of_range", "error") not in ("error", "skip"):
        raise ValueError("out_of_range must be one of 'error', 'skip'")
    name, by_lists = ("data", _reduce) if function == "segment_reduce" else ("x", _softmax)
    data = as_array(given.pop(name), name, "DATA")
    if (owner := framework_class_of(type(data))) and isinstance(lists.offsets, np.ndarray):
        lists = Lists(*(x if x is None else owner.view_of_numpy(x) for x in lists))
    length = data.shape[0] if data.ndim else -1
    if shapes.fewest_rows is not None and shapes.fewest_rows <= length != shapes.data[0]:
        return getattr(_core, function)(data, offsets=lists.offsets, **given, **SKIP)
    if is_literal(given.get("weights")):  # a list has no type or device in which to be permuted
        _with_terms_joined(data, name, shapes.data)
        return _core.segment_reduce(data, num_segments=len(lists.sizes), **stated, **given, **SKIP)
    return by_lists(data, given, lists, shapes)
