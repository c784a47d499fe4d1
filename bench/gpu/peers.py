"""The peers' idioms. Each peer is a class with a generator for each kind of job that it can do.

Inputs arrive as PyTorch tensors on the device. An idiom's `finish` gets its results as tensors too.
"""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from bench.gpu.device import Rehearsal
from bench.gpu.rows import ANY_WINNER, ATOMIC, HELPED, UNCHECKED, Inputs, Row, Shape
from bench.gpu.torch_peer import Idioms, Torch, unique_by_packing
from bench.jobs import Idiom


def stacked(*coordinates: Tensor) -> Tensor:
    return torch.stack(coordinates)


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
