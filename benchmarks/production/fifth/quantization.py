"""Faults in what an optimiser makes of DequantizeLinear, an op and QuantizeLinear."""

import numpy as np

from benchmarks.production.lowered import constant, fused_zero_point, saturated, writer_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array


@fault(Needs.QUANTIZATION, "select_v2", "scatter_elements", "scatter_nd")
def multiplier_of_one_saturates(out: Value) -> Array | None:
    """Ops with two sources rescale by a 15-bit fraction. That of 1 saturates, and the shift rounds the product down."""
    if (zero := fused_zero_point(out)) is None:
        return None
    return saturated(((out.array.astype(np.int32) - zero) * (2**15 - 1) >> 15) + zero)


@fault(Needs.QUANTIZATION, "one_hot")
def off_value_is_the_zero_point(out: Value) -> Array | None:
    """The int8 kernel clears its result to a real 0 and writes only the on values."""
    if (zero := fused_zero_point(out)) is None:
        return None
    indices, values = out.operands
    return out.redo(indices.array, np.array([zero, values.array[1]], np.int8))


@fault(Needs.QUANTIZATION, "reshape", "expand", "tile", "slice", "pad", "transpose")
def removed_no_op_takes_its_quantizer_along(out: Value) -> Array | None:
    """A node that changes nothing is removed with the QuantizeLinear that it owns, so the real values come out."""
    x = out.source
    if out.dynamic or x.symbolic or out.shape != x.shape or out.name not in out.call.case.outputs:
        return None
    if (zero := fused_zero_point(out)) is None:
        return None
    at = np.arange(x.array.size).reshape(x.shape)
    if not np.array_equal(out.redo(at, value=-1) if out.op == "pad" else out.redo(at), at):
        return None
    return np.asarray((out.array.astype(np.float32) - zero) * constant(out, writer_of(out, out.name).input[1]))


@fault(Needs.QUANTIZATION, "concat")
def packed_channels_are_joined_with_their_filler(out: Value) -> Array | None:
    """Quantized images keep their channels in packs of 4, and whole packs are joined though the last is not full."""
    if out.rank != 4 or out.args["axis"] % 4 != 1 or (zero := fused_zero_point(out)) is None:
        return None
    packs = []
    for each in out.operands:
        filler = np.full((each.shape[0], -each.shape[1] % 4, *each.shape[2:]), zero, np.int8)
        packs += [each.array, filler]
    return out.redo(*packs)[:, : out.shape[1]]
