"""Recipes for gather_nd and scatter_nd."""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np

from opconform.cases.dtypes import INT32_MAX, Array, DType
from opconform.cases.model import Dialect, Shape, Tensor
from opconform.strategies.choices import HIGHEST_RANK, Choices
from opconform.strategies.positions import (
    MOST_LISTED,
    break_index_dtype,
    counts_from_end,
    distinct_rows,
    from_end,
    listable,
    with_bad_index,
    zeros,
)
from opconform.strategies.recipe import Draft, Recipe, break_dtype
from opconform.strategies.scatter import break_updates, repeat_a_target
from opconform.strategies.selection import indexed_shape
from opconform.strategies.shapes import (
    MAX_RANK,
    VECTOR_EDGES,
    all_shapes,
    boundary_shape,
    growth,
    highest_rank,
    shape_of_size,
    small_shape,
)

_MOST_COPIED = 2**23


def _unravelled(places: Array, extents: Shape) -> Array:
    columns = []
    for extent in reversed(extents):
        places, column = np.divmod(places, min(max(extent, 1), INT32_MAX))
        columns.append(column)
    return np.stack(columns[::-1], -1)


def _indices(choose: Choices, places: Array, extents: Shape) -> Tensor:
    """The tuples that name these row-major places. ONNX takes only int64, up to opset 28."""
    tuples = _unravelled(places, extents)
    if counts_from_end(choose, Dialect.TORCH):
        tuples = from_end(choose, tuples, extents)
    is_narrow = choose.scope.dialect is not Dialect.ONNX and choose.chance_of("int32-indices", 0.4)
    return Tensor.of(tuples, DType.INT32 if is_narrow else DType.INT64)


def _tuple_length(choose: Choices, most: int) -> int:
    """Whole slices, single elements, or anything between."""
    return choose.pick((1, most, choose.between(1, most)))


def _listing(choose: Choices, places: int, most: int, rank: int) -> Shape:
    """The axes that list at most `most` tuples: a few, a vector's worth, or about one for each place."""
    rank = min(choose.pick((1, 2, 1, 0, 1, 3, 2)), rank)
    if not places:
        return shape_of_size(choose, 0, max(rank, 1))
    if rank and choose.zero(0.06):
        return shape_of_size(choose, 0, rank)
    if not rank or choose.chance(0.5):
        return tuple(small_shape(choose, rank, most))
    wanted = choose.pick((places, choose.pick(VECTOR_EDGES), max(places - 1, 1), max(places // 2, 1)))
    return shape_of_size(choose, min(wanted, most), rank)


def _gather(choose: Choices, data: Shape, batch: int, length: int, listing: Shape) -> Draft:
    extents, lead = data[batch : batch + length], (*data[:batch], *listing)
    places = distinct_rows(choose, prod(data[:batch]), prod(listing), prod(extents))
    if choose.chance(0.15):  # The same slices again and again.
        places = places[:, np.arange(prod(listing)) // 2 % 2]
    return _gather_draft(data, _indices(choose, places.reshape(lead), extents), batch)


def _gather_draft(data: Shape, indices: Tensor, batch: int) -> Draft:
    return Draft("gather_nd", {"data": data, "indices": indices}, {"batch_dims": batch})


def _gather_using(choose: Choices, data: Shape) -> Draft | None:
    if not 0 < len(data) < HIGHEST_RANK - 4:
        return None
    batch = choose.between(1, len(data) - 1) if len(data) > 1 and choose.chance_of("batched", 0.35) else 0
    if (rows := prod(extent or 1 for extent in data[:batch])) > MOST_LISTED // len(data):
        batch, rows = 0, 1
    length = _tuple_length(choose, len(data) - batch)
    places = prod(data[batch : batch + length])
    most = max(min(places * growth(data), MOST_LISTED // (rows * length)), 1)
    spare_rank = highest_rank(choose) - max(len(data) - length, batch + 1)
    return _gather(choose, data, batch, length, _listing(choose, places, most, max(spare_rank, 0)))


def _gather_making(choose: Choices, shape: Shape) -> Draft | None:
    """The result's axes are those of the batch, those that list the tuples, and those of a slice."""
    listed = choose.below(len(shape) + 1)
    batch = choose.below(listed + 1) if choose.chance_of("batched", 0.35) else 0
    extents = small_shape(choose, choose.pick((1, 2, 1, 3)), min(growth(shape), 24))
    data = (*shape[:batch], *extents, *shape[listed:])
    if max(len(data), listed + 1) > MAX_RANK or listable(shape[:listed], MOST_LISTED // 3) != shape[:listed]:
        return None
    return _gather(choose, data, batch, len(extents), shape[batch:listed])


def _break_index(choose: Choices, draft: Draft) -> Draft | None:
    extents = draft.shape("data")[draft.args.get("batch_dims", 0) :][: draft.shape("indices")[-1]]
    return with_bad_index(choose, draft, extents)


def _break_length(choose: Choices, draft: Draft) -> Draft:
    """Some give the whole tensor for each empty tuple. If that took too much memory, they would be blamed for it."""
    data, listing = draft.shape("data"), draft.shape("indices")[:-1]
    too_long = len(data) - draft.args.get("batch_dims", 0) + 1
    empty = 0 if prod(data) * prod(listing) <= _MOST_COPIED else too_long
    return draft.with_input("indices", zeros((*listing, choose.pick((too_long, too_long, empty)))))


def _break_rank(choose: Choices, draft: Draft) -> Draft:
    return draft.with_input("indices", zeros(())) if choose.chance(0.5) else draft.with_input("data", ())


def _break_batch_dims(choose: Choices, draft: Draft) -> Draft:
    least = min(len(draft.shape("data")), len(draft.shape("indices")))
    return draft.with_args(batch_dims=choose.pick((least, -1, least + 1, 2**32)))


def _break_batch(choose: Choices, draft: Draft) -> Draft:
    """One more batch axis, on which the two differ."""
    ours, theirs = choose.pick(((2, 3), (3, 2), (1, 2), (2, 1), (2, 4)))
    indices = zeros((theirs, *draft.shape("indices")))
    return _gather_draft((ours, *draft.shape("data")), indices, draft.args["batch_dims"] + 1)


def _swept_indices(listing: Shape, extents: Shape) -> Tensor:
    """They count down from the last place."""
    places = (-1 - np.arange(prod(listing))) % max(prod(extents), 1)
    return Tensor.of(_unravelled(places.reshape(listing), extents), DType.INT64)


def _gather_sweep() -> Iterator[Draft]:
    for data, listing in product(all_shapes((1, 2, 3), (2, 1, 0)), ((), (2,), (0,), (1, 3))):
        for batch in range(len(data)):
            for end in range(batch + 1, len(data) + 1):
                if data.count(0) < 2 and (all(data[batch:end]) or listing == (0,)):
                    yield _gather_draft(data, _swept_indices((*data[:batch], *listing), data[batch:end]), batch)


def _scatter_draft(data: Shape, indices: Tensor) -> Draft:
    updates = (*indices.shape[:-1], *data[indices.shape[-1] :])
    return Draft("scatter_nd", {"data": data, "indices": indices, "updates": updates}, {})


def _scatter_using(choose: Choices, data: Shape) -> Draft | None:
    if not 0 < len(data) < HIGHEST_RANK - 4:
        return None
    length = _tuple_length(choose, len(data))
    places = prod(data[:length])
    spare_rank = highest_rank(choose) - max(len(data) - length, 1)
    listing = _listing(choose, places, max(min(places, MOST_LISTED // length), 1), max(spare_rank, 0))
    chosen = distinct_rows(choose, 1, prod(listing), places).reshape(listing)
    return _scatter_draft(data, _indices(choose, chosen, data[:length]))


def _break_scatter_length(choose: Choices, draft: Draft) -> Draft:
    """The updates are those that a kernel without the check would want."""
    indices = _break_length(choose, draft).inputs["indices"]
    assert isinstance(indices, Tensor)
    return _scatter_draft(draft.shape("data"), indices)


def _scatter_sweep() -> Iterator[Draft]:
    for data, listing in product(all_shapes((1, 2, 3), (2, 1, 0)), ((), (1,), (2,), (0,), (1, 2), (2, 2))):
        for length in range(1, len(data) + 1):
            if data.count(0) < 2 and prod(listing) <= prod(data[:length]):
                yield _scatter_draft(data, _swept_indices(listing, data[:length]))


def _data_shape(choose: Choices) -> Shape:
    return boundary_shape(choose, least_rank=1)


RECIPES = {
    "gather_nd": Recipe(
        _gather_using,
        _gather_making,
        (_break_index, _break_index, _break_length, _break_batch, _break_batch_dims, _break_rank, break_index_dtype),
        _gather_sweep,
        _data_shape,
        indexed_shape,
        from_result=0.2,
    ),
    "scatter_nd": Recipe(
        _scatter_using,
        _scatter_using,
        (
            _break_index,
            _break_index,
            break_updates,
            break_updates,
            _break_scatter_length,
            _break_rank,
            break_index_dtype,
            break_dtype,
            repeat_a_target,
        ),
        _scatter_sweep,
        _data_shape,
        indexed_shape,
    ),
}
