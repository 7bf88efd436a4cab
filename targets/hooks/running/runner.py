"""Gives a model and its feeds to a runtime."""

from collections.abc import Hashable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from opconform.targets.hooks.runner import Hook, HookRunner
from opconform.targets.hooks.running.calls import listed, typed
from opconform.targets.onnx.feeds import Feeds
from opconform.targets.runner import UnsupportedError, as_array

# Imported here, where it is not on the clock of the first bfloat16 case.
HAS_BFLOAT16 = bool(find_spec("ml_dtypes") and import_module("ml_dtypes"))


class Payload(NamedTuple):
    model: bytes
    feeds: Feeds
    key: Hashable
    """The calls of a sequence that agree on this share what is prepared."""
    has_bfloat16: bool


class RunRunner(HookRunner):
    def run(self, payload: Payload) -> Sequence[Any]:
        if payload.has_bfloat16 and not HAS_BFLOAT16:
            raise UnsupportedError("bfloat16 needs ml_dtypes in the module's environment")
        outputs = self.outputs(payload, typed(payload.feeds.arrays(), payload.feeds.bfloat16))
        if outputs is None or isinstance(outputs, Mapping):
            raise self.misuse("a list with an array for each of the graph's outputs", outputs)
        return list(map(as_array, listed(outputs)))

    def outputs(self, payload: Payload, feeds: dict[str, Any]) -> Any:
        with self.hook.guard():
            return self.hook.function(payload.model, feeds)


class PrepareRunner(RunRunner):
    def __init__(self, hook: Hook) -> None:
        super().__init__(hook)
        self.load = import_module("onnx").load_from_string

    def outputs(self, payload: Payload, feeds: dict[str, Any]) -> Any:
        model = self.load(payload.model)
        with self.hook.guard():
            prepared = self.once(payload.key, lambda: self.hook.function(model))
        if not callable(getattr(prepared, "run", None)):
            raise self.misuse("an object with a method run(inputs)", prepared)
        with self.hook.guard():
            return prepared.run(list(feeds.values()))
