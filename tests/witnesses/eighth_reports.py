"""Cases for the eighth set's reports."""

from opconform.cases.model import Extents
from tests.shorthand import IMAGE, ROW, X, case, n, of, pad, t, turned
from tests.witnesses.fourth_reports import blocks


def gathered(data, indices, axis=0):
    return case(n("gather", data, indices, axis=axis))


def halved(width):
    parts = n("split", t(1, 768, 3, width), sizes=(256, 512), axis=1)
    return case((parts, 0), (parts, 1))


def scattered(indices):
    return case(n("scatter_nd", t(5), of(indices), t(2, seed=1)))


def classed(axis):
    return case(n("one_hot", of([[[[0, 1]], [[1, 1]]]]), of([0, 1], "float32"), depth=2, axis=axis))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "nothing_gathered_from_a_scalar_is_garbage": (lambda data: gathered(data, t(0, dtype="int64")), t(), t(3)),
    "indices_may_have_fewer_axes": (lambda indices: case(n("gather_elements", X, of(indices), axis=0)), [0], [[0]]),
    "open_batch_hides_a_wrong_count": (
        lambda last: case(n("reshape", t(2, 2, 3, 8), shape=(2, 6, last)), extents=Extents.DYNAMIC),
        4,
        8,
    ),
    "outer_axes_swap_with_stray_elements": (lambda perm: case(turned(IMAGE, *perm)), (3, 1, 2, 0), (0, 2, 3, 1)),
    "squeeze_needs_no_unit_axis": (lambda x: case(n("squeeze", x, axes=(1,))), X, t(2, 1)),
    "matrix_cannot_be_expanded": (lambda x: case(n("expand", x, shape=(2, 3))), ROW, t(3)),
    "joined_vectors_are_zeros": (lambda x: case(n("concat", x, x, axis=0)), t(3), X),
    # Every select is wrong, so the everyday case takes the same row by a gather.
    "index_is_read_as_the_end_of_a_range": (case, n("select", X, dim=0, index=0), n("gather", X, of(0), axis=0)),
    "view_of_only_padding_has_no_offset": (
        lambda index: case(n("select", pad(t(2), (1,), (0,)), dim=0, index=index)),
        0,
        1,
    ),
    "gather_method_drops_its_axis": (lambda axis: gathered(t(2, 4, 6), of([0, 1]), axis), 1, 0),
    "large_split_behind_unit_axes_leaves_zeros": (halved, 1400, 2),
    "nonzero_needs_an_element": (lambda size: case(n("nonzero", t(size))), 0, 3),
    "check_of_updates_reads_past_their_rank": (scattered, [[[3]], [[1]]], [[3], [1]]),
    "gathered_rows_have_no_output": (lambda axis: gathered(t(10, 10), of([0, 1, 5]), axis), 0, 1),
    "flatten_joins_just_two_axes": (lambda x: case(n("flatten", x, axis=0)), t(2, 3, 4), X),
    "huge_block_divides_by_zero": (lambda size: blocks(t(1, 12, 2, 3), size), 2**29, 2),
    "classes_replace_the_second_axis": (classed, 1, -1),
}
