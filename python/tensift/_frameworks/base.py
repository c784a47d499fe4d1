"""What the extension needs of a framework other than NumPy."""

from abc import ABC, abstractmethod
from typing import Any, Final, NamedTuple

from tensift._frameworks import cuda
from tensift._inputs import casts
from tensift._types import Array

# Flags for the `use` that a call makes of an argument, as in invocation.h.
INSPECTED: Final = 0  # it only decides what is returned
MOVED: Final = 1  # its values flow into a result
WRITTEN: Final = 2  # it is changed in place
TESTED: Final = 4  # all that matters is which of its values are zero

# DLPack's code for each family of types, and its widths in bits.
_FAMILIES = {
    "int": (0, (8, 16, 32, 64)),
    "uint": (1, (8, 16, 32, 64)),
    "float": (2, (16, 32, 64)),
    "bfloat": (4, (16,)),
    "complex": (5, (64, 128)),
}
NUMBER_TYPES = {
    f"{name}{n}": (code, n) for name, (code, widths) in _FAMILIES.items() for n in widths
}
NUMBER_TYPES["bool"] = (6, 8)

_DLPACK_CUDA_DEVICES: Final = (2, 13)
# DLPack's numbers for "order nothing" and for the legacy default stream.
NO_STREAM: Final = -1
_LEGACY_STREAM: Final = 1


class Handoff(NamedTuple):
    """An argument has more to it than its memory shows, so its framework must run the call."""

    framework: str
    reason: str


class Framework(ABC):
    """The framework and device of one call's data argument, and so of its results."""

    # The CUDA stream to queue work on, or None on the CPU, and the number of its GPU.
    stream: int | None = None
    device_id: int = 0
    has_int64: bool = True
    # The owners of the call's GPU memory that came from another framework's allocator.
    foreign: tuple[object, ...] = ()

    def __init__(self, data: Array) -> None:
        self.data = data

    # Takes an array, its name, its use and the data argument. None if no array needs a handoff.
    handoff: Any = None
    cast = staticmethod(casts.cast)

    @staticmethod
    @abstractmethod
    def export(array: Array, name: str, use: int, framework: "Framework | None") -> object:
        """Turn one of its arrays into a DLPack capsule that is ready for `framework`'s work."""

    @property
    def queue(self) -> cuda.Queue:
        assert self.stream is not None
        return self.device_id, self.stream

    def is_capturing(self) -> bool:
        return self.stream is not None and cuda.is_capturing(self.queue)

    def follow(self, producer: "Framework", name: str) -> None:
        """Order the call after the work that made an operand of another framework.

        A producer's `__dlpack__` would wait even in a capture, and may refuse the stream.
        """
        if self.stream is not None and producer.stream is not None:
            cuda.follow(self.queue, producer.queue, name)

    def refuse_to_read(self, name: str) -> None:
        """Raise if a graph is being captured, which reading a scalar from the GPU would ruin."""
        if self.is_capturing():
            raise RuntimeError(
                f"a graph is being captured, and {name} is on the GPU; give a number"
            )

    @classmethod
    def item(cls, array: Array, name: str, framework: "Framework | None") -> object:
        """Return the Python value of a 0-d array of this framework, for `framework`'s call."""
        own = cls(array)
        own.refuse_to_read(name)
        if framework and own.stream is not None:
            framework.refuse_to_read(name)
        return array.item()

    @classmethod
    @abstractmethod
    def count_ids(cls, ids: Array) -> Any:
        """Return the largest of some integers plus one, or 0 if all are negative."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], type_name: str | None) -> tuple[Array, int]:
        """Return a new contiguous array and its address. No name means the data's type."""

    @abstractmethod
    def upload(self, array: Array) -> Array:
        """Copy an array that was made from Python values to the GPU."""

    def place(self, array: Array) -> Array:
        """Return an array that was made from Python values, on the call's device."""
        if self.stream is None:
            return array
        if self.is_capturing():  # the graph would copy from host memory that is gone when it runs
            raise RuntimeError(
                "a graph is being captured, and a list cannot be uploaded; give an array"
            )
        return self.upload(array)

    @staticmethod
    def view_of_numpy(array: Array) -> Array:
        """Return a NumPy array in the form that is quickest beside this framework's."""
        return array

    def finish(self, array: Array) -> Array:
        """Return the result that a filled array from `empty` stands for."""
        return array

    def mark_written(self, array: Array) -> None:  # noqa: B027
        """Note that one of its arrays was changed in place."""

    def protect_operands(self) -> None:
        """Make it safe to drop the arrays that the work just queued on the GPU uses."""
        if self.foreign and self.stream is not None:
            cuda.hold(self.queue, self.foreign)


def stream_for(array: Array, framework: Framework | None) -> int | None:
    """Return the stream on which a DLPack producer is to have its array ready for the call."""
    if not framework or framework.stream is None:
        return None
    if array.__dlpack_device__()[0] not in _DLPACK_CUDA_DEVICES:
        return None
    # A graph cannot wait for work outside it.
    return NO_STREAM if framework.is_capturing() else framework.stream or _LEGACY_STREAM


def capsule_of(array: Array, stream: int | None = None) -> object:
    """Ask any DLPack producer for a capsule, versioned if it can."""
    options = {} if stream is None else {"stream": stream}
    try:
        return array.__dlpack__(max_version=(1, 1), **options)
    except TypeError as error:
        if type(error) is not TypeError:  # the producer's own, so it knew the keyword
            raise
        return array.__dlpack__(**options)
