"""PyTorch's rules, as its documentation and its ATen checks state them."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from operator import ge
from typing import Any

from opconform.cases.model import Shape, TensorType
from opconform.oracles import arange, blocks, copying, layout, masks, selection, windows
from opconform.oracles.rules import AXIS_OF_SCALAR, SAME_DTYPE, Rule, Rules, Stance

STANCES = {
    AXIS_OF_SCALAR: Stance.UNSPECIFIED,  # Most ops treat a scalar as having one axis.
    SAME_DTYPE: Stance.UNSPECIFIED,  # Mixed dtypes are promoted.
    selection.CONDITION_NOT_UINT8: Stance.UNSPECIFIED,  # Deprecated, not refused.
    selection.INDEX_NOT_NEGATIVE: Stance.REFUSE,
    selection.INDEX_UNUSED: Stance.REFUSE,
    layout.PERM_NOT_NEGATIVE: Stance.VALID,
    layout.SQUEEZE_SOME: Stance.VALID,
    layout.SQUEEZE_UNIT: Stance.UNSPECIFIED,  # Other axes are left alone.
    layout.SQUEEZE_DISTINCT: Stance.REFUSE,
    copying.REPEATS_NOT_LONG: Stance.UNSPECIFIED,  # Further counts add leading axes.
    windows.PAD_ORDER: Stance.UNSPECIFIED,
    windows.WRAP_WIDTH: Stance.UNSPECIFIED,
    windows.CROP_WITHIN: Stance.UNSPECIFIED,
    blocks.WHOLE_BLOCKS_EMPTY: Stance.REFUSE,
    masks.CLASSES_NOT_SCALAR: Stance.VALID,
    masks.CLASS_FROM_FRONT: Stance.REFUSE,
    masks.CLASS_IN_RANGE: Stance.REFUSE,
    arange.TOWARDS_LIMIT: Stance.UNSPECIFIED,  # It is refused on purpose, though the documentation does not say so.
}

GATHER_CHECKED = Rule(
    "gather-checked",
    "gather and scatter check neither the dtype nor the shape of empty indices, and read a scalar as one element",
    "ATen, the meta functions of gather and scatter",
    Stance.UNSPECIFIED,
)
NO_SPARE_UPDATES = Rule(
    "no-spare-updates", "scatter's source may be larger than its indices", "torch.Tensor.scatter_", Stance.UNSPECIFIED
)
UPDATES_NOT_STRETCHED = Rule(
    "updates-not-stretched", "index_put broadcasts its values", "torch.Tensor.index_put_", Stance.UNSPECIFIED
)
ONE_BATCH_AXIS = Rule(
    "one-batch-axis",
    "pixel_shuffle and pixel_unshuffle take any number of batch axes",
    "torch.nn.functional.pixel_shuffle",
    Stance.UNSPECIFIED,
)
INDICES_NOT_MASKS = Rule(
    "indices-not-masks", "a subscript reads uint8 and bool as a mask", "torch.Tensor.__getitem__", Stance.UNSPECIFIED
)
INDICES_NOT_NUMBERS = Rule(
    "indices-not-numbers",
    "a subscript reads a 0-d tensor of any integer dtype as a number",
    "torch.Tensor.__getitem__",
    Stance.UNSPECIFIED,
)
DEPTH_GIVEN = Rule("depth-given", "a depth of -1 is inferred", "torch.nn.functional.one_hot", Stance.UNSPECIFIED)
LEGACY_EMPTY = Rule("legacy-empty", "cat skips any input of shape [0]", "torch.cat", Stance.UNSPECIFIED)
PAD_NOT_EMPTY = Rule(
    "pad-not-empty",
    "the modes other than constant take an empty tensor only where the batch axis is empty",
    "torch.nn.functional.pad",
    Stance.UNSPECIFIED,
)


def _has_spare(shape: Shape, least: Shape) -> bool:
    """A scalar counts as one element."""
    extents, needed = shape or (1,), least or (1,)
    return shape != least and len(extents) == len(needed) and all(map(ge, extents, needed))


def _stretches(shape: Shape, wanted: Shape) -> bool:
    """An assignment through a subscript also drops leading axes of extent 1."""
    return all(extent in (1, other) for extent, other in zip_longest(shape[::-1], wanted[::-1], fillvalue=1))


def before(rules: Rules, op: str, operands: Sequence[TensorType], args: Mapping[str, Any]) -> None:
    if op in ("gather", "gather_nd", "scatter_nd"):
        dtype, rank = operands[1].dtype, operands[1].rank - (op != "gather")  # The last axis of tuples is unbound.
        rules.require(INDICES_NOT_MASKS, dtype not in ("uint8", "bool"))
        rules.require(INDICES_NOT_NUMBERS, rank != 0 or dtype in ("int32", "int64") or not dtype.is_integer)
    if op in ("gather_elements", "scatter_elements"):
        data, indices, *updates = operands
        usual = data.rank == indices.rank and indices.dtype in ("int32", "int64")
        rules.require(GATHER_CHECKED, usual or (indices.size > 0 and max(data.rank, indices.rank) > 1))
        rules.require(NO_SPARE_UPDATES, not any(_has_spare(each.shape, indices.shape) for each in updates))
    elif op == "scatter_nd" and operands[1].rank:
        data, indices, values = operands
        wanted = (*indices.shape[:-1], *data.shape[indices.shape[-1] :])
        rules.require(UPDATES_NOT_STRETCHED, values.shape == wanted or not _stretches(values.shape, wanted))
    elif op in ("depth_to_space", "space_to_depth"):
        rules.require(ONE_BATCH_AXIS, operands[0].rank == 4 or operands[0].rank < 3)
    elif op == "one_hot":
        rules.require(DEPTH_GIVEN, args["depth"] != -1)
    elif op == "concat" and any(tensor.shape == (0,) for tensor in operands):
        rules.require(LEGACY_EMPTY, all(tensor.rank == 1 for tensor in operands) and args["axis"] in (0, -1))


def after(rules: Rules, op: str, operands: Sequence[TensorType], args: Mapping[str, Any], result: TensorType) -> None:
    if op == "pad" and args["mode"] != "constant":
        rules.require(PAD_NOT_EMPTY, operands[0].size > 0 and result.size > 0)
