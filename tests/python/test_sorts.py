"""sort, argsort and searchsorted on input as people hold it. test_generated.py has the rest."""

from math import inf, nan

import numpy as np
import pytest

import tensift

SIDES = ["left", "right"]


def test_lists_sort_stably_with_nans_last():
    x = [2.0, nan, 0.0, -inf, -0.0, 2.0]
    assert tensift.argsort(x).tolist() == [3, 2, 4, 0, 5, 1]
    assert tensift.argsort(x, descending=True).tolist() == [0, 5, 2, 4, 3, 1]
    assert str(tensift.sort(x, descending=True).tolist()) == "[2.0, 2.0, 0.0, -0.0, -inf, nan]"


def test_times_keep_their_unit():
    days = np.array(["2020-03-01", "NaT", "1960-01-01"], "M8[D]")
    found = tensift.sort(days, descending=True)
    assert found.astype(str).tolist() == ["2020-03-01", "1960-01-01", "NaT"]


def test_a_number_is_sought_exactly():
    assert tensift.searchsorted(np.uint8([0, 3, 255]), [-1, 2.5, 255, 300]).tolist() == [0, 1, 2, 3]
    assert tensift.searchsorted([1, 2, 2], 2, side="right").shape == ()
    assert tensift.searchsorted(np.float64([2**53]), np.int64([2**53 + 1])).tolist() == [1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tensift.sort(np.array(["a"])), TypeError, "sort: x has type <U1"),
        (lambda: tensift.argsort([1j]), TypeError, "argsort: x has type complex128"),
        (lambda: tensift.argsort([1], axis=1), ValueError, "argsort: axis is 1"),
        (lambda: tensift.sort([1], axis=None), TypeError, "sort: axis"),
        (lambda: tensift.searchsorted([1], 2**70 + 1), ValueError, "searchsorted: x2 .* rounds"),
        (
            lambda: tensift.searchsorted([1], [0.5, 2**53 + 1]),
            ValueError,
            "searchsorted: x2 .* rounds",
        ),
        (
            lambda: tensift.searchsorted([1], [-1, 2**63, 2**53 + 1]),
            ValueError,
            "searchsorted: x2 .* rounds",
        ),
        (lambda: tensift.searchsorted([[1]], 1), ValueError, "searchsorted: x1 .* 1-D"),
        (
            lambda: tensift.searchsorted([1], 1, side="up"),
            ValueError,
            "searchsorted: side .*'left'",
        ),
        (
            lambda: tensift.searchsorted(np.zeros(1, "M8[D]"), np.zeros(1, "m8[D]")),
            TypeError,
            r"searchsorted: x2 has type timedelta64\[D\], but x1 has type datetime64\[D\]",
        ),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call()


def test_a_listed_float_takes_the_sorted_type_but_an_integer_never_rounds():
    edges = np.float32([0.1, 2**24])
    assert [tensift.searchsorted(edges, 0.1, side=side) for side in SIDES] == [0, 1]
    assert tensift.searchsorted(edges, 2**24 + 1) == 2


@pytest.mark.parametrize(
    ("x1", "x2"),
    [
        (np.float32([0.7, 0.9, 2**24]), [0.7, 0.9, 1e300, 2**24 + 1]),
        (np.uint8([1, 2]), [1.5, 2, 2**70]),
        (np.array(["2020-01-01", "2020-01-02"], "M8[D]"), ["2020-01-01T12:00", "2020-01-02", None]),
    ],
)
def test_a_listed_item_is_sought_as_it_is_alone(x1, x2):
    found = tensift.searchsorted(x1, x2).tolist()
    assert found == [tensift.searchsorted(x1, [item])[0] for item in x2]
    assert found[1] == 1


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("units", [("D", "h"), ("h", "D"), ("M", "D"), ("D", "M"), ("M", "W")])
def test_times_of_another_unit_are_sought_exactly(units, side):
    hours = np.append(np.arange(-3000, 3000, 7).astype("M8[h]"), np.datetime64("NaT"))
    x1, x2 = (hours.astype(f"M8[{unit}]") for unit in units)
    expected = np.searchsorted(x1.astype("M8[h]"), x2.astype("M8[h]"), side)
    assert tensift.searchsorted(x1, x2, side=side).tolist() == expected.tolist()


def test_times_past_the_sorted_units_range():
    x1 = np.int64([1 - 2**63, 0, 2**63 - 1, -(2**63)]).view("M8[ns]")
    early, late = np.datetime64("1000-01-01"), np.datetime64("9999-12-31")
    assert tensift.searchsorted(x1, [early, late]).tolist() == [0, 3]
    assert tensift.searchsorted(x1, late, side="right") == 3
    with pytest.raises(ValueError, match="x2 has 1000-01-01, which does not fit"):
        tensift.searchsorted(x1, early, side="right")
