"""From drafts to cases: dtypes, contents, constants and presentation."""

from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

from opconform.cases.arguments import Element, Index, Number, Permutation, Positions
from opconform.cases.dtypes import ALL_DTYPES, DType
from opconform.cases.fill import Fill, Pattern, fill_bytes, special_values
from opconform.cases.model import PLAIN, Case, Node, Scalar, Shape, Tensor, TensorType
from opconform.cases.ops import OPS, SHAPE_OPS
from opconform.oracles.evaluate import expect
from opconform.oracles.opsets import first_opset
from opconform.strategies.choices import Choices
from opconform.strategies.presenting import presentation_of, with_forms_and_memory
from opconform.strategies.recipe import Draft

_MODEL_DTYPES = (DType.FLOAT32, DType.INT8, DType.FLOAT16, DType.FLOAT32, DType.UINT8, DType.BFLOAT16)
_WIDEST_DTYPES = (DType.INT64, DType.UINT64, DType.FLOAT64)
_BYTE_RANGE = (-128, 127)
CONSTANT_TRAITS = ("constant", "all-constant", "empty-constant")
_fill = cache(Fill)  # One that cases share is made, and sent to the worker, once.


def dtype_of(choose: Choices, draft: Draft, *, as_in_models: bool = False) -> DType:
    """Any of the scope's, with more weight on those that this kind of draft is hardest for."""
    favoured: tuple[DType, ...] = ()
    if with_forms := dtype_with_forms(choose):
        return with_forms
    if as_in_models:
        favoured = _MODEL_DTYPES
    elif any(not isinstance(each, Tensor) and prod(each) == 1 for each in draft.inputs.values()) and choose.chance(
        0.25
    ):
        favoured = _WIDEST_DTYPES
    if claimed := [dtype for dtype in favoured if dtype in choose.scope.dtypes]:
        return choose.pick(claimed)
    return choose.pick((choose.focus.dtypes or ALL_DTYPES) if choose.chance(0.04) else choose.scope.dtypes)


def dtype_with_forms(choose: Choices) -> DType | None:
    """Now and then, one that has forms of its own, as int8 can be quantized."""
    dtypes = [dtype for dtype in choose.scope.dtypes_with_forms if dtype in choose.scope.dtypes]
    return choose.pick(dtypes) if dtypes and choose.chance(0.08) else None


def special_fill(choose: Choices, dtype: DType) -> Fill:
    """A fill that starts with a special value. A zero comes most often, as kernels clear memory for it."""
    return _starting_with(dtype, 0 if choose.chance(0.2) else choose.below(len(special_values(dtype))))


@cache
def _starting_with(dtype: DType, special: int) -> Fill:
    fills = (Fill(Pattern.SPECIALS, seed) for seed in range(2**16))
    return next(fill for fill in fills if fill_bytes(fill, dtype, 1) == special_values(dtype)[special].tobytes())


def scalar_of(choose: Choices, dtype: DType, *, special: bool = True) -> Scalar:
    """A value to pad with."""
    if special and choose.chance(0.5):
        awkward: Scalar = Tensor(dtype, (), special_fill(choose, dtype)).numbers().item()
        return awkward
    value: Scalar = Tensor.of(choose.pick((0, 77, 77)), dtype).numbers().item()
    return value


def contents(choose: Choices, position: int, special: bool) -> Fill:
    return _fill(Pattern.SPECIALS, position + 3 * choose.below(8)) if special else _fill(Pattern.POSITIONS, position)


def constants(choose: Choices, count: int) -> list[bool]:
    """Which inputs to bake into the model: mostly none, else all but one as with weights, all of them, or any."""
    if not choose.scope.constants:
        return [False] * count
    if choose.wants("all-constant") or (choose.scope.folds and choose.chance(0.45)):
        return [True] * count
    if count > 1 and choose.chance(0.18):
        fed = 0 if choose.chance(0.5) else choose.below(count)
        return [at != fed for at in range(count)]
    if not (choose.wants(*CONSTANT_TRAITS) or choose.chance(0.3)):
        return [False] * count
    return [True] * count if choose.chance(0.35) else [choose.chance(0.5) for _ in range(count)]


def dress(choose: Choices, draft: Draft) -> Case:
    dtype, special = draft.dtype, choose.chance_of("special-values", 0.35)
    # Other fills count up from 1, so half of what a quantized tensor holds would never come.
    both_signs = not special and dtype is DType.INT8 and choose.chance(0.5)
    inputs: dict[str, Tensor] = {}
    baked = constants(choose, len(draft.inputs))
    for position, (name, given) in enumerate(draft.inputs.items()):
        if isinstance(given, Tensor):
            inputs[name] = replace(given, constant=True) if baked[position] or _is_splat(choose, given) else given
        elif prod(given) == 1 and choose.chance(0.7):
            inputs[name] = _awkward_scalar(choose, dtype, given)
        elif both_signs:
            inputs[name] = Tensor(dtype, given, Fill(Pattern.SCATTER, position, *_BYTE_RANGE), baked[position])
        else:
            inputs[name] = Tensor(dtype, given, contents(choose, position, special), baked[position])
    operands = tuple(inputs)
    if len(operands) > 1 and draft.op not in SHAPE_OPS and choose.chance_of("repeated-operand", 0.05):
        operands = _share_an_input(choose, draft.op, inputs)
    args = dict(draft.args)
    args |= {key: scalar_of(choose, dtype) for key in OPS[draft.op].keys(Element)}
    outputs = OPS[draft.op].result_names(args)
    if choose.scope.fed_parameters and feedable(draft.op) and choose.chance_of("fed-parameter", 0.3):
        _feed(choose, feedable(draft.op), args, inputs)
    node = Node(draft.op, operands, args, outputs[0], None, outputs[1:])
    data = OPS[draft.op].data(operands)
    shown = presentation_of(choose, first_opset(node, inputs[data[0]].dtype if data else dtype, inputs))
    if shown.layout is PLAIN.layout and any(baked) and not all(baked):  # Only beside a constant can layouts be mixed.
        shown = replace(shown, layout=choose.pick(choose.scope.layouts))
    return with_forms_and_memory(choose, Case(inputs, (node,), outputs, shown))


def _awkward_scalar(choose: Choices, dtype: DType, shape: Shape) -> Tensor:
    """A lone value, like the -inf under a mask, is often a constant, and kernels pass it in a register of any type."""
    return Tensor(dtype, shape, special_fill(choose, dtype), choose.scope.constants and choose.chance(0.7))


def _is_splat(choose: Choices, given: Tensor) -> bool:
    """Whether to bake in a condition or indices of one repeated value, which is what optimisers look for."""
    fill = given.content
    uniform = isinstance(fill, Fill) and fill.pattern is Pattern.SCATTER and fill.low == fill.high
    return uniform and choose.scope.constants and choose.chance(0.5)


def _share_an_input(choose: Choices, op: str, inputs: dict[str, Tensor]) -> tuple[str, ...]:
    """Has the node read one tensor twice, where two operands have the same type, or are data that broadcasts."""
    names = list(inputs)
    kept, dropped = sorted(choose.some(names[-3:], 2), key=names.index)
    role = OPS[op].inputs.get(dropped)
    any_shape_fits = OPS[op].broadcasts and kept in OPS[op].data(names)
    if (inputs[kept].type != inputs[dropped].type and not any_shape_fits) or isinstance(role, Positions):
        return tuple(names)
    if isinstance(role, Number) and inputs[kept].content != inputs[dropped].content:
        return tuple(names)
    del inputs[dropped]
    return tuple(kept if name == dropped else name for name in names)


@cache
def feedable(op: str) -> tuple[str, ...]:
    """The parameters that model formats take as tensors: an index, any list but a permutation, and so marked."""
    kinds = {} if op in SHAPE_OPS else OPS[op].params
    return tuple(
        key
        for key, kind in kinds.items()
        if kind.feedable or isinstance(kind, Index) or (kind.rank and not isinstance(kind, Permutation))
    )


def _feed(choose: Choices, keys: tuple[str, ...], args: dict[str, Any], inputs: dict[str, Tensor]) -> None:
    for key in keys if choose.chance(0.6) else [choose.pick(keys)]:
        inputs[key] = Tensor.of(args[key], DType.INT64)
        args[key] = key


def misdeclared(choose: Choices, case: Case) -> Case:
    """With a result type that is nearly the true one."""
    true = expect(case, choose.scope.dialect, values=False).facts[-1].result
    if true is None:
        return case
    shape, axis = true.shape, choose.below(true.rank or 1)
    wrong = [(*shape, 1), (1, *shape), shape[::-1], shape[1:]]
    if shape:
        wrong += [
            (*shape[:axis], extent, *shape[axis + 1 :]) for extent in (shape[axis] + 1, max(shape[axis] - 1, 1))
        ] * 2
    declared = TensorType(true.dtype, choose.pick([each for each in wrong if each != shape]))
    return case.with_node(replace(case.nodes[-1], declared=declared))
