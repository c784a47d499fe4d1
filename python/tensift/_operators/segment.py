"""The operators on groups and segments."""

from functools import partial
from typing import Any

from tensift._gradients import segments
from tensift._operators.record import Arguments, Operator, Result, index_results
from tensift._types import type_name


def _group_by_shapes(a: Arguments) -> list[Result]:
    return index_results(a.ids.shape, [a.num_groups + 1])


def _reduced_type(a: Arguments) -> Any:
    """A tracer has no data to call with, so this repeats `reduced_type` in extension/segment.c."""
    own = type_name(a.data.dtype)
    if a.dtype is not None:
        return type_name(a.dtype)
    if a.reduce == "count":
        return "index"
    if a.reduce in ("mean", "var", "std") and ("int" in own or own == "bool"):
        return "float64"
    if "int" in own and (a.reduce in ("add", "mul") or a.weights is not None):
        return "uint64" if own.startswith("u") else "int64"
    return a.data.dtype


def _reduce_shapes(a: Arguments) -> list[Result]:
    if a.offsets is None and a.num_segments is None:
        raise ValueError("give exactly one of ids and offsets")
    count = a.num_segments if a.offsets is None else a.offsets.shape[0] - 1
    shape = (count, *a.data.shape[segments.term_rank(a) :])
    return [(shape, _reduced_type(a)), *index_results(*[shape] * a.return_positions)]


def _positions_flag(a: Arguments) -> str | None:
    return "return_positions" if a.reduce in ("min", "max") and not a.return_positions else None


def _dot_shapes(a: Arguments) -> list[Result]:
    pairs = (a.a if a.a_indices is None else a.a_indices).shape[0]
    dtype = "float32" if a.a.dtype.itemsize == 2 else a.a.dtype
    return [((pairs, *a.a.shape[1 : 1 + a.unsummed_dims]), dtype)]


def _permute_shapes(a: Arguments) -> list[Result]:
    return [(tuple(a.data.shape), a.data.dtype)]


_Reduce = partial(
    Operator, shapes=_reduce_shapes, gradient=segments.segment_reduce, needed_flag=_positions_flag
)

OPERATORS = [
    Operator("group_by", _group_by_shapes),
    _Reduce(
        "segment_reduce", implied=dict.fromkeys(["sizes", "row_offsets", "row_terms", "row_ids"])
    ),
    _Reduce("planned_reduce", implied={"out_of_range": "skip", "num_segments": None}),
    Operator("permute", _permute_shapes, segments.permute, has_one_result=True),
    Operator("gather_dot", _dot_shapes, segments.gather_dot, has_one_result=True),
]
