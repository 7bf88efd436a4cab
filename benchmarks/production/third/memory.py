"""Faults that need one input in a memory order of its own."""

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.orders import as_it_lies, dense_order, is_channels_last, unstretched
from benchmarks.production.picks import offsets
from opconform.cases.dtypes import Array


def _other_order(value: Value) -> list[int] | None:
    """Its axes from the outermost in memory, if it is dense and not row-major."""
    return dense_order(value) if value.is_fed and not value.placed.flags.c_contiguous else None


def _without_gaps(x: Array) -> Array:
    """What is read of a tensor that skips along its first axis, if it is taken to be compact."""
    buffer = np.zeros((len(x), x.strides[0] // x.itemsize), x.dtype)
    buffer[:, : x[0].size] = x.reshape(len(x), -1)
    return read_as(buffer, x.shape)


@fault(Needs.MEMORY, "depth_to_space")
def channels_last_blocks_ignore_mode(out: Value) -> Array | None:
    """A channels-last input goes to a kernel that copies runs of adjacent channels, which is the mode `dcr`."""
    return out.redo(mode="dcr") if is_channels_last(out.source) else None


@fault(Needs.MEMORY, "split")
def split_does_not_check_batch_stride(out: Value) -> Array | None:
    """Its test for a compact input stops short of the first axis, so it misses the gaps between every second batch."""
    if out.rank < 2 or not out.source.is_fed or not out.array.size:
        return None
    x = out.source.placed
    return out.redo(_without_gaps(x)) if x[0].flags.c_contiguous and x.strides[0] > x[0].nbytes else None


@fault(Needs.MEMORY, "expand")
def expand_to_higher_rank_resets_strides(out: Value) -> Array | None:
    """To add leading axes it makes a view of a dense input, with strides that are worked out from the shape."""
    order = _other_order(out.source) if out.rank > out.source.rank else None
    return out.redo(as_it_lies(out.source, order)) if order else None


@fault(Needs.MEMORY, "transpose")
def transpose_mistakes_order_for_its_inverse(out: Value) -> Array | None:
    """A transpose to the order that the input already has is a plain copy, but it compares with the inverse order."""
    order = _other_order(out.source)
    if not order or np.argsort(order).tolist() != list(out.args["perm"]):
        return None
    return out.source.array.transpose(order).reshape(out.shape)


@fault(Needs.MEMORY, "gather", "one_hot")
def vector_of_indices_is_always_compact(out: Value) -> Array | None:
    """Only indices of rank 2 or more are made compact, so a column of a matrix is read from adjacent places."""
    indices = out.operands[out.op == "gather"]
    if indices.rank != 1 or not indices.is_fed or indices.array.size < 2:
        return None
    if indices.placed.strides[0] <= indices.array.itemsize:
        return None
    return out.redo(*(_without_gaps(each.placed) if each is indices else each.array for each in out.operands))


@fault(Needs.MEMORY, "scatter_elements", "scatter_nd")
def copy_of_expanded_data_still_overlaps(out: Value) -> Array | None:
    """The copy of the data keeps its strides, even those of 0, so an update shows all along a stretched axis."""
    data, indices, updates = out.operands
    if not data.is_fed or not data.array.size or (stored := unstretched(data.placed).copy()).shape == data.shape:
        return None
    origins = out.redo(np.full(data.shape, -1, np.int64), indices.array, offsets(updates))
    places = np.broadcast_to(np.arange(stored.size).reshape(stored.shape), data.shape)
    stored.put(places[origins >= 0], updates.array.take(origins[origins >= 0]))
    return np.broadcast_to(stored, data.shape)


@fault(Needs.MEMORY, "squeeze", "unsqueeze")
def change_of_rank_drops_channels_last(out: Value) -> Array | None:
    """The result shares the buffer. Only rank 4 can be marked channels-last, so any other is read as row-major."""
    if out.rank == 4 or not is_channels_last(out.source):
        return None
    return out.source.array.transpose(0, 2, 3, 1).reshape(out.shape)
