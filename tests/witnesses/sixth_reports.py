"""Cases for the sixth set's reports."""

from opconform.cases.model import Extents
from tests.shorthand import (
    DYNAMIC,
    IMAGE,
    ROW,
    X,
    calls,
    case,
    const,
    cut,
    mask,
    n,
    of,
    pad,
    t,
    turned,
)
from tests.witnesses.second import CUBE, join, look_up
from tests.witnesses.third import new_axis

PLACES = turned(n("nonzero", of([0, 1])), 1, 0)
TARGET, VALUES = const(of([2, 3])), of([0, 1], "float32")


def summed(x, axes, keepdims):
    return n("reduce_sum", x, axes=axes, keepdims=keepdims)


def joined_twice(runs):
    inner = join(X, n("expand", ROW, shape=(2, 3)))
    return calls(*[join(inner, n("add", inner, inner))] * runs)


def spread(x):
    return n("depth_to_space", x, blocksize=2, mode="dcr")


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "scattered_copy_lacks_an_axis": (lambda width: case(pad(X, (0, width), (0, 0)), forms="pad.assigned"), 1, 2),
    "select_finds_no_storage_of_a_counted_size": (
        lambda rows: case(n("select", join(rows, of([[5]])), dim=1, index=0)),
        PLACES,
        of([[1]]),
    ),
    "pooled_matrix_cannot_become_an_image": (
        lambda keep: case(n("reshape", summed(IMAGE, (2, 3), keep), shape=(-1, 1, 1, 8))),
        0,
        1,
    ),
    "folded_transpose_meets_symbols": (
        lambda extents: case(turned(new_axis(n("shape", X), 0), 1, 0), extents=extents),
        Extents.DYNAMIC,
        Extents.STATIC,
    ),
    "matrix_cannot_gain_a_last_axis": (lambda axis: case(new_axis(X, axis)), 2, 1),
    "expand_needs_the_length_of_its_target": (
        lambda target: case(n("expand", ROW, shape=target)),
        n("select_v2", mask(2), n("shape", X), TARGET),
        n("shape", X),
    ),
    "joined_broadcast_is_spoilt_after_the_first_run": (joined_twice, 2, 1),
    "slice_10_cannot_infer_from_constants": (lambda start: case(cut(X, start, 2), opset=10), 1, of([1])),
    "pads_are_sought_among_constants": (lambda before: case(pad(X, before, (0, 1))), of([1, 0]), (1, 0)),
    "gather_of_rare_dtypes_needs_static_shapes": (
        lambda dtype: case(look_up(t(2, 3, dtype=dtype), PLACES)),
        "float64",
        "float32",
    ),
    "nonzero_finds_nothing": (lambda last: case(n("nonzero", of([0, last]))), 1, 0),
    "trailing_extents_come_from_the_indices": (
        lambda data: case(n("gather_nd", data, of([[1, 0]]), batch_dims=0)),
        CUBE,
        X,
    ),
    "scatter_cannot_build_on_counted_sizes": (lambda at: case(n("scatter_nd", X, at, ROW)), PLACES, of([[1]])),
    "flattened_batch_has_no_target": (lambda axis: case(n("flatten", IMAGE, axis=axis)), 1, 2),
    "block_op_keeps_its_first_shape": (
        lambda height: calls(spread(IMAGE), spread(t(1, 8, height, 2)), **DYNAMIC),
        3,
        2,
    ),
    "depth_to_space_cannot_follow_a_sum": (lambda x: case(spread(x)), summed(IMAGE, (2, 3), 1), IMAGE),
    "one_hot_reads_its_values_on_loading": (
        lambda values: case(n("one_hot", of([0, 2]), values, depth=3, axis=-1)),
        VALUES,
        const(VALUES),
    ),
    "scalar_op_is_lifted_to_an_unknown_rank": (
        lambda extents: case(n("mul", n("reshape", X, shape=(-1,)), const(of([2], "float32"))), extents=extents),
        Extents.UNRANKED,
        Extents.DYNAMIC,
    ),
    "gathered_table_is_rounded_to_bfloat16": (
        lambda entry: case(look_up(of([0, entry], "float32"), of([1]))),
        257,
        256,
    ),
    "reshape_to_a_fed_target_has_another_shape": (
        lambda target: case(n("reshape", t(6), shape=target)),
        of([2, 3]),
        TARGET,
    ),
}
