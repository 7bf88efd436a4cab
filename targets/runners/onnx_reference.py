"""Runs a model in ONNX's reference evaluator."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import onnx.reference.ops  # Loaded here, once, and not by the first case of each worker.
from onnx.reference import ReferenceEvaluator

from opconform.cases.model import Tensor
from opconform.targets.runner import Runner, refusals


class ReferenceRunner(Runner):
    def versions(self) -> dict[str, str]:
        return {"onnx": onnx.__version__}

    def run(self, payload: tuple[bytes, Mapping[str, Tensor]]) -> Sequence[Any]:
        model = onnx.load_from_string(payload[0])
        feeds = {name: tensor.array().copy() for name, tensor in payload[1].items()}
        with refusals():
            return list(ReferenceEvaluator(model).run(None, feeds))
