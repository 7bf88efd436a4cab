"""Importers that are wrong about a rarer ONNX form or opset. They read the lowered model."""

import numpy as np

from benchmarks.production.lowered import attributes, constant_input, input_of, node_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


@fault(Needs.FORM, "reshape")
def extent_is_inferred_before_zeros_are_copied(out: Value) -> None:
    """The -1 is worked out from the other entries as they are written, so a 0 for "as the input" divides by zero."""
    shape = constant_input(out, 1)
    if shape is not None and 0 in shape and -1 in shape:
        raise Refusal("division by zero")


@fault(Needs.FORM, "transpose")
def missing_perm_swaps_last_axes(out: Value) -> Array | None:
    """A Transpose without `perm` is imported as that of a batch of matrices, and does not reverse all the axes."""
    if out.rank < 3 or node_of(out).op_type != "Transpose" or "perm" in attributes(out):
        return None
    return out.source.array.swapaxes(-1, -2)


@fault(Needs.FORM, "tile")
def listed_initializer_is_a_placeholder(out: Value) -> Array | None:
    """Graph inputs are entered after the initializers, so repeats that are both become a placeholder of ones."""
    graph, name = out.call.model.graph, input_of(out, 1)
    is_both = all(any(each.name == name for each in listed) for listed in (graph.input, graph.initializer))
    return out.source.array if is_both else None


@fault(Needs.FORM, "pad")
def pad_amounts_go_to_axes_in_rising_order(out: Value) -> Array | None:
    """`axes` becomes a mask, so the amounts go to the listed axes in rising order and not in that of the list."""
    axes = constant_input(out, 3)
    if axes is None:
        return None
    listed = [axis % out.rank for axis in axes.tolist()]
    origin = dict(zip(sorted(listed), listed, strict=True))
    sides = {key: [out.args[key][origin.get(axis, axis)] for axis in range(out.rank)] for key in ("before", "after")}
    return out.redo(**sides)


@fault(Needs.FORM, "reduce_sum")
def empty_axes_input_sums_nothing(out: Value) -> Array | None:
    """An `axes` input that is present and empty sums over no axis, as if `noop_with_empty_axes` were set."""
    return out.source.array if input_of(out, 1) and not len(out.args["axes"]) else None


@fault(Needs.FORM, "slice")
def slice_attributes_are_narrowed(out: Value) -> Array | None:
    """Before opset 10 the bounds are attributes, which are read into int32: the largest int64 becomes -1."""
    if "ends" not in attributes(out):
        return None
    return out.redo(**{key: np.array(out.args[key], np.int64).astype(np.int32).tolist() for key in ("starts", "ends")})


@fault(Needs.FORM, "full")
def zero_fill_loses_its_dtype(out: Value) -> Array | None:
    """A ConstantOfShape whose value is zero takes the path of one with no value, which gives float32."""
    if node_of(out).op_type != "ConstantOfShape" or any(out.source.array.tobytes()):
        return None
    return np.zeros(out.shape, np.float32)


@fault(Needs.FORM, "one_hot")
def depth_of_rank_1_is_refused(out: Value) -> None:
    """The depth goes to a range as it is, which takes a scalar and not the vector of one that ONNX also allows."""
    depth = constant_input(out, 1)
    if depth is not None and depth.ndim:
        raise Refusal("the limit of a range is not a scalar")


@fault(Needs.FORM, "unsqueeze")
def axes_attribute_is_inserted_in_turn(out: Value) -> Array | None:
    """Before opset 13 the axes are inserted one by one as they are listed, each counted in the rank reached so far."""
    if "axes" not in attributes(out):
        return None
    result = out.source.array
    for axis in out.args["axes"]:
        result = out.redo(result, axes=(axis,))
    return result
