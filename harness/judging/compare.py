"""Compares values by their bits, and tells what kind of difference there is."""

import ml_dtypes
import numpy as np

from opconform.cases.dtypes import Array, DType, Word
from opconform.cases.model import Tensor
from opconform.harness.planning.relaxation import STRICT, Relaxation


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


def differences(expected: Tensor, actual: Tensor, relaxation: Relaxation = STRICT) -> dict[Difference, Array]:
    """For tensors of one type: the flat positions at which they differ, by kind. Any NaN equals any NaN."""
    dtype = expected.dtype
    want, got = (tensor.numbers().ravel() for tensor in (expected, actual))
    if dtype is DType.BOOL:
        wrong = np.flatnonzero((want.view(np.uint8) != 0) != (got.view(np.uint8) != 0))
        return {Difference.ELEMENTS: wrong} if wrong.size else {}
    if dtype.is_complex:
        want, got = want.view(want.real.dtype), got.view(got.real.dtype)
    bits = f"u{want.itemsize}"
    with np.errstate(all="ignore"):
        at = np.flatnonzero(want.view(bits) != got.view(bits))
        at = at[~(np.isnan(want[at]) & np.isnan(got[at]))]
        want, got = want[at], got[at]
        kinds = {Difference.PRECISION: _narrowed(want, got), Difference.ELEMENTS: np.ones(at.size, bool)}
        if not dtype.is_integer:
            kinds = {
                Difference.SIGNED_ZERO: (want == 0) & (got == 0),
                Difference.DENORMAL: (abs(want) < np.finfo(want.dtype).smallest_normal) & (got == 0),
                Difference.NON_FINITE: ~np.isfinite(want),
            } | kinds
        left = ~relaxation.allows(want, got)
    found, every = {}, at[left]
    for kind, mask in kinds.items():
        if (mine := mask & left).any():
            found[kind], left = at[mine], left & ~mine
    if Difference.ELEMENTS in found:  # A misplaced element may look like any of the other kinds.
        found = {Difference.ELEMENTS: every}
    if dtype.is_complex:  # Each element has two parts.
        found = {kind: np.flatnonzero(np.bincount(parts // 2)) for kind, parts in found.items()}
    return {kind: found[kind] for kind in Difference if kind in found}


def _narrowed(want: Array, got: Array) -> Array:
    """Where the wrong value is the right one after a trip through another dtype, which may saturate."""
    if want.dtype.kind == "f":
        found = np.zeros(want.size, bool)
        for dtype in (np.float32, np.float16, ml_dtypes.bfloat16):
            rounded = want.astype(dtype).astype(np.float64)
            most = float(ml_dtypes.finfo(dtype).max)  # type: ignore[no-untyped-call]
            found |= (rounded.astype(want.dtype) == got) | (rounded.clip(-most, most) == got)
        return found
    # Casts out of range wrap or saturate as the hardware likes, so any change to a value this large counts.
    return np.asarray(abs(want.astype(np.float64)) > 2**24)
