"""Wording that the reports share, and the cleaning of text that came from targets and users."""

import re
from collections import Counter
from pathlib import Path

from opconform.harness.findings.finding import Finding
from opconform.harness.results.record import UNJUDGED, Cell, Notice, Replay, ReplayResult, Results

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
ACCEPTING = "If the fall in coverage is meant, run once with --accept-fall, and keep that run as the baseline."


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
    return f"{finding.kind} in {' + '.join(finding.ops)} [{marks(finding)}] {folder / finding.fixture}"


def marks(finding: Finding) -> str:
    found = [finding.id, finding.graded, finding.change]
    if finding.intermittent:
        found.append("intermittent")
    if finding.count > 1:
        found.append(plural(finding.count, "case"))
    return ", ".join(filter(None, found))


def came_back(finding: Finding) -> str:
    """Why a finding is new although an entry describes it."""
    if finding.status != "new" or not finding.known:
        return ""
    return (
        f"The known failure {finding.known.name} had been fixed, and is back. "
        "To accept it again, record it with a new reason."
    )


def replay_folder(folder: Path) -> Path:
    """Where replays of the findings in a folder go, so that they leave it alone."""
    return Path(f"{folder.resolve().name.lstrip('-~')}-replay")


def findings_in(results: Results, cell: Cell) -> list[Finding]:
    """Those that belong to the cell's op, or that only its search met."""
    ops = {each.op for each in results.cells if each.target == cell.target}

    def homes(finding: Finding) -> set[str]:
        own = finding.ops[0] if len(finding.ops) == 1 and finding.ops[0] in ops else "graph"
        return {*finding.searched, own} if finding.known or own not in ops else {own}

    return [each for each in results.findings if each.target == cell.target and cell.op in homes(each)]


def headline(results: Results) -> str:
    """The run in one line."""
    new = results.new_bugs
    parts = [plural(len(new), "new finding") if new else "no new findings"]
    changes = Counter(each.change for each in new)
    if changes[""] < len(new):
        unlabelled = f", {changes['']} with no baseline" if changes[""] else ""
        parts[0] += f" ({changes['new tonight']} new tonight, {changes['still failing']} still failing{unlabelled})"
    if results.fixed:
        parts.append(f"{len(results.fixed)} fixed")
    if results.known:
        parts.append(f"{len(results.known)} known")
    if absorbed := sum(each.change == "new tonight" and each.known.shipped for each in results.known if each.known):
        parts[-1] += f" ({absorbed} new tonight, absorbed by shipped entries)"
    counts = {
        "stale": len(results.stale),
        "inconclusive": results.inconclusive if results.strict else 0,
        "with lost coverage": len(results.lost),
        "with an accepted fall in coverage": len(results.accepted),
        "stored and no longer able to run": len(results.unable),
    }
    parts += [f"{count} {what}" for what, count in counts.items() if count]
    if results.errors:
        parts.append(plural(len(results.errors), "error"))
    line = _warning(results) + ", ".join(parts)
    return line[0].upper() + line[1:]


def _warning(results: Results) -> str:
    if not results.complete:
        return "INCOMPLETE RUN: "
    if not results.checked_anything:
        return "NOTHING WAS CHECKED: "
    if unchecked := results.unchecked:
        whole = sum(not each.subject for each in unchecked)
        where = {"on": (whole, "target"), "in": (len(unchecked) - whole, "op")}
        places = " and ".join(f"{word} {plural(*what)}" for word, what in where.items() if what[0])
        return f"NOTHING WAS CHECKED {places}: "
    return "FAILED UNDER --strict: " if results.fails_strictly else ""


def severities(results: Results) -> str:
    """The new findings by severity, the worst first; empty if there are none."""
    counts = Counter(each.graded for each in results.new_bugs)
    return f"By severity: {', '.join(f'{count} {name}' for name, count in counts.items())}." if counts else ""


def place(notice: Notice) -> str:
    return f"{notice.subject} on {notice.target}" if notice.subject else notice.target


def unsettled(results: Results) -> list[Replay]:
    """The stored cases of a run that the target took, and that neither passed nor failed."""
    if results.command == "replay":
        return []
    return [
        each
        for each in results.replays
        if each.result is ReplayResult.INCONCLUSIVE or (each.earlier and each.result in UNJUDGED)
    ]


def extent(results: Results) -> str:
    """How much was done."""
    if results.command == "replay":
        return f"{plural(len(results.replays), 'replay')} in {duration(results.seconds)}"
    cases, compared, unsupported, screened = (
        sum(getattr(cell, key) for cell in results.cells) for key in ("cases", "compared", "unsupported", "screened")
    )
    shard = f", shard {results.shard[0]}/{results.shard[1]}" if results.shard else ""
    focus = f", only {one_line(results.focus)}" if results.focus else ""
    counts = f"{cases:,} cases judged ({compared:,} valid and compared)"
    counts += f", {screened:,} only screened" if screened else ""
    counts += f" and {unsupported:,} unsupported"
    return f"{counts} in {duration(results.seconds)}, seed {results.seed}{shard}{focus}"


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
