"""Collects events on the controller, and keeps the output folder up to date."""

import hashlib
import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opconform.cases.documents import write_atomically
from opconform.cases.errors import InputError
from opconform.cases.files import store
from opconform.harness.baseline import Baseline
from opconform.harness.events import Event
from opconform.harness.grouping import consolidate
from opconform.harness.results import RESULTS_FILE, Cell, Finding, Notice, Replay, Results, TargetInfo, results_text
from opconform.harness.tally import added

_SAVE_SECONDS = 2.0


def open_folder(folder: Path) -> None:
    """Makes sure that results can be written, and moves those of an earlier run aside. Its findings stay."""
    try:
        (folder / "findings").mkdir(parents=True, exist_ok=True)
        if (earlier := folder / RESULTS_FILE).exists():
            stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(earlier.stat().st_mtime))
            content = earlier.read_bytes()
            write_atomically(folder / "earlier" / f"{stamp}-{hashlib.sha256(content).hexdigest()[:6]}.json", content)
        write_atomically(probe := folder / "findings" / ".writable", "")
        probe.unlink()
    except OSError as error:
        raise InputError(f"cannot write results to {folder}: {error.strerror}; choose another --out") from error


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9_]+", "-", text.lower()).strip("-")[:40]


class Recorder:
    def __init__(self, folder: Path, header: Results, baseline: Baseline | None = None) -> None:
        open_folder(folder)
        self.folder, self._header, self._baseline = folder, header, baseline
        self._began = self._saved = time.monotonic()
        self._targets: dict[str, TargetInfo] = {info.target: info for info in header.targets}
        self._cells: dict[tuple[str, str], Cell] = {(cell.target, cell.op): cell for cell in header.cells}
        self._sightings: dict[str, tuple[Finding, str]] = {}
        self._repeats: dict[str, Counter[str]] = defaultdict(Counter)
        self._still_failing: set[str] = set()
        self._replays: list[Replay] = []
        self._stale: dict[Notice, None] = {}
        self._errors = dict.fromkeys(header.errors)
        self._written: set[str] = set()
        """The files that this run made, which are the only ones that it may remove."""
        self.save()

    def take(self, event: Event) -> None:
        self._targets |= {info.target: info for info in event.targets}
        for cell in event.cells:
            key = cell.target, cell.op
            self._cells[key] = added(self._cells[key], cell) if key in self._cells else cell
        for sighting in event.sightings:
            if finding := sighting.finding:
                self._sightings[sighting.token] = (
                    replace(finding, fixture=self._file_name(finding, sighting.text)),
                    sighting.text,
                )
            else:
                del self._sightings[sighting.token]
        for token, counts in event.repeats.items():
            self._repeats[token].update(counts)
        self._still_failing.update(event.still_failing)
        self._replays += event.replays
        self._stale |= dict.fromkeys(event.stale)
        self._errors |= dict.fromkeys(event.errors)
        searching = self._header.command == "run" or len(self._sightings) < 20
        if (event.sightings and searching) or time.monotonic() - self._saved > _SAVE_SECONDS:
            self.save()

    def _file_name(self, finding: Finding, text: str) -> str:
        """Named after its content, so that it can never take the place of a different finding."""
        identity = self._targets[finding.target].identity
        digest = hashlib.sha256(text.encode()).hexdigest()[:8]
        return f"findings/{slug(identity)}-{slug('-'.join(finding.ops))}-{finding.kind}-{digest}.json"

    def snapshot(self, *, complete: bool = False) -> Results:
        sightings = [self._counted(token, finding) for token, (finding, _) in self._sightings.items()]
        findings = consolidate(each for each in sightings if each.change != "fixed")
        failing = {(each.target, each.id) for each in findings if each.change == "still failing"}
        cells = list(self._cells.values())
        keep_sketch = self._header.shard is not None
        return replace(
            self._header,
            seconds=round(time.monotonic() - self._began, 1),
            complete=complete,
            targets=tuple(self._targets.values()),
            cells=tuple(cell if keep_sketch else replace(cell, sketch="") for cell in cells),
            findings=tuple(self._labelled(findings)),
            fixed=tuple(each for each in sightings if each.change == "fixed" and (each.target, each.id) not in failing),
            stale=tuple(self._stale),
            lost=tuple(self._baseline.lost(cells)) if self._baseline else (),
            replays=tuple(self._replays),
            errors=tuple(self._errors),
        )

    def _counted(self, token: str, finding: Finding) -> Finding:
        counts = self._repeats.get(token, Counter())
        change = "still failing" if token in self._still_failing else finding.change
        return replace(finding, count=counts.total(), searched=tuple(filter(None, counts)), change=change)

    def _labelled(self, findings: Sequence[Finding]) -> Sequence[Finding]:
        """Another shard may have replayed the baseline's fixture, so a matching id and cause count too."""
        if self._baseline is None:
            return findings
        before = {(each.target, each.finding.symptom, each.finding.cause) for each in self._baseline.findings}
        before |= {(each.target, known.name, None) for each in self._baseline.findings if (known := each.finding.known)}
        keys = [(each.target, each.known.name if each.known else each.symptom, each.cause) for each in findings]
        return [
            replace(each, change=each.change or ("still failing" if key in before else "new tonight"))
            for each, key in zip(findings, keys, strict=True)
        ]

    def save(self, *, complete: bool = False) -> Results:
        results = self.snapshot(complete=complete)
        texts = {finding.fixture: text for finding, text in self._sightings.values()}
        wanted = {finding.fixture for finding in (*results.findings, *results.fixed)}
        self._written |= {name for name in wanted - self._written if store(self.folder / name, texts[name])}
        write_atomically(self.folder / RESULTS_FILE, results_text(results))
        for name in self._written - wanted:
            (self.folder / name).unlink(missing_ok=True)
        self._written &= wanted
        self._saved = time.monotonic()
        return results
