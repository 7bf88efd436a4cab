"""Faults that need a neighbour: passes that move one node across another, or fold what they infer of shapes."""

import numpy as np

from benchmarks.production.model import Value, rewrite
from benchmarks.production.picks import single_cut
from opconform.cases.dtypes import Array


@rewrite("slice")
def slice_of_concat_forgets_earlier_operands(out: Value) -> Array | None:
    """A slice within one operand of a concat reads that operand, less the extent of only the one just before it."""
    joined, cut = out.source, single_cut(out)
    if joined.op != "concat" or not cut or cut[0] != joined.args["axis"] % out.rank or cut[1].step != 1:
        return None
    axis, kept = cut
    start = previous = 0
    for operand in joined.operands:
        if start <= kept.start and kept.stop <= start + operand.shape[axis]:
            bounds = {"starts": (kept.start - previous,), "ends": (kept.stop - previous,)}
            return out.redo(operand.array, **bounds, axes=(axis,), steps=(1,))
        previous = operand.shape[axis]
        start += previous
    return None


@rewrite("slice")
def slice_rises_into_broadcast_operand(out: Value) -> Array | None:
    """A slice of a sum or product moves onto both operands of that rank, even one with an extent of 1 on its axis."""
    computed, cut = out.source, single_cut(out)
    if computed.op not in ("add", "mul") or not cut or any(each.rank != out.rank for each in computed.operands):
        return None
    if all(each.shape[cut[0]] == computed.shape[cut[0]] for each in computed.operands):
        return None
    return computed.redo(*(out.redo(each.array) for each in computed.operands))


@rewrite("pad", "tile")
def transpose_sinks_with_forward_permutation(out: Value) -> Array | None:
    """A transpose sinks below a pad or a tile, whose amounts are reordered by the permutation and not its inverse."""
    moved = out.source
    if moved.op != "transpose" or out.dynamic:
        return None
    keys = ("before", "after") if out.op == "pad" else ("repeats",)
    reordered = {key: tuple(out.args[key][axis] for axis in moved.args["perm"]) for key in keys}
    return moved.redo(out.redo(moved.source.array, **reordered))


@rewrite("add", "mul", "equal", "select_v2")
def expand_is_left_to_broadcasting(out: Value) -> Array | None:
    """An expand before an op that broadcasts is dropped, though no other operand has the extents that it gave."""
    if all(each.op != "expand" for each in out.operands):
        return None
    return out.redo(*(each.behind("expand").array for each in out.operands))


@rewrite("add", "mul")
def scalar_arithmetic_rises_above_pad(out: Value) -> Array | None:
    """Arithmetic with a constant scalar moves above a constant pad, and the value to pad with stays as it was."""
    for padded, scalar in (out.operands, out.operands[::-1]):
        is_scalar = scalar.constant and scalar.array.size == 1 and scalar.rank <= padded.rank
        if padded.op == "pad" and padded.args["mode"] == "constant" and is_scalar:
            return padded.redo(out.redo(padded.source.array, scalar.array))
    return None


@rewrite("reduce_sum")
def sum_of_stretched_axis_counts_once(out: Value) -> Array | None:
    """An expand sinks below a sum, which is not multiplied by the extents of the summed axes that were stretched."""
    spread = out.source
    if spread.op != "expand" or out.dynamic or not spread.array.size:
        return None
    before = (1,) * (spread.rank - spread.source.rank) + spread.source.shape
    summed = {axis % spread.rank for axis in out.args["axes"]} or set(range(spread.rank))
    once = tuple(slice(before[axis]) if axis in summed else slice(None) for axis in range(spread.rank))
    return out.redo(np.asarray(spread.array[once]))


@rewrite("shape")
def count_of_nonzero_folds_to_bound(out: Value) -> Array | None:
    """The shape of a nonzero of a static input is folded from the upper bound that its buffer is planned for."""
    found = out.source.behind("transpose", "cast")
    if found.op != "nonzero" or found.source.symbolic or found.source.constant:
        return None
    return out.given(found, np.zeros((len(found.array), found.source.array.size), np.int64))


@rewrite("shape")
def sliced_symbol_folds_without_clamping(out: Value) -> Array | None:
    """An unknown extent that is sliced between two small bounds is folded to their distance, though it may be less."""
    cut = out.source
    if cut.op != "slice" or cut.dynamic or not cut.source.symbolic:
        return None
    shape = list(cut.shape)
    for start, end, axis, step in zip(*(cut.args[key] for key in ("starts", "ends", "axes", "steps")), strict=True):
        if 0 <= start < end < 2**31 - 1 and step == 1:
            shape[axis] = end - start
    return np.array(shape[out.args.get("start") : out.args.get("end")], np.int64)
