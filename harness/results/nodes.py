"""How the nodes of a user's model fared on one target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opconform.cases.dtypes import Word
from opconform.harness.findings.finding import Finding
from opconform.harness.results.record import TargetInfo


class Fate(Word):
    """The gravest comes first. A node has the gravest of those at its sizes."""

    FAILS = "fails"
    FALLS_BACK = "falls back"
    UNCHECKED = "not checked"
    PASSES = "passes"


@dataclass(frozen=True)
class Tried:
    """What became of one case."""

    fate: Fate
    reasons: tuple[str, ...] = ()
    """Why it was not checked, or the limits that it breaks."""
    signature: str = ""
    """The types of its inputs and results."""
    findings: tuple[Finding, ...] = ()
    """Each shows this very case, and names its fixture."""


@dataclass(frozen=True)
class NodeResult:
    name: str
    op_type: str
    tries: Mapping[str, Sequence[Tried]]
    """By the sizes, as they are spelled. A node in a loop may have several at each."""
    varies: bool = False
    """Whether its shapes may depend on the values of the model's inputs."""
    folds: bool = False
    """Whether it computes only from constants and extents."""

    @property
    def fate(self) -> Fate:
        return next(fate for fate in Fate if self.having(fate))

    def having(self, fate: Fate) -> list[tuple[str, Tried]]:
        return [(sizes, each) for sizes, tries in self.tries.items() for each in tries if each.fate is fate]


@dataclass(frozen=True)
class ModelResult:
    target: TargetInfo
    nodes: Sequence[NodeResult]
    errors: Sequence[str] = ()

    @property
    def checked_anything(self) -> bool:
        return any(node.fate is not Fate.UNCHECKED or node.having(Fate.PASSES) for node in self.nodes)

    @property
    def exit_status(self) -> int:
        if self.errors or not self.checked_anything:
            return 2
        return int(any(node.fate is Fate.FAILS for node in self.nodes))
