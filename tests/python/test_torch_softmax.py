"""The derivatives of segment_softmax, against those of PyTorch's own softmax."""

from math import inf

import pytest
import torch
from softmax_cases import IDS, KEPT, WAYS, by_segment
from torch import func, tensor
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import tensift
import tensift.torch

pytestmark = [pytest.mark.pytorch, pytest.mark.parametrize("log", [False, True])]


def sample(*shape, dtype=torch.float64):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0)).to(dtype)


def pair(way, log):
    theirs = torch.log_softmax if log else torch.softmax
    return lambda x: WAYS[way](tensor, x, log)[KEPT], lambda x: by_segment(torch, theirs, x)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "modes", ["rev", "fwd", "rev rev", "fwd rev", "rev fwd", "fwd fwd", "rev fwd rev"]
)
def test_derivatives(modes, way, log):
    def derivative(softmax):
        def function(x):
            return softmax(x).sin()[1:4, 0]

        for mode in modes.split():
            function = getattr(func, f"jac{mode}")(function)
        return function(sample(7, 2))

    assert_close(*map(derivative, pair(way, log)))


@pytest.mark.parametrize("way", WAYS)
def test_eager_derivatives(way, log):
    inputs = [sample(7, 2).requires_grad_()]
    assert torch.autograd.gradcheck(pair(way, log)[0], inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(pair(way, log)[0], inputs, check_fwd_over_rev=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_floats(dtype, log):
    def gradients(softmax, x):
        (first,) = torch.autograd.grad(softmax(x).sin().sum(), x, create_graph=True)
        return first, *torch.autograd.grad(first[:4].sum(), x)

    ours, theirs = pair("order", log)
    x = sample(7, 2, dtype=dtype).requires_grad_()
    assert_close(
        gradients(ours, x), gradients(lambda x: theirs(x.double()), x), atol=0.03, rtol=0.03
    )


def test_masked_terms_pass_on_no_nan(log):
    """The entropy's gradient is NaN at each of them."""

    def gradients(x, ids):
        x.requires_grad_()
        result = tensift.segment_softmax(x, ids, 2, log=log, out_of_range="skip")
        entropy = (result.exp() * result if log else result * result.log()).nansum()
        return torch.autograd.grad(entropy, x)[0]

    found = gradients(tensor([1, 2, -inf, -inf, 5]), [0, 0, 0, 1, -1])
    assert found.tolist() == [*gradients(tensor([1.0, 2]), [0, 0]).tolist(), 0, 0, 0]


def test_vmap(log):
    def softmax(x, ids):
        return tensift.segment_softmax(x, ids, 4, log=log, out_of_range="skip")

    x, ids = sample(3, 7, 2), torch.stack([tensor(IDS).roll(i) for i in range(3)])
    assert_close(func.vmap(softmax)(x, ids), torch.stack(list(map(softmax, x, ids))))
    shared = func.vmap(softmax, (0, None))
    assert_close(shared(x, ids[0]), torch.stack([softmax(item, ids[0]) for item in x]))
    with pytest.raises(ValueError, match="ids has shape"):
        shared(x[..., 0], ids.T)


def test_no_derivative_by_order_sorts_or_waits(log):
    calls = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "tensift":
                assert torch.Tag.cudagraph_unsafe not in operator.tags
                calls.add(operator.overloadpacket.__name__)
            return operator(*args, **kwargs or {})

    with Watch():
        x = sample(7, 2).requires_grad_()
        result = pair("order", log)[0](x)
        for _ in range(3):
            (result,) = torch.autograd.grad(result.sin().sum(), x, create_graph=True)
    assert calls == {"planned_softmax", "softmax_gradient"}
