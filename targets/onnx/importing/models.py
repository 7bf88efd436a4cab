"""From an ONNX file, and the test data beside it, to cases."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from opconform.cases.documents import read_bytes
from opconform.cases.dtypes import Array
from opconform.cases.errors import InputError
from opconform.cases.files import with_original
from opconform.cases.fill import Fill
from opconform.cases.model import Case, Extents, Presentation, Tensor
from opconform.cases.schema import MAX_NODES, MAX_OPERANDS, MAX_RANK
from opconform.targets.onnx.importing.checks import GIVE_DATA, check_faithful
from opconform.targets.onnx.importing.nodes import RAISERS, translate
from opconform.targets.onnx.importing.oracle import Oracle
from opconform.targets.onnx.importing.translation import Translation, needed_part, tensor_of
from opconform.targets.onnx.lowering import DOMAINS, OPSETS, opset_of, shape_in
from opconform.targets.onnx.schemas import NEWEST_OPSET

_UNKNOWN_EXTENTS = (3, 1, 2, 4)
_MOST_TRIES = 12
_TOO_MANY = f"graph: past the limit of {MAX_NODES} nodes or {MAX_OPERANDS} operands; cut out the part that fails"


def read_model(path: Path, oracle: Oracle) -> list[tuple[str, Case]]:
    """A named case for each `test_data_set_*` folder beside the model or, with none, one case with our own fills."""
    content = read_bytes(path)
    model = parse(onnx.ModelProto(), content, path)
    folders = sorted(path.parent.glob("test_data_set_*"))
    cases = []
    for folder in folders:
        feeds = {info.name: _read_tensor(folder / f"input_{at}.pb") for at, info in enumerate(fed_inputs(model))}
        cases.append((str(folder if len(folders) > 1 else path), case_from(model, feeds, str(path), oracle, content)))
    return cases or [(str(path), case_from(model, {}, str(path), oracle, content))]


def parse(message: Any, content: bytes, path: Path) -> Any:
    try:
        message.ParseFromString(content)
    except DecodeError as error:
        raise InputError(f"{path}: not an ONNX file, or cut short") from error
    return message


def _read_tensor(path: Path) -> Array:
    try:
        return tensor_of(parse(onnx.TensorProto(), read_bytes(path), path)).array()
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def case_from(
    model: onnx.ModelProto, feeds: Mapping[str, Array], origin: str, oracle: Oracle, content: bytes = b""
) -> Case:
    """The model as a case that keeps `content`, the model's bytes, for the targets that take ONNX.

    It is presented with the optimiser on, which is how runtimes load a model by default.
    """
    try:
        _check_readable(model)
        return with_original(_fitted(model, feeds, oracle), content or model.SerializeToString())
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from error


def _check_readable(model: onnx.ModelProto) -> None:
    graph = model.graph
    if not graph.node or not graph.output:
        raise ValueError("graph: has no nodes or no outputs; is it an ONNX model?")
    if len(graph.node) > MAX_NODES or any(len(node.input) > MAX_OPERANDS for node in graph.node):
        raise ValueError(_TOO_MANY)
    if lacking := {node.op_type for node in graph.node if node.domain not in DOMAINS or node.op_type not in RAISERS}:
        raise ValueError(f"opconform lacks the op {', '.join(sorted(lacking))}; it reads {', '.join(sorted(RAISERS))}")
    check_opset(model)


def check_opset(model: onnx.ModelProto) -> None:
    if not 1 <= opset_of(model) <= NEWEST_OPSET:
        raise ValueError(f"opset_import: names no opset of ONNX from 1 to {NEWEST_OPSET}")


def fed_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    initializers = {each.name for each in model.graph.initializer}
    return [each for each in model.graph.input if each.name not in initializers]


def _fitted(model: onnx.ModelProto, feeds: Mapping[str, Array], oracle: Oracle) -> Case:
    """With the first extent that suits the model in place of those that are unknown."""
    shapes = [shape_in(info) or () for info in fed_inputs(model) if info.name not in feeds]
    if all(isinstance(extent, int) for shape in shapes for extent in shape):
        return _translated(model, feeds, None, oracle)
    known = [extent for shape in shapes for extent in shape if isinstance(extent, int) and extent > 0]
    known += [extent for each in model.graph.initializer for extent in each.dims if extent > 0]
    errors = []
    for extent in list(dict.fromkeys([*_UNKNOWN_EXTENTS, *known]))[:_MOST_TRIES]:
        try:
            return _translated(model, feeds, extent, oracle)
        except ValueError as error:
            errors.append(error)
    raise ValueError(f"with {_UNKNOWN_EXTENTS[0]} for each unknown extent: {errors[0]}")


def _translated(model: onnx.ModelProto, feeds: Mapping[str, Array], unknown: int | None, oracle: Oracle) -> Case:
    graph, fed = model.graph, fed_inputs(model)
    inputs = {each.name: tensor_of(each, constant=True) for each in graph.initializer}
    for position, info in enumerate(fed):
        inputs[info.name] = Tensor.of(feeds[info.name]) if info.name in feeds else _filled(info, position, unknown or 0)
    if any(tensor.rank > MAX_RANK for tensor in inputs.values()):
        raise ValueError(f"graph: past the limit of rank {MAX_RANK}")
    translation = Translation(inputs, {name for node in graph.node for name in node.output}, oracle)
    for at, node in enumerate(graph.node):
        try:
            translate(translation, node)
        except ValueError as error:
            raise ValueError(f"node[{at}] ({node.op_type}): {error}") from error
    presentation = Presentation(
        max(opset_of(model), OPSETS[0]), True, extents=_extents(fed), spelling=translation.spelling
    )
    whole = translation.finish([each.name for each in graph.output], presentation)
    case = needed_part(whole)
    if len(case.nodes) > MAX_NODES:
        raise ValueError(_TOO_MANY)
    check_faithful(model, whole, case, translation, guessed_extents=unknown is not None)
    return case


def _extents(fed: Sequence[onnx.ValueInfoProto]) -> Extents:
    shapes = [shape_in(info) for info in fed]
    if None in shapes:
        return Extents.UNRANKED
    unknown = [extent for shape in shapes for extent in shape or () if not isinstance(extent, int)]
    if not unknown:
        return Extents.STATIC
    return Extents.SYMBOLIC if all(unknown) else Extents.DYNAMIC


def _filled(info: onnx.ValueInfoProto, position: int, unknown: int) -> Tensor:
    if (stated := shape_in(info)) is None:
        raise ValueError(f"input {info.name}: has no shape; {GIVE_DATA}")
    dtype = tensor_of(onnx.TensorProto(name=info.name, data_type=info.type.tensor_type.elem_type, dims=[0])).dtype
    return Tensor(dtype, tuple(each if isinstance(each, int) else unknown for each in stated), Fill(seed=position))
