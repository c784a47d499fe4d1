"""Runs a call with and without patch(), and requires all that a program could see to be alike."""

import warnings
from unittest import mock

import numpy as np

import tensift
from tensift._patch import gate


def seen(value):
    """A value as plain data. The two zeros differ, and so do the NaNs of a NumPy array."""
    if isinstance(value, tuple | list):
        return type(value), [seen(part) for part in value]
    if isinstance(value, np.ndarray):
        flags = value.flags.writeable, value.flags.c_contiguous, value.flags.f_contiguous
        layout = value.shape, value.strides, flags
        dtype = repr(value.dtype), value.dtype.char, value.dtype.metadata
        bits = value.tobytes() if value.dtype.char in "efd" else None
        return type(value), dtype, layout, repr(value.tolist()), bits
    if hasattr(value, "untyped_storage"):
        layout = value.shape, value.stride(), value.storage_offset(), value._base is None
        state = value.requires_grad, type(value.grad_fn).__name__, value.is_inference()
        version = None if value.is_inference() else value._version
        resizable = value.untyped_storage().resizable()
        return type(value), value.dtype, layout, state, version, resizable, repr(value.tolist())
    if isinstance(value, float | complex | np.inexact):
        return repr(value)
    return "a function" if callable(value) and not isinstance(value, type) else value


def outcome(make):
    """`make` returns a function and its arguments, the same each time."""
    function, *arguments = make()
    result = error = None
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            result = function(*arguments)
        except Exception as raised:
            error = type(raised), str(raised), raised.__context__ is None
    messages = [(each.category, str(each.message)) for each in warned]
    is_argument = any(result is each for each in arguments)
    return error, seen(result), is_argument, seen(arguments), messages


def compare(makes, may_refuse=True):
    """Return the patch, for its counts.

    A slip in the patch would pass for a refusal, and merely leave the call. Without `may_refuse`,
    nothing may be raised on the way to a call that the original can do.
    """
    expected = [outcome(make) for make in makes]
    with tensift.patch(min_size=0) as calls:
        for make, wanted in zip(makes, expected, strict=True):
            refusals = gate._REFUSALS if may_refuse or wanted[0] else ()
            with mock.patch.object(gate, "_REFUSALS", refusals):
                assert outcome(make) == wanted, make()
    return calls


def drawn(draw, count):
    """Makers of `count` calls, each from a generator of its own."""
    return [lambda seed=seed: draw(np.random.default_rng(seed)) for seed in range(count)]


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def draw_shape(random, least_rank=1):
    rank = pick(random, *[1, 2, 2, 3] * 5, least_rank - 1)
    return tuple(pick(random, *[1, 2, 3, 5, 18] * 8, 0) for _ in range(rank))


def draw_numbers(random, shape):
    """Small whole numbers, whose sums are the same in any order, and at times some odd floats."""
    values = np.array(random.integers(-2, 4, shape), float)
    for odd in pick(random, (), (), (), (-0.0,), (np.nan,), (np.inf, -np.inf), (-0.0, np.nan)):
        values[random.random(shape) < 0.2] = odd
    return values


def draw_indices(random, shape, length):
    """Mostly in range."""
    low, high = pick(random, *[(0, 0)] * 8, (-length, 0), (0, 1), (-length - 1, 0))
    return np.array(random.integers(low, max(length + high, 1), shape))


def draw_layout(random, shape):
    """The order of the axes in memory, and the step of the last."""
    in_order = np.arange(len(shape))
    order = pick(random, in_order, in_order, in_order, random.permutation(in_order))
    strides, stride = [0] * len(shape), pick(random, 1, 1, 1, 2)
    for axis in order[::-1]:
        strides[axis] = stride
        stride *= max(shape[axis], 1)
    return strides, stride
