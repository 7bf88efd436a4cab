"""Cases for the eighth set's faults."""

from opconform.cases.model import Extents
from tests.shorthand import (
    DYNAMIC,
    IMAGE,
    ROW,
    ROWS,
    X,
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
from tests.witnesses.fourth import floats, triangle
from tests.witnesses.second import BYTES, join, look_up
from tests.witnesses.sixth import LINE, cast
from tests.witnesses.third import CHECKS, new_axis, split, spread, summed


def cropped(axes):
    return case(n("slice", t(3, 3), starts=(0, 1), ends=(1, 3), axes=axes, steps=(1, 1)), opset=9)


def read_twice(scheme):
    return case(turned(BYTES, 1, 0), cut(BYTES, 0, 1), forms=f"transpose.quantized={scheme} slice.quantized=affine")


def masked(value):
    return case(n("select_v2", CHECKS, value, BYTES), forms="select_v2.quantized=affine")


def dot(terms):
    return case(n("matmul", floats([1] * terms), floats([2] * terms)))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "inlined_axis_reference_reads_as_0": (
        lambda axis: case(n("concat", X, ROWS, axis=axis), forms="concat.within=function"),
        1,
        0,
    ),
    "carried_tensor_keeps_its_initial_shape": (
        lambda word: case(turned(X, 1, 0), forms=f"transpose.within={word}"),
        "loop",
        "if",
    ),
    "initializer_read_only_in_subgraph_is_pruned": (
        lambda y: case(n("add", X, y), forms="add.within=if"),
        const(ROW),
        ROW,
    ),
    "default_mode_is_text_and_not_bytes": (
        lambda word: case(pad(LINE, (1,), (1,)), forms=f"pad.mode={word}"),
        "omitted",
        "explicit",
    ),
    "each_use_of_a_name_is_a_new_symbol": (
        lambda extents: case(join(X, ROWS), extents=extents),
        Extents.SYMBOLIC,
        Extents.STATIC,
    ),
    "fill_value_is_sought_in_typed_fields": (
        lambda value: case(n("full", const(floats(value)), shape=(2,)), forms="full.operator=constant_of_shape"),
        1,
        0,
    ),
    "squeeze_without_axes_spares_the_batch": (
        lambda word: case(n("squeeze", ROW, axes=(0,)), forms=f"squeeze.axes={word}"),
        "omitted",
        "initializer",
    ),
    "bounds_in_attributes_follow_rising_axes": (cropped, (1, 0), (0, 1)),
    "opset_past_the_table_gets_oldest_importer": (lambda opset: case(new_axis(X, 0), opset=opset), 21, 19),
    "pad_value_is_quantized_by_truncation": (
        lambda value: case(pad(int8(2), (1,), (1,), value), forms="pad.quantized=symmetric"),
        5,
        0,
    ),
    "scale_lifts_a_scalar_to_a_vector": (
        lambda x: case(n("select", x, dim=0, index=1), forms="select.quantized=affine"),
        int8(3),
        BYTES,
    ),
    "dequantizers_merge_across_zero_points": (read_twice, "symmetric", "affine"),
    "inlined_scalar_is_quantized_again": (masked, const(of(-3, "int8")), of(-3, "int8")),
    "flat_cast_fills_a_row_major_result": (lambda how: case(cast(lying(X, how), "int32")), "swapped", "window"),
    "vector_of_a_product_has_increment_1": (
        lambda how: case(n("matmul", SQUARE, lying(floats([1, 2]), how))),
        "stepped",
        "offset",
    ),
    "column_major_factors_give_column_major_product": (
        lambda how: case(n("matmul", lying(SQUARE, "swapped"), lying(X, how))),
        "swapped",
        "offset",
    ),
    "triangle_is_written_with_pitch_of_input": (lambda how: case(triangle(lying(X, how), 0, 1)), "window", "swapped"),
    "stretched_axis_is_summed_once": (
        lambda axis: case(summed(lying(floats([[1, 2], [1, 2]]), "broadcast"), axis)),
        0,
        1,
    ),
    "channels_last_parts_are_cut_as_runs": (
        lambda how: case(*split(lying(IMAGE, how), 4, 4, axis=1)),
        "channels-last",
        "offset",
    ),
    "compact_copy_is_bound_at_offset_of_view": (
        lambda how: case(n("tile", lying(X, how), repeats=(2, 1))),
        "window",
        "stepped",
    ),
    "last_vector_of_dot_overlaps_the_one_before": (dot, 70, 64),
    "shares_of_a_sum_include_their_ends": (
        lambda on: case(summed(of([1, 0, 0, 0] * 10_000, "int32"), 0), threaded=on),
        True,
        False,
    ),
    "tail_of_three_planes_starts_at_pixel_count": (lambda width: case(turned(int8(4, width, 3), 2, 0, 1)), 5, 4),
    "capped_grid_has_no_loop_over_the_rest": (lambda rows: case(spread(t(1, 512), rows, 512)), 513, 2),
    "narrowed_indices_are_read_with_a_sign": (lambda index: case(look_up(t(50_000), of([index]))), 40_000, 30_000),
    "tiles_off_the_main_diagonal_ignore_k": (lambda k: case(triangle(t(65, 65), k, 1)), 2, 0),
    "threads_repeat_a_block_that_is_not_finished": (
        lambda on: case(n("tile", t(10_000), repeats=(4,)), threaded=on),
        True,
        False,
    ),
    "key_has_the_shapes_but_not_the_axes": (
        lambda x: calls(turned(t(2, 2, 2), 0, 2, 1), turned(x, 1, 0, 2)),
        t(2, 2, 2),
        t(2, 3, 2),
    ),
    "results_take_turns_in_two_buffers": (
        lambda count: calls(*(cut(floats([each, 9]), 0, 1) for each in range(count))),
        3,
        2,
    ),
    "counter_of_positions_is_zeroed_once": (
        lambda first: calls(n("nonzero", of(first)), n("nonzero", of([0, 1]))),
        [1, 0],
        [0, 0],
    ),
    "negative_axis_is_resolved_by_first_rank": (
        lambda first: calls(*(n("concat", x, x, axis=-1) for x in (first, X)), extents=Extents.UNRANKED),
        LINE,
        ROW,
    ),
    "broadcast_extents_are_written_into_target": (
        lambda rows: calls(*(spread(t(each, 1), 1, 3) for each in (2, rows)), **DYNAMIC),
        1,
        2,
    ),
    "sum_of_no_terms_leaves_last_result": (lambda rows: calls(summed(X, 0), summed(t(rows, 3), 0), **DYNAMIC), 0, 1),
}
