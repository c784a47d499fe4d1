"""PyTorch's OpInfo samples and error inputs, with and without patch(min_size=0)."""

import pytest
import torch
from torch.testing._internal.common_methods_invocations import SampleInput, op_db
from torch.utils import _pytree

import tensift

# An OpInfo's name, and the function that its samples must reach.
REACHED = {
    "nonzero": "nonzero",
    "argwhere": "nonzero",
    "masked_select": "masked_select",
    "unique": "unique",
    "sort": "sort",
    "argsort": "sort",
    "msort": "sort",
    "searchsorted": "searchsorted",
    "bucketize": "bucketize",
    "isin": "isin",
    "topk": "topk",
    "__getitem__": "index",
    "index_select": "index_select",
    "gather": "gather",
    "take_along_dim": "gather",
    "index_add": "index_add",
    "index_put": "index_put",
    "scatter": "scatter",
    "scatter_add": "scatter_add",
    "scatter_reduce": "scatter_reduce",
    "nn.functional.embedding": "embedding_backward",
    "nn.functional.embedding_bag": "embedding_bag_backward",
}
TYPES = (torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.uint8, torch.bool)
OPERATORS = [op for op in op_db if op.name in REACHED]
each_operator = pytest.mark.parametrize("op", OPERATORS, ids=lambda op: op.full_name)

# On several threads, PyTorch's winner among duplicate writes changes from run to run.
torch.set_num_threads(1)


def copied(value):
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return value
    return value.detach().clone().requires_grad_(value.requires_grad)


def results_of(op, sample):
    """Its results, their gradients, and what the form in place leaves behind."""
    x, args, kwargs = _pytree.tree_map(copied, (sample.input, sample.args, sample.kwargs))
    results = _pytree.tree_leaves(op(x, *args, **kwargs))
    leaves = _pytree.tree_leaves((x, args, kwargs))
    inputs = [leaf for leaf in leaves if getattr(leaf, "requires_grad", False)]
    if inputs and results[0].requires_grad:
        grad = (torch.arange(results[0].numel()) % 7).reshape(results[0].shape).to(results[0])
        results += torch.autograd.grad(results[0], inputs, grad, allow_unused=True)
    if op.inplace_variant:
        results.append(op.inplace_variant(x.detach().clone(), *args, **kwargs))
    return [result for result in results if result is not None]


def assert_alike(op, sample, actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours._version) == (theirs.dtype, theirs._version)
        if ours.is_sparse or not torch.equal(ours, theirs) or ours.stride() != theirs.stride():
            # Only a bag's terms are summed in another order.
            tolerance = {} if "embedding_bag" in op.name else {"rtol": 0, "atol": 0}
            torch.testing.assert_close(ours, theirs, equal_nan=True, check_stride=True, **tolerance)


def test_every_name_has_samples():
    assert {op.name for op in OPERATORS} == set(REACHED)


@each_operator
def test_samples(op):
    taken = set()
    types = TYPES[::3] if op.name == "unique" else TYPES  # it has hundreds of samples
    for dtype in [dtype for dtype in types if op.supports_dtype(dtype, "cpu")]:
        has_grad = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
        samples = list(op.sample_inputs("cpu", dtype, requires_grad=has_grad))
        samples += [sample.noncontiguous() for sample in samples if dtype == torch.float32]
        # Every sample of index_add has an `alpha` other than 1, which is left.
        samples += [SampleInput(s.input, *s.args) for s in samples if "alpha" in s.kwargs]
        expected = [results_of(op, sample) for sample in samples]
        with tensift.patch("torch", min_size=0) as calls:
            actual = [results_of(op, sample) for sample in samples]
        for case in zip(samples, actual, expected, strict=True):
            assert_alike(op, *case)
        taken |= set(calls.taken)
    assert REACHED[op.name] in taken


@pytest.mark.parametrize(
    "op", [op for op in OPERATORS if op.error_inputs_func], ids=lambda op: op.full_name
)
def test_error_inputs(op):
    cases = list(op.error_inputs("cpu"))
    assert cases
    with tensift.patch("torch", min_size=0):
        for case in cases:
            sample = case.sample_input
            with pytest.raises(case.error_type, match=case.error_regex or None):
                op(sample.input, *sample.args, **sample.kwargs)
