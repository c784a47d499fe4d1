"""Hooks withdraw when they do not pay, and come back."""

import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import pytest
import torch

import tensift
from tensift._patch import hook, torch_hooks

pytestmark = pytest.mark.pytorch

SMALL, LARGE = torch.arange(9), torch.arange(2**20) % 1000


@pytest.fixture(autouse=True)
def unpatched(monkeypatch):
    """The reserve is given once in a process, so each test starts with none."""
    monkeypatch.setattr(torch_hooks._Kernel, "reserve", 0)
    for callers in torch_hooks._callers.values():  # a new thread may get an old one's number
        callers.clear()
    yield
    tensift.unpatch()


def is_hooked():
    return "aten/nonzero/CPU" in torch.library._impls


def call_often(times=2000):
    assert all(len(SMALL.nonzero()) == 8 for _ in range(times))


def test_small_calls_remove_their_hook_alone_and_always_at_the_same_call():
    counts = []
    for _ in range(3):
        with tensift.patch("torch") as calls:
            call_often()
            assert not is_hooked() and "aten/_unique2/CPU" in torch.library._impls
        counts.append(calls.left["nonzero"])
    assert 0 < counts[1] == counts[2] < 20 and counts[0] < 200  # only a first try is long


def test_a_hook_that_pays_stays_until_its_savings_are_spent():
    with tensift.patch("torch") as calls:
        for _ in range(30):
            LARGE.nonzero()
            call_often(10)
        assert is_hooked() and calls.taken["nonzero"] == 30
        call_often(20_000)
        assert not is_hooked()


def test_hooks_stay_with_a_min_size():
    with tensift.patch("torch", min_size=100) as calls:
        call_often()
    assert calls.left["nonzero"] == 2000


def test_another_hooks_gain_recalls_a_hook_and_ever_more_slowly():
    gains_needed = []
    with tensift.patch("torch") as calls:
        for _ in range(3):
            call_often()
            before = calls.taken["unique"]
            while not is_hooked():
                LARGE[: 2**15].unique()
                assert calls.taken["unique"] < 2000
            gains_needed.append(calls.taken["unique"] - before)
        LARGE.nonzero()
    assert calls.taken["nonzero"] == 1 and 0 < gains_needed[0] < gains_needed[1] < gains_needed[2]


def test_another_patch_recalls_a_hook_and_unpatch_is_final():
    tensift.patch("torch")
    call_often()
    tensift.patch("torch")
    assert is_hooked()
    call_often()
    tensift.unpatch()
    tensift.patch("numpy")
    assert not is_hooked()


def test_a_kernel_registered_in_a_hooks_absence_stays():
    with tensift.patch("torch"):
        call_often()
        with torch.library._scoped_library("aten", "IMPL") as library:
            library.impl("nonzero", lambda x: x, "CPU")
            tensift.patch("torch")
            assert torch.equal(LARGE.nonzero(), LARGE)


SET_UP = """
import tensift, torch
calls = tensift.patch()
for count in (800, 5000):
    for _ in range(count):
        torch.ones(9).nonzero()
    torch.ones(2**13).nonzero()
print(calls.taken["nonzero"], calls.left["nonzero"])
"""


def test_a_hook_outlasts_the_small_calls_of_a_set_up():
    taken, left = map(int, subprocess.check_output([sys.executable, "-c", SET_UP]).split())
    assert taken == 1 and left < 1200


def test_a_costly_try_is_repeated_only_once_others_have_saved_as_much():
    attached = []
    costly, gaining = hook.Hook(attached.append, 1), hook.Hook(lambda undo: None, 1)
    with ExitStack() as undo:
        costly.install(undo)
        costly.charge(1e8)
        gaining.credit(1e8)
        assert len(attached) == 1
        gaining.credit(1e9)
        assert len(attached) == 2


@contextmanager
def busy_thread(first_call):
    has_called, resume = threading.Event(), threading.Lock()

    def call_and_block():
        first_call()
        has_called.set()
        resume.acquire()  # a call into C, which could as well be PyTorch's

    thread = threading.Thread(target=call_and_block)
    with resume:
        thread.start()
        has_called.wait()
        while sys._current_frames()[thread.ident].f_code is not call_and_block.__code__:
            thread.join(0.001)
        yield
    thread.join()


def test_a_hook_stays_while_another_of_its_callers_may_be_in_pytorch():
    with tensift.patch("torch"):
        with busy_thread(SMALL.nonzero):
            call_often(500)
            assert is_hooked()
        call_often()
        assert not is_hooked()


def test_a_busy_caller_of_another_operator_lets_a_hook_withdraw():
    with tensift.patch("torch"), busy_thread(SMALL.unique):
        call_often()
        assert not is_hooked()


def test_a_thread_that_began_in_a_hooks_absence_holds_off_its_recall():
    with tensift.patch("torch"), busy_thread(int):
        call_often()
        with busy_thread(SMALL.nonzero):
            LARGE.unique(), LARGE.unique()
            assert not is_hooked()
        LARGE.unique(), LARGE.unique()
        assert is_hooked()


def test_threads_that_all_make_small_calls_remove_the_hook():
    results = []

    def call():
        results.append(sum(len(SMALL.nonzero()) for _ in range(5000)))
        finished.wait()
        results.append(is_hooked())

    finished = threading.Barrier(3)
    with tensift.patch("torch"):
        threads = [threading.Thread(target=call) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert results == [40_000] * 3 + [False] * 3
