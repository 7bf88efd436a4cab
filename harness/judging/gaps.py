"""Tells what a target lacks as a whole, which is unsupported, from a boundary case that it refuses."""

from collections.abc import Callable

from opconform.cases.dtypes import DType
from opconform.cases.model import Case, Presentation
from opconform.cases.traits import structure
from opconform.oracles.evaluate import Expectation
from opconform.oracles.plain import plain_case, plain_counterpart
from opconform.targets.outcomes import Decision, Outcome, Outputs, Refused, Unsupported


class Gaps:
    def __init__(self, run: Callable[[Case], Outcome | None], *, are_stated: bool) -> None:
        """`run` gives None for a case that cannot be put to the target."""
        self._run, self._are_stated = run, are_stated
        self._outcomes: dict[str, Outcome | None] = {}

    def are_in_question(self, expectation: Expectation, outcome: Outcome | None) -> bool:
        if expectation.rule:
            return False
        if isinstance(outcome, Refused):
            return not self._are_stated
        return isinstance(outcome, Unsupported) and bool(outcome.said)

    def settled(self, case: Case, expectation: Expectation, outcome: Outcome) -> Outcome:
        """The outcome that counts, once the plain case of each op has run."""
        if isinstance(outcome, Unsupported):
            plain = (plain_counterpart(facts, case.presentation) for facts in expectation.facts)
            takes_all = all(isinstance(self._outcome(each), Outputs | Decision) for each in plain)
            return Refused(outcome.said) if takes_all else outcome
        assert isinstance(outcome, Refused)
        for facts in expectation.facts:
            op, dtype = facts.node.op, facts.data.dtype if facts.data else DType.FLOAT32
            plain_outcome = self._outcome(plain_case(op, dtype, Presentation(opset=case.presentation.opset)))
            if isinstance(plain_outcome, Refused | Unsupported):
                return Unsupported(
                    f"it refuses even the plainest case of {op} in {dtype}, in this opset", outcome.message
                )
        return outcome

    def _outcome(self, plain: Case) -> Outcome | None:
        if (key := structure(plain)) not in self._outcomes:
            self._outcomes[key] = self._run(plain)
        return self._outcomes[key]
