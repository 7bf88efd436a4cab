"""`opconform prune`: deletes the known failures that their fixtures no longer bear out."""

import argparse
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from opconform.cases.errors import InputError
from opconform.harness.judging.verdict import Status
from opconform.harness.known.editing import KnownFile
from opconform.harness.known.entries import KnownFailure, read_known
from opconform.harness.known.matching import Matcher
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import TargetSpec
from opconform.harness.pool import TargetPool
from opconform.reports.text import one_line

_JUDGED = (Status.PASSED, Status.UNSPECIFIED, Status.FAILED)


def main(arguments: argparse.Namespace) -> int:
    project = find_project()
    project.load_ops(arguments.op_file)
    if not arguments.known and not project.known:
        raise InputError("no file to prune; give --known FILE, or list one as known under [tool.opconform]")
    paths = {path.resolve(): path for path in arguments.known or filter(os.path.exists, project.known)}
    files = {path: read_known(path) for path in paths.values()}
    specs = project.specs(arguments.target)
    are_all = bool(project.targets and not arguments.target)
    with closing(TargetPool([], lambda event: None, arguments.timeout)) as pool:
        stale = {
            path: {each.entry.name: why for each in known if (why := _why_gone(each, specs, pool, are_all=are_all))}
            for path, known in files.items()
        }
    for path, gone in stale.items():
        if gone:
            KnownFile(path).remove(gone)
        for name, why in gone.items():
            print(one_line(f"Deleted {name} from {os.path.relpath(path)}: {why}", 400))
    deleted = sum(map(len, stale.values()))
    print(f"{deleted} deleted and {sum(map(len, files.values())) - deleted} kept. No fixture was deleted.")
    return 0


def _why_gone(known: KnownFailure, specs: Sequence[TargetSpec], pool: TargetPool, *, are_all: bool) -> str:
    """Empty for an entry that has to stay: each target that it names must judge its fixture, and none show the bug.

    If these `are_all` of the project's targets, they also judge the entries for releases that it has left behind.
    """
    entry, unchecked, reasons = known.entry, set(known.entry.target), []
    if are_all:
        known = replace(known, entry=entry.with_versions(""))
    for spec in filter(entry.names_of, specs):
        matcher = Matcher(pool.triage(spec).tester, [known])
        if not matcher.has(known):
            continue
        proof = matcher.proof(known)
        if not proof.stale:
            return ""
        verdict = proof.trial.verdict
        if verdict.status not in _JUDGED or any(map(entry.has_symptom, verdict.failures)):
            print(one_line(f"Kept {entry.name}, which needs a look: on {spec.typed}, {proof.stale}", 400))
            return ""
        unchecked -= entry.names_of(spec)
        reasons.append(f"on {spec.typed}, {proof.stale}")
    if unchecked:
        about = " ".join(filter(None, (", ".join(sorted(unchecked)), entry.versions)))
        print(one_line(f"Kept {entry.name}: it is about {about}, which was not run; give that as --target", 400))
        return ""
    return "; ".join(reasons)
