"""Finds the two neighbouring releases between which a failure came or went."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from packaging.version import Version

from opconform.cases.errors import InputError
from opconform.harness.judging.compare import Difference
from opconform.harness.judging.verdict import Kind

Symptom = tuple[Kind, Difference | None]
"""Without the message, which one release words otherwise than the next."""


@dataclass(frozen=True)
class Tried:
    """How the case fared on a release that judged it."""

    release: Version
    reported: Version
    """The version that the implementation gives for itself."""
    symptoms: tuple[Symptom, ...]
    """Empty if it does not fail."""


@dataclass(frozen=True)
class Boundary:
    failing: Tried
    other: Tried
    """The nearest release without the symptom."""
    between: tuple[Version, ...]
    """Those that could not tell."""

    @property
    def is_fixed(self) -> bool:
        return self.failing.release < self.other.release


def span(listed: Sequence[Version], first: Version, last: Version) -> list[Version]:
    """The releases to choose from. The ends are always among them, since an index lists no yanked release."""
    with_previews = first.is_prerelease or last.is_prerelease
    public = (Version(each.public) for each in (*listed, first, last))
    low, high = sorted(Version(each.public) for each in (first, last))
    return sorted({each for each in public if low <= each <= high and (with_previews or not each.is_prerelease)})


def bisect(
    releases: Sequence[Version], attempt: Callable[[Version], Tried | None], sought: Symptom | None = None
) -> Boundary:
    """`attempt` gives None for a release that cannot tell, and is asked about each release at most once."""
    left = list(releases)
    older, newer = _end(left, 0, attempt), _end(left, -1, attempt)
    if older is None or newer is None:
        raise InputError("no answer: fewer than two of these releases could judge the case")
    symptom = _telling_symptom(older, newer, sought)
    # Another failure may mask this one. It has to count as its absence only where no release is known to pass.
    takes_other_failures = bool(older.symptoms and newer.symptoms)
    while left:
        tried = attempt(left.pop(at := len(left) // 2))
        if tried is None or (tried.symptoms and symptom not in tried.symptoms and not takes_other_failures):
            continue
        if (symptom in tried.symptoms) == (symptom in older.symptoms):
            older, left = tried, left[at:]
        else:
            newer, left = tried, left[:at]
    between = tuple(each for each in releases if older.release < each < newer.release)
    return Boundary(older, newer, between) if symptom in older.symptoms else Boundary(newer, older, between)


def _end(left: list[Version], side: int, attempt: Callable[[Version], Tried | None]) -> Tried | None:
    while left:
        if tried := attempt(left.pop(side)):
            return tried
    return None


def _telling_symptom(older: Tried, newer: Tried, sought: Symptom | None) -> Symptom:
    """One that only one end has: the one sought if that will do."""
    ends = f"{older.release} and {newer.release}"
    shared = set(older.symptoms) & set(newer.symptoms)
    telling = [each for each in (*newer.symptoms, *older.symptoms) if each not in shared]
    if not older.symptoms and not newer.symptoms:
        raise InputError(f"no answer: the case passes on both {ends}; give a release on which it fails as one end")
    if not telling or sought in shared:
        raise InputError(f"no answer: the case fails on both {ends}; give a release on which it passes as one end")
    return sought if sought in telling else telling[0]
