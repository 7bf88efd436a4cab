"""Faults on the paths that only long axes, many elements or several threads take."""

import numpy as np

from benchmarks.faults.model import is_float, read_as
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.picks import offsets
from benchmarks.production.threads import THREADS, is_parallel
from opconform.cases.dtypes import Array


@fault(Needs.SIZE, "pad", "slice", "transpose", "gather_elements")
def coordinates_are_unsigned_shorts(out: Value) -> Array | None:
    """Up to rank 4 the shader unpacks an offset into coordinates of 16 bits, so a longer axis is read from 0 again."""
    if out.rank > 4 or not out.array.size or max(out.shape, default=0) <= 2**16:
        return None
    return out.array[np.ix_(*(np.arange(extent) % 2**16 for extent in out.shape))]


@fault(Needs.SIZE, "scatter_elements", "scatter_nd")
def threads_rewrite_each_others_words(out: Value) -> Array | None:
    """A narrow update is stored by rewriting its 4-byte word, so of the threads that share a word only one is kept."""
    data, indices, updates = out.operands
    if out.array.itemsize >= 4 or not is_parallel(out, updates.array.size):
        return None
    thread = out.redo(
        np.full(data.shape, -1, np.int64), indices.array, offsets(updates) * THREADS // updates.array.size
    )
    word, last = offsets(out) * out.array.itemsize // 4, np.full(out.array.size, -1)
    np.maximum.at(last, word, thread)
    return np.where(thread == last[word], out.array, data.array)


@fault(Needs.SIZE, "pad")
def reflection_stays_within_last_tile(out: Value) -> Array | None:
    """Rows are staged in tiles of 256, and the far border mirrors only the last tile, which may be shorter than it."""
    if out.args["mode"] != "reflect" or not out.rank or not out.array.size:
        return None
    width, before, after = out.source.shape[-1], out.args["before"][-1], out.args["after"][-1]
    if width <= 256 or before < 0 or after <= 0:
        return None
    mirrored = np.maximum(width - 2 - np.arange(after), (width - 1) // 256 * 256)
    return out.array.take(np.concatenate([np.arange(before + width), before + mirrored]), -1)


@fault(Needs.SIZE, "gather")
def sorted_lookups_are_put_back_forwards(out: Value) -> Array | None:
    """From 1,024 indices, rows are fetched in sorted order and put back by that permutation, not by its inverse."""
    data, indices = out.operands
    if indices.array.size < 1024 or out.args["axis"] % data.rank == data.rank - 1:
        return None
    order = np.argsort(indices.array, axis=None, kind="stable")
    return out.redo(data.array, indices.array.ravel()[order[order]].reshape(indices.shape))


@fault(Needs.SIZE, "depth_to_space", "space_to_depth")
def threads_share_one_scratch_row(out: Value) -> Array | None:
    """Rows are put together in a scratch buffer that the kernel owns, so threads that start together store one row."""
    if not is_parallel(out, out.array.size):
        return None
    rows = out.array.reshape(-1, out.shape[-1]).copy()
    firsts = np.arange(0, len(rows), -(-len(rows) // THREADS))
    rows[firsts] = rows[firsts[-1]]
    return rows.reshape(out.shape)


@fault(Needs.SIZE, "gather", "gather_elements", "gather_nd")
def constant_indices_outgrow_inline_arguments(out: Value) -> Array | None:
    """Constant indices travel in the launch's own arguments, which hold 4 KiB, and those past that read as 0."""
    data, indices = out.operands
    if not indices.constant or out.constant or indices.array.nbytes <= 4096 or not out.array.size:
        return None
    return out.redo(data.array, read_as(indices.array.ravel()[: 4096 // indices.array.itemsize], indices.shape))


@fault(Needs.SIZE, "nonzero")
def vector_scan_tests_bits_of_floats(out: Value) -> Array | None:
    """Whole blocks of 64 elements are tested as integers of their width, so -0.0 is listed except in the tail."""
    x = out.source.array
    if x.size < 64 or not is_float(x):
        return None
    flat, blocked = x.ravel(), x.size // 64 * 64
    is_listed = np.concatenate([flat[:blocked].view(f"u{x.itemsize}") != 0, flat[blocked:] != 0])
    return out.redo(is_listed.reshape(x.shape))
