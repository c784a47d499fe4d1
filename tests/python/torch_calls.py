"""A call of each function on tensors, for the tests of gradients and of tracing."""

from functools import partial

import torch
from torch import tensor

import tensift as ts

MASK = tensor([[1, 0, 1], [0, 0, 1], [1, 1, 0], [0, 1, 0]])
SKIP = {"out_of_range": "skip"}


def in_place(function, x, indices, **options):
    base = x.new_ones(5, 3) * x[0]
    function(base=base[1:], indices=indices, updates=x, inplace=True, **options)
    return base


# Each takes x, of MASK's shape. These have a `size` option, and are tried with and without it.
SIZED = {
    "nonzero": lambda x, **size: ts.nonzero(x * MASK, **size),
    "argwhere": lambda x, **size: ts.argwhere(x * MASK, index_dtype="int32", **size),
    "cond_take": lambda x, **size: ts.cond_take(x, x, "gt", 0.25, **size),
    "compress": lambda x, **size: ts.compress(x[0] > 0, x, -1, **size),
    "masked_select": lambda x, **size: ts.masked_select(x[:, :1], x > 0, **size),
    "unique": lambda x, **size: ts.unique(x, return_counts=True, axis=0, **size),
    "unique_segments": lambda x, **size: ts.unique_segments(x.ravel(), [1, 5, 11], **size),
}
CALLS = SIZED | {f"{name} size": partial(call, size=5) for name, call in SIZED.items()}
CALLS |= {
    "count_nonzero": lambda x: ts.count_nonzero(x * MASK),
    "cond_take batch": lambda x: ts.cond_take(x, MASK, size=2, batch_dims=1, fill=x[0, 1]),
    "unique_all": lambda x: ts.unique_all(x),
    "unique_counts": lambda x: ts.unique_counts(x).values,
    "unique_inverse": lambda x: ts.unique_inverse(x),
    "unique_values": lambda x: ts.unique_values(x),
    "unique_with_pad": lambda x: ts.unique_with_pad(
        x.repeat(1, 2)[:, :4], x[:, 1], return_total=True
    ),
    "set_size": lambda x: ts.set_size(MASK[:, :2], x[:, 0], (2, 2), validate=False),
    "index_of": lambda x: ts.index_of(x, x[1:3], rows=True),
    "isin": lambda x: ts.isin(x, x[0]),
    "gather": lambda x: ts.gather(x, [[2, -1], [2, 0]], 1, fill=2.5, **SKIP),
    "gather flat": lambda x: ts.gather(x.T, [[11, 1], [1, 4]], None),
    "gather_nd": lambda x: ts.gather_nd(x, MASK[..., None] - 1, batch_dims=1, wrap_negative=True),
    "gather_elements": lambda x: ts.gather_elements(x, MASK),
    "scatter": lambda x: ts.scatter(x, [1, 1, 9], x[:3] * 2, reduce="mul", **SKIP),
    "scatter_nd": lambda x: ts.scatter_nd(MASK[:, :1], x, (3, x.shape[1]), reduce="mean"),
    "scatter_elements": lambda x: ts.scatter_elements(x, MASK, x.flip(0) + 0.5, 1, reduce="max"),
    "scatter broadcast": lambda x: ts.scatter(x, [3, 0, 3], x[1] + 2, reduce="prod"),
    "count_nonzero axis": lambda x: ts.count_nonzero(x * MASK, -1, keepdims=True),
    "take": lambda x: ts.take(x, [[-1, 4], [4, 12]], fill=x[0, 0], **SKIP),
    "take_along_axis": lambda x: ts.take_along_axis(x[None], MASK[:2, None, :2] - 1),
    "top_k": lambda x: ts.top_k(x, 2, axis=0, mode="smallest"),
    "sort": lambda x: ts.sort(x, axis=0, descending=True),
    "argsort": lambda x: ts.argsort(x),
    "searchsorted": lambda x: ts.searchsorted(ts.sort(x[0]), x, side="right"),
    "group_by": lambda x: ts.group_by((x[:, 0] > 0).long(), x.shape[1]),
    "segment_reduce": lambda x: ts.segment_reduce(
        x, offsets=[1, 3, 3, 4], indices=[0, 2, 2, 1], weights=x[:, 0], reduce="mean"
    ),
    "segment_reduce std": lambda x: ts.segment_reduce(
        x, [1, 0, 1, 0], 2, weights=x[:, :1], reduce="std", correction=1, skip_nan=True
    ),
    "segment_reduce ids": lambda x: ts.segment_reduce(x, [2, 0, 2, 9], 3, reduce="max", **SKIP),
    "segment_softmax": lambda x: ts.segment_softmax(x, offsets=[0, 3, 3, 4], log=True),
    "segment_softmax ids": lambda x: ts.segment_softmax(x, [2, 0, 2, 9], 3, **SKIP),
    "scatter inplace": lambda x: in_place(ts.scatter, x, [3, 0, 3, 1], reduce="min"),
    "scatter_nd inplace": lambda x: in_place(ts.scatter_nd, x, MASK[:, :1]),
    "scatter_elements inplace": lambda x: in_place(ts.scatter_elements, x, MASK, reduce="add"),
}
# The calls that would not wait for a GPU, were their lists tensors.
NEVER_WAIT = {f"{name} size" for name in SIZED} | {
    *("count_nonzero", "count_nonzero axis", "unique_with_pad", "index_of", "isin", "top_k"),
    *("sort", "argsort", "searchsorted"),
    *("gather", "scatter", "segment_reduce ids", "segment_softmax ids"),
}


def sample(seed=0, requires_grad=True):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(4, 3, dtype=torch.float64, generator=generator).requires_grad_(requires_grad)


def by_name(name, given):
    """Call a function with all its arguments named, even those that it takes only by position."""
    leading = {"searchsorted": ["x1", "x2"]}.get(
        name, ["x"] * (name in ("top_k", "sort", "argsort"))
    )
    named = {key: value for key, value in given.items() if key not in leading}
    return getattr(ts, name)(*map(given.get, leading), **named)


def flat(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def with_gradient(function, x):
    """The results, then x's gradient for a loss that weighs every element differently."""
    results = flat(function(x))
    tracked = torch.cat([x.new_zeros(0), *(r.ravel() for r in results if r.requires_grad)])
    if not tracked.requires_grad:
        return results
    return [*results, *torch.autograd.grad(tracked @ torch.arange(len(tracked)).to(x).cos(), x)]
