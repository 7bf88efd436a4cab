"""A user's module that defines a hook."""

from collections.abc import Mapping
from dataclasses import replace

from opconform.cases.model import PLAIN
from opconform.targets.hooks.adapter import HookAdapter
from opconform.targets.hooks.compiling.adapter import CompilesTorch
from opconform.targets.hooks.running.adapter import PreparesOnnx, RunsOnnx
from opconform.targets.hooks.transforming.adapter import TransformsOnnx
from opconform.targets.module.adapter import FunctionModule, loading_source
from opconform.targets.scripts import standalone


class _Own(HookAdapter):
    name, runner, options = FunctionModule.name, FunctionModule.runner, FunctionModule.options
    states_gaps = False

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        if options["layouts"] == "contiguous":
            self.scope = replace(self.scope, layouts=(PLAIN.layout,), offsets=(PLAIN.offset,), memories=())

    def script(self, source: str) -> str:
        """It loads the module from where it is, so that it follows the user's fix."""
        guarded = "run = partial(_call, [], run)\n"
        return standalone(
            f"from functools import partial\n{loading_source(self.settings)}\n\n{self.hook} = kernels.{self.hook}\n\n\n"
            f"{source}\n\n{guarded}"
        )


class _Runtime(_Own, RunsOnnx):
    pass


class _Backend(_Own, PreparesOnnx):
    pass


class _Transform(_Own, TransformsOnnx):
    pass


class _Compiler(_Own, CompilesTorch):
    pass


BY_HOOK: Mapping[str, type[HookAdapter]] = {each.hook: each for each in (_Runtime, _Backend, _Transform, _Compiler)}
