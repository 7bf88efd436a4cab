"""Tells whether a run checked less than its baseline, beyond what another seed or number of cases explains."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

import numpy as np

from opconform.cases.dtypes import DType
from opconform.harness.results.record import ANY, BaselineCoverage, Cell, Notice, Results, counterparts

_WHOLE_TARGET = "the target"
_ALL_OPS = "all ops"
_BY_CHANCE = 1e-6
"""A night compares some thousands of shares."""
_BY_CHANCE_OF_A_WHOLE_OP = 1e-3
_LEAST_FALL = 1.2
"""As a ratio of odds. Among millions of cases, any drift at all would be significant."""
_LEAST_FALL_OF_THE_MIX = 3.0
"""For how often a feature is generated, which also differs between releases of opconform."""
_MOST_LISTED = 6
_LARGEST_SAMPLE = 10**6
_MOST_RANK = 10
"""Higher ranks are counted as this one."""


@dataclass(frozen=True)
class _Share:
    part: int
    whole: int

    def __str__(self) -> str:
        return f"{self.part:,} of {self.whole:,}"


@dataclass(frozen=True)
class _Counts:
    """Of one search, or of several together."""

    total: int
    generated: Counter[str]
    taken: Counter[str]
    judged: Counter[str]
    """By feature, as the other two, but with invalid cases."""

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(
            self.total + other.total,
            self.generated + other.generated,
            self.taken + other.taken,
            self.judged + other.judged,
        )


def with_falls(results: Results, accepted: Sequence[Notice] = ()) -> Results:
    """With the falls from the baseline's coverage, which the results hold. What was `accepted` before still is."""
    excused = {(each.target, each.subject) for each in accepted}
    for fall in _falls(results, results.baseline_coverage):
        if results.accept_fall or (fall.target, fall.subject) in excused:
            results = replace(results, accepted=(*results.accepted, fall))
        else:
            results = replace(results, lost=(*results.lost, fall))
    return results


def _falls(results: Results, baseline: Sequence[BaselineCoverage]) -> Iterator[Notice]:
    ours = {info.target: info.identity for info in results.targets}
    names = counterparts(ours, {each.target: each.identity for each in baseline})
    for earlier in baseline:
        cells = [cell for cell in earlier.cells if cell.cases]
        if cells and earlier.target not in names.values():
            yield Notice(earlier.target, _WHOLE_TARGET, "the baseline checked it, and this run lacks it")
        for target in (target for target, name in names.items() if name == earlier.target):
            now = {cell.op: cell for cell in results.cells if cell.target == target}
            yield from falls_between(target, cells, now, "the baseline")


def falls_between(target: str, earlier: Sequence[Cell], cells: dict[str, Cell], source: str) -> Iterator[Notice]:
    """Where a target's `cells` checked less than the `earlier` ones, which the notices call `source`."""
    kept = []
    for before in earlier:
        if (now := cells.get(before.op)) is None:
            yield Notice(target, before.op, f"{source} searched it, and this run does not")
        elif not now.cases and not now.unsupported:
            continue  # Another shard's work; or the budget never reached it, which is reported as that.
        elif falls := _of_search(before, now, source):
            yield Notice(target, before.op, _listed(falls))
        else:
            kept.append((_counts(before), _counts(now)))
    # A rare dtype or trait may have too few cases in each op, and enough in all.
    if len(kept) > 1:
        ratio = max(_size_ratio(*pair) for pair in kept)
        first, second = (sum(side[1:], side[0]) for side in zip(*kept, strict=True))
        if falls := list(_of_features(first, second, ratio)):
            yield Notice(target, _ALL_OPS, _listed(falls))


def _listed(falls: Sequence[str]) -> str:
    more = [f"and {len(falls) - _MOST_LISTED} more"] if len(falls) > _MOST_LISTED else []
    return "; ".join([*falls[:_MOST_LISTED], *more])


def _of_search(before: Cell, now: Cell, source: str) -> list[str]:
    first, second = _counts(before), _counts(now)
    ratio = _size_ratio(first, second)
    if not second.taken[ANY]:
        lacks_op = not now.cases and not now.generated
        shares = (_Share(each.taken[ANY], each.generated[ANY]) for each in (first, second))
        if lacks_op or _fell(*shares, chance=_BY_CHANCE_OF_A_WHOLE_OP):
            why = max(now.reasons, key=lambda reason: now.reasons[reason], default="")
            return [f"{source} judged {before.cases:,} cases; now it takes no valid one: {why}".removesuffix(": ")]
    falls = []
    if dropped := [each for each in before.dtypes if now.dtypes and each not in now.dtypes]:
        falls.append(f"it no longer claims {', '.join(dropped)}")
    if before.delegated:
        was, is_now = (_Share(each.delegated or 0, each.cases - each.resized) for each in (before, now))
        none_is = not is_now.part and _fell(was, is_now, chance=_BY_CHANCE_OF_A_WHOLE_OP)
        if none_is or _fell(was, is_now, odds=_LEAST_FALL * ratio):
            falls.append(f"{is_now} cases are delegated, down from {was}")
    same_cases = bool(before.generated) and (before.digest, before.generated) == (now.digest, now.generated)
    return [*falls, *_of_features(first, second, ratio, same_cases=same_cases)]


def _counts(cell: Cell) -> _Counts:
    judged = Counter({f"trait {name}": count for name, count in cell.traits.items()})
    for rank in range(_MOST_RANK + 1):
        if count := cell.reach.get(f"{rank} {ANY}"):
            judged[f"rank {rank}"] = count
    for dtype in DType:
        if count := cell.taken.get(f"dtype {dtype}"):
            judged[f"dtype {dtype}"] = count
    total = cell.cases + cell.unsupported
    if cell.resized:  # A series counts once, whether or not its other cases were supported.
        total = cell.cases - cell.resized + cell.generated.get(ANY, 0) - cell.taken.get(ANY, 0)
    if cell.generated or not cell.cases:
        return _Counts(total, Counter(cell.generated), Counter(cell.taken), judged)
    # Older results do not say which cases were unsupported or invalid, so each feature is assumed to have had all.
    invalid = cell.traits.get("invalid", 0) if cell.unsupported else 0
    taken = Counter({key: max(count - invalid, 0) for key, count in {**judged, ANY: cell.cases}.items()})
    return _Counts(total, Counter({key: count + cell.unsupported for key, count in taken.items()}), taken, judged)


def _size_ratio(first: _Counts, second: _Counts) -> float:
    """Swept cases come first, so a longer search has another mix. This bounds how much thinner they can be in it."""
    small, large = sorted((first.total, second.total))
    return max(large, 1) / max(small, 1)


def _of_features(before: _Counts, now: _Counts, ratio: float, *, same_cases: bool = False) -> Iterator[str]:
    """The overall share first. Then the features that it takes least of, which are the likeliest to be the cause."""

    def order(feature: str) -> tuple[bool, float, int, str]:
        return feature != ANY, now.taken[feature] / (now.generated[feature] or 1), -before.taken[feature], feature

    for feature in sorted(before.taken.keys() | before.judged.keys(), key=order):
        was, is_now = (_Share(each.taken[feature], each.generated[feature]) for each in (before, now))
        which = "" if feature == ANY else f" of {feature}"
        gone = same_cases and was.part and not is_now.part  # With no sampling between them, few cases are enough.
        # The mix matters little to a target that took everything.
        if gone or _fell(was, is_now, odds=_LEAST_FALL * min(ratio, 2 if was.part == was.whole else 20)):
            yield f"it takes {is_now} valid cases{which}, down from {was}"
            continue
        was, is_now = (_Share(each.judged[feature], each.total) for each in (before, now))
        if _fell(was, is_now, odds=_LEAST_FALL_OF_THE_MIX * ratio if is_now.part else ratio):
            yield f"{is_now} cases are{which}, down from {was}"


def _fell(before: _Share, now: _Share, *, odds: float = 1, chance: float = _BY_CHANCE) -> bool:
    """Fisher's exact test, one-sided, of whether the odds fell by more than that factor."""
    if not (0 < before.part <= before.whole and 0 <= now.part < now.whole):
        return False
    if before.part * now.whole <= now.part * before.whole:
        return False
    scale = -(-min(before.whole, now.whole) // _LARGEST_SAMPLE)
    part, whole, other = before.part // scale, before.whole // scale, now.whole // scale
    both = part + now.part // scale
    least = max(both - other, 0)
    # For each number of `both` that the baseline could have had, how much likelier the next one is.
    had = least + np.arange(min(whole, both) - least, dtype=float)
    steps = np.log((whole - had) * (both - had) / ((had + 1) * (other - both + had + 1))) + log(odds)
    logs = np.concatenate([[0], np.cumsum(steps)])
    weights = np.exp(logs - logs.max())
    return bool(weights[part - least :].sum() < chance * weights.sum())
