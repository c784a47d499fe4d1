"""What stands in for a library's function, and sends each call to tensift or to the original."""

import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from tensift._patch.hook import Hook
from tensift._patch.hook import MissingHook as MissingHook

Function: TypeAlias = Callable[..., Any]
# Takes a call's positional and named arguments whole, which is quicker than spreading them.
Size: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], int]

# How tensift and the libraries refuse arguments, and the modules that do so. None of these modules
# handles signals, as torch.utils.data does.
_REFUSALS = (TypeError, ValueError, IndexError, OverflowError, RuntimeError, MemoryError)
_REFUSERS = ("tensift.", "numpy.", "torch.functional", "torch.library")


class Write(NamedTuple):
    """A change to an argument. A route returns it undone, so that the gate knows when it starts."""

    kernel: str
    run: Callable[[], object]
    result: Any = None  # of the library's function


class Route(NamedTuple):
    """One function of a library. `run` and `gains` take that function's arguments."""

    name: str
    # Changes no argument. Returns the result, a Write, or None to leave a call for which the
    # library's result could be any different.
    run: Function
    # The call's size in elements. It runs on every call, so it must be quick.
    size: Size
    # As measured: no smaller call gains, and `gains` says which of the others do.
    least: int = 0
    gains: Callable[..., bool] | None = None
    has_ties: bool = False  # `run` then takes `any_ties` too
    # As measured, or less: the nanoseconds that a taken call saves for each element of its size.
    saves: float = 0.5
    # For a route whose saving is no larger than its result: the result's size.
    result_size: Callable[[Any], int] | None = None


class Options(NamedTuple):
    min_size: int | None = None
    exclude: frozenset[str] = frozenset()
    any_ties: bool = False


class Settings:
    """What the patches in force ask of one library's gates."""

    options = Options()
    counters: Sequence[tuple[Counter[str], Counter[str]]] = ()  # of calls taken, and left


def is_refusal(error: Exception, write: Write | None = None) -> bool:
    """Whether the arguments caused the error, and nothing has been written.

    A signal's handler leaves its frame in the traceback, and an exception sent from another thread
    has no message. A kernel starts a message with its own name only if it wrote nothing.
    """
    frames = traceback.walk_tb(error.__traceback__)
    if not all(frame.f_globals.get("__name__", "").startswith(_REFUSERS) for frame, _ in frames):
        return False
    name, colon, reason = str(error).partition(": ")
    return bool(reason if colon else name) and (write is None or name == write.kernel)


def gate(
    route: Route,
    settings: Settings,
    original: Function,
    original_if_large: Function | None = None,
    *,
    hook: Hook | None = None,
) -> Function:
    """The calls go to the account of `hook`, unless the patch has a `min_size`."""
    name, run, size, least, gains, has_ties, saves, result_size = route

    def patched(*args: Any, **kwargs: Any) -> Any:
        fallback, result, write, at_stake = original, None, None, 0.0
        min_size, _, any_ties = settings.options
        try:
            if (elements := size(args, kwargs)) >= (least if min_size is None else min_size):
                fallback = original_if_large or original
                if min_size is not None or gains is None or gains(*args, **kwargs):
                    at_stake = elements * saves
                    result = run(*args, **kwargs, **{"any_ties": any_ties} if has_ties else {})
                if type(result) is Write:
                    write = result
                    write.run()
        except _REFUSALS as error:
            if not is_refusal(error, write):
                raise
            result = None  # the original raises its own error, or can do more
        for taken, left in settings.counters:
            (left if result is None else taken)[name] += 1
        if hook and min_size is None:
            if result is None:
                # A route may have read the whole input before it gave up.
                hook.charge(hook.toll + at_stake / 2)
            else:
                hook.credit(min(at_stake, saves * result_size(result)) if result_size else at_stake)
        if result is None:
            return fallback(*args, **kwargs)
        return write.result if write else result

    return patched
