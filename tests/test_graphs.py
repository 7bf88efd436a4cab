"""What graphs are grown from."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from opconform.cases.dtypes import DType
from opconform.cases.focus import Focus
from opconform.cases.model import Case, Tensor
from opconform.cases.scope import Scope
from opconform.oracles.evaluate import expect, expected_outputs
from opconform.strategies.choices import tape_of
from opconform.strategies.graphs.builder import Builder, MisfitError
from opconform.strategies.graphs.growing import _first_shape
from opconform.strategies.graphs.makers import made_by
from opconform.strategies.graphs.motifs import _AROUND_ANY_OP, Motif, _motifs_of
from opconform.strategies.graphs.near_misses import near_miss, with_computed_parameters
from opconform.strategies.stream import Stream
from opconform.targets.onnxruntime.adapter import OnnxRuntime

SCOPE = OnnxRuntime.scope


def graphs(scope, chunks=4, **more):
    return [case for number in range(1, chunks + 1) for case in Stream("graph", 1, scope, **more).chunk(number)]


def edges_of(cases):
    return [
        (maker.op, reader.op)
        for case in cases
        for maker in case.nodes
        for reader in case.nodes
        if set(maker.outputs) & set(reader.operands())
    ]


@pytest.fixture(scope="module")
def usual_graphs():
    return graphs(SCOPE, 8)


def test_each_motif_often_fits():
    """One that never fits would be passed over in silence."""
    choose, fitted = tape_of("motifs", SCOPE), Counter()
    for motif in {each for each in _motifs_of(SCOPE.graph_ops) if each.op != "*"}:
        for _ in range(40):
            graph = Builder(choose, SCOPE.dtypes[0], special=False)
            graph.attempt(motif, graph.add_input(_first_shape(choose, motif), graph.dtype, constant=False))
            fitted[motif] += bool(graph.nodes)
    assert [motif for motif, count in fitted.items() if count < 8] == []


@pytest.mark.parametrize("build", _AROUND_ANY_OP, ids=lambda build: build.__name__)
def test_a_motif_for_any_op_fits_most_of_them(build):
    choose, fitted = tape_of("any op", SCOPE), set()
    for op in SCOPE.graph_ops * 8:
        graph, motif = Builder(choose, DType.FLOAT32, special=False), Motif(build, op)
        graph.attempt(motif, graph.add_input(_first_shape(choose, motif), graph.dtype, constant=False))
        fitted |= {op} if graph.nodes else set()
    assert len(fitted) > len(SCOPE.graph_ops) / 2


def test_graphs_are_valid_and_hold_each_op_as_producer_and_as_consumer(usual_graphs):
    cases = usual_graphs
    assert not any(expect(case).rule for case in cases)
    edges = edges_of(cases)
    assert {maker for maker, _ in edges} == set(SCOPE.graph_ops)
    assert {reader for _, reader in edges} >= set(SCOPE.graph_ops) - {"one_hot"}
    assert sum(len(case.nodes) >= 3 for case in cases) > 0.7 * len(cases)
    assert sum(len(case.outputs) > 1 for case in cases) > 0.3 * len(cases)


def test_most_pairs_of_ops_come_often_in_a_default_run(usual_graphs):
    """A bug that needs a neighbour mostly needs something else too, so one case of a pair is too few."""
    pairs = Counter(edges_of(usual_graphs))
    times = OnnxRuntime({"provider": "CPUExecutionProvider"}).examples_of("graph") / len(usual_graphs)
    assert sum(count * times >= 20 for count in pairs.values()) > 0.55 * len(SCOPE.graph_ops) ** 2


def test_a_released_module_gets_only_the_released_ops_and_parameters():
    nodes = [node for case in graphs(Scope()) for node in case.nodes]
    assert {node.op for node in nodes} == set(Scope().graph_ops)
    assert not any(node.args for node in nodes if node.op == "shape")


@pytest.mark.parametrize("ops", [("select",), ("transpose", "concat")])
def test_a_target_with_few_ops_gets_graphs_of_those(ops):
    assert {op for case in graphs(replace(SCOPE, graph_ops=ops), 1) for op in case.ops} <= set(ops)


def test_a_parameter_that_comes_from_a_large_tensor_is_no_error():
    assert len(graphs(SCOPE, 1, focus=Focus(traits=frozenset({"large"})))) == 250


def _has_unused_result(case):
    used = {*case.outputs, *(name for node in case.nodes for name in node.operands())}
    return any(name not in used for node in case.nodes for name in node.outputs)


def _has_outputs_out_of_order(case):
    return list(case.outputs) != [name for node in case.nodes for name in node.outputs if name in case.outputs]


def _shares_a_constant(case):
    reads = Counter(name for node in case.nodes for name in set(node.operands()))
    return any(tensor.constant and reads[name] > 1 for name, tensor in case.inputs.items())


def _feeds_a_parameter(case):
    return bool(case.parameter_names() & case.fed().keys())


def _is_large(case):
    return any(tensor.size >= 2**15 for tensor in case.inputs.values())


@pytest.mark.parametrize(
    "kind", [_has_unused_result, _has_outputs_out_of_order, _shares_a_constant, _feeds_a_parameter, _is_large]
)
def test_graphs_stand_on_the_boundaries_of_passes_and_importers(kind, usual_graphs):
    assert sum(map(kind, usual_graphs)) >= 5


def test_the_shape_of_each_op_that_moves_data_is_taken(usual_graphs):
    measured = {
        maker.op
        for case in usual_graphs
        for maker in case.nodes
        for reader in case.nodes
        if reader.op == "shape" and reader.inputs[0] in maker.outputs
    }
    assert set(SCOPE.graph_ops) - measured <= {"cast", "equal", "full", "mul", "shape"}


@pytest.mark.parametrize("op", sorted(set(SCOPE.graph_ops) - {"arange", "nonzero", "shape"}))
def test_each_op_can_make_an_operand_that_is_asked_for(op):
    choose, shape, made = tape_of(op, SCOPE), (4, 8) if op == "flatten" else (1, 4, 2, 4), []
    for _ in range(20):
        graph = Builder(choose, DType.FLOAT32, special=False)
        with suppress(MisfitError):
            name = made_by(graph, op, shape, graph.dtype)
            made += [graph.shape(name)] * any(node.op == op for node in graph.nodes)
    assert set(made) == {shape}


def test_indices_that_a_range_makes_stay_within_those_asked_for():
    choose, found = tape_of("counted", SCOPE), set()
    for _ in range(30):
        graph = Builder(choose, DType.FLOAT32, special=False)
        name = made_by(graph, "arange", Tensor.of([[-2, 1], [0, 0], [1, 1]], DType.INT64), graph.dtype)
        (indices,) = expected_outputs(Case(graph.inputs, tuple(graph.nodes), (name,)))
        assert indices.shape == (3, 2)
        found.update(indices.flat)
    assert found == {-2, -1, 0, 1}


def _gather_by_a_copy():
    graph = Builder(tape_of("edits", SCOPE), DType.INT64, special=False)
    data, indices = graph.constant([7, 8]), graph.constant([1, 0])
    graph.add_node("gather", [data, graph.add_node("transpose", [indices], {"perm": (0,)})], {"axis": 0})
    return graph


def test_a_node_that_is_rewired_comes_after_what_it_now_reads():
    graph = _gather_by_a_copy()
    later = graph.add_node("tile", [graph.constant([0])], {"repeats": (2,)})
    graph.rewire(graph.nodes[0], replace(graph.nodes[0], inputs=(later,)))
    assert [node.op for node in graph.nodes] == ["tile", "transpose", "gather"]


@pytest.mark.parametrize(
    "operand",
    [lambda graph: graph.nodes[1].output, lambda graph: graph.constant([0, 5]), lambda graph: graph.constant([0])],
    ids=["a cycle", "a broken rule further on", "another shape"],
)
def test_an_edit_that_spoils_a_graph_is_not_made(operand):
    graph = _gather_by_a_copy()
    before = list(graph.nodes), dict(graph.types)
    first = graph.nodes[0]
    graph.attempt(lambda graph, _: graph.rewire(first, replace(first, inputs=(operand(graph),))), "")
    assert (graph.nodes, graph.types) == before


def test_near_misses_part_two_readers_of_one_tensor():
    choose, operands = tape_of("near", SCOPE), set()
    for _ in range(10):
        graph = Builder(choose, DType.FLOAT32, special=False)
        x = graph.add_input((2,), graph.dtype, constant=False)
        graph.add_node("concat", [x, x], {"axis": 0})
        graph.attempt(near_miss, x)
        operands.add(graph.nodes[-1].inputs)
    assert {("x0", "x1"), ("x1", "x0")} <= operands


def test_a_near_miss_gives_a_pad_no_dtype_that_its_value_does_not_fit():
    choose, padded = tape_of("near", SCOPE), set()
    for _ in range(400):
        graph = Builder(choose, DType.INT32, special=False)
        x = graph.add_node("transpose", [graph.add_input((2,), graph.dtype, constant=False)], {"perm": (0,)})
        graph.add_node("pad", [x], {"before": (1,), "after": (0,), "mode": "constant", "value": 2**30})
        graph.attempt(near_miss, x)
        padded.add(graph.types[graph.nodes[-1].inputs[0]].dtype)
    assert padded == {DType.INT32}


def test_some_sequences_are_long_and_some_exchange_the_shapes_of_two_inputs():
    cases = [case for number in range(1, 9) for case in Stream("concat", 1, SCOPE).chunk(number) if case.earlier_calls]

    def shapes(case):
        return [each.shape for each in case.inputs.values()]

    pairs = [(shapes(case), shapes(call)) for case in cases for call in case.earlier_calls]
    assert any(len({tuple(shapes(call)) for call in case.earlier_calls}) > 8 for case in cases)
    assert any(now != then and sorted(now) == sorted(then) for now, then in pairs)


def test_a_computed_parameter_keeps_the_result():
    graph = Builder(tape_of("computed", SCOPE), DType.FLOAT32, special=False)
    y = graph.add_node("tile", [graph.add_input((2, 3), DType.FLOAT32, constant=False)], {"repeats": (2, 1)})
    (before,) = expected_outputs(Case(graph.inputs, tuple(graph.nodes), (y,)))
    with_computed_parameters(graph, y)
    assert graph.nodes[-1].args["repeats"] == graph.nodes[-2].output
    assert (expected_outputs(Case(graph.inputs, tuple(graph.nodes), (y,)))[0] == before).all()


def test_some_sequences_change_only_the_rank():
    cases = [each for number in range(1, 9) for each in Stream("select_v2", 1, SCOPE).chunk(number)]
    pairs = [
        (tensor.shape, call.inputs[name].shape)
        for case in cases
        for call in case.earlier_calls
        for name, tensor in case.inputs.items()
        if name in call.inputs
    ]
    assert any(last == (1, *first) for last, first in pairs)
    assert any(first == (1, *last) for last, first in pairs)


@pytest.mark.parametrize("op", ["gather", "split", "slice", "select"])
def test_an_op_that_needs_an_axis_is_also_given_a_scalar(op):
    cases = [each for number in range(3, 7) for each in Stream(op, 1, SCOPE).chunk(number)]
    assert "axis-of-scalar" in {rule.name for each in cases if (rule := expect(each, values=False).rule)}
