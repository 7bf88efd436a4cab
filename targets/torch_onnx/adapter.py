"""torch's exporter to ONNX."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from opconform.cases.dtypes import REAL_DTYPES
from opconform.cases.model import PLAIN
from opconform.targets.adapter import Job
from opconform.targets.hooks.compiling.adapter import CompilesTorch
from opconform.targets.hooks.compiling.payload import Payload
from opconform.targets.onnx.lowering import EXECUTORS
from opconform.targets.onnx_tools.adapters import Script
from opconform.targets.runner import UnsupportedError
from opconform.targets.torch.adapter import Torch


class TorchOnnx(CompilesTorch):
    name, package = "torch-onnx", "torch"
    summary = "torch.onnx.export, with the model run on the CPU"
    runner = "opconform.targets.torch_onnx.runner:TorchOnnxRunner"
    calls = "opconform.targets.torch_onnx.calls"
    tested = Torch.tested
    environment: ClassVar = {"OMP_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
    # A model has no memory order and no state.
    scope = replace(
        CompilesTorch.scope, dtypes=REAL_DTYPES, layouts=(PLAIN.layout,), offsets=(0,), memories=(), sequences=False
    )
    batch = 25

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        return [[f"{self.package}=={version}", f"{Script.package}=={Script.tested}", *EXECUTORS.values()]]

    def prepare(self, job: Job) -> Payload:
        if any(each.dtype.is_complex for each in (*job.case.inputs.values(), *job.types.values())):
            raise UnsupportedError("the exporter writes a complex tensor as a real one with one more axis")
        if any(node.op == "pad" and not job.type_of(node.output).rank for node in job.case.nodes):
            # Both are on record for it. The exported model is valid, and there is nothing to run it on.
            raise UnsupportedError("neither ONNX Runtime nor onnx.reference runs a Pad of a scalar")
        return super().prepare(job)

    def facts(self) -> dict[str, str]:
        return {
            "Call": "torch.onnx.export(module, inputs, dynamo=True)",
            "Run on": "ONNX Runtime without optimisation, and onnx.reference; neither gives the right result",
        }
