"""Importers that are wrong about a rarer ONNX form or opset. They read the lowered model."""

import numpy as np

from benchmarks.faults.model import read_as
from benchmarks.production.lowered import attributes, constant_input, input_of, is_fed, node_of, writer_of
from benchmarks.production.model import Needs, Value, fault
from opconform.cases.dtypes import Array
from opconform.cases.model import Extents
from opconform.targets.runner import Refusal


@fault(Needs.FORM, "split")
def split_attribute_is_not_read(out: Value) -> Array | None:
    """The sizes are looked for only among the inputs, so before opset 13 the parts are always equal."""
    if "split" not in attributes(out):
        return None
    count, extent = len(out.args["sizes"]), out.source.shape[out.args["axis"]]
    return out.redo(sizes=(extent // count,) * count)


@fault(Needs.FORM, "split")
def counted_parts_share_the_shortfall(out: Value) -> Array | None:
    """With `num_outputs`, the parts differ by at most 1, as NumPy's do, where ONNX makes only the last one smaller."""
    if "num_outputs" not in attributes(out):
        return None
    return np.array_split(out.source.array, len(out.args["sizes"]), out.args["axis"])[out.part]


@fault(Needs.FORM, "select_v2")
def unnamed_extents_compare_equal(out: Value) -> Array | None:
    """Extents with neither a value nor a name are all -1, so such inputs of one rank get the loop for equal shapes."""
    if out.call.case.presentation.extents is not Extents.DYNAMIC:
        return None
    if not all(each.is_fed and each.rank == out.rank for each in out.operands):
        return None
    return out.redo(*(read_as(each.array, out.shape) for each in out.operands))


@fault(Needs.FORM, "reduce_sum")
def missing_keepdims_drops_axes(out: Value) -> Array | None:
    """A ReduceSum without `keepdims` gets the default of the framework, which is 0 where ONNX's is 1."""
    return out.redo(keepdims=0) if node_of(out).op_type and "keepdims" not in attributes(out) else None


@fault(Needs.FORM, "pad", "squeeze", "trilu")
def empty_last_input_is_looked_up(out: Value) -> None:
    """The last optional input is taken to be there if the list is long enough, even when its name is empty."""
    if node_of(out).input[-1:] == [""]:
        raise Refusal("no tensor has that name")


@fault(Needs.FORM, "select")
def constant_of_one_int_becomes_a_list(out: Value) -> Array | None:
    """A Constant's `value_int` is loaded as `value_ints` is, with rank 1, so a Gather by it keeps the axis."""
    if all(each.name != "value_int" for each in writer_of(out, input_of(out, 1)).attribute):
        return None
    return np.expand_dims(out.array, out.args["dim"] % out.source.rank)


@fault(Needs.FORM, "slice")
def int32_bounds_widen_without_sign(out: Value) -> Array | None:
    """Constant starts and ends of int32 are copied into the low halves of int64, so negative ones become huge."""
    starts = constant_input(out, 1)
    if starts is None or starts.dtype != np.int32:
        return None
    return out.redo(**{key: [each % 2**32 for each in out.args[key]] for key in ("starts", "ends")})


@fault(Needs.FORM, "pad")
def fed_amounts_are_read_in_pairs(out: Value) -> Array | None:
    """Amounts that are fed are reshaped to a pair for each axis, though ONNX lists all the starts first."""
    if not is_fed(out, input_of(out, 1)) or input_of(out, 3):
        return None
    listed = (*out.args["before"], *out.args["after"])
    before, after = listed[::2], listed[1::2]
    if tuple(map(sum, zip(out.source.shape, before, after, strict=True))) != out.shape:
        raise Refusal("the result does not have the shape that its buffer was given")
    return out.redo(before=before, after=after)


@fault(Needs.FORM, "reshape")
def stated_allowzero_counts_as_set(out: Value) -> None:
    """It asks whether `allowzero` is there and not what it holds, so under `allowzero=0` a 0 copies no extent."""
    shape = constant_input(out, 1)
    if attributes(out).get("allowzero") == 0 and shape is not None and 0 in shape and out.array.size:
        raise Refusal("the shape holds another number of elements")
