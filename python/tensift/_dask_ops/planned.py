"""Results for Dask's `array.query-planning`, under which an array is an expression.

Dask has no public way to make one from tasks, and its own cannot join chunks of unknown size.
"""

from typing import Any

from dask.array._array_expr._expr import ArrayExpr
from dask.array.core import concatenate3
from dask.task_spec import List, Task, TaskRef


def _referring_to(keys: Any) -> Any:
    return List(*map(_referring_to, keys)) if isinstance(keys, list) else TaskRef(keys)


class FromTasks(ArrayExpr):  # type: ignore[misc]
    _parameters = ("label", "tasks", "_meta", "chunks")

    _name = property(lambda self: self.operand("label"))
    _meta = property(lambda self: self.operand("_meta"))
    chunks = property(lambda self: self.operand("chunks"))

    def __dask_tokenize__(self) -> Any:
        return self._name

    def _layer(self) -> Any:
        return self.operand("tasks")

    def finalize_compute(self) -> Any:
        if not self.ndim:
            return self
        key = (f"joined-{self._name}", *[0] * self.ndim)
        join = Task(key, concatenate3, _referring_to(self.__dask_keys__()))
        whole = tuple((length,) for length in self.shape)
        return FromTasks(key[0], self._layer() | {key: join}, self._meta, whole)
