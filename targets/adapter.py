"""The half of an adapter that runs in the parent. It never imports the implementation."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from opconform.cases.dtypes import DType
from opconform.cases.model import Case, TensorType
from opconform.cases.ops import BASE_OPS, GRAPH, declaration
from opconform.cases.scope import Scope
from opconform.targets.runner import UnsupportedError


@dataclass(frozen=True)
class Job:
    """All that a target is told about a case. It never sees expected values."""

    case: Case
    types: Mapping[str, TensorType]
    """The result type of each node: the declared one, else the true one, else a guess where the node is invalid."""
    in_sequence: bool = False
    """It is one of a sequence of calls, which should share what is prepared for them."""

    def type_of(self, name: str) -> TensorType:
        return self.case.inputs.get(name) or self.types[name]


@dataclass(frozen=True)
class Option:
    default: str
    help: str
    choices: tuple[str, ...] = ()
    hardware: bool = False
    """It picks a device. A run does not take such an option over from a stored fixture."""
    loads_code: bool = False
    """It names a file to execute. Fixtures are shared, so they neither store it nor set it."""


@dataclass(frozen=True)
class Reproducer:
    """The target's part of a standalone script. `reports/reproducer.py` adds the inputs and the check.

    `source` imports only the standard library, NumPy (as `np`) and the implementation. It may use `HERE`, the
    script's folder, and defines one of:

    - `run(inputs)`, which returns the list of outputs or raises. `inputs` maps the name of every input, constant or
      not, to its array, laid out as the presentation says. In both directions bfloat16 travels as its uint16 bits.
    - `decide()`, for a target that decides, which returns whether the case was accepted, and the reason.

    For a sequence, `run` is called once for each call. So it prepares its model once, and returns results uncopied.
    A built-in target writes it as a template that imports from its `calls.py`, and passes that to `scripts.standalone`.
    One of `runner.ACCIDENTS` fails the script, so raise something else for one that the runner's `REFUSALS` lists.
    Text that came from a case or an option goes into `source` only through `repr`.
    """

    source: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Written beside the script."""


@dataclass(frozen=True)
class Operator:
    """One of the implementation's own ops."""

    name: str
    link: str = ""
    """To its specification."""
    meaning: str = ""
    """What that says, in a sentence or two."""


@dataclass(frozen=True)
class Description:
    """A case in the words of the implementation's own project, for a bug report."""

    operators: Sequence[Operator]
    model: str
    """The model, or the calls, as text."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """What else a maintainer would ask, such as the opset, the provider and the level of optimisation."""


def in_our_words(case: Case, facts: Mapping[str, str]) -> Description:
    """For a target whose ops are ours, as they are declared."""
    from opconform.cases.describe import describe  # It needs pydantic, and a worker may import this module.

    operators = [Operator(op.name, meaning=f"`{op}`. {op.summary}".strip()) for op in map(declaration, case.ops)]
    return Description(operators, "\n".join(describe(replace(case.calls()[-1], inputs={}))), facts)


class Adapter:
    """Describes a target, and turns each case into what its `Runner` takes."""

    name: str
    summary: str = ""
    runner: str
    """`module:Class`, imported only in the worker."""
    package: str = ""
    """The distribution that `==VERSION` pins."""
    tested: str = ""
    """The release that the suite is tested against."""
    takes_program = False
    """Whether `@PATH` names a program for the runner, which gets it as the option `path`, and not an interpreter."""
    options: ClassVar[Mapping[str, Option]] = {}
    environment: ClassVar[Mapping[str, str]] = {}
    """Variables that the worker starts with, such as those that turn telemetry off."""

    scope = Scope()
    ops: Sequence[str] = (*BASE_OPS, GRAPH)
    """What a run searches when no `--op` is given. Any other op counts as unsupported."""
    limits: str | None = None
    """The limit profile that it is held to, unless `limits=` names another."""
    relax: Sequence[str] = ()
    """Relaxations that the implementation documents."""
    waive: Sequence[str] = ()
    """Validity rules that it documents that it does not enforce: `RULE`, or `RULE:OP` for one op."""
    delegates = False
    """Whether an accepted decision means that the case was delegated."""
    control = ""
    """What must be right on a case before the target is blamed for it, such as "eager torch". See `as_control`."""
    states_gaps = True
    """Whether its runner tells what the implementation lacks from what it refuses. If not, the plainest cases do."""
    contract = ""
    """Of a target whose glue is the user's: what that should do."""
    note: str = ""
    """What reports should say about the meaning of its results."""

    examples = 2000
    """Cases per op when neither `--examples` nor `--budget` is given. See `examples_of`."""
    slow = False
    """A slow target runs only the most different cases of each chunk, and gets more time to shrink one."""
    picks = 25
    """How many of a chunk's 250 those are, and the cases of its series with them."""
    dear: Collection[str] = ()
    """Traits that make a case cost many times as much as another. Few of a slow target's picks have one."""
    series_after = 0
    """After each so many picks comes a series: one model with open extents, called at many sizes. See `Runner.once`."""
    screens = False
    """Whether the cases that it does not pick go through a cheap first stage. See `as_screen`."""
    timeout = 10.0
    """Seconds per case."""
    batch = 1
    """How many cases to hand to `Runner.run_batch` at once."""
    chunks_at_once = 1
    """How many chunks a search takes together, where the cases of one would leave batches half empty."""
    batches_refusals = False
    """Whether one refusal leaves the rest of its batch unharmed. If not, cases that may be refused run alone."""

    def __init__(self, options: Mapping[str, str]) -> None:
        """`options` has the target's own options, defaults filled in. It may set any attribute above from them."""
        self.settings = options

    @classmethod
    def refined(cls, learnt: Mapping[str, str]) -> "type[Adapter]":
        """The adapter that takes over, where only the worker can know what kind of target this is."""
        return cls

    def examples_of(self, op: str) -> int:
        """Graphs get several times as many: they have by far the larger space, and most bugs that users report."""
        if op != GRAPH:
            return self.examples
        return self.examples * (4 if self.slow else 8)

    def dtypes_of(self, op: str) -> tuple[DType, ...] | None:
        """The dtypes that one op's search should dwell on, where they are fewer than those of `scope`."""
        return None

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        """The arguments of each `pip install` that builds the environment for a release."""
        return [[f"{self.package}=={version}", "numpy"]]

    def prepare(self, job: Job) -> Any:
        """What the runner needs, made of built-in types and those of `opconform.cases`: no NumPy arrays.

        Raise `UnsupportedError` for a case that the target cannot express.
        """
        return job.case

    def as_control(self, payload: Any) -> Any:
        """For an adapter that has a `control`: the payload that runs the case there."""
        raise NotImplementedError

    def as_screen(self, payload: Any) -> Any:
        """For an adapter that `screens`: the payload that ends after the first stage, with the outcome `Screened`."""
        raise NotImplementedError

    def batch_key(self, payload: Any) -> Hashable:
        """A search puts cases in one batch only if their keys are equal. None keeps a case out of every batch."""
        return ()

    def reproducer(self, job: Job) -> Reproducer:
        raise UnsupportedError(f"{self.name} has no standalone reproducer")

    def describe(self, job: Job) -> Description:
        """For `report.md`, which lists the inputs itself. The default uses the names of the case's own ops."""
        return in_our_words(job.case, {})

    def test_files(self, job: Job, accept: bool) -> Mapping[str, bytes]:
        """A regression test in the implementation's own format, for a case that it must accept or must reject."""
        return {}

    def batch_reproducer(self, jobs: Sequence[Job]) -> Reproducer:
        """For a failure that needs its batch or the cases before it: `run(inputs)` takes a list, one mapping per job,
        and returns the last job's outputs. Without it, jobs that share no batch have their scripts chained."""
        raise UnsupportedError(f"{self.name} has no standalone reproducer for a case that needs its batch")
