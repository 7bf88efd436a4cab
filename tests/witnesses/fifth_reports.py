"""Cases for the fifth set's reports."""

from opconform.cases.model import Extents, Spelling
from tests.shorthand import (
    DYNAMIC,
    IMAGE,
    ROW,
    SUM,
    X,
    case,
    const,
    extent,
    hot,
    n,
    of,
    pad,
    t,
    turned,
)
from tests.witnesses.second import CUBE, join, look_up, stepped
from tests.witnesses.third import new_axis

HEIGHT = extent(X, 0)


def stretched(rows):
    return case(turned(n("expand", ROW, shape=join(rows, const(of([3])))), 1, 0), **DYNAMIC)


def regrouped(perm):
    return case(n("reshape", turned(n("reshape", IMAGE, shape=(1, 2, 2, 2, 2, 2)), *perm), shape=(1, 2, 4, 4)))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "copy_into_a_selected_view": (
        lambda rows: case(n("concat", t(2, 3), t(rows, 3), axis=0), forms="concat.assigned"),
        1,
        2,
    ),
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
