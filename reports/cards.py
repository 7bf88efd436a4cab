"""What the page shows of each bug and of each target."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from opconform.harness.findings.finding import Finding
from opconform.harness.results.record import UNJUDGED, ReplayResult, Results, TargetInfo
from opconform.reports.text import findings_in

Status = Literal["new", "fixed", "known"]
Tone = Literal["bad", "warn", "good"]


@dataclass(frozen=True)
class Card:
    """One bug."""

    status: Status
    finding: Finding
    linked: Sequence[Finding]
    """The other places where it shows."""
    ops: Sequence[str]
    """Those that it is filed under: its own, and the searches that it counts against."""

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(each.kind for each in (self.finding, *self.linked)))


@dataclass(frozen=True)
class TargetRow:
    info: TargetInfo
    tone: Tone
    verdict: str
    bugs: Counter[Status]
    judged: int
    unsupported: int


def anchor(finding: Finding) -> str:
    """Its address in the page, which stays the same from night to night as its id does."""
    target = hashlib.sha256(finding.target.encode(errors="backslashreplace")).hexdigest()[:6]
    name = "".join(char for char in finding.id if char.isascii() and (char.isalnum() or char == "-"))
    return f"{'fixed' if finding.change == 'fixed' else 'finding'}-{name}-{target}"


def cards(results: Results) -> list[Card]:
    searches: dict[str, list[str]] = {}
    for cell in results.cells:
        for finding in findings_in(results, cell):
            searches.setdefault(anchor(finding), []).append(cell.op)

    def card(status: Status, finding: Finding, linked: Sequence[Finding] = ()) -> Card:
        ops = [op for each in (finding, *linked) for op in (*each.ops, *searches.get(anchor(each), ()))]
        return Card(status, finding, linked, list(dict.fromkeys(ops)))

    return [
        *(card("new", each, results.linked_to(each)) for each in results.new_bugs),
        *(card("fixed", each) for each in results.fixed),
        *(card("known", each) for each in results.known),
    ]


def target_infos(results: Results) -> list[TargetInfo]:
    """Of every target that the results name, in the order of the run."""
    infos = {info.target: info for info in results.targets}
    for target in [cell.target for cell in results.cells] + [each.target for each in results.findings + results.fixed]:
        infos.setdefault(target, TargetInfo(target, target))
    return list(infos.values())


def target_rows(results: Results, shown: Sequence[Card]) -> list[TargetRow]:
    """Those that need a look come first."""
    verdicts: dict[str, tuple[Tone, str]] = {}
    for target, tone, verdict in _troubles(results):
        verdicts.setdefault(target, (tone, verdict))
    otherwise: tuple[Tone, str] = ("good", "passed") if results.complete else ("warn", "incomplete")
    rows = []
    for info in target_infos(results):
        bugs = Counter(card.status for card in shown if card.finding.target == info.target)
        rows.append(TargetRow(info, *verdicts.get(info.target, otherwise), bugs, *_cases(results, info.target)))
    return sorted(rows, key=lambda row: ("bad", "warn", "good").index(row.tone))


def _troubles(results: Results) -> Iterator[tuple[str, Tone, str]]:
    """The worst first."""
    yield from ((each.target, "bad", "failed") for each in results.new)
    yield from ((each.target, "bad", "lost coverage") for each in results.lost)
    yield from ((each.target, "bad", "cannot run a case") for each in results.unable)
    if results.strict:
        yield from ((each.target, "bad", "stale entry") for each in results.stale)
        yield from ((each.target, "bad", "inconclusive") for each in results.cells if each.inconclusive)
        doubts = (each for each in results.replays if each.result is ReplayResult.INCONCLUSIVE)
        yield from ((each.target, "bad", "inconclusive") for each in doubts)
    for notice in results.unchecked:
        yield notice.target, "warn", "partly checked" if notice.subject else "nothing checked"
    yield from ((each.target, "warn", "error") for each in results.replays if each.result is ReplayResult.ERROR)
    for info in results.targets if results.complete else ():
        if not _cases(results, info.target)[0]:
            yield info.target, "warn", "nothing checked"
        elif results.errors:  # An error does not say whose it is.
            yield info.target, "warn", "no new findings"


def _cases(results: Results, target: str) -> tuple[int, int]:
    """How many were judged, and how many were not."""
    if results.command == "replay":
        unjudged = [each.result in UNJUDGED for each in results.replays if each.target == target]
        return unjudged.count(False), unjudged.count(True)
    cells = [cell for cell in results.cells if cell.target == target]
    return sum(cell.cases for cell in cells), sum(cell.unsupported for cell in cells)
