"""Test doubles for reshape, transpose, squeeze and unsqueeze, each wrong on purpose."""

from itertools import pairwise
from math import prod

import numpy as np

from benchmarks.faults.model import Value, column_major, kernel, missing_check, read_as
from opconform.cases.dtypes import Array
from opconform.cases.model import Extents, Layout, Shape, Spelling


@kernel("reshape", "sonos/tract/pull/2699")
def reshape_ignores_allowzero(out: Value, x: Array, shape: Shape) -> Array | None:
    """A 0 always copies the input's extent."""
    return out.redo(shape=[x.shape[at] if extent == 0 and at < x.ndim else extent for at, extent in enumerate(shape)])


@kernel("reshape")
def reshape_cannot_infer_zero(out: Value, x: Array, shape: Shape) -> Array | None:
    """A fed shape with a -1 is refused when the input is empty."""
    if -1 in shape and not x.size and out.dynamic:
        raise ValueError("cannot infer an extent of an empty tensor")
    return None


@kernel("reshape")
def reshape_merges_strided_axes(out: Value, x: Array, shape: Shape) -> Array | None:
    """Flattening to a vector returns a view in memory order, even of a transposed input."""
    return out.redo(column_major(x)) if len(shape) == 1 and out.source.lies(Layout.TRANSPOSED) else None


@kernel("reshape")
def reshape_takes_empty_shape_as_missing(out: Value, x: Array, shape: Shape) -> Array | None:
    """An empty shape counts as a missing operand, and the input passes through."""
    return None if shape else x


@kernel("reshape", "apache/tvm/pull/20161")
def reshape_folding_takes_zero_literally(out: Value, x: Array, shape: Shape) -> Array | None:
    """Constant folding hands the 0 that means "as the input" to NumPy."""
    copies = any(ours == theirs for ours, theirs in zip(shape, x.shape, strict=False))
    if out.constant and out.shown.spelling is Spelling.OTHER and copies and x.size:
        raise ValueError("cannot reshape to an empty shape")
    return None


@kernel("reshape")
def reshape_stays_channels_last(out: Value, x: Array, shape: Shape) -> Array | None:
    """The optimiser keeps float tensors of rank 4 channels-last, even across a reshape to rank 4."""
    if not (out.shown.optimize and x.ndim == len(shape) == 4 and x.dtype in (np.float16, np.float32)):
        return None
    batch, channels, height, width = out.shape
    return x.transpose(0, 2, 3, 1).reshape(batch, height, width, channels).transpose(0, 3, 1, 2)


@missing_check("reshape")
def reshape_accepts_two_unknowns(out: Value, x: Array, shape: Shape) -> Array | None:
    """Of several -1s, the last is inferred and the others become 1."""
    unknown = [at for at, extent in enumerate(shape) if extent == -1]
    return out.redo(shape=[1 if at in unknown[:-1] else extent for at, extent in enumerate(shape)])


@missing_check("reshape")
def reshape_rounds_inferred_extent(out: Value, x: Array, shape: Shape) -> Array | None:
    """The division that infers a -1 may leave a remainder, which is dropped."""
    if shape.count(-1) != 1 or 0 in shape or min(shape) < -1:
        return None
    return read_as(x, [x.size // -prod(shape) if extent == -1 else extent for extent in shape])


@missing_check("reshape")
def reshape_checks_only_the_product(out: Value, x: Array, shape: Shape) -> Array | None:
    """Only the product of the extents is checked, so two negative ones cancel."""
    return x.reshape(np.abs(shape)) if prod(shape) == x.size > 0 and -1 not in shape else None


@kernel("transpose")
def transpose_inverts_perm(out: Value, x: Array, perm: Shape) -> Array | None:
    """The generic loop, used from rank 5, scatters where it should gather and so applies the inverse."""
    return x.transpose(np.argsort(perm)).reshape(out.shape) if x.ndim >= 5 else None


@kernel("transpose")
def transpose_skips_corner_block(out: Value, x: Array, perm: Shape) -> Array | None:
    """Swapping the last two axes in blocks of 16, it finishes both ragged edges but not their corner."""
    if x.ndim < 2 or perm != (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2) or min(x.shape[-2:]) < 16:
        return None
    result = out.array.copy()
    result[..., out.shape[-2] // 16 * 16 :, out.shape[-1] // 16 * 16 :] = 0
    return result


@kernel("transpose")
def transpose_same_shape_is_no_op(out: Value, x: Array, perm: Shape) -> Array | None:
    """The optimiser removes a transpose whose result has the static shape of its input."""
    return x if out.shown.optimize and not out.symbolic and out.shape == x.shape else None


@kernel("transpose")
def transpose_merges_falling_axes(out: Value, x: Array, perm: Shape) -> Array | None:
    """From rank 4, the two innermost result axes are merged if they are neighbours in the input, in either order."""
    if x.ndim < 4 or perm[-2] != perm[-1] + 1:
        return None
    return x.transpose(*perm[:-2], perm[-1], perm[-2]).reshape(out.shape)


@kernel("transpose")
def transpose_moves_eight_bytes(out: Value, x: Array, perm: Shape) -> Array | None:
    """When the last axis moves it dispatches on element size, and the widest case copies 8 bytes."""
    return out.array.real.astype(x.dtype) if x.itemsize == 16 and perm and perm[-1] != x.ndim - 1 else None


@kernel("transpose")
def transpose_defaults_to_matrix(out: Value, x: Array, perm: Shape) -> Array | None:
    """A missing perm swaps the last two axes instead of reversing all."""
    omitted = out.shown.spelling is Spelling.SHORT and perm == tuple(reversed(range(x.ndim)))
    return x.swapaxes(-1, -2) if omitted and x.ndim > 1 else None


@kernel("transpose")
def transpose_has_six_loops(out: Value, x: Array, perm: Shape) -> Array | None:
    """After dropping unit axes and merging neighbours, it has room for six axes."""
    kept = [axis for axis in perm if x.shape[axis] > 1]
    order = [sorted(kept).index(axis) for axis in kept]
    if 1 + sum(second != first + 1 for first, second in pairwise(order)) > 6:
        raise ValueError("too many axes")
    return None


@kernel("transpose")
def transpose_image_path_forgets_batch(out: Value, x: Array, perm: Shape) -> Array | None:
    """The path from NHWC to NCHW for 1-byte elements reads the first image for the whole batch."""
    return np.broadcast_to(out.array[:1], out.shape) if perm == (0, 3, 1, 2) and x.itemsize == 1 else None


@missing_check("transpose")
def transpose_accepts_repeated_axis(out: Value, x: Array, perm: Shape) -> Array | None:
    """Each entry of perm is checked for range, but not for being there twice."""
    return x if len(perm) == x.ndim and all(0 <= axis < x.ndim for axis in perm) else None


def _squeezes_by_default(out: Value, x: Array, axes: Shape) -> bool:
    units = tuple(axis for axis, extent in enumerate(x.shape) if extent == 1)
    return out.shown.spelling is Spelling.SHORT and axes == units and not out.dynamic


@kernel("squeeze", "Idein/nnoir/pull/70")
def squeeze_sorts_before_wrapping(out: Value, x: Array, axes: Shape) -> Array | None:
    """It deletes axes from the highest number down, without first counting negative ones from the front."""
    extents = list(x.shape)
    for axis in sorted(axes, reverse=True):
        del extents[axis]
    return x.reshape(extents)


@kernel("squeeze")
def squeeze_folds_scalar_to_vector(out: Value, x: Array, axes: Shape) -> Array | None:
    """A folded constant is stored with at least one axis."""
    return np.atleast_1d(out.array) if out.constant and out.shown.optimize else None


@kernel("squeeze")
def squeeze_default_drops_empty_axes(out: Value, x: Array, axes: Shape) -> Array | None:
    """With no axes given it keeps the extents above 1, and so loses those of 0."""
    return x.reshape([extent for extent in x.shape if extent > 1]) if _squeezes_by_default(out, x, axes) else None


@kernel("squeeze")
def squeeze_default_keeps_unknown_axes(out: Value, x: Array, axes: Shape) -> Array | None:
    """With no axes given it decides at import, and takes every unknown extent not to be 1."""
    unknown = out.symbolic and out.shown.extents is Extents.DYNAMIC
    return x if unknown and _squeezes_by_default(out, x, axes) else None


@kernel("squeeze")
def squeeze_ignores_fed_axes(out: Value, x: Array, axes: Shape) -> Array | None:
    """Axes that are not a constant count as missing, so every unit axis goes."""
    return x.squeeze() if out.dynamic else None


@kernel("squeeze")
def squeeze_attribute_is_unsigned(out: Value, x: Array, axes: Shape) -> Array | None:
    """Before opset 13, where the axes are an attribute, negative ones match nothing."""
    return out.redo(axes=[axis for axis in axes if axis >= 0]) if out.shown.opset < 13 else None


@missing_check("squeeze")
def squeeze_accepts_wide_axis_if_empty(out: Value, x: Array, axes: Shape) -> Array | None:
    """It checks only that the size stays the same, which an empty tensor's may with any axis gone."""
    if not all(-x.ndim <= axis < x.ndim for axis in axes):
        return None
    return x.reshape(np.delete(x.shape, axes))


@kernel("unsqueeze", "apache/tvm/pull/13846")
def unsqueeze_wraps_one_at_a_time(out: Value, x: Array, axes: Shape) -> Array | None:
    """It adds the axes one by one in rising order, so a negative one counts from the end of a partial result."""
    for axis in sorted(axes):
        x = np.expand_dims(x, axis)
    return x


@kernel("unsqueeze")
def unsqueeze_assumes_sorted_axes(out: Value, x: Array, axes: Shape) -> Array | None:
    """Fixed axes are sorted at import; fed ones are inserted in the order given."""
    if not out.dynamic:
        return None
    extents = list(x.shape)
    for axis in axes:
        extents.insert(axis % out.array.ndim, 1)
    return x.reshape(extents)


@kernel("unsqueeze")
def unsqueeze_constant_scalar_is_vector(out: Value, x: Array, axes: Shape) -> Array | None:
    """A constant of rank 0 is loaded with shape [1]."""
    return out.redo(x.reshape(1)) if x.ndim == 0 and out.source.constant else None


@kernel("unsqueeze")
def unsqueeze_mask_has_eight_bits(out: Value, x: Array, axes: Shape) -> Array | None:
    """The new axes are marked in an 8-bit mask, so one at position 8 or later is lost."""
    lost = [axis % out.array.ndim for axis in axes if axis % out.array.ndim >= 8]
    return out.array.squeeze(tuple(lost))


@kernel("unsqueeze", "NervanaSystems/ngraph/pull/4453")
def unsqueeze_needs_rank(out: Value, x: Array, axes: Shape) -> Array | None:
    """The importer wraps negative axes itself, and fails when the input's rank is not stated."""
    if out.source.symbolic and out.shown.extents is Extents.UNRANKED and min(axes, default=0) < 0:
        raise ValueError("the rank is unknown")
    return None


@missing_check("unsqueeze")
def unsqueeze_finds_repeats_before_wrapping(out: Value, x: Array, axes: Shape) -> Array | None:
    """It looks for repeated axes before it wraps them, so one axis may be given from both ends."""
    rank = x.ndim + len(axes)
    return x if len(set(axes)) == len(axes) and all(-rank <= axis < rank for axis in axes) else None


@missing_check("unsqueeze")
def unsqueeze_accepts_axis_at_rank(out: Value, x: Array, axes: Shape) -> Array | None:
    """The range check allows one more than the result's last axis."""
    rank = x.ndim + len(axes)
    return out.redo(axes=[axis - 1 if axis == rank else axis for axis in axes])
