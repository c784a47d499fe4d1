"""Times each ONNX node on tensift's operator library against ONNX Runtime's built-in kernel."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import ModelProto, helper

import tensift.onnx
from bench import workloads
from bench.jobs import Call
from bench.race import LEAST_ROUNDS, duration, limit_threads, sample
from bench.report import markdown


class Node(NamedTuple):
    operator: str
    about: str
    inputs: tuple[np.ndarray, ...]
    attributes: dict[str, Any]
    outputs: tuple[str, ...] = ("y",)


def nodes(scale: float) -> Iterator[Node]:
    """Mostly the inputs of the rows in workloads.py, which `about` then names."""

    def inputs(row: str) -> tuple[Any, ...]:
        return workloads.make(row, scale, 0).inputs

    rng = np.random.default_rng(0)
    for row in "nonzero_sparse", "nonzero_dense_2d", "nonzero_float_3d":
        yield Node("NonZero", row, inputs(row), {})

    mask, x = inputs("compress_half")
    yield Node("Compress", "compress_half", (x, mask), {})
    table, at = inputs("gather_rows")
    half = workloads.mask(rng, len(table), 0.5)
    yield Node("Compress", "half of the rows of gather_rows", (table, half), {"axis": 0})

    inverse, counts = ("y", "", "inverse"), ("y", "", "", "counts")
    yield Node("Unique", "unique_zipf_ids", inputs("unique_zipf_ids"), {"sorted": 0}, inverse)
    yield Node("Unique", "unique_floats", inputs("unique_floats"), {}, counts)
    # The built-in has no kernel for int32.
    voxels = inputs("unique_voxel_rows")[0].astype(np.int64)
    yield Node("Unique", "unique_voxel_rows as int64", (voxels,), {"axis": 0}, inverse)

    points, updates, shape = inputs("scatter_points")
    grid = rng.random(shape, np.float32)
    yield Node("ScatterND", "scatter_points", (grid, points, updates), {})
    yield Node("GatherND", "the points of scatter_points", (grid, points), {})
    yield Node("GatherND", "gather_rows", (table, at[:, None]), {})
    # No row repeats, because the built-in's threads race on those that do.
    rows = rng.permutation(len(table))[: len(at), None]
    terms = workloads.summands(rng, (len(rows), table.shape[1]))
    yield Node("ScatterND", "distinct rows, add", (table, rows, terms), {"reduction": "add"})

    columns = rng.integers(0, shape[1], (shape[0], max(1, shape[1] // 4)))
    terms = workloads.summands(rng, columns.shape)
    about = "a quarter of each row of a square"
    yield Node("ScatterElements", about, (grid, columns, terms), {"axis": 1})
    yield Node("GatherElements", about, (grid, columns), {"axis": 1})
    at, terms, shape = inputs("scatter_add_rows")
    spread = np.repeat(at[:, None], shape[1], 1)
    sums = np.zeros(shape, np.float32), spread, terms
    yield Node("ScatterElements", "scatter_add_rows", sums, {"reduction": "add"})
    yield Node("GatherElements", "the rows of scatter_add_rows", (table, spread), {})


def model_of(node: Node, feed: dict[str, np.ndarray]) -> ModelProto:
    graph = helper.make_graph(
        [helper.make_node(node.operator, feed, node.outputs, **node.attributes)],
        "node",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in node.outputs if name],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])


def runner(model: ModelProto, feed: dict[str, np.ndarray], threads: int) -> Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.register_custom_ops_library(tensift.onnx.library_path())
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    return partial(session.run, None, feed)


def race(node: Node, threads: int, seconds: float) -> tuple[float, float]:
    """Median seconds for a run of the built-in, and of ours, once their outputs prove equal."""
    feed = {f"x{i}": x for i, x in enumerate(node.inputs)}
    model = model_of(node, feed)
    rewritten = tensift.onnx.rewrite(model)
    if not rewritten.graph.node[0].domain:
        raise SystemExit(f"{node.operator} on {node.about} was not rewritten")
    built_in, ours = runner(model, feed, threads), runner(rewritten, feed, threads)
    if not all(map(np.array_equal, built_in(), ours())):
        raise SystemExit(f"tensift and the built-in {node.operator} disagree on {node.about}")
    their_samples, our_samples = [], []
    for _ in range(LEAST_ROUNDS):
        their_samples += sample(built_in, seconds / LEAST_ROUNDS)
        our_samples += sample(ours, seconds / LEAST_ROUNDS)
    return median(their_samples), median(our_samples)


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
