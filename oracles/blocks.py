"""The ops that merge or exchange whole groups of axes: flatten, depth_to_space and space_to_depth."""

from collections.abc import Iterator
from math import prod

from opconform.cases.arguments import Axis, Choice, Data, Int
from opconform.cases.declaration import AxisMap, Edit
from opconform.cases.declaring import op
from opconform.cases.dtypes import Array
from opconform.cases.model import TensorType
from opconform.cases.numbers import smaller_than
from opconform.cases.traits import NodeFacts
from opconform.oracles.axes import kept_axes, no_axes
from opconform.oracles.rules import Rule, Rules, Stance

_SOURCE = "ONNX DepthToSpace-13, SpaceToDepth-13"

CUT_IN_RANGE = Rule("cut-in-range", "flatten's axis lies in [-rank, rank]", "ONNX Flatten-13")
IMAGE_RANK = Rule("image-rank", "the input has the four axes N, C, H and W", _SOURCE)
BLOCK_POSITIVE = Rule("block-positive", "the block size is at least 1", f"{_SOURCE}, shape inference")
WHOLE_BLOCKS = Rule("whole-blocks", "the axes that are cut up hold a whole number of blocks", _SOURCE)
WHOLE_BLOCKS_EMPTY = Rule(
    "whole-blocks-empty",
    "the axes of an empty input that are cut up hold a whole number of blocks too",
    "ONNX DepthToSpace-13 and SpaceToDepth-28 are defined by reshapes, which round down and still fit an empty input",
    Stance.UNSPECIFIED,
)
BLOCK_OF_SEVERAL = Rule("block-of-several", "the block size is at least 2", "tf.raw_ops.DepthToSpace", Stance.VALID)


def flatten_type(rules: Rules, x: TensorType, *, axis: int) -> TensorType:
    rules.require(CUT_IN_RANGE, -x.rank <= axis <= x.rank)
    return TensorType(x.dtype, (prod(x.shape[:axis]), prod(x.shape[axis:])))


def plainer_cuts(facts: NodeFacts) -> Iterator[Edit]:
    """Without one axis, on either side of the cut."""
    shape, cut = facts.operands[0].shape, facts.args["axis"]
    for axis in range(len(shape)) if isinstance(cut, int) else ():
        for moved in (cut, cut - 1, cut + 1):
            yield Edit({"axis": moved}, {0: (*shape[:axis], *shape[axis + 1 :])})


@op(
    x=Data(),
    axis=Axis("x"),
    result_types=flatten_type,
    careless_type=lambda operands: TensorType(operands[0].dtype, (operands[0].size, 1)),
    result_axes=no_axes,
    plainer=plainer_cuts,
    plain_arguments={"x": (2, 3, 2)},
)
def flatten(x: Array, *, axis: int) -> Array:
    """To rank 2: the axes before `axis`, and the rest. `axis` may be the rank."""
    return x.reshape(prod(x.shape[:axis]), prod(x.shape[axis:]))


def _check_image(rules: Rules, x: TensorType, blocksize: int) -> None:
    rules.require(IMAGE_RANK, x.rank == 4)
    rules.require(BLOCK_POSITIVE, blocksize >= 1)
    rules.require(BLOCK_OF_SEVERAL, blocksize >= 2)


def _batch_axis(facts: NodeFacts) -> AxisMap:
    return kept_axes(facts) if facts.result is None else [[0, None, None, None]]


def _smaller_blocks(facts: NodeFacts, powers: tuple[int, ...]) -> Iterator[Edit]:
    """Smaller blocks, or fewer. Each extent is a multiple of the block size to its power."""
    shape, size = facts.operands[0].shape, facts.args["blocksize"]
    if facts.result is None:
        return
    counts = [extent // size**power for extent, power in zip(shape, powers, strict=True)]
    for less in smaller_than(size):
        yield Edit({"blocksize": less}, {0: tuple(n * less**power for n, power in zip(counts, powers, strict=True))})
    for axis, count in enumerate(counts):
        for less in smaller_than(count):
            yield Edit({}, {0: (*shape[:axis], less * size ** powers[axis], *shape[axis + 1 :])})


def depth_to_space_type(rules: Rules, x: TensorType, *, blocksize: int, mode: str) -> TensorType:
    _check_image(rules, x, blocksize)
    n, c, h, w = x.shape
    rules.require(WHOLE_BLOCKS if x.size else WHOLE_BLOCKS_EMPTY, c % blocksize**2 == 0)
    return TensorType(x.dtype, (n, c // blocksize**2, h * blocksize, w * blocksize))


@op(
    x=Data(),
    blocksize=Int(),
    mode=Choice(("dcr", "crd"), default="dcr"),
    result_types=depth_to_space_type,
    result_axes=_batch_axis,
    plainer=lambda facts: _smaller_blocks(facts, (0, 2, 0, 0)),
    plain_arguments={"x": (2, 8, 2, 3), "blocksize": 2},
    aliases=("pixel_shuffle",),
)
def depth_to_space(x: Array, *, blocksize: int, mode: str) -> Array:
    """NCHW. The channels count depth last (`dcr`) or, as in torch's pixel_shuffle, first (`crd`)."""
    n, c, h, w = x.shape
    depth = c // blocksize**2
    if mode == "dcr":
        blocks = x.reshape(n, blocksize, blocksize, depth, h, w).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(n, depth, blocksize, blocksize, h, w).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(n, depth, h * blocksize, w * blocksize)


def space_to_depth_type(rules: Rules, x: TensorType, *, blocksize: int) -> TensorType:
    _check_image(rules, x, blocksize)
    n, c, h, w = x.shape
    rules.require(WHOLE_BLOCKS if x.size else WHOLE_BLOCKS_EMPTY, h % blocksize == 0 and w % blocksize == 0)
    return TensorType(x.dtype, (n, c * blocksize**2, h // blocksize, w // blocksize))


@op(
    x=Data(),
    blocksize=Int(),
    result_types=space_to_depth_type,
    result_axes=_batch_axis,
    plainer=lambda facts: _smaller_blocks(facts, (0, 0, 1, 1)),
    plain_arguments={"x": (2, 2, 4, 6), "blocksize": 2},
)
def space_to_depth(x: Array, *, blocksize: int) -> Array:
    """NCHW. It undoes depth_to_space in the mode `dcr`, so torch's pixel_unshuffle is another op."""
    n, c, h, w = x.shape
    rows, columns = h // blocksize, w // blocksize
    blocks = x.reshape(n, c, rows, blocksize, columns, blocksize).transpose(0, 3, 5, 1, 2, 4)
    return blocks.reshape(n, c * blocksize**2, rows, columns)
