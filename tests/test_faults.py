"""The power benchmark's test doubles: each is wrong on a witness, and the baseline under them is right."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.faults import FAULTS, baseline
from opconform.cases.dtypes import INT64_MAX, INT64_MIN, DType
from opconform.cases.fill import Fill, Pattern
from opconform.cases.model import Case, Extents, Layout, Node, Presentation, Spelling, Tensor, single
from opconform.cases.ops import BASE_OPS, GRAPH, OPS
from opconform.oracles.evaluate import expect
from opconform.oracles.rules import Stance
from tests.shorthand import const, mask, of, t

OPTIMIZED = {"optimize": True}
TRANSPOSED = {"layout": Layout.TRANSPOSED}
DYNAMIC = {"extents": Extents.DYNAMIC}
SHORT = {"spelling": Spelling.SHORT}
OTHER = {"spelling": Spelling.OTHER}


def call(op, *operands, **shown):
    """One node: its tensors, then its parameters in order. A parameter given as a tensor is fed."""
    count = len(operands) - len(OPS[op].params)
    inputs = {f"x{at}": tensor for at, tensor in enumerate(operands[:count])}
    args = dict(zip(OPS[op].params, operands[count:], strict=True))
    fed = {key: arg for key, arg in args.items() if isinstance(arg, Tensor)}
    case = single(op, inputs, **{**args, **{key: key for key in fed}})
    return replace(case, inputs=inputs | fed, presentation=Presentation(**shown))


def where(condition, x, y, **shown):
    return call("select_v2", mask(*condition), t(*x), t(*y, seed=1), **shown)


def graph(*lines, outputs=None, shown=OPTIMIZED, **inputs):
    """Each line is "result op operands…", then the op's parameters in order."""
    nodes = []
    for text, *args in lines:
        output, op, *operands = text.split()
        nodes.append(Node(op, tuple(operands), dict(zip(OPS[op].params, args, strict=False)), output))
    return Case(inputs, tuple(nodes), outputs or (nodes[-1].output,), Presentation(**shown))


WITNESSES = {
    "select_wraps_by_rank": call("select", t(4, 2), 0, -1),
    "select_last_as_empty_slice": call("select", t(3), 0, -1, **DYNAMIC),
    "select_folding_squeezes_all": call("select", const(t(2, 1)), 0, 1, **OPTIMIZED),
    "select_offset_in_16_bits": call("select", t(257, 256), 0, 256),
    "select_fed_index_keeps_axis": call("select", t(3), 0, of(1)),
    "select_divides_by_empty_block": call("select", t(2, 2, 0), 1, 0),
    "select_last_axis_ignores_strides": call("select", t(2, 3, dtype="int16"), 1, 0, **TRANSPOSED),
    "select_accepts_index_at_extent": call("select", t(3), 0, of(3)),
    "select_wraps_axis_twice": call("select", t(2, 3), -3, 0),
    "where_multiplies_by_mask": call("select_v2", of([True], "bool"), t(2), of([np.inf], "float32")),
    "where_loses_negative_zero": call("select_v2", of(True, "bool"), of(-0.0, "float32"), t()),
    "where_drops_vector_tail": where((33,), (33,), (33,)),
    "where_broadcasts_five_axes": where((2, 1, 1, 1, 1, 1), (), ()),
    "where_compares_sizes_not_shapes": where((2, 1), (1, 2), (1, 2)),
    "where_coalesces_without_condition": where((2, 1, 1, 1, 1), (2, 2, 1, 1, 1), ()),
    "where_scalar_condition_forwards": where((), (1,), (2,)),
    "where_vector_condition_picks_rows": where((2,), (2, 2), (2, 2)),
    "where_scalar_through_double": call("select_v2", mask(2), of([1, 2]), const(of(2**53 + 1))),
    "where_folds_uniform_condition": call("select_v2", const(of([True, True], "bool")), t(), t(), **OPTIMIZED),
    "where_threads_restart_broadcast": where((11000, 1), (), (3,)),
    "where_peels_without_condition": where((16,), (16,), (16,), offset=1),
    "where_returns_early_when_empty": where((0,), (2,), (2,)),
    "where_checks_only_against_x": where((2,), (1,), (3,)),
    "where_compares_element_sizes": call("select_v2", mask(2), t(2), t(2, dtype="int32")),
    "gather_int32_stays_negative": call("gather_elements", t(3), of([-1], "int32"), 0),
    "gather_strides_from_indices": call("gather_elements", t(2, 2, 1), of([[[0]], [[0]]]), 2),
    "gather_folding_broadcasts": call("gather_elements", const(t(2, 2)), const(of([[0]])), 0),
    "gather_indices_in_16_bits": call("gather_elements", t(40000), of([39999]), 0),
    "gather_indices_as_half": call("gather_elements", t(2050, dtype="float16"), of([2049]), 0),
    "gather_refuses_empty_axis": call("gather_elements", t(0), of([]), 0),
    "gather_checks_negative_axis_too": call("gather_elements", t(1), of([0, 0]), -1),
    "gather_tail_stays_negative": call("gather_elements", t(2), of([-1] * 9), 0),
    "gather_ignores_index_strides": call("gather_elements", t(2, 2), of([[0, 1], [0, 1]]), 0, **TRANSPOSED),
    "gather_has_no_lower_bound": call("gather_elements", t(2), of([-3]), 0),
    "gather_checks_after_narrowing": call("gather_elements", t(2), of([2**32]), 0),
    "gather_keeps_last_rows_status": call("gather_elements", t(2, 1), of([[2], [0]]), 0),
    "gather_checks_only_leading_axes": call("gather_elements", t(1, 1), of([[0, 0]]), 0),
    "reshape_ignores_allowzero": call("reshape", t(2, 0), (0, 2)),
    "reshape_cannot_infer_zero": call("reshape", t(0, 2), of([-1])),
    "reshape_merges_strided_axes": call("reshape", t(2, 2), (4,), **TRANSPOSED),
    "reshape_takes_empty_shape_as_missing": call("reshape", t(1), ()),
    "reshape_folding_takes_zero_literally": call("reshape", const(t(2, 3)), (2, 3, 1), **OTHER),
    "reshape_stays_channels_last": call("reshape", t(1, 2, 2, 1), (1, 1, 2, 2), **OPTIMIZED),
    "reshape_accepts_two_unknowns": call("reshape", t(4), (-1, -1)),
    "reshape_rounds_inferred_extent": call("reshape", t(5), (2, -1)),
    "reshape_checks_only_the_product": call("reshape", t(6), (-2, -3)),
    "transpose_inverts_perm": call("transpose", t(1, 1, 2, 2, 2), (0, 1, 3, 4, 2)),
    "transpose_skips_corner_block": call("transpose", t(17, 17), (1, 0)),
    "transpose_same_shape_is_no_op": call("transpose", t(2, 2), (1, 0), **OPTIMIZED),
    "transpose_merges_falling_axes": call("transpose", t(1, 1, 2, 3), (0, 1, 3, 2)),
    "transpose_moves_eight_bytes": call("transpose", t(1, 2, dtype="complex128"), (1, 0)),
    "transpose_defaults_to_matrix": call("transpose", t(2, 1, 1), (2, 1, 0), **SHORT),
    "transpose_has_six_loops": call("transpose", t(*[2] * 7), (6, 5, 4, 3, 2, 1, 0)),
    "transpose_image_path_forgets_batch": call("transpose", t(2, 1, 1, 1, dtype="uint8"), (0, 3, 1, 2)),
    "transpose_accepts_repeated_axis": call("transpose", t(2, 2), (0, 0)),
    "squeeze_sorts_before_wrapping": call("squeeze", t(2, 1, 1), (-1, -2)),
    "squeeze_folds_scalar_to_vector": call("squeeze", const(t(1)), (0,), **OPTIMIZED),
    "squeeze_default_drops_empty_axes": call("squeeze", t(1, 0), (0,), **SHORT),
    "squeeze_default_keeps_unknown_axes": call("squeeze", t(1, 2), (0,), **SHORT, **DYNAMIC),
    "squeeze_ignores_fed_axes": call("squeeze", t(1, 1), of([0])),
    "squeeze_attribute_is_unsigned": call("squeeze", t(2, 1), (-1,), opset=11),
    "squeeze_accepts_wide_axis_if_empty": call("squeeze", t(2, 0), (0,)),
    "unsqueeze_wraps_one_at_a_time": call("unsqueeze", t(2), (-1, -2)),
    "unsqueeze_assumes_sorted_axes": call("unsqueeze", t(2), of([1, 0])),
    "unsqueeze_constant_scalar_is_vector": call("unsqueeze", const(t()), (0,)),
    "unsqueeze_mask_has_eight_bits": call("unsqueeze", t(*[1] * 8), (8,)),
    "unsqueeze_needs_rank": call("unsqueeze", t(2), (-1,), extents=Extents.UNRANKED),
    "unsqueeze_finds_repeats_before_wrapping": call("unsqueeze", t(2), (0, -3)),
    "unsqueeze_accepts_axis_at_rank": call("unsqueeze", t(2), (2,)),
    "expand_takes_one_literally": call("expand", t(2), (1,), **DYNAMIC),
    "expand_no_op_loses_rank": call("expand", t(2), (1, 2)),
    "expand_takes_larger_extent": call("expand", t(1), (0,)),
    "expand_doubling_stops_short": call("expand", t(2), (17, 2)),
    "expand_aligns_short_shape_left": call("expand", t(1, 1), (2,)),
    "expand_keeps_two_broadcast_runs": call("expand", t(2, 1, 2, 1), (2, 2, 2, 2, 2)),
    "expand_clears_for_zero": call("expand", of(-0.0, "float32"), (2,)),
    "expand_accepts_multiples": call("expand", t(2), (4,)),
    "expand_stretches_empty_axis": call("expand", t(0), (2,)),
    "tile_skips_zero_repeats": call("tile", t(2), (0,)),
    "tile_scalar_becomes_vector": call("tile", t(), ()),
    "tile_copies_whole_buffer": call("tile", t(2, 1, 1), (1, 1, 2)),
    "tile_bytes_interleave": call("tile", t(2, dtype="int8"), (4,)),
    "tile_count_in_8_bits": call("tile", t(1), (256,)),
    "tile_doubles_the_rank": call("tile", t(2, 2, 2, 2, 2), (2, 2, 2, 2, 1)),
    "tile_accepts_negative_count": call("tile", t(2), of([-1])),
    "tile_pads_short_repeats": call("tile", t(2, 2), (2,)),
    "concat_of_empties_returns_first": call("concat", t(0, 1), t(0, 2), 1),
    "concat_tree_drops_lone_input": call("concat", *[t(1)] * 9, 0),
    "concat_batches_restart_offset": call("concat", *[t(1)] * 65, 0),
    "concat_trusts_first_layout": call("concat", t(2, 2), const(t(1, 2)), 0, **TRANSPOSED),
    "concat_compares_first_and_last": call("concat", t(2, 1), t(2, 2), t(2, 1), 1),
    "concat_binds_operands_by_name": graph(("y concat x x", 0), x=t(1)),
    "concat_merges_distant_constants": call("concat", const(t(1)), t(1, seed=1), const(t(1)), 0, **OPTIMIZED),
    "concat_vectorises_on_first_row": call("concat", t(4), t(1), 0),
    "concat_pitch_in_16_bits": call("concat", t(2, 8192), t(2, 8192), 1),
    "concat_skips_empty_inputs": call("concat", t(2, 2), t(0, 3), 0),
    "concat_checks_two_dtypes": call("concat", t(1), t(1), of([1]), 0),
    "concat_compares_block_sizes": call("concat", t(1, 2, 3), t(1, 3, 2), 0),
    "slice_int_max_means_either_end": call("slice", t(3), (-1,), (INT64_MAX,), (0,), (-1,)),
    "slice_narrows_ends": call("slice", t(3), (0,), (INT64_MAX,), (0,), (1,)),
    "slice_clamps_step_to_zero": call("slice", t(0), (0,), (1,), (0,), (2,)),
    "slice_count_overflows": call("slice", t(3), (0,), (3,), (0,), (INT64_MAX,)),
    "slice_folding_clamps_like_numpy": call("slice", const(t(3)), (-4,), (-4,), (0,), (-1,)),
    "slice_backwards_from_wrong_end": call("slice", t(4), (3,), (INT64_MIN,), (0,), (-2,)),
    "slice_sorts_all_but_steps": call("slice", t(3, 3), (0, 0), (3, 3), (1, 0), (1, 2)),
    "slice_same_shape_is_no_op": call("slice", t(2), (1,), (-3,), (0,), (-1,), **OPTIMIZED),
    "slice_merges_across_step": call("slice", t(3, 16), (0,), (3,), (0,), (2,)),
    "slice_two_negative_counts_cancel": call("slice", t(2, 2), (1, 1), (0, 0), (0, 1), (1, 1)),
    "slice_default_axes_are_last": call("slice", t(2, 2), (0,), (1,), (0,), (1,), **SHORT),
    "slice_checks_first_step": call("slice", t(2, 2), (0, 0), (2, 2), (0, 1), (1, 0)),
    "slice_ignores_spare_entries": call("slice", t(2, 2), (0,), (2, 2), (0,), (1,)),
    "pad_reflects_merged_axes": call("pad", t(2, 2), (1, 0), (0, 0), "reflect", 0.0),
    "pad_wraps_once": call("pad", t(2), (3,), (0,), "wrap", 0.0),
    "pad_value_through_float": call("pad", t(1, dtype="int32"), (1,), (0,), "constant", 2**24 + 1),
    "pad_value_loses_imaginary_part": call("pad", t(1, dtype="complex64"), (1,), (0,), "constant", 1j),
    "pad_clears_for_zero": call("pad", t(1), (1,), (0,), "constant", -0.0),
    "pad_same_shape_is_no_op": call("pad", t(2), (1,), (-1,), "constant", 0.0, **OPTIMIZED),
    "pad_leaves_3d_corners": call("pad", t(1, 1, 1), (1, 1, 1), (0, 0, 0), "edge", 0.0),
    "pad_reflect_forgets_crop": call("pad", t(4), (-1,), (1,), "reflect", 0.0),
    "pad_sorts_axes_alone": call("pad", t(1, 1), (1, 2), (0, 0), "constant", 0.0, **OTHER),
    "pad_returns_early_when_empty": call("pad", t(0), (1,), (0,), "constant", 7.0),
    "pad_crops_before_padding": call("pad", t(3), (-4,), (2,), "constant", -1.0),
    "pad_refuses_widest_reflection": call("pad", t(3), (0,), (2,), "reflect", 0.0),
    "pad_amounts_in_8_bits": call("pad", t(1), (256,), (0,), "constant", 0.0),
    "pad_clamps_negative_extent": call("pad", t(2), (-2,), (-1,), "constant", 0.0),
    "scalar_select_is_bypassed": graph(("a select x", 0, 1), ("b add y a",), x=t(3), y=t(3)),
    "transposes_compose_backwards": graph(("a transpose x", (1, 0, 2)), ("b transpose a", (0, 2, 1)), x=t(2, 3, 4)),
    "equal_transposes_cancel": graph(("a transpose x", (1, 2, 0)), ("b transpose a", (1, 2, 0)), x=t(2, 3, 4)),
    "transpose_sinks_through_pad": graph(
        ("a transpose x", (1, 2, 0)), ("b pad a", (1, 0, 0), (0, 0, 0), "constant", 0.0), x=t(1, 1, 1)
    ),
    "transpose_sinks_through_concat": graph(
        ("a transpose x", (1, 0)), ("b transpose x", (0, 1)), ("c concat a b", 0), x=t(2, 2)
    ),
    "fused_reshapes_lose_allowzero": graph(("a reshape x", (4, 2, -1)), ("b reshape a", (0, 0, 4)), x=t(0, 8, 2)),
    "fused_pads_restore_cropped": graph(
        ("a pad x", (0,), (-1,), "constant", 0.0), ("b pad a", (0,), (1,), "constant", 0.0), x=t(2)
    ),
    "fused_pads_share_value": graph(
        ("a pad x", (0,), (1,), "constant", 5.0), ("b pad a", (0,), (1,), "constant", 6.0), x=t(1)
    ),
    "fused_slices_add_starts": graph(
        ("a slice x", (0,), (4,), (0,), (2,)), ("b slice a", (1,), (2,), (0,), (1,)), x=t(4)
    ),
    "slice_undoes_pad": graph(("a pad x", (1,), (0,), "constant", 0.0), ("b slice a", (0,), (2,), (0,), (1,)), x=t(2)),
    "concat_undoes_slices": graph(
        ("a slice x", (0,), (1,), (0,), (1,)), ("b slice x", (1,), (2,), (0,), (1,)), ("c concat b a", 0), x=t(2)
    ),
    "unsqueeze_undoes_squeeze": graph(("a squeeze x", (0,)), ("b unsqueeze a", (1,)), x=t(1, 2)),
    "nested_concats_flatten": graph(("a concat x x", 0), ("b concat a a", 1), x=t(1, 1)),
    "select_of_concat_picks_operand": graph(("a concat x y", 0), ("b select a", 0, 1), x=t(2), y=t(0)),
    "select_of_transpose_keeps_order": graph(("a transpose x", (0, 2, 1)), ("b select a", 0, 0), x=t(1, 2, 2)),
    "expand_before_broadcast_is_dropped": graph(("a expand x", (2,)), ("b add a x",), x=t(1)),
    "adding_zeros_is_dropped": graph(("a add x y",), x=t(1), y=const(of([0, 0], "float32"))),
    "equal_branches_drop_condition": graph(("a select_v2 c x x",), c=mask(2), x=t(1)),
    "cse_ignores_last_parameter": graph(("a select x", 0, 0), ("b select x", 0, 1), ("c add a b",), x=t(2)),
    "cse_ignores_operand_order": graph(
        ("a concat x y", 0), ("b concat y x", 0), outputs=("a", "b"), x=t(1), y=t(1, seed=1)
    ),
    "constants_merge_by_bytes": graph(("a add x y",), x=const(t(2, 1)), y=const(t(1, 2))),
    "fusion_removes_graph_output": graph(("a reshape x", (2, 1)), ("b squeeze a", (1,)), outputs=("a", "b"), x=t(2)),
    "folded_chain_narrows": graph(("a tile x", (2,)), ("b concat a y", 0), x=const(of([2**40])), y=of([1])),
    "shape_of_slice_rounds_down": graph(("a slice x", (0,), (3,), (0,), (2,)), ("b shape a",), x=t(3)),
    "reshape_to_computed_shape_is_dropped": graph(("a shape y",), ("b reshape x", "a"), x=t(2, 3), y=t(3, 2)),
    "computed_shape_freezes_symbols": graph(("a shape x",), ("b full y", "a"), shown=DYNAMIC, x=t(2), y=t()),
    "computed_scalar_is_vector": graph(("a shape x",), ("b select a", 0, 0), ("c unsqueeze b", (0,)), shown={}, x=t(2)),
    "view_of_expand_is_dense": graph(("a expand x", (2, 2)), ("b reshape a", (4,)), shown={}, x=t(2)),
    "view_of_view_loses_offset": graph(("a slice x", (1,), (3,), (0,), (1,)), ("b select a", 0, 0), shown={}, x=t(3)),
    "add_overwrites_live_view": graph(("a unsqueeze x", (0,)), ("b add a y",), ("c add b x",), shown={}, x=t(2), y=t()),
    "empty_intermediate_has_no_buffer": graph(("a tile x", (0,)), ("b concat a x", 0), shown={}, x=t(2)),
}

EVERYDAY = {
    "select": call("select", t(2, 3), 1, 1),
    "select_v2": where((2, 3), (2, 3), (2, 3)),
    "gather_elements": call("gather_elements", t(2, 3), Tensor(DType.INT64, (2, 3), Fill(Pattern.SCATTER, high=2)), 1),
    "reshape": call("reshape", t(2, 3), (3, -1)),
    "transpose": call("transpose", t(2, 3), (1, 0)),
    "squeeze": call("squeeze", t(2, 1, 3), (1,)),
    "unsqueeze": call("unsqueeze", t(2, 3), (1,)),
    "expand": call("expand", t(1, 3), (2, 3)),
    "tile": call("tile", t(2, 3), (2, 2)),
    "concat": call("concat", t(2, 3), t(2, 3, seed=1), 1),
    "slice": call("slice", t(2, 3), (1,), (3,), (1,), (1,)),
    "pad": call("pad", t(2, 3), (1, 1), (1, 1), "constant", 0.0),
    GRAPH: graph(("a transpose x", (1, 0)), ("b reshape a", (6,)), ("c add b y",), x=t(2, 3), y=t(6)),
}


def is_right(run, case):
    expectation = expect(case)
    assert expectation.stance in (Stance.VALID, Stance.REFUSE)
    try:
        outputs = run(case)
    except (ValueError, LookupError, ArithmeticError):
        return expectation.stance is Stance.REFUSE
    if expectation.stance is Stance.REFUSE:
        return False
    return list(map(Tensor.of, outputs)) == [Tensor.of(expectation.values[name]) for name in case.outputs]


def test_every_op_and_graphs_have_faults_and_every_fault_a_witness():
    assert set(WITNESSES) == set(FAULTS)
    assert len(FAULTS) >= 60
    assert {fault.op for fault in FAULTS.values()} == {*BASE_OPS, GRAPH}
    assert all(fault.description and "\n" not in fault.description for fault in FAULTS.values())


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_wrong_on_its_witness_and_right_on_an_everyday_case(name):
    fault, witness = FAULTS[name], WITNESSES[name]
    assert is_right(baseline, witness)
    assert not is_right(fault, witness)
    assert is_right(fault, EVERYDAY[fault.op])
