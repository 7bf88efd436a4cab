"""The ops that appear only inside graphs: add, full and shape."""

from collections.abc import Iterator

import numpy as np

from opconform.cases.arguments import (
    Data,
    Int,
    NewShape,
)
from opconform.cases.declaration import Audience, Family
from opconform.cases.declaring import op
from opconform.cases.dtypes import Array, DType
from opconform.cases.model import Shape, TensorType
from opconform.cases.traits import NodeFacts
from opconform.oracles.axes import no_axes
from opconform.oracles.rules import (
    EXTENT_NOT_NEGATIVE,
    SAME_DTYPE,
    Agreed,
    Rule,
    Rules,
    Stance,
    broadcast,
    careless_broadcast,
    one_extent,
)

ADD_NUMBERS = Rule("add-numbers", "add takes numbers, not bool", "ONNX Add-14; torch differs", Stance.UNSPECIFIED)
ADD_FITS = Rule("add-fits", "an integer sum fits its dtype", "ONNX Add-14 is silent", Stance.UNSPECIFIED, Agreed.SHAPE)
FULL_OF_SCALAR = Rule("full-of-scalar", "full takes a tensor of rank 0", "torch.full", Stance.UNSPECIFIED)


def add_type(rules: Rules, x: TensorType, y: TensorType) -> TensorType:
    rules.require(SAME_DTYPE, x.dtype is y.dtype)
    rules.require(ADD_NUMBERS, x.dtype is not DType.BOOL)
    return TensorType(x.dtype, broadcast(rules, x.shape, y.shape))


def add_check(rules: Rules, x: Array, y: Array) -> None:
    if x.dtype.kind in "iu":
        rules.require(ADD_FITS, bool(np.all((add(x, y) < x) == (y < 0))))


@op(
    x=Data(broadcast=True),
    y=Data(broadcast=True),
    result_types=add_type,
    value_rules=add_check,
    careless_type=careless_broadcast,
    family=Family.GRAPH_ONLY,
    audience=Audience.EVERY_TARGET,
)
def add(x: Array, y: Array) -> Array:
    """Two-way broadcast."""
    with np.errstate(all="ignore"):
        return np.asarray(x + y)


def full_type(rules: Rules, value: TensorType, *, shape: Shape) -> TensorType:
    rules.require(FULL_OF_SCALAR, value.rank == 0)
    rules.require(EXTENT_NOT_NEGATIVE, min(shape, default=0) >= 0)
    return TensorType(value.dtype, shape)


@op(
    value=Data(),
    shape=NewShape(),
    result_types=full_type,
    result_axes=no_axes,
    plain_arguments={"value": ()},
    family=Family.GRAPH_ONLY,
    audience=Audience.EVERY_TARGET,
)
def full(value: Array, *, shape: Shape) -> Array:
    """`value` is a 0-d tensor."""
    return np.broadcast_to(value, shape)


def shape_traits(facts: NodeFacts) -> Iterator[str]:
    rank = facts.operands[0].rank
    start, end, _ = slice(facts.args.get("start"), facts.args.get("end")).indices(rank)
    if facts.args:
        yield "part-of-shape"
    if any(abs(bound) > rank for bound in facts.args.values()):
        yield "clamped"
    if start > end:
        yield "reversed-range"


def shape_type(rules: Rules, x: TensorType, *, start: int = 0, end: int | None = None) -> TensorType:
    return TensorType(DType.INT64, (len(x.shape[start:end]),))


@op(
    x=Data(),
    start=Int(optional=True, negative="negative-axis"),
    end=Int(optional=True, negative="negative-axis"),
    result_dtype=DType.INT64,
    result_types=shape_type,
    own_traits=shape_traits,
    careless_type=one_extent,
    result_axes=no_axes,
    family=Family.GRAPH_ONLY,
    audience=Audience.EVERY_TARGET,
)
def shape(x: Array, *, start: int = 0, end: int | None = None) -> Array:
    """The extents, as int64. `start` and `end` are optional, and cut the list as a Python slice does."""
    return np.array(x.shape[start:end], np.int64)
