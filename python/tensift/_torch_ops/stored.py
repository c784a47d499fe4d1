"""Keeps the meaning of the calls in programs that were exported with 0.2.0 or earlier.

A released schema keeps its defaults. If its function has since been corrected, the schema also has
the argument `corrected`, which only the Python function sets. A call without it is upgraded to an
equal call of today's function.
"""

import inspect
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import torch

_FILLED = ["cond_take", "compress", "masked_select", "segment_reduce", "take", "take_along_axis"]
_FILLED += ["gather", "gather_nd", "gather_elements"]
DEFAULTS: dict[tuple[str, str], Any] = {(function, "fill"): 0 for function in _FILLED}
DEFAULTS["group_by", "num_groups"] = inspect.Parameter.empty


def _upgrade_take(given: dict[str, Any], batched: Collection[str]) -> None:
    """A negative index counted from the end even with "skip"."""
    indices, shape = given["indices"], given["x"].shape["x" in batched :]
    if given["out_of_range"] == "skip" and indices.is_signed():
        length = shape.numel() if given["axis"] is None else shape[given["axis"]]
        given["indices"] = torch.where(indices < 0, indices.long() + length, indices)


def _upgrade_segment_reduce(given: dict[str, Any], batched: Collection[str]) -> None:
    """The result had the data's type, and offsets could end early."""
    given["dtype"] = given["dtype"] or given["data"].dtype
    if given["offsets"] is not None and given["num_segments"] is None:
        given["num_segments"] = given["offsets"].shape[-1] - 1


class Correction(NamedTuple):
    place: str  # the last parameter that was released, which `corrected` follows
    # Takes a call's arguments, and the names of those whose first dimension is vmap's.
    upgrade: Callable[[dict[str, Any], Collection[str]], None]


CORRECTIONS = {
    "segment_reduce": Correction("sparse_grad", _upgrade_segment_reduce),
    "take": Correction("fill", _upgrade_take),
    "take_along_axis": Correction("fill", _upgrade_take),
}
