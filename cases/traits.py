"""Traits: the kinds of boundary that a case stands on. Reports count them, and known failures are stated in them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from opconform.cases.dtypes import INT32_MAX, DType
from opconform.cases.fill import Fill, Pattern, special_values
from opconform.cases.model import PLAIN, Case, Node, Presentation, Tensor, TensorType
from opconform.cases.ops import data_inputs

TRAITS = {
    "zero-extent": "an input or the result has an extent of 0",
    "empty-input": "an input whose elements move to the result is empty",
    "empty-output": "the result is empty",
    "rank-0": "an input or the result has rank 0",
    "rank-5+": "an input or the result has rank 5 or more",
    "unit-extent": "an input has an extent of 1",
    "long-axis": "an extent is 15 or more",
    "large": "an input or the result has 65,535 elements or more",
    "broadcast": "an input is stretched to the result's shape",
    "mixed-ranks": "the inputs differ in rank",
    "smaller-indices": "the indices are smaller than the data off the axis",
    "int32-indices": "the indices are int32",
    "negative-axis": "an axis is counted from the end",
    "least-axis": "the node's one axis is the first, counted from the end",
    "negative-index": "an index, start or end is counted from the end",
    "negative-step": "a slice runs backwards",
    "long-step": "a slice skips elements",
    "clamped": "a slice's start or end lies outside the axis",
    "reversed-range": "a slice's start lies past its end",
    "negative-pad": "padding crops",
    "wide-pad": "padding or cropping is at least as wide as its axis",
    "inferred-extent": "a reshape has a -1",
    "unsorted-axes": "a list of axes is not in rising order",
    "empty-parameter": "a list parameter is empty",
    "extreme-parameter": "a parameter is at or past the edge of int32",
    "same-shape": "the result has the shape of the first data input: a no-op, or nearly one",
    "many-operands": "a node has 5 inputs or more",
    "repeated-operand": "a node reads one tensor twice",
    "special-values": "an input holds values such as -0.0, NaN and integer extremes",
    "constant": "an input is baked into the model",
    "all-constant": "every input of a node is baked into the model",
    "empty-constant": "an input that is baked into the model is empty",
    "fed-parameter": "a parameter is a tensor fed at run time",
    "computed-parameter": "a parameter is the result of another node",
    "declared": "a node states its result type",
    "invalid": "the case breaks a rule of the dialect",
    "graph": "the case has more than one node",
    "optimized": "the optimiser is on",
    "non-contiguous": "inputs are strided or transposed in memory",
    "unaligned": "buffers start at an unaligned address",
    "symbolic": "the model does not state its inputs' extents",
    "respelled": "nodes are written in a short or uncommon form",
}


@dataclass(frozen=True)
class NodeFacts:
    """One node, with everything about it resolved."""

    node: Node
    operands: Sequence[TensorType]
    args: Mapping[str, Any]
    result: TensorType | None
    """None where the node breaks a rule."""

    @property
    def rank(self) -> int:
        """The highest among the inputs and the result."""
        return max(len(tensor.shape) for tensor in self.tensors) if self.tensors else 0

    @property
    def tensors(self) -> Sequence[TensorType]:
        return self.operands if self.result is None else (*self.operands, self.result)

    @property
    def data(self) -> TensorType | None:
        """The first input whose elements move to the result."""
        return self.operands[self.node.op == "select_v2"] if self.operands else self.result


def case_traits(case: Case, facts: Sequence[NodeFacts]) -> frozenset[str]:
    return frozenset().union(*(node_traits(case, node) for node in facts))


def node_traits(case: Case, facts: NodeFacts) -> frozenset[str]:
    """The traits of one node, with those of the way in which its case is presented."""
    return frozenset(
        (*_of_shapes(facts), *_of_parameters(facts), *_of_operands(case, facts), *_of_presentation(case.presentation))
    )


def _of_shapes(facts: NodeFacts) -> Iterator[str]:
    result, op = facts.result, facts.node.op
    for tensor in facts.tensors:
        if not (shape := tensor.shape):
            yield "rank-0"
            continue
        if len(shape) >= 5:
            yield "rank-5+"
        if 0 in shape:
            yield "zero-extent"
        if max(shape) >= 15:
            yield "long-axis"
        if prod(shape) >= 65535:
            yield "large"
    shapes = [tensor.shape for tensor in facts.operands]
    if any(1 in shape for shape in shapes):
        yield "unit-extent"
    if len(shapes) > 1 and len({len(shape) for shape in shapes}) > 1:
        yield "mixed-ranks"
    if any(0 in shape for shape in data_inputs(op, tuple(shapes))):
        yield "empty-input"
    if result is None:
        yield "invalid"
        return
    if 0 in result.shape:
        yield "empty-output"
    if facts.data and facts.data.shape == result.shape:
        yield "same-shape"
    if op in ("select_v2", "add", "expand") and shapes.count(result.shape) < len(shapes):
        yield "broadcast"
    if op == "gather_elements":
        axis = facts.args["axis"] % result.rank
        if any(ours < theirs for at, (theirs, ours) in enumerate(zip(*shapes, strict=True)) if at != axis):
            yield "smaller-indices"


def _of_parameters(facts: NodeFacts) -> Iterator[str]:
    args = facts.args
    for key, arg in args.items():
        if key in ("mode", "value") or isinstance(arg, str):
            continue
        values = arg if isinstance(arg, tuple) else (arg,)
        if not values:
            yield "empty-parameter"
            continue
        least, most = min(values), max(values)
        if least < 0 and key in _WHEN_NEGATIVE:
            yield _WHEN_NEGATIVE[key]
        if key in ("dim", "axis") and facts.operands and least == -facts.operands[0].rank < 0:
            yield "least-axis"
        if most >= INT32_MAX or least <= -INT32_MAX:
            yield "extreme-parameter"
        if key == "steps" and (most > 1 or least < -1):
            yield "long-step"
        if key == "axes" and list(values) != sorted(values):
            yield "unsorted-axes"
    if facts.result is None or facts.node.op not in ("slice", "pad"):
        return
    shape = facts.operands[0].shape
    if facts.node.op == "pad":
        sides = zip(shape, args["before"], args["after"], strict=True)
        if any(max(abs(before), abs(after)) >= max(extent, 1) for extent, before, after in sides):
            yield "wide-pad"
    else:
        for axis, start, end, step in zip(args["axes"], args["starts"], args["ends"], args["steps"], strict=True):
            if max(abs(start), abs(end)) > shape[axis]:
                yield "clamped"
            first, last = (bound + shape[axis] * (bound < 0) for bound in (start, end))
            if (last - first) * step < 0:
                yield "reversed-range"


_WHEN_NEGATIVE = {
    **dict.fromkeys(("dim", "axis", "axes", "perm"), "negative-axis"),
    **dict.fromkeys(("index", "starts", "ends"), "negative-index"),
    **dict.fromkeys(("before", "after"), "negative-pad"),
    "steps": "negative-step",
    "shape": "inferred-extent",
}


def _of_operands(case: Case, facts: NodeFacts) -> Iterator[str]:
    node = facts.node
    if len(node.inputs) >= 5:
        yield "many-operands"
    if len(set(node.inputs)) < len(node.inputs):
        yield "repeated-operand"
    if len(case.nodes) > 1:
        yield "graph"
    if node.declared:
        yield "declared"
    for name in node.references().values():
        yield "fed-parameter" if name in case.inputs else "computed-parameter"
    given = [tensor for tensor in facts.operands if isinstance(tensor, Tensor)]
    if constants := sum(tensor.constant for tensor in given):
        yield "constant"
        if constants == len(node.inputs):
            yield "all-constant"
        if any(tensor.constant and not tensor.size for tensor in given):
            yield "empty-constant"
    if any(isinstance(each, Tensor) and _has_specials(each) for each in data_inputs(node.op, tuple(facts.operands))):
        yield "special-values"
    if node.op == "gather_elements":
        indices = facts.operands[1]
        if indices.dtype is DType.INT32:
            yield "int32-indices"
        if isinstance(indices, Tensor) and _has_negatives(indices):
            yield "negative-index"


def _has_specials(tensor: Tensor) -> bool:
    if not tensor.size or tensor.dtype is DType.BOOL:
        return False
    if isinstance(tensor.content, Fill):
        return tensor.content.pattern is Pattern.SPECIALS
    bits = f"V{tensor.dtype.itemsize}"
    specials = special_values(tensor.dtype)
    return bool(
        np.isin(tensor.stored().ravel().view(bits), specials[specials.view(bits) != np.zeros(1, bits)].view(bits)).any()
    )


def _has_negatives(tensor: Tensor) -> bool:
    if not tensor.size or not tensor.dtype.is_integer:
        return False
    if isinstance(tensor.content, Fill) and (tensor.content.low >= 0 or tensor.size > 4096):
        return tensor.content.low < 0
    return bool(tensor.stored().min() < 0)


def _of_presentation(presentation: Presentation) -> Iterator[str]:
    if presentation.optimize:
        yield "optimized"
    if presentation.layout is not PLAIN.layout:
        yield "non-contiguous"
    if presentation.offset:
        yield "unaligned"
    if presentation.extents is not PLAIN.extents:
        yield "symbolic"
    if presentation.spelling is not PLAIN.spelling:
        yield "respelled"


def structure(case: Case) -> str:
    """Text that two cases share exactly when they differ in nothing but element values."""
    parameters = case.parameter_names()
    parts = [
        f"{tensor.dtype.value}{tensor.shape}{tensor.constant:d}{tensor.to_bytes().hex() if name in parameters else ''}"
        for name, tensor in case.inputs.items()
    ]
    for node in case.nodes:
        parts.append(
            f"{node.op}{node.inputs}{[arg for key, arg in node.args.items() if key != 'value']}{node.declared}"
        )
    shown = case.presentation
    parts += [
        *case.outputs,
        f"{shown.opset} {shown.optimize} {shown.offset}",
        shown.layout,
        shown.extents,
        shown.spelling,
    ]
    return " ".join(parts)
