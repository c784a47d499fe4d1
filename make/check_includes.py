"""Checks that includes flow one way: from each layer only to itself and to those below it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A stack lists its layers from the bottom up. A layer is a regular expression for the start of a
# path, and a file belongs to the one that matches most of its path.
PUBLIC = ["include/"]
CORE = [*PUBLIC, "src/core/"]
CPU = [
    *CORE,
    "src/cpu/(bits|prefetch|kernels)",
    "src/cpu/",
    "src/cpu/column",
    "src/cpu/strided",
    "src/cpu/partition",
    "src/cpu/gather/",
    "src/cpu/select/",
    "src/cpu/sort/",
]
DEDUPE = [
    r"src/cpu/dedupe/(common_ids|small_table|sink|groups|listing|presence|links|runs)\.",
    r"src/cpu/dedupe/(strategy|direct|hashed|ranked|thinned|partitioned|sorted)\.",
    r"src/cpu/dedupe/engine\.",
    "src/cpu/dedupe/",
]
STACKS = [
    [*CORE, "src/ops/"],
    [*CPU, "src/cpu/segment/", *DEDUPE, "src/cpu/strings/"],
    [*CPU, "src/cpu/(cast|compare)"],
    [*CPU, "src/cpu/segment/", "src/cpu/top_k/"],
    [*CPU, "src/cpu/segment/", "src/cpu/scatter/"],
    [*CPU, "src/cpu/segment/", "src/cpu/softmax/"],
    [*CORE, "src/cuda/"],
    [*PUBLIC, "python/extension/"],
    [*PUBLIC, "integrations/"],
]

# Everything else learns about the context from its call.
PRIVATE_TO_CORE = {"src/core/context.h", "src/core/pool.h"}


def layer_of(path: str) -> str | None:
    matches = [(re.match(layer, path), layer) for stack in STACKS for layer in stack]
    return max(((match.end(), layer) for match, layer in matches if match), default=(0, None))[1]


def may_include(source: str, header: str) -> bool:
    if header in PRIVATE_TO_CORE:
        return source.startswith("src/core/")
    upper, lower = layer_of(source), layer_of(header)
    return any(upper in stack and lower in stack[: stack.index(upper) + 1] for stack in STACKS)


def included_by(source: Path) -> list[str]:
    """The project's own headers, however they are spelt."""
    names = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE)
    folders = [source.parent, ROOT / "src", ROOT / "include"]
    paths = [(folder / name).resolve() for name in names for folder in folders]
    return sorted({path.relative_to(ROOT).as_posix() for path in paths if path.is_file()})


def main() -> int:
    faults = []
    for folder in "include", "src", "python/extension", "integrations":
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix not in {".c", ".h", ".cu", ".cuh", ".cpp"}:
                continue
            source = path.relative_to(ROOT).as_posix()
            if layer_of(source) is None:
                faults.append(f"{source} is in no layer of {Path(__file__).name}")
            faults += [
                f"{source} may not include {header}"
                for header in included_by(path)
                if not may_include(source, header)
            ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
