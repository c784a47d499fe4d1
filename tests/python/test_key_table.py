"""KeyTable against a dict: its calls, its input, its pickles, and its use from several threads."""

import copy
import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import torch
from draws import COMPLEX, NUMBERS, STRINGS, TIMES, extremes
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from numpy.testing import assert_array_equal

import tensift
from tensift import KeyTable


def pool_of(dtype):
    """Values of which some are equal, and some equal nothing."""
    if dtype.kind in "SU":
        return np.array(["", "a", "b", "ab", "a\0b", "abc", "abcdefgh", "abcdefghijklm"]).astype(
            dtype
        )
    if dtype.kind == "c":
        parts = extremes(np.dtype(np.float32))[[0, 1, 2, 4, -1]]
        return np.array([complex(a, b) for a in parts for b in parts], dtype)
    return np.concatenate([extremes(dtype), np.arange(2, 12).astype(dtype)])


def exact_items(x, rows):
    """Python values that compare as the items should, with None for one that holds a NaN."""
    plain = x.astype(np.float64) if x.dtype.name == "bfloat16" else x
    shape = (-1, x.shape[-1] if rows else 1)
    has_nan = (x != x).reshape(shape).any(axis=1)
    items = plain.reshape(shape).tolist()
    return [None if is_nan else tuple(item) for item, is_nan in zip(items, has_nan, strict=True)]


class TableAndDict(RuleBasedStateMachine):
    @initialize(
        dtype=st.sampled_from([*NUMBERS, *COMPLEX, *TIMES, *STRINGS]),
        row=st.sampled_from([(), (), (1,), (2,), (3,)]),
        capacity=st.none() | st.integers(0, 30),
    )
    def create(self, dtype, row, capacity):
        self.dtype, self.row, self.rows, self.capacity = dtype, row, bool(row), capacity
        self.table = KeyTable(np.empty((0, *row), dtype), rows=self.rows, capacity=capacity)
        self.ids = {}

    def draw(self, seed, dtype):
        rng = np.random.default_rng(seed)
        shape = rng.integers(0, 7, rng.integers(0, 3))
        return np.asarray(rng.choice(pool_of(dtype), (*shape, *self.row))), tuple(shape)

    @rule(seed=st.integers(0, 2**32), is_masked=st.booleans())
    def insert(self, seed, is_masked):
        x, shape = self.draw(seed, self.dtype)
        where = np.asarray(np.random.default_rng(seed).random(shape) < (0.6 if is_masked else 2))
        expected = []
        for item, is_wanted in zip(exact_items(x, self.rows), where.flat, strict=True):
            if is_wanted and item is not None and len(self.ids) != self.capacity:
                self.ids.setdefault(item, len(self.ids))
            expected.append(self.ids.get(item, -1) if is_wanted else -1)
        ids = self.table.insert(x, where=where if is_masked else None)
        assert_array_equal(ids, np.array(expected, np.int64).reshape(shape), strict=True)

    @rule(seed=st.integers(0, 2**32), index=st.integers(0, 100))
    def look_up(self, seed, index):
        if self.dtype.kind in "SU":
            types = [dtype for dtype in STRINGS if dtype.kind == self.dtype.kind]
        else:
            types = [self.dtype] if self.dtype.kind in "mM" else [*NUMBERS, *COMPLEX]
        x, shape = self.draw(seed, types[index % len(types)])
        expected = [self.ids.get(item, -1) for item in exact_items(x, self.rows)]
        ids = self.table.lookup(x, index_dtype="int32")
        assert_array_equal(ids, np.array(expected, np.int32).reshape(shape), strict=True)

    @rule(way=st.sampled_from([copy.copy, lambda table: pickle.loads(pickle.dumps(table))]))
    def replace_by_a_copy(self, way):
        original, self.table = self.table, way(self.table)
        original.insert(self.draw(0, self.dtype)[0])

    @precondition(lambda self: self.rows)
    @rule()
    def refuse_another_width(self):
        with pytest.raises(ValueError, match="must have shape"):
            self.table.insert(np.ones((2, 4), self.dtype))

    @invariant()
    def holds_the_keys(self):
        keys = self.table.keys()
        assert (keys.dtype, keys.shape) == (self.dtype, (len(self.table), *self.row))
        assert exact_items(keys, self.rows) == list(self.ids)


TestTableAndDict = TableAndDict.TestCase
TestTableAndDict.settings = settings(max_examples=100, stateful_step_count=12)


def test_large_batches_number_keys_as_pandas_does():
    batches = np.random.default_rng(0).zipf(1.1, (6, 50_000)) % 2**40
    table = KeyTable(batches[0])
    ids = [table.lookup(batches[0]), *map(table.insert, batches[1:])]
    codes, keys = pd.factorize(batches.ravel())
    assert_array_equal(np.concatenate(ids), codes)
    assert_array_equal(table.keys(), keys)


@pytest.mark.parametrize("kind", [np.asarray, torch.as_tensor, jax.numpy.asarray])
def test_results_follow_x_or_else_the_table(kind):
    keys = kind(np.array([70, 30], np.int32))
    table = KeyTable(keys)
    for result, expected in [
        (table.insert([30, 55, 8], where=[True, True, False]), [1, 2, -1]),
        (table.lookup([55, 2**70, 70.0, 70.5]), [2, -1, 0, -1]),
        (table.lookup(30), 1),
        (table.keys(), [70, 30, 55]),
        (pickle.loads(pickle.dumps(table)).keys(), [70, 30, 55]),
        (KeyTable([5, 30]).lookup(keys), [-1, 1]),
        (KeyTable([5j, 30]).lookup(keys), [-1, 1]),
    ]:
        assert type(result) is type(keys)
        assert result.tolist() == expected
    assert table.insert(pd.Series([9, 70], dtype="int32")).tolist() == [3, 0]


@pytest.mark.parametrize("kind", [np.asarray, torch.as_tensor])
@pytest.mark.parametrize(
    ("wide", "narrow"), [("i8", "i4"), ("i2", "u1"), ("f4", "i2"), ("f8", "f2"), ("c8", "f4")]
)
def test_a_type_that_casts_exactly_is_inserted(kind, wide, narrow):
    table = KeyTable(kind(np.array([[9, 9], [7, 5]], wide)), rows=True)
    assert table.insert(kind(np.array([[1, 7, 1], [2, 5, 2]], narrow)).T).tolist() == [2, 1, 2]
    assert table.keys().tolist() == [[9, 9], [7, 5], [1, 2]]
    assert table.dtype == table.keys().dtype == kind(np.empty(0, wide)).dtype
    assert ([1, 2] in table, [2, 1] in table) == (True, False)
    with pytest.raises(TypeError, match="casts to it exactly"):
        KeyTable(kind(np.empty(0, narrow))).insert(kind(np.ones(1, wide)))


def test_in():
    table = KeyTable([5, 2**60])
    assert [key in table for key in (5, 5.0, np.int8(5), torch.tensor(5))] == [True] * 4
    assert [key in table for key in (6, 5.5, np.nan, 2**60 + 1, 2**70)] == [False] * 5


def test_a_list_rounds_to_a_float_table_but_an_integer_does_not():
    table = KeyTable(np.array([2**24], np.float32))
    assert table.insert([0.1, np.nan]).tolist() == [1, -1]
    assert table.lookup([0.1, 2**24 + 1, 2**24]).tolist() == [1, -1, 0]
    assert table.lookup(np.array([0.1])).tolist() == [-1]
    assert KeyTable(torch.tensor([1.5], dtype=torch.bfloat16)).insert([3, 1.5]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("empty", "items"),
    [
        (np.empty(0, "f4"), [2**24, 2**24 + 1]),
        (np.empty(0, "f4"), [np.nan, 1e39]),
        (np.empty(0, "f8"), [2**53 + 1]),
        (np.empty(0, "c8"), [1j, 2**24 + 1]),
        (torch.empty(0, dtype=torch.bfloat16), 257),
        (np.empty(0, "M8[D]"), [5]),
        (np.empty(0, "M8[us]"), ["NaT", "9999-12-31T23:59:59.9999999"]),
    ],
)
def test_an_item_that_the_type_cannot_hold_is_not_inserted(empty, items):
    table = KeyTable(empty)
    with pytest.raises(TypeError, match="the table"):
        table.insert(items)
    assert (len(table), table.insert([]).tolist()) == (0, [])


def test_a_frame_of_complex_numbers_is_looked_up():
    assert KeyTable([7, 1]).lookup(pd.DataFrame({"a": [1 + 0j, 7 + 1j]})).tolist() == [[1], [-1]]


def test_integers_of_either_sign_stay_apart():
    table = KeyTable([2**64 - 1, 0])
    assert table.lookup([-1, 2**64 - 1, 0]).tolist() == [-1, 0, 1]
    assert table.lookup(np.array([-1, 0])).tolist() == [-1, 1]


def test_dates_of_any_unit_are_looked_up_and_are_inserted_if_they_fit():
    table = KeyTable(np.array(["1970-01-02", "NaT", "2024-03-01"], "M8[D]"))
    seconds = np.array(["2024-03-01", "2024-03-01T00:00:01", "NaT", "1970-01-01T00:00:01"], "M8[s]")
    for x in seconds, pd.Series(seconds), list(seconds):
        assert table.lookup(x).tolist() == [1, -1, -1, -1]
        with pytest.raises(TypeError, match=r"takes only datetime64\[D\]"):
            table.insert(x)
    assert table.insert(np.array(["2000-01-01", "1970-01-02"], ">M8[D]")).tolist() == [2, 0]
    assert table.insert(np.array(["2000-01", "2001-01"], "M8[M]")).tolist() == [2, 3]
    with pytest.raises(TypeError, match="timedelta64"):
        table.lookup(np.array([1], "m8[D]"))


def test_a_longer_string_is_never_cut_short():
    table = KeyTable(np.array(["abc", "d"]))
    assert table.lookup(["abcd", "abc", "d"]).tolist() == [-1, 0, 1]
    assert table.insert("ef").tolist() == 2
    with pytest.raises(TypeError, match="takes only <U3"):
        table.insert(["abcd"])
    assert KeyTable([b"ab"]).insert(b"c").tolist() == KeyTable(np.array([b"ab"])).insert(b"c") == 1
    with pytest.raises(TypeError, match="item 1 of x does not fit: the table takes only <U3"):
        table.insert(np.array(["g", "abcd"]))
    assert table.keys().tolist() == ["abc", "d", "ef"]


@pytest.mark.parametrize("dtype", ["U1", ">U2", "U9"])
def test_a_batch_of_strings_has_a_width_of_its_own(dtype):
    table = KeyTable(np.array(["abc", "d"]))
    assert table.insert(np.array(["e", "d", ""], dtype)).tolist() == [2, 1, 3]
    assert_array_equal(table.keys(), np.array(["abc", "d", "e", ""]), strict=True)
    with pytest.raises(TypeError, match=r"type \|S1, but the table has type <U3"):
        table.insert(np.array([b"d"]))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda _: KeyTable([]), TypeError, "empty list"),
        (lambda _: KeyTable([[]], rows=True), TypeError, "empty list"),
        (lambda _: KeyTable(1000), TypeError, "single value 1000"),
        (lambda _: KeyTable(np.int64(1000)), TypeError, "single value"),
        (lambda _: KeyTable("int64"), TypeError, "single value 'int64'"),
        (lambda _: KeyTable([1, 2, 1], capacity=1), ValueError, "2 distinct keys"),
        (lambda _: KeyTable([1], capacity=-1), ValueError, "negative"),
        (lambda _: KeyTable([1], capacity=2**60), MemoryError, "out of memory"),
        (lambda _: KeyTable([1, 2], rows=True), ValueError, "2-D"),
        (lambda _: KeyTable(np.array([None])), TypeError, "object"),
        (lambda table: table.insert(np.array([3], np.uint64)), TypeError, "must have type int64"),
        (lambda table: [1, 2] in table, ValueError, "takes one key"),
        (lambda table: table.insert([3, 3.5]), TypeError, "takes only int64"),
        (lambda table: table.insert([3], where=[True, False]), ValueError, "where has shape"),
        (lambda table: table.insert([3], index_dtype="int8"), TypeError, "int32 or int64"),
        (lambda table: table.insert(np.broadcast_to(3, 2**50)), MemoryError, "allocate"),
        (lambda table: table.lookup(["a"]), TypeError, "type"),
        (lambda table: table.lookup(np.ma.array([1])), TypeError, "masked"),
        (lambda table: jax.jit(table.insert)(3), TypeError, "jax.jit"),
        (lambda table: jax.vmap(table.lookup)(np.arange(2)), TypeError, "jax.jit"),
        (lambda table: torch.vmap(table.lookup)(torch.arange(2)), TypeError, "transformation"),
    ],
)
def test_a_refusal_is_clear_and_changes_nothing(call, error, words):
    table = KeyTable([1, 2])
    with pytest.raises(error, match=words):
        call(table)
    assert table.keys().tolist() == [1, 2]


class Numbering(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = KeyTable(torch.tensor([7]))

    def forward(self, x):
        return self.table.insert(x + 1) * 10 + len(self.table)


@pytest.mark.pytorch
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_compiled_function_inserts_at_every_call():
    compiled = torch.compile(Numbering(), backend="eager")
    for size in range(2, 14):
        ids = compiled(torch.arange(6, 6 + size))
        assert ids.tolist() == [10 * id_ + size for id_ in range(size)]


@pytest.mark.pytorch
@pytest.mark.parametrize("strict", [False, True])
def test_export_says_that_it_cannot_hold_a_table(strict):
    module = Numbering()
    with pytest.raises((TypeError, RuntimeError), match=r"KeyTable(\.insert| does not work)"):
        torch.export.export(module, (torch.arange(3),), strict=strict)
    assert len(module.table) == 1


def test_the_stored_pickle_loads():
    table = pickle.loads((Path(__file__).parent / "stored" / "key_table.pickle").read_bytes())
    assert table.insert([[5, 6], [1, 2], [7, 8]]).tolist() == [2, 0, -1]
    assert table.keys().dtype == np.int32


def test_the_stored_tables_of_strings_load():
    tables = pickle.loads((Path(__file__).parent / "stored" / "string_tables.pickle").read_bytes())
    assert tables["text"].keys().tolist() == ["pear", "", "fig\0", "größer als fünfzehn Bytes"]
    assert tables["text"].insert(["fig", "fig\0", "x" * 99]).tolist() == [4, 2, 5]
    assert tables["bytes"].insert([b"a", b"\xff", b"\xff\0", b"late"]).tolist() == [1, 2, 0, -1]


def test_a_pickle_is_the_public_name_and_the_keys():
    stored = pickle.dumps(KeyTable(np.arange(1000), capacity=10**6))
    assert b"_key_table" not in stored
    assert len(stored) < 8400
    assert tensift.KeyTable.__module__ == "tensift"


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: None,
        lambda state: {"keys": state["keys"]},
        lambda state: state | {"later": 1},
        lambda state: state | {"keys": np.array([1.0, 1.0])},
        lambda state: state | {"keys": np.array([np.nan, 1.0])},
        lambda state: state | {"keys": np.ones((1, 1))},
        lambda state: state | {"keys": np.array([1, 2])},
        lambda state: state | {"keys": np.array([None])},
        lambda state: state | {"keys": b"12"},
        lambda state: state | {"rows": True},
        lambda state: state | {"capacity": 1},
        lambda state: state | {"capacity": "many"},
    ],
)
def test_a_damaged_pickle_is_refused(damage):
    table = KeyTable([1.0, 2.0])
    with pytest.raises(ValueError, match="the pickle is damaged"):
        table.__setstate__(damage(table.__getstate__()))
    assert table.keys().tolist() == [1, 2]


def test_a_pickle_is_not_narrowed_by_jax():
    with jax.enable_x64(True):
        stored = pickle.dumps(KeyTable(jax.numpy.array([2**40 + 1, 2])))
    with pytest.raises(ValueError, match="jax_enable_x64"):
        pickle.loads(stored)


def test_threads_agree_on_every_id():
    table = KeyTable(np.empty(0, np.int64))

    def use(seed):
        rng, seen = np.random.default_rng(seed), []
        for size in rng.choice([10, 40_000], 12):
            x = rng.integers(0, 10**6, size)
            seen.append((x, table.insert(x)))
            assert_array_equal(table.lookup(x), seen[-1][1])
            assert len(table) <= len(table.keys())
        return seen

    with ThreadPoolExecutor(4) as pool:
        calls = [call for seen in pool.map(use, range(4)) for call in seen]
    keys = table.keys()
    assert len(keys) == len(np.unique(keys))
    for x, ids in calls:
        assert_array_equal(keys[ids], x)


@pytest.fixture
def during_call(monkeypatch):
    """Runs a function while a call on JAX arrays makes its result, and so holds the table."""
    framework = type(tensift._frameworks.framework_of(jax.numpy.zeros(1)))
    empty = framework.empty

    def install(function):
        def run_then_make(*arguments):
            monkeypatch.undo()
            function()
            return empty(*arguments)

        monkeypatch.setattr(framework, "empty", run_then_make)

    return install


def test_lookups_overlap_and_an_insert_waits_for_them(during_call):
    table, seen = KeyTable(np.array([1], np.int32)), []
    writer = threading.Thread(target=table.insert, args=([2],))

    def start_others():
        with ThreadPoolExecutor(1) as pool:
            seen.append(pool.submit(table.lookup, [1]).result(timeout=60).tolist())
        writer.start()
        writer.join(0.05)
        seen.append(writer.is_alive())

    during_call(start_others)
    assert table.lookup(jax.numpy.array([2])).tolist() == [-1]
    writer.join()
    assert (seen, len(table)) == ([[0], True], 2)


def test_a_call_from_within_an_insert_fails_instead_of_hanging(during_call):
    table = KeyTable(np.array([1], np.int32))
    during_call(table.keys)
    with pytest.raises(RuntimeError, match="busy"):
        table.insert(jax.numpy.array([2]))
    assert table.keys().tolist() == [1]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("method", "outcome"), [("lookup", 2), ("insert", 99)])
def test_a_child_forked_during_a_call_works_or_says_why_not(during_call, method, outcome):
    table, outcomes = KeyTable(np.array([1], np.int32)), []

    def fork():
        if not (child := os.fork()):
            code = 1
            try:
                code = 1 + int(table.insert(5))
            except RuntimeError as error:
                code = 99 * ("forked" in str(error))
            finally:
                os._exit(code)
        outcomes.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

    def fork_from_another_thread():
        with ThreadPoolExecutor(1) as pool:
            pool.submit(fork).result()

    during_call(fork_from_another_thread)
    getattr(table, method)(jax.numpy.array([2]))
    assert outcomes == [outcome]


def test_repeats_of_a_broadcast_key_cost_nothing():
    keys = np.broadcast_to(np.array([5, 7], np.int8)[:, None], (2**20, 2, 2**20))
    assert tensift.index_of([7, 6, 5], keys).tolist() == [2**20, -1, 0]
