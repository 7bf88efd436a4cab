"""Validity rules, and what follows from breaking one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto
from itertools import zip_longest

from opconform.cases.dtypes import DType
from opconform.cases.model import Shape, TensorType


class Stance(Enum):
    """What a dialect says about a case that breaks a rule."""

    VALID = "valid"
    REFUSE = "must be refused"
    UNSPECIFIED = "unspecified"
    """A refusal is right, and so is any result that keeps to `Rule.agreed`. A crash or a hang is not."""
    UNPREDICTABLE = "unpredictable"
    """Anything at all may happen, so the case is not run."""


class Agreed(Flag):
    """What every reading of a specification says of a result that it leaves open. With any of it goes the dtype."""

    NOTHING = 0
    SHAPE = auto()
    ELEMENTS = auto()
    """Each is an element of the node's data."""


@dataclass(frozen=True)
class Rule:
    name: str
    text: str
    source: str
    stance: Stance = Stance.REFUSE
    """ONNX's stance, or that of the op's own specification. Other dialects list where they differ."""
    agreed: Agreed = Agreed.NOTHING
    """What is still asked of a result where breaking the rule is unspecified."""

    def __post_init__(self) -> None:
        RULES.setdefault(self.name, self)

    def __hash__(self) -> int:
        return hash(self.name)


RULES: dict[str, Rule] = {}
"""Every rule that has been made, by name."""


class BrokenRuleError(Exception):
    def __init__(self, rule: Rule, stance: Stance) -> None:
        self.rule, self.stance = rule, stance


@dataclass(frozen=True)
class Rules:
    """One dialect's view of the rules."""

    stances: Mapping[Rule, Stance]

    def require(self, rule: Rule, holds: bool) -> None:
        if not holds and (stance := self.stances.get(rule, rule.stance)) is not Stance.VALID:
            raise BrokenRuleError(rule, stance)


AXIS_IN_RANGE = Rule("axis-in-range", "an axis lies in [-rank, rank-1]", "ONNX, each op's `axis` or `axes`")
AXIS_OF_SCALAR = Rule("axis-of-scalar", "a tensor of rank 0 has no axis, not even 0 or -1", "ONNX, each op's `axis`")
SAME_DTYPE = Rule("same-dtype", "the data inputs have one dtype", "ONNX, type constraint T")
BROADCAST = Rule("broadcast", "extents, aligned at the right, are equal or 1", "ONNX, Broadcasting.md")
BROADCAST_EMPTY = Rule("broadcast-empty", "shapes must broadcast even where an input is empty", "ONNX, Broadcasting.md")
EXTENT_NOT_NEGATIVE = Rule("extent-not-negative", "no extent of a result is negative", "ONNX, IR.md")
PARAMETER_TYPE = Rule(
    "parameter-type", "a parameter's tensor holds integers and has the parameter's rank", "ONNX, each op's inputs"
)
FLAG = Rule("flag", "a flag is 0 or 1", "the op's declaration", Stance.UNPREDICTABLE)
RESULT_COUNT = Rule("result-count", "a node names each of its results", "the op's declaration", Stance.UNPREDICTABLE)
DECLARED_TYPE = Rule("declared-type", "a declared result type is the true one", "TOSA, each op's ERROR_IF on shapes")
DECLARED_TYPE_EMPTY = Rule(
    "declared-type-empty", "a declared result type is the true one even where an input is empty", DECLARED_TYPE.source
)


def axis_of(rules: Rules, axis: int, rank: int) -> int:
    """The axis, counted from the front."""
    rules.require(AXIS_OF_SCALAR, rank > 0 or axis not in (0, -1))
    rules.require(AXIS_IN_RANGE, -rank <= axis < rank)
    return axis % rank


def broadcast(rules: Rules, *shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    result = [1] * rank
    for shape in shapes:
        for at, extent in enumerate(shape, rank - len(shape)):
            if result[at] == 1:
                result[at] = extent
            elif extent != 1 and extent != result[at]:
                rules.require(BROADCAST_EMPTY if any(0 in each for each in shapes) else BROADCAST, False)
    return tuple(result)


def careless_broadcast(operands: Sequence[TensorType]) -> TensorType:
    columns = zip_longest(*(reversed(tensor.shape) for tensor in operands), fillvalue=1)
    return TensorType(operands[-1].dtype, tuple(max(each) if all(each) else 0 for each in columns)[::-1])


def one_extent(operands: Sequence[TensorType]) -> TensorType:
    return TensorType(DType.INT64, (1,))
