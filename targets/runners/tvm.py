"""Imports a model into Relax, compiles it for LLVM and runs it."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import tvm
import tvm_ffi
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx
from tvm.support.cc import get_cc

from opconform.cases.model import Tensor
from opconform.targets.runner import Refusal, Runner, UnavailableError, UnsupportedError, refusals

# What the importer says of itself. Any other error, however well worded, is a refusal.
_DECLARED_LIMIT = re.compile(
    r"Dynamic pads are not supported yet"
    r"|Squeeze with symbolic axes not supported"
    r"|only statically known unit-size axes can be squeezed"
    r"|\w+ (on|with) (symbolic|dynamic) [\w ]+ (only supports|does not support) [\w ]+"
    r"|[\w ]+ requires (a statically )?known input rank"
    r"|cannot handle ShapeExpr inputs"
)


class TvmRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        # For a module without kernels, the virtual machine builds a shared library.
        if not get_cc():
            raise UnavailableError("TVM needs a C++ compiler and found none; install g++, or name one in $CXX")
        warnings.filterwarnings("ignore", module=r"tvm\.relax\.frontend")

    def versions(self) -> dict[str, str]:
        return {"apache-tvm": tvm.__version__, "apache-tvm-ffi": tvm_ffi.__version__, "onnx": onnx.__version__}

    def run(self, payload: tuple[bytes, Mapping[str, list[int]], Mapping[str, Tensor], int]) -> Sequence[Any]:
        model, shapes, fed, outputs = payload
        module = _imported(onnx.load_from_string(model), shapes)
        arrays = [tensor.array() for tensor in fed.values()]
        with refusals():
            machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
            result = machine["main"](*map(tvm.runtime.tensor, arrays))
            return [_array(each) for each in ([result] if outputs == 1 else result)]


def _imported(model: Any, shapes: Mapping[str, list[int]]) -> Any:
    try:
        with refusals():
            return from_onnx(model, shape_dict=shapes)
    except Refusal as refusal:
        if limit := _DECLARED_LIMIT.search(str(refusal)):
            raise UnsupportedError(f"TVM's importer says: {limit[0].strip()}") from refusal
        raise


def _array(value: Any) -> Any:
    """Relax has types of its own for a shape and for one of its extents, where ONNX has int64 tensors."""
    return value.numpy() if isinstance(value, tvm.runtime.Tensor) else np.array(value, np.int64)
