"""The gradients of segment_reduce and gather_dot. Only a sparse gradient waits for a GPU.

The rule for segment_reduce works out each term's segment, and leaves the rest to terms.py.
"""

import copy
import math
from typing import Any

from tensift import _core
from tensift._gradients.arrays import (
    Addressing,
    Arrays,
    Prepared,
    Wanted,
    ids_of,
    is_within,
    rounded_to,
    trailing,
    widened,
)
from tensift._gradients.terms import Options, Terms
from tensift._types import Array


def _signed(xp: Arrays, numbers: Array) -> Array:
    """Cast to a signed type, which holds -1. A uint64 that wraps was out of range anyway."""
    return numbers if numbers is None or numbers.dtype == xp.int32 else xp.cast(numbers, int)


def _mended(xp: Arrays, offsets: Array, count: Any) -> Array:
    """Return the offsets as "skip" reads them: within the terms, and never falling."""
    wide = xp.cast(offsets, int)
    if "uint" in str(offsets.dtype):
        wide = xp.where(wide < 0, count, wide)
    return xp.cummax(wide.clip(0, count))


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
    skip, skip_nan = a.out_of_range == "skip", bool(a.skip_nan)
    options = Options(
        xp, reduce, segments, weight_rank, bool(a.deterministic), skip_nan, float(a.correction)
    )
    # A narrower `dtype` would not hold the weights.
    wider_type = a.data.dtype if a.data.dtype.itemsize > results[0].dtype.itemsize else None
    is_sparse = a.sparse_grad and "data" in types and xp.sparse_rows
    is_extreme = reduce in ("min", "max")
    stores = not is_extreme and (skip_nan or reduce not in ("add", "mean"))
    may_drop = skip or a.offsets is not None

    def rule(
        wanted: Wanted, grad: Array, ids: Array, offsets: Array, indices: Array, *saved: Array
    ) -> dict[str, Array]:
        found, (sizes, positions, *rest) = {}, saved
        grouping = {"ids": ids} if offsets is None else {"offsets": offsets}
        if wider_type is not None:
            grad = xp.cast(grad, wider_type if "float" in str(wider_type) else float)
        needs_sizes = (reduce == "mean" or "fill" in wanted) and not (is_extreme or stores)
        counts_terms = is_sparse or stores or needs_sizes
        if counts_terms or is_extreme:
            ids, indices = _signed(xp, ids), _signed(xp, indices)
        if sizes is None and (counts_terms or not is_extreme):  # a plan brings sizes and ids
            if offsets is not None:
                count = shape[0] if indices is None else indices.shape[0]
                offsets = _mended(xp, offsets, count) if skip else _signed(xp, offsets)
                ids = ids_of(offsets, count)
            if skip and indices is not None and counts_terms:
                ids, offsets = xp.where(is_within(indices, shape[0]), ids, -1), None
            sizes = _sizes(xp, ids, offsets, segments) if needs_sizes else None

        terms = Terms(options, wanted, shape[0], ids, grouping, indices, *rest)
        if "fill" in wanted:
            counts = positions + 1 if is_extreme else sizes
            if stores:
                counts = terms.by_segment(xp.cast(terms.factors(grad.dtype)[2], int))
            found["fill"] = xp.where(trailing(counts == 0, grad.ndim), grad, 0).sum()
        if reduce == "mean" and not stores:
            grad = widened(xp, grad) / trailing(sizes.clip(1), grad.ndim)
        if is_sparse:
            rows, terms = terms.on_touched_rows(may_drop)
        if is_extreme:
            found |= terms.extreme(grad, positions)
        else:
            found |= (terms.stored if stores else terms.add)(xp.with_packed_rows(grad))
        for name, gradient in found.items():
            found[name] = rounded_to(xp, gradient, types[name])
        if is_sparse and "data" in found:
            found["data"] = xp.sparse_rows(rows, found["data"], shape)
        return found

    # What the rule does not read is not saved, and so may be changed in place later.
    data = a.data if stores or "weights" in types else None
    weights = a.weights if stores or "data" in types else None
    lists = [a.ids, a.offsets, a.indices, a.sizes, results[1] if is_extreme else None]
    return rule, [*lists, data, weights, a.row_offsets, a.row_terms, a.row_ids]


def permute(a: Any, results: list[Array]) -> Prepared:
    xp = a.xp

    def rule(wanted: Wanted, grad: Array, inverse: Array) -> dict[str, Array]:
        return {"data": xp.gather(Addressing(xp, "", grad.shape), grad, inverse)}

    return rule, [a.inverse]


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
