"""Makes `import torch_scatter` give `tensift.torch_scatter`.

It adds a folder to `sys.path`, and not a finder, since multiprocessing hands that list on to the
workers that it spawns.
"""

import contextlib
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

from tensift._patch import gate

_NAME = "torch_scatter"
_FOLDER = str(Path(__file__).with_name("aliases"))


def _forget_modules() -> dict[str, ModuleType]:
    names = [name for name in sys.modules.copy() if name.partition(".")[0] == _NAME]
    return {name: sys.modules.pop(name) for name in names}


def install(settings: gate.Settings, undo: contextlib.ExitStack) -> None:
    earlier = _forget_modules()
    # Programs read `sys.path[0]` as their own folder, so it stays first if it can.
    sys.path.insert(0 if PathFinder.find_spec(_NAME, sys.path[:1]) else 1, _FOLDER)

    @undo.callback
    def remove() -> None:
        with contextlib.suppress(ValueError):  # the program may have replaced the list
            sys.path.remove(_FOLDER)
        _forget_modules()
        sys.modules.update(earlier)
