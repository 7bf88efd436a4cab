"""`torch.compile`, with its default back end."""

from dataclasses import replace
from typing import ClassVar

from opconform.cases.model import Extents
from opconform.targets.adapter import Job
from opconform.targets.hooks.compiling.adapter import CompilesTorch
from opconform.targets.hooks.compiling.payload import Payload
from opconform.targets.runner import UnsupportedError
from opconform.targets.torch.adapter import Torch

_MOST_INPUTS = 40
"""Inductor writes a vectorised copy for each input of a concatenation: a megabyte of C++ for 170."""


class TorchCompile(CompilesTorch):
    name, package = "torch-compile", "torch"
    summary = "torch.compile, with Inductor"
    runner = "opconform.targets.torch_compile.runner:TorchCompileRunner"
    calls = "opconform.targets.torch_compile.calls"
    tested = Torch.tested
    options: ClassVar = Torch.options
    # Pools of threads or processes would not survive the fork.
    environment: ClassVar = {"TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1"}
    scope = replace(CompilesTorch.scope, extents=(*[Extents.STATIC] * 3, Extents.SYMBOLIC))
    examples = 12
    batch = 12

    def prepare(self, job: Job) -> Payload:
        if len(job.case.inputs) > _MOST_INPUTS:
            raise UnsupportedError(f"the C++ for more than {_MOST_INPUTS} inputs can take minutes to compile")
        return super().prepare(job)

    def facts(self) -> dict[str, str]:
        return {"Call": "torch.compile(module, fullgraph=True), with Inductor"}
