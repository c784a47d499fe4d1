"""Times programs of other libraries without and with patch(), and prints a table of the gains."""

import argparse
import sys
import warnings
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import tensift
from bench.jobs import Call
from bench.programs.inputs import Setting
from bench.programs.turns import Comparison, compare
from bench.race import duration, limit_threads
from bench.report import markdown
from bench.whole.contest import Way

MODELS = [
    *["graphs.gcn", "graphs.gat", "graphs.graphsage", "graphs.gcn_two_hop", "graphs.gat_two_hop"],
    *["graphs.sampled_batches", "graphs.molecule_batches", "graphs.tiny_graph"],
]
ROWS = [
    *MODELS,
    *["graphs.to_undirected", "graphs.subgraph"],
    *["learning.mutual_information", "learning.classification_report", "learning.encoders"],
    *["learning.roc_auc", "science.label_statistics", "science.binned_statistic"],
    *["science.merge_vertices", "science.region_properties", "science.climatology"],
    *["analysis.pivot_table", "analysis.clustered_regression", "analysis.histograms"],
    *["evaluation.jaccard_index", "evaluation.retrieval", "evaluation.small_batches"],
    *["detection.retinanet", "detection.ssdlite"],
]
GAIN, LOSS = 1.1, 0.98


class Row(NamedTuple):
    description: str
    unpatched: Comparison
    compiled: Comparison | None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench.programs.table", description=__doc__, epilog=" ".join(ROWS)
    )
    add = parser.add_argument
    add("rows", nargs="*", help="either half of a name below, or all of it; default every row")
    add("--edges", type=Path, help="a .npz whose `edges` has 2 rows; default a drawn graph")
    add("--compile", action="store_true", help="also time torch.compile of the graph models")
    add("--threads", type=int, default=2)
    add("--seconds", type=float, default=4.5, help="the most to spend on a row's repeats")
    args = parser.parse_args()
    halves = {name: {name, *name.split(".")} for name in ROWS}
    if unknown := set(args.rows).difference(*halves.values()):
        parser.error(f"no row is named {', '.join(sorted(unknown))}; --help lists them")
    args.rows = [name for name in ROWS if not args.rows or halves[name] & set(args.rows)]
    return args


def unpatched(name: str, run: Call) -> Way:
    def start() -> Call:
        tensift.unpatch()
        return run

    return Way(name, start)


def run_row(name: str, args: argparse.Namespace) -> Row:
    module, function = name.split(".")
    program = getattr(import_module(f"bench.programs.{module}"), function)
    run = program(Setting(args.edges))
    run()  # a library's lazy imports must not capture patched functions
    patch = None

    def start_patched() -> Call:
        """Hooks may remove themselves, so each turn has new ones."""
        nonlocal patch
        tensift.unpatch()
        patch = tensift.patch()
        return run

    patched = Way("patched", start_patched)
    plain = compare(patched, unpatched(f"unpatched {name}", run), args.seconds)
    tensift.unpatch()
    print(f"{name:32} {gain(plain):12} a turn took {dict(patch.taken)}", file=sys.stderr)
    compiled = None
    if args.compile and name in MODELS:
        import_module("torch").compiler.reset()  # earlier models would use up its recompilations
        rival = unpatched(f"compiled {name}", program(Setting(args.edges, compiled=True)))
        compiled = compare(patched, rival, args.seconds)
        tensift.unpatch()
    return Row(program.__doc__, plain, compiled)


def gain(times: Comparison) -> str:
    return f"{times.ratio:.2f}x ±{times.error:.1%}"


def table(rows: list[Row]) -> str:
    columns = {
        "Unchanged program": [row.description for row in rows],
        "Unpatched": [duration(row.unpatched.theirs) for row in rows],
        "Patched": [duration(row.unpatched.ours) for row in rows],
        "Gain": [gain(row.unpatched) for row in rows],
    }
    if compiled := [row.compiled for row in rows if row.compiled]:  # those rows come first
        columns["`torch.compile`"] = [duration(times.theirs) for times in compiled]
        columns["Gain over that"] = [gain(times) for times in compiled]
    return markdown(columns)


def main() -> None:
    args = parse_arguments()
    limit_threads(args.threads)
    warnings.filterwarnings("ignore", ".*torch.jit")
    rows = [run_row(name, args) for name in args.rows]
    ratios = [row.unpatched.ratio for row in rows]
    print(f"\n{table(rows)}\n")
    print(
        f"Geometric mean {geometric_mean(ratios):.2f}x. Of {len(rows)} programs, "
        f"{sum(ratio < GAIN for ratio in ratios)} did not gain {GAIN}x, and "
        f"{sum(ratio < LOSS for ratio in ratios)} of those fell under {LOSS}x."
    )
    print(f"Threads: {args.threads}. ± is a 95% interval, or the range of under 6 pairs.")
    if any(name.startswith("graphs.") for name in args.rows):
        drawn = "drawn, with PubMed's size and skew"
        print(f"The citation graph is {args.edges.name if args.edges else drawn}.")


if __name__ == "__main__":
    main()
