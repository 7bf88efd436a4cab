"""Faults that need an earlier call: what a prepared model keeps from it, and should not."""

from collections import Counter
from itertools import takewhile

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.lifetimes import VIEWS
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array


def shapes_of(value: Value) -> list[tuple[int, ...]]:
    return [each.shape for each in value.operands]


@fault(Needs.STATE, "select_v2", "full", "gather", "add", "mul")
def recorded_launch_keeps_fed_scalars(out: Value) -> Array | None:
    """An input of rank 0 is passed by value, so a launch that is replayed for the same shapes keeps its first one."""
    first = next((each for each in out.past(same_model=True) if shapes_of(each) == shapes_of(out)), None)
    if not first:
        return None
    pairs = zip(first.operands, out.operands, strict=True)
    return out.redo(*((then if now.is_fed and not now.rank else now).array for then, now in pairs))


@fault(Needs.STATE, "select_v2", "concat", "gather_elements", "scatter_elements", "add", "mul")
def equal_shapes_cancel_in_the_key(out: Value) -> Array | None:
    """A plan's key is the xor of the hashes of the operands' shapes, so two that are equal drop out of it."""

    def key(value: Value) -> set[tuple[int, ...]]:
        return {shape for shape, count in Counter(shapes_of(value)).items() if count % 2}

    hit = next((each for each in out.past(same_model=True) if key(each) == key(out)), None)
    return read_as(out.array, hit.shape) if hit and hit.shape != out.shape else None


@fault(Needs.STATE, "concat")
def offsets_are_kept_while_the_total_is(out: Value) -> Array | None:
    """Each operand's place is worked out again only if the result's shape changes, though their shares may have."""
    alike = list(takewhile(lambda each: each.shape == out.shape, reversed(out.past(same_model=True))))
    if not alike or shapes_of(alike[-1]) == shapes_of(out):
        return None
    axis, result, start = out.args["axis"] % out.rank, np.zeros_like(out.array), 0
    for then, now in zip(alike[-1].operands, out.operands, strict=True):
        room = np.moveaxis(result, axis, 0)[start : start + now.shape[axis]]
        room[...] = np.moveaxis(now.array, axis, 0)[: len(room)]
        start += then.shape[axis]
    return result


@fault(Needs.STATE, "slice")
def open_end_is_clamped_for_good(out: Value) -> Array | None:
    """Constant ends are clamped in the node's own list, so "to the end" stays at the least extent seen so far."""
    inputs = [each.source for each in out.past(same_model=True) if each.source.rank == out.rank]
    if not inputs or not all(each.constant for each in out.dynamic.values()):
        return None
    pairs = zip(out.args["ends"], out.args["axes"], strict=True)
    return out.redo(ends=[min(end, *(x.shape[axis] for x in inputs)) for end, axis in pairs])


@fault(Needs.STATE, *VIEWS)
def view_keeps_address_of_outgrown_buffer(out: Value) -> Array | None:
    """A view of an intermediate is bound to its buffer once, and stays there when a larger call allocates another."""
    past = out.past(same_model=True)
    if not past or out.constant or out.behind(*VIEWS).op == "input":
        return None
    return read_as(past[-1].array, out.shape) if out.array.size > past[0].array.size else None


@fault(Needs.STATE, "nonzero", "arange", "slice", "expand", "tile", "full")
def result_of_unknown_size_never_shrinks(out: Value) -> Array | None:
    """A result whose shape depends on values is resized only when it no longer fits, so it keeps a larger shape."""
    if out.op not in ("nonzero", "arange") and all(each.constant for each in out.dynamic.values()):
        return None
    largest = max(out.past(same_model=True), key=lambda each: each.array.size, default=None)
    if not largest or largest.array.size <= out.array.size:
        return None
    return read_as(np.concatenate([out.array.ravel(), largest.array.ravel()[out.array.size :]]), largest.shape)
