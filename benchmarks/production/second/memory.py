"""Faults that need one input in a memory order of its own."""

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.orders import as_it_lies, dense_order
from benchmarks.production.picks import offsets
from opconform.cases.buffers import first_element
from opconform.cases.dtypes import Array


@fault(Needs.MEMORY, "select_v2")
def flat_select_skips_order_of_condition(out: Value) -> Array | None:
    """With equal shapes and compact values it takes a flat loop, and asks of the condition only that it is dense."""
    condition, x, y = out.operands
    if not condition.shape == x.shape == y.shape or not (order := dense_order(condition)):
        return None
    if condition.placed.flags.c_contiguous or not (x.placed.flags.c_contiguous and y.placed.flags.c_contiguous):
        return None
    return out.redo(as_it_lies(condition, order), x.array, y.array)


@fault(Needs.MEMORY, "gather_nd")
def tuples_are_read_as_adjacent(out: Value) -> Array | None:
    """Dense indices are not copied, and a tuple is read from adjacent places even if they lie column by column."""
    data, indices = out.operands
    if indices.shape[-1] < 2 or indices.placed.flags.c_contiguous or not (order := dense_order(indices)):
        return None
    return out.redo(data.array, as_it_lies(indices, order))


@fault(Needs.MEMORY, "scatter_nd")
def scatter_into_clone_assumes_row_major(out: Value) -> Array | None:
    """The copy of dense data keeps its memory order, and the updates are written into it at row-major offsets."""
    data, indices, updates = out.operands
    if data.placed.flags.c_contiguous or not (order := dense_order(data)):
        return None
    buffer = out.redo(as_it_lies(data, order), indices.array, updates.array)
    return buffer.reshape([data.shape[axis] for axis in order]).transpose(np.argsort(order))


@fault(Needs.MEMORY, "concat")
def concat_finds_destination_by_address(out: Value) -> Array | None:
    """Destinations are kept by each input's address, so of two inputs in one buffer only the last is written."""
    arrays = [each.array for each in out.operands]
    fed = [(at, each) for at, each in enumerate(out.operands) if each.is_fed]
    lost = {
        at
        for at, each in fed
        if any(later > at and other is not each and other.placed is each.placed for later, other in fed)
    }
    return out.redo(*(np.zeros_like(each) if at in lost else each for at, each in enumerate(arrays))) if lost else None


@fault(Needs.MEMORY, "reshape")
def view_merges_stretched_axis(out: Value) -> Array | None:
    """Its test for a view passes over axes with a stride of 0, so one that is merged reads on as if it were stored."""
    x = out.source.placed
    if not x.size or out.rank >= x.ndim or not any(n > 1 and not s for n, s in zip(x.shape, x.strides, strict=True)):
        return None
    if [each for each in out.shape if each > 1] == [each for each in x.shape if each > 1]:
        return None
    stored = x[tuple(slice(None) if stride else slice(1) for stride in x.strides)]
    if not stored.flags.c_contiguous or stored.size == 1:
        return None
    return read(stored, offsets(out))


@fault(Needs.MEMORY, "pad")
def channels_last_pad_swaps_top_and_left(out: Value) -> Array | None:
    """The channels-last kernel for images that are padded from their own elements takes the left amount for the top."""
    if out.rank != 4 or out.args["mode"] == "constant":
        return None
    x, before, after = out.source.placed, out.args["before"], out.args["after"]
    if x.flags.c_contiguous or not x.transpose(0, 2, 3, 1).flags.c_contiguous or any((*before[:2], *after[:2])):
        return None
    top, left = before[2:]
    return out.redo(before=(0, 0, left, top), after=(0, 0, after[2] + top - left, after[3] + left - top))


@fault(Needs.MEMORY, "select")
def selected_view_drops_storage_offset(out: Value) -> Array | None:
    """The view's offset into the buffer is set from the index, and not added to that which a compact input has."""
    x, case = out.source, out.call.case
    if not x.is_fed or not x.placed.flags.c_contiguous:
        return None
    start = first_element(case.layouts()[x.name], case.presentation.offset)
    return read(x.array, out.redo(offsets(x)) - start) if start else None
