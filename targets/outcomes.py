"""What a target did with a case."""

import signal
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from opconform.cases.model import Tensor


@dataclass(frozen=True)
class Outputs:
    tensors: tuple[Tensor, ...]
    delegated: bool | None = None
    """Whether a delegate really ran any of the case; None where the target has no delegate."""
    flaw: str = ""
    """What the runner itself saw wrong with the values, such as elements left unwritten."""


@dataclass(frozen=True)
class Decision:
    """A validator's or partitioner's answer, given on shapes alone."""

    accepted: bool
    reason: str = ""


@dataclass(frozen=True)
class Refused:
    message: str
    out_of_memory: bool = False
    accidental: bool = False
    """It rests on one of `ACCIDENTS`, so it is a crash wherever a refusal would have been right."""
    early: bool = False
    """It comes from a first stage, such as an importer, which is cheap and takes each case of a batch by itself."""


@dataclass(frozen=True)
class Screened:
    """A case went through the first stage alone. That proves nothing, but a wrong type makes it a suspect."""

    types: tuple[tuple[str, tuple[int | None, ...] | None], ...]
    """The dtype and shape that the stage gives each output. What it leaves open is empty or None."""


@dataclass(frozen=True)
class Unsupported:
    reason: str
    said: str = ""
    """The implementation's own message, where the reason rests on nothing but that."""


@dataclass(frozen=True)
class Foreign:
    """A result that is not an array of one of our dtypes."""

    description: str


@dataclass(frozen=True)
class Misstated(Foreign):
    """A model that states a type that one of its tensors does not have."""

    in_shape: bool


class Ending(Enum):
    """How a crash came about."""

    REPORTED = auto()
    """The process lived to tell: of an exception, or of a write where there must be none."""
    EXITED = auto()
    ABORTED = auto()
    KILLED = auto()
    """By SIGKILL or SIGTERM, which may well have come from outside."""
    SIGNALLED = auto()
    """By any other signal."""
    RUNAWAY = auto()
    """It took too much memory."""


@dataclass(frozen=True)
class Crashed:
    """The process died, ran away with memory, or wrote where it must not."""

    cause: str
    status: int | None = None
    """The exit status, where the implementation ended the worker itself."""
    ending: Ending = Ending.REPORTED
    said: str = ""
    """What follows the cause in a message: the process's last words, or how much memory it took."""

    @property
    def message(self) -> str:
        return f"{self.cause}: {self.said}" if self.said else self.cause

    @classmethod
    def of_process(cls, code: int, said: str = "") -> "Crashed":
        """From an exit code as `subprocess` gives it."""
        if code >= 0:
            return cls(f"exited with status {code}", ending=Ending.EXITED, said=said)
        name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
        return cls(f"killed by {name}", ending=_SIGNALS.get(-code, Ending.SIGNALLED), said=said)

    @classmethod
    def runaway(cls, said: str) -> "Crashed":
        return cls("runaway allocation", ending=Ending.RUNAWAY, said=said)


_SIGNALS: Mapping[int, Ending] = {
    signal.SIGABRT: Ending.ABORTED,
    signal.SIGKILL: Ending.KILLED,
    signal.SIGTERM: Ending.KILLED,
}


@dataclass(frozen=True)
class Hung:
    seconds: float


@dataclass(frozen=True)
class OurError:
    """A bug in the adapter: never a finding against the target."""

    traceback: str
    is_usage: bool = False
    """Whether the mistake is in the user's own module instead. The text is then one line that says what to change."""


Outcome = Outputs | Decision | Screened | Refused | Unsupported | Foreign | Crashed | Hung | OurError
