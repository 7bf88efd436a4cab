"""ONNX Optimizer, with its default passes."""

from collections.abc import Mapping
from typing import Any

import onnxoptimizer

from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.hooks.transforming.runner import TransformRunner


def transform_onnx(model: Any) -> Any:
    return onnxoptimizer.optimize(model)


class ToolRunner(TransformRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(Hook(transform_onnx, versions_of("onnxoptimizer")))
