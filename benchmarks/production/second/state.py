"""Faults that need an earlier call: plans that are specialised too far, and what a call leaves behind."""

import numpy as np

from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array


def _first_call(out: Value) -> Value | None:
    """This node's result when the same prepared model first got as far."""
    return next(iter(out.past(same_model=True)), None)


@fault(Needs.STATE, "reshape")
def inferred_extent_is_written_back(out: Value) -> Array | None:
    """The first call replaces the -1 in the node's own shape with the extent that it has worked out."""
    if out.dynamic or -1 not in out.args["shape"] or not (first := _first_call(out)):
        return None
    return out.redo(shape=first.shape)


@fault(Needs.STATE, "gather", "select")
def negative_indices_are_resolved_once(out: Value) -> Array | None:
    """Constant indices that count from the end are made positive in place, by the extent of the first call."""
    if out.dynamic or not all(each.constant for each in out.operands[1:]) or not (first := _first_call(out)):
        return None
    if out.op == "select":
        index = out.args["index"]
        return out.redo(index=index + first.source.shape[out.args["dim"]]) if index < 0 else None
    indices, extent = out.operands[1].array, first.source.shape[out.args["axis"]]
    return out.redo(out.source.array, np.where(indices < 0, indices + extent, indices))


@fault(Needs.STATE, "concat")
def operand_once_empty_stays_pruned(out: Value) -> Array | None:
    """Operands that are empty in the first call, as a cache of keys is, are taken out of the plan for good."""
    if not (first := _first_call(out)):
        return None
    kept = [now.array for now, then in zip(out.operands, first.operands, strict=True) if then.array.size]
    return out.redo(*kept) if 0 < len(kept) < len(out.operands) else None


@fault(Needs.STATE, "select_v2", "add", "mul")
def unit_extent_stays_broadcast(out: Value) -> Array | None:
    """An axis that an operand is stretched along in the first call is compiled with a stride of 0, with no guard."""
    first = _first_call(out)
    if not first or [each.rank for each in first.operands] != [each.rank for each in out.operands]:
        return None
    arrays = []
    for now, then in zip(out.operands, first.operands, strict=True):
        pairs = zip(then.shape, first.shape[first.rank - then.rank :], strict=True)
        kept = tuple(slice(1) if own == 1 < whole else slice(None) for own, whole in pairs)
        arrays.append(np.broadcast_to(now.array[kept], now.shape))
    return out.redo(*arrays)


@fault(Needs.STATE, "nonzero")
def finding_nothing_keeps_last_result(out: Value) -> Array | None:
    """With no element to list it returns before it resizes its result, which is then that of the call before."""
    past = out.past(same_model=True)
    return past[-1].array if past and not out.array.size else None


@fault(Needs.STATE, "tile", "pad", "slice")
def kernel_cache_ignores_element_size(out: Value) -> Array | None:
    """Kernels are cached by shapes and parameters alone, so one for narrower elements fills only part of the result."""
    for then in out.past(same_model=False):
        if (then.source.shape, then.shape, repr(then.args)) == (out.source.shape, out.shape, repr(out.args)):
            if then.array.itemsize >= out.array.itemsize:
                return None
            flat = out.array.flatten()
            flat[flat.size * then.array.itemsize // flat.itemsize :] = 0
            return flat.reshape(out.shape)
    return None
