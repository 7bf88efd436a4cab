"""Test doubles for importers and optimiser passes, each wrong on purpose.

Each sees one node at a time, with its producers, and returns what the rewritten graph would compute for it.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.faults.model import Value, importer, optimiser, read_as
from benchmarks.faults.windows import kept_positions
from opconform.cases.dtypes import Array
from opconform.cases.model import Extents

_VIEWS = ("reshape", "squeeze", "unsqueeze")


def _twins(out: Value) -> Iterator[Value]:
    """The earlier nodes of the same op: the candidates for common subexpressions."""
    return (other for other in out.earlier.values() if other.op == out.op)


def _is_needed_after(out: Value, name: str) -> bool:
    later = (node for node in out.case.nodes if node.output not in out.earlier and node.output != out.name)
    return name in out.case.outputs or any(name in node.inputs for node in later)


@optimiser()
def scalar_select_is_bypassed(out: Value) -> Array | None:
    """A pass that removes tensors of rank 0 hands a select's consumer the whole source."""
    arrays = [each.source.array if each.op == "select" and not each.shape else each.array for each in out.operands]
    return out.redo(*arrays)


@optimiser("onnx/onnx/issues/2446")
def transposes_compose_backwards(out: Value) -> Array | None:
    """Two transposes are fused with their permutations composed in the wrong order."""
    if not out.follows("transpose", "transpose"):
        return None
    return out.redo(out.source.source.array, perm=[out.args["perm"][axis] for axis in out.source.args["perm"]])


@optimiser()
def equal_transposes_cancel(out: Value) -> Array | None:
    """Two transposes with the same perm are removed, though only swaps undo themselves."""
    return out.source.source.array if out.follows("transpose", "transpose") and out.args == out.source.args else None


@optimiser()
def transpose_sinks_through_pad(out: Value) -> Array | None:
    """Moving a transpose below a pad reorders the amounts by perm, not by its inverse."""
    if not out.follows("pad", "transpose"):
        return None
    perm = out.source.args["perm"]
    amounts = {key: [out.args[key][axis] for axis in perm] for key in ("before", "after")}
    return out.source.redo(out.redo(out.source.source.array, **amounts))


@optimiser()
def transpose_sinks_through_concat(out: Value) -> Array | None:
    """Transposes on all inputs of a concat move below it, without a check that their perms are equal."""
    if out.op != "concat" or any(each.op != "transpose" for each in out.operands):
        return None
    axis = out.source.args["perm"][out.args["axis"]]
    return out.source.redo(out.redo(*(each.source.array for each in out.operands), axis=axis))


@optimiser("microsoft/onnxruntime/issues/28449")
def fused_reshapes_lose_allowzero(out: Value) -> Array | None:
    """Two reshapes become one without `allowzero`, so a 0 copies an extent of the first input."""
    if not out.follows("reshape", "reshape"):
        return None
    x = out.source.source.array
    shape = [x.shape[at] if extent == 0 and at < x.ndim else extent for at, extent in enumerate(out.args["shape"])]
    return out.redo(x, shape=shape)


def _fused_pads(out: Value) -> Array:
    amounts = {key: np.add(out.args[key], out.source.args[key]).tolist() for key in ("before", "after")}
    return out.redo(out.source.source.array, **amounts)


def _are_constant_pads(out: Value) -> bool:
    return out.follows("pad", "pad") and out.args["mode"] == out.source.args["mode"] == "constant"


@optimiser("NVIDIA/Fuser/pull/2490")
def fused_pads_restore_cropped(out: Value) -> Array | None:
    """Two constant pads with one value add their amounts, which brings back what the first cropped."""
    return _fused_pads(out) if _are_constant_pads(out) and out.args["value"] == out.source.args["value"] else None


@optimiser()
def fused_pads_share_value(out: Value) -> Array | None:
    """Two constant pads that do not crop are fused without a look at their values."""
    if not _are_constant_pads(out):
        return None
    amounts = [amount for pad in (out, out.source) for amount in pad.args["before"] + pad.args["after"]]
    return _fused_pads(out) if min(amounts, default=0) >= 0 else None


@optimiser()
def fused_slices_add_starts(out: Value) -> Array | None:
    """Two forward slices of one axis add their starts, without scaling the second by the first's step."""
    if not out.follows("slice", "slice") or not out.array.size:
        return None
    x, inner, outer = out.source.source.array, kept_positions(out.source), kept_positions(out)
    for axis, extent in enumerate(x.shape):
        first = inner.get(axis, range(extent))
        second = outer.get(axis, range(len(first)))
        if min(first.step, second.step) < 0:
            return None
        start = first.start + second.start
        x = x.take([start + at * first.step * second.step for at in range(len(second))], axis)
    return x


@optimiser()
def slice_undoes_pad(out: Value) -> Array | None:
    """A slice that restores the shape from before a pad cancels it, wherever the slice starts."""
    return out.source.source.array if out.follows("slice", "pad") and out.shape == out.source.source.shape else None


@optimiser("pytorch/glow/issues/4628")
def concat_undoes_slices(out: Value) -> Array | None:
    """A concat of slices of one tensor that restores its shape is removed, in whatever order they come."""
    if out.op != "concat" or len(out.operands) < 2 or any(each.op != "slice" for each in out.operands):
        return None
    whole = out.source.source
    return whole.array if out.shape == whole.shape and all(each.source is whole for each in out.operands) else None


@optimiser()
def unsqueeze_undoes_squeeze(out: Value) -> Array | None:
    """An unsqueeze of as many axes as a squeeze took cancels it, whichever axes they are."""
    if not out.follows("unsqueeze", "squeeze") or len(out.args["axes"]) != len(out.source.args["axes"]):
        return None
    return out.source.source.array


@optimiser()
def nested_concats_flatten(out: Value) -> Array | None:
    """A concat takes over the inputs of a concat that feeds it, even along another axis."""
    if out.op != "concat":
        return None
    return out.redo(
        *(part.array for each in out.operands for part in (each.operands if each.op == "concat" else [each]))
    )


@optimiser("NervanaSystems/ngraph/pull/4549")
def select_of_concat_picks_operand(out: Value) -> Array | None:
    """A select along a concat's axis picks an operand by the index, if there are as many operands as elements."""
    if not out.follows("select", "concat"):
        return None
    parts, rank = out.source.operands, out.source.array.ndim
    if out.args["dim"] % rank != out.source.args["axis"] % rank or len(parts) != out.source.shape[out.args["dim"]]:
        return None
    return out.redo(parts[out.args["index"]].array, index=0)


@optimiser()
def select_of_transpose_keeps_order(out: Value) -> Array | None:
    """A select reads through a transpose, and leaves the other axes in their old order."""
    if not out.follows("select", "transpose"):
        return None
    return out.redo(out.source.source.array, dim=out.source.args["perm"][out.args["dim"]]).reshape(out.shape)


@optimiser()
def expand_before_broadcast_is_dropped(out: Value) -> Array | None:
    """An expand that feeds add or select_v2 is dropped, as if the other operands always supplied the shape."""
    if out.op not in ("add", "select_v2"):
        return None
    return out.redo(*(each.source.array if each.op == "expand" else each.array for each in out.operands))


@optimiser("tensorflow/tensorflow/issues/124048")
def adding_zeros_is_dropped(out: Value) -> Array | None:
    """Adding a constant of zeros is removed, along with the broadcast that it caused."""
    if out.op != "add":
        return None
    for kept, other in (out.operands, out.operands[::-1]):
        if other.constant and other.array.size and not other.array.any() and kept.shape != out.shape:
            return kept.array
    return None


@optimiser()
def equal_branches_drop_condition(out: Value) -> Array | None:
    """A select_v2 between a tensor and itself is removed, along with the condition's share of the shape."""
    return out.operands[1].array if out.op == "select_v2" and out.operands[1] is out.operands[2] else None


@optimiser()
def cse_ignores_last_parameter(out: Value) -> Array | None:
    """Nodes with several parameters are merged if all but the last are equal: an index, steps, or a pad's value."""
    compared = [key for key in out.args if key not in ("index", "steps", "value")]
    if len(compared) == len(out.args):
        return None
    for twin in _twins(out):
        if twin.operands == out.operands and all(twin.args[key] == out.args[key] for key in compared):
            return twin.array
    return None


@optimiser()
def cse_ignores_operand_order(out: Value) -> Array | None:
    """Nodes are compared by their sorted operands, as if every op were commutative."""
    names = sorted(each.name for each in out.operands)
    for twin in _twins(out):
        if twin.args == out.args and sorted(each.name for each in twin.operands) == names:
            return twin.array
    return None


@optimiser()
def constants_merge_by_bytes(out: Value) -> Array | None:
    """Constants with the same dtype and bytes are shared, though their shapes differ."""
    pool: dict[tuple[object, bytes], Array] = {}
    shared = {
        name: pool.setdefault((each.array.dtype, each.array.tobytes()), each.array)
        for name, each in out.earlier.items()
        if each.op == "input" and each.constant and each.array.size
    }
    return out.redo(*(shared.get(each.name, each.array) for each in out.operands))


@optimiser("microsoft/onnxruntime/issues/4110")
def fusion_removes_graph_output(out: Value) -> Array | None:
    """Two views in a row are fused even if the first is an output of the graph, which is then missing."""
    if out.op in _VIEWS and out.source.op in _VIEWS and out.source.name in out.case.outputs:
        raise KeyError(out.source.name)
    return None


@optimiser()
def folded_chain_narrows(out: Value) -> Array | None:
    """A folded constant that feeds a node which cannot be folded is stored in 32 bits."""
    narrow = {"int64": np.int32, "float64": np.float32}
    if out.constant:
        return None
    arrays = [
        each.array.astype(narrow[each.array.dtype.name]).astype(each.array.dtype)
        if each.constant and each.op != "input" and each.array.dtype.name in narrow
        else each.array
        for each in out.operands
    ]
    return out.redo(*arrays)


@optimiser()
def shape_of_slice_rounds_down(out: Value) -> Array | None:
    """Shape inference rounds a slice's count down, which shows only when a shape node is folded."""
    if not out.follows("shape", "slice") or out.source.symbolic:
        return None
    shape = out.array.copy()
    for axis, kept in kept_positions(out.source).items():
        shape[axis] = max((kept.stop - kept.start) // kept.step, 0)
    return shape


@optimiser()
def reshape_to_computed_shape_is_dropped(out: Value) -> Array | None:
    """A reshape to the shape of another tensor of the same rank is taken for one to its own shape."""
    if out.op != "reshape" or not out.dynamic or out.dynamic["shape"].op != "shape":
        return None
    return out.source.array if out.array.ndim == out.source.array.ndim else None


@importer()
def computed_shape_freezes_symbols(out: Value) -> Array | None:
    """A shape node is evaluated at import, with 1 for each unknown extent of a graph input."""
    if out.op != "shape" or out.source.op != "input" or not out.source.symbolic:
        return None
    return np.ones_like(out.array) if out.shown.extents is Extents.DYNAMIC else None


@importer()
def computed_scalar_is_vector(out: Value) -> Array | None:
    """An extent picked from a shape node is kept as a list of one, so an unsqueeze of it has an axis too many."""
    if out.follows("unsqueeze", "select") and out.source.source.op == "shape":
        return out.redo(out.source.array.reshape(1))
    return None


@importer()
def view_of_expand_is_dense(out: Value) -> Array | None:
    """An expand only sets strides to 0, and a reshape after it takes the buffer for a dense one."""
    return read_as(out.source.source.array, out.shape) if out.op == "reshape" and out.source.op == "expand" else None


@importer()
def view_of_view_loses_offset(out: Value) -> Array | None:
    """A select of a slice sets the view's offset instead of adding to it."""
    if not out.follows("select", "slice") or not out.array.size:
        return None
    x = out.source.source.array
    for axis, kept in kept_positions(out.source).items():
        x = x.take([at - kept.start if kept.step > 0 else at for at in kept], axis)
    return out.redo(x)


@importer()
def add_overwrites_live_view(out: Value) -> Array | None:
    """An add writes over a view that nothing else reads, though the tensor under the view is still needed."""
    if out.op != "add" or out.source.op not in _VIEWS or out.source.shape != out.shape:
        return None
    base = out.source.source
    if not base.constant and not _is_needed_after(out, out.source.name):
        base.array = out.array.reshape(base.shape)
    return None


@importer()
def empty_intermediate_has_no_buffer(out: Value) -> Array | None:
    """The memory planner gives an empty intermediate no buffer, and a node with a result to write refuses it."""
    if (
        out.array.size
        and out.op != "shape"
        and any(each.op != "input" and not each.array.size for each in out.operands)
    ):
        raise ValueError("an input has no buffer")
    return None
