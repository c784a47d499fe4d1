"""Times tensift and its peers on one job, in one process."""

import os
import time
import timeit
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

import tensift
from bench.jobs import Call, Idiom, Job, as_arrays

# Contestants take turns, so that a slow spell of the machine falls on all of them.
LEAST_ROUNDS = 3
LONGEST_TURN = 0.05
# Quick calls are timed in batches of at least this many seconds, to hide the clock's own cost.
SHORTEST_SAMPLE = 2e-4
# An idiom this many times slower than the best after a round cannot win, and runs no more.
HOPELESS = 3
# If the best peer's one call takes this many times a contestant's allowance, one round must do.
LONG_CALL = 20


class Times(NamedTuple):
    """Median seconds for one call."""

    ours: float
    peers: dict[str, float]

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest_peer] / self.ours


def limit_threads(threads: int) -> None:
    """Call before any peer is imported. JAX has no setting but the processors that it may use."""
    allowed = sorted(os.sched_getaffinity(0))
    if not 1 <= threads <= len(allowed):
        raise SystemExit(f"cannot time {threads} threads on {len(allowed)} processors")
    os.sched_setaffinity(0, allowed[:threads])
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for PyTorch, as NumPy has
    tensift.set_num_threads(threads)


def await_idle_threads() -> None:
    """Peers' threads spin after a call. Forbidding that would slow them, so wait it out."""
    pause = 0.002
    for _ in range(500):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 4:
            return


def sample(call: Call, seconds: float) -> list[float]:
    """Times of `call`, with the freeing of its results, over about `seconds`."""
    await_idle_threads()
    timer = timeit.Timer(call)
    first = timer.timeit(1)
    if first > 10 * seconds:
        return [first]  # so long that waking threads and filling caches were no part of it
    batch = max(1, int(SHORTEST_SAMPLE / timer.timeit(1))) if first < seconds / 10 else 1
    deadline = time.perf_counter() + seconds
    samples = [timer.timeit(batch) / batch]
    while time.perf_counter() < deadline:
        samples.append(timer.timeit(batch) / batch)
    return samples


def medians(calls: Sequence[Call], seconds: float) -> list[float]:
    """The median time of each call. They take turns, and each gets about `seconds`."""
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(LEAST_ROUNDS):
        for times, call in zip(samples, calls, strict=True):
            times += sample(call, seconds / LEAST_ROUNDS)
    return list(map(median, samples))


def check(idiom: Idiom, expected: list[np.ndarray]) -> float:
    """Stops the run unless the idiom's results are tensift's. Returns how long it took."""
    start = time.perf_counter()
    results = idiom.call()
    elapsed = time.perf_counter() - start
    actual = as_arrays(idiom.finish(*as_arrays(results)))
    if len(actual) != len(expected) or not all(map(np.array_equal, actual, expected)):
        raise SystemExit(f"tensift and {idiom.name} disagree:\n{expected}\n{actual}")
    return elapsed


def race(job: Job, idioms: Iterable[Idiom], seconds: float) -> Times:
    """Checks every idiom's results, then gives each contestant about `seconds` of repeats."""
    ours = job.call()
    expected = as_arrays(ours())
    calls, cold = {}, {}
    for idiom in idioms:
        calls[idiom.name], cold[idiom.name] = idiom.call, check(idiom, expected)
    del expected

    # No warming up makes good a whole second, on top of a hopeless ratio.
    limit = HOPELESS * min(cold.values(), default=0) + 1
    running = [name for name in calls if cold[name] < limit]
    samples = {name: [] if name in running else [cold[name]] for name in calls}
    our_samples = []
    rounds = max(LEAST_ROUNDS, round(seconds / LONGEST_TURN))
    for _ in range(rounds):
        our_samples += sample(ours, seconds / rounds)
        for name in running:
            samples[name] += sample(calls[name], seconds / rounds)
        best = min(map(min, samples.values()), default=0)
        running = [name for name in running if min(samples[name]) < HOPELESS * best]
        if best > LONG_CALL * seconds:
            break
    return Times(median(our_samples), {name: median(times) for name, times in samples.items()})


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "µs")
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:#.3g} {unit}"
