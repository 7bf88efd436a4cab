"""PyTorch's rules, as its documentation and its ATen checks state them."""

from collections.abc import Mapping, Sequence
from typing import Any

from opconform.cases.model import TensorType
from opconform.oracles import copying, layout, selection, windows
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
}

GATHER_CHECKED = Rule(
    "gather-checked",
    "gather checks neither the dtype nor the shape of empty indices, and reads a scalar as one element",
    "ATen, gather's meta function",
    Stance.UNSPECIFIED,
)
LEGACY_EMPTY = Rule("legacy-empty", "cat skips any input of shape [0]", "torch.cat", Stance.UNSPECIFIED)
PAD_NOT_EMPTY = Rule(
    "pad-not-empty",
    "the modes other than constant take an empty tensor only where the batch axis is empty",
    "torch.nn.functional.pad",
    Stance.UNSPECIFIED,
)


def before(rules: Rules, op: str, operands: Sequence[TensorType], args: Mapping[str, Any]) -> None:
    if op == "gather_elements":
        data, indices = operands
        usual = data.rank == indices.rank and indices.dtype in ("int32", "int64")
        rules.require(GATHER_CHECKED, usual or (indices.size > 0 and max(data.rank, indices.rank) > 1))
    elif op == "concat" and any(tensor.shape == (0,) for tensor in operands):
        rules.require(LEGACY_EMPTY, all(tensor.rank == 1 for tensor in operands) and args["axis"] in (0, -1))


def after(rules: Rules, op: str, operands: Sequence[TensorType], args: Mapping[str, Any], result: TensorType) -> None:
    if op == "pad" and args["mode"] != "constant":
        rules.require(PAD_NOT_EMPTY, operands[0].size > 0 and result.size > 0)
