"""A target as the harness sees it: an adapter, with the options that every target takes applied."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opconform.cases.documents import write_atomically
from opconform.cases.dtypes import DType
from opconform.cases.errors import InputError, choices_hint
from opconform.cases.focus import focus_of
from opconform.cases.model import Case, Dialect
from opconform.cases.ops import OPS
from opconform.cases.scope import Scope
from opconform.harness.planning.cache import cache_folder
from opconform.harness.planning.relaxation import Relaxation
from opconform.harness.planning.spec import TargetSpec
from opconform.oracles.limits import profiles
from opconform.oracles.limits.files import parse_profile
from opconform.oracles.limits.model import Profile
from opconform.oracles.rules import RULES, Rule, Stance
from opconform.targets import registry
from opconform.targets.adapter import Adapter, Option

COMMON_OPTIONS = {
    "label": Option("", "a stable name for findings, known failures and baselines"),
    "dialect": Option("", "whose validity rules apply", tuple(Dialect)),
    "dtypes": Option("", "the only dtypes of data that it is given, joined with +"),
    "invalid": Option("", "whether it is given invalid cases", ("check", "skip")),
    "waive": Option("", "validity rules that it need not enforce, joined with +; none drops the target's own"),
    "relax": Option("", "looser comparisons, joined with +; none drops the target's own"),
    "limits": Option("", "a limit profile, by name or as a .toml file"),
    "workers": Option("", "how many workers may use it at once"),
    "memory": Option("2048", "how many MiB one case may take before that is a runaway allocation"),
}
_OF_THE_RUN = ("label", "workers", "invalid", "dtypes")


@dataclass(frozen=True)
class Waiver:
    """A rule that the target need not enforce."""

    rule: Rule
    op: str = ""
    """If it is given, only in cases that hold this op."""

    def __str__(self) -> str:
        return f"{self.rule.name}:{self.op}" if self.op else self.rule.name


@dataclass(frozen=True)
class Target:
    spec: TargetSpec
    adapter: Adapter
    scope: Scope
    profile: Profile | None
    stances: Mapping[Rule, Stance]
    relaxation: Relaxation
    workers: int
    """0 for any number."""
    memory: int
    waivers: tuple[Waiver, ...] = ()
    """The adapter's and the user's."""
    dtypes: tuple[DType, ...] = ()
    """The only ones that its data may have. Empty for any."""

    def having_learnt(self, learnt: Mapping[str, str]) -> "Target":
        """With what only its worker could know."""
        kind = type(self.adapter).refined(learnt)
        target = self if kind is type(self.adapter) else _resolved(self.spec, kind)
        target.adapter.settings = {**target.adapter.settings, **learnt}
        return target

    def stances_for(self, case: Case) -> Mapping[Rule, Stance]:
        """Those of its limits, with its waivers laid over them."""
        ops = ("", *case.ops)
        waived = [each.rule for each in self.waivers if each.op in ops]
        return {**self.stances, **dict.fromkeys(waived, Stance.UNSPECIFIED)}

    @property
    def stored_options(self) -> dict[str, str]:
        """The options that a fixture needs to fail again."""
        own = self.adapter.options
        left_out = {*_OF_THE_RUN} - own.keys() | {key for key, option in own.items() if option.loads_code}
        return {key: value for key, value in self.spec.options.items() if key not in left_out}


def resolve(spec: TargetSpec) -> Target:
    """Checks everything that can be checked without starting the implementation."""
    return _resolved(spec, registry.adapter_class(spec.name))


def _resolved(spec: TargetSpec, kind: type[Adapter]) -> Target:
    try:
        options = _checked_options(spec, {**COMMON_OPTIONS, **kind.options})
        if spec.version and not kind.package:
            raise InputError("it has no package to pin; use @PATH")
        adapter = kind(_settings(spec, kind, options))
        scope = adapter.scope
        scope = replace(scope, dialect=Dialect(options["dialect"] or scope.dialect))
        if options["invalid"]:
            scope = replace(scope, invalid=options["invalid"] == "check")
        profile = _profile(spec, options["limits"] or adapter.limits)
        waivers = _waivers(_in_force(adapter.waive, options["waive"]))
        stances = profile.stances if profile else {}
        relaxation = Relaxation.named(_in_force(adapter.relax, options["relax"]))
        workers = _count("workers", options["workers"]) if options["workers"] else 0
        memory = _count("memory", options["memory"]) << 20
        # An adapter may have an option of that name, with a meaning of its own.
        dtypes = () if "dtypes" in kind.options else focus_of(filter(str.strip, options["dtypes"].split("+"))).dtypes
        return Target(spec, adapter, scope, profile, stances, relaxation, workers, memory, waivers, dtypes)
    except InputError as error:
        raise InputError(f"target {spec.typed}: {error}") from error


def _checked_options(spec: TargetSpec, known: Mapping[str, Option]) -> dict[str, str]:
    options = {key: option.default for key, option in known.items()}
    for key, value in spec.options.items():
        if key not in known:
            raise InputError(f"unknown option {key!r}: {choices_hint(key, known)}")
        spelt = {choice.lower(): str(choice) for choice in known[key].choices}
        if spelt and value.lower() not in spelt:
            raise InputError(f"{key} cannot be {value!r}: {choices_hint(value, spelt.values())}")
        options[key] = spelt.get(value.lower(), value)
    return options


def _settings(spec: TargetSpec, kind: type[Adapter], options: Mapping[str, str]) -> dict[str, str]:
    settings = {key: options[key] for key in kind.options}
    if options["limits"]:
        settings["limits"] = options["limits"]
    if registry.is_file(spec.name):
        settings["path"] = str(_on_this_disk(Path(spec.name), spec.files))
    elif registry.is_import_path(spec.name):
        settings |= {"module": spec.name, "folder": str(spec.folder)}
    elif kind.takes_program and spec.path:
        settings["path"] = spec.path
    return settings


def _on_this_disk(path: Path, files: Mapping[Path, bytes]) -> Path:
    if path.is_file() or path not in files:
        return path
    copy = cache_folder() / "kernels" / hashlib.sha256(files[path]).hexdigest()[:16] / path.name
    write_atomically(copy, files[path])
    return copy


def _profile(spec: TargetSpec, name: str | None) -> Profile | None:
    if spec.limits_file:
        return parse_profile(spec.files[spec.limits_file], spec.limits_file)
    return profiles.built_in(name.lower()) if name else None


def _in_force(own: Sequence[str], joined: str) -> list[str]:
    """What the user lists, after the adapter's own unless the list holds `none`."""
    given = [item.strip().lower() for item in joined.split("+") if item.strip()]
    return [item for item in given if item != "none"] if "none" in given else [*own, *given]


def _waivers(items: Sequence[str]) -> tuple[Waiver, ...]:
    waivers = []
    for item in dict.fromkeys(items):
        name, _, op = item.partition(":")
        if name not in RULES:
            raise InputError(f"unknown rule {name!r}: {choices_hint(name, RULES)}")
        if op and op not in OPS:
            raise InputError(f"unknown op {op!r}: {choices_hint(op, OPS)}")
        waivers.append(Waiver(RULES[name], op))
    return tuple(waivers)


def _count(key: str, given: str) -> int:
    if not (given.isascii() and given.isdecimal() and 0 < int(given) < 2**31):
        raise InputError(f"{key} should be a whole number above 0, not {given!r}")
    return int(given)
