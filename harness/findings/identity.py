"""Decides whether two failures are the same bug. Nothing else does, and `linking` is reached only from here.

Two things tell bugs apart. A *symptom* is how the target failed. A *cause* is the marks that shrinking could not take
from the case. Most symptoms point to one bug. One that fits many is the same bug only beside the same cause.

- While a worker searches, its `BugIndex` tells whether a failure needs looking into.
- `consolidate` makes one finding of each bug, from what any number of workers and shards saw.
- `stored_cause`, `labelled` and `really_fixed` match a run with what an earlier one stored.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from opconform.cases.dtypes import DType
from opconform.cases.model import Case
from opconform.cases.ops import GRAPH
from opconform.harness.findings.finding import Finding, worst_first
from opconform.harness.findings.linking import linked
from opconform.harness.findings.marks import Marks
from opconform.harness.findings.shrinking.reducer import causes_among
from opconform.harness.findings.stored import StoredFinding
from opconform.harness.judging.compare import Difference
from opconform.harness.judging.messages import telling_words
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure, Kind
from opconform.targets.outcomes import Ending

_MOST_INQUIRIES = 16
_INQUIRY_SECONDS = 30.0
"""What one symptom may cost, in shrinking, on the chance that a second bug hides behind it."""
_MOST_FINDINGS = 25
"""Per op. A target whose messages never repeat would otherwise be shrunk for ever."""
_HOW_IT_SHOWS = ("rank-0", "broadcast")
"""In a graph, these traits mostly decide just how a bug shows."""


def symptom_id(target: str, case: Case, failure: Failure) -> str:
    """Never shapes or versions, so it is the same across seeds, nights and releases."""
    subject = case.nodes[0].op if len(case.nodes) == 1 else GRAPH
    text = f"{target}\n{subject}\n{failure.kind}\n{failure.detail}"
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:10]


def marks(trial: Trial) -> Marks:
    """What could be the cause of a failure of this case: its boundaries, its dtype and, in a graph, its ops."""
    case = trial.case
    traits = causes_among(trial.traits, trial.expectation)
    dtypes = frozenset(case.inputs[name].dtype.value for name in case.data_names()) - {DType.FLOAT32.value}
    if len(case.nodes) == 1:
        return Marks(traits, dtypes)
    makers = {name: node.op for node in case.nodes for name in node.outputs}
    feeds = {f"{makers[name]}>{node.op}" for node in case.nodes for name in node.operands() if name in makers}
    return Marks(traits, dtypes, frozenset(case.ops), frozenset(feeds))


def is_vague(failure: Failure) -> bool:
    """Whether the symptom holds nothing of the target's own, as with wrong elements or a segfault."""
    if failure.kind is Kind.CRASH:
        return failure.ending is not Ending.REPORTED and not failure.has_last_words
    return not failure.detail or failure.difference is Difference.ELEMENTS


def fits_many_bugs(failure: Failure) -> bool:
    """Whether the symptom is vague, or is a message that says too little to tell bugs apart."""
    return is_vague(failure) or (failure.kind in (Kind.REFUSED, Kind.CRASH) and not telling_words(failure.detail))


@dataclass(eq=False)
class Bug:
    """A finding of one worker."""

    token: str
    finding: Finding
    trial: Trial
    """The finding's own case."""
    needs: list[Marks] = field(default_factory=list)
    """A failure with its symptom is this bug if its case has all the marks of one of these."""

    def explains(self, present: Marks) -> bool:
        return any(each <= present for each in self.needs)


class BugIndex:
    """The new bugs that one worker has met on one target, by symptom."""

    def __init__(self, target: str) -> None:
        self._target = target
        self._bugs: dict[str, list[Bug]] = defaultdict(list)
        self._inquiries: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)

    def clear(self) -> None:
        for each in (self._bugs, self._inquiries, self._seconds):
            each.clear()

    def symptom(self, trial: Trial, failure: Failure) -> str:
        return symptom_id(self._target, trial.case, failure)

    def has_symptom(self, trial: Trial, failure: Failure) -> bool:
        return bool(self._bugs.get(self.symptom(trial, failure)))

    def find(self, trial: Trial, failure: Failure) -> Bug | None:
        """The bug that this failure is one more case of. None if it has to be shrunk to tell."""
        symptom = self.symptom(trial, failure)
        if not (bugs := self._bugs.get(symptom)):
            return None
        if not fits_many_bugs(failure):
            return bugs[0]
        if bug := _explaining(bugs, trial):
            return bug
        is_spent = self._inquiries[symptom] >= _MOST_INQUIRIES or self._seconds[symptom] > _INQUIRY_SECONDS
        return bugs[0] if is_spent else None

    def foresee(self, trial: Trial, kind: Kind) -> Bug | None:
        """A bug of this kind that the case, which has not run yet, is likely to show."""
        bugs = self._bugs.get(self.symptom(trial, Failure(kind, "", "")))
        return _explaining(bugs, trial) if bugs else None

    def foreseen(self, trial: Trial, *kinds: Kind) -> Iterator[Bug]:
        """The bugs of these kinds whose ops and cause the case has, whatever their symptoms."""
        ops = set(trial.case.ops)
        for bugs in self._bugs.values():
            for bug in bugs:
                if bug.finding.kind in kinds and ops.issuperset(bug.finding.ops) and bug.explains(marks(trial)):
                    yield bug

    def overflow(self, trial: Trial, failure: Failure) -> Bug | None:
        """Once an op has too many findings, the one that takes further failures of its kind."""
        of_op = [bug for bugs in self._bugs.values() for bug in bugs if bug.finding.ops == trial.case.ops]
        of_kind = [bug for bug in of_op if bug.finding.kind is failure.kind]
        return of_kind[-1] if of_kind and len(of_op) >= _MOST_FINDINGS else None

    def add(self, bug: Bug, *, stored: bool = False) -> None:
        """Without a cause, the bug takes every failure with its symptom."""
        cause = bug.finding.cause
        if cause is None:
            # A stored case that was never shrunk must not stop the search from finding a smaller one.
            cause = marks(bug.trial) if stored else Marks()
        bug.needs.append(cause)
        self.add_symptom(bug, bug.finding.symptom)

    def add_symptom(self, bug: Bug, symptom: str) -> None:
        if bug not in self._bugs[symptom]:
            self._bugs[symptom].append(bug)

    def add_origin(self, bug: Bug, original: Trial, failure: Failure, shrunk: Case, seconds: float) -> None:
        """Makes failures like the one that was shrunk to `bug` count as that bug too."""
        symptom, cause, had = self.symptom(original, failure), bug.finding.cause, marks(original)
        self._inquiries[symptom] += 1
        self._seconds[symptom] += seconds
        if cause is None:
            self._bugs[symptom] = [bug, *(each for each in self._bugs[symptom] if each is not bug)]
        elif bug not in self._bugs[symptom] or not bug.explains(had):
            # It shrank to another dtype, or to fewer nodes.
            graph = had if len(shrunk.nodes) < len(original.case.nodes) else cause
            bug.needs.append(Marks(cause.traits, had.dtypes, graph.ops, graph.feeds))
            self.add_symptom(bug, symptom)


def _explaining(bugs: Sequence[Bug], trial: Trial) -> Bug | None:
    present = marks(trial)
    return next((bug for bug in bugs if bug.explains(present)), None)


def consolidate(sightings: Iterable[Finding]) -> list[Finding]:
    """New findings first. Each keeps the fixture of its plainest sighting."""
    by_entry: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    by_symptom: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for each in sightings:
        if each.known:
            by_entry[each.target, each.known.name].append(each)
        else:
            by_symptom[each.target, each.symptom or each.id].append(each)
    known = [_joined(by_entry[key]) for key in sorted(by_entry)]
    new = [_joined(group) for alike in by_symptom.values() for group in _grouped(alike, _have_one_cause)]
    new = [_joined(group) for group in _grouped(new, _join_the_same_ops)]
    findings = _with_links(list(_with_unique_ids([*known, *new])))
    return sorted(findings, key=lambda each: (each.status != "new", each.target, each.ops, each.id))


def _have_one_cause(plainer: Finding, other: Finding) -> bool:
    """One symptom is several bugs only if their shrunk cases need different things to fail."""
    return plainer.cause is None or other.cause is None or plainer.cause <= other.cause


def _join_the_same_ops(plainer: Finding, other: Finding) -> bool:
    """How a bad rewrite shows depends on what comes after it, so graphs that need the same ops are one bug."""
    if plainer.cause is None or other.cause is None or plainer.target != other.target:
        return False
    return bool(plainer.cause.ops) and plainer.cause.without(_HOW_IT_SHOWS) <= other.cause


def _grouped(findings: Sequence[Finding], is_same: Callable[[Finding, Finding], bool]) -> list[list[Finding]]:
    groups: list[list[Finding]] = []
    for each in sorted(findings, key=_plainness):
        if home := next((group for group in groups if is_same(group[0], each)), None):
            home.append(each)
        else:
            groups.append([each])
    return groups


def _plainness(finding: Finding) -> tuple[bool, bool, int, tuple[str, ...], str, int, str]:
    cause = () if finding.cause is None else finding.cause.spelled()
    is_unshrunk = finding.cause is None
    return finding.intermittent, is_unshrunk, len(cause), cause, finding.symptom, finding.size, finding.fixture


def _joined(group: Sequence[Finding]) -> Finding:
    best = min(group, key=_plainness)
    earlier = min((each for each in group if each.change == "still failing"), key=lambda each: each.id, default=None)
    return replace(
        best,
        id=earlier.id if earlier else best.symptom or best.id,
        change=earlier.change if earlier else best.change,
        count=sum(each.count for each in group),
        searched=tuple(sorted({op for each in group for op in each.searched})),
        claims=tuple(sorted({name for each in group for name in each.claims})),
    )


def _with_unique_ids(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Where bugs share a symptom, the first keeps its hash as the id, and each other adds a hash of its cause."""
    taken = set()
    for finding in sorted(findings, key=lambda each: each.change != "still failing"):
        name, cause = finding.id, None if finding.cause is None else finding.cause.spelled()
        while (finding.target, name) in taken:
            suffix = hashlib.sha256(repr((name, finding.known and finding.known.name, cause)).encode())
            name = f"{finding.symptom or finding.id}-{suffix.hexdigest()[:4]}"
        taken.add((finding.target, name))
        yield replace(finding, id=name)


def _with_links(findings: Sequence[Finding]) -> Iterator[Finding]:
    def precedence(each: Finding) -> tuple[bool, bool, int, int, str]:
        return each.change != "still failing", each.intermittent, len(each.cause or ()), each.size, each.id

    by_target: dict[str, list[Finding]] = defaultdict(list)
    for each in sorted((each for each in findings if not each.known), key=precedence):
        by_target[each.target].append(each)
    for of_target in by_target.values():
        yield from linked(of_target)
    yield from (each for each in findings if each.known)


def stored_cause(target: str, stored: StoredFinding, failure: Failure) -> Marks | None:
    """A fixture's cause, if it fails as it did. Not by the symptom's hash, which another release may make otherwise."""
    if (stored.target, stored.kind) != (target, failure.kind):
        return None
    if failure.kind is Kind.WRONG_VALUE and stored.detail != failure.detail:
        return None
    return stored.cause


def labelled(findings: Sequence[Finding], earlier: Sequence[Finding]) -> list[Finding]:
    """A replay of the baseline's fixture labels most. The rest match by their entry, or by symptom and cause."""
    before = {(each.target, each.symptom, each.cause) for each in earlier}
    before |= {(each.target, each.known.name, None) for each in earlier if each.known}
    keys = [(each.target, each.known.name if each.known else each.symptom, each.cause) for each in findings]
    return [
        replace(each, change=each.change or ("still failing" if key in before else "new tonight"))
        for each, key in zip(findings, keys, strict=True)
    ]


def really_fixed(passed: Iterable[Finding], findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Of the baseline's findings whose fixtures passed, those that no other case showed, each once."""
    failing = {(each.target, each.id) for each in findings if each.change == "still failing"}
    by_id = {(each.target, each.id): each for each in passed}
    return worst_first(each for key, each in by_id.items() if key not in failing)
