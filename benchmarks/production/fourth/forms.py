"""Importers that are wrong about a rarer ONNX form or opset. They read the lowered model."""

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.lowered import attributes, constant_input, input_of, is_fed, node_of, writer_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array
from opconform.cases.model import Extents
from opconform.targets.runner import Refusal


@fault(Needs.FORM, "matmul")
def gemm_weight_is_taken_as_transposed(out: Value) -> Array | None:
    """A Gemm with a constant weight becomes a dense layer, which keeps a row for each output whatever `transB` is."""
    x, weight = out.operands
    if node_of(out).op_type != "Gemm" or not weight.constant or x.constant:
        return None
    return out.redo(x.array, read_as(weight.array, weight.shape[::-1]).T)


@fault(Needs.FORM, "cast")
def cast_like_goes_through_float32(out: Value) -> Array | None:
    """CastLike shares the importer of Cast, which finds no `to` and takes the default type."""
    return out.redo(to="float32") if node_of(out).op_type == "CastLike" else None


@fault(Needs.FORM, "squeeze")
def squeeze_without_axes_keeps_unknown_extents(out: Value) -> Array | None:
    """With no axes given it drops those that the model states to be 1, and so none whose extent is unknown."""
    if not node_of(out).op_type or input_of(out, 1) or "axes" in attributes(out):
        return None
    return out.source.array if out.source.is_fed and out.call.case.presentation.extents is Extents.DYNAMIC else None


@fault(Needs.FORM, "slice")
def default_steps_are_as_many_as_the_rank(out: Value) -> None:
    """Steps that are left out become a 1 for each axis of the data, and not for each that is listed."""
    if input_of(out, 3) and not input_of(out, 4) and len(out.args["axes"]) != out.rank:
        raise Refusal("the steps and the axes differ in length")


@fault(Needs.FORM, "pad")
def negative_pad_axes_match_nothing(out: Value) -> Array | None:
    """Each axis of the data is looked for in `axes` by its number, so one that is listed from the end is not padded."""
    if (axes := constant_input(out, 3)) is None:
        return None
    listed = axes.tolist()
    return out.redo(
        **{key: [each * (at in listed) for at, each in enumerate(out.args[key])] for key in ("before", "after")}
    )


@fault(Needs.FORM, "pad")
def constant_of_one_float_becomes_a_double(out: Value) -> Array | None:
    """A Constant's `value_float` is loaded as a double, and the float32 kernel pads with its first four bytes."""
    held = [each.f for each in writer_of(out, input_of(out, 2)).attribute if each.name == "value_float"]
    if not held or out.array.dtype != np.float32:
        return None
    return out.redo(value=np.array(held, "<f8").view("<f4")[0])


@fault(Needs.FORM, "flatten", "one_hot")
def missing_axis_is_always_0(out: Value) -> Array | None:
    """One helper reads `axis` for all the operators, with a default of 0. Flatten's is 1, and OneHot's is -1."""
    return out.redo(axis=0) if node_of(out).op_type and "axis" not in attributes(out) else None


@fault(Needs.FORM, "concat", "split", "gather", "select")
def unranked_input_has_rank_0(out: Value) -> None:
    """An input with no stated shape reads as one with no extents, so an axis from the end cannot be resolved."""
    if out.call.case.presentation.extents is not Extents.UNRANKED or not out.source.is_fed:
        return
    if attributes(out).get("axis", 0) < 0:
        raise Refusal("the axis is out of range for rank 0")


@fault(Needs.FORM, "gather", "gather_elements", "gather_nd", "scatter_elements", "scatter_nd", "concat", "select_v2")
def feeds_are_bound_past_listed_initializers(out: Value) -> None:
    """Feeds go to the graph's inputs by position, so an initializer that is listed first takes another's feed."""
    listed = [each.name for each in out.call.model.graph.input]
    bound = listed[: sum(is_fed(out, name) for name in listed)]
    if any(each.is_fed and each.name in listed and each.name not in bound for each in out.operands):
        raise Refusal("an input has no value")
