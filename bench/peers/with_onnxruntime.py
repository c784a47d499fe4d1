"""ONNX Runtime's idioms: small graphs, on its CPU provider, with its memory arena."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from numpy import ndarray
from onnx import ModelProto, NodeProto, helper
from onnx.helper import make_node
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

from bench.jobs import Idiom
from bench.peers.common import THREADS

Shape = tuple[int, ...]


def model_of(
    nodes: list[NodeProto], feed: dict[str, ndarray], outputs: Iterable[str]
) -> ModelProto:
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "job", inputs, results)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 18)])


def _graph(
    nodes: list[NodeProto],
    outputs: str,
    finish: Callable[..., Any] = lambda *results: results,
    **feed: ndarray,
) -> Iterator[Idiom]:
    """Yields nothing where there is no kernel for the types."""
    model = model_of(nodes, feed, outputs.split())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    except NoKernel:
        return
    name = ", ".join(node.op_type for node in nodes)
    yield Idiom(name, partial(session.run, outputs.split(), feed), finish)


def nonzero(x: ndarray) -> Iterator[Idiom]:
    return _graph([make_node("NonZero", ["x"], ["y"])], "y", x=x)


def take_above(x: ndarray, limit: float) -> Iterator[Idiom]:
    nodes = [
        make_node("Reshape", ["x", "shape"], ["flat"]),
        make_node("Greater", ["flat", "limit"], ["mask"]),
        make_node("NonZero", ["mask"], ["at"]),
        make_node("Gather", ["flat", "at"], ["y"]),
    ]
    feed = {"x": x, "shape": np.array([-1]), "limit": np.array(limit, x.dtype)}
    return _graph(nodes, "y at", lambda values, at: (values[0], at[0]), **feed)


def compress(mask: ndarray, x: ndarray) -> Iterator[Idiom]:
    return _graph([make_node("Compress", ["x", "mask"], ["y"], axis=0)], "y", x=x, mask=mask)


def unique_first(x: ndarray) -> Iterator[Idiom]:
    node = make_node("Unique", ["x"], ["y", "", "inverse"], sorted=0)
    return _graph([node], "y inverse", lambda y, inverse: (y, inverse.reshape(x.shape)), x=x)


def unique_counts(x: ndarray) -> Iterator[Idiom]:
    return _graph([make_node("Unique", ["x"], ["y", "", "", "counts"])], "y counts", x=x)


def scatter_points(at: ndarray, updates: ndarray, shape: Shape) -> Iterator[Idiom]:
    node = make_node("ScatterND", ["x", "at", "updates"], ["y"])
    return _graph([node], "y", x=np.zeros(shape, updates.dtype), at=at, updates=updates)


def scatter_elements(x: ndarray, at: ndarray, updates: ndarray) -> Iterator[Idiom]:
    node = make_node("ScatterElements", ["x", "at", "updates"], ["y"], axis=1)
    return _graph([node], "y", x=x, at=at, updates=updates)


def scatter_add(at: ndarray, updates: ndarray, shape: Shape) -> Iterator[Idiom]:
    if updates.dtype == np.float16:  # refused only once it runs
        return iter(())
    # Not ScatterND: its threads race on repeated indices, and lose terms.
    node = make_node("ScatterElements", ["x", "at", "updates"], ["y"], reduction="add")
    spread = np.broadcast_to(at, updates.shape[::-1]).T.copy()
    return _graph([node], "y", x=np.zeros(shape, updates.dtype), at=spread, updates=updates)


def gather(x: ndarray, at: ndarray) -> Iterator[Idiom]:
    return _graph([make_node("Gather", ["x", "at"], ["y"])], "y", x=x, at=at)


def gather_points(x: ndarray, at: ndarray) -> Iterator[Idiom]:
    return _graph([make_node("GatherND", ["x", "at"], ["y"])], "y", x=x, at=at)


def gather_elements(x: ndarray, at: ndarray) -> Iterator[Idiom]:
    return _graph([make_node("GatherElements", ["x", "at"], ["y"], axis=1)], "y", x=x, at=at)
