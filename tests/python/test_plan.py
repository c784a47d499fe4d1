"""A SegmentPlan gives the bits of the lists that it stands for, in results and in gradients."""

import pickle
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pyarrow as pa
import pytest
from compare import assert_same
from plans import LAYOUTS, REDUCTIONS, inputs_for, plan_for

import tensift
import tensift.jax
from tensift import SegmentPlan

each_layout = pytest.mark.parametrize("layout", LAYOUTS)


@each_layout
@pytest.mark.parametrize("reduce", [*REDUCTIONS, "count"])
def test_the_bits_are_those_of_the_lists(layout, reduce):
    data, weights = inputs_for(layout)
    plan = pickle.loads(pickle.dumps(plan_for(layout)))
    for options in {}, {"weights": weights, "fill": 3}, {"skip_nan": True}:
        options |= {"reduce": reduce, "return_positions": reduce == "max"}
        expected = tensift.segment_reduce(data, **LAYOUTS[layout], **options)
        assert_same(tensift.segment_reduce(data, plan=plan, **options), expected)


@each_layout
@pytest.mark.parametrize("log", [False, True])
def test_a_softmax_leaves_out_the_terms_that_a_reduction_does(layout, log):
    lists, (data, x) = dict(LAYOUTS[layout]), inputs_for(layout)
    if "indices" in lists:
        indices = lists.pop("indices")
        is_bad = (indices < 0) | (indices >= len(data))
        marked = np.where(is_bad[:, None], np.float32(-np.inf), x)
    expected = tensift.segment_softmax(
        marked if "indices" in LAYOUTS[layout] else x, **lists, log=log
    )
    assert_same(tensift.segment_softmax(x, plan=plan_for(layout), log=log), expected)


@pytest.mark.parametrize(
    ("layout", "reduce"),
    [*((layout, "add") for layout in LAYOUTS), *(("ids indices skip", r) for r in REDUCTIONS[1:])],
)
def test_jax_gradients_have_the_same_bits(layout, reduce):
    def gradients(**lists):
        def loss(data, weights):
            result = tensift.segment_reduce(data, weights=weights, reduce=reduce, fill=0, **lists)
            return (result * jnp.arange(len(result))[:, None, None]).sum()

        return jax.grad(loss, (0, 1))(*map(jnp.array, inputs_for(layout)))

    planned = jax.jit(lambda plan: gradients(plan=plan))(plan_for(layout, jnp.array))
    expected = jax.jit(lambda: gradients(**LAYOUTS[layout]))()
    for pair in zip(planned, expected, strict=True):
        np.testing.assert_array_equal(*pair)


def test_a_plan_in_jax_groups_nothing_and_has_every_derivative():
    plan, (data, weights) = plan_for("ids indices"), map(jnp.array, inputs_for("ids indices"))

    def function(data, weights, **lists):
        return tensift.segment_reduce(data, weights=weights, **lists or {"plan": plan})

    def plain(data, weights):
        return function(data, weights, **LAYOUTS["ids indices"])

    for transform in (
        lambda f: jax.jvp(f, (data, weights), (data, weights))[1],
        lambda f: jax.vmap(jax.grad(lambda *x: f(*x).sum()), (None, 0))(data, weights[None]),
    ):
        np.testing.assert_allclose(transform(function), transform(plain), rtol=1e-4, atol=1e-4)
    compiled = jax.jit(jax.grad(lambda *x: function(*x).sum())).lower(data, weights).compile()
    assert compiled.as_text().count("custom_call_target") == 3  # two gathers, and a sum by offsets


def test_it_keeps_its_own_copies():
    ids, indices = np.array([1, 0, 1]), np.array([0, 1, 2])
    plan = SegmentPlan(ids, indices=indices, num_rows=3)
    ids[:], indices[:] = 7, 7
    for own in plan, pickle.loads(pickle.dumps(plan)):
        assert tensift.segment_reduce([1, 2, 4], plan=own, weights=[1, 1, 2]).tolist() == [2, 9]


@pytest.mark.parametrize("convert", [np.float16, jnp.float16, lambda x: np.array(x, ">f4")])
@pytest.mark.parametrize("dtype", [None, float])
def test_listed_weights_take_the_results_type(convert, dtype):
    data, options = convert([1, 3]), {"weights": [0.1, 0.7], "dtype": dtype}
    expected = tensift.segment_reduce(data, [1, 0], **options)
    actual = tensift.segment_reduce(data, plan=SegmentPlan([1, 0]), **options)
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_ids_of_either_byte_order_imply_the_segments():
    ids = np.array([1, 0, 1], np.dtype(np.int32).newbyteorder())
    for lists in {"ids": ids}, {"plan": SegmentPlan(ids)}:
        assert tensift.segment_reduce([1, 2, 4], **lists).tolist() == [2, 5]
    assert tensift.group_by(ids)[1].tolist() == [0, 1, 3]


def test_offsets_follow_the_rule_of_a_call():
    data = np.array([1.0, 2.0, 4.0])
    with pytest.raises(ValueError, match=r"^SegmentPlan: offsets has 2 .* ends before the 3 terms"):
        SegmentPlan(offsets=[0, 2], num_rows=3)
    with pytest.raises(ValueError, match=r"^segment_reduce: data has shape \(3,\), .* with \(2,\)"):
        tensift.segment_reduce(data, plan=SegmentPlan(offsets=[0, 2]))
    for options in {"num_segments": 1}, {"out_of_range": "skip"}:
        assert tensift.segment_reduce(data, plan=SegmentPlan(offsets=[0, 2], **options)) == [3]
    assert tensift.segment_reduce(data, plan=SegmentPlan(offsets=[0, 9], out_of_range="skip")) == 7


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, ValueError, "exactly one of ids and offsets"),
        ({"ids": [0], "indices": [0]}, ValueError, "indices needs num_rows"),
        ({"ids": [0, 2], "num_segments": 2}, IndexError, "ids has 2 at position 1"),
        ({"ids": [0], "indices": [3], "num_rows": 3}, IndexError, "indices has 3 at position 0"),
        ({"ids": [0], "indices": [0, 0], "num_rows": 3}, ValueError, r"ids has shape \(1,\)"),
        ({"offsets": [0, 2, 1, 2]}, ValueError, "offsets has 1 at position 2"),
        ({"ids": [0.5]}, TypeError, "ids has type float64"),
        ({"ids": pa.array([0, None])}, ValueError, "ids has nulls"),
        ({"ids": [0], "num_rows": -1}, ValueError, "num_rows is -1"),
        ({"ids": [0, 1, 1], "num_rows": 2}, ValueError, "num_rows is 2, but without indices"),
    ],
)
def test_bad_lists_are_refused_at_once(arguments, error, message):
    with pytest.raises(error, match=f"^SegmentPlan: .*{message}"):
        SegmentPlan(**arguments)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"data": np.ones(4)}, ValueError, r"data has shape \(4,\), .* start with \(3,\)"),
        ({"weights": np.ones(3)}, ValueError, r"weights has shape \(3,\), .* start with \(2,\)"),
        ({"ids": [0, 1]}, ValueError, "give either plan or ids"),
        ({"plan": [0, 1]}, TypeError, "plan must be a SegmentPlan, not list"),
        ({"reduce": "median"}, ValueError, "reduce must be one of .*'std'"),
    ],
)
def test_a_call_that_does_not_fit_its_plan(options, error, message):
    plan = SegmentPlan([1, 0], indices=[2, 2], num_rows=3)
    with pytest.raises(error, match=f"^segment_reduce: {message}"):
        tensift.segment_reduce(**{"data": np.ones(3), "plan": plan} | options)


def test_a_plan_in_the_place_of_ids():
    with pytest.raises(TypeError, match=r"ids has type SegmentPlan, .*by name, as plan"):
        tensift.segment_softmax([1.0], SegmentPlan([0]))


def test_a_plan_shows_its_sizes():
    plan = SegmentPlan([1, 0], 5, indices=[2, 2], num_rows=3)
    assert repr(plan) == "<SegmentPlan of 2 terms in 5 segments>"


def test_an_empty_plan():
    plan = SegmentPlan([], 2, indices=[], num_rows=0)
    assert tensift.segment_reduce(np.ones((0, 1)), plan=plan).tolist() == [[0], [0]]


def test_the_stored_plans_load():
    plans = pickle.loads((Path(__file__).parent / "stored" / "plans.pickle").read_bytes())
    by_ids = tensift.segment_reduce([1, 10, 100], weights=[2, 3, 4, 5], plan=plans["ids"])
    assert by_ids.tolist() == [30, 204, 0]
    assert tensift.segment_reduce([1, 10, 100], plan=plans["offsets"]).tolist() == [11, 0, 100]
