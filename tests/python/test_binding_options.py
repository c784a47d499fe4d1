"""`out`, NumPy's forms of gather and count, broadcast updates, and `sum` and `prod`."""

import tracemalloc

import jax.numpy as jnp
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import tensift

X, AT = np.arange(6.0).reshape(2, 3), np.array([[1, 0, 1]])
TAKING_OUT = {
    "gather": lambda x, **out: tensift.gather(x, AT[0], **out),
    "gather_nd": lambda x, **out: tensift.gather_nd(x, AT.T, **out),
    "gather_elements": lambda x, **out: tensift.gather_elements(x, AT, **out),
    "take": lambda x, **out: tensift.take(x, AT, **out),
    "take_along_axis": lambda x, **out: tensift.take_along_axis(x, AT, 1, **out),
    "scatter": lambda x, **out: tensift.scatter(x, [0], 7, **out),
    "scatter_nd": lambda x, **out: tensift.scatter_nd([[2], [2]], x, (4, 3), reduce="add", **out),
    "scatter_elements": lambda x, **out: tensift.scatter_elements(x, AT, 7, **out),
    "segment_reduce": lambda x, **out: tensift.segment_reduce(x, [2, 0], 3, **out),
}


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("call", TAKING_OUT.values(), ids=TAKING_OUT)
def test_out_takes_the_whole_result(call, kind):
    expected = call(X)
    out = kind(np.full_like(expected, np.nan))
    assert call(kind(X), out=out) is out
    assert out.tolist() == expected.tolist()


def test_out_comes_first_among_several_results():
    out = np.empty((1, 3))
    results = tensift.segment_reduce(X, [0, 0], 1, reduce="max", return_positions=True, out=out)
    assert results[0] is out
    assert (out.tolist(), results[1].tolist()) == ([[3, 4, 5]], [[1, 1, 1]])


@pytest.mark.parametrize(
    ("data", "out", "error", "words"),
    [
        (X, np.empty((2, 3)), ValueError, r"out has shape \(2, 3\), but must have shape \(1, 3\)"),
        (X, np.empty((1, 3), np.float32), TypeError, "out has type float32"),
        (X, np.empty((1, 6))[:, ::2], ValueError, "out .*contiguous"),
        (X, np.empty((1, 3), X.dtype.newbyteorder()), ValueError, "out is byte-swapped"),
        (X, np.frombuffer(bytes(24)).reshape(1, 3), ValueError, "out is read-only"),
        (X, X[:1], ValueError, "out overlaps data"),
        (X, [[0.0] * 3], TypeError, "out is a list"),
        (X.view("M8[s]"), np.empty((1, 3), "M8[ms]"), TypeError, r"out has type datetime64\[ms\]"),
        (X, torch.empty(1, 3).double(), TypeError, "out is a Tensor"),
        (torch.from_numpy(X), np.empty((1, 3)), TypeError, "out is a ndarray"),
        (jnp.ones((2, 3)), jnp.ones((1, 3)), ValueError, "out is a JAX array"),
        (jnp.ones((2, 3)), np.ones((1, 3), np.float32), TypeError, "out is a ndarray"),
    ],
)
def test_an_unfit_out_is_refused(data, out, error, words):
    with pytest.raises(error, match=f"^gather: {words}"):
        tensift.gather(data, [1], out=out)


def test_out_and_inplace_exclude_each_other():
    with pytest.raises(ValueError, match="either out or inplace"):
        tensift.scatter(X.copy(), [0], 1, inplace=True, out=X.copy())


def test_autograd_sees_that_out_was_written():
    weight, out = torch.ones(1, requires_grad=True), torch.ones(1)
    loss = (weight * out).sum()
    tensift.gather(torch.zeros(1), [0], out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy, np.ndarray.__dlpack__])
@pytest.mark.parametrize("axis", [{}, {"axis": None}, {"axis": 0}, {"axis": -1}])
def test_take_is_numpys(kind, axis):
    assert tensift.take(kind(X.T), -AT, **axis).tolist() == np.take(X.T, -AT, **axis).tolist()
    at = -AT[0] if axis == {"axis": None} else -AT[:, :1]
    expected = np.take_along_axis(X.T, at, axis.get("axis", -1))
    assert tensift.take_along_axis(kind(X.T), at, **axis).tolist() == expected.tolist()


def test_take_does_not_copy_what_it_flattens():
    x = np.arange(1 << 18).reshape(512, 512).T
    tracemalloc.start()
    taken = tensift.take(x, [1, -2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert taken.tolist() == [x[0, 1], x[-1, -2]]
    assert peak < x.nbytes / 10


def test_a_gradient_follows_what_is_flattened():
    x = torch.zeros(2, 3, requires_grad=True)
    (tensift.take(x.T, [1]) + 2 * tensift.gather(x.T, [2], None)).backward()
    assert x.grad.tolist() == [[0, 2, 0], [1, 0, 0]]


def test_worked_examples():
    assert tensift.scatter(np.zeros(3), [0, 2, 0], 1.0, reduce="sum").tolist() == [2, 0, 1]
    assert tensift.scatter(np.ones(2), [0, 0], np.int8([3]), reduce="prod").tolist() == [9, 1]
    assert tensift.take_along_axis([[1, 2], [3, 4]], [[1]], 1).tolist() == [[2], [4]]
    assert tensift.take([5, 6], [0, -1, 2], out_of_range="skip", fill=9).tolist() == [5, 9, 9]
    assert tensift.count_nonzero([[0, 1], [2, 3]], axis=0).tolist() == [1, 2]


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 1, np.int8(-1), (), (2, 0), (0, 1, -1)], ids=repr)
def test_count_nonzero_is_numpys(axis, keepdims):
    x = np.arange(24).reshape(2, 3, 4) % 5
    expected = np.asarray(np.count_nonzero(x, axis, keepdims=keepdims))
    assert_array_equal(tensift.count_nonzero(x, axis, keepdims=keepdims), expected, strict=True)


def test_top_k_takes_its_array_by_position_only():
    values, indices = best = tensift.top_k([3, 1, 2], 2, mode="smallest")
    assert (best.values is values, values.tolist(), indices.tolist()) == (True, [1, 2], [1, 2])
    with pytest.raises(TypeError, match=r"argument 'x'; the signature is top_k\(x, /, k, .*\)$"):
        tensift.top_k(x=[3, 1, 2], k=2)


@pytest.mark.parametrize("take", [tensift.take, tensift.take_along_axis])
def test_a_take_calls_its_data_x(take):
    x = np.arange(2)
    with pytest.raises(ValueError, match=r"axis is 5, but x has rank 1$"):
        take(x, [0], axis=5)
    with pytest.raises(ValueError, match="out overlaps x"):
        take(x, [0, 0], out=x)


@pytest.mark.parametrize("reduce", [None, "add", "max"])
def test_a_few_updates_into_many_zeros(reduce):
    for _ in range(3):  # later results may get the memory that an earlier one left dirty
        result = tensift.scatter_nd(
            [[5], [-1]], np.float32([1, 2]), (2**19,), reduce=reduce, wrap_negative=True
        )
        assert (np.flatnonzero(result).tolist(), result.sum()) == ([5, 2**19 - 1], 3)
        result.fill(7)
