"""From each ONNX op to ours: the reverse of the lowering."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import onnx

from opconform.cases.dtypes import INT64_MAX, DType
from opconform.cases.fill import Fill, Pattern
from opconform.cases.model import (
    Spelling,
    Tensor,
    as_parameter,
)
from opconform.cases.scope import PAD_MODES
from opconform.targets.onnx.importing.translation import Source, Translation, tensor_of
from opconform.targets.onnx.schemas import ELEMENT_TYPES

Raiser = Callable[[Translation, Source], None]


def translate(model: Translation, node: onnx.NodeProto) -> None:
    source = model.source(node)
    if unread := sorted(source.attributes.keys() - set(_ATTRIBUTES.get(node.op_type, ()))):
        raise ValueError(f"opconform lacks its attribute {unread[0]}")
    try:
        RAISERS[node.op_type](model, source)
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"lacks an input or attribute, or has a malformed one ({error})") from error


def _gather(model: Translation, node: Source) -> None:
    data, index = node.inputs
    if model.type_of(index).rank:
        _along_axis("gather")(model, node)
        return
    _fill_indices(model, index, data, node.attributes.get("axis", 0))
    given = model.inputs.get(index)
    arg = as_parameter(given.stored()) if given and given.constant else index
    model.emit("select", [data], node.output, dim=int(node.attributes.get("axis", 0)), index=arg)


def _along_axis(op: str) -> Raiser:
    def raiser(model: Translation, node: Source) -> None:
        _require_default(node, reduction=b"none")
        _fill_indices(model, node.inputs[1], node.inputs[0], axis := int(node.attributes.get("axis", 0)))
        model.emit(op, node.inputs, node.output, axis=axis)

    return raiser


def _require_default(node: Source, **defaults: Any) -> None:
    for name, default in defaults.items():
        if node.attributes.get(name, default) != default:
            raise ValueError(f"opconform has its attribute {name} only at the default")


def _fill_indices(model: Translation, name: str, data: str, axis: int) -> None:
    """Indices that came with no values get some that are in range."""
    shape, given = model.type_of(data).shape, model.inputs.get(name)
    if given and isinstance(given.content, Fill) and -len(shape) <= axis < len(shape):
        last = max(shape[axis] - 1, 0)
        high = min(last, given.content.high) if name in model.indices else last
        model.inputs[name] = replace(given, content=Fill(Pattern.SCATTER, 0, 0, high))
        model.indices.add(name)


def _reshape(model: Translation, node: Source) -> None:
    shape, known = model.parameter(node, 1, "shape"), model.integers(node, 1, "shape") or ()
    if not node.attributes.get("allowzero"):
        model.spelling = Spelling.SHORT
        if 0 in known:
            source, model.spelling = model.type_of(node.inputs[0]).shape, Spelling.OTHER
            shape = tuple(extent or source[at] for at, extent in enumerate(known))
            if 0 in shape and -1 in shape:
                raise ValueError("ONNX does not say what -1 stands for beside an extent of 0 that is copied")
    model.emit("reshape", node.inputs[:1], node.output, shape=shape)


def _transpose(model: Translation, node: Source) -> None:
    backwards = tuple(reversed(range(model.type_of(node.inputs[0]).rank)))
    model.emit("transpose", node.inputs[:1], node.output, perm=model.parameter(node, 1, "perm", backwards))


def _squeeze(model: Translation, node: Source) -> None:
    units = tuple(axis for axis, extent in enumerate(model.type_of(node.inputs[0]).shape) if extent == 1)
    model.emit("squeeze", node.inputs[:1], node.output, axes=model.parameter(node, 1, "axes", units))


def _slice(model: Translation, node: Source) -> None:
    count = len(model.integers(node, 1, "starts") or ())
    if "axes" not in node.attributes and not node.input(3) and count < model.type_of(node.inputs[0]).rank:
        raise ValueError("with `axes` left out, ONNX slices every axis, and there are fewer starts; give it `axes`")
    defaults = {"starts": None, "ends": None, "axes": tuple(range(count)), "steps": (1,) * count}
    args = {key: model.parameter(node, at, key, default) for at, (key, default) in enumerate(defaults.items(), 1)}
    model.emit("slice", node.inputs[:1], node.output, **args)


def _pad(model: Translation, node: Source) -> None:
    source, pads = model.type_of(node.inputs[0]), model.integers(node, 1, "pads") or ()
    before, after = list(pads[: len(pads) // 2]), list(pads[len(pads) // 2 :])
    if (axes := model.integers(node, 3)) is not None:
        sides, model.spelling = ([0] * source.rank, [0] * source.rank), Spelling.OTHER
        if len({axis % source.rank for axis in axes if -source.rank <= axis < source.rank}) < len(axes):
            raise ValueError("one of its axes is out of range or repeated, for which ONNX defines no result")
        for axis, first, last in zip(axes, before, after, strict=True):
            sides[0][axis], sides[1][axis] = first, last
        before, after = sides
    if (mode := node.attributes.get("mode", b"constant").decode()) not in PAD_MODES:
        raise ValueError(f"has the unknown mode {mode!r}")
    given = model.value(node.input(2)).item() if node.input(2) else node.attributes.get("value", 0)
    value = Tensor.of(given, source.dtype).numbers().item()
    model.emit("pad", node.inputs[:1], node.output, before=tuple(before), after=tuple(after), mode=mode, value=value)


def _shape(model: Translation, node: Source) -> None:
    whole = model.fresh(f"{node.output}_whole") if node.attributes else node.output
    model.emit("shape", node.inputs[:1], whole)
    if node.attributes:
        start, end = int(node.attributes.get("start", 0)), int(node.attributes.get("end", INT64_MAX))
        model.emit("slice", [whole], node.output, starts=(start,), ends=(end,), axes=(0,), steps=(1,))


def _constant_of_shape(model: Translation, node: Source) -> None:
    value = tensor_of(node.attributes["value"]) if "value" in node.attributes else Tensor.of(0, DType.FLOAT32)
    if value.size != 1:
        raise ValueError("its value is not one element")
    model.inputs[name := model.fresh(f"{node.output}_value")] = replace(value, shape=(), constant=True)
    model.emit("full", [name], node.output, shape=model.parameter(node, 0))


def _constant(model: Translation, node: Source) -> None:
    ((key, value),) = node.attributes.items()
    if key == "value":
        model.inputs[node.output] = tensor_of(value, constant=True)
    else:
        model.inputs[node.output] = Tensor.of(value, DType.INT64 if "int" in key else DType.FLOAT32, constant=True)


def _split(model: Translation, node: Source) -> None:
    """With no sizes the parts are equal, but for a shorter last one where `num_outputs` is given."""
    axis, count, shape = int(node.attributes.get("axis", 0)), len(node.outputs), model.type_of(node.inputs[0]).shape
    sizes = model.integers(node, 1, "split")
    if sizes is None:
        _require_default(node, num_outputs=count)
        size = -(-shape[axis] // count)
        sizes, model.spelling = (*[size] * (count - 1), shape[axis] - size * (count - 1)), Spelling.SHORT
        if sizes[-1] != size and (sizes[-1] <= 0 or "num_outputs" not in node.attributes):
            raise ValueError("ONNX does not say how to cut that extent into so many parts")
    model.emit("split", node.inputs[:1], *node.outputs, sizes=sizes, axis=axis)


def _scatter_nd(model: Translation, node: Source) -> None:
    _require_default(node, reduction=b"none")
    model.emit("scatter_nd", node.inputs, node.output)


def _blocks(model: Translation, node: Source) -> None:
    if (mode := node.attributes.get("mode", b"DCR")) not in (b"DCR", b"CRD"):
        raise ValueError(f"has the unknown mode {mode!r}")
    size = int(node.attributes["blocksize"])
    model.emit("depth_to_space", node.inputs, node.output, blocksize=size, mode=mode.decode().lower())


def _trilu(model: Translation, node: Source) -> None:
    k = model.number(node.input(1)) if node.input(1) else 0
    model.emit("trilu", node.inputs[:1], node.output, k=k, upper=int(node.attributes.get("upper", 1) != 0))


def _one_hot(model: Translation, node: Source) -> None:
    indices, depth, values = node.inputs
    axis = int(node.attributes.get("axis", -1))
    model.emit("one_hot", [indices, values], node.output, depth=model.number(depth), axis=axis)


def _cast(model: Translation, node: Source) -> None:
    if not (to := [dtype for dtype, code in ELEMENT_TYPES.items() if code == node.attributes["to"]]):
        raise ValueError("opconform lacks the dtype that it casts to")
    model.emit("cast", node.inputs, node.output, to=to[0].value)


def _reduce_sum(model: Translation, node: Source) -> None:
    _require_default(node, noop_with_empty_axes=0)
    axes, keepdims = model.parameter(node, 1, "axes", ()), int(node.attributes.get("keepdims", 1) != 0)
    model.emit("reduce_sum", node.inputs[:1], node.output, axes=axes, keepdims=keepdims)


def _gemm(model: Translation, node: Source) -> None:
    _require_default(node, alpha=1.0, beta=1.0)
    factors = list(node.inputs[:2])
    if any(model.type_of(name).rank != 2 for name in factors):
        raise ValueError("its factors are not matrices")
    for at in (at for at, key in enumerate(("transA", "transB")) if node.attributes.get(key)):
        source, factors[at] = factors[at], model.fresh(f"{factors[at]}_transposed")
        model.emit("transpose", [source], factors[at], perm=(1, 0))
    product = model.fresh(f"{node.output}_product") if node.input(2) else node.output
    model.emit("matmul", factors, product)
    if node.input(2):
        model.emit("add", [product, node.input(2)], node.output)
        if model.type_of(node.output) != model.type_of(product):
            raise ValueError("its addend does not broadcast to the product")


def _plain(op: str, **defaults: int | None) -> Raiser:
    """For an operator whose inputs and integer attributes are ours. None stands for an attribute that is required."""

    def raiser(model: Translation, node: Source) -> None:
        given = {key: default for key, default in defaults.items() if default is not None} | dict(node.attributes)
        model.emit(op, node.inputs, node.output, **{key: int(given[key]) for key in defaults})

    return raiser


def _with_list(op: str, key: str) -> Raiser:
    return lambda model, node: model.emit(op, node.inputs[:1], node.output, **{key: model.parameter(node, 1, key)})


_ATTRIBUTES = {
    "Cast": ("to",),
    "Concat": ("axis",),
    "Constant": ("value", "value_int", "value_ints", "value_float", "value_floats"),
    "ConstantOfShape": ("value",),
    "DepthToSpace": ("blocksize", "mode"),
    "Flatten": ("axis",),
    "Gather": ("axis",),
    "GatherElements": ("axis",),
    "GatherND": ("batch_dims",),
    "Gemm": ("alpha", "beta", "transA", "transB"),
    "OneHot": ("axis",),
    "Pad": ("mode", "pads", "value"),
    "ReduceSum": ("axes", "keepdims", "noop_with_empty_axes"),
    "Reshape": ("allowzero", "shape"),
    "Scatter": ("axis",),
    "ScatterElements": ("axis", "reduction"),
    "ScatterND": ("reduction",),
    "Shape": ("start", "end"),
    "Slice": ("starts", "ends", "axes"),
    "SpaceToDepth": ("blocksize",),
    "Split": ("axis", "num_outputs", "split"),
    "Squeeze": ("axes",),
    "Transpose": ("perm",),
    "Trilu": ("upper",),
    "Unsqueeze": ("axes",),
}
"""Those that are read. Any other might change the meaning of a node."""

RAISERS: dict[str, Raiser] = {
    "Add": _plain("add"),
    "Cast": _cast,
    "Concat": lambda model, node: model.emit("concat", node.inputs, node.output, axis=int(node.attributes["axis"])),
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "DepthToSpace": _blocks,
    "Equal": _plain("equal"),
    "Expand": _with_list("expand", "shape"),
    "Flatten": _plain("flatten", axis=1),
    "Gather": _gather,
    "GatherElements": _along_axis("gather_elements"),
    "GatherND": _plain("gather_nd", batch_dims=0),
    "Gemm": _gemm,
    "Identity": lambda model, node: model.aliases.update({node.output: node.inputs[0]}),
    "MatMul": _plain("matmul"),
    "Mul": _plain("mul"),
    "NonZero": _plain("nonzero"),
    "OneHot": _one_hot,
    "Pad": _pad,
    "Range": _plain("arange"),
    "ReduceSum": _reduce_sum,
    "Reshape": _reshape,
    "Scatter": _along_axis("scatter_elements"),
    "ScatterElements": _along_axis("scatter_elements"),
    "ScatterND": _scatter_nd,
    "Shape": _shape,
    "Slice": _slice,
    "SpaceToDepth": _plain("space_to_depth", blocksize=None),
    "Split": _split,
    "Squeeze": _squeeze,
    "Tile": _with_list("tile", "repeats"),
    "Transpose": _transpose,
    "Trilu": _trilu,
    "Unsqueeze": _with_list("unsqueeze", "axes"),
    "Where": _plain("select_v2"),
}
