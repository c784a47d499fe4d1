"""segment_softmax on NumPy arrays, beyond the generated cases."""

import numpy as np
import pytest
from compare import assert_same

import tensift
from tensift import _core


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("row", [(), (4,), (2, 35)])
def test_ids_offsets_and_order_give_the_same_bits(row, dtype, log, set_threads):
    rng = np.random.default_rng(0)
    ids = (300 * rng.random(20_000) ** 6).astype(int)
    x = rng.normal(0, 3, (len(ids), *row)).astype(dtype)
    order, offsets = tensift.group_by(ids, 300)
    expected = tensift.segment_softmax(x, ids, log=log)
    for threads in 1, 3:
        set_threads(threads)
        assert_same(_core.planned_softmax(x, offsets, order, log=log), expected)
        assert_same(tensift.segment_softmax(x[order], offsets=offsets, log=log), expected[order])
        assert_same(tensift.segment_softmax(x[order], ids[order], log=log), expected[order])


def test_a_long_segment_sums_to_one(tsf):
    x = np.random.default_rng(0).random(1_000_000, np.float32)
    shares = tsf.segment_softmax(x, offsets=np.array([0, len(x)]))
    assert shares.sum(dtype=np.float64) == pytest.approx(1, abs=1e-6)


def test_ids_may_label_an_image(tsf):
    x = np.log([[[1.0], [3.0]], [[5.0], [1.0]]])
    shares = tsf.segment_softmax(x, np.array([[0, 1], [2, 1]]))
    np.testing.assert_allclose(shares[..., 0], [[1, 0.75], [1, 0.25]])


def test_offsets_that_end_early_need_a_count():
    with pytest.raises(ValueError, match=r"segment_softmax: .*ends before the 3 terms"):
        tensift.segment_softmax([1.0, 1.0, 1.0], offsets=[0, 2])
    assert tensift.segment_softmax([1.0, 1.0, 1.0], None, 1, offsets=[0, 2]).tolist() == [
        0.5,
        0.5,
        0,
    ]


def test_integers_are_refused():
    with pytest.raises(TypeError, match="x has type int64"):
        tensift.segment_softmax(np.array([1, 2]), [0, 0])
