"""Any op after any other, each as likely as the next: for the pairs and triples that no motif foresees."""

from functools import partial

from opconform.cases.dtypes import DType
from opconform.cases.model import Shape, Tensor
from opconform.strategies.graphs.builder import Builder, fitting
from opconform.strategies.graphs.nodes import apply, calculated, made, usual_cast_type, usual_node
from opconform.strategies.recipes import RECIPES
from opconform.strategies.shapes import narrowed, with_axis

_ATTEMPTS_PER_NODE = 4


def walk(graph: Builder, x: str) -> None:
    """A chain. Half begin with a node and the makers of its operands, since some ops read few tensors as they come."""
    choose, length = graph.choose, graph.choose.pick((3, 4, 5, 5))
    if choose.chance(0.5):
        graph.attempt(partial(after_makers, op=choose.pick(choose.scope.graph_ops)), x)
    for _ in range(_ATTEMPTS_PER_NODE * length):
        if len(graph.nodes) < length:
            graph.attempt(_step, choose.pick(graph.nodes[-1].outputs) if graph.nodes else x)


def _step(graph: Builder, x: str) -> None:
    op = graph.choose.pick(graph.choose.scope.graph_ops)
    if op == "nonzero":  # Its recipe brings a tensor of its own.
        graph.add_node(op, [x], {})
    else:
        apply(graph, op, x)


def after_makers(graph: Builder, x: str, op: str) -> None:
    """Each operand is the result of a node. Often they are all of one op, which a pass would move to the result."""
    choose, like = graph.choose, graph.types[x]
    if op == "squeeze":
        draft = RECIPES[op].using(choose, with_axis(like.shape, choose.below(like.rank + 1), 1))
    elif op == "concat" or op not in RECIPES:
        draft = usual_node(graph, op, x)
    else:
        draft = RECIPES[op].using(choose, like.shape)
    draft, maker, are_alike = fitting(draft), choose.pick(choose.scope.graph_ops), choose.chance(0.6)
    operands = []
    for given in draft.inputs.values():
        operands.append(_made_by(graph, maker, given, like.dtype))
        maker = maker if are_alike else choose.pick(choose.scope.graph_ops)
    graph.add_draft(draft, operands, like.dtype)


def _made_by(graph: Builder, op: str, given: Shape | Tensor, dtype: DType) -> str:
    """Where the op cannot give that shape, or those elements, the nearest thing."""
    choose = graph.choose
    if isinstance(given, Tensor):
        steers = given.dtype in (DType.INT64, DType.INT32, DType.BOOL)
        return calculated(graph, given) if steers and choose.chance(0.4) else made(graph, given, dtype)
    if op == "cast":
        source = graph.small(given, usual_cast_type(choose), 0, 1 if choose.chance(0.3) else 5)
        return graph.add_node(op, [graph.operand(source, dtype)], {"to": dtype.value})
    if op in ("add", "mul"):
        operands = [graph.operand(given, dtype), graph.operand(graph.small(narrowed(choose, given), dtype), dtype)]
        return graph.add_node(op, choose.shuffled(operands), {})
    if op in RECIPES and (draft := RECIPES[op].making(choose, given)):
        graph.add_draft(draft, [graph.operand(each, dtype) for each in draft.inputs.values()], dtype)
        return graph.nodes[-1].output
    return made(graph, given, dtype)
