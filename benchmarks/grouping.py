"""How many findings a run reports for each real bug, when it has been told of none.

The known failures are the answer key: each finding of a `--no-known` run is replayed, and its entry names its bug.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.measuring import measure, verdict

_TARGETS = ("onnxruntime", "onnx-reference", "litert==2.4.1", "openvino==2026.5.1", "tvm==0.27.0.post1")
_MOST_PER_BUG = 1.5


def _reported(folder: Path, target: str, seed: int) -> list[Counter[str]]:
    """For each finding that the reports show, the bugs of the findings that it stands for."""
    shutil.rmtree(folder / "results", ignore_errors=True)
    search = ("opconform", "run", "--target", target, "--seed", seed, "--no-known", "--no-regressions")
    findings = measure(folder, *search).results["findings"]
    replays = measure(folder, "opconform", "replay", "results/findings", "--target", target).results["replays"]
    bugs = {Path(row["file"]).name: row["known"] or row["file"] for row in replays}
    shown: dict[str, Counter[str]] = defaultdict(Counter)
    for finding in findings:
        shown[finding["same_as"] or finding["id"]][bugs[Path(finding["fixture"]).name]] += 1
    return list(shown.values())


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
    with tempfile.TemporaryDirectory() as folder:
        for target in arguments.target or _TARGETS:
            reported = _reported(Path(folder), target, arguments.seed)
            print(f"{target}: {_figure(reported)[0]}", flush=True)
            everything += [Counter({f"{target} {bug}": count for bug, count in each.items()}) for each in reported]
    text, ratio = _figure(everything)
    return int(not verdict("grouping", f"{text}: {ratio:.2f} for each bug", met=ratio <= _MOST_PER_BUG))


if __name__ == "__main__":
    sys.exit(main())
