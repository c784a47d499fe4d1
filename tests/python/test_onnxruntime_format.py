"""Version 1 of the stored format, written out by hand. Users have saved such models, so a change
that needs an edit here breaks them: add a domain instead."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import parser
from onnx_sessions import moved, one_node, session

import tensift.onnx

pytestmark = pytest.mark.onnxruntime

NAN = float("nan")
FEED = {
    "grid": np.float32([[5, 0, 2], [0, 5, 9]]),
    "nans": np.float32([NAN, 1, NAN]),
    "scalar": np.array(3, np.float32),
    "keep": np.array([False, True]),
    "cells": np.int64([[0, 2], [-1, 0], [0, -1]]),
    "terms": np.float32([4, 7, 3]),
    "columns": np.int32([[2], [-2]]),
    "new": np.float32([[6], [8]]),
}
INPUTS = """float[2, 3] grid, float[3] nans, float scalar, bool[2] keep, int64[3, 2] cells,
    float[3] terms, int32[2, 1] columns, float[2, 1] new"""


def stored(node, domain="tensift.v1"):
    """Like a rewritten model, it has no shapes that the library could depend on."""
    outputs, call = node.split(" = ", 1)
    return parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17, "{domain}": 1]>
        stored ({INPUTS}) => ({outputs}) {{ {outputs} = {domain}.{call} }}""")


def scatter_nd(reduction):
    return f'y = ScatterND <reduction = "{reduction}"> (grid, cells, terms)'


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("y = NonZero(grid)", [[[0, 0, 1, 1], [0, 2, 1, 2]]]),
        ("y = NonZero(scalar)", [np.zeros((0, 1))]),
        ("y = Compress(grid, keep)", [[0]]),
        ("y = Compress <axis = 0> (grid, keep)", [[[0, 5, 9]]]),
        ("y = Compress <axis = -1> (grid, keep)", [[[0], [5]]]),
        (
            "y, i, j, n = Unique(grid)",
            [[0, 2, 5, 9], [1, 2, 0, 5], [2, 0, 1, 0, 2, 3], [2, 1, 2, 1]],
        ),
        ("y = Unique <sorted = 0> (grid)", [[5, 0, 2, 9]]),
        ("y, i = Unique <axis = 0, sorted = 1> (grid)", [[[0, 5, 9], [5, 0, 2]], [1, 0]]),
        ("y, i = Unique(nans)", [[1, NAN], [1, 0]]),
        ("y = ScatterND(grid, cells, terms)", [[[5, 0, 3], [7, 5, 9]]]),
        (scatter_nd("none"), [[[5, 0, 3], [7, 5, 9]]]),
        (scatter_nd("add"), [[[5, 0, 9], [7, 5, 9]]]),
        (scatter_nd("mul"), [[[5, 0, 24], [0, 5, 9]]]),
        (scatter_nd("min"), [[[5, 0, 2], [0, 5, 9]]]),
        (scatter_nd("max"), [[[5, 0, 4], [7, 5, 9]]]),
        (scatter_nd("mean"), [[[5, 0, 3], [3.5, 5, 9]]]),
        ("y = ScatterElements <axis = 1> (grid, columns, new)", [[[5, 0, 6], [0, 8, 9]]]),
        (
            'y = ScatterElements <axis = -1, reduction = "add"> (grid, columns, new)',
            [[[5, 0, 8], [0, 13, 9]]],
        ),
        ("y = GatherND(grid, cells)", [[2, 0, 2]]),
        ("y = GatherND <batch_dims = 1> (grid, columns)", [[2, 5]]),
        ("y = GatherElements <axis = 1> (grid, columns)", [[[2], [5]]]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_version_1_node(node, expected):
    for actual, wanted in zip(session(stored(node)).run(None, FEED), expected, strict=True):
        assert actual.shape == np.shape(wanted)
        np.testing.assert_array_equal(actual, wanted)


def test_model_saved_by_the_first_release():
    """It groups the nonzero scores by id, adds each group's sum to its first position among those,
    and in a subgraph writes that total over each member. `onnx.printer.to_text` shows it."""
    model = onnx.load(Path(__file__).with_name("stored") / "tensift_v1.onnx")
    assert len(set(moved(model.graph))) == 7
    feed = {
        "scores": np.float32([0.5, 0, 2, 1, 0, 4]),
        "ids": np.int64([7, 3, 7, 3, 9, 5]),
        "flag": np.array(True),
    }
    expected = [[7, 3, 5], [2.5, 3, 7], [2.5, 0, 2.5, 3, 0, 7]]
    assert [result.tolist() for result in session(model).run(None, feed)] == expected


def test_rewrite_writes_version_1():
    model, _ = one_node("Compress", [FEED["grid"], FEED["keep"]], axis=0)
    rewritten = tensift.onnx.rewrite(model)
    assert {o.domain: o.version for o in rewritten.opset_import} == {"": 18, "tensift.v1": 1}
    model.graph.node[0].domain = "tensift.v1"
    assert rewritten.graph == model.graph


def test_model_of_a_later_version_is_refused_by_name():
    with pytest.raises(Exception, match=r"tensift\.v2"):
        session(stored("y = NonZero(grid)", "tensift.v2"))


def test_model_without_the_library_is_refused_by_name():
    with pytest.raises(Exception, match=r"tensift\.v1"):
        session(stored("y = NonZero(grid)"), library=False)


@pytest.mark.parametrize(("reduction", "shown"), [("sum", "sum"), ("add" * 50, "too long")])
def test_unknown_reduction_is_refused(reduction, shown):
    with pytest.raises(Exception, match=f"tensift: reduction is {shown}, but must be none, add"):
        session(stored(scatter_nd(reduction)))
