"""Cases for the fresh set's reports."""

from tests.shorthand import ROW, ROWS, X, calls, case, const, cut, hot, lying, mask, n, of, pad, t, turned


def columns(data):
    return case(n("gather", data, of([2, 0]), axis=1))


def widened(axes):
    return case(n("unsqueeze", X, axes=axes))


def joined_twice(operands):
    return case(n("concat", X, ROWS, axis=1), n("concat", *operands, axis=1))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "columns_of_many_rows_are_mostly_lost": (columns, t(721, 10), t(720, 10)),
    "inferred_shape_gains_only_one_axis": (widened, (0, 2), (0,)),
    "one_hot_needs_two_classes": (
        lambda depth: case(n("one_hot", of([0, 0]), of([0, 1], "float32"), depth=depth, axis=-1)),
        1,
        2,
    ),
    "negative_class_throws": (lambda index: case(hot([0, index])), -1, 1),
    "gather_from_a_strided_view_reads_astray": (columns, lying(X, "stepped"), X),
    "only_the_branches_are_broadcast": (lambda shape: case(n("select_v2", mask(*shape), X, ROW)), (2, 1), (2, 3)),
    "row_counter_resets_its_outermost_axis": (
        lambda rows: case(n("gather_elements", t(rows, 3), of([[2, 0]] * rows), axis=1)),
        3,
        2,
    ),
    "zero_extent_hides_a_wrapped_divisor": (
        lambda shape: case(n("reshape", t(5), shape=shape)),
        (0, 7 * 2**28, 10**8, 3 * 2**29, -1),
        (1, -1),
    ),
    "permutation_without_unit_axes_is_not_renumbered": (lambda last: case(turned(t(4, 4, last), 2, 0, 1)), 1, 3),
    "negative_new_axis_becomes_a_zero_extent": (widened, (1, -1), (1, 3)),
    "kept_extent_is_looked_up_from_the_front": (lambda last: case(n("expand", t(3), shape=(2, last))), 1, 3),
    "device_has_no_tile_of_rank_0": (lambda repeats: case(n("tile", t(*repeats), repeats=repeats)), (), (2,)),
    "concat_of_one_takes_a_used_name": (joined_twice, (X,), (ROWS, X)),
    "converted_slice_needs_constant_bounds": (lambda start: case(cut(X, start, 2)), of([1]), const(of([1]))),
    "pad_only_at_the_ends_is_a_plain_copy": (lambda before: case(pad(X, before, (1, 1))), (0, 0), (1, 1)),
    "split_into_one_part_ignores_its_size": (lambda size: case(n("split", t(1, 10), sizes=(size,), axis=1)), 4, 10),
    "cached_nonzero_asks_for_a_second_input": (lambda first: calls(n("nonzero", first), n("nonzero", X)), ROWS, ROW),
}
