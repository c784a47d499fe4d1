"""The samples for C in docs/install.md, as they are written there."""

import re
import shutil
from pathlib import Path

from commands import run

PROJECT = """cmake_minimum_required(VERSION 3.24)
project(consumer LANGUAGES C)
add_executable(program program.c)
"""


def test_samples_for_c(source, tmp_path):
    section = (source / "docs/install.md").read_text().split("## C and C++")[1].split("\n## ")[0]
    install, cmake, compile_and_run = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    # A CUDA compiler that does not exist keeps the build to the CPU.
    home = {"HOME": str(tmp_path), "CUDACXX": "absent"}
    run("sh", "-ec", install, cwd=shutil.copytree(source, "checkout"), **home)

    shutil.copy(source / "examples/c/lookup.c", "program.c")
    assert run("sh", "-ec", compile_and_run, **home).count("4 distinct ids") == 2

    Path("CMakeLists.txt").write_text(PROJECT + cmake)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path}/.local")
    run("cmake", "--build", "build")
    assert "4 distinct ids" in run("build/program")
