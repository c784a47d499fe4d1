"""The hooked utilities give PyTorch Geometric's results, gradients and errors."""

from math import inf, nan

import pytest
import torch
from alike import EDGES, NODES, compare, edge_weights, graph, with_gradients
from torch_geometric.nn import SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter, segment, softmax, spmm, to_torch_csr_tensor

OFFSETS = torch.tensor([0, 3, 3, 20, EDGES, EDGES])
SHAPES = [(), (3,), (2, 3)]


def ids():
    return graph()[1][1]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("reduce", ["sum", "add", "mean", "min", "amax", "mul", "any"])
@pytest.mark.parametrize("count", [None, NODES])
def test_scatter(shape, reduce, count):
    def program():
        src = (edge_weights(*shape) * 3).round()
        found = scatter(src, ids(), 0, count, reduce)
        untracked = scatter(src=src.detach(), index=ids(), dim=-src.dim(), reduce=reduce)
        return with_gradients(found, src), untracked

    taken = {"sum": 2, "add": 2, "mean": 2, "min": 1, "amax": 1}.get(reduce)
    assert compare(program).get("scatter") == taken


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("reduce", "taken"), [("sum", 2), ("mean", 2), ("min", 1), ("max", 1)])
def test_segment(shape, reduce, taken):
    def program():
        src = (edge_weights(*shape) * 3).round()
        found = segment(src, OFFSETS, reduce)
        return with_gradients(found, src), segment(src.detach(), OFFSETS, reduce)

    assert compare(program) == {"segment": taken}


@pytest.mark.parametrize("odd", [nan, inf, -inf, -0.0])
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_odd_numbers(odd, reduce):
    def program():
        src = edge_weights(3).detach().round()
        src[:5] = odd
        found = torch.cat([scatter(src, ids(), reduce=reduce), segment(src, OFFSETS, reduce)])
        return found, 1 / found

    assert bool(compare(program)) == (reduce in ("sum", "mean"))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("odd", [1e4, nan, inf, -inf])
@pytest.mark.parametrize("by_offsets", [False, True])
def test_softmax(shape, odd, by_offsets):
    def program():
        src = edge_weights(*shape).index_fill(0, torch.arange(4), odd)
        found = softmax(src, ptr=OFFSETS) if by_offsets else softmax(src, ids())
        return with_gradients(found.mul_(2), src)

    assert ("softmax" in compare(program)) == (odd == 1e4)


def test_products_of_zero_sum_to_positive_zero():
    def program():
        x, edges = graph()
        x, zeros = -x.abs(), torch.zeros(EDGES, dtype=x.dtype)
        matrix = to_torch_csr_tensor(edges, zeros, NODES)
        return 1 / SimpleConv()(x, edges, zeros), 1 / spmm(matrix, x)

    assert {"propagate", "spmm"} <= set(compare(program, warns_once=True))


@pytest.mark.parametrize("reduce", ["sum", "add", "mean", "max"])
@pytest.mark.parametrize("layout", [torch.sparse_csr, torch.sparse_coo])
def test_spmm(reduce, layout):
    def program():
        x, edges = graph()
        matrix = to_torch_csr_tensor(edges, edge_weights().detach(), NODES)
        return with_gradients(spmm(matrix.to_sparse(layout=layout), x, reduce), x)

    is_taken = layout is torch.sparse_csr and reduce != "max"
    assert ("spmm" in compare(program, warns_once=True)) == is_taken


@pytest.mark.parametrize("flow", ["source_to_target", "target_to_source"])
@pytest.mark.parametrize("adds_loops", [False, True])
@pytest.mark.parametrize("has_loops", [False, True])
@pytest.mark.parametrize("dtype", [None, torch.float64])
def test_gcn_norm_has_the_same_bits(flow, adds_loops, has_loops, dtype):
    def program():
        edges = graph()[1].T.contiguous().T
        edges[:, 0] = 3
        edges = edges if has_loops else edges[:, edges[0] != edges[1]]
        found, weights = gcn_norm(edges, None, NODES, False, adds_loops, flow, dtype)
        return found, found is edges, found.stride(), weights, weights.view(torch.int32)

    assert compare(program) == {"gcn_norm": 1}


@pytest.mark.parametrize(
    ("row", "wrong", "raises"), [(0, -1, None), (0, NODES, IndexError), (1, -1, RuntimeError)]
)
def test_gcn_norm_of_bad_edges(row, wrong, raises):
    def program():
        edges = graph()[1]
        edges[row, 0] = wrong
        return gcn_norm(edges, num_nodes=NODES)

    assert "gcn_norm" not in compare(program, raises)


LEFT = {
    "an id too large": (lambda x: scatter(x, ids(), dim_size=2), RuntimeError),
    "a negative id": (lambda x: scatter(x, ids() - 5), RuntimeError),
    "too few ids": (lambda x: scatter(x, ids()[1:]), RuntimeError),
    "one id for all": (lambda x: scatter(x, ids()[:1]), None),
    "ids of two dimensions": (lambda x: scatter(x, ids()[:, None]), ValueError),
    "an unknown reduction": (lambda x: scatter(x, ids(), reduce="var"), ValueError),
    "an unknown argument": (lambda x: scatter(x, ids(), any_ties=True), TypeError),
    "no arguments": (lambda x: scatter(), TypeError),
    "another dimension": (lambda x: scatter(x.T, ids(), 1), None),
    "16 bits": (lambda x: scatter(x.bfloat16(), ids()), None),
    "integers": (lambda x: scatter(x.long(), ids(), reduce="mean"), None),
    "nothing": (lambda x: scatter(x[:0], ids()[:0]), None),
    "a name that segment lacks": (lambda x: segment(x, OFFSETS, "add"), RuntimeError),
    "offsets that start late": (lambda x: segment(x, OFFSETS[1:]), None),
    "offsets that end early": (lambda x: segment(x, OFFSETS[:3]), None),
    "a softmax of some terms": (lambda x: softmax(x, ptr=OFFSETS[:3]), RuntimeError),
    "a softmax of no groups": (lambda x: softmax(x), NotImplementedError),
    "a softmax of too few nodes": (lambda x: softmax(x, ids(), num_nodes=2), RuntimeError),
    "a dense matrix": (lambda x: spmm(x.T, x), ValueError),
}


@pytest.mark.parametrize("name", LEFT)
def test_left(name):
    call, raises = LEFT[name]
    taken = compare(lambda: call(edge_weights(3)), raises)
    assert ("softmax" not in taken) if "softmax" in name else not taken
