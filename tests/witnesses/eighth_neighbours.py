"""Cases for the eighth set's faults that need a neighbour."""

from tests.shorthand import IMAGE, ROWS, X, arange, case, const, cut, hot, n, of, pad, t, turned
from tests.witnesses.fourth import floats
from tests.witnesses.second import join, look_up, stepped
from tests.witnesses.sixth import LINE, bordered
from tests.witnesses.third import spread, summed, to_space

ODD, EVEN, MATRIX = floats([1, 3, 5, 7]), floats([2, 4, 6, 8]), floats([[1, 2], [3, 4]])
TWICE, BATCH = n("add", LINE, LINE), floats([[[1, 2], [3, 4]], [[5, 6], [7, 8]]])


def copied_from(source):
    places = of([[1]])
    return case(n("scatter_nd", X, places, n("gather_nd", source, places, batch_dims=0)))


def biased_twice(op):
    return case(n("add", n(op, n("matmul", MATRIX, MATRIX), const(floats([1, 2]))), const(floats([3, 5]))))


def read_before_update(other):
    return case(n("mul", TWICE, other), n("add", TWICE, EVEN))


def looked_up_twice(rows):
    last = const(of([-1]))
    return case(look_up(X, last), look_up(t(rows, 3, seed=1), last))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "common_factor_is_struck_out_by_position": (
        lambda factors: case(n("add", n("mul", LINE, ODD), n("mul", *factors))),
        (EVEN, LINE),
        (LINE, EVEN),
    ),
    "slice_of_product_rises_into_left_operand_only": (
        lambda right: case(cut(n("matmul", BATCH, right), 0, 1)),
        BATCH,
        MATRIX,
    ),
    "stretched_axis_is_told_from_the_front": (
        lambda x: case(cut(spread(x, 2, 3, 4), 0, 1, axis=1)),
        t(3, 1),
        t(2, 1, 4),
    ),
    "lookup_in_range_becomes_its_formula": (lambda index: case(look_up(arange(2, 10, 2), of([index]))), -1, 3),
    "slice_within_border_becomes_fill": (lambda mode: case(cut(bordered(LINE, 2, 2, mode), 0, 2)), "edge", "constant"),
    "copy_between_tensors_passes_for_write_back": (copied_from, ROWS, X),
    "embedding_bags_are_always_rows": (lambda axis: case(summed(look_up(LINE, of([[0, 1], [2, 3]])), axis)), 0, 1),
    "second_addend_replaces_fused_bias": (biased_twice, "add", "mul"),
    "shape_is_read_inside_channels_last_region": (lambda end: case(n("shape", to_space(IMAGE), end=end)), 4, 1),
    "transpose_folds_into_axis_of_one_hot": (
        lambda perm: case(turned(hot([[0, 1], [2, 0]]), *perm)),
        (2, 1, 0),
        (2, 0, 1),
    ),
    "backward_slice_keeps_order_of_operands": (
        lambda bounds: case(stepped(join(ODD, EVEN), *bounds)),
        (6, 1, -1),
        (1, 6, 1),
    ),
    "sibling_slices_become_split_by_total_length": (
        lambda start: case(cut(LINE, 0, 2), cut(LINE, start, start + 2)),
        1,
        2,
    ),
    "work_in_place_on_concat_reaches_its_operand": (
        lambda more: case(n("mul", join(TWICE, ODD), floats([3])), *more),
        [TWICE],
        [],
    ),
    "fused_intermediate_is_not_stored_for_the_caller": (lambda more: case(n("mul", TWICE, ODD), *more), [TWICE], []),
    "writer_in_place_overtakes_deeper_reader": (read_before_update, n("add", n("add", ODD, ODD), ODD), ODD),
    "pads_of_one_tensor_share_its_border": (
        lambda value: case(pad(TWICE, (1,), (1,)), pad(TWICE, (2,), (0,), value)),
        5,
        0,
    ),
    "shared_indices_are_wrapped_for_first_reader": (looked_up_twice, 4, 2),
}
