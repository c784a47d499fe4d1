"""Where a call goes, before any work is done, if the extension gives it up."""

import functools
import importlib
from typing import Any

from tensift._keys import UnmatchableKeys
from tensift._lookups import look_up_matchable

_imported = functools.cache(importlib.import_module)


def dispatch(function: str, given: dict[str, Any], reason: Exception) -> Any:
    """Run the function through the operators that the reason names, or else PyTorch's."""
    if isinstance(reason, UnmatchableKeys):
        return look_up_matchable(function, given, reason)
    operators = _imported(getattr(reason, "operators", "tensift._torch_ops"))
    try:
        return operators.call(function, given, reason)
    except UnmatchableKeys as later_reason:  # a framework's operator may meet such keys too
        return look_up_matchable(function, given, later_reason)
