"""What the runners of all hooks share."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from opconform.targets.outcomes import OurError
from opconform.targets.runner import Ended, Runner, refusals


@dataclass(frozen=True)
class Hook:
    function: Callable[..., Any]
    versions: Mapping[str, str]
    """The implementation's first."""
    guard: Callable[[], AbstractContextManager[None]] = refusals
    """Stands around each call of the function, and of what it gave, and says what an exception means."""
    title: str = "the hook"


def versions_of(*packages: str) -> dict[str, str]:
    return {name: metadata.version(name) for name in packages}


class HookRunner(Runner):
    def __init__(self, hook: Hook) -> None:
        self.hook = hook

    def versions(self) -> dict[str, str]:
        return dict(self.hook.versions)

    def misuse(self, wanted: str, given: object) -> Ended:
        """A mistake in the glue, which is no finding."""
        return Ended(OurError(f"{self.hook.title} should give {wanted}, not {type(given).__name__}", is_usage=True))
