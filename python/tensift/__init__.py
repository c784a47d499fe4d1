"""Select, sort, dedupe, key tables, scatter, gather and segments, the same on CPU and GPU.

The functions take NumPy, PyTorch, CuPy and JAX arrays, and anything else with DLPack or the buffer
protocol, without a copy. Results have the kind and device of `base`, or else of the data argument.
"""

from tensift import _bridge, _core
from tensift._core import (
    argsort,
    argwhere,
    compress,
    cond_take,
    count_nonzero,
    gather,
    gather_elements,
    gather_nd,
    group_by,
    index_of,
    isin,
    masked_select,
    nonzero,
    scatter,
    scatter_elements,
    scatter_nd,
    searchsorted,
    segment_reduce,
    segment_softmax,
    set_size,
    sort,
    take,
    take_along_axis,
    top_k,
    unique,
    unique_all,
    unique_counts,
    unique_inverse,
    unique_segments,
    unique_values,
    unique_with_pad,
)
from tensift._key_table import KeyTable
from tensift._patch import patch, unpatch
from tensift._plan import SegmentPlan
from tensift._settings import get_num_threads, release_scratch, set_num_threads, show_config

__version__: str = _core.version

_core.connect(_bridge)

__all__ = [
    "KeyTable",
    "SegmentPlan",
    "argsort",
    "argwhere",
    "compress",
    "cond_take",
    "count_nonzero",
    "gather",
    "gather_elements",
    "gather_nd",
    "get_num_threads",
    "group_by",
    "index_of",
    "isin",
    "masked_select",
    "nonzero",
    "patch",
    "release_scratch",
    "scatter",
    "scatter_elements",
    "scatter_nd",
    "searchsorted",
    "segment_reduce",
    "segment_softmax",
    "set_num_threads",
    "set_size",
    "show_config",
    "sort",
    "take",
    "take_along_axis",
    "top_k",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_segments",
    "unique_values",
    "unique_with_pad",
    "unpatch",
]
