"""PyTorch's idioms for groups, segments, sorts and tables."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from bench.gpu.rows import ATOMIC, HELPED, UNCHECKED
from bench.jobs import Idiom

# With more segments, a launch for each cannot win.
MOST_SPLIT_SEGMENTS = 64


def sorted_groups(ids: Tensor, groups: int) -> tuple[Tensor, Tensor]:
    """In a narrow type, which takes a radix sort fewer passes."""
    narrow = torch.uint8 if groups < 256 else torch.int32
    ordered, order = ids.to(narrow).sort(stable=True)
    every_id = torch.arange(groups + 1, dtype=narrow, device=ids.device)
    return order, torch.searchsorted(ordered, every_id)


def bag_sums(x: Tensor, weights: Tensor, at: Tensor, offsets: Tensor) -> Tensor:
    return functional.embedding_bag(
        at, x, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


def added_terms(x: Tensor, weights: Tensor, at: Tensor, ids: Tensor, bags: int) -> Idiom:
    def call() -> Tensor:
        terms = x.index_select(0, at) * weights[:, None]
        return x.new_zeros(bags, x.shape[1]).index_add_(0, ids, terms)

    return Idiom(f"index_add_{ATOMIC}{UNCHECKED}", call)


def csr_matrix(offsets: Tensor, at: Tensor, values: Tensor) -> Tensor:
    nodes = len(offsets) - 1
    return torch.sparse_csr_tensor(offsets.int(), at.int(), values, (nodes, nodes))


def ids_among(ordered: Tensor, order: Tensor, x: Tensor) -> Tensor:
    places = torch.searchsorted(ordered, x).clamp_(max=len(ordered) - 1)
    return torch.where(ordered[places] == x, order[places], -1)


class TorchSegments:
    def group_by(self, ids: Tensor, groups: int) -> Iterator[Idiom]:
        yield Idiom(f"sort, searchsorted{UNCHECKED}", partial(sorted_groups, ids, groups))

    def bags(self, x: Tensor, weights: Tensor, at: Tensor, offsets: Tensor) -> Iterator[Idiom]:
        yield Idiom(f"embedding_bag{UNCHECKED}", partial(bag_sums, x, weights, at, offsets))
        if not weights.requires_grad and (x.is_cuda or x.dtype == torch.float32):
            matrix = csr_matrix(offsets, at, weights)
            yield Idiom(f"CSR product{UNCHECKED}", partial(torch.mm, matrix, x))
        if x.requires_grad:
            yield added_terms(
                x, weights, at, torch.repeat_interleave(offsets.diff()), len(offsets) - 1
            )

    def bags_by_ids(
        self, x: Tensor, weights: Tensor, at: Tensor, ids: Tensor, bags: int
    ) -> Iterator[Idiom]:
        def sorted_first() -> Tensor:
            order, offsets = sorted_groups(ids, bags)
            return bag_sums(x, weights[order], at[order], offsets)

        yield added_terms(x, weights, at, ids, bags)
        yield Idiom(f"sort, embedding_bag{UNCHECKED}", sorted_first)

    def pool(self, x: Tensor, offsets: Tensor, reduce: str) -> Iterator[Idiom]:
        name, of_all = ("sum", Tensor.sum) if reduce == "add" else (reduce, Tensor.amax)
        call = partial(torch.segment_reduce, x, name, offsets=offsets, unsafe=True)
        yield Idiom(f"segment_reduce{UNCHECKED}", call)
        if len(offsets) <= MOST_SPLIT_SEGMENTS:
            lengths = offsets.diff().tolist()
            yield Idiom(
                f"split, {name}{HELPED}",
                lambda: torch.stack([of_all(part, 0) for part in x.split(lengths)]),
            )

    def variance(self, x: Tensor, offsets: Tensor) -> Iterator[Idiom]:
        mean = partial(torch.segment_reduce, reduce="mean", offsets=offsets, unsafe=True)
        ids = torch.repeat_interleave(offsets.diff())
        yield Idiom(f"two segment_reduce{UNCHECKED}", lambda: mean((x - mean(x)[ids]).square_()))

    def edge_dots(
        self, a: Tensor, b: Tensor, at: Tensor, ids: Tensor, offsets: Tensor
    ) -> Iterator[Idiom]:
        pattern = csr_matrix(offsets, at, a.new_zeros(len(at)))
        gradient = torch.ops.aten._embedding_bag_per_sample_weights_backward
        yield Idiom(
            f"sampled_addmm{UNCHECKED}",
            lambda: torch.sparse.sampled_addmm(pattern, a, b.T).values(),
        )
        yield Idiom(
            f"embedding_bag's gradient{UNCHECKED}",
            partial(gradient, a, b, at, offsets[:-1], ids, 0),
        )

    def softmax(self, x: Tensor, ids: Tensor, offsets: Tensor) -> Iterator[Idiom]:
        def by_offsets(terms: Tensor, name: str) -> Tensor:
            return torch.segment_reduce(terms, name, offsets=offsets, unsafe=True)

        def by_ids(terms: Tensor, name: str) -> Tensor:
            zeros, cells = x.new_zeros(len(offsets) - 1, x.shape[1]), ids[:, None].expand_as(x)
            if name == "sum":
                return zeros.scatter_add_(0, cells, terms)
            return zeros.scatter_reduce_(0, cells, terms, "amax", include_self=False)

        def call(reduce: Callable[[Tensor, str], Tensor]) -> Tensor:
            shares = (x - reduce(x.detach(), "max").index_select(0, ids)).exp()
            return shares / reduce(shares, "sum").index_select(0, ids)

        yield Idiom(f"segment_reduce, exp{UNCHECKED}{HELPED}", partial(call, by_offsets))
        yield Idiom(f"scatter_reduce_, exp{ATOMIC}{UNCHECKED}", partial(call, by_ids))

    def top_k(self, x: Tensor, k: int) -> Iterator[Idiom]:
        yield Idiom("topk", partial(x.topk, k))

    def sort(self, x: Tensor) -> Iterator[Idiom]:
        yield Idiom("sort", lambda: x.sort(stable=True).values)

    def argsort(self, x: Tensor) -> Iterator[Idiom]:
        yield Idiom("argsort", partial(x.argsort, stable=True))

    def searchsorted(self, x1: Tensor, x2: Tensor) -> Iterator[Idiom]:
        yield Idiom("searchsorted", partial(torch.searchsorted, x1, x2))

    def table_insert(self, batches: Tensor) -> Iterator[Idiom]:
        """It may number a batch's new keys in any order."""

        def call() -> tuple[Tensor, Tensor]:
            keys, ids = batches[0].unique(return_inverse=True)
            for batch in batches[1:]:
                ids = ids_among(*keys.sort(), batch)
                [absent] = (ids < 0).nonzero(as_tuple=True)
                new, inverse = batch[absent].unique(return_inverse=True)
                ids[absent] = inverse + len(keys)
                keys = torch.cat([keys, new])
            return keys, ids

        yield Idiom("sort, searchsorted, unique", call)

    def table_lookup(self, x: Tensor, keys: Tensor) -> Iterator[Idiom]:
        yield Idiom("searchsorted", partial(ids_among, *keys.sort(), x))
