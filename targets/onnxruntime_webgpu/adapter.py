"""ONNX Runtime's WebGPU provider, which is a plugin."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from opconform.cases.dtypes import DType
from opconform.cases.model import Extents
from opconform.targets.adapter import Option
from opconform.targets.onnxruntime.adapter import OnnxRuntime

_SOFTWARE = """\
from opconform.targets.onnxruntime_webgpu.calls import use_software_adapter

use_software_adapter()
"""


class WebGpu(OnnxRuntime):
    name, package = "onnxruntime-webgpu", "onnxruntime-ep-webgpu"
    summary = "ONNX Runtime's WebGPU shaders, on a software adapter"
    runner = "opconform.targets.onnxruntime_webgpu.runner:WebGpuRunner"
    tested = "0.4.0"
    options: ClassVar = {"adapter": Option("software", "what runs the shaders", ("software", "gpu"), hardware=True)}
    # The optimiser stays off: it would compute constant nodes on the CPU. Inputs are copied to the device.
    scope = replace(
        OnnxRuntime.scope,
        dtypes=(*[DType.FLOAT32] * 4, DType.INT32, DType.INT32, DType.UINT32, DType.BOOL, DType.FLOAT16),
        optimize=(False,),
        extents=(Extents.STATIC, Extents.STATIC, Extents.SYMBOLIC, Extents.DYNAMIC),
        memories=(),
        threads=False,
    )
    examples = 150
    batch = 1

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__({**options, "provider": "WebGpuExecutionProvider", "plugin": ""})
        self.prologue = _SOFTWARE if options["adapter"] == "software" else ""

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        return [[f"{self.package}=={version}", f"onnxruntime=={OnnxRuntime.tested}"]]
