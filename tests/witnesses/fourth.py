"""Cases for the fourth set's faults."""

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
    int8,
    lying,
    n,
    of,
    pad,
    t,
    turned,
)
from tests.witnesses.second import BYTES, CUBE, join, look_up, stepped
from tests.witnesses.third import CHECKS, WEIGHT, split, spread, summed, to_space

SQUARE, BLOCK = n("add", t(3, 3), t(3, 3, seed=1)), t(2, 2, 2)
FIRST_ROW = cut(SUM, 0, 1)


def bordered(x, mode):
    return n("pad", x, before=(1,), after=(1,), mode=mode, value=0)


def triangle(x, k, upper):
    return n("trilu", x, k=k, upper=upper)


def floats(values):
    return of(values, "float32")


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "pick_from_concat_counts_operands": (
        lambda size: case(look_up(join(t(size), floats([-7])), const(of(1)))),
        2,
        1,
    ),
    "merged_reshapes_copy_from_first_input": (
        lambda shape: case(
            n("reshape", n("reshape", CUBE, shape=shape), shape=(shape[0], -1)), spelling=Spelling.OTHER
        ),
        (6, 2, 2),
        (2, 6, 2),
    ),
    "outer_expand_replaces_inner": (lambda rows: case(spread(spread(ROW, 2, 3), 2, rows, 3)), 1, 2),
    "select_against_zero_becomes_product": (
        lambda value: case(n("select_v2", CHECKS, floats([value] * 3), const(floats(0)))),
        float("inf"),
        2,
    ),
    "slices_that_cover_an_axis_cancel_concat": (
        lambda step: case(join(*(cut(X, 0, 1), cut(X, 1, 2))[::step])),
        -1,
        1,
    ),
    "joined_transposes_take_first_permutation": (
        lambda perm: case(join(turned(BLOCK, 0, 2, 1), turned(BLOCK, *perm))),
        (1, 0, 2),
        (0, 2, 1),
    ),
    "split_undoes_concat_by_count": (lambda sizes: case(*split(join(X, ROW), *sizes)), (1, 2), (2, 1)),
    "fused_bias_is_always_a_row": (
        lambda bias: case(n("add", n("matmul", X, t(3, 2)), const(floats(bias)))),
        [[1], [2]],
        [[1, 2]],
    ),
    "mirrored_pads_add_their_amounts": (lambda mode: case(bordered(bordered(t(4), mode), mode)), "reflect", "edge"),
    "band_collapses_to_one_triangle": (lambda upper: case(triangle(triangle(t(4, 4), -1, upper), 0, 0)), 1, 0),
    "slice_rises_above_reshape_by_extent": (
        lambda shape: case(cut(n("reshape", CUBE, shape=shape), 0, 1, axis=1)),
        (4, 3, 2),
        (2, 3, 2, 2),
    ),
    "common_nodes_are_found_by_hash_alone": (
        lambda index: case(*(n("select", X, dim=1, index=at) for at in (-1, index))),
        -2,
        0,
    ),
    "result_overwrites_what_its_transpose_reads": (
        lambda more: case(n("add", SQUARE, turned(SQUARE, 1, 0)), *more),
        (),
        (SQUARE,),
    ),
    "arithmetic_on_slice_writes_through": (lambda more: case(n("add", FIRST_ROW, ROW), *more), (SUM,), ()),
    "operand_is_placed_in_one_concat_only": (lambda x: case(join(x, ROW), join(ROWS, x)), SUM, X),
    "padded_extent_keeps_its_symbol": (
        lambda extents: case(n("shape", pad(X, (1, 0), (0, 0))), extents=Extents(extents)),
        "symbolic",
        "static",
    ),
    "folded_view_is_stored_without_strides": (lambda x: case(look_up(turned(x, 1, 0), of([0, 1]))), WEIGHT, X),
    "gemm_weight_is_taken_as_transposed": (
        lambda forms: case(n("matmul", floats([[1, 2]]), const(floats([[1, 2], [3, 4]]))), forms=forms),
        "matmul.operator=gemm",
        "",
    ),
    "cast_like_goes_through_float32": (
        lambda to: case(n("cast", of([1, 2]), to=to), forms="cast.operator=cast_like"),
        "int32",
        "float32",
    ),
    "squeeze_without_axes_keeps_unknown_extents": (
        lambda forms: case(n("squeeze", ROW, axes=(0,)), forms=forms, **DYNAMIC),
        "squeeze.axes=omitted",
        "",
    ),
    "default_steps_are_as_many_as_the_rank": (lambda x: case(cut(x, 0, 1), forms="slice.steps=omitted"), X, t(3)),
    "negative_pad_axes_match_nothing": (
        lambda before: case(pad(X, before, (0, 0)), forms="pad.axes=initializer"),
        (0, 1),
        (1, 0),
    ),
    "constant_of_one_float_becomes_a_double": (
        lambda place: case(pad(t(2), (1,), (1,), 7.0), forms=f"pad.constant_value={place}"),
        "literal",
        "node",
    ),
    "missing_axis_is_always_0": (
        lambda word: case(n("flatten", CUBE, axis=1), forms=f"flatten.axis={word}"),
        "omitted",
        "explicit",
    ),
    "unranked_input_has_rank_0": (lambda axis: case(n("concat", X, ROWS, axis=axis), extents=Extents.UNRANKED), -1, 1),
    "feeds_are_bound_past_listed_initializers": (
        lambda place: case(look_up(WEIGHT, of([1])), forms=f"gather.constants={place}"),
        "overridable",
        "node",
    ),
    "blend_counts_zero_point_twice": (
        lambda scheme: case(n("select_v2", CHECKS, BYTES, int8(3)), forms=f"select_v2.quantized={scheme}"),
        "affine",
        "symmetric",
    ),
    "float_fallback_runs_in_bfloat16": (
        lambda low: case(n("tile", of(list(range(low, low + 8)), "int8"), repeats=(2,)), forms="tile.quantized=affine"),
        -128,
        0,
    ),
    "moved_dequantizer_checks_default_axis": (
        lambda shape: case(n("reshape", BYTES, shape=shape), forms="reshape.quantized=affine"),
        (6,),
        (3, 2),
    ),
    "unsigned_kernel_keeps_signed_pad_value": (
        lambda value: case(pad(int8(2), (1,), (1,), value), forms="pad.quantized=affine"),
        5,
        77,
    ),
    "indices_of_same_shape_borrow_data_strides": (
        lambda how: case(n("gather_elements", lying(X, how), of([[0, 1, 2], [2, 0, 1]]), axis=1)),
        "swapped",
        "plain",
    ),
    "step_replaces_innermost_stride": (lambda how: case(stepped(lying(t(6), how), 0, 6, 2)), "stepped", "offset"),
    "inner_stride_of_0_means_scalar": (
        lambda x: case(n("select_v2", CHECKS, lying(floats(x), "broadcast"), X)),
        [[7, 7, 7], [8, 8, 8]],
        [[7, 8, 9], [7, 8, 9]],
    ),
    "sum_leaves_axes_in_memory_order": (
        lambda axis: case(summed(lying(floats([[[1, 2], [3, 4]], [[5, 6], [7, 8]]]), "swapped"), axis)),
        0,
        1,
    ),
    "slices_of_strided_data_are_copied_as_runs": (
        lambda how: case(n("gather_nd", lying(X, how), of([[1]]), batch_dims=0)),
        "swapped",
        "window",
    ),
    "scan_counts_from_aligned_address": (
        lambda how: case(n("nonzero", lying(floats([1] * 8), how))),
        "offset",
        "plain",
    ),
    "channels_last_tile_copies_whole_images": (
        lambda repeats: case(n("tile", lying(IMAGE, "channels-last"), repeats=repeats)),
        (1, 2, 1, 1),
        (2, 1, 1, 1),
    ),
    "division_by_reciprocal_overshoots": (lambda width: case(spread(t(3, 1), 3, width)), 70_000, 65_536),
    "later_panels_overwrite_the_sum": (
        lambda size: case(n("matmul", floats([[1] * size]), floats([1] * size))),
        300,
        256,
    ),
    "rows_outgrow_the_texture": (lambda width: case(turned(t(2, width), 1, 0)), 20_000, 16_384),
    "vector_lookup_does_not_wrap_indices": (lambda count: case(look_up(floats([1, 2]), of([-1] * count))), 16, 15),
    "threads_seek_by_the_width_of_the_part": (
        lambda on: case(*split(t(8, 5000), 2000, 3000, axis=1), threaded=on),
        True,
        False,
    ),
    "reversal_stays_within_vector_halves": (lambda size: case(stepped(int8(size), -1, -99, -1)), 40, 31),
    "threads_number_rows_across_matrices": (
        lambda batch: case(triangle(t(batch, 110, 110), 0, 0), threaded=True),
        3,
        4,
    ),
    "only_first_input_is_watched_for_resizing": (
        lambda x: calls(look_up(X, of([0])), look_up(x, of([0, 1])), **DYNAMIC),
        X,
        t(3, 3),
    ),
    "bucket_keeps_rows_of_longer_call": (
        lambda rows: calls(*(summed(floats([[1, 2]] * each), 0) for each in (3, rows)), **DYNAMIC),
        2,
        4,
    ),
    "node_once_a_no_op_stays_an_alias": (
        lambda rows: calls(*(cut(t(each, 3), 0, 2) for each in (rows, 4)), **DYNAMIC),
        2,
        3,
    ),
    "packed_weights_are_shared_by_name": (
        lambda table: calls(*(look_up(each, of([1])) for each in (WEIGHT, const(table)))),
        ROWS,
        t(3, 3),
    ),
    "shader_key_leaves_out_the_mode": (lambda mode: calls(to_space(IMAGE), to_space(IMAGE, mode)), "crd", "dcr"),
    "shape_of_intermediate_is_computed_once": (
        lambda x: calls(*(n("shape", turned(each, 1, 0)) for each in (X, x)), **DYNAMIC),
        t(4, 3),
        ROWS,
    ),
}
