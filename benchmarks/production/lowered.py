"""What the lowered ONNX model says about a value."""

from typing import Any

import numpy as np
import onnx

from benchmarks.production.model import Value
from opconform.cases.dtypes import Array


def writer_of(out: Value, name: str) -> onnx.NodeProto:
    """The node that writes that tensor of the model, or an empty one."""
    return next((node for node in out.call.model.graph.node if name in node.output), onnx.NodeProto())


def node_of(out: Value) -> onnx.NodeProto:
    """The operator that does the value's work."""
    node = writer_of(out, out.name)
    return writer_of(out, node.input[0]) if node.op_type == "QuantizeLinear" else node


def attributes(out: Value) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node_of(out).attribute}


def input_of(out: Value, position: int) -> str:
    """Empty where the operator has no such input."""
    return "".join(node_of(out).input[position : position + 1])


def is_fed(out: Value, name: str) -> bool:
    graph = out.call.model.graph
    return any(each.name == name for each in graph.input) and all(each.name != name for each in graph.initializer)


def constant(out: Value, name: str) -> Array | None:
    """The tensor, if an initializer or the `value` of a Constant holds it."""
    node = writer_of(out, name)
    held = [each.t for each in node.attribute if node.op_type == "Constant" and each.name == "value"]
    held += [each for each in out.call.model.graph.initializer if each.name == name]
    return onnx.numpy_helper.to_array(held[0]) if held else None


def zero_point(out: Value) -> int | None:
    """None unless the value is the result of a quantized node."""
    if out.array.dtype.name != "int8" or (node := writer_of(out, out.name)).op_type != "QuantizeLinear":
        return None
    held = constant(out, node.input[2])
    return 0 if held is None else int(held)


def constant_input(out: Value, position: int) -> Array | None:
    return constant(out, name) if (name := input_of(out, position)) else None


def fused_zero_point(out: Value) -> int | None:
    return zero_point(out) if out.call.case.presentation.optimize else None


def saturated(array: Array) -> Array:
    return np.asarray(np.clip(array, -128, 127), np.int8)
