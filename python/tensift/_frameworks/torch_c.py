"""What extension/torch.c needs to use PyTorch without running Python code."""

import ctypes
import threading
from pathlib import Path

import torch

from tensift._frameworks import torch_private as private
from tensift._frameworks.base import NUMBER_TYPES

_FORKED_WITHOUT_EXEC = 0x40  # among the flags in /proc/self/stat

_library = ctypes.CDLL(private.library_path)


def _addresses(*names: str) -> list[int]:
    """A function that this PyTorch lacks has the address 0."""
    return [ctypes.cast(getattr(_library, name, 0), ctypes.c_void_p).value or 0 for name in names]


def _may_be_forked() -> bool:
    status = Path("/proc/self/stat")
    if not status.exists():
        return True
    return bool(int(status.read_bytes().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)


capsule = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)  # DLPack's C entry points
tensor_class, parameter_class = torch.Tensor, torch.nn.Parameter
is_grad_enabled, new_empty = torch.is_grad_enabled, torch.Tensor.new_empty
forward_level, increment_version = private.forward_level, private.increment_version
# While one of these returns true, a tracer or a transform must see every call.
watchers = (
    private.are_transforms_active,
    private.is_tracing,
    private.count_dispatch_modes,
    private.is_pre_dispatch,
)
# DLPack's code and bits, then PyTorch's dtype and its number in the stable C interface.
type_list = [
    (*dlpack, getattr(torch, name), getattr(_library, f"aoti_torch_dtype_{name}")())
    for name, dlpack in NUMBER_TYPES.items()
]
# Both make a Python tensor of a handle. The stable one came with 2.14.
_wrap, _old_wrap = _addresses("torch_tensor_to_pyobject", private.OLD_WRAP_SYMBOL)
allocation = (
    _library.aoti_torch_device_type_cpu(),
    _library.aoti_torch_device_type_cuda(),
    *_addresses("aoti_torch_empty_strided", "aoti_torch_get_data_ptr"),
    *_addresses("aoti_torch_delete_tensor_object"),
    *((_wrap, 0) if _wrap else (0, _old_wrap)),
    *_addresses("torch_tensor_from_pyobject", "aoti_torch_get_storage_size"),
    *_addresses("aoti_torch_get_storage_offset"),
)
_pool = _addresses("torch_parallel_for", "torch_get_num_threads")
threads = (*_pool, threading.main_thread().ident) if all(_pool) and not _may_be_forked() else None
