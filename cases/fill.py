"""Element values derived from a few numbers, so that a large tensor stays a short file.

Stored fixtures depend on every constant here: none may change within a format version.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from opconform.cases.dtypes import Array, DType, Word, to_storage


class Pattern(Word):
    POSITIONS = "positions"
    """Counts up from a start that depends on the seed, so that each element tells where it came from."""
    SPECIALS = "specials"
    """Positions, with about half replaced by the dtype's awkward values."""
    SCATTER = "scatter"
    """Whole numbers from `low` to `high`, in no order: for indices and conditions."""


@dataclass(frozen=True)
class Fill:
    pattern: Pattern = Pattern.POSITIONS
    seed: int = 0
    low: int = 0
    high: int = 0


# Primes that each dtype holds exactly. A power of two would repeat at the very strides that kernels get wrong.
_PERIODS = {
    DType.INT8: 127,
    DType.UINT8: 251,
    DType.BFLOAT16: 251,
    DType.FLOAT16: 2039,
    DType.INT16: 32749,
    DType.UINT16: 65521,
}
_WIDE_PERIOD = 16777213
_TABLE = 2048


def fill_bytes(fill: Fill, dtype: DType, size: int) -> bytes:
    """The first `size` elements of the fill's endless sequence."""
    if size <= _TABLE and fill.pattern is not Pattern.SCATTER:
        return _table(fill.pattern, fill.seed, dtype)[: size * dtype.itemsize]
    return _elements(fill, dtype, size).tobytes()


@lru_cache(maxsize=1024)
def _table(pattern: Pattern, seed: int, dtype: DType) -> bytes:
    return _elements(Fill(pattern, seed), dtype, _TABLE).tobytes()


def _elements(fill: Fill, dtype: DType, size: int) -> Array:
    if fill.pattern is Pattern.SCATTER:
        return to_storage(_noise(fill.seed, size) % (fill.high - fill.low + 1) + fill.low, dtype)
    if dtype is DType.BOOL:
        flips = _noise(fill.seed // 2, size) & 1
        flips[:2] = (1, 0)[:size]
        return np.asarray(flips != fill.seed % 2)
    counts = (np.arange(size) + 100 * fill.seed) % _PERIODS.get(dtype, _WIDE_PERIOD) + 1
    elements = to_storage(counts - 1j * (counts + 0.5) if dtype.is_complex else counts, dtype)
    if fill.pattern is Pattern.POSITIONS:
        return elements
    specials, noise = special_values(dtype), _noise(fill.seed, size)
    return np.where(noise & 1, specials[(noise >> 1) % len(specials)], elements)


def _noise(seed: int, size: int) -> Array:
    return _noise_table(seed)[:size] if size <= _TABLE else _hash_positions(seed, size)


@lru_cache(maxsize=256)
def _noise_table(seed: int) -> Array:
    return _hash_positions(seed, _TABLE)


def _hash_positions(seed: int, size: int) -> Array:
    """A non-negative 62-bit hash of each position. NumPy's generators promise no stable stream."""
    state = np.arange(1, size + 1, dtype=np.uint64) + np.uint64(seed << 32)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        state *= np.uint64(multiplier)
        state ^= state >> np.uint64(29)
    return (state >> np.uint64(2)).astype(np.int64)


@cache
def special_values(dtype: DType) -> Array:
    """Values that do not survive arithmetic or a trip through another dtype, in `dtype.storage`."""
    if dtype is DType.BOOL:
        return np.array([True, False])
    if dtype.is_integer:
        info = np.iinfo(dtype.storage)
        half = 2 ** (info.bits - 1)
        return np.array([0, info.max, info.min, info.max - 1, half // 2 + 1, -1 if info.min else half], dtype.storage)
    if dtype is DType.BFLOAT16:
        return np.array([0x8000, 0, 0x7FC0, 0x7F80, 0xFF80, 0x7F7F, 0xFF7F, 1, 0x0080, 0x3EAB, 0xBFC0], np.uint16)
    limits = np.finfo(dtype.storage)
    extremes = [limits.max, limits.min, limits.smallest_subnormal, limits.smallest_normal]
    reals = np.array([-0.0, 0.0, np.nan, np.inf, -np.inf, *extremes, 1 / 3, -1.5], limits.dtype)
    if dtype.is_complex:
        return np.stack([reals, np.roll(reals, 3)], axis=1).view(dtype.storage).ravel()
    return reals
