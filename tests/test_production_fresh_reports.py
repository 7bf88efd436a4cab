"""The fresh sample of public reports: each double is wrong on a witness and right on an everyday case."""

from functools import cache

import pytest

from benchmarks.production import fifth
from benchmarks.production.fresh import reports
from benchmarks.production.model import faults_in
from benchmarks.production.scoring import catches
from opconform.cases.model import Extents
from tests import test_production_faults as first
from tests import test_production_fifth_reports as fifth_reports
from tests import test_production_fourth as fourth
from tests import test_production_fourth_reports as fourth_reports
from tests import test_production_second as second
from tests import test_production_third as third
from tests.test_production_faults import (
    DYNAMIC,
    IMAGE,
    ROW,
    X,
    assert_wrong_only_on_witness,
    calls,
    case,
    const,
    cut,
    mask,
    n,
    of,
    pad,
    t,
    traces_of,
    turned,
)
from tests.test_production_second import CUBE, join, look_up
from tests.test_production_third import new_axis

REPORTS = faults_in(reports)
DOUBLES = {name: each for name, each in REPORTS.items() if each.is_expressible}
PLACES = turned(n("nonzero", of([0, 1])), 1, 0)
TARGET, VALUES = const(of([2, 3])), of([0, 1], "float32")


def summed(x, axes, keepdims):
    return n("reduce_sum", x, axes=axes, keepdims=keepdims)


def joined_twice(runs):
    inner = join(X, n("expand", ROW, shape=(2, 3)))
    return calls(*[join(inner, n("add", inner, inner))] * runs)


def spread(x):
    return n("depth_to_space", x, blocksize=2, mode="dcr")


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "select_finds_no_storage_of_a_counted_size": (
        lambda rows: case(n("select", join(rows, of([[5]])), dim=1, index=0)),
        PLACES,
        of([[1]]),
    ),
    "pooled_matrix_cannot_become_an_image": (
        lambda keep: case(n("reshape", summed(IMAGE, (2, 3), keep), shape=(-1, 1, 1, 8))),
        0,
        1,
    ),
    "folded_transpose_meets_symbols": (
        lambda extents: case(turned(new_axis(n("shape", X), 0), 1, 0), extents=extents),
        Extents.DYNAMIC,
        Extents.STATIC,
    ),
    "matrix_cannot_gain_a_last_axis": (lambda axis: case(new_axis(X, axis)), 2, 1),
    "expand_needs_the_length_of_its_target": (
        lambda target: case(n("expand", ROW, shape=target)),
        n("select_v2", mask(2), n("shape", X), TARGET),
        n("shape", X),
    ),
    "joined_broadcast_is_spoilt_after_the_first_run": (joined_twice, 2, 1),
    "slice_10_cannot_infer_from_constants": (lambda start: case(cut(X, start, 2), opset=10), 1, of([1])),
    "pads_are_sought_among_constants": (lambda before: case(pad(X, before, (0, 1))), of([1, 0]), (1, 0)),
    "gather_of_rare_dtypes_needs_static_shapes": (
        lambda dtype: case(look_up(t(2, 3, dtype=dtype), PLACES)),
        "float64",
        "float32",
    ),
    "nonzero_finds_nothing": (lambda last: case(n("nonzero", of([0, last]))), 1, 0),
    "trailing_extents_come_from_the_indices": (
        lambda data: case(n("gather_nd", data, of([[1, 0]]), batch_dims=0)),
        CUBE,
        X,
    ),
    "scatter_cannot_build_on_counted_sizes": (lambda at: case(n("scatter_nd", X, at, ROW)), PLACES, of([[1]])),
    "flattened_batch_has_no_target": (lambda axis: case(n("flatten", IMAGE, axis=axis)), 1, 2),
    "block_op_keeps_its_first_shape": (
        lambda height: calls(spread(IMAGE), spread(t(1, 8, height, 2)), **DYNAMIC),
        3,
        2,
    ),
    "depth_to_space_cannot_follow_a_sum": (lambda x: case(spread(x)), summed(IMAGE, (2, 3), 1), IMAGE),
    "one_hot_reads_its_values_on_loading": (
        lambda values: case(n("one_hot", of([0, 2]), values, depth=3, axis=-1)),
        VALUES,
        const(VALUES),
    ),
    "scalar_op_is_lifted_to_an_unknown_rank": (
        lambda extents: case(n("mul", n("reshape", X, shape=(-1,)), const(of([2], "float32"))), extents=extents),
        Extents.UNRANKED,
        Extents.DYNAMIC,
    ),
    "gathered_table_is_rounded_to_bfloat16": (
        lambda entry: case(look_up(of([0, entry], "float32"), of([1]))),
        257,
        256,
    ),
    "reshape_to_a_fed_target_has_another_shape": (
        lambda target: case(n("reshape", t(6), shape=target)),
        of([2, 3]),
        TARGET,
    ),
}


@cache
def every_trace():
    return traces_of(CASES) + fifth_reports.every_trace()


def test_every_double_has_its_cases():
    assert len(REPORTS) == 20
    assert CASES.keys() == DOUBLES.keys()


def test_five_of_the_reports_are_pull_requests():
    assert sum("/pull/" in each.link for each in REPORTS.values()) == 5


def test_no_name_or_report_is_in_an_earlier_set():
    earlier = first.REPORTS | second.REPORTS | third.REPORTS | fourth_reports.REPORTS | fifth_reports.REPORTS
    planted = first.FAULTS | second.FAULTS | third.FAULTS | fourth.FAULTS | fifth.FAULTS
    assert REPORTS.keys().isdisjoint(planted | earlier)
    assert len({each.link for each in (REPORTS | earlier).values()}) == 120


@pytest.mark.parametrize("name", CASES)
def test_a_double_is_wrong_on_its_witness_and_right_on_an_everyday_case(name):
    assert_wrong_only_on_witness(DOUBLES[name], *CASES[name])


@pytest.mark.parametrize("name", CASES)
def test_a_double_can_be_scored_on_the_cases_of_all_the_others(name):
    assert sum(catches(DOUBLES[name], each) for each in every_trace())
