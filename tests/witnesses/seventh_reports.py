"""Cases for the seventh set's reports."""

from opconform.cases.model import Extents
from tests.shorthand import IMAGE, ROW, X, case, cut, n, of, t, turned
from tests.witnesses.third import to_space


def squeezed(x, axis):
    return n("squeeze", x, axes=(axis,))


def paired(shape, axis):
    return case(n("concat", t(*shape), t(*shape, seed=1), axis=axis))


def scattered(row, dtype="float32"):
    return case(n("scatter_nd", t(2, 3, dtype=dtype), of([[row]]), t(1, 3, dtype=dtype, seed=1)))


def sparse(gap):
    return case(n("nonzero", of([at % gap == 0 for at in range(90_000)], "float32")))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "reflection_past_the_axis_gives_zeros": (
        lambda width: case(n("pad", t(3, 2), before=(0, width), after=(0, 0), mode="reflect", value=0)),
        2,
        1,
    ),
    "select_cannot_count_from_the_end": (lambda index: case(n("select", X, dim=0, index=index)), -1, 1),
    "matrix_transpose_counts_the_batch_twice": (lambda perm: case(turned(IMAGE, *perm)), (0, 1, 3, 2), (0, 2, 3, 1)),
    "squeezed_strided_part_loses_its_output": (lambda axis: case(squeezed(cut(X, 1, 2, axis), axis)), 1, 0),
    "batched_matrices_are_joined_as_images": (lambda axis: paired((1, 2, 3), axis), 1, 2),
    "slice_9_is_called_without_bounds": (lambda opset: case(cut(X, 1, 2), opset=opset), 9, 10),
    "block_of_zeros_fails_its_copy": (sparse, 20_000, 100),
    "flatten_looks_up_the_axis_past_the_last": (lambda axis: case(n("flatten", X, axis=axis)), 2, 1),
    "both_modes_shuffle_pixels": (lambda mode: case(to_space(IMAGE, mode)), "dcr", "crd"),
    "space_to_depth_asserts_whole_blocks_of_channels": (
        lambda channels: case(n("space_to_depth", t(1, channels, 2, 2), blocksize=2)),
        1,
        4,
    ),
    "squeeze_must_have_two_inputs": (lambda opset: case(squeezed(ROW, 0), opset=opset), 11, 13),
    "equal_extents_hide_the_layout": (lambda channels: paired((1, channels, 2, 2), 1), 2, 3),
    "picked_channel_cannot_drop_its_axis": (lambda dim: case(n("select", IMAGE, dim=dim, index=0)), 3, 1),
    "device_scatter_skips_stray_tuples": (scattered, -5, 1),
    "flatten_of_an_open_batch_fails": (
        lambda extents: case(n("flatten", t(1, 2, 2), axis=1), extents=extents),
        Extents.DYNAMIC,
        Extents.STATIC,
    ),
    "inference_squeezes_any_extent": (lambda x: case(squeezed(x, 0)), X, ROW),
    "float_scatter_checks_no_index": (lambda dtype: scattered(2, dtype), "float32", "int32"),
}
