"""Rewrites a graph that turns its whole token table into floats on every run.

EmbeddingGemma's published graph does that with 262,144 rows of 768 values: 0.8 GB in each thread.
Picking a text's rows first gives the same numbers.
"""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, TensorProto, helper


class Rewritten(NamedTuple):
    graph: bytes
    folder: Path
    """Where its tensors are, which stay in their own file."""
    rows: int


def with_rows_picked_first(path: Path, data: Path) -> Rewritten | None:
    """None for a graph that has no such table. `data` is the file of its tensors."""
    try:
        model = onnx.load(path, load_external_data=False)
    except (OSError, DecodeError):  # onnxruntime says what is wrong with it.
        return None
    nodes = list(model.graph.node)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    makers = {node.output[0]: node for node in nodes if node.op_type == "DequantizeLinear"}
    uses = Counter(name for node in nodes for name in node.input)
    for index, gather in enumerate(nodes):
        if gather.op_type != "Gather" or gather.input[1] != "input_ids":
            continue
        floats = gather.input[0]
        dequantize = makers.get(floats)
        if not dequantize or uses[floats] > 1 or _attribute(gather, "axis", 0):
            continue
        parts = [tensors.get(name) for name in dequantize.input if name]
        if None in parts or not (picking := _picking(dequantize, gather, [*filter(None, parts)])):
            continue
        nodes[index : index + 1] = picking
        nodes.remove(dequantize)
        model.graph.ClearField("node")
        model.graph.node.extend(nodes)
        target = data.resolve()  # In the hub's cache it is a link, which onnxruntime would refuse.
        for entry in (entry for tensor in tensors.values() for entry in tensor.external_data):
            if (entry.key, entry.value) == ("location", data.name):
                entry.value = target.name
        rows = tensors[dequantize.input[0]].dims[0]
        return Rewritten(model.SerializeToString(), target.parent, rows)
    return None


def _picking(dequantize: NodeProto, gather: NodeProto, parts: list[TensorProto]) -> list[NodeProto]:
    """Nodes with the output of `gather`. `parts` are the table, its scale and any zero point."""
    table, scale, *_ = parts
    if len(table.dims) != 2 or table.data_type not in (TensorProto.INT8, TensorProto.UINT8):
        return []
    if len(scale.dims) > 1 or scale.data_type != TensorProto.FLOAT:
        return []
    is_by_row = sum(scale.dims) > 1 and _attribute(dequantize, "axis", 1) in (0, -2)
    nodes: list[NodeProto] = []

    def add(operator: str, *inputs: str, **attributes: object) -> str:
        output = f"{gather.output[0]}/picked/{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def as_floats(part: TensorProto) -> str:
        name = part.name
        if part is table:
            name = add("Gather", name, "input_ids")
        elif is_by_row:  # As a column, so that each picked value spreads along its row.
            name = add("Gather", add("Flatten", name, axis=1), "input_ids")
        return add("Cast", name, to=TensorProto.FLOAT)

    values, scales, *zeros = map(as_floats, parts)
    add("Mul", add("Sub", values, *zeros) if zeros else values, scales)
    nodes[-1].output[0] = gather.output[0]
    return nodes


def _attribute(node: NodeProto, name: str, default: int) -> int:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), default)
