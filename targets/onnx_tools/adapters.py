"""The built-in targets on the hook `transform_onnx`."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from opconform.cases.ops import GRAPH
from opconform.targets.adapter import Job
from opconform.targets.hooks.transforming.adapter import TransformsOnnx
from opconform.targets.onnx.lowering import EXECUTORS


class _Tool(TransformsOnnx):
    environment: ClassVar = {"ORT_DISABLE_TELEMETRY": "1"}
    call: str

    @property
    def runner(self) -> str:  # type: ignore[override]
        return f"{self.calls}:ToolRunner"

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        return [[f"{self.package}=={version}", *(pin for name, pin in EXECUTORS.items() if name != self.package)]]

    def facts(self) -> dict[str, str]:
        return {"Call": self.call, **super().facts()}


class Optimizer(_Tool):
    name = package = "onnxoptimizer"
    summary = "ONNX Optimizer's default passes"
    tested = "0.4.2"
    calls, call = f"{__package__}.optimizer", "onnxoptimizer.optimize(model)"


class Simplifier(_Tool):
    name = package = "onnxsim"
    summary = "ONNX Simplifier"
    tested = "0.8.1"
    calls, call = f"{__package__}.simplifier", "onnxsim.simplify(model)"


class Slim(_Tool):
    name = package = "onnxslim"
    summary = "OnnxSlim"
    tested = "0.1.99"
    calls, call = f"{__package__}.slim", "onnxslim.slim(model)"


class Script(_Tool):
    name = package = "onnxscript"
    summary = "ONNX Script's optimiser"
    tested = "0.7.2"
    calls, call = f"{__package__}.script", "onnxscript.optimizer.optimize(model)"


class Inference(_Tool):
    name, package = "onnx-inference", "onnx"
    summary = "ONNX's inference of shapes and types"
    tested = "1.24.0"
    calls = f"{__package__}.inference"
    call = "onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True, data_prop=True)"
    examples = 400

    def examples_of(self, op: str) -> int:
        """Each op has an inference function of its own, so single ops get more of the cases than in a rewrite."""
        return self.examples * (10 if op == GRAPH else 1)

    def named_tensors(self, job: Job) -> Iterable[str]:
        return job.types
