"""Passes tensors to and from torch, and calls a lowered function. bfloat16 travels as its uint16 bits."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch


def from_bits(array: Any, dtype: str) -> Any:
    if dtype == "bfloat16":
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(array)


def to_bits(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy(force=True).view("uint16")
    return tensor.numpy(force=True)


def to_device(array: Any, dtype: str, device: Any = "cpu") -> Any:
    """The same view of the same buffer, with the strides and the offset that `to` would not keep."""
    if not array.size and not any(array.strides):  # NumPy gives an empty array strides of 0, and torch does not.
        return torch.empty(array.shape, dtype=getattr(torch, dtype), device=device)
    buffer = array.base if array.size and isinstance(array.base, np.ndarray) else array
    if array.flags.c_contiguous and array.nbytes == buffer.nbytes:  # Most users' tensors are no views.
        return from_bits(array, dtype).to(device)
    offset, *strides = (each // array.itemsize for each in (array.ctypes.data - buffer.ctypes.data, *array.strides))
    return from_bits(buffer.ravel("K"), dtype).to(device).as_strided(array.shape, strides, offset)


def to_tensors(arrays: Sequence[Any], dtypes: Sequence[str], device: Any = "cpu") -> list[Any]:
    """An array that is given twice becomes one tensor."""
    tensors = {id(array): to_device(array, dtype, device) for array, dtype in zip(arrays, dtypes, strict=True)}
    return [tensors[id(array)] for array in arrays]


def use_threads(count: int) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def call_on_device(forward: Callable[..., Any], tensors: Sequence[Any]) -> Any:
    results = forward(*tensors)
    torch.accelerator.synchronize()  # A kernel's error must surface with its own call.
    return results
