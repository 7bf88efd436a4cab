"""Holds a transformed model to the original."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import onnx

from opconform.targets.onnx.executors import CannotJudge, Shapes, are_same, checker_complaint, execute, witnesses

Types = Mapping[str, tuple[str, Sequence[int]]]
"""The true dtype and shape of some tensors, by name."""
_BUG_OF_THE_CHECKER = r"op_type:Pad\b.*ParseData type mismatch"
"""On record as `pad-axes-of-int32`, under onnx-inference."""


class BrokenModel(Exception):
    """The transformed model is not one that could take the original's place."""


class WrongType(BrokenModel):
    """It states a type that a tensor does not have."""

    in_shape = False


class WrongShape(WrongType):
    in_shape = True


def outputs_after(original: Any, transformed: Any, feeds: Mapping[str, Any], types: Types, shapes: Shapes) -> list[Any]:
    before, after = ([each.name for each in model.graph.output] for model in (original, transformed))
    if before != after:
        raise BrokenModel(f"the transform changed the model's outputs from {before} to {after}")
    check_types(transformed, feeds, types)
    # Where shape inference refuses the original, that is no doing of the transform.
    if complaint := checker_complaint(transformed, full=not checker_complaint(original)):
        if re.search(_BUG_OF_THE_CHECKER, complaint):
            raise CannotJudge("ONNX's shape inference refuses a Pad's int32 axes, once it knows the rank")
        raise BrokenModel(f"the transformed model fails the checker: {complaint}")
    wanted, kept = execute(original, feeds), required_inputs(transformed)
    if added := [name for name in kept if name not in feeds]:
        raise BrokenModel(f"the transform added the input {added[0]!r}")
    fed = {name: feeds[name] for name in kept}
    with suppress(RuntimeError):
        if are_same(outputs := execute(transformed, fed, wanted), wanted):
            check_inputs(required_inputs(original), kept)  # A wrong result is the worse fault, so this comes last.
            return outputs
    try:
        return execute(transformed, fed, executors=witnesses(original, feeds, wanted, shapes))
    except RuntimeError as error:
        raise BrokenModel(f"after the transform, {error}") from error


def required_inputs(model: Any) -> list[str]:
    """One that has an initializer may go: tools document that they take it for a constant."""
    given = {each.name for each in model.graph.initializer}
    return [each.name for each in model.graph.input if each.name not in given]


def check_inputs(before: Sequence[str], after: Sequence[str]) -> None:
    if dropped := [name for name in before if name not in after]:
        raise BrokenModel(f"the transform dropped the input {dropped[0]!r}, so the model no longer takes its feeds")
    if before != after:
        raise BrokenModel("the transform changed the order of the inputs")


def fixed_extent(dim: Any) -> int | None:
    return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None


def check_types(model: Any, feeds: Mapping[str, Any], types: Types) -> None:
    """What is left unstated is never wrong. A symbol must stand for one extent throughout, and "?" is none."""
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
        and (not dim.dim_param.isidentifier() or symbols.setdefault(dim.dim_param, extent) == extent)
        for dim, extent in zip(dims, shape, strict=True)
    )
