"""Gives a model to a transform, and runs what comes back."""

from collections.abc import Sequence
from typing import Any

import onnx
import onnx.reference.ops  # Loaded here, once, and not by the first case of each worker.

from opconform.targets.hooks.runner import HookRunner
from opconform.targets.hooks.running.calls import typed
from opconform.targets.hooks.transforming.calls import BrokenModel, WrongType, outputs_after
from opconform.targets.hooks.transforming.payload import Payload
from opconform.targets.onnx.executors import CannotJudge, execute, ort
from opconform.targets.outcomes import Misstated, Outcome, Refused, Unsupported
from opconform.targets.runner import refusals


class TransformRunner(HookRunner):
    def versions(self) -> dict[str, str]:
        return super().versions() | {each.__name__: each.__version__ for each in (onnx, ort) if each}

    def run(self, payload: Payload) -> Outcome | Sequence[Any]:
        original = onnx.load_from_string(payload.model)
        feeds = typed(payload.feeds.arrays(), payload.feeds.bfloat16)
        if payload.is_control:
            with refusals():
                return execute(original, feeds)
        transformed = self.once(payload.key, lambda: self._transformed(payload.model))
        try:
            return outputs_after(original, transformed, feeds, payload.types, payload.shapes)
        except CannotJudge as error:
            return Unsupported(str(error))
        except WrongType as error:
            return Misstated(str(error), error.in_shape)
        except (BrokenModel, RuntimeError) as error:  # The latter is of the original, which the control then shows.
            return Refused(str(error))

    def _transformed(self, content: bytes) -> Any:
        model = onnx.load_from_string(content)
        with self.hook.guard():
            transformed = self.hook.function(model)
        if not isinstance(transformed, onnx.ModelProto):
            raise self.misuse("an onnx.ModelProto", transformed)
        return transformed
