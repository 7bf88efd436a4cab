"""The 15 element types."""

from enum import Enum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Word(str, Enum):
    """An enum that is its own text. `enum.StrEnum` needs a newer Python than some workers have."""

    def __str__(self) -> str:
        return str.__str__(self)


class DType(Word):
    """In order of plainness: shrinking takes the first one that still fails."""

    FLOAT32 = "float32"
    INT32 = "int32"
    INT64 = "int64"
    FLOAT64 = "float64"
    INT8 = "int8"
    UINT8 = "uint8"
    INT16 = "int16"
    FLOAT16 = "float16"
    BOOL = "bool"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"
    BFLOAT16 = "bfloat16"
    COMPLEX64 = "complex64"
    COMPLEX128 = "complex128"

    @cached_property
    def storage(self) -> np.dtype[Any]:
        """The dtype that holds the bits in plain NumPy, which has no bfloat16."""
        return np.dtype("uint16" if self is DType.BFLOAT16 else self.value)

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self is DType.BFLOAT16:
            import ml_dtypes  # A worker's environment may lack it, and most never need it.

            bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
            return bfloat16
        return self.storage

    @cached_property
    def itemsize(self) -> int:
        return self.storage.itemsize

    @cached_property
    def is_float(self) -> bool:
        return "float" in self.value

    @cached_property
    def is_complex(self) -> bool:
        return "complex" in self.value

    @cached_property
    def is_integer(self) -> bool:
        return "int" in self.value


ALL_DTYPES = tuple(DType)
REAL_DTYPES = tuple(dtype for dtype in DType if not dtype.is_complex)
INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def to_storage(values: Any, dtype: DType) -> Array:
    """Numbers as an array of `dtype.storage`, rounding to nearest."""
    if dtype is not DType.BFLOAT16:
        return np.asarray(values, dtype.storage)
    single = np.asarray(values, np.float32)
    bits = single.view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(single), 0x7FC0, rounded).astype(np.uint16)


def from_storage(stored: Array, dtype: DType) -> Array:
    """An array that plain NumPy can do arithmetic on: bfloat16 widens, exactly, to float32."""
    if dtype is not DType.BFLOAT16:
        return stored
    return np.asarray(stored.astype(np.uint32) << np.uint32(16)).view(np.float32)
