"""A user's layer is fused only if it cannot tell the difference."""

import importlib
from types import FunctionType, MethodType

import pytest
import torch
from alike import WIDTH, compare, edge_weights, fused, graph, with_gradients
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter, softmax

from tensift import _core

MESSAGES = {}


def fuses(count, raises=None):
    return lambda message: MESSAGES.setdefault(message, (count, raises)) and message


@fuses(1)
def weighted(self, x_j, w):
    """Anything may be said here."""
    return w.view(-1, 1) * x_j


@fuses(1)
def by_function(self, x_j, w):
    return torch.mul(x_j, w[:, None])


@fuses(1)
def by_method(self, x_j, w):
    out = x_j.mul(w.reshape(x_j.size(0), 1))
    return out


@fuses(1)
def by_heads(self, x_j, w):
    heads = torch.stack([w, 1 - w], 1)
    return (x_j.view(-1, 2, x_j.shape[1] // 2) * heads.unsqueeze(-1)).reshape(-1, WIDTH)


@fuses(1)
def by_attention(self, x_i, x_j, index, size_i):
    scores = torch.cat([x_i, x_j - x_i], dim=-1).tanh().sum(1, keepdim=True)
    return softmax(scores, index, num_nodes=size_i) * x_j


@fuses(1)
def by_dot_product(self, x_i, x_j):
    return x_j * torch.sum(x_i * x_j, dim=-1).view(-1, 1)


@fuses(1)
def by_gathered_weights(self, x_j, norm_i):
    return norm_i * x_j


@fuses(1)
def escapes_in_another_case(self, x_j, absent):
    if absent is not None:
        x_j = self.missing(x_j)
    return x_j


@fuses(1)
def changes_the_source(self, x_j, x):
    x.mul_(2)
    return x_j


@fuses(0)
def changes_the_weights(self, x_j, w):
    weights = w.detach().clone().view(-1, 1)
    with torch.no_grad():
        out = x_j * weights
    weights.zero_()
    return out + x_j


@fuses(0)
def changes_the_weights_through_numpy(self, x_j, w):
    weights = w.detach().clone().view(-1, 1)
    out = x_j * weights
    weights.numpy().fill(3)
    return out


@fuses(0)
def changes_the_rows(self, x_j):
    x_j[0].zero_()
    return x_j


@fuses(0)
def changes_a_view(self, x_j):
    x_j.view(-1, 2, 3).mul_(2)
    return x_j


@fuses(0)
def changes_the_rows_of_a_view(self, x_j):
    view = x_j.view(-1, WIDTH)
    x_j.relu_()
    return view


@fuses(0)
def changes_a_flat_view(self, x_j):
    x_j.view(-1).mul_(2)
    return x_j


@fuses(0)
def augments(self, x_j):
    x_j += 1
    return x_j


@fuses(0)
def hooks_before(self, x_j, w):
    x_j.register_hook(lambda grad: grad * 3)
    return x_j * w.view(-1, 1)


@fuses(0)
def hooks_after(self, x_j, w):
    out = x_j * w.view(-1, 1)
    x_j.register_hook(lambda grad: grad * 3)
    return out


@fuses(0)
def differentiates(self, x_j, w):
    out = x_j * w.view(-1, 1)
    return out + torch.autograd.grad(out.sum(), x_j, create_graph=True)[0]


@fuses(0)
def keeps(self, x_j, w):
    self.kept = x_j
    return x_j * w.view(-1, 1)


@fuses(0)
def keeps_an_alias(self, x_j):
    self.kept = x_j.contiguous()
    return x_j


@fuses(0)
def keeps_the_product(self, x_j, w):
    self.kept = out = x_j * w.view(-1, 1)
    return out


@fuses(0)
def keeps_in_one_branch(self, x_j, w):
    out = w
    if w.numel() > 1:
        out = x_j
    self.kept = out
    return x_j


@fuses(0)
def keeps_by_closure(self, x_j):
    def later():
        return out

    out = x_j
    self.kept = later()
    return x_j


@fuses(0)
def keeps_by_locals(self, x_j):
    self.kept = locals()["x_j"]
    return x_j


@fuses(0)
def keeps_in_a_loop(self, x_j):
    out = None
    for _ in range(2):
        self.kept, out = out, x_j
    return x_j


@fuses(0)
def keeps_once_assigned(self, x_j, absent):
    absent = 1
    if absent is not None:
        self.kept = x_j
    return x_j


@fuses(0)
def asks_the_type(self, x_j):
    return x_j if type(x_j) is torch.Tensor else None


@fuses(0)
def stops_gradients(self, x_j):
    torch.set_grad_enabled(False)
    out = x_j * 2
    torch.set_grad_enabled(True)
    return out + x_j


@fuses(0)
def has_two_weights(self, x_j, w):
    return x_j * w.view(-1, 1) * w.view(-1, 1)


@fuses(0)
def has_narrower_weights(self, x_j, w):
    return x_j * w.float().view(-1, 1)


@fuses(0)
def computes(self, x_i, x_j, w):
    return (1 - x_j / (2 + x_i**2)) @ torch.eye(WIDTH, dtype=x_j.dtype) * x_j


@fuses(0, RuntimeError)
def has_wrong_weights(self, x_j, w):
    return x_j * w[1:].view(-1, 1)


@fuses(0, RuntimeError)
def has_a_wrong_view(self, x_j):
    return x_j.view(-1, 7)


def layer_with(message, is_generated):
    """PyTorch Geometric generates `propagate` only if it finds the call in the class's source."""
    if is_generated:

        class Layer(MessagePassing):
            def forward(self, edges, x, w, norm, absent):
                return self.propagate(edges, x=x, w=w, norm=norm, absent=absent)

    else:

        class Layer(MessagePassing):
            propagate = MessagePassing.propagate

            def _set_jittable_templates(self):
                pass

            def forward(self, edges, x, w, norm, absent):
                return self.propagate(edges, x=x, w=w, norm=norm, absent=absent)

    Layer.message = FunctionType(message.__code__, message.__globals__, "message")
    Layer.__name__ = f"{message.__code__.co_name}_of_{message.__module__}"
    layer = Layer()
    assert layer.propagate.__module__.endswith("_propagate") == is_generated
    return layer


def step(layer):
    (x, edges), w = graph(), edge_weights()
    found = layer(edges, x * 1, w, x[:, :1], None)
    kept = getattr(layer, "kept", None)
    return with_gradients(found, x, w, *[] if kept is None else [kept]), kept


@pytest.mark.parametrize("is_generated", [True, False])
@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: message.__name__)
def test_message(message, is_generated):
    count, raises = MESSAGES[message]
    assert fused(lambda: step(layer_with(message, is_generated)), raises) == count


class Simple(MessagePassing):
    def forward(self, edges, x, w, norm, absent):
        return self.propagate(edges, x=x, w=w)

    def message(self, x_j, w):
        return x_j * w.view(-1, 1)


class Aggregates(Simple):
    def aggregate(self, inputs, index, dim_size):
        self.kept = inputs
        return scatter(inputs, index, dim_size=dim_size)


class Updates(Simple):
    def update(self, inputs, x_j):
        self.kept = x_j
        return inputs


class Collects(Simple):
    def propagate(self, edge_index, size=None, **kwargs):
        self.kept = self._collect({"x_j"}, edge_index, [None, None], kwargs)["x_j"]
        return self.kept * 2


class Decorated(Simple):
    @torch.enable_grad()
    def message(self, x_j):
        return x_j


@pytest.mark.parametrize("kind", [Aggregates, Updates, Collects, Decorated])
def test_other_methods_get_tensors(kind):
    assert fused(lambda: step(kind())) == 0


def test_a_message_may_change_the_edges():
    def message(self, x_j, edge_index):
        edge_index.numpy()[0] = 0
        return x_j

    assert fused(lambda: step(layer_with(message, False))[0][0]) == 1


def test_an_instance_may_have_its_own_message():
    def program():
        layer = Simple()
        layer.message = MethodType(keeps, layer)
        return step(layer)

    assert fused(program) == 0
    assert fused(lambda: step(Simple())) == 1


def test_a_subclass_meets_only_tensors():
    class Watching(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            assert all(issubclass(each, torch.Tensor) for each in types)
            return super().__torch_function__(function, types, args, kwargs)

    def program():
        x, edges = graph()
        weights = edge_weights().as_subclass(Watching)
        return Simple()(edges, x, weights, None, None).as_subclass(torch.Tensor)

    assert fused(program) == 0


def test_scores_of_edges_store_no_rows(monkeypatch):
    class Scores(MessagePassing):
        def forward(self, x, edges):
            return self.edge_updater(edges, x=x)

        def edge_update(self, x_i, x_j):
            return (x_i * x_j).sum(dim=-1)

    def program():
        leaf, edges = graph()
        x = leaf * 1
        scores = Scores()(x, edges)
        x.zero_()
        return with_gradients(scores, leaf)

    monkeypatch.setattr(_core, "gather", pytest.fail)
    assert compare(program) == {"gather": 2}


def test_dot_products_under_autocast():
    def program():
        x, edges = graph()
        with torch.autocast("cpu"):
            return layer_with(by_dot_product, True)(edges, x.float(), None, None, None)

    assert fused(program) == 1


def test_source_that_has_changed_is_not_trusted(tmp_path, monkeypatch):
    source = "def message(self, x_j):\n    {}\n    return x_j\n"
    (tmp_path / "edited.py").write_text(source.format("self.kept = x_j"))
    monkeypatch.syspath_prepend(tmp_path)
    message = importlib.import_module("edited").message
    (tmp_path / "edited.py").write_text(source.format("self.other = 0"))
    assert fused(lambda: step(layer_with(message, False))) == 0
