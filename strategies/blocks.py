"""Recipes for flatten, depth_to_space and space_to_depth."""

from collections.abc import Iterator
from itertools import product
from math import prod

from opconform.cases.dtypes import INT64_MIN
from opconform.cases.model import Dialect, Shape
from opconform.strategies.choices import Choices
from opconform.strategies.recipe import Draft, Recipe
from opconform.strategies.shapes import (
    all_shapes,
    growth,
    rank_of,
    shape_of_size,
    small_shape,
    with_axis,
    with_extent,
)

_BLOCKS = (2, 3, 2, 4, 2, 3, 5, 8, 2, 4, 7, 16)
_DEPTH, _SPACE = (0, 2, 0, 0), (0, 0, 1, 1)
"""Each extent of an input is a multiple of the block size to this power."""


def _flatten_using(choose: Choices, shape: Shape) -> Draft:
    cut = choose.position(len(shape) + 1)
    return Draft("flatten", {"x": shape}, {"axis": choose.signed(cut, len(shape))})


def _flatten_making(choose: Choices, shape: Shape) -> Draft | None:
    if len(shape) != 2:
        return None
    outer, inner = (shape_of_size(choose, size, max(rank_of(choose) // 2, int(size != 1))) for size in shape)
    return Draft("flatten", {"x": (*outer, *inner)}, {"axis": len(outer)})


def _break_cut(choose: Choices, draft: Draft) -> Draft:
    rank = len(draft.shape("x"))
    return draft.with_args(axis=choose.pick((rank + 1, -rank - 1, rank + 1, -rank - 1, 2**32, INT64_MIN)))


def _flatten_sweep() -> Iterator[Draft]:
    for shape in (*all_shapes((0, 1, 2), (2, 1, 0)), (2, 3, 4), (0, 2, 3), (2, 0, 3), (2, 3, 0), (2, 3, 2, 1, 3)):
        yield from (Draft("flatten", {"x": shape}, {"axis": axis}) for axis in range(-len(shape) - 1, len(shape) + 2))


def _of_rank_4(choose: Choices, shape: Shape) -> Shape:
    """Neighbouring axes are merged, or short ones added."""
    while len(shape) > 4:
        axis = choose.below(len(shape) - 1)
        shape = (*shape[:axis], shape[axis] * shape[axis + 1], *shape[axis + 2 :])
    for extent in small_shape(choose, 4 - len(shape), growth(shape)):
        shape = with_axis(shape, choose.below(len(shape) + 1), extent)
    return shape


def _sizes_dividing(shape: Shape, powers: Shape) -> list[int]:
    return [size for size in _BLOCKS if not any(n % size**power for n, power in zip(shape, powers, strict=True))]


def _image(choose: Choices, shape: Shape, powers: Shape) -> tuple[Shape, int]:
    """A block size, and the shape or, where that holds no whole blocks, one of about as many elements."""
    shape = _of_rank_4(choose, shape)
    if choose.chance_of("same-shape", 0.06 * (choose.scope.dialect is not Dialect.TENSORFLOW)):
        return shape, 1
    if sizes := _sizes_dividing(shape, powers):
        return shape, choose.pick(sizes)
    size = choose.pick(_BLOCKS)
    units = [size**power for power in powers]
    is_small = growth(shape) >= size**2
    counts = [extent if is_small else -(-extent // unit) for extent, unit in zip(shape, units, strict=True)]
    if (excess := prod(counts) * size**2 // max(prod(shape), 6000)) > 1:
        longest = counts.index(max(counts))
        counts[longest] = -(-counts[longest] // excess)
    return tuple(count * unit for count, unit in zip(counts, units, strict=True)), size


def _to_space(choose: Choices, shape: Shape, size: int) -> Draft:
    return Draft("depth_to_space", {"x": shape}, {"blocksize": size, "mode": choose.pick(("dcr", "crd"))})


def _to_depth(shape: Shape, size: int) -> Draft:
    return Draft("space_to_depth", {"x": shape}, {"blocksize": size})


def _to_space_making(choose: Choices, shape: Shape) -> Draft | None:
    if len(shape) != 4 or not (sizes := _sizes_dividing(shape, _SPACE)):
        return None
    (n, c, h, w), size = shape, choose.pick(sizes)
    return _to_space(choose, (n, c * size**2, h // size, w // size), size)


def _to_depth_making(choose: Choices, shape: Shape) -> Draft | None:
    if len(shape) != 4 or not (sizes := _sizes_dividing(shape, _DEPTH)):
        return None
    (n, c, h, w), size = shape, choose.pick(sizes)
    return _to_depth((n, c // size**2, h * size, w * size), size)


def _break_rank(choose: Choices, draft: Draft) -> Draft:
    shape = draft.shape("x")
    return draft.with_input("x", choose.pick((shape[1:], (1, *shape), (*shape, 1), shape[:2], ())))


def _break_size(choose: Choices, draft: Draft) -> Draft:
    """A negative size has the right square, and so has one past 2**32 once it is cut to 32 bits. That of 2**16 is 0."""
    size = draft.args["blocksize"]
    larger = () if 0 in draft.shape("x") else (size + 1, 2**32 + size, 2**16)  # Any size divides an empty axis.
    return draft.with_args(blocksize=choose.pick((0, -size, -1, *larger)))


def _break_depth(choose: Choices, draft: Draft) -> Draft:
    """The channels may still be a multiple of the block size, though not of its square."""
    shape = draft.shape("x")
    return draft.with_input("x", with_extent(shape, 1, shape[1] + choose.pick((1, draft.args["blocksize"]))))


def _break_space(choose: Choices, draft: Draft) -> Draft:
    shape, axis = draft.shape("x"), choose.pick((3, 2))
    return draft.with_input("x", with_extent(shape, axis, shape[axis] + 1))


def _swept_images(powers: Shape) -> Iterator[tuple[Shape, int]]:
    for counts, size in product(all_shapes([4], (1, 2, 0)), (2, 3)):
        if counts.count(0) < 2:
            yield tuple(count * size**power for count, power in zip(counts, powers, strict=True)), size


def _to_space_sweep() -> Iterator[Draft]:
    for (shape, size), mode in product(_swept_images(_DEPTH), ("dcr", "crd")):
        yield Draft("depth_to_space", {"x": shape}, {"blocksize": size, "mode": mode})


RECIPES = {
    "flatten": Recipe(_flatten_using, _flatten_making, (_break_cut,), _flatten_sweep),
    "depth_to_space": Recipe(
        lambda choose, shape: _to_space(choose, *_image(choose, shape, _DEPTH)),
        _to_space_making,
        (_break_depth, _break_size, _break_rank),
        _to_space_sweep,
    ),
    "space_to_depth": Recipe(
        lambda choose, shape: _to_depth(*_image(choose, shape, _SPACE)),
        _to_depth_making,
        (_break_space, _break_size, _break_rank),
        lambda: (_to_depth(shape, size) for shape, size in _swept_images(_SPACE)),
    ),
}
