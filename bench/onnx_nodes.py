"""Times each ONNX node on tensift's operator library against ONNX Runtime's built-in kernel."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import ModelProto, helper

import tensift.onnx
from bench.jobs import Call
from bench.peers.with_onnxruntime import model_of
from bench.race import duration, limit_threads, medians
from bench.report import markdown
from bench.workloads import mask, point_writes, scaled, summands, zipf_ids


class Node(NamedTuple):
    operator: str
    about: str
    inputs: tuple[np.ndarray, ...]
    attributes: dict[str, Any]
    outputs: tuple[str, ...] = ("y",)


def nodes(scale: float) -> Iterator[Node]:
    """`about` gives the sizes at a scale of 1."""
    rng, side = np.random.default_rng(0), scaled(4096, scale**0.5)
    # Each of the main inputs has a generator of its own, so that no row changes another's input.
    fresh = partial(np.random.default_rng, 0)
    many, count = scaled(2**24, scale), scaled(2**22, scale)

    yield Node("NonZero", "2^24 bools, 1% true", (mask(fresh(), many, 0.01),), {})
    yield Node("NonZero", "4096² bools, half true", (mask(fresh(), (side, side), 0.5),), {})
    x = fresh().random((scaled(64, scale), 512, 512), np.float32)
    yield Node("NonZero", "64 x 512² float32, 10% nonzero", (x * (x >= 0.9),), {})

    own = fresh()
    half = mask(own, many, 0.5)
    yield Node("Compress", "half of 2^24 float32", (own.random(many, np.float32), half), {})
    own, length = fresh(), scaled(10**6, scale)
    at = own.integers(0, length, scaled(500_000, scale))
    table = own.random((length, 64), np.float32)
    yield Node("Compress", "half of 10^6 rows of 64", (table, mask(rng, length, 0.5)), {"axis": 0})

    inverse, counts = ("y", "", "inverse"), ("y", "", "", "counts")
    yield Node("Unique", "2^22 Zipf ids", (zipf_ids(fresh(), count),), {"sorted": 0}, inverse)
    x = fresh().normal(size=count).astype(np.float32)
    yield Node("Unique", "2^22 normal float32", (x,), {}, counts)
    x = np.floor(fresh().normal(size=(scaled(2**20, scale), 3)) * (60, 60, 6))
    # The built-in has no kernel for int32.
    yield Node("Unique", "2^20 voxels of 3 int64", (x.astype(np.int64),), {"axis": 0}, inverse)

    points, updates, shape = point_writes(
        fresh().integers(0, side, (count, 2)), (side, side)
    ).inputs
    grid = rng.random(shape, np.float32)
    yield Node("ScatterND", "2^22 points into 4096²", (grid, points, updates), {})
    yield Node("GatherND", "2^22 points of 4096²", (grid, points), {})
    yield Node("GatherND", "500,000 of 10^6 rows of 64", (table, at[:, None]), {})
    # No row repeats, because the built-in's threads race on those that do.
    rows = rng.permutation(len(table))[: len(at), None]
    terms = summands(rng, (len(rows), table.shape[1]))
    yield Node("ScatterND", "distinct rows, add", (table, rows, terms), {"reduction": "add"})

    columns = rng.integers(0, shape[1], (shape[0], max(1, shape[1] // 4)))
    terms = summands(rng, columns.shape)
    about = "a quarter of each row of a square"
    yield Node("ScatterElements", about, (grid, columns, terms), {"axis": 1})
    yield Node("GatherElements", about, (grid, columns), {"axis": 1})
    own, cells = fresh(), scaled(10**5, scale)
    spread = np.repeat(own.integers(0, cells, length)[:, None], 64, 1)
    sums = np.zeros((cells, 64), np.float32), spread, summands(own, spread.shape)
    yield Node("ScatterElements", "10^6 rows of 64 added into 10^5", sums, {"reduction": "add"})
    yield Node("GatherElements", "10^6 of 10^5 rows of 64", (table, spread), {})


def runner(model: ModelProto, feed: dict[str, np.ndarray], threads: int) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.register_custom_ops_library(tensift.onnx.library_path())
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    return partial(session.run, None, feed)


def race(node: Node, threads: int, seconds: float) -> list[float]:
    """Median seconds for a run of the built-in, and of ours, once their outputs prove equal."""
    feed = {f"x{i}": x for i, x in enumerate(node.inputs)}
    only = helper.make_node(node.operator, feed, node.outputs, **node.attributes)
    model = model_of([only], feed, filter(None, node.outputs))
    rewritten = tensift.onnx.rewrite(model)
    if not rewritten.graph.node[0].domain:
        raise SystemExit(f"{node.operator} on {node.about} was not rewritten")
    built_in, ours = runner(model, feed, threads), runner(rewritten, feed, threads)
    if not all(map(np.array_equal, built_in(), ours())):
        raise SystemExit(f"tensift and the built-in {node.operator} disagree on {node.about}")
    return medians([built_in, ours], seconds)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.onnx_nodes", description=__doc__)
    add = parser.add_argument
    add("operators", nargs="*", help="parts of the names of the operators to run; default all")
    add("--threads", type=int, default=2)
    add("--scale", type=float, nargs="+", default=[1, 1e-2, 1e-4], help="a run for each")
    add("--seconds", type=float, default=0.45, help="of repeats, for each contestant and row")
    args = parser.parse_args()
    limit_threads(args.threads)

    columns: dict[str, list[str]] = {"Node": [], "Input": []}
    for run, scale in enumerate(args.scale):
        cells = columns[f"Size x {scale:g}: built-in / tensift"] = []
        for node in nodes(scale):
            if not any(part in node.operator for part in args.operators or [""]):
                continue
            theirs, ours = race(node, args.threads, args.seconds)
            cells.append(f"{duration(theirs)} / {duration(ours)} = {theirs / ours:.2f}")
            print(f"{node.operator}, {node.about}, x {scale:g}: {cells[-1]}", file=sys.stderr)
            if run == 0:
                columns["Node"].append(node.operator)
                columns["Input"].append(node.about)
    print(
        f"\nONNX Runtime {onnxruntime.__version__}, {args.threads} threads\n\n{markdown(columns)}"
    )


if __name__ == "__main__":
    main()
