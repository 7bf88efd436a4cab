"""Compares values by their bits, and tells what kind of difference there is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opconform.cases.dtypes import Array, DType, Word
from opconform.cases.errors import InputError, choices_hint
from opconform.cases.model import Tensor

RELAXATIONS = {
    "signed-zeros": "-0.0 equals 0.0",
    "denormals": "a denormal may become zero",
    "tolerance": "floats may differ by a relative amount: 1e-3, or as in tolerance:1e-5",
    "32-bit": "64-bit elements that do not survive 32 bits are not compared",
}


class Difference(Word):
    """The first covers whatever the others do not explain."""

    ELEMENTS = "elements"
    PRECISION = "precision"
    NON_FINITE = "non-finite"
    DENORMAL = "denormal"
    SIGNED_ZERO = "signed-zero"


DIFFERENCES = {
    Difference.ELEMENTS: "elements are wrong",
    Difference.PRECISION: "values are as if they had passed through a narrower dtype",
    Difference.NON_FINITE: "a NaN or an infinity is lost",
    Difference.DENORMAL: "a denormal becomes zero",
    Difference.SIGNED_ZERO: "a zero has the wrong sign",
}


@dataclass(frozen=True)
class Relaxation:
    names: tuple[str, ...] = ()
    tolerance: float = 0.0

    @classmethod
    def named(cls, given: Sequence[str]) -> "Relaxation":
        tolerance = 0.0
        for item in given:
            name, _, amount = item.partition(":")
            if name not in RELAXATIONS:
                raise InputError(f"unknown relaxation {name!r}: {choices_hint(name, RELAXATIONS)}")
            if name == "tolerance":
                try:
                    tolerance = float(amount or 1e-3)
                except ValueError:
                    tolerance = 0.0
                if not 0 < tolerance < 1:
                    raise InputError(f"a tolerance lies between 0 and 1, as in tolerance:1e-5; got {amount!r}")
        return cls(tuple(dict.fromkeys(given)), tolerance)


STRICT = Relaxation()


def differences(expected: Tensor, actual: Tensor, relaxation: Relaxation = STRICT) -> dict[Difference, Array]:
    """For tensors of one type: the flat positions at which they differ, by kind. Any NaN equals any NaN."""
    dtype = expected.dtype
    want, got = (tensor.numbers().ravel() for tensor in (expected, actual))
    if dtype is DType.BOOL:
        wrong = np.flatnonzero((want.view(np.uint8) != 0) != (got.view(np.uint8) != 0))
        return {Difference.ELEMENTS: wrong} if wrong.size else {}
    if dtype.is_complex:
        want, got = want.view(want.real.dtype), got.view(got.real.dtype)
    with np.errstate(all="ignore"):
        at = np.flatnonzero(
            ((want != got) & ((want == want) | (got == got))) | ((want == got) & (np.signbit(want) != np.signbit(got)))
        )
        want, got = want[at], got[at]
        kinds = {Difference.PRECISION: _narrowed(want, got), Difference.ELEMENTS: np.ones(at.size, bool)}
        if not dtype.is_integer:
            kinds = {
                Difference.SIGNED_ZERO: (want == 0) & (got == 0),
                Difference.DENORMAL: (abs(want) < np.finfo(want.dtype).smallest_normal) & (got == 0),
                Difference.NON_FINITE: ~np.isfinite(want),
            } | kinds
        left = ~_excused(want, got, kinds, relaxation)
    found = {}
    for kind, mask in kinds.items():
        if (mine := mask & left).any():
            found[kind], left = np.unique(at[mine] // (1 + dtype.is_complex)), left & ~mine
    if Difference.ELEMENTS in found:  # A misplaced element may look like any of the other kinds.
        return {Difference.ELEMENTS: np.unique(np.concatenate(list(found.values())))}
    return {kind: found[kind] for kind in Difference if kind in found}


def _narrowed(want: Array, got: Array) -> Array:
    """Where the wrong value is the right one after a trip through another dtype."""
    floats: list[Any] = [np.float64, np.float32, np.float16, DType.BFLOAT16.numpy]
    found = np.zeros(want.size, bool)
    if want.dtype.kind == "f":
        for dtype in floats:
            found |= want.astype(dtype).astype(want.dtype) == got
        saturated = (abs(want) > 65504) & (abs(got) >= 65504) & (np.sign(want) == np.sign(got))
        return np.asarray(found | saturated)
    # Casts out of range wrap or saturate as the hardware likes, so any change to a value this large counts.
    return np.asarray(abs(want.astype(np.float64)) > 2**24)


def _excused(want: Array, got: Array, kinds: dict[Difference, Array], relaxation: Relaxation) -> Array:
    excused = np.zeros(want.size, bool)
    names, is_float = relaxation.names, want.dtype.kind == "f"
    if is_float and "signed-zeros" in names:
        excused |= kinds[Difference.SIGNED_ZERO]
    if is_float and "denormals" in names:
        excused |= kinds[Difference.DENORMAL] & (want != 0)
    if is_float and relaxation.tolerance:
        excused |= np.isclose(
            got.astype(np.float64), want.astype(np.float64), relaxation.tolerance, np.finfo(want.dtype).smallest_normal
        )
    if "32-bit" in names and want.itemsize == 8:
        excused |= np.isfinite(want) & (want.astype(np.float32 if is_float else np.int32).astype(want.dtype) != want)
        excused |= (want >= 2**31) & (not is_float)
    return excused
