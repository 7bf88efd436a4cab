"""Lets the workers of one run on one machine shrink each bug once between them."""

import uuid
from collections.abc import Callable
from pathlib import Path

import filelock

from opconform.cases.files import read_case, write_case
from opconform.harness.findings.identity import fits_many_bugs, marks, symptom_id
from opconform.harness.findings.investigation import Conclusion
from opconform.harness.judging.tester import Tester

_FINISHED, _CUT_SHORT = ".finished", ".cut-short"


def shrunk_once(
    folder: Path, tester: Tester, found: Conclusion, shrink: Callable[[Conclusion], Conclusion]
) -> Conclusion:
    """Another worker's case for the same bug, if it fails here too. Else `shrink`'s, which is left for the others."""
    folder = folder / symptom_id(tester.target.spec.typed, found.trial.case, found.failure)
    with filelock.FileLock(folder / "lock"):
        for path in sorted(folder.glob("*.json")):
            if borrowed := _borrowed(tester, found, path):
                return borrowed
        shrunk = shrink(found)
        if not shrunk.intermittent:
            stem = uuid.uuid4().hex + (_CUT_SHORT if shrunk.cause is None else _FINISHED)
            write_case(shrunk.trial.case, folder / f"{stem}.json")
        return shrunk


def _borrowed(tester: Tester, found: Conclusion, path: Path) -> Conclusion | None:
    case = read_case(path)
    cause = marks(tester.expect(case, values=False))
    if fits_many_bugs(found.failure) and not cause <= marks(found.trial):
        return None
    trial = tester.check(case, fresh=True)
    same = trial.shows(found.failure)
    return Conclusion(trial, same, cause if path.stem.endswith(_FINISHED) else None) if same else None
