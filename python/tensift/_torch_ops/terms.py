"""The gradient of each of segment_reduce's reductions, with no array of all the terms' values.

A sum is a sparse matrix times the data. The data's gradient is then the same sum with segments and
rows swapped, and the weights' is gather_dot, whose own gradients are such sums again.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from tensift import _core
from tensift._framework import Array
from tensift._torch_ops import schemas
from tensift._torch_ops.addressing import Addressing, is_within, widened


def summed(
    rows: Array, indices: Array, ids: Array, count: Any, weights: Array = None, **options: Any
) -> Array:
    """Reduce rows[indices] by ids. Either may be None, which stands for the term's number."""
    options |= {"indices": indices, "weights": weights, "out_of_range": "skip"}
    if ids is not None:
        return _core.segment_reduce(rows, ids, count, **options)
    if weights is None:
        return _core.gather(rows, indices, out_of_range="skip")
    offsets = torch.arange(count + 1, device=rows.device)
    return _core.segment_reduce(rows, offsets=offsets, **options)


def trailing(x: Array, rank: int) -> Array:
    return x[(..., *[None] * (rank - x.ndim))] if rank > x.ndim else x


class Terms(NamedTuple):
    """Each method for a reduction returns the gradients that are wanted, of data and weights."""

    ids: Array  # out of range for every term that was dropped
    indices: Array
    segments: Any
    rows: Any
    weight_rank: int
    deterministic: bool
    wanted: set[str]
    data: Array
    weights: Array

    def spread(self, cells: Array, weights: Array = None) -> Array:
        """Sum, for each row of the data, the cells that it went into."""
        options = {"deterministic": self.deterministic}
        return summed(cells, self.ids, self.indices, self.rows, weights, **options)

    def add(self, grad: Array) -> dict[str, Array]:
        found = {}
        if "data" in self.wanted:
            found["data"] = self.spread(grad, self.weights)
        if "weights" in self.wanted:
            data = self.data.to(grad.dtype)  # a mean's has been widened
            pairs = {"a": grad, "a_indices": self.ids, "b": data, "b_indices": self.indices}
            options = {"unsummed_dims": self.weight_rank - 1, "out_of_range": "skip"}
            found["weights"] = schemas.call("gather_dot", pairs | options)
        return found

    def averaged(self, grad: Array, sizes: Array) -> tuple["Terms", Array]:
        """Turn a mean into a sum. A weight for each term costs less than dividing whole rows."""
        if self.weight_rank or grad.ndim == 1 or grad.is_complex():
            weights = None if self.weights is None else widened(self.weights)
            return self._replace(weights=weights), widened(grad) / sizes
        shares = sizes.flatten().to(torch.promote_types(grad.dtype, torch.float32)).reciprocal()
        return self._replace(weights=_core.gather(shares, self.ids, out_of_range="skip")), grad

    def extreme(self, grad: Array, positions: Array) -> dict[str, Array]:
        found, rows, slots = {}, positions, positions
        if self.indices is not None:
            rows = _core.gather(self.indices, positions, out_of_range="skip", fill=-1)
        elements = Addressing("_elements", (self.rows, *grad.shape[1:]), {})
        if not self.weight_rank:
            return {"data": elements.sum(rows, grad)} if "data" in self.wanted else {}
        shape = (self.ids.shape[0], *grad.shape[1 : self.weight_rank])
        flat, heads = Addressing("", [math.prod(shape)], {}), math.prod(shape[1:])
        if self.weight_rank > 1:
            numbers = torch.arange(heads, device=grad.device).view(shape[1:])
            slots = positions * heads + trailing(numbers, grad.ndim - 1)
        if "data" in self.wanted:
            weights = flat.read(self.weights.reshape(-1), slots)
            found["data"] = elements.sum(rows, widened(grad) * weights)
        if "weights" in self.wanted:
            products = widened(grad) * elements.read(self.data, rows)
            found["weights"] = flat.sum(slots, products).view(shape)
        return found

    def mul(self, grad: Array) -> dict[str, Array]:
        """A factor's gradient is the product over that factor, in float64. Zeros are counted."""
        by_term = Addressing("", (self.segments, *grad.shape[1 : self.weight_rank]), {})
        heads = trailing(grad.new_empty(by_term.shape, device="meta"), grad.ndim).shape

        def fold(rows: Array, weights: Array = None, *, reduce: str = "add") -> Array:
            return summed(rows, self.indices, self.ids, self.segments, weights, reduce=reduce)

        # For each kind of factor: its values, their sum in each cell, and the opposite of that.
        factors: dict[str, tuple[Array, Callable[..., Array], Callable[..., Array]]] = {
            "data": (self.data.double(), fold, self.spread)
        }
        if self.weight_rank:
            factors["weights"] = (
                self.weights.double(),
                lambda x: by_term.sum(self.ids, x).view(heads),
                lambda x: by_term.read(x.sum_to_size(heads).reshape(by_term.shape), self.ids),
            )
        nonzero = [torch.where(x == 0, 1, x) for x, _, _ in factors.values()]
        product = fold(*nonzero, reduce="mul")
        zeros: Array = sum(total((x == 0).long()) for x, total, _ in factors.values())
        # Its value is 0, but the second derivative goes through it.
        zero = sum(total(torch.where(x == 0, x, 0)) for x, total, _ in factors.values())
        with_zero = product.nan_to_num() * zero

        def with_zeros(count: int) -> Array:
            """The cells' share for a factor that is itself this many of their zeros."""
            others = torch.where(zeros == count + 1, with_zero, 0)
            return grad * torch.where((zeros == count) | product.isnan(), product, others)

        found = {}
        for name in self.wanted & factors.keys():
            x, _, back = factors[name]
            pairs = back(grad * torch.where(zeros == 2, product.nan_to_num(), 0))
            at_zero = back(with_zeros(1)) - torch.where(x == 0, x, 0) * pairs
            divisor = torch.where((x == 0) | x.isnan(), 1, x)  # an unused NaN has no gradient
            found[name] = torch.where(x == 0, at_zero, back(with_zeros(0)) / divisor)
        return found

    def on_touched_rows(self, may_drop: bool) -> tuple[Array, "Terms"]:
        """Return the rows that a term uses, and the same problem on those alone."""
        indices = self.indices
        if indices is None:
            indices = torch.arange(self.rows, device=self.ids.device)
        kept = is_within(self.ids, self.segments) if may_drop else None
        rows, inverse = _core.unique(indices, return_inverse=True, where=kept)
        data = None if self.data is None else _core.gather(self.data, rows)
        return rows, self._replace(indices=inverse, rows=rows.shape[0], data=data)


RULES: dict[str, Callable[..., dict[str, Array]]] = {
    "add": Terms.add,
    "mean": Terms.add,
    "mul": Terms.mul,
    "min": Terms.extreme,
    "max": Terms.extreme,
}
