"""The side of the plugin that owns the results. Workers send it events, inside test reports."""

import argparse
import contextlib
import os
import pickle
import signal
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import count
from pathlib import Path
from typing import Any

import psutil
import pytest
from xdist.scheduler import LoadScopeScheduling

from opconform.cases.errors import InputError
from opconform.harness.plan import Plan, Request, make_plan, run_header
from opconform.harness.pool import TargetPool
from opconform.harness.results.events import EVENT, Event
from opconform.harness.results.folder import locked
from opconform.harness.results.record import Results
from opconform.harness.results.recorder import Recorder
from opconform.harness.results.releases import neighbours
from opconform.output import reporting_failure, supersede
from opconform.plugin.executor import EVENT_ATTRIBUTE, Executor
from opconform.plugin.releases import cross_checks
from opconform.reports.terminal import Progress, summary
from opconform.reports.writing import write_reports
from opconform.strategies.catalogue import witness

SUITES = "opconform.suites"
PORTABLE_ARGUMENTS = (
    "--pyargs",
    SUITES,
    f"--config-file={os.devnull}",
    "--rootdir=.",
    "--noconftest",
    "--import-mode=importlib",
    "--assert=plain",
    "--disable-plugin-autoload",
    "-pxdist.plugin",
    "-popconform.plugin",
    "-pno:cacheprovider",
)
"""They name no path, and take nothing from the project around them, so they mean the same on any machine."""


def request_of(options: argparse.Namespace) -> Request:
    request = Request(**{field.name: getattr(options, field.name) for field in fields(Request)})
    return replace(request, out=request.out.expanduser(), strict=bool(request.strict))


def is_remote(specs: Sequence[str]) -> bool:
    return any("popen" not in spec.partition("//")[0] for spec in specs)


@contextlib.contextmanager
def planned(
    request: Request, began: float, *, remote: bool, dry: bool = False
) -> Iterator[tuple[Plan, Results, TargetPool]]:
    """A run that is ready to start, and has its output folder to itself. A `dry` one leaves the folder alone."""
    header, out = run_header(request), request.out
    if dry:
        yield _within_focus(*make_plan(request, header, began, lambda: None, remote=remote))
        return
    with locked(out):
        with reporting_failure(out, header):
            ready = _within_focus(*make_plan(request, header, began, lambda: supersede(out, header), remote=remote))
        yield ready


def _within_focus(plan: Plan, start: Results, pool: TargetPool) -> tuple[Plan, Results, TargetPool]:
    """A focus must leave some case to each op that is named, and to each target."""
    focus = plan.request.focus
    for target in plan.targets if focus else ():
        scope = focus.narrowed(target.scope)
        unmet = [op for op in target.ops if not witness(op, scope, focus)]
        if unmet and (plan.request.op or len(unmet) == len(target.ops)):
            pool.close()
            of_ops = f" of {', '.join(unmet)}" if plan.request.op else ""
            raise InputError(f"no case{of_ops} that {target.spec.typed} is given has {focus}")
    return plan, start, pool


class _BySearch(LoadScopeScheduling):  # type: ignore[misc]
    """The claims that share a search have the same text in brackets, and go to one worker."""

    def _split_scope(self, nodeid: str) -> str:
        return nodeid.partition("[")[2] or nodeid


class Controller:
    def __init__(self, plan: Plan, start: Results, pool: TargetPool, progress: Progress | None = None) -> None:
        self.plan = plan
        self.results: Results | None = None
        self.late_errors: Sequence[str] = ()
        """Those that were not printed while the run was being planned."""
        self._start, self._pool, self._progress = start, pool, progress
        self._places = count()
        self._shared: Path | None = None
        self._cut_short = self._must_stop = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self._dry = config.option.collectonly
        specs = config.getoption("tx", [])
        if not self._dry:
            self._recorder = Recorder(self.plan.request.out, self._start, self.plan.baseline)
            write_reports(self._recorder.snapshot(), self.plan.request.out)
        if self._dry or not specs or config.option.dist == "no":
            config.pluginmanager.register(Executor(self.plan, self._pool, take=self._take))
            return
        self._pool.close()
        if not self.plan.remote:
            scratch = tempfile.TemporaryDirectory(prefix="opconform-", ignore_cleanup_errors=True)
            config.add_cleanup(scratch.cleanup)
            self._shared = Path(scratch.name)
        # A budget is shared out in advance: each worker picks its own tests. Else the next free one takes a search.
        config.option.dist = "each" if self.plan.request.budget else "load"
        config.option.loadscopereorder = False
        config.option.maxworkerrestart = "0" if self.plan.request.budget else config.option.maxworkerrestart
        if any(not spec.endswith("popen") for spec in specs):
            selection = [f"-k={config.option.keyword}"] if config.option.keyword else []
            config.invocation_params = replace(config.invocation_params, args=(*PORTABLE_ARGUMENTS, *selection))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: object) -> object:
        return None if self.plan.request.budget else _BySearch(config, log)

    def pytest_sessionstart(self) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    def pytest_report_header(self) -> str:
        return f"opconform: seed {self.plan.seed}"

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["opconform"] = pickle.dumps((self.plan, next(self._places), self._shared))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error:
            self._cut_short = True
            self._take(Event(errors=(f"worker {node.gateway.id} was lost, and the rest of its test with it",)))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._take(Event(errors=(f"the suites do not load:\n{report.longreprtext}",)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if text := vars(report).pop(EVENT_ATTRIBUTE, None):  # The terminal keeps every report until the end.
            self._take(EVENT.validate_json(text))
        self._must_stop |= report.failed and self.plan.request.fail_fast

    def pytest_runtest_logfinish(self) -> None:
        if self._must_stop:
            pytest.exit("--fail-fast: stopped at the first failure", returncode=1)

    def _take(self, event: Event) -> None:
        if not self._dry:
            self._recorder.take(event)
            if self._progress:
                self._progress.update(self._recorder.snapshot)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        self._pool.close()
        if self._dry:
            return
        ran_out = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)
        complete = ran_out and not (self._cut_short or self._must_stop or session.shouldstop or session.shouldfail)
        complete = complete and self._compare_releases()
        self.results = self._recorder.save(complete=complete)
        self.late_errors = [error for error in self.results.errors if error not in self._start.errors]
        if not complete:  # xdist would wait for its workers to finish what they are doing.
            for child in psutil.Process().children():
                with contextlib.suppress(psutil.Error):
                    child.terminate()
        write_reports(self.results, self.plan.request.out)
        session.exitstatus = self.results.exit_status
        if self._progress:
            self._progress.clear()

    def _compare_releases(self) -> bool:
        """False if it was interrupted. With remote workers, this machine need not have the targets."""
        if self.plan.remote or not neighbours(self._start):
            return True
        try:
            for check in cross_checks(self.plan, self._recorder.save()):
                self._recorder.cross_checks.append(check)
        except KeyboardInterrupt:
            return False
        return True

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.results and not self._progress:
            terminalreporter.section(f"opconform, seed {self.plan.seed}")
            terminalreporter.write_line("\n".join([summary(self.results, self.plan.request.out), *self.late_errors]))
