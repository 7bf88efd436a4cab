"""The endless, repeatable sequence of cases that a run draws on, in chunks.

A chunk depends on nothing but the run's seed, the op, the target's scope, the focus and its own number. So it is the
unit of budgets, shards and workers, and memory stays flat, which it does not in one long Hypothesis run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import combinations, islice, product
from math import inf
from sys import maxsize
from zlib import crc32

from opconform.cases.arguments import Element
from opconform.cases.focus import NO_FOCUS, Focus
from opconform.cases.model import Case, Dialect
from opconform.cases.ops import GRAPH, OPS
from opconform.cases.scope import Chunk, Scope
from opconform.cases.traits import case_traits
from opconform.oracles.evaluate import expect
from opconform.oracles.limits.model import Profile
from opconform.strategies.catalogue import is_in_focus, random_case
from opconform.strategies.choices import Choices, tape_of
from opconform.strategies.draws import drawn
from opconform.strategies.dressing import misdeclared
from opconform.strategies.limits import limit_case, wrapping_case
from opconform.strategies.production import production_case
from opconform.strategies.sequences import after_other_calls
from opconform.strategies.series import series_from
from opconform.strategies.sweeps import swept_case
from opconform.strategies.tosa_errors import error_case

POOL = 250
_DRAWN_EVERY = 10
"""Hypothesis draws one chunk in so many, from the first on. A tape makes the others, several times as fast."""
_PRODUCTION_EVERY = 10
_SEQUENCE_EVERY = 3
"""In rounds of five cases, which makes 5 of production size in a chunk, and about 17 sequences."""
_CROWDED, _CROWD = "crowded", 12
"""A compiler pays for each input, so a case with more than that is dear to all of them."""
_FOREIGN, _SEQUENCE = "foreign dtype", "sequence"
_DEAR_EVERY, _MOST_DEAR = 60, 2

_Features = tuple[set[object], set[object]]
"""What a case has, and the pairs of that."""


@dataclass(frozen=True)
class Stream:
    op: str
    seed: int
    scope: Scope
    profile: Profile | None = None
    decides: bool = False
    """Whether the target only gives decisions, so that most cases should stand at a limit."""
    picks: int = POOL
    """How many cases a chunk has at most. Unless that is `POOL`, they are the most different of so many, and series."""
    focus: Focus = NO_FOCUS
    dear: frozenset[str] = frozenset()
    """Traits that only one of those picks in `_DEAR_EVERY` may have, each, and at most `_MOST_DEAR` in a chunk."""
    series_after: int = 0
    """After each so many of those picks comes a series, if that is not 0."""

    def chunk(self, number: int, most: int = maxsize) -> Sequence[Case]:
        """Its first `most` cases."""
        return self.with_spare(number, most).picked

    def with_spare(self, number: int, most: int = maxsize) -> Chunk:
        key, scope = f"{self.seed} {self.op} {number}", self.focus.narrowed(self.scope)
        size = min(most, POOL) if self.picks == POOL else POOL

        def make(at: int, choose: Choices) -> Case:
            return self._case(number * POOL + at, choose)

        if number % _DRAWN_EVERY == 0:
            pool = drawn(key, size, make, scope, self.focus)
        else:
            tape = tape_of(key, scope, self.focus)
            pool = [make(at, tape) for at in range(size)]
        if self.picks == POOL:
            return Chunk(pool)
        features = [_features(case, self) for case in pool]
        order = _most_different(features, _rations(self, number))
        unusual = {*self.dear, _SEQUENCE, _CROWDED, _FOREIGN}
        ordinary = [case for case, (singles, _) in zip(pool, features, strict=True) if unusual.isdisjoint(singles)]
        cases = self._with_series((pool[at] for at in order), ordinary, tape_of(f"{key} series", scope))
        picked = list(islice(cases, min(most, self.picks)))
        taken = set(map(id, picked))
        return Chunk(picked, [case for case in pool if id(case) not in taken])

    def _with_series(self, picks: Iterator[Case], ordinary: Sequence[Case], choose: Choices) -> Iterator[Case]:
        if not self.series_after or self.focus or not self.scope.sequences:
            yield from picks
            return
        left = iter(ordinary)
        while some := list(islice(picks, self.series_after)):
            yield from some
            yield from series_from(choose, left)

    def _case(self, number: int, choose: Choices) -> Case:
        """Of every five, one is swept while the sweep lasts, and one or three stand at a limit if there are any."""
        round_, turn = divmod(number, 5)
        at_limits = 3 if self.decides else 1
        case = None
        if turn == 0:
            case = swept_case(self.op, self.seed, round_, choose)
        elif self.profile and turn <= at_limits:
            case = limit_case(self.op, round_ * at_limits + turn - 1, choose, self.profile)
        elif turn == 2 and round_ % _PRODUCTION_EVERY == 1 and not self.decides:
            case = production_case(self.op, choose)
        elif turn == 3 and round_ % _SEQUENCE_EVERY == 1 and self.scope.sequences and not self.focus.traits:
            case = after_other_calls(choose, random_case(self.op, choose, only_valid=True))
        elif turn == 4 and round_ % 3 == 0 and self._checks_declared_types:
            case = misdeclared(choose, random_case(self.op, choose))
        elif turn == 4 and round_ % 3 == 1 and self.profile and self.decides:
            case = wrapping_case(self.op, choose, self.profile)
        elif turn == 4 and round_ % 3 == 2 and self._checks_tosa_errors:
            case = error_case(self.op, round_ // 3, choose)
        return case if case and is_in_focus(case, choose) else random_case(self.op, choose)

    @property
    def _checks_declared_types(self) -> bool:
        """TOSA asks this check of every op, and the usual share of invalid cases is too thin to find one missing."""
        return self._checks_tosa_errors and self.op != GRAPH

    @property
    def _checks_tosa_errors(self) -> bool:
        return self.scope.dialect is Dialect.TOSA and self.scope.declared and self.scope.invalid


def _most_different(features: Sequence[_Features], allowed: dict[object, int]) -> Iterator[int]:
    """Greedily, where the cases stand that add the most features and pairs of them to those before them."""
    dear = frozenset(allowed)
    seen: set[object] = set()
    # A case's gain only falls, so the best one is that whose gain, brought up to date, still tops the heap.
    heap = [(-inf, at) for at in range(len(features))]
    while heap:
        earlier, at = heappop(heap)
        singles, pairs = features[at]
        if not all(allowed[each] for each in dear & singles):
            continue
        if (gain := -12 * len(singles - seen) - len(pairs - seen)) > earlier:
            heappush(heap, (gain, at))
            continue
        yield at
        seen |= singles | pairs
        for each in dear & singles:
            allowed[each] -= 1


def _rations(stream: Stream, number: int) -> dict[object, int]:
    """How many picks of a chunk may be dear in each way. Less than one is spread over the chunks, by seed and op."""
    if stream.focus:
        return {}
    rations: dict[object, int] = {}
    for way in (*stream.dear, _CROWDED, _FOREIGN):
        before = crc32(f"{stream.seed} {stream.op} {way}".encode()) + number * stream.picks
        rations[way] = min((before + stream.picks) // _DEAR_EVERY - before // _DEAR_EVERY, _MOST_DEAR)
    return rations


def _features(case: Case, stream: Stream) -> _Features:
    expectation = expect(case, stream.scope.dialect, values=False)
    last = expectation.facts[-1]
    if last.data and last.data.dtype not in stream.scope.dtypes and not stream.decides:
        return {_FOREIGN}, set()
    sequence = {_SEQUENCE} if case.earlier_calls else set()
    if expectation.rule:
        return {expectation.rule.name, *sequence}, set()
    traits = sorted(case_traits(case, expectation.facts))
    makers = {facts.node.output: facts for facts in expectation.facts}
    edges = [(makers[name], node.op) for node in case.nodes for name in node.operands() if name in makers]
    elements = (repr(node.args.get(key)) for node in case.nodes for key in OPS[node.op].keys(Element))
    written = [*case.presentation.forms, f"opset {case.presentation.opset}", *elements]
    singles: set[object] = {*traits, *written, last.rank, last.data and last.data.dtype, last.mode}
    if len(case.inputs) > _CROWD:
        singles.add(_CROWDED)
    for maker, reader in edges:
        assert maker.result is not None
        kind = "scalar" if not maker.result.shape else "empty" if not maker.result.size else ""
        singles |= {(maker.node.op, kind, "feeds"), (reader, kind, "reads")}
    if stream.profile and (ruling := stream.profile.rule_on(expectation.facts)):
        singles |= {(ruling.answer, rule.name) for rule in ruling.rules}
    forms = product(case.presentation.forms, traits) if not edges else ()
    return singles, {*combinations(traits, 2), *forms, *((maker.node.op, reader) for maker, reader in edges)}
