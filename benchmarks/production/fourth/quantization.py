"""Faults in what an optimiser makes of DequantizeLinear, an op and QuantizeLinear."""

import numpy as np

from benchmarks.production.lowered import constant, fused_zero_point, saturated, writer_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array, DType
from opconform.targets.runner import Refusal


@fault(Needs.QUANTIZATION, "select_v2")
def blend_counts_zero_point_twice(out: Value) -> Array | None:
    """It becomes two masked products and an int8 sum, which does not take off the zero point of the masked side."""
    zero = fused_zero_point(out)
    return saturated(out.array.astype(np.int32) + zero) if zero else None


@fault(Needs.QUANTIZATION, "gather_elements", "gather_nd", "scatter_elements", "scatter_nd", "tile")
def float_fallback_runs_in_bfloat16(out: Value) -> Array | None:
    """An op with no int8 kernel runs in bfloat16, which cannot tell apart the steps far from the zero point."""
    if (zero := fused_zero_point(out)) is None:
        return None
    scale = constant(out, writer_of(out, out.name).input[1])
    real = np.asarray((out.array.astype(np.float32) - zero) * scale).astype(DType.BFLOAT16.numpy)
    return saturated(np.rint(real.astype(np.float32) / scale) + zero)


@fault(Needs.QUANTIZATION, "squeeze", "reshape", "select")
def moved_dequantizer_checks_default_axis(out: Value) -> None:
    """DequantizeLinear moves below the op, and its default `axis` of 1 is checked there though it has one scale."""
    if out.rank < 2 <= out.source.rank and fused_zero_point(out) is not None:
        raise Refusal("the axis of quantization is out of range")


@fault(Needs.QUANTIZATION, "pad")
def unsigned_kernel_keeps_signed_pad_value(out: Value) -> Array | None:
    """The data and its zero point are shifted by 128 for a uint8 kernel, but a stated value to pad with is not."""
    zero = fused_zero_point(out) if out.args["mode"] == "constant" else None
    if zero is None or out.args["value"] == zero:
        return None
    return out.redo(value=np.int8(out.args["value"]) ^ np.int8(-128))
