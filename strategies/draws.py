"""Choices that are Hypothesis draws.

Every draw is a whole number below 100, and larger ones are put together from those. Hypothesis mixes the literals of
whichever modules are loaded into any wider range, which would make a seed's cases hang on the kind of install.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import TypeVar

import hypothesis
from hypothesis import strategies as st

from opconform.cases.focus import NO_FOCUS, Focus
from opconform.cases.scope import Scope
from opconform.strategies.choices import Choices, tape_of

T = TypeVar("T")

_BASE = 100
_REDUCED_SIZES = 9
_DRAWS_PER_CASE = 64
_DRAWS_PER_EXAMPLE = 2000
"""Hypothesis gives up on an example at about twice as many."""
_ONE_EXAMPLE = hypothesis.settings(
    max_examples=2,
    phases=[hypothesis.Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,  # Hypothesis turns it on wherever `CI` is set.
    backend="hypothesis",
    verbosity=hypothesis.Verbosity.quiet,
    suppress_health_check=list(hypothesis.HealthCheck),
)
_integers = cache(st.integers)


class Draws(Choices):
    def __init__(self, draw_between: Callable[[int, int], int], scope: Scope, focus: Focus = NO_FOCUS) -> None:
        super().__init__(scope, focus)
        self._draw_between = draw_between
        self.count = 0

    def below(self, bound: int) -> int:
        if bound == 1:
            return 0
        if bound <= _BASE:
            self.count += 1
            return self._draw_between(0, bound - 1)
        number, span = 0, 1
        while span < 16 * bound:  # Scaled, not taken modulo, so that smaller digits give a smaller result.
            number, span = number * _BASE + self.below(_BASE), span * _BASE
        return number * bound // span

    def chance(self, probability: float) -> bool:
        return probability > 0 and self.below(_BASE) >= _BASE - max(round(probability * _BASE), 1)

    def retries(self) -> Iterator[Choices]:
        """There may be more of them than an example has room for."""
        return tape_of(str(self.below(2**32)), self.scope, self.focus).retries()


class _SmallestFirst(Choices):
    """Takes numbers in order of size, where a recipe lists the most usual first."""

    shrinks = True

    def pick(self, options: Sequence[T]) -> T:
        if all(type(each) is int for each in options):
            options = sorted(options, key=lambda each: (abs(each), each < 0))  # type: ignore[arg-type,operator]
        return super().pick(options)


class ShrinkableDraws(_SmallestFirst, Draws):
    """For a user's own test, in which smaller draws must give a smaller case."""

    def __init__(self, draw: st.DrawFn, scope: Scope, focus: Focus) -> None:
        super().__init__(lambda low, high: draw(_integers(low, high)), scope, focus)

    def zero(self, probability: float) -> bool:
        """As likely as in two tries: a test has 100 examples, many of them near copies, and must not miss these."""
        return super().zero(1 - (1 - probability) ** 2)

    def reducible(self, size: int) -> int:
        drawn = 1 + self.below(_BASE)
        return min(drawn, size) if drawn <= _REDUCED_SIZES else size

    def retries(self) -> Iterator[Choices]:
        """One draw decides them all, so that shrinking never has to get past an attempt that was thrown away."""
        return plain_first(self.below(_BASE), self.scope, self.focus)

    def finish(self) -> None:
        """Makes idle draws, up to a fixed number in all.

        Hypothesis takes the example with fewer draws for the smaller, and a plainer case can need more of them: a
        single element, say, is also offered as an awkward scalar. Among equally many, the earlier draws decide.
        """
        for _ in range(self.count, _DRAWS_PER_CASE):
            self._draw_between(0, 0)


class _MostlyPlain(_SmallestFirst):
    def __init__(self, tape: Choices, variety: float) -> None:
        super().__init__(tape.scope, tape.focus)
        self._tape, self._variety = tape, variety

    def below(self, bound: int) -> int:
        return self._tape.below(bound) if self._tape.chance(self._variety) else 0

    def chance(self, probability: float) -> bool:
        return self._tape.chance(probability) and self._tape.chance(2 * self._variety)


def plain_first(start: int, scope: Scope, focus: Focus) -> Iterator[Choices]:
    """Choices for one attempt after another, which depart ever more often from the plainest. At 0 none does."""
    tape = tape_of(str(start), scope, focus)
    return (_MostlyPlain(tape, step / 40) for step in count(start))


def drawn(key: str, how_many: int, make: Callable[[int, Choices], T], scope: Scope, focus: Focus) -> list[T]:
    """`make` for each number below `how_many`, from draws that depend on nothing but `key`.

    Many are made in each example, and a run of the engine has one example. Left to itself, it would spend its first
    examples on the smallest values and most others on near copies.
    """
    made: list[T] = []

    @st.composite
    def batches(draw: st.DrawFn) -> list[T]:
        # What `st.integers` calls, without its bookkeeping for shrinking. Hypothesis calls the attribute semi-stable.
        choose = Draws(draw(st.data()).conjecture_data.draw_integer, scope, focus)
        batch: list[T] = []
        if choose.below(2):  # The engine always starts with an example of zeros.
            while len(made) + len(batch) < how_many and choose.count < _DRAWS_PER_EXAMPLE:
                batch.append(make(len(made) + len(batch), choose))
        return batch

    @_ONE_EXAMPLE
    @hypothesis.given(batches())
    def collect(batch: list[T]) -> None:
        made.extend(batch)

    for run in count():
        if len(made) == how_many:
            break
        hypothesis.seed(int.from_bytes(hashlib.sha256(f"{key} {run}".encode()).digest()[:8]))(collect)()
    return made
