"""Sizes past 2^31 and 2^32. Zeros that are never written, and broadcasts, keep the memory small."""

import numpy as np
import pytest
from compare import assert_same
from numpy import array

pytestmark = pytest.mark.slow


@pytest.fixture(params=[2**31, 2**32])
def last_set(request):
    x = np.zeros(request.param + 1, np.uint8)
    x[-1] = 1
    return x


def test_select_finds_the_last_element(tsf, last_set):
    last, one = len(last_set) - 1, last_set[-1:]
    assert_same(tsf.nonzero(last_set), array([[last]]))
    assert_same(tsf.cond_take(last_set, last_set, size=1), (one, array([last]), array(1)))
    assert_same(tsf.compress(last_set, last_set), one)
    with pytest.raises(ValueError, match="int32"):
        tsf.nonzero(last_set, index_dtype="int32")


def test_totals_pass_32_bits(tsf):
    ones = np.broadcast_to(array(True), 2**32 + 1)
    assert_same(tsf.count_nonzero(ones), array(2**32 + 1))
    assert_same(tsf.nonzero(ones, size=1), (array([[0]]), array(2**32 + 1)))


def test_int32_coordinates_of_more_elements_than_int32_counts(tsf):
    x = np.zeros((2**16 + 1, 2**16), bool)
    x[-1, -2] = True
    assert_same(tsf.argwhere(x, index_dtype="int32"), array([[2**16, 2**16 - 2]], np.int32))


@pytest.mark.parametrize("order", ["sorted", "first", "consecutive"])
def test_one_label_is_counted_past_32_bits(tsf, order):
    results = tsf.unique(np.zeros(2**32 + 1, np.uint8), return_counts=True, order=order)
    assert_same(results, (array([0], np.uint8), array([4_294_967_297])))


def test_first_positions_pass_32_bits(tsf, last_set):
    last = len(last_set) - 1
    assert_same(tsf.unique(last_set, return_index=True), (last_set[-2:], array([0, last])))


def test_int32_indices_reach_offsets_past_32_bits(tsf):
    shape, point = (2**16 + 1, 2**16), array([[2**16, 2**16 - 2]], np.int32)
    result = tsf.scatter_nd(point, array([9], np.uint8), shape)
    assert result[2**16, 2**16 - 2] == 9
    assert np.count_nonzero(result) == 1
    assert_same(tsf.gather_nd(result, point), array([9], np.uint8))
    assert_same(tsf.gather(result, point[:, 0]), result[-1:])
    tsf.scatter_nd(point, array([1], np.uint8), base=result, reduce="add", inplace=True)
    assert result[2**16, 2**16 - 2] == 10


def test_statistics_of_terms_past_31_bits(tsf):
    x = np.zeros(2**31 + 3, np.uint8)
    x[-1] = 4
    offsets = array([0, 2**31 + 1, len(x)])
    assert_same(tsf.segment_reduce(x, offsets=offsets, reduce="count"), array([2**31 + 1, 2]))
    assert_same(tsf.segment_reduce(x, offsets=offsets, reduce="var", correction=0), array([0, 4.0]))


def test_softmax_of_terms_past_31_bits(tsf):
    x = np.zeros(2**31 + 3, np.float16)
    x[[2**31, -1]] = 100
    result = tsf.segment_softmax(x, offsets=array([0, 2**31 + 1, len(x)]))
    assert_same(result[-4:], array([0, 1, 0, 1], np.float16))
