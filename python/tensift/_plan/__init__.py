"""`SegmentPlan`: a fixed grouping of terms, checked and sorted once.

lists.py  builds its lists
calls.py  runs a function by them
"""

import contextlib
import math
import operator
import sys
from collections.abc import Iterator
from typing import Any, Literal, SupportsIndex, final

from tensift import _core
from tensift._frameworks.implied import count_ids
from tensift._inputs.checks import checked
from tensift._plan import calls, lists
from tensift._types import Array, holds_integers


def _copy(numbers: object, name: str) -> Array:
    """In any framework, `gather_nd` by no coordinates copies the whole array."""
    if numbers is None:
        return None
    array = calls.as_array(numbers, name, "INDICES")
    if not holds_integers(array):
        raise TypeError(f"{name} has type {array.dtype}, but must be an integer")
    return _core.gather_nd(array, [])


def _data_shape(ids: Array, offsets: Array, indices: Array, num_rows: Any) -> tuple[int, ...]:
    if (ids is None) == (offsets is None):
        raise ValueError("give exactly one of ids and offsets")
    if num_rows is None and indices is not None:
        raise ValueError("indices needs num_rows, the length of the data that they index")
    if num_rows is None:
        return (max(count_ids(offsets) - 1, 0),) if ids is None else tuple(ids.shape)
    if operator.index(num_rows) < 0:
        raise ValueError(f"num_rows is {num_rows}, but must not be negative")
    if ids is not None and indices is None and ids.ndim and len(ids) != num_rows:
        raise ValueError(
            f"num_rows is {num_rows}, but without indices the data has a row for each of the "
            f"{len(ids)} ids"
        )
    return (int(num_rows), *(ids.shape[1:] if ids is not None and indices is None else ()))


@contextlib.contextmanager
def _outside_inference_mode() -> Iterator[None]:
    """A plan that is first made in a validation pass must serve for training too."""
    torch = sys.modules.get("torch")
    is_inside = torch and torch.is_inference_mode_enabled()
    with torch.inference_mode(False) if torch and is_inside else contextlib.nullcontext():
        yield


@final  # a pickle would drop what a subclass adds
class SegmentPlan:
    """The `ids`, `num_segments`, `offsets` and `indices` of a fixed graph or sparse matrix.

    Give it as `plan` to `segment_reduce` or `segment_softmax`, for the same bits. It checks the
    lists once, and keeps its own copies on their device, with the transpose that a gradient needs.
    `num_rows` is the data's length, and is needed with `indices`. Weights stay in your own order.
    """

    __module__ = "tensift"  # pickles name it so

    def __init__(
        self,
        ids: object = None,
        num_segments: SupportsIndex | None = None,
        *,
        offsets: object = None,
        indices: object = None,
        num_rows: SupportsIndex | None = None,
        out_of_range: Literal["error", "skip"] = "error",
    ) -> None:
        with calls.speaking_as("SegmentPlan"), _outside_inference_mode():
            given = checked("SegmentPlan", {"ids": ids, "offsets": offsets, "indices": indices})
            self._arrays = {name: _copy(numbers, name) for name, numbers in given.items()}
            ids, offsets, indices = self._arrays.values()
            shape = _data_shape(ids, offsets, indices, num_rows)
            # A call on rows with no columns makes every check of the lists.
            no_columns = lists.zeros(0, offsets if ids is None else ids).reshape(*shape, 0)
            count = len(
                _core.segment_reduce(
                    no_columns, num_segments=num_segments, out_of_range=out_of_range, **self._arrays
                )
            )
        self._options = (
            ("num_segments", None if num_segments is None else count),
            ("num_rows", None if num_rows is None else shape[0]),
            ("out_of_range", out_of_range),
        )
        fewest_rows = None
        if (
            ids is None
            and num_rows is None
            and (num_segments is not None or out_of_range == "skip")
        ):
            fewest_rows = 0 if out_of_range == "skip" else shape[0]
        terms = shape if indices is None else tuple(self._arrays["indices"].shape)
        self._shapes = calls.Shapes(shape, terms, fewest_rows)
        with _outside_inference_mode():
            sizes = math.prod(terms), math.prod(shape)
            self._lists = lists.build(ids, count, offsets, indices, *sizes)

    def __repr__(self) -> str:
        terms, segments = math.prod(self._shapes.terms), len(self._lists.sizes)
        return f"<SegmentPlan of {terms} terms in {segments} segments>"

    def __getstate__(self) -> dict[str, Any]:
        return self._arrays | dict(self._options)

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        SegmentPlan.__init__(self, **arguments)


def call(function: str, given: dict[str, Any]) -> Any:
    """Run a call that has a `plan`."""
    plan = given.pop("plan")
    with calls.speaking_as(function):
        if not isinstance(plan, SegmentPlan):
            raise TypeError(f"plan must be a SegmentPlan, not {type(plan).__name__}")
        return calls.run(function, given, plan._lists, plan._shapes, plan._arrays)


def flatten(plan: SegmentPlan) -> tuple[Any, Any]:
    """Return a plan's arrays, and the rest, which can be hashed."""
    return (plan._lists, plan._arrays), (plan._shapes, plan._options)


def unflatten(constants: Any, arrays: Any) -> SegmentPlan:
    plan = object.__new__(SegmentPlan)
    plan._shapes, plan._options = calls.Shapes(*constants[0]), constants[1]
    plan._lists, plan._arrays = lists.Lists(*arrays[0]), arrays[1]
    return plan
