"""The search that the claims about one op share, and the part of it that each claim is given."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from math import inf

import pytest

from opconform.cases.model import Case
from opconform.cases.ops import GRAPH
from opconform.cases.scope import Chunk
from opconform.harness.findings.evidence import printable
from opconform.harness.findings.identity import Bug
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Status
from opconform.harness.results.events import Event
from opconform.harness.results.record import Cell, ClaimCount
from opconform.harness.search import Search
from opconform.strategies.catalogue import witness
from opconform.strategies.stream import Stream
from opconform.suites.claims import OnTarget, xfail
from opconform.suites.streams import stream_for
from opconform.suites.subjects import Side, Subject, answering_for, features_of

_ACCEPTED_NEIGHBOURS = 10
"""A refusal proves nothing of a target that refuses everything, so some valid cases run beside any claim."""


@dataclass
class Clock:
    """Shares what is left of a budget among one worker's searches."""

    deadline: float | None
    searches_left: int = 0

    def next_slice(self) -> float:
        """When the search that starts now should end."""
        if self.deadline is None:
            return inf
        now, self.searches_left = time.time(), self.searches_left - 1
        return now + (self.deadline - now) / (max(self.searches_left, 0) + 1)


@dataclass
class Tally:
    """How the cases of one subject, on one side, fared."""

    passed: int = 0
    bugs: dict[Bug, None] = field(default_factory=dict)
    """Those that it answers for."""
    unproven: Counter[str] = field(default_factory=Counter)
    """Why the other cases did not pass."""


@dataclass(eq=False)
class SharedSearch(OnTarget):
    """It runs when the first of its claims asks."""

    op: str
    lane: int
    lanes: int
    clock: Clock
    subjects: list[Subject] = field(default_factory=list)
    """Of all its claims, so that a claim's result does not depend on which others are selected."""
    selected: list[Subject] = field(default_factory=list)
    has_run: bool = False
    obstacle: str = "its search ended in an error"
    """Why none of its claims can pass; empty if they can."""
    _tallies: dict[tuple[Subject, Side], Tally] = field(default_factory=lambda: defaultdict(Tally))
    _accepted: int = 0
    _neighbours: int = 0

    def __str__(self) -> str:
        return f"{self.target.spec.typed}-{self.op}" + (f"-{self.lane + 1}of{self.lanes}" if self.lanes > 1 else "")

    def tally(self, subject: Subject, side: Side) -> Tally:
        if not self.has_run:
            self.has_run = True
            self._run()
        return self._tallies[subject, side]

    def _run(self) -> None:
        request = self.plan.request
        with self.triage() as triage:
            tester = triage.tester
            examples = request.examples or (None if request.budget else tester.adapter.examples_of(self.op))
            if self.op not in tester.ops or self.op in self.target.lacks:
                self._lacks_op(examples)
                return
            until = self.clock.next_slice()
            stream = stream_for(tester, self.op, self.plan.seed, request.focus, self.target.lacks)
            if stream.focus and not witness(self.op, stream.focus.narrowed(stream.scope), stream.focus):
                self.obstacle = f"no case of {self.op} has {stream.focus}"
                return
            dtypes = tuple(map(str, dict.fromkeys(stream.scope.dtypes)))
            self.pool.emit(Event(cells=(Cell(self.target.spec.typed, self.op, dtypes=dtypes),)))
            if self.plan.deadline:  # Shrinking may borrow from later searches.
                triage.deadline = until + (self.plan.deadline - until) / 3
            wanted = self._is_selected if len(self.selected) < len(self.subjects) else None
            search = Search(triage, self.op, fail_fast=request.fail_fast, wanted=wanted, watch=self._count)
            search.run(self._chunks(stream, examples), until)
        self.obstacle = "" if self._accepted else "it took no valid case"
        if search.errors:
            pytest.fail(next(iter(search.errors.values())), pytrace=False)

    def _is_selected(self, trial: Trial) -> bool:
        features = features_of(trial)
        if any(each.covers(features) for each in self.selected):
            return True
        if features.side is not Side.VALID or any(Side.VALID in each.sides for each in self.selected):
            return False
        self._neighbours += bool(trial.payloads)
        return self._neighbours <= _ACCEPTED_NEIGHBOURS

    def _count(self, trials: Sequence[Trial], bugs: Sequence[Bug]) -> None:
        telling = frozenset().union(*(subject.keys for subject in self.subjects))
        outcomes = Counter(
            (features_of(each).within(telling), each.verdict.status, each.verdict.reason) for each in trials
        )
        for (features, status, reason), number in outcomes.items():
            passed = status in (Status.PASSED, Status.UNSPECIFIED)
            self._accepted += passed and features.side is Side.VALID
            for subject in self.subjects:
                if subject.covers(features):
                    tally = self._tallies[subject, features.side]
                    if passed:
                        tally.passed += number
                    elif len(tally.unproven) < 10:
                        tally.unproven[_unproven(status, reason)] += number
        for bug in bugs:
            side, subjects = answering_for(bug, self.subjects)
            for subject in subjects:
                self._tallies[subject, side].bugs[bug] = None

    def _lacks_op(self, examples: int | None) -> None:
        self.obstacle = reason = f"it has no {self.op}" if self.op != GRAPH else "it has too few ops for graphs"
        if self.lane == 0:
            share = sum(map(self.plan.is_mine, range(min(examples, 10**6)))) if examples else 1
            cell = Cell(self.target.spec.typed, self.op, unsupported=share, reasons={reason: share} if share else {})
            self.pool.emit(Event(cells=(cell,)))

    def _chunks(self, stream: Stream, examples: int | None) -> Iterator[Chunk]:
        """This lane's share of this shard's share. Shards split the chunks, or the cases if chunks are too few."""
        size, shards = stream.picks, (self.plan.request.shard or (1, 1))[1]
        numbers = count() if examples is None else range(-(-examples // size))
        by_case = examples is not None and examples < size * shards
        offset = self.target.number + self.target.ops.index(self.op)
        mine = (number for number in numbers if by_case or self.plan.is_mine(number + offset))
        for turn, number in enumerate(mine):
            if turn % self.lanes == self.lane:
                picked, spare = stream.with_spare(number, size if examples is None else examples - number * size)
                if by_case:
                    first = number * size + offset
                    picked, spare = (self._of_this_shard(cases, first) for cases in (picked, spare))
                yield Chunk(picked, spare)

    def _of_this_shard(self, cases: Sequence[Case], first: int) -> list[Case]:
        return [case for at, case in enumerate(cases, first) if self.plan.is_mine(at)]


def _unproven(status: Status, reason: str) -> str:
    match status:
        case Status.FAILED:
            return "failed on a bug that another claim has"
        case Status.ERROR:
            return "an error of our own"
    return f"{status.value}: {reason[:200]}"


@dataclass(eq=False)
class Cases:
    """One claim's cases. It fails on a new bug once each side is asserted; `conclude` then skips what is unproven."""

    search: SharedSearch
    subject: Subject
    text: str
    _asserted: dict[Side, Tally] = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.search)

    def are_right(self) -> None:
        """The valid ones are accepted, and give the oracle's result."""
        self._assert(Side.VALID)

    def are_refused(self) -> None:
        """The invalid ones get an error, and no result."""
        self._assert(Side.INVALID)

    def are_rejected_beyond_the_limit(self) -> None:
        """And for that reason, where the target gives one."""
        self._assert(Side.BEYOND)

    def do_no_harm(self) -> None:
        """No crash, no hang, and no result that every reading of the specification rules out."""
        self._assert(Side.OPEN)

    def _assert(self, side: Side) -> None:
        search = self.search
        self._asserted[side] = search.tally(self.subject, side)
        if len(self._asserted) < len(self.subject.sides):
            return
        doubt = printable(self._doubt())
        passed = 0 if doubt else sum(each.passed for each in self._asserted.values())
        counted = ClaimCount(search.target.spec.typed, search.op, self.text, passed, doubt)
        search.pool.emit(Event(claims=(counted,), broken={bug.token: counted.name for bug in self._bugs()}))
        search.fail_on_new(bug.finding for bug in self._bugs())

    def _bugs(self) -> list[Bug]:
        return [bug for tally in self._asserted.values() for bug in tally.bugs]

    def _doubt(self) -> str:
        """Why the claim was not shown to hold; empty if it was."""
        for side, tally in self._asserted.items():
            if not tally.passed and tally.unproven:
                return f"no such {side.value} passed: {'; '.join(dict(tally.unproven.most_common(3)))}"
            if not tally.passed:
                return self.search.obstacle or f"no such {side.value} was generated"
        return self.search.obstacle

    def conclude(self) -> None:
        assert self._asserted.keys() == set(self.subject.sides), (
            "a claim asserts each side of its subject, and no other"
        )
        if known := next((bug.finding.known for bug in self._bugs()), None):
            xfail(f"{known.name}: {known.reason}")
        if doubt := self._doubt():
            pytest.skip(doubt)
