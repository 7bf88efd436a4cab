"""Cases for the second set's faults and reports."""

from opconform.cases.model import Spelling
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
    extent,
    hot,
    int8,
    lying,
    n,
    of,
    pad,
    t,
    turned,
)

CUBE, BYTES = t(2, 3, 4), int8(2, 3)


def stepped(x, start, end, step):
    return n("slice", x, starts=(start,), ends=(end,), axes=(0,), steps=(step,))


def join(*operands):
    return n("concat", *operands, axis=0)


def halves(x):
    parts = n("split", x, sizes=(1, 1), axis=0)
    return (parts, 0), (parts, 1)


def look_up(data, indices):
    return n("gather", data, indices, axis=0)


def restored(also_output):
    unit = n("unsqueeze", n("squeeze", ROW, axes=(0,)), axes=(0,))
    return case(n("mul", X, unit), *[unit] * also_output)


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "merged_slices_add_starts_unscaled": (lambda step: case(cut(stepped(t(8), 1, 8, step), 1, 3)), 2, 1),
    "merged_pads_keep_outer_value": (lambda value: case(pad(pad(t(2), (1,), (0,), value), (0,), (1,))), 7, 0),
    "transposes_compose_backwards": (lambda perm: case(turned(turned(CUBE, 1, 2, 0), *perm)), (0, 2, 1), (2, 0, 1)),
    "crop_cancels_pad_by_shape": (lambda at: case(cut(pad(t(3), (1,), (0,)), at, at + 3)), 0, 1),
    "squeeze_pair_cancels_by_count": (
        lambda axis: case(n("unsqueeze", n("squeeze", ROW, axes=(0,)), axes=(axis,))),
        1,
        0,
    ),
    "inner_concat_is_appended": (lambda step: case(join(*(join(X, ROWS), ROW)[::step])), 1, -1),
    "common_nodes_ignore_operand_order": (lambda pair: case(join(X, ROWS), join(*pair)), (ROWS, X), (X, ROWS)),
    "constants_are_shared_by_bytes": (
        lambda at: case(look_up(X, const(of(1))), look_up(ROWS, const(of(at)))),
        [1],
        1,
    ),
    "unused_split_result_takes_no_room": (lambda start: case(*halves(X)[start:]), 1, 0),
    "slice_of_concat_forgets_earlier_operands": (lambda at: case(cut(join(X, ROWS, ROW), at, at + 1)), 4, 3),
    "slice_rises_into_broadcast_operand": (lambda y: case(cut(n("add", X, y), 1, 2)), ROW, ROWS),
    "transpose_sinks_with_forward_permutation": (
        lambda perm: case(pad(turned(CUBE, *perm), (1, 0, 0), (0, 0, 0))),
        (1, 2, 0),
        (1, 0, 2),
    ),
    "expand_is_left_to_broadcasting": (lambda y: case(n("add", n("expand", ROW, shape=(2, 3)), y)), t(3), X),
    "scalar_arithmetic_rises_above_pad": (
        lambda op: case(n(op, pad(t(2), (1,), (1,)), const(of(2, "float32")))),
        "add",
        "mul",
    ),
    "sum_of_stretched_axis_counts_once": (
        lambda axis: case(n("reduce_sum", n("expand", t(3), shape=(2, 3)), axes=(axis,), keepdims=0)),
        0,
        1,
    ),
    "count_of_nonzero_folds_to_bound": (lambda x: case(n("shape", n("nonzero", x))), of([1, 0]), of([1, 2])),
    "sliced_symbol_folds_without_clamping": (lambda end: case(n("shape", cut(t(3), 0, end)), **DYNAMIC), 5, 2),
    "extent_is_inferred_before_zeros_are_copied": (
        lambda spelling: case(n("reshape", CUBE, shape=(2, -1)), spelling=Spelling(spelling)),
        "other",
        "plain",
    ),
    "missing_perm_swaps_last_axes": (
        lambda perm: case(turned(t(*range(2, 2 + len(perm))), *perm), forms="transpose.perm=omitted"),
        (2, 1, 0),
        (1, 0),
    ),
    "listed_initializer_is_a_placeholder": (
        lambda place: case(n("tile", X, repeats=(2, 1)), forms=f"tile.repeats={place}"),
        "overridable",
        "node",
    ),
    "pad_amounts_go_to_axes_in_rising_order": (
        lambda before: case(pad(X, before, (0, 0)), forms="pad.axes=initializer"),
        (1, 2),
        (0, 2),
    ),
    "empty_axes_input_sums_nothing": (lambda axes: case(n("reduce_sum", X, axes=axes, keepdims=1)), (), (0, 1)),
    "slice_attributes_are_narrowed": (lambda opset: case(cut(t(4), 1, 2**63 - 1), opset=opset), 9, 10),
    "zero_fill_loses_its_dtype": (
        lambda value: case(n("full", const(of(value)), shape=(2,)), forms="full.operator=constant_of_shape"),
        0,
        1,
    ),
    "depth_of_rank_1_is_refused": (lambda forms: case(hot([1]), forms=forms), "one_hot.depth_rank=1", ""),
    "axes_attribute_is_inserted_in_turn": (lambda axes: case(n("unsqueeze", X, axes=axes), opset=11), (2, 0), (0, 2)),
    "split_fuses_only_first_quantizer": (
        lambda forms: case(*halves(BYTES), forms=forms),
        "split.quantized=affine",
        "",
    ),
    "constant_operand_turns_unsigned": (
        lambda y: case(join(BYTES, y), forms="concat.quantized=symmetric"),
        const(int8(1, 3)),
        int8(1, 3),
    ),
    "updates_saturate_when_centred": (
        lambda value: case(
            n("scatter_nd", int8(2), of([[0]]), of([value], "int8")), forms="scatter_nd.quantized=affine"
        ),
        -120,
        100,
    ),
    "fusion_removes_shared_dequantizer": (
        lambda y: case(cut(BYTES, 0, 1), cut(y, 1, 2), forms="slice.quantized=affine"),
        BYTES,
        int8(2, 3),
    ),
    "flat_select_skips_order_of_condition": (
        lambda how: case(n("select_v2", lying(of([[1, 1, 0], [0, 0, 0]], "bool"), how), X, ROWS)),
        "swapped",
        "stepped",
    ),
    "tuples_are_read_as_adjacent": (
        lambda how: case(n("gather_nd", X, lying(of([[0, 1], [0, 0]]), how), batch_dims=0)),
        "swapped",
        "window",
    ),
    "scatter_into_clone_assumes_row_major": (
        lambda how: case(n("scatter_nd", lying(X, how), of([[0]]), ROW)),
        "swapped",
        "stepped",
    ),
    "concat_finds_destination_by_address": (lambda how: case(join(X, lying(X, how))), "shared", "plain"),
    "view_merges_stretched_axis": (
        lambda how: case(n("reshape", lying(of([[1, 2]] * 2), how), shape=(4,))),
        "broadcast",
        "swapped",
    ),
    "channels_last_pad_swaps_top_and_left": (
        lambda top: case(
            n("pad", lying(IMAGE, "channels-last"), before=(0, 0, top, 1), after=(0, 0, 1, 1), mode="edge", value=0)
        ),
        0,
        1,
    ),
    "selected_view_drops_storage_offset": (
        lambda how: case(n("select", lying(X, how), dim=0, index=1)),
        "offset",
        "plain",
    ),
    "second_batch_of_inputs_starts_over": (lambda count: case(join(*[ROW] * count)), 65, 64),
    "blocked_transpose_skips_corner": (lambda rows: case(turned(t(rows, 35), 1, 0)), 33, 64),
    "half_kernel_holds_indices_as_halves": (lambda at: case(look_up(t(3000, dtype="float16"), of([at]))), 2049, 2047),
    "doubling_copy_is_capped_off_period": (lambda size: case(n("tile", t(size), repeats=(20_000,))), 3, 4),
    "reversing_threads_start_forwards": (lambda on: case(stepped(t(8, 5000), 7, -9, -1), threaded=on), True, False),
    "byte_lanes_wrap_column_numbers": (lambda columns: case(n("trilu", int8(2, columns), k=0, upper=0)), 257, 256),
    "updates_overtake_parallel_copy": (
        lambda at: case(n("scatter_elements", t(40_000), of([at]), t(1, seed=1), axis=0), threaded=True),
        -1,
        0,
    ),
    "inferred_extent_is_written_back": (
        lambda rows: calls(*(n("reshape", t(each, 3), shape=(-1,)) for each in (2, rows)), **DYNAMIC),
        4,
        2,
    ),
    "negative_indices_are_resolved_once": (
        lambda at: calls(*(look_up(t(size), const(of([at]))) for size in (2, 3)), **DYNAMIC),
        -1,
        1,
    ),
    "operand_once_empty_stays_pruned": (
        lambda rows: calls(*(join(t(each, 3), ROW) for each in (rows, 2)), **DYNAMIC),
        0,
        1,
    ),
    "unit_extent_stays_broadcast": (
        lambda rows: calls(*(n("add", X, t(each, 3)) for each in (rows, 2)), **DYNAMIC),
        1,
        2,
    ),
    "finding_nothing_keeps_last_result": (lambda at: calls(*(n("nonzero", of([each, 0])) for each in (1, at))), 0, 2),
    "kernel_cache_ignores_element_size": (
        lambda dtype: calls(*(n("tile", t(2, dtype=each), repeats=(2,)) for each in (dtype, "float32"))),
        "float16",
        "int32",
    ),
    "gathered_elements_take_shape_of_data": (lambda at: case(n("gather_elements", t(2), of(at), axis=0)), [1], [1, 0]),
    "reshape_merging_unit_axis": (lambda rows: case(n("reshape", t(1, rows, 4), shape=(1, -1))), 1, 2),
    "transpose_of_batch_and_height": (lambda perm: case(turned(IMAGE, *perm)), (2, 1, 0, 3), (0, 2, 3, 1)),
    "restored_axis_into_broadcast": (restored, True, False),
    "expand_to_zero_extent": (lambda size: case(n("expand", t(), shape=of([size]))), 0, 2),
    "concat_of_extent_and_constant": (
        lambda shape: case(n("reshape", CUBE, shape=shape)),
        join(extent(CUBE, 0), const(of([-1]))),
        (2, -1),
    ),
    "slice_end_beyond_channels": (lambda channels: case(cut(t(1, channels, 6), 2, 4, axis=2)), 3, 4),
    "gather_by_scalar": (lambda at: case(look_up(X, of(at))), 0, [0]),
    "any_generated_split": (lambda parts: case(*parts), halves(X), (cut(X, 0, 1), cut(X, 1, 2))),
    "old_scatter_with_unit_extents": (
        lambda opset: case(n("scatter_elements", X, of([[1]]), t(1, 1, seed=1), axis=0), opset=opset),
        9,
        11,
    ),
    "space_to_depth_with_inverse_shape": (lambda block: case(n("space_to_depth", IMAGE, blocksize=block)), 2, 1),
    "block_must_divide_channels": (lambda depth: case(n("space_to_depth", t(1, depth, 2, 2), blocksize=2)), 3, 4),
    "triangle_of_infinities": (
        lambda value: case(n("trilu", of([[value] * 2] * 2, "float32"), k=1, upper=1)),
        float("-inf"),
        -1e9,
    ),
    "depth_narrower_than_indices": (lambda forms: case(hot([1]), forms=forms), "one_hot.parameter_type=int32", ""),
    "range_from_its_limit": (lambda limit: case(arange(3, limit, 5)), 3, 4),
}
