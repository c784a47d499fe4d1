"""The cliff sweep's inputs. A series makes a job of about n elements, for any n."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from numpy.random import Generator

from bench.jobs import Job
from bench.workloads import mask, point_writes, summands, zipf_ids

Pattern = Callable[[Generator, int], ndarray]


def runs_of(rng: Generator, n: int) -> ndarray:
    """Each element's run number, for runs of about the square root of n."""
    return mask(rng, n, n**-0.5).cumsum()


def ids(rng: Generator, n: int, distinct: int) -> ndarray:
    return rng.integers(0, 2**62, distinct)[rng.integers(0, distinct, n)]


MASKS: dict[str, Pattern] = {
    "0%": partial(mask, density=0),
    "0.01%": partial(mask, density=1e-4),
    "1%": partial(mask, density=0.01),
    "50%": partial(mask, density=0.5),
    "100%": partial(mask, density=1),
    "runs": lambda rng, n: runs_of(rng, n) % 2 == 0,
}
KEYS: dict[str, Pattern] = {
    "one": lambda rng, n: ids(rng, n, 1),
    "root": lambda rng, n: ids(rng, n, math.isqrt(n)),
    "distinct": lambda rng, n: rng.integers(0, 2**62, n),
    "narrow": lambda rng, n: rng.integers(0, math.isqrt(n), n),
    "zipf": zipf_ids,
    "sorted": lambda rng, n: np.arange(n),
    "reversed": lambda rng, n: np.arange(n, 0, -1),
    "runs": runs_of,
    "times_2^32": lambda rng, n: rng.integers(0, n, n) << 32,
    "near_10^9": lambda rng, n: 1e9 + rng.integers(0, math.isqrt(n), n),
    "mostly_one": lambda rng, n: np.where(mask(rng, n, 0.9), 7, rng.integers(0, 2**62, n)),
    "outlier": lambda rng, n: np.insert(rng.integers(0, n, n - 1), n // 2, 2**62),
}
INDICES: dict[str, Callable[[Generator, int, int], ndarray]] = {
    "uniform": lambda rng, n, limit: rng.integers(0, limit, n),
    "skewed": lambda rng, n, limit: zipf_ids(rng, n) % limit,
    "sorted": lambda rng, n, limit: np.sort(rng.integers(0, limit, n)),
    "equal": lambda rng, n, limit: np.full(n, limit // 2),
}


def rows_of(x: ndarray, width: int) -> ndarray:
    width = min(width, len(x))
    return x[: len(x) // width * width].reshape(-1, width)


def square(x: ndarray) -> ndarray:
    return rows_of(x, math.isqrt(len(x)))


LAYOUTS: dict[str, Callable[[ndarray], ndarray]] = {
    "flat": lambda x: x,
    "stepped": lambda x: x.repeat(2)[::2],
    "square": square,
    "transposed": lambda x: square(x).T,
    "cropped": lambda x: square(x)[:, 1:],
    **{f"last_{width}": partial(rows_of, width=width) for width in (1, 2, 3, 4, 64)},
    "wide": lambda x: rows_of(x, max(1, len(x) // 8)),
}


def select(rng: Generator, n: int, kind: str, density: str, dtype: str, layout: str) -> Job:
    lay, keep = LAYOUTS[layout], MASKS[density](rng, n)
    if kind in ("nonzero", "count_nonzero"):
        return Job(kind, (lay(keep.astype(dtype)),))
    if kind == "take_above":
        return Job(kind, (lay((keep * np.int8(2)).astype(dtype)), 1))
    x = lay(summands(rng, (n,), dtype))
    if kind == "masked_rows":
        return Job(kind, (x, MASKS[density](rng, len(x))))
    if kind == "compress":
        return Job(kind, (MASKS[density](rng, len(x)), x))
    return Job(kind, (x, lay(keep)))


def hexadecimal(x: ndarray, length: int) -> ndarray:
    """The last `length` hexadecimal digits of each integer, as bytes."""
    digits = x.astype(np.int64)[:, None] >> np.arange(4 * length - 4, -1, -4) & 15
    return np.frombuffer(b"0123456789abcdef", np.uint8)[digits].view(f"S{length}")[:, 0]


def as_complex(x: ndarray, dtype: type) -> ndarray:
    return (x % 4093 + 1j * (x // 4093 % 4091)).astype(dtype)


# The types that an integer does not just convert to.
ENCODINGS: dict[str, Callable[[ndarray], ndarray]] = {
    "S5": partial(hexadecimal, length=5),
    "S16": partial(hexadecimal, length=16),
    "U12": lambda x: hexadecimal(x, 12).astype("U12"),
    "complex64": partial(as_complex, dtype=np.complex64),
    "complex128": partial(as_complex, dtype=np.complex128),
}


def mixed(rng: Generator, n: int, kind: str, keys: str, dtypes: str, layout: str) -> Job:
    """A lookup across two types, of values that both hold."""
    x = LAYOUTS[layout](KEYS[keys](rng, n) % 2**24)
    own, other = dtypes.split("_in_")
    return Job(kind, (x.astype(own), rng.permutation(np.unique(x[: n // 4])).astype(other)))


def sets(lengths: np.ndarray, values: np.ndarray) -> Job:
    """A sparse matrix in row-major order, with `lengths[i]` of the values in row i."""
    rows = np.repeat(np.arange(len(lengths)), lengths)
    columns = np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    shape = (len(lengths), max(1, int(lengths.max())))
    return Job("set_size", (np.stack([rows, columns], 1), values, shape))


def dedupe(rng: Generator, n: int, kind: str, keys: str, dtype: str, layout: str) -> Job:
    x = KEYS[keys](rng, n)
    if dtype in ENCODINGS:
        x = ENCODINGS[dtype](x)
    elif keys != "near_10^9":
        x = x.astype(dtype, copy=False)
    x = LAYOUTS[layout](x)
    if kind in ("index_of", "isin"):
        return Job(kind, (x, rng.permutation(np.unique(x[: n // 4]))))
    if kind in ("unique_segments", "set_size"):
        lengths = np.full(len(x), x.shape[1])
        if kind == "set_size":
            return sets(lengths, x.ravel())
        return Job(kind, (x.ravel(), np.append(0, lengths.cumsum())))
    if kind == "unique_rows":
        x[len(x) // 2 :] = x[rng.integers(0, len(x), len(x) - len(x) // 2)]  # make rows repeat
    return Job(kind, (x,))


def move(rng: Generator, n: int, kind: str, indices: str, dtype: str, layout: str) -> Job:
    x, choose = LAYOUTS[layout](summands(rng, (n,), dtype)), INDICES[indices]
    if kind == "gather":
        return Job(kind, (x, choose(rng, len(x), len(x))))
    if kind == "scatter_add":
        rows = max(1, len(x) // 4)
        return Job(kind, (choose(rng, len(x), rows), x, (rows, *x.shape[1:])))
    if kind in ("scatter_points", "gather_points"):
        points = np.stack(np.unravel_index(choose(rng, n // 4, x.size), x.shape), 1)
        if kind == "scatter_points":
            return point_writes(points, x.shape, dtype)
        return Job(kind, (x, points))
    at = choose(rng, x.size, x.shape[1]).reshape(x.shape)
    return Job(kind, (x, at) if kind == "gather_elements" else (x, at, (at % 101).astype(dtype)))


def count_along(rng: Generator, n: int, kind: str, axis: str, dtype: str, layout: str) -> Job:
    return Job(kind, (LAYOUTS[layout](mask(rng, n, 0.5).astype(dtype)), int(axis)))


def lopsided(rng: Generator, n: int, kind: str, few: str, dtype: str, _: str) -> Job:
    """A lookup of which one side is tiny."""
    count, side = few.split("_")
    many = KEYS["distinct"](rng, n).astype(dtype)
    tiny = rng.choice(many, int(count))
    return Job(kind, (many, tiny) if side == "keys" else (tiny, many))


def sparse_rows(rng: Generator, n: int, kind: str, pattern: str, dtype: str, layout: str) -> Job:
    rows, width = LAYOUTS[layout](np.empty(n, bool)).shape
    if pattern == "one_hot":
        return Job(kind, ((rng.integers(0, width, (rows, 1)) == np.arange(width)).astype(dtype),))
    return Job(kind, (mask(rng, (rows, width), 0.05).astype(dtype),))


def reduce(rng: Generator, n: int, kind: str, how: str, dtype: str, target: str) -> Job:
    """Single elements, into a target that has few cells, a quarter as many as they, or far more."""
    cells = {"small": min(1000, n), "large": n // 4, "vast": 100 * n}[target]
    count = 20 if target == "vast" else n
    given = rng.integers(0, cells, count), summands(rng, (count,), dtype), (cells,)
    return Job("scatter_add", given) if how == "add" else Job(kind, (*given, how))


def take(rng: Generator, n: int, kind: str, what: str, dtype: str, layout: str) -> Job:
    """Half of a matrix's columns, or a few of its elements by flat position."""
    x = LAYOUTS[layout](summands(rng, (n,), "float32"))
    limit, count = (x.shape[1], max(1, x.shape[1] // 2)) if what == "columns" else (x.size, 100)
    return Job(kind, (x, rng.integers(0, limit, count, dtype), 1 if what == "columns" else None))


class Series(NamedTuple):
    name: str  # kind/pattern/type/layout
    make: Callable[[Generator, int], Job]
    is_baseline: bool


def vary(
    make: Callable[..., Job], kind: str, baseline: str, *others: Any, is_main: bool = True
) -> Iterator[Series]:
    """A baseline of pattern, type and layout, then each of the three changed on its own."""
    usual = baseline.split()
    settings = [usual]
    for axis, choices in enumerate(others):
        settings += [[*usual[:axis], c, *usual[axis + 1 :]] for c in choices if c != usual[axis]]
    for setting in settings:
        yield Series(
            "/".join([kind, *setting]),
            lambda rng, n, setting=setting: make(rng, n, kind, *setting),
            is_main and setting is usual,
        )


def all_series() -> Iterator[Series]:
    types = ["int8", "int16", "int32", "int64", "float32", "float64"]
    ends = ["int8", "float64"]
    views = ["stepped", "transposed", "cropped"]
    narrow = ["last_1", "last_2", "last_3", "last_4"]
    rows = [*narrow, "last_64", "wide"]
    few = ["one", "narrow", "distinct"]
    yield from vary(select, "nonzero", "50% bool flat", MASKS, types, LAYOUTS)
    yield from vary(select, "count_nonzero", "50% bool flat", [], types, views)
    yield from vary(select, "take_above", "1% float32 flat", MASKS, types, views)
    yield from vary(select, "compress", "50% float32 flat", MASKS, types, [*views, *rows])
    yield from vary(select, "masked_select", "50% float32 square", MASKS, ends, views)
    yield from vary(dedupe, "unique_first", "root int64 flat", KEYS, types, views)
    yield from vary(dedupe, "unique_counts", "root int64 flat", KEYS, types, views)
    yield from vary(dedupe, "unique_runs", "runs int64 flat", few, ends, views)
    yield from vary(dedupe, "unique_rows", "narrow int32 last_2", few, types, [*rows, "transposed"])
    yield from vary(dedupe, "unique_with_pad", "root int64 last_64", few, ends, rows)
    yield from vary(dedupe, "unique_segments", "root int64 last_64", few, ends, rows)
    yield from vary(dedupe, "set_size", "narrow int32 last_64", few, ["int64"], rows)
    yield from vary(dedupe, "index_of", "root int64 flat", KEYS, ends)
    yield from vary(dedupe, "isin", "root int64 flat", KEYS, ends)
    extra = partial(vary, is_main=False)
    for dtype in ["datetime64[ns]", "timedelta64[s]", *ENCODINGS]:
        yield from extra(dedupe, "unique_values", f"root {dtype} flat", ["distinct"])
        yield from extra(dedupe, "isin", f"root {dtype} flat", ["distinct"])
    pairs = ["int64_in_uint64", "int64_in_float64", "float32_in_float64", "float64_in_int32"]
    yield from extra(mixed, "isin", "root int32_in_int64 flat", ["distinct"], pairs)
    yield from extra(select, "masked_rows", "1% float32 square", ["50%"], [], ["last_4"])
    yield from extra(count_along, "count_along", "0 bool square", ["1"], ["float32"], ["last_4"])
    yield from extra(dedupe, "unique_values", "mostly_one float32 flat", ["distinct"], ["int64"])
    yield from extra(sparse_rows, "unique_rows", "one_hot bool square", ["5%"], [], ["last_64"])
    yield from extra(lopsided, "isin", "3_keys float32 flat", ["1_keys", "30_keys"], ["int64"])
    yield from extra(lopsided, "index_of", "1_items int64 flat", ["16_items"], ["float32"])
    yield from extra(reduce, "scatter_reduce", "mean float32 large", ["max"], [], ["small"])
    yield from extra(reduce, "scatter_reduce", "add float16 large", [], [], ["vast"])
    yield from extra(take, "take", "columns int64 square", [], ["int32"], ["last_4", "last_64"])
    yield from extra(take, "take", "elements int64 transposed")
    yield from vary(move, "scatter_points", "uniform float32 square", INDICES, ends, narrow)
    yield from vary(move, "scatter_add", "uniform float32 last_64", INDICES, types[2:], LAYOUTS)
    yield from vary(move, "scatter_elements", "uniform float32 square", INDICES, ends, rows)
    yield from vary(move, "gather", "uniform float32 last_64", INDICES, ends, LAYOUTS)
    yield from vary(move, "gather_points", "uniform float32 square", INDICES, ends, views[1:])
    yield from vary(move, "gather_elements", "uniform float32 square", INDICES, ends, rows)
