"""The ways in which a case is put to a target, none of which may change its result."""

from dataclasses import replace

import numpy as np

from opconform.cases.arguments import Condition, Data
from opconform.cases.model import PLAIN, Case, Memory, Presentation, Tensor
from opconform.cases.ops import OPS
from opconform.cases.traits import MEMORY_TRAITS
from opconform.oracles.evaluate import expect
from opconform.oracles.references import NoExpectationError
from opconform.strategies.choices import Choices

_MOST_LISTED = 4096
"""A broadcast input's elements are listed, since no fill repeats along an axis."""
_MOST_COMPUTED = 20_000
_LEAST_RANKS = {Memory.CHANNELS_LAST: 3, Memory.SWAPPED: 2, Memory.PERMUTED: 3, Memory.STEPPED: 1, Memory.WINDOW: 2}
"""Below these, the order is the plain one, or another's."""


def presentation_of(choose: Choices, least_opset: int) -> Presentation:
    scope = choose.scope
    return Presentation(
        choose.pick([each for each in scope.opsets if each >= least_opset] or [max(scope.opsets)]),
        choose.pick(scope.optimize),
        choose.pick(scope.layouts),
        choose.pick(scope.extents),
        choose.pick(scope.spellings),
        choose.pick(scope.offsets),
        threaded=scope.threads and choose.wants("threaded"),
    )


def with_forms_and_memory(choose: Choices, case: Case) -> Case:
    """With the choices that are made for each op, and for each input, alone."""
    if choose.scope.forms and choose.chance_of("other-form", 0.5):
        case = replace(case, presentation=replace(case.presentation, forms=_forms(choose, case)))
    if choose.scope.memories and (choose.wants(*MEMORY_TRAITS.values()) or choose.chance(0.4)):
        case = with_memory(choose, case)
    return case


def _forms(choose: Choices, case: Case) -> tuple[str, ...]:
    dtypes = {case.inputs[name].dtype for name in case.data_names()}
    words = []
    for op in case.ops:
        for choice in choose.scope.forms_by_op.get(op, ()):
            if dtypes.issubset(choice.dtypes or dtypes) and choose.chance(choice.share):
                words.append(f"{op}.{choose.pick(choice.words)}")
    return tuple(sorted(words))


def with_memory(choose: Choices, case: Case) -> Case:
    """All inputs in one order, as a model has them, or each in its own."""
    parameters = case.parameter_names()
    names = [name for name in case.fed() if name not in parameters]
    common = choose.pick(choose.scope.memories) if choose.chance(0.25) else None
    if case.presentation.layout is not PLAIN.layout:
        case = replace(case, presentation=replace(case.presentation, layout=PLAIN.layout))
    if (alike := _alike(case, names)) and choose.chance(0.4):  # Equal shapes invite a path that ignores strides.
        names, common = [choose.pick(alike)], None
    elif len(names) > 1 and not common:  # One alone, beside plain ones, or most.
        names = [choose.pick(names)] if choose.chance(0.4) else [name for name in names if choose.chance(0.7)]
    for name in names:
        memory = common or _memory_for(choose, case, name)
        placed = case.with_input(name, _placed(choose, case, name, memory))
        case = placed if _is_as_valid(choose, placed, case, name) else case
    return case


def _alike(case: Case, names: list[str]) -> list[str]:
    """The inputs that have the shape of another, and two axes or more that can change places."""
    shapes = [case.inputs[name].shape for name in names]
    pairs = zip(names, shapes, strict=True)
    return [name for name, shape in pairs if shapes.count(shape) > 1 and sum(extent > 1 for extent in shape) > 1]


def _is_as_valid(choose: Choices, placed: Case, case: Case, name: str) -> bool:
    """Repeated or shared elements may repeat an index, leave a range, or make a sum inexact."""
    if placed.inputs[name].content == case.inputs[name].content:
        return True
    node, *others = case.nodes
    roles = {type(role) for role, each in OPS[node.op].roles(node.inputs) if each == name}
    if not others and roles <= {Data, Condition}:
        return True
    try:
        before, after = (expect(each, choose.scope.dialect, most=_MOST_COMPUTED) for each in (case, placed))
    except NoExpectationError:
        return False
    return before.rule is after.rule and before.known_types() == after.known_types()


def _memory_for(choose: Choices, case: Case, name: str) -> Memory:
    """One that suits the input."""
    tensor, memories = case.inputs[name], choose.scope.memories
    if tensor.rank in (4, 5) and Memory.CHANNELS_LAST in memories and choose.chance(0.25):
        return Memory.CHANNELS_LAST
    suited = [each for each in memories if tensor.rank >= _LEAST_RANKS.get(each, 0)]
    if Memory.SHARED in suited and not _twin(case, name):
        suited.remove(Memory.SHARED)
    return choose.pick(suited or [Memory.PLAIN])


def _twin(case: Case, name: str) -> Tensor | None:
    """An earlier input whose buffer this one could be."""
    data = [each for each in case.data_names() if not case.inputs[each].constant]
    earlier = [case.inputs[each] for each in data[: data.index(name)]] if name in data else []
    return next((each for each in earlier if each.type == case.inputs[name].type), None)


def _placed(choose: Choices, case: Case, name: str, memory: Memory) -> Tensor:
    """As it was, where the order would make no difference."""
    tensor = case.inputs[name]
    if memory is Memory.SHARED:
        return replace(twin, memory=memory) if (twin := _twin(case, name)) else tensor
    if memory is Memory.BROADCAST:
        return _repeating(choose, tensor)
    return replace(tensor, memory=memory) if tensor.rank >= _LEAST_RANKS.get(memory, 0) else tensor


def _repeating(choose: Choices, tensor: Tensor) -> Tensor:
    long = [axis for axis, extent in enumerate(tensor.shape) if extent > 1]
    if not long or not 0 < tensor.size <= _MOST_LISTED:
        return tensor
    kept = tensor.stored()
    for axis in choose.some(long, choose.between(1, len(long))):
        kept = kept.take([0], axis)
    return replace(tensor, content=np.broadcast_to(kept, tensor.shape).tobytes(), memory=Memory.BROADCAST)
