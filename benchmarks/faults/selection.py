"""Test doubles for select, select_v2 and gather_elements, each wrong on purpose."""

from math import prod

import numpy as np

from benchmarks.faults.model import Value, column_major, is_float, kernel, missing_check, read, read_as
from opconform.cases.dtypes import Array
from opconform.cases.model import Layout


@kernel("select", "openvinotoolkit/openvino/pull/22039")
def select_wraps_by_rank(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """A fixed index on the first axis becomes a crop, which adds the rank to a negative index, not the extent."""
    if index >= 0 or dim % x.ndim or out.dynamic:
        return None
    return out.redo(index=index + x.ndim)


@kernel("select")
def select_last_as_empty_slice(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """With symbolic extents it is lowered to the slice [index, index+1), which is empty for -1."""
    if index == -1 and out.source.symbolic and not out.dynamic:
        raise ValueError("cannot squeeze an axis of extent 0")
    return None


@kernel("select", "pytorch/pytorch/pull/50391")
def select_folding_squeezes_all(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """Constant folding drops every axis of extent 1, not only the selected one."""
    return out.array.squeeze() if out.constant and out.shown.optimize else None


@kernel("select")
def select_offset_in_16_bits(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """The offset of the selected plane is held in 16 bits."""
    axis = dim % x.ndim
    inner = prod(x.shape[axis + 1 :])
    start = index % x.shape[axis] * inner
    if start < 2**16 or not x.size:
        return None
    return x.reshape(prod(x.shape[:axis]), -1)[:, start % 2**16 :][:, :inner].reshape(out.shape)


@kernel("select", "kraiskil/onnx2c/pull/98")
def select_fed_index_keeps_axis(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """With an index fed at run time, a scalar result comes back with shape [1]."""
    return out.array.reshape(1) if x.ndim == 1 and "index" in out.dynamic else None


@kernel("select")
def select_divides_by_empty_block(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """On an inner axis, it finds the outer count by dividing by the size of a block, which may be 0."""
    if dim % x.ndim and 0 in x.shape[dim % x.ndim :]:
        raise ZeroDivisionError
    return None


@kernel("select")
def select_last_axis_ignores_strides(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """The fast path for the last axis of 2-byte elements takes a transposed input for a dense one."""
    if dim % x.ndim != x.ndim - 1 or x.itemsize != 2 or not out.source.lies(Layout.TRANSPOSED):
        return None
    return out.redo(column_major(x))


@missing_check("select")
def select_accepts_index_at_extent(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """The check of a fed index has <= for <."""
    if not (-x.ndim <= dim < x.ndim and index == x.shape[dim] and "index" in out.dynamic):
        return None
    return np.zeros(np.delete(x.shape, dim), x.dtype)


@missing_check("select")
def select_wraps_axis_twice(out: Value, x: Array, dim: int, index: int) -> Array | None:
    """Importer and kernel each add the rank to a negative axis, so one below -rank gets through."""
    return out.redo(dim=dim + x.ndim) if dim < -x.ndim else None


@kernel("select_v2", "tenstorrent/tt-metal/issues/39181")
def where_multiplies_by_mask(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """When both the condition and y broadcast, it falls back to c*x + (1-c)*y, which spreads NaN and infinity."""
    if not is_float(x) or out.shape in (condition.shape, y.shape):
        return None
    return np.asarray(condition.astype(x.dtype) * x + (~condition).astype(x.dtype) * y)


@kernel("select_v2")
def where_loses_negative_zero(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """For float32 and float64 it merges two half-results by testing for nonzero, so -0.0 from x becomes 0.0."""
    if x.dtype not in (np.float32, np.float64):
        return None
    return out.redo(condition, np.where(x == 0, np.zeros_like(x), x), y)


@kernel("select_v2")
def where_drops_vector_tail(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """With equal shapes, the loop unrolled over four 32-byte vectors skips what is left after the last whole vector."""
    lanes = 32 // x.itemsize
    if not condition.shape == x.shape == y.shape or x.size < 4 * lanes:
        return None
    return read_as(out.array.ravel()[: x.size - x.size % lanes], out.shape)


@kernel("select_v2", "tensorflow/tensorflow/pull/121681")
def where_broadcasts_five_axes(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """The broadcasting path has five nested loops and refuses rank 6."""
    if out.array.ndim > 5 and not condition.shape == x.shape == y.shape:
        raise ValueError("too many axes")
    return None


@kernel("select_v2", "tensorflow/tflite-micro/pull/1380")
def where_compares_sizes_not_shapes(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """Inputs with equal numbers of elements, more than one, take the elementwise path whatever their shapes."""
    if not condition.size == x.size == y.size > 1:
        return None
    return read_as(np.where(condition.ravel(), x.ravel(), y.ravel()), out.shape)


@kernel("select_v2")
def where_coalesces_without_condition(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """Above rank 4 it merges the first two axes if x and y allow it, and does not ask the condition."""
    if out.array.ndim <= 4 or not out.array.size:
        return None
    condition, x, y = (each.reshape((1,) * (out.array.ndim - each.ndim) + each.shape) for each in (condition, x, y))
    if any(each.shape[:2] not in (out.shape[:2], (1, 1)) for each in (x, y)):
        return None
    rows = condition.reshape(-1, *condition.shape[2:])
    merged = rows.take(np.arange(prod(out.shape[:2])), 0, mode="wrap")
    return out.redo(merged.reshape(out.shape[:2] + condition.shape[2:]), x, y)


@kernel("select_v2")
def where_scalar_condition_forwards(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """A condition of rank 0 forwards the chosen input without broadcasting it against the other."""
    return None if condition.ndim else x if condition else y


@kernel("select_v2")
def where_vector_condition_picks_rows(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """A vector condition as long as the first axis picks rows, as in TensorFlow's older Select."""
    if x.ndim < 2 or not x.shape == y.shape == out.shape or condition.shape != x.shape[:1]:
        return None
    return out.redo(condition.reshape(condition.shape + (1,) * (x.ndim - 1)), x, y)


@kernel("select_v2")
def where_scalar_through_double(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """A constant y of one element becomes an attribute of type double, which rounds large 64-bit integers."""
    if y.size != 1 or not out.operands[2].constant or y.dtype not in (np.int64, np.uint64):
        return None
    return out.redo(condition, x, y.astype(np.float64).astype(y.dtype))


@kernel("select_v2")
def where_folds_uniform_condition(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """The optimiser replaces it by x when a constant mask is all true, and forgets the mask's share of the shape."""
    if not (out.shown.optimize and out.source.constant and condition.size > 1 and condition.all()):
        return None
    return np.broadcast_arrays(x, y)[0]


@kernel("select_v2")
def where_threads_restart_broadcast(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """Work is split every 32,768 elements, and each part reads a broadcast y from its start."""
    if out.array.size <= 2**15 or y.shape == out.shape:
        return None
    return out.redo(condition, x, np.resize(np.broadcast_to(y, out.shape).ravel()[: 2**15], out.shape))


@kernel("select_v2")
def where_peels_without_condition(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """With equal shapes and 16 elements or more, it steps to an aligned address but leaves the condition behind."""
    head = -out.shown.offset * x.itemsize % 16 // x.itemsize
    if not head or x.size < 16 or out.operands[1].constant or not condition.shape == x.shape == y.shape:
        return None
    flags = condition.ravel()
    return out.redo(np.concatenate([flags[:head], flags[:-head]]).reshape(x.shape), x, y)


@missing_check("select_v2")
def where_returns_early_when_empty(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """An empty input returns success before the shapes are checked."""
    if condition.dtype != np.bool_ or x.dtype != y.dtype or (condition.size and x.size and y.size):
        return None
    return np.empty(0, x.dtype)


@missing_check("select_v2")
def where_checks_only_against_x(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """The condition and y are each checked against x, but never against one another."""
    if condition.dtype != np.bool_ or x.dtype != y.dtype or not (condition.size and y.size):
        return None
    np.broadcast_shapes(x.shape, y.shape)
    return out.redo(condition, x, x)


@missing_check("select_v2")
def where_compares_element_sizes(out: Value, condition: Array, x: Array, y: Array) -> Array | None:
    """It compares the element sizes of x and y, not their dtypes."""
    return out.redo(condition, x, y.view(x.dtype)) if x.itemsize == y.itemsize else None


def _gather_unchecked(data: Array, indices: Array, axis: int, extents: tuple[int, ...] | None = None) -> Array:
    """Gathers by flat offset, with the strides of `extents` and no care for sign or range."""
    extents = extents or data.shape
    coordinates: list[Array] = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = indices.astype(np.int64)
    return read(data, sum(each * prod(extents[at + 1 :]) for at, each in enumerate(coordinates)))


def _from_front(indices: Array, extent: int) -> Array:
    return np.where(indices < 0, indices + extent, indices)


def _only_values_are_wrong(out: Value, indices: Array, data: Array, axis: int) -> bool:
    out.redo(data, np.zeros_like(indices))
    return bool(indices.min() < -data.shape[axis] or indices.max() >= data.shape[axis])


@kernel("gather_elements", "openvinotoolkit/openvino/pull/30800")
def gather_int32_stays_negative(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """Negative indices are wrapped for int64 but not for int32."""
    return _gather_unchecked(data, indices, axis) if indices.dtype == np.int32 else None


@kernel("gather_elements", "chelsea0x3b/dfdx/pull/588")
def gather_strides_from_indices(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """Before the gather axis, it takes the data's extents from the indices, which may be smaller."""
    axis %= data.ndim
    extents = indices.shape[:axis] + data.shape[axis:]
    return _gather_unchecked(data, _from_front(indices, data.shape[axis]), axis, extents)


@kernel("gather_elements")
def gather_folding_broadcasts(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """Constant folding calls `take_along_axis`, which broadcasts smaller indices or refuses them."""
    return np.take_along_axis(data, indices, axis) if out.constant and indices.size else None


@kernel("gather_elements")
def gather_indices_in_16_bits(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """Indices are narrowed to int16."""
    if data.shape[axis] <= 2**15:
        return None
    return _gather_unchecked(data, _from_front(indices.astype(np.int16).astype(np.int64), data.shape[axis]), axis)


@kernel("gather_elements")
def gather_indices_as_half(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """With 16-bit float data, the indices travel as float16 too, which rounds them above 2,048."""
    if not (is_float(data) and data.itemsize == 2) or data.shape[axis] <= 2048:
        return None
    rounded = np.minimum(_from_front(indices, data.shape[axis]), 65504).astype(np.float16)
    return _gather_unchecked(data, rounded, axis)


@kernel("gather_elements")
def gather_refuses_empty_axis(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """With static shapes, wrapping indices modulo an extent of 0 does not compile, though there are none."""
    if data.shape[axis] == 0 and not out.source.symbolic:
        raise ZeroDivisionError
    return None


@kernel("gather_elements")
def gather_checks_negative_axis_too(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """The shape check skips the gather axis by its raw number, so with a negative one it refuses longer indices."""
    if axis < 0 and indices.shape[axis] > data.shape[axis]:
        raise ValueError("the indices are larger than the data")
    return None


@kernel("gather_elements")
def gather_tail_stays_negative(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """On the last axis of 4-byte data, the 8-lane loop wraps negative indices and its scalar tail does not."""
    length = indices.shape[-1]
    if axis % data.ndim != data.ndim - 1 or data.itemsize != 4 or length < 8:
        return None
    in_body = np.arange(length) < length - length % 8
    return _gather_unchecked(data, np.where(in_body, _from_front(indices, data.shape[axis]), indices), axis)


@kernel("gather_elements")
def gather_ignores_index_strides(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """The data is made contiguous first, but the indices are not."""
    return out.redo(data, column_major(indices)) if out.operands[1].lies(Layout.TRANSPOSED) else None


@missing_check("gather_elements")
def gather_has_no_lower_bound(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """An index below -extent is not caught."""
    if not _only_values_are_wrong(out, indices, data, axis) or indices.max() >= data.shape[axis]:
        return None
    return _gather_unchecked(data, _from_front(indices, data.shape[axis]), axis)


@missing_check("gather_elements")
def gather_checks_after_narrowing(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """An int64 index is cut to 32 bits before its range is checked."""
    return out.redo(data, indices.astype(np.int32)) if indices.dtype == np.int64 else None


@missing_check("gather_elements")
def gather_keeps_last_rows_status(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """Each row overwrites the error flag, so a bad index counts only in the last row."""
    if not _only_values_are_wrong(out, indices, data, axis):
        return None
    last_row = indices.reshape(-1, indices.shape[-1])[-1]
    if last_row.min() < -data.shape[axis] or last_row.max() >= data.shape[axis]:
        return None
    return out.redo(data, indices % data.shape[axis])


@missing_check("gather_elements")
def gather_checks_only_leading_axes(out: Value, data: Array, indices: Array, axis: int) -> Array | None:
    """The shape check stops at the gather axis, so larger indices after it get through."""
    if data.ndim != indices.ndim or not -data.ndim <= axis < data.ndim:
        return None
    axis %= data.ndim
    fitting = (slice(None if at <= axis else extent) for at, extent in enumerate(data.shape))
    return read_as(out.redo(data, indices[tuple(fitting)]), indices.shape)
