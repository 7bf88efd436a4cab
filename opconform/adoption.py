"""Turns one target's findings into known failures, one for each bug, that also hold on other seeds."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from opconform.cases.dtypes import DType
from opconform.cases.files import parse_fixture
from opconform.cases.focus import NO_FOCUS, Focus, focus_of
from opconform.cases.model import Case
from opconform.cases.ops import GRAPH, searchable
from opconform.cases.scope import Chunk
from opconform.cases.traits import TRAITS
from opconform.harness.findings.finding import Finding
from opconform.harness.findings.identity import Bug, consolidate
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Kind
from opconform.harness.known.drafting import Draft, as_entry, joined
from opconform.harness.known.entries import KnownFailure
from opconform.harness.known.probing import Probe
from opconform.harness.results.events import Event
from opconform.harness.search import Search
from opconform.harness.triage import Triage
from opconform.strategies.catalogue import witness
from opconform.strategies.stream import POOL
from opconform.suites.streams import stream_for

_GENERATED = 8000
_GENERATED_FURTHER = 1000
"""For a further place of a bug. One bug may have a place in every op, and its cause is known by then."""
_FOCUSED = 1000
_FOCUSED_CHUNK = 50
"""Small, since a focus that the recipe cannot steer makes each case dear."""
_ROUNDS = 3
_ROUND_SECONDS = 300.0


@dataclass(eq=False)
class Place:
    """One op and symptom in which a bug shows."""

    draft: Draft
    finding: Finding | None = None
    """None for a file that is promoted by itself."""
    probe: Probe | None = None

    @property
    def op(self) -> str:
        nodes = self.draft.fixture.case.nodes
        return nodes[0].op if len(nodes) == 1 and nodes[0].op in searchable() else GRAPH

    @property
    def focus(self) -> Focus:
        """On the cases that have its cause."""
        if not (cause := self.draft.stored.cause):
            return NO_FOCUS
        invalid = ["invalid"] if self.draft.stored.kind is Kind.MISSING_ERROR else []
        return focus_of(cause.dtypes & set(DType), (), [*cause.traits.intersection(TRAITS), *invalid])

    def run_probe(self, tester: Tester, seed: int, count: int = _GENERATED) -> None:
        """With the seed of the finding's run, it meets the cases which that run met."""
        self.probe = self.draft.start_probe(tester)
        if self.probe:
            own = tester.adapter.examples if tester.adapter.slow else 0
            generated = chain(
                _chunks(tester, self.op, seed, own, as_in_a_run=True), _chunks(tester, self.op, seed, count)
            )
            focused = _chunks(tester, self.op, seed, _FOCUSED if self.focus else 0, self.focus)
            self.probe.run(chain.from_iterable(generated), chain.from_iterable(focused))


def _chunks(
    tester: Tester, op: str, seed: int, count: int, focus: Focus = NO_FOCUS, *, as_in_a_run: bool = False
) -> Iterator[Sequence[Case]]:
    """Unless they are wanted as in a run, a slow target too gets every case of a chunk."""
    if not count or op not in tester.ops:
        return
    stream = stream_for(tester, op, seed, focus)
    stream = stream if as_in_a_run else replace(stream, picks=POOL)
    if focus and not witness(op, focus.narrowed(stream.scope), focus):
        return
    size = min(_FOCUSED_CHUNK if focus else POOL, stream.picks)
    for number, done in enumerate(range(0, count, size)):
        yield stream.chunk(number, min(size, count - done))


def bugs_among(places: Sequence[Place]) -> list[list[Place]]:
    """Grouped as a run that met them all would show them, and otherwise in the order given."""
    # What is merged keeps all of its claims, so they can carry the numbers of the places.
    numbered = [replace(each.finding, claims=(str(at),), known=None) for at, each in enumerate(places) if each.finding]
    groups: dict[str, list[int]] = defaultdict(list)
    for finding in consolidate(numbered):
        groups[finding.same_as or finding.id] += map(int, finding.claims)
    alone = [[at] for at, each in enumerate(places) if not each.finding]
    return [[places[at] for at in group] for group in sorted([*map(sorted, groups.values()), *alone])]


def entries_of(bug: Sequence[Place]) -> list[tuple[dict[str, Any], list[Place]]]:
    """One entry, unless its fields cannot hold all of the symptoms. The first of its places gives it its fixture."""
    entries: list[tuple[dict[str, Any], list[Place]]] = []
    for place in sorted(bug, key=lambda each: each.probe is None):
        own = place.draft.entry(place.probe)
        for at, (entry, places) in enumerate(entries):
            if both := joined(entry, own, [each.draft.failure for each in (*places, place)]):
                entries[at] = both, [*places, place]
                break
        else:
            entries.append((own, [place]))
    return entries


class Rehearsal:
    """Searches as later nights will, with the drafted entries in force, and adds what they miss of their own bugs."""

    def __init__(self, tester: Tester, night: Sequence[Place], known: Sequence[KnownFailure]) -> None:
        self._tester, self._night, self._known = tester, night, known
        self.places = list(night)
        self.others: list[Place] = []
        """The findings that are none of the night's bugs. They are not adopted."""
        self._missed: set[str] = set()
        """The ops in which the round met a failure that an entry should have absorbed."""

    def run(self, examples: Mapping[str, int], seed: int) -> Iterator[str]:
        """`examples` has the night's ops, with how many cases each had. It yields lines of progress."""
        ops = set(examples)
        for number in range(1, _ROUNDS + 1):
            self._missed = set()
            searches = [(op, focus) for op in examples if op in ops for focus in self._foci(op)]
            self._search(searches, examples, seed + number)
            further = self._further_places()
            for place in further:
                yield f"Seed {seed + number}: probing one of the bugs in {' + '.join(place.draft.fixture.case.ops)}"
                place.run_probe(self._tester, seed + number, _GENERATED_FURTHER)
                self.others.remove(place)
                self.places.append(place)
                self._missed.add(place.op)
            ops = set(examples) if further else self._missed
            for place in self.places:
                if place.probe and place.op in self._missed:
                    place.probe.complete()
            missed = ", ".join(sorted(self._missed))
            outcome = f"added further cases in {missed}" if missed else "the entries missed nothing"
            yield f"Seed {seed + number}: {outcome}"
            if not missed:
                return

    def _foci(self, op: str) -> list[Focus]:
        """The causes of the op's own findings, and those that have broken more than one op."""
        broken: dict[Focus, set[str]] = defaultdict(set)
        for place in (*self.places, *self.others):
            broken[place.focus].add(place.op)
        foci = (each.focus for each in self.places if each.op == op or len(broken[each.focus]) > 1)
        return list(dict.fromkeys([NO_FOCUS, *foci]))

    def _search(self, searches: Sequence[tuple[str, Focus]], examples: Mapping[str, int], seed: int) -> None:
        texts: dict[str, str] = {}

        def keep_texts(event: Event) -> None:
            texts.update((each.token, each.text) for each in event.sightings)

        tester, met = self._tester, dict[Bug, None]()
        triage = Triage(tester, [*self._drafted(), *self._known], keep_texts)

        def watch(trials: Sequence[Trial], bugs: Sequence[Bug]) -> None:
            met.update(dict.fromkeys(bug for bug in bugs if not bug.finding.known))
            for trial in (each for each in trials if len(each.case.nodes) == 1):
                if not all(triage.matcher.match(trial, failure) for failure in trial.verdict.failures):
                    self._offer(trial)

        end = time.time() + _ROUND_SECONDS
        for at, (op, focus) in enumerate(searches):
            count = min(examples[op], tester.adapter.examples_of(op))
            chunks = _chunks(tester, op, seed, -(-count // 4) if focus else count, focus, as_in_a_run=True)
            until = time.time() + (end - time.time()) / (len(searches) - at)
            Search(triage, op, watch=watch).run(map(Chunk, chunks), until)
        for bug in met:
            if bug.finding.intermittent or not self._offer(bug.trial):
                fixture = parse_fixture(texts[bug.token], bug.finding.id)
                draft = Draft.of(fixture, self._night[0].draft.fields["reason"], Path(bug.finding.id))
                self.others.append(Place(draft, replace(bug.finding, target=self._typed)))

    @property
    def _typed(self) -> str:
        """The target under the name that the night had for it."""
        return next(each.finding.target for each in self._night if each.finding)

    def _drafted(self) -> list[KnownFailure]:
        entries = chain.from_iterable(map(entries_of, bugs_among(self.places)))
        return [KnownFailure(as_entry(entry), places[0].draft.fixture, Path()) for entry, places in entries]

    def _offer(self, trial: Trial) -> bool:
        taker = next((each for each in self.places if each.probe and each.probe.take(trial)), None)
        if taker:
            self._missed.add(taker.op)
        return taker is not None

    def _further_places(self) -> list[Place]:
        """The other findings that are the night's bugs after all, in another op or with another symptom."""
        bugs = [bug for bug in bugs_among([*self.places, *self.others]) if bug[0] in self.places]
        return [place for bug in bugs for place in bug if place in self.others]
