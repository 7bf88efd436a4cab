"""Nodes that change nothing, and nodes that are one step away from that."""

from opconform.cases.model import Shape
from opconform.strategies.choices import Choices
from opconform.strategies.copying import concat_of
from opconform.strategies.recipe import Draft
from opconform.strategies.shapes import with_extent
from opconform.strategies.windows import pad_of, slice_of


def near_no_op(choose: Choices, op: str, shape: Shape) -> Draft:
    """The op's identity on a shape of rank 1 or more, mostly with one axis off by one. It may be invalid."""
    rank, step = len(shape), choose.pick((0, -1, 1, -1, 1))
    units = [axis for axis, extent in enumerate(shape) if extent == 1]
    axis = choose.pick(units) if units and op == "expand" else choose.below(rank)
    extent, order = shape[axis], list(range(rank))
    order[axis], order[(axis + step) % rank] = order[(axis + step) % rank], order[axis]
    match op:
        case "expand":
            same = tuple(choose.pick((each, 1)) for each in shape)
            return Draft(op, {"x": shape}, {"shape": with_extent(same, axis, extent + step)})
        case "tile":
            return Draft(op, {"x": shape}, {"repeats": with_extent((1,) * rank, axis, 1 + step)})
        case "reshape":
            return Draft(op, {"x": shape}, {"shape": tuple(shape[at] for at in order)})
        case "transpose":
            return Draft(op, {"x": shape}, {"perm": tuple(order)})
        case "pad":
            amounts = choose.pick(((step, -step), (step, 0), (0, step)))
            return pad_of(shape, [amounts if at == axis else (0, 0) for at in range(rank)], "constant")
        case "slice":
            windows = ((step, extent, 1), (0, extent + step, 1), (0, extent, 1 + abs(step)), (-1, -extent - 1, -1))
            start, end, stride = choose.pick(windows)
            return slice_of(shape, [(start, end, axis, stride)])
    return concat_of(shape, axis, choose.shuffled((extent, step + 1)) if step else (extent,))
