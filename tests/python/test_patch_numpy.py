"""A patched NumPy function cannot be told from the original."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from patched import compare, draw_indices, draw_layout, draw_numbers, draw_shape, drawn, pick

import tensift

NUMBERS = ["?", "i1", "u1", "i2", "i4", "u4", "l", "q", "L", "f2", "f4", "f8", "f4", "f8", "c8"]
TAGGED = np.dtype("i8", metadata={"unit": "m"})
TYPES = [*NUMBERS, "g", ">i4", "M8[s]", "m8[D]", "S3", "U2", "O", TAGGED]
ITEMS = ["text", "T", "V8", "V3", "i4,i4", "f8,f8", "i2,f4"]


def laid_out(random, values):
    strides, length = draw_layout(random, values.shape)
    steps = [stride * values.itemsize for stride in strides]
    array = np.lib.stride_tricks.as_strided(np.zeros(length, values.dtype), values.shape, steps)
    array[...] = values
    return array


def draw_items(random, shape, dtype):
    if dtype in ("text", "T"):
        odd = pick(random, "z", "z", "z", "a\0b", "a\0", *[None, np.str_("b")] * (dtype == "text"))
        words = np.array(["", "a", "ab", "a\1", "é", "\uffff", "😀", odd], object)
        picked = words[random.integers(len(words), size=np.prod(shape, dtype=int))].reshape(shape)
        return picked if dtype == "text" else picked.astype(dtype)
    items = np.zeros(shape, dtype)
    for name in items.dtype.names or ():
        items[name] = draw_array(random, shape, items.dtype[name])
    if not items.dtype.names:
        raw = items.reshape(-1).view(np.uint8)
        raw[...] = random.choice([0, 0, 0, 0, 1, 200], raw.size)
    return laid_out(random, items)


def draw_array(random, shape, dtype):
    if isinstance(dtype, str) and dtype in ITEMS:
        return draw_items(random, shape, dtype)
    numbers = draw_numbers(random, shape)
    if random.random() < 0.3:  # no ties
        numbers = (random.permutation(numbers.size) - 2.0).reshape(shape)
    if np.dtype(dtype).kind not in "fcmM":
        numbers = np.array(np.nan_to_num(numbers, posinf=9, neginf=-9), int)
    with np.errstate(all="ignore"):
        values = numbers.astype(dtype)
    if values.dtype.kind == "f" and random.random() < 0.2:
        np.negative(values, out=values, where=random.random(shape) < 0.5)  # NaNs of both signs
    if values.dtype.kind == "c":
        values.imag = draw_numbers(random, shape)
    return values if dtype == "O" else laid_out(random, values)


def draw_any(random):
    return draw_array(random, draw_shape(random), pick(random, *TYPES, *ITEMS))


def draw_axis(random, array):
    return pick(random, None, None, 0, 0, -1, -1, -2, 1, np.int64(0), array.ndim, 0.0)


def draw_unique(random):
    x = draw_any(random)
    options = {"equal_nan": pick(random, True, False)}
    return partial(np.unique, **options), x, *random.integers(2, size=3), draw_axis(random, x)


def draw_isin(random):
    x = draw_any(random)
    own = {"O": "text", "T": "T", "V": "V8"}.get(x.dtype.kind, x.dtype)
    keys = draw_array(random, draw_shape(random), pick(random, own, pick(random, *TYPES)))
    options = {"invert": pick(random, False, True), "kind": pick(random, None, None, "table")}
    keys = pick(random, keys, keys, keys if keys.dtype.kind in "fc" else keys.tolist())
    return partial(np.isin, **options), x, keys, pick(random, False, False, False, True)


def draw_compress(random):
    x = draw_any(random)
    shape = pick(random, x.shape[:1], x.shape[-1:], (x.size,), draw_shape(random))
    return (
        np.compress,
        draw_array(random, shape, pick(random, "?", *TYPES)),
        x,
        draw_axis(random, x),
    )


def draw_take(random):
    x = draw_any(random)
    indices = draw_indices(random, draw_shape(random), min(x.shape, default=1))
    indices = laid_out(random, indices.astype(pick(random, "l", "l", "i4", "u1", "L", "?", "f8")))
    take = partial(np.take, mode=pick(random, "raise", "raise", "raise", "clip"))
    return take, x, indices, draw_axis(random, x)


def draw_at(name, random):
    a = draw_array(random, draw_shape(random), pick(random, *NUMBERS, "f4", "f8"))
    shape, count = draw_shape(random), pick(random, 1, 1, 2)
    parts = tuple(draw_indices(random, shape, length) for length in a.shape[:count])
    whole = shape + a.shape[count:]
    # NumPy reads past the end of a 1-D `b` that is broadcast over the indices of a 1-D `a`.
    b_shape = pick(random, whole, whole, a.shape[count:], (1, *whole))
    b = draw_array(random, b_shape, pick(random, a.dtype, a.dtype, pick(random, *NUMBERS)))
    b = pick(random, b, b, b, pick(random, 1, -1, 0.5, 0.1, 300, 3e38, -0.0, np.uint8(2), True))
    indices = parts[0] if len(parts) == 1 and random.integers(2) else parts
    return lambda *arguments: getattr(np, name).at(*arguments), a, indices, b


def draw_sort(name, random):
    x = draw_any(random)
    kinds = [
        {"kind": kind} for kind in ("stable", "mergesort", "quicksort", "heapsort", "s", "bad")
    ]
    odd = {"stable": False}, {"stable": True, "kind": "stable"}, {"order": "f1"}
    options = pick(random, {}, {}, {}, {"stable": True}, {"stable": True}, *kinds, *odd)
    return partial(getattr(np, name), **options), x, draw_axis(random, x)


def draw_lexsort(random):
    shape, types = draw_shape(random), (*TYPES, "text", "i4,i4")
    shapes = [pick(random, *[shape] * 19, draw_shape(random)) for _ in range(random.integers(4))]
    keys = [draw_array(random, each, pick(random, *types)) for each in shapes]
    matrix = draw_array(random, shape, pick(random, *NUMBERS))
    axis = pick(random, -1, -1, draw_axis(random, matrix))
    return np.lexsort, pick(random, tuple(keys), keys, matrix), axis


def draw_search(name, random):
    dtype = pick(random, *TYPES, "l", "f8")
    a = draw_array(random, (pick(random, 0, 1, 2, 7, 7, 40, 40),), dtype)
    v = draw_array(random, draw_shape(random), pick(random, dtype, pick(random, *TYPES)))
    order = a.argsort()
    rising = a[order]
    table = pick(random, rising, rising, rising, rising[::-1], a, rising.tolist())
    if name == "digitize":
        return np.digitize, v, table, pick(random, False, True)
    table, sorter = pick(random, *[(table, None)] * 4, (a, order), (a, -order - 1), (a, order[1:]))
    return np.searchsorted, table, v, pick(random, "left", "right", "left", "right", "up"), sorter


def draw_bincount(random):
    shape = pick(random, *[(pick(random, 1, 9, 99),)] * 9, draw_shape(random))
    x = draw_indices(random, shape, pick(random, 3, 50))
    x = laid_out(random, x.astype(pick(random, "l", "l", "l", "i4", "u1", "L", "?", "f8")))
    weights = draw_array(random, pick(random, *[shape] * 9, (2,)), pick(random, *NUMBERS))
    if weights.dtype.kind == "f":
        weights *= 0.1  # so that the order of a sum shows
    return np.bincount, x, pick(random, None, weights), pick(random, 0, 0, 0, 5, 99, -1, 2.0)


def draw_alone(name, random):
    return getattr(np, name), draw_any(random)


ALONE = "nonzero flatnonzero argwhere unique_all unique_counts unique_inverse unique_values"
DRAWS = {
    "unique": draw_unique,
    "isin": draw_isin,
    "compress": draw_compress,
    "take": draw_take,
    "lexsort": draw_lexsort,
    "bincount": draw_bincount,
    **{name: partial(draw_sort, name) for name in ("sort", "argsort")},
    **{name: partial(draw_search, name) for name in ("searchsorted", "digitize")},
    **{name: partial(draw_alone, name) for name in ALONE.split()},
    **{f"{name}.at": partial(draw_at, name) for name in ("add", "minimum", "maximum")},
}


@pytest.mark.parametrize("name", DRAWS)
def test_generated_calls(name, pytestconfig):
    count = int(200 * pytestconfig.getoption("effort"))
    assert compare(drawn(DRAWS[name], count), may_refuse=False).taken[name] > count / 20


def test_integers_that_numpy_rounds():
    x = np.array([2**53 + 1, 2**63 - 1, 5])
    keys = [np.arange(2**53 - 99, 2**53 + 1.0), np.arange(1, 99, dtype=np.uint64) << np.uint64(57)]
    assert not compare([lambda key=key: (np.isin, x, key) for key in keys]).taken["isin"]


def test_at_with_overlap_or_read_only():
    def overlapping():
        a = np.arange(6.0)
        return (lambda: (np.add.at(a, np.array([1, 2, 3]), a[:3]), a),)

    def read_only():
        return lambda *given: np.add.at(*given), np.broadcast_to(1, (3,)), np.array([0]), 1

    assert compare([overlapping, read_only]).left["add.at"] == 2


def test_subclasses_are_left():
    masked = np.ma.array([3, 1, 3], mask=[0, 1, 0])
    with tensift.patch(min_size=0) as calls:
        assert np.unique(masked).tolist() == [3, None]
    assert not calls.taken["unique"]


def test_columns_of_pandas():
    numbers, words = pd.Series([3, 1, 3, 0], index=[9, 8, 7, 6]), pd.Series(list("baba"))
    calls = [
        (np.unique, numbers, True, True),
        (np.unique, words, False, True),
        (np.unique, pd.Index(numbers)),
        (np.isin, words, ["a", "c"]),
        (np.bincount, numbers, numbers / 2),
        (np.lexsort, (numbers, words)),
        (np.digitize, numbers, [1, 2]),
        (np.searchsorted, np.arange(3), numbers),
    ]
    makes = [lambda call=call: (partial(*call),) for call in calls]
    assert compare(makes, may_refuse=False).taken.total() == len(calls)
    with tensift.patch("numpy", min_size=0) as left:
        assert type(np.argsort(numbers)) is pd.Series  # NumPy calls the column's own method
        np.unique(numbers.astype("category"))
    assert not left.taken["argsort"] and not left.taken["unique"]


def test_ties_of_an_unstable_argsort():
    x = np.random.default_rng(0).integers(9, size=999)
    assert not compare([lambda: (np.argsort, x)]).taken
    with tensift.patch("numpy", min_size=0, any_ties=True) as calls:
        assert np.array_equal(np.argsort(x), x.argsort(stable=True))
    assert calls.taken == {"argsort": 1}


def test_nans_that_are_alike_are_taken():
    ids, x = np.array([0, 1, 0, 0]), np.array([np.nan, 2, 1, np.nan])
    for last, taken in (np.nan, 2), (-np.nan, 0):
        x[-1] = last
        calls = compare([lambda: (np.bincount, ids, x), lambda: (np.unique, x, False, True)])
        assert calls.taken.total() == taken
