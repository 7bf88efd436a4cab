"""Lowers a program and runs it on the ExecuTorch runtime."""

import io
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from typing import Any

import torch

from opconform.targets.executorch.exporting import ExportingRunner, Loaded, warm_up
from opconform.targets.runner import DeclinedError, Refusal, UnavailableError, UnsupportedError

try:
    from executorch.extension.pybindings import portable_lib

    from opconform.targets.executorch.calls import load_on_runtime, lower_to_portable
except ImportError as error:
    raise UnavailableError(
        f"ExecuTorch's runtime does not load beside torch {torch.__version__} ({error}); "
        "take release 1.4.0 or later, or give @PATH of an interpreter with the torch that this release was built for"
    ) from error

_NO_KERNEL = re.compile(r"Unhandled dtype \w+ for [\w.:]+")
_NOT_IN_DIALECT = re.compile(r"inputs with mismatched dtypes:\s+Operator: <EdgeOpOverload: ([\w.]+)>")
_NO_SCALAR_TYPE = re.compile(r"KeyError: torch\.(\w+)$")
_RANK_TOO_HIGH = re.compile(r"Tensor rank too large \d+ > (\d+)")
_NO_SUCH_ORDER = "should be contiguous or channels-last"
_NO_BOUND = re.compile("Cannot evaluate a finite upper bound|Expect upper bound to be .* but got oo")
_NOISE = re.compile(r"^\[method\.cpp.*\n|^\[[\w.]+:\d+\] ", re.MULTILINE)


class RuntimeRunner(ExportingRunner):
    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        portable_lib._unsafe_reset_threadpool(1)

    def lower(self, program: Any) -> tuple[Any, Sequence[bool] | None]:
        return lower_to_portable(program), None

    def load(self, program: Any) -> Loaded:
        edge, delegated = self.lower(program)
        return load_on_runtime(edge), delegated

    @contextmanager
    def refusals(self) -> Iterator[None]:
        log = _Log()
        try:
            with super().refusals(), redirect_stderr(log):
                yield
        except Refusal as refusal:
            message = _NOISE.sub("", log.getvalue()) + str(refusal)
            raise _declared_gap(message) or Refusal(message) from refusal


class _Log(io.StringIO):
    """The runtime raises a bare error code and logs the cause. The log is passed on too, in case it aborts."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stderr__, flush=True)
        return super().write(text)


def _declared_gap(message: str) -> UnsupportedError | None:
    if found := _NO_KERNEL.search(message):
        return DeclinedError(found[0], message)
    if found := _NOT_IN_DIALECT.search(message):
        return DeclinedError(f"the edge dialect's {found[1]} does not list the dtype", message)
    if found := _NO_SCALAR_TYPE.search(message):
        return DeclinedError(f"a program cannot hold a tensor of {found[1]}", message)
    if found := _RANK_TOO_HIGH.search(message):
        # kTensorDimensionLimit, in the public header runtime/core/exec_aten/util/tensor_dimension_limit.h.
        return UnsupportedError(f"the runtime takes ranks up to {found[1]}")
    if _NO_SUCH_ORDER in message:
        return UnsupportedError("this release's Python bindings take contiguous inputs, and channels-last at rank 4")
    if _NO_BOUND.search(message):
        return UnsupportedError("memory is planned in advance, so a length that depends on values needs torch._check")
    return None


warm_up()
