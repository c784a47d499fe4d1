"""A small call of each function, as its name, its arrays and its options."""

import inspect
from typing import Any, NamedTuple

import numpy as np

import tensift

SKIP = {"out_of_range": "skip"}
REDUCTIONS = ["add", "mul", "min", "max", "mean"]


class Call(NamedTuple):
    function: str
    arrays: dict[str, Any]
    options: dict[str, Any]

    def __call__(self, arrays):
        """Its results as a tuple, on these arrays in place of its own."""
        arguments = self.arrays | arrays | self.options
        function = getattr(tensift, self.function)
        parameters = inspect.signature(function).parameters.values()
        unnamed = [arguments.pop(p.name) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        results = function(*unnamed, **arguments)
        return tuple(results) if isinstance(results, tuple) else (results,)


def calls(seed):
    """Only the arrays' values depend on the seed. Floats are all different, and integers repeat."""
    rng = np.random.default_rng(seed)

    def floats(*shape):
        return rng.uniform(0.5, 2, shape)

    def integers(low, high, *shape):
        return rng.integers(low, high, shape)

    def mask(*shape):
        return rng.random(shape) < 0.6

    def offsets(terms):
        return np.sort(integers(0, terms + 1, 4))

    found = []

    def add(function, **arguments):
        arrays = {n: value for n, value in arguments.items() if isinstance(value, np.ndarray)}
        options = {name: value for name, value in arguments.items() if name not in arrays}
        found.append(Call(function, arrays, options))

    add("nonzero", x=floats(3, 4) * mask(3, 4), size=5, fill=9)
    add("argwhere", x=mask(2, 3, 4), size=6, batch_dims=1, index_dtype="int32")
    add("count_nonzero", x=integers(0, 2, 2, 3, 4), axis=(0, -1), keepdims=True)
    add("cond_take", data=floats(2, 5), mask=floats(2, 5), mode="gt", value=1, size=4, batch_dims=1)
    add("compress", condition=mask(4), x=floats(3, 4, 2), axis=1, size=3, fill=7)
    add("compress", condition=mask(5), x=floats(3, 2), size=4)
    add("masked_select", x=floats(3, 1), mask=mask(4), size=9)
    add("sort", x=floats(5, 3), axis=0, descending=True)
    add("argsort", x=integers(0, 3, 2, 6))
    add("searchsorted", x1=np.sort(integers(-2, 3, 6)), x2=integers(-3, 4, 2, 3), side="right")
    add("top_k", x=floats(5, 3), k=2, axis=0, mode="smallest")
    add("unique", x=integers(0, 4, 9), return_index=True, return_inverse=True, size=3)
    add("unique", x=floats(2, 5), where=mask(5), axis=1, order="first", return_counts=True, size=4)
    add("unique_with_pad", x=integers(0, 3, 2, 5), pad=-1, return_total=True)
    add("unique_with_pad", x=floats(2, 3), pad=floats(2))
    add("unique_segments", values=floats(7), offsets=offsets(7), size=6)
    cells = np.int64([[0, 1], [0, 2], [2, 0]])
    add("set_size", indices=cells, values=integers(0, 2, 3), shape=(3, 4))
    add("index_of", x=integers(0, 2, 5, 2), keys=integers(0, 2, 3, 2), rows=True)
    add("isin", x=integers(0, 6, 2, 3), keys=integers(0, 6, 3).astype(np.uint8), invert=True)
    add("group_by", ids=integers(-1, 4, 8), num_groups=3, **SKIP)

    add("gather", data=floats(4, 2), indices=integers(-1, 5, 3, 2), fill=3, **SKIP)
    add("gather", data=floats(2, 4, 3), indices=integers(-4, 4, 2, 3), axis=1, wrap_negative=True)
    add("gather", data=floats(2, 3), indices=integers(0, 6, 4), axis=None)
    add("gather_nd", data=floats(3, 3, 2), indices=integers(0, 3, 4, 2))
    add("gather_nd", data=floats(2, 3, 2), indices=integers(0, 4, 2, 4, 1), batch_dims=1, **SKIP)
    add("gather_elements", data=floats(3, 4), indices=integers(0, 4, 2, 5), axis=-1)
    add("take", x=floats(2, 3), indices=integers(-6, 6, 2, 2))
    add("take", x=floats(2, 3), indices=integers(-4, 4, 4).astype(np.int8), axis=1, **SKIP)
    add("take_along_axis", x=floats(1, 4), indices=integers(-4, 4, 3, 2))

    for reduce in [None, *REDUCTIONS]:
        arrays = {"base": floats(2, 4), "indices": integers(-1, 4, 6), "updates": floats(2, 6)}
        add("scatter", **arrays, axis=1, reduce=reduce, **SKIP)
    add(
        "scatter_nd",
        indices=integers(0, 2, 5, 2),
        updates=floats(3),
        shape=(2, 3, 3),
        reduce="prod",
    )
    arrays = {"base": floats(3, 4), "indices": integers(0, 3, 5, 2), "updates": floats(1, 5, 1)}
    add("scatter_elements", **arrays, reduce="sum", include_base=False)

    for reduce in REDUCTIONS:
        arrays = {"data": floats(4, 2, 3), "indices": integers(0, 5, 9), "weights": floats(9, 2)}
        add(
            "segment_reduce",
            **arrays,
            ids=integers(-1, 3, 9),
            num_segments=4,
            reduce=reduce,
            **SKIP,
        )
    add("segment_reduce", data=floats(6, 2), offsets=integers(-1, 8, 4), weights=floats(6), **SKIP)
    add(
        "segment_reduce",
        data=floats(6),
        offsets=offsets(6),
        num_segments=3,
        reduce="max",
        return_positions=True,
    )
    add("segment_softmax", x=floats(6, 2), ids=integers(-1, 3, 6), num_segments=3, **SKIP)
    add("segment_softmax", x=floats(6), offsets=offsets(6), num_segments=3)
    return found


CALLS = calls(0)
NAMES = ["-".join(filter(None, [call.function, call.options.get("reduce")])) for call in CALLS]
