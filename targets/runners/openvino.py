"""Compiles a model for OpenVINO's CPU plugin and runs it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import openvino as ov

from opconform.cases.dtypes import DType
from opconform.cases.model import Tensor
from opconform.targets.runner import Refusal, Runner, UnsupportedError, refusals

_DECLARED_LIMIT = re.compile(
    r"CPU plug-in doesn't support \w+ operation with dynamic rank|Unsupported padding mode: \[wrap\]"
)
# An error comes wrapped in each layer that it passed, and quotes names that count the nodes made so far in the process.
_WRAPPING = re.compile(
    r"Exception from \S+|Check '[^\n]*' failed at \S+|FrontEnd API failed .*? with a message:|Summary:.*"
    r"|While validating (ONNX node '[^']*'|node '[^\n]*')|(?<=node) with name '[^']*'",
    re.DOTALL,
)


class OpenVinoRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        self.core = ov.Core()

    def versions(self) -> dict[str, str]:
        return {"openvino": ov.__version__.partition("-")[0]}

    def run(self, payload: tuple[bytes, Mapping[str, str], Mapping[str, Tensor]]) -> Sequence[Any]:
        model, config, fed = payload
        with _errors():
            compiled = self.core.compile_model(self.core.read_model(model), "CPU", config)
            request = compiled.create_infer_request()
        feeds = [_to_tensor(each, port.element_type) for each, port in zip(fed.values(), compiled.inputs, strict=True)]
        with _errors():
            for at, tensor in enumerate(feeds):
                request.set_input_tensor(at, tensor)
            request.infer()
            outputs = request.output_tensors
        return [_from_tensor(each) for each in outputs]


@contextmanager
def _errors() -> Iterator[None]:
    try:
        with refusals():
            yield
    except Refusal as refusal:
        message = str(refusal)
        if limit := _DECLARED_LIMIT.search(message):
            raise UnsupportedError(f"OpenVINO says: {limit[0]}") from refusal
        words = [word for word in _WRAPPING.sub("", message).split() if word != ":"]
        raise Refusal(" ".join(words) if len(words) > 1 else message) from refusal


def _to_tensor(tensor: Tensor, element_type: Any) -> Any:
    made = ov.Tensor(element_type, ov.Shape(tensor.shape))
    made.data.view(tensor.dtype.storage)[...] = tensor.stored()
    return made


def _from_tensor(tensor: Any) -> Any:
    if tensor.element_type == ov.Type.bf16:
        return Tensor(DType.BFLOAT16, tuple(tensor.shape), tensor.data.tobytes())
    return tensor.data.copy()
