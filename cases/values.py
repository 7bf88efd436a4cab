"""Element values as JSON, exactly, and as short text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opconform.cases.dtypes import Array, DType, from_storage, to_storage
from opconform.cases.model import Scalar

_NOT_FINITE = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}


def encode(stored: Array, dtype: DType) -> list[Any]:
    """Flat. A float takes the fewest digits that give it back, and a complex number is `[real, imaginary]`."""
    numbers = from_storage(stored, dtype).ravel()
    if dtype.is_complex:
        return [[_encode_float(number.real), _encode_float(number.imag)] for number in numbers]
    return [_encode_float(number) for number in numbers] if dtype.is_float else list(numbers.tolist())


def _encode_float(number: np.floating[Any]) -> float | str:
    if not np.isfinite(number):
        return str(number)
    short = float(str(number))
    with np.errstate(over="ignore"):
        return short if type(number)(short) == number else float(number)


def decode(values: Sequence[Any], dtype: DType) -> Array:
    """A flat array of `dtype.storage`. A `ValueError` names the first value that the dtype cannot hold."""
    numbers = []
    for at, value in enumerate(values):
        try:
            numbers.append(_decode_one(value, dtype))
        except (ValueError, OverflowError) as error:
            where = f"element {at}, " if len(values) > 1 else ""
            raise ValueError(f"{where}{str(value)[:40]}, {error}") from error
    with np.errstate(over="ignore"):
        stored = to_storage(numbers, dtype)
    if dtype.is_float or dtype.is_complex:
        for at in np.flatnonzero(np.isfinite(numbers) & ~np.isfinite(from_storage(stored, dtype))).tolist():
            raise ValueError(f"element {at}, {values[at]}, is too large for {dtype}")
    return stored


def _decode_one(value: Any, dtype: DType) -> Scalar:
    if dtype.is_complex:
        real, imaginary = value if isinstance(value, list) and len(value) == 2 else (value, 0)
        return complex(_decode_float(real), _decode_float(imaginary))
    if isinstance(value, list):
        raise ValueError("is a list, but values are flat and row-major")
    if dtype.is_float:
        return _decode_float(value)
    if dtype is DType.BOOL:
        if value not in (0, 1):
            raise ValueError("is not true or false")
        return bool(value)
    if isinstance(value, bool) or not (isinstance(value, int) or (isinstance(value, float) and value.is_integer())):
        raise ValueError("is not an integer")
    half = 1 << (8 * dtype.itemsize - 1)
    if not (0 <= value < 2 * half if dtype.startswith("u") else -half <= value < half):
        raise ValueError(f"is outside the range of {dtype}")
    return int(value)


def _decode_float(value: Any) -> float:
    if isinstance(value, str) and value.strip().lower() in _NOT_FINITE:
        return _NOT_FINITE[value.strip().lower()]
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError('is not a number, "nan", "inf" or "-inf"')
    return float(value)


def encode_scalar(value: Scalar, dtype: DType) -> Any:
    return encode(to_storage(value, dtype), dtype)[0]


def decode_scalar(value: Any, dtype: DType) -> Scalar:
    scalar: Scalar = from_storage(decode([value], dtype), dtype).item()
    return scalar


def as_text(stored: Array, dtype: DType) -> list[str]:
    """Each element, flat, as people read it."""
    if dtype.is_complex:
        return [f"{real}{'' if str(imag)[0] == '-' else '+'}{imag}j" for real, imag in encode(stored, dtype)]
    return [str(value).lower() for value in encode(stored, dtype)]
