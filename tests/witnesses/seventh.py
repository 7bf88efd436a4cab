"""Cases for the seventh set's faults."""

from opconform.cases.model import Extents
from tests.shorthand import (
    DYNAMIC,
    IMAGE,
    ROW,
    ROWS,
    X,
    arange,
    calls,
    case,
    const,
    cut,
    int8,
    lying,
    n,
    of,
    pad,
    t,
    turned,
)
from tests.witnesses.fifth import SQUARE
from tests.witnesses.fourth import floats
from tests.witnesses.second import CUBE, join, look_up
from tests.witnesses.sixth import LINE, PAIR, bordered, cast
from tests.witnesses.third import CHECKS, new_axis, split, summed, to_space

FIRST, LAST, DOUBLED = const(floats([7])), const(floats([9])), n("add", SQUARE, SQUARE)


def fill(value):
    return n("full", const(floats(value)), shape=(2,))


def filled_twice(value):
    once = n("select_v2", CHECKS, const(floats(value)), X)
    return case(n("select_v2", of([1, 0, 0], "bool"), const(floats(0)), once))


def cut_between(ends):
    """The starts are computed first, and then the ends if they are a node."""
    starts = n("add", of([1]), of([0]))
    return case(n("slice", LINE, starts=starts, ends=ends, axes=(0,), steps=(1,)))


def nested_split(axis):
    upper, lower = split(t(4, 2), 2, 2)
    return case(upper, *split(lower, 1, 1, axis=axis))


def flags(count):
    return of([1] * count, "bool")


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "constants_are_joined_across_other_operands": (
        lambda operands: case(join(*operands)),
        (FIRST, LINE, LAST),
        (LINE, FIRST, LAST),
    ),
    "views_of_both_operands_sink_as_one": (
        lambda axis: case(n("add", new_axis(PAIR, 0), new_axis(of([5, 7]), axis))),
        1,
        0,
    ),
    "sum_over_joined_axis_becomes_addition": (lambda rows: case(summed(join(t(rows, 3), t(rows, 3)), 0, 1)), 2, 1),
    "shift_before_scale_is_not_scaled": (
        lambda ops: case(n(ops[1], n(ops[0], LINE, FIRST), LAST)),
        ("add", "mul"),
        ("mul", "add"),
    ),
    "widening_cast_sinks_below_pad": (lambda value: case(pad(cast(flags(2), "int32"), (1,), (1,), value)), -100, 0),
    "channel_constant_rises_above_blocks_as_dcr": (
        lambda mode: case(n("add", to_space(IMAGE, mode), const(floats([[[1]], [[2]]])))),
        "crd",
        "dcr",
    ),
    "nested_splits_merge_across_axes": (nested_split, 1, 0),
    "slice_beside_its_source_becomes_edge_pad": (lambda at: case(join(cut(LINE, at, at + 1), LINE)), 3, 0),
    "masked_fills_merge_with_outer_value": (filled_twice, -9, 0),
    "computed_parameter_is_freed_before_its_use": (cut_between, n("add", of([2]), of([1])), of([3])),
    "operand_read_twice_is_released_twice": (lambda more: case(n("mul", DOUBLED, DOUBLED), *more), [DOUBLED], []),
    "widening_cast_is_done_in_place": (lambda to: case(cast(n("add", LINE, LINE), to)), "float64", "int32"),
    "node_is_dead_if_its_first_result_is": (lambda part: case(split(LINE, 2, 2)[part]), 1, 0),
    "common_fills_ignore_their_value": (lambda value: case(join(fill(0), fill(value))), 1, 0),
    "product_accumulates_into_live_addend": (
        lambda more: case(n("add", n("matmul", SQUARE, SQUARE), DOUBLED), *more),
        [DOUBLED],
        [],
    ),
    "counted_extents_share_one_symbol": (lambda limit: case(arange(0, 3, 1), arange(1, limit, 1)), 6, 4),
    "unknown_extent_broadcasts_to_1": (lambda y: case(n("shape", n("add", X, const(y))), **DYNAMIC), ROW, t(3)),
    "unknown_extents_pass_for_units": (
        lambda extents: case(turned(X, 1, 0), extents=extents),
        Extents.DYNAMIC,
        Extents.STATIC,
    ),
    "sum_without_axes_ignores_keepdims": (
        lambda word: case(n("reduce_sum", SQUARE, axes=(0, 1), keepdims=1), forms=f"reduce_sum.axes={word}"),
        "omitted",
        "initializer",
    ),
    "stated_saturate_is_an_unknown_attribute": (
        lambda word: case(cast(PAIR, "float32"), forms=f"cast.saturate={word}"),
        "explicit",
        "omitted",
    ),
    "pads_attribute_never_crops": (lambda opset: case(pad(LINE, (-1,), (1,)), opset=opset), 10, 11),
    "axes_input_is_wrapped_for_one_new_axis": (
        lambda opset: case(n("unsqueeze", X, axes=(0, -1)), opset=opset),
        13,
        11,
    ),
    "constant_without_bytes_has_no_data": (
        lambda place: case(n("reshape", t(1), shape=()), forms=f"reshape.shape={place}"),
        "node",
        "initializer",
    ),
    "halves_in_constant_node_are_read_as_integers": (
        lambda dtype: case(join(t(2, dtype=dtype), const(of([1], dtype))), forms="concat.constants=node"),
        "float16",
        "float32",
    ),
    "flatten_of_unknown_extents_keeps_first_axis": (lambda axis: case(n("flatten", CUBE, axis=axis), **DYNAMIC), 2, 1),
    "indices_in_constant_node_are_not_wrapped": (
        lambda place: case(n("select", X, dim=0, index=-1), forms=f"select.indices={place}"),
        "node",
        "initializer",
    ),
    "positive_zero_point_gets_floor_of_relu": (
        lambda scheme: case(join(of([-3], "int8"), of([5], "int8")), forms=f"concat.quantized={scheme}"),
        "affine",
        "symmetric",
    ),
    "empty_operand_leaves_its_scale_behind": (
        lambda size: case(join(int8(size), int8(2)), forms="concat.quantized=affine"),
        0,
        1,
    ),
    "quantized_table_is_always_read_by_rows": (
        lambda axis: case(n("gather", const(int8(2, 2)), of([1, 0]), axis=axis), forms="gather.quantized=affine"),
        1,
        0,
    ),
    "inner_pair_cancels_with_unequal_zero_points": (
        lambda scheme: case(
            cut(turned(int8(2, 3), 1, 0), 0, 2), forms=f"transpose.quantized={scheme} slice.quantized=affine"
        ),
        "symmetric",
        "affine",
    ),
    "batch_stride_is_the_size_of_a_matrix": (
        lambda how: case(n("matmul", lying(t(2, 2, 2), how), SQUARE)),
        "stepped",
        "swapped",
    ),
    "whole_sum_runs_flat_over_the_buffer": (
        lambda how: case(n("reduce_sum", lying(SQUARE, how), axes=(0, 1), keepdims=0)),
        "window",
        "swapped",
    ),
    "stride_of_unit_axis_is_the_run_length": (
        lambda channels: case(n("concat", lying(t(1, channels, 2, 2), "channels-last"), IMAGE, axis=1)),
        1,
        2,
    ),
    "one_buffer_twice_is_a_gram_matrix": (
        lambda how: case(n("matmul", SQUARE, lying(SQUARE, how))),
        "shared",
        "offset",
    ),
    "offset_of_condition_is_scaled_as_a_value": (
        lambda how: case(n("select_v2", lying(CHECKS, how), X, ROWS)),
        "offset",
        "swapped",
    ),
    "border_is_read_without_strides": (
        lambda mode: case(bordered(lying(LINE, "stepped"), 1, 1, mode)),
        "edge",
        "constant",
    ),
    "negative_index_wraps_by_outer_stride": (
        lambda index: case(n("gather", lying(X, "window"), of([index]), axis=1)),
        -1,
        2,
    ),
    "halving_drops_odd_partial_sum": (lambda size: case(summed(of([1] * size, "int32"), 0)), 768, 1024),
    "last_group_of_tiles_counts_as_full": (
        lambda rows: case(n("matmul", floats([[1]] * rows), floats([[2] * 64]))),
        160,
        256,
    ),
    "byte_blend_reads_sign_of_condition": (
        lambda size: case(n("select_v2", flags(size), int8(size), of([-1] * size, "int8"))),
        32,
        31,
    ),
    "row_copy_overshoots_into_border": (lambda width: case(pad(t(2, width), (0, 1), (0, 1))), 33, 40),
    "vector_cast_extends_sign_of_unsigned": (lambda size: case(cast(of([200] * size, "uint8"), "float32")), 64, 63),
    "threads_append_positions_as_they_finish": (
        lambda on: case(n("nonzero", of([1] * 39_999 + [0], "bool")), threaded=on),
        True,
        False,
    ),
    "threads_unravel_their_start_by_input_shape": (
        lambda rows: case(turned(t(rows, 200), 1, 0), threaded=True),
        300,
        200,
    ),
    "key_pads_shapes_with_leading_ones": (lambda x: calls(n("add", ROW, ROW), n("add", x, x)), t(3), X),
    "view_of_input_points_into_staging_buffer": (
        lambda last: calls(*(new_axis(floats(each), 0) for each in ([1, 2], last)), **DYNAMIC),
        [3, 4],
        [3, 4, 5],
    ),
    "bounds_check_keeps_first_extent": (
        lambda index: calls(look_up(t(2), of([1])), look_up(t(4), of([index])), **DYNAMIC),
        3,
        1,
    ),
    "flat_loop_is_kept_once_shapes_were_equal": (
        lambda y: calls(n("add", X, ROWS), n("add", X, y), **DYNAMIC),
        ROW,
        ROWS,
    ),
    "captured_launches_keep_shape_read_from_values": (
        lambda limits: calls(*(arange(0, limit, 1) for limit in limits)),
        (2, 2, 3),
        (2, 3),
    ),
    "amounts_are_reversed_at_each_resize": (
        lambda rows: calls(*(n("tile", t(each, 3), repeats=(1, 2)) for each in (2, rows)), **DYNAMIC),
        3,
        2,
    ),
}
