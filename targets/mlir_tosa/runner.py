"""Asks an `mlir-opt` for the verdict of its `tosa-validate` pass, many cases to a process."""

import os
import re
import shutil
import subprocess
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from importlib import metadata
from itertools import accumulate

from opconform.targets.mlir_tosa.calls import bundled_program, call, flags, has_crashed
from opconform.targets.outcomes import Crashed, Decision, Outcome, Unsupported
from opconform.targets.runner import Runner, UnavailableError

_SPLIT = "// -----\n"
_EMPTY = "func.func @main() {\n  return\n}\n"
_ERROR = re.compile(r"^(?:<stdin>:(\d+):\d+: |.*?: )?error: (.*)", re.MULTILINE)
_NO_OP = re.compile(r"unregistered operation '(tosa\.\w+)'")
_LAST_WORDS = re.compile(r"Assertion .*|LLVM ERROR: .*|UNREACHABLE .*")
_START_SECONDS = 60


class MlirTosaRunner(Runner):
    decides = True

    def __init__(self, options: Mapping[str, str]) -> None:
        self.name = options.get("path") or "tosa-opt"
        self.found: dict[str, str] = {}
        self.program = self._on_path(self.name) if options.get("path") else self._bundled()
        self.command = [self.program, "--split-input-file", "--mlir-disable-threading", *flags(options["level"])]
        try:
            self._check_pass()
            llvm = re.search(r"LLVM version (\S+)", call([self.program, "--version"], "", _START_SECONDS).stdout)
        except OSError as error:
            raise UnavailableError(f"{self.name} does not start ({error.strerror}); give an mlir-opt") from error
        except subprocess.TimeoutExpired as error:
            raise UnavailableError(f"{self.name} gave no answer in {_START_SECONDS} s; give an mlir-opt") from error
        self.found["llvm"] = llvm[1] if llvm else "unknown"

    def _on_path(self, path: str) -> str:
        if program := shutil.which(path):
            return program
        cause = "is not an executable file" if os.path.exists(path) else "was not found"
        raise UnavailableError(f"{path} {cause}; give the path of an mlir-opt, or its name on PATH")

    def _bundled(self) -> str:
        try:
            package = metadata.distribution("tosa-tools")
        except metadata.PackageNotFoundError:
            raise UnavailableError("tosa-tools is not installed; use mlir-tosa==VERSION or mlir-tosa@PATH") from None
        self.found["tosa-tools"] = package.version
        if program := bundled_program():
            return program
        raise UnavailableError(f"tosa-tools {package.version} has no tosa-opt; use a later release or mlir-tosa@PATH")

    def _check_pass(self) -> None:
        done = call(self.command, _EMPTY, _START_SECONDS)
        if done.returncode or "tosa.target_env" not in done.stdout:
            ending = Crashed.of_process(done.returncode).message
            said = next(iter(done.stderr.strip().splitlines()), f"{ending} and no module")[:200]
            raise UnavailableError(
                f"{self.name} does not run tosa-attach-target and tosa-validate for the 1.1 draft ({said}); "
                "give an mlir-opt from LLVM 22 or later"
            )

    def versions(self) -> dict[str, str]:
        return self.found

    def run(self, payload: str) -> Outcome:
        return self.run_batch([payload])[0]

    def run_batch(self, payloads: Sequence[str]) -> list[Outcome]:
        """A case is accepted if its function comes out again, since some are rejected with no message.

        An empty function goes last. It tells a rejection from a tool that gave up part of the way with the same status.
        """
        chunks = [text.replace("@main(", f"@case{at}(", 1) + _SPLIT for at, text in enumerate(payloads)]
        done = call(self.command, "".join(chunks) + _EMPTY)
        if has_crashed(done) or "@main(" not in done.stdout:
            words = _LAST_WORDS.search(done.stderr)
            return self._isolate(payloads, Crashed.of_process(done.returncode, words[0] if words else ""))
        accepted = set(map(int, re.findall(r"@case(\d+)\(", done.stdout)))
        last_lines = list(accumulate(chunk.count("\n") for chunk in chunks))
        reasons: dict[int | None, str] = {}
        for line, message in _ERROR.findall(done.stderr):
            place = 0 if len(payloads) == 1 else bisect_left(last_lines, int(line)) if line else None
            reasons.setdefault(place, message)

        def outcome(at: int) -> Outcome:
            if at in accepted:
                return Decision(True)
            if at not in reasons and None in reasons:  # A message with no line may be this case's.
                return self.run(payloads[at])
            if missing := _NO_OP.match(reasons.get(at, "")):
                return Unsupported(f"this build has no {missing[1]}", said=reasons[at])
            return Decision(False, reasons.get(at, ""))

        return [outcome(at) for at in range(len(payloads))]

    def _isolate(self, payloads: Sequence[str], crash: Crashed) -> list[Outcome]:
        if len(payloads) == 1:
            return [crash]
        half = len(payloads) // 2
        outcomes = self.run_batch(payloads[:half]) + self.run_batch(payloads[half:])
        if not any(isinstance(outcome, Crashed) for outcome in outcomes):
            outcomes[-1] = crash  # It takes cases from both halves, and the harness finds out which.
        return outcomes
