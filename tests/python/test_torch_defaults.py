"""The corrected defaults under PyTorch's tracers, and the released ones in its operators."""

import pytest
import torch
from torch import tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torch_calls import SKIP

import tensift
import tensift.torch

pytestmark = pytest.mark.pytorch
released = torch.ops.tensift
PIXELS, IDS = tensor([200, 100], dtype=torch.uint8), tensor([1, 1])


def corrected(x, pixels):
    return (
        tensift.segment_reduce(pixels.to(torch.int16) * 150, IDS, 2),
        tensift.segment_reduce(pixels, IDS, 2, reduce="mean"),
        tensift.segment_reduce(pixels > 0, IDS, 2, dtype=int),
        tensift.segment_reduce(x, IDS, 2, reduce="prod"),
        tensift.take(x, tensor([0, -1]), **SKIP),
        tensift.take_along_axis(x, tensor([0, -1]), **SKIP),
    )


@pytest.mark.parametrize(
    "run",
    [
        lambda *inputs: corrected(*inputs),
        lambda *inputs: torch.compile(corrected, fullgraph=True, backend="aot_eager")(*inputs),
        lambda *inputs: [r[0] for r in torch.vmap(corrected)(*(x[None] for x in inputs))],
    ],
    ids=["eager", "compile", "vmap"],
)
def test_the_functions_are_corrected(run):
    x = tensor([2.0, 3.0], requires_grad=True)
    results = run(x, PIXELS)
    expected = [tensor([0, 45000]), tensor([0, 150]).double(), tensor([0, 2]), tensor([1.0, 6])]
    assert_close(list(results), [*expected, tensor([2.0, 0]), tensor([2.0, 0])])
    assert torch.autograd.grad(results[4].sum() + results[5].sum(), x)[0].tolist() == [2, 0]


def test_the_operators_keep_their_released_results():
    x = tensor([2.0, 3.0, 4.0], requires_grad=True)
    assert_close(released.segment_reduce(PIXELS, IDS, 2), [tensor([0, 44], dtype=torch.uint8)])
    assert released.segment_reduce(PIXELS.to("meta"), IDS.to("meta"), 2)[0].dtype == torch.uint8
    assert released.segment_reduce(PIXELS > 0, IDS, 2)[0].tolist() == [False, True]
    assert released.segment_reduce(x[:2], IDS, 2, reduce="mul")[0].tolist() == [0, 6]
    assert released.segment_reduce(x, offsets=tensor([0, 2]))[0].tolist() == [5]
    for take in released.take, released.take_along_axis:

        def call(x, take=take):
            return take(x, tensor([-1, -4, 3], dtype=torch.int8), 0, "skip")

        assert call(x).tolist() == torch.vmap(call)(x.expand(5, 3))[4].tolist() == [4, 0, 0]
        assert torch.autograd.grad(call(x).sum(), x)[0].tolist() == [0, 0, 1]


def test_a_compiled_call_refuses_short_offsets_and_counts_ids():
    def compiled(**options):
        torch.compiler.reset()
        return torch.compile(lambda x: tensift.segment_reduce(x, **options), backend="aot_eager")

    with pytest.raises(ValueError, match="ends before the 2 terms"):
        compiled(offsets=tensor([0, 1]))(torch.ones(2))
    assert compiled(ids=IDS)(torch.ones(2)).tolist() == [0, 2]
    out = torch.empty(2, dtype=torch.int16)
    assert compiled(ids=IDS, num_segments=2, out=out)(PIXELS).tolist() == [0, 300]


def test_a_whole_graph_needs_the_number_of_groups():
    compiled = torch.compile(lambda ids: tensift.group_by(ids), fullgraph=True, backend="aot_eager")
    with pytest.raises(RuntimeError, match="ids is traced, so give the number of segments"):
        compiled(IDS)


@pytest.mark.parametrize("reduce", ["add", "mean", "mul", "max"])
@pytest.mark.parametrize("weight_shape", [(2, 3), (2, 3, 1, 1), (2, 3, 2, 1)])
def test_gradients_over_a_label_image(reduce, weight_shape):
    def function(image, weights):
        labels = tensor([[0, 2, 2], [2, 0, 2]])
        return tensift.segment_reduce(image, labels, weights=weights, reduce=reduce)

    torch.manual_seed(0)
    inputs = [torch.randn(s).double().requires_grad_() for s in ((2, 3, 2, 2), weight_shape)]
    assert gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("reduce", ["add", "mean", "mul", "max"])
@pytest.mark.parametrize(
    ("data_type", "weight_type", "dtype"),
    [
        (torch.float32, torch.bfloat16, None),
        (torch.bfloat16, torch.float64, torch.float64),
        (torch.float64, torch.float64, torch.float16),
        (torch.float16, torch.bfloat16, None),
        (torch.int32, torch.float32, torch.float64),
    ],
)
def test_gradients_through_a_change_of_type(data_type, weight_type, dtype, reduce):
    def gradients(data, weights, dtype):
        leaves = [x.requires_grad_() for x in (data, weights) if x.is_floating_point()]
        result = tensift.segment_reduce(data, IDS, weights=weights, reduce=reduce, dtype=dtype)
        return [g.tolist() for g in torch.autograd.grad(result.sum(), leaves)]

    data, weights = tensor([[1, 8], [3, 2]]), tensor([0.5, 1.5])
    if reduce == "max" and dtype == torch.float16:
        dtype = None
    actual = gradients(data.to(data_type), weights.to(weight_type, copy=True), dtype)
    assert actual == gradients(data.double(), weights.double(), None)[-len(actual) :]


def test_a_tracer_before_dispatch_sees_the_call():
    traced = make_fx(lambda x: tensift.gather(x, IDS), pre_dispatch=True)(torch.zeros(2))
    assert traced(tensor([3.0, 4.0])).tolist() == [4, 4]


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
@pytest.mark.parametrize(("start", "kept"), [(0, 0), (10, 0), (10, 8), (0, 399_992)])
def test_a_tensor_whose_storage_has_shrunk_is_refused(dtype, start, kept):
    view = torch.ones(100_000, dtype=dtype)[start:]
    view.untyped_storage().resize_(kept)
    if kept and torch.__version__ < "2.14":
        pytest.skip("only a freed storage is noticed")
    with pytest.raises(ValueError, match=f"x needs .* its storage has been resized to {kept}"):
        tensift.count_nonzero(view)
