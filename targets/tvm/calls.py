"""Compiles and runs imported models in TVM."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tvm
from tvm import relax


def compiled(module: Any) -> Any:
    return relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())


def side_by_side(modules: Mapping[str, Any]) -> Any:
    """One module, with the `main` of each as a function of that name."""
    return tvm.IRModule({name: each["main"].with_attr("global_symbol", name) for name, each in modules.items()})


def call(function: Any, model: Any, feeds: Mapping[str, Any]) -> list[Any]:
    """In both directions, bfloat16 is that of ml_dtypes."""
    result = function(*(tvm.runtime.tensor(feeds[each.name]) for each in model.graph.input if each.name in feeds))
    return [to_array(each) for each in ([result] if len(model.graph.output) == 1 else result)]


def to_array(value: Any) -> Any:
    """Relax has types of its own for a shape and for one of its extents, where ONNX has int64 tensors."""
    if not isinstance(value, tvm.runtime.Tensor):
        return np.array(value, np.int64)
    array = value.numpy()
    # That is a copy. The tensor's own memory shows if a later call writes to it, but NumPy cannot view bfloat16.
    return np.from_dlpack(value) if array.size and array.dtype.name != "bfloat16" else array
