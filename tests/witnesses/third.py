"""Cases for the third set's faults and reports."""

from opconform.cases.model import Extents, Spelling
from tests.shorthand import (
    DYNAMIC,
    IMAGE,
    LOWEST,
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
    mask,
    n,
    of,
    pad,
    t,
    turned,
)
from tests.witnesses.second import BYTES, CUBE, join, look_up, stepped

CHECKS, WEIGHT, FLAT = of([[1, 0, 1], [0, 1, 0]], "bool"), const(X), n("reshape", SUM, shape=(6,))
TURNED_BYTES = turned(BYTES, 1, 0)


def summed(x, axis, keepdims=0):
    return n("reduce_sum", x, axes=(axis,), keepdims=keepdims)


def new_axis(x, axis):
    return n("unsqueeze", x, axes=(axis,))


def to_space(x, mode="dcr"):
    return n("depth_to_space", x, blocksize=2, mode=mode)


def split(x, *sizes, axis=0):
    parts = n("split", x, sizes=sizes, axis=axis)
    return [(parts, at) for at in range(len(sizes))]


def spread(x, *shape):
    return n("expand", x, shape=shape)


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "gather_in_nested_branches": (
        lambda word: case(n("gather_elements", X, of([[0]]), axis=1), forms=f"gather_elements.within={word}"),
        "nested",
        "if",
    ),
    "selected_view_updated_in_place": (
        lambda forms: case(n("add", t(2, 1, 1, 1, 1, 3), ROW), forms=forms),
        "add.assigned",
        "",
    ),
    "lookup_in_slice_shifts_negative_indices": (lambda at: case(look_up(cut(t(6), 2, 5), of([at]))), -1, 1),
    "transpose_sinks_below_new_axis_unshifted": (lambda axis: case(new_axis(turned(X, 1, 0), axis)), 0, 2),
    "transposes_cancel_across_reshape": (
        lambda shape: case(turned(n("reshape", turned(X, 1, 0), shape=shape), 1, 0)),
        (2, 3),
        (3, 2),
    ),
    "merged_sums_do_not_renumber_axes": (lambda axis: case(summed(summed(CUBE, axis), 1)), 0, 2),
    "stack_on_last_axis_is_not_interleaved": (
        lambda axis: case(n("concat", new_axis(X, axis), new_axis(ROWS, axis), axis=axis)),
        2,
        1,
    ),
    "scatter_into_fill_starts_from_zeros": (
        lambda value: case(n("scatter_nd", n("full", of(value, "float32"), shape=(2, 3)), of([[0]]), ROW)),
        -1,
        0,
    ),
    "nested_select_keeps_first_branch": (
        lambda step: case(n("select_v2", CHECKS, *(ROW, n("select_v2", CHECKS, X, ROWS))[::step])),
        1,
        -1,
    ),
    "slice_of_tile_starts_at_a_copy": (lambda at: case(cut(n("tile", t(3), repeats=(3,)), at, at + 3)), 1, 3),
    "crop_and_pad_merge_to_net_amounts": (lambda sides: case(pad(cut(t(4), 1, 4), *sides)), [(1,), (0,)], [(0,), (1,)]),
    "block_moves_cancel_in_any_mode": (
        lambda mode: case(n("space_to_depth", to_space(IMAGE, mode), blocksize=2)),
        "crd",
        "dcr",
    ),
    "view_before_flatten_is_dropped": (lambda axis: case(n("flatten", new_axis(X, axis), axis=1)), 0, 2),
    "shape_looks_through_broadcast": (lambda pair: case(n("shape", n("add", *pair)), **DYNAMIC), (ROW, X), (X, ROW)),
    "slice_of_shape_loses_step": (lambda bounds: case(stepped(n("shape", CUBE), *bounds)), (2, 0, -1), (1, 3, 1)),
    "folded_transpose_rewrites_shared_weight": (
        lambda table: case(turned(WEIGHT, 1, 0), look_up(table, of([1]))),
        WEIGHT,
        const(ROWS),
    ),
    "view_does_not_keep_its_buffer_alive": (lambda more: case(FLAT, turned(ROWS, 1, 0), *more), (), (SUM,)),
    "zeros_are_left_to_the_arena": (lambda x: case(pad(turned(x, 1, 0), (1, 0), (0, 0))), SUM, X),
    "removed_no_op_leaves_output_unbound": (lambda shape: case(SUM, n("reshape", SUM, shape=shape)), (2, 3), (3, 2)),
    "split_attribute_is_not_read": (lambda opset: case(*split(t(4), 1, 3), opset=opset), 11, 13),
    "counted_parts_share_the_shortfall": (
        lambda last: case(*split(t(6 + last), 3, 3, last), forms="split.split=omitted"),
        1,
        2,
    ),
    "unnamed_extents_compare_equal": (
        lambda extents: case(n("select_v2", CHECKS, X, ROW), extents=Extents(extents)),
        "dynamic",
        "symbolic",
    ),
    "missing_keepdims_drops_axes": (
        lambda forms: case(summed(X, 0, keepdims=1), forms=forms),
        "reduce_sum.keepdims=omitted",
        "",
    ),
    "empty_last_input_is_looked_up": (
        lambda word: case(n("trilu", X, k=0, upper=1), forms=f"trilu.k={word}"),
        "empty",
        "omitted",
    ),
    "constant_of_one_int_becomes_a_list": (
        lambda place: case(n("select", X, dim=0, index=1), forms=f"select.indices={place}"),
        "literal",
        "node",
    ),
    "int32_bounds_widen_without_sign": (lambda end: case(cut(t(4), 1, end), forms="slice.parameter_type=int32"), -1, 3),
    "fed_amounts_are_read_in_pairs": (lambda top: case(pad(X, (top, 1), (top, 1)), forms="pad.pads=fed"), 0, 1),
    "stated_allowzero_counts_as_set": (
        lambda word: case(
            n("reshape", CUBE, shape=(2, 12)), spelling=Spelling.OTHER, forms=f"reshape.allowzero={word}"
        ),
        "explicit",
        "omitted",
    ),
    "pad_value_is_not_scaled": (
        lambda value: case(pad(int8(2), (1,), (1,), value), forms="pad.quantized=affine"),
        0,
        77,
    ),
    "folded_weight_wraps_when_centred": (
        lambda x: case(new_axis(x, 0), forms="unsqueeze.quantized=affine"),
        const(LOWEST),
        LOWEST,
    ),
    "rebuilt_quantizer_omits_zero_point_of_0": (
        lambda scheme: case(to_space(int8(1, 4, 1, 1)), forms=f"depth_to_space.quantized={scheme}"),
        "symmetric",
        "affine",
    ),
    "inner_pair_turns_unsigned_under_an_output": (
        lambda more: case(turned(TURNED_BYTES, 1, 0), *more, forms="transpose.quantized=affine"),
        (TURNED_BYTES,),
        (),
    ),
    "channels_last_blocks_ignore_mode": (
        lambda mode: case(to_space(lying(IMAGE, "channels-last"), mode)),
        "crd",
        "dcr",
    ),
    "split_does_not_check_batch_stride": (lambda how: case(*split(lying(X, how), 1, 2, axis=1)), "stepped", "swapped"),
    "expand_to_higher_rank_resets_strides": (
        lambda shape: case(spread(lying(X, "swapped"), *shape)),
        (2, 2, 3),
        (2, 3),
    ),
    "transpose_mistakes_order_for_its_inverse": (
        lambda perm: case(turned(lying(IMAGE, "channels-last"), *perm)),
        (0, 3, 1, 2),
        (0, 2, 3, 1),
    ),
    "vector_of_indices_is_always_compact": (
        lambda how: case(look_up(t(4), lying(of([3, 1]), how))),
        "stepped",
        "offset",
    ),
    "copy_of_expanded_data_still_overlaps": (
        lambda how: case(n("scatter_nd", lying(of([[7, 8, 9]] * 2, "float32"), how), of([[0]]), ROW)),
        "broadcast",
        "swapped",
    ),
    "change_of_rank_drops_channels_last": (
        lambda how: case(n("squeeze", lying(IMAGE, how), axes=(0,))),
        "channels-last",
        "swapped",
    ),
    "later_bands_forget_top_padding": (lambda on: case(pad(t(200, 200), (1, 1), (1, 1)), threaded=on), True, False),
    "threads_count_batches_from_their_share": (
        lambda on: case(n("gather_nd", t(4, 2, 9000), of([[1]] * 4), batch_dims=1), threaded=on),
        True,
        False,
    ),
    "count_overflows_its_byte_lanes": (lambda size: case(n("nonzero", of([1] * size, "bool"))), 5000, 4000),
    "streamed_copy_drops_last_part_of_line": (lambda size: case(join(t(size), t(2))), 70_001, 70_000),
    "staged_row_outgrows_shared_memory": (
        lambda size: case(n("gather_elements", t(1, size), of([[size - 1]]), axis=1)),
        32_000,
        12_000,
    ),
    "packed_mask_rows_start_on_words": (lambda width: case(n("select_v2", mask(2, width), t(2, width), t())), 77, 96),
    "blocked_channels_step_by_padded_depth": (lambda depth: case(to_space(t(1, 4 * depth, 1, 2))), 20, 24),
    "range_is_cut_from_the_last_one": (lambda start: calls(arange(0, 5, 1), arange(start, start + 2, 1)), 5, 0),
    "mask_is_rebuilt_only_to_grow": (
        lambda size: calls(*(n("trilu", t(each, each), k=0, upper=0) for each in (4, size)), **DYNAMIC),
        3,
        5,
    ),
    "same_byte_count_skips_shape_inference": (
        lambda x: calls(*(turned(each, 1, 0) for each in (X, x)), **DYNAMIC),
        t(3, 2),
        t(3, 3),
    ),
    "fed_table_is_packed_once": (lambda x: calls(look_up(X, of([0])), look_up(x, of([1]))), ROWS, X),
    "growing_cache_is_not_copied_again": (lambda rows: calls(join(X, ROW), join(t(rows, 3), ROW), **DYNAMIC), 3, 4),
    "node_once_empty_stays_skipped": (
        lambda rows: calls(*(cut(t(each, 3), 1, 9) for each in (rows, 3)), **DYNAMIC),
        1,
        2,
    ),
    "reshape_loses_low_bits": (
        lambda value: case(n("reshape", of([value] * 12, "float32"), shape=(6, 2))),
        0.9,
        0.5,
    ),
    "computed_tensor_swaps_leading_axes": (lambda x: case(turned(x, 1, 0, 2)), n("add", CUBE, CUBE), CUBE),
    "positions_in_squeezed_mask": (
        lambda x: case(n("nonzero", n("cast", x, to="bool"))),
        n("squeeze", of([[[1], [0]]], "float32"), axes=(2,)),
        of([[1, 0]], "float32"),
    ),
    "unsqueeze_of_int64_rows": (lambda dtype: case(new_axis(t(2, 13, dtype=dtype), 1)), "int64", "float32"),
    "weight_joined_to_itself_and_expanded": (lambda x: case(spread(join(x, x), 1, 1, 1, 18)), const(t(9)), t(9)),
    "concat_of_unlike_broadcasts": (
        lambda y: case(n("concat", spread(t(2, 1, 1), 2, 3, 1), spread(y, 2, 3, 1), axis=2)),
        t(1, 3, 1),
        t(2, 1, 1, seed=1),
    ),
    "late_rows_of_transposed_matrix": (lambda at: case(cut(turned(t(4, 160), 1, 0), at, at + 40)), 80, 40),
    "image_warped_by_cast_indices": (
        lambda at: case(n("gather_elements", IMAGE, at, axis=3)),
        n("cast", of([[[[1, 0]]]], "float32"), to="int64"),
        of([[[[1, 0]]]]),
    ),
    "equal_split_at_opset_18": (lambda opset: case(*split(X, 1, 1), opset=opset, forms="split.split=omitted"), 18, 13),
    "one_slice_of_rank_5": (lambda at: case(look_up(t(3, 2, 2, 2, 2), of(at))), 1, [1]),
    "scatter_of_whole_matrices": (
        lambda at: case(n("scatter_nd", t(4, 4, 4), of(at), t(len(at), 4, 4, seed=1))),
        [[0], [2]],
        [[2]],
    ),
    "arithmetic_on_merged_short_rows": (
        lambda width: case(n("add", n("flatten", t(1, 2, width, dtype="float16"), axis=1), of(1, "float16"))),
        16,
        64,
    ),
    "many_channels_of_awkward_height": (lambda height: case(to_space(t(1, 400, height, 2))), 23, 24),
    "uint8_blocks_in_the_backends_mode": (
        lambda mode: case(to_space(t(1, 8, 2, 2, dtype="uint8"), mode)),
        "crd",
        "dcr",
    ),
    "select_past_a_new_axis": (lambda dim: case(n("select", new_axis(X, 0), dim=dim, index=2)), 0, 1),
    "plain_lower_triangle": (lambda upper: case(n("trilu", X, k=0, upper=upper)), 0, 1),
}
