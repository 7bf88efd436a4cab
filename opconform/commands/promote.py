"""`opconform promote`: keeps findings for ever."""

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from opconform.adoption import Place, Rehearsal, bugs_among, entries_of
from opconform.cases.errors import InputError
from opconform.cases.files import Fixture, read_fixture
from opconform.harness.findings.finding import Finding
from opconform.harness.judging.tester import Tester
from opconform.harness.known.drafting import Draft
from opconform.harness.known.editing import KnownFile
from opconform.harness.known.entries import known_failures
from opconform.harness.known.promotion import Regressions
from opconform.harness.known.records import Records
from opconform.harness.known.versions import extended, release_of
from opconform.harness.planning.settings import SHIPPED, Project, case_files, find_project
from opconform.harness.planning.spec import TargetSpec, parse_spec
from opconform.harness.pool import TargetPool
from opconform.harness.results.record import RESULTS_FILE, Results, read_results, results_folder
from opconform.origins import own_targets

_FURTHER = "further"


@dataclass(frozen=True)
class _Batch:
    """A file that was given by itself, or the new findings of one target in a run."""

    files: dict[Path, Finding | None]
    folder: Path
    """Where the run's results are, or would be."""
    run: Results | None = None
    typed: str = ""

    @classmethod
    def of_file(cls, path: Path) -> "_Batch":
        return cls({path: None}, path.absolute().parent.parent)

    @property
    def examples(self) -> dict[str, int]:
        """How many cases the run gave the target in each op."""
        cells = self.run.cells if self.run else ()
        return {each.op: each.cases + each.unsupported for each in cells if each.target == self.typed and each.cases}


def main(arguments: argparse.Namespace) -> int:
    paths = list(dict.fromkeys(map(results_folder, arguments.files)))
    reason = (arguments.reason or "").strip()
    are_runs = all((path / RESULTS_FILE).is_file() for path in paths)
    if bool(arguments.known) != bool(reason) and not (arguments.known and are_runs):
        raise InputError("--known and --reason go together: a known failure says why it is known")
    project = find_project()
    project.load_ops(arguments.op_file)
    given = [parse_spec(each) for each in arguments.target]
    regressions = Regressions(arguments.to or project.regressions)
    known = KnownFile(arguments.known) if arguments.known else None
    with closing(TargetPool([], lambda event: None)) as pool:
        promotion = _Promotion(project, regressions, pool, given, reason)
        for path in paths:
            with promotion.going_on():
                for batch in _batches(path):
                    with promotion.going_on():
                        promotion.take(batch, known)
    if not regressions.folder.resolve().is_relative_to(project.regressions.resolve()):
        print(f"Runs replay {os.path.relpath(project.regressions)}, unless [tool.opconform] sets regressions.")
    if known and known.path.resolve() not in {each.resolve() for each in (*project.known, *SHIPPED.glob("known/*"))}:
        print(f"Runs read it only with --known {known.path}, or once it is listed as known under [tool.opconform].")
    return promotion.status


def _batches(path: Path) -> list[_Batch]:
    if not path.is_dir():
        return [_Batch.of_file(path)]
    if not (path / RESULTS_FILE).is_file():
        if not (files := case_files(path)):
            raise InputError(f"{path}: holds no {RESULTS_FILE} and no case file")
        return [_Batch.of_file(file) for file in files]
    run = read_results(path)
    if not run.loaded:
        raise InputError(f"{path}: its run did not load its targets, so it has no findings")
    if not run.new:
        print(f"{path} has no new findings")
    by_target: dict[str, dict[Path, Finding | None]] = defaultdict(dict)
    for finding in sorted(run.new, key=lambda each: bool(each.same_as)):
        by_target[finding.target].setdefault(path / finding.fixture, finding)
    return [_Batch(files, path, run, typed) for typed, files in by_target.items()]


@dataclass
class _Promotion:
    project: Project
    regressions: Regressions
    pool: TargetPool
    given: Sequence[TargetSpec]
    reason: str
    status: int = 0

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """One bad file does not cost the others."""
        try:
            yield
        except InputError as error:
            sys.stderr.writelines(f"opconform: {line}\n" for line in str(error).splitlines())
            self.status = 2

    def take(self, batch: _Batch, known: KnownFile | None) -> None:
        places = []
        for path, finding in batch.files.items():
            with self.going_on():
                fixture = read_fixture(path)
                if known:
                    places.append(Place(Draft.of(fixture, self._reason(batch), path), finding))
                self._keep(fixture)
        if known and places:
            self._record(places, batch, known)

    def _reason(self, batch: _Batch) -> str:
        started = batch.run.started if batch.run else ""
        return self.reason or f"Adopted with the run of {started or 'an earlier night'}, and not looked into yet."

    def _keep(self, fixture: Fixture) -> None:
        kept, is_new = self.regressions.keep(fixture)
        print(f"{'Kept as' if is_new else 'Already kept as'} {os.path.relpath(kept)}")

    def _record(self, places: list[Place], batch: _Batch, known: KnownFile) -> None:
        tester, why = self._tester(places, batch)
        records, seed = Records(known, tester), _seed(batch)
        places = [each for each in places if not self._is_on_record(each, records, known)]
        for place in places:
            if tester:
                place.run_probe(tester, seed)
            name = self._file_of(place).stem
            if probe := place.probe:
                print(f"Probed {name}: {len(probe.failed):,} cases show the bug, and {len(probe.passed):,} pass")
            else:
                print(f"The entry covers only cases like {name}, since {why}")
        others: list[Place] = []
        if tester and places and batch.examples:
            print(f"Searching {tester.target.spec.typed} on other seeds, with the entries in force")
            rehearsal = Rehearsal(tester, places, known_failures(self.project, [known.path] if known.entries else []))
            for line in rehearsal.run(batch.examples, seed):
                print(line)
            places, others = rehearsal.places, rehearsal.others
        for bug in bugs_among(places):
            for entry, (first, *_) in entries_of(bug):
                kept, is_new = self.regressions.keep(first.draft.fixture)
                if is_new:  # The search found it.
                    print(f"Kept as {os.path.relpath(kept)}")
                print(f"Recorded as known in {known.path}: {known.add(entry, kept)}")
        further = Regressions(batch.folder / _FURTHER)
        for path in dict.fromkeys(further.keep(place.draft.fixture)[0] for place in others):
            print(f"Not adopted, since the run did not meet this bug, though a later one may: {path}")

    def _tester(self, places: Sequence[Place], batch: _Batch) -> tuple[Tester | None, str]:
        """The first of the findings' targets that shows one or is their release, and why it may not show the rest."""
        first, given = places[0].draft, self.given
        if batch.run and {info.identity for info in batch.run.targets} & {spec.identity for spec in given}:
            given = [spec for spec in given if spec.identity == first.fixture.target]  # The run had several targets.
        fallback, why = None, f"{first.fixture.target} was not found here; say where it is with --target"
        for spec in own_targets(first.fixture, given, self.project, batch.typed):
            try:
                tester = self.pool.triage(spec).tester
            except InputError as error:
                why = str(error)
                continue
            why = f"the case by itself does not fail in that way on {spec.typed}"
            if any(place.draft.start_probe(tester) for place in places):
                return tester, why
            if not fallback and release_of(tester.versions) == release_of(first.stored.versions):
                fallback = spec
        return self.pool.triage(fallback).tester if fallback else None, why

    def _is_on_record(self, place: Place, records: Records, known: KnownFile) -> bool:
        """An entry that lacks only the finding's release is extended to it."""
        entries = records.describing(place.draft, self._file_of(place))
        release = release_of(place.draft.stored.versions)
        for entry in (each for each in entries if each.holds_for(str(release or ""))):
            is_back = place.finding and place.finding.known
            advice = ". It had been fixed: to accept it again, rewrite its reason" if is_back else ""
            print(f"Already recorded as known in {known.path}: {entry.name}{advice}")
            return True
        for entry in entries:
            if release and (versions := extended(entry.versions, release)):
                known.set_versions(entry.name, versions)
                print(f"Extended {entry.name} in {known.path} to {versions}")
                return True
        return False

    def _file_of(self, place: Place) -> Path:
        return self.regressions.keep(place.draft.fixture)[0]


def _seed(batch: _Batch) -> int:
    """That of the run which wrote the findings."""
    try:
        return (batch.run or read_results(batch.folder)).seed or 0
    except InputError:
        return 0
