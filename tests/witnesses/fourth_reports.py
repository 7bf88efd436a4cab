"""Cases for the fourth set's reports."""

from opconform.cases.model import Extents, Spelling
from tests.shorthand import (
    ROW,
    SUM,
    X,
    case,
    const,
    cut,
    n,
    of,
    t,
    turned,
)
from tests.witnesses.second import CUBE, look_up
from tests.witnesses.third import new_axis, spread, summed


def blocks(x, size):
    return case(n("depth_to_space", x, blocksize=size, mode="dcr"))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "strided_view_of_input_is_returned": (lambda dim: case(n("select", t(4, 4), dim=dim, index=0)), 1, 0),
    "shortened_chain_copies_other_extents": (
        lambda how: case(n("reshape", n("reshape", t(6, 4), shape=(2, 3, 4)), shape=(3, 2, 4)), spelling=how),
        Spelling.OTHER,
        Spelling.PLAIN,
    ),
    "shared_permutation_is_undone_by_itself": (
        lambda perm: case(n("add", turned(CUBE, *perm), turned(t(2, 3, 4, seed=1), *perm))),
        (1, 2, 0),
        (0, 2, 1),
    ),
    "reduced_axes_are_put_back": (lambda axis: case(new_axis(summed(CUBE, 1), axis)), 1, 0),
    "batch_axis_is_not_tiled": (lambda repeats: case(n("tile", X, repeats=repeats)), (2, 1), (1, 2)),
    "slice_of_unknown_rank": (lambda extents: case(cut(X, 0, 1), extents=Extents(extents)), "unranked", "dynamic"),
    "irregular_indices_become_a_view": (lambda at: case(look_up(t(8), const(of(at)))), [0, 1, 4, 6], [0, 1, 4, 5]),
    "scatter_out_of_place_skips_the_copy": (
        lambda more: case(n("scatter_nd", SUM, of([[0]]), ROW), *more),
        (SUM,),
        (),
    ),
    "unsigned_indices_crash_the_verifier": (
        lambda dtype: case(n("gather_nd", X, of([[1]], dtype), batch_dims=0)),
        "uint32",
        "int64",
    ),
    "tuple_length_is_taken_from_the_rank": (
        lambda operands: case(n("scatter_nd", X, *operands)),
        (of([[0, 1]]), t(1)),
        (of([[0]]), ROW),
    ),
    "block_area_wraps_to_zero": (lambda size: blocks(t(1, 4, 1, 1), size), 2**16, 2),
    "one_hot_of_int8_values": (
        lambda dtype: case(n("one_hot", of([1]), of([0, 1], dtype), depth=3, axis=-1)),
        "int8",
        "float32",
    ),
    "select_down_to_a_number": (lambda x: case(n("select", x, dim=0, index=1)), t(3), X),
    "inferred_extent_divides_by_zero": (lambda shape: case(n("reshape", t(0, 3), shape=shape)), (0, -1), (-1, 3)),
    "moving_unit_axes_copies_a_part": (lambda width: case(turned(t(2, 2, 1, width), 0, 2, 3, 1)), 1, 2),
    "unsqueeze_without_axes": (lambda axes: case(n("unsqueeze", X, axes=axes)), (), (0,)),
    "slice_straight_after_expand": (lambda x: case(cut(x, 0, 1)), spread(ROW, 2, 3), SUM),
    "folded_lookup_stays_float": (
        lambda table: case(look_up(table, const(of(1)))),
        const(of([3, 8, 8], "int32")),
        of([3, 8, 8], "int32"),
    ),
}
