"""The gradients of segment_reduce, against the same sum written with PyTorch's own operators."""

from math import inf, nan, prod

import pytest
import torch
from torch import tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch_calls import SKIP

import tensift
import tensift.torch
from tensift import _core

pytestmark = pytest.mark.pytorch

REDUCTIONS = {"add": "sum", "mean": "mean", "mul": "prod", "min": "amin", "max": "amax"}
ROWS, SEGMENTS, TERMS = 7, 4, 7
# The options, and then the segment that each term ends up in, or -1.
LAYOUTS = {
    "ids": ({"ids": [3, 0, 3, 1, 0, 0, 3]}, [3, 0, 3, 1, 0, 0, 3]),
    "ids skip": ({"ids": [3, -1, 3, 1, 4, 0, 3], **SKIP}, [3, -1, 3, 1, -1, 0, 3]),
    "ids indices": (
        {"ids": [3, 0, 3, 1, 0, 0, 3], "indices": [5, 2, 1, 5, 0, 6, 2]},
        [3, 0, 3, 1, 0, 0, 3],
    ),
    "ids indices skip": (
        {"ids": [3, 0, 3, 1, 9, 0, 3], "indices": [5, 2, 1, 7, 4, -1, 2], **SKIP},
        [3, 0, 3, -1, -1, -1, 3],
    ),
    "offsets": ({"offsets": [1, 3, 3, 4, 6]}, [-1, 0, 0, 2, 3, 3, -1]),
    "offsets indices": (
        {"offsets": [1, 3, 3, 4, 6], "indices": [99, 5, 2, 5, 2, 0, 4]},
        [-1, 0, 0, 2, 3, 3, -1],
    ),
    "offsets indices mended": (
        {"offsets": [-2, 3, 1, 5, 50], "indices": [1, 5, 8, 5, 2, 0, 1], **SKIP},
        [0, 0, -1, 2, 2, 3, 3],
    ),
}


def leaves(*shapes, dtype=torch.float64):
    torch.manual_seed(0)
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def ours(layout, reduce, **options):
    options |= LAYOUTS[layout][0] | {"num_segments": SEGMENTS, "reduce": reduce}
    return lambda data, weights=None: tensift.segment_reduce(data, weights=weights, **options)


def pytorchs(layout, reduce):
    options, ids = LAYOUTS[layout][0], tensor(LAYOUTS[layout][1])
    kept, indices = ids >= 0, tensor(options.get("indices", range(TERMS)))

    def function(data, weights=None):
        terms = data[indices[kept]]
        if weights is not None:
            terms = terms * weights[kept][(..., *[None] * (data.ndim - weights.ndim))]
        cells = ids[kept].view(-1, *[1] * (data.ndim - 1)).expand_as(terms)
        empty = terms.new_full((SEGMENTS, *data.shape[1:]), reduce == "mul")
        return empty.scatter_reduce(0, cells, terms, REDUCTIONS[reduce], include_self=False)

    return function


def gradients(function, *inputs):
    result = function(*inputs)
    grad = (torch.arange(result.numel()) % 5 - 1).view(result.shape).to(result.dtype)
    return [result, *torch.autograd.grad(result, inputs, grad)]


@pytest.mark.parametrize("weight_rank", range(4))
@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_gradients(layout, reduce, weight_rank):
    inputs = leaves((ROWS, 2, 3), (TERMS, 2, 3)[:weight_rank])[: 1 + bool(weight_rank)]
    function = ours(layout, reduce)
    expected = gradients(pytorchs(layout, reduce), *inputs)
    assert_close(gradients(function, *inputs), expected)
    sparse = gradients(ours(layout, reduce, sparse_grad=True), *inputs)
    assert_close([found.to_dense() for found in sparse], expected)
    if weight_rank == (2 if "indices" in layout else 0) or (layout, weight_rank) == ("ids", 1):
        checks = {"fast_mode": True, "check_batched_grad": True}
        assert gradcheck(function, inputs, check_forward_ad=True, **checks)
        assert gradgradcheck(function, inputs, check_fwd_over_rev=True, **checks)


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("alone", [0, 1])
def test_one_gradient_at_a_time(alone, reduce):
    inputs = leaves((ROWS,), (TERMS,))
    expected = gradients(pytorchs("offsets indices", reduce), *inputs)[1 + alone]
    other = inputs[1 - alone].detach()

    def function(x):
        return ours("offsets indices", reduce)(*((other, x) if alone else (x, other)))

    assert_close(gradients(function, inputs[alone])[1], expected)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_what_is_dropped_has_no_gradient(reduce):
    data, weights = leaves((ROWS, 2), (TERMS,))
    expected = gradients(pytorchs("ids indices skip", reduce), data, weights)
    with torch.no_grad():
        data[[0, 3, 4]], weights[3:6] = tensor([nan, inf]).double(), tensor([nan, inf, 0])
    assert_close(gradients(ours("ids indices skip", reduce), data, weights), expected)


def test_zeros_in_a_product():
    def product(data, weights):
        offsets, indices = [0, 2, 4, 6, 8, 11, 13], [0, 1, 0, 0, 1, 2, 0, 2, 0, 3, 0, 1, 2]
        return tensift.segment_reduce(
            data, offsets=offsets, indices=indices, weights=weights, reduce="prod"
        )

    data = tensor([[0.0, 2], [3, 0], [-2, 5], [0, 0]]).double().requires_grad_()
    weights = tensor([1.0, 2, 3, 1, 0, 2, 0, 2, 1, 1, 2, 0, 0]).double().requires_grad_()
    assert gradcheck(product, (data, weights))
    assert gradgradcheck(product, (data, weights))


def test_the_first_of_a_tie_or_the_first_nan_takes_all():
    data = tensor([2.0, 2, 1, nan, nan], requires_grad=True)
    result, positions = tensift.segment_reduce(
        data, [0, 0, 1, 1, 1], 3, reduce="max", return_positions=True
    )
    result.backward(tensor([3.0, 4, 5]))
    assert (positions.tolist(), data.grad.tolist()) == ([0, 3, -1], [3, 0, 0, 4, 0])


@pytest.mark.parametrize("reduce", ["add", "min"])
def test_empty_segments_go_to_the_fill(reduce):
    def function(data, fill):
        return ours("ids indices skip", reduce, fill=fill)(data)

    assert gradcheck(function, leaves((ROWS, 2), ()), check_forward_ad=True)
    assert gradcheck(lambda fill: function(torch.ones(ROWS, 2).double(), fill), leaves(()))


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("weight_type", [torch.bfloat16, torch.float32])
def test_16_bit_data(weight_type, reduce):
    data, weights = (x.bfloat16().float() for x in leaves((ROWS, 2, 3), (TERMS, 2)))
    expected = gradients(pytorchs("ids indices", reduce), data, weights)
    actual = gradients(ours("ids indices", reduce), data.bfloat16(), weights.to(weight_type))
    assert [found.dtype for found in actual] == [torch.bfloat16, torch.bfloat16, weight_type]
    assert_close(actual, expected, check_dtype=False, rtol=2**-7, atol=2**-6)


def test_16_bit_gradients_are_summed_in_float32():
    data = torch.ones(1, dtype=torch.float16, requires_grad=True)
    ids, rows = torch.arange(4096), torch.zeros(4096, dtype=torch.int64)
    for reduce in REDUCTIONS:
        result = tensift.segment_reduce(data, ids, 4096, indices=rows, reduce=reduce)
        assert torch.autograd.grad(result.sum(), data)[0].tolist() == [4096]


@pytest.mark.parametrize("reduce", ["add", "mean"])
def test_complex_data(reduce):
    inputs = leaves((ROWS, 2), dtype=torch.complex128)
    function = ours("offsets indices", reduce)
    assert gradcheck(lambda x: function(x).conj(), inputs, check_forward_ad=True)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int32, torch.uint64])
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_any_integer_type(reduce, dtype):
    def function(dtype):
        offsets, indices = tensor([0, 2, 2, -1]).to(dtype), tensor([255, 3, 255]).to(dtype)
        if dtype.is_signed:
            offsets[-1] = 3
        options = {"offsets": offsets, "indices": indices, "reduce": reduce, **SKIP}
        return lambda data: tensift.segment_reduce(data, **options)

    inputs = leaves((256,))
    assert_close(gradients(function(dtype), *inputs), gradients(function(torch.int64), *inputs))


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize(
    ("rows", "columns", "offsets"), [(0, 2, [0, 0]), (3, 2, [1]), (3, 0, [0, 3])]
)
def test_nothing_to_reduce(rows, columns, offsets, reduce):
    def function(data, weights):
        return tensift.segment_reduce(
            data, offsets=offsets, num_segments=len(offsets) - 1, weights=weights, reduce=reduce
        )

    inputs = leaves((rows, columns), (rows,))
    assert_close(gradients(function, *inputs)[1:], [torch.zeros_like(x) for x in inputs])


class Sizes(TorchDispatchMode):
    """Notes the largest new tensor, and every operator."""

    largest, names = 0, frozenset()

    def __torch_dispatch__(self, operator, types, args, kwargs=None):
        results = operator(*args, **kwargs or {})
        self.names |= {operator.__name__}
        made = [
            r._values() if r.is_sparse else r for r in tree_leaves(results) if torch.is_tensor(r)
        ]
        self.largest = max([self.largest, *(r.numel() for r in made if not operator.is_view)])
        return results


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_no_array_of_all_the_terms_and_no_wait(reduce):
    data, weights = leaves((10, 2, 16), (500, 2))
    options = {"offsets": torch.arange(0, 501, 50), "indices": torch.arange(500) % 10}
    with Sizes() as sizes:
        tensift.segment_reduce(data, weights=weights, reduce=reduce, **options).sum().backward()
    assert sizes.largest == weights.numel() or reduce == "mul"  # a product stores its terms
    assert not {"_local_scalar_dense.default", "nonzero.default", "unique.default"} & sizes.names


def test_a_sum_keeps_only_what_its_gradient_reads():
    (table,), weights = leaves((ROWS, 2)), torch.ones(TERMS).double()
    data = table * 1
    result = ours("ids indices", "add")(data, weights)
    data.zero_()
    result.sum().backward(retain_graph=True)
    weights.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_gather_dot_has_gradients_of_its_own():
    def dot(a, b):
        return torch.ops.tensift.gather_dot(a, b, None, tensor([1, 5, 1]), 1, "skip")

    inputs = leaves((3, 2, 4), (2, 2, 4))
    assert gradcheck(dot, inputs, check_forward_ad=True, check_batched_grad=True)
    torch.library.opcheck(torch.ops.tensift.gather_dot.default, tuple(leaves((3, 2, 4), (3, 2, 4))))
    assert "gather_dot" in _core.kernels and not hasattr(tensift, "gather_dot")


def test_a_sparse_gradient_trains_as_an_embedding_bag_does():
    bag = torch.nn.EmbeddingBag(50, 4, mode="sum", sparse=True, include_last_offset=True)
    table = torch.nn.Parameter(bag.weight.detach().clone())
    optimizer = torch.optim.SparseAdam([bag.weight, table], lr=0.1)
    offsets = tensor([0, 3, 3, 8])
    for _ in range(3):
        indices = torch.randint(50, (8,))
        pooled = tensift.segment_reduce(table, offsets=offsets, indices=indices, sparse_grad=True)
        optimizer.zero_grad()
        (pooled.sin() + bag(indices, offsets).sin()).sum().backward()
        assert table.grad.is_coalesced()
        assert table.grad.indices().tolist() == [sorted(set(indices.tolist()))]
        optimizer.step()
    assert_close(table, bag.weight)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_sparse_gradient_costs_by_the_batch(reduce):
    table = torch.ones(1, 4).expand(2**40, 4).requires_grad_()
    indices = tensor([9, 2**39, 5, 5, 7])
    pooled = tensift.segment_reduce(
        table, offsets=[1, 2, 4], num_segments=2, indices=indices, reduce=reduce, sparse_grad=True
    )
    (gradient,) = torch.autograd.grad(pooled.sum(), table)
    assert gradient.is_coalesced() and gradient.indices().tolist() == [[5, 2**39]]


def test_a_sparse_gradient_is_for_eager_mode():
    (data,), function = leaves((ROWS, 2)), ours("ids indices", "add", sparse_grad=True)
    with pytest.raises(NotImplementedError, match="sparse_grad is for eager mode"):
        torch.func.grad(lambda x: function(x).sum())(data)
    with pytest.raises(Exception, match="sparse_grad is for eager mode"):
        torch.compile(function, fullgraph=True, backend="aot_eager")(data)
    torch.compiler.reset()
    torch.compile(function, backend="aot_eager")(data).sum().backward()
    assert data.grad.is_sparse


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_one_compilation_serves_every_graph(reduce):
    def layer(x, weights, source, target):
        order, offsets = tensift.group_by(target, x.shape[0])
        terms = {"indices": source[order], "weights": weights[order], "reduce": reduce}
        return tensift.segment_reduce(x, offsets=offsets, **terms)

    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
    for nodes, edges in ((5, 11), (9, 30)):
        inputs, graph = leaves((nodes, 2, 3), (edges, 2)), torch.randint(nodes, (2, edges)).unbind()
        with torch.compiler.set_stance("default" if nodes == 5 else "fail_on_recompile"):
            actual = gradients(lambda *inputs, graph=graph: compiled(*inputs, *graph), *inputs)
        assert_close(
            actual, gradients(lambda *inputs, graph=graph: layer(*inputs, *graph), *inputs)
        )


@pytest.mark.parametrize("has_weights", [False, True])
def test_the_shares_of_a_16_bit_mean_do_not_underflow(has_weights):
    x, zeros = torch.ones(1).half().requires_grad_(), torch.zeros(10**6, dtype=torch.int64)
    weights = torch.ones(10**6).half().requires_grad_() if has_weights else None
    means = [
        tensift.segment_reduce(x, zeros, 1, indices=zeros, weights=weights, reduce="mean"),
        tensift.scatter(torch.ones(1).half(), zeros, x, reduce="mean"),
    ]
    for mean in means:
        (mean * 0.01).sum().backward()
        assert x.grad.item() == pytest.approx(0.01, rel=0.02)  # a float32 sum, in order
        x.grad = None


@pytest.mark.parametrize("factors", [[3, nan], [nan, 3], [0, nan, 2], [0, 0, nan]])
def test_a_nan_factor_gets_the_product_of_the_others(factors):
    x = tensor(factors, requires_grad=True)
    expected = tensor([float(prod(factors[:i] + factors[i + 1 :])) for i in range(len(x))])
    product = tensift.segment_reduce(x, [0] * len(x), 1, reduce="mul")
    assert_close(torch.autograd.grad(product, x)[0], expected, equal_nan=True)


@pytest.mark.parametrize("by_scatter", [False, True])
@pytest.mark.parametrize("factors", [[0, 0, 0], [0, 2, 0, 0, 0], [0, 3, 0, -5]])
def test_every_derivative_of_a_product_with_zeros(factors, by_scatter):
    """By each factor in turn, which leaves the product of the rest."""
    x, ids = tensor(factors).double().requires_grad_(), torch.zeros(len(factors), dtype=int)
    if by_scatter:
        derivative = tensift.scatter(x[:1], ids[1:], x[1:], reduce="mul")
    else:
        derivative = tensift.segment_reduce(x, ids, 1, reduce="mul")
    for i in range(len(x)):
        derivative = torch.autograd.grad(derivative, x, create_graph=True)[0][i]
        assert derivative == prod(factors[i + 1 :])


def test_a_long_product_whose_mantissas_alone_would_overflow():
    x = tensor([1.5, 1.5, 1.5, 1 / 1.5**3], dtype=torch.float64).repeat(5000).requires_grad_()
    tensift.segment_reduce(x, offsets=[0, len(x)], reduce="mul").backward()
    assert_close(x.grad, 1 / x.detach())


def test_many_faulty_offsets_are_mended_as_the_library_mends_them():
    torch.manual_seed(0)
    offsets = torch.arange(20_001) + torch.randint(-900, 900, (20_001,))
    data = torch.ones(20_000, dtype=torch.float64, requires_grad=True)
    sums = tensift.segment_reduce(data, offsets=offsets, **SKIP)
    sums.backward(torch.arange(1.0, 20_001).double())
    sizes = tensift.segment_reduce(data.grad, offsets=offsets, reduce="mean", **SKIP)
    assert torch.equal(sizes, torch.where(sums > 0, torch.arange(1.0, 20_001), 0).double())
