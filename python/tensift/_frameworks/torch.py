"""PyTorch tensors, in and out."""

from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from tensift import _core
from tensift._frameworks import torch_c
from tensift._frameworks import torch_private as private
from tensift._frameworks.base import MOVED, WRITTEN, Framework, Handoff
from tensift._inputs import casts
from tensift._types import Array, ElementType, is_numpy_own

_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__

_core.connect_torch(torch_c)


def _has_storage(array: Array) -> bool:
    try:
        array.untyped_storage()
    except RuntimeError:
        return False
    return True


def _check_storage(array: Array, name: str) -> None:
    """A storage can be shrunk under its tensors, as FSDP does to free a parameter."""
    last = sum(
        (length - 1) * step for length, step in zip(array.shape, array.stride(), strict=True)
    )
    needed = (array.storage_offset() + last + 1) * array.itemsize
    if array.numel() and needed > (held := array.untyped_storage().nbytes()):
        raise ValueError(f"{name} needs {needed} bytes, but its storage has been resized to {held}")


def _why_not_plain(array: Array, use: int, data: object) -> str | None:
    if isinstance(data, torch.Tensor) and private.are_transforms_active():
        return "is inside a torch.func transform"
    if array.layout is torch.strided and not _has_storage(array):
        return "has no memory of its own"
    if use & MOVED:
        if array.requires_grad and torch.is_grad_enabled():
            return "requires a gradient"
        may_be_dual = private.forward_level() >= 0
        if may_be_dual and forward_ad.unpack_dual(array, level=0).tangent is not None:
            return "has a forward-mode gradient"
    if type(array).__torch_dispatch__ is not _PLAIN_DISPATCH or array.is_meta:
        return "has no plain memory"
    # A tracer of real tensors would otherwise take the results for constants.
    has_modes = private.count_dispatch_modes() and not private.are_modes_skipped()
    if has_modes or private.is_tracing() or private.is_pre_dispatch():
        return "is being traced"
    return None


class TorchFramework(Framework):
    def __init__(self, data: Array) -> None:
        self.data = data
        if data.is_cuda:
            self.device_id = data.device.index
            self.stream = private.current_stream(self.device_id)

    @staticmethod
    def handoff(array: Array, name: str, use: int, data: object) -> Handoff | None:
        reason = _why_not_plain(array, use, data)
        return Handoff("torch", f"{name} {reason}") if reason else None

    @staticmethod
    def export(array: Array, name: str, use: int, framework: Framework | None) -> object:
        """A capsule shows neither gradients nor lazy views, so they are dealt with first."""
        if use & WRITTEN and array.is_inference() and not torch.is_inference_mode_enabled():
            raise RuntimeError(
                f"{name} is an inference tensor, which only inference mode can change in place"
            )
        if array.is_neg() or array.is_conj() or private.is_zero_tensor(array):
            if use & WRITTEN:
                raise ValueError(
                    f"{name} is a lazy negative, conjugate or zero, and cannot be changed in place"
                )
            array = array.clone()
        if framework and type(framework) is not TorchFramework:
            framework.follow(TorchFramework(array), name)
        try:
            capsule = to_dlpack(array)
        except (BufferError, RuntimeError) as error:
            raise TypeError(
                f"{name} ({array.dtype}, {array.layout}, on {array.device}) cannot be read: {error}"
            ) from None
        _check_storage(array, name)
        return capsule

    @classmethod
    def count_ids(cls, ids: Array) -> Any:
        """In an exported program, the count is a symbol."""
        if private.is_compiled(ids) or ids.is_meta:  # this exception breaks a compiler's graph
            raise NotImplementedError("ids is traced, so give the number of segments or groups")
        cls(ids).refuse_to_read("the number of segments")
        return torch.sym_max((ids if ids.is_signed() else ids.long()).max().item() + 1, 0)

    def empty(self, shape: tuple[int, ...], type_name: str | None) -> tuple[Array, int]:
        dtype = getattr(torch, type_name) if type_name else self.data.dtype
        try:
            array = torch.empty(shape, dtype=dtype, device=self.data.device)
        except RuntimeError as error:
            # On the CPU only memory can fail. An error from a deeper frame is a signal handler's.
            is_own = not getattr(error.__traceback__, "tb_next", None)
            if isinstance(error, torch.cuda.OutOfMemoryError) or (self.stream is None and is_own):
                raise MemoryError(str(error)) from None
            raise
        return array, array.data_ptr()

    view_of_numpy = staticmethod(torch.from_numpy)

    def upload(self, array: Array) -> Array:
        """Pageable memory is staged before the copy returns, so there is no need to block."""
        tensor = torch.from_numpy(array) if isinstance(array, np.ndarray) else array
        return tensor.to(self.data.device, non_blocking=True)

    @staticmethod
    def cast(values: object, dtype: ElementType, rounding: int, narrow: Any = None) -> Any:
        if is_numpy_own(dtype):
            return casts.cast(values, dtype, rounding)
        # PyTorch makes its own narrow types, so that ml_dtypes is not needed.
        own, wide = getattr(torch, str(dtype)), "complex64" if dtype == "complex32" else "float32"

        def rounded(array: Array) -> Array:
            return torch.from_numpy(array).to(own).to(getattr(torch, wide)).numpy()

        answer = casts.cast(values, wide, rounding, rounded)
        return answer and (torch.from_numpy(answer[0]).to(own), answer[1])

    def mark_written(self, array: Array) -> None:
        torch.autograd.graph.increment_version(array)
