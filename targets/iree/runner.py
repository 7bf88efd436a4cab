"""Runs a model in IREE."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.hooks.running.runner import RunRunner
from opconform.targets.iree.calls import CompilerDied, run_onnx
from opconform.targets.outcomes import Crashed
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
        super().__init__(Hook(run_onnx, versions_of("iree-base-compiler", "iree-base-runtime", "onnx"), _guard))
