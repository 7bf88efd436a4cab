"""Faults that need a real size, or threads."""

from math import prod

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.threads import GRAIN, THREADS, is_parallel
from opconform.cases.dtypes import Array


@fault(Needs.SIZE, "nonzero")
def nonzero_threads_restart_inner_position(out: Value) -> Array | None:
    """Each thread finds the row in which its share starts, but counts from that row's first element."""
    x = out.source
    if x.rank < 2 or not is_parallel(out, x.array.size):
        return None
    share, flat = -(-x.array.size // THREADS), np.ravel_multi_index(tuple(out.array), x.shape)
    return np.array(np.unravel_index(flat - flat // share * share % x.shape[-1], x.shape), out.array.dtype)


@fault(Needs.SIZE, "gather")
def lookup_threads_drop_last_rows(out: Value) -> Array | None:
    """Lookups of rows are divided evenly among the threads, and the remainder goes to none."""
    count = out.operands[1].array.size
    if out.args["axis"] % out.source.rank or count < THREADS or not is_parallel(out, out.array.size):
        return None
    rows = out.array.reshape(count, -1).copy()
    rows[count - count % THREADS :] = 0
    return rows.reshape(out.shape)


@fault(Needs.SIZE, "transpose")
def batched_transpose_exceeds_grid(out: Value) -> Array | None:
    """Swapping the last two axes launches one block for each matrix, and a launch has at most 65,535."""
    if out.rank < 3 or tuple(out.args["perm"]) != (*range(out.rank - 2), out.rank - 1, out.rank - 2):
        return None
    if min(out.shape[-2:]) < 2 or prod(out.shape[:-2]) <= 65_535:
        return None
    matrices = out.array.reshape(-1, *out.shape[-2:]).copy()
    matrices[65_535:] = 0
    return matrices.reshape(out.shape)


@fault(Needs.SIZE, "space_to_depth")
def space_to_depth_tail_reads_even_lanes(out: Value) -> Array | None:
    """With blocks of 2, rows of 4-byte elements are unzipped 32 at a time, and the tail fills odd lanes from even."""
    x = out.source.array
    width = x.shape[-1]
    if out.args["blocksize"] != 2 or x.itemsize != 4 or width < 32:
        return None
    columns = np.arange(width)
    columns[width - width % 32 :] &= ~1
    return out.redo(x[..., columns])


@fault(Needs.SIZE, "arange")
def arange_threads_start_without_step(out: Value) -> Array | None:
    """A thread's first value is the start plus its offset, which is not multiplied by the step."""
    if not is_parallel(out, out.array.size):
        return None
    start, _, delta = (each.array for each in out.operands)
    if delta == 1:
        return None
    offsets, within = np.divmod(np.arange(out.array.size), GRAIN)
    wrong = start + offsets * GRAIN + within * delta
    return np.where(offsets > 0, wrong.astype(out.array.dtype), out.array)


@fault(Needs.SIZE, "split")
def many_way_split_assumes_equal_sizes(out: Value) -> Array | None:
    """Above 32 results the table of offsets no longer fits the launch, and each is a multiple of the first size."""
    sizes, axis = out.args["sizes"], out.args["axis"]
    if len(sizes) <= 32 or not out.array.size:
        return None
    return out.source.array.take(out.part * sizes[0] + np.arange(sizes[out.part]), axis, mode="clip")


@fault(Needs.SIZE, "gather_nd")
def gather_nd_offsets_are_floats(out: Value) -> Array | None:
    """Flat offsets come from a float32 product of indices and strides, which rounds them above 2**24."""
    data = out.source.array
    if data.size <= 2**24:
        return None
    offsets = out.redo(np.arange(data.size, dtype=np.int32).reshape(data.shape), out.operands[1].array)
    return read(data, offsets.astype(np.float32).astype(np.int64))
