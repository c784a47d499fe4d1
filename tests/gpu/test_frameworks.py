"""PyTorch, CuPy and JAX on a GPU against NumPy on the CPU: large inputs, streams and graphs."""

import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
import torch
from arrays import assert_same, jax_device, soon

import tensift
from bench.gpu import workloads
from bench.gpu.rows import Draw

ID_COUNT = 500


@pytest.mark.parametrize("name", [name for name, row in workloads.ROWS.items() if not row.tracked])
def test_workloads_match_the_cpu(device, name):
    row = workloads.ROWS[name]
    inputs = row.draw(Draw(device.name, 1 / 16 if device.name == "cuda" else 1 / 500))
    if row.kind in ("scatter_add", "bags", "bags_by_ids", "edge_dots", "pool"):
        # Sums of whole numbers would hide their order.
        for x in inputs[:2]:
            x *= torch.rand_like(x) if x.is_floating_point() else 1
    on_host = [x.cpu() if isinstance(x, torch.Tensor) else x for x in inputs]
    actual, expected = (workloads.call(row, given)() for given in (inputs, on_host))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_device=False)


def batch(seed):
    rng = np.random.default_rng(seed)
    scores = rng.random(20_000, np.float32)
    return rng.integers(0, ID_COUNT, len(scores)), scores, rng.random((ID_COUNT, 8), np.float32)


def step(ids, scores, table):
    """Select, dedupe, gather and scatter, with no wait."""
    kept, _, total = tensift.cond_take(ids, scores, "gt", 0.9, size=3000, fill=-1)
    values, inverse, _ = tensift.unique(kept, return_inverse=True, where=kept >= 0, size=ID_COUNT)
    rows = tensift.gather(table, kept, out_of_range="skip")
    sums = tensift.scatter(table, inverse, rows, reduce="add", out_of_range="skip")
    return total, values, sums


@pytest.mark.torch_graph
def test_graph_replays_with_changed_data(device):
    inputs = device.tensors(batch(0))
    replay = device.graphed(lambda: step(*inputs))
    for seed in 1, 2:
        for tensor, fresh in zip(inputs, device.tensors(batch(seed)), strict=True):
            tensor.copy_(fresh)
        assert_same(replay(), step(*batch(seed)))


def route(table, ids, scores, rows):
    """Number ids, pick each one's best experts, group by those and combine, with no wait."""
    numbers = table.insert(ids)
    gates, experts = tensift.top_k(tensift.gather(rows, numbers, out_of_range="skip"), 2)
    order, offsets = tensift.group_by(experts.reshape(-1), 8, out_of_range="skip")
    options = {"indices": numbers, "weights": scores, "out_of_range": "skip"}
    sums = tensift.segment_reduce(rows, experts[:, 0], 8, **options)
    best = tensift.segment_reduce(
        gates.reshape(-1),
        offsets=offsets,
        indices=order,
        reduce="max",
        return_positions=True,
        out_of_range="skip",
    )
    return numbers, table.lookup(ids + 1), order, sums, *best


@pytest.mark.torch_graph
def test_graph_of_a_table_and_segments_replays_with_changed_data(device):
    inputs = device.tensors(batch(0))
    table = tensift.KeyTable(inputs[0][:0], capacity=2 * ID_COUNT)
    on_host = tensift.KeyTable(batch(0)[0], capacity=2 * ID_COUNT)
    replay = device.graphed(lambda: route(table, *inputs))
    replay()
    for seed in 1, 2:
        ids, scores, rows = batch(seed)
        ids += seed * 300
        for tensor, fresh in zip(inputs, device.tensors((ids, scores, rows)), strict=True):
            tensor.copy_(fresh)
        assert_same(replay(), route(on_host, ids, scores, rows))
    assert_same(table.keys(), on_host.keys())


@pytest.mark.torch_graph
def test_graph_of_a_plans_calls_replays_with_changed_data(device):
    def attend(plan, scores, table):
        shares = tensift.segment_softmax(scores, plan=plan)
        spread = tensift.segment_reduce(table, plan=plan, reduce="std", skip_nan=True)
        return tensift.segment_reduce(table, weights=shares, plan=plan), spread

    def plan_of(ids):
        return tensift.SegmentPlan(ids % 7, indices=ids, num_rows=ID_COUNT)

    ids, *inputs = device.tensors(batch(0))
    plan = plan_of(ids)
    replay = device.graphed(lambda: attend(plan, *inputs))
    for tensor, fresh in zip(inputs, device.tensors(batch(1)[1:]), strict=True):
        tensor.copy_(fresh)
    assert_same(replay(), attend(plan_of(batch(0)[0]), *batch(1)[1:]))


@pytest.mark.parametrize("reduce", ["add", "mean", "max"])
def test_gradients_of_segments_match_the_cpu(device, reduce):
    ids, scores, table = batch(0)

    def gradients(ids, scores, table):
        leaves = scores.requires_grad_(), table.requires_grad_()
        result = tensift.segment_reduce(
            table, ids % 7, 7, indices=ids, weights=scores, reduce=reduce
        )
        return torch.autograd.grad(tensift.top_k(result, 3).values.square().sum(), leaves)

    expected = gradients(*map(torch.tensor, (ids, scores, table)))
    for got, wanted in zip(gradients(*device.tensors((ids, scores, table))), expected, strict=True):
        assert wanted.any()
        torch.testing.assert_close(got.cpu(), wanted)


def test_a_table_orders_work_from_two_streams(device):
    first, second = device.tensors((batch(0)[0], batch(1)[0] + 300))
    table = tensift.KeyTable(first[:0], capacity=2 * ID_COUNT)
    table.lookup(table.insert(first[:1]))  # loads the kernels
    with device.busy_side_stream():
        table.insert(first)
        with device.default_stream():
            ids = table.insert(second)
    assert_same(ids, tensift.KeyTable(batch(0)[0]).insert(batch(1)[0] + 300))


@pytest.mark.parametrize("framework", ["torch", "cupy"])
def test_work_goes_to_the_current_stream(device, framework):
    adopt = device.xp.from_dlpack if framework == "cupy" else lambda x: x
    inputs, fresh = ([adopt(x) for x in device.tensors(batch(seed))] for seed in (0, 1))
    step(*inputs)  # loading kernels may wait for the device, which would hide a wrong stream
    with device.busy_side_stream():
        for array, contents in zip(inputs, fresh, strict=True):
            array[...] = contents
        results = step(*inputs)
        exact = tensift.unique(inputs[0], order="first")
    assert {type(result) for result in (*results, exact)} == {type(inputs[0])}
    assert_same(results, step(*batch(1)))
    assert_same(exact, tensift.unique(batch(1)[0], order="first"))


def converter(device, framework):
    """Copies a NumPy array into memory from that framework's own allocator."""
    if framework == "jax":
        place = jax_device(device)
        return lambda x: jax.device_put(x.copy(), place).block_until_ready()
    return device.xp.array if framework == "cupy" else lambda x: device.tensors((x,))[0]


@pytest.mark.parametrize(
    ("data_kind", "index_kind", "requires_grad"),
    [
        *(("torch", other, tracked) for other in ("cupy", "jax") for tracked in (False, True)),
        *(("cupy", other, False) for other in ("torch", "jax")),
        *(("jax", other, False) for other in ("torch", "cupy")),
    ],
)
def test_temporary_operands_outlive_the_call(device, data_kind, index_kind, requires_grad):
    ids, _, table = batch(0)
    ids = ids.astype(np.int32)
    data, as_indices = converter(device, data_kind)(table), converter(device, index_kind)
    if requires_grad:
        data.requires_grad_()
    tensift.gather(data, as_indices(ids), out_of_range="skip")  # loads the kernels
    temporaries = [as_indices(ids)]
    with ThreadPoolExecutor(1) as default_stream, device.busy_side_stream():
        rows = tensift.gather(data, temporaries.pop(), out_of_range="skip")
        # Were the indices free, one of these would take their memory before the gather starts.
        temporaries += default_stream.map(as_indices, [np.zeros_like(ids)] * 4)
    assert_same(rows.detach() if requires_grad else rows, table[ids])


def test_a_foreign_operand_is_freed_with_no_further_call(device):
    [data], indices = device.tensors((np.arange(3),)), device.xp.array([2, 0])
    memory = weakref.ref(indices)
    assert_same(tensift.gather(data, indices, out_of_range="skip"), np.array([2, 0]))
    del indices
    assert soon(lambda: memory() is None)


def test_jax_results_are_ready_when_returned(device):
    place = jax_device(device)
    ids = np.random.default_rng(0).integers(0, 10**6, 10**6, np.int32)
    results = tensift.unique(jax.device_put(ids, place), return_inverse=True, size=len(ids))
    expected = tensift.unique(ids, return_inverse=True, size=len(ids), index_dtype="int32")
    for got, wanted in zip(results, expected, strict=True):
        assert got.device == place
        np.testing.assert_array_equal(np.asarray(got), wanted, strict=True)


def test_a_fault_in_segments_names_its_argument(device):
    data, at, offsets = device.tensors((np.ones(3), np.array([0, 9, 1]), np.array([0, 2, 1])))
    with pytest.raises(IndexError, match=r"indices.*position 1"):
        tensift.segment_reduce(data, offsets=offsets[:2], num_segments=1, indices=at)
    with pytest.raises(ValueError, match=r"offsets.*position 2"):
        tensift.segment_reduce(data, offsets=offsets, indices=at)


def test_bad_index_leaves_the_target_and_the_device_intact(device):
    base, at, updates = device.tensors((np.zeros(4), np.array([1, 2**40]), np.ones(2)))
    with pytest.raises(IndexError, match="position 1"):
        tensift.scatter(base, at, updates, inplace=True)
    assert_same(base, np.zeros(4))
    assert_same(tensift.scatter(base, at, updates, out_of_range="skip"), np.eye(4)[1])


@pytest.mark.parametrize("count", [4096, 2**20 + 1], ids=["made in C", "made by new_empty"])
def test_plain_tensors_run_no_python_code_and_get_ordinary_results(device, count):
    ids, events = torch.arange(count, device=device.name), []
    tensift.unique(ids)
    sys.setprofile(lambda frame, event, _: events.append(event))
    values = tensift.unique(ids)  # it takes scratch too
    sys.setprofile(None)
    assert "call" not in events
    assert values.device == ids.device
    assert torch.equal(values.resize_(2 * count)[:count], ids)
