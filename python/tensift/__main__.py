"""`python -m tensift script.py ARGS` runs a script under patch(), and says what was taken."""

import argparse
import atexit
import builtins
import os
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from tensift._patch import Patch, patch


def report(calls: Patch, process: int) -> None:
    """On stderr, since the script's own output may be piped on. A forked child says nothing."""
    if os.getpid() != process:
        return
    taken, left = calls.taken.copy(), calls.left.copy()
    lines = [f"tensift took {taken.total()} of {taken.total() + left.total()} calls"]
    for name in sorted(taken | left, key=lambda name: (-taken[name], name)):
        lines.append(f"  {name:<20}{taken[name]:>9} taken{left[name]:>9} left")
    print("\n".join(lines), file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tensift", description=__doc__)
    parser.add_argument("script", help="a Python file")
    parser.add_argument("args", nargs="*", default=[], help="its arguments")
    # Whatever follows the script is its own, even a `--` or a `-h`.
    script = parser.parse_args(sys.argv[1:2]).script
    path = os.path.abspath(script)
    loader = SourceFileLoader("__main__", path)
    try:
        source = loader.get_data(path)
    except OSError as error:
        parser.error(f"cannot open {script}: {error.strerror}")

    del sys.argv[0]
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    # Unlike runpy's, this module stays `__main__` for threads and exit handlers that outlive it.
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    if sys.version_info < (3, 14):
        module.__annotations__ = {}
    atexit.register(report, patch(), os.getpid())
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except BaseException as error:
        hook = sys.excepthook
        frames = error.__traceback__ and error.__traceback__.tb_next  # the script's alone
        sys.excepthook = lambda kind, value, _: hook(kind, value.with_traceback(frames), frames)
        raise


if __name__ == "__main__":
    main()
