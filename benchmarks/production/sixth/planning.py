"""Faults that need a neighbour: what is inferred about a value, and who else needs its node or its buffer."""

from math import prod

import numpy as np

from benchmarks.faults.model import read, read_as
from benchmarks.production.lifetimes import VIEWS, is_read_later, made_before
from benchmarks.production.model import Overwrite, Value, rewrite
from benchmarks.production.picks import offsets
from opconform.cases.dtypes import Array


def can_take_buffer(out: Value, operand: Value) -> bool:
    """Whether the operand is an intermediate of the result's shape, with a buffer of its own that dies here."""
    owns_buffer = operand.op not in ("input", *VIEWS) and not operand.constant
    return owns_buffer and operand.shape == out.shape and not is_read_later(out, operand)


@rewrite("transpose")
def transposes_merge_into_the_shared_one(out: Value) -> Overwrite | None:
    """Two transposes are merged by editing the first one's permutation, though something else reads its result."""
    inner = out.source
    if inner.op != "transpose" or inner.constant or not is_read_later(out, inner):
        return None
    return Overwrite(inner, read_as(out.array, inner.shape))


@rewrite("select_v2")
def select_in_place_copies_y_over_x(out: Value) -> Array | None:
    """The kernel copies y and then writes x under the mask, but the planner lets its result take x's buffer."""
    _, x, y = out.operands
    return np.broadcast_to(y.array, out.shape) if can_take_buffer(out, x) else None


@rewrite("slice", "gather", "gather_elements")
def reordering_is_done_in_place(out: Value) -> Array | None:
    """A node that keeps its operand's shape may take its buffer, so it reads places that it has already written."""
    x = out.source
    if not can_take_buffer(out, x):
        return None
    wanted = out.redo(offsets(x), *(each.array for each in out.operands[1:])).ravel()
    writer = np.minimum(wanted, np.arange(wanted.size))
    while not np.array_equal(further := writer[writer], writer):
        writer = further
    return read(x.array, wanted[writer]).reshape(out.shape)


@rewrite("cast")
def casts_are_shared_by_width(out: Value) -> Array | None:
    """Buffers are typed by element size when equal nodes are shared, so two casts to types of one width become one."""
    for other in made_before(out):
        if other.op == "cast" and other.source is out.source and other.array.itemsize == out.array.itemsize:
            return np.array(other.array).view(out.array.dtype)
    return None


@rewrite("gather", "gather_elements")
def indices_from_a_range_are_not_wrapped(out: Value) -> Array | None:
    """Indices that stem from an arange are taken to be positions, so the step that wraps negative ones is left out."""
    data, indices = out.operands
    if indices.behind(*VIEWS, "expand", "tile", "slice", "cast", "add").op != "arange" or not out.array.size:
        return None
    axis, at = out.args["axis"] % data.rank, offsets(data)
    unwrapped = np.concatenate([at, at - prod(data.shape[axis:])], axis)
    return read(data.array, out.redo(unwrapped, indices.array))


@rewrite("shape")
def unknown_extents_are_added_as_minus_1(out: Value) -> Array | None:
    """A concat's extent is the sum of its operands', with -1 for each unknown one, and is folded if not negative."""
    joined = out.source
    if joined.op != "concat" or not joined.symbolic:
        return None
    axis, extents = joined.args["axis"] % joined.rank, list(joined.shape)
    extents[axis] = sum(-1 if each.symbolic else each.shape[axis] for each in joined.operands)
    return out.redo(np.broadcast_to(False, extents)) if extents[axis] >= 0 else None


@rewrite("pad", "concat")
def reader_of_empty_result_is_pruned(out: Value) -> Array | None:
    """A node with an empty result is not scheduled, nor is one whose first operand it is, though that adds elements."""
    x = out.source
    if x.op == "input" or x.constant or x.symbolic or x.array.size:
        return None
    return np.zeros_like(out.array)
