"""Faults that need one input in a memory order of its own."""

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.orders import dense_order, is_channels_last
from benchmarks.production.picks import offsets, taken
from opconform.cases.dtypes import Array


def _is_strided(value: Value) -> bool:
    return value.is_fed and value.array.size > 0 and not value.placed.flags.c_contiguous


def _addresses(value: Value) -> Array:
    """How many elements past the first each one lies."""
    x = value.placed
    places = zip(np.indices(x.shape, sparse=True), x.strides, strict=True)
    return np.asarray(sum(at * (stride // x.itemsize) for at, stride in places))


def _load(value: Value, addresses: Array) -> Array:
    """What lies at those addresses. The gaps hold zeros."""
    own = _addresses(value)
    buffer = np.zeros(own.max() + 1, value.array.dtype)
    buffer[own] = value.array
    return read(buffer, addresses)


@fault(Needs.MEMORY, "gather_elements")
def indices_of_same_shape_borrow_data_strides(out: Value) -> Array | None:
    """Dense data and compact indices of one shape share one offset calculator, which is built from the data."""
    data, indices = out.operands
    if data.shape != indices.shape or not _is_strided(data) or _is_strided(indices) or not dense_order(data):
        return None
    return out.redo(data.array, read(indices.array, _addresses(data)))


@fault(Needs.MEMORY, "slice")
def step_replaces_innermost_stride(out: Value) -> Array | None:
    """A step along the last axis becomes the view's stride there, and is not multiplied by the stride that it had."""
    x = out.source
    if not _is_strided(x) or not out.array.size or not (kept := taken(out).get(x.rank - 1)) or kept.step < 2:
        return None
    return _load(x, out.redo(_addresses(x))[..., :1] + np.array([at - kept.start for at in kept]))


@fault(Needs.MEMORY, "select_v2")
def inner_stride_of_0_means_scalar(out: Value) -> Array | None:
    """A value with a stride of 0 on its last axis is loaded once, before the outer loops as well as the inner one."""
    condition, *values = out.operands
    once = [each for each in values if _is_strided(each) and each.shape[-1] > 1 and not each.placed.strides[-1]]
    if not once:
        return None
    arrays = (np.broadcast_to(each.array.flat[0], each.shape) if each in once else each.array for each in values)
    return out.redo(condition.array, *arrays)


@fault(Needs.MEMORY, "reduce_sum")
def sum_leaves_axes_in_memory_order(out: Value) -> Array | None:
    """The loops are sorted by the input's strides, and the result is written in their order but marked row-major."""
    x = out.source
    if not _is_strided(x) or not (order := dense_order(x)):
        return None
    return out.redo(keepdims=1).transpose(order).reshape(out.shape)


@fault(Needs.MEMORY, "gather_nd")
def slices_of_strided_data_are_copied_as_runs(out: Value) -> Array | None:
    """The strides find where each tuple's slice starts, and the slice is then copied as one run of bytes."""
    data, indices = out.operands
    if not _is_strided(data) or not out.array.size:
        return None
    right = out.redo(_addresses(data), indices.array).reshape(indices.array[..., 0].size, -1)
    return _load(data, right[:, :1] + np.arange(right.shape[1])).reshape(out.shape)


@fault(Needs.MEMORY, "nonzero")
def scan_counts_from_aligned_address(out: Value) -> Array | None:
    """A scalar loop runs up to the first address that is aligned to 16, and the vector loop then counts from 0."""
    x = out.source
    if not x.is_fed or not x.rank or _is_strided(x):
        return None
    head = -x.placed.ctypes.data % 16 // x.array.itemsize
    if not head or x.array.size < head + 16 // x.array.itemsize:
        return None
    found = offsets(x)[tuple(out.array)]
    return np.array(np.unravel_index(np.where(found < head, found, found - head), x.shape), np.int64)


@fault(Needs.MEMORY, "tile")
def channels_last_tile_copies_whole_images(out: Value) -> Array | None:
    """Repeats of only the channels of a channels-last input take the path that copies each image whole in turn."""
    x, repeats = out.source, tuple(out.args["repeats"])
    if not is_channels_last(x) or repeats[2:] != (1, 1) or not out.array.size:
        return None
    copies = out.redo(x.array.transpose(0, 2, 3, 1))
    return copies.reshape(out.shape[0], *out.shape[2:], out.shape[1]).transpose(0, 3, 1, 2)
