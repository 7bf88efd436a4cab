"""The `versions` of a known failure. They are matched against what a target reports, not against what was pinned."""

from collections.abc import Iterable, Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version


def release_of(versions: Mapping[str, str]) -> Version | None:
    """The implementation's own version, without a build's label such as `+cpu`. None if it has no number."""
    try:
        return Version(Version(str(next(iter(versions.values()), ""))).public)
    except InvalidVersion:
        return None


def side_of(failing: Version, passing: Version, *, is_fixed: bool) -> str:
    """The versions on the failing side of two neighbouring releases."""
    if not is_fixed:
        return f">={failing}"
    # `<2` leaves out 2's own pre-releases, and two releases may report one version.
    return f"<{passing}" if SpecifierSet(f"<{passing}").contains(failing, prereleases=True) else f"<={failing}"


def extended(versions: str, release: Version) -> str | None:
    """From the first to the last release that was seen to fail. None for a range that says something else."""
    parts = list(SpecifierSet(versions))
    if sorted(part.operator for part in parts) not in (["=="], ["<=", ">="]) or "*" in versions:
        return None
    return spanning([release, *(Version(Version(part.version).public) for part in parts)])


def spanning(releases: Iterable[Version]) -> str:
    if not (seen := sorted(set(releases))):
        return ""
    return f"=={seen[0]}" if len(seen) == 1 else f">={seen[0]},<={seen[-1]}"
