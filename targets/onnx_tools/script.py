"""ONNX Script's optimiser, with its defaults."""

from collections.abc import Mapping
from typing import Any

import onnx_ir
import onnxscript.optimizer

from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.hooks.transforming.runner import TransformRunner
from opconform.targets.runner import root_of


def transform_onnx(model: Any) -> Any:
    try:
        return onnxscript.optimizer.optimize(model)
    except onnx_ir.passes.PassError as error:  # It says only which passes ran.
        raise root_of(error) from None


class ToolRunner(TransformRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(Hook(transform_onnx, versions_of("onnxscript", "onnx-ir")))
