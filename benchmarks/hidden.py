"""How many other bugs a target's known failures hide.

Each fault of the library is planted on top of the real target, and a default search of its op runs with the target's
entries. A fault is behind the entries if they describe a case that it breaks and that the real target gets right. It is
hidden if the search stays green.
"""

import argparse
import sys
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from math import inf
from typing import Any

from benchmarks.faults import FAULTS, Fault, baseline, has_kernels
from benchmarks.measuring import verdict
from opconform.cases.model import Case, Tensor
from opconform.cases.scope import Chunk
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.known.entries import known_failures
from opconform.harness.known.matching import Matcher
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.harness.results.events import Event
from opconform.harness.search import Search
from opconform.harness.triage import Triage
from opconform.suites.streams import stream_for
from opconform.targets.outcomes import Outcome, Outputs, Refused, Unsupported

_TARGETS = (
    "torch",
    "onnxruntime",
    "onnx-reference",
    "openvino==2026.5.1",
    "tvm==0.27.0.post1",
    "litert==2.4.1",
    "tensorflow==2.22.0",
    "tosa-reference==2026.11.0",
    "executorch==1.6.0",
    "executorch-xnnpack==1.6.0",
    "executorch-qnn==1.6.0",
)
"""Those that give values. The faults are kernels, so they cannot be planted in a target that only decides."""
_MOST_CASES = 500
_MOST_HIDDEN = 0.03


class PlantedTester(Tester):
    """A test double: the real target, but where the fault bites, its wrong answer takes the place of the real one."""

    fault: Fault | None = None

    def __init__(self, real: Tester) -> None:
        vars(self).update(vars(real))
        self._real, self._answers = real, dict[str, Outcome]()

    def run(self, trials: Sequence[Trial], **options: Any) -> Generator[Trial]:
        runnable = [(repr(trial.case), trial) for trial in trials if trial.payloads]
        unasked = {key: replace(trial) for key, trial in runnable if key not in self._answers}
        list(self._real.run(list(unasked.values()), **options))
        self._answers |= {key: trial.outcome for key, trial in unasked.items() if trial.outcome}
        for key, trial in runnable:
            real = self._answers[key]
            planted = None if isinstance(real, Unsupported) else self.planted(trial.case)
            self._finish(trial, planted or real, "")
        yield from trials

    def is_right(self, trial: Trial) -> bool:
        """Whether the real target passes a case that has run."""
        self._finish(real := replace(trial), self._answers[repr(trial.case)], "")
        return not real.verdict.failures

    def planted(self, case: Case) -> Outcome | None:
        wrong = _outcome(self.fault, case) if self.fault and has_kernels(case) else None
        return wrong if wrong and wrong != _outcome(baseline, case) else None


def _outcome(kernels: Any, case: Case) -> Outcome:
    try:
        return Outputs(tuple(map(Tensor.of, kernels(case))))
    except (ValueError, TypeError, LookupError, ArithmeticError, MemoryError) as error:
        return Refused(f"{type(error).__name__}: {error}")


class _FoundError(Exception):
    """Ends a search at the first sight of a new finding."""


def _stop_at_new(event: Event) -> None:
    if any(each.finding and each.finding.status == "new" for each in event.sightings):
        raise _FoundError


def _stays_green(tester: PlantedTester, matcher: Matcher, op: str, cases: Sequence[Case], sample: int) -> bool:
    triage = Triage(tester, [], _stop_at_new)
    triage.matcher, triage.sample = matcher, sample
    try:
        Search(triage, op).run([Chunk(cases)], inf)
    except _FoundError:
        return False
    return True


@dataclass
class Score:
    """Counts of faults."""

    met: int = 0
    behind: int = 0
    hidden_unchecked: int = 0
    hidden: int = 0
    failures: int = 0
    """Not faults but cases: those that a fault breaks and that an entry describes."""
    failures_hidden: int = 0

    def row(self, title: str) -> str:
        return "| " + " | ".join(map(str, (title, *vars(self).values()))) + " |"


def _measure(real: Triage, seed: int, score: Score) -> None:
    tester, matcher = PlantedTester(real.tester), real.matcher
    for op in tester.ops:
        stream = stream_for(tester, op, seed)
        cases = list(islice(chain.from_iterable(map(stream.chunk, count())), min(tester.adapter.examples, _MOST_CASES)))
        trials = [trial for trial in map(tester.prepare, cases) if trial.payloads]
        for fault in (each for each in FAULTS.values() if each.op == op):
            tester.fault = fault
            bitten = list(tester.run([replace(trial) for trial in trials if tester.planted(trial.case)]))
            if not (failed := [trial for trial in bitten if trial.verdict.failures and tester.is_right(trial)]):
                continue
            score.met += 1
            absorbed = [each.case for each in failed if any(_describes(matcher, each))]
            if not absorbed:
                continue
            score.behind += 1
            score.failures += len(absorbed)
            score.failures_hidden += sum(_stays_green(tester, matcher, op, [case], real.sample) for case in absorbed)
            if _stays_green(tester, matcher, op, [each.case for each in bitten], 0):
                score.hidden_unchecked += 1
                if _stays_green(tester, matcher, op, cases, real.sample):
                    score.hidden += 1
                    print(f"{fault.name} is hidden on {tester.target.spec.typed}", file=sys.stderr)


def _describes(matcher: Matcher, trial: Trial) -> Generator[bool]:
    return (any(matcher.candidates(trial, failure, loosely=True)) for failure in trial.verdict.failures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append")
    parser.add_argument("--seed", type=int, action="append")
    arguments, total = parser.parse_args(), Score()
    print("| Target | Faults met | Behind an entry | Hidden, unchecked | Hidden | Absorbed cases | Still absorbed |")
    print("|---" * 7 + "|")
    for target in arguments.target or _TARGETS:
        score = Score()
        with closing(TargetPool(known_failures(find_project(), []), lambda event: None)) as pool:
            for seed in arguments.seed or [0]:
                _measure(pool.triage(parse_spec(target)), seed, score)
        print(score.row(f"`{target}`"), flush=True)
        total = Score(*(ours + theirs for ours, theirs in zip(vars(total).values(), vars(score).values(), strict=True)))
    print(total.row("All"))
    share, before = (count / (total.behind or 1) for count in (total.hidden, total.hidden_unchecked))
    figure = f"{share:.1%} of the {total.behind} faults behind an entry, against {before:.1%} without the check"
    return int(not verdict("hidden", figure, met=share < _MOST_HIDDEN))


if __name__ == "__main__":
    sys.exit(main())
