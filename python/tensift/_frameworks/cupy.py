"""CuPy arrays, in and out. Its current stream and its allocator belong to the current device."""

import cupy

from tensift._frameworks import cuda
from tensift._frameworks.base import NO_STREAM, Framework, capsule_of
from tensift._types import Array


class CupyFramework(Framework):
    def __init__(self, data: Array) -> None:
        self.data, self.device_id = data, data.device.id
        with data.device:
            self.stream = cupy.cuda.get_current_stream().ptr

    @staticmethod
    def export(array: Array, name: str, use: int, framework: Framework | None) -> object:
        # CuPy would round such strides down silently.
        for length, stride in zip(array.shape, array.strides, strict=True):
            if length > 1 and stride % array.itemsize:
                raise ValueError(f"{name} has strides that are not whole elements")
        if framework and type(framework) is not CupyFramework:
            framework.follow(CupyFramework(array), name)
        with array.device:
            return capsule_of(array, NO_STREAM)

    @classmethod
    def item(cls, array: Array, name: str, framework: Framework | None) -> object:
        with array.device:
            return super().item(array, name, framework)

    @classmethod
    def count_ids(cls, ids: Array) -> int:
        cls(ids).refuse_to_read("the number of segments")
        with ids.device:
            return max(int(ids.max()) + 1, 0)

    def empty(self, shape: tuple[int, ...], type_name: str | None) -> tuple[Array, int]:
        with self.data.device:
            array = cupy.empty(shape, type_name or self.data.dtype)
        # CuPy's pool knows nothing of graphs. It would hand out scratch, or a result that the
        # caller drops, while launches still write there. CUDA's own pool allocates in the graph.
        if self.is_capturing() and not isinstance(array.data.mem, cupy.cuda.MemoryAsync):
            cuda.hold(self.queue, array)
        return array, array.data.ptr

    def upload(self, array: Array) -> Array:
        with self.data.device:
            return cupy.asarray(array)
