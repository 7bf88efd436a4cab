"""The ops that repeat or join tensors: expand, tile and concat."""

from collections.abc import Sequence

import numpy as np

from opconform.cases.arguments import (
    Axis,
    Data,
    NewShape,
    PerAxis,
)
from opconform.cases.declaration import Audience
from opconform.cases.declaring import op
from opconform.cases.dtypes import Array
from opconform.cases.model import Shape, TensorType
from opconform.oracles.axes import kept_axes
from opconform.oracles.rules import EXTENT_NOT_NEGATIVE, SAME_DTYPE, Agreed, Rule, Rules, Stance, axis_of, broadcast

EXPAND_NOT_MINUS_ONE = Rule(
    "expand-minus-one",
    "-1 is no extent, but torch reads it as the input's and exporters pass it on",
    "ONNX Expand-13 is silent",
    Stance.UNSPECIFIED,
    Agreed.ELEMENTS,
)
REPEATS_NOT_SHORT = Rule("repeats-not-short", "there is a repeat count for each axis", "ONNX Tile-13")
REPEATS_NOT_LONG = Rule("repeats-not-long", "there are no more repeat counts than axes", "ONNX Tile-13")
REPEATS_UNUSED = Rule(
    "repeats-unused",
    "a negative count of an empty axis still makes an extent of 0",
    "ONNX Tile-13 is silent",
    Stance.UNSPECIFIED,
    Agreed.SHAPE,
)
LIST_NOT_EMPTY = Rule("list-not-empty", "there is at least one input", "ONNX Concat-13; TOSA CONCAT and CONCAT_SHAPE")
CONCAT_RANK = Rule("concat-rank", "all inputs have one rank", "ONNX Concat-13")
CONCAT_SHAPE = Rule("concat-shape", "off the axis, all inputs have one shape", "ONNX Concat-13")


def expand_type(rules: Rules, x: TensorType, *, shape: Shape) -> TensorType:
    rules.require(EXTENT_NOT_NEGATIVE, min(shape, default=0) >= -1)
    rules.require(EXPAND_NOT_MINUS_ONE, -1 not in shape)
    shape = tuple(1 if extent == -1 else extent for extent in shape)
    return TensorType(x.dtype, broadcast(rules, x.shape, shape))


@op(
    x=Data(broadcast=True),
    shape=NewShape(),
    result_types=expand_type,
    plain_arguments={"x": (1, 3)},
    audience=Audience.EVERY_TARGET,
    aliases=("BroadcastTo",),
)
def expand(x: Array, *, shape: Shape) -> Array:
    """Two-way broadcast."""
    return np.broadcast_to(x, broadcast(Rules({}), x.shape, shape))


def tile_type(rules: Rules, x: TensorType, *, repeats: Shape) -> TensorType:
    rules.require(REPEATS_NOT_SHORT, len(repeats) >= x.rank)
    rules.require(REPEATS_NOT_LONG, len(repeats) <= x.rank)
    shape = tuple(extent * count for extent, count in zip(x.shape, repeats, strict=True))
    rules.require(EXTENT_NOT_NEGATIVE, min(shape, default=0) >= 0)
    rules.require(REPEATS_UNUSED, min(repeats, default=0) >= 0)
    return TensorType(x.dtype, shape)


@op(
    x=Data(),
    repeats=PerAxis("x"),
    result_types=tile_type,
    plain_arguments={"repeats": (1, 2)},
    audience=Audience.EVERY_TARGET,
    aliases=("repeat",),
)
def tile(x: Array, *, repeats: Shape) -> Array:
    """One count for each axis."""
    return np.tile(x, repeats)


def concat_type(rules: Rules, tensors: Sequence[TensorType], *, axis: int) -> TensorType:
    rules.require(LIST_NOT_EMPTY, bool(tensors))
    first = tensors[0]
    rules.require(SAME_DTYPE, all(tensor.dtype is first.dtype for tensor in tensors))
    rules.require(CONCAT_RANK, all(tensor.rank == first.rank for tensor in tensors))
    axis = axis_of(rules, axis, first.rank)
    head, tail = first.shape[:axis], first.shape[axis + 1 :]
    rules.require(CONCAT_SHAPE, all(each.shape[:axis] == head and each.shape[axis + 1 :] == tail for each in tensors))
    return TensorType(first.dtype, (*head, sum(tensor.shape[axis] for tensor in tensors), *tail))


@op(
    tensors=Data(many=True),
    axis=Axis("tensors"),
    result_types=concat_type,
    result_axes=kept_axes,
    plain_arguments={"axis": 0},
    audience=Audience.EVERY_TARGET,
    aliases=("cat", "concatenate", "concatenation", "ConcatV2"),
)
def concat(tensors: Sequence[Array], *, axis: int) -> Array:
    """A list of tensors."""
    return np.concatenate(tensors, axis)
