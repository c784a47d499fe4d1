"""The shapes and types of each function's results, for tracers. A dimension may be a symbol.

Arguments that do not fit each other are left for the library to refuse, when the program runs.
"""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

# A call's arguments by name, defaults included. Of an array, only `shape` and `dtype` are read.
Arguments: TypeAlias = SimpleNamespace
# A shape, and an argument's own `dtype` or else "index", "int32", "bool" or "float32".
Result: TypeAlias = tuple[tuple[Any, ...], Any]

_REDUCTION_ALIASES = {"sum": "add", "prod": "mul"}


def plain_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis is {axis}, but the data has rank {rank}")
    return axis % rank


def with_axis(shape: Sequence[Any], axis: int | None, lengths: Sequence[Any]) -> tuple[Any, ...]:
    """Return the shape with these lengths in place of its axis, or of all axes if there is none."""
    if axis is None:
        return tuple(lengths)
    axis = plain_axis(axis, len(shape))
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def gathered(a: Arguments, target: Sequence[Any], indices: Sequence[Any]) -> tuple[Any, ...]:
    """Return the shape of a gather's result, which a scatter's updates are broadcast to."""
    if a.form == "_nd":
        return (*indices[:-1], *target[a.batch_dims + int(indices[-1]) :])
    return tuple(indices) if a.form == "_elements" else with_axis(target, a.axis, indices)


def includes_base(a: Arguments) -> bool:
    """Whether a scatter's reduction takes a touched cell's old value as its first term."""
    by_default = a.base is not None or a.reduce == "add"
    return a.reduce is not None and bool(by_default if a.include_base is None else a.include_base)


def _count(a: Arguments) -> Any:
    return a.unknown_count() if a.size is None else a.size


def _indices(*shapes: Sequence[Any]) -> list[Result]:
    return [(tuple(shape), "index") for shape in shapes]


def _total(a: Arguments, batch: Sequence[Any] = ()) -> list[Result]:
    return [] if a.size is None else _indices(batch)


def _nonzero(a: Arguments) -> list[Result]:
    batch = a.x.shape[: a.batch_dims]
    rank, count = len(a.x.shape) - a.batch_dims, _count(a)
    table = (count, rank) if a.is_by_row else (rank, count)
    return _indices((*batch, *table)) + _total(a, batch)


def _count_nonzero(a: Arguments) -> list[Result]:
    rank = len(a.x.shape)
    axes = range(rank) if a.axis is None else [a.axis] if isinstance(a.axis, int) else a.axis
    counted = [plain_axis(axis, rank) for axis in axes]
    kept = [axis for axis in range(rank) if a.keepdims or axis not in counted]
    return _indices([1 if axis in counted else a.x.shape[axis] for axis in kept])


def _cond_take(a: Arguments) -> list[Result]:
    batch = a.data.shape[: a.batch_dims]
    shape = (*batch, _count(a))
    return [(shape, a.data.dtype), *_indices(shape), *_total(a, batch)]


def _compress(a: Arguments) -> list[Result]:
    return [(with_axis(a.x.shape, a.axis, [_count(a)]), a.x.dtype), *_total(a)]


def _top_k(a: Arguments) -> list[Result]:
    shape = with_axis(a.x.shape, a.axis, [a.k])
    return [(shape, a.x.dtype), *_indices(shape)]


def _unique(a: Arguments) -> list[Result]:
    count = _count(a)
    values = with_axis(a.x.shape, a.axis, [count]), a.x.dtype
    items = a.x.shape if a.axis is None else [a.x.shape[a.axis]]
    further = [(a.return_index, [count]), (a.return_inverse, items), (a.return_counts, [count])]
    return [values, *_indices(*(shape for is_asked, shape in further if is_asked)), *_total(a)]


def _unique_with_pad(a: Arguments) -> list[Result]:
    shapes = [a.x.shape, a.x.shape[:-1]] if a.return_total else [a.x.shape]
    return [(tuple(a.x.shape), a.x.dtype), *_indices(*shapes)]


def _unique_segments(a: Arguments) -> list[Result]:
    count = _count(a)
    further = _indices(a.offsets.shape, a.values.shape, [count])
    return [((count,), a.values.dtype), *further, *_total(a)]


def _set_size(a: Arguments) -> list[Result]:
    return [(tuple(a.shape[:-1]), "int32")]


def _index_of(a: Arguments) -> list[Result]:
    return _indices(a.x.shape[:-1] if a.rows else a.x.shape)


def _isin(a: Arguments) -> list[Result]:
    return [(tuple(a.x.shape), "bool")]


def _scatter(a: Arguments) -> list[Result]:
    if a.base is None:
        return [(tuple(a.shape), a.updates.dtype)]
    return [(tuple(a.base.shape), a.base.dtype)]


def _gather(a: Arguments) -> list[Result]:
    return [(gathered(a, a.data.shape, a.indices.shape), a.data.dtype)]


def _take(a: Arguments) -> list[Result]:
    return [(with_axis(a.x.shape, a.axis, a.indices.shape), a.x.dtype)]


def _take_along_axis(a: Arguments) -> list[Result]:
    def is_one(length: Any) -> bool:
        return isinstance(length, int) and length == 1

    pairs = zip(with_axis(a.x.shape, a.axis, [1]), a.indices.shape, strict=False)
    return [(tuple(own if is_one(other) else other for own, other in pairs), a.x.dtype)]


def _group_by(a: Arguments) -> list[Result]:
    return _indices(a.ids.shape, [a.num_groups + 1])


def _segment_reduce(a: Arguments) -> list[Result]:
    if a.offsets is None and a.num_segments is None:
        raise ValueError("give either offsets, or ids and num_segments")
    shape = (a.num_segments if a.offsets is None else a.offsets.shape[0] - 1, *a.data.shape[1:])
    return [(shape, a.data.dtype), *_indices(*[shape] * a.return_positions)]


def _gather_dot(a: Arguments) -> list[Result]:
    pairs = (a.a if a.a_indices is None else a.a_indices).shape[0]
    dtype = "float32" if a.a.dtype.itemsize == 2 else a.a.dtype
    return [((pairs, *a.a.shape[1 : 1 + a.unsummed_dims]), dtype)]


def _array_api_unique(*flags: str) -> dict[str, Any]:
    off = dict.fromkeys(["return_index", "return_inverse", "return_counts", "equal_nan"], False)
    unset = dict.fromkeys(["axis", "where", "size", "fill", "index_dtype"])
    return {"order": "sorted", **off, **unset, **dict.fromkeys(flags, True)}


# Each function's rule, and the further arguments that let functions share one.
_RULES: dict[str, tuple[Callable[[Arguments], list[Result]], dict[str, Any]]] = {
    "nonzero": (_nonzero, {"is_by_row": False}),
    "argwhere": (_nonzero, {"is_by_row": True}),
    "count_nonzero": (_count_nonzero, {}),
    "cond_take": (_cond_take, {}),
    "compress": (_compress, {}),
    "masked_select": (_compress, {"axis": None}),
    "top_k": (_top_k, {}),
    "unique": (_unique, {}),
    "unique_all": (_unique, _array_api_unique("return_index", "return_inverse", "return_counts")),
    "unique_counts": (_unique, _array_api_unique("return_counts")),
    "unique_inverse": (_unique, _array_api_unique("return_inverse")),
    "unique_values": (_unique, _array_api_unique()),
    "unique_with_pad": (_unique_with_pad, {}),
    "unique_segments": (_unique_segments, {}),
    "set_size": (_set_size, {}),
    "index_of": (_index_of, {}),
    "isin": (_isin, {"rows": False}),
    "take": (_take, {"wrap_negative": True}),
    "take_along_axis": (_take_along_axis, {}),
    "group_by": (_group_by, {}),
    "segment_reduce": (_segment_reduce, {}),
    "gather_dot": (_gather_dot, {}),
    **{f"gather{form}": (_gather, {"form": form}) for form in ("_nd", "", "_elements")},
    **{f"scatter{form}": (_scatter, {"form": form}) for form in ("_nd", "", "_elements")},
}


def with_implied(function: str, arguments: Mapping[str, Any]) -> Arguments:
    """Add what the function's name implies, such as the flags of `unique_counts`. Undo aliases."""
    a = Arguments(**{**_RULES[function][1], **arguments})
    if "reduce" in arguments:
        a.reduce = _REDUCTION_ALIASES.get(a.reduce, a.reduce)
    return a


def result_shapes(
    function: str, arguments: Mapping[str, Any], count: Callable[[], Any]
) -> list[Result]:
    """`count` is called for a length that depends on the data."""
    return _RULES[function][0](with_implied(function, {**arguments, "unknown_count": count}))
