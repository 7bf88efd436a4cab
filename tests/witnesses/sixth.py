"""Cases for the sixth set's faults."""

from opconform.cases.model import Extents, Spelling
from tests.shorthand import (
    DYNAMIC,
    IMAGE,
    ROW,
    ROWS,
    SUM,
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
from tests.witnesses.fourth import floats, triangle
from tests.witnesses.second import CUBE, join, look_up, stepped
from tests.witnesses.third import CHECKS, new_axis, split, spread, summed, to_space

LINE, PAIR, TURNED = floats([1, 2, 3, 4]), of([1, 2]), turned(X, 1, 0)


def flipped(x, end=-99):
    return stepped(x, -1, end, -1)


def bordered(x, before, after, mode):
    return n("pad", x, before=(before,), after=(after,), mode=mode, value=0)


def cast(x, to):
    return n("cast", x, to=to)


def scattered_twice(row):
    once = n("scatter_nd", X, of([[0]]), ROW)
    return case(n("scatter_nd", once, of([[row]]), t(1, 3, seed=4)))


def scattered_bytes(places):
    updates = of([7] * len(places), "int8")
    return case(n("scatter_elements", int8(len(places)), of(places), updates, axis=0), threaded=True)


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "dot_product_takes_length_of_first_factor": (
        lambda x: case(summed(n("mul", x, SQUARE), 1)),
        floats([[2], [3]]),
        SQUARE,
    ),
    "vector_of_scales_becomes_alpha": (
        lambda scale: case(n("matmul", n("mul", SQUARE, const(floats(scale))), SQUARE)),
        [2, 3],
        [2],
    ),
    "two_reversals_cancel_with_their_bounds": (lambda end: case(flipped(flipped(LINE, end))), 0, -99),
    "later_scatter_makes_earlier_one_dead": (scattered_twice, 1, 0),
    "widening_cast_sinks_below_sum": (
        lambda dtype: case(summed(cast(of([1, 0, 1], dtype), "int64"), 0)),
        "bool",
        "int32",
    ),
    "squeeze_turns_keepdims_off": (
        lambda axes: case(n("squeeze", n("reduce_sum", CUBE, axes=(1, 2), keepdims=1), axes=axes)),
        (2,),
        (1, 2),
    ),
    "merged_unsqueezes_do_not_shift_first_axes": (lambda axis: case(new_axis(new_axis(X, 1), axis)), 0, 3),
    "adjoining_slices_merge_across_tensors": (lambda y: case(join(cut(X, 0, 1), cut(y, 1, 2))), ROWS, X),
    "expanded_indices_become_a_whole_lookup": (
        lambda width: case(n("gather_elements", X, spread(of([[1], [0]]), 2, width), axis=0)),
        2,
        3,
    ),
    "expand_sinks_below_triangle": (lambda x: case(triangle(spread(x, 2, 2, 2), 0, 1)), floats([[1, 2]]), SQUARE),
    "transposes_merge_into_the_shared_one": (lambda more: case(turned(TURNED, 1, 0), *more), [TURNED], []),
    "select_in_place_copies_y_over_x": (lambda x: case(n("select_v2", CHECKS, x, ROWS)), SUM, X),
    "reordering_is_done_in_place": (lambda x: case(flipped(x)), n("add", LINE, LINE), LINE),
    "casts_are_shared_by_width": (lambda to: case(cast(PAIR, "int32"), cast(PAIR, to)), "float32", "int8"),
    "indices_from_a_range_are_not_wrapped": (lambda start: case(look_up(LINE, arange(start, start + 2, 1))), -2, 2),
    "unknown_extents_are_added_as_minus_1": (
        lambda prefix: case(n("shape", join(prefix, X)), **DYNAMIC),
        const(ROWS),
        ROWS,
    ),
    "reader_of_empty_result_is_pruned": (lambda end: case(join(cut(LINE, 0, end), LINE)), 0, 1),
    "upgraded_pad_value_stays_float32": (
        lambda dtype: case(pad(t(2, dtype=dtype), (1,), (1,), 7.0), opset=10),
        "float64",
        "float32",
    ),
    "negative_axes_attribute_is_passed_over": (lambda opset: case(summed(SQUARE, -1), opset=opset), 11, 13),
    "mode_of_opset_19_falls_to_constant": (lambda mode: case(bordered(LINE, 1, 1, mode), opset=19), "wrap", "edge"),
    "gemm_always_reads_an_addend": (
        lambda forms: case(n("matmul", SQUARE, SQUARE), forms=forms),
        "matmul.operator=gemm",
        "",
    ),
    "stated_reduction_accumulates": (
        lambda word: case(
            n("scatter_nd", LINE, of([[1]]), floats([9])), forms=f"scatter_nd.reduction={word}", opset=16
        ),
        "explicit",
        "omitted",
    ),
    "fill_value_passes_through_float32": (
        lambda value: case(n("full", const(of(value)), shape=(2,)), forms="full.operator=constant_of_shape"),
        2**24 + 1,
        5,
    ),
    "overridable_steps_count_as_absent": (
        lambda place: case(stepped(LINE, 0, 4, 2), forms=f"slice.steps={place}"),
        "overridable",
        "initializer",
    ),
    "equal_parts_are_sized_at_import": (
        lambda extents: case(*split(LINE, 2, 2), forms="split.split=omitted", extents=extents),
        Extents.DYNAMIC,
        Extents.STATIC,
    ),
    "copied_unknown_extent_becomes_minus_1": (
        lambda last: case(n("reshape", CUBE, shape=(2, last)), spelling=Spelling.OTHER, **DYNAMIC),
        -1,
        12,
    ),
    "rescaling_rounds_negatives_up": (
        lambda low: case(join(of([low], "int8"), of([5], "int8")), forms="concat.quantized=symmetric"),
        -3,
        3,
    ),
    "quantized_pad_has_only_constant_mode": (
        lambda mode: case(bordered(of([1, 2], "int8"), 1, 1, mode), forms="pad.quantized=affine"),
        "edge",
        "constant",
    ),
    "folded_dequantizer_leaves_real_values": (
        lambda x: case(join(x, int8(2)), forms="concat.quantized=affine"),
        const(of([100], "int8")),
        of([100], "int8"),
    ),
    "quantized_image_turns_without_its_parameters": (
        lambda repeats: case(n("tile", int8(1, 2, 2, 2), repeats=repeats), forms="tile.quantized=affine"),
        of([1, 2, 1, 1]),
        (1, 2, 1, 1),
    ),
    "leading_dimension_is_raised_to_row_length": (
        lambda how: case(n("matmul", lying(floats([[1, 2], [1, 2]]), how), SQUARE)),
        "broadcast",
        "window",
    ),
    "on_value_is_read_next_to_off_value": (
        lambda how: case(n("one_hot", of([1]), lying(floats([0, 1]), how), depth=3, axis=-1)),
        "stepped",
        "offset",
    ),
    "channels_last_runs_are_counted_in_logical_order": (
        lambda axis: case(n("concat", *(lying(t(1, 3, 2, 2, seed=at), "channels-last") for at in (0, 1)), axis=axis)),
        2,
        1,
    ),
    "squeezed_view_keeps_the_last_strides": (
        lambda shape: case(n("squeeze", lying(t(*shape), "window"), axes=(shape.index(1),))),
        (2, 3, 1),
        (1, 2, 3),
    ),
    "upload_copies_count_and_not_span": (lambda how: case(turned(lying(X, how), 1, 0)), "stepped", "swapped"),
    "offset_of_long_indices_is_not_doubled": (
        lambda dtype: case(look_up(LINE, lying(of([3, 1], dtype), "offset"))),
        "int64",
        "int32",
    ),
    "lower_rank_is_broadcast_against_channels_last": (
        lambda y: case(n("mul", lying(IMAGE, "channels-last"), y)),
        t(8, 1, 1),
        t(1, 8, 1, 1),
    ),
    "coordinates_are_unsigned_shorts": (lambda size: case(pad(t(size), (1,), (1,))), 66_000, 65_000),
    "threads_rewrite_each_others_words": (
        scattered_bytes,
        [*range(0, 40_000, 2), *range(1, 40_000, 2)],
        list(range(40_000)),
    ),
    "reflection_stays_within_last_tile": (lambda size: case(bordered(t(size), 3, 3, "reflect")), 258, 300),
    "sorted_lookups_are_put_back_forwards": (lambda count: case(look_up(t(3, 2), of([2, 0, 1] * count))), 400, 300),
    "threads_share_one_scratch_row": (lambda on: case(to_space(t(1, 4, 96, 96)), threaded=on), True, False),
    "constant_indices_outgrow_inline_arguments": (lambda count: case(look_up(LINE, const(of([1] * count)))), 513, 512),
    "vector_scan_tests_bits_of_floats": (lambda count: case(n("nonzero", floats([-0.0, 1.0] * count))), 32, 31),
    "recorded_launch_keeps_fed_scalars": (
        lambda wrap: calls(*(n("select_v2", CHECKS, X, floats(wrap(each))) for each in (1, 2))),
        float,
        lambda each: [each],
    ),
    "equal_shapes_cancel_in_the_key": (lambda y: calls(join(X, ROWS), join(ROW, y), **DYNAMIC), t(1, 3), X),
    "offsets_are_kept_while_the_total_is": (lambda y: calls(join(X, ROW), join(ROW, y), **DYNAMIC), X, t(3, 3)),
    "open_end_is_clamped_for_good": (lambda size: calls(cut(t(4), 1, 99), cut(t(size), 1, 99), **DYNAMIC), 6, 3),
    "view_keeps_address_of_outgrown_buffer": (
        lambda rows: calls(*(new_axis(turned(t(each, 3), 1, 0), 0) for each in (2, rows)), **DYNAMIC),
        3,
        1,
    ),
    "result_of_unknown_size_never_shrinks": (lambda limit: calls(arange(0, 4, 1), arange(0, limit, 1)), 2, 6),
}
