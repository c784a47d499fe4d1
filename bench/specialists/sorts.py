"""Sorts and searches. Each function draws one input, and gives the ways to do its job."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from numpy import ndarray
from numpy.random import Generator

import tensift
from bench.specialists.draws import normal
from bench.whole.contest import Way, way


def sort(rng: Generator, count: int) -> Iterator[Way]:
    """`sort` of {:,} float32"""
    x = normal(rng, count)
    yield way("tensift", partial(tensift.sort, x), as_bits)
    yield way("NumPy", partial(np.sort, x), as_bits)


def as_bits(values: ndarray) -> list[ndarray]:
    """To compare exactly. NumPy puts the two zeros in any order."""
    return [(values + 0).view(f"i{values.itemsize}")]


def argsort_ways(x: ndarray) -> Iterator[Way]:
    """NumPy's quickest is not stable, so it does less."""

    def by_value(order: ndarray) -> list[ndarray]:
        return as_bits(np.take_along_axis(x, order, -1))

    yield way("tensift", partial(tensift.argsort, x), by_value)
    yield way("NumPy, not stable", partial(np.argsort, x), by_value)


def argsort_doubles(rng: Generator, count: int) -> Iterator[Way]:
    """`argsort` of {:,} float64"""
    return argsort_ways(rng.standard_normal(count))


def argsort_floats(rng: Generator, count: int) -> Iterator[Way]:
    """`argsort` of {:,} float32"""
    return argsort_ways(normal(rng, count))


def argsort_rows(rng: Generator, rows: int) -> Iterator[Way]:
    """`argsort` along {:,} rows of 20 float32"""
    return argsort_ways(normal(rng, rows, 20))


def searchsorted(rng: Generator, count: int, length: int) -> Iterator[Way]:
    """`searchsorted` of {:,} float64 in {:,}"""
    x1, x2 = np.sort(rng.standard_normal(length)), rng.standard_normal(count)
    yield way("tensift", partial(tensift.searchsorted, x1, x2))
    yield way("NumPy", partial(np.searchsorted, x1, x2))
    yield way("PyTorch", partial(torch.searchsorted, *map(torch.from_numpy, (x1, x2))))
