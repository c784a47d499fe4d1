"""The C library, as other projects take it. Each builds and runs the lookup example."""

import shlex
import shutil
from pathlib import Path

import pytest
from commands import VERSION, run

CPU_ONLY = "-DTENSIFT_CUDA=OFF"


@pytest.fixture(scope="module")
def prefix(source, tmp_path_factory):
    """Installed, then moved, with its build tree gone."""
    folder = tmp_path_factory.mktemp("install")
    build = folder / "build"
    options = ["-DTENSIFT_BUILD_TESTS=OFF", "-DCMAKE_INSTALL_LIBDIR=lib", CPU_ONLY]
    run("cmake", "-S", source, "-B", build, *options)
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", folder / "first")
    shutil.rmtree(build)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def consumer(source):
    shutil.copytree(source / "tests/installs/consumer", "consumer")
    shutil.copy(source / "examples/c/lookup.c", "consumer")
    return Path("consumer")


def assert_looks_up(program, shared, **variables):
    output = run(program, **variables)
    assert "4 distinct ids\nid 42 is row 0: 42 21\nid 7 is row 1: 7 3.5\n" in output
    assert ("[libtensift.so.0]" in run("readelf", "--dynamic", program)) == shared


def build_and_run_consumer(consumer, *options):
    run("cmake", "-S", consumer, "-B", "build", *options)
    run("cmake", "--build", "build")
    assert_looks_up("build/shared", shared=True)
    assert_looks_up("build/static", shared=False)


def pkg_config(prefix, *options):
    output = run("pkg-config", *options, "tensift", PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    return shlex.split(output)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_installed_files_and_soname(prefix):
    assert {name for name in files_in(prefix) if not name.startswith("lib/cmake/tensift/")} == {
        "include/tensift.h",
        "include/tensift_arrow.h",
        "lib/libtensift.a",
        "lib/libtensift.so",
        "lib/libtensift.so.0",
        f"lib/libtensift.so.{VERSION}",
        "lib/libtensift_onnxruntime.so",
        "lib/pkgconfig/tensift.pc",
    }
    assert "soname: [libtensift.so.0]" in run("readelf", "--dynamic", prefix / "lib/libtensift.so")


@pytest.mark.parametrize("wanted", ["0.1", f"{VERSION};EXACT"])
def test_find_package(prefix, consumer, wanted):
    build_and_run_consumer(consumer, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DWANTED_VERSION={wanted}")


def test_find_package_refuses_to_stand_in_for_a_later_version(prefix, consumer):
    options = f"-DCMAKE_PREFIX_PATH={prefix}", "-DWANTED_VERSION=7.19"
    assert f"version: {VERSION}" in run(
        "cmake", "-S", consumer, "-B", "build", *options, fails=True
    )


def test_pkg_config(prefix, consumer):
    assert pkg_config(prefix, "--modversion") == [VERSION]
    run("cc", consumer / "lookup.c", *pkg_config(prefix, "--cflags", "--libs"))
    assert_looks_up("./a.out", shared=True, LD_LIBRARY_PATH=prefix / "lib")


def test_pkg_config_static(prefix, consumer):
    flags = pkg_config(prefix, "--static", "--cflags", "--libs")
    run("cc", "-static", consumer / "lookup.c", *flags)
    assert_looks_up("./a.out", shared=False)


@pytest.mark.parametrize("standard", ["c++11", "c++20"])
def test_header_from_cpp(prefix, source, standard):
    strict = f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror"
    program = shutil.copy(source / "tests/c/standalone/header.cpp", ".")
    run("c++", *strict, program, *pkg_config(prefix, "--cflags", "--libs"))
    run("./a.out", LD_LIBRARY_PATH=prefix / "lib")  # its status says whether the count is right


def test_add_subdirectory(source, consumer):
    # As inside somebody else's wheel, which must not get our Python extension.
    options = "-DSKBUILD=2", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    build_and_run_consumer(consumer, f"-DSOURCE={source}", CPU_ONLY, *options)
    commands = Path("build/compile_commands.json").read_text().splitlines()
    theirs = [line for line in commands if '"command"' in line and "consumer/lookup.c" in line]
    assert len(theirs) == 2
    assert not any("-Wshadow" in line or "_GNU_SOURCE" in line for line in theirs)
    run("cmake", "--install", "build", "--prefix", "installed")
    assert files_in(Path("installed")) == {"bin/static"}
