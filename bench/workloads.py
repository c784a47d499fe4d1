"""Inputs that several benchmarks draw."""

import numpy as np
from numpy.random import Generator

from bench.jobs import Job


def scaled(length: int, scale: float) -> int:
    return max(1, round(length * scale))


def mask(rng: Generator, shape: int | tuple[int, ...], density: float) -> np.ndarray:
    return rng.random(shape, np.float32) < density


def zipf_ids(rng: Generator, count: int) -> np.ndarray:
    """Zipf 1.1 ranks modulo 10^7, hashed to 63 bits by SplitMix64's finalizer."""
    ids = (rng.zipf(1.1, count) % 10**7).astype(np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        ids = (ids ^ (ids >> shift)) * np.uint64(factor)
    return ((ids ^ (ids >> 31)) >> 1).astype(np.int64)


def point_writes(points: np.ndarray, shape: tuple[int, ...], dtype: type = np.float32) -> Job:
    """Writes to one cell carry one value, since some peers let any of them win."""
    updates = (np.ravel_multi_index(tuple(points.T), shape) % 101 + 1).astype(dtype)
    return Job("scatter_points", (points, updates, shape))


def summands(rng: Generator, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    """Small whole numbers, whose sums are exact in whatever order a peer adds them."""
    return rng.integers(-8, 9, shape, np.int8).astype(dtype)
