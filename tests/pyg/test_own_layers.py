"""PyTorch Geometric's own layers are fused, and give the same results and gradients."""

import copy
import io
import pickle
from functools import partial

import pytest
import torch
from alike import EDGES, NODES, WIDTH, compare, edge_weights, fused, graph, with_gradients
from torch.autograd import forward_ad
from torch.utils.checkpoint import checkpoint
from torch_geometric import EdgeIndex, nn, utils
from torch_geometric.explain.algorithm.utils import set_masks

import tensift

W = WIDTH
KINDS = [("a", "to", "b"), ("b", "to", "a")]
# Each layer, its inputs after the edges, and how many calls it fuses.
LAYERS = {
    "GCN": (lambda: nn.GCNConv(W, 4), lambda: [edge_weights()], 1),
    "GCN, reversed": (lambda: nn.GCNConv(W, 4, flow="target_to_source"), list, 1),
    "GCN, decomposed": (lambda: nn.GCNConv(W, 4, decomposed_layers=2), list, 2),
    "GAT": (lambda: nn.GATConv(W, 4, 3, dropout=0.3), list, 1),
    "GAT, of one column": (lambda: nn.GATConv(W, 1), list, 1),
    "GATv2": (lambda: nn.GATv2Conv(W, 4, 3, edge_dim=2), lambda: [edge_weights(2)], 1),
    "SAGE": (lambda: nn.SAGEConv(W, 4), list, 1),
    "SAGE, max": (lambda: nn.SAGEConv(W, 4, "max"), list, 0),
    "SAGE, several": (lambda: nn.SAGEConv(W, 4, ["mean", "std"]), list, 0),
    "GIN": (lambda: nn.GINConv(torch.nn.Linear(W, 4)), list, 1),
    "GINE": (lambda: nn.GINEConv(torch.nn.Linear(W, 4)), lambda: [edge_weights(W)], 0),
    "Graph, mean": (lambda: nn.GraphConv(W, 4, "mean"), lambda: [edge_weights()], 1),
    "Transformer": (lambda: nn.TransformerConv(W, 4, 2), list, 1),
    "Transformer, edges": (
        lambda: nn.TransformerConv(W, 4, 2, edge_dim=3),
        lambda: [edge_weights(3)],
        0,
    ),
    "SGC": (lambda: nn.SGConv(W, 4, K=2), list, 2),
    "APPNP": (lambda: nn.APPNP(3, 0.1), list, 3),
    "Cheb": (lambda: nn.ChebConv(W, 4, 3), list, 2),
    "RGCN": (lambda: nn.RGCNConv(W, 4, 2), lambda: [torch.arange(EDGES) % 2], 2),
    "AGNN": (nn.AGNNConv, list, 1),
    "FA": (lambda: nn.FAConv(W), None, 1),
    "ResGated": (lambda: nn.ResGatedGraphConv(W, 4), list, 0),
    "Edge": (lambda: nn.EdgeConv(torch.nn.Linear(2 * W, 4)), list, 0),
}


def step(layer, *inputs):
    layer = layer.double()
    return with_gradients(layer(*inputs), *inputs, *layer.parameters())


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    make, more, count = LAYERS[name]

    def program():
        x, edges = graph()
        return step(make(), x, edges, *more()) if more else step(make(), x, x, edges)

    assert fused(program) == count


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (lambda: nn.HeteroConv({kind: nn.SAGEConv(W, 4) for kind in KINDS}), 2),
        (lambda: nn.HGTConv(W, 4, (["a", "b"], KINDS), 2), 1),
        (lambda: nn.HANConv(W, 4, (["a", "b"], KINDS), 2), 2),
    ],
)
def test_heterogeneous(make, count):
    def program():
        (a, edges), (b, _), layer = graph(), graph(), make().double()
        found = layer({"a": a, "b": b[:-1]}, dict.fromkeys(KINDS, edges))
        return with_gradients(torch.cat(list(found.values())), a, b, *layer.parameters())

    assert fused(program) == count


@pytest.mark.parametrize("is_deterministic", [False, True])
def test_sorted_edges(is_deterministic):
    """With offsets, a deterministic aggregation calls `segment`."""

    def program():
        x, edges = graph()
        edges = EdgeIndex(edges, sparse_size=(NODES, NODES)).sort_by("col")[0]
        layer = nn.GATConv(W, 4, 2, add_self_loops=False)
        layer.aggr_module._deterministic = is_deterministic
        return step(layer, x, edges)

    assert compare(program) == {"gather": 3, "softmax": 1, "propagate": 1}


def test_sparse_matrix():
    def program():
        x, edges = graph()
        matrix = utils.to_torch_csr_tensor(edges, size=NODES).double()
        return step(nn.SAGEConv(W, 4), x, matrix)

    assert compare(program, warns_once=True) == {"spmm": 1}


def test_ties_share_their_gradient():
    def program(tracks=True):
        x, edges = graph()
        x = x.detach().round().abs().requires_grad_(tracks)
        found = nn.SimpleConv("max")(x, edges)
        return with_gradients(found, x) if tracks else found

    assert fused(program) == 0
    assert fused(lambda: program(tracks=False)) == 1
    assert fused(lambda: program()[0], any_ties=True) == 1


@pytest.mark.parametrize("name", ["GCN", "GAT", "Transformer"])
def test_second_derivatives(name):
    def program():
        (x, edges), layer = graph(), LAYERS[name][0]().double()
        first = with_gradients(layer(x, edges).tanh(), x, create_graph=True)[-1]
        return with_gradients(first, x, *layer.parameters())

    assert fused(program) == 1


@pytest.mark.parametrize("wrong", [-1, NODES])
@pytest.mark.parametrize("side", [0, 1])
def test_bad_edges(wrong, side):
    def program():
        x, edges = graph()
        edges[side, 3] = wrong
        return nn.SimpleConv()(x, edges)

    assert (
        fused(program, IndexError if not side else ValueError if wrong > 0 else RuntimeError) == 0
    )


def test_input_may_change_before_the_backward_pass():
    def program():
        (leaf, edges), weights = graph(), edge_weights()
        x = leaf * 2
        x += nn.SimpleConv()(x, edges, weights).mul_(3)
        return with_gradients(x, leaf, weights)

    assert fused(program) == 1


def test_weights_may_not():
    def program():
        (x, edges), weights = graph(), edge_weights().detach()
        found = nn.SimpleConv()(x, edges, weights)
        weights.mul_(2)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            found.sum().backward()

    assert fused(program) == 1


def test_writes_through_numpy_are_seen():
    def program():
        (x, edges), layer = graph(), nn.SimpleConv()
        first = layer(x, edges)
        edges.numpy()[0] = 1
        x.detach().numpy()[1] = 5
        return first, layer(x, edges)

    assert fused(program) == 2


HOOKS = {
    "register_message_forward_pre_hook": 0,
    "register_message_forward_hook": 0,
    "register_aggregate_forward_pre_hook": 0,
    "register_aggregate_forward_hook": 1,
    "register_propagate_forward_hook": 1,
    "aggr_module.register_forward_pre_hook": 0,
    "aggr_module.register_full_backward_hook": 0,
    "register_module_forward_hook": 0,
}


def tensors_in(value):
    if isinstance(value, dict | tuple | list):
        parts = value.values() if isinstance(value, dict) else value
        return [tensor for part in parts for tensor in tensors_in(part)]
    assert "tensift" not in type(value).__module__
    return [value] if torch.is_tensor(value) else []


@pytest.mark.parametrize("name", HOOKS)
def test_hooks_see_tensors(name):
    def program():
        layer, seen = nn.GCNConv(W, 4), []
        owner = layer.aggr_module if "." in name else layer
        register = getattr(owner, name.split(".")[-1], None) or getattr(
            torch.nn.modules.module, name
        )
        with register(lambda _, *values: seen.extend(tensors_in(values))):
            return step(layer, *graph()), seen

    assert fused(program) == HOOKS[name]


def test_explain_mode():
    def program():
        (x, edges), layer, mask = graph(), nn.SAGEConv(W, 4).double(), edge_weights()
        set_masks(layer, mask, edges)
        return with_gradients(layer(x, edges), x, mask)

    assert fused(program) == 0


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_checkpoint_outlives_the_patch(is_reentrant):
    (x, edges), layer = graph(), nn.GATConv(W, 4, 2).double()
    (expected,) = torch.autograd.grad(layer(x, edges).sum(), x)
    with tensift.patch("torch_geometric", min_size=0) as calls:
        found = checkpoint(layer, x, edges, use_reentrant=is_reentrant)
    found.sum().backward()
    torch.testing.assert_close(x.grad, expected)
    assert calls.taken["pyg.propagate"] == is_reentrant


@pytest.mark.parametrize(("name", "count"), [("GCN", 0), ("GAT", 0), ("SAGE", 1)])
def test_autocast(name, count):
    def program():
        (x, edges), layer = graph(), LAYERS[name][0]()
        with torch.autocast("cpu"):
            return with_gradients(layer(x.float(), edges), *layer.parameters())

    assert fused(program) == count


def in_forward_mode(layer, x, edges):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(layer(forward_ad.make_dual(x, x), edges)))


def scripted(layer, x, edges):
    stored, layer = io.BytesIO(), torch.jit.script(layer)
    torch.jit.save(layer, stored)
    assert b"tensift" not in stored.getvalue()
    return layer(x, edges)


def compiled(layer, x, edges):
    torch.compiler.reset()
    return torch.compile(layer, backend="eager", fullgraph=True)(x, edges)


TRANSFORMS = {
    "script": scripted,
    "trace": lambda layer, *inputs: torch.jit.trace(layer, inputs, check_trace=False)(*inputs),
    "compile": compiled,
    "export": lambda layer, *inputs: torch.export.export(layer, inputs).module()(*inputs),
    "grad": lambda layer, x, edges: torch.func.grad(lambda x: layer(x, edges).sum())(x),
    "vmap": lambda layer, x, edges: torch.vmap(layer, (0, None))(x[None], edges),
    "forward mode": in_forward_mode,
}


@pytest.mark.parametrize("kind", [nn.AGNNConv, partial(nn.GCNConv, W, 4)], ids=["AGNN", "GCN"])
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms_see_the_original(name, kind):
    """The patch comes first, since a class is compiled once."""
    (x, edges), layer = graph(), kind(add_self_loops=False).double()
    with tensift.patch("torch_geometric", min_size=0) as calls:
        found = TRANSFORMS[name](copy.deepcopy(layer), x, edges)
    assert not calls.taken
    torch.testing.assert_close(found, TRANSFORMS[name](layer, x, edges))


def test_compiling_before_the_patch_and_under_it():
    assert not compare(lambda: compiled(nn.SAGEConv(W, 4).double(), *graph()))


def test_copies_hold_nothing_of_the_patch():
    def program():
        layer = nn.GATConv(W, 4, 2)
        with torch.no_grad():
            layer.double()(*graph())
        stored = pickle.dumps([layer, utils.scatter])
        assert b"tensift" not in stored
        return step(pickle.loads(stored)[0], *graph()), step(copy.deepcopy(layer), *graph())

    assert fused(program) == 3


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients(mode):
    assert fused(mode()(lambda: nn.TransformerConv(W, 4, 2).double()(*graph()))) == 1
