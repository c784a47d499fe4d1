"""PyTorch tensors, in and out."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from tensift._dtypes import ElementType, is_numpy_own
from tensift._home import (
    INSPECTED,
    WRITTEN,
    Array,
    Diverted,
    Home,
    capsule_of,
    read_during_capture,
    upload_during_capture,
)
from tensift._literals import typed_array

_EXCHANGE = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__


def _is_dispatch_mode_on() -> bool:
    return bool(
        torch._C._len_torch_dispatch_stack()
        and not torch._C._dispatch_tls_is_dispatch_key_excluded(torch._C.DispatchKey.Python)
    )


def refuse_tangent(array: Array, name: str) -> None:
    """An operator of torch.library would drop a tangent without a word."""
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(array).tangent is not None:
        raise TypeError(f"{name} has a forward-mode gradient, which is not supported")


def _divert_if_followed(array: Array, name: str, use: int) -> None:
    if use != INSPECTED:
        refuse_tangent(array, name)
        if array.requires_grad and torch.is_grad_enabled():
            raise Diverted(f"{name} requires a gradient")
    if type(array).__torch_dispatch__ is not _PLAIN_DISPATCH or array.is_meta:
        raise Diverted(f"{name} has no plain memory")
    # A tracer of real tensors would otherwise take the results for constants.
    if _is_dispatch_mode_on() or torch._C._is_tracing():
        raise Diverted(f"{name} is being traced")


def _is_capturing(array: Array) -> bool:
    if not array.is_cuda:
        return False
    with torch.cuda.device(array.device):
        return bool(torch.cuda.is_current_stream_capturing())


class TorchHome(Home):
    def __init__(self, data: Array) -> None:
        if torch._C._are_functorch_transforms_active():
            raise TypeError("tensors made inside a torch.func transform have no plain memory")
        self.data = data
        if data.is_cuda:
            # Not through the exchange table: `record_stream` ignores the tensors that it makes.
            self.stream = torch.cuda.current_stream(data.device).cuda_stream
        else:
            self.exchange = _EXCHANGE

    @staticmethod
    def export(array: Array, name: str, use: int, home: Home | None) -> object:
        """A capsule shows neither gradients nor lazy views, so they are dealt with first."""
        _divert_if_followed(array, name, use)
        # Autograd makes zeros that have no memory, as the gradient of `sgn` for one.
        if array.is_neg() or array.is_conj() or array._is_zerotensor():
            if use == WRITTEN:
                raise ValueError(
                    f"{name} is a lazy negative, conjugate or zero, and cannot be changed in place"
                )
            array = array.clone()
        try:
            if type(home) is not TorchHome and home and home.stream is not None and array.is_cuda:
                with torch.cuda.device(array.device):  # it exports from the current device only
                    return capsule_of(array.detach(), home)
            return to_dlpack(array)
        except (BufferError, RuntimeError) as error:
            raise TypeError(
                f"{name} ({array.dtype}, {array.layout}, on {array.device}) cannot be read: {error}"
            ) from None

    @staticmethod
    def item(array: Array, name: str, use: int) -> object:
        _divert_if_followed(array, name, use)
        if _is_capturing(array):
            raise read_during_capture(name)
        return array.item()

    def empty(self, shape: tuple[int, ...], type_name: str | None) -> tuple[Array, int]:
        dtype = getattr(torch, type_name) if type_name else self.data.dtype
        try:
            array = torch.empty(shape, dtype=dtype, device=self.data.device)
        except RuntimeError as error:
            # Only on a GPU can it fail for other reasons, and there memory has its own error.
            if self.stream is None or isinstance(error, torch.cuda.OutOfMemoryError):
                raise MemoryError(str(error)) from None
            raise
        return array, array.data_ptr()

    def upload(self, array: NDArray[Any]) -> Array:
        return self._to_device(torch.from_numpy(array))

    def _to_device(self, tensor: Array) -> Array:
        """Pageable memory is staged before the copy returns, so there is no need to block."""
        if _is_capturing(self.data):
            raise upload_during_capture()
        return tensor.to(self.data.device, non_blocking=True)

    def from_literal(self, values: object, element_type: ElementType) -> Array:
        if is_numpy_own(element_type):
            return typed_array(values, element_type)
        # PyTorch makes its own narrow types, so that ml_dtypes is not needed.
        wide_type = np.dtype(np.complex64 if self.data.is_complex() else np.float32)
        wide = typed_array(values, wide_type)
        if wide.dtype != wide_type:
            return wide
        return self._to_device(torch.from_numpy(wide).to(self.data.dtype))

    def mark_written(self) -> None:
        torch.autograd.graph.increment_version(self.data)
