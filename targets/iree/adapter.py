"""IREE: its ONNX importer, its compiler for the CPU, and its runtime."""

from collections.abc import Sequence
from dataclasses import replace

from opconform.cases.dtypes import REAL_DTYPES
from opconform.cases.model import Extents
from opconform.targets.adapter import Job, Reproducer
from opconform.targets.hooks.running.adapter import RunsOnnx
from opconform.targets.onnx.feeds import typed_sources
from opconform.targets.scripts import standalone

_BATCH_SCRIPT = """\
from opconform.targets.hooks.running.calls import as_bits, typed
from opconform.targets.iree.calls import call, side_by_side


def run(inputs):
    # Each model is a function of one module. The last one's outputs are checked.
    models = [(HERE / name).read_bytes() for name in {files!r}]
    feeds = [{feeds}]
    results = list(map(call, side_by_side(models), models, feeds))
    return as_bits(results[-1])
"""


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
    dear = ("sequence",)
    batch = 25
    timeout = 30.0

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        return [[f"{self.package}[onnx]=={version}", f"iree-base-runtime=={version}"]]

    def facts(self) -> dict[str, str]:
        return {
            "Imported with": "iree-import-onnx",
            "Compiled for": "llvm-cpu, on the host's processor",
            "Driver": "local-sync",
        }

    def batch_reproducer(self, jobs: Sequence[Job]) -> Reproducer:
        payloads = [self.prepare(job) for job in jobs]
        files = {f"model{at}.onnx": each.model for at, each in enumerate(payloads)}
        feeds = typed_sources(each.feeds for each in payloads)
        return Reproducer(standalone(_BATCH_SCRIPT.format(files=list(files), feeds=feeds)), files)
