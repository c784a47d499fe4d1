"""tensift.torch_scatter, against literal results and against loops over PyTorch's reductions."""

import io
import itertools
import subprocess
import sys
from math import inf, nan

import pytest
import torch
from torch import tensor
from torch.autograd import gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import tensift
import tensift.torch_scatter as ts
from tensift.torch_scatter import _kernels
from tensift.torch_scatter.utils import broadcast

pytestmark = pytest.mark.pytorch

LOWEST = torch.finfo(torch.float32).min
OF_A_SEGMENT = {
    "sum": torch.sum,
    "mul": torch.prod,
    "mean": torch.mean,
    "min": torch.min,
    "max": torch.max,
    "logsumexp": lambda terms: terms.logsumexp(0),
    "std": lambda terms: (terms.var() * (len(terms) - 1) / (len(terms) - 1 + 1e-6)).sqrt(),
}
# The shapes of src and of the index, and dim.
LAYOUTS = [
    ((6,), (6,), -1),
    ((6, 2), (6,), 0),
    ((2, 6), (6,), -1),
    ((2, 6, 3), (6,), 1),
    ((2, 6, 3), (2, 6), 1),
    ((2, 3, 6), (2, 1, 6), 2),
    ((6, 3), (6, 3), 0),
    ((2, 6, 3), (1, 6, 3), -2),
]


@pytest.fixture(params=["as for small inputs", "as for large inputs"])
def either_path(request, monkeypatch):
    if "large" in request.param:
        monkeypatch.setattr(_kernels, "_FEWEST_ELEMENTS", 0)


def draw(shape, index_shape, dim):
    """Segments 0 and 2 get three terms each. Segments 1 and 3 are empty."""
    generator = torch.Generator().manual_seed(0)
    src = torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True)
    order = torch.rand(index_shape, generator=generator).argsort(dim if len(index_shape) > 1 else 0)
    return src, order % 2 * 2


def looped(reduce, src, index, dim):
    lines, ids = src.movedim(dim, -1), broadcast(index, src, dim).movedim(dim, -1)
    found = src.new_full((*lines.shape[:-1], 4), reduce == "mul")
    for at in itertools.product(*map(range, lines.shape[:-1])):
        for segment in ids[at].unique().tolist():
            found[(*at, segment)] = OF_A_SEGMENT[reduce](lines[at][ids[at] == segment])
    return found.movedim(-1, dim)


def assert_alike(actual, expected, src):
    assert_close(actual, expected)
    assert actual.is_contiguous()
    upstream = torch.arange(1.0, 1 + expected.numel(), dtype=src.dtype).view(expected.shape)
    assert_close(*(torch.autograd.grad(each, src, upstream) for each in (actual, expected)))


@pytest.mark.parametrize("reduce", OF_A_SEGMENT)
def test_scatters_in_every_layout(reduce, either_path):
    for layout in LAYOUTS:
        (src, index), dim = draw(*layout), layout[2]
        for given in (index, broadcast(index, src, dim)):
            found = getattr(ts, f"scatter_{reduce}")(src, given, dim, dim_size=4)
            if reduce in ("min", "max"):
                found, places = found
                padded = torch.cat([src, torch.zeros_like(src)], dim)
                assert torch.equal(padded.gather(dim, places), found)
                assert (places.select(dim, 1) == 6).all()
            assert_alike(found, looped(reduce, src, index, dim), src)


@pytest.mark.parametrize("eps", [0, 0.5])
def test_softmaxes_in_every_layout(eps):
    for layout in LAYOUTS:
        (src, index), dim = draw(*layout), layout[2]

        def of_term(reduce, src=src, index=index, dim=dim):
            return looped(reduce, src, index, dim).gather(dim, broadcast(index, src, dim))

        assert_alike(ts.scatter_softmax(src, index, dim), (src - of_term("logsumexp")).exp(), src)
        logs = src - (of_term("logsumexp").exp() + eps * of_term("max").exp()).log()
        assert_alike(ts.scatter_log_softmax(src, index, dim, eps), logs, src)


@pytest.mark.parametrize(
    "indptr, index",
    [
        ([0, 2, 2, 6, 6], [0, 0, 2, 2, 2, 2]),
        ([[0, 1, 3, 3, 6]], [[0, 1, 1, 3, 3, 3]]),
        ([[0, 0, 1, 2, 6], [0, 3, 6, 6, 6]], [[1, 2, 3, 3, 3, 3], [0, 0, 0, 1, 1, 1]]),
    ],
)
def test_sorted_segments(indptr, index, either_path):
    indptr, index = tensor(indptr), tensor(index)
    dim = index.dim() - 1
    src = draw((2, 6, 3)[1 - dim :], (6,), dim)[0]
    for reduce in "sum", "mean", "min", "max":
        for found in (
            ts.segment_csr(src, indptr, reduce=reduce),
            ts.segment_coo(src, index, dim_size=4, reduce=reduce),
        ):
            assert_alike(found, looped(reduce, src, index, dim), src)
    assert_close(ts.segment_max_csr(src, indptr), ts.scatter_max(src, index, dim, dim_size=4))
    for gather, at in (ts.gather_csr, indptr), (ts.gather_coo, index):
        expected = src.gather(dim, broadcast(index, src, dim))
        assert_alike(gather(src.narrow(dim, 0, 4), at), expected, src)


def test_terms_outside_the_offsets_are_left_out():
    src = tensor([[1.0, 2, 4, 8], [16, 32, 64, 128]], requires_grad=True)
    sums = ts.segment_sum_csr(src, tensor([[1, 2, 3], [2, 2, 4]]))
    assert sums.tolist() == [[2, 4], [0, 192]]
    assert torch.autograd.grad(sums.sum(), src)[0].tolist() == [[0, 1, 1, 0], [0, 0, 1, 1]]
    assert ts.segment_sum_csr(src[0], tensor([1, 3])).tolist() == [6]
    assert ts.gather_csr(tensor([5, 7]), tensor([1, 2, 4])).tolist() == [0, 5, 7, 7]
    out = torch.full((5,), 9)
    assert ts.gather_csr(tensor([5, 7]), tensor([1, 2, 4]), out).tolist() == [9, 5, 7, 7, 9]


@pytest.mark.parametrize("reduce, sign", [("max", 1), ("min", -1)])
@pytest.mark.parametrize("loser", [nan, -inf, LOWEST])
def test_who_wins_an_extreme(reduce, sign, loser):
    src = (sign * tensor([loser, -3, -3, loser, inf, 2])).requires_grad_()
    values, places = getattr(ts, f"scatter_{reduce}")(src, tensor([0, 0, 0, 1, 3, 3]))
    assert ((sign * values).tolist(), places.tolist()) == ([-3, 0, 0, inf], [1, 6, 6, 4])
    assert torch.autograd.grad(values.sum(), src)[0].tolist() == [0, 1, 0, 0, 1, 0]
    values, places = getattr(ts, f"segment_{reduce}_csr")(src, tensor([0, 3, 4, 4, 6]))
    assert ((sign * values).tolist(), places.tolist()) == ([-3, LOWEST, 0, inf], [1, 6, 6, 4])


def test_masked_terms():
    src, index = tensor([0, -inf, 0, -inf, LOWEST]), tensor([0, 0, 0, 1, 2])
    assert_close(ts.scatter_softmax(src, index), tensor([0.5, 0, 0.5, nan, nan]), equal_nan=True)
    src[0] = nan
    assert ts.scatter_logsumexp(src, index).tolist() == [0, 0, LOWEST]


def test_types():
    src, index, indptr = (
        tensor([-3, -4, 9], dtype=torch.int32),
        tensor([0, 0, 1]),
        tensor([0, 2, 3]),
    )
    assert_close(ts.scatter_mean(src, index), src.new_tensor([-4, 9]))
    assert_close(ts.segment_mean_coo(src, index), src.new_tensor([-3, 9]))
    assert_close(ts.segment_mean_csr(src, indptr), src.new_tensor([-3, 9]))
    assert_close(ts.scatter_mul(src, index), src.new_tensor([12, 9]))
    assert_close(ts.scatter_sum(src > 0, index), tensor([False, True]))
    ones, zeros = torch.ones(1000, dtype=torch.bfloat16), torch.zeros(1000, dtype=torch.int64)
    with torch.autocast("cpu"):
        assert_close(ts.segment_sum_coo(ones, zeros), 1000 * ones[:1])
        assert_close(ts.segment_sum_coo(ones, zeros, 0 * ones[:1]), 1000 * ones[:1])
        assert_close(ts.scatter_mean(ones, zeros), ones[:1])


@pytest.mark.parametrize(
    "name, expected",
    [
        ("scatter_sum", [11, 3, 4]),
        ("scatter_mul", [36, 3, 3]),
        ("scatter_mean", [5.5, 3, 4]),
        ("scatter_min", [2, 3, 1]),
        ("scatter_max", [6, 3, 3]),
        ("scatter_logsumexp", [6.065884, 3, 3.126928]),
        ("segment_sum_coo", [11, 3, 4]),
        ("segment_sum_csr", [8, 0, 1]),
        ("segment_max_csr", [6, 0, 1]),
    ],
)
def test_out(name, expected):
    out, index = torch.full((3,), 3.0), tensor([0, 2, 2, 3] if "csr" in name else [0, 0, 2])
    found = getattr(ts, name)(tensor([2.0, 6, 1]), index, out=out)
    assert (found[0] if isinstance(found, tuple) else found) is out
    assert out.tolist() == pytest.approx(expected)


def test_a_term_must_beat_out():
    src, out = tensor([3.0, 5, LOWEST], requires_grad=True), tensor([3.0, 4, -inf])
    values, places = ts.scatter_max(src, tensor([0, 1, 2]), out=out, dim_size=9)
    assert (values.tolist(), places.tolist()) == ([3, 5, LOWEST], [3, 1, 2])
    assert torch.autograd.grad(values.sum(), src)[0].tolist() == [0, 1, 1]


def test_a_large_sum_joins_out():
    out = torch.ones(2, 4)
    assert ts.scatter_add(torch.ones(10_000, 4), torch.arange(10_000) % 2, 0, out) is out
    assert (out == 5001).all()


def test_a_factor_of_zero_gets_no_gradient():
    src = tensor([0.0, 3, 2, 5], requires_grad=True)
    ts.scatter_mul(src, tensor([0, 0, 1, 1])).sum().backward()
    assert src.grad.tolist() == [0, 0, 5, 2]


@pytest.mark.parametrize("name", ["sum", "mean", "mul", "std", "softmax", "logsumexp"])
def test_second_derivatives(name, either_path):
    src, index = draw((6, 2), (6,), 0)

    def call(src):
        return getattr(ts, f"scatter_{name}")(src, index // 2, 0)

    assert gradgradcheck(call, src)
    assert gradcheck(call, src, check_forward_ad=name != "mul")


@pytest.mark.parametrize("name", ["sum", "mean", "softmax", "log_softmax"])
def test_a_result_may_be_changed_in_place(name, either_path):
    src, index = draw((6, 2), (6,), 0)
    call = getattr(ts, f"scatter_{name}")
    assert_alike(call(src, index, 0).mul_(2), call(src, index, 0) * 2, src)


def test_no_terms():
    src, none = torch.zeros(0, 2, requires_grad=True), torch.zeros(0, dtype=torch.int64)
    for reduce in "sum", "mean", "max":
        assert ts.scatter(src, none, 0, reduce=reduce).shape == (0, 2)
        assert ts.segment_csr(src, none, reduce=reduce).shape == (0, 2)
        found = ts.segment_coo(src, none, dim_size=tensor(1), reduce=reduce)
        assert found.tolist() == [[0, 0]]
        found.sum().backward()
    assert ts.scatter_softmax(src, none, 0).shape == ts.gather_csr(src, none).shape == (0, 2)


def test_bad_input(either_path):
    src, index = torch.ones(2, 3, 2, requires_grad=True), tensor([[0, 2, 1], [0, 0, 1]])
    for reduce, bad in itertools.product(["sum", "mean", "mul", "max"], [index, -index]):
        with pytest.raises(RuntimeError, match="out of"):  # and not added to the next batch item
            ts.scatter(src, bad, 1, dim_size=2, reduce=reduce)
    for indptr in [0, 4], [0, 2, 1, 3], [-1, 3]:
        for given in [indptr], [indptr, indptr], indptr:
            with pytest.raises(RuntimeError, match=r"out of|decrease|less"):
                ts.segment_csr(src[0] if given is indptr else src, tensor(given))
    with pytest.raises(RuntimeError, match="out has shape"):
        ts.segment_csr(src, tensor([0, 2]), torch.ones(2, 3, 2))
    with pytest.raises(RuntimeError, match="type"):
        ts.scatter_max(src, index, 1, torch.ones(2, 3, 2).double())
    with pytest.raises(RuntimeError, match="size"):
        ts.scatter_max(src, tensor([0, 0, 0, 0]), 0)
    with pytest.raises(IndexError, match="dim is 3"):
        ts.scatter(src, index, 3)
    with pytest.raises(ValueError, match="not mul"):
        ts.segment_coo(src, index, reduce="mul")
    with pytest.raises(ValueError, match="floating"):
        ts.scatter_softmax(index, index)


def model(src: torch.Tensor, index: torch.Tensor, indptr: torch.Tensor):
    shares = ts.scatter_softmax(src, index, 0, 3)
    return [
        ts.scatter(src * shares, index, 0, dim_size=3, reduce="mean"),
        ts.scatter_max(src, index, 0, dim_size=3)[0],
        ts.scatter_mul(src, index, 0, dim_size=3),
        ts.scatter_std(src, index, 0, dim_size=3),
        ts.scatter_logsumexp(src, index, 0, dim_size=3),
        ts.scatter_add(src, index, 0, src.new_ones(3, 2)),
        ts.gather_coo(ts.segment_csr(src, indptr, reduce="min"), index),
    ]


def reloaded_script(function):
    stored = io.BytesIO()
    torch.jit.save(torch.jit.script(function), stored)
    return torch.jit.load(io.BytesIO(stored.getvalue()))


@pytest.mark.parametrize("compiler", ["torch.compile", "TorchScript"])
def test_compiled(compiler):
    import tensift.torch  # noqa: F401 (it hides the rest of tensift from the compiler)

    if compiler == "torch.compile":
        compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    elif hasattr(torch.jit, "script"):
        compiled = reloaded_script(model)
    else:
        pytest.skip("this PyTorch has no TorchScript")
    src, index = draw((6, 2), (6,), 0)
    arguments = src, index, tensor([0, 2, 2, 6])
    assert_alike(torch.cat(compiled(*arguments)), torch.cat(model(*arguments)), src)


def test_a_trace_of_sums_holds_only_pytorchs_operators():
    src, index = torch.ones(5000, 4), torch.arange(5000) % 3
    graph = make_fx(lambda src: ts.scatter_mean(src, index, 0, dim_size=3))(src)
    assert "scatter_add" in graph.code and "tensift" not in graph.code
    assert (graph(2 * src) == 2).all()


def test_negative_zeros_sum_to_zero():
    src, index = -torch.zeros(4, 3), torch.tensor([0, 0, 1, 1])
    for reduce in ("sum", "mean"):
        assert not ts.scatter(src, index, 0, reduce=reduce).signbit().any()
        assert not ts.segment_csr(src, torch.tensor([0, 2, 4]), reduce=reduce).signbit().any()


def test_src_may_change_after_its_deviation_is_taken():
    def scaled(leaf):
        src, index = leaf * 1, torch.tensor([0, 1, 0, 1, 1])
        src /= ts.scatter_std(src, index, 0)[index]
        return src

    leaf = torch.arange(10.0).double().view(5, 2).square().requires_grad_()
    assert torch.autograd.gradcheck(scaled, leaf) and torch.autograd.gradgradcheck(scaled, leaf)


def test_the_patch_lends_the_name(tmp_path, monkeypatch):
    (tmp_path / "torch_scatter.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    import torch_scatter as installed

    path = sys.path.copy()
    with tensift.patch():
        assert __import__("torch_scatter") is installed
    with tensift.patch("torch_scatter"):
        import torch_scatter.composite.softmax
        from torch_scatter.segment_csr import segment_csr
        from torch_scatter.utils import broadcast as lent

        assert (torch_scatter, lent, segment_csr) == (ts, broadcast, ts.segment_csr)
        assert callable(ts.segment_csr) and callable(ts.scatter)  # and not their modules
    assert sys.modules.pop("torch_scatter") is installed
    assert "torch_scatter.utils" not in sys.modules and sys.path == path


def test_a_script_and_its_spawned_worker_import_the_name(tmp_path):
    script = tmp_path / "train.py"
    script.write_text("""
import importlib.util, multiprocessing, os, sys
assert importlib.util.find_spec("torch_scatter") and sys.path[0] == os.path.dirname(__file__)
def work():
    import torch, torch_scatter
    print(torch_scatter.__version__, torch_scatter.scatter_add(torch.ones(2), torch.tensor([1, 1])))
if __name__ == "__main__":
    multiprocessing.get_context("spawn").Process(target=work).start()
""")
    command = [sys.executable, "-m", "tensift", "--patch", "torch_scatter", script.resolve()]
    assert subprocess.check_output(command, text=True) == "2.1.2 tensor([0., 2.])\n"
