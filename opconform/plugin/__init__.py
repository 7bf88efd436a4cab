"""The pytest plugin behind `pytest suites` and `opconform run`.

It is loaded by `conftest.py` or `-p opconform.plugin`, never by itself, and does nothing unless the suites are named.
"""

import pickle
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from opconform import options
from opconform.cases.errors import InputError
from opconform.harness.planning.settings import SHIPPED
from opconform.harness.pool import TargetPool
from opconform.plugin.controller import SUITES, Controller, is_remote, planned, request_of
from opconform.plugin.executor import Executor


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_run(parser.getgroup("opconform").addoption)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "claim(subject, ops): the generated cases that a test is about")
    if worker := getattr(config, "workerinput", None):
        if "opconform" in worker:
            plan, place, shared = pickle.loads(worker["opconform"])  # From our own controller, over xdist's channel.
            for file in plan.op_files:
                file.load()
            pool = TargetPool(plan.known, lambda event: None, plan.request.timeout, shared=shared)
            config.pluginmanager.register(Executor(plan, pool, place, worker["workercount"]))
    elif (
        _names_the_suites(config)
        and not config.option.help
        and not any(isinstance(each, Controller) for each in config.pluginmanager.get_plugins())
    ):
        remote, held = is_remote(config.getoption("tx", [])), ExitStack()
        config.add_cleanup(held.close)
        try:
            plan, start, pool = held.enter_context(
                planned(request_of(config.option), time.time(), remote=remote, dry=config.option.collectonly)
            )
        except InputError as error:
            pytest.exit(f"opconform: {error}", returncode=2)
        config.pluginmanager.register(Controller(plan, start, pool))


def _names_the_suites(config: pytest.Config) -> bool:
    paths = (Path(config.invocation_params.dir, each.partition("::")[0]).resolve() for each in config.args)
    return any(each.startswith(SUITES) for each in config.args) or any(path.is_relative_to(SHIPPED) for path in paths)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """`pytest .` is not a request for a conformance run. The suites' own folders hold hundreds of files and no test."""
    if not collection_path.is_dir():
        return None
    folder = collection_path.resolve()
    return True if folder.parent == SHIPPED or (folder == SHIPPED and not _names_the_suites(config)) else None
