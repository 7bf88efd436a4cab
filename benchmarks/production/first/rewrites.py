"""Faults that need a neighbour: fusions, shape folding and memory planning."""

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.lifetimes import VIEWS, is_read_later
from benchmarks.production.model import Overwrite, Value, rewrite
from opconform.cases.dtypes import Array

PICKS = ("select", "gather", "slice")


def _scalar_pick(out: Value) -> tuple[int, int] | None:
    """The axis and the position, if this takes one fixed slice and drops the axis."""
    if out.op == "select" and not out.dynamic:
        axis, index = out.args["dim"], out.args["index"]
    elif out.op == "gather" and out.operands[1].constant and not out.operands[1].shape:
        axis, index = out.args["axis"], int(out.operands[1].array)
    else:
        return None
    return axis % out.source.rank, index % out.source.shape[axis]


@rewrite(*PICKS)
def extent_lookup_ignores_start(out: Value) -> Array | None:
    """A pick from a shape node is folded to the tensor's extents there, as if the node had no `start`."""
    if out.source.op != "shape" or not out.source.args.get("start"):
        return None
    return out.given(out.source, np.array(out.source.source.shape, np.int64))


@rewrite("reshape")
def reshape_fusion_copies_wrong_extent(out: Value) -> Array | None:
    """In a concatenated shape, an unknown extent of the data becomes "as the input", wherever it was picked from."""
    joined = out.dynamic.get("shape")
    if not joined or joined.op != "concat" or not out.source.symbolic:
        return None
    shape: list[int] = []
    for piece in joined.operands:
        origin = piece.behind(*VIEWS, *PICKS, "cast")
        copies = piece.array.size == 1 and origin.op == "shape" and origin.source is out.source
        shape += [out.source.shape[len(shape)]] if copies and len(shape) < out.source.rank else piece.array.tolist()
    return out.redo(shape=shape)


@rewrite("equal")
def computed_shape_is_never_negative(out: Value) -> Array | None:
    """Comparing a computed shape with -1, as exporters do for expand, folds to false though a piece of it is -1."""
    for computed, other in (out.operands, out.operands[::-1]):
        joined = computed.behind(*VIEWS, "cast")
        if joined.op != "concat" or not other.constant or not (other.array == -1).all():
            continue
        if any(piece.behind(*VIEWS, *PICKS).op == "shape" for piece in joined.operands):
            return np.zeros_like(out.array)
    return None


@rewrite("matmul")
def matmul_absorbs_batch_permutation(out: Value) -> Array | None:
    """A transpose that puts the last axis second to last becomes matmul's flag, even if it moves the heads too."""
    for at, operand in enumerate(out.operands):
        if operand.op == "transpose" and operand.rank > 2 and operand.args["perm"][-2] == operand.rank - 1:
            *batch, rows, columns = operand.shape
            arrays = [each.array for each in out.operands]
            arrays[at] = operand.source.array.reshape(*batch, columns, rows).swapaxes(-1, -2)
            return out.redo(*arrays)
    return None


@rewrite("reduce_sum")
def transpose_vanishes_into_reduction(out: Value) -> Array | None:
    """A transpose sinks through a sum that drops its axes, and the axes that are left are not permuted again."""
    if out.source.op != "transpose" or out.args["keepdims"] or out.dynamic:
        return None
    return out.redo(out.source.source.array, axes=[out.source.args["perm"][axis] for axis in out.args["axes"]])


@rewrite("add", "mul")
def transpose_sinks_past_broadcast(out: Value) -> Array | None:
    """A transpose sinks through arithmetic, and a constant of lower rank is left on the last axes."""
    for moved, other in (out.operands, out.operands[::-1]):
        if moved.op == "transpose" and other.constant and other.rank < moved.rank and other.array.size > 1:
            return moved.redo(out.redo(moved.source.array, other.array))
    return None


@rewrite("cast")
def casts_cancel_across_movement(out: Value) -> Array | None:
    """A cast and its inverse on the two sides of data movement are dropped, even if the first was to bool."""
    first = out.source.behind(*VIEWS, "transpose", "expand", "slice", "tile")
    if first is out.source or first.op != "cast" or first.source.array.dtype != out.array.dtype:
        return None
    return out.source.given(first, first.source.array)


@rewrite("select", "gather")
def gathers_fuse_to_split_in_node_order(out: Value) -> Array | None:
    """Scalar picks that cover an axis become one split, whose results are handed out in the order of the nodes."""
    if not (pick := _scalar_pick(out)):
        return None
    axis, case = pick[0], out.call.case
    extent, picks = out.source.shape[axis], {}
    for facts in out.call.expectation.facts:
        node = facts.node
        if node.op != out.op or node.inputs[0] != out.source.name or node.references():
            continue
        if node.op == "select" and node.args["dim"] % out.source.rank == axis:
            picks[node.output] = node.args["index"] % extent
        elif node.op == "gather" and node.args["axis"] % out.source.rank == axis:
            index = case.inputs.get(node.inputs[1])
            if index and index.constant and not index.shape:
                picks[node.output] = int(index.array()) % extent
    if out.name not in picks or len(picks) != extent or len(set(picks.values())) != extent:
        return None
    return np.asarray(out.source.array.take(list(picks).index(out.name), axis))


@rewrite("concat")
def concat_undoes_split_on_any_axis(out: Value) -> Array | None:
    """A concat of all the results of a split, in order, cancels it, though it joins them along another axis."""
    first = out.source
    if first.op != "split" or not 1 < len(out.operands) == len(first.args["sizes"]):
        return None
    in_order = all(
        (each.op, each.operands, each.args, each.part) == ("split", first.operands, first.args, at)
        for at, each in enumerate(out.operands)
    )
    return first.source.array if in_order else None


@rewrite("reshape")
def pixel_shuffle_fuses_to_wrong_mode(out: Value) -> Array | None:
    """The reshape, transpose and reshape of a pixel shuffle become a depth_to_space with the default mode."""
    moved = out.source
    if moved.op != "transpose" or tuple(moved.args["perm"]) != (0, 1, 4, 2, 5, 3) or moved.source.op != "reshape":
        return None
    batch, channels, block, across, height, width = moved.source.shape
    if out.rank != 4 or block != across:
        return None
    blocks = moved.source.array.reshape(batch, block, block, channels, height, width)
    return blocks.transpose(0, 3, 4, 1, 5, 2).reshape(out.shape)


@rewrite("reshape", "flatten")
def repeated_heads_become_tile(out: Value) -> Array | None:
    """An unsqueeze, expand and reshape that repeat each head in place become a tile, which repeats them in turn."""
    spread = out.source
    if spread.op != "expand" or spread.source.op not in ("unsqueeze", "reshape") or spread.rank != spread.source.rank:
        return None
    grown = [axis for axis, extent in enumerate(spread.shape) if extent != spread.source.shape[axis]]
    if len(grown) != 1 or not (axis := grown[0]):
        return None
    merged = (*spread.shape[: axis - 1], spread.shape[axis - 1] * spread.shape[axis], *spread.shape[axis + 1 :])
    return spread.array.swapaxes(axis - 1, axis).reshape(merged) if out.shape == merged else None


@rewrite("select_v2")
def causal_mask_loses_offset(out: Value) -> Array | None:
    """A condition that comes from trilu becomes a flag for "causal", which has no room for the diagonal's offset."""
    mask = out.source.behind(*VIEWS, "cast", "equal", "expand")
    return out.given(mask, mask.redo(k=0)) if mask.op == "trilu" and mask.args["k"] else None


@rewrite("gather_nd")
def masked_select_flattens_rows(out: Value) -> Array | None:
    """A gather_nd by the transposed nonzero of a mask becomes a masked select, flat even where the mask picks rows."""
    indices = out.operands[1]
    return out.array.ravel() if indices.op == "transpose" and indices.source.op == "nonzero" else None


@rewrite("matmul")
def one_hot_product_becomes_lookup(out: Value) -> Array | None:
    """A one_hot into a matmul becomes a lookup of rows, whatever its off and on values are."""
    hot = out.source.behind("cast")
    if hot.op != "one_hot" or hot.args["axis"] not in (-1, hot.rank - 1):
        return None
    return out.given(hot, hot.redo(hot.source.array, np.array([0, 1]).astype(hot.array.dtype)))


@rewrite("gather")
def gather_of_range_loses_step(out: Value) -> Array | None:
    """A gather by an arange becomes a slice from its start to its limit, with a step of 1."""
    indices = out.operands[1].behind("cast")
    if indices.op != "arange" or (delta := indices.operands[2].array) == 1 or not np.isfinite(delta):
        return None
    start, limit = (int(each.array) for each in indices.operands[:2])
    axis = out.args["axis"]
    return out.source.array.take(np.arange(out.source.shape[axis])[start:limit], axis)


@rewrite("scatter_nd", "scatter_elements")
def scatter_updates_live_tensor(out: Value) -> Overwrite | None:
    """A scatter into an intermediate is done in place, though the intermediate is read again."""
    data = out.source
    return Overwrite(data, out.array) if data.op != "input" and is_read_later(out, data) else None


@rewrite("concat")
def concat_in_place_strides_shared_operand(out: Value) -> Overwrite | None:
    """A computed first operand is written straight into the concat's buffer, and its other reader takes it as dense."""
    first = out.source
    if first.op in ("input", *VIEWS) or first.constant or not is_read_later(out, first):
        return None
    return Overwrite(first, read_as(out.array, first.shape))
