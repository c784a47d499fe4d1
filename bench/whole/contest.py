"""Checks that several ways to do a job agree, and times them."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from bench.jobs import Call
from bench.race import Times, await_idle_threads

ROUNDS = 5
# Float sums may be taken in any order. This is the error allowed, as a part of the largest result.
TOLERANCE = 1e-4


class Way(NamedTuple):
    """One way to do a job. Its name starts with its library's."""

    name: str
    # Not timed: sets up the state that one run starts from, and gives the run.
    start: Callable[[], Call]
    # Not timed: rearranges the results, as NumPy arrays, into tensift's order and layout.
    finish: Callable[..., Any] = lambda *results: results


def way(name: str, call: Call, *finish: Callable[..., Any]) -> Way:
    """A way that has no state."""
    return Way(name, lambda: call, *finish)


def results_of(contestant: Way) -> list[np.ndarray]:
    results = contestant.start()()
    arrays = [
        result.detach().numpy() if hasattr(result, "detach") else np.asarray(result)
        for result in (results if isinstance(results, tuple | list) else [results])
    ]
    return list(contestant.finish(*arrays))


def agree(actual: np.ndarray, expected: np.ndarray) -> bool:
    if actual.shape != expected.shape or expected.dtype.kind != "f":
        return np.array_equal(actual, expected)
    return np.allclose(actual, expected, 0, TOLERANCE * np.abs(expected).max(initial=0))


def turn(contestant: Way, seconds: float) -> list[float]:
    await_idle_threads()
    deadline, samples = time.perf_counter() + seconds, []
    while not samples or time.perf_counter() < deadline:
        run = contestant.start()
        started = time.perf_counter()
        run()
        samples.append(time.perf_counter() - started)
    return samples


def check(ours: Way, peers: list[Way]) -> None:
    expected = results_of(ours)
    for peer in peers:
        actual = results_of(peer)
        if len(actual) != len(expected) or not all(map(agree, actual, expected)):
            raise SystemExit(f"tensift and {peer.name} disagree:\n{expected}\n{actual}")


def race(ours: Way, peers: list[Way], seconds: float) -> Times:
    """Gives each about `seconds`, in turns, so that a slow spell of the machine falls on all."""
    check(ours, peers)
    samples: dict[str, list[float]] = {contestant.name: [] for contestant in [ours, *peers]}
    for _ in range(ROUNDS if seconds else 1):
        for contestant in [ours, *peers]:
            samples[contestant.name] += turn(contestant, seconds / ROUNDS)
    return Times(median(samples[ours.name]), {p.name: median(samples[p.name]) for p in peers})
