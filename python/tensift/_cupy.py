"""CuPy arrays, in and out. Its current stream and its allocator belong to the current device."""

from typing import Any

import cupy
from numpy.typing import NDArray

from tensift._home import Array, Home, capsule_of, read_during_capture, upload_during_capture


class CupyHome(Home):
    def __init__(self, data: Array) -> None:
        self.data = data
        with data.device:
            self.stream = cupy.cuda.get_current_stream().ptr

    @staticmethod
    def export(array: Array, name: str, use: int, home: Home | None) -> object:
        # CuPy would round such strides down without a word.
        for length, stride in zip(array.shape, array.strides, strict=True):
            if length > 1 and stride % array.itemsize:
                raise ValueError(f"{name} has strides that are not whole elements")
        with array.device:
            return capsule_of(array, home)

    @staticmethod
    def item(array: Array, name: str, use: int) -> object:
        with array.device:
            if cupy.cuda.get_current_stream().is_capturing():
                raise read_during_capture(name)
            return array.item()

    def empty(self, shape: tuple[int, ...], type_name: str | None) -> tuple[Array, int]:
        with self.data.device:
            array = cupy.empty(shape, type_name or self.data.dtype)
        return array, array.data.ptr

    def upload(self, array: NDArray[Any]) -> Array:
        with self.data.device:
            if cupy.cuda.get_current_stream().is_capturing():
                raise upload_during_capture()
            return cupy.asarray(array)
