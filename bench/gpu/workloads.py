"""The rows of the GPU benchmark, and tensift's call for each kind."""

from collections.abc import Callable
from functools import partial

import torch

import tensift
from bench import jobs
from bench.gpu import segments, sorts
from bench.gpu.rows import FORMS, Draw, Inputs, K, M, Row, hashed
from bench.jobs import Call
from tensift._types import type_name

CALLS: dict[str, Callable[..., Call]] = {
    **jobs.CALLS,
    **segments.CALLS,
    **sorts.CALLS,
    "unique_inverse": lambda x: partial(tensift.unique, x, return_inverse=True),
    "route": lambda x, size: partial(tensift.nonzero, x, size=size, batch_dims=1),
    "update_cache": lambda cache, at, rows: partial(
        tensift.scatter_nd,
        at[..., None],
        rows,
        base=cache.clone(),
        batch_dims=1,
        inplace=True,
        out_of_range="skip",
    ),
}

# These kinds never wait, and are timed as the replay of a CUDA graph.
GRAPHED_KINDS = {"route"}

SUM_FORMS = ("", "_any_order", "_any_order_skip")


def call(row: Row, inputs: Inputs, form: str = "") -> Call:
    """The forward pass alone."""
    return partial(CALLS[row.kind](*inputs), **FORMS[form])


def nonzero(density: float, rows: int, *rest: int) -> Row:
    def draw(d: Draw) -> Inputs:
        return (d.uniform(d.scaled(rows), *rest) < density,)

    return Row("nonzero", draw, f"bool {[rows, *rest]}, {density:.0%} true")


def sparse_floats(d: Draw) -> Inputs:
    x = d.uniform(d.scaled(K), 512, 512)
    return (x * (x > 0.9),)


def cond_take(count: int, limit: float) -> Row:
    about = f"{count:,} uniform float32, above {limit}; values and indices"
    return Row("take_above", lambda d: (d.uniform(d.scaled(count)), limit), about)


def masked_floats(d: Draw) -> Inputs:
    return d.uniform(d.scaled(256 * M)) < 0.5, d.uniform(d.scaled(256 * M))


def expert_mask(d: Draw) -> Inputs:
    return d.uniform(d.scaled(256), 16 * K) < 0.03, K


def unique_zipf(kind: str, count: int) -> Row:
    return Row(kind, lambda d: (d.zipf(d.scaled(count)),), f"{count:,} Zipf int64 ids; inverse")


def dense_ids(d: Draw) -> Inputs:
    return (d.below(d.scaled(1_500_000), d.scaled(23_000_000)),)


def voxels(d: Draw) -> Inputs:
    points = d.normal(d.scaled(16 * M), 3)
    return ((points * points.new_tensor([60, 60, 6])).floor().int(),)


def sets(d: Draw) -> Inputs:
    count = d.scaled(3_200_000)
    indices = (torch.arange(40, device=d.device) < d.below(41, count, 1)).nonzero().contiguous()
    return indices, d.below(50, len(indices), dtype=torch.int32), (count, 40)


def ids_and_keys(d: Draw) -> Inputs:
    keys = d.scaled(M)
    return hashed(d.below(4 * keys, d.scaled(64 * M))), hashed(d.below(4 * keys, keys))


def point_writes(count: int, side: int) -> Row:
    def draw(d: Draw) -> Inputs:
        shape = (d.scaled(side), side)
        i, j = (d.below(length, d.scaled(count)) for length in shape)
        # Writes to one cell carry one value, since the peers let any of them win.
        return torch.stack([i, j], 1), ((i * side + j) % 101 + 1).float(), shape

    about = f"{count:,} float32 written into {side}²"
    return Row("scatter_points", draw, about, ("", "_skip", "_any_order_skip"))


def cache_update(d: Draw) -> Inputs:
    batch = d.scaled(64)
    at = d.uniform(batch, K).argsort(1)[:, :8].where(d.uniform(batch, 8) > 1 / 8, -1)
    rows = d.summands(batch, 8, 3072, dtype=torch.float16)
    return rows.new_zeros(batch, K, 3072), at, rows


def add(
    count: int, cells: int, *width: int, dtype: torch.dtype = torch.float32, order: str = "random"
) -> Row:
    def draw(d: Draw) -> Inputs:
        terms, rows = d.scaled(count), min(cells, d.scaled(cells))
        at = d.zipf(terms) % rows if order == "Zipf" else d.below(rows, terms)
        at = at.sort().values if order == "sorted" else at
        return at, d.summands(terms, *width, dtype=dtype), (rows, *width)

    about = f"{type_name(dtype)} {[count, *width]} added into {cells:,}; {order} indices"
    return Row("scatter_add", draw, about, SUM_FORMS)


def gather(count: int, rows: int, *width: int, dtype: torch.dtype = torch.float32) -> Row:
    def draw(d: Draw) -> Inputs:
        x = d.uniform(d.scaled(rows), *width, dtype=dtype)
        return x, d.below(len(x), d.scaled(count))

    about = f"{count:,} out of {type_name(dtype)} {[rows, *width]}"
    return Row("gather", draw, about, ("", "_skip"))


def elements(d: Draw) -> Inputs:
    return d.uniform(d.scaled(64 * K), K), d.below(K, d.scaled(64 * K), K)


SELECT_SIZES = {"4K": 4 * K, "1M": M, "256M": 256 * M}
ID_SIZES = {"4K": 4 * K, "200K": 200_000, "4M": 4 * M, "64M": 64 * M}

# The newest kernels come first, so that a run which is cut short has timed those.
ROWS: dict[str, Row] = {
    **sorts.ROWS,
    **segments.ROWS,
    "gather_4Kx64_backward": gather(4 * K, 512, 64).backward(0),
    "gather_1Mx64_backward": gather(M, 100_000, 64).backward(0),
    "gather_bf16_64Kx4096_backward": gather(64 * K, 8 * K, 4 * K, dtype=torch.bfloat16).backward(0),
    "add_rows_4Kx64_backward": add(4 * K, 512, 64).backward(1),
    "add_rows_1Mx64_backward": add(M, 100_000, 64).backward(1),
    "expert_routing": Row(
        "route", expert_mask, "bool [256, 16384], 3% true; up to 1024 of each row, in a graph"
    ),
    "cache_update": Row(
        "update_cache",
        cache_update,
        "float16 [64, 8, 3072] into [64, 1024, 3072], in place; an eighth of the indices are -1",
    ),
    **{f"nonzero_1%_{size}": nonzero(0.01, n) for size, n in SELECT_SIZES.items()},
    **{f"nonzero_2d_50%_{size}": nonzero(0.5, n // K, K) for size, n in SELECT_SIZES.items()},
    "nonzero_float_3d_256M": Row("nonzero", sparse_floats, "float32 [1024, 512, 512], 10% nonzero"),
    **{f"cond_take_50%_{size}": cond_take(n, 0.5) for size, n in SELECT_SIZES.items()},
    "cond_take_0.1%_86M": cond_take(86 * M, 0.999),
    "compress_256M": Row("compress", masked_floats, "2^28 float32, by a mask that is 50% true"),
    **{f"unique_zipf_first_{size}": unique_zipf("unique_first", n) for size, n in ID_SIZES.items()},
    **{
        f"unique_zipf_sorted_{size}": unique_zipf("unique_inverse", n)
        for size, n in ID_SIZES.items()
    },
    "unique_recommender_23M": Row(
        "unique_inverse",
        lambda d: (hashed(*dense_ids(d)),),
        "23 million int64 ids, 1.5 million of them distinct; sorted, inverse",
    ),
    "unique_dense_ids_23M": Row(
        "unique_inverse", dense_ids, "23 million int64 ids below 1.5 million; sorted, inverse"
    ),
    "unique_distinct_64M": Row(
        "unique_first",
        lambda d: (d.below(2**62, d.scaled(64 * M)),),
        "2^26 random int64; first order, inverse",
    ),
    "unique_labels_256M": Row(
        "unique_counts",
        lambda d: (d.below(1000, d.scaled(256 * M), dtype=torch.int32),),
        "2^28 int32 below 1000; sorted, counts",
    ),
    "unique_floats_64M": Row(
        "unique_counts",
        lambda d: (d.normal(d.scaled(64 * M)),),
        "2^26 normal float32; sorted, counts",
    ),
    "unique_voxels_16M": Row("unique_rows", voxels, "2^24 rows of 3 int32; sorted, inverse"),
    "padded_64Kx256": Row(
        "unique_with_pad",
        lambda d: (d.below(256, d.scaled(64 * K), 256, dtype=torch.int32),),
        "int32 [65536, 256], below 256",
    ),
    "set_size_3M": Row("set_size", sets, "3.2 million sets of 0 to 40 int32 below 50"),
    "isin_64M_in_1M": Row("isin", ids_and_keys, "2^26 int64 ids among 2^20; a fifth are found"),
    "scatter_points_4K": point_writes(4 * K, 128),
    "scatter_points_64M": point_writes(64 * M, 16 * K),
    "add_rows_4Kx64": add(4 * K, 512, 64),
    "add_rows_1Mx64": add(M, 100_000, 64),
    "add_rows_16Mx64": add(16 * M, 1_600_000, 64),
    "add_rows_sorted_4Mx128": add(4 * M, 200_000, 128, order="sorted"),
    "add_rows_zipf_4Mx128": add(4 * M, M, 128, order="Zipf"),
    "add_rows_bf16_64Kx4096": add(64 * K, 8 * K, 4 * K, dtype=torch.bfloat16),
    "add_hot_399": add(40_960, 399, 128),
    "add_hot_1": add(40_960, 1, 128),
    "add_points_64M": add(64 * M, M),
    "add_int_16M_into_100": add(16 * M, 100, dtype=torch.int32)._replace(forms=("",)),
    "gather_4Kx64": gather(4 * K, M, 64),
    "gather_8Mx64": gather(8 * M, 16 * M, 64),
    "gather_points_64M": gather(64 * M, M),
    "gather_elements_64M": Row(
        "gather_elements", elements, "float32 [65536, 1024], each from its own row", ("", "_skip")
    ),
}
