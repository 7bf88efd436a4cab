"""Imports a model into Relax, compiles it for LLVM and runs it."""

import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import onnx
import tvm
import tvm_ffi
from tvm.support.cc import get_cc

from opconform.targets.hooks.running.calls import typed
from opconform.targets.onnx.feeds import Feeds
from opconform.targets.runner import DeclinedError, Refusal, Runner, UnavailableError, refusals
from opconform.targets.tvm.calls import compiled

# TVM's documents state no limit of the importer: they ask for a report where a dynamic shape fails. So whatever else
# it says that it lacks, such as fed pads, is a refusal.
_MISSING_DTYPE = re.compile(r"unknown dtype `(\w+)`")


class TvmRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        # For a module without kernels, the virtual machine builds a shared library.
        if not get_cc():
            raise UnavailableError("TVM needs a C++ compiler and found none; install g++, or name one in $CXX")
        warnings.filterwarnings("ignore", module=r"tvm\.relax\.frontend")

    def versions(self) -> dict[str, str]:
        return {"apache-tvm": tvm.__version__, "apache-tvm-ffi": tvm_ffi.__version__, "onnx": onnx.__version__}

    def run(self, payload: tuple[Hashable, bytes, Mapping[str, list[int]] | None, Feeds]) -> Sequence[Any]:
        key, content, shape_dict, feeds = payload
        model = onnx.load_from_string(content)
        given = typed(feeds.arrays(), feeds.bfloat16)
        try:
            with refusals():
                return self.once(key, lambda: compiled(model, shape_dict))(given)
        except Refusal as refusal:
            if missing := _MISSING_DTYPE.search(str(refusal)):
                raise DeclinedError(f"TVM has no dtype {missing[1]}", str(refusal)) from refusal
            raise
