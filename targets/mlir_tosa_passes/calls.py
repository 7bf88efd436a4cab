"""Puts functions through an `mlir-opt`'s passes."""

import re
import subprocess
from collections.abc import Sequence

from opconform.targets.mlir_tosa.calls import call

CANONICALIZE = ["--canonicalize"]
FOLD = ["--tosa-layerwise-constant-fold", "--tosa-reduce-transposes", "--cse", *CANONICALIZE]
PRINTING = ["--mlir-print-op-generic", "--mlir-print-elementsattrs-with-hex-if-larger=-1", "--mlir-disable-threading"]
SPLIT = "// -----\n"


def rewrite(program: str, passes: Sequence[str], modules: Sequence[str]) -> subprocess.CompletedProcess[str]:
    return call([program, "--split-input-file", *PRINTING, *passes], SPLIT.join(modules))


def first_error(done: subprocess.CompletedProcess[str]) -> str:
    found = re.search(r"error: (.*)|(?:Assertion|LLVM ERROR:|UNREACHABLE) .*", done.stderr)
    return found[1] or found[0] if found else ""
