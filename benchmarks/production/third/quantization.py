"""Faults in what an optimiser makes of DequantizeLinear, an op and QuantizeLinear."""

import numpy as np

from benchmarks.production.lowered import constant, fused_zero_point, saturated, writer_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array

_MOVES = ("reshape", "transpose", "squeeze", "unsqueeze", "flatten", "slice", "expand", "tile")


@fault(Needs.QUANTIZATION, "pad")
def pad_value_is_not_scaled(out: Value) -> Array | None:
    """The real value to pad with is rounded and shifted by the zero point, but not divided by the scale."""
    if out.args["mode"] != "constant" or (zero := fused_zero_point(out)) is None:
        return None
    scale = constant(out, writer_of(out, out.name).input[1])
    return out.redo(value=round(float(scale) * (out.args["value"] - zero)) + zero)


@fault(Needs.QUANTIZATION, *_MOVES)
def folded_weight_wraps_when_centred(out: Value) -> Array | None:
    """A node on a constant is folded, and the zero point is subtracted in int8, which wraps for the lowest values."""
    if not out.constant or not (zero := fused_zero_point(out)):
        return None
    return saturated((out.array.astype(np.int32) - zero).astype(np.int8).astype(np.int32) + zero)


@fault(Needs.QUANTIZATION, "depth_to_space", "space_to_depth")
def rebuilt_quantizer_omits_zero_point_of_0(out: Value) -> Array | None:
    """The op is decomposed, and a zero point of 0 is left off the new QuantizeLinear, which then gives uint8."""
    return np.maximum(out.array, 0).astype(np.uint8) if fused_zero_point(out) == 0 else None


@fault(Needs.QUANTIZATION, *_MOVES, "concat", "gather", "pad")
def inner_pair_turns_unsigned_under_an_output(out: Value) -> Array | None:
    """A pair between two quantized nodes is switched to uint8, though the tensor inside it is an output too."""
    case = out.call.case
    if out.name not in case.outputs or not any(out.name in node.inputs for node in case.nodes):
        return None
    readers = (node for node in out.call.model.graph.node if out.name in node.input)
    if fused_zero_point(out) is None or all(node.op_type != "DequantizeLinear" for node in readers):
        return None
    return np.asarray(out.array ^ np.int8(-128))
