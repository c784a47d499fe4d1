"""JAX arrays, in and out. A call on a tracer goes to _jax_ops instead.

JAX lends out no allocator, so on the CPU a result is NumPy memory that JAX then adopts. On a GPU it
is a new JAX array, filled before anyone else sees it, on a stream that JAX keeps for DLPack. JAX
compiles a program for each shape of array that it makes on a device, so a small result is uploaded
instead, and a large one is a view of an array whose length is one of few.
"""

import math
import types
from typing import Any

import jax
import jax.dlpack
import numpy as np

from tensift import _core
from tensift._frameworks import cuda
from tensift._frameworks.base import NO_STREAM, WRITTEN, Framework, Handoff, capsule_of, stream_for
from tensift._types import Array

# JAX copies host memory that is not aligned to this.
_ALIGNMENT = 64
# Uploading this much takes about as long as making a view.
_MOST_UPLOADED_BYTES = 1 << 19


def _is_on_cpu(array: Array) -> bool:
    return all(device.platform == "cpu" for device in array.devices())


def _rounded_up(length: int) -> int:
    """Return one of four lengths for each power of two, which wastes less than a quarter."""
    step = 1 << (length.bit_length() - 3)
    return -(-length // step) * step


def has_int64() -> bool:
    return bool(jax.dtypes.canonicalize_dtype(np.int64) == np.int64)


def narrowed(array: Array, name: str, may_round: bool = True) -> Array:
    """Return a NumPy array in the type that JAX would give it."""
    with np.errstate(over="ignore"):
        narrow = array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)
    must_be_exact = array.dtype.kind in "iu" or not may_round
    if narrow is not array and must_be_exact and not np.array_equal(narrow, array, equal_nan=True):
        raise ValueError(f"{name} holds numbers that do not fit 32 bits; set jax_enable_x64")
    return narrow


class JaxFramework(Framework):
    def __init__(self, data: Array) -> None:
        self.data = data
        self.has_int64 = has_int64()
        devices = data.devices()
        if len(devices) != 1:
            raise ValueError(f"the data is spread over {len(devices)} devices, and must be on one")
        (self.device,) = devices
        # Naming a device commits a result to it, and JAX then refuses to move it to other operands.
        self.placement = self.device if data.committed else None
        if self.device.platform != "cpu":
            self.device_id = self.device.local_hardware_id
            self.stream = self.device.get_stream_for_external_ready_events()
        # The work would run on the CPU, and write to results on the GPU.
        if self.stream is not None and data.sharding.memory_kind != "device":
            raise ValueError(f"the data is in {data.sharding.memory_kind} memory, not the device's")

    @staticmethod
    def handoff(array: Array, name: str, use: int, data: object) -> Handoff | None:
        return Handoff("jax", f"{name} is traced") if isinstance(array, jax.core.Tracer) else None

    @staticmethod
    def export(array: Array, name: str, use: int, framework: Framework | None) -> object:
        if use & WRITTEN:
            raise ValueError(f"{name} is a JAX array, which cannot be changed in place")
        if _is_on_cpu(array):
            return np.asarray(array)
        # JAX would take NO_STREAM for an address. Given None, it waits on the host.
        stream = stream_for(array, framework)
        return capsule_of(array, None if stream == NO_STREAM else stream)

    @classmethod
    def item(cls, array: Array, name: str, framework: Framework | None) -> object:
        if framework and not _is_on_cpu(array):
            framework.refuse_to_read(name)
        return array.item()

    @classmethod
    def count_ids(cls, ids: Array) -> int:
        if isinstance(ids, jax.core.Tracer):
            raise ValueError("ids is traced, so give the number of segments or groups")
        with jax.ensure_compile_time_eval():
            return max(int(ids.max()) + 1, 0)

    def empty(self, shape: tuple[int, ...], type_name: str | None) -> tuple[Array, int]:
        dtype = np.dtype(type_name or self.data.dtype)
        if dtype != jax.dtypes.canonicalize_dtype(dtype):
            raise ValueError(f"JAX would narrow a result of type {dtype}; set jax_enable_x64")
        if self.stream is not None:
            return self._empty_on_gpu(shape, dtype)
        size = math.prod(shape) * dtype.itemsize
        memory = np.empty(size + _ALIGNMENT, np.uint8)
        address = memory.__array_interface__["data"][0]
        offset = -address % _ALIGNMENT
        return np.ndarray(shape, dtype, memory, offset), address + offset

    def _empty_on_gpu(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> tuple[Array, int]:
        try:
            with jax.ensure_compile_time_eval(), jax.default_device(self.device):
                if math.prod(shape) * dtype.itemsize <= _MOST_UPLOADED_BYTES:
                    array = jax.device_put(np.empty(shape, dtype), self.placement)
                else:
                    array = self._view_of_zeros(shape, dtype)
                array.block_until_ready()
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" in str(error):
                raise MemoryError(str(error)) from None
            raise
        return array, array.unsafe_buffer_pointer()

    def _view_of_zeros(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        whole_shape = (1,) * (len(shape) - 1) + (_rounded_up(math.prod(shape)),)
        whole = jax.numpy.zeros(whole_shape, dtype, device=self.device).block_until_ready()
        capsule = capsule_of(whole)
        _core.shrink_capsule(capsule, shape)
        view = jax.dlpack.from_dlpack(
            types.SimpleNamespace(
                __dlpack__=lambda **_: capsule, __dlpack_device__=whole.__dlpack_device__
            )
        )
        # No public function undoes the commitment that an import makes.
        return type(view)(view.aval, view.sharding, [view], committed=self.placement is not None)

    def upload(self, array: Array) -> Array:
        with jax.ensure_compile_time_eval():
            return jax.device_put(narrowed(array, "a list"), self.device)

    def finish(self, array: Array) -> Array:
        if self.stream is not None:
            return array
        with jax.default_device(self.device):
            return jax.device_put(array, self.placement, may_alias=True)

    def protect_operands(self) -> None:
        """JAX knows nothing of our work, and has no call that waits for this one stream."""
        cuda.synchronize(self.queue)
