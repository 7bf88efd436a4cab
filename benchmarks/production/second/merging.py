"""Faults that need a neighbour: passes that merge, cancel or share nodes."""

import numpy as np

from benchmarks.production.model import Value, rewrite
from benchmarks.production.picks import single_cut
from opconform.cases.dtypes import Array


def _pads_outwards(out: Value) -> bool:
    """Whether it is a constant pad by fixed amounts, which crops nothing."""
    if out.op != "pad" or out.dynamic or out.args["mode"] != "constant":
        return False
    return all(each >= 0 for each in (*out.args["before"], *out.args["after"]))


@rewrite("slice")
def merged_slices_add_starts_unscaled(out: Value) -> Array | None:
    """Two forward slices of one axis become one, whose start is the sum of theirs, though the first has a step."""
    outer, inner = single_cut(out), single_cut(out.source)
    if not outer or not inner or outer[0] != inner[0]:
        return None
    (axis, second), first = outer, inner[1]
    if first.step < 2 or second.step < 1:
        return None
    positions = [first.start + second.start + at * first.step * second.step for at in range(len(second))]
    return out.source.source.array.take(positions, axis)


@rewrite("pad")
def merged_pads_keep_outer_value(out: Value) -> Array | None:
    """Two constant pads become one, and nothing checks that they pad with the same value."""
    if not _pads_outwards(out) or not _pads_outwards(out.source):
        return None
    return out.redo(out.source.redo(value=out.args["value"]))


@rewrite("transpose")
def transposes_compose_backwards(out: Value) -> Array | None:
    """Two transposes become one with their permutations composed in the wrong order, which is right if they commute."""
    if out.source.op != "transpose":
        return None
    return out.source.redo(out.redo(out.source.source.array))


@rewrite("slice")
def crop_cancels_pad_by_shape(out: Value) -> Array | None:
    """A slice that restores the shape from before a pad cancels it, even where the two shift the elements."""
    if out.dynamic or out.source.op != "pad" or out.source.dynamic or out.source.source.symbolic:
        return None
    original = out.source.source
    return original.array if original.shape == out.shape != out.source.shape else None


@rewrite("squeeze", "unsqueeze")
def squeeze_pair_cancels_by_count(out: Value) -> Array | None:
    """A squeeze and an unsqueeze in a row cancel if they list as many axes, whichever those are."""
    inner = out.source
    if {out.op, inner.op} != {"squeeze", "unsqueeze"} or out.dynamic or inner.dynamic:
        return None
    return inner.source.array if inner.source.rank == out.rank else None


@rewrite("concat")
def inner_concat_is_appended(out: Value) -> Array | None:
    """A concat absorbs an inner one on the same axis by removing that operand and appending the inner's operands."""
    axis = out.args["axis"] % out.rank
    inner = [each for each in out.operands if each.op == "concat" and each.args["axis"] % out.rank == axis]
    if not inner:
        return None
    return out.redo(*(each.array for each in out.operands if each not in inner), *(each.array for each in inner))


@rewrite("concat", "select_v2")
def common_nodes_ignore_operand_order(out: Value) -> Array | None:
    """The key under which equal nodes are shared sorts the operands, as suits only commutative ops."""
    names = sorted(each.name for each in out.operands)
    for other in out.call.values.values():
        if other is out:
            break
        if other.op == out.op and other.args == out.args and sorted(each.name for each in other.operands) == names:
            return other.array
    return None


@rewrite("gather", "concat", "select_v2", "add", "mul")
def constants_are_shared_by_bytes(out: Value) -> Array | None:
    """Constants of one dtype with the same bytes are stored once, though their shapes differ."""
    stored = [each for each in out.call.values.values() if each.op == "input" and each.constant and each.array.size]

    def first_like(value: Value) -> Value:
        if value not in stored:
            return value
        alike = (each for each in stored if each.array.dtype == value.array.dtype)
        return next(each for each in alike if each.array.tobytes() == value.array.tobytes())

    shared = [first_like(each) for each in out.operands]
    if [each.shape for each in shared] == [each.shape for each in out.operands]:
        return None
    return out.redo(*(each.array for each in shared))


@rewrite("split")
def unused_split_result_takes_no_room(out: Value) -> Array | None:
    """A split with unused results becomes slices, and the running offset moves on only for those that are used."""
    case, sizes = out.call.case, out.args["sizes"]
    used = {*case.outputs, *(name for node in case.nodes for name in node.operands())}
    names = next(node.outputs for node in case.nodes if out.name in node.outputs)
    start = sum(size for name, size in zip(names[: out.part], sizes, strict=False) if name in used)
    if out.dynamic or out.name not in used or start == sum(sizes[: out.part]):
        return None
    return out.source.array.take(start + np.arange(sizes[out.part]), out.args["axis"])
