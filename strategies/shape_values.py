"""Recipes for TOSA's shape ops. The shape that a builder is given is `(length,)`, except for dim's.

No break aims at a REQUIRE: such a case is unpredictable, so it would never be run.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product

from opconform.cases.dtypes import INT32_MAX, INT32_MIN, INT64_MAX, DType
from opconform.cases.model import Shape, Tensor
from opconform.strategies.choices import Choices
from opconform.strategies.recipe import Draft, Recipe
from opconform.strategies.shapes import all_shapes, boundary_shape

_LENGTHS = (1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 0, 2, 3, 4, 7, 8)
_LONGER = (9, 10, 12, 15, 16, 17, 31, 32, 33, 63, 64, 65)
_SWEPT_LENGTHS = (*range(1, 10), 0, *_LONGER[1:])

Row = tuple[int, ...]
RowMaker = Callable[[Choices, int], Row]
"""Makes one element of each input, such that they and the result lie in [-top-1, top]."""


def _length(choose: Choices) -> Shape:
    return (choose.pick(_LONGER) if choose.chance(0.12) else choose.pick(_LENGTHS),)


def _top(choose: Choices) -> int:
    """The largest element. Mostly what every level can hold, since wider values are unpredictable at level 8K."""
    return INT64_MAX if choose.chance(0.08) else INT32_MAX


def _natural(choose: Choices, top: int) -> int:
    """Mostly like an extent, else beside a power of two or at the top."""
    match choose.below(8):
        case 7:
            return top - choose.below(2)
        case 5 | 6:
            return (1 << choose.below(top.bit_length())) + choose.pick((0, 1, -1))
    return choose.pick((1, 2, 3, 4, 5, 7, 0, 12, 6, 8, 9, 13, 1, 24, 100, 224))


def _integer(choose: Choices, top: int) -> int:
    number = _natural(choose, top)
    return -number - 1 if choose.chance(0.2) else number


def _clamped(number: int, low: int, high: int) -> int:
    return min(max(number, low), high)


def _addends(choose: Choices, top: int) -> Row:
    a = _integer(choose, top)
    return a, _clamped(_integer(choose, top), -top - 1 - a, top - a)


def _subtrahends(choose: Choices, top: int) -> Row:
    a = _integer(choose, top)
    return a, _clamped(_integer(choose, top), a - top, a + top + 1)


def _factors(choose: Choices, top: int) -> Row:
    a = _integer(choose, top)
    room = top // max(abs(a), 1)
    return a, _clamped(_integer(choose, top), -room, room)


def _division(choose: Choices, top: int) -> Row:
    """Often an exact multiple or one off it, where rounding down and up part ways."""
    a, b = _natural(choose, top), max(_natural(choose, top), 1)
    return (_clamped(a // b * b + choose.pick((0, 1, -1)), 0, top) if choose.chance(0.4) else a), b


def _any_two(choose: Choices, top: int) -> Row:
    return _integer(choose, top), _integer(choose, top)


def _exponent(choose: Choices, top: int) -> Row:
    return (choose.position(top.bit_length()),)


def _positive(choose: Choices, top: int) -> Row:
    return (max(_natural(choose, top), 1),)


def _value(elements: Sequence[int]) -> Tensor:
    return Tensor.of(elements, DType.INT64)


def _any_value(choose: Choices, length: int) -> list[int]:
    top = _top(choose)
    return [_integer(choose, top) for _ in range(length)]


def _counting(length: int, first: int = 1) -> Tensor:
    return _value(range(first, first + length))


def _elements(draft: Draft, name: str) -> list[int]:
    given = draft.inputs[name]
    assert isinstance(given, Tensor)
    elements: list[int] = given.stored().tolist()
    return elements


def _of_rows(op: str, names: str, rows: Sequence[Row], **args: int) -> Draft:
    return Draft(op, {name: _value([row[at] for row in rows]) for at, name in enumerate(names)}, args)


def _break_length(choose: Choices, draft: Draft) -> Draft:
    """Shape values do not broadcast, so a length of 1 is as wrong as any other."""
    name = choose.pick("ab")
    elements = _elements(draft, name)
    length = choose.pick([n for n in (len(elements) + 1, len(elements) - 1, 1, 0) if 0 <= n != len(elements)])
    return draft.with_input(name, _value([*elements, 1][:length]))


def _elementwise(op: str, names: str, row: RowMaker, edges: Sequence[Row]) -> Recipe:
    def build(choose: Choices, shape: Shape) -> Draft:
        top = _top(choose)
        return _of_rows(op, names, [row(choose, top) for _ in range(shape[0])])

    def sweep() -> Iterator[Draft]:
        yield from (_of_rows(op, names, edges[at : at + 4]) for at in range(0, len(edges), 4))
        for length in _SWEPT_LENGTHS:
            yield _of_rows(op, names, [(at % 29 + 1, at % 3 + 2)[: len(names)] for at in range(length)])

    return Recipe(build, build, (_break_length,) if len(names) > 1 else (), sweep, _length)


def _const(choose: Choices, shape: Shape) -> Draft:
    return Draft("const_shape", {}, {"values": tuple(_any_value(choose, shape[0]))})


def _const_sweep() -> Iterator[Draft]:
    for values in (*(range(1, length + 1) for length in _SWEPT_LENGTHS), (0, -1, INT32_MAX, INT32_MIN)):
        yield Draft("const_shape", {}, {"values": tuple(values)})


def _concat(parts: Sequence[Tensor]) -> Draft:
    return Draft("concat_shape", {f"s{number}": part for number, part in enumerate(parts)}, {})


def _concat_using(choose: Choices, shape: Shape) -> Draft | None:
    if not shape[0]:
        return None
    lengths = [choose.pick((shape[0], 1, 2, 3)) for _ in range(choose.pick((2, 1, 2, 3, 4)))]
    lengths[choose.position(len(lengths))] = shape[0]
    return _concat([_value(_any_value(choose, length)) for length in lengths])


def _concat_making(choose: Choices, shape: Shape) -> Draft | None:
    if not (length := shape[0]):
        return None
    elements = _any_value(choose, length)
    cuts = range(length) if choose.chance(0.15) else [choose.position(length) for _ in range(choose.between(1, 4))]
    return _concat([_value(elements[start:end]) for start, end in pairwise([*sorted({0, *cuts}), length])])


def _break_concat(choose: Choices, draft: Draft) -> Draft:
    return draft.with_input(choose.pick(list(draft.inputs)), _value(()))


def _concat_sweep() -> Iterator[Draft]:
    for lengths in (*all_shapes((1, 2), (1, 2, 0)), *all_shapes([3], (1, 2)), *((1,) * count for count in _LONGER)):
        yield _concat([_counting(length, 10 * number + 1) for number, length in enumerate(lengths)])


def _slice(a: Tensor, start: int, size: int) -> Draft:
    return Draft("slice_shape", {"a": a}, {"start": start, "size": size})


def _slice_using(choose: Choices, shape: Shape) -> Draft | None:
    if not (length := shape[0]):
        return None
    start = choose.position(length)
    return _slice(_value(_any_value(choose, length)), start, choose.position(length - start) + 1)


def _slice_making(choose: Choices, shape: Shape) -> Draft | None:
    before, after = choose.pick((0, 0, 1, 2)), choose.pick((0, 0, 1, 2))
    return _slice(_value(_any_value(choose, before + shape[0] + after)), before, shape[0]) if shape[0] else None


def _break_slice(choose: Choices, draft: Draft) -> Draft:
    """INT32_MAX is there for a check whose `start + size` wraps around."""
    (length,), start, size = draft.shape("a"), draft.args["start"], draft.args["size"]
    if choose.chance(0.5):
        return draft.with_args(size=choose.pick((length - start + 1, 0, -1)))
    return draft.with_args(start=choose.pick((length - size + 1, -1, length, INT32_MAX, INT32_MIN)))


def _slice_sweep() -> Iterator[Draft]:
    for length in (1, 2, 3):
        windows = product(range(-1, length + 1), range(length + 1))
        yield from (_slice(_counting(length), start, size) for start, size in windows if start + size <= length + 1)
    yield from (_slice(_counting(length), 0, length) for length in _SWEPT_LENGTHS)


def _assertion(choose: Choices, shape: Shape) -> Draft:
    allow_broadcast, top = choose.below(2), _top(choose)
    forms = [((n, n), (1, n), (n, 1)) for n in (_natural(choose, top) for _ in range(shape[0]))]
    rows = [choose.pick(each) if allow_broadcast else each[0] for each in forms]
    return _of_rows("assert_equal_shape", "ab", rows, allow_broadcast=allow_broadcast)


def _break_assertion(choose: Choices, draft: Draft) -> Draft | None:
    rows: list[Row] = list(zip(_elements(draft, "a"), _elements(draft, "b"), strict=True))
    if not rows:
        return None
    clashes = ((2, 3), (4, 2), (0, 2)) + (() if draft.args["allow_broadcast"] else ((1, 2), (2, 1)))
    rows[choose.position(len(rows))] = choose.pick(clashes)
    return _of_rows(draft.op, "ab", rows, **draft.args)


def _assertion_sweep() -> Iterator[Draft]:
    for row, allow_broadcast in product(product((1, 2, 3), repeat=2), (0, 1)):
        yield _of_rows("assert_equal_shape", "ab", [row], allow_broadcast=allow_broadcast)
    for length in _SWEPT_LENGTHS:
        yield _of_rows("assert_equal_shape", "ab", [(n, n) for n in range(1, length + 1)], allow_broadcast=0)


def _dim(choose: Choices, shape: Shape) -> Draft | None:
    axes = [axis for axis, extent in enumerate(shape) if extent]
    return Draft("dim", {"x": shape}, {"axis": axes[choose.position(len(axes))]}) if axes else None


def _break_dim(choose: Choices, draft: Draft) -> Draft:
    rank = len(draft.shape("x"))
    return draft.with_args(axis=choose.pick((rank, -1, -rank, rank + 1, INT32_MAX, INT32_MIN)))


def _dim_sweep() -> Iterator[Draft]:
    extents = (2, 3, 4, 1, 5, 2, 1, 3)
    for rank in range(len(extents) + 1):
        yield from (Draft("dim", {"x": extents[:rank]}, {"axis": axis}) for axis in range(-1, rank + 1))


_SIGNS = tuple(product((2, 0, -3), (3, 0, -2)))
_EXTREMES = ((INT32_MAX, 0), (INT32_MIN, 0), (INT32_MAX, INT32_MIN), (INT32_MAX - 1, INT32_MAX))
_QUOTIENTS = (*product(range(5), (1, 2, 3)), *product((INT32_MAX, INT32_MAX - 1, 1), (1, 2, INT32_MAX)))
_POWERS = tuple((n,) for n in sorted({2**k + step for k in range(1, 32) for step in (-1, 0, 1)}) if n <= INT32_MAX)

_ELEMENTWISE: dict[str, tuple[str, RowMaker, Sequence[Row]]] = {
    "add_shape": ("ab", _addends, (*_SIGNS, *_EXTREMES[:3], (INT32_MAX - 1, 1), (INT32_MIN + 1, -1))),
    "sub_shape": ("ab", _subtrahends, (*_SIGNS, *_EXTREMES[:2], (-1, INT32_MAX), (-1, INT32_MIN))),
    "mul_shape": ("ab", _factors, (*_SIGNS, (INT32_MAX, -1), (INT32_MIN, 1), (46340, 46341), (-(2**16), 2**15))),
    "div_floor_shape": ("ab", _division, _QUOTIENTS),
    "div_ceil_shape": ("ab", _division, _QUOTIENTS),
    "mod_shape": ("ab", _division, _QUOTIENTS),
    "min_shape": ("ab", _any_two, (*_SIGNS, *_EXTREMES)),
    "max_shape": ("ab", _any_two, (*_SIGNS, *_EXTREMES)),
    "exp2_shape": ("a", _exponent, (*((n,) for n in (*range(31), 0)), (31,), (32,), (61,), (62,))),
    "log2_ceil_shape": ("a", _positive, _POWERS),
    "log2_floor_shape": ("a", _positive, _POWERS),
}

RECIPES = {
    "const_shape": Recipe(_const, _const, (), _const_sweep, _length),
    **{op: _elementwise(op, *parts) for op, parts in _ELEMENTWISE.items()},
    "concat_shape": Recipe(_concat_using, _concat_making, (_break_concat,), _concat_sweep, _length, from_result=0.6),
    "slice_shape": Recipe(_slice_using, _slice_making, (_break_slice,), _slice_sweep, _length),
    "assert_equal_shape": Recipe(
        _assertion, _assertion, (_break_assertion, _break_assertion, _break_length), _assertion_sweep, _length
    ),
    "dim": Recipe(
        _dim, lambda choose, shape: None, (_break_dim,), _dim_sweep, lambda choose: boundary_shape(choose, 1)
    ),
}
