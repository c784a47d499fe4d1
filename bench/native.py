"""The rows through the C interface, for what Python hides: scratch memory, and reused outputs."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import (
    CFUNCTYPE,
    Structure,
    byref,
    c_double,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint16,
    c_void_p,
)
from statistics import median
from typing import Any

import numpy as np

from bench.jobs import Call, Job, as_arrays
from bench.race import sample

SELECT_KINDS = ("nonzero", "take_above", "compress")

# From tensift.h.
DEVICE_CPU, SCALAR_REAL, MODE_GT, ORDER_FIRST, TARGET_ZEROS, REDUCE_ADD = 1, 0x74736603, 4, 1, 1, 1
IS_SET = 0x74736600
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}


def struct(**fields: Any) -> Any:
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


Device = struct(type=c_int32, id=c_int32)
Dtype = struct(code=c_uint8, bits=c_uint8, lanes=c_uint16)
Tensor = struct(
    data=c_void_p,
    device=Device,
    ndim=c_int32,
    dtype=Dtype,
    shape=ctypes.POINTER(c_int64),
    strides=c_void_p,
    byte_offset=c_int64,
)
Output = struct(buffer=ctypes.POINTER(Tensor), allocate=c_void_p, user=c_void_p)
Scalar = struct(kind=c_int64, real=c_double, rest=c_double)
Optional = struct(is_set=c_int64, value=c_int64)
Allocate = CFUNCTYPE(c_void_p, c_void_p, c_size_t, Device, c_void_p)
Release = CFUNCTYPE(None, c_void_p, c_void_p, Device, c_void_p)


def options(*fields: Any) -> Any:
    """An options struct that starts with these fields. Trailing zeros stand for all the rest."""
    named = {f"field{i}": type(field) for i, field in enumerate(fields)}
    layout = struct(size=c_size_t, **named, rest=c_uint8 * 128)
    return byref(layout(ctypes.sizeof(layout), *fields))


def tensor(x: np.ndarray) -> Any:
    dtype = Dtype(TYPE_CODES[x.dtype.kind], 8 * x.itemsize, 1)
    shape = (c_int64 * x.ndim)(*x.shape)
    return ctypes.pointer(Tensor(x.ctypes.data, Device(DEVICE_CPU), x.ndim, dtype, shape))


def into(x: np.ndarray) -> Any:
    return Output(tensor(x))


def arguments(job: Job, results: list[np.ndarray], outputs: list[Any]) -> tuple[Any, ...]:
    """The C function's name, then all that it takes after the context."""
    none = Output()
    match job.kind, *job.inputs:
        case "nonzero", x:
            return "nonzero", tensor(x), None, *outputs, none
        case "take_above", x, limit:
            test = options(c_int32(MODE_GT), Scalar(SCALAR_REAL, limit))
            return "cond_take", tensor(x), tensor(x), test, *outputs, none
        case "compress", mask, x:
            return "compress", tensor(mask), tensor(x), None, *outputs, none
        case "unique_first", x:
            first = options(Optional(), c_int32(ORDER_FIRST))
            return "unique", tensor(x), first, outputs[0], none, outputs[1], none, none
        case "unique_counts", x:
            return "unique", tensor(x), None, outputs[0], none, none, outputs[1], none
        case "unique_rows", x:
            rows = options(Optional(IS_SET, 0))
            return "unique", tensor(x), rows, outputs[0], none, outputs[1], none, none
        case "set_size", indices, values, shape:
            lengths = (c_int64 * len(shape))(*shape)
            return "set_size", tensor(indices), tensor(values), lengths, len(shape), None, *outputs
        case "scatter_points" | "scatter_add", at, updates, _:
            reduce = REDUCE_ADD if job.kind == "scatter_add" else 0
            how = options(*map(c_int32, (0, 0, TARGET_ZEROS, reduce)))
            like, points = tensor(results[0]), tensor(at.reshape(len(at), -1))
            return "scatter_nd", like, points, tensor(updates), how, *outputs
        case "gather", x, at:
            return "gather", tensor(x), tensor(at), None, *outputs
    raise ValueError(f"no C call for {job.kind}")


class Library:
    def __init__(self, path: str, threads: int) -> None:
        self.c = ctypes.CDLL(path)
        self.c.tsf_context_message.restype = ctypes.c_char_p
        self.c.tsf_context_isa.restype = ctypes.c_char_p
        self.threads = threads

    @contextmanager
    def context(self, settings: Any = None) -> Iterator[c_void_p]:
        context = c_void_p()
        if self.c.tsf_context_create(settings, byref(context)):
            raise RuntimeError("cannot make a context")
        try:
            self.c.tsf_context_set_threads(context, self.threads)
            yield context
        finally:
            self.c.tsf_context_destroy(context)

    def isa(self) -> str:
        with self.context() as context:
            return self.c.tsf_context_isa(context).decode()

    def checked_call(self, context: c_void_p, job: Job, exact_size: bool) -> Call:
        """Runs the job once, compares with the Python call, and returns a way to run it again."""
        expected = as_arrays(job.call()())
        buffers = [np.zeros_like(result) for result in expected]

        @CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p, ctypes.POINTER(c_void_p))
        def hand_over(address: int, _context: int, _request: int, data: Any) -> int:
            data[0] = address
            return 0

        callback = ctypes.cast(hand_over, c_void_p)
        outputs = [
            Output(None, callback, x.ctypes.data) if exact_size else into(x) for x in buffers
        ]
        name, *rest = arguments(job, expected, outputs)
        function = getattr(self.c, f"tsf_{name}")

        def call() -> list[np.ndarray]:
            if function(context, *rest):
                raise RuntimeError(self.c.tsf_context_message(context).decode())
            return buffers

        if not all(map(np.array_equal, call(), expected)):
            raise SystemExit(f"tsf_{name} and the Python call disagree")
        return call

    def reused_output_seconds(self, job: Job, seconds: float) -> float:
        """The time of a fixed-size call whose buffers just hold the results."""
        with self.context() as context:
            return median(sample(self.checked_call(context, job, exact_size=False), seconds))

    def peak_scratch(self, job: Job) -> int:
        """The most bytes that an exact-size call has from a new context's allocator at once."""
        blocks: dict[int, np.ndarray] = {}
        totals = []

        @Allocate
        def allocate(_user: int, size: int, _device: Any, _stream: int) -> int:
            block = np.empty(size, np.uint8)
            blocks[block.ctypes.data] = block
            totals.append(sum(map(len, blocks.values())))
            return block.ctypes.data

        @Release
        def release(_user: int, address: int, _device: Any, _stream: int) -> None:
            del blocks[address]

        with self.context(options(allocate, release)) as context:
            own = totals[-1]
            self.checked_call(context, job, exact_size=True)
        return max(totals) - own
