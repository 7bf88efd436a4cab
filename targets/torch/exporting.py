"""What the runners of torch's exporters share: the error that matters among those wrapped around it, and speed."""

import gc
import re
import typing
from functools import cache

import torch._export.utils
import torch.fx.config
import torch.fx.traceback

from opconform.targets.runner import root_of

_BACKTRACE = re.compile(r"\n(\nWhile executing|Exception raised from ).*", re.DOTALL)


def first_error(error: BaseException) -> str:
    root = root_of(error)
    return _BACKTRACE.sub("", f"{type(root).__name__}: {root}")


def spare_bookkeeping() -> None:
    """Takes out work that has no bearing on what is exported, and is over half of the cost. Reproducers leave it in."""
    # Each lowering looks up every C++ operator about a hundred times over.
    if look_up := getattr(torch._export.utils, "_materialize_cpp_cia_ops", None):
        torch._export.utils._materialize_cpp_cia_ops = cache(look_up)
    # It registers kernels by the thousand, and each evaluates an annotation, which only `typing` caches.
    torch._ops.Callable = typing.Callable
    # Each pass records where every node was made, and copies the record of all passes before it.
    torch.fx.config.do_not_emit_stack_traces = True
    if record := getattr(torch.fx.traceback, "NodeSource", None):
        record.__deepcopy__ = lambda self, memo: self
    gc.set_threshold(100_000)  # Graphs are full of cycles, and live until their batch ends.
