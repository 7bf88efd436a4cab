"""Builds the example select_v2 kernel, as it is or with one fault written into a copy of its source."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples" / "native" / "select_v2.c"
INCLUDE = ROOT / "targets" / "include"


@dataclass(frozen=True)
class Fault:
    old: str
    new: str
    kinds: tuple[str, ...]
    """A finding of any of these kinds shows that the fault was caught."""


_LOOP = "at < size; at++"
_DTYPES_CHECKED = "  if (!problem) problem = check_shapes(in, out);\n"
_RETURN_IF_EMPTY = "  if (!problem && !(size_of(&in[0]) && size_of(&in[1]) && size_of(&in[2]))) return OPCONFORM_OK;\n"

FAULTS = {
    "accepts-rank-9": Fault("MAX_RANK = 8", "MAX_RANK = 9", ("wrong-decision",)),
    "refuses-rank-8": Fault("rank > MAX_RANK", "rank >= MAX_RANK", ("wrong-decision",)),
    "skips-checks-when-empty": Fault(_DTYPES_CHECKED, _RETURN_IF_EMPTY + _DTYPES_CHECKED, ("missing-error",)),
    "trusts-output-shape": Fault("out->shape[axis] != result", "false", ("missing-error",)),
    # Stores in whole groups of four, as a vectorised loop with no tail does. Every value in the output is right.
    "writes-past-output": Fault(_LOOP, "at < (size + 3) / 4 * 4; at++", ("crash",)),
    "leaves-elements-unwritten": Fault(_LOOP, "at < (size < 8 ? size : size / 8 * 8); at++", ("wrong-value",)),
    # Right on a fresh handle, and when a call is repeated.
    "keeps-stale-state": Fault("  memset(kernel->strides, 0, sizeof kernel->strides);\n", "", ("wrong-value", "crash")),
    "assumes-alignment": Fault(
        "(char *)out->data + at", "(char *)((uintptr_t)out->data & ~(uintptr_t)15) + at", ("crash",)
    ),
}


def compile_library(source: str, library: Path) -> Path:
    file = library.with_suffix(".c")
    file.write_text(source)
    compiler = shlex.split(os.environ.get("CC", "cc"))
    try:
        subprocess.run([*compiler, "-O1", "-shared", "-fPIC", f"-I{INCLUDE}", file, "-o", library], check=True)
    except FileNotFoundError:
        raise SystemExit(f"{compiler[0]} is not installed; install a C compiler, or name one in CC") from None
    return library


def build(fault: str | None, folder: Path) -> Path:
    """The path of a library in `folder` that has one of `FAULTS`, or none."""
    source = EXAMPLE.read_text()
    if fault:
        edit = FAULTS[fault]
        if source.count(edit.old) != 1:
            raise ValueError(f"{fault}: {edit.old!r} must occur exactly once in {EXAMPLE.name}")
        source = source.replace(edit.old, edit.new)
    return compile_library(source, folder / f"lib{fault or 'correct'}.so")
