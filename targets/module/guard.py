"""What an exception from a user's module means."""

from collections.abc import Iterator
from contextlib import contextmanager

from opconform.targets.module.calls import is_refusal
from opconform.targets.outcomes import Outcome, Refused, Unsupported
from opconform.targets.runner import Ended, UnsupportedError, crash_from, is_accident

Refusals = tuple[type[BaseException], ...]


@contextmanager
def guard(listed: Refusals, *, allocates: bool = True) -> Iterator[None]:
    """Stands around a call into the module. Anything that is no `Exception`, such as a panic, ends the worker."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, Exception) or (is_refusal(error, listed) and not isinstance(error, KeyboardInterrupt)):
            raise Ended(_outcome_of(error, listed, allocates=allocates)) from None
        raise


def _outcome_of(error: BaseException, listed: Refusals, *, allocates: bool) -> Outcome:
    if isinstance(error, (NotImplementedError, UnsupportedError)):
        return Unsupported(str(error) or type(error).__name__)
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, MemoryError) and allocates:
        return Refused(message, out_of_memory=True, accidental=is_accident(error, listed))
    return Refused(message) if is_refusal(error, listed) else crash_from(error)
