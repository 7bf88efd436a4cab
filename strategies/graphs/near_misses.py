"""One small edit of a graph. A wrong rewrite is a right one with a condition left out, and each edit breaks one."""

from dataclasses import replace

import numpy as np

from opconform.cases.arguments import Element
from opconform.cases.dtypes import DType
from opconform.cases.fill import Fill
from opconform.cases.model import Tensor
from opconform.cases.ops import OPS
from opconform.strategies.dressing import feedable
from opconform.strategies.graphs.builder import Builder, fitting
from opconform.strategies.graphs.makers import calculated, made_by
from opconform.strategies.graphs.nodes import apply

_KEEPING_SHAPE = ("add", "mul", "cast", "select_v2", "trilu", "transpose", "scatter_elements")


def near_miss(graph: Builder, x: str) -> None:
    """One node reads another tensor in place of `x`, of the same shape."""
    choose = graph.choose
    reads = [(node, slot) for node in graph.nodes for slot, name in enumerate(node.inputs) if name == x]
    node, slot = choose.pick(fitting(reads))
    if len(reads) > 1 and not choose.chance(0.25):
        other = _stranger(graph, x)
    elif x in graph.inputs:
        other = choose.pick((_computed, _computed, _alike))(graph, x)
    else:
        other = choose.pick((_changed, _changed, _alike))(graph, x)
    # After a cast, a parameter that is an element, such as a value to pad with, may not fit.
    fitting(graph.types[other].dtype is graph.types[x].dtype or not OPS[node.op].keys(Element))
    graph.rewire(node, replace(node, inputs=(*node.inputs[:slot], other, *node.inputs[slot + 1 :])))


def with_computed_parameters(graph: Builder, x: str) -> None:
    """The node that makes `x` reads some of its parameters from other nodes."""
    choose, node = graph.choose, next(each for each in graph.nodes if x in each.outputs)
    keys = fitting([key for key in feedable(node.op) if key not in node.references()])
    held = {
        key: calculated(graph, Tensor.of(node.args[key], DType.INT64))
        for key in choose.some(keys, min(choose.between(1, 2), len(keys)))
    }
    graph.rewire(node, replace(node, args={**node.args, **held}))


def _stranger(graph: Builder, x: str) -> str:
    """Two nodes that read one tensor now read two."""
    like, given = graph.types[x], graph.inputs.get(x)
    if given is None:
        return graph.add_input(like.shape, like.dtype, constant=False)
    if isinstance(fill := given.content, Fill):
        other = replace(given, content=replace(fill, seed=fill.seed + len(graph.inputs)))
    else:
        other = Tensor(given.dtype, given.shape, np.flip(given.stored(), 0 if given.rank else None).tobytes())
    return graph.add_input(other, like.dtype, constant=given.constant)


def _alike(graph: Builder, x: str) -> str:
    """Two tensors become one, or a node reads past its neighbour."""
    like = graph.types[x]
    alike = [name for name, each in graph.types.items() if (each.dtype, each.shape) == (like.dtype, like.shape)]
    return graph.choose.pick(fitting([name for name in alike if name != x]))


def _computed(graph: Builder, x: str) -> str:
    """What was an input or a constant is a node's result."""
    given = graph.inputs[x]
    is_plain = isinstance(given.content, Fill) and not given.content.high
    op = graph.choose.pick(graph.choose.scope.graph_ops)
    return made_by(graph, op, given.shape if is_plain else given, given.dtype)


def _changed(graph: Builder, x: str) -> str:
    """A node comes between two neighbours, which a pass may look through."""
    return apply(graph, graph.pick_op(*_KEEPING_SHAPE), x)
