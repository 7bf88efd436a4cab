"""Everything that a run is to do, settled once on the controller and sent to each worker."""

import secrets
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import opconform
from opconform.cases.errors import InputError
from opconform.cases.files import read_fixture
from opconform.cases.focus import Focus, focus_of
from opconform.cases.model import Case
from opconform.cases.ops import GRAPH, LOADED_OPS, searched_op
from opconform.cases.scope import Scope
from opconform.harness.execution.launching import environment_of
from opconform.harness.findings.evidence import printable
from opconform.harness.judging.survey import Survey, survey
from opconform.harness.judging.tester import Tester
from opconform.harness.known.entries import KnownFailure, known_failures
from opconform.harness.planning.op_files import OpFile
from opconform.harness.planning.settings import Project, find_project
from opconform.harness.planning.spec import TargetSpec, parse_spec
from opconform.harness.planning.target import resolve
from opconform.harness.pool import TargetPool, say, target_info
from opconform.harness.replay import Stored
from opconform.harness.results.baseline import Baseline, read_baseline
from opconform.harness.results.record import Cell, Results, TargetInfo
from opconform.oracles.evaluate import expect
from opconform.targets import registry


@dataclass(frozen=True)
class Request:
    """The options of a run."""

    target: Sequence[str] = ()
    op: Sequence[str] = ()
    op_file: Sequence[Path] = ()
    dtype: Sequence[str] = ()
    rank: Sequence[int] = ()
    trait: Sequence[str] = ()
    seed: int | None = None
    examples: int | None = None
    budget: float | None = None
    shard: tuple[int, int] | None = None
    timeout: float | None = None
    known: Sequence[Path] = ()
    no_known: bool = False
    no_regressions: bool = False
    baseline: Path | None = None
    accept_fall: bool = False
    strict: bool = False
    fail_fast: bool = False
    out: Path = Path("results")

    @property
    def focus(self) -> Focus:
        return focus_of(self.dtype, self.rank, self.trait)

    def selects(self, case: Case) -> bool:
        """Whether a stored case is among those that the run is about."""
        is_named = not self.op or not set(case.ops).isdisjoint(self.op) or (len(case.nodes) > 1 and GRAPH in self.op)
        return is_named and (not self.focus or self.focus.admits(case, expect(case, values=False).facts))


@dataclass(frozen=True)
class PlannedTarget:
    number: int
    spec: TargetSpec
    ops: tuple[str, ...]
    lacks: frozenset[str]
    """The ops that it does not have: of `ops`, and of those that graphs are made of."""
    known: tuple[KnownFailure, ...]
    scope: Scope
    has_limits: bool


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
    op_files: tuple[OpFile, ...]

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


def described(tester: Tester, timeout: float | None) -> TargetInfo:
    """With what a command needs in order to reach the target again."""
    spec = tester.target.spec
    return replace(target_info(tester), anchored=_anchored(spec), folder=printable(str(spec.folder)), timeout=timeout)


def _anchored(spec: TargetSpec) -> str:
    """The target as typed, with its paths made absolute, unless it would then be read as something else."""
    head = spec.name + (f"=={spec.version}" if spec.version else "") + (f"@{spec.path}" if spec.path else "")
    options = {**spec.options, **({"limits": str(spec.limits_file)} if spec.limits_file else {})}
    if not (registry.is_file(spec.name) or "/" in spec.path or spec.limits_file):
        return spec.typed
    anchored = ",".join([head, *map("=".join, options.items())])
    try:
        again = parse_spec(anchored)
    except InputError:
        return spec.typed
    same = (again.name, again.path, again.options) == (spec.name, spec.path, options)
    return anchored if same and printable(anchored) == anchored else spec.typed


def run_header(request: Request) -> Results:
    """Checks the options that need no file, and picks the seed."""
    if request.shard and request.seed is None:
        raise InputError("--shard needs --seed, so that every shard splits the same cases; give all of them one seed")
    return replace(
        header("run", secrets.randbelow(10**9) if request.seed is None else request.seed),
        shard=request.shard,
        examples=request.examples,
        budget=request.budget,
        focus=str(request.focus),
        only_invalid=request.focus.is_on_invalid,
        strict=request.strict,
        accept_fall=request.accept_fall,
    )


def make_plan(
    request: Request, start: Results, began: float, checked: Callable[[], None], *, remote: bool = False
) -> tuple[Plan, Results, TargetPool]:
    """Reads all input and calls `checked`, then builds and starts each target. One that fails is left out.

    With `remote` workers this machine need not have the targets, so they are not started here.
    """
    project = find_project()
    op_files = project.load_ops(request.op_file)
    ops = tuple(dict.fromkeys(map(searched_op, request.op)))
    request = replace(request, op=ops)
    specs = project.specs(request.target)
    targets = [resolve(spec) for spec in specs]
    known = () if request.no_known else tuple(known_failures(project, request.known, specs))
    regressions, errors = ((), []) if request.no_regressions else _regressions(project, request)
    baseline = read_baseline(request.baseline, specs) if request.baseline else None
    checked()
    pool = TargetPool(known, lambda event: None, request.timeout)
    planned, infos = [], []
    for number, target in enumerate(targets):
        spec = target.spec
        if remote:
            own = tuple(each for each in known if each.entry.applies_to(spec, target.adapter.settings, spec.version))
            wanted = ops or (*target.adapter.ops, *LOADED_OPS)
            planned.append(PlannedTarget(number, spec, wanted, frozenset(), own, target.scope, bool(target.profile)))
            infos.append(TargetInfo(spec.typed, spec.identity))
            continue
        try:
            building, unbuilt = time.time(), (environment := environment_of(target)) and not environment.ready
            triage = pool.triage(spec)
            began += (time.time() - building) * bool(unbuilt)
            tester = triage.tester
            wanted = ops or tester.default_ops
            surveyed = Survey() if tester.adapter.states_gaps else survey(tester, wanted, request.focus)
        except InputError as error:
            errors.append(str(error))
            continue
        own, lacks = tuple(triage.matcher.entries), frozenset(wanted) - set(tester.ops) | surveyed.ops
        planned.append(PlannedTarget(number, spec, wanted, lacks, own, tester.scope, bool(target.profile)))
        tester.remark = "\n".join(filter(None, (tester.remark, *surveyed.lines)))
        infos.append(described(tester, request.timeout))
    if not planned:
        raise InputError("\n".join(errors))
    for line in errors:
        say(f"opconform: {line}")
    assert start.seed is not None
    # Stopping workers and writing reports take about a second.
    deadline = request.budget and began + request.budget - min(1.0, request.budget / 20)
    plan = Plan(
        request, start.seed, uuid.uuid4().hex, deadline, tuple(planned), known, regressions, baseline, remote, op_files
    )
    start = replace(
        start,
        op_files=tuple(printable(str(each.path)) for each in op_files),
        named={each.spec.typed: ops for each in planned},
        baseline=baseline.title if baseline else "",
        baseline_coverage=baseline.coverage if baseline else (),
        targets=tuple(infos),
        cells=tuple(Cell(each.spec.typed, op) for each in planned for op in each.ops),
        errors=tuple(errors),
    )
    return plan, start, pool


def _regressions(project: Project, request: Request) -> tuple[tuple[Stored, ...], list[str]]:
    stored, errors = [], []
    for path in project.regression_files():
        try:
            fixture = read_fixture(path)
        except InputError as error:
            errors.append(str(error))
            continue
        if request.selects(fixture.case):
            inside = path.is_relative_to(project.folder.resolve())
            stored.append(Stored(str(path.relative_to(project.folder.resolve())) if inside else path.name, fixture))
    return tuple(stored), errors
