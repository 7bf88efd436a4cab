"""Faults in the int8 kernels that stand in for DequantizeLinear, an op and QuantizeLinear."""

import numpy as np

from benchmarks.production.lowered import constant, fused_zero_point, saturated, writer_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array


@fault(Needs.QUANTIZATION, "concat", "split")
def rescaling_rounds_negatives_up(out: Value) -> Array | None:
    """Ops with a scale for each part requantize by adding a half and truncating, which is wrong below a real 0."""
    if (zero := fused_zero_point(out)) is None:
        return None
    return saturated(np.trunc(out.array.astype(np.float32) - zero + 0.5) + zero)


@fault(Needs.QUANTIZATION, "pad")
def quantized_pad_has_only_constant_mode(out: Value) -> Array | None:
    """The fusion does not look at the mode, and the int8 kernel that it picks fills each border with the zero point."""
    if out.args["mode"] == "constant" or (zero := fused_zero_point(out)) is None:
        return None
    return out.redo(mode="constant", value=zero)


@fault(Needs.QUANTIZATION, "select_v2", "concat", "scatter_elements", "scatter_nd")
def folded_dequantizer_leaves_real_values(out: Value) -> Array | None:
    """The DequantizeLinear of a constant is folded first, and the int8 kernel gets its real values by a plain cast."""
    if out.constant or (zero := fused_zero_point(out)) is None:
        return None
    scale = constant(out, writer_of(out, out.name).input[1])

    def seen(x: Value) -> Array:
        is_folded = x.constant and x.array.dtype == np.int8
        return saturated((x.array.astype(np.float32) - zero) * scale) if is_folded else x.array

    return out.redo(*map(seen, out.operands))


@fault(Needs.QUANTIZATION, "tile", "slice")
def quantized_image_turns_without_its_parameters(out: Value) -> Array | None:
    """Quantized images are moved to channels-last, and only parameters that are constant are reordered to match."""
    if out.rank != 4 or all(each.constant for each in out.dynamic.values()) or fused_zero_point(out) is None:
        return None
    return out.redo(out.source.array.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)
