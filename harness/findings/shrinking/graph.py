"""Moves that take nodes out of a graph."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from opconform.cases.arguments import Element
from opconform.cases.model import Case, Extents, Node, Tensor
from opconform.cases.ops import OPS
from opconform.cases.traits import shaped_by_values
from opconform.oracles.evaluate import Expectation


def _as_input(case: Case, expectation: Expectation, name: str) -> Tensor | None:
    """A node's right result as an input, constant if all that it was made from is."""
    if (result := expectation.known_types().get(name)) is None:
        return None
    constant = not replace(case, outputs=(name,)).pruned().fed()
    if name in expectation.values:
        return Tensor.of(expectation.values[name], constant=constant)
    return Tensor(result.dtype, result.shape, constant=constant)


def without(case: Case, expectation: Expectation, cut: Collection[str]) -> Case | None:
    """With the nodes that make `cut` replaced by their right results. Whatever they read becomes an output."""
    made = [name for node in case.nodes if node.output in cut for name in node.outputs]
    given = {name: tensor for name in made if (tensor := _as_input(case, expectation, name))}
    nodes = tuple(node for node in case.nodes if node.output not in cut)
    if not nodes or len(given) < len(made):
        return None
    read = {name for node in nodes for name in node.operands()}
    outputs = tuple(name for node in nodes for name in node.outputs if name in case.outputs or name not in read)
    return replace(case, inputs={**case.inputs, **given}, nodes=nodes, outputs=outputs).pruned()


def alone(case: Case, expectation: Expectation, node: Node) -> Case | None:
    """Later nodes are left out first, since those after an invalid one have no right result."""
    front = replace(case, outputs=node.outputs).pruned()
    return without(front, expectation, [each.output for each in front.nodes if each is not node])


def with_inferred_extents(case: Case, expectation: Expectation, offered: Collection[Extents]) -> Iterator[Case]:
    """Each node alone, with the extents that a compiler may have inferred for its operands in the graph.

    An earlier node can fix an extent that the model leaves open. It can open a stated one if its result's shape hangs
    on values, or if a form feeds its parameters.
    """
    is_static = case.presentation.extents is Extents.STATIC
    results = {name for node in case.nodes for name in node.outputs}
    changed = shaped_by_values(case) if is_static and not case.presentation.forms else results
    others = [each for each in Extents if each in offered and each is not case.presentation.extents]
    for node in case.nodes if others else ():
        if not changed.isdisjoint(node.inputs) and (single := alone(case, expectation, node)):
            yield from (replace(single, presentation=replace(case.presentation, extents=each)) for each in others)


def with_a_node_folded(case: Case, expectation: Expectation) -> Iterator[Case]:
    """The same results from one node fewer, as a compiler may make them.

    A node that changes nothing is passed over. Any node is replaced by its right result.
    """
    values = expectation.values
    for node in case.nodes:
        if values.keys() >= {*node.outputs} and {*node.outputs}.isdisjoint(case.outputs):
            result = Tensor.of(values[node.output])
            yield from (_bypassed(case, node, each) for each in node.inputs[:3] if Tensor.of(values[each]) == result)
            if rest := without(case, expectation, [node.output]):
                yield replace(rest, outputs=case.outputs).pruned()


def fewer_nodes(case: Case, expectation: Expectation) -> Iterator[Case | None]:
    if len(case.nodes) == 1:
        return
    yield from (alone(case, expectation, node) for node in case.nodes)
    yield from (replace(case, outputs=node.outputs).pruned() for node in case.nodes)
    yield from (without(case, expectation, [node.output]) for node in case.nodes)
    for name in case.outputs if len(case.outputs) > 1 else ():
        yield replace(case, outputs=tuple(each for each in case.outputs if each != name)).pruned()
    for node in case.nodes:
        sources = node.inputs[:3] if node.output not in case.outputs else ()
        yield from (_bypassed(case, node, each) for each in sources if _can_stand_for(case, expectation, each, node))


def _can_stand_for(case: Case, expectation: Expectation, source: str, node: Node) -> bool:
    """A parameter that is an element, such as a value to pad with, may not fit another dtype."""
    if not any(OPS[op].keys(Element) for op in case.ops):
        return True
    types = {**case.inputs, **expectation.types(case)}
    return types[source].dtype is types[node.output].dtype


def _bypassed(case: Case, skipped: Node, source: str) -> Case:
    nodes = (
        replace(node, inputs=tuple(source if name == skipped.output else name for name in node.inputs))
        for node in case.nodes
    )
    return replace(case, nodes=tuple(nodes)).pruned()


def sublists(count: int) -> Iterator[list[int]]:
    """The positions left when a run of them is taken out: long runs first, and from the end first."""
    length = count // 2 or 1
    while length:
        for start in list(range(count - length, -1, -length))[:16]:
            yield [*range(start), *range(start + length, count)]
        length //= 2


def fewer_operands(case: Case, expectation: Expectation) -> Iterator[Case]:
    for node in case.nodes:
        if OPS[node.op].variadic and len(node.inputs) > 1:
            for kept in sublists(len(node.inputs)):
                yield case.with_node(replace(node, inputs=tuple(node.inputs[at] for at in kept))).pruned()


def separate_operands(case: Case, expectation: Expectation) -> Iterator[Case]:
    """Gives a node a copy of an input that it reads twice."""
    for node in case.nodes:
        for at, name in enumerate(node.inputs):
            if name in node.inputs[:at] and name in case.inputs:
                copy = next(case.fresh_names("y"))
                edited = replace(node, inputs=(*node.inputs[:at], copy, *node.inputs[at + 1 :]))
                yield case.with_node(edited).with_input(copy, case.inputs[name])
