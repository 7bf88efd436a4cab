"""From an expectation and an outcome to a verdict."""

import re
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from opconform.cases.dtypes import Array, Word
from opconform.cases.model import Case, Tensor
from opconform.harness.execution.logs import last_words
from opconform.harness.judging.compare import DIFFERENCES, Difference, differences
from opconform.harness.judging.messages import gist
from opconform.harness.planning.relaxation import STRICT, Relaxation
from opconform.oracles.evaluate import Agreement, Expectation
from opconform.oracles.limits.model import Answer, AnyRule, Ruling
from opconform.oracles.rules import Rule, Stance
from opconform.targets.outcomes import (
    Crashed,
    Decision,
    Ending,
    Foreign,
    Hung,
    Misstated,
    OurError,
    Outcome,
    Outputs,
    Refused,
    Screened,
    Unsupported,
)


class Kind(Word):
    WRONG_VALUE = "wrong-value"
    WRONG_SHAPE = "wrong-shape"
    WRONG_DTYPE = "wrong-dtype"
    REFUSED = "refused"
    MISSING_ERROR = "missing-error"
    WRONG_DECISION = "wrong-decision"
    CRASH = "crash"
    HANG = "hang"


class Status(Enum):
    PASSED = "passed"
    FAILED = "failed"
    UNSPECIFIED = "unspecified"
    """It ran without a crash or a hang, and gave nothing that every reading of the specification rules out."""
    INCONCLUSIVE = "inconclusive"
    UNSUPPORTED = "unsupported"
    ERROR = "error"
    """Our own."""


@dataclass(frozen=True)
class Failure:
    kind: Kind
    detail: str
    """With the kind, the symptom: a kind of difference, a rule, or the gist of a message. It never holds shapes."""
    message: str
    rule: str = ""
    """The rule at stake, with its text and source."""
    output: str = ""
    positions: Array | None = None
    """The flat positions of the wrong elements."""
    rule_name: str = ""
    difference: Difference | None = None
    ending: Ending | None = None
    """Of a crash."""
    has_last_words: bool = False
    """Whether a process that died said something that is part of the symptom."""
    bare_message: str = ""
    """Of an exit: the message without the last words. Known failures may have been written against either."""

    @property
    def symptom(self) -> tuple[Kind, str]:
        return self.kind, self.detail


@dataclass(frozen=True)
class Verdict:
    status: Status
    failures: tuple[Failure, ...] = ()
    """More than one only where values differ in several ways at once."""
    reason: str = ""
    relaxed: bool = False
    """It passed only because the comparison was relaxed."""


_PASSED = Verdict(Status.PASSED)
_UNHARMED = 2**24
"""Whole numbers up to this survive every 32-bit dtype."""


def judge(
    case: Case,
    expectation: Expectation,
    outcome: Outcome,
    ruling: Ruling | None = None,
    relaxation: Relaxation = STRICT,
    log: str = "",
) -> Verdict:
    match outcome:
        case Outputs() | Decision() | Refused() | Foreign():
            pass
        case Screened():
            return _on_screen(case, expectation, outcome)
        case Unsupported(reason):
            return Verdict(Status.UNSUPPORTED, reason=reason)
        case OurError(traceback):
            return Verdict(Status.ERROR, reason=traceback)
        case Hung(seconds):
            return _failed(Kind.HANG, "", f"no answer within {seconds:.3g} s")
        case Crashed():
            return _on_crash(outcome, log)
    accepted = outcome.accepted if isinstance(outcome, Decision) else not isinstance(outcome, Refused)
    if rule := expectation.rule:
        if expectation.stance is not Stance.REFUSE:
            if expectation.agreement and isinstance(outcome, Outputs):
                return _on_agreement(case, rule, expectation.agreement, outcome, relaxation)
            return Verdict(Status.UNSPECIFIED, reason=rule.name)
        if not accepted:
            return _PASSED
        message = f"accepted a case that breaks {rule.name}: {rule.text}"
        return _failed(Kind.MISSING_ERROR, rule.name, message, rule)
    if ruling and (verdict := _on_limits(ruling, outcome, accepted)):
        return verdict
    match outcome:
        case Outputs():
            return _on_outputs(case, expectation, outcome, relaxation)
        case Refused(message, out_of_memory=True):
            return _on_crash(Crashed.runaway(message), log)
        case Refused(message):
            return _failed(Kind.REFUSED, gist(message), message)
        case Misstated(description, in_shape):
            return _failed(Kind.WRONG_SHAPE if in_shape else Kind.WRONG_DTYPE, "stated", f"returned {description}")
        case Foreign(description):
            return _failed(Kind.WRONG_DTYPE, "", f"returned {description}")
        case _:
            return Verdict(Status.UNSUPPORTED, reason="its limits say nothing about this op")


def _failed(kind: Kind, detail: str, message: str, rule: Rule | AnyRule | None = None) -> Verdict:
    return Verdict(Status.FAILED, (_failure(kind, detail, message, rule),))


def _failure(kind: Kind, detail: str, message: str, rule: Rule | AnyRule | None) -> Failure:
    if rule is None:
        return Failure(kind, detail, message)
    return Failure(kind, detail, message, cite(rule), rule_name=rule.name)


def cite(rule: Rule | AnyRule) -> str:
    if isinstance(rule, Rule):
        return f"{rule.name}: {rule.text} ({rule.source})"
    return f"{rule.name}: {rule} ({', '.join(filter(None, (rule.source, rule.revision)))})"


def _on_screen(case: Case, expectation: Expectation, screened: Screened) -> Verdict:
    """A failure here only makes the case a suspect. Whether it is wrong shows when it runs in full."""
    types = expectation.known_types()
    for name, (dtype, shape) in zip(case.outputs, screened.types, strict=False):
        if (right := types.get(name)) is None:
            continue
        if dtype and dtype != right.dtype:
            return _failed(Kind.WRONG_DTYPE, "", f"stated {dtype}")
        if shape is not None and (
            len(shape) != right.rank
            or any(got not in (None, want) for got, want in zip(shape, right.shape, strict=True))
        ):
            return _failed(Kind.WRONG_SHAPE, "", f"stated {list(shape)}")
    return Verdict(Status.UNSUPPORTED, reason="it was only screened")


def _on_crash(crash: Crashed, log: str) -> Verdict:
    if crash.ending is Ending.ABORTED and not crash.said:
        crash = replace(crash, said=last_words(log))
    bare = gist(crash.cause)
    detail = bare if crash.ending is Ending.RUNAWAY else gist(crash.message)
    failure = Failure(Kind.CRASH, detail, crash.message, ending=crash.ending, has_last_words=detail != bare)
    if crash.status is not None:
        failure = replace(failure, bare_message=crash.cause)
    return Verdict(Status.FAILED, (failure,))


def _on_limits(ruling: Ruling, outcome: Outcome, accepted: bool) -> Verdict | None:
    """None where the limits are satisfied and the outcome is still to be judged as any other."""
    is_decision = isinstance(outcome, Decision)
    reason = (
        outcome.reason if isinstance(outcome, Decision) else outcome.message if isinstance(outcome, Refused) else ""
    )
    rule = ruling.rules[0] if ruling.rules else None
    match ruling.answer:
        case Answer.REJECT if rule and accepted:
            return _failed(Kind.WRONG_DECISION, rule.name, f"accepted a case beyond {rule.name}: {rule}", rule)
        case Answer.REJECT if rule:
            said = re.sub(r"^\w+(Error|Exception):", "", reason).strip()
            if said and any(re.search(each.reason, reason, re.IGNORECASE) for each in ruling.rules):
                return _PASSED
            how = f"for another reason: {gist(reason)}" if said else "with no message"
            return Verdict(Status.INCONCLUSIVE, reason=f"a case beyond {rule.name} was rejected {how}")
        case Answer.EITHER if rule and (is_decision or not accepted):
            return Verdict(Status.UNSPECIFIED, reason=rule.name)
        case Answer.ACCEPT if is_decision and accepted:
            return _PASSED
        case Answer.ACCEPT if not accepted:
            about = [
                limit for limit, _ in ruling.readings if limit.reason and re.search(limit.reason, reason, re.IGNORECASE)
            ]
            blamed = next((each for each in ruling.rules if each in about or not each.reason), None)
            if is_decision or blamed:
                blamed = blamed or next(iter((*about, *ruling.rules)), None)
                within = f"within {blamed.name} ({blamed})" if blamed else "that breaks no limit"
                message = f"rejected a case {within}: {reason or 'no reason given'}"
                return _failed(Kind.WRONG_DECISION, f"rejected {gist(reason)}", message, blamed)
    return None


def _on_agreement(case: Case, rule: Rule, agreement: Agreement, outcome: Outputs, relaxation: Relaxation) -> Verdict:
    if len(outcome.tensors) != len(case.outputs):
        return _wrong_count(case, outcome)
    actual = outcome.tensors[case.outputs.index(agreement.output)]
    kind, difference, got = Kind.WRONG_VALUE, None, str(actual)
    if actual.dtype is not agreement.dtype:
        kind = Kind.WRONG_DTYPE
    elif agreement.shape is not None and actual.shape != agreement.shape:
        kind = Kind.WRONG_SHAPE
    elif agreement.elements is not None and _has_others(actual, Tensor.of(agreement.elements), relaxation):
        difference, got = Difference.ELEMENTS, "other elements"
    else:
        return Verdict(Status.UNSPECIFIED, reason=rule.name)
    failure = _failure(kind, difference.value if difference else "", f"expected {agreement}; got {got}", rule)
    return Verdict(Status.FAILED, (replace(failure, output=agreement.output, difference=difference),))


def _has_others(actual: Tensor, allowed: Tensor, relaxation: Relaxation) -> bool:
    """Whether an element is plainly none of those allowed.

    One that was only damaged on its way, such as a denormal that became zero, does not count: valid cases report that
    under its own symptom. Damage to an extreme value can give anything, so beside one nothing counts.
    """
    if not actual.size or not allowed.size:
        return actual.size > 0
    choices, got = (_parts(tensor) for tensor in (allowed, actual))
    choices = np.unique(choices)
    if not (abs(choices.astype(np.float64)) <= _UNHARMED).all():
        return False
    halfway = (choices[:-1].astype(np.float64) + choices[1:]) / 2
    nearest = choices[np.searchsorted(halfway, got.astype(np.float64))]
    return Difference.ELEMENTS in differences(Tensor.of(nearest), Tensor.of(got), relaxation)


def _parts(tensor: Tensor) -> Array:
    numbers = tensor.numbers().ravel()
    return np.concatenate([numbers.real, numbers.imag]) if tensor.dtype.is_complex else numbers


def _wrong_count(case: Case, outcome: Outputs) -> Verdict:
    return _failed(Kind.WRONG_SHAPE, "count", f"expected {len(case.outputs)} outputs, got {len(outcome.tensors)}")


def _on_outputs(case: Case, expectation: Expectation, outcome: Outputs, relaxation: Relaxation) -> Verdict:
    if len(outcome.tensors) != len(case.outputs):
        return _wrong_count(case, outcome)
    failures: dict[Difference, Failure] = {}
    relaxed = False
    for name, actual in zip(case.outputs, outcome.tensors, strict=True):
        want = expectation.values[name]
        if actual.dtype.numpy != want.dtype or actual.shape != want.shape:
            kind = Kind.WRONG_SHAPE if actual.dtype.numpy == want.dtype else Kind.WRONG_DTYPE
            return Verdict(
                Status.FAILED, (Failure(kind, "", f"expected {Tensor.of(want)}, got {actual}", output=name),)
            )
        if actual.content == (content := want.tobytes()):
            continue
        expected = Tensor(actual.dtype, actual.shape, content)
        found = differences(expected, actual, relaxation)
        relaxed |= bool(not found and relaxation.names and differences(expected, actual))
        for difference, positions in found.items():
            failure = Failure(
                Kind.WRONG_VALUE,
                difference.value,
                DIFFERENCES[difference],
                output=name,
                positions=positions,
                difference=difference,
            )
            failures.setdefault(difference, failure)
    if outcome.flaw:
        return Verdict(Status.FAILED, (Failure(Kind.WRONG_VALUE, outcome.flaw, outcome.flaw, output=case.outputs[0]),))
    if Difference.ELEMENTS in failures:
        return Verdict(Status.FAILED, (failures[Difference.ELEMENTS],))
    if failures:
        return Verdict(Status.FAILED, tuple(failures.values()))
    return Verdict(Status.PASSED, relaxed=True) if relaxed else _PASSED
