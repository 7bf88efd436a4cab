"""Keeps a finding as a regression fixture."""

from dataclasses import replace
from itertools import count
from pathlib import Path

from opconform.cases.errors import InputError
from opconform.cases.files import Fixture, fingerprint, fixture_text, read_fixture, store
from opconform.harness.findings.finding import slug
from opconform.harness.findings.marks import Marks
from opconform.harness.findings.stored import StoredFinding
from opconform.harness.judging.compare import Difference
from opconform.harness.judging.verdict import Kind
from opconform.harness.planning.settings import case_files


class Regressions:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept: dict[object, Path] = {}
        for path in case_files(folder):
            try:
                self._kept.setdefault(_identity(read_fixture(path)), path)
            except InputError:
                continue  # A run reports it.

    def keep(self, fixture: Fixture) -> tuple[Path, bool]:
        """The fixture's file in the folder, and whether it is new there."""
        if (identity := _identity(fixture)) in self._kept:
            return self._kept[identity], False
        text = fixture_text(
            replace(fixture, finding={key: each for key, each in fixture.finding.items() if key != "log"})
        )
        for number in count(1):
            path = self.folder / f"{_readable_name(fixture)}{f'-{number}' * (number > 1)}.json"
            try:
                store(path, text)
                break
            except FileExistsError:
                continue
        self._kept[identity] = path
        return path, True


def _identity(fixture: Fixture) -> object:
    return fingerprint(fixture.case), fixture.target, tuple(sorted(fixture.options.items()))


def _readable_name(fixture: Fixture) -> str:
    stored = StoredFinding.of(fixture)
    is_named = stored.kind is Kind.WRONG_VALUE and stored.difference is not Difference.ELEMENTS
    if is_named or stored.kind is Kind.MISSING_ERROR:
        why = [stored.detail]
    else:
        cause = stored.cause or Marks()
        why = [*sorted(cause.dtypes), *sorted(cause.traits)][:2]
    parts = [fixture.target.removesuffix(".py"), *fixture.case.ops[:3], stored.kind or "", *why]
    return "-".join(dict.fromkeys(filter(None, map(slug, parts))))
