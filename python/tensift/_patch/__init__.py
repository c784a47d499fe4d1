"""patch() and unpatch(): which libraries are hooked, with what settings, and who counts calls."""

import contextlib
import importlib
import operator
import os
import warnings
import weakref
from collections import Counter
from collections.abc import Iterable
from functools import partial
from types import CodeType
from typing import NamedTuple, Self

from tensift._patch import gate
from tensift._patch.hook import Hook, lock
from tensift._patch.imports import ImportWatcher
from tensift._patch.libraries import DEFAULT_LIBRARIES, LIBRARIES, NAMES


class Patch:
    """What `patch` returns. `taken` and `left` count the calls since then, by function name."""

    def __init__(self) -> None:
        self.taken: Counter[str] = Counter()
        self.left: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Undo this patch alone, so that any made before it holds again."""
        with lock:
            _requests[:] = [request for request in _requests if request.owner() is not self]
            _apply()


class _Request(NamedTuple):
    libraries: frozenset[str]
    options: gate.Options
    owner: weakref.ref[Patch]


class _Library(gate.Settings):
    def __init__(self, name: str) -> None:
        self.is_ready, self.lacks_hooks = not LIBRARIES[name].awaits_import, False
        self.watcher = ImportWatcher(name, partial(_on_import, name))
        self.undo: contextlib.ExitStack | None = None


def _apply() -> None:
    """All the requests for a library count its calls, and the newest sets the options."""
    for name, library in _libraries.items():
        requests = [request for request in _requests if name in request.libraries]
        library.counters = [(made.taken, made.left) for each in requests if (made := each.owner())]
        if library.undo and not (requests and requests[-1].options == library.options):
            library.undo.close()
            library.undo = None
        if requests and library.is_ready and not (library.undo or library.lacks_hooks):
            library.options = requests[-1].options
            try:
                with contextlib.ExitStack() as undo:
                    importlib.import_module(f"tensift._patch.{name}_hooks").install(library, undo)
                    library.undo = undo.pop_all()
            except (gate.MissingHook, ImportError) as reason:
                library.lacks_hooks = True
                warnings.warn(f"tensift leaves {name} as it is: {reason}", stacklevel=3)
        if not _requests:
            library.watcher.stop()


def _hide_gates_from_compiler() -> None:
    """At a graph break, torch.compile would compile whatever code a gate runs, NumPy's too."""
    with contextlib.suppress(AttributeError, ImportError):  # too old, or no PyTorch at all
        private = importlib.import_module("tensift._frameworks.torch_private")
        for constant in gate.gate.__code__.co_consts:
            if isinstance(constant, CodeType):
                private.hide_from_compiler(constant)


def _on_import(name: str) -> None:
    with lock:
        if name == "torch":
            _hide_gates_from_compiler()
        _libraries[name].is_ready = True
        _apply()


# A child must neither inherit the lock from a thread that it lacks, nor find hooks half made.
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
_requests: list[_Request] = []
_libraries = {name: _Library(name) for name in LIBRARIES}


def _checked_options(min_size: int | None, exclude: Iterable[str], any_ties: bool) -> gate.Options:
    if min_size is not None:
        if not hasattr(min_size, "__index__"):
            raise TypeError(f"patch: min_size must be an integer or None, not {min_size!r}")
        min_size = operator.index(min_size)
        if min_size < 0:
            raise ValueError(f"patch: min_size cannot be negative, and is {min_size}")
    if not isinstance(exclude, Iterable):
        raise TypeError(f"patch: exclude must be a list of names, not {exclude!r}")
    names = [exclude] if isinstance(exclude, str) else list(exclude)
    for name in names:
        if name not in NAMES:
            raise ValueError(f"patch: cannot exclude {name!r}; the names are: {' '.join(NAMES)}")
    return gate.Options(min_size, frozenset(names), bool(any_ties))


def patch(
    *libraries: str,
    min_size: int | None = None,
    exclude: Iterable[str] = (),
    any_ties: bool = False,
) -> Patch:
    """Make some of other libraries' own functions run on tensift, where that is faster.

    `libraries` are by default "numpy", "torch" and "torch_geometric", each once it is imported.
    "torch_scatter" makes that package's name import tensift's module. `min_size` replaces the
    measured conditions with one size in elements; 0 takes every call that it can. Without it, a
    hook that leaves too many calls withdraws, and another `patch` brings it back. `exclude` names
    functions to leave alone, as `taken` spells them. `any_ties` lets ties and the winner among
    duplicate writes differ from the library's, so that more calls are taken.
    The result is a context manager that undoes the patch, and counts calls in `taken` and `left`.
    """
    for name in libraries:
        if name not in _libraries:
            raise ValueError(f"patch: a library is one of {', '.join(LIBRARIES)}, not {name!r}")
    options = _checked_options(min_size, exclude, any_ties)
    made = Patch()
    request = _Request(frozenset(libraries or DEFAULT_LIBRARIES), options, weakref.ref(made))
    with lock:
        # Requests whose Patch is gone cannot be undone singly, so keep only the newest of those.
        lasting = {each.libraries: each for each in _requests if not each.owner()}
        _requests[:] = [
            each for each in _requests if each.owner() or each is lasting.get(each.libraries)
        ]
        _requests.append(request)
        _apply()
        Hook.recall_all()
    # Outside the lock, since it may wait for another thread's import.
    for library in _libraries.values():
        if not library.is_ready:
            library.watcher.start()
    return made


def unpatch() -> None:
    """Undo every `patch`."""
    with lock:
        _requests.clear()
        _apply()
