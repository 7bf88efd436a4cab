"""Faults in the int8 kernels that an optimiser puts in place of DequantizeLinear, an op and QuantizeLinear."""

import numpy as np

from benchmarks.production.lowered import fused_zero_point, zero_point
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array


@fault(Needs.QUANTIZATION, "pad")
def zero_padding_writes_raw_zeros(out: Value) -> Array | None:
    """Padding with a real 0 is done with memset, though the zero point is not 0."""
    zero = fused_zero_point(out)
    return out.redo(value=0) if zero and out.args["mode"] == "constant" and out.args["value"] == zero else None


@fault(Needs.QUANTIZATION, "gather")
def symmetric_table_has_narrow_range(out: Value) -> Array | None:
    """A constant table with a zero point of 0 is packed as weights are, in the range from -127 to 127."""
    return np.maximum(out.array, np.int8(-127)) if out.source.constant and fused_zero_point(out) == 0 else None


@fault(Needs.QUANTIZATION, "concat")
def concat_requantizes_from_third_input(out: Value) -> Array | None:
    """Zero points are read for two inputs only, and later inputs are requantized as if theirs were 0."""
    if len(out.operands) < 3 or not (zero := fused_zero_point(out)):
        return None
    arrays = [each.array for each in out.operands]
    shifted = [np.clip(each.astype(np.int32) + zero, -128, 127).astype(np.int8) for each in arrays[2:]]
    return out.redo(*arrays[:2], *shifted)


@fault(Needs.QUANTIZATION, "reshape", "transpose", "squeeze", "unsqueeze", "slice", "flatten")
def propagated_pair_loses_zero_point(out: Value) -> Array | None:
    """Between two quantized nodes, the pair that is moved across the second is rebuilt without its zero point."""
    if out.source.op == "input" or not (zero := fused_zero_point(out)) or zero_point(out.source) != zero:
        return None
    return np.asarray(np.clip(out.array.astype(np.int32) + zero, -128, 127), np.int8)
