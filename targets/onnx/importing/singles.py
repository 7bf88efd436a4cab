"""One node of a model, with its real shapes and parameters, as a case by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import prod
from typing import Any

import numpy as np
import onnx

from opconform.cases.dtypes import Array
from opconform.cases.errors import InputError
from opconform.cases.files import with_original
from opconform.cases.fill import Fill
from opconform.cases.model import Case, Presentation, Tensor, TensorType
from opconform.cases.schema import MAX_OPERANDS, MAX_RANK
from opconform.targets.onnx.builder import Builder
from opconform.targets.onnx.importing.checks import GIVE_DATA, check_axes, check_well_formed
from opconform.targets.onnx.importing.nodes import translate
from opconform.targets.onnx.importing.oracle import Oracle
from opconform.targets.onnx.importing.program import Step
from opconform.targets.onnx.importing.translation import Translation, needed_part
from opconform.targets.onnx.importing.values import Calculator, InvalidError, Origin, Type, UnknownError, Value
from opconform.targets.onnx.schemas import ELEMENT_TYPES, FIRST_OPSET

_DTYPES = {int(code): dtype for dtype, code in ELEMENT_TYPES.items()}
_MOST_EMBEDDED = 2**16
"""With a larger constant, a target gets our lowering and not the node as it is written, so that fixtures stay small."""
_MOST_INDICES = 2**22


class Use(Enum):
    """What an input is to its node."""

    DATA = auto()
    """Its values only move, so a fill shows more than the real ones do."""
    INDICES = auto()
    """Real if they are the same in every call, and otherwise any that are in range."""
    PARAMETER = auto()
    """Real and constant, as it is once the model is compiled for these sizes."""
    SEARCHED = auto()
    """Real and fed: its values decide the result's shape."""


_INDEXED = (Use.DATA, Use.INDICES, Use.DATA)
_SHAPED = (Use.DATA, Use.PARAMETER)
USES: Mapping[str, Sequence[Use]] = {
    **dict.fromkeys(("Concat", "DepthToSpace", "Flatten", "Shape", "SpaceToDepth", "Transpose", "Where"), (Use.DATA,)),
    **dict.fromkeys(("Gather", "GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND"), _INDEXED),
    **dict.fromkeys(("Expand", "Reshape", "Slice", "Split", "Squeeze", "Tile", "Trilu", "Unsqueeze"), _SHAPED),
    **dict.fromkeys(("ConstantOfShape", "Range"), (Use.PARAMETER,)),
    "NonZero": (Use.SEARCHED,),
    "OneHot": (Use.INDICES, Use.PARAMETER, Use.DATA),
    "Pad": (Use.DATA, Use.PARAMETER, Use.DATA, Use.PARAMETER),
}
"""The ops that are tried, with the use of each input. The last stands for any more."""


class FedParameterError(UnknownError):
    """A value that we made up would stand for nothing in the model."""


@dataclass(frozen=True, eq=False)
class Single:
    case: Case | None
    types: Sequence[Type] = ()
    """Of its results, if the oracles know them."""
    why: str = ""
    """Why there is no case."""
    is_open: bool = False
    """Whether runtimes may take the node, though ONNX does not say what it gives."""


def use_of(step: Step, position: int) -> Use:
    uses = USES[step.op_type]
    return uses[min(position, len(uses) - 1)]


def stand_ins(step: Step, operands: Sequence[Value | None], calculator: Calculator) -> tuple[Tensor | None, ...]:
    """What the case has for each input."""
    tensors: dict[int, Tensor] = {}
    for at, value in enumerate(operands):
        if value:
            first = next(place for place, each in enumerate(operands) if each is value)
            same = first < at and use_of(step, first) is use_of(step, at)
            tensors[at] = tensors[first] if same else _stand_in(use_of(step, at), value, at, calculator)
    return tuple(map(tensors.get, range(len(operands))))


def _stand_in(use: Use, value: Value, position: int, calculator: Calculator) -> Tensor:
    if value.type is None or value.type.element not in _DTYPES:
        raise UnknownError("opconform lacks its dtype")
    dtype, shape, is_literal = _DTYPES[value.type.element], value.type.shape, value.origin is Origin.LITERAL
    if use is Use.PARAMETER and value.made_up_input:
        raise FedParameterError(f"the input {value.made_up_input!r} is a parameter, and has no value; {GIVE_DATA}")
    if use is Use.PARAMETER or (use is Use.INDICES and value.is_fixed and not shape):
        return Tensor.of(calculator.content(value), constant=True)
    if use is Use.SEARCHED or (use is Use.INDICES and value.is_fixed) or (is_literal and value.type.size == 1):
        return Tensor.of(calculator.content(value), constant=is_literal)
    return Tensor(dtype, shape, Fill(seed=position), is_literal)


def single(step: Step, tensors: Sequence[Tensor | None], oracle: Oracle) -> Single:
    """Raises an `InvalidError` if ONNX says to refuse the node."""
    try:
        if len(tensors) > MAX_OPERANDS or any(each.rank > MAX_RANK for each in tensors if each):
            raise ValueError(f"it is past the limit of {MAX_OPERANDS:,} operands or of rank {MAX_RANK}")
        node, inputs = _renamed(step, _with_indices(step, tensors))
        case = _translated(step, node, inputs, oracle)
        indices = [each for each in tensors[1:2] if each and each.rank and use_of(step, 1) is Use.INDICES]
        # It takes values to tell that a real index is out of range.
        evaluation = oracle(case, values=any(isinstance(each.content, bytes) for each in indices))
    except (ValueError, InputError) as error:
        return Single(None, why=str(error))
    if evaluation.must_refuse:
        raise InvalidError(f"it breaks {evaluation.broken_rule}")
    if evaluation.broken_rule:
        return Single(None, why=f"ONNX leaves its result open: {evaluation.broken_rule}", is_open=True)
    results = [evaluation.types[name] for name in case.outputs]
    types = [Type(ELEMENT_TYPES[each.dtype], each.shape) for each in results]
    try:
        check_axes(step.opsets[""], case, evaluation)
        if any(each.constant and each.size > _MOST_EMBEDDED for each in inputs.values()):
            return Single(case, types)
        model = _as_written(step, node, case, {**inputs, **case.fed()}, results)
        check_well_formed(model)
    except ValueError as error:
        return Single(None, types, str(error))
    return Single(with_original(case, model.SerializeToString()), types)


def computed(step: Step, contents: Sequence[Array | None], oracle: Oracle) -> list[Array]:
    """The node's results from its real inputs, by the oracles."""
    tensors = [None if each is None else Tensor.of(each, constant=True) for each in contents]
    try:
        case = _translated(step, *_renamed(step, tensors), oracle)
        evaluation = oracle(case, values=True)
    except (ValueError, InputError) as error:
        raise UnknownError(f"the {step.op_type} that it needs cannot be computed: {error}") from error
    if not all(name in evaluation.values for name in case.outputs):
        why = f"breaks {evaluation.broken_rule}" if evaluation.broken_rule else "is too large"
        raise UnknownError(f"with the input values that it was given, the {step.op_type} that it needs {why}")
    return [np.asarray(evaluation.values[name]) for name in case.outputs]


def _renamed(step: Step, tensors: Sequence[Tensor | None]) -> tuple[onnx.NodeProto, dict[str, Tensor]]:
    """Without the model's names, so that one case serves every node that is like it."""
    names: dict[int, str] = {}
    for at, tensor in enumerate(tensors):
        names.setdefault(id(tensor), f"x{at}" if tensor else "")
    count = len(step.outputs)
    outputs = ["out"] if count == 1 else [f"out{at}" for at in range(count)]
    node = onnx.NodeProto(op_type=step.op_type, input=[names[id(each)] for each in tensors], output=outputs)
    node.attribute.extend(step.node.attribute)
    return node, {names[id(each)]: each for each in tensors if each}


def _translated(step: Step, node: onnx.NodeProto, inputs: Mapping[str, Tensor], oracle: Oracle) -> Case:
    translation = Translation(dict(inputs), node.output, oracle)
    translate(translation, node)
    opset = max(step.opsets[""], FIRST_OPSET)
    return needed_part(translation.finish(node.output, Presentation(opset, True, spelling=translation.spelling)))


def _as_written(
    step: Step, node: onnx.NodeProto, case: Case, inputs: Mapping[str, Tensor], results: Sequence[TensorType]
) -> onnx.ModelProto:
    builder = Builder(case)
    builder.model.opset_import[0].version = step.opsets[""]
    for name, tensor in inputs.items():
        if tensor.constant:
            builder.add_tensor(tensor, name=name)
        else:
            builder.add_input(name, tensor.dtype, tensor.shape)
    builder.graph.node.append(node)
    for name, result in zip(node.output, results, strict=True):
        builder.add_output(name, result.dtype, (None,) * result.rank)
    return builder.model


def _with_indices(step: Step, tensors: Sequence[Tensor | None]) -> Sequence[Tensor | None]:
    """Indices that are tuples, or that must be distinct, need more than the fill that the translation gives them."""
    data, indices, *rest = *tensors, None, None
    if not (data and indices and isinstance(indices.content, Fill) and data.size and indices.size):
        return tensors
    if step.op_type not in ("GatherND", "ScatterND", "Scatter", "ScatterElements") or not indices.rank:
        return tensors
    if indices.size > _MOST_INDICES:
        raise ValueError(f"it has more than {_MOST_INDICES:,} indices")
    attributes: dict[str, Any] = {each.name: each.i for each in step.node.attribute}
    if step.op_type.endswith("ND"):
        extents = data.shape[attributes.get("batch_dims", 0) :][: indices.shape[-1]]
        places = (-1 - np.arange(prod(indices.shape[:-1]))) % prod(extents)
        values = np.resize(np.stack(np.unravel_index(places, extents), axis=-1), indices.shape)
    else:
        axis = attributes.get("axis", 0) % max(data.rank, 1)
        values = (-1 - np.indices(indices.shape).sum(axis=0)) % (data.shape or (1,))[axis]
    return [data, Tensor.of(values.astype(indices.dtype.numpy)), *rest[:-2]]
