"""How the hooks come and go, and what they count."""

import inspect
import subprocess
import sys

import pytest
import torch
from alike import WIDTH, compare, graph
from torch_geometric import nn, utils

import tensift
from tensift import _core
from tensift._patch import torch_geometric_hooks


def attend():
    return nn.GATConv(WIDTH, 4, 2).double()(*graph())


def large_graph():
    return torch.randn(1000, 64, requires_grad=True), torch.randint(1000, (2, 10_000))


def state():
    functions = utils.scatter, utils.segment, utils.softmax, utils.spmm
    own = [(f, f.__code__, f.__kwdefaults__, dict(vars(f))) for f in functions]
    return own, dict(vars(nn.MessagePassing))


def test_unpatch_restores_everything():
    before, shown = state(), (inspect.getsource(utils.scatter), inspect.signature(utils.scatter))
    with tensift.patch():
        assert state() != before
        assert (inspect.getsource(utils.scatter), inspect.signature(utils.scatter)) == shown
    assert state() == before


@pytest.mark.parametrize(
    ("excluded", "taken"),
    [
        ("scatter", {"gather", "softmax", "propagate"}),
        ("softmax", {"gather", "scatter", "propagate"}),
        ("propagate", {"gather", "softmax", "scatter"}),
        ("gather", {"softmax", "scatter"}),
    ],
)
def test_exclude(excluded, taken):
    assert set(compare(attend, exclude=[f"pyg.{excluded}"])) == taken


def test_a_large_graph_is_fused_after_many_small_ones():
    torch_geometric_hooks._hooks.cache_clear()  # a hook that has been compiled never withdraws
    layer = nn.SimpleConv()
    with tensift.patch("torch_geometric") as calls:
        for _ in range(1000):
            layer(*graph())
        assert not calls.taken
        assert 0 < calls.left["pyg.gather"] < 1000 and 0 < calls.left["pyg.scatter"] < 1000
        layer(*large_graph())
    assert calls.taken == {"pyg.gather": 1, "pyg.propagate": 1}


def test_small_calls_cause_no_second_compilation():
    graphs, (x, edges) = [], graph()
    layer = torch.compile(
        nn.SimpleConv(), backend=lambda traced, _: graphs.append(traced) or traced
    )
    with tensift.patch("torch_geometric"):
        layer(x, edges)
        for _ in range(1000):
            utils.scatter(x, edges[0, : len(x)])
        layer(x, edges)
    assert len(graphs) == 1


def test_the_patch_may_end_within_a_layer():
    class Unpatches(nn.MessagePassing):
        def forward(self, x, edges):
            return self.propagate(edges, x=x)

        def message(self, x_j):
            tensift.unpatch()
            return x_j

    assert compare(lambda: Unpatches("mean")(*graph())) == {"gather": 1}


def test_both_passes_keep_to_pytorchs_threads(monkeypatch):
    limits, before = [], torch.get_num_threads()
    monkeypatch.setattr(_core, "limit_threads", limits.append)
    torch.set_num_threads(1)
    try:
        with tensift.patch("torch_geometric"):
            nn.SimpleConv()(*large_graph()).sum().backward()
    finally:
        torch.set_num_threads(before)
    assert limits == [1, 0, 1, 0]


LATE_IMPORT = """
import sys, tensift
calls = tensift.patch(min_size=0)
assert "torch" not in sys.modules
from torch_geometric.nn import MessagePassing, SimpleConv
import torch, warnings
SimpleConv()(torch.ones(3, 2), torch.tensor([[0, 1], [1, 2]]))
assert calls.taken["pyg.propagate"] == 1

tensift.unpatch()
from torch_geometric.utils import scatter
code = scatter.__code__
del MessagePassing._index_select_safe
with warnings.catch_warnings(record=True) as warned:
    warnings.simplefilter("always")
    tensift.patch(), tensift.patch(min_size=0)
assert len(warned) == 1 and "lacks _index_select_safe" in str(warned[0].message), warned
assert scatter.__code__ is code
"""


def test_a_late_import_and_a_version_without_the_hook():
    subprocess.run([sys.executable, "-c", LATE_IMPORT], check=True)


def test_calls_run_on_pytorchs_threads():
    """PyTorch's threads would spin on the cores that any of tensift's own need."""
    program = """
import os, torch, tensift
torch.set_num_threads(2)
tensift.set_num_threads(2)
x = torch.ones(2**16, 64) * 2
before = len(os.listdir("/proc/self/task"))
tensift.segment_reduce(x, offsets=torch.arange(0, len(x) + 1, 8))
assert len(os.listdir("/proc/self/task")) == before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
