"""What the user typed after `--target`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from opconform.cases.documents import read_bytes
from opconform.cases.errors import InputError
from opconform.oracles.limits import profiles
from opconform.targets import registry

_FORM = "NAME[==VERSION | @PATH][,option=value...]"
_LISTS = ("relax", "waive")


@dataclass(frozen=True)
class TargetSpec:
    typed: str
    name: str
    """A registered name, or the absolute path of the user's kernels."""
    version: str = ""
    path: str = ""
    options: Mapping[str, str] = field(default_factory=dict)
    """As typed."""
    folder: Path = Path()
    """What relative paths among the options start from."""
    files: Mapping[Path, bytes] = field(default_factory=dict)
    """The user's kernels and limits, which travel to workers that share no disk with the controller."""

    @property
    def identity(self) -> str:
        """What stays the same from night to night and from release to release."""
        return self.options.get("label") or Path(self.name).name

    @property
    def limits_file(self) -> Path | None:
        limits = self.options.get("limits", "")
        return self.folder / limits if limits.lower().endswith(".toml") else None

    def with_defaults(self, options: Mapping[str, str]) -> "TargetSpec":
        """With those of the options that the user did not set."""
        return _with_files(replace(self, options={**options, **self.options}))


def parse_spec(typed: str, folder: Path | None = None) -> TargetSpec:
    folder = (folder or Path()).absolute()
    head, *settings = (part.strip() for part in typed.split(","))
    whole_file = registry.is_file(head) and (folder / head).is_file()
    name, mark, rest = [head, "", ""] if whole_file else [*re.split(r"(==|@)", head, maxsplit=1), "", ""][:3]
    name, rest = name.strip(), rest.strip()
    if not name or (mark and not rest) or (mark == "==" and not re.fullmatch(r"[0-9][\w.+!-]*", rest, re.ASCII)):
        raise InputError(f"target {typed!r} is not of the form {_FORM}")
    if registry.is_file(name):
        if mark == "==":
            raise InputError(f"target {typed}: a file has no releases; use @PATH to pick its interpreter")
        name = os.path.abspath(folder / Path(name).expanduser())
    else:
        name = name.lower()
    path = rest if mark == "@" else ""
    if "/" in path:
        path = os.path.abspath(folder / Path(path).expanduser())  # Not resolved: a venv's python is a link out of it.
    spec = TargetSpec(typed, name, rest if mark == "==" else "", path, _options(typed, settings), folder)
    return _with_files(spec)


def _options(typed: str, settings: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for setting in filter(None, settings):
        key, _, value = (part.strip() for part in setting.partition("="))
        key = key.lower()
        if not value:
            raise InputError(f"target {typed}: {setting!r} should be option=value; join several values with +")
        if key in options and key not in _LISTS:
            raise InputError(f"target {typed}: {key}= is given twice")
        options[key] = f"{options[key]}+{value}" if key in options else value
    return options


def _with_files(spec: TargetSpec) -> TargetSpec:
    limits = spec.options.get("limits")
    if limits and not spec.limits_file and limits.lower() not in profiles.NAMES:
        raise InputError(
            f"target {spec.typed}: unknown limits {limits!r}: give a .toml file or one of {', '.join(profiles.NAMES)}"
        )
    files = dict(spec.files)
    if spec.limits_file and spec.limits_file not in files:
        files[spec.limits_file] = read_bytes(spec.limits_file)
    if registry.is_file(spec.name) and (kernels := Path(spec.name)) not in files:
        if not kernels.is_file():
            raise InputError(f"target {spec.typed}: there is no file {kernels}; check the path")
        if kernels.stat().st_size <= 2**24:  # A larger library must be on the remote machine already.
            files[kernels] = read_bytes(kernels)
    return replace(spec, files=files)
