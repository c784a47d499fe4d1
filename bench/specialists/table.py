"""Times each workload against its specialists, in the cache and past it, and prints the ratios."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import cycle
from statistics import geometric_mean

import numpy as np

from bench.race import Times, duration, limit_threads
from bench.report import against_fastest
from bench.specialists import native
from bench.whole.contest import Way, race

# Each workload's arguments at the two sizes.
WORKLOADS = {
    "folds.weighted_sum": ([10_000], [400_000]),
    "folds.weighted_sum_and_gradient": ([10_000], [400_000]),
    "folds.bags": ([4096, 20_000], [65_536, 4_000_000]),
    "folds.bags_with_sgd": ([4096, 20_000], [65_536, 4_000_000]),
    "folds.rows_by_ids": ([30_000], [2_000_000]),
    "folds.max_and_position": ([30_000], [2_000_000]),
    "folds.mean_by_ids": ([200_000, 1000], [10_000_000, 1_000_000]),
    "folds.variance_by_ids": ([200_000, 1000], [10_000_000, 1_000_000]),
    "softmax.by_offsets": ([30_000], [2_000_000]),
    "keys.group_by": ([100_000], [10_000_000]),
    "keys.unique_floats": ([50_000], [16_000_000]),
    "keys.unique_hashed": ([50_000], [8_000_000]),
    "keys.unique_first": ([50_000], [8_000_000]),
    "strings.unique_first": ([50_000], [3_000_000]),
    "keys.table_insert": ([4096], [800_000]),
    "keys.table_lookup": ([100_000, 10_000], [4_000_000, 8_000_000]),
    "keys.isin": ([100_000, 5000], [8_000_000, 2_000_000]),
    "keys.top_100": ([4, 50_000], [32, 1_000_000]),
    "keys.top_8": ([1024], [131_072]),
    "keys.compress": ([2**16], [2**25]),
    "keys.renumber": ([64**3], [320**3]),
    "keys.count_labels": ([64**3], [320**3]),
    "sorts.sort": ([50_000], [16_000_000]),
    "sorts.argsort_doubles": ([300_000], [8_000_000]),
    "sorts.argsort_floats": ([50_000], [8_000_000]),
    "sorts.argsort_rows": ([50_000], [1_000_000]),
    "sorts.searchsorted": ([1_000_000, 5000], [1_000_000, 10_000_000]),
}
SIZES = ["small", "large"]
# Small inputs are taken so many in turn, so that branches are not learnt by heart.
TURNS = 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.specialists.table", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=[""], help="parts of the names of the rows to run; default all")
    add("--peers-library", required=True, help="peers.cpp, as a shared library")
    add("--sizes", nargs="+", choices=SIZES, default=SIZES)
    add("--threads", type=int, nargs="+", default=[1, 2], help="a run for each; default 1 2")
    add("--seed", type=int, default=0)
    add("--seconds", type=float, default=0.5, help="of repeats, for each contestant and row")
    args = parser.parse_args()
    for part in args.rows:
        if not any(part in name for name in WORKLOADS):
            parser.error(f"no row matches {part!r}; the rows are {', '.join(WORKLOADS)}")
    return args


def in_turn(ways: tuple[Way, ...]) -> Way:
    """One contestant's ways for several inputs, as one. The first input is the one checked."""
    turns = cycle(ways)
    return ways[0]._replace(start=lambda: next(turns).start())


def run_row(name: str, size: str, args: argparse.Namespace) -> tuple[str, Times]:
    """The modules load the peers, so they wait until the number of threads is set."""
    module, function = name.split(".")
    workload = getattr(import_module(f"bench.specialists.{module}"), function)
    rng, arguments = np.random.default_rng(args.seed), WORKLOADS[name][SIZES.index(size)]
    inputs = [list(workload(rng, *arguments)) for _ in range(TURNS if size == "small" else 1)]
    ours, *peers = map(in_turn, zip(*inputs, strict=True))
    times = race(ours, peers, args.seconds)
    print(f"{name:24} {size} {duration(times.ours):>9} {times.ratio:6.2f}x", file=sys.stderr)
    return workload.__doc__.format(*arguments), times


def run_table(threads: int, args: argparse.Namespace) -> None:
    limit_threads(threads)
    native.load(args.peers_library)
    names = [name for name in WORKLOADS if any(part in name for part in args.rows)]
    for size in args.sizes:
        rows = dict(run_row(name, size, args) for name in names)
        table = against_fastest(f"Workload: {size}, threads={threads}", rows)
        mean = geometric_mean(times.ratio for times in rows.values())
        print(f"\n{table}\n\ngeometric mean {mean:.2f}x\n", flush=True)


def main() -> None:
    args = parse_arguments()
    # The peers read their number of threads once, so each number has a process of its own.
    for threads in args.threads:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            process.submit(run_table, threads, args).result()


if __name__ == "__main__":
    main()
