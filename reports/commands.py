"""What a user can do with a finding, as lines to paste into a shell."""

import os
import shlex
import shutil
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opconform.harness.findings.finding import Finding
from opconform.harness.results.record import Results
from opconform.reports.text import replay_folder


@dataclass(frozen=True)
class Part:
    """Of a command, already quoted. The page rewrites those that name a path when its folder has been moved."""

    text: str
    fixture: str = ""
    """The file that it names, from the output folder."""
    moved: str = ""
    """What to say on another machine, in the folder where the run began."""


@dataclass(frozen=True)
class Command:
    parts: tuple[Part, ...]
    """Those after the program's name."""

    def __str__(self) -> str:
        return " ".join(["opconform", *(part.text for part in self.parts)])


def quoted(word: str) -> str:
    """Reports escape what cannot be printed, so such a word is written with the shell's own escapes."""
    if word.isprintable():
        return shlex.quote(word)
    octets = os.fsencode(word)
    return "$'" + "".join(chr(n) if 32 <= n < 127 and chr(n) not in "\\'!" else f"\\x{n:02x}" for n in octets) + "'"


def program() -> Part:
    """By its path if a shell would not find it, as in a virtual environment that was never activated."""
    script = None if shutil.which("opconform") else shutil.which("opconform", path=sysconfig.get_path("scripts"))
    return Part(quoted(script), moved="opconform") if script else Part("opconform")


class Commands:
    """Each names its files by absolute paths, so that it can be pasted in any folder."""

    def __init__(self, results: Results, folder: Path) -> None:
        self._results, self._folder = results, folder
        self._infos = {info.target: info for info in results.targets}

    def repeat(self, finding: Finding, target: str = "") -> Command:
        """On its own target, unless another is given."""
        target = target or finding.target
        options = f"--no-known{self._timeout(target)} --out {quoted(str(replay_folder(self._folder)))}"
        return Command((*self._start("replay", [finding]), *self._target(target), Part(options)))

    def export(self, finding: Finding) -> Command:
        out = quoted(f"bug-{Path(finding.fixture).stem}")  # Not by the id, which two releases share.
        options = f"{self._timeout(finding.target)} --out {out}".lstrip()
        return Command((*self._start("export", [finding]), *self._target(finding.target), Part(options)))

    def keep(self, findings: Sequence[Finding]) -> Command:
        return Command(self._start("promote", findings))

    def _start(self, verb: str, findings: Sequence[Finding]) -> tuple[Part, ...]:
        parts = [Part(verb)]
        parts += [Part(quoted(str(self._folder.absolute() / each.fixture)), each.fixture) for each in findings]
        info = self._infos.get(findings[0].target)
        for file in filter(os.path.isfile, self._results.op_files):
            relative = os.path.relpath(file, info.folder) if info and info.folder else file
            parts += [Part("--op-file"), Part(quoted(file), moved=quoted(relative))]
        return tuple(parts)

    def _target(self, typed: str) -> tuple[Part, ...]:
        info = self._infos.get(typed)
        # Results that came from another machine are best served by the target as it was typed.
        here = info.anchored if info and info.anchored and os.path.isdir(info.folder) else typed
        return Part("--target"), Part(quoted(here), moved=quoted(typed) if here != typed else "")

    def _timeout(self, target: str) -> str:
        info = self._infos.get(target)
        return f" --timeout {info.timeout:f}".rstrip("0").rstrip(".") if info and info.timeout else ""
