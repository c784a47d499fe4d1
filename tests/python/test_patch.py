"""Patching and unpatching, and `python -m tensift`."""

import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest
import torch

import tensift
from tensift import _patch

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


@pytest.mark.parametrize(
    ("libraries", "min_size", "error"),
    [
        (["jax"], None, ValueError),
        ([np], 0, ValueError),
        ([], -1, ValueError),
        ([], 0.5, TypeError),
    ],
)
def test_bad_arguments(libraries, min_size, error):
    with pytest.raises(error, match="patch: "):
        tensift.patch(*libraries, min_size=min_size)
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
