"""TensorFlow's rules, as its raw ops state and check them. LiteRT's operators follow the same."""

from collections.abc import Mapping, Sequence
from typing import Any

from opconform.cases.dtypes import DType
from opconform.cases.model import TensorType
from opconform.oracles import layout, selection
from opconform.oracles.arange import TOWARDS_LIMIT
from opconform.oracles.blocks import WHOLE_BLOCKS_EMPTY
from opconform.oracles.coordinates import TUPLE_NOT_EMPTY, TUPLE_NOT_NEGATIVE
from opconform.oracles.gather import GATHER_NOT_NEGATIVE, NEGATIVE_UNUSED
from opconform.oracles.masks import CLASS_FROM_FRONT, CLASSES_NOT_SCALAR
from opconform.oracles.rules import Rule, Rules, Stance

STANCES = {
    selection.INDEX_NOT_NEGATIVE: Stance.REFUSE,  # GatherNd counts no index from the end.
    layout.INFERABLE: Stance.UNSPECIFIED,  # The -1 is inferred from the extents that are not 0.
    GATHER_NOT_NEGATIVE: Stance.REFUSE,
    TUPLE_NOT_NEGATIVE: Stance.REFUSE,
    NEGATIVE_UNUSED: Stance.UNSPECIFIED,
    TUPLE_NOT_EMPTY: Stance.UNSPECIFIED,  # GatherNd gives the whole tensor for it.
    WHOLE_BLOCKS_EMPTY: Stance.REFUSE,
    CLASSES_NOT_SCALAR: Stance.VALID,
    CLASS_FROM_FRONT: Stance.UNSPECIFIED,  # OneHot gives only off values for it.
    TOWARDS_LIMIT: Stance.UNSPECIFIED,  # Range refuses on purpose, and its documents are silent.
}

SIZE_NOT_INFERRED = Rule(
    "size-not-inferred", "one size of -1 stands for the rest of the axis", "tf.raw_ops.SplitV", Stance.UNSPECIFIED
)
INDEX_NOT_16_BITS = Rule(
    "index-not-16-bits",
    "indices are not of 16 bits, which some ops list and others do not",
    "tf.raw_ops.GatherV2, GatherNd and TensorScatterUpdate",
    Stance.UNSPECIFIED,
)
CONCAT_NOT_SCALARS = Rule(
    "concat-not-scalars",
    "scalars have no axis to be joined on, but LiteRT stacks constant ones on purpose",
    "LiteRT, tflite/kernels/concatenation.cc",
    Stance.UNSPECIFIED,
)
REFLECT_NOT_EMPTY = Rule(
    "reflect-not-empty",
    "each padding, even one of 0, is less than its axis's extent, so no axis is empty",
    "tf.raw_ops.MirrorPad",
    Stance.UNSPECIFIED,
)


def before(rules: Rules, op: str, operands: Sequence[TensorType], args: Mapping[str, Any]) -> None:
    if op == "concat" and args["axis"] == 0:
        rules.require(CONCAT_NOT_SCALARS, any(tensor.rank for tensor in operands))
    if op in ("gather", "gather_nd", "scatter_nd"):
        rules.require(INDEX_NOT_16_BITS, operands[1].dtype not in (DType.INT16, DType.UINT16))
    if op == "split":
        rules.require(SIZE_NOT_INFERRED, args["sizes"].count(-1) != 1)


def after(rules: Rules, op: str, operands: Sequence[TensorType], args: Mapping[str, Any], result: TensorType) -> None:
    if op == "pad" and args["mode"] == "reflect":
        rules.require(REFLECT_NOT_EMPTY, operands[0].size > 0)
