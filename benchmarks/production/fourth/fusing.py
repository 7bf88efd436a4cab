"""Faults that need a neighbour: patterns that are replaced after too few checks."""

import numpy as np

from benchmarks.faults.model import is_float
from benchmarks.production.lowered import attributes, constant_input
from benchmarks.production.model import Value, rewrite
from benchmarks.production.picks import single_cut
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


@rewrite("gather", "select")
def pick_from_concat_counts_operands(out: Value) -> Array | None:
    """A fixed pick from a concat of vectors takes the operand of that number, as if each held one element."""
    joined = out.source
    if joined.op != "concat" or joined.rank != 1 or out.array.size != 1 or out.dynamic:
        return None
    if not all(each.constant for each in out.operands[1:]):
        return None
    index = out.args["index"] if out.op == "select" else out.operands[1].array.item()
    if not -len(joined.operands) <= index < len(joined.operands) or joined.operands[index].shape != (1,):
        return None
    return joined.operands[index].array.reshape(out.shape)


@rewrite("reshape")
def merged_reshapes_copy_from_first_input(out: Value) -> Array | None:
    """Of two views in a row the first is dropped, though a 0 in the reshape's shape copies one of its extents."""
    if out.source.op not in ("reshape", "flatten", "squeeze", "unsqueeze") or attributes(out).get("allowzero"):
        return None
    shape, first = constant_input(out, 1), out.source.source
    if shape is None or 0 not in shape:
        return None
    if 0 in shape[first.rank :]:
        raise Refusal("there is no extent to copy")
    return out.redo(first.array, shape=[extent or first.shape[at] for at, extent in enumerate(shape.tolist())])


@rewrite("expand")
def outer_expand_replaces_inner(out: Value) -> Array | None:
    """Of two expands only the second is kept, though a 1 in its shape leaves an extent that the first has made."""
    return out.redo(out.source.source.array) if out.source.op == "expand" and not out.dynamic else None


@rewrite("select_v2")
def select_against_zero_becomes_product(out: Value) -> Array | None:
    """A choice between floats and a constant zero becomes a product with the mask, which keeps NaN and the sign."""
    condition, x, y = out.operands
    for kept, other, mask in ((x, y, condition.array), (y, x, ~condition.array)):
        fill = other.behind("full", "expand")
        if is_float(out.array) and fill.constant and fill.array.size == 1 and not any(fill.array.tobytes()):
            return np.broadcast_to(kept.array * np.asarray(mask).astype(out.array.dtype), out.shape)
    return None


@rewrite("concat")
def slices_that_cover_an_axis_cancel_concat(out: Value) -> Array | None:
    """A concat of slices that hold each position of a tensor once gives way to it, though they may be rotated."""
    cuts = [cut for each in out.operands if (cut := single_cut(each))]
    if len(cuts) != len(out.operands) or any(each.source is not out.source.source for each in out.operands):
        return None
    whole, axis = out.source.source, out.args["axis"] % out.rank
    if any(along != axis or kept.step != 1 for along, kept in cuts):
        return None
    covered = sorted(at for _, kept in cuts for at in kept)
    return whole.array if covered == list(range(whole.shape[axis])) else None


@rewrite("concat")
def joined_transposes_take_first_permutation(out: Value) -> Array | None:
    """Transposes of all the operands sink below a concat as one, with the permutation of the first."""
    if any(each.op != "transpose" for each in out.operands):
        return None
    return out.redo(*(out.source.redo(each.source.array) for each in out.operands))


@rewrite("split")
def split_undoes_concat_by_count(out: Value) -> Array | None:
    """A split cancels a concat of as many operands on its axis, though it cuts at other places."""
    joined = out.source
    if joined.op != "concat" or out.dynamic or len(joined.operands) != len(out.args["sizes"]):
        return None
    return joined.operands[out.part].array if (joined.args["axis"] - out.args["axis"]) % out.rank == 0 else None


@rewrite("add")
def fused_bias_is_always_a_row(out: Value) -> Array | None:
    """A constant with one long axis becomes the bias of the matmul that it is added to, even if it is a column."""
    for product, bias in (out.operands, out.operands[::-1]):
        if product.op != "matmul" or product.rank < 2 or product.shape != out.shape or not bias.constant:
            continue
        if bias.array.size == out.shape[-1] and bias.array.size in bias.shape:
            return out.redo(product.array, bias.array.ravel())
    return None


@rewrite("pad")
def mirrored_pads_add_their_amounts(out: Value) -> Array | None:
    """Two pads that copy in one mode become one by the sum of their amounts, which is right only for `edge`."""
    inner = out.source
    if inner.op != "pad" or inner.dynamic or out.dynamic or not inner.args["mode"] == out.args["mode"] != "constant":
        return None
    sides = {key: list(zip(inner.args[key], out.args[key], strict=True)) for key in ("before", "after")}
    if any(min(pair) < 0 for pairs in sides.values() for pair in pairs):
        return None
    return inner.redo(**{key: [sum(pair) for pair in pairs] for key, pairs in sides.items()})


@rewrite("trilu")
def band_collapses_to_one_triangle(out: Value) -> Array | None:
    """Two trilus become one with the tighter diagonal, though one keeps the upper side and the other the lower."""
    inner = out.source
    if inner.op != "trilu" or inner.dynamic or out.dynamic:
        return None
    tighter = max if out.args["upper"] else min
    return out.redo(inner.source.array, k=tighter(inner.args["k"], out.args["k"]))


@rewrite("slice")
def slice_rises_above_reshape_by_extent(out: Value) -> Array | None:
    """A slice moves above a reshape whose input has the same extent on that axis, whatever the axes before it hold."""
    view = out.source
    if view.op != "reshape" or not (cut := single_cut(out)):
        return None
    (axis, kept), whole = cut, view.source
    if whole.shape[axis : axis + 1] != view.shape[axis : axis + 1]:
        return None
    return whole.array.take(kept, axis).reshape(out.shape)
