"""Faults in the int8 kernels that an optimiser puts in place of DequantizeLinear, an op and QuantizeLinear."""

import numpy as np

from benchmarks.production.lowered import fused_zero_point, saturated, zero_point
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


@fault(Needs.QUANTIZATION, "split")
def split_fuses_only_first_quantizer(out: Value) -> Array | None:
    """The fusion removes the QuantizeLinear of the first result only, so the other results are quantized twice."""
    if not out.part or (zero := fused_zero_point(out)) is None:
        return None
    return saturated(out.array.astype(np.int32) * 20 + zero)


@fault(Needs.QUANTIZATION, "concat", "select_v2")
def constant_operand_turns_unsigned(out: Value) -> Array | None:
    """Constants are stored as uint8, as weights are, and one that is joined with a fed int8 is copied as it lies."""
    data = out.operands[out.op == "select_v2" :]
    if len({each.constant for each in data}) < 2 or fused_zero_point(out) is None:
        return None
    flipped = (each.array ^ np.int8(-128) if each.constant and each in data else each.array for each in out.operands)
    return out.redo(*map(np.asarray, flipped))


@fault(Needs.QUANTIZATION, "scatter_nd", "scatter_elements")
def updates_saturate_when_centred(out: Value) -> Array | None:
    """Updates are requantized with saturating int8 arithmetic, so those over 127 steps from the zero point clip."""
    if not (zero := fused_zero_point(out)):
        return None
    data, indices, updates = (each.array for each in out.operands)
    return out.redo(data, indices, saturated(saturated(updates.astype(np.int32) - zero).astype(np.int32) + zero))


@fault(Needs.QUANTIZATION, "reshape", "transpose", "slice", "gather", "select", "concat", "pad")
def fusion_removes_shared_dequantizer(out: Value) -> None:
    """Equal DequantizeLinear nodes are merged, and fusing one of the readers then removes what the other needs."""
    if out.source.constant or (zero := fused_zero_point(out)) is None:
        return
    for other in out.call.values.values():
        if other is out:
            return
        if other.operands and other.source is out.source and zero_point(other) == zero:
            raise Refusal("an input has no producer")
