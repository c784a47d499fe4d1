"""A vocabulary of ids that grows from batch to batch, and the embeddings that it numbers."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import torch
from numpy import ndarray
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

import tensift
from bench.jobs import Call
from bench.whole.contest import Way
from bench.workloads import scaled

KNOWN, BATCHES, USERS, CLICKS, WIDTH = 2_000_000, 10, 4096, 20, 32

Insert = Callable[[ndarray], ndarray]


def clicks(rng: Generator, scale: float) -> tuple[ndarray, ndarray]:
    """The ids known at the start, and batches drawn by Zipf's law from twice as many."""
    known = scaled(KNOWN, scale)
    ids = rng.permutation(np.unique(rng.integers(0, 2**62, 2 * known)))
    ranks = rng.zipf(1.1, (BATCHES, scaled(USERS, scale) * CLICKS)) % len(ids)
    return rng.permutation(ids[:known]), ids[ranks]


class PandasVocabulary:
    """Appending to an Index discards its hash table, so new ids go to a second, small one."""

    def __init__(self, known: pd.Index) -> None:
        self.known, self.recent = known, known[:0]

    def insert(self, ids: ndarray) -> ndarray:
        numbers = self.known.get_indexer(ids)
        missing = np.flatnonzero(numbers < 0)
        found, self.recent = pd.factorize(np.concatenate([self.recent, ids[missing]]))
        numbers[missing] = len(self.known) + found[len(found) - len(missing) :]
        return numbers


def vocabularies(known: ndarray) -> tuple[Callable[[], Insert], Callable[[], Insert]]:
    """tensift's and pandas', each of which starts afresh from the known ids."""
    warm = pd.Index(known)
    warm.get_indexer(known[:1])
    return lambda: tensift.KeyTable(known).insert, lambda: PandasVocabulary(warm).insert


def recommender(rng: Generator, scale: float) -> Iterator[Way]:
    """Ten batches of 4096 x 20 Zipf ids: a growing vocabulary of 2M, an embedding bag of 32, SGD"""
    known, batches = clicks(rng, scale)
    initial = torch.from_numpy(rng.standard_normal((2 * len(known), WIDTH), "float32"))
    table = initial.clone().requires_grad_()
    optimizer = torch.optim.SGD([table], 0.1)
    offsets = torch.arange(0, batches.shape[1] + 1, CLICKS)
    targets = initial[: len(offsets) - 1]

    def start(vocabulary: Callable[[], Insert], embed: Callable[[Tensor], Tensor]) -> Call:
        table.detach().copy_(initial)
        insert = vocabulary()

        def step(batch: ndarray) -> Tensor:
            loss = functional.mse_loss(embed(torch.from_numpy(insert(batch))), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            return loss

        return lambda: [step(batch) for batch in batches]

    def by_segments(rows: Tensor) -> Tensor:
        return tensift.segment_reduce(table, offsets=offsets, indices=rows, sparse_grad=True)

    def by_bag(rows: Tensor) -> Tensor:
        return functional.embedding_bag(rows, table, offsets[:-1], mode="sum", sparse=True)

    ours, theirs = vocabularies(known)
    yield Way("tensift", partial(start, ours, by_segments))
    yield Way("pandas Index, torch embedding_bag", partial(start, theirs, by_bag))
