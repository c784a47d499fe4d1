"""Runs the examples, which check their own results, and every Python sample in the manual."""

import ast
import doctest
import inspect
import re
import runpy
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tensift

ROOT = Path(__file__).parents[2]
EXAMPLES = [path for path in sorted(ROOT.glob("examples/python/*.py")) if path.stem != "demo"]
SAMPLE = re.compile(r"^```(python|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
ON_GPU = r"\bcuda\b|\bcupy\b"


def case(path, code):
    """Code that needs more than `make test` installs runs with its integration's tests."""
    marks = ()
    if path.name == "onnx-runtime.md":
        marks = pytest.mark.onnxruntime
    elif re.search(f"torch|{ON_GPU}", code):
        marks = pytest.mark.pytorch
    return pytest.param(path, id=path.name, marks=marks)


@pytest.mark.parametrize("path", [case(path, path.read_text()) for path in EXAMPLES])
def test_example(path):
    runpy.run_path(str(path), run_name="__main__")


def test_demo(tmp_path, monkeypatch):
    picture = tmp_path / "top_view.png"
    monkeypatch.setattr(sys, "argv", ["demo.py", str(picture)])
    runpy.run_path(ROOT / "examples/python/demo.py", run_name="__main__")
    with Image.open(picture) as image:
        assert np.asarray(image).any(2).mean() > 0.1


@pytest.mark.parametrize(
    "page",
    [
        case(page, "".join(code for _, code in samples))
        for page in PAGES
        if (samples := SAMPLE.findall(page.read_text()))
    ],
)
def test_page(page, tmp_path, monkeypatch):
    """A page's samples run in order, and share their names. Output after `>>>` lines must match."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {"__name__": "__main__"}
    for sample in SAMPLE.finditer(text):
        code, line = sample[2], text.count("\n", 0, sample.start(2))
        if re.search(ON_GPU, code) and not import_module("torch").cuda.is_available():
            pytest.skip("the rest of this page's samples need a GPU")
        if code.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), line)
            assert doctest.DocTestRunner(verbose=False).run(session, clear_globs=False).failed == 0
            names = session.globs
        else:
            exec(compile("\n" * line + code, page, "exec"), names)


def test_signatures_in_the_reference():
    """Each is the real one. A `...` stands for the keywords that a table gives."""
    blocks = re.findall(r"```text\n(.*?)```", (ROOT / "docs/operators.md").read_text(), re.DOTALL)
    listed = re.findall(r"^(\w+)\(([^)]*)\)", "".join(blocks), re.MULTILINE)
    assert listed
    for name, parameters in listed:
        definition = ast.parse(f"def f({parameters.removesuffix(', ...')}): pass")
        shown = ast.unparse(definition.body[0].args).split(", ")
        own = inspect.signature(getattr(tensift, name)).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in own])
        real = str(bare)[1:-1].split(", ")
        if parameters.endswith("..."):
            positional = real.index("*")
            real = real[:positional] + [part for part in real[positional:] if part in shown]
        assert shown == real, name
