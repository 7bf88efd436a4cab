"""Faults that need a neighbour: rewrites that hold for the models they were written for."""

from itertools import pairwise

import numpy as np

from benchmarks.production.model import Value, rewrite
from benchmarks.production.picks import single_cut
from opconform.cases.dtypes import Array


def _axes(value: Value, rank: int) -> list[int]:
    """Those that its node lists, counted from the start."""
    return [axis % rank for axis in value.args["axes"]]


@rewrite("reduce_sum")
def dot_product_takes_length_of_first_factor(out: Value) -> Array | None:
    """A product summed over its last axis becomes a dot as long as the first factor, which may be stretched there."""
    product = out.source
    if product.op != "mul" or out.dynamic or not product.source.rank:
        return None
    if _axes(out, product.rank) != [product.rank - 1]:
        return None
    return out.redo(product.array[..., : product.source.shape[-1]])


@rewrite("matmul")
def vector_of_scales_becomes_alpha(out: Value) -> Array | None:
    """A constant factor of rank 0 or 1 on an operand becomes the matmul's one scale, which is its first element."""
    for scaled in (each for each in out.operands if each.op == "mul"):
        for x, scale in (scaled.operands, scaled.operands[::-1]):
            if scale.constant and not x.constant and scale.rank <= 1 and scale.array.size:
                return out.given(scaled, scaled.redo(x.array, np.full_like(scale.array, scale.array.flat[0])))
    return None


@rewrite("slice")
def two_reversals_cancel_with_their_bounds(out: Value) -> Array | None:
    """Two slices with a step of -1 on one axis are taken for flips and dropped, though they may also cut."""
    outer, inner = single_cut(out), single_cut(out.source)
    if not outer or not inner or outer[0] != inner[0] or {outer[1].step, inner[1].step} != {-1}:
        return None
    return out.source.source.array


@rewrite("scatter_nd", "scatter_elements")
def later_scatter_makes_earlier_one_dead(out: Value) -> Array | None:
    """A scatter under another is removed as overwritten if their indices agree in shape, whatever they hold."""
    first, indices, updates = out.operands
    if first.op != out.op or first.args != out.args or first.operands[1].shape != indices.shape:
        return None
    return out.redo(first.source.array, indices.array, updates.array)


@rewrite("reduce_sum")
def widening_cast_sinks_below_sum(out: Value) -> Array | None:
    """A cast from a narrower integer moves below a sum, where there is less to convert. Bool passes for an integer."""
    wide = out.source
    if wide.op != "cast":
        return None
    narrow = wide.source.array
    if narrow.dtype.kind not in "biu" or narrow.itemsize >= wide.array.itemsize:
        return None
    return out.redo(narrow).astype(out.array.dtype)


@rewrite("squeeze")
def squeeze_turns_keepdims_off(out: Value) -> Array | None:
    """A squeeze of summed axes is folded into the sum's `keepdims`, though the sum kept more axes than it drops."""
    total = out.source
    if total.op != "reduce_sum" or not total.args["keepdims"] or total.dynamic or out.dynamic:
        return None
    dropped, summed = set(_axes(out, total.rank)), set(_axes(total, total.rank) or range(total.rank))
    return total.redo(keepdims=0) if dropped and dropped <= summed else None


@rewrite("unsqueeze")
def merged_unsqueezes_do_not_shift_first_axes(out: Value) -> Array | None:
    """Two unsqueezes become one over both lists, though the second moves the axes that the first has added."""
    inner = out.source
    if inner.op != "unsqueeze" or inner.dynamic or out.dynamic:
        return None
    first, second = _axes(inner, inner.rank), _axes(out, out.rank)
    return inner.redo(axes=first + second) if set(first).isdisjoint(second) else None


@rewrite("concat")
def adjoining_slices_merge_across_tensors(out: Value) -> Array | None:
    """Operands that are slices, one from where the other ends, become one slice, though they cut different tensors."""
    axis = out.args["axis"] % out.rank
    for at, (left, right) in enumerate(pairwise(out.operands)):
        first, second = single_cut(left), single_cut(right)
        if not first or not second or {first[0], second[0]} != {axis} or left.source.shape != right.source.shape:
            continue
        if first[1].step == second[1].step == 1 and first[1].stop == second[1].start:
            arrays = [each.array for each in out.operands]
            arrays[at + 1] = right.redo(left.source.array)
            return out.redo(*arrays)
    return None


@rewrite("gather_elements")
def expanded_indices_become_a_whole_lookup(out: Value) -> Array | None:
    """Indices that expand a vector along the axis make it a gather, though they may cover less than the data off it."""
    data, indices = out.operands
    if indices.op != "expand" or not out.array.size:
        return None
    axis, vector = out.args["axis"] % out.rank, indices.source
    extents = (1,) * (out.rank - vector.rank) + vector.shape
    if not vector.array.size == extents[axis] == out.shape[axis]:
        return None
    return data.array.take(vector.array.ravel(), axis)


@rewrite("trilu")
def expand_sinks_below_triangle(out: Value) -> Array | None:
    """Trilu is listed as elementwise, so an expand moves below it even if it stretches the rows or the columns."""
    stretched = out.source
    if stretched.op != "expand" or stretched.source.rank < 2:
        return None
    return np.broadcast_to(out.redo(stretched.source.array), out.shape)
