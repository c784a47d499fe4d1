"""The functions under jax.jit and jax.vmap, which must give the bits of an eager call on NumPy."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from compare import assert_same
from jax_calls import CALLS, NAMES, calls

import tensift
import tensift.jax

jax.config.update("jax_platforms", "cpu")

EXACT_SIZE_ONLY = {"unique_all", "unique_counts", "unique_inverse", "unique_values"}


def in_numpy(results):
    return jax.tree.map(np.asarray, results)


def test_every_function_has_a_call():
    public = set(tensift._core.kernels) & set(tensift.__all__)
    assert {call.function for call in CALLS} == public - EXACT_SIZE_ONLY


@pytest.mark.parametrize("place", range(len(CALLS)), ids=NAMES)
def test_jit_and_vmap(place):
    """Each array is mapped alone, and then all are, in one program."""
    call, items = CALLS[place], [calls(seed)[place].arrays for seed in (1, 2, 3)]
    batch = {name: np.stack([item[name] for item in items], -1) for name in call.arrays}
    choices = [[name] for name in batch] + [list(batch)]

    def program(arrays, batch):
        mapped = [jax.vmap(call, -1)({name: batch[name] for name in names}) for names in choices]
        return call(arrays), mapped

    with jax.enable_x64():
        lowered = jax.jit(program).lower(call.arrays, batch)
        plain, mapped = in_numpy(lowered.compile()(call.arrays, batch))
    assert "callback" not in lowered.as_text()
    assert lowered.as_text().count("custom_call @tensift") == 1 + len(choices)
    assert_same(plain, call({}))
    for names, results in zip(choices, mapped, strict=True):
        expected = [call({name: item[name] for name in names}) for item in items]
        assert_same(results, tuple(map(np.stack, zip(*expected, strict=True))))


@pytest.mark.parametrize("axis", [0, 1])
def test_nested_vmap(axis):
    tables, indices = np.arange(18, dtype="f").reshape(2, 3, 3), np.int32([[2], [0], [1], [2]])

    def gather(table, at):
        return tensift.gather(table, at, axis)

    every_pair = jax.vmap(jax.vmap(gather, (None, 0)), (0, None))(tables, indices)
    assert every_pair.tolist() == [[gather(t, at).tolist() for at in indices] for t in tables]
    assert jax.vmap(gather, (0, None))(tables[:0], indices[0]).size == 0


def test_every_type_that_xla_and_tensift_share():
    types = [np.dtype(code) for code in "?bhilBHILefdFD"] + [jnp.bfloat16]
    small = "e3m4 e4m3 e4m3b11fnuz e4m3fn e4m3fnuz e5m2 e5m2fnuz e8m0fnu"
    types += [getattr(jnp, f"float8_{name}") for name in small.split()]
    arrays = [np.array([4, 2, 1]).astype(dtype) for dtype in types]

    def program(arrays):  # the fill shows that the type was understood
        return tuple(tensift.gather(x, [2, 7], out_of_range="skip", fill=1) for x in arrays)

    with jax.enable_x64():
        assert_same(in_numpy(jax.jit(program)(arrays)), program(arrays))
    with pytest.raises(TypeError, match="gather: data has type int4, which a call on tracers"):
        jax.jit(program)([jnp.zeros(3, jnp.int4)])


def test_subnormals_count_though_xla_flushes_them():
    tiny = np.float32([1e-45, 0, 1e-45])
    count, sums = jax.jit(
        lambda x: (tensift.count_nonzero(x), tensift.segment_reduce(x, offsets=[0, 3]))
    )(tiny)
    assert count == 2
    assert_same(np.asarray(sums), tiny[:1] * 2)


def test_without_x64():
    def program(x):
        return *tensift.unique(x, return_inverse=True, size=3), *tensift.compress(x, x, size=1)

    results = jax.jit(program)(jnp.array([5, 2, 5]))
    assert [result.tolist() for result in results] == [[2, 5, -1], [1, 0, 1], 2, [5], 3]
    assert {result.dtype for result in results} == {np.dtype("int32")}


def test_lists_and_numpy_arrays_beside_tracers():
    def program(at, x):
        return (
            tensift.gather(np.array([0.5, 1.5, 2.5]), at),
            tensift.take([[1, 2], [3, 4]], at),
            tensift.scatter(x, [0, 0], 2, reduce="add"),
            tensift.isin(at, [2, 2**40, 0.5]),
            tensift.unique_with_pad([7, 7, 3], at[0])[0],
            tensift.top_k(x, np.int8(1)).indices,
        )

    results = jax.jit(program)(jnp.array([2, 0]), jnp.array([1, 3], jnp.float16))
    expected = [[2.5, 0.5], [3, 1], [5, 3], [True, False], [7, 3, 2], [1]]
    assert [result.tolist() for result in results] == expected


def test_keys_of_64_bits_compare_exactly_without_x64():
    def program(x):
        return tensift.index_of(x, np.array([0.1, 0.5])), tensift.index_of(x > 9, [2**32, 7, 0])

    assert [y.tolist() for y in jax.jit(program)(jnp.array([0.1, 0.5]))] == [[-1, 1], [2, 2]]


def test_scatter_leaves_its_base_to_other_uses():
    def program(x):
        return tensift.scatter(x, [2, 0, 1], x), tensift.scatter(x, [0], 9), x + 1

    x = jnp.array([1, 2, 3])
    assert [y.tolist() for y in jax.jit(program)(x)] == [[2, 3, 1], [9, 2, 3], [2, 3, 4]]
    assert x.tolist() == [1, 2, 3]
    itself = jax.jit(lambda x: tensift.scatter(x, [2, 0, 1], x), donate_argnums=0)
    assert itself(x).tolist() == [2, 3, 1]
    made = jax.jit(lambda x: tensift.scatter(y := x - 1, y, y[::-1]))
    assert made(jnp.array([3, 1, 2])).tolist() == [0, 2, 1]


def test_scatter_writes_to_a_donated_base():
    base = jnp.zeros(1000)
    address = base.unsafe_buffer_pointer()
    result = jax.jit(lambda base: tensift.scatter(base, [3], 1), donate_argnums=0)(base)
    assert (result.unsafe_buffer_pointer(), result.sum(), result[3]) == (address, 1, 1)


@pytest.mark.parametrize(
    ("program", "error", "message"),
    [
        (tensift.nonzero, ValueError, "nonzero: the result's length depends .*; give size="),
        (tensift.unique_all, ValueError, "unique_all: .*; call unique, and give size="),
        (lambda x: tensift.unique(x, size=x[0]), TypeError, "unique: size is traced, but must"),
        (lambda x: tensift.gather([1], [0], fill=x[0]), TypeError, "gather: fill is traced"),
        (lambda x: tensift.gather(x, [x[0]]), TypeError, "gather: indices is a list of tracers"),
        (lambda x: tensift.scatter(x, x, x, inplace=True), ValueError, "scatter: inplace is ref"),
        (lambda x: tensift.gather(x, x, out=x), ValueError, "gather: out is refused"),
        (lambda x: tensift.gather(x, x * 0.5), TypeError, "gather: indices has type float32"),
        (lambda x: tensift.take(np.array(["a"]), x), TypeError, "take: x has type <U1, which"),
        (lambda x: tensift.KeyTable(np.int32([1])).lookup(x), TypeError, ".*KeyTable"),
        (lambda x: tensift.KeyTable(x), TypeError, ".*KeyTable"),
        (lambda x: tensift.top_k(x, 4), ValueError, "top_k: k is 4"),
        (lambda x: tensift.nonzero(x, size=1, index_dtype="int64"), ValueError, "nonzero: .*x64"),
        (lambda x: tensift.gather(x, [2**32]), ValueError, "gather: indices holds .*x64"),
        (lambda x: tensift.isin(np.array([0.1]), x * 0.1), ValueError, "isin: x holds .*x64"),
        (lambda x: tensift.isin(x * 1j, x), TypeError, "isin: keys has type int32, but on tracers"),
    ],
)
def test_refused_while_tracing(program, error, message):
    with pytest.raises(error, match=f"^{message}"):
        jax.eval_shape(program, np.int32([0, 1, 2]))


def test_numpys_doubles_are_narrowed_to_match_a_tracer():
    sums = jax.jit(lambda w: tensift.segment_reduce(np.ones(3), [0, 1, 0], 2, weights=w))
    assert sums(jnp.array([1.0, 2.0, 4.0])).tolist() == [5, 2]
    write = jax.jit(lambda base: tensift.scatter(base, [1], np.array([0.1])))
    assert write(jnp.zeros(2)).tolist() == [0, np.float32(0.1)]


@pytest.mark.pytorch
def test_a_tracer_cannot_enter_pytorchs_autograd():
    import torch

    x = torch.ones(3, requires_grad=True)
    with pytest.raises(TypeError, match=r"^gather: indices .* traced by another framework"):
        jax.jit(lambda i: tensift.gather(x, i))(jnp.arange(2))


def test_error_in_the_data_is_jaxs_runtime_error():
    program = jax.jit(tensift.take)
    message = "OUT_OF_RANGE: tensift: take: indices has 3 at position 1, which is out of range"
    with pytest.raises(jax.errors.JaxRuntimeError, match=message):
        program(jnp.arange(3), jnp.array([0, 3])).block_until_ready()
    assert program(jnp.arange(3), jnp.array([0, -1])).tolist() == [0, 2]


def test_a_plan_holds_no_address():
    """It outlives the call's objects, and is part of the key in JAX's cache of programs."""
    x, at = np.zeros(2, complex), np.int32([0])
    plans = [
        tensift._core.xla_plan("gather", True, None, data=x, indices=at, fill=complex(1, 2))[0],
        tensift._core.xla_plan("count_nonzero", True, None, x=x[None], axis=(0, 1))[0],
    ]
    assert np.complex128(1 + 2j).tobytes() in plans[0]
    with ThreadPoolExecutor(1) as other_stack:
        again = other_stack.submit(
            tensift._core.xla_plan, "count_nonzero", True, None, x=x[None], axis=(0, 1)
        )
    assert again.result()[0] == plans[1]


def test_a_plan_of_another_version_is_refused():
    plan, _ = tensift._core.xla_plan("count_nonzero", False, None, x=np.ones(2, "f"))
    other = plan.replace(tensift.__version__.encode(), b"9" * len(tensift.__version__))
    call = jax.ffi.ffi_call("tensift", jax.ShapeDtypeStruct((), "int32"))
    assert call(jnp.ones(2), plan=np.frombuffer(plan, np.int64)) == 2
    for faulty in other, plan[:-8]:
        with pytest.raises(jax.errors.JaxRuntimeError, match="trace the program again"):
            call(jnp.ones(2), plan=np.frombuffer(faulty, np.int64)).block_until_ready()


def test_benchmark_checks_its_results(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from bench import jax_jit

    row = next(jax_jit.rows(100))
    assert len(jax_jit.race(row, 0)) == 2
    with pytest.raises(SystemExit, match="disagree"):
        jax_jit.race(row._replace(ours=lambda x: row.ours(x + 1)), 0)


def test_many_threads_at_once():
    program = jax.jit(lambda x: tensift.unique(x, size=100)[0])
    arrays = [np.random.default_rng(seed).integers(0, 99_999, 100_000, "i") for seed in range(8)]
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(lambda x: np.asarray(program(x)), arrays))
    assert_same(tuple(results), tuple(np.unique(x)[:100] for x in arrays))


ON_TWO_DEVICES = """import jax, tensift
jax.config.update("jax_num_cpu_devices", 2)
whole, split = jax.sharding.PartitionSpec(), jax.sharding.PartitionSpec("d")
mesh = jax.sharding.Mesh(jax.devices("cpu"), "d")
gather = jax.shard_map(tensift.gather, mesh=mesh, in_specs=(whole, split), out_specs=split)
loss = lambda table: gather(table, jax.numpy.array([0, 1, 1, 3])).sum()
print(jax.jit(jax.grad(loss))(jax.numpy.ones(4)))"""


def test_shard_map_sums_a_shared_gradient_and_a_tracer_needs_no_import():
    printed = subprocess.check_output([sys.executable, "-c", ON_TWO_DEVICES], text=True)
    assert printed == "[1. 2. 0. 1.]\n"


ON_AN_EXPLICIT_AXIS = """import jax, tensift
jax.config.update("jax_num_cpu_devices", 2)
jax.set_mesh(jax.make_mesh((2,), ("d",), axis_types=(jax.sharding.AxisType.Explicit,)))
x, at = (jax.device_put(jax.numpy.array(v), jax.P("d")) for v in ([1.0, 2, 3, 4], [0, 1, 1, 3]))
for call in (
    lambda x, at: tensift.gather(x, at),
    lambda x, at: tensift.segment_reduce(x, at, 4, weights=x),
    lambda x, at: tensift.scatter(x, at, x, reduce="max"),
):
    gradient = jax.grad(lambda x, at: call(x, at).sum())
    assert jax.jit(gradient)(x, at).sharding == x.sharding
    print(jax.jit(gradient)(x, at))"""


def test_gradients_of_data_that_is_sharded_on_an_explicit_axis():
    printed = subprocess.check_output([sys.executable, "-c", ON_AN_EXPLICIT_AXIS], text=True)
    assert printed == "[1. 2. 0. 1.]\n[2. 4. 6. 8.]\n[1. 0. 2. 1.]\n"


@pytest.mark.parametrize("x", [[1.0, 1 + 2**-40], np.array([1.0, 1 + 2**-40])])
def test_narrowing_merges_no_values(x):
    for program in (
        lambda at: tensift.unique(x, where=at >= 0, size=2),
        lambda at: tensift.unique_segments(x, at, size=2),
        lambda at: tensift.unique_with_pad(x, at[0].astype(float)),
    ):
        with pytest.raises(ValueError, match="do not fit 32 bits"):
            jax.jit(program)(jnp.array([0, 2]))


@pytest.mark.parametrize(("dtype", "one"), [("float32", 1), (jnp.bfloat16, 1.0), ("uint8", 1)])
def test_a_traced_python_number_takes_the_type_of_the_data(dtype, one):
    def program(x, number):
        return tensift.scatter(x, [1, 1], number, reduce="sum"), tensift.unique_with_pad(x, number)[
            0
        ]

    results = jax.jit(program)(jnp.full(2, 5, dtype), one)
    assert [(y.dtype, y.tolist()) for y in results] == [(dtype, [5, 7]), (dtype, [5, 1])]
    with pytest.raises(TypeError, match="updates"):
        jax.jit(program)(jnp.ones(2, int), 0.5)
