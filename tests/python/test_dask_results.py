"""tensift.dask against the in-memory functions, and what its tasks may hold."""

import os
import random
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from compare import assert_same
from dask import callbacks
from draws import MOVABLE, NUMBERS, Draws

import tensift
import tensift.dask as lazy

pytestmark = pytest.mark.dask


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def chunked(d, x):
    """Uneven chunks on every axis, some of them empty."""
    cuts = [sorted(d.between(0, length) for _ in range(d.between(0, 2))) for length in x.shape[:3]]
    chunks = [np.diff([0, *at, length]).tolist() for at, length in zip(cuts, x.shape, strict=False)]
    return da.from_array(x, (*map(tuple, chunks), *x.shape[3:]), name=False)


def assert_as_in_memory(name, arrays, lazy_arrays, *args, ranges=None, **options):
    expected = getattr(tensift, name)(*arrays, *args, **options)
    options |= {"ranges": ranges} if ranges else {}
    results = getattr(lazy, name)(*lazy_arrays, *args, **options)
    if not isinstance(results, tuple):
        results, expected = (results,), (expected,)
    assert [(r.dtype, r.ndim) for r in results] == [(e.dtype, e.ndim) for e in expected]
    assert_same(tuple(map(np.asarray, dask.compute(*results))), expected)


@pytest.mark.parametrize("name", ["unique", "nonzero", "cond_take"])
@np.errstate(all="ignore")
def test_generated(name):
    for number in range(150):
        d = Draws(random.Random(f"{name} {number}").randint)
        arrays = [d.array(d.shape(0, 4), NUMBERS)]
        if name == "unique":
            args = d.flag(), d.flag(), d.flag()
            options = {"equal_nan": d.flag(), "ranges": d.pick(None, 1, 2, 7)}
        elif name == "cond_take":
            args = d.pick("eq", "ne", "lt", "le", "gt", "ge"), d.threshold(arrays[0])
            arrays.insert(0, d.array(arrays[0].shape, MOVABLE))
            options = d.eps_options(arrays[1].dtype)
        else:
            args, options = (), d.eps_options(arrays[0].dtype)
        assert_as_in_memory(name, arrays, [chunked(d, x) for x in arrays], *args, **options)


@pytest.mark.parametrize("equal_nan", [True, False])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_the_first_zero_and_nan_are_kept_across_chunks(dtype, equal_nan):
    x = np.array([[1, 2, -0.0, -np.nan], [0, np.nan, np.nan, 0], [np.nan, 0, 3, np.nan]], dtype)
    tiles = da.from_array(x, (3, 2))
    for ranges in range(1, 9):
        options = {"equal_nan": equal_nan, "ranges": ranges}
        assert_as_in_memory("unique", [x], [tiles], True, True, True, **options)


@pytest.mark.parametrize(
    "x",
    [
        np.array([3, "NaT", 0, 3, "NaT", -1], "m8[s]"),
        np.array(["pear", "", "fig", "pears", "fig", "pear"]),
        np.array([complex(np.nan, 1), 1j, complex(1, np.nan), 0, complex(0, np.nan), 1j]),
    ],
    ids=lambda x: x.dtype.kind,
)
def test_times_strings_and_complex_numbers(x):
    pairs = da.from_array(x, 2)
    for ranges, equal_nan in [(1, True), (3, True), (6, True), (6, False)]:
        assert_as_in_memory(
            "unique", [x], [pairs], True, True, True, ranges=ranges, equal_nan=equal_nan
        )
    assert_as_in_memory("nonzero", [x], [pairs])
    assert_as_in_memory("cond_take", [x] * 2, [pairs] * 2, "ge", x[5])


PLANNED = """
import dask, dask.array as da, numpy as np, tensift, tensift.dask as lazy
assert da.array_expr_enabled()
for shape, chunks in [((24,), 5), ((24,), 24), ((4, 6), (3, 2)), ((0, 3), 2), ((), ())]:
    x = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 7
    y = da.from_array(x, chunks) + 0
    results = *lazy.unique(y, True, True, True), lazy.nonzero(y), *lazy.cond_take(y, y, "gt", 2)
    wanted = *tensift.unique(x, True, True, True), tensift.nonzero(x)
    wanted += tensift.cond_take(x, x, "gt", 2)
    assert all(isinstance(result, da.Array) for result in results)
    np.testing.assert_equal(dask.compute(*results), wanted)
    np.testing.assert_equal(results[0].compute(), wanted[0])
    np.testing.assert_equal((results[2] + 1).sum().compute(), (wanted[2] + 1).sum())
    np.testing.assert_equal(lazy.nonzero(results[0]).compute(), tensift.nonzero(wanted[0]))
"""


def test_query_planning():
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    subprocess.run([sys.executable, "-c", PLANNED], env=environment, check=True)


@pytest.mark.parametrize("row", [(), (3,)])
def test_chunks_of_unknown_size(row):
    x = np.random.default_rng(0).integers(0, 9, (50, *row))
    keep = np.arange(50) % 17 > 10
    kept = da.from_array(x, (7, *row))[da.from_array(keep, 7)]
    assert_as_in_memory("unique", [x[keep]], [kept], True, True, True)
    assert_as_in_memory("nonzero", [x[keep]], [kept])
    assert_as_in_memory("cond_take", [x[keep]] * 2, [kept] * 2, "gt", 4)


def test_byte_swapped_chunks_declare_native_results():
    x = np.array([3, 0, 3, 1], np.dtype(np.int32).newbyteorder())
    assert_as_in_memory("unique", [x], [da.from_array(x, 3)])
    assert_as_in_memory("cond_take", [x] * 2, [da.from_array(x, 3)] * 2)


def test_results_with_other_options_can_be_computed_together():
    x = da.from_array(np.array([3, 0, 3, 1]), 2)
    low, high = dask.compute(lazy.cond_take(x, x, "lt", 2), lazy.cond_take(x, x, "gt", 2))
    assert (low[1].tolist(), high[1].tolist()) == ([1, 3], [0, 2])


def test_results_from_before_and_after_chunk_sizes_are_known_stay_apart():
    a = da.from_array(np.array([5, 0, 7, 5, 0, 9, 5, 7]), 3)
    u = a[a > 0]

    def results():
        return *lazy.unique(u, True, True, True), lazy.nonzero(u), *lazy.cond_take(u, u, "gt", 5)

    before = results()
    u.compute_chunk_sizes()
    computed = [each.tolist() for each in dask.compute(*before, *results())]
    groups = [[5, 7, 9], [0, 1, 3], [0, 1, 0, 2, 0, 1], [3, 2, 1]]
    assert computed == [*groups, [[0, 1, 2, 3, 4, 5]], [7, 9, 7], [1, 3, 5]] * 2


def test_a_name_depends_on_the_type_of_the_value():
    x = da.from_array(np.array([0.1, 0.5]), 1)
    values = 0.1, np.float32(0.1), np.array(0.1, np.float16)
    found = dask.compute(*(lazy.cond_take(x, x, "lt", value)[1] for value in values))
    assert [each.tolist() for each in found] == [[], [0], []]


def test_lists_and_columns_are_read_as_in_memory():
    import pandas as pd

    nullable = pd.Series([0, None, 2, 2], dtype="Int64")
    ranked = pd.Series(pd.Categorical([1, 3, 2, 3], [3, 2, 1], ordered=True))
    for x in ([2**63 + 1, 2**63, 1, 0], [0.5, 0, 1, 1], (True, False), range(3), nullable, ranked):
        assert_as_in_memory("unique", [x], [x], True, True, True)
        assert_as_in_memory("nonzero", [x], [x])
        data = np.arange(len(x))
        assert_as_in_memory("cond_take", [data, x], [da.from_array(data, 2), x], "ne", 2)
        assert_as_in_memory("cond_take", [x, data], [x, da.from_array(data, 2)])
    assert lazy.unique([da.ones(2), da.zeros(2)]).compute().tolist() == [0, 1]
    with pytest.raises(TypeError, match="masked array"):
        lazy.unique(np.ma.array([1, 2], mask=[0, 1]))


def test_unknown_chunks_that_differ_are_an_error():
    a = da.from_array(np.arange(6), 3)
    with pytest.raises(ValueError, match="mask has shape"):
        dask.compute(lazy.cond_take(a[a % 5 > 0], a[a > 1]))


def test_nothing_runs_until_it_is_asked_for():
    def fail(chunk):
        raise KeyError("ran")

    x = da.ones((4, 4), chunks=2).map_blocks(fail, meta=np.ones((0, 0)))
    for result in (*lazy.unique(x, True, True, True), lazy.nonzero(x), *lazy.cond_take(x, x)):
        with pytest.raises(KeyError, match="ran"):
            result.compute()


def test_bad_arguments_are_refused_at_once():
    x = da.ones((4, 4), chunks=2)
    for error, message, call in [
        (TypeError, "x has type object", lambda: lazy.unique(x.astype(object))),
        (TypeError, "not NumPy arrays", lambda: lazy.unique(da.ma.masked_equal(x, 1))),
        (ValueError, "ranges is 0", lambda: lazy.unique(x, ranges=0)),
        (ValueError, "eps", lambda: lazy.nonzero(x, eps=-1)),
        (ValueError, "compute_chunk_sizes", lambda: lazy.nonzero(x[:, x[0] > 0])),
        (ValueError, "mode must be", lambda: lazy.cond_take(x, x, "==")),
        (ValueError, r"mask has shape \(3, 4\)", lambda: lazy.cond_take(x, x[1:])),
    ]:
        with pytest.raises(error, match=message):
            call()


def longest_array(result):
    if isinstance(result, dict | list | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return max(map(longest_array, parts), default=0)
    return np.size(result)


COUNT, CHUNKS = 160_000, 16
RANDOM = np.random.default_rng(0).integers(0, 2**62, COUNT)
KEYS = {
    "random": RANDOM,
    "sorted": np.arange(COUNT),
    "one far outlier": np.append(RANDOM[1:] % 2**20, 2**62),
    "half one value": np.where(RANDOM % 2, RANDOM, 7),
    "half the chunks constant": np.where(np.arange(COUNT) < COUNT / 2, 7, RANDOM),
    "tiles": RANDOM.reshape(2, -1),
}


@pytest.mark.parametrize("keys", KEYS)
def test_no_task_holds_much_more_than_a_chunk(keys):
    x, sizes = KEYS[keys], []
    lazy_x = da.from_array(x, (*x.shape[:-1], x.shape[-1] // CHUNKS))
    results = lazy.unique(lazy_x, True, True, True)
    with callbacks.Callback(posttask=lambda key, result, *_: sizes.append(longest_array(result))):
        results = dask.persist(*results)
    assert COUNT / CHUNKS <= max(sizes) <= 1.5 * COUNT / CHUNKS
    assert_same(dask.compute(*results), tensift.unique(x, True, True, True))


def labelled(dtype, segments):
    rng = np.random.default_rng(segments)
    numbers = rng.integers(1, 4, (12, 30, 3)) * rng.choice([1, -1], (12, 30, 3))
    data = numbers.astype(dtype)
    if data.dtype.kind not in "biu":
        data[rng.random(data.shape) < 0.02] = "NaT" if data.dtype.kind in "mM" else np.nan
    return data, rng.integers(0, segments - 1, (12, 30)).astype(np.uint16)


@pytest.mark.parametrize("segments", [4, 200])
@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize(
    ("dtype", "reductions"),
    [
        ("float32", "sum prod mean min max count var std"),
        ("int8", "sum prod mean max count var"),
        ("bool", "prod mean min std"),
        ("complex128", "sum mean count"),
        ("timedelta64[s]", "sum mean min count"),
        ("datetime64[D]", "max mean"),
    ],
)
def test_segment_reduce(dtype, reductions, skip_nan, segments):
    data, ids = labelled(dtype, segments)
    skip_nan &= data.dtype.kind != "c"
    chunked = da.from_array(data, ((5, 0, 7), 8, 2)), da.from_array(ids, 7)
    for reduce in reductions.split():
        options = {"reduce": reduce, "skip_nan": skip_nan, "correction": int(reduce == "std")}
        result = lazy.segment_reduce(*chunked, segments, **options)
        expected = tensift.segment_reduce(data, ids, segments, **options)
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "fc":
            np.testing.assert_allclose(result.compute(), expected, 1e-5, strict=True)
        else:
            assert_same(result.compute(), expected)


def test_a_variance_far_from_zero_and_durations_past_64_bits():
    ids = da.zeros(9000, dtype=int, chunks=100)
    far = 1e9 + np.arange(9000) % 3
    assert lazy.segment_reduce(
        da.from_array(far, 100), ids, 1, reduce="var"
    ).compute() == pytest.approx(2 / 3)
    ages = da.from_array(np.full(9000, 2**62 + 1, "m8[ns]"), 100)
    assert lazy.segment_reduce(ages, ids, 1, reduce="mean").compute().astype(int) == 2**62 + 1
    assert np.isnat(lazy.segment_reduce(ages, ids, 1).compute())


def test_durations_of_the_other_byte_order():
    durations = np.array([1, 2, 4], np.dtype("m8[s]").newbyteorder())
    sums = lazy.segment_reduce(da.from_array(durations, 2), [0, 1, 0], 2)
    assert sums.compute().astype(int).tolist() == [5, 2]


def test_segment_reduce_of_a_selection_with_a_fill():
    x = da.arange(20, chunks=6)
    kept = x[x % 5 > 2]
    assert lazy.segment_reduce(kept, kept % 2, 3, fill=-1).compute().tolist() == [44, 44, -1]


@pytest.mark.parametrize("segments", [1, 50])
def test_segment_reduce_refuses_bad_input(segments):
    data = da.ones(20, chunks=10)
    with pytest.raises(IndexError, match=r"ids has 77, which is out of range"):
        lazy.segment_reduce(data, np.full(20, 77), segments).compute()
    with pytest.raises(ValueError, match=r"ids has shape \(19,\), but data has \(20,\)"):
        lazy.segment_reduce(data, np.zeros(19, int), segments)
    with pytest.raises(ValueError, match="reduce must be one of"):
        lazy.segment_reduce(data, np.zeros(20, int), segments, reduce="median")


def test_strings_of_any_length_are_refused_with_advice():
    with pytest.raises(TypeError, match="unique: x has type object"):
        lazy.unique(np.array(["b", "a"], object))
