"""Whether a case's expectation holds for the model that it was read from. Targets are judged by it."""

from collections.abc import Mapping

import onnx

from opconform.cases.fill import Fill
from opconform.cases.model import Case, TensorType
from opconform.cases.traits import case_traits
from opconform.targets.onnx.importing.oracle import Evaluation
from opconform.targets.onnx.importing.translation import Translation
from opconform.targets.onnx.lowering import opset_of, shape_in
from opconform.targets.onnx.schemas import NEGATIVES_OPSET

GIVE_DATA = "put test data in test_data_set_0/ beside the model"
_CHECKER_ERRORS = (onnx.checker.ValidationError, onnx.shape_inference.InferenceError)


def check_faithful(
    model: onnx.ModelProto, whole: Case, case: Case, translation: Translation, *, guessed_extents: bool
) -> None:
    """Raises a `ValueError` that says why not. `whole` has every node of the model, and `case` those that count."""
    evaluation, aliases = translation.oracle(whole, values=True), translation.aliases
    types = {**whole.inputs, **evaluation.types}
    _check_stated_types(model, {**types, **{name: types[to] for name, to in aliases.items() if to in types}})
    if not evaluation.must_refuse:
        check_well_formed(model)
    check_axes(opset_of(model), whole, evaluation)
    if evaluation.broken_rule:
        _check_really_broken(model, case, evaluation, guessed_extents=guessed_extents)


def check_axes(opset: int, case: Case, evaluation: Evaluation) -> None:
    if opset < NEGATIVES_OPSET and "negative-axis" in case_traits(case, evaluation.facts):
        raise ValueError(f"an axis is negative, which ONNX defines only from opset {NEGATIVES_OPSET}")


def _check_stated_types(model: onnx.ModelProto, types: Mapping[str, TensorType]) -> None:
    """A target may refuse a model that states wrong ones, or believe it."""
    graph = model.graph
    symbols: dict[str, int] = {}
    for infos, binds in ((graph.input, True), (graph.value_info, False), (graph.output, False)):
        for info in infos:
            if (true := types.get(info.name)) is None or not info.HasField("type"):
                continue
            shape = shape_in(info)
            if shape is None:
                shape = true.shape
            fits = len(shape) == true.rank and all(
                symbols.setdefault(stated, extent) == extent
                if binds and isinstance(stated, str)
                else not isinstance(stated, int) or stated == extent
                for stated, extent in zip(shape, true.shape, strict=True)
            )
            element = info.type.tensor_type.elem_type
            if not fits or element != onnx.helper.np_dtype_to_tensor_dtype(true.dtype.numpy):
                stated_type = f"{onnx.TensorProto.DataType.Name(element)}{list(shape)}"
                raise ValueError(f"{info.name}: the model states {stated_type}, but it is {true}")


def check_well_formed(model: onnx.ModelProto) -> None:
    """Each node has the inputs, attributes and dtypes of its opset. Shapes are for the oracles to judge."""
    bare = onnx.ModelProto()
    bare.CopyFrom(model)
    for info in (*bare.graph.input, *bare.graph.output):
        info.type.tensor_type.shape.SetInParent()  # The checker asks for a rank, which runtimes do not.
    bare.graph.name = bare.graph.name or "graph"
    try:
        onnx.checker.check_model(bare)
        onnx.shape_inference.infer_shapes(model, check_type=True)
    except _CHECKER_ERRORS as error:
        raise ValueError(f"not a valid ONNX model: {' '.join(str(error).split())}") from error


def _check_really_broken(model: onnx.ModelProto, case: Case, evaluation: Evaluation, *, guessed_extents: bool) -> None:
    """A refusal passes a case that breaks a rule, so what we made up must not be what breaks it."""
    broken = evaluation.broken_rule
    if evaluation.facts[-1].node not in case.nodes:
        raise ValueError(f"a node that opconform does not compute breaks {broken}; cut the model off after that")
    guessed_integers = any(
        isinstance(tensor.content, Fill) and tensor.dtype.is_integer for tensor in case.inputs.values()
    )
    if guessed_extents or (guessed_integers and _infers_shapes(model)):
        raise ValueError(f"the inputs that opconform made up break {broken}; {GIVE_DATA}")


def _infers_shapes(model: onnx.ModelProto) -> bool:
    try:
        onnx.shape_inference.infer_shapes(model, strict_mode=True)
    except _CHECKER_ERRORS:
        return False
    return True
