"""Groups, segments, top k and tables: the rows, and tensift's calls."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

import tensift
from bench.gpu.rows import Draw, Inputs, K, M, Row, hashed
from bench.jobs import Call
from tensift import _core
from tensift._types import type_name


def number_batches(batches: Tensor) -> tuple[Tensor, Tensor]:
    table = tensift.KeyTable(batches[0, :0])
    ids = [table.insert(batch) for batch in batches]
    return table.keys(), ids[-1]


CALLS: dict[str, Callable[..., Call]] = {
    "group_by": lambda ids, groups: partial(tensift.group_by, ids, groups),
    "bags": lambda x, weights, at, offsets: partial(
        tensift.segment_reduce, x, offsets=offsets, indices=at, weights=weights
    ),
    "bags_by_ids": lambda x, weights, at, ids, bags: partial(
        tensift.segment_reduce, x, ids, bags, indices=at, weights=weights
    ),
    "pool": lambda x, offsets, reduce: partial(
        tensift.segment_reduce, x, offsets=offsets, reduce=reduce
    ),
    "variance": lambda x, offsets: partial(
        tensift.segment_reduce, x, offsets=offsets, reduce="var"
    ),
    "edge_dots": lambda a, b, at, ids, offsets: partial(_core.kernels["gather_dot"], a, b, ids, at),
    "softmax": lambda x, ids, offsets: partial(tensift.segment_softmax, x, offsets=offsets),
    "top_k": lambda x, k: partial(tensift.top_k, x, k),
    "table_insert": lambda batches: partial(number_batches, batches),
    "table_lookup": lambda x, keys: partial(tensift.KeyTable(keys).lookup, x),
}

FORMS = ("", "_skip")
SUM_FORMS = ("", "_any_order_skip")


def group_by(count: int, groups: int) -> Row:
    about = f"{count:,} int64 ids below {groups:,}"
    return Row("group_by", lambda d: (d.below(groups, d.scaled(count)), groups), about, FORMS)


def edges(d: Draw, nodes: int, has_hubs: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    """About 15 to each node: their senders, their receivers, which rise, and those as offsets."""
    receivers = d.zipf(15 * nodes) % nodes if has_hubs else d.below(nodes, 15 * nodes)
    pairs = (receivers * nodes + d.below(nodes, 15 * nodes)).unique()
    starts = torch.arange(nodes + 1, device=d.device) * nodes
    return pairs % nodes, pairs // nodes, torch.searchsorted(pairs, starts)


def bags(nodes: int, dtype: torch.dtype = torch.float32, has_hubs: bool = False) -> Row:
    def draw(d: Draw) -> Inputs:
        at, _, offsets = edges(d, d.scaled(nodes), has_hubs)
        x = d.summands(d.scaled(nodes), 64, dtype=dtype)
        return x, d.summands(len(at), dtype=dtype, limit=2), at, offsets

    degrees = "Zipf degrees" if has_hubs else "about 15 edges to each"
    about = f"Weighted sums of {type_name(dtype)} [{nodes}, 64] over a graph with {degrees}"
    return Row("bags", draw, about, FORMS)


def bags_by_ids(d: Draw) -> Inputs:
    ids, at, _ = edges(d, nodes := d.scaled(100_000))
    return d.summands(nodes, 64), d.summands(len(at)), at, ids, nodes


def edge_dots(d: Draw) -> Inputs:
    nodes = d.scaled(100_000)
    return d.summands(nodes, 64), d.summands(nodes, 64), *edges(d, nodes)


def softmax(has_hubs: bool = False) -> Row:
    def draw(d: Draw) -> Inputs:
        _, ids, offsets = edges(d, d.scaled(100_000), has_hubs)
        return d.normal(len(ids), 4), ids, offsets

    graph = "segment_sum_hubs" if has_hubs else "segment_sum_1.5M"
    return Row("softmax", draw, f"4 float32 for each edge of {graph}, by receiver", FORMS)


def pool(reduce: str, segments: int, length: int, *width: int) -> Row:
    def draw(d: Draw) -> Inputs:
        count, mean = (
            (d.scaled(segments), length) if segments > length else (segments, d.scaled(length))
        )
        offsets = functional.pad((d.below(2 * mean - 1, count) + 1).cumsum(0), (1, 0))
        shape = (int(offsets[-1]), *width)
        x = d.summands(*shape) if reduce == "add" else d.without_ties(*shape, axis=0)
        return x, offsets, reduce

    about = f'"{reduce}" of {segments:,} segments, of float32 {[length, *width]} on average'
    return Row("pool", draw, about, SUM_FORMS if reduce == "add" else FORMS)


def variance(segments: int, length: int, *width: int) -> Row:
    sums = pool("add", segments, length, *width)
    about = f"Variances of {segments:,} segments, of float32 {[length, *width]} on average"
    return Row("variance", lambda d: sums.draw(d)[:2], about, FORMS)


def top(
    k: int, lines: int, length: int, dtype: torch.dtype = torch.float32, order: str = "normal"
) -> Row:
    def draw(d: Draw) -> Inputs:
        shape = (d.scaled(lines), length) if lines >= length else (lines, d.scaled(length))
        x = d.without_ties(*shape, axis=1) if order == "distinct" else d.normal(*shape).to(dtype)
        return x.sort().values if order == "rising" else x, min(k, shape[1])

    return Row("top_k", draw, f"{type_name(dtype)} {[lines, length]}, {order}")


def id_batches(d: Draw) -> Inputs:
    return (d.zipf(100 * d.scaled(81_920)).view(100, -1),)


def lookup(count: int) -> Row:
    def draw(d: Draw) -> Inputs:
        ids = hashed(d.uniform(2 * d.scaled(2 * M)).argsort())
        return ids[d.below(len(ids), d.scaled(count))], ids[: len(ids) // 2]

    return Row("table_lookup", draw, f"{count:,} int64 ids among 2^21 keys; half are found")


GRAPH_SUMS = bags(100_000)._replace(forms=SUM_FORMS)

ROWS: dict[str, Row] = {
    "top_8_of_128": top(8, 16 * K, 128),
    "top_5_of_1000": top(5, 16 * K, 1000),
    "top_16_of_4096": top(16, 4 * K, 4 * K),
    "top_50_of_128K_bf16": top(50, 64, 128_000, torch.bfloat16),
    "top_1000_of_672K": top(1000, 8, 672_000),
    "top_1000_of_672K_rising": top(1000, 8, 672_000, order="rising"),
    "top_4096_of_2M": top(4 * K, 1, 2 * M),
    "top_100K_of_64M": top(100_000, 1, 64 * M),
    "top_8_of_128_backward": top(8, 16 * K, 128, order="distinct").backward(0),
    "top_16_of_4096_backward": top(16, 4 * K, 4 * K, order="distinct").backward(0),
    "key_table_insert": Row(
        "table_insert", id_batches, "100 batches of 81,920 Zipf ids, into a table that starts empty"
    ),
    "key_table_lookup_80K": lookup(81_920),
    "key_table_lookup_64M": lookup(64 * M),
    "group_by_4K": group_by(4 * K, 32),
    "group_by_64K": group_by(64 * K, 32),
    "group_by_4M": group_by(4 * M, 100_000),
    "segment_sum_4K": bags(273),
    "segment_sum_1.5M": bags(100_000),
    "segment_sum_24M": bags(1_600_000),
    "segment_sum_bf16": bags(100_000, torch.bfloat16),
    "segment_sum_hubs": bags(100_000, has_hubs=True),
    "segment_sum_by_ids": Row(
        "bags_by_ids", bags_by_ids, "segment_sum_1.5M, by ids in any order", SUM_FORMS
    ),
    "segment_max": pool("max", 256 * K, 16, 64),
    "segment_huge_sum": pool("add", 8, 128 * K, 64),
    "segment_var": variance(256 * K, 16, 64),
    "segment_huge_max": pool("max", 8, 128 * K, 64),
    "segment_huge_sum_1d": pool("add", 4, M),
    "segment_huge_max_1d": pool("max", 4, M),
    "segment_sum_4K_backward": bags(273)._replace(forms=SUM_FORMS).backward(0),
    "segment_sum_1.5M_backward": GRAPH_SUMS.backward(0),
    "segment_sum_1.5M_backward_weights": GRAPH_SUMS.backward(0, 1),
    "segment_max_backward": pool("max", 64 * K, 16, 64)._replace(forms=SUM_FORMS).backward(0),
    "segment_huge_sum_backward": pool("add", 8, 128 * K, 64).backward(0),
    "segment_softmax": softmax(),
    "segment_softmax_hubs": softmax(has_hubs=True),
    "segment_softmax_backward": softmax().backward(0),
    "gather_dot": Row("edge_dots", edge_dots, "A dot product for each edge of segment_sum_1.5M"),
}
