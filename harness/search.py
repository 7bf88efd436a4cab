"""Runs chunks of generated cases on one target. The search goes on after a failure."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from math import inf

from opconform.cases.model import Case
from opconform.cases.scope import Chunk
from opconform.harness.findings.evidence import printable
from opconform.harness.findings.finding import Finding
from opconform.harness.findings.identity import Bug
from opconform.harness.findings.investigation import quick_timeout
from opconform.harness.judging.batches import with_series
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Kind, Status, Verdict
from opconform.harness.known.matching import hang_timeout
from opconform.harness.results.counting import count_cell
from opconform.harness.results.events import Event
from opconform.harness.triage import Triage

_HANGS_TO_SIT_OUT = 8
"""After this many of one hang, cases that would hang in the same way are counted and not run."""
_MOST_SUSPECTS = 4
"""How many of a chunk's screened cases may go through the later stages as well."""


def _joined(chunks: Iterable[Chunk], most: int, *, has_deadline: bool) -> Iterator[Chunk]:
    """Before a deadline, one comes first and the count doubles, so that a short budget is not spent on making cases."""
    left, count = iter(chunks), 1 if has_deadline else most
    while some := list(islice(left, count)):
        count = min(2 * count, most)
        yield Chunk([case for each in some for case in each.picked], [case for each in some for case in each.spare])


class Search:
    def __init__(
        self,
        triage: Triage,
        op: str,
        *,
        fail_fast: bool = False,
        wanted: Callable[[Trial], bool] | None = None,
        watch: Callable[[Sequence[Trial], Sequence[Bug]], None] = lambda trials, bugs: None,
    ) -> None:
        """Cases that are not `wanted` are neither run nor counted. `watch` gets each chunk, and the bugs it showed."""
        self.triage, self.tester, self.op, self.fail_fast = triage, triage.tester, op, fail_fast
        self._wanted, self._watch = wanted, watch
        self._shown: dict[Bug, None] = {}
        self.new: dict[str, Finding] = {}
        self.errors: dict[str, str] = {}
        self._hangs: Counter[str] = Counter()
        self._foresees = any(Kind.HANG in known.entry.kind for known in triage.matcher.entries)

    def run(self, chunks: Iterable[Chunk], until: float = inf) -> None:
        """No case starts after `until`. One that has started is seen to its end, and its failure is confirmed."""
        for picked, spare in _joined(chunks, self.tester.adapter.chunks_at_once, has_deadline=until < inf):
            done: list[Trial] = []
            self._run_chunk(self._prepared(picked), done, until)
            screened = self._screen(spare, done, until) if self.tester.adapter.screens else 0
            self._report(done, screened)
            if time.time() > until or self._must_stop:
                return

    def _prepared(self, cases: Iterable[Case]) -> list[Trial]:
        return with_series(list(filter(self._wanted, map(self.tester.prepare, cases))))

    def _screen(self, cases: Sequence[Case], done: list[Trial], until: float) -> int:
        """Puts the cases through the first stage, runs the suspects in full, and counts the others."""
        if time.time() > until or self._must_stop:
            return 0
        trials = [each for each in self._prepared(case.calls()[-1] for case in cases) if each.payloads]
        quick = [replace(trial, screen_only=True) for trial in trials if not self._hang_name(trial)]
        screened = list(self.tester.run(quick, timeout=hang_timeout(self.tester), until=until))
        self._keep_errors(screened)
        suspects = [trial for trial in screened if self._is_suspect(trial)]
        early = [trial for trial in suspects if trial.is_refused_early]
        most = _MOST_SUSPECTS * self.tester.adapter.chunks_at_once
        late = [trial for trial in suspects if not trial.is_refused_early][:most]
        self._run_chunk([replace(trial, screen_only=False) for trial in (*early, *late)], done, until)
        return len(screened) - len(early) - len(late)

    def _is_suspect(self, screened: Trial) -> bool:
        """Whether the first stage went wrong, in a way that no known failure describes."""
        matcher, verdict = self.triage.matcher, screened.verdict
        described = (matcher.candidates(screened, failure, loosely=True) for failure in verdict.failures)
        return any(all(matcher.proof(known).stale for known in entries) for entries in described)

    @property
    def _must_stop(self) -> bool:
        return self.fail_fast and bool(self.new)

    def _run_chunk(self, waiting: list[Trial], done: list[Trial], until: float) -> None:
        """Failures wait for the end of the chunk, except those that make it dear to go on without looking into them."""
        while waiting and time.time() <= until and not self._must_stop:
            suspects = {id(trial) for trial in waiting if self._may_hang(trial)}
            ordinary = [trial for trial in waiting if id(trial) not in suspects]
            before = len(done)
            if ordinary:
                ran = self.tester.run(ordinary, until=until)
            else:
                ran = self.tester.run(waiting[:1], timeout=self._suspect_timeout(waiting[0]), until=until)
            for trial in ran:
                done.append(trial)
                if trial.verdict.failures and self._is_urgent(trial):
                    break
            ran.close()
            self._account(done[before:])
            finished = {id(trial) for trial in done[before:]}
            waiting = [trial for trial in waiting if id(trial) not in finished]

    def _is_urgent(self, trial: Trial) -> bool:
        """A hang is, since more may follow; and so is the first sight of anything, which must reach the disk."""
        failure = trial.verdict.failures[0]
        return failure.kind is Kind.HANG or (
            self.tester.adapter.batch == 1 and not self.triage.is_familiar(trial, failure)
        )

    def _hang_name(self, trial: Trial) -> str | None:
        if (
            self._foresees
            and (known := self.triage.matcher.foresees(trial, Kind.HANG))
            and not self.triage.matcher.proof(known).stale
        ):
            return known.entry.name
        bug = self.triage.bugs.foresee(trial, Kind.HANG) if self._hangs else None
        return bug.finding.id if bug else None

    def _may_hang(self, trial: Trial) -> bool:
        name = self._hang_name(trial) if trial.payloads else None
        if name and self._hangs[name] >= _HANGS_TO_SIT_OUT:
            trial.skip(f"not run, since cases like it hang ({name})")
        return bool(name and trial.payloads)

    def _suspect_timeout(self, trial: Trial) -> float:
        matcher = self.triage.matcher
        return hang_timeout(self.tester) if matcher.foresees(trial, Kind.HANG) else quick_timeout(self.tester)

    def _keep_errors(self, trials: Sequence[Trial]) -> None:
        for trial in trials:
            if trial.verdict.status is Status.ERROR:
                error = self.tester.error_text(trial, self.op)
                self.errors.setdefault(trial.verdict.reason.strip().splitlines()[-1][:60], error)

    def _account(self, trials: Sequence[Trial]) -> None:
        self._keep_errors(trials)
        failed = [trial for trial in trials if trial.verdict.failures]
        for some in ([trial] for trial in failed) if self.fail_fast else [failed]:
            if self._must_stop:
                return
            for trial, bugs in zip(some, self.triage.take(some, self.op), strict=True):
                self._note(trial, bugs)

    def _note(self, trial: Trial, bugs: Sequence[Bug]) -> None:
        if not bugs:
            trial.verdict = Verdict(Status.INCONCLUSIVE, reason="it was slow or was killed once, and not again")
        for bug in bugs:
            self._shown[bug] = None
            if bug.finding.status == "new":
                self.new[bug.finding.id] = bug.finding
            if trial.verdict.failures[0].kind is Kind.HANG:
                self._hangs[bug.finding.known.name if bug.finding.known else bug.finding.id] += 1

    def _report(self, trials: Sequence[Trial], screened: int) -> None:
        typed = self.tester.target.spec.typed
        cell = count_cell(typed, self.op, trials, delegates=self.tester.adapter.delegates and self.tester.decides)
        errors = [printable(each) for each in self.errors.values()]
        self.triage.emit(
            Event(cells=(replace(cell, screened=screened),), repeats=self.triage.flush(), errors=tuple(errors[:3]))
        )
        self._watch(trials, list(self._shown))
        self._shown.clear()
