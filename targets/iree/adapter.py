"""IREE: its ONNX importer, its compiler for the CPU, and its runtime."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.cases.dtypes import REAL_DTYPES
from opconform.cases.model import Extents
from opconform.targets.hooks.running.adapter import RunsOnnx


class Iree(RunsOnnx):
    name, package = "iree", "iree-base-compiler"
    summary = "IREE's ONNX importer, compiled for the CPU"
    runner = "opconform.targets.iree.runner:IreeRunner"
    calls = "opconform.targets.iree.calls"
    tested = "3.14.0"
    # Its guide has older models converted to opset 17 first. Its runtime copies every input.
    scope = replace(
        RunsOnnx.scope,
        dtypes=REAL_DTYPES,
        invalid=False,
        opsets=(17, 18, 19, 21),
        extents=(*[Extents.STATIC] * 4, Extents.SYMBOLIC, Extents.DYNAMIC),
        memories=(),
    )
    examples = 12
    slow = True
    timeout = 30.0

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        return [[f"{self.package}[onnx]=={version}", f"iree-base-runtime=={version}"]]

    def facts(self) -> dict[str, str]:
        return {
            "Imported with": "iree-import-onnx",
            "Compiled for": "llvm-cpu, on the host's processor",
            "Driver": "local-sync",
        }
