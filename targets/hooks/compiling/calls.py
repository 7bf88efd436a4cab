"""Gives a module to a compiler."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch

from opconform.targets.torch.calls import to_bits


def compiled(compile_torch: Callable[..., Any], model: Any) -> Any:
    # All models share the code of their `forward`, and past eight compilations of that, Dynamo runs it eagerly.
    if "torch._dynamo" in sys.modules:
        torch.compiler.reset()
    return compile_torch(model.eval(), model.fed)


def with_open_extents(tensor: Any) -> Any:
    """A compiler that reads the mark should make code for any extents."""
    torch._dynamo.maybe_mark_dynamic(tensor, list(range(tensor.dim())))
    return tensor


def key_of(model: Any) -> tuple[object, ...]:
    """What is compiled is for one set of shapes, strides and constants. Further calls with those run the same code."""
    layouts = [
        (each.dtype, each.shape, each.stride(), each.storage_offset()) for each in (*model.fed, *model.buffers())
    ]
    shared = [first is second for first in model.fed for second in model.fed]
    return *layouts, *shared, *(to_bits(each).tobytes() for each in model.buffers())


def results_of(function: Callable[..., Any], fed: Sequence[Any], device: str) -> Any:
    """A lone result may come without a tuple around it."""
    results = function(*fed)
    if torch.device(device).type != "cpu":
        torch.accelerator.synchronize()  # A kernel's error must surface with its own call.
    return [results] if isinstance(results, torch.Tensor) else results
