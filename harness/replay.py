"""Runs stored cases: regressions, the fixtures of known failures, and the findings of a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from opconform.cases.errors import InputError
from opconform.cases.files import Fixture
from opconform.cases.model import MAX_ELEMENTS
from opconform.harness.findings.evidence import printable
from opconform.harness.findings.finding import Finding
from opconform.harness.findings.identity import Bug, stored_cause
from opconform.harness.findings.investigation import Conclusion, confirm, shrink
from opconform.harness.findings.shrinking import graph
from opconform.harness.findings.stored import StoredFinding
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure, Kind, Status, Verdict
from opconform.harness.known.entries import KnownFailure
from opconform.harness.results.events import Event, Sighting
from opconform.harness.results.record import FixedEntry, Replay, ReplayResult
from opconform.harness.triage import Triage

_INTERMITTENT_TRIES = 20
_AT_ONCE = 100


@dataclass(frozen=True)
class Stored:
    name: str
    fixture: Fixture


@dataclass(frozen=True)
class Replayed:
    row: Replay
    bugs: Sequence[Bug] = ()
    error: str = ""


def replay(
    triage: Triage, stored: Sequence[Stored], *, shrinking: bool = False, strict: bool = False
) -> list[Replayed]:
    """With `strict`, a fixture that its own target cannot run any more is a failure, and not unsupported."""
    tester = triage.tester
    done = []
    for start in range(0, len(stored), _AT_ONCE):
        ready, errors, elements = [], [], 0
        for each in stored[start : start + _AT_ONCE]:
            try:
                trial = tester.prepare(each.fixture.case, MAX_ELEMENTS, strict=True)
            except InputError as error:
                errors.append(f"{each.name}: {error}")
                continue
            if not trial.case.stands_alone or (elements := elements + elements_of(trial)) > MAX_ELEMENTS:
                done.append(settle(triage, each, tester.rerun(trial, fresh=True), shrinking=shrinking, strict=strict))
            else:
                ready.append((each, trial))
        list(tester.run([trial for _, trial in ready], alone=True))
        done += [settle(triage, each, trial, shrinking=shrinking, strict=strict) for each, trial in ready]
        triage.emit(Event(errors=tuple(errors)))
    errors = [each.error for each in done if each.error]
    triage.emit(Event(replays=tuple(each.row for each in done), repeats=triage.flush(), errors=tuple(errors)))
    return done


def elements_of(trial: Trial) -> int:
    return sum(array.size for array in trial.expectation.values.values())


def settle(triage: Triage, stored: Stored, trial: Trial, *, shrinking: bool, strict: bool) -> Replayed:
    """Takes a trial that has run to its known failures and confirmed bugs."""
    spec = triage.tester.target.spec
    trial = _persist(triage, stored.fixture, trial)
    bugs = _bugs(triage, stored.fixture, trial, shrinking=shrinking)
    triage.count(bugs, "")
    verdict = _last_word(triage, trial, bugs)
    result: ReplayResult | Kind = ReplayResult[verdict.status.name]
    detail = verdict.reason
    if verdict.failures:
        result, detail = verdict.failures[0].kind, verdict.failures[0].message[:2000]
    elif strict and verdict.status is Status.UNSUPPORTED and stored.fixture.target == spec.identity:
        result = ReplayResult.CANNOT_RUN
    names = [bug.finding.known.name if bug.finding.known else "" for bug in bugs]
    return Replayed(
        Replay(printable(stored.name), spec.typed, result, printable(detail), names[0] if names and all(names) else ""),
        bugs,
        printable(triage.tester.error_text(trial, stored.name)) if verdict.status is Status.ERROR else "",
    )


def _last_word(triage: Triage, trial: Trial, bugs: Sequence[Bug]) -> Verdict:
    """A failure that was not confirmed is neither a failure nor a pass, until the case has run once more."""
    if bugs or not trial.verdict.failures:
        return trial.verdict
    verdict = triage.tester.rerun(trial, fresh=True, timeout=2 * triage.tester.timeout).verdict
    if verdict.failures:
        return Verdict(Status.INCONCLUSIVE, reason=f"it fails only now and then ({verdict.failures[0].kind})")
    return verdict


def _persist(triage: Triage, fixture: Fixture, trial: Trial) -> Trial:
    """One pass says little about a failure that came and went."""
    for _ in range(_INTERMITTENT_TRIES if StoredFinding.of(fixture).intermittent and trial.payloads else 0):
        if trial.verdict.failures:
            break
        trial = triage.tester.rerun(trial)
    return trial


def _bugs(triage: Triage, fixture: Fixture, trial: Trial, *, shrinking: bool, inherited: str = "") -> list[Bug]:
    bugs = []
    for failure in trial.verdict.failures:
        if known := triage.matcher.match(trial, failure) or _known_part(triage, trial, failure):
            bugs.append(triage.known_bug(known, trial, failure))
            continue
        is_confirmed = triage.bugs.has_symptom(trial, failure) and failure.kind is not Kind.HANG
        if is_confirmed and not shrinking and not inherited:
            found: Conclusion | None = Conclusion(trial, failure)
        else:
            found = confirm(triage.tester, trial, failure)
        if found is None:
            continue
        if known := triage.matcher.match(found.trial, found.failure):  # A fresh worker may fail in another way.
            bugs.append(triage.known_bug(known, found.trial, found.failure))
            continue
        if shrinking and not found.intermittent:
            found = shrink(triage.tester, triage.matcher.match, found, triage.deadline)
        else:
            target = triage.tester.target.spec.identity
            found = replace(found, cause=stored_cause(target, StoredFinding.of(fixture), failure))
        bugs.append(triage.record(found, inherited=inherited, stored=not shrinking))
    return bugs


def _known_part(triage: Triage, trial: Trial, failure: Failure) -> KnownFailure | None:
    """The known failure of a part, if the graph passes once that part is replaced by its right result."""
    case, tester = trial.case, triage.tester
    if len(case.nodes) == 1 or not triage.matcher.entries:
        return None
    blamed: dict[str, KnownFailure] = {}
    for part in triage.failing_parts(trial, MAX_ELEMENTS):
        if known := next(filter(None, (triage.matcher.match(part, each) for each in part.verdict.failures)), None):
            blamed |= {node.output: known for node in part.case.nodes}
    rest = graph.without(case, trial.expectation, blamed) if blamed else None
    return None if rest and tester.check(rest).verdict.failures else next(iter(blamed.values()), None)


def recheck_known(triage: Triage, known: KnownFailure) -> Bug | None:
    """Replays an entry's fixture. An entry that it no longer bears out is reported as stale."""
    if notice := triage.stale_notice(known):
        passed = triage.matcher.proof(known).trial.verdict.status is Status.PASSED
        fixed = (FixedEntry(notice.target, known.entry.name, known.entry.reason),) if passed else ()
        triage.emit(Event(stale=(notice,), fixed_entries=fixed))
        return None
    proof = triage.matcher.proof(known)
    return triage.known_bug(known, proof.trial, proof.failure) if proof.failure else None


def recheck_finding(triage: Triage, earlier: Finding, fixture: Fixture, text: str, *, counted: bool = True) -> Replayed:
    """Replays a finding of the baseline, and reports it as fixed if it passes. One shard has it `counted`."""
    tester, typed = triage.tester, triage.tester.target.spec.typed
    trial = _persist(triage, fixture, tester.check(fixture.case, fresh=not fixture.case.stands_alone))
    bugs = _bugs(triage, fixture, trial, shrinking=False, inherited=earlier.id)
    triage.count(bugs if counted else (), "")
    verdict = _last_word(triage, trial, bugs)
    result = ReplayResult[verdict.status.name]
    row = Replay(f"baseline finding {earlier.id}", typed, result, printable(verdict.reason), earlier=True)
    if verdict.status in (Status.UNSUPPORTED, Status.ERROR):
        row = replace(row, result=ReplayResult.CANNOT_RUN)
    if verdict.status is Status.PASSED:
        fixed = replace(earlier, target=typed, change="fixed", count=0, searched=())
        known = None if earlier.intermittent else earlier.known  # Passes do not show that such a bug has gone.
        entries = (FixedEntry(typed, known.name, known.reason),) if known else ()
        triage.emit(Event(sightings=(Sighting(f"fixed {typed} {earlier.id}", fixed, text),), fixed_entries=entries))
    elif counted and not bugs:
        triage.emit(Event(replays=(row,)))
    triage.emit(Event(repeats=triage.flush(), still_failing=tuple(bug.token for bug in bugs)))
    return Replayed(row, bugs)
