"""Moves the nodes that the operator library can run into its domain."""

from collections import ChainMap
from collections.abc import Iterable
from copy import deepcopy

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto
from onnx.defs import get_schema, onnx_opset_version
from onnx.helper import make_opsetid, make_tensor_type_proto, make_value_info
from onnx.shape_inference import infer_shapes

from tensift.onnx._graphs import inlined, subgraphs, walk

DOMAIN = "tensift.v1"
ONNX_DOMAINS = ("", "ai.onnx")
# A later opset may give an operator a meaning that this domain's does not have.
NEWEST_KNOWN_OPSET = 29
OPERATORS = {
    *("NonZero", "Compress", "Unique"),
    *("ScatterND", "ScatterElements", "GatherND", "GatherElements"),
}
FLOATS = {TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE}
INTEGERS = {getattr(TensorProto, f"{u}INT{bits}") for u in ("", "U") for bits in (8, 16, 32, 64)}
DATA_TYPES = {TensorProto.BOOL, *INTEGERS, *FLOATS}
ATTRIBUTE_TYPES = {
    "axis": AttributeProto.INT,
    "batch_dims": AttributeProto.INT,
    "sorted": AttributeProto.INT,
    "reduction": AttributeProto.STRING,
}
REDUCTIONS = {b"none", b"add", b"mul", b"min", b"max", b"mean"}
MAX_RANK = 32


def rewritten(original: ModelProto) -> ModelProto:
    if not isinstance(original, ModelProto):
        raise TypeError(
            f"rewrite: model must be an onnx.ModelProto, as from onnx.load, "
            f"not {type(original).__name__}"
        )
    model = deepcopy(original)
    operators = _known_operators(model)
    # A function's types and attributes differ from call to call, so each call gets its own nodes.
    if any(_uses(function.node, operators) for function in model.functions):
        model = inlined(model)
    if not _uses(model.graph.node, operators):
        return model

    _move_nodes(model.graph, infer_shapes(model).graph, operators, ChainMap(), ChainMap())
    has_moved = any(node.domain == DOMAIN for node in walk(model.graph.node))
    if has_moved and all(opset.domain != DOMAIN for opset in model.opset_import):
        model.opset_import.append(make_opsetid(DOMAIN, 1))
    return model


def _known_operators(model: ModelProto) -> set[str]:
    """The operators that mean the same in the model's opset as in our domain."""
    imports = (o for holder in (model, *model.functions) for o in holder.opset_import)
    opset = max((o.version for o in imports if o.domain in ONNX_DOMAINS), default=0)
    if opset <= NEWEST_KNOWN_OPSET:
        return OPERATORS
    if opset > onnx_opset_version():
        return set()
    return {op for op in OPERATORS if get_schema(op, opset).since_version <= NEWEST_KNOWN_OPSET}


def _is_one_of(node: NodeProto, operators: set[str]) -> bool:
    return node.domain in ONNX_DOMAINS and node.op_type in operators


def _uses(nodes: Iterable[NodeProto], operators: set[str]) -> bool:
    return any(_is_one_of(node, operators) for node in walk(nodes))


def _move_nodes(
    graph: GraphProto,
    inferred: GraphProto,
    operators: set[str],
    outer_types: ChainMap[str, TypeProto],
    outer_constants: ChainMap[str, bool],
) -> None:
    """`inferred` is `graph` with the types of its values filled in."""
    types = outer_types.new_child(_declared_types(inferred))
    constants = outer_constants.new_child({tensor.name: True for tensor in graph.initializer})
    constants.update({value.name: False for value in graph.input})
    described = {value.name for value in (*graph.value_info, *graph.output)}
    for node, twin in zip(graph.node, inferred.node, strict=True):
        for subgraph, typed in zip(subgraphs(node), subgraphs(twin), strict=True):
            _move_nodes(subgraph, typed, operators, types, constants)
        # The runtime works these out once, as it loads the model, but only with its own kernels.
        if _is_constant(node, types, constants):
            constants.update(dict.fromkeys(node.output, True))
        elif _is_one_of(node, operators) and _is_supported(node, types):
            node.domain = DOMAIN
            # The runtime infers no shapes for our nodes, and optimises what follows by them.
            graph.value_info.extend(
                make_value_info(name, types[name])
                for name in node.output
                if name in types and name not in described
            )


def _declared_types(graph: GraphProto) -> dict[str, TypeProto]:
    types = {t.name: make_tensor_type_proto(t.data_type, t.dims) for t in graph.initializer}
    for value in (*graph.value_info, *graph.output, *graph.input):
        if value.type.WhichOneof("value"):
            types[value.name] = value.type
    return types


def _is_constant(
    node: NodeProto, types: ChainMap[str, TypeProto], constants: ChainMap[str, bool]
) -> bool:
    if _is_one_of(node, {"Shape"}):
        tensor = types.get(node.input[0], TypeProto()).tensor_type
        if tensor.HasField("shape") and all(d.HasField("dim_value") for d in tensor.shape.dim):
            return True
    return (
        node.domain in ONNX_DOMAINS
        and not node.op_type.startswith("Random")
        and not any(subgraphs(node))
        and all(constants.get(name) for name in node.input if name)
    )


def _is_supported(node: NodeProto, types: ChainMap[str, TypeProto]) -> bool:
    if not node.input or node.input[0] not in types:
        return False
    data = types[node.input[0]].tensor_type
    # The built-in gives a scalar one coordinate, where the standard and tensift give it none.
    if node.op_type == "NonZero" and data.HasField("shape") and not data.shape.dim:
        return False
    # The runtime checks the attributes of its own nodes, where ours would ignore a faulty one.
    if any(attribute.type != ATTRIBUTE_TYPES.get(attribute.name) for attribute in node.attribute):
        return False
    values = [types[name] for name in (*node.input, *node.output) if name in types]
    reduction = next((a.s for a in node.attribute if a.name == "reduction"), b"none")
    return (
        data.elem_type in DATA_TYPES
        and all(len(value.tensor_type.shape.dim) <= MAX_RANK for value in values)
        and reduction in REDUCTIONS
        and (reduction, data.elem_type) != (b"mean", TensorProto.BOOL)
    )
