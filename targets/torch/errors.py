"""Finds the error that matters among those that torch's exporters wrap around it."""

import re

_BACKTRACE = re.compile(r"\n(\nWhile executing|Exception raised from ).*", re.DOTALL)


def root_of(error: BaseException) -> BaseException:
    while error.__cause__:
        error = error.__cause__
    return error


def first_error(error: BaseException) -> str:
    root = root_of(error)
    return _BACKTRACE.sub("", f"{type(root).__name__}: {root}")
