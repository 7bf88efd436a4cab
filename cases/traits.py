"""Traits: the kinds of boundary that a case stands on. Reports count them, and known failures are stated in them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import prod
from typing import Any

import numpy as np

from opconform.cases.arguments import RESULT, Axes, Axis, Choice, Element, Permutation, Positions
from opconform.cases.declaration import Signature
from opconform.cases.dtypes import INT32_MAX, Array, DType
from opconform.cases.fill import Fill, Pattern, special_values
from opconform.cases.model import PLAIN, Case, Memory, Node, Tensor, TensorType
from opconform.cases.ops import OPS, declaration

TRAITS = {
    "zero-extent": "an input or the result has an extent of 0",
    "empty-input": "an input whose elements move to the result is empty",
    "empty-output": "every result is empty",
    "rank-0": "an input or the result has rank 0",
    "rank-5+": "an input or the result has rank 5 or more",
    "unit-extent": "an input has an extent of 1",
    "long-axis": "an extent is 15 or more",
    "large": "an input or the result has 65,535 elements or more",
    "broadcast": "an input is stretched to the result's shape",
    "mixed-ranks": "the inputs differ in rank",
    "smaller-indices": "the indices are smaller than the data off the axis",
    "larger-indices": "the indices are larger than the data off the axis",
    "int32-indices": "the indices are int32",
    "index-outside": "an index lies outside its axis, where the op allows that",
    "extreme-index": "an index is at or past the edge of int32",
    "batched": "data and indices share leading batch axes",
    "lower-triangle": "the lower triangle is kept",
    "diagonal-outside": "the diagonal lies outside the matrix",
    "part-of-shape": "a start or an end is given for the shape",
    "negative-axis": "an axis is counted from the end",
    "least-axis": "the node's one axis is the first, counted from the end",
    "negative-index": "an index, start or end is counted from the end",
    "negative-parameter": "a parameter that is neither an axis nor an index is negative",
    "negative-step": "a slice or a range runs backwards",
    "long-step": "a slice or a range skips elements",
    "clamped": "a start or an end lies outside the axis, or outside the shape that it cuts",
    "reversed-range": "the start of a slice, a range or a part of a shape lies past its end",
    "across-zero": "of the start and the limit of a range, only one is negative",
    "negative-pad": "padding crops",
    "wide-pad": "padding or cropping is at least as wide as its axis",
    "inferred-extent": "a reshape has a -1",
    "unsorted-axes": "a list of axes is not in rising order",
    "empty-parameter": "a list parameter is empty",
    "extreme-parameter": "a parameter is at or past the edge of int32",
    "same-shape": "the result has the shape of the first data input: a no-op, or nearly one",
    "same-dtype": "a cast is to the dtype that its input has",
    "many-operands": "a node has 5 inputs or more",
    "repeated-operand": "a node reads one tensor twice",
    "sibling": "another node of the same op reads one of the node's inputs, so that a compiler may merge the two",
    "read-output": "a result of the node is an output of the case, and another node reads it too",
    "special-values": "an input holds values such as -0.0, NaN and integer extremes",
    "constant": "an input is baked into the model",
    "all-constant": "every input of a node is baked into the model",
    "folded": "an input is the result of nodes that read only constants, so that a compiler can make it one",
    "empty-constant": "an input that is baked into the model is empty",
    "fed-parameter": "a parameter is an input tensor: fed at run time, or now and then baked in",
    "computed-parameter": "a parameter is the result of another node",
    "computed-extent": "an input stems from a node whose shape depends on values, as with a fed parameter or nonzero",
    "declared": "a node states its result type",
    "invalid": "the case breaks a rule of the dialect",
    "graph": "the case has more than one node",
    "optimized": "the optimiser is on",
    "non-contiguous": "an input is not compact and row-major in memory",
    "unaligned": "a buffer starts at an unaligned address",
    "shared-buffer": "one buffer is given as two inputs",
    "symbolic": "the model does not state its inputs' extents",
    "respelled": "nodes are written in a short or uncommon form",
    "other-form": "one op is written in another of its legal forms",
    "threaded": "the implementation may use several threads",
    "sequence": "other calls are made first, on the same model or kernel",
}
MEMORY_TRAITS = dict.fromkeys(list(Memory)[1:], "non-contiguous") | {
    Memory.OFFSET: "unaligned",
    Memory.SHARED: "shared-buffer",
}


@dataclass(frozen=True)
class NodeFacts:
    """One node, with everything about it resolved."""

    node: Node
    operands: Sequence[TensorType]
    args: Mapping[str, Any]
    result: TensorType | None
    """The first. None where the node breaks a rule."""
    more_results: Sequence[TensorType] = ()

    @property
    def results(self) -> Sequence[TensorType]:
        return () if self.result is None else (self.result, *self.more_results)

    @property
    def rank(self) -> int:
        """The highest among the inputs and the result."""
        return max([len(tensor.shape) for tensor in self.tensors], default=0)

    @property
    def tensors(self) -> Sequence[TensorType]:
        return self.operands if self.result is None else (*self.operands, self.result, *self.more_results)

    def rank_of(self, name: str) -> int:
        """Of the tensor in which a parameter counts axes. The first input stands in for a missing result."""
        if not self.operands:
            return 0
        if name == RESULT:
            return (self.result or self.operands[0]).rank
        return OPS[self.node.op].named(name, self.operands).rank

    @cached_property
    def mode(self) -> str | None:
        """The first parameter that is a choice among words."""
        return next((self.args[key] for key in OPS[self.node.op].keys(Choice)), None)

    @cached_property
    def data(self) -> TensorType | None:
        """The first input whose elements move to the result."""
        return OPS[self.node.op].data(self.operands)[0] if self.operands else self.result

    @cached_property
    def own_traits(self) -> frozenset[str]:
        """Those that do not depend on the rest of its case."""
        op = declaration(self.node.op)
        declared = op.own_traits(self) if op.own_traits else ()
        return frozenset((*_of_shapes(op, self), *_of_parameters(op, self), *_of_operands(op, self), *declared))


def case_traits(case: Case, facts: Sequence[NodeFacts]) -> frozenset[str]:
    nodes = [each.node for each in facts]
    return frozenset().union(
        _of_sources(case, nodes), _of_presentation(case, nodes), *(each.own_traits for each in facts)
    )


def node_traits(case: Case, facts: NodeFacts) -> frozenset[str]:
    """The traits of one node, with those of the way in which its case is presented."""
    return case_traits(case, [facts])


def _of_shapes(op: Signature, facts: NodeFacts) -> Iterator[str]:
    result = facts.result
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
    if any(0 in shape for shape in op.data(shapes)):
        yield "empty-input"
    if result is None:
        yield "invalid"
        return
    if all(0 in each.shape for each in facts.results):
        yield "empty-output"
    if facts.data and facts.data.shape == result.shape:
        yield "same-shape"
    if op.broadcasts and shapes.count(result.shape) < len(shapes):
        yield "broadcast"


def _of_parameters(op: Signature, facts: NodeFacts) -> Iterator[str]:
    for key, arg in facts.args.items():
        if (kind := op.params[key]).rank is None or isinstance(arg, str):
            continue
        values = arg if isinstance(arg, tuple) else (arg,)
        if not values:
            yield "empty-parameter"
            continue
        least, most = min(values), max(values)
        if least < 0 and kind.negative:
            yield kind.negative
        if isinstance(kind, Axis) and least == -facts.rank_of(kind.of) < 0:
            yield "least-axis"
        if _is_extreme(least, most):
            yield "extreme-parameter"
        if isinstance(kind, Axes) and not isinstance(kind, Permutation) and list(values) != sorted(values):
            yield "unsorted-axes"


def _of_operands(op: Signature, facts: NodeFacts) -> Iterator[str]:
    node = facts.node
    if len(node.inputs) >= 5:
        yield "many-operands"
    if len(set(node.inputs)) < len(node.inputs):
        yield "repeated-operand"
    if node.declared:
        yield "declared"
    given = [tensor for tensor in facts.operands if isinstance(tensor, Tensor)]
    if constants := sum(tensor.constant for tensor in given):
        yield "constant"
        if constants == len(node.inputs):
            yield "all-constant"
        if any(tensor.constant and not tensor.size for tensor in given):
            yield "empty-constant"
    if any(isinstance(each, Tensor) and _has_specials(each) for each in op.data(facts.operands)):
        yield "special-values"
    for indices in (each for role, each in op.roles(facts.operands) if isinstance(role, Positions)):
        if indices.dtype is DType.INT32:
            yield "int32-indices"
        if isinstance(indices, Tensor) and indices.size and indices.dtype.is_integer:
            least, most = bounds_of(indices)
            if least < 0:
                yield "negative-index"
            if _is_extreme(least, most):
                yield "extreme-index"


def _of_sources(case: Case, nodes: Sequence[Node]) -> Iterator[str]:
    if len(case.nodes) > 1:
        yield "graph"
        read = {name for node in nodes for name in node.inputs}
        if not shaped_by_values(case).isdisjoint(read):
            yield "computed-extent"
        if not _foldable(case).isdisjoint(read):
            yield "folded"
        if any(_are_siblings(node, other) for node in nodes for other in case.nodes):
            yield "sibling"
        shown = {name for node in nodes for name in node.outputs}.intersection(case.outputs)
        if any(not shown.isdisjoint(other.operands()) for other in case.nodes):
            yield "read-output"
    for name in (name for node in nodes for name in node.references().values()):
        yield "fed-parameter" if name in case.inputs else "computed-parameter"


def _are_siblings(first: Node, second: Node) -> bool:
    return first.op == second.op and first.output != second.output and not set(first.inputs).isdisjoint(second.inputs)


def shaped_by_values(case: Case) -> set[str]:
    """The results whose extents a compiler may have to leave open, even where those of the inputs are stated."""
    names: set[str] = set()
    for node in case.nodes:
        if not names.isdisjoint(node.inputs) or node.references() or not declaration(node.op).result_types:
            names.update(node.outputs)
    return names


def _foldable(case: Case) -> set[str]:
    """The results that stem from constants alone."""
    constants = {name for name, tensor in case.inputs.items() if tensor.constant}
    for node in case.nodes if constants else ():
        if constants.issuperset(node.operands()):
            constants.update(node.outputs)
    return constants - case.inputs.keys()


def _is_extreme(least: int, most: int) -> bool:
    return most >= INT32_MAX or least <= -INT32_MAX


def _has_specials(tensor: Tensor) -> bool:
    if not tensor.size or tensor.dtype is DType.BOOL:
        return False
    if isinstance(tensor.content, Fill):
        return tensor.content.pattern is Pattern.SPECIALS
    specials = _special_bits(tensor.dtype)
    elements = np.frombuffer(tensor.content, specials.dtype)
    return any((elements == special).any() for special in specials)


@cache
def _special_bits(dtype: DType) -> Array:
    """All but plain zero. There is no integer as wide as complex128."""
    bits = special_values(dtype).view(f"u{dtype.itemsize}" if dtype.itemsize <= 8 else f"V{dtype.itemsize}")
    return np.asarray(bits[bits != np.zeros(1, bits.dtype)])


def has_negatives(tensor: Tensor) -> bool:
    if not tensor.size or not tensor.dtype.is_integer:
        return False
    if isinstance(tensor.content, Fill) and tensor.content.low >= 0:
        return False
    return bounds_of(tensor)[0] < 0


def bounds_of(indices: Tensor) -> tuple[int, int]:
    """The least and the greatest of some integers. A large fill is taken at its word, so that it is not made."""
    if isinstance(indices.content, Fill) and indices.size > 4096:
        return indices.content.low, indices.content.high
    stored = indices.stored()
    return int(stored.min()), int(stored.max())


def _of_presentation(case: Case, nodes: Sequence[Node]) -> Iterator[str]:
    presentation = case.presentation
    yield from (MEMORY_TRAITS[each.memory] for each in case.inputs.values() if each.is_placed)
    if case.earlier_calls:
        yield "sequence"
    if presentation.threaded:
        yield "threaded"
    if presentation.forms and any(presentation.forms_of(node.op) for node in nodes):
        yield "other-form"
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
    parameters = case.parameter_names() | case.number_names()
    parts = [
        tensor.dtype
        + tensor.memory
        + f"{tensor.shape}{tensor.constant:d}{tensor.to_bytes().hex() if name in parameters else ''}"
        for name, tensor in case.inputs.items()
    ]
    for node in case.nodes:
        params = OPS[node.op].params
        args = [arg for key, arg in node.args.items() if not isinstance(params[key], Element)]
        parts.append(f"{node.op}{node.inputs}{args}{node.declared}")
    shown = case.presentation
    parts += [
        *case.outputs,
        f"{shown.opset} {shown.optimize} {shown.offset} {shown.threaded}",
        shown.layout,
        shown.extents,
        shown.spelling,
        *shown.forms,
        *map(structure, case.earlier_calls),
    ]
    return " ".join(parts)
