"""The calls that patched_calls.py times. A case is a function, and a maker of about n elements."""

from functools import cache, partial

import numpy as np
import torch
from torch.nn import functional

F32, F64 = np.float32, np.float64
RANDOM = np.random.default_rng(0)


@cache
def reals(count, dtype=F32):
    return RANDOM.standard_normal(count).astype(dtype)


@cache
def ids(count, limit):
    return RANDOM.integers(max(limit, 1), size=count)


@cache
def mask(count, share):
    return RANDOM.random(count) < share


def rows(n, width, dtype=F32):
    return reals(max(n // width, 1) * width, dtype).reshape(-1, width)


def targeted(n, width, cells, dtype=F32):
    """A target of that many rows, indices into it, and about n elements of updates."""
    updates, cells = rows(n, width, dtype), max(cells, 1)
    target = np.ones((cells, width), dtype)
    at = ids(len(updates), cells)
    return (target[:, 0], at, updates[:, 0]) if width == 1 else (target, at, updates)


def expanded(index, like):
    return index if like.dim() == 1 else index[:, None].expand(like.shape)


def in_torch(function, inputs):
    return function, lambda n: [torch.from_numpy(array) for array in inputs(n)]


def selections():
    for share in (0.001, 0.1, 0.5, 1):
        for width in (1, 64):
            shape = (-1,) if width == 1 else (-1, width)

            def masked(n, share=share, shape=shape):
                return reals(n).reshape(shape), mask(n, share).reshape(shape)

            def masked_rows(n, share=share, width=width):
                return rows(n, width + 3), mask(len(rows(n, width + 3)), share)

            kind = f"{share} true, {len(shape)}-D"
            yield f"np.nonzero {kind}", (lambda x, m: np.nonzero(m), masked)
            yield f"torch.nonzero {kind}", in_torch(lambda x, m: m.nonzero(), masked)
            kind = f"{share} true, rows of {width + 3}"
            yield f"np.compress {kind}", (lambda x, m: np.compress(m, x, 0), masked_rows)
            yield f"torch.index {kind}", in_torch(lambda x, m: x[m], masked_rows)
        yield f"np.compress {share} true", (lambda x, m: np.compress(m.ravel(), x), masked)
        yield f"torch.index {share} true", in_torch(lambda x, m: x[m], masked)
        yield f"torch.masked_select {share} true", in_torch(torch.masked_select, masked)
    yield "np.nonzero floats", (np.nonzero, lambda n: [reals(n) * mask(n, 0.1)])
    for width, k in ((8, 2), (32, 4), (128, 8), (1024, 1), (1024, 256), (2**30, 100)):
        top = partial(torch.topk, k=k)
        yield f"torch.topk {k} of {width}", in_torch(top, lambda n, w=width: [rows(n, min(w, n))])


def dedupes():
    kinds = {
        "100 labels": lambda n: [ids(n, 100)],
        "repeated ids": lambda n: [ids(n, n // 8) * 10**9],
        "distinct ids": lambda n: [ids(n, 2**62)],
        "int32": lambda n: [ids(n, 2**31).astype(np.int32)],
        "sorted ids": lambda n: [np.arange(n) // 4 * 1000],
        "uint8": lambda n: [ids(n, 256).astype(np.uint8)],
        "floats": lambda n: [reals(n)],
        "sparse floats": lambda n: [np.where(mask(n, 0.1), reals(n), 0)],
    }
    others = {
        "text": lambda n: [ids(n // 4, n // 32).astype("U8")],
        "objects": lambda n: [ids(n // 4, n // 32).astype("U8").astype(object)],
        "StringDType": lambda n: [ids(n // 4, n // 32).astype("T")],
        "void": lambda n: [ids(n // 4 * 3, 30).view("V24")],
        "times": lambda n: [ids(n, 10**12).astype("M8[ms]")],
        "complex": lambda n: [reals(n // 2).view(np.complex64)],
    }
    for kind, inputs in (kinds | others).items():
        for extra in ("", "counts", "inverse"):
            options = {f"return_{extra}": True} if extra else {}
            yield f"np.unique {kind} {extra}", (partial(np.unique, **options), inputs)
        for count in (2, 30, 2**30):

            def with_keys(n, inputs=inputs, count=count):
                return inputs(n)[0], inputs(n)[0][:: max(n // count, 16)].copy()

            yield f"np.isin {kind}, {count} keys", (np.isin, with_keys)
            if kind in ("100 labels", "floats"):
                yield f"torch.isin {kind}, {count} keys", in_torch(torch.isin, with_keys)
    for kind, inputs in kinds.items():
        yield f"torch.unique {kind}", in_torch(torch.unique, inputs)
    for width in (4, 256):

        def points(n, width=width):
            return [ids(max(n // 16, width), 30).reshape(-1, width)]

        yield f"np.unique n/16 in rows of {width}", (partial(np.unique, axis=0), points)
        yield (
            f"torch.unique n/16 in rows of {width}",
            in_torch(partial(torch.unique, dim=0), points),
        )


def numpy_orders():
    kinds = {
        "float64": lambda n: reals(n, F64),
        "float32": reals,
        "float16": lambda n: abs(reals(n, np.float16)),
        "distinct ids": lambda n: ids(n, 2**62),
        "100 labels": lambda n: ids(n, 100),
        "int16": lambda n: ids(n, 2**15).astype(np.int16),
        "uint8": lambda n: ids(n, 256).astype(np.uint8),
        "times": lambda n: ids(n, 10**15).astype("M8[ns]"),
        "rising": lambda n: np.sort(reals(n, F64)),
        "two runs": lambda n: np.sort(rows(n, n // 2, F64)).ravel(),
        "rows of 4": lambda n: rows(n, 4, F64),
        "rows of 32": lambda n: rows(n, 32, F64),
        "rows of 256": lambda n: rows(n, 256, F64),
        "float32 rows of 32": lambda n: rows(n, 32),
        "transposed rows of 32": lambda n: rows(n, 32, F64).T.copy().T,
        "repeated text, n/4": lambda n: ids(n // 4, n // 32).astype("U8"),
        "distinct text, n/4": lambda n: ids(n // 4, 2**62).astype("U20"),
        "objects, n/4": lambda n: ids(n // 4, n // 32).astype("U8").astype(object),
    }
    for kind, values in kinds.items():
        for function in (np.sort, np.argsort):
            for stable in (False, True):
                name = f"np.{function.__name__} {'stable ' * stable}{kind}"
                yield name, (partial(function, stable=stable), lambda n, f=values: [f(n)])

        def keys(n, values=values):
            return [(values(n), ids(values(n).size, 1000).reshape(values(n).shape))]

        yield f"np.lexsort label and {kind}", (np.lexsort, keys)
    yield "np.lexsort 8 bytes", (np.lexsort, lambda n: [ids(8 * n, 256).astype("u1").reshape(8, n)])
    yield "np.lexsort in order", (np.lexsort, lambda n: [(np.arange(n), np.arange(n) // 9)])
    for length in (2, 10, 1000, "n", "16n"):
        for order in (np.asarray, np.sort):

            def inputs(n, length=length, order=order):
                count = {"n": n, "16n": 16 * n}.get(length, length)
                return np.linspace(-2, 2, count), order(reals(n, F64))

            kind = f"{'rising' if order is np.sort else 'random'} in {length}"
            yield f"np.searchsorted {kind}", (np.searchsorted, inputs)
    yield "np.digitize", (np.digitize, lambda n: [reals(n), np.linspace(-2, 2, 50)])
    for bins in (2, 1000, "n/8", "n"):
        for dtype in ("int64", "int32"):

            def inputs(n, bins=bins, dtype=dtype):
                return ids(n, {"n/8": n // 8, "n": n}.get(bins, bins)).astype(dtype), reals(n, F64)

            yield f"np.bincount {dtype} in {bins}", (lambda x, w: np.bincount(x), inputs)
            yield f"np.bincount {dtype} in {bins}, weighted", (np.bincount, inputs)


def torch_sorts():
    kinds = {
        "floats": lambda n: [reals(n)],
        "distinct floats": lambda n: [RANDOM.permutation(n).astype(F32)],
        "rising floats": lambda n: [np.arange(n, dtype=F32)],
        "ids": lambda n: [ids(n, 2**40)],
        "int32": lambda n: [ids(n, 2**31).astype(np.int32)],
        "100 labels": lambda n: [ids(n, 100)],
        "rows of 8": lambda n: [rows(n, 8)],
        "rows of 256": lambda n: [rows(n, 256)],
    }
    for kind, inputs in kinds.items():
        yield f"torch.sort {kind}", in_torch(torch.sort, inputs)
        yield f"torch.sort {kind}, stable", in_torch(partial(torch.sort, stable=True), inputs)
    yield "torch.sort columns", in_torch(partial(torch.sort, dim=0), lambda n: [rows(n, 64)])
    for count in (2, 100, 2**16):
        bounds = np.sort(reals(count))
        for kind, sought in (("", reals), (", in order", lambda n: np.sort(reals(n)))):
            case = in_torch(torch.searchsorted, lambda n, b=bounds, x=sought: [b, x(n)])
            yield f"torch.searchsorted among {count}{kind}", case


def reduced(reduce, x, i, u):
    return x.scatter_reduce(0, expanded(i, u), u, reduce, include_self=False)


MOVES = {
    "np.take": lambda x, i, u: np.take(x, i, 0),
    "np.add.at": lambda x, i, u: np.add.at(x, i, u),
    "np.add.at scalar": lambda x, i, u: np.add.at(x, i, 1),
    "np.maximum.at": lambda x, i, u: np.maximum.at(x, i, u),
    "torch.index": lambda x, i, u: x[i],
    "torch.index_select": lambda x, i, u: x.index_select(0, i),
    "torch.gather": lambda x, i, u: x.gather(0, expanded(i, u)),
    "torch.index_add": lambda x, i, u: x.index_add_(0, i, u),
    "torch.index_put": lambda x, i, u: x.index_put_((i,), u),
    "torch.index_put accumulate": lambda x, i, u: x.index_put_((i,), u, True),
    "torch.scatter": lambda x, i, u: x.scatter_(0, expanded(i, u), u),
    "torch.scatter_add": lambda x, i, u: x.scatter_add_(0, expanded(i, u), u),
    "torch.scatter_reduce mean": partial(reduced, "mean"),
    "torch.scatter_reduce amax": partial(reduced, "amax"),
}
ALONG_ROWS = {
    "torch.index": lambda x, i: x[:, i[0]],
    "torch.index_select": lambda x, i: x.index_select(1, i[0]),
    "torch.gather": lambda x, i: x.gather(1, i),
    "torch.index_add": lambda x, i: x.clone().index_add_(1, i[0], x),
    "torch.scatter": lambda x, i: x.scatter(1, i, x),
    "torch.scatter_add": lambda x, i: x.scatter_add(1, i, x),
}


def moves():
    for name, function in MOVES.items():
        for width, share in ((1, 1000), (1, 2), (4, 8), (16, 8), (64, 8), (1024, 2)):

            def inputs(n, width=width, share=share):
                return targeted(n, width, n // width // share)

            case = in_torch(function, inputs) if name.startswith("torch") else (function, inputs)
            yield f"{name}, rows of {width}, {share} each", case
    for name, function in ALONG_ROWS.items():
        for width in (8, 256):

            def inputs(n, width=width):
                return rows(n, width), ids(n, width).reshape(-1, width)

            yield f"{name}, within rows of {width}", in_torch(function, inputs)


def layouts():
    """A matrix with 256 columns, a mask of its shape, and column numbers of its shape."""
    cases = {
        "np.nonzero transposed": lambda x, m, i: np.nonzero(m.T),
        "np.nonzero stepped": lambda x, m, i: np.flatnonzero(m.ravel()[::2]),
        "np.compress transposed": lambda x, m, i: np.compress(m.ravel(), x.T),
        "np.compress pairs of columns": lambda x, m, i: np.compress(
            m.ravel()[::2], x.reshape(2, -1), 1
        ),
        "np.compress stepped": lambda x, m, i: np.compress(m.ravel()[::2], x.ravel()[::2]),
        "np.isin transposed": lambda x, m, i: np.isin(i.T, i[0, :99]),
        "np.unique transposed": lambda x, m, i: np.unique(i.T, return_counts=True),
        "np.add.at pairs": lambda x, m, i: np.add.at(x, (i % 4, i), x.copy()),
        "torch.nonzero transposed": lambda x, m, i: m.T.nonzero(),
        "torch.nonzero floats": lambda x, m, i: x.nonzero(),
        "torch.masked_select transposed": lambda x, m, i: x.T.masked_select(m.T),
        "torch.masked_select rows": lambda x, m, i: x.masked_select(m[:, :1]),
        "torch.index masked columns": lambda x, m, i: x[:, m[0]],
        "torch.index stepped": lambda x, m, i: x.view(-1)[::2][i],
        "torch.gather transposed": lambda x, m, i: x.T.gather(0, i.T),
        "torch.index_put pairs": lambda x, m, i: x.clone().index_put_((i & 3, i), x),
        "torch.index_put pairs accumulate": lambda x, m, i: x.clone().index_put_(
            (i & 3, i), x, True
        ),
        "torch.index_put columns": lambda x, m, i: x.clone().__setitem__((..., i[0]), x),
        "torch.index_put scalar": lambda x, m, i: x.view(-1).__setitem__(i.view(-1), 1.0),
        "torch.topk columns": lambda x, m, i: x.topk(2, 0),
        "torch.topk all": lambda x, m, i: x.topk(256),
        "torch.topk bfloat16": lambda x, m, i: x.view(torch.bfloat16)[:, 1::2].topk(8),
        "torch.topk rising": lambda x, m, i: torch.arange(x.numel()).topk(100),
        "torch.topk falling": lambda x, m, i: torch.arange(x.numel()).topk(100, largest=False),
    }

    def inputs(n):
        n = max(n, 1024)
        return [a.reshape(-1, 256) for a in (reals(n).copy(), mask(n, 0.3), ids(n, 256))]

    for name, function in cases.items():
        case = in_torch(function, inputs) if name.startswith("torch") else (function, inputs)
        yield f"{name} (layout)", case


def embeddings():
    for width, table in ((16, 1000), (64, 50_000), (512, 5000)):

        def inputs(n, width=width, table=table):
            bags = ids(max(n // width // 16, 1) * 16, table).reshape(-1, 16)
            return rows(table * width, width), bags

        for mode in ("", "sum", "mean"):
            look_up = partial(functional.embedding_bag, mode=mode) if mode else functional.embedding

            def step(x, i, look_up=look_up):
                found = look_up(i, x.requires_grad_())
                return torch.autograd.grad(found, x, found)

            name = f"torch.embedding{'_bag ' + mode if mode else ''}, {table} x {width}"
            yield f"{name}, with gradient", in_torch(step, inputs)


GROUPS = selections, dedupes, numpy_orders, torch_sorts, moves, layouts, embeddings
