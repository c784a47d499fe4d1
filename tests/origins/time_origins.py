"""Times the founding operators against the libraries that they come from, and prints a table.

The other library runs in its own process, where it may use every processor. tensift has one thread.
"""

import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from run_origin import TIME_MARK, command, turn

import tensift
from bench.jobs import as_arrays
from bench.race import duration
from bench.report import markdown

SIZES = 10**4, 10**6
TURNS = 9


def nonzero(rng, size):
    """NonZero: a bool matrix, a tenth true"""
    x = rng.random((size // 100, 100)) < 0.1
    return "mindspore_nonzero", [x], partial(tensift.argwhere, x)


def cond_take(rng, size):
    """CondTake: float32, by a bool mask that is half true"""
    inputs = rng.random(size, np.float32), rng.random(size) < 0.5
    return "megengine_cond_take", inputs, partial(tensift.cond_take, *inputs, index_dtype="int32")


def unique_with_pad(rng, size):
    """UniqueWithPad: random int64, each about ten times"""
    inputs = rng.choice(rng.integers(0, 2**62, size // 10), size), np.array(0)
    return "mindspore_unique_with_pad", inputs, partial(tensift.unique_with_pad, *inputs)


def set_size(rng, size):
    """SetSize: 1000 sets of int32 below 1000, validated"""
    shape = np.array([1000, size // 1000])  # MindSpore's eager result is always 1000 long
    inputs = np.argwhere(np.ones(shape)).copy(), rng.integers(0, 1000, size, np.int32), shape
    return "mindspore_set_size", [*inputs, True], partial(tensift.set_size, *inputs, validate=True)


def scatter_nd(rng, size, width=1):
    """ScatterNd: single float32, into 4 times as many cells"""
    slots, row = size // width, [width] if width > 1 else []
    indices = rng.choice(4 * slots, (slots, 1), replace=False).astype(np.int32)
    inputs = indices, rng.random((slots, *row), np.float32), (4 * slots, *row)
    return "mnn_scatter_nd", inputs, partial(tensift.scatter_nd, *inputs, out_of_range="skip")


def scatter_nd_rows(rng, size):
    """ScatterNd: the same, in rows of 50"""
    return scatter_nd(rng, size, width=50)


def race(operator, inputs, ours):
    """Median seconds for tensift and for the other library, which take turns."""
    our_times, their_times = [], []
    with tempfile.TemporaryDirectory() as name:
        timer = [*command(operator, Path(name), [inputs]), "--time"]
        with subprocess.Popen(timer, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            answers = (line for line in child.stdout if line.startswith(TIME_MARK.encode()))
            for _ in range(TURNS):
                child.stdin.write(b"\n")
                child.stdin.flush()
                their_times.append(float(next(answers).split()[1]))
                our_times.append(turn(ours))
            child.communicate()
        theirs = [*np.load(Path(name, "0.out.npz")).values()]
    np.testing.assert_equal(as_arrays(ours()), theirs)
    return median(our_times), median(their_times)


def main():
    tensift.set_num_threads(1)
    libraries = {"megengine": "MegEngine", "mindspore": "MindSpore", "mnn": "MNN"}
    rows = []
    for job in nonzero, cond_take, unique_with_pad, set_size, scatter_nd, scatter_nd_rows:
        cells = []
        for size in SIZES:
            operator, inputs, call = job(np.random.default_rng(0), size)
            ours, theirs = race(operator, inputs, call)
            cells.append(f"{theirs / ours:.1f}x: {duration(theirs)} to {duration(ours)}")
        rows.append([job.__doc__, libraries[operator.split("_")[0]], *cells])
    titles = ["Operator", "Against", *(f"{size:,} elements" for size in SIZES)]
    print(markdown(dict(zip(titles, map(list, zip(*rows, strict=True)), strict=True))))


if __name__ == "__main__":
    main()
