"""Takes each failure to a known failure, to one more case of a finding that we have, or to a new finding.

It runs whatever cases that takes. Whether two failures are the same bug is for `findings.identity` to say.
"""

import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import TypeVar

from opconform.cases.model import MAX_ELEMENTS, Case
from opconform.cases.ops import GRAPH
from opconform.harness.findings.evidence import finding_of
from opconform.harness.findings.finding import Finding, Known
from opconform.harness.findings.identity import Bug, BugIndex, fits_many_bugs, is_vague
from opconform.harness.findings.investigation import Conclusion, confirm, shrink
from opconform.harness.findings.neighbours import nearest_outside
from opconform.harness.findings.sharing import shrunk_once
from opconform.harness.findings.shrinking import graph
from opconform.harness.findings.shrinking.details import with_plain_data
from opconform.harness.judging.tester import SEARCH_ELEMENTS, Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure, Kind
from opconform.harness.known.entries import KnownFailure
from opconform.harness.known.matching import Matcher
from opconform.harness.results.events import Emit, Event, Sighting
from opconform.harness.results.record import Notice

_WAYS_OUT = 4
"""How many cases just outside an entry's region are run, for one case inside it."""
_MOST_OVERLAPS = 3
"""How many entries' causes are taken out of one case."""

_Left = tuple[KnownFailure, ...]
"""The entries whose causes have been taken out of the case at hand."""
T = TypeVar("T")
_Inquiry = Generator[Sequence[Trial], None, list[T]]
"""Yields the trials that must have run before it can go on, and returns what it found."""


class Triage:
    def __init__(self, tester: Tester, known: Sequence[KnownFailure], emit: Emit, shared: Path | None = None) -> None:
        """`shared` is a folder in which the run's workers leave the cases that they have shrunk."""
        self.tester, self.emit, self._shared = tester, emit, shared
        tester.batches.suspicions = self._suspicions
        self.matcher = Matcher(tester, known)
        self.sample = 2 if tester.adapter.slow else 16
        """How many of the failures that an entry absorbs, in one op and with one symptom, are all checked."""
        self.deadline = inf
        """When shrinking must stop."""
        self.bugs = BugIndex(tester.target.spec.identity)
        self._known: dict[int, Bug] = {}
        self._absorbed: Counter[tuple[int, str]] = Counter()
        self._repeats: dict[str, Counter[str]] = defaultdict(Counter)

    def take(self, trials: Sequence[Trial], searched: str) -> list[list[Bug]]:
        """Accounts for failed trials of a search, and gives the bugs of each: none if it was not the target's doing."""
        keys = list(map(self._kind_in_series, trials))
        firsts: dict[Hashable, Trial] = {}
        for key, trial in zip(keys, trials, strict=True):
            firsts.setdefault(key, trial)
        of_first = dict(zip(firsts, self._together([self._bugs_of(each, ()) for each in firsts.values()]), strict=True))
        found = [of_first[key] for key in keys]
        for bugs in found:
            self.count(bugs, searched)
        return found

    def _kind_in_series(self, trial: Trial) -> Hashable:
        """Calls on one model that fail alike are looked into once. Any other trial is a kind of its own.

        A vague symptom fits many bugs, so calls that have one are alike only on the same boundaries.
        """
        if trial.series is None:
            return id(trial)
        failures = trial.verdict.failures
        traits = trial.traits if any(map(is_vague, failures)) else None
        return trial.series, traits, *((each.symptom, id(self.matcher.match(trial, each))) for each in failures)

    def _together(self, inquiries: Sequence[_Inquiry[T]]) -> list[list[T]]:
        """Takes all inquiries a step at a time, so that the cases which they ask for can share batches."""
        found: list[list[T]] = [[] for _ in inquiries]
        unfinished = dict(enumerate(inquiries))
        while unfinished:
            asked: list[Trial] = []
            for at, inquiry in list(unfinished.items()):
                try:
                    asked += next(inquiry)
                except StopIteration as finished:
                    found[at] = finished.value
                    del unfinished[at]
            list(self.tester.run(asked))
        return found

    def _suspicions(self, trial: Trial) -> Iterator[Hashable]:
        kinds = (Kind.CRASH,) if self.tester.adapter.batches_refusals else (Kind.CRASH, Kind.REFUSED)
        first, *others = trial.case.nodes
        yield from ((id(known), GRAPH if others else first.op) for known in self.matcher.foreseen(trial, *kinds))
        yield from self.bugs.foreseen(trial, *kinds)

    def count(self, bugs: Sequence[Bug], searched: str) -> None:
        for bug in dict.fromkeys(bugs):
            self._repeats[bug.token][searched] += 1

    def flush(self) -> dict[str, dict[str, int]]:
        """The counts since the last time."""
        repeats, self._repeats = self._repeats, defaultdict(Counter)
        return {token: dict(counts) for token, counts in repeats.items()}

    def is_familiar(self, trial: Trial, failure: Failure) -> bool:
        """Whether the failure looks like one that is on record. This runs nothing."""
        if any(self.matcher.candidates(trial, failure, loosely=True)) or len(trial.case.nodes) > 1:
            return True
        return self.bugs.has_symptom(trial, failure)

    def known_bug(self, known: KnownFailure, trial: Trial, failure: Failure) -> Bug:
        """The entry's finding, shown by its own fixture, so that it is small and has the same id in every run."""
        if id(known) not in self._known:
            proof, entry = self.matcher.proof(known), known.entry
            if proof.failure:
                trial, failure = proof.trial, proof.failure
            about = Known(entry.name, entry.reason, entry.link, known.is_shipped)
            finding, text = finding_of(self.tester, trial, failure, known=about, intermittent=entry.intermittent)
            finding = replace(finding, severity=entry.severity or finding.severity)
            self._known[id(known)] = self._announce(trial, finding, text)
        return self._known[id(known)]

    def stale_notice(self, known: KnownFailure) -> Notice | None:
        why = self.matcher.proof(known).stale
        return Notice(self.tester.target.spec.typed, known.entry.name, f"{why}; in {known.file.name}") if why else None

    def failing_parts(self, trial: Trial, most: int = SEARCH_ELEMENTS) -> list[Trial]:
        """The parts of a graph that fail by themselves, in order."""
        (parts,) = self._together([self._failing_parts(trial, most)])
        return parts

    def _failing_parts(self, trial: Trial, most: int = SEARCH_ELEMENTS) -> _Inquiry[Trial]:
        """Single nodes. Else one part that shows a known failure."""
        case = trial.case
        nodes = (graph.alone(case, trial.expectation, node) for node in case.nodes)
        singles = [self.tester.prepare(each, most) for each in nodes if each]
        yield singles
        if (failed := _failed(singles)) or not self.matcher.entries:
            return failed
        # A later node may refuse the wrong result of the first few, so their symptom can be any.
        fronts = (replace(case, outputs=node.outputs).pruned() for node in case.nodes)
        shorter = (front for front in fronts if 1 < len(front.nodes) < len(case.nodes))
        if known := (yield from self._known_among(shorter, most)):
            return known[:1]
        inferred = graph.with_inferred_extents(case, trial.expectation, self.tester.scope.extents)
        symptoms = {failure.symptom for failure in trial.verdict.failures}
        known = yield from self._known_among(chain(inferred, graph.with_a_node_folded(case, trial.expectation)), most)
        return [each for each in known if {failure.symptom for failure in each.verdict.failures} == symptoms][:1]

    def _known_among(self, cases: Iterable[Case], most: int) -> _Inquiry[Trial]:
        """Those that show a known failure. Only those that an entry foresees are run."""
        prepared = (self.tester.prepare(case, most) for case in cases)
        covered = [each for each in prepared if self.matcher.foresees(each, *Kind)]
        yield covered
        return [each for each in _failed(covered) if self._is_known(each)]

    def _is_known(self, trial: Trial) -> bool:
        return all(self.matcher.match(trial, failure) for failure in trial.verdict.failures)

    def record(self, found: Conclusion, token: str = "", inherited: str = "", *, stored: bool = False) -> Bug:
        """Announces a finished investigation. `inherited` is the id that the finding had in the baseline."""
        finding, text = finding_of(
            self.tester, found.trial, found.failure, cause=found.cause, intermittent=found.intermittent
        )
        if inherited:
            finding = replace(finding, id=inherited, change="still failing")
        bug = self._announce(found.trial, finding, text, token)
        self.bugs.add(bug, stored=stored)
        return bug

    def _bugs_of(self, trial: Trial, left: _Left) -> _Inquiry[Bug]:
        if not self._is_known(trial) and (singles := self._calls_failing_alone(trial)):
            return (yield from self._bugs_of_each(singles, left))
        bugs = []
        for failure in trial.verdict.failures:
            if known := self.matcher.match(trial, failure):
                bugs.append(self.known_bug(known, trial, failure))
                if self._is_sampled(known, trial, failure, left):
                    bugs += yield from self._hidden_behind(known, trial, left)
            elif _can_be_split(trial):
                return bugs + (yield from self._bugs_of_graph(trial, failure, left))
            else:
                bugs += yield from self._unknown_bugs(trial, failure, left)
        return bugs

    def _calls_failing_alone(self, trial: Trial) -> list[Trial]:
        """A sequence is at fault only if each of its calls is right by itself."""
        calls = trial.case.calls() if trial.case.earlier_calls else ()
        return [single for call in calls if (single := self.tester.check(call, fresh=True)).verdict.failures]

    def _bugs_of_each(self, trials: Sequence[Trial], left: _Left) -> _Inquiry[Bug]:
        bugs = []
        for trial in trials:
            bugs += yield from self._bugs_of(trial, left)
        return bugs

    def _is_sampled(self, known: KnownFailure, trial: Trial, failure: Failure, left: _Left) -> bool:
        """The first few of each op and symptom, then ever fewer. A case that moved on to another entry always is."""
        if left:
            return len(left) < _MOST_OVERLAPS
        key = id(known), self.bugs.symptom(trial, failure)
        self._absorbed[key] += 1
        count = self._absorbed[key]
        first = 1 if failure.kind is Kind.HANG else self.sample
        is_power_of_two = count.bit_count() == 1
        return self.sample > 0 and (count <= first or is_power_of_two)

    def _hidden_behind(self, known: KnownFailure, trial: Trial, left: _Left) -> _Inquiry[Bug]:
        """Takes the entry's cause out of a case that it absorbs. What still fails is another bug."""
        if not trial.case.stands_alone:
            alone = self.tester.prepare(trial.case.calls()[-1], MAX_ELEMENTS)
            yield [alone]
            is_alike = any(map(known.entry.has_symptom, alone.verdict.failures))
            return (yield from self._hidden_behind(known, alone, left)) if is_alike else []
        left = (*left, known)

        def is_covered(near: Trial) -> bool:
            return any(each.entry.covers(near.case, near.expectation) for each in left)

        nearest = nearest_outside(self.tester, trial, is_covered, _WAYS_OUT)
        outside = (self.tester.prepare_like(trial, case) for case in nearest)
        tried = list(islice((each for each in outside if each.payloads), _WAYS_OUT))
        yield tried
        still_failing = [each for each in tried if any(map(known.entry.has_symptom, each.verdict.failures))]
        bugs = yield from self._bugs_of_each(still_failing, left)
        return [bug for bug in bugs if not bug.finding.known]

    def _bugs_of_graph(self, trial: Trial, failure: Failure, left: _Left) -> _Inquiry[Bug]:
        """A part that fails alone is that part's bug. The graph is at fault only if it still fails without it."""
        if not fits_many_bugs(failure) and (bug := self.bugs.find(trial, failure)):
            return [bug]
        parts = yield from self._failing_parts(trial)
        bugs = yield from self._bugs_of_each(parts, left)
        if not bugs:
            return (yield from self._unknown_bugs(trial, failure, left))
        rest = graph.without(trial.case, trial.expectation, [node.output for part in parts for node in part.case.nodes])
        if rest and len(rest.nodes) > 1:
            remainder = self.tester.prepare(rest, MAX_ELEMENTS)
            yield [remainder]
            bugs += yield from self._bugs_of(remainder, left)
        return bugs

    def _unknown_bugs(self, trial: Trial, failure: Failure, left: _Left) -> _Inquiry[Bug]:
        if bug := self.bugs.find(trial, failure):
            return [bug]
        if plain := self._wrong_on_plain_data(trial, failure):
            return (yield from self._bugs_of(plain, left))
        if bug := self.bugs.overflow(trial, failure):
            return [bug]
        return (yield from self._investigate(trial, failure, left))

    def _wrong_on_plain_data(self, trial: Trial, failure: Failure) -> Trial | None:
        """An element from the wrong place may happen to look like a lost sign or a lost NaN."""
        if failure.kind is not Kind.WRONG_VALUE or is_vague(failure):
            return None
        plain = self.tester.check(replace(with_plain_data(trial.case), preceded_by=()))
        is_wrong = any(each.kind is Kind.WRONG_VALUE and is_vague(each) for each in plain.verdict.failures)
        return plain if is_wrong else None

    def _investigate(self, trial: Trial, failure: Failure, left: _Left) -> _Inquiry[Bug]:
        began = time.monotonic()
        # It reaches the disk first, since the run may be killed while it is confirmed and shrunk.
        first = self._announce(trial, *finding_of(self.tester, trial, failure))
        found = confirm(self.tester, trial, failure)
        if found is None:
            self._retract(first)
            return []
        if found.failure.symptom != failure.symptom:
            return [self._with_other_symptom(first, found)]
        if not found.intermittent:
            found = self._shrink(found)
        # The node at fault may have been unsupported alone until shrinking changed its dtype.
        parts = self.failing_parts(found.trial) if _can_be_split(found.trial) else []
        if bugs := (yield from self._bugs_of_each(parts, left)):
            self._retract(first)
            return bugs
        bug = self.record(found, first.token)
        self.bugs.add_origin(bug, trial, failure, found.trial.case, time.monotonic() - began)
        return [bug]

    def _with_other_symptom(self, first: Bug, found: Conclusion) -> Bug:
        """The fresh worker failed in another way. Reads of stray memory do that."""
        trial, failure = found.trial, found.failure
        known = self.matcher.match(trial, failure)
        bug = self.known_bug(known, trial, failure) if known else self.bugs.find(trial, failure)
        if bug:
            self._retract(first)
            return bug
        bug = self.record(self._shrink(found), first.token)
        self.bugs.add_symptom(bug, first.finding.symptom)
        return bug

    def _shrink(self, found: Conclusion) -> Conclusion:
        by_itself = partial(shrink, self.tester, self.matcher.match, deadline=self.deadline)
        return shrunk_once(self._shared, self.tester, found, by_itself) if self._shared else by_itself(found)

    def _announce(self, trial: Trial, finding: Finding, text: str, token: str = "") -> Bug:
        bug = Bug(token or uuid.uuid4().hex, finding, trial)
        self.emit(Event(sightings=(Sighting(bug.token, finding, text),)))
        return bug

    def _retract(self, bug: Bug) -> None:
        self.emit(Event(sightings=(Sighting(bug.token, None),)))


def _failed(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.verdict.failures]


def _can_be_split(trial: Trial) -> bool:
    """Whether it is a graph that needs no earlier case to fail."""
    return len(trial.case.nodes) > 1 and trial.case.stands_alone
