"""What the rules are written with, beyond the operators that both frameworks' arrays have."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from tensift import _core
from tensift._types import Array

# rule(the parameters that want a gradient, the result's gradient, *saved) -> gradients by parameter
# A rule must capture no array: autograd saves the arrays, to notice changes and to free them.
Rule: TypeAlias = Callable[..., dict[str, Array]]
# What an operator leaves for the backward pass: its rule, and the arrays to save for the rule.
Prepared: TypeAlias = tuple[Rule, list[Array]]
Wanted: TypeAlias = Collection[str]
Shape: TypeAlias = Sequence[Any]  # under a tracer, a length may be a symbol


class Arrays(Protocol):
    """A framework's `arrays` module. As types, `int` and `float` mean its widest ones."""

    # As in NumPy.
    broadcast_shapes: Any
    broadcast_to: Any
    concatenate: Any
    exp: Any
    float32: Any
    floor: Any
    int32: Any
    log2: Any
    where: Any
    # Makes a sparse gradient from rows, values and a shape. None if the framework has no such type.
    sparse_rows: Any
    # The operator of this name, which is linear in its first argument.
    softmax_gradient: Any

    def cast(self, x: Array, dtype: Any, /) -> Array: ...
    def arange(self, count: Any, like: Array, dtype: Any, /) -> Array: ...
    def scalar(self, value: float, like: Array, dtype: Any, /) -> Array: ...
    def detach(self, x: Array, /) -> Array: ...
    def cummax(self, x: Array, /) -> Array: ...  # of 1-D integers that are not negative
    def power_of_two(self, n: Array, /) -> Array: ...  # exact, and kept to the normal floats
    def sum_to_size(self, x: Array, shape: Shape, /) -> Array: ...
    def with_packed_rows(self, x: Array, /) -> Array: ...

    def shortcut(self, quick: Any, exact: Any, x: Array, ids: Array, /) -> Array:
        """Return exact(x, ids). `quick` has the same values, but none of the derivatives."""

    # These are linear in each array of floats. They leave out whatever is out of range.
    def gather(self, at: "Addressing", target: Array, indices: Array, /) -> Array: ...
    def scatter_add(self, at: "Addressing", indices: Array, terms: Array, /) -> Array: ...
    def gather_dot(self, a: Array, b: Array, at_a: Array, at_b: Array, rank: int, /) -> Array: ...

    def sum_by_offsets(self, data: Array, rows: Array, at: Array, weights: Array, /) -> Array: ...

    def segment_sum(
        self, data: Array, rows: Array, ids: Array, count: Any, weights: Array, ordered: bool, /
    ) -> Array:
        """Either `rows` or `ids` may be None, which stands for each term's own number."""


_GATHERS: dict[str, Any] = {
    "": _core.gather,
    "_nd": _core.gather_nd,
    "_elements": _core.gather_elements,
}


class Addressing(NamedTuple):
    """How indices address a target. An index that is out of range addresses nothing."""

    xp: Arrays
    form: str  # the ending of the gather's and the scatter's names
    shape: Shape  # the target's
    axis: int = 0  # for "_nd", the number of batch dimensions
    wrap_negative: bool = False
    is_distinct: bool = False  # no two indices address the same cell

    def options(self) -> dict[str, Any]:
        axis = "batch_dims" if self.form == "_nd" else "axis"
        return {axis: self.axis, "wrap_negative": self.wrap_negative, "out_of_range": "skip"}

    def look_up(self, target: Array, indices: Array, fill: int = 0) -> Array:
        """Gather values that are not linear in the gradient."""
        return _GATHERS[self.form](target, indices, fill=fill, **self.options())

    def write(self, start: Any, indices: Array, updates: Array, **options: Any) -> Array:
        """Scatter onto a target that is filled with `start`."""
        base = self.xp.broadcast_to(self.xp.scalar(start, updates, updates.dtype), self.shape)
        scatter = getattr(_core, f"scatter{self.form}")
        return scatter(base=base, indices=indices, updates=updates, **options, **self.options())

    def indexed_dimensions(self, indices: Array) -> tuple[int, int]:
        """Return the start and stop of the target's dimensions that an index chooses among."""
        if self.form == "_nd":
            return 0, self.axis + int(indices.shape[-1])
        axis = self.axis % len(self.shape)
        return (axis, axis + 1) if self.form == "" else (0, len(self.shape))

    def of_slices(self, indices: Array) -> "Addressing":
        """Return the addressing of a target that has one element for each slice of this one."""
        start, stop = self.indexed_dimensions(indices)
        return self._replace(shape=self.shape[start:stop], axis=self.axis if self.form else 0)


def is_within(numbers: Array, count: Any) -> Array:
    return (numbers >= 0) & (numbers < count)


def is_complex(dtype: Any) -> bool:
    return "complex" in str(dtype)


def widened(xp: Arrays, values: Array) -> Array:
    """Return 16-bit floats as float32, in which their sums are kept and any count fits."""
    return xp.cast(values, xp.float32) if values.dtype.itemsize == 2 else values


def rounded_to(xp: Arrays, gradient: Array, dtype: Any) -> Array:
    """Return the gradient of an argument that was cast from `dtype`."""
    if gradient.dtype == dtype:
        return gradient
    return xp.cast(gradient if is_complex(dtype) else gradient.real, dtype)


def counting_type(xp: Arrays, count: Any) -> Any:
    return xp.int32 if isinstance(count, int) and count < 2**31 else int


def ids_of(offsets: Array, count: Any) -> Array:
    """Term j's id is the count of offsets <= j, minus 1: out of range if j is in no segment."""
    dtype = "int32" if isinstance(offsets.shape[0], int) and offsets.shape[0] < 2**31 else None
    return _core.group_by(offsets, count, out_of_range="skip", index_dtype=dtype)[1][1:] - 1


def numbered(xp: Arrays, shape: Shape, like: Array) -> Array:
    """Return each element's flat position."""
    count = math.prod(shape)
    return xp.arange(count, like, counting_type(xp, count)).reshape(shape)


def trailing(x: Array, rank: int) -> Array:
    """Append dimensions of length 1, up to that rank."""
    return x[(..., *[None] * (rank - x.ndim))] if rank > x.ndim else x
