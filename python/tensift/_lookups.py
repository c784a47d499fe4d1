"""Lookups in keys of which some can match nothing, and have no NaN to stand for them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensift import _core
from tensift._dtypes import is_opaque
from tensift._framework import Array
from tensift._keys import UnmatchableKeys


def look_up_matchable(name: str, given: dict[str, Any], reason: UnmatchableKeys) -> Array:
    """Call `isin` or `index_of` with the keys that can match, each still in its place."""
    function = getattr(_core, name)

    def look_up(keys: NDArray[Any]) -> Array:
        # Only a list finds its way to any device.
        return function(**given | {"keys": keys if is_opaque(keys.dtype) else keys.tolist()})

    keys, is_held = reason.args
    if name == "isin":
        return look_up(keys[is_held])
    if not given.get("rows"):
        keys, is_held = keys.ravel(), is_held.ravel()
    elif keys.ndim == 2:
        is_held = is_held.all(axis=1)
    else:
        return look_up(keys)  # which refuses the shape
    if is_held.any():
        # A repeat of an earlier key is never found. Before the first there is none to repeat.
        skipped = int(is_held.argmax())
        repeated = np.maximum.accumulate(np.where(is_held, np.arange(len(keys)), 0))
        found = look_up(keys[repeated[skipped:]])
        found = found + (found.clip(-1, 0) + 1) * skipped
    else:
        found = look_up(keys[:1]).clip(-1, -1)
    return np.asarray(found) if isinstance(found, np.generic) else found
