"""Everything that a run is to do, settled once on the controller and sent to each worker."""

import secrets
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import opconform
from opconform.cases.errors import InputError, choices_hint
from opconform.cases.files import read_fixture
from opconform.cases.ops import GRAPH, GRAPH_ONLY_OPS, SEARCHABLE
from opconform.harness.baseline import Baseline, read_baseline
from opconform.harness.config import Project, find_project
from opconform.harness.known import KnownFailure
from opconform.harness.lab import Lab, say, target_info
from opconform.harness.recorder import open_folder
from opconform.harness.replaying import Stored
from opconform.harness.results import Cell, Results, TargetInfo
from opconform.harness.spec import TargetSpec
from opconform.harness.target import resolve


@dataclass(frozen=True)
class Request:
    """The options of a run."""

    target: Sequence[str] = ()
    op: Sequence[str] = ()
    seed: int | None = None
    examples: int | None = None
    budget: float | None = None
    shard: tuple[int, int] | None = None
    timeout: float | None = None
    known: Sequence[Path] = ()
    no_known: bool = False
    no_regressions: bool = False
    baseline: Path | None = None
    fail_fast: bool = False
    out: Path = Path("results")


@dataclass(frozen=True)
class PlannedTarget:
    number: int
    spec: TargetSpec
    ops: tuple[str, ...]
    lacks: frozenset[str]
    """Those of `ops` that it does not have."""
    known: tuple[KnownFailure, ...]


@dataclass(frozen=True)
class Plan:
    request: Request
    seed: int
    run_id: str
    deadline: float | None
    """When a budgeted run's searches end, by `time.time`."""
    targets: tuple[PlannedTarget, ...]
    known: tuple[KnownFailure, ...]
    regressions: tuple[Stored, ...]
    baseline: Baseline | None
    remote: bool

    def is_mine(self, number: int) -> bool:
        """Whether this shard has the piece of work with that number."""
        index, count = self.request.shard or (1, 1)
        return number % count == index - 1


def header(command: str, seed: int | None) -> Results:
    versions = {"opconform": opconform.__version__, **{name: version(name) for name in ("hypothesis", "numpy")}}
    started = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    return Results(
        seed=seed,
        command="run" if command == "run" else "replay",
        started=started,
        versions=versions,
        cells=(),
        findings=(),
    )


def make_plan(request: Request, began: float, *, remote: bool = False) -> tuple[Plan, Results, Lab]:
    """Checks all input before any long work, then builds and starts each target. One that fails is left out.

    With `remote` workers this machine need not have the targets, so they are not started here.
    """
    ops = _checked_ops(request)
    project = find_project()
    specs = project.specs(request.target)
    targets = [resolve(spec) for spec in specs]
    known = () if request.no_known else tuple(project.known_failures(request.known))
    regressions, errors = ((), []) if request.no_regressions else _regressions(project, ops)
    baseline = read_baseline(request.baseline, specs) if request.baseline else None
    open_folder(request.out)
    lab = Lab(known, lambda event: None, request.timeout)
    planned, infos = [], []
    for number, target in enumerate(targets):
        spec = target.spec
        if remote:
            own = tuple(each for each in known if each.entry.applies_to(spec, target.adapter.settings, spec.version))
            planned.append(PlannedTarget(number, spec, ops or tuple(target.adapter.ops), frozenset(), own))
            infos.append(TargetInfo(spec.typed, spec.identity))
            continue
        try:
            building, unbuilt = time.time(), target.environment and not target.environment.ready
            triage = lab.triage(spec)
            began += (time.time() - building) * bool(unbuilt)
        except InputError as error:
            errors.append(str(error))
            continue
        wanted = ops or triage.bench.default_ops
        planned.append(
            PlannedTarget(number, spec, wanted, frozenset(wanted) - set(triage.bench.ops), tuple(triage.ledger.entries))
        )
        infos.append(target_info(triage.bench))
    if not planned:
        raise InputError("\n".join(errors))
    for line in errors:
        say(f"opconform: {line}")
    seed = secrets.randbelow(10**9) if request.seed is None else request.seed
    # Stopping workers and writing reports take about a second.
    deadline = request.budget and began + request.budget - min(1.0, request.budget / 20)
    plan = Plan(request, seed, uuid.uuid4().hex, deadline, tuple(planned), known, regressions, baseline, remote)
    start = replace(
        header("run", seed),
        shard=request.shard,
        examples=request.examples,
        budget=request.budget,
        baseline=baseline.title if baseline else "",
        targets=tuple(infos),
        cells=tuple(Cell(each.spec.typed, op) for each in planned for op in each.ops),
        errors=tuple(errors),
    )
    return plan, start, lab


def _checked_ops(request: Request) -> tuple[str, ...]:
    if request.shard and request.seed is None:
        raise InputError("--shard needs --seed, so that every shard splits the same cases; give all of them one seed")
    ops = tuple(dict.fromkeys(op.strip().lower() for op in request.op))
    for op in ops:
        if op in GRAPH_ONLY_OPS:
            raise InputError(f"{op} appears only inside graphs; use --op {GRAPH}")
        if op not in SEARCHABLE:
            raise InputError(f"unknown op {op!r}: {choices_hint(op, SEARCHABLE)}")
    return ops


def _regressions(project: Project, ops: Sequence[str]) -> tuple[tuple[Stored, ...], list[str]]:
    stored, errors = [], []
    for path in project.regression_files():
        try:
            fixture = read_fixture(path)
        except InputError as error:
            errors.append(str(error))
            continue
        if is_selected(fixture.case.ops, len(fixture.case.nodes), ops):
            inside = path.is_relative_to(project.folder.resolve())
            stored.append(Stored(str(path.relative_to(project.folder.resolve())) if inside else path.name, fixture))
    return tuple(stored), errors


def is_selected(case_ops: Sequence[str], nodes: int, selected: Sequence[str]) -> bool:
    return not selected or not set(case_ops).isdisjoint(selected) or (nodes > 1 and GRAPH in selected)
