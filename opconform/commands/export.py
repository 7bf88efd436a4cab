"""`opconform export`: a bug report that needs nothing of ours."""

import argparse
import contextlib
import shlex
from dataclasses import replace
from pathlib import Path

from opconform.cases.documents import write_atomically
from opconform.cases.errors import InputError
from opconform.cases.files import Fixture, fixture_text
from opconform.cases.model import MAX_ELEMENTS
from opconform.harness.execution.launching import environment_of
from opconform.harness.findings.evidence import finding_of
from opconform.harness.findings.stored import StoredFinding
from opconform.harness.judging.verdict import Status
from opconform.harness.known.entries import known_failures
from opconform.harness.known.versions import release_of
from opconform.harness.planning.settings import Project, find_project
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool, as_found
from opconform.harness.triage import Triage
from opconform.oracles.evaluate import TooLargeError
from opconform.origins import own_targets, read_case_or_model
from opconform.reports.bug_report import CASE, REPORT, BugReport
from opconform.reports.reproducer import SCRIPT, reproducer_files
from opconform.reports.text import one_line, title
from opconform.targets.outcomes import Ending
from opconform.targets.runner import UnsupportedError


def main(arguments: argparse.Namespace) -> int:
    project = find_project()
    project.load_ops(arguments.op_file)
    fixture = read_case_or_model(arguments.file)
    out = arguments.out or Path(f"bug-{arguments.file.stem}")
    with contextlib.closing(TargetPool(known_failures(project, []), lambda event: None, arguments.timeout)) as pool:
        if arguments.target:
            triage = pool.triage(as_found(parse_spec(arguments.target), fixture, hardware=True))
        else:
            triage = _own_triage(arguments.file, fixture, project, pool)
        tester, spec = triage.tester, triage.tester.target.spec
        try:
            trial = tester.rerun(tester.prepare(fixture.case, MAX_ELEMENTS, strict=True))
            if not trial.payloads or trial.verdict.status in (Status.UNSUPPORTED, Status.ERROR):
                raise UnsupportedError(trial.verdict.reason)
            failure = next(iter(trial.verdict.failures), None)
            files = reproducer_files(tester, trial, runaway=bool(failure and failure.ending is Ending.RUNAWAY))
            description = tester.adapter.describe(tester.job(trial))
        except (UnsupportedError, TooLargeError) as error:
            raise InputError(f"{arguments.file}: cannot be exported for {spec.typed}: {error}") from error
        known = triage.matcher.match(trial, failure) if failure else None
    finding = finding_of(tester, trial, failure)[0] if failure else None
    files[CASE] = fixture_text(replace(fixture, finding={})).encode()
    report = BugReport(tester, trial, description, known.entry if known else None, list(files))
    files[REPORT] = report.text().encode(errors="backslashreplace")
    _write(out, files)
    print(
        one_line(title(finding)) if finding else f"Note: {spec.typed} passes this case, so the script will exit with 0."
    )
    print(f"Wrote {', '.join(files)} in {out}")
    environment = environment_of(tester.target)
    python = (
        environment.python if environment else spec.path if spec.path and not tester.adapter.takes_program else "python"
    )
    print(f"Run it with: {shlex.join([str(python), str(out / SCRIPT)])}")
    return 0


def _own_triage(path: Path, fixture: Fixture, project: Project, pool: TargetPool) -> Triage:
    """The finding's target. Another release of it serves only if the case fails there too."""
    if not fixture.target:
        raise InputError(f"{path}: it is a case and not a finding, so it names no target; give --target")
    release, others = release_of(StoredFinding.of(fixture).versions), []
    for spec in own_targets(fixture, (), project):
        try:
            triage = pool.triage(spec)
        except InputError as error:
            others.append(str(error))
            continue
        loaded = release_of(triage.tester.versions)
        if release in (None, loaded) or triage.tester.check(fixture.case).verdict.failures:
            return triage
        others.append(f"{spec.typed} is at {loaded or 'an unnumbered build'}, where the case does not fail")
    name = one_line(f"{fixture.target} {release or ''}")
    raise InputError("\n".join([*others, f"{path}: it was found on {name}; say where that is with --target"]))


def _write(folder: Path, files: dict[str, bytes]) -> None:
    """An earlier export of the same case is brought up to date. Nothing else is overwritten."""
    same_case = (folder / CASE).is_file() and (folder / CASE).read_bytes() == files[CASE]
    for name, content in files.items():
        if not same_case and (folder / name).exists() and (folder / name).read_bytes() != content:
            raise InputError(f"{folder / name} exists and is about something else; choose another --out")
    for name, content in files.items():
        write_atomically(folder / name, content)
