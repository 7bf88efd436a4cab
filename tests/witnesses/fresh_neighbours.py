"""Cases for the fresh set's faults that need a neighbour."""

from dataclasses import replace

from tests.shorthand import DYNAMIC, ROW, ROWS, X, case, const, cut, n, of, pad, t, turned
from tests.witnesses.fourth import floats
from tests.witnesses.second import join, look_up
from tests.witnesses.sixth import LINE, cast
from tests.witnesses.third import new_axis, split, spread

MATRIX, WEIGHTS, VECTOR = floats([[1, 2], [3, 4]]), floats([[0, 1], [2, 5]]), floats([1, 3])
TWICE = n("add", *[floats([1, 2, 3, 4])] * 2)


def rejoined_parts(numbers):
    parts = split(LINE, 1, 2, 1)
    return case(join(*(parts[at] for at in numbers)))


def folded_twice(size):
    once = n("space_to_depth", t(1, 1, 4, 4), blocksize=2)
    return case(n("space_to_depth", once, blocksize=size))


def squeezed_and_joined(axis):
    return case(n("concat", *(n("squeeze", t(1, 2, 3, seed=seed), axes=(0,)) for seed in (0, 1)), axis=axis))


def grown_in_a_chain(repeats):
    grown = n("tile", n("mul", TWICE, TWICE), repeats=(repeats,))
    return case(n("add", grown, grown), **DYNAMIC)


def nested_at(place):
    operands = [VECTOR]
    operands.insert(place, join(TWICE, VECTOR))
    return case(join(*operands))


def shape_of_first_part(sizes):
    """The sizes are fed."""
    fixed = case(n("shape", split(LINE, *sizes)[0]))
    parts, shape = fixed.nodes
    fed = replace(parts, args={**parts.args, "sizes": "sizes"})
    return replace(fixed, inputs={**fixed.inputs, "sizes": of(sizes)}, nodes=(fed, shape))


# For each double, a function to a case, the argument that makes it a witness, and the one that makes it everyday.
CASES = {
    "transposed_gemm_keeps_its_bias": (
        lambda bias: case(turned(n("add", n("matmul", MATRIX, WEIGHTS), const(bias)), 1, 0)),
        VECTOR,
        floats([3]),
    ),
    "product_with_vector_ignores_transpose_flag": (
        lambda right: case(n("matmul", turned(MATRIX, 1, 0), right)),
        VECTOR,
        WEIGHTS,
    ),
    "comparison_is_narrowed_with_its_constant": (
        lambda value: case(n("equal", cast(of([0, 1], "bool"), "int32"), const(of(value, "int32")))),
        2,
        1,
    ),
    "rising_split_results_pass_for_adjacent": (rejoined_parts, (0, 2), (0, 1)),
    "weights_are_multiplied_ahead_with_a_vector": (
        lambda first: case(n("matmul", n("matmul", MATRIX, const(first)), const(WEIGHTS))),
        VECTOR,
        WEIGHTS,
    ),
    "transpose_sinks_below_triangle_with_same_diagonal": (
        lambda k: case(n("trilu", turned(MATRIX, 1, 0), k=k, upper=1)),
        1,
        0,
    ),
    "pad_rises_above_new_axis_without_its_amounts": (
        lambda amounts: case(pad(new_axis(LINE, 0), amounts, amounts)),
        (1, 0),
        (0, 1),
    ),
    "block_moves_merge_by_product_of_sizes": (folded_twice, 2, 1),
    "joined_lookups_merge_on_their_own_axis": (
        lambda axis: case(n("concat", look_up(X, of([1])), look_up(X, of([0])), axis=axis)),
        1,
        0,
    ),
    "transpose_sinks_below_picks_without_indices": (
        lambda indices: case(n("gather_elements", turned(MATRIX, 1, 0), of(indices), axis=0)),
        [[0, 1], [0, 0]],
        [[0, 1], [1, 0]],
    ),
    "squeezes_sink_below_concat_with_its_axis": (squeezed_and_joined, 1, -1),
    "scatter_in_place_writes_through_zero_strides": (
        lambda x: case(n("scatter_nd", spread(x, 2, 3), of([[0]]), ROW)),
        t(1, 3),
        ROWS,
    ),
    "scatter_in_place_overwrites_its_own_updates": (
        lambda places: case(n("scatter_elements", TWICE, of(places), cut(TWICE, 1, 3), axis=0)),
        [2, 3],
        [0, 1],
    ),
    "unknown_extents_match_when_buffers_are_reused": (grown_in_a_chain, 2, 1),
    "nested_concat_places_operands_without_outer_offset": (nested_at, 1, 0),
    "shape_of_reshape_is_its_target": (
        lambda target: case(n("shape", n("reshape", X, shape=target)), **DYNAMIC),
        (-1, 2),
        (3, 2),
    ),
    "unknown_sizes_are_inferred_as_even_split": (shape_of_first_part, (1, 3), (2, 2)),
}
