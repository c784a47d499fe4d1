"""What a column means beyond its values: its nulls, its zone, its categories' order, its type."""

import datetime
import pickle
import zoneinfo

import jax
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
from numpy.testing import assert_array_equal

import tensift

pytestmark = pytest.mark.filterwarnings("error")

NULLABLE = {
    "Arrow": pa.array,
    "Arrow, chunked": lambda items: pa.chunked_array([pa.array(items)[:2], pa.array(items)[2:]]),
    "Arrow, dictionary": lambda items: pa.array(items).dictionary_encode(),
    "Arrow, run ends": lambda items: pc.run_end_encode(pa.array(items)),
    "pandas": lambda items: pd.Series(pd.array(items)),
    "pandas category": lambda items: pd.Categorical(pd.array(items)),
    "pandas on Arrow": lambda items: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(items))),
    "Polars": pl.Series,
}


@pytest.mark.parametrize("make", NULLABLE.values(), ids=NULLABLE)
@pytest.mark.parametrize("items", [[False, None, True], [0, None, 2**60 + 1], [0.0, None, 0.5]])
def test_a_null_selects_nothing(make, items):
    mask, data = make(items), np.array([7.0, 8.0, 9.0])
    assert tensift.nonzero(mask).tolist() == tensift.argwhere(mask).tolist() == [[2]]
    assert tensift.count_nonzero(mask) == tensift.count_nonzero([mask]) == 1
    for x in data, torch.tensor(data, requires_grad=True), jax.numpy.asarray(data):
        assert tensift.compress(mask, x).tolist() == tensift.masked_select(x, mask).tolist() == [9]
        assert tensift.cond_take(x, mask)[0].tolist() == [9]
        assert tensift.cond_take(x, mask, "ne", items[2])[0].tolist() == [7]
    for mode, expected in {"eq": [0], "le": [0], "lt": [], "ge": [0, 2]}.items():
        assert tensift.cond_take(data, mask, mode, 0)[1].tolist() == expected
        assert tensift.cond_take([data], [mask], mode, 0)[1].tolist() == expected


@pytest.mark.parametrize("make", NULLABLE.values(), ids=NULLABLE)
def test_a_null_leaves_an_item_out_and_is_no_index(make):
    where = make([False, None, True])
    assert tensift.unique([7, 8, 9], where=where).tolist() == [9]
    assert tensift.KeyTable([1]).insert([7, 8, 9], where=where).tolist() == [-1, -1, 1]
    with pytest.raises(ValueError, match="gather: indices has nulls"):
        tensift.gather([7, 8], make([0, None, 1]))


def test_a_null_among_bool_objects_selects_nothing():
    mask = pd.Series(["ab", None, "c", "a"], dtype=object).str.contains("a")
    assert tensift.compress(mask, [1, 2, 3, 4]).tolist() == [1, 4]


def test_a_null_among_ordered_categories_comes_last():
    x = pa.DictionaryArray.from_arrays([2, 1, 0], ["z", None, "m"], ordered=True)
    assert tensift.unique(x).tolist() == ["z", "m", None]


def test_a_null_selects_nothing_under_jit():
    take = jax.jit(lambda x: tensift.cond_take(x, pa.array([1, None, 3]), "ne", 1, size=2)[1])
    assert take(np.ones(3, np.float32)).tolist() == [2, -1]


def test_a_nan_is_a_value_and_not_a_null():
    for column in (
        make([0.0, np.nan])
        for make in (pd.Series, pa.array, pl.Series, lambda x: pd.Series(x).array)
    ):
        assert tensift.nonzero(column).tolist() == [[1]]
        assert tensift.cond_take([7, 8], column)[0].tolist() == [8]
    for column in pa.array([None, None]), pl.Series([None, None]):
        assert tensift.count_nonzero(column) == 0


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([32767, None], dtype=pl.Int16),
        pl.Series([[32767, None]], dtype=pl.Array(pl.Int16, 2)),
        pl.DataFrame({"a": pl.Series([32767, None], dtype=pl.Int16)}),
        pd.array([32767, None], dtype="Int16"),
        pa.array([32767, None], pa.uint16()),
        [pl.Series([32767, None], dtype=pl.Int16)],
    ],
    ids=lambda column: type(column).__name__,
)
def test_integers_with_nulls_are_float64(column):
    assert_array_equal(tensift.take(column, [0, 1]), np.array([32767, np.nan]), strict=True)


@pytest.mark.parametrize(
    "convert", [lambda f: f, pd.DataFrame.convert_dtypes, pa.table, pl.DataFrame]
)
def test_a_frame_follows_its_columns(convert):
    frame = convert(pd.DataFrame({"a": pd.array([1, None]), "b": [1, 2]}))
    assert_array_equal(tensift.gather(frame, [1]), [[np.nan, 2]])
    assert tensift.argwhere(frame).tolist() == [[0, 0], [0, 1], [1, 1]]
    assert tensift.cond_take(np.eye(2), frame, "ne", 1)[1].tolist() == [3]
    whole = convert(pd.DataFrame({"a": pd.array([2**60 + 1]), "b": [True]}))
    assert tensift.unique(whole).tolist() == [1, 2**60 + 1]


def test_a_column_is_summed_as_an_array_is():
    assert tensift.segment_reduce(pl.Series([200, 100], dtype=pl.UInt8), pd.Series([0, 0])) == 300


def test_a_frame_of_categories_and_of_zones():
    frame = pd.DataFrame({"a": pd.Categorical([1, None]), "b": [1, 2]})
    assert_array_equal(tensift.gather(frame, [1]), [[np.nan, 2]])
    times = pd.DataFrame({"a": pd.Categorical([TOKYO]), "b": pd.Series([TOKYO]).dt.as_unit("s")})
    assert_array_equal(tensift.unique(times), [MIDNIGHT])


NAIVE = datetime.datetime(2020, 1, 1)
TOKYO = datetime.datetime(2020, 1, 1, 9, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))
MIDNIGHT = np.datetime64(NAIVE)
TIMES = {
    **{name: make for name, make in NULLABLE.items() if name != "pandas category"},
    "pandas category": pd.Categorical,
    "pandas index": pd.Index,
    "list": list,
    "list of columns": lambda items: [pd.Series(items)],
    "list of timestamps": lambda items: list(map(pd.Timestamp, items)),
    "frame": lambda items: pl.DataFrame({"a": items}),
}
SPELT = {
    NAIVE: [NAIVE, NAIVE.date(), "2020-01-01", b"2020-01-01T00"],
    TOKYO: [TOKYO, "2020-01-01T00Z", "2020-01-01T05+05:00", "2019-12-31 22:30-0130"],
}


@pytest.mark.parametrize("make", TIMES.values(), ids=TIMES)
@pytest.mark.parametrize(("own", "other"), [(NAIVE, TOKYO), (TOKYO, NAIVE)])
def test_a_zone_never_meets_a_naive_time(make, own, other):
    x = make([own] * 3)
    shape = tensift.isin(x, x).shape
    calls = [
        lambda time: tensift.isin(x, [time]).all(),
        lambda time: (tensift.index_of(x, time) == 0).all(),
        lambda time: len(tensift.cond_take(np.ones(shape), x, "le", time)[0]) == 3,
        lambda time: (tensift.scatter(x, [0], time, reduce="max") == MIDNIGHT).all(),
        lambda time: tensift.take(x, [9], out_of_range="skip", fill=time) == MIDNIGHT,
        lambda time: time in pickle.loads(pickle.dumps(tensift.KeyTable(x))),
        lambda time: tensift.KeyTable(x).insert([time]) == 0,
    ]
    for call in calls:
        assert all(map(call, [*SPELT[own], MIDNIGHT]))
        for time in SPELT[other]:
            with pytest.raises(TypeError, match=r"has times with a zone, and .* without a zone"):
                call(time)
    for keys in (make([other] * 3) for make in TIMES.values()):
        with pytest.raises(TypeError, match=r"^isin: .* without a zone"):
            tensift.isin(x, keys)
    assert tensift.isin(tensift.unique(x), make([other] * 3)).all()
    assert tensift.isin(x, [None, "NaT", pd.NaT, own]).all()


def test_one_argument_does_not_mix_zones():
    for x in [NAIVE, TOKYO], pd.DataFrame({"a": [NAIVE], "b": [TOKYO]}):
        for call in tensift.unique, tensift.KeyTable:
            with pytest.raises(TypeError, match="without a zone"):
                call(x)
    with pytest.raises(TypeError, match="without a zone"):
        tensift.isin([TOKYO], pa.scalar(NAIVE))
    assert len(tensift.unique(["2020-01-01T00", "2020-01-01T00Z"])) == 2


def test_a_table_of_datetime64_takes_the_kind_of_its_first_times():
    table = tensift.KeyTable(np.array([MIDNIGHT]))
    assert "has_zone" not in table.__getstate__()  # as 0.2.0 wrote it
    assert NAIVE in table
    assert table.insert([TOKYO]).tolist() == [0]
    with pytest.raises(TypeError, match="the table has times with a zone"):
        table.insert([NAIVE + datetime.timedelta(1)])
    assert len(table) == 1


@pytest.mark.parametrize("text", ["20200101", "202001", "01-02-03", "5", "now", "2020-01-01Z"])
def test_text_that_numpy_would_misread_is_no_date(text):
    days = np.array(["2020-01-01"], "M8[D]")
    for call in (
        lambda: tensift.isin(days, [text]),
        lambda: tensift.scatter(days, [0], text),
        lambda: tensift.cond_take(days, days, "lt", text),
        lambda: tensift.gather(days, [0], fill=text),
        lambda: tensift.KeyTable(days).insert([text]),
    ):
        with pytest.raises((TypeError, ValueError), match=r"datetime64\[D\]"):
            call()
    with pytest.raises(TypeError, match="timedelta64"):
        tensift.isin(days - days, [text])
    assert tensift.index_of(days, ["2019", "2020-02", "2020"]).tolist() == [2]


def categories(items, order=(3, 2, 1, 0)):
    return pd.Categorical(items, order, ordered=True)


ORDERED = {
    "pandas": lambda *given: pd.Series(categories(*given)),
    "pandas index": lambda *given: pd.Index(categories(*given)),
    "Arrow": lambda *given: pa.array(categories(*given)),
    "Arrow, chunked": lambda *given: pa.chunked_array([pa.array(categories(*given))]),
    "pandas on Arrow": lambda *given: pd.arrays.ArrowExtensionArray(pa.array(categories(*given))),
}


@pytest.mark.parametrize("make", ORDERED.values(), ids=ORDERED)
def test_unique_follows_the_categories(make):
    x = make([1, 3, 2, 1])
    results = [result.tolist() for result in tensift.unique_all(x)]
    assert results == [[3, 2, 1], [1, 2, 0], [2, 0, 1, 2], [1, 1, 2]]
    assert tensift.unique_values(x).dtype == np.int64
    assert tensift.unique(x, order="first").tolist() == [1, 3, 2]
    assert tensift.unique(x, size=4)[0].tolist() == [3, 2, 1, -1]
    assert tensift.unique(x, size=3, fill=2, where=[True, True, False, True])[0].tolist() == [
        3,
        1,
        2,
    ]
    with_nulls = make([None, 1, None, 3])
    assert_array_equal(tensift.unique(with_nulls), [3, 1, np.nan])
    assert_array_equal(tensift.unique_counts(with_nulls).values, [3, 1, np.nan, np.nan])


def test_unique_rows_follow_each_columns_order():
    frame = pd.DataFrame({"a": categories([1, 3, 1, 1]), "b": [0.5, 9, np.nan, 0.25]})
    assert_array_equal(tensift.unique(frame, axis=0), [[3, 9], [1, 0.25], [1, 0.5], [1, np.nan]])
    assert tensift.unique(frame[["a", "a"]]).tolist() == [3, 1]


@pytest.mark.parametrize("make", ORDERED.values(), ids=ORDERED)
@pytest.mark.parametrize(
    "call",
    [
        lambda x: tensift.top_k(x, 1)[0],
        lambda x: tensift.sort(x)[2:],
        lambda x: tensift.searchsorted([1, 2, 3], x, side="right")[1:2],
        lambda x: tensift.segment_reduce(x, offsets=[0, 3], reduce="max"),
        lambda x: tensift.scatter([0], [0, 0, 0], x, reduce="max"),
        lambda x: tensift.scatter(torch.zeros(1, dtype=torch.int64), [0, 0, 0], x, reduce="max"),
        lambda x: tensift.cond_take(x, x, "gt", 2)[0],
    ],
)
def test_what_else_depends_on_order_is_refused_unless_the_orders_agree(make, call):
    x = make([1, 3, 2])
    with pytest.raises(TypeError, match="has ordered categories"):
        call(x)
    assert call(make([1, 3, 2], [1, 2, 3])).tolist() == [3]
    assert tensift.cond_take(x, x, "eq", 3)[1].tolist() == [1]


PERIODS = pa.array(pd.period_range("2020-01", periods=2, freq="M"))


@pytest.mark.parametrize(
    "x",
    [
        PERIODS,
        pa.chunked_array([PERIODS]),
        pa.table({"a": PERIODS}),
        pa.DictionaryArray.from_arrays([0], PERIODS),
        pd.Series(pd.arrays.ArrowExtensionArray(PERIODS)),
        pl.Series(PERIODS),
        [PERIODS],
        pl.Series([1], dtype=pl.Int128),
        pl.Series([[1]], dtype=pl.Array(pl.UInt128, 1)),
        pl.DataFrame({"a": pl.Series([1], dtype=pl.Int128)}).to_struct(),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_type_that_numpy_lacks_is_refused(x):
    for call in tensift.unique, tensift.nonzero, tensift.KeyTable, lambda x: tensift.isin([600], x):
        with pytest.raises(TypeError, match="which NumPy lacks"):
            call(x)


@pytest.mark.parametrize("make", NULLABLE.values(), ids=NULLABLE)
def test_a_table_of_integers_gives_a_null_no_id(make):
    big = 2**60 + 1
    table = tensift.KeyTable(make([big, None, 5]))
    assert table.insert(make([big + 1, None, 0])).tolist() == [2, -1, 3]
    assert table.lookup(make([None, big, 0])).tolist() == [-1, 0, 3]
    assert table.keys().tolist() == [big, 5, big + 1, 0]
