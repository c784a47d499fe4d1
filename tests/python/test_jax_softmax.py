"""The derivatives of segment_softmax, against those of JAX's own softmax."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from softmax_cases import IDS, KEPT, WAYS, by_segment

import tensift

jax.config.update("jax_platforms", "cpu")

pytestmark = pytest.mark.parametrize("log", [False, True])

X = np.random.default_rng(0).standard_normal((3, 7, 2), np.float32)


@pytest.mark.parametrize(
    ("way", "modes"),
    [("ids", "rev"), ("offsets", "fwd"), ("order", "fwd rev"), ("ids", "rev rev fwd")],
)
def test_derivatives(way, modes, log):
    def derivative(softmax):
        def function(x):
            return jnp.sin(softmax(x))[1:4, 0]

        for mode in modes.split():
            function = getattr(jax, f"jac{mode}")(function)
        return jax.jit(function)(X[0])

    theirs = jax.nn.log_softmax if log else jax.nn.softmax
    actual = derivative(lambda x: WAYS[way](jnp.asarray, x, log)[KEPT])
    np.testing.assert_allclose(actual, derivative(lambda x: by_segment(jnp, theirs, x)), atol=1e-5)


@pytest.mark.parametrize("axis", [0, None])
def test_gradient_of_a_batch(axis, log):
    def loss(x, ids):
        result = tensift.segment_softmax(x, ids, 4, log=log, out_of_range="skip")
        return (jnp.exp(result) * jnp.arange(7)[:, None]).sum()

    ids = np.stack([np.roll(IDS, 0 if axis is None else i) for i in range(3)])
    batched = jax.vmap(loss, (0, axis))
    actual = jax.jit(jax.grad(lambda x: batched(x, IDS if axis is None else ids).sum()))(X)
    np.testing.assert_allclose(actual, list(map(jax.grad(loss), X, ids)), atol=1e-5)
