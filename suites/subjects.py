"""What a claim is about: which cases count for it, and which bugs count against it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

import pytest

from opconform.cases.dtypes import DType
from opconform.harness.findings.identity import Bug, marks
from opconform.harness.judging.trial import Trial
from opconform.harness.plan import PlannedTarget
from opconform.oracles.limits.model import Answer, Limit, Measure
from opconform.oracles.rules import Rule, Stance

_OTHER_DTYPE = "other-dtype"


class Side(Enum):
    """What a target must do with a case."""

    VALID = "valid case"
    INVALID = "invalid case"
    BEYOND = "case beyond a limit"
    OPEN = "case that is left open"


class Features(NamedTuple):
    side: Side
    keys: frozenset[str | Rule]
    """Traits, modes, the broken rule, and the measures that stand at or beyond a limit."""

    def within(self, keys: frozenset[str | Rule]) -> "Features":
        return Features(self.side, self.keys & keys)


def features_of(trial: Trial) -> Features:
    dtypes = (facts.data.dtype for facts in trial.expectation.facts if facts.data)
    return _features(trial, trial.traits, other_dtype=any(each is not DType.FLOAT32 for each in dtypes))


def _features_behind(bug: Bug) -> Features:
    """Only those that its smallest case needs, so that a bug is not held against a claim that it merely met."""
    cause = marks(bug.trial) if bug.finding.cause is None else bug.finding.cause
    return _features(bug.trial, cause.traits, other_dtype=bool(cause.dtypes))


def _features(trial: Trial, traits: Iterable[str], *, other_dtype: bool) -> Features:
    expectation, ruling = trial.expectation, trial.ruling
    if expectation.rule:
        return Features(
            Side.INVALID if expectation.stance is Stance.REFUSE else Side.OPEN, frozenset([expectation.rule])
        )
    keys: set[str | Rule] = {rule.measure for rule in ruling.rules if isinstance(rule, Limit)} if ruling else set()
    if ruling and ruling.answer is not Answer.ACCEPT:
        return Features(Side.BEYOND if ruling.answer is Answer.REJECT else Side.OPEN, frozenset(keys))
    keys.update(traits, filter(None, (facts.mode for facts in expectation.facts)))
    if other_dtype:
        keys.add(_OTHER_DTYPE)
    return Features(Side.VALID, frozenset(keys))


@dataclass(frozen=True, eq=False)
class Subject:
    sides: tuple[Side, ...]
    keys: frozenset[str | Rule] = frozenset()
    """A case needs one of them. Without any, the claim is general: it has the bugs that no narrower claim has."""
    applies_to: Callable[[PlannedTarget], object] = lambda target: True

    def covers(self, features: Features) -> bool:
        return features.side in self.sides and not (self.keys and self.keys.isdisjoint(features.keys))

    def where(self, applies_to: Callable[[PlannedTarget], object]) -> "Subject":
        """The claim is not made of other targets."""
        return replace(self, applies_to=applies_to)


def answering_for(bug: Bug, subjects: Iterable[Subject]) -> tuple[Side, list[Subject]]:
    """The subjects of the claims that a bug breaks, and on which side."""
    features = _features_behind(bug)
    covering = [each for each in subjects if each.covers(features)]
    return features.side, [each for each in covering if each.keys] or covering


VALID = Subject((Side.VALID,))
INVALID = Subject((Side.INVALID,))
LEFT_OPEN = Subject((Side.OPEN,))
BEYOND_A_LIMIT = Subject((Side.BEYOND,)).where(lambda target: target.has_limits)
OTHER_DTYPES = Subject((Side.VALID,), frozenset([_OTHER_DTYPE]))


def having(*traits: str) -> Subject:
    """Valid cases with any of these traits or modes. A trait must be one that shrinking can take away."""
    return Subject((Side.VALID,), frozenset(traits))


def breaking(*rules: Rule) -> Subject:
    return Subject((Side.INVALID,), frozenset(rules))


def limit_on(*measures: Measure) -> Subject:
    """The cases exactly at such a limit, and those beyond it."""
    return Subject((Side.VALID, Side.BEYOND), frozenset(measures), lambda target: target.has_limits)


def claim(subject: Subject, *ops: str) -> pytest.MarkDecorator:
    """Makes a test a claim about each of these ops on each target. Its parameter `cases` is the subject's cases."""
    return pytest.mark.claim(subject=subject, ops=ops)
