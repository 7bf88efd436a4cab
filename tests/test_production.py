"""The blind benchmark's test doubles: each is wrong on a witness and right on an everyday case of the same op."""

from collections import Counter

import pytest

from benchmarks.production import eighth, fifth, first, fourth, fresh, second, seventh, sixth, third
from benchmarks.production.__main__ import summary
from benchmarks.production.scoring import catches, caught, status, traced
from opconform.cases.model import MAX_ELEMENTS
from opconform.harness.judging.verdict import Status
from tests.shorthand import ROW, SUM, X, case, n, of, pad, t, turned
from tests.witnesses import CASES
from tests.witnesses.fourth_reports import blocks

SETS = (first, second, third, fourth, fifth, sixth, seventh, eighth, fresh)
FAULTS = {name: double for each in SETS for name, double in each.FAULTS.items()}
REPORTS = {name: double for each in SETS for name, double in each.REPORTS.items()}
DOUBLES = {name: each for name, each in (FAULTS | REPORTS).items() if each.is_expressible}


def test_each_set_has_50_faults_and_20_reports_that_no_other_has():
    assert [(len(each.FAULTS), len(each.REPORTS)) for each in SETS] == [(50, 20)] * len(SETS)
    assert len(FAULTS | REPORTS) == 70 * len(SETS)
    assert len({each.link for each in REPORTS.values()}) == 20 * len(SETS)


def test_the_sets_have_one_mix_of_faults():
    mix, *others = (Counter(fault.needs for fault in each.FAULTS.values()) for each in SETS[1:])
    assert others == [mix] * len(others)


def test_every_double_has_its_cases():
    assert CASES.keys() == DOUBLES.keys()


@pytest.mark.parametrize("name", CASES)
def test_a_double_is_wrong_on_its_witness_and_right_on_an_everyday_case(name):
    make, witness, everyday = CASES[name]
    assert catches(DOUBLES[name], traced(make(witness), MAX_ELEMENTS))
    assert status(DOUBLES[name], traced(make(everyday), MAX_ELEMENTS)) is Status.PASSED


def test_each_double_can_be_scored_on_the_cases_of_all_the_others():
    made = (make(each) for make, *arguments in CASES.values() for each in arguments)
    traces = [found for each in made if (found := traced(each, 2**18))]
    catchers = {name for name, double in DOUBLES.items() for each in traces if catches(double, each)}
    assert len(catchers) > 0.95 * len(DOUBLES)  # A few need a larger case.


def test_a_wrapped_block_area_also_fails_a_valid_call():
    assert catches(DOUBLES["block_area_wraps_to_zero"], traced(blocks(t(1, 0, 0, 0), 2**16)))


def test_a_later_node_counts_as_a_reader():
    scattered = n("scatter_nd", SUM, of([[0]]), ROW)
    assert catches(FAULTS["scatter_updates_live_tensor"], traced(case(scattered, turned(SUM, 1, 0))))


def test_the_score_counts_catches_and_names_misses():
    faults = [REPORTS[name] for name in ("flatten_at_axis_0", "pad_with_unequal_sides", "tril_past_32_bits")]
    found = caught(faults, [case(n("flatten", X, axis=0)), case(pad(t(2), (1,), (1,)))])
    lines = list(summary("Reports", faults, {7: found}))
    assert "| all | 3 | 33.3% | 1 | 1 |" in lines
    assert [line.split()[1] for line in lines if line.startswith("missed")] == [each.name for each in faults[1:]]
