"""A failure as a bug report, for a maintainer of the implementation who has never heard of this suite."""

import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from opconform.cases.describe import describe_inputs
from opconform.cases.model import Case, Dialect, Layout
from opconform.cases.traits import case_traits
from opconform.harness.execution.launching import environment_of
from opconform.harness.findings.evidence import finding_of
from opconform.harness.findings.finding import Comparison, Finding
from opconform.harness.judging.compare import Difference
from opconform.harness.judging.severity import Severity
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure, Kind
from opconform.harness.known.entries import Entry
from opconform.harness.planning.relaxation import RELAXATIONS
from opconform.oracles.limits.model import Answer
from opconform.oracles.rules import Stance
from opconform.reports import machine
from opconform.reports.markdown import block, inline, table
from opconform.reports.reproducer import DATA, SCRIPT
from opconform.reports.text import one_line
from opconform.targets.adapter import Description
from opconform.targets.outcomes import Crashed, Decision, Foreign, Hung, Outputs, Refused

CASE, REPORT = "case.json", "report.md"
_LOG_LINES = 25
_SHOWN_CALLS = 5

_SYMPTOMS = {
    Kind.WRONG_VALUE: "returns wrong values",
    Kind.WRONG_SHAPE: "returns the wrong shape",
    Kind.WRONG_DTYPE: "returns the wrong element type",
    Kind.REFUSED: "fails with an error",
    Kind.MISSING_ERROR: "raises no error",
    Kind.CRASH: "crashes",
    Kind.HANG: "hangs",
}
_DIFFERENCES: dict[str, str] = {
    Difference.PRECISION: "loses precision",
    Difference.NON_FINITE: "loses a NaN or an infinity",
    Difference.DENORMAL: "flushes a denormal to zero",
    Difference.SIGNED_ZERO: "returns a zero with the wrong sign",
}
_CIRCUMSTANCES = {
    "empty-input": "an empty tensor",
    "rank-0": "a scalar",
    "rank-5+": "rank 5 or more",
    "large": "a large tensor",
    "extreme-parameter": "an extreme parameter",
    "negative-step": "a negative step",
    "negative-pad": "negative padding",
    "empty-output": "an empty result",
    "negative-index": "a negative index",
    "negative-axis": "a negative axis",
    "symbolic": "dynamic shapes",
    "non-contiguous": "non-contiguous input",
    "shared-buffer": "one buffer given twice",
    "unaligned": "an unaligned buffer",
    "threaded": "several threads",
    "sequence": "an earlier call",
    "constant": "a constant input",
    "broadcast": "broadcasting",
}
"""The traits that a title may name, the most telling first."""
_SEVERITIES = {
    Severity.SILENT_WRONG_RESULT: "silent wrong result. Nothing tells the caller that the result is wrong",
    Severity.CRASH: "crash. The call dies, hangs or damages memory",
    Severity.REFUSAL: "refusal. What is accepted and what is rejected is not as documented",
    Severity.CORNER: "corner case. It takes input that models seldom have",
    Severity.MISSING_VALIDATION: "missing validation. Only invalid input is affected",
    Severity.COSMETIC: "cosmetic. Only the sign of a zero or a denormal differs",
}
_LAYOUTS = {Layout.STRIDED: "every second element of a buffer", Layout.TRANSPOSED: "column-major"}


@dataclass(frozen=True)
class BugReport:
    tester: Tester
    trial: Trial
    description: Description
    known: Entry | None
    files: Collection[str]

    @property
    def failure(self) -> Failure | None:
        """None where the target passed the case when it was exported."""
        return next(iter(self.trial.verdict.failures), None)

    def text(self) -> str:
        finding = finding_of(self.tester, self.trial, self.failure)[0] if self.failure else None
        parts = [f"# {self._title()}", *(self._summary(finding) if finding else ())]
        parts += ["## Model and inputs", *self._case()]
        if finding and finding.comparison:
            parts += ["## Expected and actual", *self._evidence(finding, finding.comparison)]
        parts += ["## What the specification says", *self._specification()]
        parts += ["## Environment", table([["Item", "Value"], *self._environment()])]
        parts += ["## To reproduce", *self._steps()]
        return "\n\n".join(parts) + "\n"

    def _title(self) -> str:
        names = " + ".join(inline(each.name) for each in self.description.operators) or "The model"
        if not self.failure:
            return f"{names}: a case that passed when it was exported"
        return f"{names} {self._symptom(self.failure)} on {self._input()}"

    def _symptom(self, failure: Failure) -> str:
        outcome = self.trial.outcome
        if isinstance(outcome, Outputs) and outcome.flaw and failure.kind is Kind.WRONG_VALUE:
            return f"misbehaves ({_prose(outcome.flaw)})"
        if failure.kind is Kind.WRONG_DECISION:
            beyond = self.trial.ruling and self.trial.ruling.answer is Answer.REJECT
            return "is accepted beyond its limits" if beyond else "is rejected within its limits"
        if failure.kind is Kind.WRONG_VALUE and failure.detail in _DIFFERENCES:
            return _DIFFERENCES[failure.detail]
        return _SYMPTOMS[failure.kind]

    def _input(self) -> str:
        expectation = self.trial.expectation
        if rule := expectation.rule:
            kind = "invalid input" if expectation.stance is Stance.REFUSE else "input with an unspecified result"
            return f'{kind}, against the rule "{_prose(rule.text)}"'
        data = next((facts.data for facts in expectation.facts if facts.data), None)
        valid = f"valid {data.dtype} input" if data else "valid input"
        traits = set(case_traits(self.trial.case, expectation.facts))
        if self.trial.case.preceded_by:
            traits.add("sequence")
        if "empty-input" in traits:
            traits -= {"empty-output"}
        circumstances = [words for trait, words in _CIRCUMSTANCES.items() if trait in traits][:2]
        return f"{valid} with {' and '.join(circumstances)}" if circumstances else valid

    def _summary(self, finding: Finding) -> Iterator[str]:
        package, version = next(iter(self.tester.versions.items()))
        lines = [f"- **Seen in:** {inline(package)} {inline(version)}"]
        if severity := (self.known and self.known.severity) or finding.severity:
            lines.append(f"- **Severity:** {_SEVERITIES[severity]}.")
        if self.known and self.known.link:
            lines.append(f"- **On record upstream:** {_link(self.known.link)}")
        if self.known:
            lines.append(f"- **Notes:** {_prose(self.known.reason)}")
        yield "\n".join(lines)

    def _case(self) -> Iterator[str]:
        case = self.trial.case
        yield block(self.description.model.strip().splitlines())
        if case.inputs:
            if self.tester.decides:
                yield "Inputs, whose values play no part:"
                yield block(f"{name}: {tensor.type}" for name, tensor in case.inputs.items())
            else:
                yield "Inputs, with their elements in row-major order:"
                yield block(describe_inputs(case))
        shown, scope = case.presentation, self.tester.scope
        if shown.layout in _LAYOUTS and shown.layout in scope.layouts:
            yield f"In memory, each input is {_LAYOUTS[shown.layout]}."
        if shown.offset and any(scope.offsets):
            yield f"Each input starts at element {shown.offset} of its buffer, so it is not aligned as a new one is."
        if case.preceded_by:
            yield "It fails only together with other calls in the same process, which the script makes first."
        if case.earlier_calls:
            yield "That call is right by itself. The script makes these first, on the same model or kernel."
        before = (*case.preceded_by, *case.earlier_calls)
        for number, call in enumerate(before if len(before) <= _SHOWN_CALLS else (), 1):
            yield from self._earlier(number, call)

    def _earlier(self, number: int, call: Case) -> Iterator[str]:
        trial = self.tester.expect(call, values=False)
        rule = trial.expectation.rule
        yield f'Call {number} breaks the rule "{_prose(rule.text)}":' if rule else f"Call {number}:"
        job = self.tester.job(trial, in_sequence=call in self.trial.case.earlier_calls)
        if (model := self.tester.adapter.describe(job).model) != self.description.model:
            yield block(model.strip().splitlines())
        yield block(describe_inputs(call))

    def _evidence(self, finding: Finding, shown: Comparison) -> Iterator[str]:
        trial = self.trial
        expected = _with_values(shown.expected, shown.expected_values, shown.start)
        if trial.expectation.stance is Stance.REFUSE:
            expected = "an error"
        elif trial.expectation.rule:
            expected = str(trial.expectation.agreement or "an error or any result")
        match trial.outcome:
            case Refused(message):
                actual = f"an error: {message.strip()[:2000]}"
            case Crashed():
                actual = f"a crash: {finding.message}"
            case Hung(seconds):
                actual = f"no answer within {seconds:.3g} s"
            case Decision(reason=reason) if reason:
                actual = f"{shown.actual}: {reason.strip()[:2000]}"
            case Foreign(description):
                actual = description
            case Outputs(flaw=flaw) if flaw:
                actual = f"{_with_values(shown.actual, shown.actual_values, shown.start)}, and {flaw}"
            case _:
                actual = _with_values(shown.actual, shown.actual_values, shown.start)
        lines = [f"Expected: {expected}", f"Actual:   {actual}"]
        yield block([*lines, f"First difference: {shown.first}"] if shown.first else lines)
        # Python's own account of a fatal signal shows only the frames of this suite.
        if printed := trial.log.partition("Fatal Python error")[0].strip().splitlines():
            if len(printed) > _LOG_LINES:
                printed = [*printed[:10], "...", *printed[10 - _LOG_LINES :]]
            yield "It printed:"
            yield block(line[:300] for line in printed)

    def _specification(self) -> Iterator[str]:
        for each in self.description.operators:
            if each.meaning or each.link:
                yield " ".join(filter(None, [f"{inline(each.name)}:", _prose(each.meaning), _link(each.link)]))
        expectation, ruling = self.trial.expectation, self.trial.ruling
        if rule := expectation.rule:
            source = "Worded after" if self.tester.scope.dialect in (Dialect.TORCH, Dialect.TENSORFLOW) else "Source"
            yield f'This input breaks the rule "{_prose(rule.text)}". {source}: {_prose(rule.source)}.'
            if expectation.stance is Stance.REFUSE:
                yield "So it should be rejected with an error that says so."
            else:
                yield "The result is then unspecified, and an error is fine. A crash or a hang is not."
            return
        for limit in ruling.rules if ruling else ():
            source = ", ".join(filter(None, (limit.source, limit.revision)))
            side = "is just within" if ruling and ruling.answer is Answer.ACCEPT else "is beyond"
            yield f"This input {side} the limit {inline(limit.name)}: {_prose(str(limit))}. Source: {_prose(source)}."
        if ruling and ruling.answer is not Answer.ACCEPT:
            return
        if self.tester.decides:
            yield "The input is valid and within the documented limits, so it should be accepted."
            return
        yield (
            "The input is valid, and the expected result was computed from the specification with NumPy. Elements are "
            "compared by their bits: -0.0 is not 0.0, and any NaN equals any NaN."
        )
        if names := self.tester.target.relaxation.names:
            yield f"Allowed for: {'; '.join(RELAXATIONS[name.partition(':')[0]] for name in names)}."

    def _environment(self) -> Iterator[list[str]]:
        for name, version in self.tester.versions.items():
            yield [inline(name), inline(version)]
        facts = {**self.description.facts, "OS": machine.operating_system(), "Processor": machine.processor()}
        if self.tester.adapter.note:
            facts["Note"] = self.tester.adapter.note
        for name, value in facts.items():
            yield [_prose(name), _prose(value)]

    def _steps(self) -> Iterator[str]:
        environment = environment_of(self.tester.target)
        installs = [shlex.join(["pip", "install", *step]) for step in environment.steps] if environment else []
        yield "Put the attached files in one folder, and run:"
        yield block([*installs, f"python {SCRIPT}"])
        yield "The script exits with a non-zero status while the bug is there, and with 0 once it is fixed."
        purposes = {
            SCRIPT: "the inputs, the call and the check",
            DATA: "the tensors that are too large to list",
            CASE: "the same case for opconform, the test suite that found it; the script does not need it",
        }
        yield "\n".join(
            f"- {inline(name)}: {purposes[name]}" if name in purposes else f"- {inline(name)}" for name in self.files
        )


def _with_values(tensor: str, values: tuple[str, ...], start: int) -> str:
    listed = ["...", *values] if start else values
    return f"{tensor} [{', '.join(listed)}]" if values else tensor


def _prose(text: str) -> str:
    """One line in which code spans stay, and markup, links and mentions are text."""
    parts = re.split(r"(?<!`)(`[^`]+`)(?!`)", one_line(text, 2000))
    parts[::2] = [
        re.sub(r"([\\`*]|<(?=\S)|(?<=\])[(:])", r"\\\1", part).replace("@", "@&#8203;") for part in parts[::2]
    ]
    return "".join(parts)


def _link(address: str) -> str:
    return f"<{address}>" if re.fullmatch(r"https?://[\w./#?&=%+~:-]+", address, re.ASCII) else inline(address)
