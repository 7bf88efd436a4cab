"""From an ONNX file, and the test data beside it, to cases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from opconform.cases.documents import read_bytes
from opconform.cases.dtypes import Array
from opconform.cases.errors import InputError
from opconform.cases.fill import Fill
from opconform.cases.model import Case, Extents, Presentation, Tensor
from opconform.cases.schema import MAX_NODES, MAX_OPERANDS, MAX_RANK
from opconform.harness.importing.nodes import RAISERS, Translation, tensor_of
from opconform.targets.lowering.onnx import OPSETS

_UNKNOWN_EXTENT = 3


def read_model(path: Path) -> list[tuple[str, Case]]:
    """A named case for each `test_data_set_*` folder beside the model or, with none, one case with our own fills."""
    model = _parse(onnx.ModelProto(), path)
    initializers = {each.name for each in model.graph.initializer}
    fed = [each.name for each in model.graph.input if each.name not in initializers]
    folders = sorted(path.parent.glob("test_data_set_*"))
    cases = []
    for folder in folders:
        feeds = {name: _read_tensor(folder / f"input_{at}.pb") for at, name in enumerate(fed)}
        cases.append((str(folder if len(folders) > 1 else path), cases_from(model, feeds, str(path))))
    return cases or [(str(path), cases_from(model, {}, str(path)))]


def _parse(message: Any, path: Path) -> Any:
    try:
        message.ParseFromString(read_bytes(path))
    except DecodeError as error:
        raise InputError(f"{path}: not an ONNX file, or cut short") from error
    return message


def _read_tensor(path: Path) -> Array:
    try:
        return tensor_of(_parse(onnx.TensorProto(), path)).array()
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def cases_from(model: onnx.ModelProto, feeds: Mapping[str, Array], origin: str) -> Case:
    """The model as a case. It is presented with the optimiser on, which is how runtimes load a model by default."""
    try:
        return _translate(model, feeds)
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from error


def _translate(model: onnx.ModelProto, feeds: Mapping[str, Array]) -> Case:
    graph = model.graph
    if not graph.node or not graph.output:
        raise ValueError("graph: has no nodes or no outputs; is it an ONNX model?")
    if len(graph.node) > MAX_NODES or any(len(node.input) > MAX_OPERANDS for node in graph.node):
        raise ValueError(
            f"graph: past the limit of {MAX_NODES} nodes or {MAX_OPERANDS} operands; cut out the part that fails"
        )
    ours = [node for node in graph.node if node.domain in ("", "ai.onnx") and node.op_type in RAISERS]
    if lacking := sorted({node.op_type for node in graph.node if node not in ours}):
        raise ValueError(f"opconform lacks the op {', '.join(lacking)}; it reads {', '.join(sorted(RAISERS))}")
    inputs = {each.name: tensor_of(each, constant=True) for each in graph.initializer}
    stated = [each for each in graph.input if each.name not in inputs]
    for position, info in enumerate(stated):
        inputs[info.name] = Tensor.of(feeds[info.name]) if info.name in feeds else _filled(info, position)
    if any(tensor.rank > MAX_RANK for tensor in inputs.values()):
        raise ValueError(f"graph: past the limit of rank {MAX_RANK}")
    translation = Translation(inputs)
    for at, node in enumerate(graph.node):
        try:
            translation.add(node)
        except (KeyError, IndexError, TypeError) as error:
            raise ValueError(
                f"node[{at}] ({node.op_type}): lacks an input or attribute, or has a malformed one ({error})"
            ) from error
        except ValueError as error:
            raise ValueError(f"node[{at}] ({node.op_type}): {error}") from error
    opset = max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=OPSETS[-1])
    dims = [dim for info in stated for dim in info.type.tensor_type.shape.dim if not dim.HasField("dim_value")]
    extents = (
        Extents.STATIC if not dims else Extents.SYMBOLIC if all(dim.dim_param for dim in dims) else Extents.DYNAMIC
    )
    presentation = Presentation(max(opset, OPSETS[0]), True, extents=extents, spelling=translation.spelling)
    return translation.finish([each.name for each in graph.output], presentation)


def _filled(info: onnx.ValueInfoProto, position: int) -> Tensor:
    stated = info.type.tensor_type
    if not stated.HasField("shape"):
        raise ValueError(f"input {info.name}: has no shape; put test data in test_data_set_0/ beside the model")
    dtype = tensor_of(onnx.TensorProto(name=info.name, data_type=stated.elem_type, dims=[0])).dtype
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else _UNKNOWN_EXTENT
        for dim in stated.shape.dim
    )
    return Tensor(dtype, shape, Fill(seed=position))
