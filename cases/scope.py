"""Which cases are worth making for a target."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from opconform.cases.declaration import Audience, Family
from opconform.cases.dtypes import ALL_DTYPES, DType
from opconform.cases.model import PLAIN, Case, Dialect, Extents, Layout, Memory, Spelling
from opconform.cases.ops import OPS

PAD_MODES = ("constant", "edge", "reflect", "wrap")


def _usual_graph_ops() -> tuple[str, ...]:
    return tuple(
        op for op, each in OPS.items() if each.audience is Audience.EVERY_TARGET and each.family is not Family.SHAPE
    )


@dataclass(frozen=True)
class FormChoice:
    """One respect in which an op's nodes can be written otherwise. A case takes at most one of the words."""

    op: str
    words: tuple[str, ...]
    """In lower case, such as `axes=omitted`. A lowering passes over one that does not suit the node or the opset."""
    dtypes: tuple[DType, ...] = ()
    """If any are given, it is only for data of these."""
    share: float = 0.6
    """How many of the cases that have forms take one of the words."""


@dataclass(frozen=True)
class Scope:
    """What a target has a notion of. Strategies draw each choice evenly, so repeating one gives it more weight."""

    dialect: Dialect = Dialect.ONNX
    dtypes: tuple[DType, ...] = ALL_DTYPES
    """The dtypes that it claims. The rest are still drawn now and then, so that reports show the gap."""
    invalid: bool = True
    """Whether it promises to refuse invalid input."""
    constants: bool = False
    """Whether an input can be baked into its model."""
    fed_parameters: bool = False
    """Whether a parameter can be a tensor that is fed at run time."""
    declared: bool = False
    """Whether it is told result types, and so can be told wrong ones."""
    pad_modes: tuple[str, ...] = PAD_MODES
    graph_ops: tuple[str, ...] = field(default_factory=_usual_graph_ops)
    opsets: tuple[int, ...] = (PLAIN.opset,)
    optimize: tuple[bool, ...] = (PLAIN.optimize,)
    layouts: tuple[Layout, ...] = (PLAIN.layout,)
    extents: tuple[Extents, ...] = (PLAIN.extents,)
    spellings: tuple[Spelling, ...] = (PLAIN.spelling,)
    offsets: tuple[int, ...] = (PLAIN.offset,)
    memories: tuple[Memory, ...] = ()
    """The orders that each input may have by itself."""
    forms: tuple[FormChoice, ...] = field(default=(), hash=False)  # There are hundreds, and scopes key caches.
    threads: bool = False
    """Whether it can be told to use several threads."""
    sequences: bool = False
    """Whether it takes sequences of calls."""
    optional_parameters: bool = False
    """Whether it takes the parameters that a released op gained later."""
    folds: bool = False
    """Whether constants are what it acts on, so that most cases should have some."""

    @cached_property
    def dtypes_with_forms(self) -> tuple[DType, ...]:
        """Those that some form is only for."""
        return tuple(dict.fromkeys(dtype for choice in self.forms for dtype in choice.dtypes))

    @cached_property
    def forms_by_op(self) -> dict[str, list[FormChoice]]:
        return {op: [each for each in self.forms if each.op == op] for op in {each.op for each in self.forms}}


class Chunk(NamedTuple):
    """What a search takes at a time."""

    picked: Sequence[Case]
    spare: Sequence[Case] = ()
    """Those that a slow target has no time to run in full."""
