"""Importers that miss one of the ways in which ONNX can say a thing. They read the lowered model."""

import numpy as np

from benchmarks.production.lowered import attributes, constant_input, input_of, node_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


def stated_extents(value: Value) -> list[int | None]:
    """None for each unknown one. There are none unless the value is an input of the graph, with a rank."""
    listed = (each.type.tensor_type.shape.dim for each in value.call.model.graph.input if each.name == value.name)
    return [dim.dim_value if dim.HasField("dim_value") else None for dims in listed for dim in dims]


@fault(Needs.FORM, "pad")
def upgraded_pad_value_stays_float32(out: Value) -> None:
    """Before opset 11 the `value` attribute is turned into a float32 input, which the type check holds to the data."""
    if "value" in attributes(out) and out.array.dtype.name in ("float16", "float64"):
        raise Refusal("the data and the value to pad with differ in type")


@fault(Needs.FORM, "reduce_sum")
def negative_axes_attribute_is_passed_over(out: Value) -> Array | None:
    """Opsets 11 and 12 share the importer of opset 1, which marks the listed axes and finds none for a negative one."""
    listed = attributes(out).get("axes", ())
    if min(listed, default=0) >= 0:
        return None
    marked = [axis for axis in listed if axis >= 0]
    return out.redo(axes=marked) if marked else out.source.array


@fault(Needs.FORM, "pad")
def mode_of_opset_19_falls_to_constant(out: Value) -> Array | None:
    """The mode is tested for `reflect` and `edge`, and anything else is `constant`, as `wrap` now is."""
    return out.redo(mode="constant", value=0) if attributes(out).get("mode") == b"wrap" else None


@fault(Needs.FORM, "matmul")
def gemm_always_reads_an_addend(out: Value) -> None:
    """The importer takes Gemm's third input without a look at the count, though it is optional from opset 11."""
    if node_of(out).op_type == "Gemm" and not input_of(out, 2):
        raise Refusal("there is no input 2")


@fault(Needs.FORM, "scatter_elements", "scatter_nd")
def stated_reduction_accumulates(out: Value) -> Array | None:
    """Any `reduction` other than `mul`, `min` and `max` sets the flag to accumulate, and so does a stated `none`."""
    if "reduction" not in attributes(out):
        return None
    data, indices, updates = out.operands
    is_written = out.redo(np.zeros(data.shape, bool), indices.array, np.ones(updates.shape, bool))
    with np.errstate(all="ignore"):
        return np.where(is_written, data.array + out.array, data.array)


@fault(Needs.FORM, "full")
def fill_value_passes_through_float32(out: Value) -> Array | None:
    """The `value` of a ConstantOfShape is kept in a float field, which rounds doubles and long integers."""
    if node_of(out).op_type != "ConstantOfShape":
        return None
    with np.errstate(all="ignore"):
        return out.array.astype(np.float32).astype(out.array.dtype)


@fault(Needs.FORM, "slice")
def overridable_steps_count_as_absent(out: Value) -> Array | None:
    """An initializer that is also a graph input is no constant, and steps that are no constant default to 1."""
    if not (name := input_of(out, 4)):
        return None
    graph = out.call.model.graph
    is_overridable = all(any(each.name == name for each in listed) for listed in (graph.input, graph.initializer))
    return out.redo(steps=[1] * len(out.args["steps"])) if is_overridable else None


@fault(Needs.FORM, "split")
def equal_parts_are_sized_at_import(out: Value) -> None:
    """Sizes that are left out are worked out from the stated extent of the axis, which reads as 0 if it is unknown."""
    if len(node_of(out).output) < 2 or input_of(out, 1) or "split" in attributes(out):
        return
    if (stated := stated_extents(out.source)) and stated[out.args["axis"]] is None:
        raise Refusal("the sizes do not fill the axis")


@fault(Needs.FORM, "reshape")
def copied_unknown_extent_becomes_minus_1(out: Value) -> None:
    """Each 0 is replaced at import by the stated extent, which is -1 if unknown, and a shape may hold only one -1."""
    held = constant_input(out, 1)
    if held is None or attributes(out).get("allowzero"):
        return
    shape, stated = held.ravel().tolist(), stated_extents(out.source)
    if shape.count(-1) + sum(pair == (0, None) for pair in zip(shape, stated, strict=False)) > 1:
        raise Refusal("more than one extent is to be inferred")
