"""What may be passed as an array, a scalar or a shape, and that arrays are not copied."""

import array
import tracemalloc
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import tensift


def assert_same(actual, expected):
    assert type(actual) is np.ndarray
    assert_array_equal(actual, expected, strict=True)


class Versioned:
    def __init__(self, wrapped):
        self.wrapped = wrapped

    def __dlpack__(self, **options):
        return self.wrapped.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.wrapped.__dlpack_device__()


class Legacy(Versioned):
    def __dlpack__(self, stream=None):
        return self.wrapped.__dlpack__(stream=stream)


class Convertible:
    def __init__(self, wrapped):
        self.wrapped = wrapped

    def __array__(self, dtype=None, copy=None):
        return self.wrapped.copy()


class RefusesDlpack(Convertible):
    def __dlpack__(self, **options):
        raise BufferError("packed bits")


def read_only(values):
    values.flags.writeable = False
    return values


def field_of_records(values):
    records = np.zeros(len(values), [("value", values.dtype), ("tag", "u1")])
    records["value"] = values
    return records["value"]


def byte_swapped(values):
    return values.astype(values.dtype.newbyteorder())


SHARING = [np.asarray, Versioned, Legacy, memoryview, np.ndarray.__dlpack__]


@pytest.mark.parametrize("wrap", SHARING)
def test_in_place_writes_through(wrap):
    memory = np.zeros((4, 6), np.float32)
    base = wrap(memory[::-2, 1::2].T)
    assert tensift.scatter_nd([[2, 0]], [7], base=base, inplace=True) is base
    assert memory[3, 5] == 7 == memory.sum()


@pytest.mark.parametrize("wrap", [*SHARING, read_only, lambda x: Versioned(read_only(x))])
def test_nothing_is_copied_in_or_out(wrap):
    values = np.arange(1 << 20)[::-1]
    tracemalloc.start()
    result = tensift.gather(wrap(values), np.broadcast_to(1, 1 << 18))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(result, np.full(1 << 18, values[1]))
    assert result.flags.owndata
    assert result.flags.writeable
    assert result.nbytes <= peak < 1.1 * result.nbytes


@pytest.mark.parametrize("wrap", [list, Convertible, RefusesDlpack, byte_swapped, field_of_records])
def test_converted_arguments_are_read_but_never_written(wrap):
    base = wrap(np.array([5, 6, 7], np.int32))
    assert_same(tensift.gather(base, wrap(np.array([2, 0]))), np.array([7, 5], np.int32))
    with pytest.raises((TypeError, ValueError), match=r"base .* cannot be changed in place"):
        tensift.scatter(base, [0], [1], inplace=True)


@pytest.mark.parametrize("wrap", [np.asarray, Versioned, memoryview])
def test_read_only_base_is_refused(wrap):
    with pytest.raises(ValueError, match="base is read-only"):
        tensift.scatter(wrap(read_only(np.zeros(2))), [0], [1], inplace=True)


def test_subclasses_are_plain_arrays_unless_they_hide_a_mask(tmp_path):
    mapped = np.memmap(tmp_path / "base", np.int8, "w+", shape=2)
    assert tensift.scatter(mapped, [1], [7], inplace=True) is mapped
    assert_same(tensift.unique(mapped), np.int8([0, 7]))
    with pytest.raises(TypeError, match=r"^unique: x is a masked array"):
        tensift.unique(np.ma.array([1, 2], mask=[False, True]))


@pytest.mark.parametrize(
    "wrap", [np.asarray, Versioned, memoryview, Convertible, np.ndarray.tolist, torch.from_numpy]
)
def test_gather_without_an_axis_is_numpys_take(wrap):
    matrix = np.arange(12).reshape(3, 4)
    for data, indices in [(matrix, [[11], [5]]), (matrix.T[1:], [8, 1]), (np.array(7), 0)]:
        taken = tensift.gather(wrap(data), indices, None)
        assert taken.tolist() == np.take(data, indices).tolist()
    with pytest.raises(IndexError, match="size 12"):
        tensift.gather(wrap(matrix), [12], axis=None)


def test_buffers():
    assert_same(tensift.unique(b"\3\1\3"), np.array([1, 3], np.uint8))
    assert_same(tensift.unique(array.array("h", [2, -1, 2])), np.array([-1, 2], np.int16))


def test_used_capsule_is_refused():
    capsule = np.ones(2).__dlpack__()
    torch.from_dlpack(capsule)
    with pytest.raises(TypeError, match="not an unused capsule"):
        tensift.nonzero(capsule)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_foreign_narrow_floats_come_back_as_ml_dtypes(name):
    expected = np.array([2, 1], getattr(ml_dtypes, name))
    tensor = torch.tensor([1.0, 2.0]).to(getattr(torch, name))
    assert_same(tensift.gather(Versioned(tensor), [1, 0]), expected)


@pytest.mark.parametrize(
    ("dtype", "items", "fill"),
    [
        ("M8[s]", ["2020-01-01", "2021-02-03"], np.datetime64("NaT")),
        ("M8[s]", [1, 2], np.datetime64("1999-12-31")),
        ("m8[ms]", [1, 2], 7),
        ("S4", [b"ab", b"cdef"], b"-"),
        ("U2", ["a", "bc"], "é"),
        ([("a", "<i2"), ("b", ">f2")], [(1, 2), (3, 4)], (5, 6)),
        ("U9", ["a", "bcdefghij"], "wide fill"),
        ("S3", [b"a", b"bcd"], b"xyz"),
        ([("a", "M8[ns]"), ("b", "U3", 2)], [(1, ["a", "b"]), (2, ["c", "d"])], (3, ["e", "fgh"])),
        (np.clongdouble, [1j, 2], 0.5j),
        (np.longdouble, [1, 2], 0.5),
        (np.complex64, [1j, 2], 3 - 4j),
        (np.complex128, [1j, 2], -2.5),
        (ml_dtypes.int4, [1, -2], -8),
        (ml_dtypes.float8_e4m3fn, [1, 2], 0.3),
        (ml_dtypes.float8_e8m0fnu, [1, 2], 4.0),
    ],
)
def test_moved_types_keep_their_dtype(dtype, items, fill):
    data = np.array(items, dtype)
    gathered = tensift.gather(data, [1, -1], out_of_range="skip", fill=fill)
    assert_same(gathered, np.array([data[1], np.array(fill, dtype)[()]], dtype))
    assert_same(tensift.scatter(data, [1, 0], items), data[::-1])
    zeros = tensift.gather(data, [-1], out_of_range="skip", fill=0)
    assert zeros.tobytes() == bytes(data.itemsize)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("S2", b"abc"),
        ("M8[D]", "2020-01-01T12"),
        (ml_dtypes.int4, 8),
        ("U3", b"a"),
        ("S3", "a"),
        ("U3", 5),
        ("V2", b"abc"),
        ("M8[D]", np.timedelta64(1, "D")),
        ("m8[D]", np.datetime64(1, "D")),
        ("M8[ns]", "9999-01-01"),
        ("i2,U1", (1.5, "a")),
        ("i2,U1", (1, "ab")),
    ],
)
def test_fill_must_fit_a_moved_type(dtype, fill):
    with pytest.raises(ValueError, match=r"fill is .* which does not fit"):
        tensift.gather(np.zeros(1, dtype), [0], fill=fill)


@pytest.mark.parametrize("dtype", [object, np.dtypes.StringDType(), [("a", object)]])
def test_types_that_cannot_move(dtype):
    with pytest.raises(TypeError) as raised:
        tensift.gather(np.zeros(1, dtype), [0])
    what = "strings of any length" if np.dtype(dtype).kind == "T" else f"type {np.dtype(dtype)}"
    assert f"data has {what}," in str(raised.value)


def test_type_errors_name_the_real_type():
    days, seconds = np.zeros(1, "M8[D]"), np.zeros(1, "M8[s]")
    with pytest.raises(TypeError, match=r"x has type datetime64\[D\]"):
        tensift.top_k(days, 1)
    with pytest.raises(TypeError, match=r"indices has type datetime64\[s\]"):
        tensift.gather(days, seconds)
    with pytest.raises(TypeError, match=r"updates has type datetime64\[s\].*datetime64\[D\]"):
        tensift.scatter(days, [0], seconds)
    with pytest.raises(TypeError, match=r"updates has type int64.*datetime64\[D\]"):
        tensift.scatter(days, [0], np.ones(1, np.int64))


@pytest.mark.parametrize(
    ("dtype", "items"),
    [
        (np.uint8, [255, 0]),
        (np.uint64, [2**64 - 1, 1]),
        (np.int8, [2.0, True]),
        (np.bool_, [1, 0]),
        (np.float16, [0.1, -np.inf]),
        (np.float32, [2**70, 1]),
        (ml_dtypes.bfloat16, [0.1, 3]),
    ],
)
def test_lists_take_the_type_of_the_data(dtype, items):
    data = np.array(items, dtype)
    assert_same(tensift.scatter(np.zeros(2, dtype), [0, 1], items), data)
    assert_same(tensift.scatter(np.zeros(1, dtype), 0, items[0]), data[:1])
    assert tensift.index_of(data, items).tolist() == [0, 1]
    assert_same(tensift.unique_with_pad(np.zeros((2, 2), dtype), items)[0][:, 1], data)


@pytest.mark.parametrize(
    ("dtype", "item"),
    [
        (np.uint8, 256),
        (np.uint8, -1),
        (np.uint8, np.int64(256)),
        (np.int32, 2.5),
        (np.int32, np.nan),
        (np.int32, "1"),
        (np.bool_, 2),
        (np.float16, 1e6),
        (np.float32, 1j),
        (np.float32, "1"),
        (np.float32, None),
    ],
)
def test_lists_that_do_not_fit_are_refused(dtype, item):
    with pytest.raises(TypeError, match=f"updates has {'nulls' if item is None else 'type'}"):
        tensift.scatter(np.zeros(1, dtype), [0], [item])


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint64])
def test_minus_one_in_a_list_of_pads_is_all_ones(dtype, kind):
    x, ones = kind(np.zeros((2, 2), dtype)), np.iinfo(dtype).max
    assert tensift.unique_with_pad(x, [-1, 7])[0].tolist() == [[0, ones], [0, 7]]
    with pytest.raises(TypeError, match="pad"):
        tensift.unique_with_pad(x, [-2, 7])


def test_empty_lists():
    data = np.array([1, 2], np.int8)
    assert_same(tensift.gather(data, []), data[:0])
    assert_same(tensift.scatter(data, [], []), data)
    assert_same(tensift.unique(data[:0], where=[]), data[:0])
    assert not tensift.isin(data, []).any()


@pytest.mark.parametrize(
    "one",
    [
        *(1, 1.0, True, Fraction(1), np.True_, np.uint8(1), np.float16(1), ml_dtypes.bfloat16(1)),
        *(np.array(1), np.array(1, ">f4"), torch.tensor(1)),
    ],
    ids=repr,
)
def test_scalar_forms(one):
    x = np.array([0, 0, 1], np.int16)
    assert tensift.cond_take(x, x, "eq", one)[1].tolist() == [2]
    assert tensift.nonzero(x, size=2, fill=one)[0].tolist() == [[2, 1]]
    assert tensift.unique_with_pad(x, one)[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
@pytest.mark.parametrize("value", [-(10**400), -(2**63) - 1, -(2**63), 2**64 - 1, 2**64, 10**400])
def test_integers_of_any_size_compare_exactly(dtype, value):
    ends = [np.iinfo(dtype).min, np.iinfo(dtype).max]
    x = np.array(ends, dtype)
    for mode in ["eq", "ne", "lt", "le", "gt", "ge"]:
        expected = [end for end in ends if getattr(end, f"__{mode}__")(value)]
        assert tensift.cond_take(x, x, mode, value)[0].tolist() == expected


@pytest.mark.parametrize(
    ("dtype", "fill", "expected"),
    [
        (np.float32, 2**80 + 2**56 + 1, 2**80 + 2**57),  # by way of float64 it would be a tie
        (np.float32, 2**80 + 2**56, 2**80),
        (np.float32, -(10**400), -np.inf),
        (np.float64, 2**80 + 1, 2**80),
        (np.float64, 10**400, np.inf),
    ],
    ids=range(5),
)
def test_huge_integers_round_once(dtype, fill, expected):
    assert tensift.gather(np.zeros(1, dtype), -1, out_of_range="skip", fill=fill).item() == expected


def test_huge_fill_does_not_fit_an_integer():
    with pytest.raises(ValueError, match="does not fit int64"):
        tensift.gather(np.zeros(1, np.int64), [0], fill=-(2**63) - 1)


@pytest.mark.parametrize("dtype", ["int32", "i4", np.int32, np.dtype("int32"), torch.int32])
def test_index_dtype_forms(dtype):
    assert tensift.nonzero([1], index_dtype=dtype).dtype == np.int32


@pytest.mark.parametrize(
    "shape",
    [
        *(3, np.int8(3), np.array(3), torch.tensor(3)),
        *((3,), [3], range(3, 4), (np.int8(3),), np.array([3]), torch.tensor([3])),
    ],
    ids=repr,
)
def test_shape_forms(shape):
    assert tensift.scatter_nd([[1]], [5], shape).tolist() == [0, 5, 0]


@pytest.mark.parametrize("exact", [Fraction, np.longdouble])
def test_scalars_finer_than_a_double_round_once(exact):
    mask = np.array([2**53, 2**53 + 1])
    assert tensift.cond_take(mask, mask, "eq", exact(2**53) + 1)[1].tolist() == [1]
    above_a_tie = exact(1) + exact(2**-24) + exact(2**-60)
    padded, _ = tensift.compress([], np.zeros(0, np.float32), size=1, fill=above_a_tie)
    assert padded.tolist() == [1 + 2**-23]
