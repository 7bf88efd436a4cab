"""A model's inputs: their symbolic extents, and their values at given sizes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import onnx

from opconform.targets.onnx.importing.checks import GIVE_DATA
from opconform.targets.onnx.importing.program import Program
from opconform.targets.onnx.importing.values import Computation, Held, Origin, Type, Unknown, Value
from opconform.targets.onnx.lowering import shape_in


@dataclass(frozen=True)
class Symbol:
    name: str
    leads: bool
    """Whether it is the first extent of an input, as a batch is."""
    in_test_data: int | None


def _extents(info: onnx.ValueInfoProto) -> Iterator[int | str]:
    """An unknown extent that has no name gets that of its input and axis."""
    for axis, extent in enumerate(shape_in(info) or ()):
        if extent is None or extent == "?":
            yield f"{info.name}[{axis}]"
        else:
            yield extent if isinstance(extent, int) else str(extent)


def symbols_of(program: Program) -> list[Symbol]:
    symbols: dict[str, Symbol] = {}
    for info in program.fed:
        extents = list(_extents(info))
        given = program.test_data[info.name].shape if info.name in program.test_data else ()
        for axis, extent in enumerate(extents):
            if isinstance(extent, str):
                symbols.setdefault(
                    extent, Symbol(extent, axis == 0, given[axis] if len(given) == len(extents) else None)
                )
    return list(symbols.values())


def fixed_extents(program: Program) -> list[int]:
    """Those of its inputs, which a symbol may have to equal."""
    return [extent for info in program.fed for extent in _extents(info) if isinstance(extent, int)]


def fed_values(program: Program, sizes: Mapping[str, int]) -> dict[str, Held]:
    return {info.name: _fed(program, info, sizes) for info in program.fed}


def _fed(program: Program, info: onnx.ValueInfoProto, sizes: Mapping[str, int]) -> Held:
    """Test data where it has the shape, and otherwise ones, which suit masks, lengths, scales and token ids alike."""
    element, given = info.type.tensor_type.elem_type, program.test_data.get(info.name)
    stated = Type(element, tuple(sizes[each] if isinstance(each, str) else each for each in _extents(info)))
    has_shape = shape_in(info) is not None
    if given is not None and (Type.of(given) == stated or not has_shape):
        return Value(Type.of(given), Origin.INPUTS, Computation.done([given]))
    if element not in onnx.helper.get_all_tensor_dtypes():
        return Unknown(f"the input {info.name!r} is no tensor")
    if not has_shape:
        return Unknown(f"the input {info.name!r} has no shape; {GIVE_DATA}")
    ones = Computation((), lambda _: [np.ones(stated.shape, stated.dtype)], [stated], Origin.INPUTS)
    return Value(stated, Origin.INPUTS, ones, made_up_input=info.name)
