"""`shapes`, `broadcast_triples` and `cases_of`, as a user's own Hypothesis test sees them."""

import subprocess
import sys

import hypothesis
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.database import InMemoryExampleDatabase

import opconform
from opconform import broadcast_triples, cases_of, expected_outputs, shapes
from opconform.cases.errors import InputError
from opconform.cases.ops import searchable
from opconform.cases.traits import case_traits
from opconform.oracles.evaluate import expect

FIXED = settings(database=None, derandomize=True, max_examples=300, deadline=None)


def smallest(strategy, fails):
    return hypothesis.find(strategy, fails, settings=FIXED)


def examples(strategy, count=40):
    seen = []
    settings(FIXED, max_examples=count)(given(strategy)(lambda value: seen.append(value)))()
    return seen


def test_shapes_keep_their_bounds_and_shrink():
    seen = examples(shapes(2, 6, min_extent=1, max_extent=9), 150)
    assert {len(shape) for shape in seen} == {2, 3, 4, 5, 6}
    assert all(1 <= extent <= 9 for shape in seen for extent in shape)
    assert smallest(shapes(), lambda shape: len(shape) >= 5 and 0 not in shape) == (1,) * 5
    assert smallest(shapes(), lambda shape: 0 in shape) == (0,)


@pytest.mark.parametrize("seed", range(20))
def test_a_test_of_the_default_length_meets_an_empty_tensor(seed):
    seen = []
    collect = given(broadcast_triples(max_rank=6))(lambda triple: seen.append(np.broadcast_shapes(*triple)))
    hypothesis.seed(seed)(settings(database=None, deadline=None)(collect))()
    assert any(0 in shape for shape in seen)


def test_triples_broadcast_and_shrink():
    seen = examples(broadcast_triples(max_rank=5), 150)
    assert all(len(np.broadcast_shapes(*triple)) <= 5 for triple in seen)
    assert any(len(set(triple)) == 3 for triple in seen)
    small = smallest(broadcast_triples(), lambda triple: len(set(triple)) > 1)
    assert np.prod(np.broadcast_shapes(*small)) <= 1


@pytest.mark.parametrize("op", ["select", "select_v2", "gather_elements", "reshape", "slice", "pad", "concat"])
def test_a_case_shrinks_to_the_lowest_rank_and_smallest_extents(op):
    def data(case):
        return expect(case, values=False).facts[0].data

    small = smallest(cases_of(op), lambda case: data(case).rank >= 5 and expected_outputs(case)[0].size)
    assert (data(small).rank, data(small).size <= 2) == (5, True), small


@pytest.mark.parametrize("op", searchable())
def test_any_ops_cases_pass_the_health_checks_and_can_be_pasted(op):
    names = {name: getattr(opconform, name) for name in opconform.__all__}
    for case in examples(cases_of(op), 15):
        assert expect(case, values=False).rule is None
        assert repr(eval(repr(case), names)) == repr(case)


@pytest.mark.parametrize(
    ("op", "traits"),
    [("select_v2", ["broadcast", "zero-extent"]), ("slice", ["negative-step"]), ("Where", ["constant"]), ("graph", [])],
)
def test_narrowing_is_met_by_every_case(op, traits):
    seen = examples(cases_of(op, dtypes=["int8", np.float16], ranks=[5, 6], traits=traits))
    assert len(set(map(repr, seen))) >= 20
    for case in seen:
        facts = expect(case, values=False).facts
        assert max(each.rank for each in facts) in (5, 6)
        assert {each.data.dtype for each in facts} & {"int8", "float16"}
        assert case_traits(case, facts) >= set(traits)


@pytest.mark.parametrize(
    ("narrowing", "words"),
    [
        ({"ranks": [2], "traits": ["rank-5+"]}, "no valid case of transpose has"),
        ({"traits": ["negative-step"]}, "no valid case"),
        ({"dtypes": "int8"}, "takes a list"),
        ({"dtypes": ["int9"]}, "int8"),
        ({"ranks": []}, "is empty"),
    ],
)
def test_a_narrowing_that_cannot_be_met_is_an_error_at_once(narrowing, words):
    with pytest.raises(InputError, match=words):
        cases_of("transpose", **narrowing)


def test_the_example_database_replays_a_failure_first_and_target_is_accepted():
    seen = []

    @settings(database=InMemoryExampleDatabase(), deadline=None, max_examples=500)
    @given(cases_of("tile"))
    def fails(case):
        hypothesis.target(case.inputs["x"].rank)
        seen.append(case)
        assert case.inputs["x"].rank < 4

    for _ in range(2):
        seen.clear()
        with pytest.raises(AssertionError):
            fails()
    assert seen[0].inputs["x"].rank == 4


def test_no_draw_pays_for_loading_bfloat16():
    program = "import sys; from opconform import cases_of; cases_of('transpose'); print('ml_dtypes' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"
