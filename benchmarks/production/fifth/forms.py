"""Importers that are wrong about a rarer ONNX form or opset. They read the lowered model."""

import numpy as np

from benchmarks.faults.model import is_float, read
from benchmarks.production.lowered import attributes, constant_input, input_of, is_fed, node_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array
from opconform.cases.model import Extents
from opconform.targets.runner import Refusal


@fault(Needs.FORM, "trilu")
def missing_upper_is_false(out: Value) -> Array | None:
    """`upper` is read as flags usually are, with a default of 0, where ONNX's is 1."""
    return out.redo(upper=0) if node_of(out).op_type and "upper" not in attributes(out) else None


@fault(Needs.FORM, "reduce_sum")
def sum_takes_axes_input_from_opset_18(out: Value) -> Array | None:
    """All reductions look for an `axes` input from opset 18. ReduceSum has it from 13, and so sums over everything."""
    return out.redo(axes=()) if out.call.case.presentation.opset < 18 and input_of(out, 1) else None


@fault(Needs.FORM, "pad")
def fed_pad_value_falls_back_to_zero(out: Value) -> Array | None:
    """The backend takes the value to pad with as an attribute, which stays at 0 when that input is not a constant."""
    return out.redo(value=0) if (name := input_of(out, 2)) and is_fed(out, name) else None


@fault(Needs.FORM, "pad")
def end_amounts_are_found_by_the_rank(out: Value) -> Array | None:
    """With `axes`, the amounts for the ends are still read from as far into `pads` as the data has axes."""
    pads, axes = constant_input(out, 1), constant_input(out, 3)
    if pads is None or axes is None:
        return None
    after = np.zeros(out.rank, np.int64)
    after[axes] = read(pads, np.arange(len(axes)) + out.rank)
    return out.redo(after=after.tolist())


@fault(Needs.FORM, "reshape")
def allowzero_is_never_read(out: Value) -> Array | None:
    """The importer of opset 5 serves the later ones too, so a 0 copies an extent even under `allowzero=1`."""
    shape, x = list(out.args["shape"]), out.source
    if 0 not in shape or not attributes(out).get("allowzero"):
        return None
    if 0 in shape[x.rank :]:
        raise Refusal("there is no extent to copy")
    return out.redo(shape=[extent or x.shape[at] for at, extent in enumerate(shape)])


@fault(Needs.FORM, "one_hot")
def float_depth_is_read_as_an_integer(out: Value) -> None:
    """A constant depth is read as the integer of its width, so the bits of a float32 or a double make a huge one."""
    depth = constant_input(out, 1)
    if depth is not None and is_float(depth) and depth.itemsize >= 4 and depth.any():
        raise Refusal("the result is too large")


@fault(Needs.FORM, "shape")
def shape_end_of_0_counts_as_absent(out: Value) -> Array | None:
    """It takes `end or rank`, so a stated `end` of 0 gives the extents up to the last."""
    return out.redo(end=None) if attributes(out).get("end") == 0 else None


@fault(Needs.FORM, "full")
def constant_of_no_extents_is_a_vector(out: Value) -> Array | None:
    """ConstantOfShape becomes its `value`, which has rank 1, broadcast to the shape. An empty one leaves that rank."""
    return out.array.reshape(1) if not out.rank and node_of(out).op_type == "ConstantOfShape" else None


@fault(Needs.FORM, "expand")
def unknown_extent_is_never_stretched(out: Value) -> Array | None:
    """Only the axes that the model states to be 1 are repeated, so an unknown extent that turns out to be 1 stays."""
    x = out.source
    if not x.is_fed or out.call.case.presentation.extents is not Extents.DYNAMIC or not node_of(out).op_type:
        return None
    return np.broadcast_to(x.array, (*out.shape[: out.rank - x.rank], *x.shape))
