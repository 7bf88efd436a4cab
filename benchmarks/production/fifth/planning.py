"""Faults that need a neighbour: what is shared or folded ahead of time, and which buffers are used again."""

from math import prod

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.lifetimes import VIEWS, is_read_later, made_before
from benchmarks.production.model import Overwrite, Value, rewrite
from benchmarks.production.picks import offsets, taken
from opconform.cases.dtypes import Array


def _is_computed(value: Value) -> bool:
    """Whether a kernel writes it at run time, to a buffer of its own."""
    return value.op not in ("input", *VIEWS) and not value.constant


@rewrite("add", "mul")
def result_takes_buffer_of_stretched_operand(out: Value) -> Array | None:
    """The result grows in place over a first operand that dies there, though later rows read that operand again."""
    x, y = out.operands
    if not _is_computed(x) or is_read_later(out, x) or not 0 < x.array.size < out.array.size:
        return None
    at = np.broadcast_to(offsets(x), out.shape)
    return out.redo(np.where(at < offsets(out), out.array.take(at), x.array), y.array)


@rewrite(*VIEWS)
def view_of_split_result_loses_its_offset(out: Value) -> Array | None:
    """Dense results of a split lie within their input, and a view of one is given the address of that whole buffer."""
    part = out.source.behind(*VIEWS)
    if part.op != "split" or part.constant or part.dynamic or not part.part:
        return None
    whole = part.source
    return read_as(whole.array, out.shape) if prod(whole.shape[: part.args["axis"] % whole.rank]) == 1 else None


@rewrite("add", "mul", "transpose", "slice", "pad", "concat", "gather", "select_v2", "tile", "expand")
def output_is_freed_after_its_last_reader(out: Value) -> Overwrite | None:
    """An output that other nodes read is freed after the last of them, and the next result of its size lands on it."""
    case, earlier = out.call.case, made_before(out)
    if out.constant or not out.array.size:
        return None
    for each in earlier:
        if each.name not in case.outputs or not _is_computed(each) or each.array.nbytes != out.array.nbytes:
            continue
        readers = {node.output for node in case.nodes if each.name in node.operands()}
        if readers and readers <= {other.name for other in earlier}:
            return Overwrite(each, np.frombuffer(out.array.tobytes(), each.array.dtype).reshape(each.shape))
    return None


@rewrite(*VIEWS, "transpose", "slice", "select", "pad", "tile", "expand", "cast", "reduce_sum")
def common_nodes_ignore_which_result(out: Value) -> Array | None:
    """Equal nodes are told by the node that they read, so those on two results of one split are shared."""
    part = out.source
    if part.op != "split" or out.dynamic:
        return None
    siblings = next(node.outputs for node in out.call.case.nodes if part.name in node.outputs)
    for other in made_before(out):
        if other.op == out.op and other.source.name in siblings and repr(other.args) == repr(out.args):
            return other.array
    return None


@rewrite("slice", "select", "reshape", "expand", "tile", "pad", "trilu")
def common_nodes_ignore_run_time_parameters(out: Value) -> Array | None:
    """A parameter that is not constant enters a node's key as "unknown", so nodes that differ only there are shared."""

    def key(value: Value) -> dict[str, str]:
        unknown = {name for name, held in value.dynamic.items() if not held.constant}
        return {name: "unknown" if name in unknown else repr(arg) for name, arg in value.args.items()}

    if not out.dynamic:
        return None
    twins = (each for each in made_before(out) if each.op == out.op and each.operands == out.operands)
    return next((each.array for each in twins if key(each) == key(out)), None)


@rewrite("shape")
def stepped_extent_is_rounded_down(out: Value) -> Array | None:
    """The formula for an unknown extent after a slice divides by the step and rounds down, and a shape is folded so."""
    part = out.source
    if part.op != "slice" or not part.symbolic or part.dynamic:
        return None
    extents = list(part.shape)
    for axis, kept in taken(part).items():
        extents[axis] = max((kept.stop - kept.start) // kept.step, 0)
    return out.redo(np.broadcast_to(False, extents))
