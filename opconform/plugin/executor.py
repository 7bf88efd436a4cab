"""The side of the plugin that turns the plan into tests and runs them: in each xdist worker, or in the one process."""

import gc
import traceback
from collections.abc import Generator, Iterator, Sequence
from itertools import chain
from math import gcd
from typing import Any

import pytest
from hypothesis.configuration import set_hypothesis_home_dir

from opconform.cases.errors import InputError
from opconform.cases.ops import GRAPH
from opconform.harness.plan import Plan
from opconform.harness.planning.cache import cache_folder
from opconform.harness.pool import TargetPool
from opconform.harness.results.events import EVENT, Emit, Event, Outbox
from opconform.suites.claims import BaselineClaim, KnownClaim, OnTarget, RegressionClaim
from opconform.suites.searching import Cases, Clock, SharedSearch
from opconform.suites.subjects import Subject

EVENT_ATTRIBUTE = "opconform_event"
_FIXTURES = ("regression", "known_failure", "earlier_finding", "cases")
"""The parameters that a claim may take, in the order in which their tests run."""


class Executor:
    def __init__(
        self, plan: Plan, pool: TargetPool, place: int = 0, workers: int = 1, take: Emit | None = None
    ) -> None:
        self.plan, self.pool, self.place, self.workers = plan, pool, place, workers
        self._outbox = Outbox(take or self._send)
        self._clock = Clock(plan.deadline)
        self._searches = list(self._lanes())
        pool.emit = self._outbox.put
        set_hypothesis_home_dir(cache_folder() / "hypothesis")  # Not the user's working folder.
        gc.freeze()  # Searches make much garbage, and none of it is among the modules.
        gc.set_threshold(50_000)  # Little of it is in cycles, and a chunk's cases all stay alive until it ends.

    def _send(self, event: Event) -> None:
        """As one more report on the running test, which xdist carries to the controller at once."""
        item = self._item
        extra: dict[str, Any] = {EVENT_ATTRIBUTE: EVENT.dump_json(event).decode()}
        report = pytest.TestReport(item.nodeid, item.location, {}, "passed", None, "setup", **extra)
        item.ihook.pytest_runtest_logreport(report=report)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        for name in set(_FIXTURES).intersection(metafunc.fixturenames):
            marker = metafunc.definition.get_closest_marker("claim")
            given = list(self._cases(metafunc.function.__name__, **marker.kwargs) if marker else self._stored(name))
            metafunc.parametrize(name, given or [None], ids=str)

    def _lanes(self) -> Iterator[SharedSearch]:
        """Each search is split into lanes, so that there is work, and under a budget equal work, for every worker."""
        plan = self.plan
        searches = sum(op not in target.lacks for target in plan.targets for op in target.ops) or 1
        lanes = self.workers // gcd(searches, self.workers) if plan.deadline else -(-self.workers // searches)
        for target in plan.targets:
            for op in target.ops:
                # Graphs take several times as long as any op, and one worker would be left alone with them at the end.
                wanted = self.workers if op == GRAPH and not plan.deadline else lanes
                count = 1 if op in target.lacks else wanted
                yield from (SharedSearch(plan, self.pool, target, op, at, count, self._clock) for at in range(count))

    def _cases(self, test: str, subject: Subject, ops: Sequence[str]) -> Iterator[Cases]:
        for search in self._searches:
            if search.op in ops and subject.applies_to(search.target):
                search.subjects.append(subject)
                text = test.removeprefix("test_").removeprefix(f"{search.op}_").replace("_", " ")
                yield Cases(search, subject, text)

    def _stored(self, name: str) -> Iterator[object]:
        plan, request = self.plan, self.plan.request
        for target in plan.targets:
            claims: list[object] = []
            if name == "regression":
                claims += [RegressionClaim(plan, self.pool, target, each) for each in plan.regressions]
            elif name == "earlier_finding" and plan.baseline:
                own = [each for each in plan.baseline.findings if each.target == target.spec.typed]
                for number, each in enumerate(own):
                    # Only its replay tells a shard which of its findings this one is. An entry has a name for that.
                    if plan.is_mine(number) or not each.finding.known:
                        yield BaselineClaim(plan, self.pool, target, each, plan.is_mine(number))
            elif name == "known_failure" and not request.no_regressions:
                own_known = [each for each in target.known if request.selects(each.fixture.case)]
                claims += [KnownClaim(plan, self.pool, target, each) for each in own_known]
            yield from (claim for number, claim in enumerate(claims) if plan.is_mine(number))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Stored cases come first, then the claims of one search after another."""
        stored: list[tuple[int, int, pytest.Item]] = []
        searched: dict[SharedSearch, list[pytest.Item]] = {search: [] for search in self._searches}
        others = []
        for item in items:
            match _given(item):
                case None:
                    others.append(item)
                case _, Cases(search, subject):
                    search.selected.append(subject)
                    searched[search].append(item)
                case order, OnTarget(target=target):
                    stored.append((order, target.number, item))
        units = [[item] for *_, item in sorted(stored, key=lambda each: each[:2])]
        units += [tests for search, tests in searched.items() if tests and search.op in search.target.lacks]
        timed = [tests for search, tests in searched.items() if tests and search.op not in search.target.lacks]
        if self.plan.deadline:
            first, last = (len(timed) * place // self.workers for place in (self.place, self.place + 1))
            units, timed = units[self.place :: self.workers], timed[first:last]
            self._clock.searches_left = len(timed)
        items[:] = [*chain(*units, *timed), *others]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        self._item = item
        try:
            yield
            if (given := _given(item)) and isinstance(given[1], Cases):
                given[1].conclude()
        except InputError as error:
            self._outbox.put(Event(errors=(str(error),)))
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        except Exception:
            if _given(item):
                self._outbox.put(Event(errors=(f"an error of our own in {item.name}:\n{traceback.format_exc()}",)))
            raise
        finally:
            self._outbox.flush()

    def pytest_sessionfinish(self) -> None:
        self.pool.close()


def _given(item: pytest.Item) -> tuple[int, object] | None:
    """What one of our tests is given, and the place of that parameter in `_FIXTURES`."""
    params = getattr(getattr(item, "callspec", None), "params", {})
    return next(((at, params[name]) for at, name in enumerate(_FIXTURES) if name in params), None)
