"""Compiles a model for OpenVINO's CPU plugin and runs it."""

from collections.abc import Mapping, Sequence
from typing import Any

import openvino as ov

from opconform.cases.dtypes import DType
from opconform.cases.model import Tensor
from opconform.targets.runner import Runner, refusals


class OpenVinoRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        self.core = ov.Core()

    def versions(self) -> dict[str, str]:
        return {"openvino": ov.__version__.partition("-")[0]}

    def run(self, payload: tuple[bytes, Mapping[str, str], Mapping[str, Tensor]]) -> Sequence[Any]:
        model, config, fed = payload
        with refusals():
            compiled = self.core.compile_model(self.core.read_model(model), "CPU", config)
            request = compiled.create_infer_request()
        feeds = [
            _to_tensor(tensor, port.element_type) for tensor, port in zip(fed.values(), compiled.inputs, strict=True)
        ]
        with refusals():
            for at, tensor in enumerate(feeds):
                request.set_input_tensor(at, tensor)
            request.infer()
            outputs = request.output_tensors
        return [_from_tensor(each) for each in outputs]


def _to_tensor(tensor: Tensor, element_type: Any) -> Any:
    made = ov.Tensor(element_type, ov.Shape(tensor.shape))
    made.data.view(tensor.dtype.storage)[...] = tensor.stored()
    return made


def _from_tensor(tensor: Any) -> Any:
    if tensor.element_type == ov.Type.bf16:
        return Tensor(DType.BFLOAT16, tuple(tensor.shape), tensor.data.tobytes())
    return tensor.data.copy()
