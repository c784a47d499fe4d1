"""The gradients of segment_reduce's data and weights, for each reduction.

A sum is a sparse matrix times the data. The data's gradient is then the same sum with segments and
rows swapped, and the weights' is gather_dot. A product, a variance and a sum that skips NaNs have a
different gradient for each element of each term, so those store the terms.
"""

import math
from typing import Any, NamedTuple

from tensift import _core
from tensift._gradients.arrays import (
    Addressing,
    Arrays,
    Wanted,
    is_within,
    numbered,
    trailing,
    widened,
)
from tensift._gradients.products import other_factors
from tensift._types import Array


class Options(NamedTuple):
    """What is known of a call before its backward pass."""

    xp: Arrays
    reduce: str
    segments: Any
    weight_rank: int
    deterministic: bool
    skip_nan: bool
    correction: float


class Terms(NamedTuple):
    """Each method for a reduction returns the gradients that are wanted, of data and weights."""

    call: Options
    wanted: Wanted
    rows: Any  # the data's length
    ids: Array  # out of range for every term that was dropped; not made if the rule reads none
    grouping: dict[str, Array]  # the call's own ids or offsets, in which dropped terms have a place
    indices: Array
    data: Array
    weights: Array
    # A plan's transpose, which lists the terms by row: its offsets, the terms, and their ids.
    row_offsets: Array
    row_terms: Array
    row_ids: Array

    def _picked(self, values: Array, at: Array) -> Array:
        xp = self.call.xp
        return values if at is None else xp.gather(Addressing(xp, "", values.shape), values, at)

    def by_segment(self, values: Array) -> Array:
        """Sum one row for each term. The rows of dropped terms must be zeros."""
        count = self.call.segments
        return _core.segment_reduce(
            values, num_segments=count, out_of_range="skip", **self.grouping
        )

    def add(self, grad: Array) -> dict[str, Array]:
        found, xp, ordered = {}, self.call.xp, self.call.deterministic
        if "data" in self.wanted and self.row_offsets is None:
            found["data"] = xp.segment_sum(
                grad, self.ids, self.indices, self.rows, self.weights, ordered
            )
        elif "data" in self.wanted:
            weights = None if self.weights is None else self._picked(self.weights, self.row_terms)
            found["data"] = xp.sum_by_offsets(grad, self.row_ids, self.row_offsets, weights)
        if "weights" in self.wanted:
            data, rank = xp.cast(self.data, grad.dtype), self.call.weight_rank
            found["weights"] = xp.gather_dot(grad, data, self.ids, self.indices, rank)
        return found

    def extreme(self, grad: Array, positions: Array) -> dict[str, Array]:
        found, xp, rank, rows, slots = {}, self.call.xp, self.call.weight_rank, positions, positions
        if self.indices is not None:
            rows = _core.gather(self.indices, positions, out_of_range="skip", fill=-1)
        shape = (self.rows, *grad.shape[1:])
        elements = Addressing(xp, "_elements", shape, is_distinct=self.indices is None)
        if not rank:
            return {"data": xp.scatter_add(elements, rows, grad)} if "data" in self.wanted else {}
        shape = (self.rows if self.indices is None else self.indices.shape[0], *grad.shape[1:rank])
        flat = Addressing(xp, "", (math.prod(shape),))
        if rank > 1:
            heads = trailing(numbered(xp, shape[1:], grad), grad.ndim - 1)
            slots = xp.cast(positions, int) * math.prod(shape[1:]) + heads
        if "data" in self.wanted:
            weights = xp.gather(flat, self.weights.reshape(-1), slots)
            found["data"] = xp.scatter_add(elements, rows, widened(xp, grad) * weights)
        if "weights" in self.wanted:
            products = widened(xp, grad) * xp.gather(elements, self.data, rows)
            found["weights"] = xp.scatter_add(flat, slots, products).reshape(shape)
        return found

    def factors(self, dtype: Any) -> tuple[Array, Array, Array]:
        """Return each term's row and its weight, zero where it is dropped; and where it is kept."""
        xp = self.call.xp
        rows = xp.cast(self._picked(self.data, self.indices), dtype)
        is_kept = trailing(is_within(self.ids, self.call.segments), rows.ndim)
        weights = 1 if self.weights is None else trailing(xp.cast(self.weights, dtype), rows.ndim)
        if self.call.skip_nan:
            terms = xp.detach(rows * weights)
            is_kept = is_kept & (terms == terms)
        if self.weights is not None:
            weights = xp.where(is_kept, weights, 0)
        return xp.where(is_kept, rows, 0), weights, is_kept

    def _slopes_of_variance(self, terms: Array, is_kept: Array, counts: Array) -> Array:
        """Return the derivative of a variance, or of its root, by each term."""
        xp, correction = self.call.xp, self.call.correction
        divisors = self._picked(counts, self.ids).clip(1)
        # The first mean divides before it adds, and cannot overflow. The second removes its error.
        means = self.by_segment(terms / divisors)
        deviations = xp.where(is_kept, terms - self._picked(means, self.ids), 0)
        means = self.by_segment(deviations) / counts.clip(1)
        deviations = xp.where(is_kept, deviations - self._picked(means, self.ids), 0)
        freedom = xp.where(counts > correction, counts - correction, math.nan)
        freedom = xp.where(counts > 0, freedom, 1)
        if self.call.reduce == "var":
            return deviations * self._picked(2 / freedom, self.ids)
        # The root's slopes do not depend on the scale, and unscaled squares could leave the range.
        sizes = self._picked(self.by_segment(abs(xp.detach(deviations)) / divisors), self.ids)
        deviations = deviations / xp.where(sizes == 0, 1, sizes)
        # A root has no slope at zero. The deviations are zero there, and so is the gradient.
        squares = self.by_segment(deviations * deviations)
        scales = (xp.where(squares == 0, 1, squares) * freedom) ** -0.5
        return deviations * self._picked(scales, self.ids)

    def stored(self, grad: Array) -> dict[str, Array]:
        """Find the gradient of each element of each term, and pass it on to row and weight."""
        found, xp, reduce = {}, self.call.xp, self.call.reduce
        grad = xp.cast(grad, float) if reduce == "mul" else widened(xp, grad)
        rows, weights, is_kept = self.factors(grad.dtype)
        if reduce not in ("add", "mul"):
            counts = xp.cast(self.by_segment(xp.cast(is_kept, int)), grad.real.dtype)
        shares = self._picked(grad / counts.clip(1) if reduce == "mean" else grad, self.ids)
        if reduce == "mul":
            terms = xp.where(is_kept, rows * weights, 1)
            shares = shares * other_factors(xp, terms, self.ids, self.call.segments)
        elif reduce in ("var", "std"):
            shares = shares * self._slopes_of_variance(rows * weights, is_kept, counts)
        shares = xp.where(is_kept, shares, 0)
        if "weights" in self.wanted:
            shape = self.weights.shape
            padded = (*shape, *[1] * (rows.ndim - len(shape)))
            found["weights"] = xp.sum_to_size(shares * rows, padded).reshape(shape)
        if "data" in self.wanted:
            found["data"] = self._by_row(shares * weights)
        return found

    def _by_row(self, values: Array) -> Array:
        xp = self.call.xp
        if self.row_offsets is not None:
            return xp.sum_by_offsets(values, self.row_terms, self.row_offsets, None)
        if self.indices is None:
            return values
        return xp.segment_sum(values, None, self.indices, self.rows, None, self.call.deterministic)

    def on_touched_rows(self, may_drop: bool) -> tuple[Array, "Terms"]:
        """Return the rows that a term uses, and the same problem on those alone."""
        xp = self.call.xp
        indices = xp.arange(self.rows, self.ids, int) if self.indices is None else self.indices
        kept = is_within(self.ids, self.call.segments) if may_drop else None
        rows, inverse = _core.unique(indices, return_inverse=True, where=kept)
        data = None if self.data is None else _core.gather(self.data, rows)
        return rows, self._replace(indices=inverse, rows=rows.shape[0], data=data, row_offsets=None)
