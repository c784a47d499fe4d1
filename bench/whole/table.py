"""Times whole jobs, and prints a table of ratios."""

import argparse
import sys
import warnings
from importlib import import_module
from typing import Any

import numpy as np

from bench.race import Times, duration, limit_threads
from bench.report import against_fastest
from bench.whole.contest import race

# Each takes a generator of random numbers and a scale, and gives the ways. tensift's comes first.
ROWS = [
    *["graphs.gcn", "graphs.graphsage", "graphs.gat", "recommender.recommender"],
    *["experts.experts", "vision.detection", "vision.voxels", "vision.renumber"],
]
PEERS = ["numpy", "torch", "pandas", "fastremap"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.whole.table", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=[""], help="parts of the names of the rows to run; default all")
    add("--peers", nargs="+", choices=PEERS, default=PEERS)
    add("--threads", type=int, default=2)
    add("--scale", type=float, default=1.0, help="multiplies each row's size")
    add("--seed", type=int, default=0)
    add("--seconds", type=float, default=1.0, help="of repeats, for each contestant and row")
    return parser.parse_args()


def run_row(name: str, args: argparse.Namespace) -> tuple[str, Times]:
    """The modules load PyTorch, so they wait until its settings are made."""
    module, function = name.split(".")
    contest: Any = getattr(import_module(f"bench.whole.{module}"), function)
    ours, *peers = contest(np.random.default_rng(args.seed), args.scale)
    peers = [peer for peer in peers if peer.name.split()[0] in args.peers]
    if not peers:
        raise SystemExit(f"none of --peers can do {name}")
    times = race(ours, peers, args.seconds)
    print(f"{name:45} {duration(times.ours):>9}", file=sys.stderr)
    for peer, seconds in times.peers.items():
        print(f"    {peer:41} {duration(seconds):>9} {seconds / times.ours:6.2f}x", file=sys.stderr)
    return contest.__doc__, times


def main() -> None:
    args = parse_arguments()
    limit_threads(args.threads)
    warnings.filterwarnings("ignore", "Sparse")
    chosen = [name for name in ROWS if any(part in name for part in args.rows)]
    rows = dict(run_row(name, args) for name in chosen)
    print(f"\n{against_fastest('Job', rows)}\n")


if __name__ == "__main__":
    main()
