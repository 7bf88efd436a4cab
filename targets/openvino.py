"""OpenVINO: its ONNX frontend and its CPU plugin."""

from typing import Any, ClassVar

from opconform.cases.dtypes import REAL_DTYPES
from opconform.cases.model import Extents, Spelling
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Job, Reproducer
from opconform.targets.lowering.onnx import OPSETS, to_model
from opconform.targets.runner import UnsupportedError

# Left alone, the plugin computes float32 in 16 bits wherever the processor can.
_CONFIG = {"EXECUTION_MODE_HINT": "ACCURACY"}

_SCRIPT = """\
import os

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
import openvino as ov


def run(inputs):
    core = ov.Core()
    compiled = core.compile_model(core.read_model(HERE / "model.onnx"), "CPU", {config!r})
    request = compiled.create_infer_request()
    for at, name in enumerate({fed!r}):
        tensor = ov.Tensor(compiled.input(at).element_type, ov.Shape(inputs[name].shape))
        tensor.data.view(inputs[name].dtype)[...] = inputs[name]
        request.set_input_tensor(at, tensor)
    request.infer()
    return [array(each) for each in request.output_tensors]


def array(tensor):
    return (tensor.data.view(np.uint16) if tensor.element_type == ov.Type.bf16 else tensor.data).copy()
"""


class OpenVino(Adapter):
    name = package = "openvino"
    summary = "OpenVINO's ONNX frontend and CPU plugin"
    runner = "opconform.targets.runners.openvino:OpenVinoRunner"
    tested = "2026.5.1"
    environment: ClassVar = {"OPENVINO_TELEMETRY_OPTOUT": "1"}
    scope = Scope(
        dtypes=REAL_DTYPES,
        constants=True,
        fed_parameters=True,
        pad_modes=("constant", "edge", "reflect"),
        opsets=(*OPSETS, 19, 21),
        extents=(Extents.STATIC, Extents.STATIC, Extents.SYMBOLIC, Extents.DYNAMIC),
        spellings=tuple(Spelling),
    )
    relax = ("32-bit",)
    examples = 100
    slow = True

    def prepare(self, job: Job) -> Any:
        if any(tensor.dtype.is_complex for tensor in job.case.inputs.values()):
            raise UnsupportedError("OpenVINO has no complex element types")
        return to_model(job), _CONFIG, job.case.fed()

    def reproducer(self, job: Job) -> Reproducer:
        model, config, fed = self.prepare(job)
        return Reproducer(_SCRIPT.format(config=config, fed=list(fed)), {"model.onnx": model})
