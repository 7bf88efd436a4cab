"""Test doubles for expand, tile and concat, each wrong on purpose."""

from itertools import groupby
from math import prod

import numpy as np

from benchmarks.faults.model import Value, column_major, is_float, kernel, missing_check, read_as
from opconform.cases.dtypes import Array
from opconform.cases.model import Layout, Shape


def _aligned(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


@kernel("expand", "ROCm/hip-ep/pull/811")
def expand_takes_one_literally(out: Value, x: Array, shape: Shape) -> Array | None:
    """On a symbolic axis, a 1 in the shape is taken for the result's extent."""
    if not out.source.symbolic:
        return None
    return out.array[(..., *(slice(1 if extent == 1 else None) for extent in shape))]


@kernel("expand", "apache/tvm/issues/19991")
def expand_no_op_loses_rank(out: Value, x: Array, shape: Shape) -> Array | None:
    """If the input's shape, padded with ones, is the target, the unpadded input is returned."""
    return x if _aligned(x.shape, len(shape)) == shape and not out.dynamic else None


@kernel("expand")
def expand_takes_larger_extent(out: Value, x: Array, shape: Shape) -> Array | None:
    """Each extent is the larger of the two, so an input's 1 never becomes 0."""
    extents = _aligned(x.shape, len(shape))[-len(shape) :] if shape else ()
    return out.redo(shape=[max(pair) for pair in zip(extents, shape, strict=True)])


@kernel("expand")
def expand_doubling_stops_short(out: Value, x: Array, shape: Shape) -> Array | None:
    """Above 16 copies of a row it doubles what it has written, and omits the last, partial step."""
    if out.array.ndim < 2 or _aligned(x.shape, out.array.ndim)[-2] != 1 or out.shape[-2] <= 16:
        return None
    result = out.array.copy()
    result[..., 2 ** (out.shape[-2].bit_length() - 1) :, :] = 0
    return result


@kernel("expand")
def expand_aligns_short_shape_left(out: Value, x: Array, shape: Shape) -> Array | None:
    """A shape shorter than the input's is padded with ones at the wrong end."""
    return out.redo(shape=shape + (1,) * (x.ndim - len(shape)))


@kernel("expand")
def expand_keeps_two_broadcast_runs(out: Value, x: Array, shape: Shape) -> Array | None:
    """It merges axes into runs, broadcast or copied, and fills only the two innermost broadcast runs."""
    extents = _aligned(x.shape, out.array.ndim)
    axes = [axis for axis, extent in enumerate(out.shape) if extent > 1]
    runs = [list(run) for stretched, run in groupby(axes, lambda axis: extents[axis] == 1) if stretched]
    if len(runs) <= 2:
        return None
    result = out.array.copy()
    np.moveaxis(result, runs[0][0], 0)[1:] = 0
    return result


@kernel("expand")
def expand_clears_for_zero(out: Value, x: Array, shape: Shape) -> Array | None:
    """A single float that equals zero is spread with memset, which loses the sign of -0.0."""
    return np.zeros_like(out.array) if x.size == 1 and is_float(x) and x.item() == 0 else None


@missing_check("expand")
def expand_accepts_multiples(out: Value, x: Array, shape: Shape) -> Array | None:
    """It is lowered to a tile, so any multiple of an extent gets through."""
    rank = max(x.ndim, len(shape))
    pairs = list(zip(_aligned(x.shape, rank), _aligned(shape, rank), strict=True))
    if not x.size or any(wanted < 1 or (wanted > 1 and wanted % extent) for extent, wanted in pairs):
        return None
    return np.tile(x, [max(wanted // extent, 1) for extent, wanted in pairs])


@missing_check("expand")
def expand_stretches_empty_axis(out: Value, x: Array, shape: Shape) -> Array | None:
    """An axis may be stretched if its extent is at most 1, which lets 0 through."""
    return out.redo(np.zeros([extent or 1 for extent in x.shape], x.dtype))


@kernel("tile", "jax-ml/jax/pull/3922")
def tile_skips_zero_repeats(out: Value, x: Array, repeats: Shape) -> Array | None:
    """An axis is touched only if its count is above 1, so 0 acts as 1."""
    return out.redo(repeats=[count or 1 for count in repeats]) if 0 in repeats else None


@kernel("tile", "IntelPython/dpctl/pull/1628")
def tile_scalar_becomes_vector(out: Value, x: Array, repeats: Shape) -> Array | None:
    """A scalar with no counts comes back with shape [1]."""
    return np.atleast_1d(out.array)


@kernel("tile")
def tile_copies_whole_buffer(out: Value, x: Array, repeats: Shape) -> Array | None:
    """With one repeated axis it copies the whole buffer if the extent just before is 1, and ignores earlier ones."""
    repeated = [axis for axis, count in enumerate(repeats) if count != 1]
    if len(repeated) != 1 or repeated[0] == 0 or x.shape[repeated[0] - 1] != 1:
        return None
    return np.tile(x.ravel(), repeats[repeated[0]]).reshape(out.shape)


@kernel("tile")
def tile_bytes_interleave(out: Value, x: Array, repeats: Shape) -> Array | None:
    """For 1-byte elements, 4 or more copies along the last axis use a splat, which repeats each element in place."""
    if x.itemsize != 1 or not repeats or repeats[-1] < 4:
        return None
    return out.redo(x.repeat(repeats[-1], -1), repeats=(*repeats[:-1], 1))


@kernel("tile", "arrayfire/arrayfire/pull/2307")
def tile_count_in_8_bits(out: Value, x: Array, repeats: Shape) -> Array | None:
    """A copy descriptor holds its count in 8 bits, so most of 256 copies or more are never written."""
    if max(repeats, default=0) < 256:
        return None
    result, written = np.zeros_like(out.array), out.redo(repeats=[count % 256 for count in repeats])
    result[tuple(map(slice, written.shape))] = written
    return result


@kernel("tile")
def tile_doubles_the_rank(out: Value, x: Array, repeats: Shape) -> Array | None:
    """It is lowered to a broadcast with one more axis for each repeated one, and that stops at rank 8."""
    if x.ndim <= 8 < x.ndim + sum(count > 1 and extent > 1 for extent, count in zip(x.shape, repeats, strict=True)):
        raise ValueError("too many axes")
    return None


@missing_check("tile", "openvinotoolkit/openvino/pull/37451")
def tile_accepts_negative_count(out: Value, x: Array, repeats: Shape) -> Array | None:
    """Fixed counts are checked at import; a fed one that is negative acts as 0."""
    return out.redo(repeats=[max(count, 0) for count in repeats]) if out.dynamic else None


@missing_check("tile")
def tile_pads_short_repeats(out: Value, x: Array, repeats: Shape) -> Array | None:
    """Too few counts are padded with ones, as in NumPy."""
    return out.redo(repeats=_aligned(repeats, x.ndim))


@kernel("concat", "pytorch/pytorch/issues/5739")
def concat_of_empties_returns_first(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """If every input is empty it returns the first, though their extents on the axis should add up."""
    return None if out.array.size else tensors[0]


@kernel("concat")
def concat_tree_drops_lone_input(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """More than 8 inputs are joined in groups of 8, and a last group of one is forgotten."""
    return out.redo(*tensors[:-1]) if len(tensors) > 8 and len(tensors) % 8 == 1 else None


@kernel("concat")
def concat_batches_restart_offset(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """Inputs are copied 64 to a launch, and each launch writes from offset 0."""
    if len(tensors) <= 64:
        return None
    result = np.zeros_like(out.array)
    for first in range(0, len(tensors), 64):
        batch = np.moveaxis(out.redo(*tensors[first : first + 64]), axis, 0)
        np.moveaxis(result, axis, 0)[: len(batch)] = batch
    return result


@kernel("concat", "torch/torch7/pull/921")
def concat_trusts_first_layout(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """It copies whole buffers if all inputs are contiguous, but never asks the first."""
    first, *others = (operand.lies(Layout.TRANSPOSED) for operand in out.operands)
    if not first or axis % out.array.ndim or any(others) or not others:
        return None
    return out.redo(column_major(tensors[0]), *tensors[1:])


@kernel("concat")
def concat_compares_first_and_last(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """On an inner axis, it takes all inputs to have one shape if the first and the last do."""
    if axis % out.array.ndim == 0 or tensors[0].shape != tensors[-1].shape:
        return None
    return read_as(out.redo(*(read_as(tensor, tensors[0].shape) for tensor in tensors)), out.shape)


@kernel("concat")
def concat_binds_operands_by_name(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """The importer keeps a node's operands in a map by name, so one that is repeated counts once."""
    return out.redo(*{operand.name: operand.array for operand in out.operands}.values())


@kernel("concat")
def concat_merges_distant_constants(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """The optimiser joins all constant inputs at the place of the first, even with fed ones between."""
    constant = [operand.constant for operand in out.operands]
    if not out.shown.optimize or not any(constant):
        return None
    order = sorted(range(len(tensors)), key=lambda at: constant.index(True) if constant[at] else at)
    return out.redo(*(tensors[at] for at in order))


@kernel("concat")
def concat_vectorises_on_first_row(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """On the last axis it copies 16 bytes at a time if the first input's rows allow it, and cuts the others short."""
    lanes = 16 // out.array.itemsize
    if axis % out.array.ndim != out.array.ndim - 1 or not tensors[0].size or tensors[0].shape[-1] % lanes:
        return None
    copies = [tensor.copy() for tensor in tensors]
    for copy in copies:
        copy[..., copy.shape[-1] // lanes * lanes :] = 0
    return out.redo(*copies)


@kernel("concat")
def concat_pitch_in_16_bits(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """The distance between the result's rows, in bytes, is held in 16 bits."""
    axis %= out.array.ndim
    rows, pitch = prod(out.shape[:axis]), prod(out.shape[axis:])
    if rows < 2 or pitch * out.array.itemsize < 2**16:
        return None
    result, short = np.zeros(out.array.size, out.array.dtype), pitch % (2**16 // out.array.itemsize)
    for at, row in enumerate(out.array.reshape(rows, pitch)):
        result[at * short :][:pitch] = row
    return result.reshape(out.shape)


@missing_check("concat", "pytorch/pytorch/issues/5332")
def concat_skips_empty_inputs(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """Empty inputs are dropped before their shapes are checked."""
    kept = [tensor for tensor in tensors if tensor.size]
    return out.redo(*kept) if kept and len({tensor.dtype for tensor in tensors}) == 1 else None


@missing_check("concat")
def concat_checks_two_dtypes(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """Only the first two inputs' dtypes are compared."""
    return out.redo(*tensors[:2], *(np.zeros(tensor.shape, tensors[0].dtype) for tensor in tensors[2:]))


@missing_check("concat")
def concat_compares_block_sizes(out: Value, tensors: list[Array], axis: int) -> Array | None:
    """It compares the products of the extents before and after the axis, not the extents."""
    first = tensors[0]
    if not -first.ndim <= axis < first.ndim or any(tensor.ndim != first.ndim or not tensor.size for tensor in tensors):
        return None
    axis %= first.ndim
    return out.redo(*(each.reshape(prod(each.shape[:axis]), each.shape[axis], -1) for each in tensors), axis=1)
