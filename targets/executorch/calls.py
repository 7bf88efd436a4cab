"""Lowers a program to the portable kernels, and runs it on the ExecuTorch runtime."""

from collections.abc import Callable, Sequence
from typing import Any

from executorch.exir import to_edge
from executorch.runtime import Runtime


def lower_to_portable(program: Any) -> Any:
    return to_edge(program)


def load_on_runtime(edge: Any) -> Callable[[Sequence[Any]], Any]:
    """The program holds its bytes, and keeps the method once that is loaded."""
    program = Runtime.get().load_program(edge.to_executorch().buffer)
    return lambda fed: program.load_method("forward").execute(fed)
