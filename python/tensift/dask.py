"""Lazy `unique`, `nonzero`, `cond_take` and `segment_reduce` for Dask arrays of NumPy chunks.

Once computed, their results are those of the in-memory functions, but for the rounding of sums.
"""

from tensift._dask_ops.segment import segment_reduce
from tensift._dask_ops.select import cond_take, nonzero
from tensift._dask_ops.unique import unique

__all__ = ["cond_take", "nonzero", "segment_reduce", "unique"]
