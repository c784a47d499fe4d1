"""The package's surface: its names, signatures, stubs, settings, and errors in calling it."""

import ast
import graphlib
import inspect
import pickle
import re
import subprocess
import sys
from importlib import metadata, resources
from pathlib import Path

import numpy as np
import pytest

import tensift

SELECT = "*, eps=0.0, size=None, fill=-1, batch_dims=0, index_dtype=None"
SCATTER = (
    "inplace=False, reduce=None, include_base=None, out_of_range='error', wrap_negative=False, "
    "deterministic=True, out=None"
)
GATHER = "out_of_range='error', wrap_negative=False, fill=None, out=None"
SIGNATURES = {
    "nonzero": f"x, {SELECT}",
    "argwhere": f"x, {SELECT}",
    "count_nonzero": "x, axis=None, *, keepdims=False",
    "cond_take": "data, mask, mode='ne', value=0, *, eps=0.0, size=None, fill=None, batch_dims=0, "
    "index_dtype=None",
    "compress": "condition, x, axis=None, *, size=None, fill=None",
    "masked_select": "x, mask, *, size=None, fill=None",
    "unique": "x, return_index=False, return_inverse=False, return_counts=False, axis=None, *, "
    "equal_nan=True, order='sorted', where=None, size=None, fill=None, index_dtype=None",
    "unique_all": "x",
    "unique_counts": "x",
    "unique_inverse": "x",
    "unique_values": "x",
    "unique_with_pad": "x, pad, *, return_total=False, index_dtype=None",
    "unique_segments": "values, offsets, *, size=None, fill=None, index_dtype=None",
    "set_size": "indices, values, shape, *, validate=True",
    "index_of": "x, keys, *, rows=False, index_dtype=None",
    "isin": "x, keys, *, invert=False",
    "scatter_nd": f"indices, updates, shape=None, *, base=None, batch_dims=0, {SCATTER}",
    "scatter": f"base, indices, updates, axis=0, *, {SCATTER}",
    "scatter_elements": f"base, indices, updates, axis=0, *, {SCATTER}",
    "gather_nd": f"data, indices, *, batch_dims=0, {GATHER}",
    "gather": f"data, indices, axis=0, *, {GATHER}",
    "gather_elements": f"data, indices, axis=0, *, {GATHER}",
    "take": "x, indices, axis=None, *, out_of_range='error', fill=None, out=None",
    "take_along_axis": "x, indices, axis=-1, *, out_of_range='error', fill=None, out=None",
    "group_by": "ids, num_groups=None, *, out_of_range='error', index_dtype=None",
    "segment_reduce": "data, ids=None, num_segments=None, *, offsets=None, indices=None, "
    "weights=None, reduce='add', fill=None, return_positions=False, out_of_range='error', "
    "deterministic=True, sparse_grad=False, out=None, dtype=None, skip_nan=False, "
    "correction=0, plan=None",
    "sort": "x, /, *, axis=-1, descending=False",
    "argsort": "x, /, *, axis=-1, descending=False, index_dtype=None",
    "searchsorted": "x1, x2, /, *, side='left', index_dtype=None",
    "segment_softmax": "x, ids=None, num_segments=None, *, offsets=None, plan=None, log=False, "
    "out_of_range='error'",
    "top_k": "x, /, k, *, axis=-1, mode='largest', index_dtype=None",
}

X = np.array([3.0, np.nan, 0.0, 3.0, np.nan])
AT = np.array([1, 0, 1, 4, 2])
REQUIRED = {
    "x": X,
    "x1": np.sort(X),
    "x2": X,
    "data": X,
    "base": X,
    "values": X,
    "updates": X,
    "keys": X,
    "mask": AT,
    "condition": AT,
    "indices": AT,
    "offsets": [0, 2, 5],
    "pad": 9,
    "ids": AT,
    "k": 2,
}
SPECIAL = {
    "segment_reduce": {"ids": AT, "num_segments": 5},
    "segment_softmax": {"ids": AT},
    "set_size": {"indices": np.arange(5)[:, None], "shape": (5,)},
    "scatter_nd": {"indices": AT[:, None], "shape": (5,)},
    "gather_nd": {"indices": AT[:, None]},
}


def python_output(code):
    return subprocess.run(
        [sys.executable, "-c", code], check=True, capture_output=True, text=True
    ).stdout


def stub_overloads(name):
    tree = ast.parse(resources.files("tensift").joinpath("_core.pyi").read_text())
    aliases = {n.targets[0].id: n.value.id for n in tree.body if isinstance(n, ast.Assign)}
    name = aliases.get(name, name)
    return [node for node in tree.body if getattr(node, "name", None) == name]


def shared_options(annotation):
    """The names in a stub's `**options: Unpack[...]`."""
    tree = ast.parse(resources.files("tensift").joinpath("_core.pyi").read_text())
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    names, group = set(), classes[annotation.slice.id]
    while group:
        names |= {field.target.id for field in group.body}
        group = classes.get(group.bases[0].id)
    return names


def test_public_names():
    names = {*SIGNATURES, "get_num_threads", "release_scratch", "set_num_threads", "show_config"}
    names |= {"KeyTable", "SegmentPlan", "patch", "unpatch"}
    assert set(tensift.__all__) == names
    shown = {name for name in vars(tensift) if not name.startswith("_")}
    assert shown - {"dask", "jax", "onnx", "torch"} == names  # submodules appear once imported
    assert tensift.__version__ == metadata.version("tensift")
    assert resources.files("tensift").joinpath("py.typed").is_file()


def test_import_loads_no_other_framework():
    code = "import sys, tensift; tensift.unique([1.5]); print(*sys.modules)"
    assert not {"torch", "jax", "cupy", "ml_dtypes", "dask"} & set(python_output(code).split())


# From the lowest up. A part of the package may use only itself and those before it.
LAYERS = ["_core", "_types", "_results", "_inputs", "_frameworks", "_gradients", "_operators"]
LAYERS += [
    "_plan",
    "_torch_ops",
    "_jax_ops",
    "_dask_ops",
    "torch_scatter",
    "_patch",
    "_key_table",
    "_settings",
    "_bridge",
]
LAYERS += ["dask", "jax", "torch", "onnx", "__init__", "__main__"]


def modules_used_by(source):
    """Those that it imports, and those that it names in a string to import later."""
    used = set(re.findall(r'(?:from |")(tensift\.[\w.]+)', source))
    for package, names in re.findall(r"from (tensift[\w.]*) import ([\w, ]+)", source):
        used |= {f"{package}.{name.strip()}" for name in names.split(",")}
    return used


def test_no_module_depends_on_one_that_uses_it():
    root, uses = Path(__file__).parents[2] / "python", {}
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        module, used = ".".join(parts).removesuffix(".__init__"), modules_used_by(path.read_text())
        # `from package import sibling` uses the sibling, and not the package.
        uses[module] = {name for name in used if not f"{module}.".startswith(f"{name}.")}
        higher = LAYERS[LAYERS.index(parts[1]) + 1 :]
        assert not {name.split(".")[1] for name in used} & set(higher), module
    graphlib.TopologicalSorter(uses).prepare()


def test_no_file_of_the_extension_calls_one_that_calls_it():
    files = (Path(__file__).parents[2] / "python/extension").rglob("*.c")
    sources = {path.name: path.read_text() for path in files}
    defined = r"^(?!static|typedef|enum)\w[\w *]*?(\w+)\("
    homes = {name: file for file in sources for name in re.findall(defined, sources[file], re.M)}
    calls = {
        file: {homes[name] for name in re.findall(r"(\w+)\(", text) if name in homes} - {file}
        for file, text in sources.items()
    }
    assert "routing.c" in calls["invoke.c"]
    graphlib.TopologicalSorter(calls).prepare()


@pytest.mark.parametrize("name", SIGNATURES)
def test_function_describes_itself(name):
    function = getattr(tensift, name)
    assert str(inspect.signature(function)) == f"({SIGNATURES[name]})"
    assert (function.__module__, function.__qualname__) == ("tensift", name)
    assert function.__doc__.splitlines()[0].endswith(".")
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("name", SIGNATURES)
def test_stubs_agree_with_the_signature(name):
    signature = inspect.signature(getattr(tensift, name)).parameters
    overloads = stub_overloads(name)
    assert overloads
    for number, overload in enumerate(overloads):
        stub = overload.args
        shared = shared_options(stub.kwarg.annotation) if stub.kwarg else set()
        for parameter in map(signature.get, shared):
            assert parameter.kind is parameter.KEYWORD_ONLY and parameter.default != parameter.empty
        parameters = [p for p in signature.values() if p.name not in shared]
        kinds = [(a.arg, inspect.Parameter.POSITIONAL_ONLY) for a in stub.posonlyargs]
        kinds += [(a.arg, inspect.Parameter.POSITIONAL_OR_KEYWORD) for a in stub.args]
        kinds += [(a.arg, inspect.Parameter.KEYWORD_ONLY) for a in stub.kwonlyargs]
        assert kinds == [(p.name, p.kind) for p in parameters]
        defaults = stub.defaults + stub.kw_defaults
        defaults = [None] * (len(kinds) - len(defaults)) + defaults
        for parameter, default in zip(parameters, defaults, strict=True):
            if default is not None:
                assert ast.literal_eval(default) == parameter.default
            elif number == 0:  # later overloads require the option that sets them apart
                assert parameter.default is parameter.empty


def call_by_name(function, given):
    parameters = inspect.signature(function).parameters
    unnamed = [name for name, p in parameters.items() if p.kind is p.POSITIONAL_ONLY]
    named = {name: value for name, value in given.items() if name not in unnamed}
    return function(*map(given.get, unnamed), **named)


def required_arguments(name):
    parameters = inspect.signature(getattr(tensift, name)).parameters.values()
    usual = {p.name: REQUIRED.get(p.name) for p in parameters if p.default is p.empty}
    return usual | SPECIAL.get(name, {})


@pytest.mark.parametrize("name", SIGNATURES)
def test_stubs_count_the_results(name):
    function = getattr(tensift, name)
    sized = {"size": 2} if "size=" in SIGNATURES[name] else {"return_total": True}
    for overload, options in zip(stub_overloads(name), [{}, sized], strict=False):
        results = call_by_name(function, required_arguments(name) | options)
        if hasattr(results, "_fields"):
            described = type(results).__name__
        elif isinstance(results, tuple):
            described = f"tuple[{', '.join(['Array'] * len(results))}]"
        else:
            described = "Array"
        assert ast.unparse(overload.returns) == described


@pytest.mark.parametrize("name", SIGNATURES)
def test_shown_defaults_are_the_real_ones(name):
    function = getattr(tensift, name)
    given = required_arguments(name) | ({"size": 7} if "size=" in SIGNATURES[name] else {})
    defaults = {name: p.default for name, p in inspect.signature(function).parameters.items()}
    spelled_out = call_by_name(function, defaults | given)
    np.testing.assert_equal(spelled_out, call_by_name(function, given))


def test_array_api_fields():
    assert tensift.unique_all(X)._fields == ("values", "indices", "inverse_indices", "counts")
    assert tensift.unique_counts(X)._fields == ("values", "counts")
    assert tensift.unique_inverse(X)._fields == ("values", "inverse_indices")


def test_keywords_need_not_be_interned():
    assert tensift.nonzero(X, **{"".join(["si", "ze"]): 1})[1] == 4


@pytest.mark.parametrize(
    ("name", "args", "options", "error", "message"),
    [
        ("nonzero", (), {}, TypeError, "missing required argument 'x'"),
        ("nonzero", (X, 0.5), {}, TypeError, "1 positional argument, but got 2; the signature"),
        ("nonzero", (X,), {"x": X}, TypeError, "multiple values for argument 'x'"),
        ("nonzero", (X,), {"axis": 0}, TypeError, "unexpected keyword argument 'axis'"),
        ("nonzero", (None,), {}, TypeError, "x has type NoneType, which is not an array"),
        ("nonzero", (X,), {"size": 1.5}, TypeError, "size must be an integer.* not 1.5"),
        ("nonzero", (X,), {"size": 2**70}, ValueError, "size must be an integer"),
        ("nonzero", (X,), {"size": 2**58}, MemoryError, None),
        ("nonzero", (X,), {"size": 2**63 - 1}, MemoryError, None),
        ("nonzero", (X,), {"eps": "1"}, TypeError, "eps must be a real number"),
        ("nonzero", (X,), {"size": 1, "batch_dims": 2**32}, ValueError, "batch_dims"),
        ("nonzero", (X,), {"index_dtype": np.int16}, TypeError, "index_dtype must be int32 or"),
        ("nonzero", (X,), {"index_dtype": "wide"}, TypeError, "index_dtype .* not 'wide'"),
        ("nonzero", (np.ones((1,) * 33),), {}, ValueError, "x has rank 33"),
        ("cond_take", (X, X, "=="), {}, ValueError, "mode must be one of 'ne', 'eq'.* not '=='"),
        ("cond_take", (X, X, "eq", "1"), {}, TypeError, "value must be a real number"),
        ("cond_take", (X, X, "eq", 1j), {}, TypeError, "value must be a real number"),
        ("cond_take", (X, X, "eq", X), {}, ValueError, "value must be a scalar"),
        ("unique", (X,), {"axis": 2**32}, ValueError, "axis"),
        ("unique", ([[1], [1, 2]],), {}, ValueError, "inhomogeneous"),
        ("unique_all", (X.view("V8"),), {}, TypeError, "x has type .V8"),
        (
            "scatter",
            (X, AT, X),
            {"reduce": ""},
            ValueError,
            "one of 'add', 'sum', 'mul', 'prod', 'min'",
        ),
        ("top_k", (X, 1), {"dim": 0}, TypeError, "'dim', which here is called axis"),
        ("segment_reduce", (X, AT), {"ddof": 1}, TypeError, "here is called correction"),
        ("segment_reduce", (X, AT), {"skipna": True}, TypeError, "here is called skip_nan"),
        ("nonzero", (X,), {"dim": 0}, TypeError, "'dim'; the signature is nonzero"),
        (
            "segment_reduce",
            (X, AT),
            {"dtype": "m8[s]"},
            TypeError,
            "dtype must be a type of numbers",
        ),
        ("scatter_nd", ([[0]], [1]), {}, ValueError, "exactly one of shape and base"),
        ("scatter_nd", ([[0]], [1], 5), {"base": X}, ValueError, "exactly one of shape and base"),
        ("scatter_nd", ([[0]], [1], 5), {"inplace": True}, ValueError, "inplace needs a base"),
        ("scatter_nd", ([[0]], [1], (2.0,)), {}, TypeError, "shape must be a sequence"),
        ("scatter_nd", ([[0]], [1], (2**64,)), {}, ValueError, "shape must be a sequence"),
        ("scatter_nd", ([[0]], [1], [[2]]), {}, ValueError, "shape must be 1-D"),
        ("scatter_nd", ([[0]], [1], (1,) * 33), {}, ValueError, "shape has rank 33"),
        ("gather", (X, [0, 7]), {}, IndexError, "indices.*7"),
    ],
)
def test_errors_name_the_function_called(name, args, options, error, message):
    with pytest.raises(error, match=message) as raised:
        getattr(tensift, name)(*args, **options)
    if error is not MemoryError:  # NumPy's own subclass says how much was asked for
        assert str(raised.value).startswith(f"{name}: ")


def test_an_arguments_own_exception_comes_through():
    class Broken:
        def __index__(self):
            raise KeyError("mine")

    with pytest.raises(KeyError, match=r"^'mine'$"):
        tensift.nonzero(X, size=Broken())


def test_thread_count(set_threads, capsys):
    set_threads(0)
    default = tensift.get_num_threads()
    set_threads(default + 3)
    with pytest.raises(ValueError, match="set_num_threads: n is -1"):
        set_threads(-1)
    with pytest.raises(TypeError, match="set_num_threads"):
        set_threads(1.5)
    assert tensift.get_num_threads() == default + 3
    tensift.show_config()
    assert f"threads: {default + 3}\n" in capsys.readouterr().out
    set_threads(0)
    assert tensift.get_num_threads() == default


def test_environment_sets_the_defaults(monkeypatch):
    monkeypatch.setenv("TENSIFT_NUM_THREADS", "5")
    monkeypatch.setenv("TENSIFT_ISA", "scalar")
    shown = python_output("import tensift; tensift.show_config()")
    assert "instruction set: scalar\nthreads: 5\n" in shown
