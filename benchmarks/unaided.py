"""What a default run reports when it is told of no bug: the recorded bugs that it finds, and its findings for each.

The known failures are the answer key: each finding of a `--no-known` run is replayed, and its entry names its bug.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.measuring import Measured, measure, verdict
from opconform.harness.known.entries import read_known
from opconform.harness.planning.settings import SHIPPED

_COMPILERS = ("openvino==2026.5.1", "tvm==0.27.0.post1", "executorch==1.6.0", "executorch-xnnpack==1.6.0")
_TARGETS = ("onnxruntime", "onnx-reference", "litert==2.4.1", *_COMPILERS)
_MOST_PER_BUG = 1.5
_LEAST_FOUND = 0.9


def _reported(folder: Path, target: str, run: Measured) -> list[Counter[str]]:
    """For each finding that the reports show, the bugs of the findings that it stands for."""
    findings = run.results["findings"]
    replays = measure(folder, "opconform", "replay", "results/findings", "--target", target).results["replays"]
    bugs = {Path(row["file"]).name: row["known"] or row["file"] for row in replays}
    shown: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in findings:
        shown[finding["same_as"] or finding["id"]][bugs[Path(finding["fixture"]).name]] += 1
    return list(shown.values())


def _found_again(target: str, run: Measured, reported: list[Counter[str]]) -> bool:
    """Of the bugs in the target's own file that this release has."""
    version = next(iter(run.results["targets"][0]["versions"].values()))
    known = read_known(SHIPPED / "known" / f"{target.partition('==')[0]}.toml")
    recorded = {each.entry.name for each in known if each.entry.holds_for(version)}
    missed = recorded.difference(*reported)
    share = 1 - len(missed) / len(recorded)
    print(f"{target} missed: {', '.join(sorted(missed)) or 'none'}")
    figure = f"{len(recorded) - len(missed)} of {len(recorded)} recorded bugs ({share:.0%}), in {run.seconds:.0f} s"
    return verdict(target, figure, met=share >= _LEAST_FOUND) or target not in _COMPILERS


def _figure(reported: list[Counter[str]]) -> tuple[str, float]:
    bugs = {bug for each in reported for bug in each}
    buried = bugs - {each.most_common(1)[0][0] for each in reported}
    cases = sum(each.total() for each in reported)
    text = f"{len(bugs)} bugs, {cases} fixtures, {len(reported)} findings shown, {len(buried)} only under another bug"
    return text, len(reported) / len(bugs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append")
    parser.add_argument("--seed", type=int, default=2)
    arguments, everything = parser.parse_args(), []
    met = []
    with tempfile.TemporaryDirectory() as folder:
        for target in arguments.target or _TARGETS:
            shutil.rmtree(Path(folder, "results"), ignore_errors=True)
            search = ("opconform", "run", "--target", target, "--seed", arguments.seed)
            run = measure(Path(folder), *search, "--no-known", "--no-regressions")
            reported = _reported(Path(folder), target, run)
            met.append(_found_again(target, run, reported))
            print(f"{target}: {_figure(reported)[0]}", flush=True)
            everything += [Counter({f"{target} {bug}": count for bug, count in each.items()}) for each in reported]
    text, ratio = _figure(everything)
    met.append(verdict("grouping", f"{text}: {ratio:.2f} for each bug", met=ratio <= _MOST_PER_BUG))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
