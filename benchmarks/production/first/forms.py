"""Importers that are wrong about a rarer ONNX form or opset. They read the lowered model."""

import numpy as np
from onnx import TensorProto

from benchmarks.production.lowered import attributes, constant, input_of, is_fed, node_of, writer_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal

_FLOATS = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)


@fault(Needs.FORM, "slice")
def slice_closes_gap_in_inputs(out: Value) -> Array | None:
    """Inputs with empty names are dropped, so steps that follow omitted axes are taken for the axes."""
    if input_of(out, 3) or not input_of(out, 4):
        return None
    return out.redo(axes=out.args["steps"], steps=(1,) * len(out.args["steps"]))


@fault(Needs.FORM, "pad")
def old_pad_loses_value(out: Value) -> Array | None:
    """Before opset 11 it converts the `pads` attribute to an input, and forgets the `value` attribute."""
    return out.redo(value=0) if attributes(out).get("value") else None


@fault(Needs.FORM, "pad")
def pad_axes_are_read_as_int64(out: Value) -> None:
    """Constant `axes` are read as int64 whatever their type, so two of int32 make one that is out of range."""
    axes = constant(out, name) if (name := input_of(out, 3)) else None
    if axes is not None and axes.dtype == np.int32 and axes.size > 1:
        raise Refusal("an axis is out of range")


@fault(Needs.FORM, "depth_to_space")
def missing_mode_means_crd(out: Value) -> Array | None:
    """A DepthToSpace without `mode`, as all are before opset 11, is imported as a pixel shuffle."""
    return out.redo(mode="crd") if node_of(out).op_type and "mode" not in attributes(out) else None


@fault(Needs.FORM, "trilu")
def fed_diagonal_counts_as_absent(out: Value) -> Array | None:
    """It looks for `k` among the constants, and takes the default when it is fed."""
    return out.redo(k=0) if out.args["k"] and is_fed(out, input_of(out, 1)) else None


@fault(Needs.FORM, "one_hot")
def float_indices_are_not_wrapped(out: Value) -> Array | None:
    """Indices of a float type take a path of their own, in which negative ones match no class."""
    indices, values = (each.array for each in out.operands)
    cast = writer_of(out, input_of(out, 0))
    if cast.op_type != "Cast" or cast.attribute[0].i not in _FLOATS:
        return None
    return out.redo(np.where(indices < 0, out.args["depth"], indices.astype(np.int64)), values)


@fault(Needs.FORM, "squeeze")
def constant_of_ints_is_no_constant(out: Value) -> Array | None:
    """Only a Constant's `value` is read. Axes in `value_ints` count as absent, so every unit axis goes."""
    holder = writer_of(out, input_of(out, 1))
    return out.source.array.squeeze() if any(each.name == "value_ints" for each in holder.attribute) else None


@fault(Needs.FORM, "shape")
def shape_end_is_not_clamped(out: Value) -> Array | None:
    """The rank is added to a negative `end`, and what is still negative then counts from the end once more."""
    end, rank = out.args.get("end"), out.source.rank
    if end is None or end >= -rank or "end" not in attributes(out):
        return None
    return np.array(out.source.shape[out.args.get("start") : end + rank], np.int64)


@fault(Needs.FORM, "scatter_elements")
def old_scatter_loses_axis(out: Value) -> Array | None:
    """The Scatter of opsets 9 and 10 is renamed to ScatterElements, and its attributes are left behind."""
    return out.redo(axis=0) if node_of(out).op_type == "Scatter" else None
