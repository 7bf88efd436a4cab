"""The oracles against loops that follow the ONNX specification one element at a time, in every dtype.

The example kernels, which the power benchmark stands on, are held to the same loops.
"""

# Each closure over a loop variable is used up within its own iteration.
# ruff: noqa: B023

from dataclasses import replace
from itertools import combinations, permutations, product
from math import prod

import numpy as np
import pytest

from benchmarks.faults import baseline
from opconform.cases.dtypes import ALL_DTYPES, INT32_MAX, INT64_MAX, INT64_MIN, DType
from opconform.cases.fill import Fill, Pattern
from opconform.cases.model import Case, Node, Tensor, TensorType, single
from opconform.cases.traits import node_traits
from opconform.oracles.evaluate import TooLargeError, expect, expected_outputs
from opconform.oracles.rules import Stance

SHAPES = [(), (0,), (1,), (3,), (2, 0), (1, 3), (3, 2), (2, 1, 3), (1, 0, 1), (2, 1, 1, 2, 3)]


def positions(shape):
    return product(*map(range, shape))


def element(tensor, position):
    """The bytes at a position, by row-major arithmetic."""
    offset = 0
    for extent, at in zip(tensor.shape, position, strict=True):
        assert 0 <= at < extent
        offset = offset * extent + at
    size = tensor.dtype.itemsize
    return tensor.to_bytes()[offset * size : (offset + 1) * size]


def broadcast_element(tensor, position):
    own = position[len(position) - tensor.rank :]
    return element(tensor, [0 if extent == 1 else at for extent, at in zip(tensor.shape, own, strict=True)])


def broadcast_shape(*shapes):
    """None where the shapes do not broadcast."""
    result = []
    for back in range(max(map(len, shapes)), 0, -1):
        extents = {shape[-back] for shape in shapes if len(shape) >= back} - {1}
        if len(extents) > 1:
            return None
        result.append(extents.pop() if extents else 1)
    return tuple(result)


def put(position, axis, at):
    return (*position[:axis], at, *position[axis + 1 :])


def built(dtype, shape, element_at):
    return Tensor(dtype, tuple(shape), b"".join(map(element_at, positions(shape))))


def data(dtype, shape, seed=0):
    return Tensor(dtype, tuple(shape), Fill(Pattern.SPECIALS, seed))


def both_signs(rank):
    return [(axis, spelled) for axis in range(rank) for spelled in (axis, axis - rank)]


def select_examples(dtype):
    for shape in SHAPES:
        x = data(dtype, shape)
        for axis, dim in both_signs(x.rank):
            for at, index in both_signs(shape[axis]):
                rest = shape[:axis] + shape[axis + 1 :]
                wanted = built(dtype, rest, lambda p: element(x, (*p[:axis], at, *p[axis:])))
                yield single("select", {"x": x}, dim=dim, index=index), wanted


def select_v2_examples(dtype):
    for shapes in product([(), (1,), (0,), (3,), (2, 1), (2, 1, 3)], repeat=3):
        if (shape := broadcast_shape(*shapes)) is not None:
            mask, x, y = Tensor(DType.BOOL, shapes[0]), data(dtype, shapes[1]), data(dtype, shapes[2], 1)
            wanted = built(dtype, shape, lambda p: broadcast_element(x if any(broadcast_element(mask, p)) else y, p))
            yield single("select_v2", {"condition": mask, "x": x, "y": y}), wanted


def gather_elements_examples(dtype):
    for shape, index_dtype, count, less in product(SHAPES, (DType.INT32, DType.INT64), (0, 1, 4), (0, 1)):
        x = data(dtype, shape)
        for axis, spelled in both_signs(x.rank):
            extent = shape[axis]
            if count and not extent:
                continue
            smaller = put([max(each - less, 0) for each in shape], axis, count)
            indices = Tensor(index_dtype, smaller, Fill(Pattern.SCATTER, 0, -extent, max(extent - 1, 0)))

            def gathered(p):
                index = int.from_bytes(element(indices, p), "little", signed=True)
                return element(x, put(p, axis, index + extent if index < 0 else index))

            case = single("gather_elements", {"data": x, "indices": indices}, axis=spelled)
            yield case, built(dtype, smaller, gathered)


def reshape_examples(dtype):
    for source, shape in product([*SHAPES, (6,), (1, 1), (0, 2), (4, 3)], repeat=2):
        if prod(source) == prod(shape):
            x = data(dtype, source)
            inferred = [put(shape, at, -1) for at in range(len(shape)) if 0 not in put(shape, at, -1)]
            for spelled in (shape, *inferred):
                yield single("reshape", {"x": x}, shape=spelled), Tensor(dtype, shape, x.to_bytes())


def transpose_examples(dtype):
    for shape in SHAPES:
        x = data(dtype, shape)
        for perm in list(permutations(range(x.rank)))[:: 7 if x.rank > 3 else 1]:
            moved = [shape[axis] for axis in perm]
            wanted = built(dtype, moved, lambda p: element(x, [p[perm.index(axis)] for axis in range(x.rank)]))
            yield single("transpose", {"x": x}, perm=perm), wanted


def with_and_without_units(dtype):
    """A tensor, the same with some unit axes gone, and each way to name those axes."""
    for shape in SHAPES:
        wide, units = data(dtype, shape), [axis for axis, extent in enumerate(shape) if extent == 1]
        for chosen in (*combinations(units, 1), *permutations(units, 2)):
            narrow = data(dtype, [extent for axis, extent in enumerate(shape) if axis not in chosen])
            for axes in product(*((axis, axis - wide.rank) for axis in chosen)):
                yield wide, narrow, axes


def squeeze_examples(dtype):
    for wide, narrow, axes in with_and_without_units(dtype):
        yield single("squeeze", {"x": wide}, axes=axes), narrow


def unsqueeze_examples(dtype):
    for wide, narrow, axes in with_and_without_units(dtype):
        yield single("unsqueeze", {"x": narrow}, axes=axes), wide


def expand_examples(dtype):
    for source, asked in product(SHAPES, repeat=2):
        if (shape := broadcast_shape(source, asked)) is not None:
            x = data(dtype, source)
            yield single("expand", {"x": x}, shape=asked), built(dtype, shape, lambda p: broadcast_element(x, p))


def tile_examples(dtype):
    for shape in SHAPES[:-1]:
        x = data(dtype, shape)
        for repeats in product((0, 1, 3), repeat=x.rank):
            tiled = [extent * count for extent, count in zip(shape, repeats, strict=True)]
            wanted = built(dtype, tiled, lambda p: element(x, [at % n for at, n in zip(p, shape, strict=True)]))
            yield single("tile", {"x": x}, repeats=repeats), wanted


def concat_examples(dtype):
    for shape, extents in product(SHAPES, [(2,), (0, 0), (1, 2), (2, 0, 1)]):
        for axis, spelled in both_signs(len(shape)):
            parts = [data(dtype, put(shape, axis, extent), seed) for seed, extent in enumerate(extents)]
            owners = [(part, at) for part in parts for at in range(part.shape[axis])]

            def joined(p):
                part, at = owners[p[axis]]
                return element(part, put(p, axis, at))

            case = single("concat", {f"x{at}": part for at, part in enumerate(parts)}, axis=spelled)
            yield case, built(dtype, put(shape, axis, len(owners)), joined)


def sliced(x, starts, ends, axes, steps):
    kept = [range(extent) for extent in x.shape]
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        extent, kept[axis] = x.shape[axis], []
        start, end = start + (extent if start < 0 else 0), end + (extent if end < 0 else 0)
        last = extent if step > 0 else extent - 1
        at, end = sorted([0, start, last])[1], sorted([0 if step > 0 else -1, end, last])[1]
        while extent and (at < end if step > 0 else at > end):
            kept[axis].append(at)
            at += step
    wanted = built(x.dtype, list(map(len, kept)), lambda p: element(x, [kept[axis][at] for axis, at in enumerate(p)]))
    return single("slice", {"x": x}, starts=starts, ends=ends, axes=axes, steps=steps), wanted


def slice_examples(dtype):
    for shape in SHAPES:
        x = data(dtype, shape)
        yield sliced(x, (), (), (), ())
        for (_, axis), (start, end, step) in product(both_signs(x.rank), [(1, 9, 1), (-1, -9, -2), (2, 1, 1)]):
            yield sliced(x, (start,), (end,), (axis,), (step,))
    yield sliced(data(dtype, (4, 2, 5)), (-1, 1), (0, INT64_MAX), (-1, 0), (-2, 2))


def padded(x, before, after, mode):
    value = data(x.dtype, (), 3)

    def source(p):
        position = []
        for at, first, last, extent in zip(p, before, after, x.shape, strict=True):
            # ONNX's node case test_negative_pad_wrap crops first.
            cropped = 0 if mode == "constant" else max(-first, 0)
            extent -= 0 if mode == "constant" else cropped + max(-last, 0)
            at -= first + cropped
            while not 0 <= at < extent:
                if mode == "constant":
                    return value.to_bytes()
                low, high = {"edge": (0, extent - 1), "reflect": (-at, 2 * (extent - 1) - at)}.get(
                    mode, (at + extent, at - extent)
                )
                at = low if at < 0 else high
            position.append(at + cropped)
        return element(x, position)

    shape = [sum(parts) for parts in zip(x.shape, before, after, strict=True)]
    case = single("pad", {"x": x}, before=before, after=after, mode=mode, value=value.numbers().item())
    return case, built(x.dtype, shape, source)


def pad_examples(dtype):
    for shape in SHAPES[:-1]:
        yield padded(data(dtype, shape), (2, 0, 1)[: len(shape)], (1, 1, 0)[: len(shape)], "constant")
    for mode in ("constant", "edge", "reflect", "wrap"):
        yield padded(data(dtype, ()), (), (), mode)
        yield padded(data(dtype, (3, 4)), (2, 1), (1, 3), mode)
        yield padded(data(dtype, (3, 4)), (-1, 2), (-1, 0), mode)
        yield padded(data(dtype, (0, 2)), (0, 1), (0, 1), mode)


def full_examples(dtype):
    for shape, seed in product(SHAPES, range(3)):
        value = data(dtype, (), seed)
        yield single("full", {"value": value}, shape=shape), built(dtype, shape, lambda _: value.to_bytes())


def shape_examples(dtype):
    for shape in SHAPES:
        yield single("shape", {"x": data(dtype, shape)}), Tensor.of(shape, DType.INT64)


def add_examples(dtype):
    for shapes in product([(), (0,), (3,), (2, 1)], repeat=2):
        if (shape := broadcast_shape(*shapes)) is not None:
            x, y = (Tensor(dtype, each) for each in shapes)

            def summed(p):
                terms = (Tensor(dtype, (), broadcast_element(each, p)).numbers().item() for each in (x, y))
                return Tensor.of(sum(terms), dtype).to_bytes()

            yield single("add", {"x": x, "y": y}), built(dtype, shape, summed)


EXAMPLES = {
    name.removesuffix("_examples"): examples for name, examples in dict(globals()).items() if name.endswith("_examples")
}


def check(case, wanted):
    wanted = replace(wanted, content=wanted.to_bytes())
    assert Tensor.of(expected_outputs(case)[0]) == wanted, case
    assert expect(case, values=False).facts[0].result == wanted.type, case
    assert Tensor.of(baseline(case)[0]) == wanted, case


@pytest.mark.parametrize("op", EXAMPLES)
def test_oracle_matches_the_loops_in_every_dtype(op):
    for dtype in ALL_DTYPES:
        if (op, dtype) != ("add", DType.BOOL):
            examples = list(EXAMPLES[op](dtype))
            assert len(examples) >= 10
            for case, wanted in examples:
                check(case, wanted)


@pytest.mark.parametrize("extent", [0, 1, 3])
def test_slice_clamps_every_pair_of_bounds(extent):
    bounds = [INT64_MIN, *range(-extent - 2, extent + 2), INT32_MAX, INT64_MAX]
    for start, end, step in product(bounds, bounds, [INT64_MIN, -2, -1, 1, 2, INT64_MAX]):
        check(*sliced(Tensor(DType.INT32, (extent,)), (start,), (end,), (0,), (step,)))


@pytest.mark.parametrize(("mode", "specified"), [("constant", 90), ("edge", 70), ("reflect", 33), ("wrap", 55)])
def test_pad_matches_the_loops_wherever_it_is_specified(mode, specified):
    checked = 0
    for extent, before, after in product([0, 1, 4], range(-5, 6), range(-5, 6)):
        x = Tensor(DType.INT32, (extent,))
        case = single("pad", {"x": x}, before=(before,), after=(after,), mode=mode, value=0)
        stance = expect(case).stance
        assert (stance is Stance.REFUSE) == (extent + before + after < 0)
        if stance is Stance.VALID:
            check(*padded(x, (before,), (after,), mode))
            checked += 1
    assert checked >= specified


def test_gather_elements_does_not_broadcast_smaller_indices():
    x, indices = Tensor.of([[1, 2], [3, 4]]), Tensor.of([[1]])
    assert expected_outputs(single("gather_elements", {"data": x, "indices": indices}, axis=0))[0].tolist() == [[3]]
    assert np.take_along_axis(x.array(), indices.array(), 0).tolist() == [[3, 4]]


def test_backward_slice_from_before_the_axis_keeps_the_first_element():
    case = single("slice", {"x": Tensor.of([1, 2, 3])}, starts=(-4,), ends=(-4,), axes=(0,), steps=(-1,))
    assert expected_outputs(case)[0].tolist() == [1]


@pytest.mark.parametrize(("start", "step", "clamped"), [(3, -1, True), (2, -1, False), (3, 1, False)])
def test_a_backward_slice_from_the_end_of_the_axis_is_clamped(start, step, clamped):
    case = single("slice", {"x": Tensor.of([1, 2, 3])}, starts=(start,), ends=(0,), axes=(0,), steps=(step,))
    assert ("clamped" in node_traits(case, expect(case).facts[0])) is clamped


@pytest.mark.parametrize(("batch", "stretched"), [((1,), True), ((2, 1), True), ((2,), False), ((), False)])
def test_a_product_broadcasts_where_its_batches_differ(batch, stretched):
    case = single("matmul", {"x": Tensor.of(np.ones((2, 1, 3))), "y": Tensor.of(np.ones((*batch, 3, 1)))})
    assert ("broadcast" in node_traits(case, expect(case).facts[0])) is stretched


@pytest.mark.parametrize(
    ("first", "computed"),
    [
        (Node("nonzero", ("x",), {}, "a"), True),
        (Node("tile", ("x",), {"repeats": "twice"}, "a"), True),
        (Node("tile", ("x",), {"repeats": (2,)}, "a"), False),
    ],
)
def test_an_extent_that_depends_on_values_is_computed_for_all_later_readers(first, computed):
    later = Node("add", ("a", "a"), {}, "b"), Node("add", ("b", "b"), {}, "c")
    beside = Node("add", ("x", "twice"), {}, "d")
    case = Case({"x": Tensor.of([1, 0]), "twice": Tensor.of([2])}, (first, *later, beside), ("c", "d"))
    found = ["computed-extent" in node_traits(case, facts) for facts in expect(case).facts]
    assert found == [False, computed, computed, False]


def test_constant_pad_may_crop_past_the_extent():
    case = single("pad", {"x": Tensor.of([1, 2, 3])}, before=(-4,), after=(2,), mode="constant", value=-1)
    assert expected_outputs(case)[0].tolist() == [-1]


@pytest.mark.parametrize(("constant", "folded"), [("xy", [False, True, True]), ("x", [False, True, False])])
def test_a_node_is_folded_where_an_operand_stems_from_constants_alone(constant, folded):
    inputs = {name: Tensor(DType.INT32, (2,), constant=name in constant) for name in "xy"}
    nodes = (Node("add", ("x", "x"), {}, "a"), Node("add", ("a", "y"), {}, "b"), Node("add", ("b", "y"), {}, "c"))
    case = Case(inputs, nodes, ("c",))
    assert ["folded" in node_traits(case, facts) for facts in expect(case).facts] == folded


def test_siblings_have_one_op_and_share_an_input():
    nodes = (
        Node("add", ("x", "x"), {}, "a"),
        Node("add", ("y", "x"), {}, "b"),
        Node("mul", ("x", "a"), {}, "c"),
        Node("add", ("b", "c"), {}, "d"),
    )
    case = Case({name: Tensor.of([1, 2]) for name in "xy"}, nodes, ("d",))
    assert ["sibling" in node_traits(case, facts) for facts in expect(case).facts] == [True, True, False, False]


@pytest.mark.parametrize(("outputs", "read"), [(("a", "c"), [True, False, False]), (("c",), [False] * 3)])
def test_an_output_may_be_read_by_a_node(outputs, read):
    nodes = (Node("add", ("x", "x"), {}, "a"), Node("mul", ("a", "x"), {}, "b"), Node("add", ("b", "x"), {}, "c"))
    case = Case({"x": Tensor.of([1, 2])}, nodes, outputs)
    assert ["read-output" in node_traits(case, facts) for facts in expect(case).facts] == read


@pytest.mark.parametrize(("to", "is_same"), [("int32", True), ("int64", False)])
def test_a_cast_may_be_to_the_same_dtype(to, is_same):
    case = single("cast", {"x": Tensor(DType.INT32, (2,))}, to=to)
    assert ("same-dtype" in node_traits(case, *expect(case).facts)) is is_same


COLUMN, ROW = Tensor(DType.INT32, (2**16, 1)), Tensor(DType.INT32, (1, 2**16))


@pytest.mark.parametrize(
    "case",
    [
        single("expand", {"x": ROW}, shape=(2**16, 2**16)),
        *(single(op, {"x": COLUMN, "y": ROW}) for op in ("add", "mul", "matmul")),
    ],
    ids=lambda case: case.nodes[0].op,
)
def test_a_huge_result_has_a_type_but_no_values(case):
    assert expect(case, values=False).facts[0].result == TensorType(DType.INT32, (2**16, 2**16))
    with pytest.raises(TooLargeError):
        expect(case)
