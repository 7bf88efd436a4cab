"""Whether batching changes a verdict: a sample of each op's cases runs in batches, and then one case at a time."""

import argparse
import sys
from contextlib import closing

from benchmarks.measuring import verdict
from opconform.harness.judging.batches import with_series
from opconform.harness.judging.trial import Trial
from opconform.harness.known.entries import known_failures
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.harness.triage import Triage
from opconform.suites.streams import stream_for

_SAMPLES = {
    "onnxruntime": 250,
    "openvino==2026.5.1": 100,
    "tvm==0.27.0.post1": 16,
    "executorch==1.6.0": 26,
    "executorch-xnnpack==1.6.0": 24,
    "iree==3.14.0": 8,
}
"""How many cases of each op: enough to reach into the first series, where there is one."""


def differences(triage: Triage, op: str, seed: int, count: int) -> tuple[int, list[str]]:
    """How many cases ran both ways, and a line for each whose verdicts differ."""
    tester = triage.tester
    cases = stream_for(tester, op, seed).chunk(1, count)
    batched, single = ([tester.prepare(case) for case in cases] for _ in range(2))
    list(tester.run(with_series(batched)))
    list(tester.run(single, alone=True))
    pairs = [(one, other) for one, other in zip(batched, single, strict=True) if one.payloads]
    lines = [
        f"{op}: {_said(triage, one)} in a batch, but {_said(triage, other)} alone"
        for one, other in pairs
        if _verdict_of(one) != _verdict_of(other)
    ]
    return len(pairs), lines


def _verdict_of(trial: Trial) -> object:
    return trial.verdict.status, [failure.kind for failure in trial.verdict.failures]


def _said(triage: Triage, trial: Trial) -> str:
    failures = []
    for failure in trial.verdict.failures:
        known = next(triage.matcher.candidates(trial, failure, loosely=True), None)
        failures.append(f"{failure.kind} ({known.entry.name if known else 'not on record'})")
    return ", ".join(failures) or trial.verdict.status.value


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=_SAMPLES)
    parser.add_argument("--seed", type=int, default=1)
    given, met = parser.parse_args(), []
    for target in given.target or _SAMPLES:
        with closing(TargetPool(known_failures(find_project(), []), lambda event: None)) as pool:
            triage = pool.triage(parse_spec(target))
            found = [differences(triage, op, given.seed, _SAMPLES[target]) for op in triage.tester.default_ops]
        lines = [line for _, lines in found for line in lines]
        sys.stdout.writelines(f"  {line}\n" for line in lines)
        figure = f"{len(lines)} of {sum(count for count, _ in found):,} verdicts differ"
        met.append(verdict(f"batching on {target}", figure, met=not lines))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
