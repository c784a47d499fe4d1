from collections.abc import Callable, Sequence
from typing import (
    Any,
    Literal,
    SupportsFloat,
    SupportsIndex,
    TypeAlias,
    TypedDict,
    Unpack,
    overload,
)

from tensift._results import TopKResult, UniqueAllResult, UniqueCountsResult, UniqueInverseResult
from tensift._types import Array

# Anything with DLPack or the buffer protocol, or that NumPy can convert.
_ArrayLike: TypeAlias = object
# A number or a 0-d array; for a NumPy type that is only moved, anything that fits it.
_Scalar: TypeAlias = object
# int32 or int64: by name, or as a NumPy, PyTorch or JAX type.
_IndexType: TypeAlias = object
_Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Mode: TypeAlias = Literal["eq", "ne", "lt", "le", "gt", "ge"]
_Order: TypeAlias = Literal["sorted", "first", "consecutive"]
_Reduce: TypeAlias = Literal["add", "sum", "mul", "prod", "min", "max", "mean"]
_OutOfRange: TypeAlias = Literal["error", "skip"]

# Keyword options that several signatures share. `help` shows each function's defaults.
class _Padding(TypedDict, total=False):
    fill: _Scalar
    index_dtype: _IndexType

class _Selecting(_Padding, total=False):
    eps: SupportsFloat
    batch_dims: SupportsIndex

class _Deduping(_Padding, total=False):
    equal_nan: bool
    order: _Order
    where: _ArrayLike

class _Indexing(TypedDict, total=False):
    out_of_range: _OutOfRange
    out: _ArrayLike

class _Taking(_Indexing, total=False):
    fill: _Scalar

class _Gathering(_Taking, total=False):
    wrap_negative: bool

class _Scattering(_Indexing, total=False):
    inplace: bool
    reduce: _Reduce | None
    include_base: bool | None
    wrap_negative: bool
    deterministic: bool

class _Config(TypedDict):
    isa: str
    threads: int
    cuda: bool

driver: Any  # None without the CUDA back end
version: str
parameter_kinds: dict[str, str]
# The functions again, for a dispatcher to call. These never hand a call back to it.
kernels: dict[str, Callable[..., Any]]
table_functions: dict[str, Callable[..., Any]]
xla_handlers: dict[str, object]

# For gradients only. The sums return NotImplemented if a framework must see the call.
sum: Callable[..., Array]
sum_elements: Callable[..., Array]
sum_nd: Callable[..., Array]
# For plans only.
permute: Callable[..., Array]
planned_reduce: Callable[..., Any]

def xla_plan(
    function: str, has_int64: bool, elementwise: str | None, /, **arguments: Any
) -> tuple[bytes, dict[str, Any]]: ...
def connect(bridge: object, /) -> None: ...
def connect_torch(source: object, /) -> None: ...
def set_threads(n: int, /) -> None: ...
def release_scratch() -> None: ...
def limit_threads(n: int, /) -> None: ...
def new_table(gpu_arrays: dict[int, Any], /) -> object: ...
def table_size(table: object, /) -> int: ...
def export_strings(source: object, is_text: bool, /) -> object: ...
def copy_strings(result: Any, dtype: Any, /) -> Array: ...
def shrink_capsule(capsule: object, shape: tuple[int, ...], /) -> None: ...
def config() -> _Config: ...
@overload
def nonzero(x: _ArrayLike, *, size: None = None, **options: Unpack[_Selecting]) -> Array: ...
@overload
def nonzero(
    x: _ArrayLike, *, size: SupportsIndex, **options: Unpack[_Selecting]
) -> tuple[Array, Array]: ...

argwhere = nonzero

def count_nonzero(
    x: _ArrayLike, axis: _Shape | None = None, *, keepdims: bool = False
) -> Array: ...
@overload
def cond_take(
    data: _ArrayLike,
    mask: _ArrayLike,
    mode: _Mode = "ne",
    value: _Scalar = 0,
    *,
    size: None = None,
    **options: Unpack[_Selecting],
) -> tuple[Array, Array]: ...
@overload
def cond_take(
    data: _ArrayLike,
    mask: _ArrayLike,
    mode: _Mode = "ne",
    value: _Scalar = 0,
    *,
    size: SupportsIndex,
    **options: Unpack[_Selecting],
) -> tuple[Array, Array, Array]: ...
@overload
def compress(
    condition: _ArrayLike,
    x: _ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    size: None = None,
    fill: _Scalar = None,
) -> Array: ...
@overload
def compress(
    condition: _ArrayLike,
    x: _ArrayLike,
    axis: SupportsIndex | None = None,
    *,
    size: SupportsIndex,
    fill: _Scalar = None,
) -> tuple[Array, Array]: ...
@overload
def masked_select(
    x: _ArrayLike, mask: _ArrayLike, *, size: None = None, fill: _Scalar = None
) -> Array: ...
@overload
def masked_select(
    x: _ArrayLike, mask: _ArrayLike, *, size: SupportsIndex, fill: _Scalar = None
) -> tuple[Array, Array]: ...
@overload
def unique(
    x: _ArrayLike,
    return_index: Literal[False] = False,
    return_inverse: Literal[False] = False,
    return_counts: Literal[False] = False,
    axis: SupportsIndex | None = None,
    *,
    size: None = None,
    **options: Unpack[_Deduping],
) -> Array: ...
@overload
def unique(
    x: _ArrayLike,
    return_index: Literal[False] = False,
    return_inverse: Literal[False] = False,
    return_counts: Literal[False] = False,
    axis: SupportsIndex | None = None,
    *,
    size: SupportsIndex,
    **options: Unpack[_Deduping],
) -> tuple[Array, Array]: ...
@overload
def unique(
    x: _ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    size: SupportsIndex,
    **options: Unpack[_Deduping],
) -> tuple[Array, ...]: ...
@overload
def unique(
    x: _ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    size: None = None,
    **options: Unpack[_Deduping],
) -> tuple[Array, ...] | Any: ...
def unique_all(x: _ArrayLike) -> UniqueAllResult: ...
def unique_counts(x: _ArrayLike) -> UniqueCountsResult: ...
def unique_inverse(x: _ArrayLike) -> UniqueInverseResult: ...
def unique_values(x: _ArrayLike) -> Array: ...
@overload
def unique_with_pad(
    x: _ArrayLike,
    pad: _Scalar | _ArrayLike,
    *,
    return_total: Literal[False] = False,
    index_dtype: _IndexType = None,
) -> tuple[Array, Array]: ...
@overload
def unique_with_pad(
    x: _ArrayLike,
    pad: _Scalar | _ArrayLike,
    *,
    return_total: Literal[True],
    index_dtype: _IndexType = None,
) -> tuple[Array, Array, Array]: ...
@overload
def unique_with_pad(
    x: _ArrayLike, pad: _Scalar | _ArrayLike, *, return_total: bool, index_dtype: _IndexType = None
) -> tuple[Array, ...]: ...
@overload
def unique_segments(
    values: _ArrayLike, offsets: _ArrayLike, *, size: None = None, **options: Unpack[_Padding]
) -> tuple[Array, Array, Array, Array]: ...
@overload
def unique_segments(
    values: _ArrayLike, offsets: _ArrayLike, *, size: SupportsIndex, **options: Unpack[_Padding]
) -> tuple[Array, Array, Array, Array, Array]: ...
def set_size(
    indices: _ArrayLike, values: _ArrayLike, shape: _Shape, *, validate: bool = True
) -> Array: ...
def index_of(
    x: _ArrayLike, keys: _ArrayLike, *, rows: bool = False, index_dtype: _IndexType = None
) -> Array: ...
def isin(x: _ArrayLike, keys: _ArrayLike, *, invert: bool = False) -> Array: ...
def scatter_nd(
    indices: _ArrayLike,
    updates: _ArrayLike,
    shape: _Shape | None = None,
    *,
    base: _ArrayLike = None,
    batch_dims: SupportsIndex = 0,
    **options: Unpack[_Scattering],
) -> Array: ...
def scatter(
    base: _ArrayLike,
    indices: _ArrayLike,
    updates: _ArrayLike,
    axis: SupportsIndex = 0,
    **options: Unpack[_Scattering],
) -> Array: ...

scatter_elements = scatter

def gather_nd(
    data: _ArrayLike,
    indices: _ArrayLike,
    *,
    batch_dims: SupportsIndex = 0,
    **options: Unpack[_Gathering],
) -> Array: ...
def gather(
    data: _ArrayLike,
    indices: _ArrayLike,
    axis: SupportsIndex | None = 0,
    **options: Unpack[_Gathering],
) -> Array: ...
def gather_elements(
    data: _ArrayLike, indices: _ArrayLike, axis: SupportsIndex = 0, **options: Unpack[_Gathering]
) -> Array: ...
def take(
    x: _ArrayLike,
    indices: _ArrayLike,
    axis: SupportsIndex | None = None,
    **options: Unpack[_Taking],
) -> Array: ...
def take_along_axis(
    x: _ArrayLike, indices: _ArrayLike, axis: SupportsIndex | None = -1, **options: Unpack[_Taking]
) -> Array: ...
def group_by(
    ids: _ArrayLike,
    num_groups: SupportsIndex | None = None,
    *,
    out_of_range: _OutOfRange = "error",
    index_dtype: _IndexType = None,
) -> tuple[Array, Array]: ...
def segment_reduce(
    data: _ArrayLike,
    ids: _ArrayLike = None,
    num_segments: SupportsIndex | None = None,
    *,
    offsets: _ArrayLike = None,
    indices: _ArrayLike = None,
    weights: _ArrayLike = None,
    reduce: _Reduce | Literal["count", "var", "std"] = "add",
    fill: _Scalar = None,
    return_positions: bool = False,
    out_of_range: _OutOfRange = "error",
    deterministic: bool = True,
    sparse_grad: bool = False,
    out: _ArrayLike = None,
    dtype: object = None,
    skip_nan: bool = False,
    correction: SupportsFloat = 0,
    plan: object = None,
) -> Array: ...
def segment_softmax(
    x: _ArrayLike,
    ids: _ArrayLike = None,
    num_segments: SupportsIndex | None = None,
    *,
    offsets: _ArrayLike = None,
    plan: object = None,
    log: bool = False,
    out_of_range: _OutOfRange = "error",
) -> Array: ...
def planned_softmax(
    x: _ArrayLike, offsets: _ArrayLike, indices: _ArrayLike = None, *, log: bool = False
) -> Array: ...
def softmax_gradient(
    x: _ArrayLike,
    values: _ArrayLike = None,
    ids: _ArrayLike = None,
    num_segments: SupportsIndex | None = None,
    offsets: _ArrayLike = None,
    indices: _ArrayLike = None,
    log: bool = False,
) -> Array: ...
def gather_dot(
    a: _ArrayLike,
    b: _ArrayLike,
    a_indices: _ArrayLike = None,
    b_indices: _ArrayLike = None,
    *,
    unsummed_dims: SupportsIndex = 0,
    out_of_range: _OutOfRange = "error",
) -> Array: ...
def top_k(
    x: _ArrayLike,
    /,
    k: SupportsIndex,
    *,
    axis: SupportsIndex = -1,
    mode: Literal["largest", "smallest"] = "largest",
    index_dtype: _IndexType = None,
) -> TopKResult: ...
def sort(x: _ArrayLike, /, *, axis: SupportsIndex = -1, descending: bool = False) -> Array: ...
def argsort(
    x: _ArrayLike,
    /,
    *,
    axis: SupportsIndex = -1,
    descending: bool = False,
    index_dtype: _IndexType = None,
) -> Array: ...
def searchsorted(
    x1: _ArrayLike,
    x2: _ArrayLike,
    /,
    *,
    side: Literal["left", "right"] = "left",
    index_dtype: _IndexType = None,
) -> Array: ...
