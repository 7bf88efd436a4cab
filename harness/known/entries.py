"""Known failures: bugs that are on record, each with a narrow condition, a symptom and a fixture."""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version
from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, TypeAdapter, model_validator

from opconform.cases.arguments import Choice
from opconform.cases.documents import Many, Pattern, Table, folded, one_of, parse_toml, read_bytes, validate
from opconform.cases.errors import InputError, unknown_op
from opconform.cases.files import Fixture, read_fixture
from opconform.cases.model import Case, Extents, Memory, Spelling
from opconform.cases.ops import OPS
from opconform.cases.schema import DTypeName, MemoryName
from opconform.cases.traits import TRAITS, NodeFacts, node_traits
from opconform.harness.judging.compare import Difference
from opconform.harness.judging.severity import Severity
from opconform.harness.judging.verdict import Failure, Kind
from opconform.harness.planning.settings import SHIPPED, Project
from opconform.harness.planning.spec import TargetSpec
from opconform.oracles.evaluate import Expectation

_TRAITS_OF_GRAPHS = {"graph", "computed-parameter", "computed-extent", "folded", "sibling", "read-output"}
_Trait = Annotated[str, one_of("trait", lambda: TRAITS)]
_Text = Annotated[str, AfterValidator(str.strip), Field(min_length=1)]


class Range(Table):
    min: StrictInt | None = None
    max: StrictInt | None = None

    def has(self, number: int) -> bool:
        return (self.min is None or number >= self.min) and (self.max is None or number <= self.max)


_Range = Annotated[Range, BeforeValidator(lambda given: {"min": given, "max": given} if type(given) is int else given)]
_ANY = Range()
_FormPattern = Annotated[str, Field(pattern=r"^[\w*]+\.[a-z0-9_=*-]+$", max_length=128), BeforeValidator(folded)]


def _matching_ops(patterns: Sequence[str]) -> tuple[str, ...]:
    """Each may hold wildcards, as in `*` and `*_shape`."""
    ops: list[str] = []
    for pattern in patterns:
        if not (found := fnmatch.filter(OPS, folded(pattern))):
            raise ValueError(unknown_op(pattern, OPS))
        ops += found
    return tuple(dict.fromkeys(ops))


def _choice_words() -> list[str]:
    kinds = (kind for op in OPS.values() for kind in op.params.values())
    return list(dict.fromkeys(word for kind in kinds if isinstance(kind, Choice) for word in kind.words))


class When(Table):
    """A condition on one node of a case. All of its parts must hold; a list within a part offers alternatives."""

    op: Annotated[Many[str], AfterValidator(_matching_ops)] = Field(min_length=1)
    dtype: Many[DTypeName] = ()
    traits: Many[_Trait] = ()
    """All of these."""
    any_trait: Many[_Trait] = ()
    without: Many[_Trait] = ()
    rank: _Range = _ANY
    result_rank: _Range = _ANY
    elements: _Range = _ANY
    operands: _Range = _ANY
    opset: _Range = _ANY
    args: dict[str, _Range] = {}
    """For each parameter named, a range that some entry of it lies in."""
    fed: Many[_Text] = ()
    """The parameters that are fed or computed: these and no others, or `none`."""
    mode: Many[Annotated[str, one_of("mode", _choice_words)]] = ()
    extents: Many[Annotated[Extents, one_of("kind of extents", lambda: list(Extents))]] = ()
    spelling: Many[Annotated[Spelling, one_of("spelling", lambda: list(Spelling))]] = ()
    form: Many[_FormPattern] = ()
    memory: Many[MemoryName] = ()
    """That of some input of the node."""
    feeds: "When | None" = None
    """A condition on a node that reads this one's result."""
    reaches: "When | None" = None
    """The same, with any number of nodes between the two."""

    def met_by(self, case: Case, nodes: Sequence[NodeFacts]) -> list[NodeFacts]:
        met = [facts for facts in nodes if self._holds_alone(case, facts)]
        if met and self.feeds:
            met = _makers(_operands(self.feeds.met_by(case, nodes)), met)
        if met and self.reaches:
            met = _makers(_with_sources(_operands(self.reaches.met_by(case, nodes)), nodes), met)
        return met

    def _holds_alone(self, case: Case, facts: NodeFacts) -> bool:
        node, shown = facts.node, case.presentation
        if node.op not in self.op:
            return False
        choices: Sequence[tuple[Sequence[Any], Any]] = (
            (self.dtype, facts.data and facts.data.dtype),
            (self.mode, facts.mode),
            (self.extents, shown.extents),
            (self.spelling, shown.spelling),
        )
        if any(allowed and value not in allowed for allowed, value in choices):
            return False
        traits = node_traits(case, facts) if self.traits or self.without or self.any_trait else frozenset()
        return (
            traits.issuperset(self.traits)
            and traits.isdisjoint(self.without)
            and not (self.any_trait and traits.isdisjoint(self.any_trait))
            and (not self.fed or set(self.fed) - {"none"} == _fed(case, facts))
            and (not self.form or any(fnmatch.filter(shown.forms, each) for each in self.form))
            and not (self.memory and set(self.memory).isdisjoint(memories(case, facts)))
            and self.rank.has(facts.rank)
            and (self.result_rank == _ANY or (facts.result is not None and self.result_rank.has(facts.result.rank)))
            and self.elements.has(max((tensor.size for tensor in facts.tensors), default=0))
            and self.operands.has(len(node.inputs))
            and self.opset.has(shown.opset)
            and all(any(map(span.has, _entries(facts.args.get(key)))) for key, span in self.args.items())
        )

    @property
    def needs_graph(self) -> bool:
        return bool(self.feeds or self.reaches or _TRAITS_OF_GRAPHS & {*self.traits, *self.any_trait})


def _operands(nodes: Sequence[NodeFacts]) -> set[str]:
    return {name for facts in nodes for name in facts.node.operands()}


def _makers(tensors: set[str], nodes: Sequence[NodeFacts]) -> list[NodeFacts]:
    return [facts for facts in nodes if not tensors.isdisjoint(facts.node.outputs)]


def _with_sources(tensors: set[str], nodes: Sequence[NodeFacts]) -> set[str]:
    """The tensors, and all that they are computed from."""
    found = set(tensors)
    for facts in reversed(nodes):
        if not found.isdisjoint(facts.node.outputs):
            found.update(facts.node.operands())
    return found


def memories(case: Case, facts: NodeFacts) -> set[Memory]:
    return {case.inputs[name].memory for name in facts.node.inputs if name in case.inputs}


def _fed(case: Case, facts: NodeFacts) -> set[str]:
    constants = case.inputs.keys() - case.fed().keys()
    return {key for key, name in facts.node.references().items() if name not in constants}


def _entries(arg: object) -> tuple[int, ...]:
    return arg if isinstance(arg, tuple) else (arg,) if isinstance(arg, int) else ()


class Entry(Table):
    name: _Text
    target: Many[_Text] = Field(min_length=1)
    versions: Annotated[str, AfterValidator(lambda given: str(SpecifierSet(given)))] = ""
    options: dict[str, str] = {}
    kind: Many[Annotated[Kind, one_of("kind", lambda: list(Kind))]] = Field(min_length=1)
    severity: Annotated[Severity | None, one_of("severity", lambda: list(Severity))] = None
    message: Pattern = ""
    difference: Many[Annotated[Difference, one_of("difference", lambda: list(Difference))]] = ()
    rule: Many[_Text] = ()
    reason: _Text
    link: str = ""
    fixture: _Text
    intermittent: StrictBool = False
    when: Many[When] = Field(min_length=1)

    @model_validator(mode="after")
    def _names_a_symptom(self) -> Self:
        needs = {
            Kind.REFUSED: ("message", self.message),
            Kind.WRONG_VALUE: ("difference", self.difference or self.message),
            Kind.MISSING_ERROR: ("rule", self.rule),
            Kind.WRONG_DECISION: ("rule or message", self.rule or self.message),
        }
        for kind in self.kind:
            if kind in needs and not needs[kind][1]:
                raise ValueError(f"kind {kind} needs a {needs[kind][0]}, or it would hide other bugs")
        return self

    def with_versions(self, versions: str) -> Self:
        return self.model_copy(update={"versions": str(SpecifierSet(versions))})

    def has_symptom(self, failure: Failure) -> bool:
        if failure.kind not in self.kind:
            return False
        if failure.kind is Kind.WRONG_VALUE and self.difference:
            return failure.difference in self.difference
        if failure.kind is Kind.MISSING_ERROR or (failure.kind is Kind.WRONG_DECISION and not self.message):
            return failure.rule_name in self.rule
        has_words = failure.kind in (Kind.REFUSED, Kind.CRASH, Kind.WRONG_DECISION, Kind.WRONG_VALUE)
        if failure.bare_message and re.search(self.message, failure.bare_message):
            return True
        return not has_words or bool(re.search(self.message, failure.message))

    def conditions_met(self, case: Case, expectation: Expectation) -> Iterator[When]:
        return (when for when in self.when if when.met_by(case, expectation.facts))

    def covers(self, case: Case, expectation: Expectation) -> bool:
        return any(self.conditions_met(case, expectation))

    def names_of(self, spec: TargetSpec) -> set[str]:
        """Those among its targets that name this one."""
        names = _names_of(spec)
        return {target for target in self.target if target.lower() in names}

    def applies_to(self, spec: TargetSpec, settings: Mapping[str, str], version: str) -> bool:
        options = {**spec.options, **settings}
        if not self.names_of(spec):
            return False
        if any(options.get(key, "").lower() != value.lower() for key, value in self.options.items()):
            return False
        return self.holds_for(version)

    def holds_for(self, version: str) -> bool:
        try:
            return not self.versions or SpecifierSet(self.versions).contains(Version(version), prereleases=True)
        except InvalidVersion:
            return True  # An unnumbered build: the entry's fixture decides.


def _names_of(spec: TargetSpec) -> set[str]:
    return {spec.identity.lower(), Path(spec.name).name.lower()}


class _KnownFile(Table):
    format: Literal[1] = 1
    failure: list[Entry] = Field([], max_length=10_000)


@dataclass(frozen=True)
class KnownFailure:
    entry: Entry
    fixture: Fixture
    file: Path

    @property
    def is_shipped(self) -> bool:
        return self.file.parent == SHIPPED / "known"

    @property
    def fixture_path(self) -> Path:
        return (self.file.parent / self.entry.fixture).resolve()


def parse_entries(content: bytes, path: Path) -> list[Entry]:
    entries = validate(TypeAdapter(_KnownFile), parse_toml(content, path), path).failure
    if len({entry.name for entry in entries}) < len(entries):
        raise InputError(f"{path}: failure: two entries have the same name; rename one")
    return entries


def read_known(path: Path) -> list[KnownFailure]:
    known = []
    for at, entry in enumerate(parse_entries(read_bytes(path), path)):
        try:
            known.append(KnownFailure(entry, read_fixture(path.parent / entry.fixture), path))
        except InputError as error:
            raise InputError(f"{path}: failure[{at}].fixture: {error}") from error
    return known


def known_failures(project: Project, extra: Sequence[Path], only: Sequence[TargetSpec] = ()) -> list[KnownFailure]:
    """The user's own come first. A configured file need not exist until `promote` first writes to it.

    With `only`, a shipped file that names none of those targets is not parsed, which saves a third of a second.
    """
    names = [f'"{name}"' for spec in only for name in _names_of(spec)]
    texts = {path: path.read_text(encoding="utf-8") for path in sorted(SHIPPED.glob("known/*.toml"))}
    shipped = [path for path, text in texts.items() if not only or any(name in text for name in names)]
    files = [*extra, *(path for path in project.known if path.exists()), *shipped]
    unique = {path.resolve(): path for path in files}
    return [known for path in unique.values() for known in read_known(path)]
