"""Hooked NumPy functions keep their identity, and take the calls that gain."""

import gc
import inspect
import pickle
import warnings
from contextlib import suppress
from functools import partial

import dask.array as da
import numpy as np
import pytest
import torch
from patched import drawn, outcome
from test_patch_numpy import DRAWS

import tensift
from tensift._patch import hook, numpy_hooks

IDS = np.random.default_rng(0).integers(50, size=2**18)
REALS = np.random.default_rng(0).random(2**18)
FEW = IDS[:9]


@pytest.mark.parametrize("name", ["unique", "bincount", "lexsort"])
def test_functions_keep_their_identity(name):
    """Numba, torch.compile and `__array_function__` all know a function by that."""

    class Duck:
        def __array_function__(self, function, types, args, kwargs):
            return function, set(types)

    class Subclass(np.ndarray):
        def __array_function__(self, *given):
            return "wrapped", super().__array_function__(*given).tolist()

    function = getattr(np, name)

    def call(x):
        return function((FEW, x) if name == "lexsort" else x)

    def facts():
        errors = [outcome(lambda given=given: (function, *given)) for given in ((), [1] * 9)]
        overridden = call(Duck()), call(FEW.view(Subclass))
        return getattr(np, name), inspect.signature(function), errors, overridden

    expected = facts()
    with tensift.patch("numpy", min_size=0) as calls:
        assert facts() == expected
        assert pickle.loads(pickle.dumps(function)) is function
        assert not calls.taken
        call(FEW)
    assert calls.taken == {name: 1} and facts() == expected


def test_a_warning_from_c_names_the_callers_line():
    def warned_files():
        with warnings.catch_warnings(record=True) as warned, suppress(TypeError):  # if expired
            warnings.simplefilter("always")
            np.bincount([1.0, 2.0])
        return [each.filename for each in warned]

    expected = warned_files()
    with tensift.patch("numpy"):
        assert warned_files() == expected


def test_at_is_still_a_bound_method():
    with tensift.patch("numpy"):
        assert pickle.loads(pickle.dumps(np.add.at)) == np.add.at
        assert type("Holder", (), {"at": np.add.at})().at == np.add.at
    assert inspect.isbuiltin(np.add.at)


def test_dask_gets_its_calls_and_its_chunks_gain():
    expected = np.bincount(IDS)
    with tensift.patch("numpy") as calls:
        lazy = np.bincount(da.from_array(IDS, 2**17), minlength=50)
        assert isinstance(lazy, da.Array) and np.array_equal(lazy.compute(), expected)
    assert calls.taken["bincount"] == 2


def test_compiler_sees_the_same_graphs():
    def program(x):
        order = np.lexsort((x * 2, x % 3))  # a graph break
        return np.unique(np.bincount(order + 1) + 1)

    def compiled():
        graphs = []
        torch.compiler.reset()
        backend = lambda graph, inputs: graphs.append(graph.code) or graph  # noqa: E731
        return torch.compile(program, backend=backend)(FEW).tolist(), graphs

    expected = compiled()
    with tensift.patch("numpy", min_size=0) as calls:
        assert compiled() == expected
    assert calls.taken["lexsort"] == 1


def test_a_frozen_collector_hides_only_the_c_functions():
    numpy_hooks._c_dispatchers.cache_clear()
    gc.freeze()
    try:
        with tensift.patch("numpy") as calls:
            np.bincount(IDS), np.unique(IDS)
    finally:
        gc.unfreeze()
        numpy_hooks._c_dispatchers.cache_clear()
    assert calls.taken == {"unique": 1}


@pytest.mark.parametrize(
    "call",
    [
        partial(np.sort, FEW),
        partial(np.lexsort, (FEW, FEW)),
        partial(np.unique, FEW),
        lambda: np.add.at(np.zeros(50), FEW, 1),
    ],
)
def test_hooks_withdraw_from_small_calls(call):
    with tensift.patch("numpy") as calls:
        for _ in range(2000):
            call()
    assert 0 < calls.left.total() < 1000


def test_a_large_array_recalls_unique_for_as_long_as_that_pays():
    with tensift.patch("numpy") as calls:
        for large in [IDS] * 8 + [IDS / 2] * 8 + [IDS]:
            for _ in range(1000):
                np.unique(FEW)
            np.unique(large)
    assert calls.taken == {"unique": 8}


@pytest.mark.parametrize("name", DRAWS)
def test_conditions_of_speed_change_no_outcome(name, monkeypatch):
    makes = drawn(DRAWS[name], 40)
    expected = [outcome(make) for make in makes]
    routes = [route._replace(least=1) for route in numpy_hooks.ROUTES]
    monkeypatch.setattr(numpy_hooks, "ROUTES", routes)
    monkeypatch.setattr(hook, "ALLOWANCE", np.inf)
    with tensift.patch("numpy"):
        assert [outcome(make) for make in makes] == expected


ROWS = np.ones((2**18, 9), np.int8)
BYTES, RISING, WORDS = IDS.astype(np.uint8), np.sort(REALS), IDS[: 2**12].astype(str).astype(object)
argsort_stably = partial(np.argsort, stable=True)
# A name, a call that is taken, and a like one that is left.
CONDITIONS = [
    ("unique", lambda: np.unique(REALS[:9999], False, True), lambda: np.unique(REALS[:9999])),
    ("unique", lambda: np.unique(REALS), lambda: np.unique(IDS / 2)),
    ("unique", lambda: np.unique(WORDS), lambda: np.unique(IDS[: 2**12].astype(object))),
    ("unique", lambda: np.unique(IDS.view("V16")), lambda: np.unique(IDS[:999].view("V8"))),
    ("unique_counts", lambda: np.unique_counts(IDS), lambda: np.unique_counts(IDS / 2)),
    ("isin", lambda: np.isin(IDS, [1, 2]), lambda: np.isin(IDS, [1, 2**40])),
    ("isin", lambda: np.isin(REALS, REALS[:32]), lambda: np.isin(REALS, [1.0, 2.0])),
    ("nonzero", lambda: np.nonzero(ROWS[:999] > 0), lambda: np.nonzero(IDS[:9999] > 0)),
    ("take", lambda: np.take(REALS, np.tile(IDS, 4)), lambda: np.take(REALS, IDS)),
    ("compress", lambda: np.compress(BYTES, ROWS[:, :2], -2), lambda: np.compress(BYTES, ROWS, -2)),
    ("add.at", lambda: np.add.at(np.zeros(50), IDS, 1), lambda: np.add.at(REALS * 0, IDS, REALS)),
    ("bincount", lambda: np.bincount(BYTES), lambda: np.bincount(BYTES, REALS)),
    ("bincount", lambda: np.bincount(IDS, REALS), lambda: np.bincount(IDS << 14, REALS)),
    ("sort", lambda: np.sort(REALS, stable=True), lambda: np.sort(REALS)),
    ("sort", lambda: np.sort(BYTES), lambda: np.sort(BYTES, stable=True)),
    ("argsort", lambda: np.argsort(REALS), lambda: np.argsort(REALS.round(7))),
    ("argsort", lambda: argsort_stably(IDS), lambda: argsort_stably(RISING)),
    ("argsort", lambda: argsort_stably(WORDS), lambda: argsort_stably(BYTES)),
    (
        "argsort",
        lambda: argsort_stably(REALS.reshape(64, -1), 0),
        lambda: argsort_stably(RISING.reshape(64, -1), 0),
    ),
    ("lexsort", lambda: np.lexsort((RISING, IDS)), lambda: np.lexsort((RISING, BYTES))),
    (
        "searchsorted",
        lambda: np.searchsorted(RISING, REALS),
        lambda: np.searchsorted(RISING, REALS[:9999]),
    ),
    ("digitize", lambda: np.digitize(REALS, [0, 1]), lambda: np.digitize(REALS[:9999], [0, 1])),
]


@pytest.mark.parametrize(("name", "taken", "left"), CONDITIONS)
def test_conditions_of_speed(name, taken, left):
    expected = taken()
    with tensift.patch("numpy") as calls:
        np.testing.assert_equal(taken(), expected)
        assert (calls.taken[name], calls.left[name]) == (1, 0)
        left()
        assert (calls.taken[name], calls.left[name]) == (1, 1)
