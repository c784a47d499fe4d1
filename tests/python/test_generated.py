"""Every function against the reference, bit for bit. For a longer search, pass --effort."""

import math
import random

import numpy as np
import pytest
import reference
from calls import MAKERS
from compare import assert_as_reference
from draws import Draws
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from placement import InNumPy

import tensift

# Enough elements for an operator to share its work among threads: see the grains in src/cpu/cpu.h.
THREADED_COUNTS = dict.fromkeys(reference.select.__all__, 2_500_000)
THREADED_COUNTS |= dict.fromkeys(reference.dedupe.__all__, 200_000)
THREADED_COUNTS |= dict.fromkeys(reference.move.__all__ + reference.segment.__all__, 400_000)
THREADED_COUNTS |= dict.fromkeys(reference.sorts.__all__, 200_000) | {"top_k": 400_000}
# How many cases a function gets, by the number of its options.
WEIGHTS = {"unique": 4, "cond_take": 3, "scatter_nd": 3, "scatter": 2, "scatter_elements": 2}
WEIGHTS |= {"segment_reduce": 2, "take": 0.4, "take_along_axis": 0.6, "group_by": 0.4}
WEIGHTS |= dict.fromkeys(["unique_all", "unique_counts", "unique_inverse", "unique_values"], 0.2)


def describe(x):
    return f"{x.dtype}{x.shape} strides {x.strides}: {x}" if isinstance(x, np.ndarray) else repr(x)


@np.errstate(all="ignore")
def check(tsf, name, between, count=None):
    draws = Draws(between, count, in_numpy=type(tsf) is InNumPy)
    args, options = MAKERS[name](draws)
    with_out = name.startswith(("gather", "scatter", "segment_r")) and draws.pick(
        False, False, True
    )
    try:
        assert_as_reference(tsf, name, *args, also_with_out=with_out, **options)
    except BaseException as error:
        for key, value in [*enumerate(args), *options.items()]:
            error.add_note(f"{key}: {describe(value)}")
        raise


@pytest.fixture
def weight(name, pytestconfig):
    return WEIGHTS.get(name, 1) * pytestconfig.getoption("effort")


@pytest.mark.parametrize("name", MAKERS)
def test_corners(tsf, name, weight):
    """Hypothesis leans to extremes, such as empty arrays, and shrinks what fails."""

    @seed(name)
    @settings(max_examples=math.ceil(50 * weight))
    @given(st.data())
    def search(data):
        check(tsf, name, lambda low, high: data.draw(st.integers(low, high)))

    search()


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize(("size", "cases"), [("small", 200), ("medium", 10), ("threaded", 5)])
def test_evenly(tsf, name, size, cases, weight, set_threads):
    """Uniform choices reach many more combinations of options in the same time."""
    count = {"small": None, "medium": 30_000, "threaded": THREADED_COUNTS[name]}[size]
    for number in range(math.ceil(cases * weight)):
        set_threads([2, 3, 8, 64, 1][number % 5])
        check(tsf, name, random.Random(f"{name} {size} {number}").randint, count)


def test_every_function_is_covered():
    others = {
        "set_num_threads",
        "get_num_threads",
        "show_config",
        "release_scratch",
        "patch",
        "unpatch",
    }
    functions = {name for name in tensift.__all__ if name[0].islower()}
    assert functions - others == set(MAKERS)
