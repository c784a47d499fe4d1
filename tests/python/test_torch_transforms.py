"""vmap, forward mode and torch.func, against loops and against plain backward mode."""

import inspect
import random

import numpy as np
import pytest
import torch
from calls import MAKERS
from draws import Draws
from placement import InTorch
from torch import func, tensor
from torch.autograd import forward_ad, functional
from torch.testing import assert_close
from torch.utils._pytree import tree_map_only
from torch_calls import CALLS, MASK, SIZED, SKIP, by_name, flat, sample

import tensift
import tensift.torch
from tensift import _core

pytestmark = pytest.mark.pytorch

NO_GRADIENT = (
    *("nonzero", "argwhere", "count_nonzero", "set_size", "index_of", "isin", "group_by"),
    *("argsort", "searchsorted"),
)
DIFFERENTIABLE = [name for name in CALLS if name.split()[0] not in NO_GRADIENT]
OWN_LENGTH = [*SIZED, "unique_all", "unique_counts", "unique_inverse", "unique_values"]


def samples(count=3):
    return torch.stack([sample(seed, requires_grad=False) for seed in range(count)])


def looped(function, *batches):
    results = [flat(function(*item)) for item in zip(*batches, strict=True)]
    return [torch.stack(result) for result in zip(*results, strict=True)]


def curved(name):
    """A number whose second derivatives go through the operator both ways."""
    return lambda x: flat(CALLS[name](x.sinh()))[0].sin().sum()


@pytest.fixture
def kernel_calls(monkeypatch):
    calls = []
    for name, kernel in _core.kernels.items():

        def counted(name=name, kernel=kernel, **given):
            calls.append(name)
            return kernel(**given)

        monkeypatch.setitem(_core.kernels, name, counted)
    return calls


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_first_derivatives(name):
    def function(x):
        return flat(CALLS[name](x))[0]

    x, tangent = samples(2)
    expected = functional.jacobian(function, x)
    assert_close(func.jacrev(function)(x), expected)
    assert_close(func.jacfwd(function)(x), expected)
    for strategy in ("reverse-mode", "forward-mode"):
        assert_close(functional.jacobian(function, x, vectorize=True, strategy=strategy), expected)
    with forward_ad.dual_level(), torch.no_grad():
        pushed = forward_ad.unpack_dual(function(forward_ad.make_dual(x, tangent))).tangent
    assert_close(pushed, (expected * tangent).sum((-2, -1)))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_second_derivatives_in_every_order(name):
    x = sample(requires_grad=False)
    expected = functional.hessian(curved(name), x)
    for outer in (func.jacrev, func.jacfwd):
        for inner in (func.jacrev, func.jacfwd):
            assert_close(outer(inner(curved(name)))(x), expected)
    strategy = {"vectorize": True, "outer_jacobian_strategy": "forward-mode"}
    assert_close(functional.hessian(curved(name), x, **strategy), expected)


@pytest.mark.parametrize("name", [name for name in CALLS if name not in OWN_LENGTH])
def test_vmap(name):
    xs = samples(4)
    expected = looped(CALLS[name], xs)
    assert_close(flat(torch.vmap(CALLS[name], 2)(xs.movedim(0, 2))), expected)
    nested = torch.vmap(torch.vmap(CALLS[name]))(xs.unflatten(0, (2, 2)))
    assert_close([result.flatten(0, 1) for result in flat(nested)], expected)
    if name in DIFFERENTIABLE:
        (gradients,) = looped(lambda x: functional.vjp(curved(name), x)[1], xs)
        assert_close(torch.vmap(func.grad(curved(name)))(xs), gradients)
        torch.vmap(curved(name))(xs.requires_grad_()).sum().backward()
        assert_close(xs.grad, gradients)


@pytest.mark.parametrize("name", OWN_LENGTH)
def test_vmap_refuses_lengths_that_depend_on_the_item(name):
    with pytest.raises(RuntimeError, match=rf"^{name}: under vmap.* with a size"):
        torch.vmap(CALLS[name])(samples())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bool])
@pytest.mark.parametrize("name", ["ids", "indices"])
def test_vmap_does_not_round_ids(name, dtype):
    def reduce(numbers):
        lists = {"ids": tensor([0, 1]), "indices": tensor([0, 1]), name: numbers}
        return tensift.segment_reduce(torch.ones(2), num_segments=2, **lists)

    with pytest.raises(TypeError, match=f"{name} has type .*, but must be an integer"):
        torch.vmap(reduce)(torch.ones(3, 2, dtype=dtype))


@pytest.mark.parametrize("name", MAKERS)
@np.errstate(all="ignore")
def test_vmap_of_generated_calls(name):
    """Any of the arrays may have the batch. The second item is the first, reversed."""
    function, checked = getattr(tensift, name), 0
    for number in range(40):
        draw = random.Random(f"{name} {number}")
        call = tree_map_only(np.ndarray, InTorch("cpu").place, MAKERS[name](Draws(draw.randint)))
        given = inspect.signature(function).bind(*call[0], **call[1]).arguments
        given = {key: value for key, value in given.items() if key not in ("inplace", "out")}
        arrays = [key for key, value in given.items() if isinstance(value, torch.Tensor)]
        names = draw.sample(arrays, draw.randint(1, len(arrays)))

        def run(*items, given=given, names=names):
            return by_name(name, given | dict(zip(names, items, strict=True)))

        stacks = [with_reverse(given[key]) for key in names]
        try:
            expected = looped(run, *stacks)
        except (IndexError, ValueError) as error:
            with pytest.raises((type(error), RuntimeError)):
                torch.vmap(run)(*stacks)
            continue
        except RuntimeError:  # the items' lengths differ
            expected = None
        try:
            actual = flat(torch.vmap(run)(*stacks))
        except RuntimeError as error:
            if "with a size" not in str(error) or "size" in given:
                raise
            continue
        assert [(r.dtype, r.shape, str(r.tolist())) for r in actual] == [
            (r.dtype, r.shape, str(r.tolist())) for r in expected
        ]
        checked += 1
    assert checked > 3 or name in OWN_LENGTH[-4:]


def with_reverse(x):
    order = torch.arange(x.numel()).view(x.shape)
    return tensift.take(x, torch.stack([order, x.numel() - 1 - order]))


IDS = tensor([[0, 2, 2, 1], [1, 1, 3, 0], [3, 3, 3, 2]])
ONE_CALL = {
    "gather": lambda x, i: tensift.gather(x, i),
    "gather of one table": lambda x, i: tensift.gather(MASK, i),
    "gather_nd": lambda x, i: tensift.gather_nd(x, i[:, None]),
    "gather_elements": lambda x, i: tensift.gather_elements(x, i[:, None]),
    "take": lambda x, i: tensift.take(x, i - 2),
    "take_along_axis": lambda x, i: tensift.take_along_axis(x, i[:, None], 0),
    "scatter": lambda x, i: tensift.scatter(x.T, i, x.T, 1, reduce="mul"),
    "scatter_nd": lambda x, i: tensift.scatter_nd(i[:, None], x, (4, 3), reduce="max"),
    "scatter_elements": lambda x, i: tensift.scatter_elements(x, i[:, None], x[0, 0]),
    "nonzero": lambda x, i: tensift.nonzero(i, size=3),
    "count_nonzero": lambda x, i: tensift.count_nonzero(i),
    "cond_take": lambda x, i: tensift.cond_take(x, x, "gt", size=3),
    "masked_select": lambda x, i: tensift.masked_select(x, x > 0, size=3),
    "masked_select by one mask": lambda x, i: tensift.masked_select(x, MASK),
    "compress by one condition": lambda x, i: tensift.compress(MASK[0], x, 1),
    "sort": lambda x, i: tensift.sort(x, axis=0),
    "argsort": lambda x, i: tensift.argsort(x, descending=True),
    "searchsorted": lambda x, i: tensift.searchsorted(torch.arange(-1, 2), x),
    "top_k": lambda x, i: tensift.top_k(x, 2),
    "unique_with_pad": lambda x, i: tensift.unique_with_pad(i, i[0]),
    "isin": lambda x, i: tensift.isin(i, [2, 3]),
    "segment_reduce": lambda x, i: tensift.segment_reduce(x, offsets=[0, 3, 4], weights=x[:, 0]),
    "segment_reduce by ids": lambda x, i: tensift.segment_reduce(
        x, i, 3, indices=i.flip(0), reduce="min", return_positions=True, **SKIP
    ),
}


@pytest.mark.parametrize("name", ONE_CALL)
def test_a_batch_is_one_call(name, kernel_calls):
    actual = flat(torch.vmap(ONE_CALL[name])(samples(), IDS))
    assert len(kernel_calls) == 1
    assert_close(actual, looped(ONE_CALL[name], samples(), IDS))


def test_a_vectorized_jacobian_is_one_call_each_way(kernel_calls):
    functional.jacobian(lambda x: tensift.gather(x, IDS.tolist()), sample(), vectorize=True)
    assert kernel_calls == ["gather", "scatter"]


def test_an_empty_batch():
    values, total = torch.vmap(lambda x: tensift.unique(x, size=2))(torch.ones(0, 5))
    assert (values.shape, total.shape) == ((0, 2), (0,))
    assert torch.vmap(ONE_CALL["take"])(samples()[:0], IDS[:0]).shape == (0, 4)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, i: tensift.gather(x, i, 1), IndexError, "gather: indices has 3 at position 2,"),
        (lambda x, i: tensift.gather(x, i, -3), ValueError, "gather: axis is -3"),
        (lambda x, i: tensift.gather_nd(MASK[0], i[0]), ValueError, "gather_nd: indices"),
        (lambda x, i: tensift.nonzero(x, size=1, batch_dims=-1), ValueError, "nonzero: batch_d"),
        (lambda x, i: tensift.scatter(x, i, x.T), ValueError, "scatter: updates"),
        (lambda x, i: tensift.segment_reduce(x, i, 3), IndexError, "segment_reduce: ids has 3 "),
    ],
)
def test_errors_are_those_of_the_item(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        torch.vmap(call)(samples(), IDS)


def test_in_place_needs_a_base_for_each_item():
    base = torch.zeros(4)
    with pytest.raises(RuntimeError, match="vmap: inplace"):
        torch.vmap(lambda i: tensift.scatter(base, i, torch.ones(4), inplace=True))(IDS)
    assert not base.any()


def test_a_result_does_not_share_its_tangent():
    tangent = torch.ones(2)
    with forward_ad.dual_level():
        base = forward_ad.make_dual(torch.zeros(2), tangent)
        tensift.scatter(base, [0], [1.0], reduce="add").mul_(5)
    assert tangent.tolist() == [1, 1]


def test_constants_inside_a_transform():
    gradient = func.grad(lambda x: (x * tensift.gather(MASK, [1, 1, 0, 2])).sum())(sample())
    assert gradient.tolist() == MASK[[1, 1, 0, 2]].tolist()


def test_transforms_compile():
    def function(xs):
        loss = curved("segment_reduce")
        return torch.vmap(func.grad(loss))(xs), func.jvp(loss, (xs[0],), (xs[1],))[1]

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    assert_close(compiled(samples()), function(samples()))
