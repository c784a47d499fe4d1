"""Strings as Arrow holds them. Each function draws one input, and gives the ways to do its job."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
from numpy import ndarray
from numpy.random import Generator

import tensift
from bench.specialists.draws import hashed, skewed
from bench.specialists.native import call
from bench.whole.contest import Way, way


def names(ids: ndarray) -> pa.Array:
    """Each id has its own name, of 12 to 22 bytes."""
    codes = hashed(ids).view(np.uint64).tolist()
    return pa.array(
        [f"{id_:08x}-{code:016x}"[: 12 + code % 11] for id_, code in zip(ids, codes, strict=True)]
    )


def as_text(offsets: ndarray, text: ndarray, inverse: ndarray) -> tuple[ndarray, ndarray]:
    buffers = pa.py_buffer(offsets), pa.py_buffer(text)
    return np.array(
        pa.StringArray.from_buffers(len(offsets) - 1, *buffers).to_pylist(), "T"
    ), inverse


def unique_first(rng: Generator, count: int) -> Iterator[Way]:
    """`unique` of {:,} Arrow strings in first order, with the inverse"""
    x = names(skewed(rng, count, count))
    offsets, text = np.frombuffer(x.buffers()[1], np.int32), np.frombuffer(x.buffers()[2], np.uint8)

    def by_boost(room: int) -> tuple[ndarray, ndarray, ndarray]:
        starts, words, inverse = (
            np.empty_like(offsets),
            np.empty_like(text),
            np.empty(count, np.int64),
        )
        total = call("unique_first_strings", offsets, text, count, room, starts, words, inverse)
        return starts[: total + 1], words, inverse

    def by_arrow() -> tuple[ndarray, ndarray, ndarray]:
        encoded = x.dictionary_encode()
        _, starts, words = encoded.dictionary.buffers()
        starts = np.frombuffer(starts, np.int32, len(encoded.dictionary) + 1)
        return starts, np.frombuffer(words, np.uint8), encoded.indices.to_numpy()

    yield way("tensift", partial(tensift.unique, x, return_inverse=True, order="first"))
    yield way("Arrow dictionary_encode", by_arrow, as_text)
    yield way("Boost", partial(by_boost, 0), as_text)
    yield way("Boost, reserved", partial(by_boost, count // 2), as_text)
