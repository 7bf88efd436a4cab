"""What one release of a target breaks, fixes and shares, against the release before it in the same run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from packaging.version import InvalidVersion, Version

from opconform.cases.dtypes import Word
from opconform.harness.findings.finding import Finding
from opconform.harness.judging.verdict import Kind
from opconform.harness.results.coverage import falls_between
from opconform.harness.results.record import CrossCheck, Notice, ReplayResult, Results, TargetInfo

_OPTION = re.compile(r",\s*(\w+)\s*=([^=,][^,]*)")


class Effect(Word):
    """Of an upgrade on one bug, in the order in which reports list them."""

    BREAKS = "breaks"
    CHANGES = "changes"
    """Its case fails on both releases, in different ways."""
    UNSETTLED = "unsettled"
    FIXES = "fixes"
    SHARES = "shares"


@dataclass(frozen=True)
class Compared:
    finding: Finding
    effect: Effect
    check: CrossCheck | None
    """How its case fared on the other release, if it was run there."""


@dataclass(frozen=True)
class Upgrade:
    older: TargetInfo
    newer: TargetInfo
    bugs: tuple[Compared, ...]
    falls: tuple[Notice, ...]
    """Where the newer release takes fewer of the valid cases."""
    has_gaps: bool
    """Whether something that was asked for went unchecked on either."""

    def having(self, effect: Effect) -> list[Compared]:
        return [each for each in self.bugs if each.effect is effect]

    def home_of(self, finding: Finding) -> TargetInfo:
        return self.newer if finding.target == self.newer.target else self.older

    def other_than(self, finding: Finding) -> TargetInfo:
        return self.older if finding.target == self.newer.target else self.newer


def options_of(info: TargetInfo) -> tuple[str, ...]:
    """Each as `key=value`. Results may come from elsewhere, so this reads no file, as parsing the target would."""
    return tuple(sorted(f"{key.lower()}={value.strip()}" for key, value in _OPTION.findall(info.target)))


def neighbours(results: Results) -> list[tuple[TargetInfo, TargetInfo]]:
    """Each older release with the next. Releases of one target have the same name or label, and the same options."""
    lines: dict[tuple[str, tuple[str, ...]], dict[Version, TargetInfo]] = defaultdict(dict)
    for info in results.targets:
        with suppress(InvalidVersion):  # An unnumbered build is neither older nor newer.
            lines[info.identity, options_of(info)].setdefault(Version(info.release), info)
    return [(line[older], line[newer]) for line in lines.values() for older, newer in pairwise(sorted(line))]


def wanted_checks(results: Results) -> dict[str, list[Finding]]:
    """For each release, the findings of its neighbours that only running their cases on it can settle."""
    wanted: dict[str, list[Finding]] = defaultdict(list)
    for pair in neighbours(results):
        for own, other in (pair, pair[::-1]):
            theirs = _found_on(results, other)
            for finding in _found_on(results, own):
                if not any(_have_one_entry(finding, each) for each in theirs):
                    wanted[other.target].append(finding)
    return wanted


def upgrades(results: Results) -> list[Upgrade]:
    """None for a replay, whose table is the comparison, or for a run that was cut short."""
    if results.command != "run" or not results.complete:
        return []
    return [_upgrade(results, older, newer) for older, newer in neighbours(results)]


def _upgrade(results: Results, older: TargetInfo, newer: TargetInfo) -> Upgrade:
    of_newer = list(_compared(results, newer, older, Effect.BREAKS))
    on_both = [each.finding for each in of_newer if each.effect in (Effect.SHARES, Effect.CHANGES)]
    of_older = [each for each in _compared(results, older, newer, Effect.FIXES) if not _is_among(each, on_both)]
    bugs: dict[tuple[str, str, Effect], Compared] = {}
    for each in sorted([*of_newer, *of_older], key=lambda each: each.finding.graded.order):
        bugs.setdefault((each.finding.target, each.finding.same_as or each.finding.id, each.effect), each)
    before = [cell for cell in results.cells if cell.target == older.target and cell.cases]
    now = {cell.op: cell for cell in results.cells if cell.target == newer.target}
    has_gaps = any(each.target in (older.target, newer.target) for each in results.unchecked)
    falls = falls_between(newer.target, before, now, older.release)
    return Upgrade(older, newer, tuple(bugs.values()), tuple(falls), has_gaps)


def _found_on(results: Results, release: TargetInfo) -> list[Finding]:
    return [each for each in results.findings if each.target == release.target]


def _compared(results: Results, own: TargetInfo, other: TargetInfo, if_absent: Effect) -> Iterator[Compared]:
    checks = {each.fixture: each for each in results.cross_checks if each.target == other.target}
    theirs = _found_on(results, other)
    for finding in _found_on(results, own):
        if check := checks.get(finding.fixture):
            effect = _effect_of(check, finding, if_absent)
        elif any(_are_alike(finding, each) for each in theirs):
            effect = Effect.SHARES
        elif not finding.intermittent and _passed_the_same_search(results, finding, other):
            effect = if_absent
        else:
            effect = Effect.UNSETTLED
        yield Compared(finding, effect, check)


def _effect_of(check: CrossCheck, finding: Finding, if_absent: Effect) -> Effect:
    if isinstance(check.result, Kind):
        return Effect.SHARES if check.result is finding.kind else Effect.CHANGES
    # Passes do not show that a bug which comes and goes is absent.
    return if_absent if check.result is ReplayResult.PASSED and not finding.intermittent else Effect.UNSETTLED


def _have_one_entry(first: Finding, second: Finding) -> bool:
    if first.known is None or second.known is None:
        return False
    return (first.known.name, first.kind) == (second.known.name, second.kind)


def _are_alike(first: Finding, second: Finding) -> bool:
    """Not by id, since one symptom may be another bug on each release."""
    return _have_one_entry(first, second) or (first.kind, first.case) == (second.kind, second.case)


def _is_among(compared: Compared, findings: list[Finding]) -> bool:
    """Whether a bug of both releases is listed already, by its finding on the other."""
    if compared.effect not in (Effect.SHARES, Effect.CHANGES):
        return False
    symptom = compared.check.symptom if compared.check else None
    return any(_are_alike(compared.finding, each) or each.symptom == symptom for each in findings)


def _passed_the_same_search(results: Results, finding: Finding, other: TargetInfo) -> bool:
    """Whether the other release took the very cases of a search that met the finding, and failed none."""
    cells = {(cell.target, cell.op): cell for cell in results.cells}
    for op in finding.searched:
        own, theirs = cells.get((finding.target, op)), cells.get((other.target, op))
        if not own or not theirs or not theirs.cases or theirs.failed or theirs.inconclusive:
            continue
        if own.digest == theirs.digest and (
            not theirs.unsupported or (own.reach, own.taken) == (theirs.reach, theirs.taken)
        ):
            return True
    return False
