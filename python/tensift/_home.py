"""What the extension needs of a framework other than NumPy."""

from abc import ABC, abstractmethod
from typing import Any, Final, TypeAlias

from numpy.typing import NDArray

from tensift._dtypes import ElementType
from tensift._literals import typed_array

# An array of NumPy, PyTorch, CuPy or JAX. They share no type that says what a caller can do.
Array: TypeAlias = Any

# What a call does with an array. operands.c has the same numbers.
INSPECTED: Final = 0  # it only decides what is returned
MOVED: Final = 1  # its values flow into a result
WRITTEN: Final = 2  # it is changed in place

DLPACK_CUDA_DEVICES: Final = (2, 13)


class Diverted(Exception):
    """An argument carries more than its memory shows, so the call goes to `_interop.divert`."""


class Home(ABC):
    """The framework and device of one call's data argument, and so of its results."""

    # The CUDA stream to queue work on, or None on the CPU.
    stream: int | None = None
    # A capsule of DLPack's C entry points, to make results without `empty` and `finish`.
    exchange: object = None
    has_int64: bool = True

    def __init__(self, data: Array) -> None:
        self.data = data

    @staticmethod
    def export(array: Array, name: str, use: int, home: "Home | None") -> object:
        """Turn an array of this framework into a DLPack capsule that is ready for `home`'s work."""
        return capsule_of(array, home)

    @staticmethod
    def item(array: Array, name: str, use: int) -> object:
        """Return the Python value of a 0-d array of this framework."""
        return array.item()

    @abstractmethod
    def empty(self, shape: tuple[int, ...], type_name: str | None) -> tuple[Array, int]:
        """Return a new contiguous array and its address. No name means the data's type."""

    @abstractmethod
    def upload(self, array: NDArray[Any]) -> Array:
        """Copy an array to the GPU."""

    def from_literal(self, values: object, element_type: ElementType) -> Array:
        """Return Python numbers as an array, of the data's type if they fit it."""
        return typed_array(values, element_type)

    def finish(self, array: Array) -> Array:
        """Return the result that a filled array from `empty` stands for."""
        return array

    def mark_written(self) -> None:  # noqa: B027
        """Note that the data was changed in place."""

    def settle(self) -> None:  # noqa: B027
        """Make it safe to drop the arrays that the work just queued on the GPU uses."""


def read_during_capture(name: str) -> RuntimeError:
    return RuntimeError(f"a graph is being captured, and {name} is on the GPU; give a number")


def upload_during_capture() -> RuntimeError:
    """The graph would copy from host memory that is gone by the time it runs."""
    return RuntimeError("a graph is being captured, and a list cannot be uploaded; give an array")


def capsule_of(array: Array, home: Home | None) -> object:
    """Ask any DLPack producer for a capsule, versioned if it can."""
    options = {}
    if home and home.stream is not None and array.__dlpack_device__()[0] in DLPACK_CUDA_DEVICES:
        options["stream"] = home.stream or 1  # DLPack's number for the default stream
    try:
        return array.__dlpack__(max_version=(1, 1), **options)
    except TypeError:
        return array.__dlpack__(**options)
