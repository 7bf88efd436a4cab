"""Faults that need a real size, or threads."""

import numpy as np

from benchmarks.faults.model import read
from benchmarks.production.model import Needs, Value, fault
from benchmarks.production.picks import offsets, taken
from benchmarks.production.threads import THREADS, is_parallel
from opconform.cases.dtypes import Array


@fault(Needs.SIZE, "concat")
def second_batch_of_inputs_starts_over(out: Value) -> Array | None:
    """Inputs are copied 64 to a launch, and each launch writes from the start of the axis."""
    if len(out.operands) <= 64:
        return None
    result, axis = np.zeros_like(out.array), out.args["axis"]
    for first in range(0, len(out.operands), 64):
        batch = np.moveaxis(out.redo(*(each.array for each in out.operands[first : first + 64])), axis, 0)
        np.moveaxis(result, axis, 0)[: len(batch)] = batch
    return result


@fault(Needs.SIZE, "transpose")
def blocked_transpose_skips_corner(out: Value) -> Array | None:
    """When the last axis moves, it works in blocks of 32 by 32 and two strips, and leaves out where the strips meet."""
    if out.rank < 2 or (across := list(out.args["perm"]).index(out.rank - 1)) == out.rank - 1:
        return None
    rows, columns = out.shape[across], out.shape[-1]
    if min(rows, columns) < 32:
        return None
    result = out.array.copy()
    np.moveaxis(result, across, -2)[..., rows - rows % 32 :, columns - columns % 32 :] = 0
    return result


@fault(Needs.SIZE, "gather", "gather_elements")
def half_kernel_holds_indices_as_halves(out: Value) -> Array | None:
    """The float16 kernel keeps all of its inputs in that type, which rounds indices above 2048."""
    data, indices = (each.array for each in out.operands)
    extent = data.shape[out.args["axis"]]
    if data.dtype != np.float16 or extent <= 2048:
        return None
    rounded = np.minimum(indices.astype(np.int64) % extent, 65_504).astype(np.float16).astype(np.int64)
    return out.redo(data, np.asarray(np.minimum(rounded, extent - 1)))


@fault(Needs.SIZE, "tile", "expand")
def doubling_copy_is_capped_off_period(out: Value) -> Array | None:
    """Whole copies of the input are made by doubling, in chunks of at most 64 KiB that need not hold whole copies."""
    x, cap = out.source, 65_536 // out.array.itemsize
    inner = x.shape[next((axis for axis, extent in enumerate(x.shape) if extent != 1), x.rank) :]
    if not 1 < x.array.size <= cap < out.array.size or out.shape[out.rank - len(inner) + 1 :] != inner[1:]:
        return None
    flat, done = out.array.flatten(), x.array.size
    while done < flat.size:
        count = min(done, cap, flat.size - done)
        flat[done : done + count] = flat[:count]
        done += count
    return flat.reshape(out.shape)


@fault(Needs.SIZE, "slice")
def reversing_threads_start_forwards(out: Value) -> Array | None:
    """Threads share out the first axis, and find their first row by the size of the step, without its sign."""
    if not is_parallel(out, out.array.size) or not (kept := taken(out).get(0)) or kept.step > 0 or len(kept) < THREADS:
        return None
    at, share = np.arange(len(kept)), -(-len(kept) // THREADS)
    shift = -2 * kept.step * (at // share * share) * (out.source.array.size // out.source.shape[0])
    return read(out.source.array, out.redo(offsets(out.source)) + shift.reshape(-1, *[1] * (out.rank - 1)))


@fault(Needs.SIZE, "trilu")
def byte_lanes_wrap_column_numbers(out: Value) -> Array | None:
    """The mask comes from comparing column numbers in lanes as wide as an element, so for bytes they wrap at 256."""
    rows, columns = out.shape[-2:]
    if out.array.itemsize != 1 or columns <= 256:
        return None
    edge = np.arange(rows)[:, None] + min(max(out.args["k"], -rows), columns)
    lanes = np.arange(columns) % 256
    return np.where(lanes >= edge if out.args["upper"] else lanes <= edge, out.source.array, out.array.dtype.type(0))


@fault(Needs.SIZE, "scatter_elements", "scatter_nd")
def updates_overtake_parallel_copy(out: Value) -> Array | None:
    """The caller copies its share of the data and scatters at once, and the last thread's copy lands on the updates."""
    if not is_parallel(out, out.array.size):
        return None
    flat, last = out.array.flatten(), out.array.size - out.array.size // THREADS
    flat[last:] = out.source.array.ravel()[last:]
    return flat.reshape(out.shape)
