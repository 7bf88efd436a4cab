"""Faults that need an earlier call: guards and keys that leave something out, and buffers that are used again."""

from math import prod

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.model import Call, Needs, Value, fault
from benchmarks.production.orders import dense_order
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


def _last_call(out: Value) -> Value | None:
    """This node's result when the same prepared model last got as far."""
    return next(reversed(out.past(same_model=True)), None)


def _fed_shapes(call: Call) -> list[tuple[int, ...]]:
    return [each.shape for each in call.case.fed().values()]


@fault(Needs.STATE, "transpose", "flatten", "tile", "pad", "slice", "trilu", "space_to_depth", "depth_to_space")
def extents_once_equal_share_a_symbol(out: Value) -> Array | None:
    """Extents above 1 that are equal in the first call are compiled as one symbol, with no guard that they stay so."""
    first, x = next(iter(out.past(same_model=True)), None), out.source
    if not first or not x.is_fed or first.source.rank != x.rank:
        return None
    then = first.source.shape
    believed = tuple(x.shape[then.index(extent) if extent > 1 else axis] for axis, extent in enumerate(then))
    if believed == x.shape:
        return None
    if prod(believed) > x.array.size:
        raise Refusal("a read past the end of the input")
    return out.redo(read_as(x.array, believed))


@fault(Needs.STATE, "transpose", "slice", "select", "tile", "pad", "gather", "gather_elements", "split")
def plan_is_kept_for_other_strides(out: Value) -> Array | None:
    """A plan is kept while the input's shape and dtype stay the same, though it holds the strides of its first call."""
    x = out.source
    alike = (each.source for each in out.past(same_model=True) if each.source.shape == x.shape)
    if not x.is_fed or not (first := next(alike, None)):
        return None
    then, now = dense_order(first), dense_order(x)
    if not then or not now or then == now:
        return None
    seen = x.array.transpose(now).reshape([x.shape[axis] for axis in then]).transpose(np.argsort(then))
    return out.redo(seen, *(each.array for each in out.operands[1:]))


@fault(Needs.STATE, "pad")
def border_is_filled_only_when_buffer_grows(out: Value) -> Array | None:
    """The value is written when the result's buffer is allocated, so a smaller result has old data in its border."""
    last = _last_call(out)
    if not last or out.args["mode"] != "constant" or not 0 < out.array.size <= last.array.size:
        return None
    is_border = out.redo(np.zeros(out.source.shape, bool), value=True)
    return np.where(is_border, read_as(last.array, out.shape), out.array)


@fault(Needs.STATE, "split")
def sizes_are_appended_at_each_call(out: Value) -> Array | None:
    """Sizes that are not constant are appended to a list that is never cleared, so those of the first call are used."""
    first = next(iter(out.past(same_model=True)), None)
    if not first or all(each.constant for each in out.dynamic.values()) or first.args["sizes"] == out.args["sizes"]:
        return None
    return out.redo(sizes=first.args["sizes"])


@fault(Needs.STATE, "gather", "gather_elements", "gather_nd", "scatter_elements", "scatter_nd", "reshape", "expand")
def refused_call_marks_its_shapes_as_planned(out: Value) -> Array | None:
    """New shapes are noted before a call is checked, so a retry after a refusal runs on the plan from before it."""
    last = _last_call(out)
    if not last or last.shape == out.shape:
        return None
    refused = out.call.earlier[-1]
    if (
        not refused.expectation.rule
        or refused.case.nodes != out.call.case.nodes
        or _fed_shapes(refused) != _fed_shapes(out.call)
    ):
        return None
    return read_as(out.array, last.shape) if _fed_shapes(last.call) != _fed_shapes(out.call) else None


@fault(Needs.STATE, "reduce_sum", "matmul")
def accumulator_is_cleared_only_when_allocated(out: Value) -> Array | None:
    """Partial sums over 32 elements or more are added into a workspace, which is cleared only for a new shape."""
    last, x = _last_call(out), out.source
    if not last or last.shape != out.shape or not out.array.size or out.constant:
        return None
    terms = x.shape[-1] if out.op == "matmul" else x.array.size // out.array.size
    return np.asarray(out.array + last.array) if terms >= 32 else None
