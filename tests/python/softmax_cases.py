"""Ways to give the same segments to a softmax, for the tests of each framework's derivatives."""

import numpy as np

import tensift
from tensift import _core

MEMBERS = [[1, 4, 5], [], [0, 3], [6]]  # term 2 is in no segment
IDS = np.array([2, 0, -1, 2, 0, 0, 3])
ORDER, OFFSETS = tensift.group_by(IDS, 4, out_of_range="skip")
BACK = np.argsort([*ORDER[:-1], 2])

# Each takes a function that makes the framework's arrays.
WAYS = {
    "ids": lambda array, x, log: tensift.segment_softmax(
        x, array(IDS), 4, log=log, out_of_range="skip"
    ),
    "offsets": lambda array, x, log: tensift.segment_softmax(
        x[array(np.argsort(BACK))], None, 4, offsets=array(OFFSETS), log=log
    )[array(BACK)],
    "order": lambda array, x, log: _core.planned_softmax(x, array(OFFSETS), array(ORDER), log=log),
}
KEPT = np.concatenate(MEMBERS).astype(int)


def by_segment(xp, softmax, x):
    """The rows KEPT of the result, by the framework's own softmax."""
    return xp.concatenate([softmax(x[np.array(terms)], 0) for terms in MEMBERS if terms])
