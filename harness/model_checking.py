"""Tries the nodes of a user's model on one target."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opconform.cases.files import Fixture, fixture_text, parse_fixture, store
from opconform.cases.model import MAX_ELEMENTS, Case, Extents
from opconform.harness.findings.evidence import finding_of, printable
from opconform.harness.findings.finding import Finding, slug
from opconform.harness.findings.identity import Bug
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Status
from opconform.harness.planning.onnx_files import Survey
from opconform.harness.replay import Stored, elements_of, settle
from opconform.harness.results.nodes import Fate, ModelResult, NodeResult, Tried
from opconform.harness.results.record import ReplayResult, TargetInfo
from opconform.harness.triage import Triage
from opconform.oracles.evaluate import expect
from opconform.oracles.limits.model import Answer
from opconform.targets.onnx.importing.program import Step
from opconform.targets.onnx.importing.walking import Visit
from opconform.targets.outcomes import Decision, Refused

_AT_ONCE = 250
_HELD_ELEMENTS = MAX_ELEMENTS // 8


class _Wanted(NamedTuple):
    visit: Visit
    """The first of those that are alike."""
    stored: Stored


def _key(visit: Visit) -> tuple[int, bool]:
    return id(visit.case), visit.varies


def check_model(survey: Survey, triage: Triage, info: TargetInfo, out: Path) -> ModelResult:
    """Runs each distinct case once, and writes a fixture into `out` for each that fails."""
    reached: dict[Step, list[tuple[str, Visit]]] = defaultdict(list)
    distinct: dict[tuple[int, bool], _Wanted] = {}
    for sizes, visits in survey.visits.items():
        for visit in visits:
            reached[visit.step].append((sizes, visit))
            if visit.case and _key(visit) not in distinct:
                name = f"{visit.step.name} of {survey.path.name}{sizes and ', at '}{sizes}"
                distinct[_key(visit)] = _Wanted(visit, Stored(printable(name), Fixture(visit.case)))
    tried, errors = {}, dict[str, str]()
    for wanted, trial in _trials(triage.tester, list(distinct.values())):
        tried[_key(wanted.visit)], error = _judged(triage, wanted, trial, out)
        if error:
            errors.setdefault(trial.verdict.reason, error)

    def result(step: Step) -> NodeResult:
        tries: dict[str, dict[Tried, None]] = defaultdict(dict)
        for sizes, visit in reached[step]:
            tries[sizes][tried[_key(visit)] if visit.case else _unchecked(visit.why)] = None
        if not tries:
            why = "these sizes do not reach it" if survey.visits else "the model is not valid at any of the sizes"
            return NodeResult(step.name, step.op_type, {"": [_unchecked(why)]})
        varies, folds = any(each.varies for _, each in reached[step]), all(each.folds for _, each in reached[step])
        return NodeResult(step.name, step.op_type, {key: list(each) for key, each in tries.items()}, varies, folds)

    return ModelResult(info, list(map(result, survey.ours)), list(errors.values()))


def _unchecked(why: str) -> Tried:
    return Tried(Fate.UNCHECKED, (why,))


def _trials(tester: Tester, cases: Sequence[_Wanted]) -> Iterator[tuple[_Wanted, Trial]]:
    """A few at a time, since each holds its values."""
    ready, elements = [], 0
    for number, wanted in enumerate(cases, 1):
        ready.append((wanted, trial := _prepared(tester, wanted.stored.fixture.case)))
        elements += elements_of(trial)
        if number == len(cases) or len(ready) == _AT_ONCE or elements > _HELD_ELEMENTS:
            list(tester.run([trial for _, trial in ready]))
            yield from ready
            ready, elements = [], 0


def _prepared(tester: Tester, case: Case) -> Trial:
    """A node that the target's dialect does not allow is not run: a refusal would pass it."""
    if lacking := [op for op in case.ops if not tester.is_offered(op)]:
        return tester.expect(case, values=False).skip(f"the target does not list the op {lacking[0]}")
    trial = tester.prepare(case, MAX_ELEMENTS)
    if rule := trial.expectation.rule:
        if profile := tester.target.profile:  # An importer would rewrite the node, but not into one within a limit.
            trial.ruling = profile.rule_on(expect(case, values=False).facts)
        return trial.skip(f"in the {tester.scope.dialect} dialect it breaks {rule.name}: {rule.text}")
    return trial


def _judged(triage: Triage, wanted: _Wanted, trial: Trial, out: Path) -> tuple[Tried, str]:
    """With the text of an error of our own, if there was one."""
    stored = wanted.stored
    if trial.verdict.failures and wanted.visit.varies and _passes_if_dynamic(triage.tester, trial.case):
        return _unchecked("it fails only with static extents, and in the model they depend on the inputs' values"), ""
    replayed = settle(triage, stored, trial, shrinking=False, strict=False)
    signature = _signature(trial)
    if replayed.bugs:
        findings = tuple(_kept(triage.tester, stored, trial, bug, out) for bug in replayed.bugs)
        return Tried(Fate.FAILS, (), signature, findings), ""
    if replayed.error:
        return _unchecked("opconform failed on it"), replayed.error
    if not trial.verdict.failures and (limits := _limits_broken(trial)):
        return Tried(Fate.FALLS_BACK, limits, signature), ""
    is_delegated = isinstance(trial.outcome, Decision) and trial.verdict.status is Status.UNSPECIFIED
    if replayed.row.result is ReplayResult.PASSED or is_delegated:
        return Tried(Fate.PASSES, (), signature), ""
    return _unchecked(replayed.row.detail), ""


def _passes_if_dynamic(tester: Tester, case: Case) -> bool:
    dynamic = replace(case, presentation=replace(case.presentation, extents=Extents.DYNAMIC))
    return tester.check(dynamic).verdict.status is Status.PASSED


def _signature(trial: Trial) -> str:
    node = trial.expectation.facts[0]
    types = trial.expectation.known_types()
    results = ", ".join(str(types[name]) for name in trial.case.outputs if name in types)
    return " -> ".join(filter(None, (", ".join(map(str, node.operands)), results)))


def _limits_broken(trial: Trial) -> tuple[str, ...]:
    """Why the target does not take the node, if a limit is why."""
    outcome, ruling = trial.outcome, trial.ruling
    is_rejected = not outcome.accepted if isinstance(outcome, Decision) else isinstance(outcome, Refused)
    if ruling and (ruling.answer is Answer.REJECT or (is_rejected and ruling.answer is Answer.EITHER)):
        return tuple(dict.fromkeys(f"{each.name}: {each}" for each in ruling.rules))
    if isinstance(outcome, Decision) and is_rejected:
        return (f"no limit on record: {outcome.reason or 'it gave no reason'}",)
    return ()


def _kept(tester: Tester, stored: Stored, trial: Trial, bug: Bug, out: Path) -> Finding:
    """A known bug's finding shows the entry's own case, and the user needs the node's."""
    shown = trial if bug.finding.known else bug.trial
    failures = shown.verdict.failures
    failure = next((each for each in failures if each.difference is bug.finding.difference), failures[0])
    finding, text = finding_of(tester, shown, failure, known=bug.finding.known, intermittent=bug.finding.intermittent)
    text = fixture_text(replace(parse_fixture(text, stored.name), note=stored.name))
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    name = f"findings/{slug(tester.target.spec.identity)}-{slug(stored.name)}-{digest}.json"
    store(out / name, text)
    return replace(finding, fixture=name)
