"""The source of every choice that goes into a case.

Hypothesis draws one string of bytes, a tape, and each choice reads the next byte. That costs a small fraction of a
draw per choice, and it still shrinks well, because a 0 always takes the plainest option. It also keeps cases the same
everywhere: Hypothesis mixes literals from whichever modules are loaded into its integer draws, but no module holds a
bytes literal of a tape's length.
"""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import TypeVar

from hypothesis import strategies as st

from opconform.cases.model import Dialect
from opconform.cases.scope import Scope

T = TypeVar("T")

TAPE_LENGTH = 61


def tapes(length: int = TAPE_LENGTH) -> st.SearchStrategy[bytes]:
    return st.binary(min_size=length, max_size=length)


def _continuation(tape: bytes) -> Iterator[int]:
    """For a case that needs more choices than its tape holds."""
    for block in count():
        yield from hashlib.blake2b(tape + block.to_bytes(4)).digest()


class Choices:
    def __init__(self, tape: bytes, scope: Scope) -> None:
        self.scope = scope
        self._byte = chain(tape, _continuation(tape)).__next__

    def below(self, bound: int) -> int:
        if bound <= 64:
            return self._byte() % bound
        return int.from_bytes(bytes(self._byte() for _ in range(bound.bit_length() // 8 + 2))) % bound

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def pick(self, options: Sequence[T]) -> T:
        """Evenly, so repeat an option to give it more weight. Put the plainest first."""
        return options[self.below(len(options))] if len(options) > 1 else options[0]

    def chance(self, probability: float) -> bool:
        return self._byte() >= 256 * (1 - probability)

    def shuffled(self, items: Sequence[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in items]

    def some(self, items: Sequence[T], how_many: int) -> list[T]:
        """In their own order more often than not."""
        chosen = self.shuffled(range(len(items)))[:how_many]
        return [items[at] for at in (chosen if self.chance(0.4) else sorted(chosen))]

    def signed(self, position: int, extent: int) -> int:
        """An axis or an index, counted from the front or from the end."""
        return position - extent if self.chance(0.35) else position

    def position(self, extent: int) -> int:
        """A position on an axis, often the first or the last."""
        return self.pick((0, extent - 1)) if self.chance(0.4) else self.below(extent)

    def zero(self, probability: float) -> bool:
        """Whether to make something empty. TOSA has no empty tensors, so there that is one more way to be invalid."""
        if self.scope.dialect is Dialect.TOSA:
            return self.scope.invalid and self.chance(probability / 6)
        return self.chance(probability)
