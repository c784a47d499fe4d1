"""Sorts and searches: the rows, and tensift's calls."""

from collections.abc import Callable
from functools import partial

import torch

import tensift
from bench.gpu.rows import Draw, Inputs, K, M, Row
from bench.jobs import Call
from tensift._types import type_name

CALLS: dict[str, Callable[..., Call]] = {
    "sort": lambda x: partial(tensift.sort, x),
    "argsort": lambda x: partial(tensift.argsort, x),
    "searchsorted": lambda x1, x2: partial(tensift.searchsorted, x1, x2),
}


def lines(kind: str, count: int, length: int, dtype: torch.dtype = torch.float32) -> Row:
    def draw(d: Draw) -> Inputs:
        shape = (d.scaled(count), length) if count >= length else (count, d.scaled(length))
        return (d.normal(*shape).to(dtype),)

    return Row(kind, draw, f"{type_name(dtype)} {[count, length]}, stably, along the last axis")


def search(count: int, length: int) -> Row:
    def draw(d: Draw) -> Inputs:
        return d.normal(d.scaled(length)).sort().values, d.normal(d.scaled(count))

    return Row("searchsorted", draw, f"{count:,} float32 among {length:,}")


ROWS: dict[str, Row] = {
    "sort_4K": lines("sort", 1, 4 * K),
    "sort_16M": lines("sort", 1, 16 * M),
    "sort_1M_backward": lines("sort", 1, M).backward(0),
    "argsort_300K_f64": lines("argsort", 1, 300_000, torch.float64),
    "argsort_16M": lines("argsort", 1, 16 * M),
    "argsort_rows_of_20": lines("argsort", 512 * K, 20),
    "argsort_rows_of_256": lines("argsort", 32 * K, 256),
    "argsort_rows_of_32K": lines("argsort", 256, 32 * K),
    "searchsorted_in_5000": search(16 * M, 5000),
    "searchsorted_in_16M": search(16 * M, 16 * M),
}
