"""The fifth sample of public reports: each double is wrong on a witness and right on an everyday case."""

from functools import cache

import pytest

from benchmarks.production.fifth import reports
from benchmarks.production.model import faults_in
from benchmarks.production.scoring import catches
from opconform.cases.model import Extents, Spelling
from tests import test_production_faults as first
from tests import test_production_fourth as fourth
from tests import test_production_fourth_reports as fourth_reports
from tests import test_production_second as second
from tests import test_production_third as third
from tests.test_production_faults import (
    DYNAMIC,
    IMAGE,
    ROW,
    SUM,
    X,
    assert_wrong_only_on_witness,
    case,
    const,
    extent,
    hot,
    n,
    of,
    pad,
    t,
    traces_of,
    turned,
)
from tests.test_production_second import CUBE, join, look_up, stepped
from tests.test_production_third import new_axis

REPORTS = faults_in(reports)
DOUBLES = {name: each for name, each in REPORTS.items() if each.is_expressible}
HEIGHT = extent(X, 0)


def stretched(rows):
    return case(turned(n("expand", ROW, shape=join(rows, const(of([3])))), 1, 0), **DYNAMIC)


def regrouped(perm):
    return case(n("reshape", turned(n("reshape", IMAGE, shape=(1, 2, 2, 2, 2, 2)), *perm), shape=(1, 2, 4, 4)))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "select_drops_only_a_leading_axis": (lambda dim: case(n("select", CUBE, dim=dim, index=0)), 1, 0),
    "folded_gather_needs_its_axis": (
        lambda how: case(look_up(const(X), const(of([1]))), spelling=how),
        Spelling.SHORT,
        Spelling.PLAIN,
    ),
    "reading_order_has_the_result_rank": (lambda shape: case(n("reshape", X, shape=shape)), (6,), (3, 2)),
    "distinct_axes_count_as_repeated": (case, turned(X, 1, 0), turned(t(3), 0)),
    "squeeze_looks_behind_an_input": (lambda x: case(n("squeeze", x, axes=(0,))), ROW, n("add", ROW, ROW)),
    "unsqueeze_keeps_its_old_form": (lambda opset: case(new_axis(X, 0), opset=opset), 14, 11),
    "stretched_extent_is_an_expression": (stretched, n("mul", const(of([1])), HEIGHT), HEIGHT),
    "slice_has_no_default_step": (lambda step: case(stepped(t(6), 1, 5, step)), 1, 2),
    "upgraded_pads_are_sized_by_unknown_rank": (
        lambda extents: case(pad(SUM, (1, 1), (0, 0)), opset=10, extents=extents),
        Extents.UNRANKED,
        Extents.DYNAMIC,
    ),
    "gather_of_rows_does_not_compile": (lambda axis: case(n("gather", X, of([1, 0]), axis=axis)), 0, 1),
    "gather_past_the_first_axis": (lambda axis: case(n("gather", X, of([1, 0]), axis=axis)), 1, 0),
    "scatter_strides_use_their_own_extent": (
        lambda data: case(n("scatter_elements", data, of([[1]]), of([[-7]], "float32"), axis=0)),
        X,
        t(3, 3),
    ),
    "block_shape_assumes_channels_last": (
        lambda size: case(n("depth_to_space", t(1, 4, 2, 4), blocksize=size, mode="dcr")),
        2,
        1,
    ),
    "fused_block_op_has_nameless_attributes": (regrouped, (0, 1, 4, 2, 5, 3), (0, 1, 2, 4, 3, 5)),
    "on_and_off_change_places": (lambda off: case(hot([0, 2], off)), 0, 1),
    "gather_of_single_elements_faults": (lambda data: case(look_up(data, of([[1, 0]]))), t(6), X),
    "target_shape_is_taken_for_a_template": (
        lambda shape: case(n("reshape", CUBE, shape=shape)),
        join(extent(CUBE, 0), const(of([-1]))),
        (2, -1),
    ),
    "unit_axes_leave_the_permutation_by_position": (lambda depth: case(turned(t(2, 3, depth), 2, 0, 1)), 1, 3),
}


@cache
def every_trace():
    return traces_of(CASES) + traces_of(fourth_reports.CASES) + fourth.every_trace()


def test_every_double_has_its_cases():
    assert len(REPORTS) == 20
    assert CASES.keys() == DOUBLES.keys()


def test_half_of_the_reports_are_pull_requests():
    assert sum("/pull/" in each.link for each in REPORTS.values()) == 10


def test_no_name_or_report_is_in_an_earlier_set():
    earlier = first.REPORTS | second.REPORTS | third.REPORTS | fourth_reports.REPORTS
    assert REPORTS.keys().isdisjoint(first.FAULTS | second.FAULTS | third.FAULTS | fourth.FAULTS | earlier)
    assert len({each.link for each in (REPORTS | earlier).values()}) == 100


@pytest.mark.parametrize("name", CASES)
def test_a_double_is_wrong_on_its_witness_and_right_on_an_everyday_case(name):
    assert_wrong_only_on_witness(DOUBLES[name], *CASES[name])


@pytest.mark.parametrize("name", CASES)
def test_a_double_can_be_scored_on_the_cases_of_all_the_others(name):
    assert sum(catches(DOUBLES[name], each) for each in every_trace())
