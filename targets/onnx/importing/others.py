"""The nodes that are not ours. ONNX's shape inference gives their types, and its reference evaluator their values."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from opconform.cases.dtypes import Array
from opconform.targets.onnx.importing.program import Step
from opconform.targets.onnx.importing.values import InvalidError, Type, UnknownError
from opconform.targets.onnx.lowering import DOMAINS, shape_in


def schema_in(step: Step) -> onnx.defs.OpSchema | None:
    domain = _domain(step)
    if not onnx.defs.has(step.node.op_type, step.opsets.get(domain, 0), domain):
        return None
    return onnx.defs.get_schema(step.node.op_type, step.opsets[domain], domain)


def is_random(step: Step) -> bool:
    return (schema := schema_in(step)) is not None and "seed" in schema.attributes


def _domain(step: Step) -> str:
    return "" if step.node.domain in DOMAINS else step.node.domain


def _alone(step: Step, types: Mapping[str, Type | None]) -> onnx.ModelProto:
    model = onnx.ModelProto(ir_version=onnx.IR_VERSION)
    for domain, version in step.opsets.items():
        model.opset_import.add(domain=domain, version=version)
    model.graph.node.append(step.node)
    model.graph.node[0].domain = _domain(step)
    for name, held in types.items():
        info = onnx.helper.make_tensor_value_info(name, *held) if held else onnx.ValueInfoProto(name=name)
        model.graph.input.append(info)
    for name in filter(None, step.outputs):
        model.graph.output.add(name=name)
    return model


def inferred(step: Step, types: Mapping[str, Type | None], known: Mapping[str, Array]) -> list[Type | None]:
    """The type of each output that has a name, or None where it takes more to tell."""
    model = _alone(step, types)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in known.items())
    try:
        outputs = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph.output
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError) as error:
        raise InvalidError(str(error).rpartition("Error]")[2].strip()) from error
    if any(dim.dim_value < 0 for info in outputs for dim in info.type.tensor_type.shape.dim):
        raise InvalidError("an extent of its result is negative")
    return [stated_type(info, {}) for info in outputs]


def stated_type(info: onnx.ValueInfoProto, sizes: Mapping[str, int]) -> Type | None:
    """None unless every extent is a number, or one of these symbols."""
    stated, element = shape_in(info), info.type.tensor_type.elem_type
    extents = [sizes.get(each) if isinstance(each, str) else each for each in stated or ()]
    shape = tuple(each for each in extents if isinstance(each, int))
    return Type(element, shape) if stated is not None and element and len(shape) == len(stated) else None


def evaluated(step: Step, contents: Mapping[str, Any]) -> Sequence[Any]:
    from onnx.reference import ReferenceEvaluator  # It is slow to import, and many models need no value.

    model = _alone(step, dict.fromkeys(contents))
    if is_random(step) and all(each.name != "seed" for each in step.node.attribute):
        seed = onnx.helper.make_attribute("seed", 1 if step.op_type == "Dropout" else 1.0)
        model.graph.node[0].attribute.append(seed)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            results = ReferenceEvaluator(model).run(None, dict(contents))
    except Exception as error:
        raise UnknownError(f"ONNX's reference evaluator cannot compute the {step.op_type} that it needs") from error
    return [np.asarray(each) if isinstance(each, np.generic) else each for each in results]
