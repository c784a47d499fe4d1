"""Builds one call's tasks, over chunks that follow each other in row-major order."""

import importlib
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.base import is_dask_collection, tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, List, Task, TaskRef

from tensift._frameworks.base import INSPECTED
from tensift._frameworks.operands import export, in_numpy
from tensift._inputs.columns import library_of
from tensift._inputs.lists import leaves_of
from tensift._types import Array

# A task's result, as the argument of a later task.
TaskResult: TypeAlias = Any


def chunk_count(x: Array) -> int:
    return int(math.prod(x.numblocks))


def _slab_chunks(x: Array) -> Any:
    """Return chunks that are runs of flat positions, and no larger than x's. None if x's are."""
    for axis in range(x.ndim):
        is_whole_after = math.prod(x.numblocks[axis + 1 :]) == 1
        if is_whole_after and all(set(lengths) == {1} for lengths in x.chunks[:axis]):
            return None
    largest = math.prod(map(max, x.chunks))
    axis = next(axis for axis in range(x.ndim) if math.prod(x.shape[axis + 1 :]) <= largest)
    whole = x.shape[axis + 1 :]
    return (*[1] * axis, largest // math.prod(whole), *whole)


def as_lazy(x: object, name: str, use: int = INSPECTED) -> Array:
    """Lists and columns are read as in memory. Dask reads other arrays, which may lie on disk."""
    is_array = hasattr(x, "shape") and not (library_of(type(x)) or isinstance(x, np.ndarray))
    if not is_array and not any(map(is_dask_collection, leaves_of(x))):
        x = in_numpy(export(x, name, "DATA", use))
        if x.dtype.hasobject:  # Dask cannot size its chunks, and the library will say what to do
            return da.from_array(x, -1)
    return da.asarray(x)


def check_chunks(array: Array, function: str, name: str) -> Array:
    if not isinstance(array._meta, np.ndarray) or isinstance(array._meta, np.ma.MaskedArray):
        raise TypeError(f"{function}: {name} has chunks of {type(array._meta)}, not NumPy arrays")
    return array


def in_slabs(array: Array, function: str, name: str) -> Array:
    check_chunks(array, function, name)
    if math.isnan(array.size) and (
        math.isnan(math.prod(array.shape[1:])) or math.prod(array.numblocks[1:]) > 1
    ):
        raise ValueError(
            f"{function}: {name} has chunks of unknown size; call compute_chunk_sizes() on it"
        )
    if array.size == 0:
        return da.empty(array.shape, dtype=array.dtype, chunks=-1)
    chunks = _slab_chunks(array) if chunk_count(array) > 1 else None
    return array.rechunk(chunks) if chunks else array


def sample_of(x: Array) -> Array:
    """Return a stand-in for a chunk, on which the library checks types and options at once."""
    return np.zeros((1,) * x.ndim, x.dtype)


def _starts(sizes: Sequence[int]) -> Array:
    return np.cumsum([0, *sizes], dtype=np.int64)


class Graph:
    """One layer of tasks. A Dask `delayed` would make a layer for each, which is far slower."""

    def __init__(self, function: str, inputs: list[Array], *options: object) -> None:
        # An array keeps its name when compute_chunk_sizes() changes its chunks.
        described = [(x.name, x.chunks, x.dtype) for x in inputs]
        self.name = f"tensift_{function}-{tokenize(described, *options)}"
        self.inputs = inputs
        self.tasks: dict[Any, Task] = {}

    @staticmethod
    def chunks_of(x: Array) -> list[TaskResult]:
        return [TaskRef(key) for key in flatten(x.__dask_keys__())]

    def add(self, function: Callable[..., Any], *args: Any, **options: Any) -> TaskResult:
        """A list among `args` may hold results of other tasks."""
        key = (f"{function.__name__.strip('_')}-{self.name}", len(self.tasks))
        args = tuple(List(*arg) if isinstance(arg, list) else arg for arg in args)
        self.tasks[key] = Task(key, function, *args, **options)
        return TaskRef(key)

    def starts(self, parts: list[TaskResult]) -> TaskResult:
        """Return where each of these arrays would start, were they flattened and joined."""
        return self.add(_starts, [self.add(np.size, part) for part in parts])

    def chunk_starts(self, x: Array) -> TaskResult:
        """Return each chunk's first flat position. Only unknown sizes make it wait for chunks."""
        if math.isnan(x.size):
            return self.starts(self.chunks_of(x))
        return self.add(_starts, tuple(map(math.prod, itertools.product(*x.chunks))))

    def array(self, label: str, parts: list[TaskResult], dtype: Any, chunks: Any = None) -> Array:
        """Return these results as a Dask array: by default 1-D, of unknown length.

        All the arrays of a call share its layer, so add every task first.
        """
        chunks = ((math.nan,) * len(parts),) if chunks is None else chunks
        name = f"{label}-{self.name}"
        keys = [(name, *at) for at in np.ndindex(*map(len, chunks))]
        aliases = {key: Alias(key, part.key) for key, part in zip(keys, parts, strict=True)}
        work = HighLevelGraph.from_collections(self.name, self.tasks, self.inputs)
        graph = HighLevelGraph(
            {**work.layers, name: aliases}, {**work.dependencies, name: {self.name}}
        )
        meta = np.empty((0,) * len(chunks), dtype)
        if not hasattr(da.Array, "expr"):
            return da.Array(graph, name, chunks, meta=meta)
        planned = importlib.import_module("tensift._dask_ops.planned")
        return da.Array(planned.FromTasks(name, dict(graph), meta, chunks))
