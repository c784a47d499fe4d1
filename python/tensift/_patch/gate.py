"""What stands in for a library's function, and sends each call to tensift or to the original."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

Function: TypeAlias = Callable[..., Any]
# Takes a call's positional and named arguments whole, which is quicker than spreading them.
Size: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], int]

# How tensift and the libraries refuse arguments. Nothing has been written by then.
_REFUSALS = (TypeError, ValueError, IndexError, OverflowError, RuntimeError, MemoryError)

# The result of a call that was taken, if the library's function returns None.
DONE = object()


class MissingHook(Exception):
    """This version of a library cannot be patched."""


class Route(NamedTuple):
    """One function of a library. `run` and `gains` take that function's arguments."""

    name: str
    # Returns None to leave a call, if the library's result could be any different.
    run: Function
    # The call's size in elements. It runs on every call, so it must be quick.
    size: Size
    # As measured: no smaller call gains, and `gains` says which of the others do.
    least: int = 0
    gains: Callable[..., bool] | None = None


class Settings:
    """What the patches in force ask of one library's gates."""

    min_size: int | None = None
    counters: Sequence[tuple[Counter[str], Counter[str]]] = ()  # of calls taken, and left


def gate(
    route: Route, settings: Settings, original: Function, original_if_large: Function | None = None
) -> Function:
    name, run, size, least, gains = route

    def patched(*args: Any, **kwargs: Any) -> Any:
        fallback = original
        try:
            min_size = settings.min_size
            if size(args, kwargs) >= (least if min_size is None else min_size):
                fallback = original_if_large or original
                is_wanted = min_size is not None or gains is None or gains(*args, **kwargs)
                if is_wanted and (result := run(*args, **kwargs)) is not None:
                    for taken, _ in settings.counters:
                        taken[name] += 1
                    return None if result is DONE else result
        except _REFUSALS:
            pass  # the original raises its own error, or can do more
        for _, left in settings.counters:
            left[name] += 1
        return fallback(*args, **kwargs)

    return patched
