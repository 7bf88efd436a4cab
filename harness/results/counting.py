"""Counts what a search reached, and adds such counts up."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

from opconform.cases.arguments import Element
from opconform.cases.dtypes import DType
from opconform.cases.fill import Fill
from opconform.cases.ops import OPS
from opconform.cases.traits import NodeFacts, structure
from opconform.harness.findings.evidence import printable
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Kind, Status
from opconform.harness.results.record import ANY, Cell, ClaimCount, LimitCounts, Reading, short_hash
from opconform.oracles.limits.model import Limit
from opconform.targets.outcomes import Decision, Foreign, Hung, Outputs

_MOST_REASONS = 40
_MOST_OPERANDS = 3
_TOP_RANK = 10
"""Higher ranks are counted with it."""
_COUNTS = (
    "cases",
    "distinct",
    "compared",
    "screened",
    "resized",
    "unsupported",
    "failed",
    "unspecified",
    "inconclusive",
    "relaxed",
)

_Features = tuple[tuple[int], set[DType], frozenset[str]]
"""A case's rank, dtypes and traits."""


def count_cell(target: str, op: str, trials: Iterable[Trial], *, delegates: bool = False) -> Cell:
    statuses: Counter[Status] = Counter()
    reached: dict[int, list[frozenset[str]]] = defaultdict(list)
    reasons: Counter[str] = Counter()
    doubts: Counter[str] = Counter()
    readings: Counter[tuple[Limit, str]] = Counter()
    nearest: dict[tuple[Limit, str], Reading] = {}
    generated: list[_Features] = []
    taken: list[_Features] = []
    hashes, digest, compared, relaxed, delegated = [], 0, 0, 0, 0 if delegates else None
    for trial in trials:
        case, verdict, outcome = trial.case, trial.verdict, trial.outcome
        shape = hashlib.blake2b(structure(case).encode(), digest_size=16)
        case_hash = short_hash(shape.digest())
        elements = [next((each.args[key] for key in OPS[each.op].keys(Element)), None) for each in case.nodes]
        for tensor in case.inputs.values():
            shape.update(tensor.content if isinstance(tensor.content, bytes) else _spelled(tensor.content))
        shape.update(repr(elements).encode())
        digest += int.from_bytes(shape.digest())
        statuses[verdict.status] += 1
        nodes = trial.expectation.facts
        rank, names = min(max([facts.rank for facts in nodes]), _TOP_RANK), trial.traits
        ran = verdict.status not in (Status.UNSUPPORTED, Status.ERROR)
        is_resized = bool(trial.before_in_series)
        if not trial.expectation.rule and not is_resized:
            generated.append(((rank,), {facts.data.dtype for facts in nodes if facts.data}, names))
            # A search stops running cases like one that hangs, so a hang must count as they do.
            if ran and not isinstance(outcome, Hung):
                taken.append(generated[-1])
        if not trial.expectation.rule:
            answered = isinstance(outcome, Outputs | Decision | Foreign)
            compared += answered and verdict.status in (Status.PASSED, Status.FAILED)
        if not ran:
            reasons[
                printable(verdict.reason[:300]) if verdict.status is Status.UNSUPPORTED else "an error of our own"
            ] += 1
            continue
        hashes.append(case_hash)
        relaxed += verdict.relaxed
        if verdict.status is Status.INCONCLUSIVE:
            doubts[verdict.reason] += 1
        if is_resized:
            continue
        reached[rank].append(names)
        if isinstance(outcome, Outputs) and outcome.delegated is not None:
            delegated = (delegated or 0) + outcome.delegated
        elif isinstance(outcome, Decision) and delegated is not None:
            delegated += outcome.accepted
        for limit, size in trial.ruling.readings if trial.ruling else ():
            side = limit, f"{_place(limit, size)} {_decision(trial)}"
            readings[side] += 1
            best = nearest.get(side)
            if best is None or abs(size - limit.maximum) <= abs(best.size - limit.maximum):
                nearest[side] = _nearer(limit.maximum, _reading(limit, size, nodes), best)
    traits = Counter(dict.fromkeys(("zero-extent", "rank-0", "rank-5+"), 0))
    traits.update(chain.from_iterable(chain.from_iterable(reached.values())))
    reach = {}
    for rank, cases in reached.items():
        reach[f"{rank} {ANY}"] = len(cases)
        reach |= {f"{rank} {name}": count for name, count in Counter(chain.from_iterable(cases)).items()}
    limits = [
        LimitCounts(
            limit.name,
            str(limit),
            ", ".join(filter(None, (limit.source, limit.revision))),
            limit.maximum,
            limit.beyond,
            {key: count},
            {key: nearest[limit, key]},
        )
        for (limit, key), count in readings.items()
    ]
    return Cell(
        target,
        op,
        cases=len(hashes),
        compared=compared,
        resized=len(hashes) - sum(map(len, reached.values())),
        unsupported=reasons.total(),
        digest=f"{digest % 2**128:032x}",
        traits=dict(traits),
        failed=statuses[Status.FAILED],
        unspecified=statuses[Status.UNSPECIFIED],
        inconclusive=statuses[Status.INCONCLUSIVE],
        relaxed=relaxed,
        delegated=delegated,
        reasons=dict(reasons),
        doubts=dict(doubts),
        reach=reach,
        generated=_by_feature(generated),
        taken=_by_feature(taken),
        limits=_merged_limits(limits),
        hashes=tuple(hashes),
    )


@lru_cache(maxsize=1024)
def _spelled(fill: Fill) -> bytes:
    return repr(fill).encode()


def _by_feature(cases: Sequence[_Features]) -> dict[str, int]:
    counts = {ANY: len(cases)} if cases else {}
    for kind, column in zip(("rank", "dtype", "trait"), zip(*cases, strict=True), strict=False):
        counts |= {f"{kind} {each}": count for each, count in Counter(chain.from_iterable(column)).items()}
    return counts


def _place(limit: Limit, reading: int) -> str:
    return "below" if reading < limit.maximum else "at" if reading == limit.maximum else "above"


def _reading(limit: Limit, size: int, nodes: Sequence[NodeFacts]) -> Reading:
    facts = next(each for each in nodes if limit.read(each) == size)
    operands = [str(each) for each in facts.operands[:_MOST_OPERANDS]]
    if len(facts.operands) > _MOST_OPERANDS:
        operands.append("...")
    types = [", ".join(operands), str(facts.result or "")]
    return Reading(size, " -> ".join(filter(None, types)))


def _nearer(maximum: int, *readings: Reading | None) -> Reading:
    """Of equally near ones the shortest, so that it does not depend on who ran which chunk."""
    return min(filter(None, readings), key=lambda each: (abs(each.size - maximum), len(each.types), each.types))


def _decision(trial: Trial) -> str:
    if any(failure.kind is Kind.WRONG_DECISION for failure in trial.verdict.failures):
        return "wrong"
    outcome = trial.outcome
    if isinstance(outcome, Outputs) or (isinstance(outcome, Decision) and outcome.accepted):
        return "accepted"
    return "rejected" if trial.verdict.status in (Status.PASSED, Status.UNSPECIFIED) else "inconclusive"


def added(first: Cell, second: Cell) -> Cell:
    """Two parts of one target's search of one op. Where they may share cases, `distinct.py` sees to that count."""
    counts = {key: getattr(first, key) + getattr(second, key) for key in _COUNTS}
    delegated = [cell.delegated for cell in (first, second) if cell.delegated is not None]
    return replace(
        first,
        **counts,
        digest=f"{(int(first.digest, 16) + int(second.digest, 16)) % 2**128:032x}",
        traits=_sum(first.traits, second.traits),
        delegated=sum(delegated) if delegated else None,
        reasons=_commonest(_sum(first.reasons, second.reasons)),
        doubts=_commonest(_sum(first.doubts, second.doubts)),
        reach=_sum(first.reach, second.reach),
        generated=_sum(first.generated, second.generated),
        taken=_sum(first.taken, second.taken),
        dtypes=first.dtypes or second.dtypes,
        limits=_merged_limits([*first.limits, *second.limits]),
        hashes=first.hashes + second.hashes,
    )


def added_claims(parts: Iterable[ClaimCount]) -> tuple[ClaimCount, ...]:
    """One for each claim, from those of any workers and shards."""
    whole: dict[tuple[str, str], ClaimCount] = {}
    for part in parts:
        before = whole.get((part.target, part.name), replace(part, passed=0))
        passed = before.passed + part.passed
        whole[part.target, part.name] = replace(part, passed=passed, doubt="" if passed else before.doubt)
    return tuple(whole.values())


def _sum(first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
    return {key: first.get(key, 0) + second.get(key, 0) for key in sorted(first.keys() | second.keys())}


def _commonest(reasons: dict[str, int]) -> dict[str, int]:
    """A target that puts shapes in its reasons must not make the results grow with the run."""
    kept = dict(Counter(reasons).most_common(_MOST_REASONS))
    if rest := sum(reasons.values()) - sum(kept.values()):
        kept["other reasons"] = kept.get("other reasons", 0) + rest
    return kept


def _merged_limits(limits: Iterable[LimitCounts]) -> tuple[LimitCounts, ...]:
    merged: dict[tuple[str, str], LimitCounts] = {}
    for limit in limits:
        key = limit.name, limit.text
        before = merged.get(key, replace(limit, seen={}))
        nearest = {
            side: _nearer(limit.maximum, before.nearest.get(side), limit.nearest.get(side))
            for side in sorted(before.nearest.keys() | limit.nearest.keys())
        }
        merged[key] = replace(limit, seen=_sum(before.seen, limit.seen), nearest=nearest)
    return tuple(merged[key] for key in sorted(merged))
