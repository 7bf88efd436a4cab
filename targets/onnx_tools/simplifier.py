"""ONNX Simplifier, with its defaults."""

from collections.abc import Mapping
from typing import Any

import onnxsim

from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.hooks.transforming.runner import TransformRunner


def transform_onnx(model: Any) -> Any:
    simplified, _ = onnxsim.simplify(model)  # The second is its own check, which by default runs nothing.
    return simplified


class ToolRunner(TransformRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(Hook(transform_onnx, versions_of("onnxsim")))
