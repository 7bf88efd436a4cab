"""Wording that the reports share, and the cleaning of text that came from targets and users."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from opconform.harness.results import Cell, Finding, Results

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """With control characters written as escapes, so that they neither act on a terminal nor break XML."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(visible(text).split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def title(finding: Finding) -> str:
    return f"{finding.kind} in {' + '.join(finding.ops)} on {finding.target}"


def also(finding: Finding, folder: Path) -> str:
    """A finding that is listed under another, of the same bug."""
    marks = filter(None, [finding.id, finding.change, plural(finding.count, "case") * (finding.count > 1)])
    return f"{finding.kind} in {' + '.join(finding.ops)} [{', '.join(marks)}] {folder / finding.fixture}"


def commands(finding: Finding, folder: Path, kin: Sequence[Finding] = ()) -> dict[str, str]:
    """What a user can do with a finding, each as a line to paste into a shell."""
    path, *others = (shlex.quote(str(folder / each.fixture)) for each in (finding, *kin))
    target = shlex.quote(finding.target)
    unknown = " --no-known" if finding.status == "known" else ""
    return {
        "repeat": f"opconform replay {path} --target {target}{unknown}",
        "export": f"opconform export {path} --target {target} --out {shlex.quote('bug-' + finding.id)}",
        "keep": " ".join(["opconform promote", path, *others]),
    }


def findings_in(results: Results, cell: Cell) -> list[Finding]:
    """Those that belong to the cell's op, or that only its search met."""
    ops = {each.op for each in results.cells if each.target == cell.target}

    def homes(finding: Finding) -> set[str]:
        own = finding.ops[0] if len(finding.ops) == 1 and finding.ops[0] in ops else "graph"
        return {*finding.searched, own} if finding.known or own not in ops else {own}

    return [each for each in results.findings if each.target == cell.target and cell.op in homes(each)]


def headline(results: Results) -> str:
    """The run in one line."""
    new, known = len(results.new_bugs), len(results.findings) - len(results.new)
    parts = [plural(new, "new finding") if new else "no new findings"]
    if results.baseline and new:
        tonight = sum(each.change == "new tonight" for each in results.new_bugs)
        parts[0] += f" ({tonight} new tonight, {new - tonight} still failing)"
    counts = {
        "fixed": len(results.fixed),
        "known": known,
        "stale": len(results.stale),
        "with lost coverage": len(results.lost),
        "stored and no longer able to run": sum(each.result == "cannot run" for each in results.replays),
    }
    parts += [f"{count} {what}" for what, count in counts.items() if count]
    if results.errors:
        parts.append(plural(len(results.errors), "error"))
    warning = (
        "INCOMPLETE RUN: " if not results.complete else "" if results.checked_anything else "NOTHING WAS CHECKED: "
    )
    line = warning + ", ".join(parts)
    return line[0].upper() + line[1:]


def extent(results: Results) -> str:
    """How much was done."""
    if results.command == "replay":
        return f"{plural(len(results.replays), 'replay')} in {duration(results.seconds)}"
    cases, unsupported = (sum(getattr(cell, key) for cell in results.cells) for key in ("cases", "unsupported"))
    shard = f", shard {results.shard[0]}/{results.shard[1]}" if results.shard else ""
    counts = f"{cases:,} cases judged and {unsupported:,} unsupported"
    return f"{counts} in {duration(results.seconds)}, seed {results.seed}{shard}"


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
