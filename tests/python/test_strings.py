"""Strings of any length, as users hold them, against Python's own sets and dicts."""

import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tensift
from tensift import KeyTable

pytestmark = pytest.mark.filterwarnings("error")

TEXT = np.dtypes.StringDType(na_object=None)
WORDS = ["", "\0", "a", "a\0", "a\0b", "b", "é", "\uffff", "😀", "a" * 12, "a" * 13, "a" * 70_000]
ITEMS = [([*WORDS, None])[i] for i in np.random.default_rng(0).integers(0, len(WORDS) + 1, 60)]
ENCODED = [item if item is None else item.encode() for item in ITEMS]


def arrow(items, variant="{}"):
    is_text = not any(isinstance(item, bytes) for item in items)
    return pa.array(items, getattr(pa, variant.format("string" if is_text else "binary"))())


def chunked(column):
    return pa.chunked_array([column[:0], column[:3], column[3:3], column[3:]])


HOLDERS = {
    "Arrow": arrow,
    "Arrow, large": lambda items: arrow(items, "large_{}"),
    "Arrow, view": lambda items: arrow(items, "{}_view"),
    "Arrow, sliced": lambda items: arrow([None, *items[:4], *items, None])[1 + len(items[:4]) : -1],
    "Arrow, chunked views": lambda items: chunked(arrow(items, "{}_view")),
    "Arrow, shared dictionary": lambda items: chunked(arrow(items).dictionary_encode()),
    "Arrow, null in dictionary": lambda items: arrow(items).dictionary_encode("encode"),
    "Arrow, own dictionaries": lambda items: pa.chunked_array(
        [
            arrow(items).take(part).dictionary_encode()
            for part in np.array_split(range(len(items)), 2)
        ]
    ),
    "Arrow, run ends": lambda items: pc.run_end_encode(arrow(items)),
    "pandas": pd.Series,
    "pandas objects": lambda items: pd.Series(items, dtype=object).fillna(pd.NA),
    "pandas index": pd.Index,
    "pandas on Arrow": lambda items: pd.Series(pd.arrays.ArrowExtensionArray(arrow(items))),
    "pandas category": lambda items: pd.Categorical(pd.arrays.ArrowExtensionArray(arrow(items))),
    "Polars": pl.Series,
    "Polars, chunked": lambda items: pl.Series(items)[:3].append(pl.Series(items)[3:]),
    "objects, strided": lambda items: np.array(items, object).repeat(2)[::2],
    "list": list,
}
TEXT_HOLDERS = {
    "StringDType": lambda items: np.array(items[::-1], TEXT)[::-1],
    "pandas on Python": lambda items: pd.array(items, dtype="string[python]"),
    "Polars category": lambda items: pl.Series(items, dtype=pl.Categorical),
    "Polars enum": lambda items: pl.Series(items, dtype=pl.Enum(sorted({*WORDS, "new"}))),
}
EVERY_HOLDER = pytest.mark.parametrize(
    ("make", "items"),
    [pytest.param(make, ITEMS, id=name) for name, make in (HOLDERS | TEXT_HOLDERS).items()]
    + [pytest.param(make, ENCODED, id=f"{name}, bytes") for name, make in HOLDERS.items()],
)


def places(items, keys):
    return [keys.index(item) if item is not None and item in keys else -1 for item in items]


@EVERY_HOLDER
def test_unique(make, items):
    x, first = make(items), list(dict.fromkeys(items))
    ordered = [*sorted(item for item in first if item is not None), None]
    for order, expected in ("first", first), ("sorted", ordered):
        values, index, inverse, counts = tensift.unique(x, True, True, True, order=order)
        assert values.tolist() == tensift.unique(x, order=order).tolist() == expected
        assert values.dtype == (TEXT if items is ITEMS else object)
        assert index.tolist() == list(map(items.index, expected))
        assert inverse.tolist() == list(map(expected.index, items))
        assert counts.tolist() == list(map(items.count, expected))
    assert tensift.unique_values(x).tolist() == ordered + [None] * (items.count(None) - 1)


@EVERY_HOLDER
def test_lookups_and_tables(make, items):
    x, keys = make(items), items[:9]
    for held in make(keys), keys, pa.array(keys):
        assert tensift.index_of(x, held).tolist() == places(items, keys)
        assert tensift.index_of(held, x).tolist() == places(keys, items)
        assert tensift.isin(x, held, invert=True).tolist() == [p < 0 for p in places(items, keys)]
    distinct = [item for item in dict.fromkeys(items) if item is not None]
    table = KeyTable(make(keys))
    assert table.lookup(x).tolist() == places(items, distinct[: len(table)])
    assert table.insert(x).tolist() == places(items, distinct)
    table = pickle.loads(pickle.dumps(table))
    assert (table.keys().tolist(), table.dtype) == (distinct, table.keys().dtype)
    assert [key in table for key in (distinct[0], distinct[0] * 2 + distinct[1] * 7, None)] == [
        True,
        False,
        False,
    ]


def test_options():
    x = pd.Series(["b", "b", None, "a", "b"])
    assert tensift.unique(x, order="consecutive").tolist() == ["b", None, "a", "b"]
    assert tensift.unique(x, where=x.notna(), axis=0).tolist() == ["a", "b"]
    assert tensift.unique(x, size=4)[0].tolist() == ["a", "b", None, ""]
    assert tensift.unique(x, size=4, fill="pad\0")[0].tolist() == ["a", "b", None, "pad\0"]
    values, inverse, total = tensift.unique(x, return_inverse=True, size=1, index_dtype="int32")
    assert (values.tolist(), inverse.tolist(), total) == (["a"], [-1, -1, -1, 0, -1], 3)
    assert (values.dtype, inverse.dtype) == (np.dtypes.StringDType(), np.int32)
    table = KeyTable(x[:1], capacity=2)
    ids = table.insert(["c", "d", "e", "b"], where=[False, True, True, True])
    assert ids.tolist() == [-1, 1, -1, 0]


def test_shapes_and_rows():
    rows = [["b", None], ["a", "z"], ["b", None], ["b", "a"]]
    for x in np.array(rows, TEXT), rows, pd.DataFrame(rows), pl.DataFrame(rows, orient="row"):
        assert tensift.unique(x, return_inverse=True)[1].tolist() == [
            [1, 3],
            [0, 2],
            [1, 3],
            [1, 0],
        ]
        assert tensift.unique(x, axis=0).tolist() == [["a", "z"], ["b", "a"], ["b", None]]
        assert tensift.index_of(x, x, rows=True).tolist() == [-1, 1, -1, 3]
    assert tensift.isin("a", pa.array(["a"])).shape == ()


@pytest.mark.parametrize(
    "empty",
    [
        pa.array([], pa.string()),
        pa.chunked_array([], pa.string()),
        pl.Series([], dtype=pl.String),
        np.empty(0, "T"),
    ],
)
def test_no_strings(empty):
    assert tensift.unique(empty).dtype == np.dtypes.StringDType()
    assert tensift.index_of(["a"], empty).tolist() == [-1]
    for keys in [], np.array([]), pd.Series([np.nan]):
        assert tensift.isin(pa.array(["a"]), keys).tolist() == [False]
    table = pickle.loads(pickle.dumps(KeyTable(empty)))
    assert (table.insert([]).size, table.insert([None, "u10"]).tolist()) == (0, [-1, 0])


@pytest.mark.parametrize("first_batch", [[], [None]])
def test_a_pandas_column_of_objects_with_no_string_yet_makes_a_table_of_text(first_batch):
    table = pickle.loads(pickle.dumps(KeyTable(pd.Series(first_batch, dtype=object))))
    assert table.insert(pd.Series(["u1", None, "u10"], dtype=object)).tolist() == [0, -1, 1]


@pytest.mark.parametrize("keys", [[], str, np.dtype("T"), np.empty(0, str), np.empty(0, object)])
def test_a_wrong_start_for_a_table_of_text_is_told_the_right_one(keys):
    with pytest.raises(TypeError, match=r'starts from np.empty\(0, "T"\)'):
        KeyTable(keys).insert(["u10"])


def test_an_empty_table_of_bytes_pickles():
    assert pickle.loads(pickle.dumps(KeyTable(pa.array([], pa.binary())))).insert(b"\xff") == 0


def test_bytes_of_one_length():
    x = pa.array([b"b\0", None, b"a\xff", b"b\0"], pa.binary(2))
    assert tensift.unique(x[1:]).tolist() == [b"a\xff", b"b\0", None]


def test_fixed_width_arrays_and_lists_keep_their_type():
    for x in ["pear", "fig"], np.array(["pear", "fig"]):
        assert tensift.unique(x).dtype == "U4"
        assert tensift.isin(x, pd.Series(["fig", "pear\0"])).tolist() == [False, True]
    assert tensift.isin(np.array([b"a"]), [b"a\0"]).tolist() == [False]
    table = KeyTable(np.array(["abc"]))
    x = pd.Series(["abcd", None, "abc", "Non", "abc\0"])
    assert table.insert(x[1:4], where=[True, False, True]).tolist() == [-1, -1, 1]
    assert (table.lookup(x).tolist(), table.dtype) == ([-1, -1, 0, 1, -1], "U3")
    with pytest.raises(TypeError, match="item 0 of x does not fit"):
        table.insert(x)


def test_a_null_that_is_a_string_is_that_string():
    x = np.array(["b", "NA"], np.dtypes.StringDType(na_object="NA"))
    assert tensift.unique(x).tolist() == np.unique(x).tolist() == ["NA", "b"]
    assert tensift.index_of(x, ["NA"]).tolist() == [-1, 0]


def test_a_float_column_with_no_value_meets_strings():
    assert tensift.index_of(pd.Series([np.nan]), pd.Series(["a"])).tolist() == [-1]


def test_ordered_categories():
    sizes, x = ["small", "medium", "large"], ["large", None, "small", "large"]
    for column in pd.Categorical(x, sizes, ordered=True), pl.Series(x, dtype=pl.Enum(sizes)):
        values, counts = tensift.unique(column, return_counts=True)
        assert (values.tolist(), counts.tolist()) == (["small", "large", None], [1, 2, 1])


def test_no_string_is_padded_or_made_an_object():
    x = pa.array([f"user{i % 100}" for i in range(50_000)] + ["x" * 10**6])
    columns = [
        x,
        pl.Series(x),
        pd.Series(x, dtype="str"),
        pd.Series(x, dtype="str").astype("category"),
    ]
    tracemalloc.start()
    for column in columns:
        KeyTable(column).lookup(column)
        tensift.unique(column)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 10**6


def spoilt(column, buffer, place, value, dtype=np.int32):
    """Changes a buffer once pyarrow has accepted it."""
    buffers = column.buffers()
    memory = np.frombuffer(buffers[buffer], dtype).copy()
    buffers[buffer] = pa.py_buffer(memory)
    column = pa.Array.from_buffers(column.type, len(column), buffers)
    memory[place] = value
    return column


PLAIN, VIEWS = arrow(["new", "a" * 20, "b"]), arrow(["new", "a" * 20, "b"], "{}_view")


@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        (spoilt(PLAIN, 1, 2, 10**9), ValueError, "position 1 that points outside"),
        (spoilt(PLAIN, 1, 1, -1), ValueError, "position 0 that points outside"),
        (spoilt(PLAIN, 1, 3, 10**9), ValueError, "is refused: .*offset"),
        (spoilt(VIEWS, 1, 6, 1), ValueError, "position 1 that points outside"),
        (spoilt(VIEWS, 1, 7, 1), ValueError, "position 1 that points outside"),
        (spoilt(VIEWS, 1, 4, -5), ValueError, "position 1 that points outside"),
        (pa.DictionaryArray.from_arrays([0, 3], PLAIN, safe=False), ValueError, "1 that points"),
        (spoilt(PLAIN, 2, 23, 0xC3, np.uint8), ValueError, "position 2 that is not UTF-8"),
        (np.array(["new", "\ud800"], object), ValueError, "surrogates"),
        (pd.Series(["new", 1]), TypeError, "mixes strings with 1;"),
        (pd.Series(["new", b"a"]), TypeError, "mixes strings with b'a'"),
        (pd.DataFrame({"a": ["new"], "b": [1.5]}), TypeError, "mixes strings with 1.5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_leaves_a_table_as_it_was(x, error, words):
    table = KeyTable(["old"])
    calls = [tensift.unique, KeyTable, table.insert, table.lookup]
    for call in *calls, lambda x: tensift.isin(x, ["b"]), lambda x: tensift.index_of(["b"], x):
        with pytest.raises(error, match=words):
            call(x)
    assert table.keys().tolist() == ["old"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tensift.isin(PLAIN, [b"new"]), "keys has bytes, but is compared with text"),
        (lambda: tensift.isin(PLAIN, [1]), "keys has type int64, but is compared with strings"),
        (lambda: tensift.isin([1], PLAIN), "x has type int64, but is compared with strings"),
        (lambda: tensift.isin(PLAIN, {"b"}), r"^isin: keys has type set, .*give list\(keys\)"),
        (lambda: KeyTable([b"a"]).insert(PLAIN), "x has text, but is compared with bytes"),
        (lambda: KeyTable(PLAIN).lookup([1]), "x has type int64, but is compared with strings"),
        (lambda: KeyTable(np.array([["a"]], "T"), rows=True), "compared by rows"),
        (lambda: tensift.unique(PLAIN, size=9, fill=b"a"), "fill is b'a'"),
        (lambda: tensift.gather(PLAIN, [0]), r"give unique\(data, return_inverse=True\)"),
        (lambda: tensift.argsort(pd.Series(["a", None])), "x has strings of any length, which"),
        (lambda: tensift.group_by(pd.Series(["a", None])), r"^group_by: .* give unique\(ids,"),
    ],
)
def test_strings_meet_only_their_own_kind(call, words):
    with pytest.raises(TypeError, match=words):
        call()


def test_pyarrow_is_optional():
    program = """
import sys
sys.modules["pyarrow"] = None
import pandas, polars, tensift
for make in pandas.Series, pandas.Categorical, polars.Series:
    assert tensift.unique(make(["b", "a", None, "b"])).tolist() == ["a", "b", None]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_arrows_structs_are_those_of_its_own_header():
    fields = {
        "Schema": "format name metadata flags n_children children dictionary",
        "Array": "length null_count offset n_buffers n_children buffers children dictionary",
        "ArrayStream": "get_schema get_next get_last_error",
    }
    lines = [f"#define Arrow{name} Our{name}" for name in fields] + ["#include <tensift_arrow.h>"]
    lines += [f"#undef Arrow{name}" for name in fields]
    lines += [f"#undef ARROW_C_{part}_INTERFACE" for part in ("DATA", "STREAM")]
    lines += ["#include <arrow/c/abi.h>", "#include <stddef.h>"]
    lines += [
        f'_Static_assert(offsetof(struct Our{name}, {f}) == offsetof(struct Arrow{name}, {f}), "");'
        for name in fields
        for f in f"{fields[name]} release private_data".split()
    ]
    folders = [f"-I{Path(__file__).parents[2] / 'include'}", f"-I{pa.get_include()}"]
    command = ["cc", "-fsyntax-only", "-Werror", *folders, "-xc", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
