"""Writable arrays that lie in memory as a presentation says. Reproducers embed `lay_out`, so it needs only NumPy."""

from typing import Any

import numpy as np


def lay_out(array: Any, layout: str = "contiguous", offset: int = 0) -> Any:
    """A copy of `array` with the given strides, starting `offset` elements into its buffer."""
    if layout == "contiguous" and not offset:
        return array.copy()
    step = 2 if layout == "strided" else 1
    buffer = np.zeros(offset + step * array.size, array.dtype)[offset::step]
    view = buffer.reshape(array.shape, order="F" if layout == "transposed" else "C")
    view[...] = array
    return view
