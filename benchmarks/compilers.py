"""How fast the compilers are searched, beside the first release in the same run. It needs the git history."""

import argparse
import io
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import measure, verdict

_FIRST_RELEASE = "7a6564c"
_LAYERS = ("cases", "harness", "oracles", "reports", "strategies", "suites", "targets")
_OPS = ("select_v2", "transpose", "concat", "slice")
_AIMS = {
    "openvino==2026.5.1": [("distinct", "distinct", 5.0)],
    "tvm==0.27.0.post1": [("screened", "cases", 10.0), ("cases", "cases", 0.7)],
    "executorch==1.6.0": [("distinct", "distinct", 3.0)],
    "executorch-xnnpack==1.6.0": [("distinct", "distinct", 3.0)],
}
"""A count of ours, the baseline's count to hold it to, and the least ratio."""


def _unpack_first_release(folder: Path) -> None:
    """As the package `opconform`, which `python -m` finds first when it starts in that folder."""
    for tree in ([f"{_FIRST_RELEASE}:opconform"], [_FIRST_RELEASE, *_LAYERS]):
        archive = subprocess.run(["git", "archive", *tree], cwd=Path(__file__).parents[1], capture_output=True)
        if archive.returncode:
            sys.exit(f"the baseline is commit {_FIRST_RELEASE}, which git does not give: {archive.stderr.decode()}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder / "opconform", filter="data")


def _searched(folder: Path, target: str, seconds: int, seed: int) -> Any:
    """The cells of a run with one worker. A first, short run builds the environment and warms the caches."""
    run = ("opconform", "run", "--target", target, "--seed", seed, "-n", 0, "--no-regressions")
    measure(folder, *run, "--op", "select", "--examples", 1)
    return measure(folder, *run, *(f"--op={op}" for op in _OPS), "--budget", f"{seconds}s").results["cells"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=_AIMS)
    parser.add_argument("--seconds", type=int, default=90)
    parser.add_argument("--seed", type=int, default=1)
    given, met = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as first:
        _unpack_first_release(Path(first))
        for target in given.target or _AIMS:
            search = partial(_searched, target=target, seconds=given.seconds, seed=given.seed)
            with ThreadPoolExecutor() as both:  # At the same time, since a shared machine's speed drifts.
                before, after = both.map(search, (Path(first), Path(ours)))
            for key, baseline_key, least in _AIMS[target]:
                count, baseline = sum(cell[key] for cell in after), sum(cell[baseline_key] for cell in before)
                figure = (
                    f"{count:,} {key} ({count / given.seconds:.1f} a second), against {baseline:,} {baseline_key} at "
                    f"{_FIRST_RELEASE}: {count / baseline:.1f} times, of an aim of {least:g}"
                )
                if resized := sum(cell["resized"] for cell in after):
                    figure += f"; without the {resized:,} resized in a series, {(count - resized) / baseline:.1f} times"
                met.append(verdict(target, figure, met=count >= least * baseline))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
