"""Decisions per second from `mlir-tosa`, batched, beside one process per decision.

    python -m benchmarks.tosa_decisions [--target mlir-tosa@mlir-opt-22]

Both figures cover the oracle, the lowering, the worker, the tool and the verdict, but not the making of cases.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from itertools import chain

from opconform.cases.errors import InputError
from opconform.cases.model import Case
from opconform.harness.execution.launching import worker_for
from opconform.harness.judging.tester import Tester
from opconform.harness.planning.spec import parse_spec
from opconform.harness.planning.target import resolve
from opconform.strategies.stream import Stream
from opconform.targets.mlir_tosa.adapter import MlirTosa
from opconform.targets.outcomes import Decision


def decide(tester: Tester, cases: Sequence[Case], *, alone: bool) -> tuple[dict[int, Decision], float]:
    """Each case's decision, by its position, and the seconds that they took."""
    began = time.perf_counter()
    trials = [tester.prepare(case) for case in cases]
    list(tester.run(trials, alone=alone))
    seconds = time.perf_counter() - began
    return {at: trial.outcome for at, trial in enumerate(trials) if isinstance(trial.outcome, Decision)}, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description="Decisions per second from mlir-tosa, batched and one by one.")
    parser.add_argument("--target", default=f"mlir-tosa=={MlirTosa.tested}")
    parser.add_argument("--examples", type=int, default=100, help="cases per op, up to 250")
    parser.add_argument("--baseline", type=int, default=150, help="how many of them also get a process each")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    if min(given.examples, given.baseline) < 1:
        parser.error("--examples and --baseline should be above 0")
    try:
        target = resolve(parse_spec(given.target))
        with closing(worker_for(target, print)) as worker:
            tester = Tester(target, worker)
            if not tester.decides:
                raise InputError(f"target {given.target} gives no decisions; name a build of mlir-tosa")
            streams = (Stream(op, given.seed, tester.scope, target.profile, decides=True) for op in tester.ops)
            cases = list(chain.from_iterable(stream.chunk(0, given.examples) for stream in streams))
            step = max(len(cases) // given.baseline, 1)
            batched, batched_seconds = decide(tester, cases, alone=False)
            single, single_seconds = decide(tester, cases[::step], alone=True)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    print(f"{given.target}: {', '.join(' '.join(each) for each in tester.versions.items())}")
    for name, decisions, seconds in (
        ("batched", batched, batched_seconds),
        ("one process each", single, single_seconds),
    ):
        print(
            f"{name:<17}{len(decisions):>7,} decisions in {seconds:5.1f} s{len(decisions) / seconds:>8,.0f} per second"
        )
    differing = sum(batched.get(at * step) != decision for at, decision in single.items())
    print(f"{differing} of {len(single)} decisions or reasons differ between the two")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
