"""What a run found, as `results.json` holds it."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from opconform.cases.documents import FORMAT, parse_json, read_bytes, validate
from opconform.cases.dtypes import Word
from opconform.cases.errors import InputError
from opconform.harness.findings.finding import Finding, completed, worst_first
from opconform.harness.judging.verdict import Kind

RESULTS_FILE = "results.json"
ANY = "any"
"""Among counts by trait or by feature, the key that counts every case."""


class ReplayResult(Word):
    """How a stored case fared, where no kind of finding says it."""

    PASSED = "passed"
    FAILED = "failed"
    UNSPECIFIED = "unspecified"
    INCONCLUSIVE = "inconclusive"
    UNSUPPORTED = "unsupported"
    ERROR = "error"
    CANNOT_RUN = "cannot run"
    """The target that it was stored for does not take it any more."""


UNJUDGED = (ReplayResult.UNSUPPORTED, ReplayResult.UNSPECIFIED, ReplayResult.INCONCLUSIVE)
"""The results of a replay that neither passed nor failed."""


@dataclass(frozen=True)
class Reading:
    """One node, as a limit measures it."""

    size: int
    types: str
    """Of its operands and its result."""


@dataclass(frozen=True)
class LimitCounts:
    """The decisions seen around one limit."""

    name: str
    text: str
    source: str
    maximum: int
    beyond: str
    seen: dict[str, int] = field(default_factory=dict)
    """Counts by `PLACE DECISION`: below, at or above; accepted, rejected, inconclusive or wrong."""
    nearest: dict[str, Reading] = field(default_factory=dict)
    """For each key of `seen`, the case that came nearest to the limit."""


@dataclass(frozen=True)
class Cell:
    """The search of one op on one target."""

    target: str
    op: str
    cases: int = 0
    """Those that ran and were judged, which includes the failed and the unspecified."""
    compared: int = 0
    """The valid cases whose outputs or decision were checked. Estimated for results that were stored without it."""
    screened: int = 0
    """Those that passed through a cheaper stage alone. They are not among `cases`."""
    distinct: int = 0
    unsupported: int = 0
    digest: str = "0" * 32
    """A sum of hashes of the generated cases, so that it does not depend on who ran which chunk."""
    traits: dict[str, int] = field(default_factory=dict)
    failed: int = 0
    unspecified: int = 0
    inconclusive: int = 0
    relaxed: int = 0
    delegated: int | None = None
    reasons: dict[str, int] = field(default_factory=dict)
    """Why cases were unsupported."""
    doubts: dict[str, int] = field(default_factory=dict)
    """Why cases were inconclusive."""
    reach: dict[str, int] = field(default_factory=dict)
    """Counts by `RANK TRAIT`; the trait `any` counts every case."""
    generated: dict[str, int] = field(default_factory=dict)
    """Valid cases by feature: `any`, `dtype D`, `rank N` and `trait T`."""
    taken: dict[str, int] = field(default_factory=dict)
    """Those of `generated` that the target answered, rightly or not."""
    dtypes: tuple[str, ...] = ()
    """Those that the target claims for the op."""
    limits: tuple[LimitCounts, ...] = ()
    hashes: tuple[Annotated[int, Field(ge=0, lt=2**63)], ...] = ()
    """Of the cases, on their way to being counted as `distinct`. Results are written without them."""
    resized: int = 0
    """Those of `cases` that follow the first of a series. They are no independent samples, so `traits`, `reach`,
    `generated`, `taken` and `delegated` leave them out."""


def short_hash(digest: bytes) -> int:
    """63 bits, which SQLite can hold."""
    return int.from_bytes(digest[:8], "little") >> 1


@dataclass(frozen=True)
class ClaimCount:
    """One claim of the suites about one op on one target. The findings that break it name it."""

    target: str
    op: str
    text: str
    passed: int
    """How many cases bore it out."""
    doubt: str = ""
    """Why none did."""

    @property
    def name(self) -> str:
        return f"{self.op}: {self.text}"


@dataclass(frozen=True)
class TargetInfo:
    target: str
    identity: str
    versions: dict[str, str] = field(default_factory=dict)
    dialect: str = ""
    limits: str = ""
    relaxed: dict[str, str] = field(default_factory=dict)
    """Each relaxation and waived rule, with what it means."""
    note: str = ""
    anchored: str = ""
    """The target with absolute paths, which means the same in any folder."""
    folder: str = ""
    """What its relative paths start from."""
    timeout: float | None = None
    """As given with `--timeout`."""

    @property
    def release(self) -> str:
        """Of the implementation, which comes first among the versions."""
        return next((version for name, version in self.versions.items() if name != "python"), "")


@dataclass(frozen=True)
class Replay:
    """One stored fixture on one target."""

    file: str
    target: str
    result: ReplayResult | Kind
    detail: str = ""
    known: str = ""
    earlier: bool = False
    """Whether it is a finding of the baseline."""


@dataclass(frozen=True)
class CrossCheck:
    """The case of a finding, on another release of its target."""

    fixture: str
    target: str
    result: ReplayResult | Kind
    detail: str = ""
    symptom: str = ""
    """As in a finding, if it failed."""


@dataclass(frozen=True)
class Notice:
    """Something about a target that is not a finding: a stale known failure, lost coverage, or nothing checked."""

    target: str
    subject: str
    text: str


@dataclass(frozen=True)
class FixedEntry:
    """A known failure whose fixture was seen to pass. From then on, what it describes is a new finding."""

    target: str
    name: str
    reason: str | None
    """An entry whose reason has been rewritten since is on record anew. None where older results do not say."""

    def covers(self, finding: Finding) -> bool:
        known = finding.known
        if known is None or (finding.target, known.name) != (self.target, self.name):
            return False
        return self.reason in (None, known.reason)


@dataclass(frozen=True)
class BaselineCoverage:
    """What the baseline checked on one target, under the name that it had there."""

    target: str
    identity: str
    cells: tuple[Cell, ...]


@dataclass(frozen=True, kw_only=True)
class Results:
    format: Literal[1] = 1
    seed: int | None
    command: Literal["run", "replay"] = "run"
    started: str = ""
    seconds: float = 0
    complete: bool = True
    loaded: bool = True
    """False until the targets have started, and for good if none does."""
    previous: str = ""
    """While `loaded` is false: the results that were in the folder before, which still serve as a baseline."""
    shard: tuple[int, int] | None = None
    examples: int | None = None
    budget: float | None = None
    focus: str = ""
    """The options that narrowed the cases."""
    only_invalid: bool = False
    """Whether the focus leaves no valid case."""
    strict: bool = False
    accept_fall: bool = False
    named: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each target that was asked for, the ops that `--op` named."""
    baseline: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    """Of what generated and judged the cases."""
    targets: tuple[TargetInfo, ...] = ()
    op_files: tuple[str, ...] = ()
    """Those that declared the user's own ops. Only the printed commands name them; reading results loads none."""
    cells: tuple[Cell, ...]
    claims: tuple[ClaimCount, ...] = ()
    findings: tuple[Finding, ...]
    fixed: tuple[Finding, ...] = ()
    stale: tuple[Notice, ...] = ()
    lost: tuple[Notice, ...] = ()
    accepted: tuple[Notice, ...] = ()
    """Lost coverage that `--accept-fall` let through."""
    replays: tuple[Replay, ...] = ()
    cross_checks: tuple[CrossCheck, ...] = ()
    errors: tuple[str, ...] = ()
    fixed_entries: tuple[FixedEntry, ...] = ()
    """This run's and its baseline's, so that they are handed on from night to night."""
    baseline_coverage: tuple[BaselineCoverage, ...] = ()
    """So that the parts of a run can be held to it once they are merged."""

    @property
    def new(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "new"]

    @property
    def new_bugs(self) -> list[Finding]:
        """One new finding for each bug, with the severity of the worst way in which it shows. The worst comes first."""
        bugs = []
        for finding in (each for each in self.new if not each.same_as):
            worst = worst_first([finding, *self.linked_to(finding)])[0]
            bugs.append(replace(finding, severity=worst.graded))
        return sorted(bugs, key=lambda each: (each.graded.order, each.change == "still failing"))

    @property
    def known(self) -> tuple[Finding, ...]:
        return worst_first(finding for finding in self.findings if finding.status == "known")

    def linked_to(self, finding: Finding) -> list[Finding]:
        """The other findings that are taken for this one's bug."""
        return [each for each in self.new if (each.target, each.same_as) == (finding.target, finding.id)]

    def checked(self, cell: Cell) -> bool:
        """Refusals of invalid cases count only where the user asked for nothing else."""
        return cell.cases > cell.inconclusive + cell.unspecified if self.only_invalid else cell.compared > 0

    @property
    def checked_anything(self) -> bool:
        if self.command == "replay":
            return any(each.result not in UNJUDGED for each in self.replays)
        return any(map(self.checked, self.cells))

    @property
    def unchecked(self) -> list[Notice]:
        """What was asked for and compared nothing. The subject is an op, or empty for a whole target."""
        if not self.complete:
            return []
        if self.command == "replay":
            judged = {each.target for each in self.replays if each.result not in UNJUDGED}
            idle = [info.target for info in self.targets if info.target not in judged]
            return [Notice(each, "", "no case was judged") for each in idle if each in self.named or not judged]
        targets = dict.fromkeys([*(info.target for info in self.targets), *(cell.target for cell in self.cells)])
        return [notice for target in targets for notice in self._unchecked_on(target)]

    def _unchecked_on(self, target: str) -> Iterator[Notice]:
        cells = [cell for cell in self.cells if cell.target == target]
        if not any(map(self.checked, cells)):
            ops = f" of {', '.join(self.named[target])}" if self.named.get(target) else ""
            yield Notice(target, "", f"no valid case{ops} was compared: {self._why_unchecked(cells)}")
            return
        for cell in (each for each in cells if not self.checked(each)):
            out_of_time = self.budget and not cell.unsupported and not cell.failed
            left_to_other_shards = self.shard and not cell.cases and not cell.unsupported
            if out_of_time or (cell.op in self.named.get(target, ()) and not left_to_other_shards):
                yield Notice(target, cell.op, f"no valid case was compared: {self._why_unchecked([cell])}")

    def _why_unchecked(self, cells: list[Cell]) -> str:
        reasons = [reason for cell in cells for reason in (*cell.reasons, *cell.doubts)]
        if any(cell.failed for cell in cells):
            reasons.insert(0, "cases failed without a result")
        otherwise = "the budget ran out first" if self.budget else "none was generated"
        return "; ".join(dict.fromkeys(reasons)) or otherwise

    @property
    def inconclusive(self) -> int:
        replays = sum(each.result is ReplayResult.INCONCLUSIVE for each in self.replays)
        return replays + sum(cell.inconclusive for cell in self.cells)

    @property
    def unable(self) -> list[Replay]:
        """The stored cases that their targets can no longer run."""
        return [each for each in self.replays if each.result is ReplayResult.CANNOT_RUN]

    @property
    def fails_strictly(self) -> bool:
        return self.strict and bool(self.stale or self.inconclusive)

    @property
    def exit_status(self) -> int:
        if self.errors:
            return 2
        if self.new or self.lost or self.fails_strictly or self.unable:
            return 1
        return 0 if self.complete and self.checked_anything and not self.unchecked else 2


def counterparts(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    """For each of our targets, the baseline's that was typed alike or is another release or build of the same one.

    Both map a target as typed to its identity.
    """
    found = {typed: typed for typed in ours if typed in theirs}
    for typed, identity in ours.items():
        alike = [other for other in theirs if theirs[other] == identity]
        same_options = [other for other in alike if other.partition(",")[2] == typed.partition(",")[2]]
        if alike and typed not in found:
            found[typed] = min(same_options or alike, key=lambda other: other in found.values())
    return found


RESULTS = TypeAdapter(Results)


def results_text(results: Results) -> bytes:
    assert results.format == FORMAT
    cells: Any = {"cells": {"__all__": {"hashes"}}}
    return RESULTS.dump_json(results, indent=1, exclude=cells | {"baseline_coverage": {"__all__": cells}}) + b"\n"


def read_results(folder: Path, name: str = RESULTS_FILE) -> Results:
    path = folder / name
    document = parse_json(read_bytes(path), path)
    if isinstance(document, dict) and "format" not in document:
        raise InputError(f"{path}: format: Field required")
    results = validate(RESULTS, document, path)
    for finding in (*results.findings, *results.fixed):
        if _lies_outside(finding.fixture):
            raise InputError(f"{path}: findings: the fixture {finding.fixture!r} lies outside the folder")
    if _lies_outside(results.previous):
        raise InputError(f"{path}: previous: {results.previous!r} lies outside the folder")
    if results.shard and not 1 <= results.shard[0] <= results.shard[1] <= 10_000:
        raise InputError(f"{path}: shard: {list(results.shard)} is not a shard")
    try:
        return _completed(results, document)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: cells: a sketch is damaged") from error


def _lies_outside(name: str) -> bool:
    return Path(name).is_absolute() or ".." in Path(name).parts


def _completed(results: Results, document: dict[str, Any]) -> Results:
    """With what earlier releases did not store."""
    cells = tuple(map(_completed_cell, results.cells, document["cells"]))
    findings, fixed = (tuple(map(completed, group)) for group in (results.findings, results.fixed))
    results = replace(results, cells=cells, findings=findings, fixed=fixed)
    if "fixed_entries" in document:
        return results
    entries = [FixedEntry(each.target, each.subject, None) for each in results.stale]
    entries += [
        FixedEntry(each.target, each.known.name, each.known.reason)
        for each in fixed
        if each.known and not each.intermittent
    ]
    return replace(results, fixed_entries=tuple(entries))


def _completed_cell(cell: Cell, stored: dict[str, Any]) -> Cell:
    if "compared" not in stored:
        cell = replace(cell, compared=_likely_compared(cell))
    if smallest := base64.b64decode(stored.get("sketch", "")):
        cell = replace(cell, hashes=tuple(short_hash(smallest[at : at + 8]) for at in range(0, len(smallest), 8)))
    return cell


def _likely_compared(cell: Cell) -> int:
    return max(cell.cases - cell.inconclusive - max(cell.traits.get("invalid", 0), cell.unspecified), 0)


def results_folder(given: Path) -> Path:
    """Users name the folder or the file in it."""
    return given.parent if given.name == RESULTS_FILE else given
