"""Motifs: the patterns of nodes that optimisers rewrite, each beside the near misses where a rewrite is wrong.

Nodes drawn one by one seldom line up like this, and a pass that never fires is never tested.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any

from opconform.cases.dtypes import DType
from opconform.cases.fill import Fill, Pattern
from opconform.cases.model import Shape, Tensor
from opconform.strategies.builder import Builder, fitting
from opconform.strategies.choices import Choices
from opconform.strategies.copying import concat_of
from opconform.strategies.no_ops import near_no_op
from opconform.strategies.recipe import Draft
from opconform.strategies.shapes import narrowed, shape_of_size, widened, with_axis
from opconform.strategies.windows import pad_of, slice_of


def _stretched(choose: Choices, shape: Shape) -> Shape:
    """A larger shape that `shape` broadcasts to."""
    wider = widened(choose, shape)
    return wider if prod(wider) > prod(shape) else (choose.between(2, 3), *wider)


def _usual(graph: Builder, op: str, x: str) -> Draft:
    """Mostly a node as models have it, which is what passes match: in range, forward, and no no-op."""
    choose, shape = graph.choose, graph.shape(x)
    if op == "reshape" and choose.chance(0.7):
        return Draft(op, {"x": shape}, {"shape": shape_of_size(choose, prod(shape), choose.between(1, 4))})
    if not shape or 0 in shape or choose.chance(0.12):
        return graph.draft(op, x)
    if op == "expand":
        return Draft(op, {"x": shape}, {"shape": _stretched(choose, shape)})
    if op == "transpose":
        perm = choose.shuffled(range(len(shape)))
        return Draft(op, {"x": shape}, {"perm": tuple(perm[1:] + perm[:1] if perm == sorted(perm) else perm)})
    if op == "slice":
        axis = shape.index(max(shape)) if choose.chance(0.8) else choose.below(len(shape))
        start, end = min(choose.pick((1, 0, 1, 2)), shape[axis] - 1), shape[axis] - choose.pick((0, 0, 1))
        return slice_of(
            shape, [(start, max(end, start + 1), choose.signed(axis, len(shape)), choose.pick((1, 2, 2, 3)))]
        )
    if op == "pad":
        mode = "constant" if choose.chance(0.8) else choose.pick(choose.scope.pad_modes)
        return pad_of(shape, [(choose.pick((1, 0, 2)), choose.pick((0, 1))) for _ in shape], mode)
    if op == "concat":
        axis = choose.below(len(shape))
        return concat_of(shape, choose.signed(axis, len(shape)), (shape[axis], choose.pick((shape[axis], 1, 2))))
    return graph.draft(op, x)


def _apply(graph: Builder, op: str, x: str) -> str:
    return graph.place(_usual(graph, op, x), x)


def _twice(graph: Builder, x: str, op: str) -> None:
    """Fusion: an op on its own result, with other parameters or the very same."""
    first = _apply(graph, op, x)
    if op in ("transpose", "tile", "pad") and graph.choose.chance(0.5 if op == "transpose" else 0.2):
        graph.add_node(op, [first], graph.nodes[-1].args)
    else:
        _apply(graph, op, first)


def _undone(graph: Builder, x: str, op: str) -> None:
    """Cancellation: a second node brings back the shape, which need not bring back the values."""
    choose, shape = graph.choose, graph.shape(x)
    if op == "crop":
        crops = [choose.pick(((0, -1), (-1, 0), (0, 0))) if extent > 1 else (0, 0) for extent in shape]
        y = graph.place(pad_of(shape, crops, "constant"), x)
    else:
        y = _apply(graph, op, x)
    now, args = graph.shape(y), graph.nodes[-1].args
    if op == "reshape":
        graph.add_node(op, [y], {"shape": shape})
    elif op == "transpose":
        graph.add_node(op, [y], {"perm": tuple(args["perm"].index(axis) for axis in range(len(shape)))})
    elif op == "squeeze":
        axes = tuple(choose.some(range(len(shape)), len(args["axes"]))) if choose.chance(0.7) else args["axes"]
        graph.add_node("unsqueeze", [y], {"axes": axes})
    elif op == "unsqueeze":
        units = [axis for axis, extent in enumerate(now) if extent == 1]
        graph.add_node("squeeze", [y], {"axes": tuple(choose.some(units, len(args["axes"])))})
    else:
        gaps = [wanted - extent for wanted, extent in zip(shape, now, strict=True)]
        heads = [choose.between(min(gap, 0), max(gap, 0)) for gap in gaps]
        if max(gaps, default=0) <= 0 and choose.chance(0.8):
            windows = [(-head, shape[axis] - head, axis, 1) for axis, head in enumerate(heads) if gaps[axis]]
            graph.place(slice_of(now, fitting(windows)), y)
        else:
            graph.place(pad_of(now, [(head, gap - head) for head, gap in zip(heads, gaps, strict=True)], "constant"), y)


def _after_transposes(graph: Builder, x: str, op: str) -> None:
    """Sinking: every data input of a node is transposed, by one perm or by several."""
    choose, first = graph.choose, _apply(graph, "transpose", x)
    usual = graph.nodes[-1].args["perm"]

    def transposed(given: Shape | Tensor, dtype: DType) -> str:
        if isinstance(given, Tensor) or len(given) != len(usual):
            return graph.operand(given, dtype)
        perm = usual if choose.chance(0.4) else tuple(choose.shuffled(usual))
        source = graph.operand(tuple(given[perm.index(axis)] for axis in range(len(perm))), dtype)
        return graph.add_node("transpose", [source], {"perm": perm})

    graph.place(_usual(graph, op, first), first, transposed)


def _rejoined(graph: Builder, x: str, op: str) -> None:
    """A tensor is cut into pieces, which are joined again in any order."""
    choose, shape = graph.choose, fitting(graph.shape(x))
    axis = shape.index(max(shape))
    cuts = sorted({0, shape[axis], *(choose.between(1, max(shape[axis] - 1, 1)) for _ in range(2))})
    pieces = [graph.place(slice_of(shape, [(start, end, axis, 1)]), x) for start, end in pairwise(cuts)]
    graph.add_node(op, choose.shuffled(pieces), {"axis": choose.signed(axis, len(shape))})


def _taken_from_concat(graph: Builder, x: str, op: str) -> None:
    """Forwarding: a node reads part of a concat along its axis. The operands are narrow, and some are empty."""
    choose, shape, dtype = graph.choose, graph.shape(x)[1:], graph.types[x].dtype
    axis = choose.below(len(shape) + 1)
    widths = [1] * choose.between(2, 4)
    for at in range(len(widths) - 1):
        if choose.zero(0.4):
            widths[at : at + 2] = choose.shuffled((0, widths[at] + widths[at + 1]))
        elif choose.chance(0.2):
            widths[at] += 1
    parts = [graph.operand(with_axis(shape, axis, width), dtype) for width in widths]
    joined = graph.add_node("concat", parts, {"axis": choose.signed(axis, len(shape) + 1)})
    start = choose.below(sum(widths))
    if op == "select":
        graph.add_node(op, [joined], {"dim": axis, "index": choose.signed(start, sum(widths))})
    else:
        graph.place(slice_of(graph.shape(joined), [(start, choose.between(start + 1, sum(widths)), axis, 1)]), joined)


def _twins(graph: Builder, x: str, op: str) -> None:
    """Common subexpressions: two nodes that are the same, or differ only in one parameter or in operand order."""
    choose, _ = graph.choose, _apply(graph, op, x)
    operands, args = list(graph.nodes[-1].inputs), dict(graph.nodes[-1].args)
    if choose.chance(0.85):
        if len(operands) > 1:
            operands[-2:] = operands[-1], operands[-2]
        else:
            other = _usual(graph, op, x).args
            key = choose.pick(fitting([key for key in args if other[key] != args[key]]))
            args[key] = Tensor.of(other[key], graph.types[x].dtype).numbers().item() if key == "value" else other[key]
    graph.add_node(op, operands, args)


def _alike_constants(graph: Builder, x: str, op: str) -> None:
    """Pooling: two constants have the same bytes, and differ in shape."""
    choose, like = graph.choose, graph.types[x]
    for _ in range(2):
        shape = shape_of_size(choose, like.size, choose.between(1, 3))
        _apply(graph, op, graph.add_input(Tensor(like.dtype, shape), like.dtype, constant=True))


def _folded(graph: Builder, x: str, op: str) -> None:
    """Folding: an op on a constant with awkward values, whose result meets a fed tensor."""
    choose, like = graph.choose, graph.types[x]
    fitting(not any(node.op == "add" for node in graph.nodes))
    graph.special = True
    awkward = Tensor(like.dtype, like.shape, Fill(Pattern.SPECIALS, choose.below(24)))
    folded = _apply(graph, op, graph.add_input(awkward, like.dtype, constant=True))
    meeting = _usual(graph, choose.pick(("concat", "select_v2")), folded)
    graph.place(meeting, folded, lambda given, dtype: graph.add_input(given, dtype, constant=False))


def _after_slice(graph: Builder, x: str, op: str) -> None:
    """Views: a node reads what a runtime may keep as no more than an offset and strides."""
    _apply(graph, op, _apply(graph, "slice", x))


def _after_expand(graph: Builder, x: str, op: str) -> None:
    """Views with a stride of 0, which a node that broadcasts could also do without."""
    wide = _apply(graph, "expand", x)
    if op in ("add", "select_v2") and graph.choose.chance(0.6):
        draft = _usual(graph, op, x)
        graph.add_node(
            op, [*(graph.operand(given, graph.types[x].dtype) for given in [*draft.inputs.values()][:-1]), wide], {}
        )
    else:
        _apply(graph, op, wide)


def _only_broadcasts(graph: Builder, x: str, op: str) -> None:
    """Identities: adding zeros, or choosing between a tensor and itself, changes nothing but perhaps the shape."""
    choose = graph.choose
    shape = _stretched(choose, graph.shape(x)) if choose.chance(0.8) else narrowed(choose, graph.shape(x))
    if op == "add":
        zeros = graph.add_input(Tensor(graph.types[x].dtype, shape, Fill(Pattern.SCATTER)), graph.dtype, constant=True)
        graph.add_node(op, choose.shuffled([x, zeros]), {})
    else:
        graph.add_node(op, [graph.operand(Tensor(DType.BOOL, shape), graph.dtype), x, x], {})


def _between(graph: Builder, x: str, op: str) -> None:
    """Elimination: a node that changes nothing, or next to nothing, where no input or output holds it in place."""
    choose = graph.choose
    inner = _apply(graph, choose.pick(("unsqueeze", "select_v2", "unsqueeze", "concat")), x)
    kept = graph.place(near_no_op(choose, op, fitting(graph.shape(inner))), inner)
    _apply(graph, choose.pick(("select_v2", "concat", "tile", "transpose")), kept)


def _after_scalar(graph: Builder, x: str, op: str) -> None:
    """Rank 0, which many back ends lack and so rewrite: one element is picked out and used."""
    while graph.shape(x):
        x = _apply(graph, "select", x)
    _apply(graph, op, x)


def _live_under_view(graph: Builder, x: str, op: str) -> None:
    """Buffer reuse: an elementwise node could write over a view, but the tensor under it is read again."""
    choose, dtype = graph.choose, graph.types[x].dtype
    view = _apply(graph, op, x)
    other = graph.operand(narrowed(choose, graph.shape(view)), dtype)
    graph.add_node("add", [view, other] if choose.chance(0.7) else [other, view], {})
    _apply(graph, choose.pick(("reshape", "tile", "transpose", "add")), x)


def _measured(graph: Builder, x: str, op: str) -> None:
    """Shape inference: it shows only where the shape of a result is folded into a value."""
    graph.add_node("shape", [_apply(graph, op, x)], {})


def shaped_like(graph: Builder, x: str, op: str) -> None:
    """Reshapes, expands or fills to the shape of some tensor, perhaps with that shape edited on the way."""
    choose, like = graph.choose, graph.types[x]
    if op != "reshape":
        model = graph.operand(widened(choose, like.shape), like.dtype)
    elif choose.chance(0.6):
        model = graph.operand(shape_of_size(choose, like.size, max(like.rank + choose.pick((0, 0, 1)), 1)), like.dtype)
    else:
        model = choose.pick([name for name, each in graph.types.items() if each.size == like.size])
    shape = graph.add_node("shape", [model], {})
    if choose.chance(0.2):
        shape = graph.add_node("concat", [_number(graph, 1), shape], {"axis": 0})
    elif op != "reshape" and choose.chance(0.2):
        shape = graph.place(slice_of(graph.shape(shape), [(-1, 9, 0, 1)]), shape)
    graph.add_node(op, [x], {"shape": shape})


def _from_one_extent(graph: Builder, x: str, op: str) -> None:
    """What exporters write for `x.reshape(x.shape[i], -1)`: an extent is picked out and built into a new shape."""
    choose, rank = graph.choose, fitting(graph.types[x].rank)
    index = choose.signed(choose.below(rank), rank)
    extent = graph.add_node("select", [graph.add_node("shape", [x], {})], {"dim": 0, "index": index})
    listed = graph.add_node("unsqueeze", [extent], {"axes": (choose.signed(0, 1),)})
    shape = graph.add_node("concat", choose.shuffled([listed, _number(graph, -1)]), {"axis": 0})
    graph.add_node(op, [x], {"shape": shape})


def _number(graph: Builder, value: int) -> str:
    return graph.add_input(Tensor.of([value], DType.INT64), DType.INT64, constant=True)


@dataclass(frozen=True)
class Motif:
    build: Callable[[Builder, str, str], None]
    op: str
    ranks: tuple[int, ...] = (1, 2, 3, 2, 4)
    """Of the input, where a graph starts with this motif."""
    empty: float = 0.04
    """How often that input is empty."""

    def __call__(self, graph: Builder, source: str) -> None:
        self.build(graph, source, self.op)


def _each(build: Callable[[Builder, str, str], None], ops: str, **start: Any) -> list[Motif]:
    return [Motif(build, op, **start) for op in ops.split()]


_PERMUTABLE = (3, 4, 4)  # Below rank 3, every perm is its own inverse.

MOTIFS = (
    *_each(_twice, "slice slice slice pad pad pad concat concat tile expand select"),
    *_each(_twice, "transpose transpose transpose", ranks=_PERMUTABLE),
    *_each(_twice, "reshape reshape reshape", ranks=(2, 3, 4), empty=0.6),  # A 0 in a shape has two meanings.
    *_each(_undone, "pad pad crop crop crop slice squeeze squeeze unsqueeze concat tile reshape"),
    *_each(_undone, "transpose", ranks=_PERMUTABLE),
    *_each(_after_transposes, "pad pad concat concat select select slice add tile gather_elements", ranks=_PERMUTABLE),
    *_each(_rejoined, "concat concat"),
    *_each(_taken_from_concat, "select select slice"),
    *_each(_twins, "select slice pad concat concat select_v2"),
    *_each(_alike_constants, "concat select_v2"),
    *_each(_folded, "reshape transpose slice"),
    *_each(_after_slice, "select select reshape"),
    *_each(_after_expand, "reshape add select_v2"),
    *_each(_only_broadcasts, "add select_v2"),
    *_each(_between, "expand tile reshape transpose pad slice concat"),
    *_each(_after_scalar, "add full", ranks=(1, 1, 2)),
    *_each(_live_under_view, "reshape unsqueeze"),
    *_each(_measured, "slice slice slice pad"),
    *_each(shaped_like, "reshape reshape expand"),
    *_each(_from_one_extent, "reshape"),
)
"""Drawn evenly, so an op that is listed twice comes twice as often."""
