"""Which nodes `rewrite` moves, and that whole models give the same outputs afterwards."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from compare import assert_same
from onnx_sessions import assert_rewrites, moved, one_node, parse, run_built_in, session

import tensift.onnx

pytestmark = pytest.mark.onnxruntime

X = np.float32([3, 0, 3, -1, 0, 8])
LOCAL = '<domain: "local", opset_import: ["": 18, "local": 1]>'


def test_nodes_in_nested_subgraphs():
    model = parse("""g (float[n] x, bool flag, int64 turns) => (float[?] y) {
        y = Loop (turns, "", x) <body = turn (int64 i, bool go, float[?] old)
                                        => (bool again, float[?] new) {
            again = Identity(go)
            new = If (flag) <
                then_branch = distinct () => (float[?] a) { a = Unique(old) },
                else_branch = nonzero () => (float[?] b) {
                    at = NonZero(x)
                    tuples = Transpose(at)
                    b = GatherND(x, tuples)
                }>
        }>
    }""")
    feeds = [{"x": X, "flag": np.array(flag), "turns": np.array(2)} for flag in (True, False)]
    assert_rewrites(model, ["Unique", "NonZero", "GatherND"], *feeds)


def test_sibling_subgraphs_may_give_one_name_two_types():
    model = parse("""g (float[n] x, string[n] words, bool flag) => (int64[?] y) {
        y = If (flag) <
            then_branch = a () => (int64[?] i) { v = Identity(x)  u, i = Unique(v) },
            else_branch = b () => (int64[?] i) { v = Identity(words)  u, i = Unique(v) }>
    }""")
    words = np.array(list("banana"), object)
    feeds = [{"x": X, "words": words, "flag": np.array(flag)} for flag in (True, False)]
    assert_rewrites(model, ["Unique"], *feeds)


def test_function_called_with_several_types_and_attributes():
    model = parse(f"""g (float[n] x, string[n] words) => (int64[?] a, int64[?] b, int64[?] c) {{
        a = local.firsts <order = 0> (x)
        b = local.firsts <order = 1> (words)
        c = local.outer (x)
    }}
    {LOCAL} firsts <order: int = 0> (v) => (i) {{ u, i = Unique <sorted: int = @order> (v) }}
    {LOCAL} outer (v) => (i) {{ i = local.firsts (v) }}""")
    feed = {"x": X, "words": np.array(list("banana"), object)}
    assert_rewrites(model, ["Unique", "Unique"], feed)


def test_default_that_inlining_would_lose_keeps_the_functions():
    model = parse(f"""g (float[n] x) => (int64[?] y) {{ y = local.outer (x) }}
    {LOCAL} firsts <order: int = 0> (v) => (i) {{ u, i = Unique <sorted: int = @order> (v) }}
    {LOCAL} outer <given> (v) => (i) {{ i = local.firsts <order: int = @given> (v) }}""")
    assert tensift.onnx.rewrite(model) == model


def test_opset_that_only_a_function_imports():
    model = parse(f"""g (float[n] x) => (float[?] y) {{ y = local.distinct(x) }}
    {LOCAL} distinct (v) => (w) {{ flipped = Neg(v)  w = Unique(flipped) }}""")
    del model.opset_import[0]
    assert_rewrites(model, ["Unique"], {"x": X + 100})


def test_functions_without_our_operators_stay():
    model = parse(f"""g (float[n] x) => (float[?] y) {{ v = local.flip(x)  y = Unique(v) }}
    {LOCAL} flip (v) => (w) {{ w = Neg(v) }}""")
    assert assert_rewrites(model, ["Unique"], {"x": X + 100}).functions == model.functions


@pytest.mark.parametrize(
    "graph",
    [
        "g (string[n] x) => (string[?] y) { y = Unique(x) }",
        "g (complex64[n] x, bool[n] c) => (complex64[?] y) { y = Compress(x, c) }",
        "g (float[n] x, int64[m] at) => (float[m] y) { y = Gather(x, at) }",
        "g (float[n] x) => (float[?] y) { y = com.microsoft.Unique(x) }",
        "g (float[n] x) => (float[?] y) { v = com.microsoft.Gelu(x)  y = Unique(v) }",
        "g (float x) => (int64[?, ?] y) { y = NonZero(x) }",
        f"g (float[{', '.join('1' * 33)}] x) => (int64[?, ?] y) {{ y = NonZero(x) }}",
        "g () => (float[?] y) <float[2] w = {1, 1}> { v = Neg(w)  y = Unique(v) }",
        "g (float[4] x) => (int64[?] y) { v = Shape(x)  y = Unique(v) }",
        "g (float[n, 2] x) => (float[?, 2] y) { y = Unique <axis = 0.0> (x) }",
        "g (float[n, 2] x) => (float[?, 2] y) { y = Unique <dim = 0> (x) }",
    ],
    ids=[
        "string",
        "complex",
        "other",
        "foreign",
        "untyped",
        "scalar",
        "rank",
        "constant",
        "shape",
        "float axis",
        "misspelt",
    ],
)
def test_left_to_the_built_ins(graph):
    assert tensift.onnx.rewrite(parse(graph)) == parse(graph)


def test_opset_from_the_future_is_left_alone():
    model, _ = one_node("NonZero", [X], opset=onnx.defs.onnx_opset_version() + 1)
    assert tensift.onnx.rewrite(model) == model


@pytest.mark.parametrize("opset", [9, 11, 13])
def test_old_opsets(opset):
    graph = "g (float[n] x) => (int64[1, ?] y) { y = NonZero(x) }"
    assert_rewrites(parse(graph, opset), ["NonZero"], {"x": X})


def test_initializer_that_a_run_can_override_is_no_constant():
    model = parse("g (float[n] x) => (float[?] y) <float[2] x = {1, 1}> { y = Unique(x) }")
    assert_rewrites(model, ["Unique"], {}, {"x": X})


def test_shapes_after_our_nodes_stay_known():
    graph = "g (float[6] x, int64[2] at) => (y) { v = GatherElements(x, at)  y = Neg(v) }"
    assert session(tensift.onnx.rewrite(parse(graph))).get_outputs()[0].shape == [2]


def test_weights_in_an_external_file_need_not_be_loaded(tmp_path):
    model = parse("g (int64[n] at) => (float[n] y) { y = GatherElements(table, at) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.arange(999, dtype="f"), "table"))
    path = tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True)
    onnx.save(tensift.onnx.rewrite(onnx.load(path, load_external_data=False)), path)
    rewritten = onnx.load(path)
    assert moved(rewritten.graph) == ["GatherElements"]
    assert session(rewritten).run(None, {"at": [998, 5]})[0].tolist() == [998, 5]


def test_a_path_is_no_model():
    with pytest.raises(TypeError, match=r"as from onnx\.load, not str"):
        tensift.onnx.rewrite("model.onnx")


def test_finding_the_library_imports_neither_onnx_nor_the_runtime():
    script = """import sys, tensift.onnx
tensift.onnx.library_path()
print({"onnx", "onnxruntime"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


class Detections(torch.nn.Module):
    """Scores boxes, keeps the confident ones, and sums up by class."""

    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(8, 5)

    def forward(self, features, image_ids):
        scores = self.head(features).sigmoid()
        labels = scores.argmax(1, keepdim=True)
        best = scores.gather(1, labels).squeeze(1)
        kept = (best > 0.7).nonzero().squeeze(1)
        images, owner = torch.unique(image_ids[kept], return_inverse=True)
        by_class = torch.zeros(5).scatter_add(0, labels.squeeze(1)[kept], best[kept])
        suppressed = best.index_put((kept,), best[kept] * 0)
        return features[kept], images, owner, by_class, suppressed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [True, False], ids=["torch.export", "TorchScript"])
def test_model_exported_from_pytorch(dynamo, tmp_path):
    torch.manual_seed(0)
    network = Detections().eval()
    inputs = torch.randn(500, 8), torch.randint(40, (500,))
    names = ["features", "image_ids"]
    torch.onnx.export(network, inputs, tmp_path / "net.onnx", input_names=names, dynamo=dynamo)
    model = onnx.load(tmp_path / "net.onnx")

    rewritten = tensift.onnx.rewrite(model)
    operators = set(moved(rewritten.graph))
    assert operators >= {"GatherElements", "NonZero", "Unique", "ScatterElements", "ScatterND"}
    assert not any(node.op_type in operators and not node.domain for node in rewritten.graph.node)
    inputs = torch.randn(500, 8), torch.randint(40, (500,))
    feed = {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
    outputs = tuple(session(rewritten).run(None, feed))
    assert_same(outputs, run_built_in(model, feed))
    for actual, expected in zip(outputs, network(*inputs), strict=True):
        torch.testing.assert_close(torch.from_numpy(actual), expected.detach())
