"""Plans and the statistics by segment, under PyTorch's autograd and compiler."""

from math import inf, nan

import pytest
import torch
from plans import LAYOUTS, REDUCTIONS, inputs_for, plan_for
from torch import tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import tensift
import tensift.torch

pytestmark = pytest.mark.pytorch


def with_gradients(function, layout):
    inputs = [tensor(x, requires_grad=True) for x in inputs_for(layout)]
    result = function(*inputs)
    grad = torch.arange(result.numel()).view(result.shape).cos()
    return [result, *torch.autograd.grad(result, inputs, grad, materialize_grads=True)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_gradients_have_the_bits_of_the_lists(layout, reduce, is_weighted):
    def by(**lists):
        def function(data, weights):
            weights = weights if is_weighted else None
            return tensift.segment_reduce(data, weights=weights, reduce=reduce, fill=0, **lists)

        return with_gradients(function, layout)

    for convert in tensor, lambda x: x:
        assert_close(by(plan=plan_for(layout, convert)), by(**LAYOUTS[layout]), rtol=0, atol=0)


def attention(plan):
    def function(data, scores):
        shares = tensift.segment_softmax(scores, plan=plan)
        return tensift.segment_reduce(data, weights=shares, reduce="mean", plan=plan)

    return function


@pytest.mark.parametrize("layout", ["ids image", "ids indices skip", "offsets"])
@pytest.mark.parametrize("convert", [tensor, lambda x: x], ids=["tensors", "numpy"])
def test_compile_and_transforms(layout, convert):
    torch.compiler.reset()
    function = attention(plan_for(layout, convert))
    expected = with_gradients(function, layout)
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_close(with_gradients(compiled, layout), expected, rtol=0, atol=0)
    module = torch.nn.Module()
    module.forward = function
    program = torch.export.export(module, tuple(map(tensor, inputs_for(layout))))
    assert_close(with_gradients(program.module(), layout), expected, rtol=0, atol=0)
    mapped = lambda *x: torch.vmap(function)(*(each[None] for each in x))[0]  # noqa: E731
    assert_close(with_gradients(mapped, layout), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_call_sorts_or_waits(layout):
    class Watcher(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args, kwargs=None):
            if operator.namespace == "tensift":
                name = operator.name()
                assert torch.Tag.cudagraph_unsafe not in operator.tags, name
                assert not any(word in name for word in ("group_by", "scatter", "unique")), name
                assert "segment_reduce" not in name or args[1] is None
                seen.append(name)
            return operator(*args, **kwargs or {})

    seen, function = [], attention(plan_for(layout, tensor))
    with Watcher():
        with_gradients(function, layout)
    assert "tensift::planned_reduce.no_wait" in seen


def test_a_plan_on_another_device():
    plan = tensift.SegmentPlan(tensor([0, 0]))
    plan._lists = plan._lists._replace(offsets=plan._lists.offsets.to("meta"))
    with pytest.raises(ValueError, match=r"^segment_reduce: plan is refused: it is on the meta"):
        tensift.segment_reduce(torch.ones(2), plan=plan)


IDS, INDICES = tensor([2, 0, 2, 9, 0, 2, 0]), tensor([0, 1, 2, 3, 3, 4, 4])


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("skip_nan", [False, True])
@pytest.mark.parametrize("is_planned", [False, True])
def test_derivatives_of_the_statistics(reduce, skip_nan, is_planned):
    torch.manual_seed(0)
    inputs = [torch.randn(shape).double().requires_grad_() for shape in ((5, 2, 2), (7, 2), ())]
    holes = torch.zeros(5, 2, 2).double()
    holes[4, 0, 0] = holes[[1, 3, 4], 1, 1] = nan if skip_nan else 0
    lists = {"ids": IDS, "num_segments": 3, "indices": INDICES, "out_of_range": "skip"}
    lists = {"plan": tensift.SegmentPlan(**lists, num_rows=5)} if is_planned else lists
    options = {"reduce": reduce, "skip_nan": skip_nan, **lists}
    options |= {"correction": 1} if reduce in ("var", "std") else {}

    def function(data, weights, fill):
        return tensift.segment_reduce(data + holes, weights=weights, fill=fill, **options)

    assert gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(function, inputs, fast_mode=True)


def test_a_skipped_nan_has_no_gradient_and_spoils_no_other():
    data, weights = (tensor(x, requires_grad=True) for x in ([nan, 2, inf, 3], [5, 7, 0, nan]))
    tensift.segment_reduce(data, [0] * 4, weights=weights, skip_nan=True).backward()
    assert (data.grad.tolist(), weights.grad.tolist()) == ([0, 7, 0, 0], [0, 2, 0, 0])


@pytest.mark.parametrize("reduce", ["var", "std"])
def test_the_gradient_of_a_spread_far_from_zero_or_of_none(reduce):
    data = torch.cat([1e6 + torch.arange(1000.0) % 7, torch.ones(2)]).requires_grad_()
    tensift.segment_reduce(data, offsets=[0, 1000, 1002], reduce=reduce).sum().backward()
    exact = data.detach()[:1000].double().requires_grad_()
    getattr(exact, reduce)(correction=0).backward()
    assert_close(data.grad, torch.cat([exact.grad.float(), torch.zeros(2)]), rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("scale", [1e-30, 1e19, 8e37])
def test_the_gradient_of_a_deviation_does_not_depend_on_scale(scale):
    x, plain = (tensor([k, 2 * k, 4 * k], requires_grad=True) for k in (scale, 1.0))
    tensift.segment_reduce(x, offsets=[0, 3], reduce="std").backward()
    plain.std(correction=0).backward()
    assert_close(x.grad, plain.grad)


def test_positions_are_of_the_datas_framework():
    plan, data = tensift.SegmentPlan(tensor([1, 0])), tensor([1.0, 2.0]).numpy()
    positions = tensift.segment_reduce(data, plan=plan, reduce="max", return_positions=True)[1]
    assert type(positions) is type(data) and positions.tolist() == [1, 0]


def test_a_count_of_data_that_has_a_gradient():
    def count(x):
        return tensift.segment_reduce(x, IDS, 10, reduce="count", skip_nan=True)

    x = tensor([1, 2, nan, 4, 5, 6, 7], requires_grad=True)
    for function in count, torch.compile(count, fullgraph=True, backend="aot_eager"):
        assert_close(function(x), tensor([3, 0, 2, 0, 0, 0, 0, 0, 0, 1]))


def test_listed_weights_compile_with_a_plan():
    plan = tensift.SegmentPlan(tensor([1, 0]))

    def weighted(data):
        return tensift.segment_reduce(data, plan=plan, weights=[0.1, 0.5], dtype=torch.float32)

    compiled = torch.compile(weighted, backend="aot_eager", fullgraph=True)
    assert torch.equal(compiled(tensor([1.0, 3.0]).half()), tensor([1.5, 0.1]))


def test_a_plan_made_in_inference_mode_serves_for_training():
    with torch.inference_mode():
        plan = tensift.SegmentPlan(torch.tensor([1, 0, 1]), indices=[1, 1, 0], num_rows=2)
    data, weights = torch.ones(2, requires_grad=True), torch.ones(3, requires_grad=True)
    tensift.segment_reduce(data, weights=weights, plan=plan).sum().backward()
    assert (data.grad.tolist(), weights.grad.tolist()) == ([1, 2], [1, 1, 1])


def test_a_checkpoint_with_a_plan_loads_once_the_class_is_allowed(tmp_path):
    torch.save({"plan": tensift.SegmentPlan(torch.tensor([1, 0, 1]))}, tmp_path / "checkpoint")
    with torch.serialization.safe_globals([tensift.SegmentPlan]):
        plan = torch.load(tmp_path / "checkpoint")["plan"]
    assert tensift.segment_reduce(torch.ones(3), plan=plan).tolist() == [1, 2]
