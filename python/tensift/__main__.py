"""Runs a script or a module under patch(), and says what was taken."""

import argparse
import atexit
import builtins
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from tensift._patch import Patch, patch
from tensift._patch.libraries import DEFAULT_LIBRARIES


def report(calls: Patch, process: int) -> None:
    """On stderr, since the script's own output may be piped on. A forked child says nothing."""
    if os.getpid() != process:
        return
    taken, left = calls.taken.copy(), calls.left.copy()
    lines = [f"tensift took {taken.total()} of {taken.total() + left.total()} calls"]
    for name in sorted(taken | left, key=lambda name: (-taken[name], name)):
        lines.append(f"  {name:<20}{taken[name]:>9} taken{left[name]:>9} left")
    print("\n".join(lines), file=sys.stderr)


def parse_options(parser: argparse.ArgumentParser, words: list[str]) -> tuple[Any, list[str]]:
    """Also return the words after the script or module, which are its own, even a `--` or `-h`."""
    repeated: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--patch", metavar="LIBRARY", help="add one to the defaults", **repeated)
    parser.add_argument("--exclude", metavar="NAME", help="leave a function alone", **repeated)
    parser.add_argument("--any-ties", action="store_true", help="let ties fall otherwise")
    program = parser.add_mutually_exclusive_group(required=True)
    program.add_argument("-m", dest="module", help="a module to run, with any arguments after it")
    program.add_argument("script", nargs="?", help="a Python file, with any arguments after it")
    end = 0
    while end < len(words) and words[end].startswith("--"):
        end += 2 if words[end] in ("--patch", "--exclude") else 1
    end += 2 if words[end : end + 1] == ["-m"] else 1
    return parser.parse_args(words[:end]), words[end:]


def main() -> None:
    parser = argparse.ArgumentParser("python -m tensift", description=__doc__, allow_abbrev=False)
    options, arguments = parse_options(parser, sys.argv[1:])
    # Unlike run_module's, this module stays `__main__` for threads and exit handlers.
    module = ModuleType("__main__")
    vars(module).update(__builtins__=builtins)
    if sys.version_info < (3, 14):
        module.__annotations__ = {}
    if options.script is not None:
        path = os.path.abspath(options.script)
        loader = SourceFileLoader("__main__", path)
        try:
            source = loader.get_data(path)
        except OSError as error:
            parser.error(f"cannot open {options.script}: {error.strerror}")
        vars(module).update(__file__=path, __cached__=None, __loader__=loader)
        if not sys.flags.safe_path:
            sys.path[0] = os.path.dirname(os.path.realpath(path))
    try:
        libraries = *DEFAULT_LIBRARIES, *options.patch
        calls = patch(*libraries, exclude=options.exclude, any_ties=options.any_ties)
    except ValueError as error:
        parser.error(str(error))

    atexit.register(report, calls, os.getpid())
    sys.argv[:] = [options.script or "-m", *arguments]
    sys.modules["__main__"] = module
    try:
        if options.script is None:
            runpy._run_module_as_main(options.module)  # type: ignore[attr-defined]
        else:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except BaseException as error:
        hook = sys.excepthook
        frames = error.__traceback__ and error.__traceback__.tb_next  # the script's alone
        sys.excepthook = lambda kind, value, _: hook(kind, value.with_traceback(frames), frames)
        raise


if __name__ == "__main__":
    main()
