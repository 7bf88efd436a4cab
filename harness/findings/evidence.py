"""Turns a failed trial into a finding and its case file."""

from dataclasses import replace

import numpy as np

from opconform.cases.describe import describe
from opconform.cases.files import Fixture, fixture_text
from opconform.cases.model import Tensor
from opconform.cases.values import as_text
from opconform.harness.findings.finding import Comparison, Finding, Known
from opconform.harness.findings.identity import symptom_id
from opconform.harness.findings.marks import Marks
from opconform.harness.judging.severity import severity_of
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure
from opconform.oracles.limits.model import Answer
from opconform.oracles.rules import Stance
from opconform.targets.outcomes import Crashed, Decision, Foreign, Hung, Outputs, Refused

_LISTED = 48
_LONGEST_MESSAGE = 2000


def printable(text: str) -> str:
    """Without the lone surrogates that JSON and files cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def finding_of(
    tester: Tester,
    trial: Trial,
    failure: Failure,
    *,
    cause: Marks | None = None,
    known: Known | None = None,
    intermittent: bool = False,
) -> tuple[Finding, str]:
    """The finding, which has no fixture name yet, and the text of its case file."""
    spec, case = tester.target.spec, trial.case
    symptom = symptom_id(spec.identity, case, failure)
    comparison = _comparison(trial, failure)
    finding = Finding(
        id=symptom,
        target=spec.typed,
        ops=case.ops,
        kind=failure.kind,
        status="known" if known else "new",
        message=printable(failure.message[:_LONGEST_MESSAGE]),
        fixture="",
        symptom=symptom,
        cause=cause,
        count=0,
        rule=failure.rule,
        case=tuple(describe(case)),
        size=sum(1000 + min(tensor.size, 2**40) + tensor.rank for tensor in case.inputs.values())
        + 10_000 * len(case.nodes),
        comparison=comparison,
        log=trial.log,
        intermittent=intermittent,
        known=known,
        severity=severity_of(failure, trial.traits),
        difference=failure.difference,
    )
    record = {
        "symptom": symptom,
        "kind": failure.kind,
        "severity": finding.severity,
        "detail": printable(failure.detail),
        "message": finding.message,
        "rule": failure.rule,
        "cause": None if cause is None else cause.spelled(),
        "expected": " ".join([comparison.expected, *_listing(comparison.expected_values, comparison.start)]),
        "actual": " ".join([comparison.actual, *_listing(comparison.actual_values, comparison.start)]),
        "first_difference": comparison.first,
        "intermittent": intermittent,
        "log": trial.log,
        "versions": dict(tester.versions),
    }
    kept = {key: value for key, value in record.items() if value or value == ()}
    return finding, fixture_text(Fixture(case, "", spec.identity, tester.target.stored_options, kept))


def _listing(values: tuple[str, ...], start: int) -> list[str]:
    return [f"[{'..., ' * bool(start)}{', '.join(values)}]"] if values else []


def _comparison(trial: Trial, failure: Failure) -> Comparison:
    case, expectation, outcome = trial.case, trial.expectation, trial.outcome
    name = failure.output or case.outputs[0]
    start = 0
    if failure.positions is not None:
        start = max(int(failure.positions[0]) // 8 * 8 - 8, 0) if failure.positions[0] >= _LISTED else 0
    want = got = None
    if expectation.rule:
        expected = (
            "a refusal"
            if expectation.stance is Stance.REFUSE
            else str(expectation.agreement or "any result or a refusal")
        )
    elif trial.ruling and (
        trial.ruling.answer is Answer.REJECT or name not in expectation.values or isinstance(outcome, Decision)
    ):
        expected = {Answer.ACCEPT: "accepted", Answer.REJECT: "rejected"}.get(trial.ruling.answer, "a decision")
    else:
        want = Tensor.of(expectation.values[name]) if name in expectation.values else None
        expected = str(want or "a result")
    match outcome:
        case Outputs(tensors):
            got = dict(zip(case.outputs, tensors, strict=False)).get(name)
            actual = str(got or "no output")
        case Decision(accepted):
            actual = "accepted" if accepted else "rejected"
        case Foreign(description):
            actual = printable(description)
        case _:
            actual = {Refused: "a refusal", Crashed: "a crash", Hung: "no answer"}[type(outcome)]
    shape = (want or got or Tensor.of(0)).shape
    comparison = Comparison(
        expected, actual, _values(want, start), _values(got, start), start, shape[-1] if shape else 1
    )
    if failure.positions is None:
        return comparison
    at, count = int(failure.positions[0]), len(failure.positions)
    index = [int(each) for each in np.unravel_index(at, shape)] if shape else []
    first = (
        f"{name}{index} is {comparison.actual_values[at - start]}, not {comparison.expected_values[at - start]}"
        f" ({count:,} of {want.size if want else 0:,} differ)"
    )
    wrong = tuple(int(each) - start for each in failure.positions[:_LISTED] if each < start + _LISTED)
    return replace(comparison, wrong=wrong, first=first)


def _values(tensor: Tensor | None, start: int) -> tuple[str, ...]:
    if tensor is None:
        return ()
    flat = np.frombuffer(tensor.to_bytes(), tensor.dtype.storage)
    return tuple(as_text(flat[start : start + _LISTED], tensor.dtype))
