"""Derivatives in JAX, against differences of eager calls on NumPy arrays."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_calls import CALLS, NAMES, calls

import tensift

jax.config.update("jax_platforms", "cpu")

STEP = 1e-6


def floats_of(arrays):
    return {name: array for name, array in arrays.items() if array.dtype == np.float64}


def gradient_by_differences(loss, arrays):
    gradients = {name: np.zeros_like(array) for name, array in floats_of(arrays).items()}
    for name, gradient in gradients.items():
        for cell in np.ndindex(gradient.shape):
            step = np.zeros_like(gradient)
            step[cell] = STEP
            higher, lower = (loss(arrays | {name: arrays[name] + s}) for s in (step, -step))
            gradient[cell] = (higher - lower) / (2 * STEP)
    return gradients


def assert_close(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(actual[name], expected[name], 1e-5, 1e-5, err_msg=name)


DIFFERENTIABLE = [
    pytest.param(place, id=name)
    for place, name in enumerate(NAMES)
    if floats_of(CALLS[place].arrays) and name != "nonzero"
]


@pytest.mark.parametrize("place", DIFFERENTIABLE)
def test_gradient_of_a_mapped_call(place):
    """The call's first array is shared, as a model's parameters are, and the others are mapped."""
    call = CALLS[place]
    shared, *mapped = call.arrays if len(call.arrays) > 1 else [None, *call.arrays]
    items = [calls(seed)[place].arrays for seed in (1, 2)]
    arrays = call.arrays | {name: np.stack([item[name] for item in items]) for name in mapped}
    axes = {name: None if name == shared else 0 for name in arrays}

    def loss_of(values):
        return (values**2 * np.arange(1, values.size + 1).reshape(values.shape)).sum()

    def eager(arrays):
        each = [call(arrays | {name: arrays[name][i] for name in mapped})[0] for i in (0, 1)]
        return loss_of(np.stack(each))

    def traced(floats, arrays):
        return loss_of(jax.vmap(call, [axes])(arrays | floats)[0])

    with jax.enable_x64():
        lowered = jax.jit(jax.grad(traced)).lower(floats_of(arrays), arrays)
        actual = lowered.compile()(floats_of(arrays), arrays)
    assert "callback" not in lowered.as_text()
    assert_close(actual, gradient_by_differences(eager, arrays))


def test_second_derivatives_and_forward_mode():
    ids, rows = np.int32([1, 0, 1, 1]), np.int32([2, 0, 0, 1])

    def ours(data, weights):
        return (tensift.segment_reduce(data, ids, 2, indices=rows, weights=weights) ** 2).sum()

    def theirs(data, weights):
        return (jax.ops.segment_sum(data[rows] * weights[:, None], ids, 2) ** 2).sum()

    arguments = np.arange(6, dtype="f").reshape(3, 2), np.float32([1, -2, 3, 0.5])
    actual, expected = jax.jit(lambda *a: [jax.hessian(f, (0, 1))(*a) for f in (ours, theirs)])(
        *arguments
    )
    jax.tree.map(np.testing.assert_array_equal, actual, expected)


def gradient(function, x):
    weighted = lambda x: (lambda y: y @ (10.0 ** jnp.arange(len(y))).astype(y.dtype))(function(x))  # noqa: E731
    return jax.grad(weighted)(x).tolist()


def test_grad_alone_needs_no_size_and_the_first_of_equals_gets_it():
    x = jnp.array([5.0, 2.0, 5.0, 0.0])
    assert gradient(tensift.unique, x) == [100, 10, 0, 1]
    assert gradient(lambda x: tensift.unique_counts(x).values, x) == [100, 10, 0, 1]
    assert gradient(lambda x: tensift.masked_select(x, x), x) == [1, 10, 100, 0]
    assert gradient(lambda x: x[tensift.nonzero(x)[0]], x) == [1, 10, 100, 0]


def test_padding_goes_to_the_pad():
    def padded(both):
        return tensift.unique_with_pad(both[:3], both[3])[0]

    assert jax.jit(jax.jacrev(padded))(jnp.array([4.0, 4, 1, 9])).argmax(1).tolist() == [0, 2, 3]


def test_a_product_with_zeros_and_infinities():
    def products(x):
        return tensift.segment_reduce(x, offsets=[0, 3, 6, 8], reduce="mul").sum()

    x = jnp.array([0, 2, 3, 0, 0, 5, np.inf, 4])
    assert jax.jit(jax.grad(products))(x).tolist() == [6, 0, 0, 0, 0, 0, 4, np.inf]


def test_a_product_at_the_ends_of_its_range_and_its_third_derivative():
    def product(x):
        return tensift.segment_reduce(x, offsets=[0, len(x)], reduce="mul")[0]

    first, tiny = jax.jit(jax.grad(product)), 2.0**-100
    assert first(jnp.array([1e20, 1e20, 0, 0])).tolist() == [0, 0, 0, 0]
    assert first(jnp.array([tiny, tiny, 3, 1])).tolist() == [3 * tiny, 3 * tiny, 0, 0]
    third = jax.grad(lambda x: jax.grad(lambda x: jax.grad(product)(x)[0])(x)[1])
    assert jax.jit(third)(jnp.zeros(3)).tolist() == [0, 0, 1]


def test_a_product_is_linear_in_a_tiny_factor():
    def product(x):
        return tensift.segment_reduce(x, offsets=[0, 3], reduce="mul")[0]

    second = jax.jit(jax.hessian(product))(jnp.array([1e-10, 0.7, 3]))
    np.testing.assert_allclose(second, [[0, 3, 0.7], [3, 0, 1e-10], [0.7, 1e-10, 0]], rtol=1e-6)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float8_e4m3fn, jnp.complex64])
def test_other_types(dtype):
    def transposed(x):
        return jax.vjp(lambda x: tensift.gather(x, [1, 1, 0]), x)[1](x)[0]

    assert jax.jit(transposed)(np.array([1, 2, 4]).astype(dtype)).tolist() == [4, 3, 0]


def test_float32_weights_of_16_bit_data():
    def total(data, weights):
        return tensift.segment_reduce(data, offsets=[0, 2], weights=weights).sum()

    found = jax.jit(jax.grad(total, (0, 1)))(np.float16([[1, 2], [3, 4]]), np.float32([5, 6]))
    assert [(x.dtype, x.tolist()) for x in found] == [("f2", [[5, 5], [6, 6]]), ("f4", [3, 7])]


def test_memory_follows_the_arguments_and_not_the_terms_or_the_batch():
    """A gradient for each bag of the table, or an array of all the terms, would take 64 MiB."""
    table, rows = np.zeros((1024, 256), "f"), np.zeros((64, 1024), "i")

    def loss(table, weights, rows):
        def bag(weights, rows):
            return tensift.segment_reduce(table, offsets=[0, 1024], indices=rows, weights=weights)

        return (jax.vmap(bag)(weights, rows) ** 2).sum()

    compiled = jax.jit(jax.grad(loss, (0, 1))).lower(table, rows.astype("f"), rows).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 4 * 2**20
