"""Holds a transformed model to the original."""

from collections.abc import Mapping, Sequence
from typing import Any

import onnx

from opconform.targets.onnx.executors import checker_complaint, execute

Types = Mapping[str, tuple[str, Sequence[int]]]
"""The true dtype and shape of some tensors, by name."""


class BrokenModel(Exception):
    """The transformed model is not one that could take the original's place."""


class WrongType(BrokenModel):
    """It states a type that a tensor does not have."""

    in_shape = False


class WrongShape(WrongType):
    in_shape = True


def outputs_after(original: Any, transformed: Any, feeds: Mapping[str, Any], types: Types) -> list[Any]:
    check_interface(original, transformed)
    check_types(transformed, feeds, types)
    # Where shape inference refuses the original, that is no doing of the transform.
    if complaint := checker_complaint(transformed, full=not checker_complaint(original)):
        raise BrokenModel(f"the transformed model fails the checker: {complaint}")
    wanted = execute(original, feeds)
    try:
        return execute(transformed, feeds, wanted)
    except RuntimeError as error:
        raise BrokenModel(f"after the transform, {error}") from error


def check_interface(original: Any, transformed: Any) -> None:
    """An input that has an initializer may go: tools document that they take such inputs for constants."""
    for part, read in (("inputs", required_inputs), ("outputs", output_names)):
        if (before := read(original)) != (after := read(transformed)):
            raise BrokenModel(f"the transform changed the model's {part} from {before} to {after}")


def required_inputs(model: Any) -> list[tuple[object, ...]]:
    """The name, element type and fixed extents of each."""
    given = {each.name for each in model.graph.initializer}
    stated = [(each.name, each.type.tensor_type) for each in model.graph.input if each.name not in given]
    return [(name, each.elem_type, [fixed_extent(dim) for dim in each.shape.dim]) for name, each in stated]


def output_names(model: Any) -> list[str]:
    return [each.name for each in model.graph.output]


def fixed_extent(dim: Any) -> int | None:
    return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None


def check_types(model: Any, feeds: Mapping[str, Any], types: Types) -> None:
    """What is left unstated is never wrong. A symbol must stand for one extent throughout."""
    true = {name: (each.dtype.name, each.shape) for name, each in feeds.items()} | dict(types)
    symbols: dict[str, int] = {}
    for info in (*model.graph.input, *model.graph.value_info, *model.graph.output):
        if info.name not in true:
            continue
        (dtype, shape), stated = true[info.name], info.type.tensor_type
        said = f"a model that states {onnx.helper.printable_value_info(info)} for a tensor that is {dtype}{list(shape)}"
        if stated.elem_type and onnx.helper.tensor_dtype_to_np_dtype(stated.elem_type).name != dtype:
            raise WrongType(said)
        if stated.HasField("shape") and not fits(stated.shape.dim, shape, symbols):
            raise WrongShape(said)


def fits(dims: Sequence[Any], shape: Sequence[int], symbols: dict[str, int]) -> bool:
    return len(dims) == len(shape) and all(
        fixed_extent(dim) in (None, extent)
        and (not dim.dim_param or symbols.setdefault(dim.dim_param, extent) == extent)
        for dim, extent in zip(dims, shape, strict=True)
    )
