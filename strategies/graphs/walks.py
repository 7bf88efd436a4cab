"""Any op after any other, each as likely as the next: for the pairs and triples that no motif foresees."""

from collections.abc import Sequence
from functools import partial

from opconform.strategies.graphs.builder import Builder, fitting
from opconform.strategies.graphs.makers import made_by
from opconform.strategies.graphs.nodes import apply, usual_node
from opconform.strategies.recipes import RECIPES
from opconform.strategies.shapes import with_axis

_ATTEMPTS_PER_NODE = 4
_REWRITTEN_SHARE = 0.4
_PICKY = ("squeeze", "depth_to_space", "space_to_depth", "one_hot", "gather_nd", "scatter_nd")
"""These read few tensors as they come, so a walk seldom meets them unless it starts there."""
_REWRITTEN = (
    *("reshape", "transpose", "slice", "concat", "pad", "expand", "gather", "select_v2"),
    *("add", "mul", "cast", "reduce_sum", "matmul", "mul", "reduce_sum"),
)
"""The ops that optimisers have the most rules for."""


def walk(graph: Builder, x: str) -> None:
    """A chain over all ops, or over those that passes rewrite. Half begin with a node and its operands' makers."""
    choose, length = graph.choose, graph.choose.pick((3, 4, 5, 5))
    ops = choose.scope.graph_ops
    first = (*ops, *(op for op in _PICKY * 3 if op in ops))
    if choose.chance(_REWRITTEN_SHARE):
        first = ops = tuple(op for op in _REWRITTEN if op in ops) or ops
    if choose.chance(0.5):
        graph.attempt(partial(after_makers, op=choose.pick(first), makers=ops), x)
    for _ in range(_ATTEMPTS_PER_NODE * length):
        if len(graph.nodes) < length:
            source = choose.pick(graph.nodes[-1].outputs) if graph.nodes else x
            graph.attempt(partial(_step, op=choose.pick(ops)), source)


def _step(graph: Builder, x: str, op: str) -> None:
    if op == "nonzero":  # Its recipe brings a tensor of its own.
        graph.add_node(op, [x], {})
    else:
        apply(graph, op, x)


def after_makers(graph: Builder, x: str, op: str, makers: Sequence[str] = ()) -> None:
    """Each operand is the result of a node. Often they are all of one op, which a pass would move to the result."""
    choose, like, makers = graph.choose, graph.types[x], makers or graph.choose.scope.graph_ops
    if op == "squeeze":
        draft = RECIPES[op].using(choose, with_axis(like.shape, choose.below(like.rank + 1), 1))
    elif op in _PICKY or op in ("arange", "nonzero"):
        draft = RECIPES[op].using(choose, like.shape)
    else:
        draft = usual_node(graph, op, x)
    draft, maker, are_alike = fitting(draft), choose.pick(makers), choose.chance(0.6)
    operands = []
    for given in draft.inputs.values():
        operands.append(made_by(graph, maker, given, like.dtype))
        maker = maker if are_alike else choose.pick(makers)
    graph.add_draft(draft, operands, like.dtype)
