"""An earlier run to compare with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from opconform.cases.documents import read_bytes
from opconform.cases.errors import InputError
from opconform.cases.files import Fixture, parse_fixture
from opconform.harness.results import Cell, Finding, Notice, Results, read_results, results_folder
from opconform.harness.spec import TargetSpec


@dataclass(frozen=True)
class Earlier:
    """A finding of the baseline, under the name that its target has in this run."""

    target: str
    finding: Finding
    fixture: Fixture
    text: str


@dataclass(frozen=True)
class Baseline:
    title: str
    findings: tuple[Earlier, ...]
    cells: dict[tuple[str, str], Cell]

    def lost(self, cells: Sequence[Cell]) -> Iterator[Notice]:
        for cell in cells:
            before = self.cells.get((cell.target, cell.op))
            if before is None:
                continue
            if before.cases and cell.unsupported and not cell.cases:
                why = max(cell.reasons, key=lambda reason: cell.reasons[reason], default="")
                yield Notice(
                    cell.target, cell.op, f"the baseline judged {before.cases:,} cases; now all are unsupported: {why}"
                )
            elif before.delegated and cell.cases and not cell.delegated:
                yield Notice(
                    cell.target, cell.op, f"the baseline saw {before.delegated:,} cases delegated; now none is"
                )


def read_baseline(given: Path, specs: Sequence[TargetSpec]) -> Baseline:
    folder = results_folder(given)
    results = read_results(folder)
    findings = []
    cells: dict[tuple[str, str], Cell] = {}
    for spec in specs:
        before = _counterpart(results, spec)
        cells |= {(spec.typed, cell.op): cell for cell in results.cells if cell.target == before}
        for finding in results.findings:
            if finding.target == before:
                content = read_bytes(path := folder / finding.fixture)
                findings.append(
                    Earlier(spec.typed, finding, parse_fixture(content, path), content.decode(errors="replace"))
                )
    if not any(_counterpart(results, spec) for spec in specs):
        theirs = ", ".join(info.target for info in results.targets) or "none"
        raise InputError(
            f"{folder}: the baseline has none of this run's targets (it has {theirs}); give them one label="
        )
    return Baseline(f"{results.started or folder.name} (seed {results.seed})", tuple(findings), cells)


def _counterpart(results: Results, spec: TargetSpec) -> str | None:
    """The baseline's target that was typed alike or, failing that, is another release or build of the same one."""
    names = {info.target: info.identity for info in results.targets} or {
        cell.target: cell.target for cell in results.cells
    }
    if spec.typed in names:
        return spec.typed
    alike = [typed for typed, identity in names.items() if identity == spec.identity]
    same_options = [typed for typed in alike if typed.partition(",")[2] == spec.typed.partition(",")[2]]
    return next(iter(same_options or alike), None)
