"""Counts, variances, skipped NaNs and times by segment, against NumPy's own statistics."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from compare import assert_same
from numpy import array, nan

import tensift

RNG = np.random.default_rng(0)
IDS = RNG.integers(0, 3, 2000)


def by_numpy(statistic, data, **options):
    return array([statistic(data[segment == IDS], axis=0, **options) for segment in range(3)])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16, np.uint64, bool])
@pytest.mark.parametrize("correction", [0, 1, 1.5])
@pytest.mark.parametrize("reduce", ["var", "std"])
def test_a_variance(tsf, reduce, correction, dtype):
    data = RNG.integers(0, 9, (2000, 3)).astype(dtype)
    expected = by_numpy(getattr(np, reduce), data.astype(float), ddof=correction)
    expected = expected.astype(dtype if data.dtype.kind == "f" else float)
    result = tsf.segment_reduce(data, IDS, 4, reduce=reduce, correction=correction)
    np.testing.assert_allclose(
        result[:3], expected, np.finfo(expected.dtype).eps + 1e-12, strict=True
    )
    assert np.isnan(result[3]).all()


def test_a_variance_far_from_zero_or_of_too_few(tsf):
    data = 1e12 + RNG.integers(0, 4, 2000)
    expected = by_numpy(np.var, data - 1e12)
    np.testing.assert_allclose(tsf.segment_reduce(data, IDS, reduce="var"), expected, 1e-4)
    assert np.isnan(tsf.segment_reduce(data[:1], IDS[:1] * 0, reduce="std", correction=1))


@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "min", "max", "var", "std"])
def test_skipping_nans(tsf, reduce):
    data = np.where(RNG.random((2000, 2)) < 0.3, nan, 1 + RNG.standard_normal((2000, 2)) / 99)
    result = tsf.segment_reduce(data, IDS, reduce=reduce, skip_nan=True)
    np.testing.assert_allclose(result, by_numpy(getattr(np, f"nan{reduce}"), data), 1e-12)
    none_left = tsf.segment_reduce(array([nan]), array([0]), reduce=reduce, skip_nan=True)
    np.testing.assert_array_equal(none_left, [{"sum": 0, "prod": 1}.get(reduce, nan)])


def test_a_count(tsf):
    data, ids = array([[1, nan], [nan, nan], [3, 4]], np.float32), array([2, 2, 0])
    assert_same(tsf.segment_reduce(data, ids, reduce="count"), array([[1, 1], [0, 0], [2, 2]]))
    kept = tsf.segment_reduce(data, ids, reduce="count", skip_nan=True, dtype="int32")
    assert_same(kept, array([[1, 1], [0, 0], [1, 0]], np.int32))
    assert tensift.segment_reduce(array(["a", "bcd", ""]), ids, reduce="count").tolist() == [
        1,
        0,
        2,
    ]


def test_durations_and_dates():
    durations, ids = array([10, 21, "NaT", 5], "m8[s]"), [0, 0, 1, 1]
    assert_same(tensift.segment_reduce(durations, ids), array([31, "NaT"], "m8[s]"))
    means = tensift.segment_reduce(durations, ids, reduce="mean", skip_nan=True)
    assert_same(means, array([15, 5], "m8[s]"))
    dates = durations + np.datetime64("2020-01-01")
    assert_same(
        tensift.segment_reduce(dates, ids, reduce="mean", skip_nan=True), means + dates[0] - 10
    )
    for call in (
        lambda: tensift.segment_reduce(dates, ids),
        lambda: tensift.scatter(dates, ids, dates, reduce="sum"),
    ):
        with pytest.raises(
            TypeError, match=r"datetime64\[s\], but a sum needs numbers or durations"
        ):
            call()


@pytest.mark.parametrize("reduce", ["sum", "mean", "var", "std"])
def test_under_jax(reduce):
    data = jnp.where(RNG.random(2000) < 0.3, nan, RNG.standard_normal(2000))

    def ours(data):
        return tensift.segment_reduce(data, IDS, reduce=reduce, skip_nan=True)[1]

    def theirs(data):
        return getattr(jnp, reduce)(data[(IDS == 1) & is_number])

    is_number = ~np.isnan(data)
    results = (jax.jit(jax.value_and_grad(function))(data) for function in (ours, theirs))
    for pair in zip(*results, strict=True):
        np.testing.assert_allclose(*pair, 1e-4, 1e-7)
    count = jax.jit(lambda x: tensift.segment_reduce(x, IDS, reduce="count", skip_nan=True))(data)
    assert_same(np.asarray(count), np.bincount(IDS[is_number]).astype(np.int32))


def test_a_scatter_has_no_statistics():
    with pytest.raises(ValueError, match="'max', 'mean', not 'var'"):
        tensift.scatter(np.ones(1), [0], 1, reduce="var")


def test_times_are_counted_into_out():
    times, out = array([1, 2, "NaT"], "M8[s]"), np.empty(1, np.int64)
    tensift.segment_reduce(times, offsets=[0, 3], reduce="count", skip_nan=True, out=out)
    assert out.tolist() == [2]
