"""Which positions an op takes from its input."""

import numpy as np

from benchmarks.production.model import Value
from opconform.cases.dtypes import Array


def taken(out: Value) -> dict[int, range]:
    """For each axis that a slice lists, counted from the start, the positions that it keeps under ONNX's clamping."""
    kept = {}
    for start, end, axis, step in zip(*(out.args[key] for key in ("starts", "ends", "axes", "steps")), strict=True):
        extent = out.source.shape[axis]
        start, end = start + extent * (start < 0), end + extent * (end < 0)
        lowest_end, highest = (0, extent) if step > 0 else (-1, extent - 1)
        kept[axis % out.source.rank] = range(min(max(start, 0), highest), min(max(end, lowest_end), highest), step)
    return kept


def single_cut(out: Value) -> tuple[int, range] | None:
    """The axis and the positions, if this is a slice with fixed bounds that changes one axis and keeps something."""
    if out.op != "slice" or out.dynamic or not out.array.size:
        return None
    cuts = [(axis, kept) for axis, kept in taken(out).items() if kept != range(out.source.shape[axis])]
    return cuts[0] if len(cuts) == 1 else None


def offsets(value: Value) -> Array:
    """The row-major offset of each element."""
    return np.arange(value.array.size, dtype=np.int64).reshape(value.shape)
