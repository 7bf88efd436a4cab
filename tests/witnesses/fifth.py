"""Cases for the fifth set's faults."""

from dataclasses import replace

from opconform.cases.model import Extents, Spelling
from tests.shorthand import (
    DYNAMIC,
    IMAGE,
    ROW,
    ROWS,
    SUM,
    X,
    calls,
    case,
    const,
    cut,
    hot,
    int8,
    lying,
    mask,
    n,
    of,
    pad,
    t,
    turned,
)
from tests.witnesses.fourth import floats, triangle
from tests.witnesses.second import BYTES, CUBE, join, look_up, stepped
from tests.witnesses.third import CHECKS, new_axis, split, spread, summed

SQUARE, PICTURE = floats([[1, 2], [3, 4]]), t(1, 1, 4, 4)
SWAPS, HALVES = of([[1, 1], [0, 0]]), split(t(4, 3), 2, 2)


def phases(order):
    slices = (n("slice", PICTURE, starts=starts, ends=(4, 4), axes=(2, 3), steps=(2, 2)) for starts in order)
    return case(n("concat", *slices, axis=1))


def read_back(axis):
    written = n("scatter_elements", t(2, 2), SWAPS, SQUARE, axis=0)
    return case(n("gather_elements", written, SWAPS, axis=axis))


def ones(*shape):
    return const(floats([[1] * shape[1]] * shape[0]))


def split_by_fed(sizes):
    fixed = case(*split(X, *sizes, axis=1))
    (node,) = fixed.nodes
    return fixed.with_input("sizes", of(sizes)).with_node(replace(node, args={**node.args, "sizes": "sizes"}))


def retried(index):
    return calls(*(look_up(X, of(each)) for each in ([0], [0, index], [0, 1])), **DYNAMIC)


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "lookups_compose_across_axes": (
        lambda axis: case(n("gather", look_up(X, const(of([1, 0]))), const(of([1, 0])), axis=axis)),
        1,
        0,
    ),
    "sliced_axes_are_compared_as_written": (lambda axis: case(cut(cut(X, 1, 3, axis=1), 0, 1, axis=axis)), -1, 0),
    "neutral_constant_takes_its_extents_along": (lambda x: case(n("mul", x, ones(2, 3))), ROW, X),
    "sibling_products_are_split_evenly": (
        lambda width: case(n("matmul", X, ones(3, 2)), n("matmul", X, ones(3, width))),
        4,
        2,
    ),
    "sum_drops_any_pad": (lambda value: case(summed(pad(SQUARE, (1, 0), (0, 0), value), 0)), 2, 0),
    "slice_rises_above_triangle": (lambda start: case(cut(triangle(SQUARE, 0, 0), start, start + 1)), 1, 0),
    "read_after_scatter_ignores_axis": (read_back, 1, 0),
    "joined_phases_become_space_to_depth": (
        phases,
        ((0, 0), (1, 0), (0, 1), (1, 1)),
        ((0, 0), (0, 1), (1, 0), (1, 1)),
    ),
    "constant_borders_become_one_pad": (lambda last: case(join(const(floats([1])), t(3), const(floats([last])))), 2, 1),
    "comparison_with_a_flag_is_a_negation": (
        lambda flag: case(n("select_v2", n("equal", CHECKS, const(of(flag, "bool"))), X, ROWS)),
        1,
        0,
    ),
    "lookup_rises_above_cut_of_later_axis": (lambda at: case(look_up(cut(CUBE, 1, 3, axis=1), of(at))), 1, [1]),
    "result_takes_buffer_of_stretched_operand": (
        lambda y: case(n("add", n("add", floats([1, 2]), floats([3, 4])), y)),
        SQUARE,
        floats([1, 2]),
    ),
    "view_of_split_result_loses_its_offset": (lambda at: case(new_axis(HALVES[at], 0)), 1, 0),
    "output_is_freed_after_its_last_reader": (
        lambda more: case(n("mul", turned(SUM, 1, 0), floats(3)), *more),
        (SUM,),
        (),
    ),
    "common_nodes_ignore_which_result": (lambda x: case(turned(HALVES[0], 1, 0), turned(x, 1, 0)), HALVES[1], X),
    "common_nodes_ignore_run_time_parameters": (lambda start: case(cut(X, of([0]), 2), cut(X, start, 2)), of([1]), 1),
    "stepped_extent_is_rounded_down": (lambda size: case(n("shape", stepped(t(size), 0, 99, 2)), **DYNAMIC), 5, 6),
    "missing_upper_is_false": (
        lambda word: case(triangle(SQUARE, 0, 1), forms=f"trilu.upper={word}"),
        "omitted",
        "explicit",
    ),
    "sum_takes_axes_input_from_opset_18": (lambda opset: case(summed(SQUARE, 0), opset=opset), 13, 18),
    "fed_pad_value_falls_back_to_zero": (
        lambda place: case(pad(t(2), (1,), (1,), 7.0), forms=f"pad.constant_value={place}"),
        "fed",
        "node",
    ),
    "end_amounts_are_found_by_the_rank": (
        lambda after: case(pad(X, (0, 0), after), spelling=Spelling.OTHER),
        (0, 1),
        (1, 1),
    ),
    "allowzero_is_never_read": (lambda shape: case(n("reshape", t(0, 3), shape=shape)), (3, 0), (0, 6)),
    "float_depth_is_read_as_an_integer": (
        lambda dtype: case(hot([1]), forms=f"one_hot.parameter_type={dtype}"),
        "float32",
        "int32",
    ),
    "shape_end_of_0_counts_as_absent": (lambda end: case(n("shape", X, end=end)), 0, 1),
    "constant_of_no_extents_is_a_vector": (
        lambda shape: case(n("full", const(floats(2)), shape=shape), forms="full.operator=constant_of_shape"),
        (),
        (2,),
    ),
    "unknown_extent_is_never_stretched": (
        lambda extents: case(spread(ROW, 2, 3), extents=Extents(extents)),
        "dynamic",
        "symbolic",
    ),
    "multiplier_of_one_saturates": (
        lambda x: case(n("select_v2", CHECKS, of(x, "int8"), of(-3, "int8")), forms="select_v2.quantized=affine"),
        100,
        5,
    ),
    "off_value_is_the_zero_point": (
        lambda off: case(
            n("one_hot", of([1]), of([off, 9], "int8"), depth=3, axis=-1), forms="one_hot.quantized=symmetric"
        ),
        -4,
        0,
    ),
    "removed_no_op_takes_its_quantizer_along": (
        lambda repeats: case(n("tile", BYTES, repeats=repeats), forms="tile.quantized=affine"),
        (1, 1),
        (2, 1),
    ),
    "packed_channels_are_joined_with_their_filler": (
        lambda depth: case(
            n("concat", int8(1, depth, 2, 2), int8(1, 2, 2, 2), axis=1), forms="concat.quantized=affine"
        ),
        3,
        4,
    ),
    "batch_is_folded_into_rows_at_any_stride": (
        lambda how: case(n("matmul", lying(floats([[[1, 2], [3, 4]], [[5, 6], [7, 8]]]), how), SQUARE)),
        "swapped",
        "window",
    ),
    "channels_last_axis_is_mapped_only_from_the_front": (
        lambda axis: case(n("gather", lying(IMAGE, "channels-last"), of([1, 0]), axis=axis)),
        -1,
        3,
    ),
    "crop_moves_the_address_by_compact_strides": (
        lambda before: case(pad(lying(X, "swapped"), before, (0, 0))),
        (-1, 0),
        (1, 0),
    ),
    "scatter_from_own_buffer_is_skipped": (
        lambda how: case(n("scatter_elements", SQUARE, SWAPS, lying(SQUARE, how), axis=0)),
        "shared",
        "plain",
    ),
    "count_covers_only_stored_elements": (
        lambda how: case(n("nonzero", lying(floats([[1, 0], [1, 0]]), how))),
        "broadcast",
        "swapped",
    ),
    "kept_axes_merge_without_a_look_at_strides": (
        lambda x: case(spread(lying(x, "window"), 2, 2, 3)),
        X,
        t(2, 1, 3),
    ),
    "vector_width_follows_first_address": (lambda size: case(join(t(size), lying(t(size, seed=1), "offset"))), 4, 3),
    "pitch_of_block_copy_has_16_bits": (lambda width: case(cut(t(2, width), 1, 9, axis=1)), 17_000, 16_000),
    "block_counts_are_scanned_in_one_block": (lambda size: case(n("nonzero", mask(size))), 70_000, 65_536),
    "thread_crosses_one_boundary_only": (
        lambda size: case(join(t(15_000), t(size, seed=1), t(20_000, seed=2)), threaded=True),
        10,
        15_000,
    ),
    "large_fill_repeats_four_bytes": (lambda size: case(pad(t(size, dtype="int64"), (1,), (1,), 7)), 600, 500),
    "run_of_indices_is_told_by_its_ends": (
        lambda group: case(look_up(t(8), of(group * 8))),
        [0, 2, 4, 6, 1, 3, 5, 7],
        list(range(8)),
    ),
    "threads_restart_the_repeated_operand": (
        lambda rows: case(n("select_v2", mask(rows, 200), t(200), floats(0)), threaded=True),
        201,
        200,
    ),
    "slice_of_updates_gets_one_block": (
        lambda width: case(n("scatter_nd", t(2, width), of([[1]]), t(1, width, seed=1))),
        1100,
        1024,
    ),
    "extents_once_equal_share_a_symbol": (
        lambda x: calls(turned(x, 1, 0), turned(X, 1, 0), **DYNAMIC),
        SQUARE,
        t(3, 2),
    ),
    "plan_is_kept_for_other_strides": (
        lambda how: calls(cut(X, 0, 1), cut(lying(ROWS, how), 0, 1)),
        "swapped",
        "plain",
    ),
    "border_is_filled_only_when_buffer_grows": (
        lambda size: calls(*(pad(floats([5] * each), (1,), (1,)) for each in (3, size)), **DYNAMIC),
        2,
        4,
    ),
    "sizes_are_appended_at_each_call": (
        lambda sizes: replace(split_by_fed(sizes), earlier_calls=(split_by_fed([1, 2]),)),
        [2, 1],
        [1, 2],
    ),
    "refused_call_marks_its_shapes_as_planned": (retried, 9, 1),
    "accumulator_is_cleared_only_when_allocated": (
        lambda size: calls(*(summed(floats([each] * size), 0) for each in (1, 2))),
        32,
        8,
    ),
}
