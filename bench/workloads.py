"""Inputs that several benchmarks draw. `make(name, scale)` has `scale` times a row's elements."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from bench.jobs import Job

ROWS: dict[str, Callable[[Generator, float], Job]] = {}


def make(name: str, scale: float = 1.0, seed: int = 0) -> Job:
    return ROWS[name](np.random.default_rng(seed), scale)


def row(build: Callable[[Generator, float], Job]) -> Callable[[Generator, float], Job]:
    ROWS[build.__name__] = build
    return build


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


def sets(lengths: np.ndarray, values: np.ndarray) -> Job:
    """A sparse matrix in row-major order, with `lengths[i]` of the values in row i."""
    rows = np.repeat(np.arange(len(lengths)), lengths)
    columns = np.arange(len(rows)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    shape = (len(lengths), max(1, int(lengths.max())))
    return Job("set_size", (np.stack([rows, columns], 1), values, shape))


@row
def nonzero_sparse(rng: Generator, scale: float) -> Job:
    """bool 2^24, 1% true"""
    return Job("nonzero", (mask(rng, scaled(2**24, scale), 0.01),))


@row
def nonzero_dense_2d(rng: Generator, scale: float) -> Job:
    """bool 4096², 50% true"""
    side = scaled(4096, scale**0.5)
    return Job("nonzero", (mask(rng, (side, side), 0.5),))


@row
def nonzero_float_3d(rng: Generator, scale: float) -> Job:
    """float32 64 x 512 x 512, 10% nonzero"""
    x = rng.random((scaled(64, scale), 512, 512), np.float32)
    x[x < 0.9] = 0
    return Job("nonzero", (x,))


@row
def compress_half(rng: Generator, scale: float) -> Job:
    """float32 2^24, bool mask 50% true"""
    count = scaled(2**24, scale)
    return Job("compress", (mask(rng, count, 0.5), rng.random(count, np.float32)))


@row
def unique_zipf_ids(rng: Generator, scale: float) -> Job:
    """2^22 hashed Zipf int64 ids; first order, inverse"""
    return Job("unique_first", (zipf_ids(rng, scaled(2**22, scale)),))


@row
def unique_floats(rng: Generator, scale: float) -> Job:
    """2^22 normal float32; sorted, counts"""
    return Job("unique_counts", (rng.normal(size=scaled(2**22, scale)).astype(np.float32),))


@row
def unique_voxel_rows(rng: Generator, scale: float) -> Job:
    """int32 2^20 x 3 voxels; sorted rows, inverse"""
    points = rng.normal(size=(scaled(2**20, scale), 3)) * (60, 60, 6)
    return Job("unique_rows", (np.floor(points).astype(np.int32),))


@row
def scatter_points(rng: Generator, scale: float) -> Job:
    """2^22 random float32 writes into 4096²"""
    side = scaled(4096, scale**0.5)
    return point_writes(rng.integers(0, side, (scaled(2**22, scale), 2)), (side, side))


@row
def scatter_add_rows(rng: Generator, scale: float) -> Job:
    """10^6 rows of 64 float32 added into 10^5"""
    count, rows = scaled(10**6, scale), scaled(10**5, scale)
    at = rng.integers(0, rows, count)
    return Job("scatter_add", (at, summands(rng, (count, 64)), (rows, 64)))


@row
def gather_rows(rng: Generator, scale: float) -> Job:
    """500,000 rows of 64 float32 out of 10^6"""
    rows = scaled(10**6, scale)
    at = rng.integers(0, rows, scaled(500_000, scale))
    return Job("gather", (rng.random((rows, 64), np.float32), at))
