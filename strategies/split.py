"""The recipe for split."""

from collections.abc import Iterator
from itertools import pairwise, product

from opconform.cases.model import Shape
from opconform.strategies.choices import Choices
from opconform.strategies.recipe import Draft, Recipe, break_axis
from opconform.strategies.shapes import VECTOR_EDGES, factors, long_axis, with_extent


def _using(choose: Choices, shape: Shape) -> Draft | None:
    if not shape:
        return None
    axis = long_axis(choose, shape, choose.position(len(shape)))
    return Draft("split", {"x": shape}, {"sizes": _sizes(choose, shape[axis]), "axis": choose.signed(axis, len(shape))})


def _sizes(choose: Choices, extent: int) -> Shape:
    """Equal parts, perhaps but for a shorter last one, which have forms of their own; or any parts, some empty."""
    counts = [count for count in (*factors(extent), extent) if 1 < count <= 33]
    if counts and choose.chance(0.35):
        count = choose.pick(counts)
        return (extent // count,) * count
    if extent > 2 and choose.chance(0.25):
        size = -(-extent // choose.between(2, min(extent, 8)))
        return tuple(min(size, extent - start) for start in range(0, extent, size))
    many = choose.pick(VECTOR_EDGES[:12]) * 2 if extent > 32 else 7  # Kernels keep a table of so many results.
    cuts = [choose.below(extent + 1) for _ in range(choose.pick((1, 0, 1, 2, 3, 7, many)))]
    edges = [0, *cuts, extent]
    edges = sorted(edges if not extent or choose.zero(0.25) else set(edges))
    return tuple(last - first for first, last in pairwise(edges))


def _making(choose: Choices, shape: Shape) -> Draft | None:
    if not shape:
        return None
    axis = choose.position(len(shape))
    sizes = (shape[axis], choose.pick((1, 2, shape[axis])))
    return Draft("split", {"x": with_extent(shape, axis, sum(sizes))}, {"sizes": sizes, "axis": axis})


def _break_sum(choose: Choices, draft: Draft) -> Draft:
    *others, last = draft.args["sizes"]
    return draft.with_args(sizes=(*others, last + choose.pick((1, -1, 2**32) if last else (1, 2**32))))


def _break_sign(choose: Choices, draft: Draft) -> Draft:
    """The sizes still add up."""
    *others, last = draft.args["sizes"]
    return draft.with_args(sizes=(*others, last + 2, -2))


def _sweep() -> Iterator[Draft]:
    for count in (1, 2, 3):
        for sizes in product((1, 2, 0), repeat=count):
            extent = sum(sizes)
            for shape, axis in (((extent,), 0), ((2, extent), 1), ((extent, 2), 0), ((0, extent), 1)):
                yield Draft("split", {"x": shape}, {"sizes": sizes, "axis": axis})


RECIPES = {"split": Recipe(_using, _making, (_break_sum, _break_sign, break_axis("axis")), _sweep)}
