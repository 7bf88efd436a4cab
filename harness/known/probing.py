"""Asks the real target where a bug shows, so that its known failure describes that region and no more."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from opconform.cases.dtypes import ALL_DTYPES, DType
from opconform.cases.model import Case
from opconform.harness.findings.identity import fits_many_bugs, marks
from opconform.harness.findings.marks import Marks
from opconform.harness.findings.neighbours import nearest_outside, retyped
from opconform.harness.findings.shrinking import graph
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure, Kind, Status
from opconform.harness.known.entries import Entry
from opconform.harness.known.matching import hang_timeout
from opconform.harness.known.regions import Sample, conditions

_SECONDS = 120.0
_FIRST = {False: 1500, True: 100}
"""How many generated cases run whatever they are like, on a quick target and on a slow one."""
_TRIES = {False: 30, True: 3}
"""How many more run for each dtype or rank that has not failed yet."""
_AT_ONCE = 25


class Probe:
    """Runs cases that meet an entry's bare condition, and sorts them by whether they show its symptom."""

    def __init__(self, tester: Tester, entry: Entry, fixture: Trial, failure: Failure, cause: Marks) -> None:
        self.tester, self.entry, self.fixture, self.failure = tester, entry, fixture, failure
        self.failed: list[Sample] = []
        self.passed: list[Sample] = []
        # A symptom that fits many bugs is this bug only beside its cause, as in a run.
        needs = cause if fits_many_bugs(failure) else Marks()
        self._needs = replace(needs, dtypes=frozenset())
        self._dtype_matters = bool(needs.dtypes)
        self._dtypes: Collection[DType] = ALL_DTYPES
        """Those in which a failure can be this bug."""
        self._shown: dict[bool, list[Trial]] = defaultdict(list)
        """A few failures with the cause, and a few without. Each group gets a condition of its own."""
        self._tries: Counter[object] = Counter()
        self._deadline = time.time() + _SECONDS
        own = self._sample(fixture)
        self._cause = cause.traits & own.traits if own else cause.traits
        self._sort(fixture)

    def run(self, generated: Iterable[Case], focused: Iterable[Case]) -> None:
        """The `focused` cases have the cause, so they reach the corners of the region that a long night would."""
        tester, fixture, slow = self.tester, self.fixture, self.tester.adapter.slow
        self._try([self._retyped(fixture, dtype) for dtype in ALL_DTYPES])
        if self._dtype_matters:
            self._dtypes = {each.choice("dtype") for each in self.failed}
        self._try(nearest_outside(tester, fixture, lambda each: marks(each) == marks(fixture)))
        eligible = self._eligible(generated)
        self._try(trial.case for trial, _ in islice(eligible, _FIRST[slow]))
        self._try(trial.case for trial, _ in islice(self._eligible(focused), _FIRST[slow] // 3))
        self._try(trial.case for trial, sample in eligible if self._may_extend(sample))
        self.complete()

    def take(self, trial: Trial) -> bool:
        """Counts a failure that was met elsewhere, if it is this bug."""
        sample = self._sample(trial)
        is_alike = (len(trial.case.nodes) > 1) == (len(self.fixture.case.nodes) > 1) and not trial.case.preceded_by
        if not (is_alike and sample and self._has_dtype(sample) and self._shows(trial)):
            return False
        self._sort(trial)
        return True

    def complete(self) -> None:
        """Tries failures again in the dtypes that their group has not shown, which may be by chance."""
        self._deadline = max(self._deadline, time.time() + _SECONDS / 4)
        for has_cause, shown in list(self._shown.items()):
            seen = {each.choice("dtype") for each in self.failed if (self._cause <= each.traits) is has_cause}
            some = shown[: _TRIES[self.tester.adapter.slow]]
            for dtype in (each for each in ALL_DTYPES if each in self._dtypes and each not in seen):
                self._try([self._retyped(each, dtype) for each in some])

    def conditions(self) -> list[dict[str, Any]]:
        return conditions(self.failed, self.passed, self._cause)

    def _retyped(self, trial: Trial, dtype: DType) -> Case:
        """With its earlier calls, since what they leave behind is mostly kept by dtype."""
        calls = (self.tester.expect(call, values=False) for call in trial.case.earlier_calls)
        earlier = tuple(retyped(call.case, call.expectation, dtype) for call in calls)
        return replace(retyped(trial.case, trial.expectation, dtype), earlier_calls=earlier)

    def _eligible(self, cases: Iterable[Case]) -> Iterator[tuple[Trial, Sample]]:
        for case in cases:
            if time.time() > self._deadline:
                return
            for trial in self._like_the_fixture(case):
                if (sample := self._sample(trial)) and self._has_dtype(sample):
                    yield trial, sample

    def _has_dtype(self, sample: Sample) -> bool:
        return not self._dtype_matters or sample.choice("dtype") in self._dtypes

    def _shows(self, trial: Trial) -> bool:
        return any(map(self.entry.has_symptom, trial.verdict.failures))

    def _like_the_fixture(self, case: Case) -> Iterator[Trial]:
        """The case, or its nodes one by one if the bug needs no graph."""
        whole = self.tester.expect(case, values=False)
        if len(case.nodes) == 1 or len(self.fixture.case.nodes) > 1:
            yield whole
            return
        nodes = (node for node in case.nodes if node.op in self.fixture.case.ops)
        for single in filter(None, (graph.alone(case, whole.expectation, node) for node in nodes)):
            yield self.tester.expect(single, values=False)

    def _sample(self, trial: Trial) -> Sample | None:
        """None for a case that could not show this bug."""
        case, expectation = trial.case, trial.expectation
        if self.failure.kind is Kind.MISSING_ERROR and expectation.rule is not self.fixture.expectation.rule:
            return None
        (when,) = self.entry.when
        facts = next(iter(when.met_by(case, expectation.facts)), None)
        return Sample.of(case, facts) if facts and self._needs <= marks(trial) else None

    def _may_extend(self, sample: Sample) -> bool:
        places = {sample.rank, sample.choice("dtype")}
        unseen = [place for place in places if self._tries[place] < _TRIES[self.tester.adapter.slow]]
        self._tries.update(unseen)
        return bool(unseen)

    def _try(self, cases: Iterable[Case]) -> None:
        timeout = hang_timeout(self.tester) if self.failure.kind is Kind.HANG else None
        left = iter(cases)
        while time.time() < self._deadline and (some := list(islice(left, _AT_ONCE))):
            trials: Sequence[Trial] = [self.tester.prepare(case) for case in some]
            for trial in list(self.tester.run(trials, timeout=timeout, until=self._deadline)):
                self._sort(trial)

    def _sort(self, trial: Trial) -> None:
        if not (sample := self._sample(trial)):
            return
        if self._shows(trial):
            self.failed.append(sample)
            if len(shown := self._shown[self._cause <= sample.traits]) < _TRIES[False]:
                shown.append(trial)
            self._tries.update(dict.fromkeys((sample.rank, sample.choice("dtype")), _TRIES[False]))
        elif trial.verdict.status is Status.PASSED:
            self.passed.append(sample)
