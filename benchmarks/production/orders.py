"""How a value lies in memory."""

import numpy as np

from benchmarks.production.model import Value
from opconform.cases.dtypes import Array


def is_channels_last(value: Value) -> bool:
    """As frameworks tell it: by the strides of a tensor of rank 4 that is not compact as well."""
    if value.rank != 4 or not value.is_fed:
        return False
    return bool(value.placed.transpose(0, 2, 3, 1).flags.c_contiguous and not value.placed.flags.c_contiguous)


def unstretched(array: Array) -> Array:
    """The elements that a tensor with strides of 0 really holds."""
    return np.asarray(array[tuple(slice(None) if stride else slice(1) for stride in array.strides)])


def dense_order(value: Value) -> list[int] | None:
    """Its axes from the outermost in memory to the innermost, if it has elements and neither gaps nor overlap."""
    x = value.placed
    order = sorted(range(x.ndim), key=lambda axis: -x.strides[axis])
    return order if x.size and x.transpose(order).flags.c_contiguous else None


def as_it_lies(value: Value, order: list[int]) -> Array:
    """A dense tensor's buffer, taken for a row-major one."""
    return value.array.transpose(order).reshape(value.shape)
