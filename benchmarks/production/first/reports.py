"""Public reports, each as a double that is wrong under the report's trigger, or as the reason why no case states it.

The triggers are model-labelled, from the opening of each thread.
"""

import numpy as np

from benchmarks.production.lowered import attributes, input_of
from benchmarks.production.model import Needs, Value, fault, not_expressible, rewrite
from opconform.cases.dtypes import Array
from opconform.targets.runner import Refusal


@rewrite("split", report="onnx/tensorflow-onnx/issues/1809")
def transpose_into_split_of_one(out: Value) -> Array | None:
    """A transpose feeds a split with a single result, and moving the transpose leaves the split on the wrong axis."""
    if out.source.op != "transpose" or len(out.args["sizes"]) != 1:
        return None
    return out.source.redo(out.redo(out.source.source.array))


@rewrite("split", report="onnx/tensorflow-onnx/issues/1941")
def transpose_into_split_with_sizes_input(out: Value) -> None:
    """A transpose that changes the order of axes feeds a split whose sizes are an input, and the model is refused."""
    perm = list(out.source.args["perm"]) if out.source.op == "transpose" else []
    if perm != sorted(perm) and input_of(out, 1):
        raise Refusal("the sizes are not a vector")


@fault(Needs.ARGUMENTS, "scatter_nd", report="onnx/onnx/issues/5353")
def scatter_nd_by_several_coordinates(out: Value) -> Array | None:
    """Each index has two or more coordinates, which are taken for so many rows."""
    data, indices, updates = (each.array for each in out.operands)
    if indices.shape[-1] < 2 or not updates.size:
        return None
    result = data.copy()
    for at in np.ndindex(indices.shape[:-1]):
        if not ((-len(data) <= indices[at]) & (indices[at] < len(data))).all():
            raise Refusal("an index is out of range")
        result[indices[at]] = updates[at]
    return result


scatter_longer_than_axis = not_expressible(
    "scatter_longer_than_axis",
    Needs.ARGUMENTS,
    "microsoft/onnxruntime/issues/4853",
    "ScatterElements refuses indices that are longer than the data along the axis.",
    "such indices must repeat, which is unspecified here, so a refusal is no finding.",
)


@fault(Needs.ARGUMENTS, "gather_elements", report="pytorch/pytorch/issues/99595")
def gather_by_one_column(out: Value) -> Array | None:
    """On axis 0 of a wider float matrix, indices of shape [n, 1] are taken for expanded ones."""
    data, indices = (each.array for each in out.operands)
    if data.ndim != 2 or out.args["axis"] not in (0, -2) or data.dtype.name not in ("float32", "float64", "bfloat16"):
        return None
    if indices.shape[1] != 1 or data.shape[1] < 2:
        return None
    return out.redo(data.ravel()[: len(data), None], indices)


@fault(Needs.MEMORY, "gather_elements", report="pytorch/pytorch/issues/151978")
def gather_by_expanded_indices(out: Value) -> Array | None:
    """On the middle axis of rank 3, with rows of whole 16-byte vectors and one index for each batch that is expanded
    along the row, every batch reads the first."""
    data, indices = out.operands
    if data.rank != 3 or out.args["axis"] not in (1, -2) or indices.shape[1:] != (1, data.shape[2]):
        return None
    if not out.array.size or data.shape[2] * out.array.itemsize % 16:
        return None
    is_expanded = indices.source.shape[-1:] in ((), (1,)) if indices.op == "expand" else not indices.placed.strides[2]
    return out.redo(np.broadcast_to(data.array[:1], data.shape), indices.array) if is_expanded else None


@rewrite("add", report="pytorch/pytorch/issues/185533")
def slice_as_bias_of_matmul(out: Value) -> None:
    """A slice of a computed vector is added to a product of matrices, and the fused node cannot tell its strides."""
    for product, bias in (out.operands, out.operands[::-1]):
        if (product.op, product.rank, bias.op, bias.rank) == ("matmul", 2, "slice", 1) and bias.source.op != "input":
            raise Refusal("a slice has no strides")


@rewrite("reshape", report="pytorch/pytorch/issues/95370")
def reshape_of_empty_reduction(out: Value) -> None:
    """The empty result of a reduction is reshaped to a higher rank with a new extent above 1, and lowering fails."""
    x = out.source
    if x.op == "reduce_sum" and not x.array.size and out.rank > x.rank and set(out.shape) - {1, *x.shape}:
        raise Refusal("pop from an empty list")


@fault(Needs.ARGUMENTS, "flatten", report="apache/tvm/issues/7270")
def flatten_at_axis_0(out: Value) -> Array | None:
    """With an axis of 0, the result is a vector and not a matrix of one row."""
    return out.array.ravel() if out.args["axis"] == 0 else None


@fault(Needs.FORM, "split", report="apache/tvm/issues/18751")
def uneven_split_by_count(out: Value) -> None:
    """A split that gives `num_outputs` is refused if that does not divide the extent."""
    if len(set(out.args["sizes"])) > 1 and "num_outputs" in attributes(out):
        raise Refusal("the extent is not divisible")


resize_between_concats = not_expressible(
    "resize_between_concats",
    Needs.NEIGHBOUR,
    "openvinotoolkit/openvino/issues/5505",
    "A concat, a resize and another concat in a row give wrong values.",
    "there is no resize.",
)


@fault(Needs.ARGUMENTS, "gather_nd", report="openvinotoolkit/openvino/issues/7379")
def gather_nd_with_several_batch_axes(out: Value) -> Array | None:
    """With two or more batch axes, they are merged into one in the result."""
    batch = out.args["batch_dims"]
    return out.array.reshape(np.prod(out.shape[:batch]), *out.shape[batch:]) if batch > 1 else None


strided_slice_with_ellipsis = not_expressible(
    "strided_slice_with_ellipsis",
    Needs.FORM,
    "tensorflow/tensorflow/issues/42481",
    "The converter writes wrong masks for a StridedSlice that has an ellipsis.",
    "neither ONNX nor torch has that op's masks.",
)


@fault(Needs.ARGUMENTS, "pad", report="MPolaris/onnx2tflite/issues/97")
def pad_with_unequal_sides(out: Value) -> Array | None:
    """A pad adds more on one side of an axis than on the other, and is converted as if the two were equal."""
    before, after = out.args["before"], out.args["after"]
    return out.redo(after=before) if before != after and min((*before, *after)) >= 0 else None


sliced_mask_beside_pooling = not_expressible(
    "sliced_mask_beside_pooling",
    Needs.NEIGHBOUR,
    "NVIDIA/TensorRT/issues/2413",
    "A mask sliced with step 2 meets a pooled tensor in a Where, under a range of shapes, and the build fails.",
    "there is no pooling, and no range of shapes.",
)


@rewrite("mul", report="NVIDIA/TensorRT/issues/1821")
def crop_into_two_channel_scales(out: Value) -> None:
    """A slice of rank 4 is multiplied by two tensors in turn, each with one value for each channel."""

    def scaled(product: Value) -> Value | None:
        if product.op == "mul" and product.rank == 4:
            for x, scale in (product.operands, product.operands[::-1]):
                if scale.shape == (1, product.shape[1], 1, 1) != x.shape:
                    return x
        return None

    if (inner := scaled(out)) and (cropped := scaled(inner)) and cropped.op == "slice":
        raise Refusal("too many axes after merging")


@fault(Needs.ARGUMENTS, "depth_to_space", report="OAID/Tengine/issues/1149")
def exported_pixel_shuffle(out: Value) -> Array | None:
    """A pixel shuffle, which is exported as mode CRD, runs in the default mode."""
    return out.redo(mode="dcr") if out.args["mode"] == "crd" else None


@fault(Needs.ARGUMENTS, "depth_to_space", report="PINTO0309/onnx2tf/pull/92")
def converted_crd_mode(out: Value) -> Array | None:
    """Mode CRD is converted to a reshape and a transpose that put the elements in the wrong order."""
    return out.source.array.reshape(out.shape) if out.args["mode"] == "crd" else None


broadcast_after_another_kernel = not_expressible(
    "broadcast_after_another_kernel",
    Needs.STATE,
    "triton-lang/triton/issues/236",
    "A hand-written kernel with a broadcast is compiled wrongly, now and then, if another was compiled before it.",
    "it takes a loop with exp and log in a kernel language.",
)

tril_past_32_bits = not_expressible(
    "tril_past_32_bits",
    Needs.SIZE,
    "pytorch/pytorch/issues/136913",
    "In a very large batch of 3072 by 3072 matrices, tril gives zeros for the last.",
    "it takes far more elements than a case may have values for.",
)
