"""What the runners of torch's exporters share: the error that matters among those wrapped around it, and speed."""

import gc
import re
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import torch._export.utils
import torch._ops
import torch.export.exported_program
import torch.fx.config
import torch.fx.traceback

from opconform.targets.runner import UnsupportedError, root_of

_BACKTRACE = re.compile(r"\n(\nWhile executing|Exception raised from ).*", re.DOTALL)
_LIMITS = {
    # infer_size, in torch/_subclasses/fake_impls.py, says that it takes such an extent never to be 1.
    r"non-broadcasting semantics require u|(Attempting to broadcast a dimension|The size of tensor a) .*\bu\d": (
        "torch.export never broadcasts an extent that depends on values"
    ),
    r"^GuardOnDataDependentSymNode(?s:.*) in arange\)": "torch.export cannot tell which way a range runs",
}
"""Checks that tracing makes on purpose. A symbol that starts with u stands for a value-dependent extent."""


def first_error(error: BaseException) -> str:
    root = root_of(error)
    return _BACKTRACE.sub("", f"{type(root).__name__}: {root}")


def decline_at_limits(error: BaseException) -> None:
    for message, reason in _LIMITS.items():
        if re.search(message, first_error(error)):
            raise UnsupportedError(reason) from error


def spare_bookkeeping() -> None:
    """Takes out work that has no bearing on what is exported, and is over half of the cost. Reproducers leave it in."""
    # Each lowering looks up every C++ operator about a hundred times over.
    for name in ("_materialize_cpp_cia_ops", "_is_preservable_cia_op"):
        if look_up := getattr(torch._export.utils, name, None):
            cached = cache(look_up)
            for module in (torch._export.utils, torch.export.exported_program):
                setattr(module, name, cached)
    # It registers a kernel for each of 500 operators on each of a dozen kinds of device. A trace meets two kinds.
    for name in ("_AUTOGRAD_ALIAS_BACKEND_KEYS_TO_OVERRIDE", "_BACKEND_KEYS_TO_OVERRIDE"):
        keys = getattr(torch.export.exported_program, name, [])
        keys[:] = [key for key in keys if key.name.endswith(("CPU", "Meta"))]
    torch._ops.Callable = typing.Callable  # Each of those evaluates an annotation, which this spelling caches.
    # Each pass records where every node was made, and copies the record of all passes before it.
    torch.fx.config.do_not_emit_stack_traces = True
    if record := getattr(torch.fx.traceback, "NodeSource", None):
        record.__deepcopy__ = lambda self, memo: self
    gc.set_threshold(1_000_000)  # Graphs are full of cycles, and live until their batch ends.


@contextmanager
def code_on_demand() -> Iterator[None]:
    """Passes write a graph out as Python some seventy times in one lowering. This waits until the code is called."""
    recompile = torch.fx.GraphModule.recompile

    def forward(module: typing.Any, *args: typing.Any, **kwargs: typing.Any) -> typing.Any:
        recompile(module)
        return module.forward(*args, **kwargs)

    def postponed(module: typing.Any) -> typing.Any:
        if hasattr(module.graph._codegen, "pytree_info"):  # Its signature is read, and not only called.
            return recompile(module)
        type(module).forward, module._code = forward, ""  # Each module has a class of its own.
        return None

    with patch.object(torch.fx.GraphModule, "recompile", postponed):
        yield
