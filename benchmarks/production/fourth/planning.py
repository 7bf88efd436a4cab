"""Faults that need a neighbour: what is shared or folded ahead of time, and what is computed in place."""

from typing import Any

import numpy as np

from benchmarks.production.lifetimes import is_read_later, made_before
from benchmarks.production.model import Overwrite, Value, rewrite
from benchmarks.production.picks import offsets, single_cut
from opconform.cases.dtypes import Array


def _is_computed(value: Value) -> bool:
    return value.op != "input" and not value.constant


def _key(value: Value) -> dict[str, Any]:
    """Its parameters as Python hashes them, where -1 and -2 are alike."""
    return {key: hash(arg) if isinstance(arg, int | tuple) else repr(arg) for key, arg in value.args.items()}


@rewrite("select", "gather", "gather_elements", "concat", "slice", "unsqueeze", "flatten", "trilu", "reduce_sum")
def common_nodes_are_found_by_hash_alone(out: Value) -> Array | None:
    """Nodes on the same operands are shared if their parameters hash alike, as -1 and -2 do in Python."""
    for other in made_before(out):
        is_twin = other.op == out.op and other.operands == out.operands and not (other.dynamic or out.dynamic)
        if is_twin and _key(other) == _key(out):
            return other.array
    return None


@rewrite("add", "mul")
def result_overwrites_what_its_transpose_reads(out: Value) -> Array | None:
    """Arithmetic on a tensor and its fused transpose is done in place, so late elements read what early ones wrote."""
    for x, moved in (out.operands, out.operands[::-1]):
        if moved.op != "transpose" or moved.source is not x or moved.shape != x.shape:
            continue
        if _is_computed(x) and not is_read_later(out, x):
            at = moved.redo(offsets(x))
            return out.redo(x.array, np.where(at < offsets(x), out.array.take(at), moved.array))
    return None


@rewrite("add", "mul")
def arithmetic_on_slice_writes_through(out: Value) -> Overwrite | None:
    """The last reader of a slice works in place, though the slice is a view of a tensor that is still needed."""
    part = out.source
    if not (cut := single_cut(part)) or cut[1].step != 1 or part.shape != out.shape or is_read_later(out, part):
        return None
    (axis, kept), whole = cut, part.source
    if not _is_computed(whole) or not is_read_later(out, whole):
        return None
    held = whole.array.copy()
    held.swapaxes(0, axis)[kept.start : kept.stop] = out.array.swapaxes(0, axis)
    return Overwrite(whole, held)


@rewrite("concat")
def operand_is_placed_in_one_concat_only(out: Value) -> Array | None:
    """Producers write straight into a concat's buffer. One that feeds two concats leaves its part of one unwritten."""
    if any(extent != 1 for extent in out.shape[: out.args["axis"] % out.rank]):
        return None
    placed = {each for other in made_before(out) if other.op == "concat" for each in other.operands}
    lost = {each for each in out.operands if each in placed and _is_computed(each)}
    if not lost:
        return None
    return out.redo(*(np.zeros_like(each.array) if each in lost else each.array for each in out.operands))


@rewrite("shape")
def padded_extent_keeps_its_symbol(out: Value) -> Array | None:
    """Shape inference adds a pad's amounts only to known extents and copies the others, and the shape is folded so."""
    padded = out.source
    return out.redo(padded.source.array) if padded.op == "pad" and padded.symbolic and not padded.dynamic else None


@rewrite("add", "mul", "matmul", "concat", "select_v2", "gather", "gather_elements", "gather_nd")
def folded_view_is_stored_without_strides(out: Value) -> Array | None:
    """Folding gives a transpose of a constant as a view, and its buffer is stored for the node that runs as it lies."""
    folded = [each for each in out.operands if each.op == "transpose" and each.constant]
    if out.constant or not folded:
        return None
    return out.redo(*(each.source.array.reshape(each.shape) if each in folded else each.array for each in out.operands))
