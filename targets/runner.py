"""The half of an adapter that runs in the worker.

Like everything that runs there, this imports only the standard library, NumPy and `opconform.cases`.
"""

import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, TypeVar

import numpy as np

from opconform.cases.model import ForeignDTypeError, Tensor
from opconform.targets.devices import poisons_the_process
from opconform.targets.outcomes import Crashed, Foreign, Outcome, Outputs, Refused, Unsupported
from opconform.targets.outcomes import Decision as Decision  # Other packages' runners import it from here.

T = TypeVar("T")

CHANGED_EARLIER_RESULT = "a later call changed the result of an earlier one"


class Refusal(Exception):
    """The implementation said no."""


class EarlyRefusal(Refusal):
    """It did so in its first stage. See `Refused.early`."""


class UnsupportedError(Exception):
    """The target cannot express the case. The message says why, and holds no shapes, since reports group by it."""


class DeclinedError(UnsupportedError):
    """The implementation says that it lacks something, and its documents do not.

    That counts as unsupported only if it also turns down the plain case of the op in that dtype, mode and opset.
    Otherwise it refused a boundary case, which is a finding with `said` as its message.
    """

    def __init__(self, reason: str, said: str) -> None:
        super().__init__(reason, said)
        self.reason, self.said = reason, said


class Ended(Exception):
    """Ends a call of `Runner.run` with this outcome."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class UnavailableError(Exception):
    """The target cannot start. The message is one line that names the cause and the cure."""


ACCIDENTS = (MemoryError, AttributeError, NameError, RecursionError, SystemError)
"""What Python raises when code goes wrong. No check of an input raises one on purpose."""


def is_accident(error: BaseException | None, listed: Sequence[type[BaseException]] = ()) -> bool:
    """To list a base class, such as `RuntimeError`, is not to list the accidents that derive from it."""
    return isinstance(error, ACCIDENTS) and not any(
        isinstance(error, each) and issubclass(each, ACCIDENTS) for each in listed
    )


@contextmanager
def refusals(kind: type[Refusal] = Refusal) -> Iterator[None]:
    """Wrap calls into the implementation, and nothing else, in this: an exception outside it is our own error."""
    try:
        yield
    except (Refusal, UnsupportedError, MemoryError):
        raise
    except Exception as error:
        raise kind(f"{type(error).__name__}: {error}") from error


def root_of(error: BaseException) -> BaseException:
    """The first error, which pass managers wrap in others."""
    while error.__cause__:
        error = error.__cause__
    return error


@dataclass(frozen=True)
class Calls:
    """The payloads of a sequence of calls. The outcome is the last one's."""

    payloads: Sequence[Any]
    series: int | None = None
    """Sequences that come one after another with the same number share what is prepared for them."""


@dataclass
class _Sequence:
    prepared: dict[Hashable, Any]
    results: list[tuple[Any, bytes]] = field(default_factory=list)
    """Arrays that the implementation gave, each with what it held then."""


class Runner:
    """Drives the implementation.

    Its module is imported once, in a process that is then forked for each fresh worker. So import the implementation
    at the top of the module, where it is paid for once, and start threads or open devices only in `__init__`.
    """

    decides = False
    """Whether `run` gives decisions on shapes, not outputs."""
    ops: Sequence[str] | None = None
    """The ops that it has, where only the worker can know."""
    listed: Sequence[str] = ()
    """Those among them that it asks to be given, of the ops that a target gets only on request."""
    remark = ""
    """What a run should mention about it."""
    changes: Mapping[str, Any] = MappingProxyType({})
    """Fields of the adapter's scope to replace, where only the worker can know."""
    learnt: Mapping[str, str] = MappingProxyType({})
    """Added to the adapter's `settings`, for a reproducer that depends on what only the worker can know."""
    REFUSALS: Sequence[type[BaseException]] = ()
    """Those of `ACCIDENTS` with which the implementation does refuse input on purpose."""
    spent = False
    """Set it when a case has left the process unfit for more: the next case then gets a fresh worker."""
    _sequence: _Sequence | None = None
    _of_series: Mapping[int | None, dict[Hashable, Any]] = MappingProxyType({})
    """What is prepared for the series at hand, under its number."""

    @staticmethod
    def preload(options: Mapping[str, str]) -> None:
        """Imports what the runner's module does not, before the fork. If it fails, or leaves a thread, a child process
        or an open file behind, the host starts again without it. So `__init__` must not count on it."""

    @classmethod
    def opened(cls, options: Mapping[str, str]) -> "Runner":
        """The runner for these options, which may be of another class."""
        return cls(options)

    def __init__(self, options: Mapping[str, str]) -> None:
        """`options` has the target's own options, defaults filled in. Raise `UnavailableError` if it cannot start."""

    def versions(self) -> dict[str, str]:
        """The version of each package that was really loaded, the implementation first."""
        return {}

    def run(self, payload: Any) -> Outcome | Sequence[Any]:
        """Run what `Adapter.prepare` made. Return an outcome, or the outputs as arrays or tensors."""
        raise NotImplementedError

    def run_batch(self, payloads: Sequence[Any]) -> list[Outcome]:
        """Run several cases as one, for an adapter whose `batch` is above 1.

        Raise `Refusal` if the batch fails as a whole, or `UnsupportedError`, which blames nobody. The harness then
        splits it.
        """
        return [self.attempt(payload) for payload in payloads]

    def once(self, key: Hashable, prepare: Callable[[], T]) -> T:
        """What `prepare` makes, such as a compiled model. The calls of one sequence that give the same key share it.

        In a search, so do those of a series, and they share a failure to make it too.
        """
        if self._sequence is None:
            return prepare()
        kept = self._sequence.prepared
        if key not in kept:
            try:
                kept[key] = prepare()
            except Exception as error:
                if self.is_in_series:
                    kept[key] = error
                raise
        prepared: T = kept[key]
        if isinstance(prepared, Exception):
            raise prepared
        return prepared

    @property
    def is_in_series(self) -> bool:
        """Only a search runs a series. What fails in one is confirmed by itself."""
        return self._sequence is not None and bool(self._of_series)

    def watch(self, arrays: Sequence[Any]) -> None:
        """Later calls of the sequence must not change these results. It is done for the arrays that `run` returns."""
        if self._sequence is not None:
            self._sequence.results += [(each, each.tobytes()) for each in arrays if isinstance(each, np.ndarray)]

    def _attempt_calls(self, calls: Calls) -> Outcome:
        sequence = self._sequence = _Sequence(self._of_series.get(calls.series, {}))
        self._of_series = {} if calls.series is None else {calls.series: sequence.prepared}
        try:
            left = list(calls.payloads)
            while left:
                outcome = self.attempt(left.pop(0))
                if self.spent or not isinstance(outcome, Outputs | Refused):
                    break
        finally:
            self._sequence = None
        if isinstance(outcome, Unsupported) and left:
            return Unsupported(outcome.reason)  # What it said is not about the last call.
        if isinstance(outcome, Refused) and left:
            return Unsupported("a refused call leaves its process unfit for the next")
        if isinstance(outcome, Outputs) and any(array.tobytes() != held for array, held in sequence.results):
            return replace(outcome, flaw=CHANGED_EARLIER_RESULT)
        return outcome

    def attempt(self, payload: Any) -> Outcome:
        """`run`, with the ways in which it may end turned into outcomes."""
        if isinstance(payload, Calls):
            return self._attempt_calls(payload)
        outcome = self._attempt_one(payload)
        if isinstance(outcome, Refused | Crashed) and poisons_the_process(outcome.message):
            self.spent = True
        return outcome

    def _attempt_one(self, payload: Any) -> Outcome:
        try:
            if isinstance(result := self.run(payload), list | tuple):
                self.watch(result)
            return as_outcome(result)
        except Ended as ended:
            return ended.outcome
        except Refusal as refusal:
            return self.refused(refusal)
        except ForeignDTypeError as error:
            return Foreign(str(error))
        except MemoryError as error:
            return Refused(f"MemoryError: {error}", out_of_memory=True, accidental=is_accident(error, self.REFUSALS))
        except DeclinedError as error:
            return Unsupported(error.reason, error.said)
        except UnsupportedError as error:
            return Unsupported(str(error))

    def refused(self, refusal: Refusal) -> Refused:
        """Judged by the implementation's own exception, however often the runner has reworded it."""
        error: BaseException | None = refusal
        while isinstance(error, Refusal):
            error = error.__cause__ or error.__context__
        self.spent |= poisons_the_process(str(refusal))
        accidental = is_accident(error, self.REFUSALS)
        return Refused(str(refusal), accidental=accidental, early=isinstance(refusal, EarlyRefusal))


def crash_from(error: BaseException) -> Crashed:
    cause = f"raised {type(error).__name__}: {error}"
    if isinstance(error, SystemExit) and isinstance(error.code, int | None):
        return Crashed(cause, error.code or 0)  # Its reason is what it printed last, so nothing may follow that.
    traceback.print_exception(error)
    return Crashed(cause)


def as_array(result: Any) -> Any:
    if not hasattr(result, "__array__"):
        raise Ended(Foreign(f"{type(result).__name__}, not an array"))
    try:
        return np.asarray(result)
    except (TypeError, RuntimeError) as error:
        raise Ended(Foreign(f"{type(result).__name__}, which NumPy cannot read: {error}")) from None


def as_outcome(result: Outcome | Sequence[Any]) -> Outcome:
    if not isinstance(result, (list, tuple)):
        assert isinstance(result, Outcome), f"run() returned {type(result).__name__}, not a list or an outcome"
        return result
    try:
        return Outputs(tuple([each if isinstance(each, Tensor) else Tensor.of(each) for each in result]))
    except ForeignDTypeError as error:
        return Foreign(str(error))
