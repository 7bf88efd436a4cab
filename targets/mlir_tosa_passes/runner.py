"""Puts cases through an `mlir-opt`'s passes, many to a process, and evaluates what comes out."""

import re
import shutil
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opconform.cases.model import Tensor
from opconform.targets.mlir_tosa.calls import call, has_crashed
from opconform.targets.mlir_tosa_passes.calls import CANONICALIZE, FOLD, SPLIT, first_error, rewrite
from opconform.targets.mlir_tosa_passes.evaluator import evaluate
from opconform.targets.outcomes import Crashed, Outcome, Refused, Unsupported
from opconform.targets.runner import Refusal, Runner, UnavailableError, as_outcome

_USUAL_PROGRAMS = ("mlir-opt-22", "mlir-opt")
_CURE = "install Debian's package mlir-22-tools, or give an mlir-opt from LLVM 22 or later as @PATH"


class Payload(NamedTuple):
    module: str
    arguments: Sequence[Tensor]
    passes: tuple[str, ...]


class PassesRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        names = [options["path"]] if "path" in options else _USUAL_PROGRAMS
        if not (program := next(filter(None, map(shutil.which, names)), None)):
            raise UnavailableError(f"there is no program {' or '.join(names)}; {_CURE}")
        self.program, self.learnt = program, {"program": program}
        if (done := rewrite(program, [*CANONICALIZE, *FOLD], ["module {}"])).returncode or not done.stdout:
            said = next(iter(done.stderr.splitlines()), "it printed nothing")[:200]
            raise UnavailableError(f"{program} does not run the passes ({said}); {_CURE}")

    def versions(self) -> dict[str, str]:
        llvm = re.search(r"LLVM version (\S+)", call([self.program, "--version"]).stdout)
        return {"llvm": llvm[1] if llvm else "unknown"}

    def run(self, payload: Payload) -> Outcome:
        done = rewrite(self.program, payload.passes, [payload.module])
        if has_crashed(done):
            return Crashed.of_process(done.returncode, first_error(done))
        return Refused(first_error(done)) if done.returncode else _evaluated(done.stdout, payload)

    def run_batch(self, payloads: Sequence[Payload]) -> list[Outcome]:
        """A case that does not come out again, or shares a process with a crash, is run alone."""
        if len({each.passes for each in payloads}) > 1:
            return super().run_batch(payloads)
        done = rewrite(self.program, payloads[0].passes, [each.module for each in payloads])
        if has_crashed(done):
            raise Refusal(Crashed.of_process(done.returncode, first_error(done)).message)
        pairs = zip(done.stdout.split(SPLIT), payloads, strict=True)
        return [_evaluated(text, payload) if text.strip() else self.run(payload) for text, payload in pairs]


def _evaluated(function: str, payload: Payload) -> Outcome:
    try:
        return as_outcome(evaluate(function, [tensor.array() for tensor in payload.arguments]))
    except NotImplementedError as error:
        return Unsupported(str(error))
    except (ValueError, IndexError) as error:
        return Refused(f"what the passes leave cannot be evaluated: {error}")
