"""Compares two ways of running a program closely enough to see 2%."""

import time
from math import ceil, inf, sqrt
from statistics import median
from typing import NamedTuple

from bench.whole.contest import Way, check

# A quick program repeats within a turn, for about this many seconds.
SHORTEST_TURN = 0.03
LEAST_PAIRS, LEAST_PAIRS_TO_SETTLE = 3, 12
SETTLED = 0.01


class Comparison(NamedTuple):
    ours: float  # median seconds for one run
    theirs: float
    ratio: float  # the median over pairs of turns, in which the machine's drift cancels
    error: float  # half of the ratio's 95% confidence interval, as a part of the ratio


def error_of_median(ratios: list[float]) -> float:
    """From the order statistics, so no distribution is assumed. A few pairs give their range."""
    ranked = sorted(ratios)
    outside = max(0, int((len(ranked) - 1 - 1.96 * sqrt(len(ranked))) / 2))
    return (ranked[-1 - outside] - ranked[outside]) / 2 / median(ranked)


def turn(contestant: Way, runs: int) -> float:
    """Unlike rival libraries, both ways use the same spinning threads, so no turn awaits them."""
    run = contestant.start()
    started = time.perf_counter()
    for _ in range(runs):
        run()
    return (time.perf_counter() - started) / runs


def compare(ours: Way, theirs: Way, seconds: float) -> Comparison:
    """Checks the results, then takes pairs of turns until the ratio settles or the time is up."""
    check(ours, [theirs])
    runs = ceil(SHORTEST_TURN / turn(theirs, 1))
    our_times, their_times, ratios, error = [], [], [], inf
    order = [(theirs, their_times), (ours, our_times)]
    deadline = time.perf_counter() + seconds
    while len(ratios) < LEAST_PAIRS or time.perf_counter() < deadline:
        order.reverse()
        for contestant, times in order:
            times.append(turn(contestant, runs))
        ratios.append(their_times[-1] / our_times[-1])
        error = error_of_median(ratios)
        if len(ratios) >= LEAST_PAIRS_TO_SETTLE and error < SETTLED:
            break
    return Comparison(median(our_times), median(their_times), median(ratios), error)
