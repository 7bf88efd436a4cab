"""What exporters write where a model's code reads a tensor's shape: parameters that nodes compute."""

from math import prod

from opconform.strategies.graphs.builder import Builder, fitting
from opconform.strategies.graphs.nodes import any_node, apply, result_of, stretched
from opconform.strategies.shapes import shape_of_size, small_shape, widened
from opconform.strategies.windows import slice_of


def measured(graph: Builder, x: str, op: str) -> None:
    """Shape inference: it shows only where the shape of a result is folded into a value, or into a later shape."""
    choose, result = graph.choose, result_of(graph, op, x)
    if choose.chance(0.2):
        result = apply(graph, graph.pick_op("transpose", "concat", "slice", "unsqueeze", "pad", "tile"), result)
    if choose.chance(0.3):
        graph.place(any_node(graph, "shape", result), result)
    elif choose.chance(0.3):
        value = graph.operand((), graph.types[result].dtype)
        graph.add_node(graph.pick_op("full", "expand"), [value], {"shape": graph.add_node("shape", [result], {})})
    else:
        graph.add_node("shape", [result], {})


def picked_from_shape(graph: Builder, x: str, op: str) -> None:
    """Compilers keep a shape as a list of symbols, and have a second implementation of each op for those."""
    apply(graph, op, graph.place(any_node(graph, "shape", x), x))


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
        shape = graph.add_node("concat", [graph.constant([1]), shape], {"axis": 0})
    elif op != "reshape" and choose.chance(0.2):
        shape = graph.place(slice_of(graph.shape(shape), [(-1, 9, 0, 1)]), shape)
    graph.add_node(op, [x], {"shape": shape})


def from_extents(graph: Builder, x: str, op: str) -> None:
    """`x.reshape(y.shape[i], -1)` and `x.expand(y.shape[i], n, 1)`. An extent need not keep its place or its tensor."""
    choose, like = graph.choose, graph.types[x]
    model = x
    if choose.chance(0.3):
        model = graph.operand(tuple(choose.shuffled(like.shape)), like.dtype)
    extents = fitting(graph.shape(model))
    axes = choose.some(range(len(extents)), min(choose.pick((1, 2, 1)), len(extents)))
    parts = [_extent(graph, model, axis) for axis in axes]
    if len(parts) == 2 and "mul" in choose.scope.graph_ops and choose.chance(0.25):
        parts = [graph.add_node("mul", parts, {})]
    elif op == "expand" and choose.chance(0.35):
        parts[0] = _expression(graph, parts[0])
    if op == "reshape":
        rest = like.size // fitting(prod(extents[axis] for axis in axes))
        others = list(shape_of_size(choose, rest, choose.pick((1, 1, 2))))
        if choose.chance(0.6):
            others[choose.below(len(others))] = -1
        parts.insert(choose.position(len(parts) + 1), graph.constant(others))
    else:
        parts.append(graph.constant([choose.pick((extent, 1)) for extent in like.shape]))
    graph.add_node(op, [x], {"shape": graph.add_node("concat", parts, {"axis": choose.signed(0, 1)})})


def _extent(graph: Builder, x: str, axis: int) -> str:
    """As a list of one, in any of the ways that exporters take."""
    choose, rank = graph.choose, graph.types[x].rank
    at = choose.signed(axis, rank)
    if choose.scope.optional_parameters and choose.chance(0.25):
        return graph.add_node("shape", [x], {"start": at} | ({} if at == -1 else {"end": at + 1}))
    known = [node.output for node in graph.nodes if (node.op, node.inputs, node.args) == ("shape", (x,), {})]
    shape = known[0] if known else graph.add_node("shape", [x], {})
    match graph.pick_op("select", "gather", "select", "slice"):
        case "gather":
            return graph.add_node("gather", [shape, graph.constant([at])], {"axis": 0})
        case "slice":
            return graph.place(slice_of((rank,), [(at, at + 1 or rank, 0, 1)]), shape)
    extent = graph.add_node("select", [shape], {"dim": 0, "index": at})
    return graph.add_node("unsqueeze", [extent], {"axes": (choose.signed(0, 1),)})


def _expression(graph: Builder, extent: str) -> str:
    """`n + 1`, `n - 1` or `2 * n`, which a compiler keeps as an expression in its symbols."""
    op = graph.pick_op("add", "mul")
    return graph.add_node(op, [extent, graph.constant(graph.choose.pick((1, -1)) if op == "add" else 2)], {})


def cut_to_extent(graph: Builder, x: str, op: str) -> None:
    """`x[:n]`, `x[n:]` and `x.repeat(n, 1)`, where `n` is an extent of another tensor."""
    choose, like = graph.choose, graph.types[x]
    axis, model = choose.below(fitting(like.rank)), graph.operand(tuple(small_shape(choose, 2, 12)), like.dtype)
    extent = _extent(graph, model, choose.below(2))
    if choose.chance(0.3):
        extent = _expression(graph, extent)
    if op == "slice":
        bounds = choose.pick(({"starts": (0,), "ends": extent}, {"starts": extent, "ends": (like.shape[axis],)}))
        graph.add_node(op, [x], bounds | {"axes": (axis,), "steps": (1,)})
    else:
        parts = [extent, graph.constant([1] * (like.rank - 1))] if like.rank > 1 else [extent]
        graph.add_node(op, [x], {"repeats": graph.add_node("concat", choose.shuffled(parts), {"axis": 0})})


def counted_to_extent(graph: Builder, x: str, op: str) -> None:
    """Positions: `arange(x.shape[i])`, from any start and in any step, as indices or as numbers."""
    choose, rank = graph.choose, fitting(graph.types[x].rank)
    axis = choose.below(rank)
    limit = graph.add_node("select", [graph.add_node("shape", [x], {})], {"dim": 0, "index": choose.signed(axis, rank)})
    start, delta = (graph.constant(choose.pick(options)) for options in ((0, 0, 1), (1, 1, 2)))
    positions = graph.add_node("arange", [start, limit, delta], {})
    if op == "gather":
        graph.add_node(op, [x, positions], {"axis": axis})
    else:
        apply(graph, op, positions)


def expanded_as_in_torch(graph: Builder, x: str, op: str) -> None:
    """torch's -1 keeps an extent, so its exporter writes `where(sizes == -1, 1, sizes)` before an expand."""
    choose, shape = graph.choose, graph.shape(x)
    sizes = [-1 if choose.chance(0.4) else extent for extent in stretched(choose, shape)]
    if len(sizes) > len(shape) and choose.chance(0.6):  # A leading extent, such as the batch, is another tensor's.
        batch = _extent(graph, graph.operand((choose.between(1, 3),), graph.types[x].dtype), 0)
        listed = graph.add_node("concat", [batch, graph.constant(sizes[1:])], {"axis": 0})
    else:
        listed = graph.constant(sizes)
    kept = graph.add_node("equal", [listed, graph.constant(-1)], {})
    ones = graph.constant([1] * len(sizes))
    graph.add_node(op, [x], {"shape": graph.add_node("select_v2", [kept, ones, listed], {})})
