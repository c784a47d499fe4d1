"""Patching and unpatching, and `python -m tensift`."""

import itertools
import signal
import subprocess
import sys
import threading
import warnings
from functools import partial

import numpy as np
import pytest
import torch

import tensift
from tensift import _patch
from tensift._patch import gate, numpy_hooks, torch_hooks
from tensift._patch.libraries import LIBRARIES

LARGE = np.arange(2**18) % 1000


@pytest.fixture(autouse=True)
def unpatched():
    yield
    tensift.unpatch()


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def is_patched():
    """For NumPy, and for PyTorch."""
    return "at" in vars(np.add), "aten/nonzero/CPU" in torch.library._impls


def test_large_calls_are_taken_and_small_ones_left():
    with tensift.patch() as calls:
        for x in (LARGE, LARGE[:9]):
            np.unique(x)
            torch.from_numpy(x).nonzero()
    np.unique(LARGE)
    assert calls.taken == calls.left == {"unique": 1, "nonzero": 1}
    assert is_patched() == (False, False)


def test_min_size():
    with tensift.patch(min_size=5) as calls:
        np.unique(LARGE[:4])
        np.unique(ar=LARGE[:5])
        np.unique(LARGE.tolist())
    assert (calls.taken, calls.left) == ({"unique": 1}, {"unique": 2})


def test_one_library():
    with tensift.patch("numpy"):
        assert is_patched() == (True, False)
    with tensift.patch("torch"):
        assert is_patched() == (False, True)


def test_an_inner_patch_leaves_the_outer_as_it_was():
    with tensift.patch("numpy") as outer:
        with tensift.patch(min_size=0) as inner:
            np.unique(LARGE[:9])
        np.unique(LARGE[:9])
        assert is_patched() == (True, False)
    assert (inner.taken, inner.left) == ({"unique": 1}, {})
    assert outer.taken == outer.left == {"unique": 1}


def test_one_unpatch_undoes_any_number_of_patches():
    for _ in range(100):
        tensift.patch()
    assert len(_patch._requests) <= 2
    with tensift.patch():
        tensift.unpatch()
        assert is_patched() == (False, False)
    assert is_patched() == (False, False)


def test_excluded_functions_are_left_alone():
    with tensift.patch(exclude=["unique", "sort", "add.at"]) as calls:
        np.unique(LARGE), np.nonzero(LARGE), torch.from_numpy(LARGE).unique()
        assert (calls.taken, calls.left) == ({"nonzero": 1}, {}) and "at" not in vars(np.add)
        with tensift.patch(exclude="nonzero"):
            np.unique(LARGE), torch.from_numpy(LARGE).nonzero()
        np.unique(LARGE)
    assert (calls.taken, calls.left) == ({"nonzero": 1, "unique": 1}, {})


def test_every_function_can_be_excluded():
    numpy_routes = numpy_hooks.ROUTES
    for name, routes in ("numpy", numpy_routes), ("torch", torch_hooks._ROUTES.values()):
        assert {route.name for route in routes} == set(LIBRARIES[name].names.split())


@pytest.mark.parametrize(
    ("libraries", "options", "error"),
    [
        (["jax"], {}, ValueError),
        ([np], {}, ValueError),
        ([], {"min_size": -1}, ValueError),
        ([], {"min_size": 0.5}, TypeError),
        ([], {"exclude": ["top_k"]}, ValueError),
        ([], {"exclude": np.unique}, TypeError),
    ],
)
def test_bad_arguments(libraries, options, error):
    with pytest.raises(error, match="patch: "):
        tensift.patch(*libraries, **options)
    assert is_patched() == (False, False)


@pytest.mark.parametrize(
    ("name", "owner", "hook"), [("numpy", np, "isin"), ("torch", torch.library, "get_kernel")]
)
def test_a_library_without_hooks_is_named_once_and_left(name, owner, hook, monkeypatch):
    monkeypatch.delattr(owner, hook)
    monkeypatch.setattr(_patch._libraries[name], "lacks_hooks", False)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        tensift.patch(name)
        calls = tensift.patch(name, min_size=0)
    assert [f"leaves {name} as it is" in str(each.message) for each in warned] == [True]
    np.unique(LARGE), torch.from_numpy(LARGE).unique()
    assert not calls.taken and not calls.left


@pytest.mark.parametrize("length", [2000, len(LARGE)])  # near min_size, and enough for the pool
def test_patching_while_other_threads_call(length):
    x, finished, results = LARGE[:length], threading.Event(), []

    def call():
        while not finished.is_set():
            results.append((len(np.unique(x)), len(torch.from_numpy(x).unique())))

    def toggle():
        for size in range(30):
            with tensift.patch(min_size=size * 100):
                finished.wait(0.001)

    callers = [threading.Thread(target=call) for _ in range(2)]
    togglers = [threading.Thread(target=toggle) for _ in range(2)]
    for thread in callers + togglers:
        thread.start()
    for thread in togglers:
        thread.join()
    finished.set()
    for thread in callers:
        thread.join()
    assert set(results) == {(1000, 1000)} and is_patched() == (False, False)


def raise_in_handler():
    def handler(*_):
        raise RuntimeError("DataLoader worker: killed")

    signal.signal(signal.SIGUSR1, handler)
    signal.raise_signal(signal.SIGUSR1)


WRITES = {
    "add.at": lambda x: np.add.at(x, np.arange(4), np.ones((4, 2))),
    "index_add_": lambda x: torch.from_numpy(x).index_add_(0, INDEX, ONES),
    "index_put_": lambda x: torch.from_numpy(x).index_put_((INDEX,), ONES, True),
    "unique": lambda x: np.unique(x),
}
INDEX, ONES = torch.arange(4), torch.ones(4, 2, dtype=torch.float64)


@pytest.mark.parametrize("name", WRITES)
def test_a_signals_exception_propagates_from_every_step(name):
    """The signal comes at the first call or return within the patch, then the second, and so on."""

    def interrupt(frame, event, _):
        nonlocal steps
        is_ours = frame.f_globals["__name__"].startswith("tensift._patch")
        # Python closes a generator without running handlers, but does call this function.
        if is_ours and frame.f_code.co_name != "<genexpr>" and (steps := steps - 1) == -1:
            raise_in_handler()

    before, outcomes = signal.getsignal(signal.SIGUSR1), set()
    with tensift.patch(min_size=0) as calls:
        for steps in itertools.count():
            x, raised = np.zeros((4, 2)), False
            sys.setprofile(interrupt)
            try:
                WRITES[name](x)
            except RuntimeError as error:
                raised = "killed" in str(error)
            finally:
                sys.setprofile(None)
            if steps >= 0:
                break
            assert raised
            outcomes |= set(x.flat)
    signal.signal(signal.SIGUSR1, before)
    assert calls.taken and not calls.left
    assert outcomes == ({0} if name == "unique" else {0, 1})


@pytest.mark.parametrize("has_written", [False, True])
def test_an_exception_with_no_frame_of_its_own_propagates(has_written):
    """One that another thread sends has no message. One from a handler written in C may have."""
    raised = ValueError("no: such") if has_written else RuntimeError()
    scope = {"__name__": "tensift._patch.route", "raised": raised}
    exec("def interrupted(): raise raised", scope)
    run = (
        partial(gate.Write, "scatter", scope["interrupted"])
        if has_written
        else scope["interrupted"]
    )
    patched = gate.gate(gate.Route("any", run, lambda *_: 0), gate.Settings(), pytest.fail)
    with pytest.raises(type(raised)):
        patched()


REPEATED = """
import gc, os, signal, sys, threading, tracemalloc, tensift, torch
def toggle(times):
    for size in range(times):
        with tensift.patch(min_size=size):
            pass
toggle(20)
tracemalloc.start()
def held_after(times):
    toggle(times)
    gc.collect()
    sys._clear_type_cache()  # which holds the names that PyTorch looks up, to a limit
    return tracemalloc.get_traced_memory()[0]
before = held_after(10)
print(held_after(20) - before)
tracemalloc.stop()

threading.Thread(target=toggle, args=[10**9], daemon=True).start()
for _ in range(10):
    if not os.fork():
        signal.alarm(30)
        tensift.unpatch()
        with tensift.patch(min_size=0) as calls:
            torch.ones(3).nonzero()
        os._exit(calls.taken["nonzero"] != 1)
    assert os.wait()[1] == 0
os._exit(0)
"""


def test_patching_again_and_again_leaks_nothing_and_survives_forks():
    ran = python("-u", "-c", REPEATED)
    assert ran.returncode == 0, ran.stderr
    assert int(ran.stdout) < 20_000


def test_a_module_with_options(tmp_path):
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool" / "__main__.py").write_text(
        "import sys, numpy as np, tensift\n"
        "np.unique(np.arange(2**18)), np.nonzero(np.arange(2**18))\n"
        "print(__name__, __spec__.name, sys.argv, sys.path[0], sorted(globals()))\n"
        "print(tensift._patch._libraries['torch'].is_ready, tensift._patch._requests[-1:] and\n"
        "      tensift._patch._requests[-1].options.any_ties, file=sys.stderr)"
    )
    program = "-m", "tool", "-m", "--exclude", "-h"
    options = "--patch", "torch", "--exclude", "unique", "--exclude=topk", "--any-ties"
    ran = python("-m", "tensift", *options, *program, cwd=tmp_path)
    assert ran.stdout == python(*program, cwd=tmp_path).stdout != ""
    assert ran.stderr.startswith("False True\ntensift took 1 of 1 calls\n  nonzero")
    for words, message in [
        (["--exclude", "top_k", "-m", "tool"], "cannot exclude 'top_k'"),
        (["--patch", "jax", "-m", "tool"], "not 'jax'"),
        (["--any-ties"], "is required"),
        (["-m", "absent"], "No module named absent"),
    ]:
        failed = python("-m", "tensift", *words, cwd=tmp_path)
        assert failed.returncode and message in failed.stderr


SCRIPT = """
import importlib.util, pickle, sys
assert "torch" not in sys.modules and importlib.util.find_spec("torch")
import neighbour, numpy as np, torch
assert type(torch.__loader__) is type(np.__loader__)

class Own:
    pass

assert type(pickle.loads(pickle.dumps(Own()))) is Own
np.unique(np.arange(2**18)), np.unique([1]), torch.ones(2**18).nonzero()
print(__name__, sys.argv[1:])
sys.exit(3)
"""


def test_a_script_that_imports_torch_later(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "neighbour.py").touch()
    ran = python("-m", "tensift", tmp_path / "script.py", "--", "-h")
    assert (ran.returncode, ran.stdout) == (3, "__main__ ['--', '-h']\n"), ran.stderr
    assert [" ".join(line.split()) for line in ran.stderr.splitlines()] == [
        "tensift took 2 of 3 calls",
        "nonzero 1 taken 0 left",
        "unique 1 taken 1 left",
    ]


def test_a_script_that_fails_or_is_missing(tmp_path):
    script = tmp_path / "script.py"
    missing = python("-m", "tensift", script)
    assert missing.returncode == 2 and "cannot open" in missing.stderr
    for failure in ("1 / 0", "raise KeyboardInterrupt"):
        script.write_text(f"print(sorted(globals()))\n{failure}")
        plain, ran = python(script), python("-m", "tensift", script)
        assert (ran.returncode, ran.stdout) == (plain.returncode, plain.stdout)
        assert ran.stderr == plain.stderr + "tensift took 0 of 0 calls\n"
