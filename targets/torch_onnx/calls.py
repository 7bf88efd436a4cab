"""Exports a module with `torch.onnx.export`, and runs the model."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import torch

from opconform.targets.onnx.executors import checker_complaint, execute, execute_shared
from opconform.targets.torch.calls import from_bits, to_bits


def to_array(tensor: Any) -> Any:
    array = to_bits(tensor).copy()
    return array.view(ml_dtypes.bfloat16) if tensor.dtype == torch.bfloat16 else array


def compile_torch(module: Any, inputs: Sequence[Any]) -> Any:
    # A tensor that is given twice would be exported as one input.
    examples = tuple(each.detach() for each in inputs)
    model = torch.onnx.export(module, examples, dynamo=True, verbose=False).model_proto
    if complaint := checker_complaint(model):
        raise RuntimeError(f"the exported model fails the checker: {complaint}")

    def call(*given: Any) -> list[Any]:
        feeds = {info.name: to_array(each) for info, each in zip(model.graph.input, given, strict=True)}
        run = execute_shared if len(module.calls) > 1 else execute
        outputs = run(model, feeds, [to_array(each) for each in module(*given)])
        # ONNX Runtime gives uint64 under a second name of NumPy's, which torch does not take.
        return [from_bits(each.astype(each.dtype.name), each.dtype.name) for each in outputs]

    return call
