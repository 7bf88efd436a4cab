"""Progress and results, as text for a terminal or a CI log."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from math import inf
from pathlib import Path
from typing import TextIO

from opconform.harness.findings.finding import Finding
from opconform.harness.results.record import UNJUDGED, Cell, ReplayResult, Results
from opconform.harness.results.releases import Effect, Upgrade, upgrades
from opconform.reports import upgrade as wording
from opconform.reports.commands import Commands
from opconform.reports.text import (
    ACCEPTING,
    also,
    came_back,
    duration,
    extent,
    findings_in,
    headline,
    marks,
    one_line,
    place,
    plural,
    severities,
    title,
    unsettled,
    visible,
)

_LOG_LINES = 8
_MESSAGE_LINES = 6


class Progress:
    """One line that rewrites itself on a terminal; in a log, a new line now and then."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._live = stream, stream.isatty()
        self._began = self._shown = time.monotonic()

    def update(self, snapshot: Callable[[], Results]) -> None:
        now = time.monotonic()
        if now - self._shown < (0.2 if self._live else max(5.0, min((now - self._began) / 4, 60))):
            return
        self._shown, results = now, snapshot()
        begun = sum(bool(cell.cases or cell.unsupported) for cell in results.cells)
        line = (
            f"[{duration(results.seconds)}] search {begun} of {len(results.cells)}: "
            f"{sum(cell.cases for cell in results.cells):,} cases, {len(results.new_bugs)} new, "
            f"{len(results.findings) - len(results.new)} known"
        )
        self._stream.write(f"\r\x1b[K{line}" if self._live else f"{line}\n")
        self._stream.flush()

    def clear(self) -> None:
        if self._live:
            self._stream.write("\r\x1b[K")


def summary(results: Results, folder: Path) -> str:
    sections = [
        list(_replay_table(results) if results.command == "replay" else _search_table(results)),
        list(_targets(results)),
        list(_known(results)),
        [f"Stale known failure {each.subject} on {each.target}: {one_line(each.text)}" for each in results.stale],
        [f"Fixed: {title(each)} [{each.id}]" for each in results.fixed],
        [
            f"Unsettled: {each.file} on {each.target} is {each.result}: {one_line(each.detail)}"
            for each in unsettled(results)
        ],
        [f"Accepted fall in coverage of {place(each)}: {one_line(each.text, 600)}" for each in results.accepted],
        [f"LOST COVERAGE of {place(each)}: {one_line(each.text, 600)}" for each in results.lost],
        [ACCEPTING] if results.lost else [],
        [f"NOTHING CHECKED for {place(each)}: {one_line(each.text)}" for each in results.unchecked],
        [
            f"CANNOT RUN {each.file} on {each.target}: {one_line(each.detail)}"
            for each in results.replays
            if each.result is ReplayResult.CANNOT_RUN
        ],
        *(
            [*details(finding), *(f"  {line}" for line in leads(results, finding, folder))]
            for finding in results.new_bugs
        ),
        [
            f"{headline(results)}. {severities(results)}".rstrip(),
            f"{extent(results)}. Report: {folder / 'report.html'}",
        ],
        *(list(_upgrade(each, Commands(results, folder))) for each in upgrades(results)),
    ]
    return visible("\n" + "\n\n".join("\n".join(lines) for lines in sections if lines))


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The first column is repeated over as many blocks as the others need to fit the terminal."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    room, blocks = shutil.get_terminal_size().columns if sys.stdout.isatty() else inf, [[0]]
    for at in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(widths[each] + 3 for each in blocks[-1]) + widths[at] > room:
            blocks.append([0])
        blocks[-1].append(at)
    for number, block in enumerate(blocks):
        yield from [""] * bool(number)
        yield from ("   ".join(row[at].ljust(widths[at]) for at in block).rstrip() for row in rows)


def _search_table(results: Results) -> Iterator[str]:
    targets = list(dict.fromkeys(cell.target for cell in results.cells))
    cells = {(cell.op, cell.target): cell for cell in results.cells}
    ops = dict.fromkeys(op for op, _ in cells)
    rows = [[op, *(cell_text(results, cells.get((op, target))) for target in targets)] for op in ops]
    if rows:
        yield from table([["cases judged", *targets], *rows])


def cell_text(results: Results, cell: Cell | None) -> str:
    if cell is None:
        return ""
    if not cell.cases:
        return "unsupported" if cell.unsupported else "not reached"
    statuses = [finding.status for finding in findings_in(results, cell)]
    counts = {
        "NEW": statuses.count("new"),
        "known": statuses.count("known"),
        "unsupported": cell.unsupported,
        "only screened": cell.screened,
        "resized": cell.resized,
        "inconclusive": cell.inconclusive,
    }
    notes = [f"{count:,} {what}" for what, count in counts.items() if count]
    if not results.checked(cell):
        notes.append("none compared")
    if cell.delegated is not None:
        notes.append(f"{cell.delegated:,} delegated")
    return f"{cell.cases:>6,}  {', '.join(notes)}"


def _replay_table(results: Results) -> Iterator[str]:
    targets = list(dict.fromkeys(each.target for each in results.replays))
    shown = {
        (each.file, each.target): f"{each.result} (known)" if each.known else each.result for each in results.replays
    }
    rows = [
        [file, *(shown.get((file, target), "") for target in targets)] for file in sorted({file for file, _ in shown})
    ]
    if rows:
        yield from table([["case", *targets], *rows])
    reasons = dict.fromkeys(
        f"{each.result} on {each.target}: {one_line(each.detail)}"
        for each in results.replays
        if each.result in UNJUDGED
    )
    yield from ["", *reasons] if reasons else ()


def _targets(results: Results) -> Iterator[str]:
    for info in results.targets:
        about = [", ".join(f"{name} {version}" for name, version in info.versions.items())]
        about += [f"limits {info.limits}"] * bool(info.limits) + [f"relaxed: {', '.join(info.relaxed)}"] * bool(
            info.relaxed
        )
        yield f"{info.target}: {'; '.join(about)}"
        yield from (f"  {line}" for line in info.note.splitlines())


def _known(results: Results) -> Iterator[str]:
    if known := results.known:
        yield "Known failures:"
    for finding in known:
        assert finding.known is not None
        seen = plural(finding.count, "case") if finding.count else "its fixture"
        yield f"  {finding.target}: {finding.known.name} ({finding.graded}, {finding.kind}, {seen})" + (
            ", new tonight" if finding.change == "new tonight" else ""
        )


def _upgrade(upgrade: Upgrade, commands: Commands) -> Iterator[str]:
    yield wording.question(upgrade)
    if upgrade.falls:
        yield f"  {wording.FALLS}:"
        yield from (f"    {each.subject}: {one_line(each.text, 600)}" for each in upgrade.falls)
    for effect, bugs in wording.groups(upgrade).items():
        yield f"  {wording.HEADINGS[effect]}:"
        for each in bugs:
            line = f"    {each.finding.graded}: {wording.name(upgrade, each)}"
            yield line if effect is Effect.SHARES else f"{line}; {wording.grounds(upgrade, each)}"
            if effect is Effect.BREAKS and (bisect := commands.bisect(upgrade, each)):
                yield f"      {bisect}"
    yield f"{wording.verdict(upgrade)} {wording.tally(upgrade)}"


def details(finding: Finding) -> list[str]:
    lines = [f"NEW {title(finding)} [{marks(finding)}]"]
    if why := came_back(finding):
        lines.append(f"  {why}")
    lines += [f"  {line[:600]}" for line in finding.message.strip().splitlines()[:_MESSAGE_LINES]]
    lines += [f"    {line}" for line in finding.case]
    return [visible(line) for line in (*lines, *(f"  {each}" for each in evidence(finding)))]


def evidence(finding: Finding) -> list[str]:
    """Expected beside actual, the rule, what the target printed, and the innermost Python frame of a crash."""
    fields = []
    if shown := finding.comparison:
        for name, kind, values in (
            ("expected", shown.expected, shown.expected_values),
            ("actual", shown.actual, shown.actual_values),
        ):
            listed = ["..."] * bool(shown.start) + list(values[:16]) + ["..."] * (len(values) > 16)
            fields.append((name, f"{kind} [{', '.join(listed)}]" if values else kind))
        fields.append(("first", shown.first))
    fields.append(("rule", finding.rule))
    printed, _, stack = finding.log.partition("Fatal Python error")
    fields += [("output", line[:300]) for line in printed.strip().splitlines()[-_LOG_LINES:]]
    frames = (line.strip().removeprefix("File ") for line in stack.splitlines() if line.startswith("  File "))
    fields.append(("died at", next(frames, "")[:300]))
    return [f"{name:<9}{text}" for name, text in fields if text]


def leads(results: Results, finding: Finding, folder: Path) -> list[str]:
    """Where else the bug shows, and how to see it again."""
    elsewhere = (f"also     {also(each, folder)}" for each in results.linked_to(finding))
    return [*elsewhere, f"repeat   {Commands(results, folder).repeat(finding)}"]
