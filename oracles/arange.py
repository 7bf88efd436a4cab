"""The op that counts. Its result's shape depends on values, so it states no result types."""

from collections.abc import Iterator
from fractions import Fraction
from math import ceil, isfinite

import numpy as np

from opconform.cases.arguments import Number
from opconform.cases.declaration import Edit
from opconform.cases.declaring import op
from opconform.cases.dtypes import Array
from opconform.cases.model import Tensor, TensorType, dtype_of
from opconform.cases.numbers import smaller_than
from opconform.cases.traits import NodeFacts
from opconform.oracles.axes import no_axes
from opconform.oracles.exactness import REAL_NUMBERS, exact_range, is_real
from opconform.oracles.rules import Rule, Rules, Stance

LONGEST = 2**22
_FINEST_STEP = 16

ONE_NUMBER_EACH = Rule("one-number-each", "start, limit and delta are one number each", "ONNX Range-11")
RANGE_OF_SCALARS = Rule(
    "range-of-scalars",
    "start, limit and delta have rank 0, though exporters write lists of one",
    "ONNX Range-11; runtimes take both",
    Stance.UNSPECIFIED,
)
DELTA_NOT_ZERO = Rule("delta-not-zero", "delta is not 0", "ONNX Range-11 divides by it", Stance.UNSPECIFIED)
RANGE_EXACT = Rule(
    "range-exact",
    "limit - start, the count, and each element and its successor are exact in the dtype, and none is -0.0",
    "ONNX Range-11 states no precision, and both adds and multiplies",
    Stance.UNPREDICTABLE,
)
RANGE_SHORT = Rule("range-short", f"there are at most {LONGEST:,} elements", "opconform", Stance.UNPREDICTABLE)
TOWARDS_LIMIT = Rule("towards-limit", "delta does not lead away from limit", "torch.arange, tf.range", Stance.VALID)
RANGE_IN_32_BITS = Rule(
    "range-in-32-bits",
    "start, limit, delta and limit - start fit int32",
    "ONNX Range-11 asks no such thing; for a target that documents 32-bit arithmetic to waive",
    Stance.VALID,
)


def _number(x: Array) -> Fraction:
    return Fraction(int(x) if x.dtype.kind in "iu" else float(x))


def _count(start: Fraction, limit: Fraction, delta: Fraction) -> int:
    return max(ceil((limit - start) / delta), 0)


def arange_check(rules: Rules, start: Array, limit: Array, delta: Array) -> None:
    rules.require(ONE_NUMBER_EACH, start.size == 1)
    dtype, given = dtype_of(start), [each.reshape(()) for each in (start, limit, delta)]
    rules.require(REAL_NUMBERS, is_real(dtype))
    rules.require(RANGE_EXACT, all(isfinite(float(each)) and str(float(each)) != "-0.0" for each in given))
    first, last, step = map(_number, given)
    rules.require(DELTA_NOT_ZERO, step != 0)
    count = _count(first, last, step)
    rules.require(RANGE_SHORT, count <= LONGEST)
    numbers = (first, last, step, last - first, count * step, first + count * step)
    if dtype.is_integer:
        info = np.iinfo(dtype.storage)
        rules.require(RANGE_EXACT, all(int(info.min) <= each <= int(info.max) for each in numbers))
    else:
        scale = max(each.denominator for each in numbers)
        most = exact_range(dtype)[1]
        rules.require(RANGE_EXACT, scale <= _FINEST_STEP and all(abs(each) * scale <= most for each in numbers))
    # After the unpredictable rules, since a runtime that takes lists goes on to count.
    rules.require(RANGE_OF_SCALARS, start.ndim == 0)
    rules.require(TOWARDS_LIMIT, (last - first) * step >= 0)
    rules.require(RANGE_IN_32_BITS, all(abs(each) < 2**31 for each in numbers))


def arange_traits(facts: NodeFacts) -> Iterator[str]:
    given = [each.numbers().item() for each in facts.operands if facts.result and isinstance(each, Tensor)]
    if len(given) == 3:
        start, limit, delta = given
        if delta < 0:
            yield "negative-step"
        if abs(delta) > 1:
            yield "long-step"
        if (limit - start) * delta < 0:
            yield "reversed-range"
        if (start < 0) != (limit < 0):
            yield "across-zero"
        if max(map(abs, given)) >= 2**24:
            yield "extreme-parameter"


def plainer_ranges(facts: NodeFacts) -> Iterator[Edit]:
    """With fewer elements, from 0, or in steps of 1."""
    given = [each.numbers().item() for each in facts.operands if facts.result and isinstance(each, Tensor)]
    if facts.result is None or len(given) < 3:
        return
    start, _, delta = given
    sign = 1 if delta > 0 else -1
    for count in (*smaller_than(facts.result.size), facts.result.size):
        for first, step in ((0, sign), (0, delta), (start, sign), (start, delta)):
            yield Edit(numbers={0: first, 1: first + count * step, 2: step})


@op(
    start=Number(),
    limit=Number(),
    delta=Number(),
    value_rules=arange_check,
    careless_type=lambda operands: TensorType(operands[0].dtype, (1,)),
    result_axes=no_axes,
    own_traits=arange_traits,
    plainer=plainer_ranges,
    plain_arguments={"start": 1, "limit": 4, "delta": 1},
    aliases=("Range",),
)
def arange(start: Array, limit: Array, delta: Array) -> Array:
    """From `start` up or down to `limit`, which is left out. All three are 0-d tensors of one dtype."""
    steps = np.arange(_count(_number(start), _number(limit), _number(delta)))
    if start.dtype.kind in "iu":
        return np.asarray(start + steps.astype(start.dtype) * delta)
    return (float(start) + steps * float(delta)).astype(start.dtype)
