"""patch() on a GPU, against PyTorch's own kernels there."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import tensift
from tensift._patch import gate

ROWS, PICKS = 3000, 2**15


@pytest.fixture
def a(device, monkeypatch):
    """The arguments. Sums of these whole numbers are the same in any order."""
    monkeypatch.setattr(gate, "_REFUSALS", ())  # or a slip would merely leave the call
    rng = np.random.default_rng(0)
    arrays = {
        "x": rng.integers(0, 4, (ROWS, 8)).astype(np.float32),
        "at": rng.integers(0, ROWS, PICKS),
        "source": rng.integers(1, 9, (PICKS, 8)).astype(np.float32),
        "distinct": rng.permutation(ROWS),
    }
    return SimpleNamespace(**dict(zip(arrays, device.tensors(tuple(arrays.values())), strict=True)))


def spread(indices):
    return indices[:, None].expand(-1, 8)


def gradient(function, x):
    result = function(x := x.clone().requires_grad_())
    return torch.autograd.grad(result, x, result.detach())


def bags(a, mode):
    offsets = torch.arange(0, PICKS, 16, device=a.at.device)
    return gradient(lambda x: functional.embedding_bag(a.at, x, offsets, mode=mode), a.x)


# By the name that each is counted under, and then anything that sets it apart.
CALLS = {
    "nonzero": lambda a: a.x.nonzero(),
    "masked_select": lambda a: a.x.masked_select(a.x > 1),
    "unique": lambda a: a.at.unique(return_inverse=True, return_counts=True),
    "unique plain": lambda a: a.at.unique(),
    "unique rows": lambda a: a.x.unique(dim=0, return_inverse=True, return_counts=True),
    "isin": lambda a: torch.isin(a.at, a.distinct[:500]),
    "topk": lambda a: a.distinct.float().view(3, -1).topk(10),
    "index": lambda a: a.x[a.at],
    "index mask": lambda a: a.x[a.x[:, 0] > 1],
    "index_select": lambda a: a.x.index_select(0, a.at),
    "gather": lambda a: a.x.gather(0, spread(a.at)),
    "index_put": lambda a: a.x.index_put((a.distinct,), a.source[:ROWS]),
    "index_put sum": lambda a: a.x.index_put((a.at, a.at % 8), a.source[:, 0], accumulate=True),
    "index_put gradient": lambda a: gradient(lambda x: x[a.at], a.x),
    "index_add": lambda a: a.x.index_add(0, a.at, a.source),
    "index_add in place": lambda a: a.x.clone().index_add_(0, a.at, a.source),
    "scatter": lambda a: a.x.scatter(0, spread(a.distinct), a.source[:ROWS]),
    "scatter_add": lambda a: a.x.scatter_add(0, spread(a.at), a.source),
    "scatter_reduce max": lambda a: a.x.scatter_reduce(0, spread(a.at), a.source, "amax"),
    "scatter_reduce mean": lambda a: a.x.scatter_reduce(0, spread(a.at), a.source, "mean"),
    "embedding_backward": lambda a: gradient(lambda x: functional.embedding(a.at, x), a.x),
    "embedding_bag_backward": lambda a: bags(a, "sum"),
    "embedding_bag_backward mean": lambda a: bags(a, "mean"),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_patched_call_gives_pytorchs_result(a, name):
    expected = CALLS[name](a)
    with tensift.patch("torch", min_size=0) as calls:
        actual = CALLS[name](a)
    assert_close(actual, expected, check_stride=True)
    assert calls.taken[name.split()[0]], f"taken {calls.taken}, and left {calls.left}"


def test_by_default_only_what_has_been_timed_is_taken(a, gpu_only):
    ids = a.at.repeat(2**22 // PICKS)
    with tensift.patch("torch") as calls:
        a.x.index_add(0, a.at, a.source), a.at.unique(), ids.float().unique()
        assert not calls.taken
        distinct = ids.unique()
    assert calls.taken == {"unique": 1}
    assert_close(distinct, a.at.unique())


def test_indices_on_the_host_are_left_to_pytorch(a, monkeypatch):
    monkeypatch.undo()
    with tensift.patch("torch", min_size=0):
        rows = a.x[a.at.cpu()]
    assert_close(rows, a.x[a.at])


@pytest.mark.torch_graph
def test_a_captured_call_is_left(device, a, gpu_only):
    with tensift.patch("torch", min_size=0) as calls:
        replay = device.graphed(lambda: a.x.index_add(0, a.at, a.source))
    assert (calls.taken["index_add"], calls.left["index_add"]) == (1, 1)  # the warm-up was taken
    a.source *= 2
    assert_close(replay(), a.x.index_add(0, a.at, a.source))
