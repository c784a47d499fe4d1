"""Reaches the nodes inside subgraphs and functions."""

from collections.abc import Iterable, Iterator

from onnx import GraphProto, ModelProto, NodeProto
from onnx.inliner import inline_local_functions


def subgraphs(node: NodeProto) -> Iterator[GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def walk(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node):
            yield from walk(graph.node)


def inlined(model: ModelProto) -> ModelProto:
    """The model with its functions inlined, or as it is if that could change what it computes.

    ONNX's inliner ignores the defaults of a function's attributes, so they are first written into
    the calls of `model`. That cannot be done for a call that forwards an attribute which may itself
    be absent.
    """
    defaults = {(f.domain, f.name, f.overload): f.attribute_proto for f in model.functions}
    bodies = [(model.graph.node, ()), *((f.node, f.attribute) for f in model.functions)]
    for nodes, may_be_absent in bodies:
        for call in walk(nodes):
            given = {attribute.name: attribute for attribute in call.attribute}
            for default in defaults.get((call.domain, call.op_type, call.overload), ()):
                if default.name not in given:
                    call.attribute.append(default)
                elif given[default.name].ref_attr_name in may_be_absent:
                    return model
    # The inliner also leaves behind the opsets that only a function imports.
    for opset in (opset for function in model.functions for opset in function.opset_import):
        if all(opset.domain != known.domain for known in model.opset_import):
            model.opset_import.append(opset)
    return inline_local_functions(model)
