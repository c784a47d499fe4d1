"""Lists, columns and tables as users hold them: no integer rounded, nothing read-only written."""

import collections
import datetime
import decimal
import zoneinfo

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import tensift

pytestmark = pytest.mark.filterwarnings("error")

A, B = 2**60 + 1, 2**60 + 2
DAY = np.datetime64("2020-01-01")

COLUMNS = {
    "Arrow": pa.array,
    "Arrow, chunked": lambda items: pa.chunked_array([items[:1], items[1:]], pa.int64()),
    "Arrow, dictionary": lambda items: pa.array(items).dictionary_encode(),
    "Arrow, chunked dictionary": lambda items: pa.chunked_array([items]).dictionary_encode(),
    "Arrow table of a dictionary": lambda items: pa.table(
        {"id": pa.array(items).dictionary_encode()}
    ),
    "pandas on Arrow's dictionary": lambda items: pd.Series(
        items, dtype=pd.ArrowDtype(pa.dictionary(pa.int32(), pa.int64()))
    ),
    "Arrow table": lambda items: pa.table({"id": items}),
    "pandas": lambda items: pd.Series(items, dtype="Int64"),
    "pandas on Arrow": lambda items: pd.Series(items, dtype="int64[pyarrow]"),
    "pandas category": lambda items: pd.Series(items, dtype="Int64").astype("category"),
    "pandas index": lambda items: pd.Index(items, dtype="Int64"),
    "pandas frame": lambda items: pd.DataFrame({"id": pd.array(items, dtype="Int64")}),
    "Polars": pl.Series,
    "Polars frame": lambda items: pl.DataFrame({"id": items}),
    "Polars array": lambda items: pl.Series([items], dtype=pl.Array(pl.Int64, len(items))),
}


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_nulls_become_nan_only_if_no_integer_changes(make):
    with pytest.raises(ValueError, match=f"unique: x .* rounds {A}, .* nulls.* fill_null"):
        tensift.unique(make([5, A, B, None]))
    np.testing.assert_array_equal(tensift.unique(make([2**60, 5, None])), [5, 2**60, np.nan])
    assert tensift.count_nonzero(make([0, A, None])) == 1


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_float_column_does_not_round_its_neighbours(make):
    with pytest.raises(ValueError, match="columns of different types"):
        tensift.unique(make({"id": [A, B], "score": [0.5, 0.5]}), axis=0)
    assert tensift.unique(make({"id": [7, 7], "score": [1e30, 1e30]})).tolist() == [7, 1e30]


@pytest.mark.parametrize(
    ("items", "expected", "dtype"),
    [
        ([2**63 + 1, 2**63 + 2, 1], [1, 2**63 + 1, 2**63 + 2], "uint64"),
        (collections.deque([2**63 + 1, 1]), [1, 2**63 + 1], "uint64"),
        (range(2**63 - 1, 2**63 + 1), [2**63 - 1, 2**63], "uint64"),
        ([np.uint64(A), np.int64(-B)], [-B, A], "int64"),
        ([np.array([A], np.uint64), np.array([B])], [A, B], "int64"),
        ([2**63, -1], [-1, 2**63], "float64"),
        ([2**70, 1], [1, 2**70], "float64"),
        ([2**60, 0.5], [0.5, 2**60], "float64"),
    ],
)
def test_a_list_keeps_its_integers(items, expected, dtype):
    values = tensift.unique(items)
    assert (values.tolist(), values.dtype) == (expected, dtype)


@pytest.mark.parametrize(
    "items", [[2**63 + 1, -1], [2**70 + 1, 1], [10**400, 1], [A, 0.5], [torch.tensor(A), 0.5]]
)
def test_a_list_that_would_round_is_refused_where_that_matters(items):
    for call in (
        lambda: tensift.unique(items),
        lambda: tensift.gather(items, [0]),
        lambda: tensift.cond_take([1, 2], items, "eq", A),
        lambda: tensift.cond_take(torch.ones(2, requires_grad=True), items, "eq", A),
    ):
        with pytest.raises(ValueError, match="no one type holds all its numbers"):
            call()
    assert tensift.nonzero(items).tolist() == [[0, 1]]
    assert tensift.compress(items, [7, 8]).tolist() == [7, 8]
    assert tensift.masked_select(torch.ones(2, requires_grad=True), items).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("make", "bits"),
    [
        (lambda items: np.array(items, np.float16), 11),
        (lambda items: np.array(items, ml_dtypes.bfloat16), 8),
        (lambda items: torch.tensor(items, dtype=torch.bfloat16), 8),
        (lambda items: np.array(items, np.float32), 24),
        (lambda items: np.array(items, np.float64), 53),
    ],
)
def test_an_integer_key_that_a_float_type_cannot_hold_matches_nothing(make, bits):
    edge = 2**bits
    x = make([float(edge), -float(edge), 0.1, np.inf])
    keys = [edge + 1, -edge - 1, 2**1024, 0.1, -edge]
    assert tensift.index_of(x, keys).tolist() == [-1, 4, 3, -1]
    assert tensift.index_of(x[:2], [[edge + 1, -edge], [edge, -edge]], rows=True).tolist() == 1


class LegacyProducer:
    """As Arrow's arrays were before DLPack had a read-only flag."""

    def __init__(self):
        self.memory = np.arange(3)

    def __dlpack__(self, stream=None):
        return self.memory.__dlpack__()


class LegacyProducerWithView(LegacyProducer):
    def __init__(self, writeable):
        super().__init__()
        self.view = self.memory.view()
        self.view.flags.writeable = writeable

    def __array__(self, dtype=None, copy=None):
        return self.view


def test_a_legacy_producer_is_written_unless_its_view_is_read_only():
    for producer in LegacyProducer(), LegacyProducerWithView(True):
        tensift.scatter(producer, [0], [99], inplace=True)
        assert producer.memory[0] == 99
    producer = LegacyProducerWithView(False)
    with pytest.raises(ValueError, match="base is read-only"):
        tensift.scatter(producer, [0], [99], inplace=True)
    assert tensift.gather(producer, [0]).tolist() == [0]


def test_a_memory_mapped_arrow_column_is_not_written(tmp_path):
    table = pa.table({"id": [1, 2, 3]})
    with pa.ipc.new_file(tmp_path / "ids", table.schema) as writer:
        writer.write_table(table)
    column = pa.ipc.open_file(pa.memory_map(str(tmp_path / "ids"))).read_all()["id"].chunk(0)
    with pytest.raises(ValueError, match="base is read-only"):
        tensift.scatter(column, [0], [99], inplace=True)


def test_an_inference_tensor_is_written_only_in_inference_mode():
    with torch.inference_mode():
        base = tensift.scatter(torch.zeros(2), [0], [1], inplace=True)
    with pytest.raises(RuntimeError, match="base is an inference tensor"):
        tensift.scatter(base, [1], [2], inplace=True)
    assert base.tolist() == [1, 0]


def test_a_gradient_that_cannot_be_recorded_leaves_the_values():
    data = torch.tensor([1.0, 2.0], requires_grad=True)
    with torch.inference_mode(), torch.enable_grad():
        assert tensift.gather(data, [1]).tolist() == [2]

    class Gathering(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args, kwargs=None):
            return tensift.gather(args[0], [1, 0])

    with Gathering():
        swapped = data.neg()
    assert swapped.tolist() == [2, 1]


def test_masked_arrays_are_refused_wherever_they_are():
    masked, x = np.ma.array([1, 2], mask=[False, True]), np.zeros((2, 2), int)
    for call in (
        lambda: tensift.unique([masked, masked]),
        lambda: tensift.nonzero(collections.deque([([1, 2], masked)])),
        lambda: tensift.unique([1.5, np.ma.masked]),
        lambda: tensift.take(masked, [1]),
        lambda: tensift.isin(x, [masked]),
        lambda: tensift.scatter(x, [0], [masked]),
        lambda: tensift.gather(x, [0], fill=np.ma.masked),
        lambda: tensift.gather(x[0], [0, 1], out=masked),
    ):
        with pytest.raises(TypeError, match="a masked array; give its filled"):
            call()


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="nested too deeply"):
        tensift.unique(endless)


@pytest.mark.parametrize(
    "items",
    [
        [1, "1"],
        [b"a", "a"],
        [["a"], np.ones(1)],
        [DAY, 5],
        [DAY, np.timedelta64(1, "D")],
        [np.timedelta64(1, "D"), 5],
        [np.datetime64("9999"), np.datetime64(1, "ns")],
    ],
    ids=repr,
)
def test_a_list_of_mixed_kinds_is_refused(items):
    with pytest.raises(TypeError, match="one type"):
        tensift.unique(items)


TIME_COLUMNS = [
    pa.array,
    lambda items: pa.chunked_array([pa.array(items)] * 2),
    pd.Series,
    pd.Index,
    lambda items: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(items))),
    pl.Series,
    list,
]


@pytest.mark.parametrize("make", TIME_COLUMNS)
@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (datetime.datetime(2020, 1, 1, 12), np.datetime64("2020-01-01T12")),
        (
            datetime.datetime(2020, 1, 1, 12, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")),
            np.datetime64("2020-01-01T03"),
        ),
        (datetime.timedelta(hours=2), np.timedelta64(2, "h")),
    ],
    ids=["naive", "zoned", "duration"],
)
def test_times_are_read_in_utc_and_nulls_as_nat(make, item, expected):
    column = make([item, None, item])
    values = tensift.unique(column)
    assert (values[0], np.isnat(values).tolist()) == (expected, [False, True])
    assert tensift.isin(column, [item, None]).tolist()[:3] == [True, False, True]


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, lambda x: pl.DataFrame(x).to_struct()])
@pytest.mark.parametrize("other", [np.array([3]), np.array([3], "M8[ns]")])
def test_a_column_of_times_does_not_take_its_neighbours_type(make, other):
    with pytest.raises(TypeError, match="columns of times and of other types"):
        tensift.unique(make({"day": [datetime.date.max], "other": other}))


def test_columns_of_days():
    days = pd.Series([DAY.item(), None], dtype="date32[pyarrow]")
    for x in days, pa.array(days), pl.Series(days), [pd.Series([DAY, None])] * 2:
        np.testing.assert_array_equal(tensift.unique(x), np.array([DAY, "NaT"], DAY.dtype))


@pytest.mark.parametrize(
    "x",
    [
        {"pear", "fig"},
        pd.Series([DAY.item(), DAY.item(), datetime.date.max]),
        pd.Series([1] * 1000 + [1.5], dtype=object),
        pd.Series([1] * 1000 + [2**63 + 1], dtype=object),
        pd.Series([pd.Timestamp(1), pd.Timestamp(2)], dtype=object),
        scipy.sparse.eye(3).tocsr(),
        scipy.sparse.coo_array(np.eye(3)),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_refusal_names_a_conversion_that_works(x):
    with pytest.raises(TypeError, match=r"^unique: x has type .*; give ") as refusal:
        tensift.unique(x)
    converted = eval(str(refusal.value).partition("; give ")[2], {"np": np, "x": x})
    assert len(tensift.unique(converted)) == 2


@pytest.mark.parametrize("make", [pa.array, pd.array, pl.Series])
def test_nulls_that_cannot_be_nan_are_named(make):
    with pytest.raises(TypeError, match=r"data has nulls, .*drop or fill the nulls"):
        tensift.gather(make([True, None]), [0])


def test_a_refusal_names_the_class_of_the_objects():
    with pytest.raises(TypeError, match="x has type object, and holds Interval objects"):
        tensift.unique(pd.cut(pd.Series([1.0, 2.0]), 2))


def test_the_id_of_a_null_is_told_how_to_be_left_out():
    users = pd.Series(["a", None, "a"])
    ids = tensift.KeyTable(users).lookup(users)
    with pytest.raises(IndexError, match=r'ids has -1 at position 1, .*; out_of_range="skip"'):
        tensift.segment_reduce([1, 2, 4], ids)
    assert tensift.segment_reduce([1, 2, 4], ids, out_of_range="skip").tolist() == [5]


@pytest.mark.parametrize(
    ("data", "dtype", "words"), [([DAY], None, "needs real numbers$"), ([1], int, "is a float$")]
)
def test_a_refused_variance_gives_the_one_reason_that_holds(data, dtype, words):
    with pytest.raises(TypeError, match=f"a variance {words}"):
        tensift.segment_reduce(data, [0], reduce="var", dtype=dtype)


@pytest.mark.parametrize("last", [None, "a", decimal.Decimal("0.1"), 2**70 + 1, DAY])
def test_no_conversion_is_advised_that_one_late_item_rules_out(last):
    with pytest.raises((TypeError, ValueError)) as refusal:
        tensift.unique(pd.Series([1] * 5000 + [last], dtype=object))
    assert "np.asarray" not in str(refusal.value)


def test_a_date_with_many_decimals_does_not_wrap():
    late = "9999-12-31T23:59:59.9999999"
    x = np.array(["2020-01-01", late[:-1], "10000-01-01", np.datetime64(late)], "M8[us]")
    assert tensift.cond_take(x, x, "lt", late)[1].tolist() == [0, 1, 3]
    assert not tensift.isin(x, [late]).any()
    assert not tensift.isin(np.array([np.datetime64(late)]), [late]).any()
    assert tensift.index_of(x, [late, late[:-1] + "0"]).tolist() == [-1, 1, -1, -1]
    assert tensift.scatter(x, [0], late[:-1] + "0")[0] == x[1]
    nanoseconds = x[:1].astype("M8[ns]")
    assert tensift.isin(nanoseconds + 100, ["2020-01-01T00:00:00.0000001"]).all()
    with pytest.raises(ValueError, match="outside the range"):
        tensift.cond_take(nanoseconds, nanoseconds, "lt", late)
    for base in x, nanoseconds:
        with pytest.raises(TypeError, match="updates has type"):
            tensift.scatter(base, [0], late)


def test_arrow_scalars():
    for value in "abca", b"abca", 5:
        assert tensift.unique(pa.scalar(value)).tolist() == [value]
        assert tensift.isin([value], pa.scalar(value)).tolist() == [True]
        assert tensift.KeyTable([value]).lookup(pa.scalar(value)) == 0
        with pytest.raises(TypeError, match="holds Arrow scalars"):
            tensift.unique([pa.scalar(value)])
    assert tensift.gather([1], [3], out_of_range="skip", fill=pa.scalar(5)).tolist() == [5]


def test_a_deque_is_a_list():
    assert tensift.isin(np.float32([0.1]), collections.deque([0.1])).all()


def test_large_keys_among_small_ones():
    x = np.float32([0.5, 1e9, 2**24, np.inf, -(2**63)])
    keys = [2**24 + 1, np.int64(2**24 + 1), 1e39, 0.5, 1e9 + 1, np.inf]
    assert tensift.index_of(x, keys).tolist() == [3, 4, -1, 5, -1]
    assert tensift.index_of(x, [2**24 + 1, 10**9, -(2**63)]).tolist() == [-1, 1, -1, -1, 2]
    assert tensift.index_of(np.uint8([0, 1, 255]), [0.5, -1, np.nan, 1, 256]).tolist() == [
        -1,
        3,
        -1,
    ]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_integer_columns_beside_large_floats(make):
    assert tensift.unique(make({"a": [1, 2**60], "b": [1e18, 1.0]})).tolist() == [1, 1e18, 2**60]
    with pytest.raises(ValueError, match=f"rounds {-A}"):
        tensift.unique(make({"a": [1, -A], "b": [1e18, 1.0]}))


def test_a_number_does_not_overflow_a_narrow_tensor():
    base = torch.zeros(1, dtype=torch.bfloat16)
    with pytest.raises(TypeError, match="updates"):
        tensift.scatter(base, [0], 3.4e38)
    assert tensift.scatter(base, [0], np.inf).tolist() == [np.inf]


def test_a_list_of_weights_takes_the_results_type():
    for data in np.float32([1]), torch.ones(1), torch.ones(1, requires_grad=True):
        assert tensift.segment_reduce(data, [0], 1, weights=[0.1], dtype=float).tolist() == [0.1]
    assert tensift.segment_reduce(np.float32([1]), [0], 1, weights=[0.1], out=np.empty(1)) == 0.1
    for options in {}, {"dtype": float}:
        assert tensift.segment_reduce(np.uint8([2]), [0], 1, weights=[1000], **options) == 2000


def test_what_is_sought_is_never_rounded():
    assert tensift.searchsorted(np.float32([2**24]), 2**24 + 1) == 1
    days, noon = np.array([DAY]), np.array([DAY, DAY + np.timedelta64(12, "h")])
    assert tensift.searchsorted(days, noon).tolist() == [0, 1]
