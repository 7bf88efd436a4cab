"""Faults that need an earlier call: caches, pooled buffers and flags."""

import numpy as np

from benchmarks.production.model import Needs, Overwrite, Value, fault
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


def _types(out: Value) -> list[object]:
    return [(each.array.dtype, each.shape) for each in out.operands]


@fault(Needs.STATE, "slice")
def slice_plan_ignores_fed_bounds(out: Value) -> Array | None:
    """Its plan is kept while the shapes of the input and the result stay the same, though the fed starts change."""
    past = out.past(same_model=True) if out.dynamic else []
    if not past or _types(past[-1]) != _types(out) or past[-1].shape != out.shape:
        return None
    return out.redo(**past[-1].args)


@fault(Needs.STATE, "transpose")
def cached_transpose_keeps_last_strides(out: Value) -> Array | None:
    """A hit in the cache of plans skips the update of the strides, which are still those of the call in between."""
    past = out.past(same_model=True)
    if not any(_types(each) == _types(out) for each in past) or _types(past[-1]) == _types(out):
        return None
    stale, x = past[-1].source.shape, out.source.array
    if len(stale) != x.ndim or not x.size:
        return None
    strides = [np.prod(stale[axis + 1 :], dtype=np.int64) for axis in range(x.ndim)]
    offsets = sum(at * stride for at, stride in zip(np.indices(x.shape, sparse=True), strides, strict=True))
    return out.redo(x.ravel().take(offsets, mode="clip"))


@fault(Needs.STATE, "expand")
def expand_returns_pooled_buffer(out: Value) -> Overwrite | None:
    """It keeps its result's buffer for the next call whose result fits, though the caller still holds it."""
    past = out.past(same_model=False)
    if not past or past[-1].array.dtype != out.array.dtype or not 0 < out.array.size <= past[-1].array.size:
        return None
    held = past[-1].array.flatten()
    held[: out.array.size] = out.array.ravel()
    return Overwrite(past[-1], held.reshape(past[-1].shape))


@fault(Needs.STATE, "one_hot")
def one_hot_fills_only_new_buffers(out: Value) -> Array | None:
    """The off value is written when the buffer is allocated, so a call of the same shape keeps the old on values."""
    past = out.past(same_model=False)
    if not past or (past[-1].shape, past[-1].array.dtype) != (out.shape, out.array.dtype):
        return None
    is_on = out.redo(out.source.array, np.array([0, 1], np.int32))
    return np.where(is_on, out.array, past[-1].array)


@fault(Needs.STATE, "scatter_nd")
def scatter_writes_into_initializer(out: Value) -> Array | None:
    """It scatters in place even into a constant, so each call starts from the result of the last."""
    past = out.past(same_model=True) if out.source.constant else []
    return out.redo(past[-1].array, *(each.array for each in out.operands[1:])) if past else None


@fault(Needs.STATE, "gather_elements")
def index_error_flag_is_never_cleared(out: Value) -> None:
    """After it has refused an index that was out of range, the kernel refuses the next call too."""
    if not out.call.earlier:
        return
    last = out.call.earlier[-1].expectation
    if last.rule and last.facts[-1].node.op == out.op and "range" in last.rule.name:
        raise Refusal("an index is out of range")
