"""Faults that need a neighbour: patterns that are replaced after too few checks."""

import numpy as np

from benchmarks.production.lifetimes import made_before
from benchmarks.production.model import Value, rewrite
from benchmarks.production.picks import single_cut, taken
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


def _is_uniform(value: Value) -> bool:
    """Whether it is a constant that repeats one element."""
    x = value.array
    return value.constant and x.size > 0 and x.tobytes() == x.ravel()[:1].tobytes() * x.size


@rewrite("gather")
def lookups_compose_across_axes(out: Value) -> Array | None:
    """Two gathers by constant vectors become one by the first vector's picks, though they work on different axes."""
    inner = out.source
    if inner.op != "gather" or not all(
        each.operands[1].constant and each.operands[1].rank == 1 for each in (inner, out)
    ):
        return None
    picks = out.redo(inner.operands[1].array, out.operands[1].array, axis=0)
    return inner.redo(inner.source.array, picks)


@rewrite("slice")
def sliced_axes_are_compared_as_written(out: Value) -> Array | None:
    """Slices of different axes merge, and an axis that one of them counts from the end passes for a different one."""
    inner = out.source
    if inner.op != "slice" or inner.dynamic or out.dynamic or set(inner.args["axes"]) & set(out.args["axes"]):
        return None
    merged = {}
    for each in (inner, out):
        for entry in zip(*(each.args[key] for key in ("axes", "starts", "ends", "steps")), strict=True):
            merged[entry[0] % out.rank] = entry
    if len(merged) == len(inner.args["axes"]) + len(out.args["axes"]):
        return None
    axes, starts, ends, steps = zip(*merged.values(), strict=True)
    return inner.redo(axes=axes, starts=starts, ends=ends, steps=steps)


@rewrite("add", "mul")
def neutral_constant_takes_its_extents_along(out: Value) -> Array | None:
    """Adding zeros or multiplying by ones is removed, though the constant stretches the other operand."""
    for x, other in (out.operands, out.operands[::-1]):
        if not x.constant and _is_uniform(other) and other.array.flat[0] == int(out.op == "mul"):
            return x.array
    return None


@rewrite("matmul")
def sibling_products_are_split_evenly(out: Value) -> Array | None:
    """Products of one input and several weights become one, which is split equally whatever the weights' widths."""
    x, weight = out.operands
    if x.constant or not weight.constant or weight.rank != 2:
        return None
    siblings = [each for each in (*made_before(out), out) if each.op == "matmul" and each.source is x]
    weights = [each.operands[1].array for each in siblings if each.operands[1].constant and each.operands[1].rank == 2]
    if len(weights) < 2:
        return None
    return out.redo(x.array, np.array_split(np.concatenate(weights, 1), len(weights), 1)[-1])


@rewrite("reduce_sum")
def sum_drops_any_pad(out: Value) -> Array | None:
    """A pad that only widens the axes which are then summed is dropped, as if every border held zeros."""
    padded = out.source
    if padded.op != "pad" or padded.dynamic or out.dynamic:
        return None
    summed = {axis % padded.rank for axis in out.args["axes"]} or set(range(padded.rank))
    sides = enumerate(zip(padded.args["before"], padded.args["after"], strict=True))
    if any(min(pair) < 0 or (max(pair) > 0 and axis not in summed) for axis, pair in sides):
        return None
    return out.redo(padded.source.array)


@rewrite("slice")
def slice_rises_above_triangle(out: Value) -> Array | None:
    """A slice moves above a trilu so that less is masked, and the diagonal is not moved by the slice's starts."""
    masked = out.source
    if masked.op != "trilu" or out.dynamic or any(kept.step != 1 for kept in taken(out).values()):
        return None
    return masked.redo(out.redo(masked.source.array))


@rewrite("gather_elements")
def read_after_scatter_ignores_axis(out: Value) -> Array | None:
    """A gather from a scatter by the same indices gives way to the updates, though the two differ in their axis."""
    written, indices = out.operands
    return written.operands[2].array if written.op == "scatter_elements" and written.operands[1] is indices else None


@rewrite("concat")
def joined_phases_become_space_to_depth(out: Value) -> Array | None:
    """Four slices of every second pixel, joined on the channels, become a space_to_depth in whatever order they are."""
    if out.rank != 4 or out.args["axis"] % 4 != 1 or len(out.operands) != 4:
        return None
    image, phases = out.source.behind("slice"), {}
    for each in out.operands:
        steps, link = {}, each
        while link.op == "slice" and not link.dynamic:
            steps |= {axis: kept for axis, kept in taken(link).items() if kept != range(link.source.shape[axis])}
            link = link.source
        if link is not image or steps.keys() != {2, 3} or any(kept.step != 2 for kept in steps.values()):
            return None
        phases[steps[2].start, steps[3].start] = each.array
    order = [(0, 0), (0, 1), (1, 0), (1, 1)]
    return out.redo(*(phases[each] for each in order)) if sorted(phases) == order else None


@rewrite("concat")
def constant_borders_become_one_pad(out: Value) -> Array | None:
    """A concat of a tensor between two uniform constants becomes a pad, with the first one's value on both sides."""
    if len(out.operands) != 3:
        return None
    first, x, last = out.operands
    if x.constant or not _is_uniform(first) or not _is_uniform(last):
        return None
    return out.redo(first.array, x.array, np.full_like(last.array, first.array.flat[0]))


@rewrite("select_v2")
def comparison_with_a_flag_is_a_negation(out: Value) -> Array | None:
    """A condition that compares a mask with a constant flag is removed by swapping the branches, even for true."""
    condition, x, y = out.operands
    if condition.op != "equal" or condition.source.array.dtype != bool:
        return None
    for mask, flag in (condition.operands, condition.operands[::-1]):
        if flag.constant and flag.array.size == 1 and not mask.constant:
            return out.redo(np.broadcast_to(mask.array, condition.shape), y.array, x.array)
    return None


@rewrite("gather")
def lookup_rises_above_cut_of_later_axis(out: Value) -> Array | None:
    """A gather moves above a slice of a later axis, whose number stays though the indices change the rank."""
    part, indices = out.operands
    cut = single_cut(part)
    if not cut or cut[0] <= out.args["axis"] % part.rank:
        return None
    found = out.redo(part.source.array, indices.array)
    (axis, kept), rank = cut, found.ndim
    if axis >= rank:
        raise Refusal("the axis of the slice is out of range")
    return found.take(np.array([at for at in kept if at < found.shape[axis]], np.intp), axis)
