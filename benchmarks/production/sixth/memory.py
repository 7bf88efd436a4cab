"""Faults that need an input that is not compact, or does not start its buffer."""

from collections.abc import Sequence
from math import prod

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.orders import is_channels_last
from opconform.cases.buffers import first_element
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal

_TO_LAST, _TO_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)
"""The permutations that move an image's channels."""


def odd_strides(value: Value) -> list[int]:
    """In elements. There are none if it is compact."""
    if not value.is_fed or value.placed.flags.c_contiguous:
        return []
    return [stride // value.array.itemsize for stride in value.placed.strides]


def places_of(shape: Sequence[int], strides: Sequence[int]) -> Array:
    """Where each element lies in the buffer."""
    return np.asarray(sum(at * stride for at, stride in zip(np.indices(shape, sparse=True), strides, strict=True)))


def buffer_of(value: Value) -> Array:
    """That of an input which is not compact, from its first element on. The gaps hold zeros."""
    places = places_of(value.shape, odd_strides(value))
    buffer = np.zeros(places.max() + 1, value.array.dtype)
    buffer[places] = value.array
    return buffer


@fault(Needs.MEMORY, "matmul")
def leading_dimension_is_raised_to_row_length(out: Value) -> Array | None:
    """BLAS wants rows at least their length apart, so a stride of 0 between them is raised to that, with no copy."""

    def seen(x: Value) -> Array:
        strides = odd_strides(x)
        if strides[-2:] != [0, 1]:
            return x.array
        return read(buffer_of(x), places_of(x.shape, [*strides[:-2], x.shape[-1], 1]))

    return out.redo(*map(seen, out.operands)) if any(map(odd_strides, out.operands)) else None


@fault(Needs.MEMORY, "one_hot")
def on_value_is_read_next_to_off_value(out: Value) -> Array | None:
    """Only the indices are made compact. The two values are read from adjacent places, whatever their stride."""
    indices, values = out.operands
    return out.redo(indices.array, read(buffer_of(values), [0, 1])) if odd_strides(values) else None


@fault(Needs.MEMORY, "concat")
def channels_last_runs_are_counted_in_logical_order(out: Value) -> Array | None:
    """Channels-last images are joined by height or width in as many runs as the axes before it make in the shape."""
    axis = out.args["axis"] % out.rank
    if axis < 2 or not all(map(is_channels_last, out.operands)):
        return None
    runs = [each.array.transpose(_TO_LAST).reshape(prod(out.shape[:axis]), -1) for each in out.operands]
    return np.concatenate(runs, 1).reshape([out.shape[at] for at in _TO_LAST]).transpose(_TO_FIRST)


@fault(Needs.MEMORY, "squeeze")
def squeezed_view_keeps_the_last_strides(out: Value) -> Array | None:
    """The view of a strided input drops as many strides as axes, but from the front, as suits a batch of one."""
    if not (strides := odd_strides(out.source)):
        return None
    return read(buffer_of(out.source), places_of(out.shape, strides[len(strides) - out.rank :]))


@fault(Needs.MEMORY, "transpose", "tile", "pad", "trilu", "space_to_depth", "depth_to_space")
def upload_copies_count_and_not_span(out: Value) -> Array | None:
    """A view goes to the device with its strides, but only as many elements of its buffer go as it has itself."""
    x = out.source
    if not (strides := odd_strides(x)):
        return None
    return out.redo(read(buffer_of(x)[: x.array.size], places_of(x.shape, strides)))


@fault(Needs.MEMORY, "gather", "gather_elements", "gather_nd")
def offset_of_long_indices_is_not_doubled(out: Value) -> Array | None:
    """The shader reads int64 indices as every second 32-bit word, and does not double their offset in the buffer."""
    data, indices = out.operands
    if not indices.is_fed or indices.array.dtype != np.int64 or odd_strides(indices) or not out.array.size:
        return None
    case = out.call.case
    if not (start := first_element(case.layouts()[indices.name], case.presentation.offset)):
        return None
    words = np.concatenate([np.zeros(start, np.int64), indices.array.ravel()]).view(np.int32)
    return out.redo(data.array, words[start::2][: indices.array.size].reshape(indices.shape))


@fault(Needs.MEMORY, "select_v2", "add", "mul")
def lower_rank_is_broadcast_against_channels_last(out: Value) -> Array | None:
    """For a channels-last input the operands of rank 4 are permuted, and one of lower rank is aligned as it stands."""
    if not any(each.shape == out.shape and is_channels_last(each) for each in out.operands):
        return None
    arrays = [each.array.transpose(_TO_LAST) if each.rank == 4 else each.array for each in out.operands]
    try:
        arrays = [np.broadcast_to(each, [out.shape[at] for at in _TO_LAST]) for each in arrays]
    except ValueError as error:
        raise Refusal("the shapes do not broadcast") from error
    return out.redo(*arrays).transpose(_TO_FIRST)
