"""Faults that need a neighbour: what is folded ahead of time, and which buffer each result gets."""

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.lifetimes import VIEWS, is_read_later, made_before
from benchmarks.production.model import Overwrite, Value, rewrite
from benchmarks.production.picks import taken
from opconform.cases.dtypes import Array


def _is_freed(out: Value, value: Value) -> bool:
    """Whether it has a buffer in the arena, and its last reader ran before `out`."""
    has_buffer = value.op not in ("input", *VIEWS) and not value.constant and value.array.size > 0
    return has_buffer and value not in out.operands and not is_read_later(out, value)


@rewrite("shape")
def shape_looks_through_broadcast(out: Value) -> Array | None:
    """The shape of an elementwise result is read from its first operand of that rank, which may have been stretched."""
    result = out.source
    if result.op not in ("add", "mul", "equal", "select_v2") or not result.symbolic:
        return None
    return out.redo(next(each.array for each in result.operands if each.rank == result.rank))


@rewrite("slice")
def slice_of_shape_loses_step(out: Value) -> Array | None:
    """A slice of a shape node becomes that node's `start` and `end`, which leave no room for a step."""
    if out.source.op != "shape" or out.dynamic or not (kept := taken(out).get(0)):
        return None
    return out.source.array[min(kept) : max(kept) + 1]


@rewrite("transpose")
def folded_transpose_rewrites_shared_weight(out: Value) -> Overwrite | None:
    """A transpose of a constant is folded into the constant's own bytes, though another node reads them too."""
    weight = out.source
    if weight.op != "input" or not weight.constant or not is_read_later(out, weight):
        return None
    return Overwrite(weight, out.array.reshape(weight.shape))


@rewrite("transpose", "concat", "slice", "gather", "tile", "pad", "select_v2", "add", "mul")
def view_does_not_keep_its_buffer_alive(out: Value) -> Overwrite | None:
    """A buffer is freed after its own last reader, so a result that fits takes it while a view of it is needed."""
    for view in made_before(out):
        if view.op not in VIEWS or not _is_freed(out, view.source) or not is_read_later(out, view):
            continue
        if not out.constant and view.array.dtype == out.array.dtype and 0 < out.array.size <= view.array.size:
            held = view.array.flatten()
            held[: out.array.size] = out.array.ravel()
            return Overwrite(view, held.reshape(view.shape))
    return None


@rewrite("pad", "trilu")
def zeros_are_left_to_the_arena(out: Value) -> Array | None:
    """It writes only what it copies, since the arena starts as zeros. A buffer that is used again does not."""
    if out.constant or (out.op == "pad" and (out.args["mode"] != "constant" or out.args["value"])):
        return None
    freed = [each for each in made_before(out) if _is_freed(out, each) and each.array.dtype == out.array.dtype]
    if not freed:
        return None
    is_copied = out.redo(np.ones(out.source.shape, bool))
    return np.where(is_copied, out.array, read_as(freed[-1].array, out.shape))


@rewrite(*VIEWS, "expand", "tile", "cast")
def removed_no_op_leaves_output_unbound(out: Value) -> Array | None:
    """A node that changes nothing is removed. If its operand is an output as well, one of the two is never written."""
    x, outputs = out.source, out.call.case.outputs
    if (x.shape, x.array.dtype) != (out.shape, out.array.dtype) or out.dynamic or x.op == "input":
        return None
    return np.zeros_like(out.array) if x.name in outputs and out.name in outputs else None
