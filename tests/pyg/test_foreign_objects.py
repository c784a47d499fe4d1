"""An object of the user's own never meets a stand-in for `x_j`, however `message` reaches it."""

from types import MethodType

import numpy as np
import pytest
import torch
from alike import WIDTH, fused
from test_users_layers import Simple, layer_with, step
from torch_geometric import EdgeIndex, nn, utils


class Scale:
    def __mul__(self, other):
        return 2 * other if isinstance(other, torch.Tensor) else NotImplemented

    __add__ = __matmul__ = __mul__

    def __rmul__(self, other):
        return other.mul_(2)


class Strict(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, types, args=(), kwargs=None):
        assert all(issubclass(each, torch.Tensor) for each in types)
        with torch._C.DisableTorchFunctionSubclass():
            return function(*args, **kwargs or {})


class Gate(torch.nn.Module):
    def forward(self, w):
        return w.sigmoid().view(-1, 1)


SCALE = Scale()


def by_attribute(self, x_j):
    return self.scale * x_j


def by_global(self, x_j):
    return x_j * (SCALE + x_j)[:, :1]


def by_getattr(self, x_j):
    return getattr(self, "scale", 1) * x_j


def by_submodule(self, x_j):
    return self.holder.scale * x_j


def on_the_right(self, x_j):
    x_j * self.scale
    return x_j


def by_subclass(self, x_j):
    return self.strict * x_j


def by_cat(self, x_j):
    return x_j * torch.cat([self.strict, x_j])[1:, :1]


def by_inplace_module(self, x_j, x):
    self.tanh(x)
    return x_j


def by_numpy_number(self, x_j, w):
    return x_j * (self.number * x_j).sum(1, keepdim=True)


def after_users_module(self, x_j, w):
    return x_j * self.gate(w)


def before_pytorchs_module(self, x_j, w):
    return self.mlp(w.view(-1, 1)) * x_j


COUNTS = dict.fromkeys([by_attribute, by_global, by_getattr, by_submodule], 0)
COUNTS |= {on_the_right: 0, by_subclass: 0, by_cat: 0, by_numpy_number: 0}
COUNTS |= {by_inplace_module: 1, after_users_module: 1, before_pytorchs_module: 1}


@pytest.mark.parametrize("message", COUNTS, ids=lambda message: message.__name__)
def test_message(message):
    def program():
        layer = layer_with(message, False)
        layer.scale, layer.holder, layer.number = Scale(), torch.nn.Identity(), np.float64(2)
        layer.holder.scale = Scale()
        layer.strict = torch.ones(1, WIDTH).double().as_subclass(Strict)
        layer.tanh, layer.gate = torch.nn.Hardtanh(inplace=True), Gate()
        layer.mlp = torch.nn.Sequential(nn.MLP([1, 4, 1]), torch.nn.Linear(1, 1)).double()
        return step(layer)

    assert fused(program) == COUNTS[message]


def test_argument_closure_and_default():
    scale = Scale()

    class Passes(Simple):
        def forward(self, edges, x, *_):
            return self.propagate(edges, x=x, w=scale)

        def message(self, x_j, w):
            return w * x_j

    class Closes(Simple):
        def message(self, x_j):
            return scale * x_j

    def with_default(self, x_j, w, factor=scale):
        return factor * x_j

    layer = Simple()
    layer.message = MethodType(with_default, layer)
    assert fused(lambda: (step(Passes()), step(Closes()), step(layer))) == 0


def test_a_property_runs_once_and_may_write():
    class Doubles(Simple):
        @property
        def doubled(self):
            return self.x.mul_(2)

        def forward(self, edges, x, *_):
            self.x = x
            return self.propagate(edges, x=x)

        def message(self, x_j):
            _ = self.doubled
            return x_j

    assert fused(lambda: step(Doubles())) == 1


def test_a_replaced_scatter_gets_a_tensor(monkeypatch):
    def scatter(src, *args):
        assert type(src) is torch.Tensor
        return utils.scatter(src, *args)

    monkeypatch.setattr(nn.aggr.base, "scatter", scatter)
    assert fused(lambda: step(Simple())) == 0


def test_message_and_aggregate_gets_a_tensor():
    class Whole(Simple):
        SUPPORTS_FUSED_EDGE_INDEX = True
        propagate = nn.MessagePassing.propagate

        def _set_jittable_templates(self):
            pass

        def forward(self, edges, x, w, *_):
            return self.propagate(EdgeIndex(edges).sort_by("col")[0], x=x, w=w)

        def message_and_aggregate(self, edge_index, x_j):
            return x_j

    assert fused(lambda: step(Whole())) == 0
