"""The sizes at which a model is checked: those that the user gave, and boundary sizes for its other symbols."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, product
from math import prod

from opconform.cases.errors import InputError
from opconform.targets.onnx.importing.inputs import Symbol

MOST_COMBINATIONS = 100
_LARGEST = 2**40
_BOUNDARIES = (0, 1)
_SMALL = (2, 3, 5, 7)
_ROOMY = (32, 224)
"""For models that shrink their input, or that were made for one size of image."""
_MOST_ONE_BY_ONE = 4
_MOST_ORDINARY = 12

Sizes = Mapping[str, int]


def spelled(sizes: Sizes) -> str:
    return " ".join(f"{name}={size}" for name, size in sizes.items())


def given_sizes(typed: Sequence[str], symbols: Sequence[Symbol]) -> list[Sizes]:
    """Every combination of what `--dim` lists."""
    listed: dict[str, dict[int, None]] = {}
    for text in typed:
        name, _, numbers = text.rpartition("=")
        if not name.strip() or not re.fullmatch(r"\s*\d{1,13}(\s*,\s*\d{1,13})*[\s,]*", numbers, re.ASCII):
            raise InputError(f"--dim {text!r}: give a name and whole numbers, as in batch=0,1; {_choices(symbols)}")
        sizes = list(map(int, re.findall(r"\d+", numbers)))
        if max(sizes) > _LARGEST:
            raise InputError(f"--dim {text!r}: a size is past the limit of 2^40")
        listed.setdefault(_meant(name.strip(), symbols), {}).update(dict.fromkeys(sizes))
    if (count := prod(map(len, listed.values()))) > MOST_COMBINATIONS:
        raise InputError(f"--dim: {count:,} combinations of sizes are past the limit of {MOST_COMBINATIONS}")
    return [dict(zip(listed, sizes, strict=True)) for sizes in product(*listed.values())]


def _meant(name: str, symbols: Sequence[Symbol]) -> str:
    exact = [each.name for each in symbols if each.name == name]
    alike = exact or [each.name for each in symbols if each.name.strip().lower() == name.lower()]
    if len(alike) != 1:
        advice = "; give each symbol a --dim of its own" if "=" in name else ""
        raise InputError(f"--dim: unknown extent {name!r}: {_choices(symbols)}{advice}")
    return alike[0]


def _choices(symbols: Sequence[Symbol]) -> str:
    if not symbols:
        return "the model's inputs have no symbolic extent"
    return f"the model's symbolic extents are {', '.join(repr(each.name) for each in symbols)}"


def ordinary_sizes(symbols: Sequence[Symbol], given: Sizes, fixed: Sequence[int]) -> Iterator[Sizes]:
    """Sizes for the other symbols, to try in turn until the model is valid. `fixed` has its inputs' own extents."""
    free = [each for each in symbols if each.name not in given]
    choices: list[Sequence[int | None]] = [
        [each.in_test_data for each in free],
        [size for _, size in zip(free, cycle(_SMALL), strict=False)],
        [_SMALL[0]] * len(free),
        *([_SMALL[0] if each.leads else size for each in free] for size in _ROOMY),
        *([size] * len(free) for size in (*given.values(), 1, *fixed)),
    ]
    for sizes in list(dict.fromkeys(map(tuple, choices)))[:_MOST_ORDINARY]:
        chosen = {each.name: size for each, size in zip(free, sizes, strict=True) if size is not None}
        if len(chosen) == len(free):
            yield {each.name: {**chosen, **given}[each.name] for each in symbols}


def boundary_sizes(symbols: Sequence[Symbol], given: Sizes, ordinary: Sizes) -> Iterator[Sizes]:
    """Each of the other symbols at a boundary, and then all of them. Many go in two groups."""
    free = [each for each in symbols if each.name not in given]
    groups = [[each] for each in free]
    if len(free) > _MOST_ONE_BY_ONE:
        groups = [[each for each in free if each.leads is leads] for leads in (True, False)]
    for group, size in product([*groups, free], _BOUNDARIES):
        yield {**ordinary, **{each.name: size for each in group}}
