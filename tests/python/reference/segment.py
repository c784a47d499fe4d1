"""Groups, segments and top k. A segment reduction is a gather, a product and nearly a scatter."""

import math

import numpy as np

from .elements import as_indices, element, mended, numbers, with_plain_bools
from .move import checked, combine, places_in, sum_long_cells, winners

__all__ = ["group_by", "segment_reduce", "segment_softmax"]


def group_by(ids, num_groups, *, out_of_range="error", index_dtype=None):
    groups = checked(ids, num_groups, out_of_range)
    order = np.argsort(groups, kind="stable")
    offsets = np.searchsorted(groups[order], np.arange(num_groups + 1))
    order[offsets[-1] :] = -1
    return as_indices(order, index_dtype), as_indices(offsets, index_dtype)


def ids_from(offsets, terms, out_of_range):
    """A term outside every segment gets the number of segments."""
    bounds = mended(offsets, terms, refuses=out_of_range == "error")
    return (np.searchsorted(bounds, np.arange(terms), "right") - 1) % len(bounds)


@np.errstate(all="ignore")
def weighted(terms, weights):
    weights = weights.reshape(weights.shape + (1,) * (terms.ndim - weights.ndim))
    if terms.dtype == bool:
        return with_plain_bools(terms) & with_plain_bools(weights)
    return numbers(terms) * numbers(weights)


def segment_reduce(
    data,
    ids=None,
    num_segments=None,
    *,
    offsets=None,
    indices=None,
    weights=None,
    reduce="add",
    fill=None,
    return_positions=False,
    out_of_range="error",
    deterministic=True,
    dtype=None,
):
    if (
        dtype is None
        and data.dtype.kind in "biu"
        and (reduce not in ("min", "max") or weights is not None)
    ):
        wide = np.sum(data[:0]).dtype if data.dtype != bool else bool
        dtype = np.float64 if reduce == "mean" else wide
    if dtype is not None:
        data, weights = (
            x if x is None else with_plain_bools(x).astype(dtype) for x in (data, weights)
        )
    fill = 1 if fill is None and reduce in ("mul", "prod") else fill
    indices = np.arange(len(data)) if indices is None else indices
    if ids is None:
        ids = ids_from(offsets, len(indices), out_of_range)
        if num_segments is None and out_of_range == "error" and offsets[-1] < len(indices):
            raise ValueError("the offsets end early")
        num_segments = len(offsets) - 1
    else:
        ids = checked(ids, num_segments, out_of_range)
    kept = np.flatnonzero(ids < num_segments)
    rows = checked(indices[kept], len(data), out_of_range)
    kept, rows = kept[rows < len(data)], rows[rows < len(data)]
    terms = data[rows] if weights is None else weighted(data[rows], weights[kept])

    shape, columns = (num_segments, *data.shape[1:]), math.prod(data.shape[1:])
    cells = (ids[kept, None] * columns + np.arange(columns)).ravel()
    result = np.full(math.prod(shape), element(fill, data.dtype))
    combine(result, cells, terms.ravel(), reduce)
    if reduce in ("add", "sum", "mean"):
        places, lengths = (np.repeat(each[kept], columns) for each in places_in(ids))
        sum_long_cells(result, cells, terms.ravel(), reduce, places, lengths)
    if not return_positions:
        return result.reshape(shape)
    positions = np.full(result.shape, -1)
    touched, chosen = winners(cells, terms.ravel(), reduce)
    positions[touched] = np.repeat(kept, columns)[chosen]
    return result.reshape(shape), positions.reshape(shape)


@np.errstate(all="ignore")
def segment_softmax(
    x, ids=None, num_segments=None, *, offsets=None, log=False, out_of_range="error"
):
    """Only the differences from the top are rounded, so the last bits may differ."""
    if ids is None:
        segment_reduce(
            np.ones(len(x)), None, num_segments, offsets=offsets, out_of_range=out_of_range
        )
        ids, num_segments = ids_from(offsets, len(x), out_of_range), len(offsets) - 1
    else:
        ids = checked(ids, num_segments, out_of_range)
    terms = x.astype(np.float64 if x.itemsize == 8 else np.float32)
    terms[ids == num_segments] = -np.inf
    tops = np.full((num_segments + 1, *x.shape[1:]), -np.inf, terms.dtype)
    np.maximum.at(tops, ids, terms)
    differences = np.where(terms == -np.inf, -np.inf, terms - tops[ids]).astype(np.longdouble)
    totals = np.zeros(tops.shape, np.longdouble)
    np.add.at(totals, ids, np.exp(differences))
    logs = np.where(terms == -np.inf, -np.inf, differences - np.log(totals)[ids])
    return (logs if log else np.exp(logs)).astype(np.float64).astype(x.dtype)
