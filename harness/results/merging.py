"""Joins the results of shards, or of jobs that ran different targets, into one run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from opconform.cases.errors import InputError
from opconform.harness.findings.finding import worst_first
from opconform.harness.findings.identity import consolidate, really_fixed
from opconform.harness.results.baseline import still_fixed, with_returns
from opconform.harness.results.counting import added, added_claims
from opconform.harness.results.coverage import with_falls
from opconform.harness.results.distinct import distinct_among
from opconform.harness.results.record import BaselineCoverage, Cell, Notice, Results


def merge(parts: Mapping[Path, Results]) -> Results:
    runs = list(parts.values())
    if len({(each.seed, each.command) for each in runs}) > 1:
        seeds = ", ".join(f"{folder} has {each.seed}" for folder, each in parts.items())
        raise InputError(f"these are not parts of one run, since their seeds differ: {seeds}")
    cells: dict[tuple[str, str], dict[Path, Cell]] = defaultdict(dict)
    for folder, each in parts.items():
        for cell in each.cells:
            cells[cell.target, cell.op][folder] = cell
    for (target, op), pieces in cells.items() or [(("the run", "any op"), dict.fromkeys(parts, Cell("", "")))]:
        _check_shards(f"{op} on {target}", {folder: parts[folder] for folder in pieces})
    if len(runs) == 1:
        return runs[0]
    try:
        joined = [_whole(pieces) for pieces in cells.values()]
    except ValueError as error:
        raise InputError(f"{', '.join(map(str, parts))}: cells: a digest is damaged") from error
    findings = consolidate(finding for each in runs for finding in each.findings)
    entries = [entry for each in runs for entry in each.fixed_entries]
    returned = [entry for entry in entries if any(entry.covers(finding) for each in runs for finding in each.new)]
    findings = list(worst_first(with_returns(findings, returned)))
    named: dict[str, tuple[str, ...]] = {}
    for target, ops in (item for each in runs for item in each.named.items()):
        named[target] = tuple(dict.fromkeys([*named.get(target, ()), *ops]))
    merged = replace(
        runs[0],
        started=min(each.started for each in runs),
        seconds=max(each.seconds for each in runs),
        complete=all(each.complete for each in runs),
        loaded=any(each.loaded for each in runs),
        previous="",
        shard=None,
        budget=max((each.budget for each in runs if each.budget), default=None),
        strict=any(each.strict for each in runs),
        accept_fall=all(each.accept_fall for each in runs),
        named=named,
        baseline=max(each.baseline for each in runs),
        targets=tuple({info.target: info for each in runs for info in each.targets}.values()),
        cells=tuple(joined),
        claims=added_claims(claim for each in runs for claim in each.claims),
        findings=tuple(findings),
        fixed=really_fixed((each for run in runs for each in run.fixed), findings),
        stale=tuple(dict.fromkeys(notice for each in runs for notice in each.stale)),
        lost=tuple(_lost_in_older([each for each in runs if not each.baseline_coverage], joined)),
        accepted=(),
        replays=tuple(row for each in runs for row in each.replays),
        cross_checks=tuple(dict.fromkeys(check for each in runs for check in each.cross_checks)),
        errors=tuple(dict.fromkeys(error for each in runs for error in each.errors)),
        fixed_entries=still_fixed(entries, findings),
        baseline_coverage=_baseline_coverage(runs),
    )
    # What one part lacks, another may have, so the whole is compared afresh.
    return with_falls(merged, [notice for each in runs for notice in each.accepted]) if merged.complete else merged


def _whole(pieces: Mapping[Path, Cell]) -> Cell:
    return replace(reduce(added, pieces.values()), distinct=distinct_among(pieces), hashes=())


def _baseline_coverage(runs: Sequence[Results]) -> tuple[BaselineCoverage, ...]:
    """Each job may have had a baseline of its own."""
    cells: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)
    for coverage in (coverage for each in runs for coverage in each.baseline_coverage):
        cells[coverage.target, coverage.identity] |= {cell.op: cell for cell in coverage.cells}
    return tuple(BaselineCoverage(*key, tuple(by_op.values())) for key, by_op in cells.items())


def _check_shards(what: str, parts: Mapping[Path, Results]) -> None:
    """Every search must be there exactly once."""
    shards = {folder: each.shard or (1, 1) for folder, each in parts.items()}
    count = max(total for _, total in shards.values())
    if len(set(shards.values())) < len(shards) or any(total != count for _, total in shards.values()):
        overlap = ", ".join(f"{folder} ({index}/{total})" for folder, (index, total) in shards.items())
        raise InputError(f"these overlap on {what}: {overlap}; give each part once")
    if missing := sorted(set(range(1, count + 1)) - {index for index, _ in shards.values()}):
        names = ", ".join(f"{index}/{count}" for index in missing[:10])
        raise InputError(f"shard {names} is missing for {what}; add its results folder, or run it again")
    if len({(each.examples, each.budget) for each in parts.values()}) > 1:
        raise InputError(f"{', '.join(map(str, parts))} were run with different --examples or --budget")
    if len({each.focus for each in parts.values()}) > 1:
        raise InputError(f"{', '.join(map(str, parts))} were run with different --dtype, --rank or --trait")


def _lost_in_older(runs: Sequence[Results], cells: Sequence[Cell]) -> list[Notice]:
    """Results of earlier releases hold only their own verdicts. What one shard lost, another may have kept."""
    whole = {(cell.target, cell.op): cell for cell in cells}
    notices = {(notice.target, notice.subject): notice for each in runs for notice in each.lost}
    return [
        notice
        for key, notice in notices.items()
        if key not in whole or not whole[key].cases or whole[key].delegated == 0
    ]
