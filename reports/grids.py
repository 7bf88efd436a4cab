"""The values of a comparison, laid out as their tensors are."""

import re
from dataclasses import dataclass
from math import prod

from opconform.harness.findings.finding import Comparison

_TYPE = re.compile(r"\w+\[(\d{1,19}(?:,\d{1,19})*)?\]")
_MOST_COLUMNS = 8
_MOST_ROWS = 12


@dataclass(frozen=True)
class Row:
    index: str
    """Of its first column."""
    start: int
    """The flat position of its first value."""
    values: list[tuple[str, bool]]
    """Each with whether it is wrong."""
    blanks: int
    """How many columns come before the first value that was kept."""
    starts_plane: bool


@dataclass(frozen=True)
class Grid:
    title: str
    """The tensor's type, or what happened in place of a result."""
    title_differs: bool
    rows: list[Row]
    note: str


def grids(comparison: Comparison) -> tuple[Grid, Grid]:
    """Expected and actual. Each has its own shape, which may be what is wrong."""
    sides = (comparison.expected, comparison.expected_values), (comparison.actual, comparison.actual_values)
    expected, actual = (_grid(title, values, comparison) for title, values in sides)
    return expected, actual


def _grid(title: str, values: tuple[str, ...], comparison: Comparison) -> Grid:
    start, shape = comparison.start, _shape(title)
    if shape is None or prod(shape) < start + len(values):
        shape = (start + len(values),)
    width = shape[-1] if shape else 1
    rows: list[Row] = []
    for at, value in enumerate(values):
        column = (start + at) % width % _MOST_COLUMNS
        if not rows or not column:
            index = _index(start + at - column, shape)
            starts_plane = bool(rows) and len(shape) > 2 and not any(index[-2:])
            rows.append(Row(str(index).replace(" ", "") if shape else "", start + at, [], column, starts_plane))
        rows[-1].values.append((value, at in comparison.wrong))
    rows = _around_first_wrong(rows)
    count = sum(len(row.values) for row in rows)
    is_part = 0 < count < prod(shape)
    note = f"Elements {rows[0].start:,} to {rows[0].start + count - 1:,} of {prod(shape):,}" if is_part else ""
    return Grid(title, comparison.expected != comparison.actual, rows, note)


def _around_first_wrong(rows: list[Row]) -> list[Row]:
    first_wrong = next((at for at, row in enumerate(rows) if any(wrong for _, wrong in row.values)), 0)
    first = max(min(first_wrong - 2, len(rows) - _MOST_ROWS), 0)
    return rows[first : first + _MOST_ROWS]


def _shape(title: str) -> tuple[int, ...] | None:
    found = _TYPE.fullmatch(title)
    return tuple(int(each) for each in (found[1] or "").split(",") if each) if found else None


def _index(position: int, shape: tuple[int, ...]) -> list[int]:
    index = []
    for extent in reversed(shape):
        position, within = divmod(position, extent)
        index.append(within)
    return index[::-1]
