"""The operators of torch.library, and the ordinary functions under torch.compile and export."""

import io
import json
import random
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from calls import MAKERS
from draws import Draws
from placement import InTorch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only
from torch_calls import CALLS, MASK, NEVER_WAIT, SKIP, flat, in_place, sample, with_gradient

import tensift
import tensift.torch
import tensift.torch_scatter

pytestmark = pytest.mark.pytorch


@pytest.fixture(autouse=True)
def fresh_compiler(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "inductor"))
    torch.compiler.reset()


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return tuple(flat(self.function(x)))


class Recorder(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args, kwargs=None):
        if operator.namespace == "tensift":
            self.call = operator, args
        return operator(*args, **kwargs or {})


def test_every_function_is_covered():
    assert {name.split()[0] for name in CALLS} == set(MAKERS)


def described(schema):
    return [(a.name, str(a.type), a.default_value, a.is_write) for a in schema.arguments]


def test_released_schemas_still_hold():
    """Exported programs name these operators and arguments. Add to the file, but change nothing."""
    released = Path(__file__).with_name("stored").joinpath("torch_schemas.txt").read_text()
    schemas = list(map(torch._C.parse_schema, released.splitlines()))
    ours = [s for s in torch._C._jit_get_all_schemas() if s.name.startswith("tensift")]
    current = {(s.name, s.overload_name): s for s in ours}
    assert current.keys() == {(schema.name, schema.overload_name) for schema in schemas}
    for schema in schemas:
        name = schema.name, schema.overload_name
        assert described(current[name])[: len(schema.arguments)] == described(schema), name
        assert current[name].is_backward_compatible_with(schema), name


def test_operators_have_the_functions_defaults():
    x = sample()
    results = torch.ops.tensift.cond_take(x, MASK, size=9, fill_tensor=x[0, 0])
    expected = tensift.cond_take(x, MASK, size=9, fill=x[0, 0])
    assert_close(results, list(expected))
    assert_close(*(torch.autograd.grad(r[0].sum(), x) for r in (results, expected)))


def test_only_calls_that_wait_for_a_gpu_are_kept_out_of_its_graphs():
    def is_kept_out(call):
        with Recorder() as recorder:
            call(sample(requires_grad=False))
        return torch.Tag.cudagraph_unsafe in recorder.call[0].tags

    assert {name for name, call in CALLS.items() if not is_kept_out(call)} == NEVER_WAIT
    assert not is_kept_out(partial(in_place, tensift.scatter, indices=MASK[:, 0], **SKIP))
    assert is_kept_out(lambda x: tensift.unique_with_pad(x, x[0, 0]))


@pytest.mark.parametrize("name", CALLS)
def test_opcheck(name):
    with Recorder() as recorder:
        CALLS[name](sample(requires_grad=False))
    operator, args = recorder.call
    assert operator.overloadpacket.__name__ == name.split()[0] + "_" * name.endswith("inplace")

    def tracked(x):
        is_written = operator._schema.is_mutable and x.shape == MASK.shape and x._is_view()
        return x.clone().requires_grad_(x.is_floating_point() and not is_written)

    torch.library.opcheck(operator, tree_map_only(torch.Tensor, tracked, args))


@pytest.mark.parametrize("name", CALLS)
def test_compile(name):
    compiled = torch.compile(CALLS[name], fullgraph=True, backend="aot_eager")
    for seed in (0, 1):
        x = sample(seed)
        assert_close(with_gradient(compiled, x), with_gradient(CALLS[name], x))


@pytest.mark.parametrize("name", CALLS)
def test_export(name):
    """The program is traced without gradients, stored, and run on other data with them."""
    program = torch.export.export(Module(CALLS[name]), (sample(0, requires_grad=False),))
    assert f"torch.ops.tensift.{name.split()[0]}" in program.graph_module.code
    stored = io.BytesIO()
    torch.export.save(program, stored)
    loaded, x = torch.export.load(stored).module(), sample(1)
    assert_close(with_gradient(loaded, x), with_gradient(CALLS[name], x))


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0", "0.3.0"])
def test_a_program_exported_with_a_release_gives_what_that_did(version):
    """Each calls the functions that its release added, and holds the results and the gradient."""
    path, extra = Path(__file__).with_name("stored") / f"program_{version}.pt2", {"record.json": ""}
    program = torch.export.load(path, extra_files=extra).module()
    record = json.loads(extra["record.json"])
    assert record["version"] == version
    results = with_gradient(
        program, torch.tensor(record["x"], dtype=torch.float64).requires_grad_()
    )
    for result, (dtype, values) in zip(results, record["results"], strict=True):
        assert str(result.dtype) == dtype
        # The loss takes PyTorch's cosines, whose last bit depends on the processor.
        assert_close(result, torch.tensor(values, dtype=result.dtype), rtol=1e-12, atol=1e-12)


def test_a_stored_program_returns_named_tuples():
    module, x, stored = Module(None), sample(requires_grad=False), io.BytesIO()
    module.forward = lambda x: tensift.unique_all(x)
    torch.export.save(torch.export.export(module, (x,)), stored)
    assert_close(torch.export.load(stored).module()(x).counts, tensift.unique_all(x).counts)


def test_a_graph_break_compiles_only_the_callers_code():
    def function(x):
        return tensift.unique(x * 2).sin()

    torch._dynamo.utils.clear_compilation_metrics()
    compiled, x = torch.compile(function, backend="aot_eager"), sample()
    assert_close(with_gradient(compiled, x), with_gradient(function, x))
    compilations = torch._dynamo.utils.get_compilation_metrics()
    assert {c.co_filename for c in compilations if c.co_filename} == {__file__}


def pipeline(x):
    """Exact sizes feed later calls, and options depend on a dimension."""
    values, positions = tensift.cond_take(x, x, "gt", x.mean())
    rows, inverse = tensift.unique(positions // x.shape[1], return_inverse=True)
    peaks = tensift.scatter_nd(inverse[:, None], values * 2, rows.shape, reduce="max")
    slots, _ = tensift.nonzero(x[:, 0] > 0, size=x.shape[0] - 1)
    best = tensift.top_k(x, 2)
    means = tensift.segment_reduce(
        best.values, best.indices[:, 0], x.shape[1], weights=x[:, 0], reduce="mean"
    )
    return peaks, tensift.gather(x, slots[0], out_of_range="skip").sin(), means


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_compilation_serves_every_shape(backend):
    compiled = torch.compile(pipeline, fullgraph=True, dynamic=True, backend=backend)
    torch.manual_seed(0)
    inputs = [torch.randn(7, 4), torch.randn(30, 9), torch.zeros(5, 6)]
    for number, x in enumerate(inputs):
        x.requires_grad_()
        with torch.compiler.set_stance("fail_on_recompile" if number else "default"):
            assert_close(with_gradient(compiled, x), with_gradient(pipeline, x))


def test_gradients_of_data_whose_length_is_not_known():
    def on_selection(x):
        rows = tensift.compress(x[:, 0] > 0, x, 0)
        cells = (rows[:, 1] > 0).long()
        return (
            tensift.cond_take(rows, rows, "gt", 0)[0],
            tensift.masked_select(rows, rows[:, :1] > 0.5),
            tensift.unique(rows, axis=0),
            tensift.unique_inverse(rows).values,
            tensift.unique_with_pad(rows, rows[:, 0])[0],
            tensift.unique_segments(rows[:, 0], [0, 1])[0],
            tensift.gather_nd(rows, cells[:, None], out_of_range="skip"),
            *(tensift.scatter(x, cells, rows, reduce=r) for r in (None, "mul", "min", "mean")),
        )

    compiled, x = torch.compile(on_selection, fullgraph=True, backend="aot_eager"), sample()
    assert_close(with_gradient(compiled, x), with_gradient(on_selection, x))


@pytest.mark.parametrize("strict", [False, True])
def test_export_with_dynamic_shapes(strict):
    shapes = [{0: torch.export.Dim.DYNAMIC}]
    program = torch.export.export(
        Module(pipeline), (sample(),), dynamic_shapes=shapes, strict=strict
    )
    x = torch.cat([sample(1), sample(2)])
    assert_close(program.run_decompositions().module()(x), pipeline(x))


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiled_in_place_changes_the_callers_tensor(backend):
    @torch.compile(fullgraph=True, backend=backend)
    def update(cache, slots, rows):
        tensift.scatter(cache, slots, rows, inplace=True, out_of_range="skip")

    cache = torch.zeros(3, 2)
    update(cache, torch.tensor([2, -1]), torch.ones(2, 2))
    assert cache.tolist() == [[0, 0], [0, 0], [1, 1]]


def test_compiled_autograd():
    """The two graphs differ only in the rules that their nodes hold."""
    for reduce in ("add", "mean"):
        x, function = sample(), partial(tensift.segment_reduce, offsets=[0, 4], reduce=reduce)
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager")):
            actual = with_gradient(function, x)
        assert_close(actual, with_gradient(function, x))


def test_compiled_out_receives_the_result():
    def function(x, out):
        result, positions = tensift.segment_reduce(
            x, [1, 0, 1, 1], 2, reduce="max", return_positions=True, out=out
        )
        return result + positions

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    x, outs = sample(requires_grad=False), torch.zeros(2, 2, 3, dtype=torch.float64)
    assert_close(compiled(x, outs[0]), function(x, outs[1]))
    assert_close(outs[0], outs[1])
    with pytest.raises(Exception, match=r"out must be contiguous, of shape \("):
        compiled(x, outs)


def test_lookups_across_types_compile():
    def function(x):
        return tensift.isin(x, MASK), tensift.index_of(MASK.to(torch.uint8), x)

    x = torch.tensor([1.0, 0.5, 0.0], requires_grad=True)
    assert_close(torch.compile(function, fullgraph=True, backend="aot_eager")(x), function(x))


def test_python_numbers_that_change_between_calls():
    def read(x, i):
        return tensift.gather(x, i), tensift.gather_nd(x, [[i, 0], [1, x.shape[1] - 1]])

    def write(x, new):
        return tensift.scatter(x[0], [0, 1], [new, 7])

    x = sample(requires_grad=False)
    compiled = torch.compile(read, fullgraph=True, dynamic=True, backend="aot_eager")
    for i in (2, 3):
        with torch.compiler.set_stance("default" if i == 2 else "fail_on_recompile"):
            assert_close(compiled(x, i), read(x, i))
    compiled = torch.compile(write, fullgraph=True, backend="aot_eager")
    for new in (2, 3, 0.1, 0.2, 0.3):
        assert_close(compiled(x, new), write(x, new), rtol=0, atol=0)


def test_compiled_errors_are_the_librarys():
    gather = torch.compile(lambda x, i: tensift.gather(x, i), fullgraph=True, backend="aot_eager")
    with pytest.raises(IndexError, match="gather: indices has 7 at position 1"):
        gather(sample(), torch.tensor([0, 7]))


def test_an_unknown_reduction_is_named_while_tracing():
    with FakeTensorMode(), pytest.raises(ValueError, match=r"reduce must be one of .* not 'avg'"):
        tensift.scatter(torch.ones(2, requires_grad=True), [0], [1], reduce="avg")


def test_tracing_real_tensors_records_the_call():
    traced = make_fx(lambda x: tensift.nonzero(x))(torch.tensor([1, 0, 0]))
    assert traced(torch.tensor([0, 1, 1])).tolist() == [[1, 2]]


def test_meta_tensors_give_shapes():
    coordinates, total = tensift.nonzero(torch.ones(2, 3, 4, device="meta"), size=5, batch_dims=1)
    assert (coordinates.shape, total.shape, total.is_meta) == ((2, 2, 5), (2,), True)


def test_meta_tensors_do_not_mix_with_real_data():
    x, meta = torch.ones(2), torch.ones(2, device="meta")
    with pytest.raises(ValueError, match=r"^gather: indices .* meta device"):
        tensift.gather(x, meta.long())
    with pytest.raises(ValueError, match=r"^scatter: updates .* meta device"):
        tensift.scatter(x, [0, 1], meta, inplace=True)


@pytest.mark.parametrize("name", MAKERS)
@np.errstate(all="ignore")
def test_generated_calls_as_operators(name):
    """With any options and types, operator and fake agree with the function itself."""
    function, checked = getattr(tensift, name), 0
    for number in range(40):
        call = MAKERS[name](Draws(random.Random(f"{name} {number}").randint))
        args, options = tree_map_only(np.ndarray, InTorch("cpu").place, call)
        copies = tree_map_only(torch.Tensor, torch.clone, (args, options))
        fresh = tree_map_only(torch.Tensor, torch.clone, (args, options))
        try:
            expected = flat(function(*copies[0], **copies[1]))
        except (IndexError, ValueError):
            continue
        with Recorder():
            actual = flat(function(*fresh[0], **fresh[1]))
        with FakeTensorMode(shape_env=ShapeEnv()) as mode:
            args, options = tree_map_only(
                torch.Tensor, lambda x: mode.from_tensor(x, static_shapes=True), (args, options)
            )
            fakes = flat(function(*args, **options))
        for real, through, fake in zip(expected, actual, fakes, strict=True):
            assert real.dtype == through.dtype == fake.dtype
            assert str(real.tolist()) == str(through.tolist())
            for length, traced in zip(real.shape, fake.shape, strict=True):
                assert isinstance(traced, torch.SymInt) or traced == length
        checked += 1
    assert checked > 10


def test_eager_gradients_need_no_import_and_load_no_compiler():
    script = """
import sys, torch, tensift
x = torch.ones(2, requires_grad=True)
tensift.gather(x, [1, 1]).sum().backward()
assert x.grad.tolist() == [0, 2]
assert "tensift.torch" not in sys.modules and "torch._inductor" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
