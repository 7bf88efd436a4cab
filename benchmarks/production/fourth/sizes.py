"""Faults that need a real size, or threads."""

from math import prod

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.picks import offsets, taken
from benchmarks.production.threads import THREADS, is_parallel
from opconform.cases.dtypes import Array


@fault(Needs.SIZE, "expand")
def division_by_reciprocal_overshoots(out: Value) -> Array | None:
    """An offset's row comes from a product with a 32-bit reciprocal, which is 1 too high late in long, large rows."""
    if out.rank < 2 or out.array.size * (width := out.shape[-1]) < 2**32:
        return None
    at = offsets(out)
    rows = at * -(-(2**32) // width) >> 32
    return np.where(rows == at // width, out.array, read(out.array, rows * width))


@fault(Needs.SIZE, "matmul")
def later_panels_overwrite_the_sum(out: Value) -> Array | None:
    """The inner axis is worked through in panels of 256, and each one stores its sum where it should add it."""
    x, y = (each.array for each in out.operands)
    if x.shape[-1] <= 256:
        return None
    last = range((x.shape[-1] - 1) // 256 * 256, x.shape[-1])
    return out.redo(x.take(last, -1), y.take(last, max(y.ndim - 2, 0)))


@fault(Needs.SIZE, "transpose", "slice", "pad")
def rows_outgrow_the_texture(out: Value) -> Array | None:
    """Floats of rank 2 to 4 are held in a texture at most 16,384 wide, and a read past that gives the edge."""
    x = out.source
    if x.array.dtype not in (np.float16, np.float32) or not 2 <= x.rank <= 4 or x.shape[-1] <= 2**14:
        return None
    return out.redo(x.array.take(np.minimum(np.arange(x.shape[-1]), 2**14 - 1), -1))


@fault(Needs.SIZE, "gather")
def vector_lookup_does_not_wrap_indices(out: Value) -> Array | None:
    """On the last axis, 4-byte elements are fetched 16 at a time, and only the scalar tail wraps negative indices."""
    data, indices = out.operands
    if data.array.itemsize != 4 or out.args["axis"] % data.rank != data.rank - 1 or indices.array.size < 16:
        return None
    is_unwrapped = (indices.array < 0) & (offsets(indices) < indices.array.size // 16 * 16)
    return read(data.array, out.redo(offsets(data), indices.array) - is_unwrapped * data.shape[-1])


@fault(Needs.SIZE, "split")
def threads_seek_by_the_width_of_the_part(out: Value) -> Array | None:
    """Threads share out the rows before the axis, and seek their first by the width of the part, not of the input."""
    x = out.source
    rows = prod(x.shape[: out.args["axis"] % x.rank])
    if rows < 2 or not out.array.size or not is_parallel(out, x.array.size):
        return None
    share = -(-rows // THREADS)
    short = np.arange(rows) // share * share * ((x.array.size - out.array.size) // rows)
    return read(x.array, out.redo(offsets(x)).reshape(rows, -1) - short[:, None]).reshape(out.shape)


@fault(Needs.SIZE, "slice")
def reversal_stays_within_vector_halves(out: Value) -> Array | None:
    """Narrow elements are reversed 32 bytes at a time, by a shuffle that cannot move them between the two halves."""
    if out.array.itemsize > 2 or not (kept := taken(out).get(out.rank - 1)) or kept.step != -1:
        return None
    lanes, at = 32 // out.array.itemsize, np.arange(len(kept))
    return out.array.take(np.where(at < len(at) // lanes * lanes, at ^ (lanes // 2), at), -1)


@fault(Needs.SIZE, "trilu")
def threads_number_rows_across_matrices(out: Value) -> Array | None:
    """Threads share out the rows of all the matrices, and start a new matrix by their count within the share."""
    if out.rank < 3 or not is_parallel(out, out.array.size):
        return None
    at = np.arange(prod(out.shape[:-1]))
    rows = at % -(-len(at) // THREADS) % out.shape[-2]
    is_kept = out.redo(np.ones(out.shape[-2:], bool))[rows].reshape(out.shape)
    return np.where(is_kept, out.source.array, np.zeros((), out.array.dtype))
