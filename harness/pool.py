"""The targets that one process has running."""

import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from opconform.cases.errors import InputError
from opconform.cases.files import Fixture
from opconform.harness.execution.launching import worker_for
from opconform.harness.judging.availability import require_working
from opconform.harness.judging.tester import Tester
from opconform.harness.known.entries import KnownFailure
from opconform.harness.planning.history import remember
from opconform.harness.planning.relaxation import RELAXATIONS
from opconform.harness.planning.spec import TargetSpec
from opconform.harness.planning.target import COMMON_OPTIONS, resolve
from opconform.harness.results.events import Emit
from opconform.harness.results.record import TargetInfo
from opconform.harness.triage import Triage
from opconform.targets import registry

_MOST_RUNNING = 4


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def target_info(tester: Tester) -> TargetInfo:
    target = tester.target
    relaxed = {name: RELAXATIONS[name.partition(":")[0]] for name in target.relaxation.names}
    relaxed |= {f"waive={each}": f"it need not check that {each.rule.text}" for each in target.waivers}
    if not tester.scope.invalid:
        relaxed["invalid=skip"] = "it is given valid cases only"
    limits = target.profile.name if target.profile else ""
    return TargetInfo(
        target.spec.typed,
        target.spec.identity,
        dict(tester.versions),
        tester.scope.dialect,
        limits,
        relaxed,
        " ".join(filter(None, (tester.adapter.note, tester.remark))),
    )


def as_found(spec: TargetSpec, fixture: Fixture, *, hardware: bool) -> TargetSpec:
    """The target with the options under which the fixture failed, if it is the fixture's own target."""
    if fixture.target != spec.identity or not fixture.options:
        return spec
    known = {**COMMON_OPTIONS, **registry.adapter_class(spec.name).options}
    allowed = {key for key, option in known.items() if not option.loads_code and (hardware or not option.hardware)}
    return spec.with_defaults({key: value for key, value in fixture.options.items() if key in allowed})


class TargetPool:
    def __init__(
        self,
        known: Sequence[KnownFailure],
        emit: Emit,
        timeout: float | None = None,
        *,
        in_process: bool = False,
        shared: Path | None = None,
    ) -> None:
        self.emit, self._shared = emit, shared
        self._known, self._timeout, self._in_process = known, timeout, in_process
        self._triages: dict[tuple[object, ...], Triage | InputError] = {}
        self._running: list[Tester] = []

    def triage(self, spec: TargetSpec) -> Triage:
        """The target's triage, with its tester started. If it cannot start, an `InputError` says why, each time."""
        key = spec.typed, *sorted(spec.options.items())
        if key not in self._triages:
            try:
                self._triages[key] = self._start(spec)
            except InputError as error:
                self._triages[key] = error
        if isinstance(triage := self._triages[key], InputError):
            raise triage
        self._running = [*(tester for tester in self._running if tester is not triage.tester), triage.tester]
        while len(self._running) > _MOST_RUNNING:
            self._running.pop(0).worker.close()
        return triage

    def _start(self, spec: TargetSpec) -> Triage:
        target = resolve(spec)
        worker = worker_for(target, say, in_process=self._in_process)
        try:
            tester = Tester(target, worker, self._timeout)
            if spec.version or registry.is_built_in(spec.name):
                require_working(tester)
        except BaseException:
            worker.close()
            raise
        remember(spec)
        return Triage(tester, self._known, lambda event: self.emit(event), self._shared)

    def close(self) -> None:
        while self._running:
            self._running.pop().worker.close()


@contextmanager
def turn_at(tester: Tester, run_id: str, number: int) -> Iterator[None]:
    """Waits, for a target with `workers=N`, until fewer than N workers on this machine are using it."""
    if not tester.target.workers:
        yield
        return
    locks = [
        filelock.FileLock(Path(tempfile.gettempdir(), f"opconform-{run_id}-{number}-{slot}.lock"))
        for slot in range(min(tester.target.workers, 256))
    ]
    while not (held := next(filter(_try, locks), None)):
        time.sleep(0.05)
    try:
        yield
    finally:
        tester.worker.retire()  # It may hold the device.
        held.release()


def _try(lock: filelock.BaseFileLock) -> bool:
    with suppress(filelock.Timeout):
        return bool(lock.acquire(blocking=False))
    return False
