"""Gradients in eager code: against finite differences, and by the rules where those cannot tell."""

import contextlib
import gc
import inspect
import itertools
import random
import weakref
from fractions import Fraction
from math import inf, nan, prod

import numpy as np
import pytest
import torch
from calls import MAKERS
from draws import Draws
from torch import tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.utils._python_dispatch import TorchDispatchMode
from torch_calls import CALLS, MASK, SKIP, by_name, flat, sample

import tensift
from tensift._operators import OPERATORS
from tensift._torch_ops import arrays

pytestmark = pytest.mark.pytorch

REDUCTIONS = [None, "add", "mul", "min", "max", "mean"]
# For a base of MASK's shape. Each repeats a cell, misses one, and has an index of -1 and one of 9.
ADDRESSES = {
    "scatter": ([[2, -1], [9, 2]], {"axis": -1}),
    "scatter_nd": ([[0], [9], [0], [-1], [0]], {}),
    "scatter_nd batch": ([[[0], [0]], [[9], [1]], [[-1], [2]], [[1], [1]]], {"batch_dims": 1}),
    "scatter_nd whole": (torch.zeros(2, 0, dtype=torch.int64), {}),
    "scatter_elements": ([[0, 9], [0, -1], [0, 3]], {}),
}


def leaf(values, dtype=torch.float64):
    return tensor(values, dtype=dtype, requires_grad=True)


def gradients(result, *inputs):
    """The result's elements have the gradients 1, 2, 3 and so on."""
    weights = torch.arange(1, result.numel() + 1).view(result.shape).to(result.dtype)
    return [grad.tolist() for grad in torch.autograd.grad(result, inputs, weights)]


@pytest.mark.parametrize("name", CALLS)
def test_every_function(name):
    x = sample()
    with torch.no_grad():
        expected = flat(CALLS[name](x))
    results = flat(CALLS[name](x))
    torch.testing.assert_close(results, expected, rtol=0, atol=0)
    assert [r.requires_grad for r in results] == [r.is_floating_point() for r in results]
    if results[0].requires_grad:
        assert gradcheck(lambda x: flat(CALLS[name](x))[0], x)
        assert gradgradcheck(lambda x: flat(CALLS[name](x))[0], x, fast_mode=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: tensift.top_k(x, 2).values,
        lambda x: tensift.segment_reduce(x, tensor([0, 2, 0, 2]), 3, reduce="max"),
        lambda x: tensift.compress(tensor([1, 0, 1]), x, 0, size=3)[0],
    ],
)
def test_a_gpus_way_with_distinct_cells_keeps_the_bits(call, dtype, monkeypatch):
    x = sample().detach().to(dtype).requires_grad_()
    values = tensor([-0.0, torch.finfo(dtype).tiny / 4, -inf, -1.5], dtype=dtype)
    grad = values.repeat(9)[: call(x).numel()].view_as(call(x))
    (expected,) = torch.autograd.grad(call(x), x, grad)
    monkeypatch.setattr(arrays, "_SORTING_DEVICES", ("cpu",))
    (found,) = torch.autograd.grad(call(x), x, grad)
    assert (found.dtype, found.numpy().tobytes()) == (dtype, expected.numpy().tobytes())


class Index:
    def __index__(self):
        return 1


def test_an_axis_may_be_any_integer():
    x = leaf([[1, 2], [3, 4]])
    assert gradients(tensift.take_along_axis(x, tensor([[1]]), Index()), x) == [[[0, 1], [0, 2]]]


@pytest.mark.parametrize("array", [np.array, tensor])
def test_options_may_change_before_the_backward_pass(array):
    x, axis, wraps = leaf([[1, 2], [3, 4]]), array(1), array(True)
    result = tensift.gather(x, tensor([-1, -1]), axis, wrap_negative=wraps)
    axis[...], wraps[...] = 0, False
    assert gradients(result, x) == [[[0, 3], [0, 7]]]


def generated_call(name, number):
    """The call as a function of its data, which is replaced by values that have no ties."""
    function = getattr(tensift, name)
    args, options = MAKERS[name](Draws(random.Random(f"{name} {number}").randint))
    given = inspect.signature(function).bind(*args, **options).arguments
    given = {
        key: value for key, value in given.items() if key not in ("fill", "inplace", "out", "dtype")
    }
    names = [key for key in ("x", "data", "values", "base", "updates", "weights") if key in given]
    inputs = [torch.rand(np.shape(given[key]), dtype=torch.float64) + 0.5 for key in names]
    if "pad" in given:
        given["pad"] = 0

    def call(*inputs):
        result = flat(by_name(name, given | dict(zip(names, inputs, strict=True))))[0]
        return result.exp() if given.get("log") else result  # -inf has no finite differences

    return call, [x.requires_grad_() for x in inputs]


@pytest.mark.parametrize("name", [name for name in MAKERS if OPERATORS[name].gradient])
@np.errstate(all="ignore")
def test_generated_calls(name):
    """So an option that a gradient ignores is caught, once calls.py draws it."""
    torch.manual_seed(0)
    checked = 0
    for number in range(40):
        call, inputs = generated_call(name, number)
        if not all(x.numel() for x in inputs):
            continue  # gradcheck refuses the strides of some empty tensors
        with contextlib.suppress(IndexError, ValueError):
            checked += gradcheck(call, inputs, eps=1e-9, atol=1e-4, fast_mode=True)
    assert checked > 10


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("include_base", [False, True])
@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("address", ADDRESSES)
def test_scatters(address, reduce, include_base, inplace):
    name, (indices, options) = address.split()[0], ADDRESSES[address]
    options = options | SKIP | {"wrap_negative": inplace}
    gather = getattr(tensift, name.replace("scatter", "gather"))
    torch.manual_seed(1)
    updates = torch.randn_like(gather(MASK.double(), indices, **options), requires_grad=True)
    options |= {"reduce": reduce, "include_base": include_base, "inplace": inplace}

    def scatter(base, updates):
        return getattr(tensift, name)(base=base * 1, indices=indices, updates=updates, **options)

    assert gradcheck(scatter, (sample(), updates))
    assert gradgradcheck(scatter, (sample(), updates), fast_mode=True)


@pytest.mark.parametrize("include_base", [None, False, True])
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_scatters_onto_zeros(reduce, include_base):
    options = {"reduce": reduce, "include_base": include_base}
    assert gradcheck(lambda x: tensift.scatter_nd(MASK[:, :1], x, (3, 3), **options), sample())


@pytest.mark.parametrize("include_base", [False, True])
def test_zeros_in_a_product(include_base):
    def product(base, updates):
        cells = [0, 0, 1, 1, 1, 2, 2, 3, 4, 4, 4]
        return tensift.scatter(base, cells, updates, reduce="mul", include_base=include_base)

    inputs = leaf([2, 3, 0, 5, 2, 0]), leaf([0, 3, 0, 0, 2, 4, 5, 0, 0, 0, 0])
    assert gradcheck(product, inputs)
    assert gradgradcheck(product, inputs)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_products_that_overflow_underflow_or_are_not_finite(dtype):
    """A cell for every four of these terms. The first is the base."""
    terms = [-2.0, 0.0, 2.0**-100, 2.0**100, inf, -inf, nan]
    rows = list(itertools.product(terms, repeat=4))
    expected = [[prod(row[:i] + row[i + 1 :]) for i in range(4)] for row in rows]
    x = leaf(rows, dtype)
    first = torch.zeros(3, dtype=torch.int64)
    tensift.scatter(x[:, :1], first, x[:, 1:], 1, reduce="mul").sum().backward()
    expected = tensor(expected, dtype=torch.float64).to(dtype)
    torch.testing.assert_close(x.grad, expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    "terms",
    [
        [2.0**-600, 2.0**600, 2.0**600, 2.0**-600],
        [2.0**600, 2.0**-600, 2.0**-600, 2.0**600],
        [2.0**-600, 2.0**-600, 3.0],
        [2.0**600, 2.0**600],
        [0.0, 2.0**600, 2.0**600, 0.0],
        [2.0**-600, 2.0**600, 0.0, 2.0**600],
    ],
)
def test_float64_products_near_the_ends_of_its_range(terms):
    """The first term is the base. Each gradient that fits float64 is exact."""
    x = leaf(terms)
    tensift.scatter(x[:1], [0] * (len(terms) - 1), x[1:], reduce="mul").backward()
    for i, found in enumerate(x.grad.tolist()):
        exact = prod(map(Fraction, terms[:i] + terms[i + 1 :]))
        assert found == exact or not 2.0**-1022 < exact < 2.0**1023


@pytest.mark.parametrize("reduce", [*REDUCTIONS, "sum", "prod"])
@pytest.mark.parametrize("shape", [(), (3,), (3, 1), (1, 1, 3, 3)])
def test_updates_that_are_broadcast_and_cast(shape, reduce):
    def scatter(updates):
        return tensift.scatter(sample(), [2, 9, 2], updates, reduce=reduce, **SKIP)

    updates = torch.rand(shape, requires_grad=True)
    whole = updates.double().expand(1, 1, 3, 3)[0, 0].contiguous()
    assert gradients(scatter(updates), updates) == gradients(scatter(whole), updates)


def test_updates_may_be_a_number():
    base = leaf([1, 2, 3])
    for number in (2, 2.0, np.float32(2), tensor(2, dtype=torch.int8)):
        result = tensift.scatter(base, [0, 2, 0], number, reduce="prod")
        assert (result.tolist(), gradients(result, base)) == ([4, 2, 6], [[4, 2, 6]])


@pytest.mark.parametrize(
    "call",
    [
        lambda z: tensift.scatter(z, [1, 1, 3], z[1:] * 1j, reduce="add"),
        lambda z: tensift.scatter(z, [1, 1, 3], z[:3].real, reduce="mean"),
        lambda z: tensift.cond_take(z, z * MASK)[0],
        lambda z: tensift.masked_select(z, z * MASK),
        lambda z: tensift.unique(z.conj(), size=14, fill=z[0, 0])[0],
        lambda z: tensift.take(z, [[1, -1], [1, 30]], fill=2j, **SKIP),
    ],
)
def test_complex_numbers(call):
    z = torch.complex(sample(0), sample(1))
    assert gradcheck(call, z, check_forward_ad=True, fast_mode=True)


@pytest.mark.parametrize("shapes", [((4, 3), (4, 5)), ((4, 3), (1, 2)), ((1, 3), (4, 2))])
def test_take_along_axis_is_pytorchs(shapes):
    x, indices = torch.rand(shapes[0], requires_grad=True), torch.randint(3, shapes[1])
    expected = gradients(torch.take_along_dim(x, indices, 1), x)
    assert gradients(tensift.take_along_axis(x, indices - 3), x) == expected


def test_top_k_goes_to_the_elements_that_it_chose():
    x = leaf([1, 5, nan, 1, 5])
    assert gradients(tensift.top_k(x, 3).values, x) == [[3, 1, 0, 0, 2]]


def test_sort_goes_to_where_each_element_was():
    x = leaf([5, nan, 1, 5])
    assert gradients(tensift.sort(x), x) == [[2, 4, 1, 3]]


def test_out_is_refused_while_a_gradient_is_recorded():
    x, out = leaf([1, 2]), torch.zeros(1, dtype=torch.float64)
    for data, target in ((x, out), (x.detach(), leaf([0]) * 1)):
        with pytest.raises(ValueError, match=r"^gather: out .* gradient"):
            tensift.gather(data, [1], out=target)
    assert out.tolist() == [0]
    with torch.no_grad():
        assert tensift.gather(x, [1], out=out).tolist() == out.tolist() == [2]


@pytest.mark.parametrize("skipped", [nan, inf, 0])
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_skipped_update_has_no_gradient(reduce, skipped):
    updates = leaf([skipped, 2])
    result = tensift.scatter_nd([[-1], [0]], updates, [1], reduce=reduce, **SKIP)
    assert gradients(result, updates) == [[0, 1]]


@pytest.mark.parametrize(
    ("reduce", "include_base", "expected"),
    [
        (None, True, [[0, 0, 0, 0, 5], [0, 1, 0, 2, 0, 0, 3, 4]]),
        ("max", True, [[1, 0, 0, 4, 5], [0, 0, 2, 0, 0, 3, 0, 0]]),
        ("max", False, [[0, 0, 0, 0, 5], [1, 0, 2, 0, 0, 3, 0, 4]]),
        ("min", True, [[1, 2, 0, 4, 5], [0, 0, 0, 0, 0, 3, 0, 0]]),
    ],
)
def test_one_winner_takes_all_of_a_tie(reduce, include_base, expected):
    base, updates = leaf([0, 1, 1, nan, 1]), leaf([-0.0, 0, 5, 5, 9, nan, nan, nan])
    cells = [0, 0, 1, 1, 2, 2, 2, 3]
    result = tensift.scatter(base, cells, updates, reduce=reduce, include_base=include_base)
    assert gradients(result, base, updates) == expected


@pytest.mark.parametrize("flags", [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [2, 1, 0, 3, 0, 0]),
        ({"equal_nan": False}, [2, 1, 0, 3, 4, 0]),
        ({"order": "first", "size": 2}, [1, 2, 0, 0, 0, 0]),
        ({"order": "consecutive", "size": 9, "index_dtype": "int32"}, [1, 2, 0, 3, 0, 4]),
        ({"where": [False, False, True, True, True, True]}, [0, 0, 1, 3, 0, 2]),
    ],
)
def test_unique_goes_to_the_first_occurrence(options, expected, flags):
    x = leaf([5, 2, 2, nan, nan, 5])
    assert gradients(flat(tensift.unique(x, *flags, **options))[0], x) == [expected]


def test_rows_and_segments_go_to_the_first_occurrence():
    x, pads, pad = leaf([[4, 4, 7], [1, 1, 1]]), leaf([0, 0]), leaf(0, torch.float32)
    expected = [[1, 0, 2], [4, 0, 0]]
    assert gradients(tensift.unique_with_pad(x, pads)[0], x, pads) == [expected, [3, 11]]
    assert gradients(tensift.unique_with_pad(x, pad)[0], x, pad) == [expected, 14]
    assert gradients(tensift.unique(x, axis=1), x) == [[[1, 0, 2], [3, 0, 4]]]
    values = tensift.unique_segments(x.ravel(), [1, 4, 6], size=5, fill=pad)[0]
    assert gradients(values, x, pad) == [[[0, 1, 2], [3, 4, 0]], 5]


@pytest.mark.parametrize("dtype", [torch.complex64, torch.bfloat16, torch.float8_e4m3fn])
def test_types_that_are_moved(dtype):
    x = tensor([1, 2, 3]).to(dtype).requires_grad_()
    assert gradients(tensift.gather(x, [2, 0, 2]), x) == [[2, 0, 4]]
    assert gradients(tensift.scatter(x, [1], [4]), x) == [[1, 0, 3]]


def test_gradients_that_come_in_lazy_or_sparse():
    x = leaf([[1], [2]])
    assert gradients(tensift.gather(x, [1, 1]).sgn(), x) == [[[0], [0]]]
    rows = torch.nn.functional.embedding(tensor([0, 0]), tensift.gather(x, [1, 0]), sparse=True)
    assert gradients(rows, x) == [[[0], [3]]]


def test_16_bit_gradients_are_summed_in_float32():
    x = leaf([1], torch.float16)
    tensift.gather(x, [0] * 4096).backward(torch.ones(4096, dtype=x.dtype))
    assert x.grad.tolist() == [4096]


@pytest.mark.parametrize("shape", [(), (0,), (2, 0)])
def test_scalar_and_empty_data(shape):
    x = torch.ones(shape, requires_grad=True)
    for result in (tensift.cond_take(x, x)[0], tensift.masked_select(x, x), tensift.unique(x)):
        assert gradients(result, x) == [x.tolist()]


def test_the_highest_rank():
    base, updates = (torch.ones((1,) * 32, requires_grad=True) for _ in range(2))
    tensift.scatter(base, [0], updates).sum().backward()
    assert (base.grad.item(), updates.grad.item()) == (0, 1)


def test_other_arguments_may_be_of_any_kind():
    x = leaf([1, 2, 3])
    backwards = np.array([0, 2], ">u2")[::-1]
    assert gradients(tensift.gather(x, backwards, np.int8(0), fill=np.float16(1)), x) == [[2, 0, 1]]
    for indices in (b"\2\0", np.array([2, 0]).__dlpack__(), memoryview(np.array([2, 0]))):
        assert gradients(tensift.gather(x, indices), x) == [[2, 0, 1]]
    assert gradients(tensift.gather(x, []), x) == [[0, 0, 0]]
    mask = np.array([2**63, 2**63 + 1, 0], np.uint64)
    assert gradients(tensift.cond_take(x, mask, "eq", 2**63 + 1)[0], x) == [[0, 1, 0]]
    assert gradients(tensift.cond_take(x, mask, "lt", 2**70)[0], x) == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"size": 1.5}, TypeError),
        ({"size": -1}, ValueError),
        ({"size": 2**70}, ValueError),
        ({"eps": "1"}, TypeError),
        ({"mode": 3}, ValueError),
        ({"mode": "=="}, ValueError),
        ({"value": "1"}, TypeError),
        ({"index_dtype": "int8"}, TypeError),
    ],
)
def test_errors_are_of_the_usual_kinds(options, error):
    with pytest.raises(error, match=f"^cond_take: {next(iter(options))}"):
        tensift.cond_take(sample(), MASK, **options)


def test_a_refused_in_place_call_changes_nothing():
    weights = leaf([1, 2])
    with pytest.raises(RuntimeError, match="leaf Variable"):
        tensift.scatter(weights, [0], [5], inplace=True)
    base = weights * 1
    with pytest.raises(IndexError):
        tensift.scatter(base, [0, 2], [5, 5], inplace=True)
    assert weights.tolist() == base.tolist() == [1, 2]
    assert gradients(base, weights) == [[1, 2]]


def test_in_place_gives_a_plain_base_its_history():
    base, updates = torch.zeros(3, dtype=torch.float64), leaf([7])
    assert tensift.scatter(base, [2], updates, inplace=True) is base
    assert gradients(base, updates) == [[3]]


def test_only_what_the_gradient_reads_must_stay_unchanged():
    x, indices = leaf([1, 2]), tensor([1])
    table = x * 1
    rows = tensift.gather(table, indices)
    table.zero_()
    rows.sum().backward(retain_graph=True)
    assert x.grad.tolist() == [0, 1]
    indices.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        rows.sum().backward()


@pytest.mark.parametrize("name", ["cond_take", "unique", "scatter_elements"])
def test_results_are_freed_without_the_collector(name):
    gc.disable()
    try:
        result = weakref.ref(flat(CALLS[name](sample()))[0])
        assert result() is None
    finally:
        gc.enable()


def in_inference_mode(work):
    with torch.inference_mode(), torch.enable_grad():
        return work()


def inside_a_dispatch_mode(work):
    class Mode(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args, kwargs=None):
            self.results = work()
            return operator(*args, **kwargs or {})

    with Mode() as mode:
        torch.ones(1)
    return mode.results


def below_autograd(work):
    with torch._C._AutoDispatchBelowAutograd():
        return work()


@pytest.mark.parametrize("context", [in_inference_mode, inside_a_dispatch_mode, below_autograd])
@pytest.mark.parametrize("name", CALLS)
def test_values_where_gradients_are_on_but_autograd_is_skipped(name, context):
    x = sample()
    results = flat(context(lambda: CALLS[name](x)))
    torch.testing.assert_close(results, flat(CALLS[name](x.detach())), rtol=0, atol=0)
    assert not any(result.requires_grad for result in results)


@pytest.mark.parametrize("context", [in_inference_mode, inside_a_dispatch_mode, below_autograd])
def test_any_argument_may_require_a_gradient_where_autograd_is_skipped(context):
    base, fill, updates = leaf([1, 2]), leaf(7), leaf([5])
    assert context(lambda: tensift.gather(base, [1, 2], fill=fill, **SKIP)).tolist() == [2, 7]
    assert context(lambda: tensift.scatter(base, [0], updates, inplace=True)).tolist() == [5, 2]


def test_a_subclass_whose_dispatch_is_switched_off_gives_its_values():
    class Passive(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, operator, types, args, kwargs=None):
            with torch._C._DisableTorchDispatch():
                return operator(*args, **kwargs or {})

    x = torch.Tensor._make_subclass(Passive, tensor([4, 5]))
    assert tensift.gather(x, [1]).tolist() == [5]
    with torch._C._DisableTorchDispatch():
        assert tensift.gather(x, [0]).tolist() == [4]
        with pytest.raises((TypeError, ValueError), match=r"^gather: data "):
            tensift.gather(torch.Tensor._make_wrapper_subclass(Passive, [2]), [0])
