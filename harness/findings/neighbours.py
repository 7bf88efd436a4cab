"""Cases that differ from a given one in one respect, to tell which respects a failure depends on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from math import inf

from opconform.cases.arguments import Element, NewShape
from opconform.cases.dtypes import ALL_DTYPES, DType
from opconform.cases.fill import Fill
from opconform.cases.model import Case, Shape, Tensor
from opconform.cases.ops import OPS
from opconform.harness.findings.identity import marks
from opconform.harness.findings.shrinking import axes, details, graph, presentation
from opconform.harness.findings.shrinking.reducer import Move, causes_among
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.oracles.evaluate import Expectation
from opconform.oracles.references import NoExpectationError

_FROM_A_MOVE = 60
_STEPS = 6


def retyped(case: Case, expectation: Expectation, dtype: DType) -> Case:
    """With the data in another dtype."""
    old = next((facts.data.dtype for facts in expectation.facts if facts.data), dtype)
    data = [name for name in case.data_names() if case.inputs[name].dtype is old]
    inputs = {
        name: _converted(tensor, dtype, position) if name in data else tensor
        for position, (name, tensor) in enumerate(case.inputs.items())
    }
    nodes, retypes = [], set(data)
    for node in case.nodes:
        if retypes.intersection(OPS[node.op].data(node.inputs)):
            elements = dict.fromkeys(OPS[node.op].keys(Element), details.element(details.PLAIN_ELEMENT, dtype))
            node = replace(node, args={**node.args, **elements})
            retypes.update(() if OPS[node.op].own_dtype(node.args) else node.outputs)
        if node.declared and node.declared.dtype is old:
            node = replace(node, declared=replace(node.declared, dtype=dtype))
        nodes.append(node)
    return replace(case, inputs=inputs, nodes=tuple(nodes))


def _converted(tensor: Tensor, dtype: DType, position: int) -> Tensor:
    content = tensor.content if isinstance(tensor.content, Fill) else Fill(seed=position)
    return replace(tensor, dtype=dtype, content=content)


def _other_dtypes(case: Case, expectation: Expectation) -> Iterator[Case]:
    """Those of the same width first, since a kernel that moves data tells no others apart."""
    if data := next((facts.data for facts in expectation.facts if facts.data), None):
        others = sorted(ALL_DTYPES, key=lambda dtype: dtype.itemsize != data.dtype.itemsize)
        yield from (retyped(case, expectation, dtype) for dtype in others if dtype is not data.dtype)


def _grown(case: Case, expectation: Expectation) -> Iterator[Case]:
    """With every extent of 0, or of 1, made longer. The reducer's moves only ever shorten."""
    parameters = case.parameter_names()
    for old, new in ((0, 2), (0, 1), (1, 2)):

        def longer(shape: Shape, old: int = old, new: int = new) -> Shape:
            return tuple(new if extent == old else extent for extent in shape)

        inputs = {
            name: replace(tensor, shape=longer(tensor.shape), content=_refill(tensor, position))
            if old in tensor.shape and name not in parameters
            else tensor
            for position, (name, tensor) in enumerate(case.inputs.items())
        }
        yield (grown := replace(case, inputs=inputs))
        for facts in expectation.facts:
            for key in OPS[facts.node.op].keys(NewShape):
                if isinstance(shape := facts.args[key], tuple):
                    yield (grown := axes.with_args(grown, facts.node, {key: longer(shape)}))


def _refill(tensor: Tensor, position: int) -> Fill:
    return tensor.content if isinstance(tensor.content, Fill) else Fill(seed=position)


_MOVES: tuple[Move, ...] = (
    presentation.plainer_presentation,
    presentation.plainer_inputs,
    presentation.plainer_nodes,
    lambda case, expectation: iter([details.with_plain_data(case)]),
    graph.separate_operands,
    _other_dtypes,
    graph.fewer_nodes,
    _grown,
    axes.declared_edits,
    details.plainer_parameters,
    graph.fewer_operands,
    axes.shorter_axes,
    axes.fewer_axes,
)


def _boundaries(trial: Trial) -> frozenset[str]:
    """Its marks, with the traits that no move aims at."""
    return trial.traits.union(marks(trial).spelled())


def nearest_outside(
    tester: Tester, trial: Trial, is_inside: Callable[[Trial], bool], enough: int | None = None
) -> list[Case]:
    """The nearest cases outside a region, one for each way out of it, the most alike first. None has run.

    Each breaks the same rule as the given one, if any, and stands on no further boundary. With `enough`, it looks at
    that many more of a move's cases after one has got out, and repeats no move once it has that many ways, or on a
    slow target one.
    """
    had, allowed = _boundaries(trial), causes_among(trial.traits, trial.expectation)
    ways_out: dict[frozenset[str], Case] = {}

    def lost(step: Trial) -> frozenset[str]:
        return had - _boundaries(step)

    def steps(path: Sequence[Trial], move: Move) -> Iterator[Trial]:
        for case in islice(filter(None, move(path[-1].case, path[-1].expectation)), _FROM_A_MOVE):
            try:
                step = tester.expect(case, values=False)
            except NoExpectationError:
                continue
            is_new = step.expectation.rule is trial.expectation.rule and all(case != each.case for each in path)
            if is_new and causes_among(step.traits, step.expectation) <= allowed:
                yield step

    def leave_by(near: Iterator[Trial]) -> list[Trial]:
        """Notes the ways out among them. If there is none, gives them all, to go on from."""
        inside = []
        for step in near:
            if not is_inside(step):
                for each in (step, *filterfalse(is_inside, islice(near, enough))):
                    ways_out.setdefault(lost(each), each.case)
                return []
            inside.append(step)
        return inside

    still_inside = {move: leave_by(steps([trial], move)) for move in _MOVES}
    del still_inside[_other_dtypes]  # It has tried them all.
    wanted = 1 if enough and tester.adapter.slow else enough or inf
    for move, inside in still_inside.items():
        path = [trial]
        # One step may not be enough: a slice can run backwards on several axes.
        while inside and len(path) < _STEPS and len(ways_out) < wanted:
            path.append(min(inside, key=lambda step: len(lost(step))))
            inside = leave_by(steps(path, move))
    shortest = [each for each in ways_out if not any(other and other < each for other in ways_out)]
    return [ways_out[each] for each in sorted(ways_out, key=lambda each: (each not in shortest, len(each)))]
