"""The peers' idioms. Each peer is a class with a generator for each kind of job that it can do.

Inputs arrive as PyTorch tensors on the device. An idiom's `finish` gets its results as tensors too.
"""

import ctypes
import os
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from bench.gpu.device import Rehearsal
from bench.gpu.rows import ANY_WINNER, ATOMIC, HELPED, UNCHECKED, Inputs, Row, Shape
from bench.gpu.segment_peers import TorchSegments
from bench.jobs import Idiom

Idioms = Iterator[Idiom]


def stacked(*coordinates: Tensor) -> Tensor:
    return torch.stack(coordinates)


def unique_by_packing(xp: ModuleType, x: Any, widened: Callable[[Any], Any]) -> tuple[Any, Any]:
    """Dedupes rows of three small integers as one int64 each."""
    low = x.min()
    span = widened(x.max() - low + 1)
    shifted = widened(x - low)
    packed = (shifted[:, 0] * span + shifted[:, 1]) * span + shifted[:, 2]
    keys, inverse = xp.unique(packed, return_inverse=True)
    return xp.stack([keys // span // span, keys // span % span, keys % span], 1) + low, inverse


class Torch(TorchSegments):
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


class Cupy:
    def __init__(self, device: Rehearsal) -> None:
        self.xp = device.xp
        self.adopt = self.xp.from_dlpack
        self.version = f"{device.array_module} {self.xp.__version__}"

    def nonzero(self, x: Any) -> Idioms:
        yield Idiom("nonzero", x.nonzero, stacked)

    def take_above(self, x: Any, limit: float) -> Idioms:
        def call() -> tuple[Any, Any]:
            at = self.xp.flatnonzero(x > limit)
            return x.take(at), at

        yield Idiom("flatnonzero, take", call)

    def compress(self, mask: Any, x: Any) -> Idioms:
        yield Idiom("x[mask]", lambda: x[mask])

    def unique_inverse(self, x: Any) -> Idioms:
        yield Idiom("unique", partial(self.xp.unique, x, return_inverse=True))

    unique_first = unique_inverse

    def unique_counts(self, x: Any) -> Idioms:
        yield Idiom("unique", partial(self.xp.unique, x, return_counts=True))

    def unique_rows(self, x: Any) -> Idioms:
        call = partial(unique_by_packing, self.xp, x, lambda x: x.astype("int64"))
        yield Idiom("packed unique", call)

    def isin(self, x: Any, keys: Any) -> Idioms:
        yield Idiom("isin", partial(self.xp.isin, x, keys))

    def scatter_points(self, at: Any, updates: Any, shape: Shape) -> Idioms:
        def call() -> Any:
            result = self.xp.zeros(shape, updates.dtype)
            result.put(at[:, 0] * shape[1] + at[:, 1], updates)
            return result

        yield Idiom(f"put{ANY_WINNER}{UNCHECKED}", call)

    def scatter_add(self, at: Any, updates: Any, shape: Shape) -> Idioms:
        def call() -> Any:
            result = self.xp.zeros(shape, updates.dtype)
            self.xp.add.at(result, at, updates)
            return result

        yield Idiom(f"add.at{ATOMIC}{UNCHECKED}", call)

    def gather(self, x: Any, at: Any) -> Idioms:
        yield Idiom(f"take{UNCHECKED}", partial(x.take, at, 0))

    def sort(self, x: Any) -> Idioms:
        yield Idiom("sort", partial(self.xp.sort, x, kind="stable"))

    def argsort(self, x: Any) -> Idioms:
        yield Idiom("argsort", partial(self.xp.argsort, x, kind="stable"))

    def searchsorted(self, x1: Any, x2: Any) -> Idioms:
        yield Idiom("searchsorted", partial(self.xp.searchsorted, x1, x2))


class Jax:
    """It has a stream of its own, so each call includes waiting for it."""

    def __init__(self, device: Rehearsal) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the memory
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_platforms", device.name)
        jax.devices()  # a missing plugin fails here, and not in every row
        self.jax, self.xp = jax, jax.numpy
        self.adopt = jax.numpy.from_dlpack
        self.version = f"JAX {jax.__version__}"

    def compiled(self, name: str, function: Callable[..., Any], *inputs: Any) -> Idioms:
        call = self.jax.jit(function)
        yield Idiom(name, lambda: self.jax.block_until_ready(call(*inputs)))

    def nonzero(self, x: Any) -> Idioms:
        size = int(torch.from_dlpack(x).count_nonzero())
        return self.compiled(f"nonzero{HELPED}", lambda x: self.xp.stack(x.nonzero(size=size)), x)

    def compress(self, mask: Any, x: Any) -> Idioms:
        size = int(torch.from_dlpack(mask).count_nonzero())
        return self.compiled(
            f"nonzero, take{HELPED}", lambda mask, x: x[mask.nonzero(size=size)], mask, x
        )

    def unique_inverse(self, x: Any) -> Idioms:
        size = len(torch.from_dlpack(x).unique())
        return self.compiled(
            f"unique{HELPED}", partial(self.xp.unique, return_inverse=True, size=size), x
        )

    unique_first = unique_inverse

    def scatter_points(self, at: Any, updates: Any, shape: Shape) -> Idioms:
        def write(at: Any, updates: Any) -> Any:
            return self.xp.zeros(shape, updates.dtype).at[tuple(at.T)].set(updates)

        return self.compiled(f"at.set{ANY_WINNER}{UNCHECKED}", write, at, updates)

    def scatter_add(self, at: Any, updates: Any, shape: Shape) -> Idioms:
        add = partial(self.jax.ops.segment_sum, num_segments=shape[0])
        return self.compiled(f"segment_sum{ATOMIC}{UNCHECKED}", add, updates, at)

    def gather(self, x: Any, at: Any) -> Idioms:
        return self.compiled(f"take{UNCHECKED}", lambda x, at: x.take(at, 0, mode="clip"), x, at)

    def top_k(self, x: Any, k: int) -> Idioms:
        return self.compiled("top_k", lambda x: self.jax.lax.top_k(x, k), x)

    def sort(self, x: Any) -> Idioms:
        return self.compiled("sort", self.xp.sort, x)

    def argsort(self, x: Any) -> Idioms:
        return self.compiled("argsort", self.xp.argsort, x)


class Cub:
    """Writes into buffers of the greatest size, made beforehand, and waits for the count."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        cub, cuda = self.library.cub_version(), self.library.cuda_version()
        self.version = f"CUB {cub // 100_000}.{cub // 100 % 1000}.{cub % 100}"
        self.version += f", CUDA {cuda // 1000}.{cuda % 1000 // 10}"

    def select(self, name: str, x: Tensor, inputs: list[Any], types: list[torch.dtype]) -> Idioms:
        function = getattr(self.library, name)
        outputs = [x.new_empty(x.numel(), dtype=dtype) for dtype in types]
        found, size = x.new_empty(1, dtype=torch.int64), ctypes.c_size_t()
        rest = [ctypes.byref(size), found, ctypes.c_int64(x.numel()), *inputs, *outputs]
        rest = [ctypes.c_void_p(v.data_ptr()) if isinstance(v, Tensor) else v for v in rest]

        def run(storage: int | None) -> None:
            if error := function(ctypes.c_void_p(storage), *rest):
                raise RuntimeError(f"CUDA error {error}")

        def call() -> list[Tensor]:
            run(storage.data_ptr())
            count = int(found)
            return [output[:count] for output in outputs]

        if x.is_cuda:
            run(None)
            storage = x.new_empty(size.value, dtype=torch.uint8)
            yield Idiom(f"DeviceSelect{HELPED}", call)

    def nonzero(self, x: Tensor) -> Idioms:
        for idiom in self.select("flagged_positions", x, [x], [torch.int64]) if x.ndim == 1 else ():
            yield idiom._replace(finish=stacked)

    def compress(self, mask: Tensor, x: Tensor) -> Idioms:
        return self.select("flagged_values", x, [mask, x], [x.dtype])

    def take_above(self, x: Tensor, limit: float) -> Idioms:
        return self.select("values_above", x, [ctypes.c_float(limit), x], [x.dtype, torch.int64])


PEERS = {"torch": Torch, "cub": Cub, "cupy": Cupy, "jax": Jax}


def takes_part(peer: str, row: Row) -> bool:
    return hasattr(PEERS[peer], row.kind) and (peer == "torch" or not row.tracked)


def idioms(peer: Any, kind: str, inputs: Inputs) -> Idioms:
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    if isinstance(peer, Cupy) and any(x.dtype == torch.bfloat16 for x in tensors):
        return  # its add.at has no bfloat16
    adopt = getattr(peer, "adopt", lambda x: x)
    yield from getattr(peer, kind)(*(adopt(x) if isinstance(x, Tensor) else x for x in inputs))
