"""Runs cases as the ONNX models that torch exports for them."""

import gc
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import onnx.reference.ops  # noqa: F401  Loaded here, once, and not by the first case of each worker.
import onnxscript  # noqa: F401  So that its absence is told as that.
import torch
from torch.onnx._internal.exporter._registration import ONNXRegistry

from opconform.targets.hooks.compiling.runner import CompileRunner
from opconform.targets.hooks.runner import Hook, versions_of
from opconform.targets.onnx.executors import CannotJudge
from opconform.targets.runner import Refusal, UnsupportedError, refusals
from opconform.targets.torch.exporting import decline_at_limits, first_error, spare_bookkeeping
from opconform.targets.torch_onnx.calls import compile_torch


@contextmanager
def _guard() -> Iterator[None]:
    try:
        with refusals():
            yield
    except Refusal as refusal:
        if isinstance(refusal.__cause__, CannotJudge):
            raise UnsupportedError(str(refusal.__cause__)) from None
        decline_at_limits(refusal)
        raise Refusal(first_error(refusal)) from refusal  # The exporter wraps it in a page of advice.


class TorchOnnxRunner(CompileRunner):
    shares_modules = True

    def __init__(self, options: Mapping[str, str]) -> None:
        others = versions_of("onnxscript", "onnx", "onnxruntime")
        super().__init__(Hook(compile_torch, {"torch": str(torch.__version__), **others}, _guard))


# The first export takes seconds, so it comes before the fork.
warnings.simplefilter("ignore")
logging.disable(logging.CRITICAL)
spare_bookkeeping()
# The table of ONNX functions is the same for every export, and building it is two thirds of each.
ONNXRegistry.from_torchlib = staticmethod(cache(ONNXRegistry.from_torchlib))
compile_torch(torch.nn.ReLU().eval(), (torch.ones(3),))
gc.freeze()
