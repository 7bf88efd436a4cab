"""Runs cases under `torch.compile`, with Inductor."""

import gc
import logging
import os
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch._dynamo.exc import Unsupported, UserError
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from opconform.targets.hooks.compiling.runner import CompileRunner
from opconform.targets.hooks.runner import Hook
from opconform.targets.runner import Refusal, UnavailableError, UnsupportedError, refusals
from opconform.targets.torch_compile.calls import compile_torch

_GRAPH_BREAKS = (Unsupported, UserError, GuardOnDataDependentSymNode)
"""Without `fullgraph`, Dynamo goes on in eager mode after each of these."""

if not shutil.which(os.environ.get("CXX", "g++")):
    raise UnavailableError("Inductor needs a C++ compiler and found none; install g++, or name one in $CXX")


@contextmanager
def _guard() -> Iterator[None]:
    try:
        with refusals():
            yield
    except Refusal as refusal:
        if isinstance(getattr(refusal.__cause__, "inner_exception", refusal.__cause__), _GRAPH_BREAKS):
            raise UnsupportedError("Dynamo breaks the graph, so users would get the op in eager mode") from None
        raise Refusal(str(refusal).partition("\n\n")[0]) from refusal  # Advice, and a dump of the graph, follow.


class TorchCompileRunner(CompileRunner):
    shares_modules = True

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(Hook(compile_torch, {}, _guard), options["device"])


# The first compilation takes many seconds, so it comes before the fork.
warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)  # Each error is logged at length before it is raised.
compile_torch(torch.nn.ReLU(), ())(torch.ones(3))
gc.freeze()
