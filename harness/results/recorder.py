"""Collects events on the controller, and keeps the output folder up to date."""

import hashlib
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from opconform.cases.documents import write_atomically
from opconform.cases.files import store
from opconform.harness.findings.finding import Finding, slug, worst_first
from opconform.harness.findings.identity import consolidate, labelled, really_fixed
from opconform.harness.results.baseline import Baseline, still_fixed, with_returns
from opconform.harness.results.counting import added, added_claims
from opconform.harness.results.coverage import with_falls
from opconform.harness.results.distinct import SeenCases
from opconform.harness.results.events import Event
from opconform.harness.results.record import (
    RESULTS_FILE,
    Cell,
    ClaimCount,
    CrossCheck,
    FixedEntry,
    Notice,
    Replay,
    Results,
    TargetInfo,
    results_text,
)

_SAVE_SECONDS = 2.0
_PROMPT_SAVES = 100


class Recorder:
    def __init__(self, folder: Path, header: Results, baseline: Baseline | None = None) -> None:
        """Earlier results in the folder must have been kept by now."""
        self.folder, self._header, self._baseline = folder, header, baseline
        self._began = self._saved = time.monotonic()
        self._targets: dict[str, TargetInfo] = {info.target: info for info in header.targets}
        self._cells: dict[tuple[str, str], Cell] = {(cell.target, cell.op): cell for cell in header.cells}
        self._seen = SeenCases(folder if header.shard else None)
        self._begun: set[tuple[str, str]] = set()
        self._sightings: dict[str, tuple[Finding, str]] = {}
        self._repeats: dict[str, Counter[str]] = defaultdict(Counter)
        self._claims: list[ClaimCount] = []
        self._broken: dict[str, set[str]] = defaultdict(set)
        self._still_failing: set[str] = set()
        self._replays: list[Replay] = []
        self.cross_checks: list[CrossCheck] = []
        self._stale: dict[Notice, None] = {}
        self._fixed_entries: dict[FixedEntry, None] = {}
        self._errors = dict.fromkeys(header.errors)
        self._prompt_saves, self._pause = _PROMPT_SAVES, _SAVE_SECONDS
        self._written: set[str] = set()
        """The files that this run made, which are the only ones that it may remove."""
        self.save()

    def take(self, event: Event) -> None:
        self._targets |= {info.target: info for info in event.targets}
        for cell in map(self._seen.counted, event.cells):
            key = cell.target, cell.op
            self._begun.add(key)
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
        self._claims += event.claims
        for token, name in event.broken.items():
            self._broken[token].add(name)
        self._still_failing.update(event.still_failing)
        self._replays += event.replays
        self._stale |= dict.fromkeys(event.stale)
        self._fixed_entries |= dict.fromkeys(event.fixed_entries)
        self._errors |= dict.fromkeys(event.errors)
        is_news = any(not each.finding or each.finding.status == "new" for each in event.sightings)
        # A new finding must reach the disk at once, but saving for each of hundreds would take quadratic time.
        if (is_news and self._prompt_saves > 0) or time.monotonic() - self._saved > self._pause:
            self._prompt_saves -= is_news
            self.save()

    def _file_name(self, finding: Finding, text: str) -> str:
        """Named after its content, so that it can never take the place of a different finding."""
        identity = self._targets[finding.target].identity
        digest = hashlib.sha256(text.encode()).hexdigest()[:8]
        return f"findings/{slug(identity)}-{slug('-'.join(finding.ops))}-{finding.kind}-{digest}.json"

    def snapshot(self, *, complete: bool = False) -> Results:
        sightings = [self._counted(token, finding) for token, (finding, _) in self._sightings.items()]
        findings = consolidate(each for each in sightings if each.change != "fixed")
        inherited = self._baseline.fixed_entries if self._baseline else ()
        # A search of a complete run that never began was not selected, as with pytest's `-k`.
        cells = [cell for key, cell in self._cells.items() if key in self._begun or not complete]
        if self._baseline:
            findings = labelled(
                findings, [replace(each.finding, target=each.target) for each in self._baseline.findings]
            )
        findings = list(worst_first(with_returns(findings, inherited)))
        results = replace(
            self._header,
            seconds=round(time.monotonic() - self._began, 1),
            complete=complete,
            targets=tuple(self._targets.values()),
            cells=tuple(cells),
            claims=added_claims(self._claims),
            findings=tuple(findings),
            fixed=really_fixed((each for each in sightings if each.change == "fixed"), findings),
            stale=tuple(self._stale),
            replays=tuple(self._replays),
            cross_checks=tuple(self.cross_checks),
            errors=tuple(self._errors),
            fixed_entries=still_fixed([*inherited, *self._fixed_entries], findings),
        )
        return with_falls(results) if complete else results

    def _counted(self, token: str, finding: Finding) -> Finding:
        counts = self._repeats.get(token, Counter())
        change = "still failing" if token in self._still_failing else finding.change
        searched, claims = tuple(filter(None, counts)), tuple(self._broken.get(token, ()))
        return replace(finding, count=counts.total(), searched=searched, claims=claims, change=change)

    def save(self, *, complete: bool = False) -> Results:
        began, results = time.monotonic(), self.snapshot(complete=complete)
        texts = {finding.fixture: text for finding, text in self._sightings.values()}
        wanted = {finding.fixture for finding in (*results.findings, *results.fixed)}
        self._written |= {name for name in wanted - self._written if store(self.folder / name, texts[name])}
        write_atomically(self.folder / RESULTS_FILE, results_text(results))
        for name in self._written - wanted:
            (self.folder / name).unlink(missing_ok=True)
        self._written &= wanted
        self._saved = time.monotonic()
        self._pause = max(_SAVE_SECONDS, 10 * (self._saved - began))
        return results
