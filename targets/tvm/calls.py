"""Compiles and runs an imported model in TVM."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tvm
from tvm import relax


def compiled(model: Any, module: Any) -> Callable[[Mapping[str, Any]], list[Any]]:
    """A function from feeds to results, on one virtual machine. In both directions, bfloat16 is that of ml_dtypes."""
    machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())

    def call(feeds: Mapping[str, Any]) -> list[Any]:
        arguments = [tvm.runtime.tensor(feeds[each.name]) for each in model.graph.input if each.name in feeds]
        result = machine["main"](*arguments)
        return [to_array(each) for each in ([result] if len(model.graph.output) == 1 else result)]

    return call


def to_array(value: Any) -> Any:
    """Relax has types of its own for a shape and for one of its extents, where ONNX has int64 tensors."""
    if not isinstance(value, tvm.runtime.Tensor):
        return np.array(value, np.int64)
    array = value.numpy()
    # That is a copy. The tensor's own memory shows if a later call writes to it, but NumPy cannot view bfloat16.
    return np.from_dlpack(value) if array.size and array.dtype.name != "bfloat16" else array
