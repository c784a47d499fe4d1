"""Each form of a plan's lists, with segments and rows long enough to be summed in blocks."""

import numpy as np

import tensift

TERMS, ROWS = 1500, 3
REDUCTIONS = ["add", "mean", "mul", "max", "var", "std"]
SKIP = {"num_segments": 4, "out_of_range": "skip"}


def _numbers(low, high, dtype=np.int64):
    return np.random.default_rng([low + 1, high]).integers(low, high, TERMS).astype(dtype)


LAYOUTS = {
    "ids": {"ids": _numbers(0, 4, np.uint16), "num_segments": 4},
    "ids sorted": {"ids": np.sort(_numbers(1, 4)), "num_segments": 5},
    "ids image": {"ids": _numbers(0, 4).reshape(30, 50), "num_segments": 4},
    "ids skip": {"ids": _numbers(-1, 5), **SKIP},
    "ids indices": {"ids": _numbers(0, 4), "num_segments": 4, "indices": _numbers(0, ROWS)},
    "ids indices skip": {"ids": _numbers(-1, 5), "indices": _numbers(-1, 4, np.int8), **SKIP},
    "offsets": {"offsets": np.array([0, 700, 700, TERMS], np.int32)},
    "offsets short": {"offsets": np.array([3, 9, 900]), "num_segments": 2},
    "offsets indices": {"offsets": np.array([5, 600, TERMS]), "indices": _numbers(0, ROWS)},
    "offsets indices skip": {
        "offsets": np.array([-2, 400, 100, 999, 9999]),
        "indices": _numbers(-1, 4),
        **SKIP,
    },
}


def inputs_for(layout):
    """The data and the weights, near enough to 1 for a product."""
    lists, rng = LAYOUTS[layout], np.random.default_rng(0)
    terms = lists["ids"].shape if "ids" in lists else (TERMS,)
    rows = (ROWS,) if "indices" in lists else terms
    return [1 + rng.standard_normal(s, np.float32) / 50 for s in ((*rows, 2, 3), (*terms, 2))]


def plan_for(layout, convert=np.array):
    lists = {k: convert(v) if isinstance(v, np.ndarray) else v for k, v in LAYOUTS[layout].items()}
    return tensift.SegmentPlan(**lists, num_rows=len(inputs_for(layout)[0]))
