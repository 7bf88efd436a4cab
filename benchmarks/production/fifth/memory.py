"""Faults that need one input in a memory order of its own."""

from math import prod

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.orders import is_channels_last, unstretched
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


def _is_strided(value: Value) -> bool:
    return value.is_fed and value.array.size > 0 and not value.placed.flags.c_contiguous


def _strides(value: Value) -> list[int]:
    """In elements."""
    return [stride // value.array.itemsize for stride in value.placed.strides]


def _viewed(value: Value, strides: list[int], shift: int = 0) -> Array:
    """Its buffer read with other strides, from `shift` elements further on. The gaps hold zeros."""
    places = np.indices(value.shape, sparse=True)
    own, wanted = (
        np.asarray(sum(at * stride for at, stride in zip(places, each, strict=True)))
        for each in (_strides(value), strides)
    )
    buffer = np.zeros(own.max() + 1, value.array.dtype)
    buffer[own] = value.array
    return read(buffer, wanted + shift)


@fault(Needs.MEMORY, "matmul")
def batch_is_folded_into_rows_at_any_stride(out: Value) -> Array | None:
    """A batch times one matrix runs as one tall product, as if each matrix began a row's stride after the last."""
    x, y = out.operands
    if x.rank < 3 or y.rank > 2 or not _is_strided(x) or x.shape[-2] < 2:
        return None
    *_, row, column = _strides(x)
    folded = [row * prod(x.shape[axis + 1 : -1]) for axis in range(x.rank - 1)]
    return out.redo(_viewed(x, [*folded, column]), y.array)


@fault(Needs.MEMORY, "gather")
def channels_last_axis_is_mapped_only_from_the_front(out: Value) -> Array | None:
    """For a channels-last input the axes 1 to 3 are renumbered, and one that counts from the end is passed on as is."""
    data, indices = out.operands
    if out.args["axis"] >= 0 or indices.rank != 1 or not is_channels_last(data):
        return None
    return out.redo(data.array.transpose(0, 2, 3, 1), indices.array).transpose(0, 3, 1, 2)


@fault(Needs.MEMORY, "pad")
def crop_moves_the_address_by_compact_strides(out: Value) -> Array | None:
    """Negative amounts narrow the input to a view, whose first element is found from the extents, not the strides."""
    x, crops = out.source, [max(-each, 0) for each in out.args["before"]]
    if not any(crops) or not out.array.size or not _is_strided(x):
        return None
    strides = _strides(x)
    shift = sum(min(crop, x.shape[at]) * (prod(x.shape[at + 1 :]) - strides[at]) for at, crop in enumerate(crops))
    return out.redo(_viewed(x, strides, shift))


@fault(Needs.MEMORY, "scatter_elements", "scatter_nd")
def scatter_from_own_buffer_is_skipped(out: Value) -> Array | None:
    """It shares the early return of a copy onto itself, so updates in the data's own buffer are not scattered."""
    data, _, updates = out.operands
    return data.array if data.is_fed and updates.is_fed and data.placed is updates.placed else None


@fault(Needs.MEMORY, "nonzero")
def count_covers_only_stored_elements(out: Value) -> Array | None:
    """The pass that counts runs over the buffer, so for an expanded input the result has room for too few positions."""
    x = out.source
    if not _is_strided(x) or 0 not in x.placed.strides:
        return None
    return out.array[:, : np.count_nonzero(unstretched(x.placed) != 0)]


@fault(Needs.MEMORY, "expand")
def kept_axes_merge_without_a_look_at_strides(out: Value) -> Array | None:
    """Neighbouring axes that are not stretched become one loop, with the stride of the innermost of them."""
    x = out.source
    if not out.array.size or not _is_strided(x):
        return None
    strides, inner = _strides(x), None
    for axis in reversed(range(x.rank)):
        if x.shape[axis] != out.shape[axis - x.rank]:
            inner = None
        elif x.shape[axis] > 1:
            strides[axis] = strides[axis] if inner is None else strides[inner] * x.shape[inner]
            inner = axis
    return out.redo(_viewed(x, strides))


@fault(Needs.MEMORY, "concat")
def vector_width_follows_first_address(out: Value) -> None:
    """Compact runs of whole 16-byte vectors get aligned loads if the first input is aligned, though another is not."""
    axis = out.args["axis"] % out.rank
    if not out.array.size or any(_is_strided(each) for each in out.operands):
        return
    if any(prod(each.shape[axis:]) * out.array.itemsize % 16 for each in out.operands):
        return
    first, *rest = (each.is_fed and each.array.size and each.placed.ctypes.data % 16 for each in out.operands)
    if not first and any(rest):
        raise Refusal("misaligned address")
