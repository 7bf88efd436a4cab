"""ONNX Script's optimiser, with its defaults."""

from collections.abc import Mapping
from typing import Any

import onnxscript.optimizer

from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.hooks.transforming.runner import TransformRunner


def transform_onnx(model: Any) -> Any:
    return onnxscript.optimizer.optimize(model)


class ToolRunner(TransformRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(Hook(transform_onnx, versions_of("onnxscript", "onnx-ir")))
