"""`opconform bisect`: in which release a case began to fail, or was fixed."""

import argparse
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from packaging.version import InvalidVersion, Version

from opconform.cases.errors import InputError
from opconform.harness.execution.index import releases_of
from opconform.harness.findings.stored import StoredFinding
from opconform.harness.known.bisection import Boundary, Tried, bisect, span
from opconform.harness.known.versions import release_of, side_of
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import TargetSpec, parse_spec
from opconform.harness.planning.target import resolve
from opconform.harness.pool import TargetPool, as_found
from opconform.harness.replay import Stored, replay
from opconform.harness.results.record import ReplayResult
from opconform.origins import read_case_or_model
from opconform.reports.text import one_line, plural


def main(arguments: argparse.Namespace) -> int:
    first, last = _version("--from", arguments.first), _version("--to", arguments.last)
    if first == last:
        raise InputError(f"--from and --to are both {first}; give a release that fails and one that passes")
    find_project().load_ops(arguments.op_file)
    stored = Stored(str(arguments.file), read_case_or_model(arguments.file))
    spec = as_found(parse_spec(arguments.target), stored.fixture, hardware=True)
    package = resolve(spec).adapter.package
    if spec.path or not package:
        raise InputError(f"target {spec.typed}: it has no releases to install; name a package's target, without @PATH")
    if not (listed := releases_of(package)):
        raise InputError(f"pip finds no release of {package} for this Python; check the network and pip's index")
    releases = span(listed, first, last)
    print(f"{plural(len(releases), 'release')} of {package}, from {releases[0]} to {releases[-1]}")
    finding = StoredFinding.of(stored.fixture)
    sought = (finding.kind, finding.difference) if finding.kind else None
    boundary = bisect(releases, lambda release: _attempt(spec, release, stored, arguments.timeout), sought)
    print("", *_answer(boundary, package), sep="\n")
    return 0


def _version(option: str, given: str) -> Version:
    try:
        return Version(given)
    except InvalidVersion:
        raise InputError(f"{option}: {given!r} is not a version, such as 1.20.1") from None


def _attempt(spec: TargetSpec, release: Version, stored: Stored, timeout: float | None) -> Tried | None:
    _, comma, options = spec.typed.partition(",")
    pinned = replace(spec, typed=f"{spec.name}=={release}{comma}{options}", version=str(release))
    errors: list[str] = []
    with closing(TargetPool([], lambda event: errors.extend(event.errors), timeout)) as pool:
        try:
            triage = pool.triage(pinned)
            replayed = replay(triage, [stored])
        except InputError as error:
            print(f"{release!s:<14}skipped: {one_line(str(error), 400)}")
            return None
    if not replayed:  # The fault is the file's, whatever the release.
        raise InputError("\n".join(errors))
    row, findings = replayed[0].row, [bug.finding for bug in replayed[0].bugs]
    if findings:
        print(f"{release!s:<14}{row.result}: {one_line(row.detail)}")
    elif row.result in (ReplayResult.PASSED, ReplayResult.UNSPECIFIED):
        print(f"{release!s:<14}passes")
    else:
        last_line = row.detail.strip().rpartition("\n")[2]  # An error's detail is a traceback.
        print(f"{release!s:<14}skipped: {row.result}: {one_line(last_line, 400)}")
        return None
    symptoms = tuple((each.kind, each.difference) for each in findings)
    return Tried(release, release_of(triage.tester.versions) or release, symptoms)


def _answer(boundary: Boundary, package: str) -> Iterator[str]:
    failing, other = boundary.failing, boundary.other
    if boundary.between:
        yield f"These lie between the two, and cannot tell: {', '.join(map(str, boundary.between))}."
    if failing.reported == other.reported:
        yield f"Both give their version as {failing.reported}, so only an entry's fixture tells them apart."
    elif (failing.reported, other.reported) != (failing.release, other.release):
        yield f"They give their versions as {failing.reported} and {other.reported}, which is what a range must name."
    fails = f"{package} {failing.release} fails ({failing.symptoms[0][0]})"
    otherwise = f"fails in another way ({other.symptoms[0][0]})" if other.symptoms else "passes"
    differs = f"{package} {other.release} {otherwise}"
    if boundary.is_fixed:
        yield f"{'Changed' if other.symptoms else 'Fixed'}: {fails}, and {differs}."
    else:
        yield f"{'Changed' if other.symptoms else 'Began to fail'}: {differs}, and {fails}."
    yield f'versions = "{side_of(failing.reported, other.reported, is_fixed=boundary.is_fixed)}"'
