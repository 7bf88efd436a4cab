"""Markdown: text that stays text, and a run as a summary for a CI job's page."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from opconform.harness.results.record import Notice, Results
from opconform.harness.results.releases import Upgrade, upgrades
from opconform.reports import upgrade as wording
from opconform.reports.terminal import cell_text, evidence, leads
from opconform.reports.text import (
    ACCEPTING,
    came_back,
    extent,
    headline,
    one_line,
    severities,
    title,
    unsettled,
    visible,
)

_DETAILED = 30
"""A job summary is limited to 1 MiB."""
_MOST_LISTED = 500


def inline(text: str) -> str:
    """As a code span, in which markup, links and mentions stay text."""
    line = one_line(text, 400)
    ticks = "`" * (_longest_run(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`" if line else ""


def block(lines: Iterable[str]) -> str:
    text = visible("\n".join(lines))
    fence = "`" * max(_longest_run(text) + 1, 3)
    return f"{fence}text\n{text}\n{fence}"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def table(rows: Sequence[Sequence[str]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in lines)


def run_summary(results: Results, folder: Path) -> str:
    return "\n\n".join(_sections(results, folder)) + "\n"


def _sections(results: Results, folder: Path) -> Iterator[str]:
    yield f"# opconform: {headline(results)}"
    yield f"{severities(results)} {extent(results)}.".lstrip()
    yield from (block(error.splitlines()[-20:]) for error in results.errors[:_DETAILED])
    for upgrade in upgrades(results):
        yield from _upgrade(upgrade)
    unable = results.unable
    yield from _notices("Nothing checked", results.unchecked)
    yield from _notices("Lost coverage", results.lost)
    if results.lost:
        yield ACCEPTING
    yield from _listed(
        "Fixtures that no longer run",
        [f"{inline(each.file)} on {inline(each.target)}: {inline(each.detail)}" for each in unable],
    )
    if results.new:
        yield "## New findings"
    for finding in results.new_bugs[:_DETAILED]:
        yield f"### {finding.graded}: {inline(title(finding))} {inline(finding.id)} {finding.change}".rstrip()
        if why := came_back(finding):
            yield inline(why)
        yield block(
            [one_line(finding.message, 600), *finding.case, *evidence(finding), *leads(results, finding, folder)]
        )
    yield from _listed(
        "More new findings", [f"{each.graded}: {inline(title(each))}" for each in results.new_bugs[_DETAILED:]]
    )
    yield from _listed("Fixed", [f"{inline(title(each))} {inline(each.id)}" for each in results.fixed])
    yield from _listed(
        "Neither passed nor failed",
        [
            f"{inline(each.file)} on {inline(each.target)}: {inline(each.result)}, {inline(each.detail)}"
            for each in unsettled(results)
        ],
    )
    yield from _notices("Accepted falls in coverage", results.accepted)
    yield from _notices("Stale known failures", results.stale)
    if results.cells:
        targets = list(dict.fromkeys(cell.target for cell in results.cells))
        cells = {(cell.op, cell.target): cell_text(results, cell).strip() for cell in results.cells}
        ops = dict.fromkeys(op for op, _ in cells)
        yield "## Cases judged"
        yield table(
            [
                ["Op", *map(inline, targets)],
                *([inline(op), *(cells.get((op, each), "") for each in targets)] for op in ops),
            ]
        )
    known = [
        f"{each.graded}: {inline(each.known.name)} on {inline(each.target)} {each.change}"
        for each in results.known
        if each.known
    ]
    yield from _listed("Known failures", known)
    about = {info.target: ", ".join([*map(" ".join, info.versions.items()), *info.relaxed]) for info in results.targets}
    yield from _listed(
        "Targets",
        [f"{inline(info.target)}: {inline(about[info.target])} {inline(info.note)}" for info in results.targets],
    )


def _upgrade(upgrade: Upgrade) -> Iterator[str]:
    yield f"## {wording.question(upgrade, inline)}"
    yield f"**{wording.verdict(upgrade)}** {wording.tally(upgrade)}"
    rows = [[wording.FALLS, "", inline(each.subject), inline(each.text)] for each in upgrade.falls]
    for effect, bugs in wording.groups(upgrade).items():
        for each in bugs:
            grounds = inline(wording.grounds(upgrade, each))
            rows.append([wording.HEADINGS[effect], each.finding.graded, inline(wording.name(upgrade, each)), grounds])
    if rows:
        yield table([["The newer release", "Severity", "What", "Grounds"], *rows[:_MOST_LISTED]])


def _notices(heading: str, notices: Sequence[Notice]) -> Iterator[str]:
    places = (" on ".join(map(inline, filter(None, (each.subject, each.target)))) for each in notices)
    return _listed(heading, [f"{place}: {inline(each.text)}" for place, each in zip(places, notices, strict=True)])


def _listed(heading: str, items: Sequence[str]) -> Iterator[str]:
    if items:
        yield f"## {heading}"
        yield "\n".join(f"- {item}".rstrip() for item in items[:_MOST_LISTED])
