"""Whether a file of known failures has a finding on record already."""

from dataclasses import replace
from pathlib import Path

from opconform.harness.judging.tester import Tester
from opconform.harness.known.drafting import Draft
from opconform.harness.known.editing import KnownFile
from opconform.harness.known.entries import Entry, read_known
from opconform.harness.known.matching import Matcher


class Records:
    def __init__(self, file: KnownFile, tester: Tester | None) -> None:
        """With the target at hand, a stale entry describes nothing, as in a run."""
        self._file = file
        known = read_known(file.path) if tester and file.path.exists() else []
        of_any_release = [replace(each, entry=each.entry.with_versions("")) for each in known]
        self._matcher = Matcher(tester, of_any_release) if tester else None

    def describing(self, draft: Draft, kept: Path) -> list[Entry]:
        """The entries that describe the finding, their `versions` aside. `kept` is its regression fixture."""
        case, failure, matcher = draft.fixture.case, draft.failure, self._matcher
        alike = [each for each in self._file.entries if each.has_symptom(failure)]
        if matcher:
            candidates = matcher.candidates(matcher.tester.expect(case, values=False), failure)
            names = {each.entry.name for each in candidates if not matcher.proof(each).stale}
        else:
            own = (each for each in alike if draft.fixture.target in each.target)
            names = {each.name for each in own if each.covers(case, draft.expectation)}
        folder = self._file.path.parent
        return [each for each in alike if each.name in names or (folder / each.fixture).resolve() == kept.resolve()]
