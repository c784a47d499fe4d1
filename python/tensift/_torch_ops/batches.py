"""Batching rules: each makes one call of a whole batch, or returns None if it cannot.

The batch is the first dimension of every result. A rule need not explain a bad argument, but it
must not let one pass because the batch's dimension makes it look right.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from tensift._gradients.arrays import is_within
from tensift._operators import OPERATORS
from tensift._operators.record import Arguments, plain_axis
from tensift._operators.scatter import gathered_shape, take_wraps
from tensift._torch_ops import schemas
from tensift._types import Array


class Batch(NamedTuple):
    operator: str
    a: Arguments
    names: list[str]  # the parameters whose first dimension is the batch
    size: Any

    def run(self, operator: str | None = None, /, **changes: Any) -> list[Array]:
        operator = operator or self.operator
        return schemas.results_of(operator, OPERATORS[operator].defaults | vars(self.a) | changes)

    def shape(self, name: str) -> tuple[Any, ...]:
        """Return the shape of one item."""
        return tuple(getattr(self.a, name).shape[name in self.names :])

    def axis(self, name: str) -> int:
        """Return where an item's axis lies in the batch."""
        return plain_axis(self.a.axis, len(self.shape(name))) + 1

    def repeated(self, shared: Array) -> Array:
        return shared.expand(self.size, *shared.shape)

    def stacked(self, name: str) -> Array:
        value = getattr(self.a, name)
        return value if name in self.names else self.repeated(value)

    def broadcast(self, name: str, shape: Sequence[Any]) -> Array:
        """An item may have fewer dimensions, or further leading ones of 1."""
        own = (1,) * len(shape) + self.shape(name)
        aligned = self.stacked(name).reshape(self.size, *own[len(own) - len(shape) :])
        return aligned.expand(self.size, *shape)

    def lines(self, name: str) -> tuple[Array, int]:
        """Return the stack and its axis. With no axis, each item is flattened."""
        if self.a.axis is None:
            return _flat_items(self.stacked(name)), 1
        return self.stacked(name), self.axis(name)


def _flat_items(stack: Array) -> Array:
    return stack.reshape(stack.shape[0], math.prod(stack.shape[1:]))


def _moved(x: Array, source: int, target: int, count: int) -> Array:
    return x.movedim(tuple(range(source, source + count)), tuple(range(target, target + count)))


def _own_slices(b: Batch, data: Array, indices: Array, axis: int, **options: Any) -> Array:
    """Gather each item's slices by its own indices."""
    tuples = {"data": data.movedim(axis, 1), "indices": indices[..., None], "batch_dims": 1}
    return _moved(b.run("gather_nd", **tuples, **options)[0], 1, axis, indices.ndim - 1)


def nonzero(b: Batch) -> list[Array] | None:
    if b.a.size is None or b.a.batch_dims < 0:
        return None
    return b.run(batch_dims=b.a.batch_dims + 1)


def count_nonzero(b: Batch) -> list[Array]:
    rank = len(b.shape("x"))
    axes = range(rank) if b.a.axis is None else b.a.axis
    return b.run(axis=[plain_axis(axis, rank) + 1 for axis in axes])


def cond_take(b: Batch) -> list[Array] | None:
    if b.a.size is not None and b.a.batch_dims >= 0:
        return b.run(data=b.stacked("data"), mask=b.stacked("mask"), batch_dims=b.a.batch_dims + 1)
    if "mask" in b.names:
        return None
    indices = b.run(data=b.a.mask.new_zeros(()).expand(b.shape("data")), fill=0)[1]
    (values,) = b.run("gather", data=_flat_items(b.a.data), indices=indices, axis=1)
    return [values, b.repeated(indices)]


def compress(b: Batch) -> list[Array] | None:
    x, axis = b.lines("x")
    if "condition" not in b.names:
        values, *total = b.run(x=x, axis=axis)
        return [values, *map(b.repeated, total)]
    shape = b.shape("condition")
    if b.a.size is None or len(shape) != 1 or shape[0] > x.shape[axis]:
        return None
    positions, totals = b.run("nonzero", x=b.a.condition, batch_dims=1, fill=-1)
    return [_own_slices(b, x, positions[:, 0], axis, out_of_range="skip"), totals]


def masked_select(b: Batch) -> list[Array] | None:
    shape = torch.broadcast_shapes(b.shape("x"), b.shape("mask"))
    x = b.broadcast("x", shape)
    if "mask" not in b.names:
        condition = b.a.mask.expand(shape).reshape(-1)
        values, *total = b.run("compress", condition=condition, x=_flat_items(x), axis=1)
        return [values, *map(b.repeated, total)]
    if b.a.size is None:
        return None
    return b.run("cond_take", data=x, mask=b.broadcast("mask", shape), batch_dims=1)[::2]


def along_axis(b: Batch) -> list[Array]:
    return b.run(axis=b.axis("x"))


def searchsorted(b: Batch) -> list[Array] | None:
    return None if "x1" in b.names else b.run()


def unique_with_pad(b: Batch) -> list[Array] | None:
    shape, pad = b.shape("x"), b.a.pad
    if isinstance(pad, torch.Tensor) and pad.ndim > 0:
        if pad.dtype != b.a.x.dtype or b.shape("pad") not in ((), shape[:-1]):
            return None
        pad = b.broadcast("pad", shape[:-1])
    return b.run(x=b.stacked("x"), pad=pad) if shape else None


def lookup(b: Batch) -> list[Array] | None:
    return None if "keys" in b.names or (b.a.rows and not b.shape("x")) else b.run()


def _gather_slices(b: Batch, name: str) -> list[Array]:
    if name not in b.names:  # its gradient then needs no copy for each item either
        data = getattr(b.a, name)
        data, axis = (data.reshape(-1), 0) if b.a.axis is None else (data, b.axis(name) - 1)
        return [b.run("gather", data=data, axis=axis)[0].movedim(axis, 0)]
    data, axis = b.lines(name)
    if "indices" not in b.names:
        return b.run("gather", data=data, axis=axis)
    return [_own_slices(b, data, b.a.indices, axis)]


def take(b: Batch) -> list[Array]:
    vars(b.a)["wrap_negative"] = take_wraps(b.a)
    return _gather_slices(b, "x")


def take_along_axis(b: Batch) -> list[Array]:
    # It broadcasts, so what is shared is not expanded.
    shared = {name: getattr(b.a, name)[None] for name in ("x", "indices") if name not in b.names}
    return b.run(axis=b.axis("x"), **shared)


def gather(b: Batch) -> list[Array] | None:
    if b.a.form == "":
        return _gather_slices(b, "data")
    stacks = {name: b.stacked(name) for name in ("data", "indices")}
    if b.a.form == "_elements":
        return b.run(**stacks, axis=b.axis("data"))
    if b.a.batch_dims < 0 or not b.shape("indices"):
        return None
    if "data" not in b.names and b.a.batch_dims == 0:
        return b.run()
    return b.run(**stacks, batch_dims=b.a.batch_dims + 1)


def scatter(b: Batch) -> list[Array] | None:
    a = b.a
    shape = gathered_shape(a, a.shape if a.base is None else b.shape("base"), b.shape("indices"))
    updates, indices = b.broadcast("updates", shape), b.stacked("indices")
    target = {"shape": [b.size, *a.shape]} if a.base is None else {"base": b.stacked("base")}
    if a.form == "_nd":
        if a.batch_dims < 0:
            return None
        return b.run(**target, indices=indices, updates=updates, batch_dims=a.batch_dims + 1)
    axis = b.axis("base")
    if a.form == "_elements":
        return b.run(**target, indices=indices, updates=updates, axis=axis)
    if "indices" not in b.names:
        return b.run(**target, updates=updates, axis=axis)
    base, updates = b.stacked("base").movedim(axis, 1), _moved(updates, axis, 1, indices.ndim - 1)
    tuples = {"indices": indices[..., None], "batch_dims": 1}
    return [b.run("scatter_nd", base=base, updates=updates, **tuples)[0].movedim(1, axis)]


def _joined(b: Batch, name: str, count: Any, step: Any) -> Array:
    """Number each item's rows after those of the item before. What is out of range stays so."""
    numbers = b.stacked(name).long()
    starts = torch.arange(b.size, device=numbers.device)[:, None] * step
    return torch.where(is_within(numbers, count), numbers + starts, -1).flatten()


def _segments_in_a_row(b: Batch) -> list[Array] | None:
    a, (rows, *columns) = b.a, b.shape("data")
    if a.ids is None or a.num_segments is None:
        return None
    terms = b.shape("ids")
    if terms != ((rows,) if a.indices is None else b.shape("indices")):
        return None
    types = [numbers.dtype for numbers in (a.ids, a.indices) if numbers is not None]
    if any(t.is_floating_point or t.is_complex or t == torch.bool for t in types):
        return None  # for the library to refuse
    if a.indices is None or "data" in b.names:
        data, step = b.stacked("data").flatten(0, 1), rows
    else:
        data, step = a.data, 0
    results = b.run(
        data=data,
        ids=_joined(b, "ids", a.num_segments, a.num_segments),
        num_segments=b.size * a.num_segments,
        indices=None if a.indices is None else _joined(b, "indices", rows, step),
        weights=None if a.weights is None else b.stacked("weights").flatten(0, 1),
    )
    result, *positions = (r.view(b.size, a.num_segments, *columns) for r in results)
    return [result, *(torch.where(p < 0, -1, p % torch.sym_max(terms[0], 1)) for p in positions)]


def segment_reduce(b: Batch) -> list[Array] | None:
    """Where the items share their segments, the batch is one more dimension of heads."""
    if b.a.ids is not None and len(b.shape("ids")) != 1:
        return None
    if not set(b.names) <= {"data", "weights"}:
        return _segments_in_a_row(b)
    weights = b.a.weights
    if not b.shape("data") or (weights is not None and not b.shape("weights")):
        return None
    if weights is not None and weights.ndim > 1:
        weights = b.stacked("weights").movedim(0, 1)
    results = b.run(data=b.stacked("data").movedim(0, 1), weights=weights)
    return [result.movedim(1, 0) for result in results]


def gather_dot(b: Batch) -> list[Array] | None:
    if not set(b.names) <= {"a", "b"}:
        return None
    heads = {name: b.stacked(name).movedim(0, 1) for name in ("a", "b")}
    return [b.run(**heads, unsummed_dims=b.a.unsummed_dims + 1)[0].movedim(1, 0)]


def softmax(b: Batch) -> list[Array] | None:
    """Where the items share their segments, the batch is one more dimension of columns."""
    floats = [name for name in ("x", "values") if getattr(b.a, name, None) is not None]
    term_rank = 1 if b.a.ids is None else b.a.ids.ndim
    if not set(b.names) <= set(floats) or len(b.shape("x")) < term_rank:
        return None
    return [b.run(**{name: b.stacked(name).movedim(0, -1) for name in floats})[0].movedim(-1, 0)]


# An operator with no rule is run item by item.
RULES: dict[str, Callable[[Batch], list[Array] | None]] = {
    **dict.fromkeys(["nonzero", "argwhere"], nonzero),
    **dict.fromkeys(["top_k", "sort", "argsort"], along_axis),
    **dict.fromkeys(["index_of", "isin"], lookup),
    **dict.fromkeys(["gather", "gather_nd", "gather_elements"], gather),
    **dict.fromkeys(["scatter", "scatter_nd", "scatter_elements"], scatter),
    **dict.fromkeys(["segment_softmax", "planned_softmax", "softmax_gradient"], softmax),
    **{rule.__name__: rule for rule in (count_nonzero, cond_take, compress, masked_select)},
    **{rule.__name__: rule for rule in (searchsorted, unique_with_pad, take, take_along_axis)},
    **{rule.__name__: rule for rule in (segment_reduce, gather_dot)},
}
