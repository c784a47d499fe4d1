"""Many callers in one process, and the settings that launchers make."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

import tensift

PROCESSORS = sorted(os.sched_getaffinity(0))
SETTINGS = "TENSIFT_NUM_THREADS", "OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES"


def printed_by(script, **settings):
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    command = [sys.executable, "-c", f"import os, numpy as np, tensift\n{script}"]
    return subprocess.check_output(command, env=environment | settings, text=True).split()


@pytest.mark.parametrize(
    ("settings", "threads"),
    [
        ({"OMP_NUM_THREADS": "1"}, "1"),
        ({"OMP_NUM_THREADS": "1,2"}, "1"),
        ({"OMP_NUM_THREADS": "1", "TENSIFT_NUM_THREADS": "5"}, "5"),
    ],
)
def test_openmp_sets_the_default_thread_count(settings, threads):
    assert printed_by("print(tensift.get_num_threads())", **settings) == [threads]


@pytest.mark.parametrize("allowed", [PROCESSORS[:1], PROCESSORS[:2]], ids=len)
@pytest.mark.pytorch
def test_binding_by_openmp_leaves_the_processors_of_the_process(allowed):
    script = f"""
os.sched_setaffinity(0, {allowed})
import torch
before = set(os.listdir("/proc/self/task"))
tensift.nonzero(np.ones(1 << 24, bool))
workers = set(os.listdir("/proc/self/task")) - before
print(len(os.sched_getaffinity(0)), tensift.get_num_threads())
print(*(len(os.sched_getaffinity(int(worker))) for worker in workers))
"""
    bound, *counts = printed_by(script, OMP_PROC_BIND="true", OMP_PLACES="threads")
    assert bound == "1"
    assert counts == [str(len(allowed))] * len(allowed)


def test_callers_share_their_workers_and_their_scratch():
    script = """
from concurrent.futures import ThreadPoolExecutor
def threads(): return len(os.listdir("/proc/self/task"))
def pages(): return int(open("/proc/self/statm").read().split()[1])
def mebibytes(): return pages() * os.sysconf("SC_PAGESIZE") >> 20
x = np.random.default_rng(0).integers(0, 2**62, 1 << 22)
tensift.set_num_threads(4)
idle, resident = threads(), mebibytes()
with ThreadPoolExecutor(12) as callers:
    assert set(callers.map(lambda _: len(tensift.unique(x)), range(12))) == {len(x)}
    print(threads() - idle, mebibytes() - resident)
tensift.release_scratch()
print(mebibytes() - resident)
"""
    started, kept, left = map(int, printed_by(script, MALLOC_MMAP_THRESHOLD_="100000"))
    assert started <= 12 + 3
    assert 30 < kept < 256 + 30
    assert left < 30


def test_a_dropped_result_lends_its_memory_to_the_next():
    tensift.release_scratch()
    x = np.arange(1 << 20)
    first = tensift.gather(x, x)
    view, address = first[1:], first.ctypes.data
    del first
    second = tensift.gather(x[::-1], x)
    assert second.ctypes.data != address
    assert np.array_equal(view, x[1:])
    del view
    assert tensift.gather(x, x).ctypes.data == address
    zeros = tensift.scatter_nd(x[::2, None], x[::2], x.shape)
    assert np.array_equal(zeros, x * (x % 2 == 0))
    assert get_handler_name() == get_handler_name(zeros + 1) == "default_allocator"


MEBIBYTES = """
def mebibytes(field): return int(open("/proc/self/statm").read().split()[field]) * PAGE >> 20
PAGE = os.sysconf("SC_PAGESIZE")
def rows(count): return tensift.gather(np.ones((1, 1 << 16), np.uint8), np.zeros(count, int))
"""


def test_dropped_results_stay_within_the_bound_as_the_system_sees_it():
    """Freeing a large array makes malloc serve later ones from its heap, which cannot shrink."""
    script = """
np.ones(30 << 20, np.uint8)
before = mebibytes(1)
results = [(rows(32 + i % 32), np.ones(9999)) for i in range(200)]
small = [pair[1] for pair in results]
del results
print(mebibytes(1) - before)
tensift.release_scratch()
print(mebibytes(1) - before)
"""
    kept, left = map(int, printed_by(MEBIBYTES + script))
    assert 200 < kept < 256 + 30 and left < 30


@pytest.mark.pytorch
def test_kept_memory_is_given_up_before_an_allocation_fails():
    script = """
import resource, torch
tensift.set_num_threads(1)
row, picks, keys = np.ones((1, 1 << 16), np.uint8), np.zeros(2560, int), np.arange(1 << 22) << 20
calls = [
    lambda: rows(2560),
    lambda: tensift.gather(torch.from_numpy(row), picks),
    lambda: tensift.scatter_nd([[0]], [1], (20 << 20,)),
    lambda: tensift.KeyTable(keys[:1], capacity=8 << 20),
    lambda: tensift.unique(keys, return_inverse=True, return_counts=True),
]
tensift.gather(torch.ones(1), [0])
resource.setrlimit(resource.RLIMIT_AS, ((mebibytes(0) + 330) << 20,) * 2)
for call in calls:
    rows(4000)
    before = mebibytes(0)
    call()
    tensift.release_scratch()
    print(before - mebibytes(0))
"""
    assert min(map(int, printed_by(MEBIBYTES + script))) > 200


@pytest.mark.parametrize("setting", ["0", "1"])
def test_numpys_setting_for_huge_pages_is_heeded(setting):
    script = """
result = rows(256)
for line in open("/proc/self/smaps"):
    first, *rest = line.split()
    if first[-1] != ":":
        start, end = (int(address, 16) for address in first.split("-"))
    elif first == "VmFlags:" and start <= result.ctypes.data + (8 << 20) < end:
        print(int("hg" in rest))
"""
    if not os.path.exists("/sys/kernel/mm/transparent_hugepage"):
        pytest.skip("this kernel has no huge pages")
    assert printed_by(MEBIBYTES + script, NUMPY_MADVISE_HUGEPAGE=setting) == [setting]


@pytest.mark.parametrize("length", [0, 5, 3 << 20])
def test_a_large_result_can_be_resized(length):
    x = np.arange(1 << 20)
    result = tensift.gather(x, x)
    assert result.flags.owndata
    result.resize(length, refcheck=False)
    assert np.array_equal(result, np.append(x, np.zeros(2 << 20, x.dtype))[:length])


# A first call and a later one reach the library by different paths.
ON_TENSORS = """
import threading, torch
def threads(): return len(os.listdir("/proc/self/task"))
def count(): assert tensift.count_nonzero(x) == tensift.count_nonzero(x) == len(x)
torch.set_num_threads(3)
x = torch.ones(1 << 24) + 1
"""


@pytest.mark.pytorch
def test_tensors_use_the_threads_of_pytorch_but_only_from_the_main_thread():
    script = """
before = threads()
count()
print(threads() - before)
def elsewhere():
    count()
    print(threads() - before)
threading.Thread(target=elsewhere).start()
"""
    assert printed_by(ON_TENSORS + script, TENSIFT_NUM_THREADS="4") == ["0", "4"]


@pytest.mark.parametrize("before", ["count()", "import tensift.torch", ""])
@pytest.mark.pytorch
def test_a_forked_child_does_not_wait_for_the_threads_of_pytorch(before):
    script = f"""
{before}
if not os.fork():
    __import__("signal").alarm(60)
    count()
    os._exit(0)
print(os.wait()[1])
"""
    assert printed_by(ON_TENSORS + script, TENSIFT_NUM_THREADS="3") == ["0"]
