"""Compiles a module with `torch.compile`."""

from collections.abc import Sequence
from typing import Any

import torch


def compile_torch(module: Any, inputs: Sequence[Any]) -> Any:
    """As one graph: after a graph break, an op would run eagerly, and pass without having been compiled."""
    return torch.compile(module, fullgraph=True)
