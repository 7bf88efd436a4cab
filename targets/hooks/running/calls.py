"""Passes arrays to and from an ONNX model. Outside of it, bfloat16 travels as its uint16 bits."""

from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np


def typed(feeds: Mapping[str, Any], bfloat16: Collection[str]) -> dict[str, Any]:
    """The feeds named in `bfloat16` get that dtype of `ml_dtypes`."""
    return {
        name: each.view(import_module("ml_dtypes").bfloat16) if name in bfloat16 else each
        for name, each in feeds.items()
    }


def listed(outputs: Any) -> Sequence[Any]:
    """A lone result may come without a list around it."""
    return outputs if isinstance(outputs, (list, tuple)) else [outputs]


def as_bits(outputs: Any) -> list[Any]:
    arrays = map(np.asarray, listed(outputs))
    return [each.view(np.uint16) if each.dtype.name == "bfloat16" else each for each in arrays]
