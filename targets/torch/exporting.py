"""What the runners of torch's exporters share: the error that matters among those wrapped around it, and speed."""

import re
from functools import cache

import torch._export.utils

from opconform.targets.runner import root_of

_BACKTRACE = re.compile(r"\n(\nWhile executing|Exception raised from ).*", re.DOTALL)


def first_error(error: BaseException) -> str:
    root = root_of(error)
    return _BACKTRACE.sub("", f"{type(root).__name__}: {root}")


def look_operators_up_once() -> None:
    """Each lowering makes torch look up every C++ operator about a hundred times over, which is half of its cost."""
    if look_up := getattr(torch._export.utils, "_materialize_cpp_cia_ops", None):
        torch._export.utils._materialize_cpp_cia_ops = cache(look_up)
