"""The Python package, built in isolation and installed by pip into a new environment."""

import shutil
import sys
import zipfile
from pathlib import Path

from commands import VERSION, run

CPU_ONLY = "-Ccmake.define.TENSIFT_CUDA=OFF"
VERSIONS = """import importlib.metadata, tensift
print(tensift.__version__, importlib.metadata.version("tensift"))"""
ONNX_NODE = """import numpy, onnx.parser, onnxruntime, tensift.onnx
model = tensift.onnx.rewrite(onnx.parser.parse_model('''<ir_version: 8, opset_import: ["": 18]>
    distinct (int16[n] x) => (int16[m] y) { y = Unique(x) }'''))
options = onnxruntime.SessionOptions()
options.register_custom_ops_library(tensift.onnx.library_path())
session = onnxruntime.InferenceSession(model.SerializeToString(), options)
print(model.graph.node[0].domain, *session.run(None, {"x": numpy.int16([5, 2, 5])}))"""


def pip_install(*arguments):
    run(sys.executable, "-m", "pip", "--python", "venv", "install", "--no-compile", *arguments)


def python(*arguments, **options):
    return run("venv/bin/python", *arguments, **options)


def assert_installs_and_works(source, *arguments):
    """With nothing beside it but what it asks for, which is NumPy."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip_install(*arguments)
    installed = {path.name.split("-")[0] for path in Path("venv").glob("lib/*/*/*.dist-info")}
    assert installed == {"numpy", "tensift"}
    assert python("-c", VERSIONS).split() == [VERSION, VERSION]
    for example in "detections.py", "voxels.py":  # they check their own results
        python(shutil.copy(source / "examples/python" / example, "."))


def test_manylinux_wheel(source, tmp_path):
    """It is built from the sdist, and has the ONNX Runtime operators without the runtime's help."""
    dist = shutil.copytree(source, tmp_path / "checkout") / "dist"
    run("make", "wheel", f"HOST_PYTHON={sys.executable}", cwd=dist.parent)
    assert (dist / f"tensift-{VERSION}.tar.gz").is_file()
    (built,) = dist.glob(f"tensift-{VERSION}-cp311-abi3-manylinux_2_28_*.whl")
    wheel = Path(shutil.copy(built, tmp_path))
    shutil.rmtree(dist.parent)
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {name.split("/")[0] for name in names} == {"tensift", f"tensift-{VERSION}.dist-info"}
    assert {"tensift/py.typed", "tensift/_core.pyi"} <= set(names)

    assert_installs_and_works(source, wheel)
    dynamic = run("readelf", "--dynamic", *Path("venv").glob("lib/*/*/tensift/*.so"))
    assert "RPATH" not in dynamic and "RUNPATH" not in dynamic
    pip_install(f"{wheel}[onnx]")
    assert python("-c", ONNX_NODE) == "tensift.v1 [2 5]\n"


def test_git_url(source, tmp_path):
    """Without the ONNX Runtime operators, whose absence must be explained."""
    repository = shutil.copytree(source, tmp_path / "repository")
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=Snapshot")
    without = "-Ccmake.define.TENSIFT_ONNXRUNTIME=OFF"
    assert_installs_and_works(source, f"git+{repository.as_uri()}", CPU_ONLY, without)
    advice = python("-c", "import tensift.onnx; tensift.onnx.library_path()", fails=True)
    assert "FileNotFoundError" in advice
    assert "TENSIFT_ONNXRUNTIME on" in advice
