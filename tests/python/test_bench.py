"""The benchmarks run, and would notice a wrong result. No time is checked."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*args):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    return subprocess.run([sys.executable, *args], env=environment, capture_output=True, text=True)


def test_sweep_agrees_with_numpy_on_every_series():
    done = run(
        "-m",
        "bench.sweep",
        *["--sizes", "100", "--seconds", "0", "--threads", "1", "--peers", "numpy"],
    )
    assert done.returncode == 0, done.stderr
    assert "geometric mean" in done.stdout


@pytest.mark.pytorch
def test_every_job_agrees_with_its_peers():
    options = "--scale 0.005 --seconds 0 --threads 1 --peers numpy torch pandas"
    done = run("-m", "bench.whole.table", *options.split())
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"\dx +\|$", done.stdout, re.MULTILINE)) == 8


def test_a_job_with_another_result_stops_the_run():
    script = """
from bench.whole.contest import race, way
race(way("tensift", lambda: 1.0), [way("off by a little", lambda: 1.001)], 0)
"""
    assert "tensift and off by a little disagree" in run("-c", script).stderr


def test_a_program_that_the_patch_changes_stops_the_run():
    script = """
from bench.programs.turns import compare
from bench.whole.contest import way
compare(way("patched", lambda: "report"), way("unpatched", lambda: "another"), 0)
"""
    assert "tensift and unpatched disagree" in run("-c", script).stderr


def test_a_peer_with_another_result_stops_the_run():
    script = """
from bench import jobs, race
job = jobs.Job("nonzero", ([True, False, True],))
race.race(job, [jobs.Idiom("off by one", lambda: job.call()() + 1)], 0)
"""
    assert "tensift and off by one disagree" in run("-c", script).stderr


GPU_TABLE_WITH_FAULTS = """
import os, time
from bench.gpu import peers, table, workloads
from bench.jobs import Idiom

def gather(self, x, at):
    yield Idiom("raises", lambda: 1 / 0)
    yield Idiom("is_wrong", lambda: x[at] + 1)
    yield Idiom("is_right", lambda: x[at])

peers.Torch.gather = gather
peers.Torch.compress = lambda *_: [Idiom("hangs", lambda: time.sleep(600))]
peers.Jax.__init__ = lambda *_: os._exit(7)
workloads.CALLS["group_by"] = lambda *_: os.abort
raise SystemExit(table.main())
"""


@pytest.mark.pytorch
def test_a_fault_in_the_gpu_table_hides_nothing_else(tmp_path):
    rows = ["group_by_4K", "compress_256M", "isin", "gather_points"]
    options = "--device cpu --scale 0.0001 --seconds 0 --patience 4 --peers jax cupy --out"
    done = run("-c", GPU_TABLE_WITH_FAULTS, *rows, *options.split(), tmp_path)
    assert done.returncode == 1, done.stderr
    page = (tmp_path / "gpu-performance.md").read_text()
    assert re.findall(r"Incomplete:\*\* (.*)", page) == [
        "group_by_4K: tensift ended its process, with status -6",
        "compress_256M: torch hangs hung for 4 s",
        "gather_points_64M: torch raises raised ZeroDivisionError('division by zero')",
        "gather_points_64M: torch is_wrong DISAGREES with tensift",
        "gather_points_64M: torch is_wrong DISAGREES with tensift_skip",
        "jax: setting up ended its process, with status 7",
    ]
    assert re.search(r"compress_256M +\| [\d.]+ .s +\| cupy", page)
    assert re.search(r"isin_64M_in_1M +\| [\d.]+ .s +\|[^|]+\| [\d.]+x", page)
    assert re.search(r"gather_points_64M .* is_right \d+", done.stdout)
