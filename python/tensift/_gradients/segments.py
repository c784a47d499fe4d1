"""The gradients of segment_reduce and gather_dot. Only a sparse gradient waits for a GPU.

A sum is a sparse matrix times the data. The data's gradient is then the same sum with segments and
rows swapped, and the weights' is gather_dot, whose own gradients are such sums again. Only a
product's gradient stores the terms.
"""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from tensift import _core
from tensift._gradients.arrays import (
    Addressing,
    Arrays,
    Prepared,
    Wanted,
    counting_type,
    is_complex,
    is_within,
    numbered,
    rounded_to,
    trailing,
    widened,
)
from tensift._gradients.products import other_factors
from tensift._types import Array


class _Terms(NamedTuple):
    """Each method for a reduction returns the gradients that are wanted, of data and weights."""

    xp: Arrays
    ids: Array  # out of range for every term that was dropped; not made if the rule reads none
    indices: Array
    length: Any  # the number of terms
    segments: Any
    rows: Any
    weight_rank: int
    deterministic: bool
    wanted: Wanted
    data: Array
    weights: Array

    def add(self, grad: Array) -> dict[str, Array]:
        found, xp = {}, self.xp
        if "data" in self.wanted:
            found["data"] = xp.segment_sum(
                grad, self.ids, self.indices, self.rows, self.weights, self.deterministic
            )
        if "weights" in self.wanted:
            data = xp.cast(self.data, grad.dtype)  # the gradient may have been widened
            found["weights"] = xp.gather_dot(grad, data, self.ids, self.indices, self.weight_rank)
        return found

    def averaged(self, grad: Array, sizes: Array) -> tuple["_Terms", Array]:
        """Turn a mean into a sum. A weight for each term costs less than dividing whole rows."""
        xp = self.xp
        if self.weight_rank or grad.ndim == 1 or is_complex(grad.dtype):
            weights = None if self.weights is None else widened(xp, self.weights)
            return self._replace(weights=weights), widened(xp, grad) / trailing(sizes, grad.ndim)
        shares = 1 / xp.cast(sizes, grad.dtype if grad.dtype.itemsize > 2 else xp.float32)
        return self._replace(weights=_core.gather(shares, self.ids, out_of_range="skip")), grad

    def extreme(self, grad: Array, positions: Array) -> dict[str, Array]:
        found, xp, rows, slots = {}, self.xp, positions, positions
        if self.indices is not None:
            rows = _core.gather(self.indices, positions, out_of_range="skip", fill=-1)
        shape = (self.rows, *grad.shape[1:])
        elements = Addressing(xp, "_elements", shape, is_distinct=self.indices is None)
        if not self.weight_rank:
            return {"data": xp.scatter_add(elements, rows, grad)} if "data" in self.wanted else {}
        shape = (self.length, *grad.shape[1 : self.weight_rank])
        flat = Addressing(xp, "", (math.prod(shape),))
        if self.weight_rank > 1:
            heads = trailing(numbered(xp, shape[1:], grad), grad.ndim - 1)
            slots = xp.cast(positions, int) * math.prod(shape[1:]) + heads
        if "data" in self.wanted:
            weights = xp.gather(flat, self.weights.reshape(-1), slots)
            found["data"] = xp.scatter_add(elements, rows, widened(xp, grad) * weights)
        if "weights" in self.wanted:
            products = widened(xp, grad) * xp.gather(elements, self.data, rows)
            found["weights"] = xp.scatter_add(flat, slots, products).reshape(shape)
        return found

    def mul(self, grad: Array) -> dict[str, Array]:
        """Find each term's gradient. The rest is as for a sum with one term in each segment."""
        xp, terms, weights = self.xp, self.data, self.weights
        if self.indices is not None:
            terms = xp.gather(Addressing(xp, "", terms.shape), terms, self.indices)
        terms = xp.cast(terms, float)
        if weights is not None:
            weights = xp.cast(weights, float)
            terms = terms * trailing(weights, terms.ndim)
        shares = xp.gather(Addressing(xp, "", grad.shape), xp.cast(grad, float), self.ids)
        shares = shares * other_factors(xp, terms, self.ids, self.segments)
        own = xp.where(is_within(self.ids, self.segments), numbered(xp, (self.length,), grad), -1)
        return self._replace(ids=own, weights=weights).add(shares)

    def on_touched_rows(self, may_drop: bool) -> tuple[Array, "_Terms"]:
        """Return the rows that a term uses, and the same problem on those alone."""
        indices = self.xp.arange(self.rows, self.ids, int) if self.indices is None else self.indices
        kept = is_within(self.ids, self.segments) if may_drop else None
        rows, inverse = _core.unique(indices, return_inverse=True, where=kept)
        data = None if self.data is None else _core.gather(self.data, rows)
        return rows, self._replace(indices=inverse, rows=rows.shape[0], data=data)


_METHODS: dict[str, Callable[..., dict[str, Array]]] = {
    "add": _Terms.add,
    "mean": _Terms.add,
    "mul": _Terms.mul,
    "min": _Terms.extreme,
    "max": _Terms.extreme,
}


def _signed(xp: Arrays, numbers: Array) -> Array:
    """Cast to a signed type, which holds -1. A uint64 that wraps was out of range anyway."""
    return numbers if numbers is None or numbers.dtype == xp.int32 else xp.cast(numbers, int)


def _mended(xp: Arrays, offsets: Array, count: Any) -> Array:
    """Return the offsets as "skip" reads them: within the terms, and never falling."""
    wide = xp.cast(offsets, int)
    if "uint" in str(offsets.dtype):
        wide = xp.where(wide < 0, count, wide)
    return xp.cummax(wide.clip(0, count))


def _ids_of(xp: Arrays, offsets: Array, count: Any) -> Array:
    """Term j's id is the count of offsets <= j, minus 1: out of range if j is in no segment."""
    dtype = "int32" if counting_type(xp, offsets.shape[0]) is xp.int32 else None
    return _core.group_by(offsets, count, out_of_range="skip", index_dtype=dtype)[1][1:] - 1


def _sizes(xp: Arrays, ids: Array, offsets: Array, segments: Any) -> Array:
    if offsets is not None:
        return offsets[1:] - offsets[:-1]
    ones = xp.broadcast_to(xp.scalar(1, ids, int), ids.shape)
    return _core.segment_reduce(ones, ids, segments, out_of_range="skip")


def term_rank(a: Any) -> int:
    """Return how many of the data's leading dimensions number the terms."""
    return 1 if a.ids is None else max(a.ids.ndim, 1)


def _with_plain_shapes(a: Any, results: list[Array]) -> Prepared:
    """Join the terms' dimensions, and drop the dimensions of 1 that the weights end in."""
    rank, shapes = term_rank(a), {name: getattr(a, name).shape for name in a.tracked}
    plain = copy.copy(a)
    for name in ("ids", "data", "weights"):
        if (array := getattr(a, name)) is not None:
            rest = list(array.shape[rank:])
            while name == "weights" and rest[-1:] == [1]:
                rest.pop()
            setattr(plain, name, array.reshape(math.prod(array.shape[:rank]), *rest))
    plain.sparse_grad = a.sparse_grad and rank == 1
    plain_rule, saved = segment_reduce(plain, results)

    def rule(*arguments: Any) -> dict[str, Array]:
        found = plain_rule(*arguments).items()
        return {k: g if g.shape == shapes[k] else g.reshape(shapes[k]) for k, g in found}

    return rule, saved


def segment_reduce(a: Any, results: list[Array]) -> Prepared:
    weight_rank = 0 if a.weights is None else a.weights.ndim
    if term_rank(a) > 1 or (weight_rank > 1 and a.weights.shape[-1] == 1):
        return _with_plain_shapes(a, results)
    xp, shape, segments, reduce = a.xp, a.data.shape, results[0].shape[0], a.reduce
    types = {name: getattr(a, name).dtype for name in a.tracked}
    options = weight_rank, bool(a.deterministic)
    # A narrower `dtype` would not hold the weights.
    wider_type = a.data.dtype if a.data.dtype.itemsize > results[0].dtype.itemsize else None
    is_sparse = a.sparse_grad and "data" in types and xp.sparse_rows
    skip = a.out_of_range == "skip"
    may_drop = skip or a.offsets is not None

    def rule(
        wanted: Wanted, grad: Array, ids: Array, offsets: Array, indices: Array, *values: Array
    ) -> dict[str, Array]:
        found, count = {}, shape[0] if indices is None else indices.shape[0]
        if wider_type is not None:
            grad = xp.cast(grad, wider_type if "float" in str(wider_type) else float)
        counts_terms = is_sparse or reduce in ("mean", "mul") or "fill" in wanted
        if counts_terms or reduce != "add":
            ids, indices = _signed(xp, ids), _signed(xp, indices)
        if offsets is not None and (counts_terms or reduce == "add"):
            offsets = _mended(xp, offsets, count) if skip else _signed(xp, offsets)
            ids = _ids_of(xp, offsets, count)
        if skip and indices is not None and counts_terms:
            ids, offsets = xp.where(is_within(indices, shape[0]), ids, -1), None

        terms = _Terms(xp, ids, indices, count, segments, shape[0], *options, wanted, *values[:2])
        if reduce == "mean" or "fill" in wanted:
            sizes = _sizes(xp, ids, offsets, segments)
        if "fill" in wanted:
            found["fill"] = xp.where(trailing(sizes == 0, grad.ndim), grad, 0).sum()
        if reduce == "mean":
            terms, grad = terms.averaged(grad, sizes.clip(1))
        if is_sparse:
            rows, terms = terms.on_touched_rows(may_drop)
        found |= _METHODS[reduce](terms, xp.with_packed_rows(grad), *values[2:])
        for name, gradient in found.items():
            found[name] = rounded_to(xp, gradient, types[name])
        if is_sparse and "data" in found:
            found["data"] = xp.sparse_rows(rows, found["data"], shape)
        return found

    # What the rule does not read is not saved, and so may be changed in place later.
    data = a.data if reduce == "mul" or "weights" in types else None
    weights = a.weights if reduce == "mul" or "data" in types else None
    return rule, [a.ids, a.offsets, a.indices, data, weights, *results[1:]]


def gather_dot(a: Any, results: list[Array]) -> Prepared:
    xp = a.xp

    def rule(
        wanted: Wanted, grad: Array, a: Array, a_indices: Array, b: Array, b_indices: Array
    ) -> dict[str, Array]:
        found = {}
        if "a" in wanted:
            found["a"] = xp.segment_sum(b, b_indices, a_indices, a.shape[0], grad, True)
        if "b" in wanted:
            found["b"] = xp.segment_sum(a, a_indices, b_indices, b.shape[0], grad, True)
        return found

    return rule, [a.a, a.a_indices, a.b, a.b_indices]
