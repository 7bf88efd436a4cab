"""A series: one model with open extents, called at many sizes. A compiler pays for the model, and hardly for a call."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from math import prod

import numpy as np

from opconform.cases.fill import Fill
from opconform.cases.model import Case, Extents, Tensor
from opconform.cases.traits import structure
from opconform.strategies.choices import Choices
from opconform.strategies.sequences import is_small_and_valid

_LENGTH = 40
_LEAST_LENGTH = 8
_MOST_MODELS = 6
"""How many cases are tried as the first call. Those of some ops, such as reshape, mostly fit one size alone."""
_MISSES = 12
_MOST_OPEN = 4
"""Extents of one input. A compiler can take seconds over more, so those are left to single cases."""

_Place = tuple[int, int]
"""An axis, counted from the last, and its extent. Inputs that have the same there keep the same."""


def series_from(choose: Choices, pool: Iterable[Case]) -> list[Case]:
    """Sequences of two calls, which all have the same first one. Empty if none of the pool takes enough sizes."""
    for case in islice((each for each in pool if _is_suited(each) and is_small_and_valid(choose, each)), _MOST_MODELS):
        first = replace(case, presentation=replace(case.presentation, extents=Extents.DYNAMIC))
        calls = list(islice(_at_many_sizes(choose, first), _LENGTH))
        if len(calls) >= _LEAST_LENGTH:
            return [replace(call, earlier_calls=(first,)) for call in calls]
    return []


def _is_suited(case: Case) -> bool:
    most_open = max((sum(extent > 1 for extent in each.shape) for each in _resizable(case).values()), default=0)
    return most_open <= _MOST_OPEN and prod(extent + 2 for _, extent in _places(case)) > _LENGTH


def _resizable(case: Case) -> dict[str, Tensor]:
    fixed = case.parameter_names() | case.number_names()
    return {name: tensor for name, tensor in case.fed().items() if name not in fixed}


def _places(case: Case) -> list[_Place]:
    """Extents of 0 and 1 stay, since exporters take those of their example for fixed."""
    shapes = (tensor.shape[::-1] for tensor in _resizable(case).values())
    return sorted({(back, extent) for shape in shapes for back, extent in enumerate(shape) if extent > 1})


def _at_many_sizes(choose: Choices, first: Case) -> Iterator[Case]:
    places, tensors = _places(first), _resizable(first)
    seen, misses = {structure(first)}, 0
    yield first  # Where there is no model for it, this is the case that says so.
    while misses < _MISSES:
        moved = choose.some(places, choose.between(1, len(places)))
        extents = {place: _other_extent(choose, place[1]) for place in moved}
        resized = {name: _resized(tensor, extents) for name, tensor in tensors.items()}
        call = replace(first, inputs={**first.inputs, **resized})
        if (key := structure(call)) not in seen and is_small_and_valid(choose, call):
            misses = 0
            yield call
        else:
            misses += 1
        seen.add(key)


def _other_extent(choose: Choices, extent: int) -> int:
    """At most one more, since a runtime that plans its memory ahead needs a bound."""
    if choose.chance(0.08):
        return 0
    return choose.pick((1, extent - 1, extent + 1, choose.between(1, extent + 1)))


def _resized(tensor: Tensor, extents: Mapping[_Place, int]) -> Tensor:
    shape = tuple(extents.get(place, place[1]) for place in enumerate(tensor.shape[::-1]))[::-1]
    content = tensor.content if isinstance(tensor.content, Fill) else np.resize(tensor.stored(), shape).tobytes()
    return replace(tensor, shape=shape, content=content)
