"""The name and signature of each op."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from opconform.cases.dtypes import Word

T = TypeVar("T")

PAD_MODES = ("constant", "edge", "reflect", "wrap")


class Param(Word):
    INT = "an integer"
    INTS = "a list of integers"
    MODE = "a padding mode"
    SCALAR = "a scalar of the input's dtype"


@dataclass(frozen=True)
class Signature:
    inputs: tuple[str, ...]
    params: Mapping[str, Param] = field(default_factory=dict)
    variadic: bool = False
    """The one input is a list of tensors."""


_INT, _INTS = Param.INT, Param.INTS

TENSOR_OPS = {
    "select": Signature(("x",), {"dim": _INT, "index": _INT}),
    "select_v2": Signature(("condition", "x", "y")),
    "gather_elements": Signature(("data", "indices"), {"axis": _INT}),
    "reshape": Signature(("x",), {"shape": _INTS}),
    "transpose": Signature(("x",), {"perm": _INTS}),
    "squeeze": Signature(("x",), {"axes": _INTS}),
    "unsqueeze": Signature(("x",), {"axes": _INTS}),
    "expand": Signature(("x",), {"shape": _INTS}),
    "tile": Signature(("x",), {"repeats": _INTS}),
    "concat": Signature(("tensors",), {"axis": _INT}, variadic=True),
    "slice": Signature(("x",), {"starts": _INTS, "ends": _INTS, "axes": _INTS, "steps": _INTS}),
    "pad": Signature(("x",), {"before": _INTS, "after": _INTS, "mode": Param.MODE, "value": Param.SCALAR}),
}

GRAPH_ONLY_OPS = {
    "add": Signature(("x", "y")),
    "full": Signature(("value",), {"shape": _INTS}),
    "shape": Signature(("x",)),
}

# TOSA's. A shape value is a rank-1 int64 tensor.
SHAPE_OPS = {
    "const_shape": Signature((), {"values": _INTS}),
    **{
        f"{name}_shape": Signature(("a", "b"))
        for name in ("add", "sub", "mul", "div_floor", "div_ceil", "mod", "min", "max")
    },
    **{f"{name}_shape": Signature(("a",)) for name in ("exp2", "log2_ceil", "log2_floor")},
    "concat_shape": Signature(("shapes",), variadic=True),
    "slice_shape": Signature(("a",), {"start": _INT, "size": _INT}),
    "assert_equal_shape": Signature(("a", "b"), {"allow_broadcast": _INT}),
    "dim": Signature(("x",), {"axis": _INT}),
}

OPS = TENSOR_OPS | GRAPH_ONLY_OPS | SHAPE_OPS

GRAPH = "graph"
"""Stands for the multi-op properties wherever an op is named."""

SEARCHABLE = (*TENSOR_OPS, GRAPH, *SHAPE_OPS)
"""What `--op` takes."""


def data_inputs(op: str, inputs: tuple[T, ...]) -> tuple[T, ...]:
    """The inputs whose elements move to the output, as against a condition or indices."""
    if op == "select_v2":
        return inputs[1:]
    return inputs[:1] if op == "gather_elements" else inputs
