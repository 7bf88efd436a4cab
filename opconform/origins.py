"""From a finding's file back to its target. Files are shared, so one never decides what is installed or executed."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from opconform.cases.errors import InputError
from opconform.cases.files import Fixture, read_fixture
from opconform.harness.execution.launching import environment_of
from opconform.harness.findings.stored import StoredFinding
from opconform.harness.known.versions import release_of
from opconform.harness.planning.history import typed_here
from opconform.harness.planning.settings import Project
from opconform.harness.planning.spec import TargetSpec, parse_spec
from opconform.harness.planning.target import resolve
from opconform.harness.pool import as_found
from opconform.targets import registry


def read_case_or_model(path: Path) -> Fixture:
    if path.suffix.lower() != ".onnx":
        return read_fixture(path)
    from opconform.harness.planning.onnx_files import read_model  # `onnx` is slow to import.

    return Fixture(read_model(path)[0][1])


def own_targets(fixture: Fixture, given: Sequence[TargetSpec], project: Project, typed: str = "") -> list[TargetSpec]:
    """Where the finding's target may be, the likeliest first, each with the options under which the case failed.

    `typed` is how the finding's run named it. That only chooses among the targets that the user has named here.
    """
    specs = [spec for spec in given or _at_hand(fixture, project) if spec.identity == fixture.target]
    if given and not specs:
        raise InputError(f"the finding is about {fixture.target!r}; give that as --target, or add ,label= to yours")
    release = release_of(StoredFinding.of(fixture).versions)

    def unlikeliness(spec: TargetSpec) -> tuple[bool, bool, bool]:
        is_pinned_to_it = release is not None and release_of({"pinned": spec.version}) == release
        return spec.typed != typed, not is_pinned_to_it, bool(spec.version)

    unique = {spec.typed: spec for spec in reversed(specs)}
    likely = sorted((spec for spec in specs if unique[spec.typed] is spec), key=unlikeliness)
    return [as_found(spec, fixture, hardware=True) for spec in likely]


def _at_hand(fixture: Fixture, project: Project) -> list[TargetSpec]:
    """The project's targets, those run from this folder, and a built-in one as it is installed or cached."""
    typed = [(each, project.folder) for each in project.targets]
    typed += [(each, Path()) for each in typed_here(fixture.target)]
    specs = []
    for each, folder in typed:
        with suppress(InputError):  # Its file is gone.
            specs.append(parse_spec(each, folder))
    if fixture.target in registry.names():
        specs += [parse_spec(fixture.target), *_cached(fixture)]
    return specs


def _cached(fixture: Fixture) -> list[TargetSpec]:
    if release := release_of(StoredFinding.of(fixture).versions):
        with suppress(InputError):  # It has no package to pin.
            spec = parse_spec(f"{fixture.target}=={release}")
            environment = environment_of(resolve(as_found(spec, fixture, hardware=True)))
            if environment and environment.ready:
                return [spec]
    return []
