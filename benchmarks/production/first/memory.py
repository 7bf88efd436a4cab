"""Faults that need one input in a memory order of its own."""

import numpy as np

from benchmarks.faults.model import read, read_as
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.orders import is_channels_last, unstretched
from opconform.cases.dtypes import Array


@fault(Needs.MEMORY, "flatten")
def flatten_views_channels_last(out: Value) -> Array | None:
    """Flattening all but the batch returns a view of any dense input, even a channels-last one."""
    if out.args["axis"] not in (1, -3) or not is_channels_last(out.source):
        return None
    return out.source.array.transpose(0, 2, 3, 1).reshape(out.shape)


@fault(Needs.MEMORY, "concat")
def concat_takes_format_from_first(out: Value) -> Array | None:
    """Along the channels, a channels-last first input selects a path that takes compact ones for the same."""
    if out.args["axis"] not in (1, -3) or not is_channels_last(out.source):
        return None
    return out.redo(
        *(
            np.moveaxis(each.array.reshape(np.moveaxis(each.array, 1, 3).shape), 3, 1)
            if each.placed.flags.c_contiguous
            else each.array
            for each in out.operands
        )
    )


@fault(Needs.MEMORY, "scatter_elements")
def scatter_reads_broadcast_updates_densely(out: Value) -> Array | None:
    """With compact data and indices it takes a flat loop, and never asks whether the updates are expanded."""
    data, indices, updates = out.operands
    if not updates.is_fed or not updates.array.size or 0 not in updates.placed.strides:
        return None
    if not data.placed.flags.c_contiguous or not indices.placed.flags.c_contiguous:
        return None
    return out.redo(data.array, indices.array, read_as(unstretched(updates.placed), updates.shape))


@fault(Needs.MEMORY, "trilu")
def trilu_of_transposed_batch_keeps_k(out: Value) -> Array | None:
    """For a batch of column-major matrices it works on the other triangle, and does not negate the offset."""
    if out.rank < 3 or not out.args["k"]:
        return None
    x = out.source.placed
    return out.redo(k=-out.args["k"]) if x.swapaxes(-1, -2).flags.c_contiguous and not x.flags.c_contiguous else None


@fault(Needs.MEMORY, "gather")
def row_lookup_ignores_pitch(out: Value) -> Array | None:
    """Rows of a matrix are copied whole if their elements are adjacent, as if the rows were adjacent too."""
    if out.source.rank != 2 or out.args["axis"] not in (0, -2) or not out.array.size:
        return None
    table = out.source.placed
    (rows, columns), pitch = table.shape, table.strides[0] // table.itemsize
    if table.strides[1] != table.itemsize or pitch <= columns:
        return None
    buffer = np.zeros((rows, pitch), table.dtype)
    buffer[:, :columns] = table
    return out.redo(read_as(buffer, table.shape), out.operands[1].array)


@fault(Needs.MEMORY, "nonzero")
def nonzero_lists_in_memory_order(out: Value) -> Array | None:
    """From rank 3, its iterator sorts the axes by stride, so a permuted input's positions come in another order."""
    x = out.source.placed
    if x.ndim < 3 or x.flags.c_contiguous or 0 in x.strides:
        return None
    return out.array[:, np.argsort(np.array(x.strides) @ out.array, kind="stable")]


@fault(Needs.MEMORY, "tile")
def tile_rounds_address_down(out: Value) -> Array | None:
    """Compact rows of narrow elements that fill whole 4-byte words are copied by words, from an aligned address."""
    if out.array.itemsize > 2 or not out.rank or out.source.shape[-1] * out.array.itemsize % 4:
        return None
    x = out.source.placed
    if not x.flags.c_contiguous or not (past := x.ctypes.data % 4 // x.itemsize):
        return None
    return out.redo(read(x, np.arange(x.size).reshape(x.shape) - past))
