"""ONNX's inference of shapes and types."""

from collections.abc import Mapping
from typing import Any

import onnx.shape_inference

from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.hooks.transforming.runner import TransformRunner


def transform_onnx(model: Any) -> Any:
    return onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True, data_prop=True)


class ToolRunner(TransformRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(Hook(transform_onnx, versions_of("onnx")))
