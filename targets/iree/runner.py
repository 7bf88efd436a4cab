"""Runs a model in IREE."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.hooks.running.runner import Payload, RunRunner
from opconform.targets.iree.calls import CompilerDied, call, run_onnx, side_by_side
from opconform.targets.outcomes import Crashed, Outcome
from opconform.targets.runner import Ended, Refusal, refusals

_LAST_WORDS = re.compile(r"Assertion .*|LLVM ERROR: .*|UNREACHABLE .*")
_FIRST_ERROR = re.compile(r"error: (.*)")


@contextmanager
def _guard() -> Iterator[None]:
    try:
        with refusals():
            yield
    except CompilerDied as died:
        code, said = died.args
        words = _LAST_WORDS.search(said)
        raise Ended(Crashed.of_process(code, f"in iree-compile {words[0] if words else ''}".strip())) from None
    except Refusal as refusal:
        # What follows the first error is a dump of the whole program.
        if first := _FIRST_ERROR.search(str(refusal)):
            raise Refusal(first[1]) from refusal
        raise


class IreeRunner(RunRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(Hook(self._run, versions_of("iree-base-compiler", "iree-base-runtime", "onnx"), _guard))
        self._of_batch: dict[bytes, Any] = {}

    def _run(self, model: bytes, feeds: Mapping[str, Any]) -> list[Any]:
        return call(self._of_batch[model], model, feeds) if self._of_batch else run_onnx(model, feeds)

    def run_batch(self, payloads: Sequence[Any]) -> list[Outcome]:
        """Two thirds of the time for one small model go to the compiler's start and to linking."""
        try:
            if all(isinstance(each, Payload) for each in payloads):
                models = [each.model for each in payloads]
                with _guard():
                    self._of_batch = dict(zip(models, side_by_side(models), strict=True))
            return super().run_batch(payloads)
        finally:
            self._of_batch = {}
