"""The scatters, gathers and takes. A scatter and a gather of one `form` address cells alike."""

from functools import partial
from typing import Any

from tensift import _core
from tensift._gradients import scatters
from tensift._gradients.arrays import Addressing, Prepared, Shape, numbered
from tensift._gradients.copies import as_gather, slices_of
from tensift._operators.record import Arguments, Operator, Result, with_axis
from tensift._types import Array


def gathered_shape(a: Arguments, target: Shape, indices: Shape) -> tuple[Any, ...]:
    """Return the shape of a gather's result, which a scatter's updates are broadcast to."""
    if a.form == "_nd":
        return (*indices[:-1], *target[a.batch_dims + int(indices[-1]) :])
    return tuple(indices) if a.form == "_elements" else with_axis(target, a.axis, indices)


def _addressing(a: Arguments, shape: Shape) -> Addressing:
    axis = a.batch_dims if a.form == "_nd" else a.axis
    return Addressing(a.xp, a.form, shape, axis, a.wrap_negative)


def _scatter_shapes(a: Arguments) -> list[Result]:
    if a.base is None:
        return [(tuple(a.shape), a.updates.dtype)]
    return [(tuple(a.base.shape), a.base.dtype)]


def _scatter_gradient(a: Arguments, results: list[Array]) -> Prepared:
    shape = results[0].shape
    updates_shape = gathered_shape(a, shape, a.indices.shape)
    return scatters.scatter(a, _addressing(a, shape), updates_shape, results[0])


def _gather_shapes(a: Arguments) -> list[Result]:
    return [(gathered_shape(a, a.data.shape, a.indices.shape), a.data.dtype)]


def _gather_gradient(a: Arguments, results: list[Array]) -> Prepared:
    return as_gather(a, "data", _addressing(a, a.data.shape), a.indices)


def _leading_indices(a: Arguments) -> str | None:
    """The dimensions of the indices come first in the result only if nothing else does."""
    is_first = not a.batch_dims if a.form == "_nd" else a.form == "" and a.axis == 0
    return "indices" if is_first else None


def _take_shapes(a: Arguments) -> list[Result]:
    return [(with_axis(a.x.shape, a.axis, a.indices.shape), a.x.dtype)]


def take_wraps(a: Arguments) -> bool:
    return bool(a.out_of_range != "skip")


def _take_gradient(a: Arguments, results: list[Array]) -> Prepared:
    slices = slices_of(a.xp, a.x.shape, a.axis, wrap_negative=take_wraps(a))
    return as_gather(a, "x", slices, a.indices)


def _along_axis_shapes(a: Arguments) -> list[Result]:
    def is_one(length: Any) -> bool:
        return isinstance(length, int) and length == 1

    pairs = zip(with_axis(a.x.shape, a.axis, [1]), a.indices.shape, strict=False)
    return [(tuple(own if is_one(other) else other for own, other in pairs), a.x.dtype)]


def _along_axis_gradient(a: Arguments, results: list[Array]) -> Prepared:
    xp, shape = a.xp, results[0].shape
    if with_axis(a.x.shape, a.axis, []) == with_axis(shape, a.axis, []):
        elements = Addressing(xp, "_elements", a.x.shape, a.axis, take_wraps(a))
        return as_gather(a, "x", elements, xp.broadcast_to(a.indices, shape))
    # The data is broadcast, and its gradient must not be that large.
    numbers = numbered(xp, a.x.shape, a.x)
    positions = _core.take_along_axis(
        numbers, a.indices, a.axis, out_of_range=a.out_of_range, fill=-1
    )
    return as_gather(a, "x", slices_of(xp, a.x.shape, None), positions)


_FORMS = ("_nd", "", "_elements")
_Operator = partial(Operator, has_one_result=True)
_Gather = partial(_Operator, elementwise=_leading_indices)

OPERATORS = [
    *(_Operator(f"scatter{f}", _scatter_shapes, _scatter_gradient, {"form": f}) for f in _FORMS),
    *(_Gather(f"gather{f}", _gather_shapes, _gather_gradient, {"form": f}) for f in _FORMS),
    _Gather("take", _take_shapes, _take_gradient, {"form": ""}),
    _Operator("take_along_axis", _along_axis_shapes, _along_axis_gradient),
]
