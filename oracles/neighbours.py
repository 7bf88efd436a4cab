"""The arithmetic that stands beside data movement, only inside graphs: cast, mul, equal, reduce_sum and matmul."""

from collections.abc import Iterator

import numpy as np

from opconform.cases.arguments import Axes, Data, Int, ResultDType
from opconform.cases.declaration import AxisMap, Edit, Family
from opconform.cases.declaring import op
from opconform.cases.dtypes import Array, DType
from opconform.cases.model import Shape, TensorType, dtype_of
from opconform.cases.numbers import smaller_than
from opconform.cases.traits import NodeFacts
from opconform.oracles.axes import kept_axes, no_axes, without_axes
from opconform.oracles.exactness import REAL_NUMBERS, UNSIGNED_ZERO, is_real, require_exact, wide
from opconform.oracles.rules import (
    FLAG,
    SAME_DTYPE,
    Rule,
    Rules,
    Stance,
    axis_of,
    broadcast,
    careless_broadcast,
)

SUM_DISTINCT = Rule("sum-distinct", "no axis is summed twice", "ONNX ReduceSum-13 is silent", Stance.UNSPECIFIED)
SUM_SOME = Rule(
    "sum-some-axes", "the list of axes is not empty", "tf.raw_ops.Sum takes it for none, and ONNX for all", Stance.VALID
)
MATMUL_RANK = Rule("matmul-rank", "both inputs have rank 1 or more", "ONNX MatMul-13, as numpy.matmul")
INNER_EXTENTS = Rule("inner-extents", "x has as many columns as y has rows", "ONNX MatMul-13")


def cast_type(rules: Rules, x: TensorType, *, to: str) -> TensorType:
    rules.require(REAL_NUMBERS, not x.dtype.is_complex and not DType(to).is_complex)
    return TensorType(DType(to), x.shape)


def cast_check(rules: Rules, x: Array, *, to: str) -> None:
    """Any number but zero is true."""
    require_exact(rules, dtype_of(x), x)
    if DType(to) is not DType.BOOL:
        require_exact(rules, DType(to), x)


def cast_traits(facts: NodeFacts) -> Iterator[str]:
    if facts.operands[0].dtype == facts.args["to"]:
        yield "same-dtype"


@op(
    x=Data(),
    to=ResultDType(),
    result_types=cast_type,
    value_rules=cast_check,
    own_traits=cast_traits,
    result_axes=kept_axes,
    family=Family.GRAPH_ONLY,
)
def cast(x: Array, *, to: str) -> Array:
    """`to` is a dtype's name. Whole numbers that both dtypes hold; to bool, any but 0 is true."""
    return wide(x).astype(DType(to).numpy)


def mul_type(rules: Rules, x: TensorType, y: TensorType) -> TensorType:
    rules.require(SAME_DTYPE, x.dtype is y.dtype)
    rules.require(REAL_NUMBERS, is_real(x.dtype))
    return TensorType(x.dtype, broadcast(rules, x.shape, y.shape))


@np.errstate(all="ignore")
def mul_check(rules: Rules, x: Array, y: Array) -> None:
    require_exact(rules, dtype_of(x), x, y)
    require_exact(rules, dtype_of(x), np.asarray(wide(x) * wide(y)))


@op(
    x=Data(broadcast=True),
    y=Data(broadcast=True),
    result_types=mul_type,
    value_rules=mul_check,
    careless_type=careless_broadcast,
    family=Family.GRAPH_ONLY,
)
def mul(x: Array, y: Array) -> Array:
    """Two-way broadcast, on small whole numbers."""
    return np.asarray(x * y)


def equal_type(rules: Rules, x: TensorType, y: TensorType) -> TensorType:
    rules.require(SAME_DTYPE, x.dtype is y.dtype)
    rules.require(REAL_NUMBERS, not x.dtype.is_complex)
    return TensorType(DType.BOOL, broadcast(rules, x.shape, y.shape))


@op(
    x=Data(broadcast=True),
    y=Data(broadcast=True),
    result_dtype=DType.BOOL,
    result_types=equal_type,
    value_rules=lambda rules, x, y: require_exact(rules, dtype_of(x), x, y),
    careless_type=careless_broadcast,
    family=Family.GRAPH_ONLY,
)
def equal(x: Array, y: Array) -> Array:
    """Two-way broadcast, on small whole numbers or bool. Gives bool."""
    return np.asarray(x == y)


def reduce_sum_type(rules: Rules, x: TensorType, *, axes: Shape, keepdims: int) -> TensorType:
    rules.require(FLAG, keepdims in (0, 1))
    rules.require(REAL_NUMBERS, is_real(x.dtype))
    listed = {axis_of(rules, axis, x.rank) for axis in axes}
    rules.require(SUM_DISTINCT, len(listed) == len(axes))
    rules.require(SUM_SOME, bool(axes) or not x.rank)
    summed = listed or range(x.rank)
    extents = (1 if axis in summed else extent for axis, extent in enumerate(x.shape) if keepdims or axis not in summed)
    return TensorType(x.dtype, tuple(extents))


@np.errstate(all="ignore")
def reduce_sum_check(rules: Rules, x: Array, *, axes: Shape, keepdims: int) -> None:
    """No partial sum, in any order, is larger than the sum of the magnitudes."""
    require_exact(rules, dtype_of(x), x)
    require_exact(rules, dtype_of(x), np.asarray(np.abs(wide(x)).sum(axes or None)))


def reduce_sum_axes(facts: NodeFacts) -> AxisMap:
    if facts.result is None or facts.args["keepdims"]:
        return kept_axes(facts)
    return without_axes(facts, facts.args["axes"] or range(facts.operands[0].rank))


@op(
    x=Data(),
    axes=Axes("x"),
    keepdims=Int(0, 1, default=1),
    result_types=reduce_sum_type,
    value_rules=reduce_sum_check,
    result_axes=reduce_sum_axes,
    family=Family.GRAPH_ONLY,
)
def reduce_sum(x: Array, *, axes: Shape, keepdims: int) -> Array:
    """On small whole numbers. An empty list stands for every axis."""
    return np.asarray(wide(x).sum(axes or None, keepdims=bool(keepdims))).astype(x.dtype)


def matmul_type(rules: Rules, x: TensorType, y: TensorType) -> TensorType:
    rules.require(SAME_DTYPE, x.dtype is y.dtype)
    rules.require(REAL_NUMBERS, is_real(x.dtype))
    rules.require(MATMUL_RANK, x.rank > 0 and y.rank > 0)
    rules.require(INNER_EXTENTS, x.shape[-1] == y.shape[-min(y.rank, 2)])
    columns = y.shape[-1:] if y.rank > 1 else ()
    return TensorType(x.dtype, (*broadcast(rules, x.shape[:-2], y.shape[:-2]), *x.shape[-2:-1], *columns))


@np.errstate(all="ignore")
def matmul_check(rules: Rules, x: Array, y: Array) -> None:
    """A sum of products that are all -0.0 has the sign of whatever it starts from."""
    dtype = dtype_of(x)
    require_exact(rules, dtype, x, y)
    left, right = wide(x), wide(y)
    magnitudes = np.asarray(np.abs(left) @ np.abs(right))
    require_exact(rules, dtype, magnitudes)
    if dtype.is_float and (np.any(left < 0) or np.any(right < 0)):
        rules.require(UNSIGNED_ZERO, bool(np.all(magnitudes)))


def matmul_axes(facts: NodeFacts) -> AxisMap:
    x, y = facts.operands
    if facts.result is None or min(x.rank, y.rank) < 2:
        return no_axes(facts)
    rank = facts.result.rank
    return [[*range(rank - x.rank, rank - 1), None], [*range(rank - y.rank, rank - 2), None, rank - 1]]


def matmul_traits(facts: NodeFacts) -> Iterator[str]:
    batches = {tensor.shape[:-2] for tensor in facts.operands if tensor.rank > 2}
    if facts.result and len(batches) > 1:
        yield "broadcast"


def plainer_products(facts: NodeFacts) -> Iterator[Edit]:
    """With shorter sums."""
    x, y = (tensor.shape for tensor in facts.operands)
    for less in smaller_than(x[-1]) if facts.result else ():
        yield Edit({}, {0: (*x[:-1], less), 1: (*y[:-2], less, *y[1:][-1:])})


@op(
    x=Data(),
    y=Data(),
    result_types=matmul_type,
    value_rules=matmul_check,
    result_axes=matmul_axes,
    own_traits=matmul_traits,
    plainer=plainer_products,
    plain_arguments={"x": (2, 3), "y": (3, 2)},
    family=Family.GRAPH_ONLY,
)
def matmul(x: Array, y: Array) -> Array:
    """As numpy.matmul, on small whole numbers: the batch axes broadcast, and either input may be a vector."""
    return np.asarray(wide(x) @ wide(y) + 0.0).astype(x.dtype)
