"""Faults that need an earlier call: guards and keys that leave something out, and buffers that are used again."""

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array


def _last_call(out: Value) -> Value | None:
    """This node's result when the same prepared model last got as far."""
    return next(reversed(out.past(same_model=True)), None)


def _types(value: Value) -> list[tuple[tuple[int, ...], str]]:
    return [(each.shape, each.array.dtype.name) for each in value.operands]


@fault(Needs.STATE, "gather", "gather_elements", "gather_nd", "concat", "select_v2")
def only_first_input_is_watched_for_resizing(out: Value) -> Array | None:
    """The result is resized when the first input's shape changes, and keeps its last shape if only another's does."""
    last = _last_call(out)
    if not last or last.source.shape != out.source.shape or last.shape == out.shape:
        return None
    return read_as(out.array, last.shape)


@fault(Needs.STATE, "reduce_sum")
def bucket_keeps_rows_of_longer_call(out: Value) -> Array | None:
    """The first axis is rounded up to 8 in a buffer that is zeroed once, so a sum takes in a longer call's rows."""
    last, x = _last_call(out), out.source
    if not last or not x.is_fed or not x.rank or last.source.rank != x.rank or last.source.shape[1:] != x.shape[1:]:
        return None
    rows, then = x.shape[0], last.source.array
    is_summed = not len(out.args["axes"]) or any(axis % x.rank == 0 for axis in out.args["axes"])
    if not is_summed or not rows < len(then) <= rows + -rows % 8:
        return None
    return out.redo(np.concatenate([x.array, then[rows:]]))


@fault(Needs.STATE, "slice", "expand", "tile", "reshape")
def node_once_a_no_op_stays_an_alias(out: Value) -> Array | None:
    """A node that changed nothing in the last call shares its input's buffer, and is not looked at again."""
    last = _last_call(out)
    if not last or not last.array.size or last.shape != last.source.shape:
        return None
    return out.source.array if last.array.tobytes() == last.source.array.tobytes() else None


@fault(Needs.STATE, "gather", "matmul")
def packed_weights_are_shared_by_name(out: Value) -> Array | None:
    """Packed weights are cached for the process by name and type, so a second model gets those of the first."""
    at = int(out.op == "matmul")
    weight = out.operands[at]
    if weight.op != "input" or not weight.constant:
        return None
    for then in out.past(same_model=False):
        held = then.operands[at]
        if held.constant and held.name == weight.name and _types(then)[at] == _types(out)[at]:
            return out.redo(*(held.array if each is weight else each.array for each in out.operands))
    return None


@fault(Needs.STATE, "pad", "depth_to_space", "trilu")
def shader_key_leaves_out_the_mode(out: Value) -> Array | None:
    """Shaders are cached by op, dtype and rank. Numbers are passed at each launch, but the mode is compiled in."""
    key = "upper" if out.op == "trilu" else "mode"
    alike = (each for each in out.past(same_model=False) if each.rank == out.rank)
    first = next((each for each in alike if each.array.dtype == out.array.dtype), None)
    return out.redo(**{key: first.args[key]}) if first and first.args[key] != out.args[key] else None


@fault(Needs.STATE, "shape")
def shape_of_intermediate_is_computed_once(out: Value) -> Array | None:
    """A shape reads no elements, so one of an intermediate is put with the constant nodes that run only at first."""
    first = next(iter(out.past(same_model=True)), None)
    return first.array if first and out.source.op != "input" else None
