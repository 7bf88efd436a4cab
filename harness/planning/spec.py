"""What the user typed after `--target`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from opconform.cases.documents import read_bytes
from opconform.cases.errors import InputError
from opconform.oracles.limits import profiles
from opconform.targets import registry

_FORM = "NAME[==VERSION | @PATH][,option=value...]"
_LISTS = ("relax", "waive", "dtypes")


@dataclass(frozen=True)
class TargetSpec:
    typed: str
    name: str
    """A registered name, an import path, or the absolute path of the user's kernels."""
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
    head, *settings = _parts(typed, folder)
    name, mark, rest = _split_head(head, folder)
    name, rest = name.strip(), rest.strip()
    if not name or (mark and not rest) or (mark == "==" and not re.fullmatch(r"[0-9][\w.+!-]*", rest, re.ASCII)):
        raise InputError(f"target {typed!r} is not of the form {_FORM}")
    options = _options(typed, settings)
    if registry.is_file(name):
        if mark == "==":
            raise InputError(f"target {typed}: a file has no releases; use @PATH to pick its interpreter")
        name = os.path.abspath(folder / os.path.expanduser(name))
    elif registry.is_registered(name.lower()) or not registry.is_import_path(name):
        name = name.lower()
    elif mark == "==" or not (mark or _is_importable(name, folder)):
        raise registry.unknown_target(name.lower())
    path = rest if mark == "@" else ""
    if "/" in path:
        path = os.path.abspath(folder / os.path.expanduser(path))  # Not resolved: a venv's python is a link out of it.
    spec = TargetSpec(typed, name, rest if mark == "==" else "", path, options, folder)
    return _with_files(spec)


def _is_importable(name: str, folder: Path) -> bool:
    """Whether its package is here, which tells a module from a mistyped name. Nothing is executed."""
    package = name.partition(".")[0]
    return bool(PathFinder.find_spec(package, [str(folder)]) or find_spec(package))


def _parts(typed: str, folder: Path) -> list[str]:
    """Split at commas, apart from those within the name of a file that exists."""
    pieces, parts = typed.split(","), list[str]()
    while pieces:
        holds_paths = _is_option_with_path if parts else _is_head_with_paths
        count = next((n for n in range(len(pieces), 1, -1) if holds_paths(",".join(pieces[:n]).strip(), folder)), 1)
        parts.append(",".join(pieces[:count]).strip())
        del pieces[:count]
    return parts


def _is_head_with_paths(head: str, folder: Path) -> bool:
    name, _, rest = _split_head(head, folder)
    return all(_exists(each.strip(), folder) for each in (name, rest) if "," in each)


def _is_option_with_path(setting: str, folder: Path) -> bool:
    key, _, value = setting.partition("=")
    return "," not in key and _exists(value.strip(), folder)


def _exists(path: str, folder: Path) -> bool:
    return os.path.exists(folder / os.path.expanduser(path))


def _split_head(head: str, folder: Path) -> tuple[str, str, str]:
    """The name, the mark and what follows it. A mark within the name of a file that exists is no mark."""
    splits = [(head[: mark.start()], mark[0], head[mark.end() :]) for mark in re.finditer("==|@", head)]
    for name, mark, rest in ((head, "", ""), *splits):
        if registry.is_file(name.strip()) and _exists(name.strip(), folder):
            return name, mark, rest
    if not splits or (registry.is_file(head) and not registry.is_file(splits[0][0].strip()) and "/" in splits[0][0]):
        return head, "", ""
    return splits[0]


def _options(typed: str, settings: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for setting in filter(None, settings):
        key, _, value = (part.strip() for part in setting.partition("="))
        key = key.lower()
        if not value and ("/" in setting or registry.is_file(setting)):
            raise InputError(f"target {typed}: there is no such file, and {setting!r} is no option; check the path")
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
