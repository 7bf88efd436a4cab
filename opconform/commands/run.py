"""`opconform run`: a thin front on pytest, which runs `suites/`."""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Sequence

import pytest

from opconform.cases.errors import InputError
from opconform.cases.ops import GRAPH
from opconform.harness.plan import Plan
from opconform.harness.pool import TargetPool
from opconform.harness.results.record import Results
from opconform.plugin.controller import PORTABLE_ARGUMENTS, Controller, is_remote, planned, request_of
from opconform.reports.terminal import Progress, summary

_MOST_WORKERS = 8


def main(arguments: argparse.Namespace) -> int:
    workers = arguments.workers.strip().lower()
    if workers != "auto" and not (workers.isascii() and workers.isdecimal() and int(workers) <= 1024):
        raise InputError(f"-n takes a number of workers or auto, not {arguments.workers!r}")
    with planned(request_of(arguments), arguments.began, remote=is_remote(arguments.tx)) as (plan, start, pool):
        return _run(plan, start, pool, workers, arguments.tx)


def _run(plan: Plan, start: Results, pool: TargetPool, workers: str, remotes: Sequence[str]) -> int:
    if workers == "auto":
        searches = [op for target in plan.targets for op in target.ops if op not in target.lacks]
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        count = min(cores, _MOST_WORKERS, cores if plan.request.budget or GRAPH in searches else len(searches))
    else:
        count = int(workers)
    print(f"seed {plan.seed}", flush=True)
    controller = Controller(plan, start, pool, Progress(sys.stdout))
    placement = [f"--tx={spec}" for spec in remotes] + ["--dist=load"] if remotes else [f"-n{count * (count > 1)}"]
    os.environ.pop("PYTEST_ADDOPTS", None)  # They are meant for the user's own tests.
    os.environ.pop("PYTEST_PLUGINS", None)
    with contextlib.closing(pool), contextlib.redirect_stdout(io.StringIO()) as chatter:
        status = pytest.main([*PORTABLE_ARGUMENTS, "--capture=no", "-q", *placement], plugins=[controller])
    if controller.results is None or status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        raise InputError(f"pytest could not run the suites:\n{chatter.getvalue()[-4000:]}")
    print(summary(controller.results, plan.request.out))
    sys.stderr.writelines(f"opconform: {error}\n" for error in controller.late_errors)
    return controller.results.exit_status
