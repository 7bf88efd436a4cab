"""Short ways to write a case, and the cases for the first set's faults and reports."""

from dataclasses import replace

from opconform.cases.dtypes import DType
from opconform.cases.fill import Fill
from opconform.cases.model import Case, Extents, Memory, Node, Presentation, Tensor
from opconform.cases.ops import OPS


def t(*shape, dtype="float32", seed=0):
    return Tensor(DType(dtype), shape, Fill(seed=seed))


def of(values, dtype="int64"):
    return Tensor.of(values, DType(dtype))


def mask(*shape):
    return t(*shape, dtype="bool")


def const(tensor):
    return replace(tensor, constant=True)


def n(op, *operands, **args):
    """A node, whose operands are tensors, nodes, or `(node, which result)`."""
    return {"op": op, "operands": operands, "args": args}


def case(*outputs, forms="", **shown):
    inputs, nodes, names = {}, [], {}

    def name_of(item):
        if isinstance(item, tuple):
            name_of(item[0])
            return names[id(item[0])][item[1]]
        if id(item) not in names and isinstance(item, Tensor):
            names[id(item)] = [f"x{len(inputs)}"]
            inputs[f"x{len(inputs)}"] = item
        elif id(item) not in names:
            operands = tuple(map(name_of, item["operands"]))
            args = {key: name_of(arg) if isinstance(arg, Tensor | dict) else arg for key, arg in item["args"].items()}
            names[id(item)] = [f"n{len(nodes)}_{at}" for at in range(OPS[item["op"]].result_count(args))]
            nodes.append(Node(item["op"], operands, args, "").with_outputs(names[id(item)]))
        return names[id(item)][0]

    results = tuple(map(name_of, outputs))
    return Case(inputs, tuple(nodes), results, Presentation(**{"optimize": True, **shown}, forms=tuple(forms.split())))


def calls(*nodes, **shown):
    *earlier, last = (case(node, **shown) for node in nodes)
    return replace(last, earlier_calls=tuple(earlier))


def lying(tensor, memory):
    return replace(tensor, memory=Memory(memory))


def int8(*shape):
    return t(*shape, dtype="int8")


def turned(x, *perm):
    return n("transpose", x, perm=perm)


def cut(x, start, end, axis=0):
    starts, ends = (each if isinstance(each, Tensor) else (each,) for each in (start, end))
    return n("slice", x, starts=starts, ends=ends, axes=(axis,), steps=(1,))


def pad(x, before, after, value=0):
    return n("pad", x, before=before, after=after, mode="constant", value=value)


def extent(x, axis):
    return n("unsqueeze", n("gather", n("shape", x), const(of(axis)), axis=0), axes=(0,))


def hot(indices, off=0):
    return n("one_hot", of(indices), of([off, 1], "float32"), depth=3, axis=-1)


def arange(*bounds):
    return n("arange", *map(of, bounds))


def rejoined(axis):
    parts = n("split", t(4, 2), sizes=(2, 2), axis=0)
    return n("concat", (parts, 0), (parts, 1), axis=axis)


def shuffled(channels):
    blocks = n("reshape", t(1, 4 * channels, 2, 2), shape=(1, channels, 2, 2, 2, 2))
    return n("reshape", turned(blocks, 0, 1, 4, 2, 5, 3), shape=(1, channels, 4, 4))


def repeated(heads):
    return n("reshape", n("expand", n("unsqueeze", t(heads, 3), axes=(1,)), shape=(heads, 2, 3)), shape=(2 * heads, 3))


X, SUM = t(2, 3), n("add", t(2, 3), t(2, 3, seed=1))
ROW, ROWS, IMAGE = t(1, 3, seed=2), t(2, 3, seed=3), t(1, 8, 2, 2)
SCALE, LOWEST = t(1, 8, 1, 1), of([-128, 5], "int8")
DYNAMIC = {"extents": Extents.DYNAMIC}

# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "extent_lookup_ignores_start": (lambda at: case(n("select", n("shape", X, start=at), dim=0, index=0)), 1, 0),
    "reshape_fusion_copies_wrong_extent": (
        lambda at: case(n("reshape", X, shape=n("concat", extent(X, at), const(of([-1])), axis=0)), **DYNAMIC),
        1,
        0,
    ),
    "computed_shape_is_never_negative": (
        lambda last: case(n("equal", n("concat", extent(X, 0), const(of([last])), axis=0), const(of(-1)))),
        -1,
        3,
    ),
    "matmul_absorbs_batch_permutation": (
        lambda perm: case(n("matmul", t(1, 2, 2, 2), turned(t(1, 2, 2, 2), *perm))),
        (0, 2, 3, 1),
        (0, 1, 3, 2),
    ),
    "transpose_vanishes_into_reduction": (
        lambda keep: case(n("reduce_sum", turned(t(2, 3, 4), 2, 1, 0), axes=(1,), keepdims=keep)),
        0,
        1,
    ),
    "transpose_sinks_past_broadcast": (lambda size: case(n("mul", turned(t(2, 2), 1, 0), const(t(size)))), 2, 1),
    "casts_cancel_across_movement": (
        lambda to: case(n("cast", turned(n("cast", X, to=to), 1, 0), to="float32")),
        "bool",
        "float64",
    ),
    "gathers_fuse_to_split_in_node_order": (
        lambda order: case(*(n("gather", X, const(of(at)), axis=0) for at in order)),
        (1, 0),
        (0, 1),
    ),
    "concat_undoes_split_on_any_axis": (lambda axis: case(rejoined(axis)), 1, 0),
    "pixel_shuffle_fuses_to_wrong_mode": (lambda channels: case(shuffled(channels)), 2, 1),
    "repeated_heads_become_tile": (lambda heads: case(repeated(heads)), 2, 1),
    "causal_mask_loses_offset": (
        lambda k: case(n("select_v2", n("trilu", of([[1] * 3] * 2, "bool"), k=k, upper=0), X, ROWS)),
        1,
        0,
    ),
    "masked_select_flattens_rows": (
        lambda shape: case(n("gather_nd", X, turned(n("nonzero", mask(*shape)), 1, 0), batch_dims=0)),
        (2,),
        (2, 3),
    ),
    "one_hot_product_becomes_lookup": (lambda off: case(n("matmul", hot([0, 2], off), t(3, 2))), -1, 0),
    "gather_of_range_loses_step": (lambda step: case(n("gather", t(6), arange(0, 6, step), axis=0)), 2, 1),
    "scatter_updates_live_tensor": (lambda more: case(n("scatter_nd", SUM, of([[0]]), ROW), *more), [SUM], []),
    "concat_in_place_strides_shared_operand": (lambda axis: case(n("concat", SUM, ROWS, axis=axis), SUM), 1, 0),
    "slice_closes_gap_in_inputs": (
        lambda forms: case(n("slice", t(6), starts=(0,), ends=(6,), axes=(0,), steps=(2,)), forms=forms),
        "slice.axes=omitted",
        "",
    ),
    "old_pad_loses_value": (lambda opset: case(pad(t(2), (1,), (1,), 7.0), opset=opset), 10, 11),
    "pad_axes_are_read_as_int64": (
        lambda dtype: case(pad(X, (1, 1), (0, 0)), forms=f"pad.axes=initializer pad.parameter_type={dtype}"),
        "int32",
        "int64",
    ),
    "missing_mode_means_crd": (
        lambda opset: case(n("depth_to_space", IMAGE, blocksize=2, mode="dcr"), opset=opset),
        9,
        13,
    ),
    "fed_diagonal_counts_as_absent": (
        lambda forms: case(n("trilu", X, k=1, upper=1), forms=forms),
        "trilu.k=fed",
        "trilu.k=node",
    ),
    "float_indices_are_not_wrapped": (
        lambda dtype: case(hot([-1, 0]), forms=f"one_hot.index_type={dtype}"),
        "float32",
        "int32",
    ),
    "constant_of_ints_is_no_constant": (
        lambda place: case(n("squeeze", t(1, 2, 1), axes=(0,)), forms=f"squeeze.axes={place}"),
        "literal",
        "node",
    ),
    "shape_end_is_not_clamped": (lambda end: case(n("shape", X, end=end)), -3, -1),
    "old_scatter_loses_axis": (
        lambda opset: case(n("scatter_elements", X, of([[1]]), t(1, 1, seed=1), axis=1), opset=opset),
        9,
        11,
    ),
    "zero_padding_writes_raw_zeros": (
        lambda value: case(pad(int8(2), (1,), (1,), value), forms="pad.quantized=affine"),
        77,
        5,
    ),
    "symmetric_table_has_narrow_range": (
        lambda table: case(n("gather", table, of([0]), axis=0), forms="gather.quantized=symmetric"),
        const(LOWEST),
        LOWEST,
    ),
    "concat_requantizes_from_third_input": (
        lambda count: case(n("concat", *(int8(2) for _ in range(count)), axis=0), forms="concat.quantized=affine"),
        3,
        2,
    ),
    "propagated_pair_loses_zero_point": (
        lambda scheme: case(
            n("reshape", turned(int8(2, 3), 1, 0), shape=(6,)),
            forms=f"reshape.quantized={scheme} transpose.quantized={scheme}",
        ),
        "affine",
        "symmetric",
    ),
    "flatten_views_channels_last": (
        lambda how: case(n("flatten", lying(IMAGE, how), axis=1)),
        "channels-last",
        "plain",
    ),
    "concat_takes_format_from_first": (
        lambda how: case(n("concat", lying(IMAGE, "channels-last"), lying(IMAGE, how), axis=1)),
        "plain",
        "channels-last",
    ),
    "scatter_reads_broadcast_updates_densely": (
        lambda how: case(n("scatter_elements", t(3), of([0, 2]), lying(of([9, 9], "float32"), how), axis=0)),
        "broadcast",
        "plain",
    ),
    "trilu_of_transposed_batch_keeps_k": (
        lambda how: case(n("trilu", lying(t(2, 3, 3), how), k=1, upper=1)),
        "swapped",
        "plain",
    ),
    "row_lookup_ignores_pitch": (lambda how: case(n("gather", lying(X, how), of([1]), axis=0)), "window", "swapped"),
    "nonzero_lists_in_memory_order": (lambda how: case(n("nonzero", lying(t(2, 2, 2), how))), "permuted", "stepped"),
    "tile_rounds_address_down": (lambda how: case(n("tile", lying(int8(4), how), repeats=(2,))), "offset", "plain"),
    "nonzero_threads_restart_inner_position": (lambda on: case(n("nonzero", mask(33, 1000)), threaded=on), True, False),
    "lookup_threads_drop_last_rows": (
        lambda count: case(n("gather", t(2, 8192), of([1] * count), axis=0), threaded=True),
        5,
        8,
    ),
    "batched_transpose_exceeds_grid": (lambda batch: case(turned(int8(batch, 2, 2), 0, 2, 1)), 65_536, 65_535),
    "space_to_depth_tail_reads_even_lanes": (
        lambda width: case(n("space_to_depth", t(1, 1, 2, width), blocksize=2)),
        34,
        64,
    ),
    "arange_threads_start_without_step": (lambda step: case(arange(0, 70_000, step), threaded=True), 2, 1),
    "many_way_split_assumes_equal_sizes": (
        lambda count: case((n("split", t(count + 2), sizes=(2, *[1] * count), axis=0), 2)),
        32,
        31,
    ),
    "gather_nd_offsets_are_floats": (
        lambda rows: case(n("gather_nd", int8(rows, 4096), of([[rows - 1, 1]]), batch_dims=0)),
        4097,
        8,
    ),
    "slice_plan_ignores_fed_bounds": (
        lambda end: calls(cut(t(6), of([0]), of([2])), cut(t(6), of([1]), of([end]))),
        3,
        4,
    ),
    "cached_transpose_keeps_last_strides": (
        lambda first: calls(*(turned(t(2, columns), 1, 0) for columns in (first, 2, 3)), **DYNAMIC),
        3,
        4,
    ),
    "expand_returns_pooled_buffer": (
        lambda rows: calls(n("expand", t(3), shape=(2, 3)), n("expand", t(3, seed=1), shape=(rows, 3))),
        2,
        3,
    ),
    "one_hot_fills_only_new_buffers": (lambda first: calls(hot(first), hot([1])), [0], [0, 0]),
    "scatter_writes_into_initializer": (
        lambda data: calls(*(n("scatter_nd", data, of([[at]]), ROW) for at in (0, 1))),
        const(X),
        X,
    ),
    "index_error_flag_is_never_cleared": (
        lambda first: calls(*(n("gather_elements", t(3), of([at]), axis=0) for at in (first, 1))),
        3,
        2,
    ),
    "transpose_into_split_of_one": (
        lambda x: case(n("split", x, sizes=(3,), axis=0)),
        turned(X, 1, 0),
        t(3, 2),
    ),
    "transpose_into_split_with_sizes_input": (
        lambda opset: case(n("split", turned(X, 1, 0), sizes=(1, 2), axis=0), opset=opset),
        13,
        11,
    ),
    "scatter_nd_by_several_coordinates": (
        lambda given: case(n("scatter_nd", X, *given)),
        (of([[0, 0]]), t(1, seed=1)),
        (of([[0]]), ROW),
    ),
    "gather_by_one_column": (lambda at: case(n("gather_elements", X, of(at), axis=0)), [[0], [1]], [[0, 1]]),
    "gather_by_expanded_indices": (
        lambda how: case(n("gather_elements", t(3, 5, 2, dtype="float64"), lying(of([[[0, 0]]] * 3), how), axis=1)),
        "broadcast",
        "plain",
    ),
    "slice_as_bias_of_matmul": (
        lambda bias: case(n("add", n("matmul", X, t(3, 2)), cut(bias, 0, 2))),
        n("add", t(4), t(4)),
        t(4),
    ),
    "reshape_of_empty_reduction": (
        lambda width: case(n("reshape", n("reduce_sum", t(0, 3), axes=(1,), keepdims=0), shape=(0, width))),
        3,
        1,
    ),
    "flatten_at_axis_0": (lambda axis: case(n("flatten", X, axis=axis)), 0, 1),
    "uneven_split_by_count": (
        lambda last: case(n("split", t(8 + last), sizes=(4, 4, last), axis=0), forms="split.split=omitted"),
        2,
        4,
    ),
    "gather_nd_with_several_batch_axes": (
        lambda batch: case(n("gather_nd", t(1, 2, 3), of([[[0], [1]]]), batch_dims=batch)),
        2,
        1,
    ),
    "pad_with_unequal_sides": (lambda after: case(pad(t(2), (1,), (after,))), 2, 1),
    "crop_into_two_channel_scales": (
        lambda x: case(n("mul", n("mul", x, SCALE), SCALE)),
        cut(IMAGE, 1, 2, axis=2),
        IMAGE,
    ),
    "exported_pixel_shuffle": (lambda mode: case(n("depth_to_space", IMAGE, blocksize=2, mode=mode)), "crd", "dcr"),
    "converted_crd_mode": (lambda mode: case(n("depth_to_space", IMAGE, blocksize=2, mode=mode)), "crd", "dcr"),
}
