"""Takes one failure to a confirmed, shrunk case."""

import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from opconform.cases.errors import InputError
from opconform.cases.model import MAX_ELEMENTS, Case
from opconform.harness.findings.identity import marks
from opconform.harness.findings.marks import Marks
from opconform.harness.findings.shrinking.details import written_out
from opconform.harness.findings.shrinking.reducer import reduce
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure, Kind
from opconform.oracles.evaluate import Expectation
from opconform.targets.outcomes import Ending

SHRINK_SECONDS = 20.0
SLOW_SHRINK_SECONDS = 40.0
_CONFIRM_FACTOR = 2
_RETRIES = 3
IsKnown = Callable[[Trial, Failure], object]


@dataclass(frozen=True)
class Conclusion:
    trial: Trial
    failure: Failure
    cause: Marks | None = None
    intermittent: bool = False


def quick_timeout(tester: Tester) -> float:
    """Enough to recognise a hang that has been confirmed once."""
    return min(tester.timeout, max(0.2, 20 * tester.seconds_per_case, tester.timeout / 8 * tester.adapter.slow))


def confirm(tester: Tester, trial: Trial, failure: Failure) -> Conclusion | None:
    """Runs the case again in a fresh worker. None if what happened was not the target's doing."""
    timeout = tester.timeout * (_CONFIRM_FACTOR if failure.kind is Kind.HANG else 1)
    again = tester.rerun(trial, fresh=True, timeout=timeout)
    if again.verdict.failures:
        return Conclusion(again, again.shows(failure) or again.verdict.failures[0])
    for case in trial.with_history():
        again = tester.check(case, fresh=True, timeout=timeout)
        if same := again.shows(failure):
            return Conclusion(again, same)
    if failure.kind is Kind.HANG or failure.ending in (Ending.KILLED, Ending.RUNAWAY):
        return None  # A busy machine, or one short of memory, does that.
    return Conclusion(trial, failure, intermittent=True)


def shrink(tester: Tester, is_known: IsKnown, found: Conclusion, deadline: float) -> Conclusion:
    """The smallest case that shows the same symptom in a fresh worker, and is not a known failure."""
    try:
        return _shrunk(tester, is_known, found, deadline)
    except InputError:
        raise
    except Exception:
        print(
            f"opconform: a finding is left unshrunk, by an error of our own:\n{traceback.format_exc()}", file=sys.stderr
        )
        return found


def _shrunk(tester: Tester, is_known: IsKnown, found: Conclusion, deadline: float) -> Conclusion:
    deadline = min(deadline, time.time() + (SLOW_SHRINK_SECONDS if tester.adapter.slow else SHRINK_SECONDS))
    # Candidates share a worker, which is quick. If what they left behind misled us, each gets its own.
    for fresh in (False, True) if found.trial.case.stands_alone else (True,):
        case, finished = _reduced(tester, is_known, found, deadline, fresh=fresh)
        cause = marks(tester.expect(case, values=False)) if finished else None
        if written_out(case) == found.trial.case:
            return replace(found, cause=cause)
        for attempt in range(1 if found.failure.kind is Kind.HANG else _RETRIES):
            trial = tester.check(written_out(case), fresh=True)
            if same := trial.shows(found.failure):
                return Conclusion(trial, same, cause, intermittent=attempt > 0)
    return found


def _reduced(
    tester: Tester, is_known: IsKnown, found: Conclusion, deadline: float, *, fresh: bool
) -> tuple[Case, bool]:
    failure, ruling = found.failure, found.trial.ruling
    timeout = quick_timeout(tester) if failure.kind is Kind.HANG else None

    def expect(case: Case) -> Expectation:
        return tester.expect(case, values=False).expectation

    def first_failing(cases: Sequence[Case]) -> Case | None:
        trials = [tester.prepare_like(found.trial, case, MAX_ELEMENTS) for case in cases]
        if failure.kind is Kind.WRONG_DECISION and ruling:
            trials = [each for each in trials if each.ruling and each.ruling.answer is ruling.answer]
        if not trials:
            return None
        ran = (
            [tester.rerun(trials[0], fresh=True, timeout=timeout)]
            if fresh
            else list(tester.run(trials, timeout=timeout))
        )
        for trial in ran if fresh else trials:
            if (same := trial.shows(failure)) and not is_known(trial, same):
                return trial.case
        return None

    # A batch that fails as a whole has to be split again, so only wrong results gain from trying several at once.
    breaks_batch = failure.kind in (Kind.CRASH, Kind.HANG) or (
        failure.kind is Kind.REFUSED and not (tester.adapter.batches_refusals or found.trial.is_refused_early)
    )
    return reduce(
        found.trial.case, expect, first_failing, deadline, 1 if fresh or breaks_batch else min(tester.adapter.batch, 8)
    )
