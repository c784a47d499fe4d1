"""What a call does when it is told nothing: wide sums, neutral fills, and no silent loss."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from compare import assert_same
from draws import INTEGERS
from numpy import array

import tensift
from tensift._operators import OPERATORS

DAYS = array(["2020-01-02", "2021-03-04"], "datetime64[D]")
SKIP = {"out_of_range": "skip"}


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize(("reduce", "own"), [("sum", np.sum), ("prod", np.prod), ("mean", np.mean)])
def test_integers_are_reduced_as_in_numpy(tsf, dtype, reduce, own):
    top = min(np.iinfo(dtype).max, 2**31 - 1)
    data, weights = array([top, top - 1, 3], dtype), array([2, 1, 5], dtype)
    expected = array([own(data[:2]), own(data[2:])])
    assert_same(tsf.segment_reduce(data, array([0, 0, 1]), reduce=reduce), expected)
    terms = data.astype(expected.dtype) * weights
    weighted = tsf.segment_reduce(data, offsets=array([0, 2, 3]), weights=weights, reduce=reduce)
    assert_same(weighted, array([own(terms[:2]), own(terms[2:])]))


def test_a_weighted_max_of_integers_does_not_wrap(tsf):
    pixels, weights = array([200, 150], np.uint8), array([2, 1], np.uint8)
    best = tsf.segment_reduce(pixels, array([0, 0]), weights=weights, reduce="max")
    assert_same(best, array([400], np.uint64))


def test_dtype_or_out_chooses_the_type():
    pixels, ids = array([200, 100], np.uint8), [0, 0]
    assert_same(tensift.segment_reduce(pixels, ids, dtype=np.uint8), array([44], np.uint8))
    assert_same(tensift.segment_reduce(pixels, ids, dtype="float16"), array([300], np.float16))
    assert tensift.segment_reduce(pixels, ids, out=np.empty(1, np.int16)).tolist() == [300]
    tenths = np.full(2, 0.1, np.float32)
    assert tensift.segment_reduce(tenths, ids, dtype=float).tolist() == [2 * float(tenths[0])]
    with pytest.raises(TypeError, match="out has type int64, which does not suit data of type"):
        tensift.segment_reduce(tenths, ids, out=np.empty(1, np.int64))
    with pytest.raises(TypeError, match="a mean needs float"):
        tensift.segment_reduce(pixels, ids, reduce="mean", dtype=int)


def test_a_sum_of_bools_needs_a_type_and_the_advice_holds(tsf):
    flags, ids = array([True, True, False]), array([0, 0, 1])
    with pytest.raises(TypeError, match=r'dtype=int to count.*"max"'):
        tsf.segment_reduce(flags, ids)
    assert tsf.segment_reduce(flags, ids, dtype=int).tolist() == [2, 0]
    assert tsf.segment_reduce(flags, ids, reduce="max").tolist() == [True, False]
    assert_same(tsf.segment_reduce(flags, ids * 0, reduce="mean"), array([2 / 3]))


@pytest.mark.parametrize("run", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_jax_without_x64_widens_to_32_bits(run):
    def reduced(data, **options):
        call = run(lambda data: tensift.segment_reduce(data, [0, 0], **options))
        return np.asarray(call(jnp.array(data)))

    pixels = array([200, 100], np.uint8)
    assert_same(reduced(pixels), array([300], np.uint32))
    assert_same(reduced(pixels, reduce="mean"), array([150], np.float32))
    assert_same(reduced([True, True], dtype=int), array([2], np.int32))
    with pytest.raises(ValueError, match="needs jax_enable_x64"):
        reduced(pixels, dtype=np.int64)


def test_an_empty_product_is_one(tsf):
    for data in array([3.0]), array([3]), array([False]):
        assert tsf.segment_reduce(data, array([1]), reduce="prod").tolist() == [1, data[0]]
    assert tsf.segment_reduce(array([3.0]), array([1]), reduce="prod", fill=0).tolist() == [0, 3]


@pytest.mark.parametrize("times", [DAYS, DAYS - DAYS[0]], ids=["dates", "durations"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, **fill: tensift.segment_reduce(x, [0, 0], 2, reduce="max", **fill),
        lambda x, **fill: tensift.compress([1, 0], x, size=2, **fill)[0],
        lambda x, **fill: tensift.masked_select(x, [1, 0], size=2, **fill)[0],
        lambda x, **fill: tensift.cond_take(x, [1, 0], size=2, **fill)[0],
        lambda x, **fill: tensift.unique(x[:1], size=2, **fill)[0],
        lambda x, **fill: tensift.unique_segments(x, [0, 1], size=2, **fill)[0],
        lambda x, **fill: tensift.gather(x, [0, 9], **SKIP, **fill),
        lambda x, **fill: tensift.gather_nd(x, [[0], [9]], **SKIP, **fill),
        lambda x, **fill: tensift.gather_elements(x, [0, 9], **SKIP, **fill),
        lambda x, **fill: tensift.take(x, [0, 9], **SKIP, **fill),
        lambda x, **fill: tensift.take_along_axis(x, [0, 9], **SKIP, **fill),
    ],
)
def test_a_missing_time_is_nat(call, times):
    assert np.isnat(call(times)).tolist() == [False, True]
    assert call(times, fill=0)[1].astype(int) == 0


@pytest.mark.parametrize("length", [2, 1 << 20])
def test_a_scatter_of_times_starts_from_nat(length):
    for reduce in None, "min":
        result = tensift.scatter_nd([[0], [0]], DAYS[::-1], (length,), reduce=reduce)
        assert result[0] == DAYS[0] and np.isnat(result[1:]).all()


@pytest.mark.parametrize("order", "<>")
def test_a_missing_record_has_nat_for_its_times(order):
    fields = [("n", "u1"), ("day", f"{order}M8[D]"), ("laps", [("time", f"{order}m8[s]", 2)])]
    records = np.ones(1, fields)
    for result in (
        tensift.gather(records, [0, 1], **SKIP),
        tensift.compress([True], records, size=2)[0],
        tensift.scatter_nd([[0]], records, (2,)),
    ):
        assert result["n"].tolist() == [1, 0]
        assert np.isnat(result["day"]).tolist() == [False, True]
        assert np.isnat(result["laps"]["time"]).tolist() == [[False, False], [True, True]]
    assert tensift.gather(records, [1], fill=0, **SKIP)["day"].astype(int) == 0


def test_offsets_may_end_early_only_if_that_is_meant(tsf):
    data, starts = array([1.0, 2.0, 4.0]), array([0, 2])
    with pytest.raises(ValueError, match="ends before the 3 terms do: append the last segment's"):
        tsf.segment_reduce(data, offsets=starts)
    assert tsf.segment_reduce(data, offsets=np.append(starts, 3)).tolist() == [3, 4]
    assert tsf.segment_reduce(data, offsets=starts, num_segments=1).tolist() == [3]
    assert tsf.segment_reduce(data, offsets=starts, **SKIP).tolist() == [3]


def test_the_takes_skip_padding(tsf):
    x = array([10, 20, 30])
    positions = tsf.nonzero(x < 15, size=2)[0][0]
    for take in tsf.take, tsf.take_along_axis:
        assert take(x, positions, **SKIP).tolist() == [10, 0]
        assert take(x, positions).tolist() == [10, 30]
    for take in tensift.take, tensift.take_along_axis:
        gradient = jax.grad(lambda x, take=take: take(x, positions, **SKIP).sum())(jnp.ones(3))
        assert gradient.tolist() == [1, 0, 0]


@pytest.mark.parametrize("kind", [array, jnp.array, lambda numbers: range(len(numbers))])
def test_a_tuple_of_index_arrays_is_refused_and_the_advice_holds(kind):
    x, i, j = array([[1, 2], [3, 4]]), kind([0, 0]), [1, 1]
    for call in (
        lambda at: tensift.gather_nd(x, at),
        lambda at: tensift.scatter_nd(at, [5, 6], base=x),
        lambda at: tensift.set_size(at, [5, 6], (2, 2)),
    ):
        with pytest.raises(TypeError, match=r"tuple of arrays.*stack\(\[i, j\], -1\)"):
            call((i, j))
    assert tensift.gather_nd(x, np.stack([i, j], -1)).tolist() == x[i, j].tolist()
    assert tensift.gather_nd(x, ((0, 1), [1, 0])).tolist() == [2, 3]
    assert tensift.gather_nd(x, (np.int8(1), array(0))) == 3


@pytest.mark.parametrize("order", "CF")
def test_a_label_image(tsf, order):
    rng = np.random.default_rng(0)
    image = array(rng.integers(0, 256, (30, 40, 3), np.uint8), order=order)
    labels, weights = array(rng.integers(0, 5, (30, 40)), order=order), rng.random((30, 40, 1))
    means = array([image[labels == label].mean(0) for label in range(5)])
    assert_same(tsf.segment_reduce(image, labels, reduce="mean"), means)
    assert_same(tsf.segment_reduce(image[..., 0], labels, reduce="mean"), means[:, 0])
    flat = {"data": image.reshape(-1, 3), "ids": labels.ravel(), "dtype": float}
    expected = tsf.segment_reduce(**flat, weights=weights.ravel())
    assert_same(tsf.segment_reduce(image, labels, weights=weights, dtype=float), expected)
    with pytest.raises(ValueError, match=r"ids has shape \(40, 30\), but must have shape \(30, 40"):
        tsf.segment_reduce(image, labels.T)


def test_the_ids_imply_the_number_of_segments(tsf):
    assert tsf.group_by(array([2, 0, 2], np.uint16))[1].tolist() == [0, 1, 1, 3]
    assert tsf.segment_reduce(np.ones(0), array([], int)).shape == (0,)
    assert tsf.segment_reduce(np.ones(2), array([-3, -2]), **SKIP).shape == (0,)
    assert tsf.segment_reduce(np.ones(2), array([127, 0], np.int8)).shape == (128,)
    with pytest.raises(TypeError, match="ids has type float64"):
        tsf.segment_reduce(np.ones(1), array([np.nan]))


def test_only_ids_that_are_not_traced_imply_a_number():
    ids = jnp.array([1, 1])
    assert jax.jit(lambda x: tensift.segment_reduce(x, ids))(jnp.ones(2)).tolist() == [0, 2]
    with pytest.raises(ValueError, match="segment_reduce: ids is traced, so give the number"):
        jax.jit(tensift.segment_reduce)(jnp.ones(2), ids)


def test_weights_of_any_type_that_casts_exactly(tsf):
    data, ids = array([[1, 2], [3, 4]], np.float32), array([0, 0])
    for dtype in np.float16, jnp.bfloat16, np.int16, np.uint8:
        weights = array([[2], [3]], dtype)
        assert_same(tsf.segment_reduce(data, ids, weights=weights), array([[11, 16]], np.float32))
    with pytest.raises(TypeError, match=r"weights has type float64.*give a dtype"):
        tsf.segment_reduce(data, ids, weights=np.ones(2))
    assert tsf.segment_reduce(data, ids, weights=np.ones(2), dtype=float).tolist() == [[4, 6]]


def test_fractional_weights_are_not_advised_to_become_integers():
    data, ids, halves = array([1, 2]), array([0, 0]), np.full(2, 0.5)
    with pytest.raises(TypeError, match="exactly to int64: give a dtype that holds it"):
        tensift.segment_reduce(data, ids, weights=halves)
    assert tensift.segment_reduce(data, ids, weights=halves, dtype=float).tolist() == [1.5]
    with pytest.raises(TypeError, match="result has type int64, but a mean needs"):
        tensift.segment_reduce(data, ids, reduce="mean", dtype=np.int64)


def test_gradients_keep_their_arguments_shapes_and_types():
    image, weights = jnp.ones((2, 3, 2)), jnp.full((2, 3, 1), 2, jnp.bfloat16)
    labels = array([[0, 1, 1], [1, 1, 0]])

    def loss(image, weights):
        return tensift.segment_reduce(image, labels, weights=weights, reduce="mean")[1].sum()

    of_image, of_weights = jax.jit(jax.grad(loss, (0, 1)))(image, weights)
    assert_same(np.asarray(of_image), np.stack([labels / 2] * 2, -1).astype(np.float32))
    assert_same(np.asarray(of_weights), (labels[..., None] / 2).astype(jnp.bfloat16))


def test_top_k_takes_k_by_name():
    assert tensift.top_k([1, 3, 2], k=2).values.tolist() == [3, 2]


@pytest.mark.parametrize("reduce", ["add", "mul", "min", "max", "mean", "count", "var", "std"])
def test_tracers_foretell_the_type_of_a_reduction(reduce):
    for dtype in ["int8", "uint16", "int64", "uint64", "float16", "float32", "float64"]:
        data = np.ones(2, dtype)
        for weights in None, data:
            given = {"data": data, "ids": np.arange(2), "num_segments": 2, "weights": weights}
            given["reduce"] = reduce
            [(_, foretold)] = OPERATORS["segment_reduce"].result_shapes(given, None)
            assert tensift.segment_reduce(**given).dtype == (
                "int64" if reduce == "count" else foretold
            )
