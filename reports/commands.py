"""What a user can do with a finding, as lines to paste into a shell."""

import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from opconform.harness.findings.finding import Finding
from opconform.harness.results.record import Results
from opconform.harness.results.releases import Compared, Effect, Upgrade
from opconform.reports.text import replay_folder

_RELEASE = re.compile(r"\s*(?P<name>\w[\w-]*)\s*(?:==\s*(?P<version>\d[\w.+!-]*)\s*)?(?P<options>,.*)?")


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

    def adopt(self) -> Command:
        """All the new findings, as known failures."""
        inputs = self._inputs(["."], self._results.new[0].target)
        return Command((Part("promote"), *inputs, Part("--known known.toml")))

    def bisect(self, upgrade: Upgrade, compared: Compared) -> Command | None:
        """For a break or a fix between two releases of a package. A file or a build of one's own has none between."""
        older, newer = (_RELEASE.fullmatch(each.target) for each in (upgrade.older, upgrade.newer))
        if compared.effect not in (Effect.BREAKS, Effect.FIXES) or not older or not newer:
            return None
        first = older["version"] or Version(upgrade.older.release).public
        last = newer["version"] or Version(upgrade.newer.release).public
        target = quoted(newer["name"] + (newer["options"] or ""))
        options = f"--target {target} --from {quoted(first)} --to {quoted(last)}{self._timeout(upgrade.newer.target)}"
        return Command((*self._start("bisect", [compared.finding]), Part(options)))

    def _start(self, verb: str, findings: Sequence[Finding]) -> tuple[Part, ...]:
        return Part(verb), *self._inputs([each.fixture for each in findings], findings[0].target)

    def _inputs(self, names: Sequence[str], target: str) -> Iterator[Part]:
        """Files of the output folder, and those that declare their ops."""
        yield from (Part(quoted(str(self._folder.absolute() / name)), name) for name in names)
        info = self._infos.get(target)
        for file in filter(os.path.isfile, self._results.op_files):
            relative = os.path.relpath(file, info.folder) if info and info.folder else file
            yield from (Part("--op-file"), Part(quoted(file), moved=quoted(relative)))

    def _target(self, typed: str) -> tuple[Part, ...]:
        info = self._infos.get(typed)
        # Results that came from another machine are best served by the target as it was typed.
        here = info.anchored if info and info.anchored and os.path.isdir(info.folder) else typed
        return Part("--target"), Part(quoted(here), moved=quoted(typed) if here != typed else "")

    def _timeout(self, target: str) -> str:
        info = self._infos.get(target)
        return f" --timeout {info.timeout:f}".rstrip("0").rstrip(".") if info and info.timeout else ""
