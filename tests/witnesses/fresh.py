"""Cases for the fresh set's faults."""

from dataclasses import replace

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
from tests.witnesses.fourth import floats
from tests.witnesses.second import BYTES, join, look_up
from tests.witnesses.sixth import LINE, cast
from tests.witnesses.third import CHECKS, new_axis, split, spread, summed, to_space


def picked_by(rows):
    return case(n("gather_elements", t(2, 2, 2), lying(of(rows), "broadcast"), axis=0))


def wide_product(columns):
    return case(n("matmul", SQUARE, floats([[1] * columns, [2] * columns])))


def scattered_row(row):
    return case(n("scatter_nd", t(2, 40_000), of([[row]]), t(1, 40_000, seed=1)), threaded=True)


def two_results(size):
    x = t(size)
    return case(cut(x, 1, 99), cut(x, 2, 99), **DYNAMIC)


def repeated_at(sizes):
    return calls(*(n("tile", t(size), repeats=(2,)) for size in sizes), **DYNAMIC)


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "constant_condition_is_true_if_it_has_bytes": (
        lambda word: case(turned(X, 1, 0), forms=f"transpose.within={word}"),
        "else",
        "if",
    ),
    "function_body_gets_version_of_its_domain": (
        lambda word: case(new_axis(X, 0), forms=f"unsqueeze.within={word}"),
        "function",
        "if",
    ),
    "defaults_are_int64_beside_int32_bounds": (
        lambda word: case(cut(LINE, 1, 3), forms=f"slice.parameter_type=int32 slice.steps={word}"),
        "omitted",
        "initializer",
    ),
    "alpha_of_gemm_promotes_halves": (
        lambda dtype: case(n("matmul", of([[1, 2]], dtype), of([[3], [4]], dtype)), forms="matmul.operator=gemm"),
        "float16",
        "float32",
    ),
    "list_of_one_int_is_unwrapped": (
        lambda shape: case(n("reshape", X, shape=shape), forms="reshape.shape=literal"),
        (6,),
        (3, 2),
    ),
    "operand_of_unknown_extent_passes_for_empty": (
        lambda extents: case(join(X, const(ROW)), extents=extents),
        Extents.SYMBOLIC,
        Extents.STATIC,
    ),
    "negative_bound_is_moved_by_unknown_extent": (lambda start: case(cut(LINE, start, 4), **DYNAMIC), -2, 2),
    "split_without_sizes_demands_a_count": (
        lambda opset: case(*split(LINE, 2, 2), forms="split.split=omitted", opset=opset),
        13,
        18,
    ),
    "absorbed_initializer_leaves_its_input_behind": (
        lambda place: case(n("reshape", X, shape=(3, 2)), forms=f"reshape.shape={place}"),
        "overridable",
        "initializer",
    ),
    "fused_node_lists_quantized_inputs_first": (
        lambda on: case(n("select_v2", CHECKS, BYTES, int8(3)), forms="select_v2.quantized=affine", optimize=on),
        True,
        False,
    ),
    "negative_pad_byte_borrows_from_its_word": (
        lambda value: case(pad(int8(2), (2,), (2,), value), forms="pad.quantized=affine"),
        -3,
        77,
    ),
    "view_keeps_byte_offset_of_floats": (
        lambda start: case(cut(BYTES, start, start + 1), forms="slice.quantized=affine"),
        1,
        0,
    ),
    "compressed_table_is_centred_after_scaling": (
        lambda scheme: case(look_up(const(BYTES), of([1, 0])), forms=f"gather.quantized={scheme}"),
        "affine",
        "symmetric",
    ),
    "expanded_indices_are_told_by_last_stride": (picked_by, [[[0, 0], [1, 1]]], [[[1, 1], [1, 1]]]),
    "result_is_marked_with_format_of_input": (lambda how: case(to_space(lying(IMAGE, how))), "channels-last", "window"),
    "loops_merge_by_strides_of_first_operand": (
        lambda how: case(n("add", lying(X, how), lying(ROWS, "swapped"))),
        "offset",
        "swapped",
    ),
    "factor_that_is_not_row_major_is_column_major": (
        lambda how: case(n("matmul", lying(t(2, 2, 2), how), SQUARE)),
        "permuted",
        "swapped",
    ),
    "strides_of_complex_pairs_are_not_doubled": (
        lambda dtype: case(turned(lying(t(2, 3, dtype=dtype), "window"), 1, 0)),
        "complex64",
        "float64",
    ),
    "compacting_copy_has_four_loops": (
        lambda shape: case(n("flatten", lying(t(*shape), "stepped"), axis=1)),
        (2, 2, 2, 2, 2),
        (2, 2, 2, 2),
    ),
    "single_element_is_read_from_start_of_buffer": (
        lambda values: case(n("add", X, lying(floats(values), "offset"))),
        [5],
        [5, 6, 7],
    ),
    "threads_add_into_one_result_without_a_lock": (
        lambda axis: case(summed(of([[1] * 200] * 200, "int32"), axis), threaded=True),
        0,
        1,
    ),
    "last_panel_is_read_at_full_width": (wide_product, 70, 64),
    "diagonal_order_of_tiles_assumes_a_square": (lambda rows: case(turned(t(rows, 128), 1, 0)), 160, 128),
    "no_thread_owns_a_negative_row": (scattered_row, -1, 1),
    "packing_to_bytes_interleaves_vector_halves": (
        lambda size: case(cast(of(list(range(size)), "int32"), "int8")),
        32,
        31,
    ),
    "threads_find_image_by_channels_of_input": (
        lambda batch: case(to_space(t(batch, 4, 96, 96)), threaded=True),
        2,
        1,
    ),
    "last_chunk_is_placed_by_its_own_length": (
        lambda rows: case(spread(t(1, 512, dtype="int64"), rows, 512)),
        257,
        256,
    ),
    "key_joins_extents_with_no_separator": (
        lambda rows: calls(turned(t(1, 12), 1, 0), turned(t(rows, 2), 1, 0), **DYNAMIC),
        11,
        6,
    ),
    "weight_is_freed_once_it_is_packed": (
        lambda rows: calls(*(n("matmul", t(each, 2), const(SQUARE)) for each in (2, rows)), **DYNAMIC),
        3,
        2,
    ),
    "arena_keeps_offsets_of_first_call": (
        lambda size: replace(two_results(size), earlier_calls=(two_results(8),)),
        24,
        12,
    ),
    "indices_are_searched_for_negatives_once": (
        lambda first: calls(look_up(LINE, of([first])), look_up(LINE, of([-1]))),
        1,
        -2,
    ),
    "empty_result_frees_buffer_but_not_capacity": (repeated_at, (3, 0, 2), (3, 0, 4)),
    "outgrown_buffer_doubles_only_once": (repeated_at, (2, 5), (2, 4)),
}
