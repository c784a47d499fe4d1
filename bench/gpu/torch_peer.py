"""PyTorch's idioms. peers.py has the other peers, and says what a peer is."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from bench.gpu.device import Rehearsal
from bench.gpu.rows import ANY_WINNER, ATOMIC, HELPED, UNCHECKED, Shape
from bench.jobs import Idiom

Idioms = Iterator[Idiom]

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


def unique_by_packing(xp: ModuleType, x: Any, widened: Callable[[Any], Any]) -> tuple[Any, Any]:
    """Dedupes rows of three small integers as one int64 each."""
    low = x.min()
    span = widened(x.max() - low + 1)
    shifted = widened(x - low)
    packed = (shifted[:, 0] * span + shifted[:, 1]) * span + shifted[:, 2]
    keys, inverse = xp.unique(packed, return_inverse=True)
    return xp.stack([keys // span // span, keys // span % span, keys % span], 1) + low, inverse


class Torch:
    def __init__(self, device: Rehearsal) -> None:
        self.device = device
        self.version = f"PyTorch {torch.__version__}"

    def nonzero(self, x: Tensor) -> Idioms:
        yield Idiom("nonzero", x.nonzero, lambda rows: rows.T)

    def take_above(self, x: Tensor, limit: float) -> Idioms:
        def call() -> tuple[Tensor, Tensor]:
            at = (x.view(-1) > limit).nonzero().view(-1)
            return x.take(at), at

        yield Idiom("nonzero, take", call)

    def compress(self, mask: Tensor, x: Tensor) -> Idioms:
        yield Idiom("masked_select", partial(x.masked_select, mask))

    def route(self, x: Tensor, size: int) -> Idioms:
        tokens = torch.arange(x.shape[1], device=x.device).expand_as(x)

        def call() -> tuple[Tensor, Tensor]:
            ranks = x.cumsum(1)
            slots = (ranks * x).clamp_(max=size + 1)
            routed = tokens.new_full((len(x), size + 2), -1).scatter_(1, slots, tokens)
            return routed[:, None, 1:-1], ranks[:, -1]

        yield Idiom("cumsum, scatter_", self.device.graphed(call))

    def unique_inverse(self, x: Tensor) -> Idioms:
        yield Idiom("unique", partial(x.unique, return_inverse=True))

    unique_first = unique_inverse

    def unique_counts(self, x: Tensor) -> Idioms:
        def counted() -> tuple[Tensor, Tensor]:
            counts = x.view(-1).bincount()
            values = counts.nonzero().view(-1)
            return values, counts[values]

        yield Idiom("unique", partial(x.unique, return_counts=True))
        if not x.is_floating_point():
            yield Idiom("bincount", counted)

    def unique_rows(self, x: Tensor) -> Idioms:
        yield Idiom("packed unique", partial(unique_by_packing, torch, x, Tensor.long))

    def unique_with_pad(self, x: Tensor) -> Idioms:
        columns = torch.arange(x.shape[1], device=x.device)

        sort = partial(x.sort, dim=1, stable=True)

        def finish(keys: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
            starts = keys != keys.roll(1, 1)
            starts[:, 0] = True
            firsts = order.gather(1, (columns * starts).cummax(1).values)
            ranks = torch.empty_like(starts).scatter_(1, order, starts).cumsum(1) - 1
            inverse = torch.empty_like(order).scatter_(1, order, ranks.gather(1, firsts))
            return torch.zeros_like(x).scatter_(1, inverse, x), inverse

        yield Idiom("sort, scatter_", lambda: finish(*sort()))
        yield Idiom(f"sort alone{HELPED}", sort, finish)

    def isin(self, x: Tensor, keys: Tensor) -> Idioms:
        def searched() -> Tensor:
            ordered = keys.sort().values
            return ordered[torch.searchsorted(ordered, x).clamp_(max=len(keys) - 1)] == x

        yield Idiom("isin", partial(torch.isin, x, keys))
        yield Idiom("searchsorted", searched)

    def set_size(self, indices: Tensor, values: Tensor, shape: Shape) -> Idioms:
        def call() -> Tensor:
            seen = values.new_zeros((shape[0], int(values.max()) + 1), dtype=torch.bool)
            seen[indices[:, 0], values] = True
            return seen.sum(1)

        yield Idiom(f"table{UNCHECKED}", call)

    def scatter_points(self, at: Tensor, updates: Tensor, shape: Shape) -> Idioms:
        columns = at.unbind(1)
        yield Idiom(
            f"index_put_{ANY_WINNER}{UNCHECKED}",
            lambda: updates.new_zeros(shape).index_put_(columns, updates),
        )

    def scatter_add(self, at: Tensor, updates: Tensor, shape: Shape) -> Idioms:
        zeros = partial(updates.new_zeros, shape)
        yield Idiom(f"index_add_{ATOMIC}{UNCHECKED}", lambda: zeros().index_add_(0, at, updates))
        yield Idiom(
            f"index_put_{UNCHECKED}", lambda: zeros().index_put_((at,), updates, accumulate=True)
        )

    def update_cache(self, cache: Tensor, at: Tensor, rows: Tensor) -> Idioms:
        """It cannot skip, so its cache has a spare last row for -1 to land in."""
        padded = torch.cat([cache, cache[:, :1]], 1)
        items = torch.arange(len(at), device=at.device)[:, None]
        call = partial(padded.index_put_, (items, at), rows)
        yield Idiom(f"index_put_{ANY_WINNER}", call, lambda padded: padded[:, :-1])

    def gather(self, x: Tensor, at: Tensor) -> Idioms:
        marks = ATOMIC * x.requires_grad + UNCHECKED
        yield Idiom(f"index_select{marks}", partial(x.index_select, 0, at))
        yield Idiom(f"x[i]{UNCHECKED}", lambda: x[at])
        if x.requires_grad:
            yield Idiom(f"embedding{UNCHECKED}", partial(torch.embedding, x, at))

    def gather_elements(self, x: Tensor, at: Tensor) -> Idioms:
        yield Idiom(f"gather{UNCHECKED}", partial(x.gather, 1, at))

    def group_by(self, ids: Tensor, groups: int) -> Idioms:
        yield Idiom(f"sort, searchsorted{UNCHECKED}", partial(sorted_groups, ids, groups))

    def bags(self, x: Tensor, weights: Tensor, at: Tensor, offsets: Tensor) -> Idioms:
        yield Idiom(f"embedding_bag{UNCHECKED}", partial(bag_sums, x, weights, at, offsets))
        if not weights.requires_grad and (x.is_cuda or x.dtype == torch.float32):
            matrix = csr_matrix(offsets, at, weights)
            yield Idiom(f"CSR product{UNCHECKED}", partial(torch.mm, matrix, x))
        if x.requires_grad:
            yield added_terms(
                x, weights, at, torch.repeat_interleave(offsets.diff()), len(offsets) - 1
            )

    def bags_by_ids(self, x: Tensor, weights: Tensor, at: Tensor, ids: Tensor, bags: int) -> Idioms:
        def sorted_first() -> Tensor:
            order, offsets = sorted_groups(ids, bags)
            return bag_sums(x, weights[order], at[order], offsets)

        yield added_terms(x, weights, at, ids, bags)
        yield Idiom(f"sort, embedding_bag{UNCHECKED}", sorted_first)

    def pool(self, x: Tensor, offsets: Tensor, reduce: str) -> Idioms:
        name, of_all = ("sum", Tensor.sum) if reduce == "add" else (reduce, Tensor.amax)
        call = partial(torch.segment_reduce, x, name, offsets=offsets, unsafe=True)
        yield Idiom(f"segment_reduce{UNCHECKED}", call)
        if len(offsets) <= MOST_SPLIT_SEGMENTS:
            lengths = offsets.diff().tolist()
            yield Idiom(
                f"split, {name}{HELPED}",
                lambda: torch.stack([of_all(part, 0) for part in x.split(lengths)]),
            )

    def variance(self, x: Tensor, offsets: Tensor) -> Idioms:
        mean = partial(torch.segment_reduce, reduce="mean", offsets=offsets, unsafe=True)
        ids = torch.repeat_interleave(offsets.diff())
        yield Idiom(f"two segment_reduce{UNCHECKED}", lambda: mean((x - mean(x)[ids]).square_()))

    def edge_dots(self, a: Tensor, b: Tensor, at: Tensor, ids: Tensor, offsets: Tensor) -> Idioms:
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

    def softmax(self, x: Tensor, ids: Tensor, offsets: Tensor) -> Idioms:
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

    def top_k(self, x: Tensor, k: int) -> Idioms:
        yield Idiom("topk", partial(x.topk, k))

    def sort(self, x: Tensor) -> Idioms:
        yield Idiom("sort", lambda: x.sort(stable=True).values)

    def argsort(self, x: Tensor) -> Idioms:
        yield Idiom("argsort", partial(x.argsort, stable=True))

    def searchsorted(self, x1: Tensor, x2: Tensor) -> Idioms:
        yield Idiom("searchsorted", partial(torch.searchsorted, x1, x2))

    def table_insert(self, batches: Tensor) -> Idioms:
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

    def table_lookup(self, x: Tensor, keys: Tensor) -> Idioms:
        yield Idiom("searchsorted", partial(ids_among, *keys.sort(), x))
