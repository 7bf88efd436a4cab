"""Faults that need a neighbour: passes that put fewer nodes, or cheaper ones, in place of a pattern."""

import numpy as np

from benchmarks.production.lifetimes import VIEWS
from benchmarks.production.model import Value, rewrite
from benchmarks.production.picks import single_cut
from opconform.cases.dtypes import Array


@rewrite("gather", "select")
def lookup_in_slice_shifts_negative_indices(out: Value) -> Array | None:
    """A lookup in a slice reads the whole tensor with the start added to each index, even to a negative one."""
    cut = single_cut(out.source)
    axis = out.args["dim" if out.op == "select" else "axis"] % out.source.rank
    if not cut or cut[0] != axis or cut[1].step != 1:
        return None
    whole, start = out.source.source.array, cut[1].start
    if out.op == "select":
        return out.redo(whole, index=out.args["index"] + start)
    return out.redo(whole, np.asarray(out.operands[1].array + start))


@rewrite("unsqueeze")
def transpose_sinks_below_new_axis_unshifted(out: Value) -> Array | None:
    """A transpose sinks below an unsqueeze with its permutation only made longer, as suits new axes at the end."""
    moved = out.source
    if moved.op != "transpose" or out.dynamic:
        return None
    return out.redo(moved.source.array).transpose(*moved.args["perm"], *range(moved.rank, out.rank))


@rewrite("transpose")
def transposes_cancel_across_reshape(out: Value) -> Array | None:
    """A transpose and its inverse are dropped from the two sides of a reshape that keeps the rank."""
    first = out.source.behind("reshape")
    if first is out.source or first.op != "transpose" or first.rank != out.rank:
        return None
    undoes = [first.args["perm"][axis] for axis in out.args["perm"]] == list(range(out.rank))
    return first.source.array.reshape(out.shape) if undoes else None


@rewrite("reduce_sum")
def merged_sums_do_not_renumber_axes(out: Value) -> Array | None:
    """Two sums that drop their axes become one over both lists, though the second counts what the first has left."""
    inner = out.source
    if inner.op != "reduce_sum" or any(each.dynamic or each.args["keepdims"] for each in (inner, out)):
        return None
    if not len(inner.args["axes"]) or not len(out.args["axes"]):
        return None
    axes = {axis % each.source.rank for each in (inner, out) for axis in each.args["axes"]}
    return inner.redo(axes=sorted(axes))


@rewrite("concat")
def stack_on_last_axis_is_not_interleaved(out: Value) -> Array | None:
    """A concat of unsqueezes becomes a concat and a reshape. For a new last axis, it joins along the one before."""
    if out.rank < 2 or out.args["axis"] % out.rank != out.rank - 1:
        return None
    if any(each.op != "unsqueeze" or each.shape != (*each.source.shape, 1) for each in out.operands):
        return None
    return out.redo(*(each.source.array for each in out.operands), axis=-1).reshape(out.shape)


@rewrite("scatter_nd", "scatter_elements")
def scatter_into_fill_starts_from_zeros(out: Value) -> Array | None:
    """A scatter into one repeated element becomes a scatter into a shape, which starts from zeros whatever that was."""
    data, indices, updates = out.operands
    if data.op not in ("full", "expand") or data.source.array.size != 1:
        return None
    return out.redo(np.zeros_like(data.array), indices.array, updates.array)


@rewrite("select_v2")
def nested_select_keeps_first_branch(out: Value) -> Array | None:
    """A select_v2 under another with the same condition gives way to its x, even where it is the outer one's y."""
    condition, x, y = out.operands
    if y.op != "select_v2" or y.source is not condition:
        return None
    return out.redo(condition.array, x.array, np.broadcast_to(y.operands[1].array, y.shape))


@rewrite("slice")
def slice_of_tile_starts_at_a_copy(out: Value) -> Array | None:
    """A slice of a tile becomes a smaller tile that is cut to length, as if it started where a copy does."""
    cut = single_cut(out)
    if out.source.op != "tile" or out.source.dynamic or not cut or cut[1].step != 1:
        return None
    axis, kept = cut
    return out.source.array.take(range(len(kept)), axis) if out.source.args["repeats"][axis] > 1 else None


@rewrite("pad")
def crop_and_pad_merge_to_net_amounts(out: Value) -> Array | None:
    """A slice is taken off the amounts of the constant pad after it, so what it cut away shows in the border."""
    cut = single_cut(out.source)
    if not cut or cut[1].step != 1 or out.dynamic or out.args["mode"] != "constant":
        return None
    (axis, kept), whole = cut, out.source.source
    before, after = list(out.args["before"]), list(out.args["after"])
    before[axis] -= kept.start
    after[axis] -= whole.shape[axis] - kept.stop
    return out.redo(whole.array, before=before, after=after)


@rewrite("depth_to_space", "space_to_depth")
def block_moves_cancel_in_any_mode(out: Value) -> Array | None:
    """A depth_to_space and a space_to_depth with one block size cancel, though only the mode `dcr` is the inverse."""
    inner = out.source
    if {out.op, inner.op} != {"depth_to_space", "space_to_depth"} or inner.args["blocksize"] != out.args["blocksize"]:
        return None
    return inner.source.array


@rewrite("flatten")
def view_before_flatten_is_dropped(out: Value) -> Array | None:
    """A view before a flatten is dropped, as one before a reshape may be, though the axis counts the view's extents."""
    return out.redo(out.source.source.array) if out.source.op in VIEWS else None
