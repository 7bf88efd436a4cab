"""Element values derived from a few numbers, so that a large tensor stays a short file.

Stored fixtures depend on every constant here: none may change within a format version.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from opconform.cases.dtypes import Array, DType, Word, to_storage

MOST_BOUND = 2**61
"""Of `low` and `high`, in either direction."""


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
# Fills are prefixes of endless sequences, so the start of each is made once: whole up to the first size, and as its
# ingredients up to the second, which lies a little past the greatest threshold that production sizes cross.
_SMALL, _LARGE = 2048, 5 * 2**16


def fill_bytes(fill: Fill, dtype: DType, size: int) -> bytes:
    """The first `size` elements of the fill's endless sequence."""
    if size <= _SMALL and fill.pattern is not Pattern.SCATTER:
        return _table(fill.pattern, fill.seed, dtype)[: size * dtype.itemsize]
    return (_recent if size <= _LARGE else _made)(fill, dtype, size)


def _made(fill: Fill, dtype: DType, size: int) -> bytes:
    return _elements(fill, dtype, size).tobytes()


# The oracle and the lowering ask for a tensor one after the other, and so do the neighbours of a failing case.
_recent = lru_cache(maxsize=8)(_made)


@lru_cache(maxsize=1024)
def _table(pattern: Pattern, seed: int, dtype: DType) -> bytes:
    return _made(Fill(pattern, seed), dtype, _SMALL)


def _elements(fill: Fill, dtype: DType, size: int) -> Array:
    if fill.pattern is Pattern.SCATTER:
        span = fill.high - fill.low + 1
        offsets = _noise(fill.seed, size, span) if span > 1 else np.zeros(size, np.int8)
        return to_storage(offsets.astype(np.int64) + fill.low, dtype)
    if dtype is DType.BOOL:
        flips = _noise(fill.seed // 2, size, 2).astype(bool)
        flips[:2] = (True, False)[:size]
        return np.asarray(~flips if fill.seed % 2 else flips)
    period = _PERIODS.get(dtype, _WIDE_PERIOD)
    start = 100 * fill.seed % period
    if size <= _SMALL or (period > _LARGE and start + size > _LARGE):
        elements = _counts(_modulo(np.arange(start, start + size), period), dtype)
    elif start + size <= period:
        elements = _first_counts(dtype)[start : start + size]
    else:
        elements = np.tile(_first_counts(dtype), (start + size) // period + 1)[start : start + size]
    if fill.pattern is Pattern.POSITIONS:
        return elements
    specials = special_values(dtype)
    picks = _noise(fill.seed, size, 2 * len(specials))
    odd = np.flatnonzero(picks & 1 == 1)  # Several times as fast on bool.
    elements = elements.copy()
    elements[odd] = specials.take(picks.take(odd) >> 1)
    return elements


def _counts(positions: Array, dtype: DType) -> Array:
    counts = positions + 1
    return to_storage(counts - 1j * (counts + 0.5) if dtype.is_complex else counts, dtype)


@cache
def _first_counts(dtype: DType) -> Array:
    return _counts(np.arange(min(_PERIODS.get(dtype, _WIDE_PERIOD), _LARGE)), dtype)


def _noise(seed: int, size: int, bound: int) -> Array:
    """Whole numbers below `bound`, in no order."""
    if size <= _SMALL:
        return _small_noise(seed)[:size] % bound
    if size <= _LARGE and (bound <= 32 or bound == 256):
        return _large_noise(seed, bound)[:size]
    return _modulo(_hash_positions(seed, size), bound)


def _modulo(numbers: Array, bound: int) -> Array:
    """NumPy vectorises `//`, and not `%`."""
    return np.asarray(numbers - numbers // bound * bound)


@lru_cache(maxsize=256)
def _small_noise(seed: int) -> Array:
    return _hash_positions(seed, _SMALL)


@lru_cache(maxsize=96)
def _large_noise(seed: int, bound: int) -> Array:
    return np.asarray(_modulo(_hash_positions(seed, _LARGE), bound), np.uint8)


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
