"""One case on its way through the tester."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from opconform.cases.model import Case
from opconform.cases.traits import case_traits
from opconform.harness.judging.verdict import Failure, Status, Verdict
from opconform.oracles.evaluate import Expectation
from opconform.oracles.limits.model import Ruling
from opconform.targets.outcomes import Outcome, Outputs, Refused, Unsupported


@dataclass
class Trial:
    case: Case
    expectation: Expectation
    ruling: Ruling | None = None
    payloads: Sequence[Any] = ()
    """Those of the cases that must precede it, then its own. Empty if it is not to run."""
    outcome: Outcome | None = None
    verdict: Verdict = Verdict(Status.UNSUPPORTED)  # noqa: RUF009
    log: str = ""
    company: tuple[Case, ...] = ()
    """For a failure: the cases that ran before it in the same worker, or with it in its batch."""
    series: int | None = None
    """See `Calls.series`."""
    before_in_series: tuple["Trial", ...] = field(default=(), repr=False, compare=False)
    """Those whose prepared model it goes on with."""
    has_wrong_control: bool = False
    suspicions: tuple[Hashable, ...] = ()
    """See `Batches.suspicions`."""
    screen_only: bool = False
    """Whether it is to go through the target's first stage alone."""

    @cached_property
    def traits(self) -> frozenset[str]:
        return case_traits(self.case, self.expectation.facts)

    @property
    def is_refused_early(self) -> bool:
        return isinstance(self.outcome, Refused) and self.outcome.early and self.case.stands_alone

    def with_history(self) -> Iterator[Case]:
        """The case after what ran before it, for a failure that does not come again alone."""
        answered = (each for each in self.before_in_series if isinstance(each.outcome, Outputs | Refused))
        if calls := [call for each in answered for call in each.case.calls()]:
            yield replace(self.case, earlier_calls=(*calls, *self.case.earlier_calls))
        if self.company:
            yield replace(self.case, preceded_by=self.company)

    def shows(self, failure: Failure) -> Failure | None:
        """This trial's failure with the same symptom, if it has one."""
        return next((each for each in self.verdict.failures if each.symptom == failure.symptom), None)

    def skip(self, reason: str) -> "Trial":
        self.payloads, self.outcome = (), Unsupported(reason)
        self.verdict = Verdict(Status.UNSUPPORTED, reason=reason)
        return self
