"""Faults that need a real size, or threads."""

from itertools import dropwhile
from math import prod

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.picks import offsets
from benchmarks.production.threads import THREADS, is_parallel
from opconform.cases.dtypes import Array


@fault(Needs.SIZE, "slice", "split")
def pitch_of_block_copy_has_16_bits(out: Value) -> Array | None:
    """Parts of rows are moved by a 2-D copy whose field for the source's pitch holds 16 bits, so 64 KiB wraps."""
    x = out.source
    if x.rank < 2 or not out.array.size or out.shape[:-1] != x.shape[:-1] or out.shape == x.shape:
        return None
    width = x.shape[-1]
    if (pitch := width % (2**16 // x.array.itemsize)) == width:
        return None
    rows, columns = np.divmod(out.redo(offsets(x)), width)
    return read(x.array, rows * pitch + columns)


@fault(Needs.SIZE, "nonzero")
def block_counts_are_scanned_in_one_block(out: Value) -> Array | None:
    """Blocks of 256 elements are counted, and the scan of the counts carries nothing past each 256 of them."""
    x = out.source
    if x.array.size <= 2**16:
        return None
    groups = np.ravel_multi_index(tuple(out.array), x.shape) // 2**16
    result = np.zeros_like(out.array)
    for part in np.split(out.array, np.flatnonzero(np.diff(groups)) + 1, 1):
        result[:, : part.shape[1]] = part
    return result


@fault(Needs.SIZE, "concat")
def thread_crosses_one_boundary_only(out: Value) -> Array | None:
    """Threads take equal shares of a flat result, and go on to the next operand with an `if` where a loop is needed."""
    if prod(out.shape[: out.args["axis"] % out.rank]) != 1 or not is_parallel(out, out.array.size):
        return None
    ends = np.cumsum([each.array.size for each in out.operands if each.array.size])
    result, share = out.array.flatten(), -(-out.array.size // THREADS)
    for start in range(0, result.size, share):
        if len(ahead := ends[ends > start]) > 2:
            result[ahead[1] : start + share] = 0
    return result.reshape(out.shape)


@fault(Needs.SIZE, "pad")
def large_fill_repeats_four_bytes(out: Value) -> Array | None:
    """From 4 KiB the result is first filled by the driver's 32-bit memset, which holds half of an 8-byte value."""
    if out.args["mode"] != "constant" or out.array.itemsize != 8 or out.array.nbytes < 4096:
        return None
    is_border = out.redo(np.zeros(out.source.shape, bool), value=True)
    word = out.array[is_border][:1].tobytes()[:4]
    return np.where(is_border, np.frombuffer(word * 2, out.array.dtype)[0], out.array) if word else None


@fault(Needs.SIZE, "gather")
def run_of_indices_is_told_by_its_ends(out: Value) -> Array | None:
    """From 64 indices, each 8 whose last is 7 above their first are copied as one run, whatever lies between."""
    data, indices = out.operands
    if indices.array.size < 64 or not out.array.size:
        return None
    flat = indices.array.astype(np.int64).ravel() % data.shape[out.args["axis"]]
    groups = flat[: flat.size // 8 * 8].reshape(-1, 8)
    is_run = groups[:, 7] - groups[:, 0] == 7
    groups[is_run] = groups[is_run, :1] + np.arange(8)
    return out.redo(data.array, flat.reshape(indices.shape))


@fault(Needs.SIZE, "select_v2", "add", "mul")
def threads_restart_the_repeated_operand(out: Value) -> Array | None:
    """An operand that repeats along the leading axes is read in a cycle, which each thread starts at its beginning."""
    if not is_parallel(out, out.array.size):
        return None
    at = offsets(out) % -(-out.array.size // THREADS)

    def seen(x: Array) -> Array:
        extents = tuple(dropwhile(lambda extent: extent == 1, x.shape))
        is_cycle = 1 < x.size < out.array.size and extents == out.shape[-len(extents) :]
        return x.take(at % x.size) if is_cycle else x

    return out.redo(*(seen(each.array) for each in out.operands))


@fault(Needs.SIZE, "scatter_nd")
def slice_of_updates_gets_one_block(out: Value) -> Array | None:
    """Each tuple gets one block with a thread for each element of its slice, and a block has at most 1,024."""
    data, indices, _ = out.operands
    if (length := prod(data.shape[indices.shape[-1] :])) <= 1024:
        return None
    return np.where(offsets(out) % length < 1024, out.array, data.array)
