"""A patched PyTorch operator cannot be told from the original."""

import sys
import threading
from functools import partial

import numpy as np
import pytest
import torch
from patched import (
    compare,
    draw_indices,
    draw_layout,
    draw_numbers,
    draw_shape,
    drawn,
    outcome,
    pick,
)
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

import tensift
from tensift._patch import torch_hooks

pytestmark = pytest.mark.pytorch

TYPES = [torch.float32, torch.float64, torch.int64] * 3 + [
    torch.bool,
    torch.uint8,
    torch.int16,
    torch.int32,
    torch.float16,
    torch.bfloat16,
    torch.uint16,
    torch.complex64,
]


def laid_out(random, values):
    strides, _ = draw_layout(random, values.shape)
    return torch.empty_strided(values.shape, strides, dtype=values.dtype).copy_(values)


def draw_tensor(random, shape, dtype):
    values = torch.tensor(draw_numbers(random, shape))
    if not dtype.is_floating_point:
        values = values.nan_to_num(0, 9, -9).long()
    return laid_out(random, values.to(dtype))


def draw_any(random):
    return draw_tensor(random, draw_shape(random), pick(random, *TYPES))


def draw_like(random, x, shape):
    """Mostly of that type and shape."""
    shape = pick(random, *[shape] * 12, shape[1:], (1, *shape), tuple(n + 1 for n in shape))
    return draw_tensor(random, shape, pick(random, *[x.dtype] * 12, torch.int32))


def draw_index(random, shape, length):
    dtype = pick(random, *[torch.int64] * 8, torch.int32, torch.int32, torch.int16)
    return laid_out(random, torch.tensor(draw_indices(random, shape, length)).to(dtype))


def draw_dim(random, x):
    """The dimension, and its length."""
    dim = int(pick(random, *list(range(-x.dim(), x.dim())) * 8, x.dim()))
    return dim, x.shape[dim] if dim < x.dim() else 1


def with_length(x, dim, length):
    return tuple(length if axis == dim % x.dim() else n for axis, n in enumerate(x.shape))


def draw_elements(random, x, dim, length):
    """An index for gather or scatter, at times one that is expanded over whole slices."""
    shape = with_length(x, dim, pick(random, 1, 4, 20))
    if random.integers(3):
        return draw_index(random, tuple(n - pick(random, 0, 0, n // 2) for n in shape), length)
    along = [n if axis == dim % x.dim() else 1 for axis, n in enumerate(shape)]
    return draw_index(random, along, length).expand(shape)


def draw_subscript(random, x):
    axis = int(random.integers(max(x.dim(), 1)))
    lengths = x.shape[axis : axis + pick(random, 1, 1, 2)]
    shape = draw_shape(random)[:2]
    mask = laid_out(random, torch.tensor(random.random(lengths) < pick(random, 0, 0.5, 0.5)))
    parts = pick(random, [mask], *[[draw_index(random, shape, n) for n in lengths]] * 2)
    return (*[slice(None)] * axis, *parts)


def draw_indexing(random):
    x = draw_any(random)
    return torch.Tensor.__getitem__, x, draw_subscript(random, x)


def draw_index_put(random):
    x = draw_any(random)
    subscript = draw_subscript(random, x)
    try:
        shape = x[subscript].shape
    except (IndexError, RuntimeError):
        shape = ()
    indices = [None if isinstance(part, slice) else part for part in subscript]
    values, accumulate = draw_like(random, x, shape), pick(random, True, False)
    if values.dtype in (torch.float32, torch.float64, torch.int64):  # so that each winner shows
        values = values.copy_(torch.arange(values.numel()).view(values.shape))
    if values.dim() > 1 and random.integers(4) == 0:
        values = values.narrow(int(random.integers(values.dim())), 0, min(*values.shape, 1))
    return torch.ops.aten.index_put_, x, indices, values, accumulate


def draw_index_select(random):
    x = draw_any(random)
    dim, length = draw_dim(random, x)
    return torch.index_select, x, dim, draw_index(random, draw_shape(random)[:1], length)


def draw_gather(random):
    x = draw_any(random)
    dim, length = draw_dim(random, x)
    return torch.gather, x, dim, draw_elements(random, x, dim, length)


def either_form(random, name, **options):
    return partial(getattr(torch.Tensor, name + pick(random, "", "_")), **options)


def draw_index_add(random):
    _, x, dim, index = draw_index_select(random)
    source = draw_like(random, x, with_length(x, dim, index.numel()))
    add = either_form(random, "index_add", alpha=pick(random, 1, 1, 1, 1.0, 2))
    return add, x, dim, index, source


def draw_scatter(name, random):
    _, x, dim, index = draw_gather(random)
    reduce = pick(random, "sum", "prod", "mean", "amin", "amax")
    options = {"reduce": reduce, "include_self": pick(random, True, False)}
    function = either_form(random, name, **options if name == "scatter_reduce" else {})
    return function, x, dim, index, draw_like(random, x, index.shape)


def draw_masked_select(random):
    x = draw_any(random)
    shape = pick(random, x.shape, x.shape, x.shape[1:], (2, *x.shape), draw_shape(random))
    return (
        torch.masked_select,
        x,
        draw_tensor(random, shape, pick(random, *[torch.bool] * 5, x.dtype)),
    )


def draw_unique(random):
    x = draw_any(random)
    flags = [pick(random, True, False) for _ in range(3)]
    if random.integers(2):
        return torch._unique2, x, *flags
    return torch.ops.aten.unique_dim, x, draw_dim(random, x)[0], *flags


def draw_isin(random):
    x = draw_any(random)
    keys = draw_tensor(random, draw_shape(random), pick(random, x.dtype, pick(random, *TYPES)))
    options = {
        "invert": pick(random, True, False),
        "assume_unique": pick(random, False, False, True),
    }
    return partial(torch.isin, **options), x, keys


def draw_topk(random):
    """With no ties, with a few, or with many."""
    shape = draw_shape(random)
    values = torch.tensor(random.permutation(np.prod(shape, dtype=int)) - 3.0).reshape(shape)
    values = pick(random, values, values // 2, values // 2, values % 5)
    x = laid_out(random, values.to(pick(random, torch.float32, torch.bfloat16, torch.int32)))
    if x.is_floating_point() and random.integers(3) == 0:
        x[x == 1] = torch.nan
    dim, length = draw_dim(random, x)
    flags = pick(random, True, False), pick(random, True, True, False)
    return torch.topk, x, int(random.integers(length + 2)), dim, *flags


def draw_sort(random):
    x = pick(random, draw_any(random), draw_topk(random)[1])
    options = {"dim": draw_dim(random, x)[0], "descending": pick(random, True, False)}
    options |= pick(random, {}, {"stable": True}, {"stable": False})
    return partial(pick(random, torch.sort, torch.sort, torch.argsort), **options), x


def draw_search(name, random):
    x = draw_any(random)
    dtype = pick(random, x.dtype, x.dtype, pick(random, *TYPES))
    bounds = draw_tensor(random, pick(random, (1,), (9,), (40,), draw_shape(random)), dtype)
    if random.integers(6) and not dtype.is_complex:
        bounds = bounds.sort().values
    options = {"right": pick(random, True, False), "out_int32": pick(random, True, False)}
    if name == "bucketize":
        return partial(torch.bucketize, **options), x, bounds
    options["side"] = pick(random, None, None, "left", "right", "right", "other")
    if random.integers(9) == 0:
        options["sorter"] = torch.zeros(bounds.shape, dtype=torch.int64)
    return partial(torch.searchsorted, **options), bounds, x


def with_gradient(function, table, seed):
    found = function(table.requires_grad_())
    grad = draw_tensor(np.random.default_rng(seed), found.shape, found.dtype)
    return found, torch.autograd.grad(found, table, grad)


def draw_embedding(is_bag, random):
    dtype = pick(random, torch.float32, torch.float32, torch.float64, torch.bfloat16)
    table = draw_tensor(random, (5, pick(random, 1, 3, 18)), dtype)
    by_frequency = pick(random, *[False] * 8, True)
    options = {"scale_grad_by_freq": by_frequency, "padding_idx": pick(random, None, 2)}
    if not is_bag:
        look_up = partial(functional.embedding, draw_index(random, draw_shape(random), 5))
        return with_gradient, partial(look_up, **options), table, random.integers(99)
    # A mean of 0, 1 or 2 terms is exact.
    ends = torch.tensor([0, *random.integers(3, size=6).cumsum()])
    indices = torch.tensor(random.integers(5, size=int(ends[-1])))
    has_last, mode = pick(random, True, False), pick(random, "sum", "sum", "mean", "max")
    options |= {"offsets": ends if has_last else ends[:-1], "include_last_offset": has_last}
    if mode == "sum" and random.integers(2):
        options["per_sample_weights"] = draw_tensor(random, indices.shape, dtype)
    look_up = partial(functional.embedding_bag, indices, mode=mode, **options)
    return with_gradient, look_up, table, random.integers(99)


DRAWS = {
    "sort": draw_sort,
    "searchsorted": partial(draw_search, "searchsorted"),
    "bucketize": partial(draw_search, "bucketize"),
    "topk": draw_topk,
    "embedding_backward": partial(draw_embedding, False),
    "embedding_bag_backward": partial(draw_embedding, True),
    "nonzero": lambda random: (torch.nonzero, draw_any(random)),
    "masked_select": draw_masked_select,
    "unique": draw_unique,
    "isin": draw_isin,
    "index": draw_indexing,
    "index_select": draw_index_select,
    "gather": draw_gather,
    "index_put": draw_index_put,
    "index_add": draw_index_add,
    **{name: partial(draw_scatter, name) for name in ("scatter", "scatter_add", "scatter_reduce")},
}


@pytest.fixture(autouse=True)
def one_thread():
    """On several, PyTorch's winner among duplicate writes changes from run to run."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("name", DRAWS)
def test_generated_calls(name, pytestconfig):
    count = int(200 * pytestconfig.getoption("effort"))
    for make in drawn(DRAWS[name], count * (name in ("searchsorted", "bucketize"))):
        outcome(make)  # their warnings are given only once
    assert compare(drawn(DRAWS[name], count), may_refuse=False).taken[name] > count / 20


@pytest.mark.parametrize(("shape", "dim"), [((2048, 64), 1), ((64, 32, 32), 0), ((2**16,), 0)])
@pytest.mark.parametrize("largest", [True, False])
def test_ties_in_topk_and_their_gradient_are_pytorchs(shape, dim, largest):
    def ranked(x):
        values, indices = x.requires_grad_().topk(8, dim, largest)
        weights = torch.arange(values.numel()).view(values.shape).float()
        return values, indices, *torch.autograd.grad(values, x, weights)

    x = torch.randn(shape, generator=torch.Generator().manual_seed(0)).bfloat16().float()
    x = x.clamp(-3, 3)
    expected = ranked(x.clone())
    with tensift.patch() as calls:
        assert all(map(torch.equal, ranked(x.clone()), expected))
    assert calls.taken["topk"] == (len(shape) > 1)
    with tensift.patch(any_ties=True) as calls:
        values, indices, _ = ranked(x.clone())
    assert calls.taken["topk"] and torch.equal(values, expected[0])
    assert torch.equal(x.gather(dim, indices), values) and not torch.equal(indices, expected[1])


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.int32, torch.uint8])
@pytest.mark.parametrize("shape", [(2**15 - 1,), (2**15,), (2**15, 1), (256, 64), (64, 16, 32)])
def test_ties_in_a_sort_are_pytorchs(shape, dtype, descending):
    """A vector's integers are sorted stably from 2^15. Lines with ties are sorted again."""
    generator = torch.Generator().manual_seed(0)
    x = torch.randint(2**14 if shape[0] < 1000 else 99, shape, generator=generator).to(dtype)
    dim = 1 if shape == (256, 64) else 0
    expected, stable = (x.sort(dim=dim, descending=descending, stable=s) for s in (False, True))
    with tensift.patch(min_size=0) as calls:
        assert all(map(torch.equal, x.sort(dim, descending), expected))
    if shape[0] < 1000 and dtype != torch.uint8:
        assert calls.taken["sort"] and not torch.equal(expected.indices, stable.indices)
    with tensift.patch(min_size=0, any_ties=True):
        assert all(map(torch.equal, x.sort(dim, descending), stable))


def test_dimensions_may_count_from_the_end():
    x, index = torch.ones(1, 64, 4), torch.arange(2**16) % 64
    whole = index.view(1, -1, 1).expand(1, -1, 4)
    with tensift.patch() as calls:
        rows = x.index_select(-2, index) + x.gather(-2, whole)
        sums = x.index_add(-2, index, rows) + x.scatter_add(-2, whole, rows)
    assert set(calls.taken) == {"index_select", "gather", "index_add", "scatter_add"}
    assert torch.equal(sums, torch.full_like(x, 2 + 2 * 2 * 1024))


def test_the_winner_among_duplicate_writes_is_pytorchs():
    def write():
        index, values = torch.tensor([[0, 1], [1, 2]]).T, torch.tensor([[1, 2], [3, 4]]).T
        return torch.zeros(3, dtype=torch.int64).index_put_((index,), values).tolist()

    assert compare([lambda: (write,)]).left["index_put"] and write() == [1, 3, 4]
    with tensift.patch(min_size=0, any_ties=True):
        assert write() == [1, 2, 4]


@pytest.mark.parametrize("autocast_type", [torch.float16, torch.bfloat16])
def test_autocast_raises_what_it_would(autocast_type):
    def under_autocast(function, x):
        with torch.autocast("cpu", autocast_type):
            return function(x)

    functions = [
        lambda x: torch.isin(x, x),
        lambda x: x.view(-1, 2).unique(dim=0),
        lambda x: torch.bucketize(x, x),
        lambda x: x.sort(),
    ]
    tensors = [torch.arange(200).to(dtype) for dtype in (torch.float16, torch.bfloat16)]
    makes = [lambda f=f, x=x: (under_autocast, f, x) for f in functions for x in tensors]
    assert compare(makes).taken["isin"] == 1


@pytest.mark.skipif(not hasattr(torch.Tensor, "has_names"), reason="no named tensors")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_named_tensors_work_once_masked_select_is_excluded():
    x = torch.arange(4.0).refine_names("N")
    with tensift.patch(exclude=["masked_select"]):
        assert x.masked_select(x > 1).tolist() == [2, 3]


def layer(x, index):
    rows = x[index]
    sums = torch.zeros_like(x).index_add_(0, index, rows * rows)
    return sums.gather(1, index[:3].expand(4, 3) % 3).index_select(0, index)


def layer_inputs():
    return torch.arange(12.0).view(4, 3), torch.tensor([3, 0, 3, 1, 3])


def second_gradient(x, index):
    (first,) = torch.autograd.grad(layer(x.requires_grad_(), index).sum(), x, create_graph=True)
    return first, torch.autograd.grad(first.square().sum(), x)


def with_tangent(x, index):
    return torch.func.jvp(partial(layer, index=index), (x,), (x,))


def autocast(x, index):
    with torch.autocast("cpu", torch.bfloat16):
        return layer(x @ torch.eye(3), index)


def write_inference_tensor(x, index):
    with torch.inference_mode():
        made = x[index]
    return made.index_add_(0, index, x[index])


def write_saved_tensor(x, index):
    saved = x.requires_grad_().exp()
    saved.detach().index_add_(0, index, x.detach()[index])
    saved.sum().backward()


def deterministic(x, index):
    torch._C._set_deterministic_algorithms(True)
    try:
        return second_gradient(x, index)
    finally:
        torch._C._set_deterministic_algorithms(False)


def is_still_shared(lazy, index):
    return lazy[index], torch._C._is_cow_tensor(lazy)


SETTINGS = {
    "second gradient": second_gradient,
    "forward mode": with_tangent,
    "vmap": lambda x, index: torch.vmap(layer, (0, None))(torch.stack([x, -x]), index),
    "autocast": autocast,
    "inference": torch.inference_mode()(layer),
    "inference tensor": write_inference_tensor,
    "saved tensor": write_saved_tensor,
    "deterministic": deterministic,
    "resized": lambda x, index: [
        r.resize_(99).zero_() for r in (x[index], x.nonzero(), x.unique())
    ],
    "lazy negative": lambda x, index: layer(torch.complex(x, x).conj().imag, index),
    "overlap": lambda x, index: (x[index], x.index_add_(0, index[:2], x[:2])),
    "expanded target": lambda x, index: x[:1].expand(4, 3).index_put_((index,), x[index] * 0),
    "copy on write": lambda x, index: (x[index], is_still_shared(x._lazy_clone(), index)),
    "no rows kept": lambda x, index: x.view(4, 1, 3)[torch.zeros(4, dtype=torch.bool)],
    "numbers": lambda x, index: (torch.isin(x, 3), torch.isin(3, x), x[index, 0], x[index[0]]),
    "byte mask": lambda x, index: x[(x > 3).byte()],
}


@pytest.mark.parametrize("name", SETTINGS)
def test_settings(name):
    outcome(lambda: (SETTINGS[name], *layer_inputs()))  # some warnings are given only once
    assert compare([lambda: (SETTINGS[name], *layer_inputs())]).taken


def test_tracers_see_the_same_operators():
    def traces():
        return [
            make_fx(layer, tracing_mode=mode)(*layer_inputs()).code for mode in ("real", "fake")
        ]

    expected = traces()
    with tensift.patch(min_size=0):
        assert traces() == expected
    with tensift.patch(min_size=0) as calls:
        make_fx(layer)(*layer_inputs())
    assert calls.left and not calls.taken


def test_compiler_sees_the_same_graphs():
    """At each graph break the operator runs eagerly, with the compiler watching for frames."""

    def program(x, index):
        kept = layer(x, index)[torch.unique(index)].nonzero() + 1
        counts = np.zeros(9)
        np.add.at(counts, np.unique(kept.numpy()), 1)
        return np.isin(counts, counts[:2]) | np.take(counts > 0, np.arange(9))

    def compiled():
        graphs = []
        torch.compiler.reset()
        backend = lambda graph, inputs: graphs.append(graph.code) or graph  # noqa: E731
        return torch.compile(program, backend=backend)(*layer_inputs()).tolist(), graphs

    expected = compiled()
    with tensift.patch(min_size=0) as calls:
        assert compiled() == expected
    assert {"unique", "nonzero", "add.at"} <= set(calls.taken)


def test_subclasses_are_left_and_see_nothing():
    used = []

    class Spy(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            used.append(function)
            return super().__torch_function__(function, types, args, kwargs)

    x, index = layer_inputs()
    keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
    gather = partial(torch.ops.aten.index_select.default.redispatch, keys)
    with tensift.patch(min_size=0) as calls:
        gather(x.as_subclass(Spy), 0, index), gather(x, 0, index.as_subclass(Spy))
    assert calls.left == {"index_select": 2} and not used


def test_results_from_an_inference_tensor_are_no_views():
    with torch.inference_mode():
        x = torch.ones(3, 2)
    with tensift.patch(min_size=0) as calls:
        assert x.nonzero()._base is None
    assert calls.taken


def test_flushed_subnormals_are_left():
    x, array = torch.tensor([1e-40, 1.0]), np.array([1e-40, 1.0], np.float32)
    torch.set_flush_denormal(True)
    try:
        calls = compare([lambda: (torch.nonzero, x), lambda: (np.nonzero, array)])
    finally:
        torch.set_flush_denormal(False)
    assert not calls.taken


@pytest.mark.parametrize("name", ["gather", "index_select", "index", "nonzero", "unique", "sort"])
def test_a_large_call_that_is_left_lets_other_threads_run(name):
    x, index = torch.ones(64, 64, dtype=torch.complex64), torch.zeros(2**16, dtype=torch.int64)
    call = {
        "gather": lambda: x.gather(0, index[:, None].expand(-1, 64)),
        "index_select": lambda: x.index_select(0, index),
        "index": lambda: x[index],
        "nonzero": lambda: x.repeat(64, 1).nonzero(),
        "unique": lambda: (index / index).unique(return_counts=True),
        "sort": lambda: (index / index).sort(),
    }[name]
    frames, finished = set(), threading.Event()

    def watch(caller):
        while not finished.wait(0.0005):
            frames.add(sys._current_frames()[caller].f_code.co_filename)

    # The GIL now changes hands only when it is given up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    watcher = threading.Thread(target=watch, args=[threading.get_ident()])
    watcher.start()
    with tensift.patch(min_size=0) as calls:
        while calls.left[name] < 200 and torch._ops.__file__ not in frames:
            call()
    finished.set()
    watcher.join()
    sys.setswitchinterval(interval)
    assert torch._ops.__file__ in frames


@pytest.mark.skipif(not torch.version.cuda, reason="this PyTorch has no CUDA kernels")
def test_a_gpu_takes_only_what_has_been_timed(monkeypatch):
    def hooked(min_size):
        with tensift.patch(min_size=min_size):
            return {key.split("/")[1] for key in torch.library._impls if key.endswith("/CUDA")}

    config = tensift._core.config()
    monkeypatch.setattr(tensift._core, "config", lambda: config | {"cuda": False})
    others = hooked(None)
    monkeypatch.setattr(tensift._core, "config", lambda: config | {"cuda": True})
    assert hooked(None) - others == {"nonzero", "_unique2"} - others
    assert "index_add" in hooked(0)


def test_each_condition_of_speed_lets_some_call_through():
    """And the calls that it holds back, of the same size, are still right."""

    def program(width):
        x, index = torch.ones(64, width, requires_grad=True), torch.arange(2**19 // width) % 64
        rows, whole = x[index], index[:, None].expand(-1, width)
        results = [
            x.index_select(0, index) + x.gather(0, whole),
            x.index_add(0, index, rows) + x.scatter_add(0, whole, rows) + x.scatter(0, whole, rows),
            x.scatter_reduce(0, whole, rows, "sum"),
            functional.embedding(index, x),
            functional.embedding_bag(index.view(-1, 8), x.double()),
            rows[index > 3],
            (rows.detach() * torch.arange(width)).topk(2).values,
        ]
        total = sum(result.sum() for result in results)
        labels, bounds = whole.flatten(), torch.arange(9)
        places = torch.bucketize(labels, bounds) + torch.searchsorted(bounds, labels)
        distinct = rows[:300].detach().unique(dim=0)
        return *torch.autograd.grad(total, x), distinct, places.sort()

    for width in (1024, 4):
        expected = program(width)
        with tensift.patch() as calls:
            torch.testing.assert_close(program(width), expected, rtol=0, atol=0)
        assert width == 4 or {"gather", "index_add", "scatter_add"} <= set(calls.left)
    conditional = {route.name for route in torch_hooks._ROUTES.values() if route.gains}
    assert conditional <= set(calls.taken)
