"""Faults that need a real size, or threads."""

from math import prod

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.picks import offsets
from benchmarks.production.threads import THREADS, is_parallel
from opconform.cases.dtypes import Array


@fault(Needs.SIZE, "pad")
def later_bands_forget_top_padding(out: Value) -> Array | None:
    """Threads take bands of the result's rows, and only the first subtracts the rows that are added on top."""
    if out.rank < 2 or not is_parallel(out, out.array.size) or (top := out.args["before"][-2]) <= 0:
        return None
    rows = np.arange(out.shape[-2])
    rows[-(-len(rows) // THREADS) :] += top
    return out.array.take(rows, -2, mode="clip")


@fault(Needs.SIZE, "gather_nd")
def threads_count_batches_from_their_share(out: Value) -> Array | None:
    """A thread finds a tuple's batch from its position in the thread's share, and not among all the tuples."""
    data, indices = out.operands
    batches = prod(data.shape[: out.args["batch_dims"]])
    if batches < 2 or not is_parallel(out, out.array.size):
        return None
    at = np.arange(prod(indices.shape[:-1]))
    per_batch, share = len(at) // batches, -(-len(at) // THREADS)
    shift = (at % share // per_batch - at // per_batch) * (data.array.size // batches)
    right = out.redo(offsets(data), indices.array).reshape(len(at), -1)
    return read(data.array, right + shift[:, None]).reshape(out.shape)


@fault(Needs.SIZE, "nonzero")
def count_overflows_its_byte_lanes(out: Value) -> Array | None:
    """One-byte elements are counted in 16 lanes of a byte each, which are never emptied, so the result is short."""
    x = out.source.array
    if x.itemsize != 1 or x.size < 16 * 256:
        return None
    lanes = np.bincount(np.flatnonzero(x) % 16)
    return out.array[:, : (lanes % 256).sum()]


@fault(Needs.SIZE, "concat")
def streamed_copy_drops_last_part_of_line(out: Value) -> Array | None:
    """A run of 256 KiB or more is written past the cache, in whole lines of 64 bytes, and what is left over is lost."""
    if out.array.nbytes < 2**18:
        return None
    arrays, outer = [], prod(out.shape[: out.args["axis"] % out.rank])
    for each in out.operands:
        runs = each.array.reshape(outer, -1).copy()
        if runs[0].nbytes >= 2**18:
            runs[:, runs[0].nbytes // 64 * 64 // runs.itemsize :] = 0
        arrays.append(runs.reshape(each.shape))
    return out.redo(*arrays)


@fault(Needs.SIZE, "gather_elements")
def staged_row_outgrows_shared_memory(out: Value) -> Array | None:
    """On the last axis each row is first copied to 48 KiB of shared memory, and a longer one is cut off there."""
    data, indices = (each.array for each in out.operands)
    room = 48 * 1024 // data.itemsize
    if out.args["axis"] % out.rank != out.rank - 1 or data.shape[-1] <= room:
        return None
    staged = data.copy()
    staged[..., room:] = 0
    return out.redo(staged, indices)


@fault(Needs.SIZE, "select_v2")
def packed_mask_rows_start_on_words(out: Value) -> Array | None:
    """For rows of 64 or more the condition is packed into bits with no padding, but each row is read from a word."""
    condition, x, y = out.operands
    if condition.rank < 2 or not out.array.size or (width := condition.shape[-1]) < 64:
        return None
    at = offsets(condition)
    return out.redo(read(condition.array, at - at // width * width % 32), x.array, y.array)


@fault(Needs.SIZE, "depth_to_space")
def blocked_channels_step_by_padded_depth(out: Value) -> Array | None:
    """From 16 channels in the result they lie in blocks of 8, and `dcr` steps by the depth rounded up to a block."""
    depth = out.shape[1]
    if depth < 16 or out.args["mode"] != "dcr" or not out.array.size:
        return None
    place, channel = np.divmod(np.arange(out.source.shape[1]), depth)
    return out.redo(out.source.array.take(place * (depth + -depth % 8) + channel, 1, mode="clip"))
