"""`torch.compile`, with its default back end."""

from dataclasses import replace
from typing import ClassVar

from opconform.cases.model import Extents
from opconform.targets.hooks.compiling.adapter import CompilesTorch
from opconform.targets.torch.adapter import Torch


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
    timeout = 40.0

    def facts(self) -> dict[str, str]:
        return {"Call": "torch.compile(module, fullgraph=True), with Inductor"}
