"""Bit-for-bit comparison of results, with each other and with the reference."""

import ml_dtypes
import numpy as np
import pytest
import reference
from reference.elements import is_float, numbers


def bits(x):
    """A row of bytes for each element."""
    return np.frombuffer(x.tobytes(), np.uint8).reshape(x.size, x.itemsize)


def assert_same(actual, expected, any_nan=False):
    """The same types, shapes and bits. With `any_nan`, one NaN may stand for another."""
    if isinstance(expected, tuple):
        assert isinstance(actual, tuple)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, any_nan)
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "c":
        actual, expected = (np.stack([x.real, x.imag], -1) for x in (actual, expected))
    differs = (bits(actual) != bits(expected)).any(1)
    if any_nan and is_float(expected.dtype):
        differs &= ~(np.isnan(numbers(actual)) & np.isnan(numbers(expected))).ravel()
    wrong = np.flatnonzero(differs)[:8]
    if len(wrong):
        pytest.fail(f"at {wrong}: {actual.ravel()[wrong]}, not {expected.ravel()[wrong]}")


def assert_near(actual, expected, is_log):
    """Within the rounding of a block's sum, and then of the result."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    own = ml_dtypes.finfo(expected.dtype)
    error = max(float(own.eps), 128 * float(np.finfo(f"f{max(expected.itemsize, 4)}").eps))
    least = error if is_log else 2 * float(own.smallest_subnormal)
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), error, least)


def whole_buffer(x):
    return whole_buffer(x.base) if isinstance(x.base, np.ndarray) else x


def makes_nans(name, args, options):
    """Whether the call does arithmetic or casts, and so may give a NaN any payload."""
    if name == "segment_reduce":
        return "weights" in options or options.get("reduce") not in ("min", "max")
    if not name.startswith("scatter"):
        return False
    base, updates = (options.get("base", args[1]), args[1]) if name == "scatter_nd" else args[:3:2]
    is_cast = getattr(updates, "dtype", None) != base.dtype
    return is_cast or options.get("reduce") not in (None, "min", "max")


def assert_fills_out(function, expected, any_nan, args, options):
    first = expected[0] if isinstance(expected, tuple) else expected
    out = np.full(first.nbytes, 0xA5, np.uint8).view(first.dtype).reshape(first.shape)
    assert_same(function(*args, **options, out=out), expected, any_nan)


def assert_as_reference(tsf, name, /, *args, also_with_out=False, **options):
    """The same results or the same kind of error, and no input changed but an in-place target."""
    arrays = [x for x in (*args, *options.values()) if isinstance(x, np.ndarray)]
    before = [whole_buffer(x).tobytes() for x in arrays]
    try:
        overrides = {"inplace": False} if "inplace" in options else {}
        expected = getattr(reference, name)(*args, **options | overrides)
    except (IndexError, ValueError) as error:
        with pytest.raises(type(error), match=name):
            getattr(tsf, name)(*args, **options)
    else:
        base = options.get("base", args[0])
        original = base.copy()
        actual = getattr(tsf, name)(*args, **options)
        any_nan = makes_nans(name, args, options)
        try:
            if name == "segment_softmax":
                assert_near(actual, expected, options.get("log"))
            else:
                assert_same(actual, expected, any_nan)
            if also_with_out and not options.get("inplace"):
                assert_fills_out(getattr(tsf, name), expected, any_nan, args, options)
        finally:
            if options.get("inplace"):
                base[...] = original
    inputs_changed = [
        whole_buffer(x).tobytes() != old for x, old in zip(arrays, before, strict=True)
    ]
    assert not any(inputs_changed)
