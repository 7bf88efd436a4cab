"""Faults that need an earlier call: work that is skipped because it seems to have been done."""

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array


def _last_call(out: Value) -> Value | None:
    """This node's result when the same prepared model last got as far."""
    return next(reversed(out.past(same_model=True)), None)


@fault(Needs.STATE, "arange")
def range_is_cut_from_the_last_one(out: Value) -> Array | None:
    """A range with the step of the last one, and no longer, is served from it, wherever it starts."""
    last = _last_call(out)
    if not last or last.operands[2].array != out.operands[2].array or last.array.size < out.array.size:
        return None
    return last.array[: out.array.size]


@fault(Needs.STATE, "trilu")
def mask_is_rebuilt_only_to_grow(out: Value) -> Array | None:
    """The mask of a larger matrix is kept for a smaller one, and read with the length of the new rows."""
    last = _last_call(out)
    if not last or last.args["k"] != out.args["k"] or not out.array.size or not last.array.size:
        return None
    if last.shape[-2] < out.shape[-2] or last.shape[-1] < out.shape[-1]:
        return None
    mask = read_as(out.redo(np.ones(last.shape[-2:], bool)), out.shape[-2:])
    return np.where(mask, out.source.array, np.zeros((), out.array.dtype))


@fault(Needs.STATE, "flatten", "transpose", "unsqueeze", "tile", "slice", "shape")
def same_byte_count_skips_shape_inference(out: Value) -> Array | None:
    """Shapes are inferred again only if an input's buffer changes size, so a turned image keeps the last shape."""
    last, x = _last_call(out), out.source
    if not last or not x.is_fed or last.source.array.size != x.array.size or last.source.shape == x.shape:
        return None
    return last.redo(x.array.reshape(last.source.shape))


@fault(Needs.STATE, "gather", "gather_nd")
def fed_table_is_packed_once(out: Value) -> Array | None:
    """The table is packed when its shape is first seen, as if it were a weight, though it is fed anew."""
    if not out.source.is_fed:
        return None
    first = next((each for each in out.past(same_model=True) if each.source.shape == out.source.shape), None)
    return out.redo(first.source.array, out.operands[1].array) if first else None


@fault(Needs.STATE, "concat")
def growing_cache_is_not_copied_again(out: Value) -> Array | None:
    """A first operand with the shape of the last result is taken to be that result, and only the rest is appended."""
    last = _last_call(out)
    if not last or len(out.operands) < 2 or not out.source.is_fed or last.shape != out.source.shape:
        return None
    return out.redo(last.array, *(each.array for each in out.operands[1:]))


@fault(Needs.STATE, "slice", "gather", "gather_elements", "select_v2", "expand", "tile")
def node_once_empty_stays_skipped(out: Value) -> Array | None:
    """A node with an empty result is marked as having nothing to do, and the next call finds the mark still set."""
    last = _last_call(out)
    return np.zeros_like(out.array) if last and not last.array.size else None
