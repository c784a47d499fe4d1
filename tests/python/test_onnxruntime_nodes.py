"""Single nodes through the operator library, inside the real ONNX Runtime."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from compare import assert_same
from onnx import TensorProto, helper
from onnx_sessions import moved, one_node, parse, run_built_in, run_ours, session, session_of_ours
from test_onnx_cases import OPERATORS, cases_of

import tensift
import tensift.onnx

pytestmark = pytest.mark.onnxruntime

NAMES = [name for name in OPERATORS if name != "Gather"]
TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
UNIQUE_OUTPUTS = ("y", "index", "inverse", "counts")


def run_on_bfloat16(model, feed):
    """The runtime's Python interface has no bfloat16, so the graph casts from and to float32."""
    rewritten = tensift.onnx.rewrite(model)
    graph = rewritten.graph
    (node,) = graph.node
    assert moved(graph) == [node.op_type]
    first = graph.output[0]
    nodes, wide_feed = [], dict(feed)
    for value in graph.input:
        if value.type.tensor_type.elem_type == TensorProto.BFLOAT16:
            wide = f"wide_{value.name}"
            nodes.append(helper.make_node("Cast", [wide], [value.name], to=TensorProto.BFLOAT16))
            wide_feed[wide] = wide_feed.pop(value.name).astype(np.float32)
            value.name, value.type.tensor_type.elem_type = wide, TensorProto.FLOAT
    nodes.append(node)
    holds_data = node.op_type != "NonZero"
    if holds_data:
        nodes.append(helper.make_node("Cast", [first.name], ["wide"], to=TensorProto.FLOAT))
        first.CopyFrom(helper.make_empty_tensor_value_info("wide"))
    wide_graph = helper.make_graph(nodes, "wide", graph.input, graph.output)
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("tensift.v1", 1)]
    wide_model = helper.make_model(wide_graph, ir_version=9, opset_imports=imports)
    values, *rest = session(wide_model).run(None, wide_feed)
    return values.astype(ml_dtypes.bfloat16) if holds_data else values, *rest


def run_any(model, feed):
    is_bfloat16 = next(iter(feed.values())).dtype == ml_dtypes.bfloat16
    return (run_on_bfloat16 if is_bfloat16 else run_ours)(model, feed)


@pytest.mark.parametrize("case", [c for op in NAMES for c in cases_of(op)], ids=lambda c: c.name)
def test_node_case(case):
    ((inputs, outputs),) = case.data_sets
    feed = {v.name: np.asarray(x) for v, x in zip(case.model.graph.input, inputs, strict=True)}
    assert_same(run_any(case.model, feed), tuple(map(np.asarray, outputs)))


def means_of(operator, groups, dtype):
    """Each group is a cell's old value, and then its updates."""
    base = np.array([group[0] for group in groups], dtype)
    cells = np.array([cell for cell, group in enumerate(groups) for _ in group[1:]], np.int64)
    updates = np.array([term for group in groups for term in group[1:]], dtype)
    indices = cells[:, None] if operator == "ScatterND" else cells
    return run_any(*one_node(operator, [base, indices, updates], opset=29, reduction="mean"))[0]


@pytest.mark.parametrize("operator", ["ScatterND", "ScatterElements"])
@pytest.mark.parametrize("dtype", [name for name in TYPES if name[0] in "iu"])
def test_a_mean_of_integers_is_exact_and_rounds_down(operator, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    groups = [[high] * 300 + [high - 1], [low, low, low + 1], [low, high], [high], [low + 9, 2, 1]]
    means = means_of(operator, groups, dtype)
    assert (means.dtype, means.tolist()) == (dtype, [sum(g) // len(g) for g in groups])


@pytest.mark.parametrize("operator", ["ScatterND", "ScatterElements"])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_a_sum_that_overflows_does_not_show_in_a_mean(operator, dtype):
    facts = ml_dtypes.finfo(dtype)
    big, tiny, inf = 2.0 ** (facts.maxexp - 1), float(facts.smallest_normal), np.inf
    cases = [
        ([big, big, -inf], -inf),
        ([-big, -big, inf, 1], inf),
        ([big, big, inf, -inf], np.nan),
        ([big, big, -big, big], big / 2),
        ([-big] * 1000, -big),
        ([float(facts.max)] * 2, float(facts.max)),
        ([tiny, 3 * tiny], 2 * tiny),
        ([inf], inf),
    ]
    means = means_of(operator, [terms for terms, _ in cases], dtype)
    np.testing.assert_equal(means.astype(float), [mean for _, mean in cases])


def job(operator, dtype, rows, seed=0):
    """Inputs, outputs and attributes. Indices are of both signs, and none is written twice."""
    rng = np.random.default_rng(seed)
    x = rng.integers(-3, 4, (rows, 6)).astype(dtype)
    some = rng.permutation(rows)[: rows // 2] - rows * rng.integers(0, 2, rows // 2)
    columns = rng.permuted(np.tile(np.int32([0, -5, 2, -3, 4, -1]), (rows, 1)), axis=1)[:, :4]
    return {
        "NonZero": ([x], ["y"], {}),
        "Compress": ([x, rng.random(max(rows - 1, 0)) < 0.5], ["y"], {"axis": -2}),
        "Unique": ([x], UNIQUE_OUTPUTS, {"sorted": seed % 2}),
        "ScatterND": ([x, some[:, None], x[::-1][: len(some)]], ["y"], {}),
        "ScatterElements": ([x, columns, x[:, 2:]], ["y"], {"axis": 1}),
        "GatherND": ([x, columns[..., None].astype(np.int64)], ["y"], {"batch_dims": 1}),
        "GatherElements": ([x, columns], ["y"], {"axis": -1}),
    }[operator]


def expected_of(operator, inputs, attributes):
    results = OPERATORS[operator](tensift, *inputs, **attributes)
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("rows", [0, 9])
@pytest.mark.parametrize("dtype", [*TYPES, ml_dtypes.bfloat16])
@pytest.mark.parametrize("operator", NAMES)
def test_every_type_gives_tensifts_result(operator, dtype, rows):
    inputs, outputs, attributes = job(operator, dtype, rows)
    actual = run_any(*one_node(operator, inputs, outputs, **attributes))
    assert_same(actual, expected_of(operator, inputs, attributes))


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("operator", NAMES)
def test_large_input_gives_the_built_ins_result(operator, threads):
    inputs, outputs, attributes = job(operator, np.float32, 200_000, seed=threads)
    model, feed = one_node(operator, inputs, outputs, **attributes)
    assert_same(tuple(session_of_ours(model, threads).run(None, feed)), run_built_in(model, feed))


@pytest.mark.parametrize("subset", range(8))
def test_unique_with_any_of_its_optional_outputs(subset):
    wanted = [True, subset & 1, subset & 2, subset & 4]
    outputs = [name if keep else "" for name, keep in zip(UNIQUE_OUTPUTS, wanted, strict=True)]
    model, feed = one_node("Unique", [[[5, 2], [2, 9]]], outputs)
    every = [2, 5, 9], [1, 0, 3], [1, 0, 0, 2], [2, 1, 1]
    expected = [result for result, keep in zip(every, wanted, strict=True) if keep]
    assert [result.tolist() for result in run_ours(model, feed)] == expected


@pytest.mark.parametrize("operator", NAMES)
def test_many_runs_of_one_session_at_once(operator):
    jobs = [job(operator, np.float32, 300 * 2**i, seed=2 * i) for i in range(8)]
    _, outputs, attributes = jobs[0]
    shared = session_of_ours(one_node(operator, jobs[0][0], outputs, **attributes)[0])

    def run_often(inputs):
        expected = expected_of(operator, inputs, attributes)
        for _ in range(4):
            feed = {f"x{i}": x for i, x in enumerate(inputs)}
            assert_same(tuple(shared.run(None, feed)), expected)

    with ThreadPoolExecutor(24) as threads:
        list(threads.map(run_often, [inputs for inputs, _, _ in jobs] * 3))


def processor_nanoseconds():
    """For each thread of this process."""
    tasks = Path("/proc/self/task").iterdir()
    return {task.name: int((task / "schedstat").read_text().split()[0]) for task in tasks}


def test_work_runs_on_the_sessions_threads_and_starts_none(monkeypatch):
    monkeypatch.setenv("TENSIFT_NUM_THREADS", "4")
    model, feed = one_node("Unique", [np.random.default_rng(0).integers(0, 2**62, 10**6)])
    session_of_ours(model, threads=1)  # the runtime may start threads of its own as it loads
    before = processor_nanoseconds()
    running = session_of_ours(model, threads=2)
    (worker,) = processor_nanoseconds().keys() - before.keys()
    asleep = None
    while asleep != (asleep := processor_nanoseconds()[worker]):  # a new worker spins at first
        time.sleep(0.2)
    running.run(None, feed)
    time.sleep(0.2)
    after = processor_nanoseconds()
    assert after.keys() - before.keys() == {worker}
    assert after[worker] > asleep


@pytest.mark.parametrize("later_use", ["", "kept = Neg(made)"], ids=["in place", "copied"])
def test_scatter_into_a_value_that_the_graph_made(later_use):
    """The runtime reuses the memory of `made` unless a later node needs it."""
    graph = f"""g (float[4] x, int64[2, 1] at, float[2] new) => (float[4] y) {{
        made = Abs(x)
        changed = ScatterND <reduction = "add"> (made, at, new)
        {later_use}
        y = Add(changed, {"kept" if later_use else "x"})
    }}"""
    feed = {"x": np.float32([-1, -2, -3, -4]), "at": [[3], [-1]], "new": np.float32([10, 20])}
    running = session(tensift.onnx.rewrite(parse(graph)))
    for _ in range(2):
        assert running.run(None, feed)[0].tolist() == [0, 0, 0, 30]
    assert feed["x"].tolist() == [-1, -2, -3, -4]


GRID = np.zeros((3, 3), np.float32)
ONE = np.float32([1])


@pytest.mark.parametrize(
    ("operator", "inputs", "attributes", "message"),
    [
        ("GatherND", [GRID, [[0, 7]]], {}, "gather_nd: indices has 7 at position 1, which is out"),
        ("GatherElements", [GRID, [[0, -4]]], {}, "gather_elements: indices has -4 at position 1"),
        ("ScatterND", [GRID, [[3, 0]], ONE], {}, "scatter_nd: indices has 3 at position 0"),
        ("ScatterElements", [ONE, [2**40], ONE], {}, f"scatter_elements: indices has {2**40} at"),
        ("ScatterND", [GRID, [[0]], ONE], {}, r"scatter_nd: updates has shape \(1,\)"),
        ("ScatterND", [ONE, [[0], [0]], ONE[0]], {}, r"scatter_nd: .* \(\), but must .* \(2,\)"),
        ("ScatterND", [GRID, [[0]], GRID[None, :1]], {}, r"scatter_nd: .* shape \(1, 3\)"),
        ("ScatterND", [GRID, [[0, 0, 0]], ONE], {}, "scatter_nd: the last dimension of indices"),
        ("ScatterND", [GRID, 0, ONE], {}, "scatter_nd: indices"),
        ("ScatterElements", [ONE, [0, 0], ONE], {}, r"scatter_elements: updates has shape \(1,\)"),
        ("Compress", [ONE, [False, True]], {}, "compress: condition"),
        ("Unique", [GRID], {"axis": 2}, "unique: axis"),
        ("GatherElements", [ONE, [0]], {"axis": 2**32}, "axis is 4294967296"),
        ("GatherElements", [ONE, ONE], {}, "gather_elements: indices"),
        ("NonZero", [np.ones((1,) * 33)], {}, "input 0 has rank 33, but the most is 32"),
    ],
)
def test_bad_input_fails_with_our_message(operator, inputs, attributes, message):
    with pytest.raises(Exception, match=f"tensift: {message}"):
        run_ours(*one_node(operator, inputs, **attributes))


@pytest.mark.parametrize(("operator", "indices"), [("ScatterND", [[0]]), ("ScatterElements", [0])])
def test_updates_of_a_narrower_type_are_refused(operator, indices):
    """tensift's own scatters would cast them."""
    model, feed = one_node(operator, [ONE, indices, np.int8([1])])
    model.graph.node[0].domain = "tensift.v1"
    model.opset_import.append(helper.make_opsetid("tensift.v1", 1))
    with pytest.raises(Exception, match=r"(?i)type|implementation"):
        session(model).run(None, feed)


def test_session_runs_on_after_a_failure():
    model, feed = one_node("GatherElements", [[7, 8], [2]])
    running = session_of_ours(model)
    with pytest.raises(Exception, match="tensift: gather_elements"):
        running.run(None, feed)
    assert running.run(None, feed | {"x1": [1]})[0].tolist() == [8]


def test_output_that_the_runtime_cannot_allocate_fails_with_its_reason():
    wide = np.zeros((2**24,), np.float64)
    model, feed = one_node("GatherND", [wide, np.zeros((2**30, 0), np.int64)])
    with pytest.raises(Exception, match=r"(?i)alloc"):
        run_ours(model, feed)


def test_library_exports_only_its_entry_point():
    command = ["nm", "--dynamic", "--defined-only", "-P", tensift.onnx.library_path()]
    listing = subprocess.check_output(command, text=True)
    assert [line.split()[0] for line in listing.splitlines()] == ["RegisterCustomOps"]


def test_benchmark_has_every_operator():
    options = "--scale 0.001 --seconds 0 --threads 1"
    table = subprocess.check_output(
        [sys.executable, "-m", "bench.onnx_nodes", *options.split()],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])},
        text=True,
    )
    assert all(f"| {operator} " in table for operator in NAMES)
