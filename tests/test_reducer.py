"""The reducer by itself. A predicate on cases stands in for a target."""

from dataclasses import replace
from math import inf

import pytest

from opconform.cases.dtypes import DType
from opconform.cases.model import PLAIN, Case, Extents, Layout, Node, Presentation, Tensor, single
from opconform.harness.findings.shrinking.graph import fewer_nodes
from opconform.harness.findings.shrinking.reducer import causes, reduce
from opconform.oracles.evaluate import expect


def typed(case):
    return expect(case, values=False)


def tensor(*shape, dtype=DType.FLOAT32, **more):
    return Tensor(dtype, shape, **more)


def shrunk(case, fails, width=1, tried=None):
    def first_failing(some):
        assert 0 < len(some) <= width
        if tried is not None:
            tried.extend(some)
        return next(filter(fails, some), None)

    assert fails(case)
    small, finished = reduce(case, typed, first_failing, inf, width)
    assert finished
    return small


def transposed(*shape, **more):
    return single("transpose", {"x": tensor(*shape, **more)}, perm=tuple(reversed(range(len(shape)))))


@pytest.mark.parametrize("width", [1, 8])
@pytest.mark.parametrize(
    ("fails", "shape", "cause"),
    [
        (lambda x: x.rank >= 5, (1, 1, 1, 1, 1), {"rank-5+"}),
        (lambda x: 0 in x.shape, (0,), {"zero-extent"}),
        (lambda x: max(x.shape, default=0) > 16, (17,), {"long-axis"}),
        (lambda x: 3 in x.shape, (3,), set()),
    ],
)
def test_only_what_the_failure_needs_is_left(fails, shape, cause, width):
    small = shrunk(transposed(3, 0, 40, 2, 5, 4, dtype=DType.INT8), lambda case: fails(case.inputs["x"]), width)
    assert (small.inputs["x"].shape, small.inputs["x"].dtype) == (shape, DType.FLOAT32)
    assert causes(small, typed(small)) == cause


def test_a_presentation_keeps_only_the_part_that_matters():
    shown = Presentation(opset=13, optimize=True, layout=Layout.STRIDED, extents=Extents.SYMBOLIC, offset=1)
    case = replace(transposed(2, 3, constant=True), presentation=shown)
    small = shrunk(case, lambda each: each.presentation.optimize)
    assert (small.presentation, small.inputs["x"].constant) == (replace(PLAIN, optimize=True), False)


def test_no_candidate_stands_on_a_new_boundary_or_is_tried_twice():
    case = single("slice", {"x": tensor(6, 5, 4)}, starts=(1, 2), ends=(5, 4), axes=(0, 2), steps=(1, 1))
    tried = []
    shrunk(case, lambda each: each.inputs["x"].size >= 4, tried=tried)
    assert len(tried) == len(set(map(repr, tried))) > 2
    assert not any(causes(each, typed(each)) or typed(each).rule for each in tried)


def test_an_invalid_case_goes_on_breaking_its_rule():
    case = single("concat", {"a": tensor(4, 3, 2), "b": tensor(4, 5, 2), "c": tensor(7, 3, 2)}, axis=0)
    tried = []
    small = shrunk(case, lambda each: True, tried=tried)
    assert {typed(each).rule for each in tried} == {typed(case).rule} != {None}
    assert sum(each.size for each in small.inputs.values()) == 3


def test_a_graph_loses_the_nodes_around_the_pair_that_fails():
    nodes = (
        Node("tile", ("x",), {"repeats": (2, 1)}, "a"),
        Node("transpose", ("a",), {"perm": (1, 0)}, "b"),
        Node("unsqueeze", ("b",), {"axes": (0,)}, "c"),
        Node("concat", ("c", "c"), {"axis": 1}, "d"),
    )

    def fails(case):
        makers = {node.output: node.op for node in case.nodes}
        return any(node.op == "unsqueeze" and makers.get(node.inputs[0]) == "transpose" for node in case.nodes)

    small = shrunk(Case({"x": tensor(3, 4)}, nodes, ("d", "a")), fails)
    assert [node.op for node in small.nodes] == ["transpose", "unsqueeze"]
    assert [each.size for each in small.inputs.values()] == [1]


def test_of_the_earlier_cases_only_the_one_that_matters_is_left_and_is_shrunk():
    earlier = tuple(transposed(2, 3, dtype=dtype) for dtype in (DType.INT8, DType.BOOL, DType.FLOAT64, DType.INT16))
    case = replace(transposed(2, 2), preceded_by=earlier)
    small = shrunk(case, lambda each: any(one.inputs["x"].dtype is DType.BOOL for one in each.preceded_by))
    assert [(one.inputs["x"].dtype, one.inputs["x"].size) for one in small.preceded_by] == [(DType.BOOL, 1)]


def test_a_reducer_that_is_out_of_time_says_so_and_keeps_the_case():
    case = transposed(3, 4)
    assert reduce(case, typed, lambda some: some[0], deadline=0) == (case, False)


def test_a_cast_is_not_bypassed_before_a_value_that_only_its_result_holds():
    nodes = (
        Node("cast", ("x",), {"to": "int64"}, "wide"),
        Node("pad", ("wide",), {"before": (1,), "after": (0,), "mode": "constant", "value": -(2**63)}, "out"),
    )
    case = Case({"x": Tensor(DType.INT32, (1,))}, nodes, ("out",))
    smaller = list(filter(None, fewer_nodes(case, expect(case))))
    assert smaller
    assert not any(expect(each).rule for each in smaller)
