"""TensorFlow's rules, as its raw ops state and check them. LiteRT's operators follow the same."""

from collections.abc import Mapping, Sequence
from typing import Any

from opconform.cases.model import TensorType
from opconform.oracles import layout, selection
from opconform.oracles.rules import Rule, Rules, Stance

STANCES = {
    selection.INDEX_NOT_NEGATIVE: Stance.REFUSE,  # GatherNd counts no index from the end.
    layout.INFERABLE: Stance.UNSPECIFIED,  # The -1 is inferred from the extents that are not 0.
}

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


def after(rules: Rules, op: str, operands: Sequence[TensorType], args: Mapping[str, Any], result: TensorType) -> None:
    if op == "pad" and args["mode"] == "reflect":
        rules.require(REFLECT_NOT_EMPTY, operands[0].size > 0)
