"""Each validity rule of the tensor ops: a case that breaks it, its accepted neighbour, and each dialect's stance."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from opconform.cases.dtypes import DType
from opconform.cases.model import Case, Dialect, Presentation, Tensor, TensorType, single
from opconform.cases.ops import GRAPH_ONLY_OPS, OPS, TENSOR_OPS, declaration
from opconform.oracles import exactness, rules
from opconform.oracles.dialects import torch
from opconform.oracles.evaluate import expect, expected_outputs
from opconform.oracles.rules import Rule, Stance
from opconform.targets.module.calls import load

VALID, REFUSE, UNSPECIFIED, UNPREDICTABLE = Stance.VALID, Stance.REFUSE, Stance.UNSPECIFIED, Stance.UNPREDICTABLE
KERNELS = load(Path(__file__).parents[1] / "examples" / "more_kernels.py")
NO_TUPLES = Tensor(DType.INT64, (0, 1))


def t(*shape, dtype="float32"):
    return Tensor(DType(dtype), shape)


def of(values, dtype="int64"):
    return Tensor.of(values, DType(dtype))


def call(op, *operands):
    """One node: its tensors, then its parameters in order."""
    count = len(operands) - len(OPS[op].params)
    inputs = {f"x{at}": tensor for at, tensor in enumerate(operands[:count])}
    return single(op, inputs, **dict(zip(OPS[op].params, operands[count:], strict=True)))


def where(condition, x, y, dtype="bool"):
    return call("select_v2", t(*condition, dtype=dtype), t(*x), t(*y))


def gather(shape, indices, axis=0):
    return call("gather_elements", t(*shape), indices if isinstance(indices, Tensor) else of(indices), axis)


def window(axes, steps):
    return call("slice", t(2, 2), (0,) * len(axes), (2,) * len(axes), axes, steps)


def backwards(start, opset):
    return replace(call("slice", t(2), (start,), (-3,), (0,), (-1,)), presentation=Presentation(opset=opset))


def pad(extent, before, after, mode="constant"):
    return call("pad", t(extent), (before,), (after,), mode, 0.0)


def take(shape, indices, dtype="int64"):
    return call("gather", t(*shape), of(indices, dtype), 0)


def tuples(shape, indices, batch_dims=0):
    return call("gather_nd", t(*shape), of(indices), batch_dims)


def put(indices, *updates):
    return call("scatter_nd", t(2), indices if isinstance(indices, Tensor) else of(indices), t(*updates))


def to_depth(*shape, blocksize=2):
    return call("space_to_depth", t(*shape), blocksize)


def hot(indices, depth=2, values=(2,), dtype="int64"):
    return call("one_hot", of(indices, dtype), t(*values), depth, -1)


def count(start, limit, delta, dtype="int64"):
    return call("arange", of(start, dtype), of(limit, dtype), of(delta, dtype))


def product(x, y, dtype="float32"):
    return call("mul", of(x, dtype), of(y, dtype))


def summed(*axes):
    return call("reduce_sum", t(2, 2), axes, 1)


def fed_shape(tensor):
    return call("reshape", t(2), "shape").with_input("shape", tensor)


def declaring(*shape, dtype=DType.FLOAT32, size=2):
    case = call("reshape", t(size), (size, 1))
    return case.with_node(replace(case.nodes[0], declared=TensorType(dtype, shape)))


def naming(*results):
    case = call("split", t(2), (1, 1), 0)
    return replace(case, nodes=(case.nodes[0].with_outputs(results),), outputs=results)


@dataclass(frozen=True)
class Boundary:
    rule: str
    outside: Case
    inside: Case
    onnx: Stance = REFUSE
    torch: Stance = REFUSE


EMPTY = t(0, dtype="int64")
BOUNDARIES = [
    Boundary("list-not-empty", call("concat", 0), call("concat", t(2), 0)),
    Boundary("result-count", naming("a"), naming("a", "b"), Stance.UNPREDICTABLE, Stance.UNPREDICTABLE),
    Boundary("axis-in-range", call("select", t(2, 2), 2, 0), call("select", t(2, 2), 1, 0)),
    Boundary("axis-in-range", call("select", t(2, 2), -3, 0), call("select", t(2, 2), -2, 0)),
    Boundary("axis-in-range", gather((2,), [0], 1), gather((2,), [0], -1)),
    Boundary("axis-in-range", call("squeeze", t(1), (1,)), call("squeeze", t(1), (0,))),
    Boundary("axis-in-range", call("unsqueeze", t(2), (2,)), call("unsqueeze", t(2), (1,))),
    Boundary("axis-in-range", call("unsqueeze", t(2), (-4, 1)), call("unsqueeze", t(2), (-3, 1))),
    Boundary("axis-in-range", call("concat", t(2), t(2), -2), call("concat", t(2), t(2), -1)),
    Boundary("axis-in-range", window((2,), (1,)), window((1,), (1,))),
    Boundary("axis-of-scalar", call("select", t(), 0, 0), call("select", t(1), 0, 0), torch=UNSPECIFIED),
    Boundary("axis-of-scalar", call("squeeze", t(), (-1,)), call("squeeze", t(1), (-1,)), torch=UNSPECIFIED),
    Boundary("same-dtype", call("concat", t(1), of([1]), 0), call("concat", t(1), t(1), 0), torch=UNSPECIFIED),
    Boundary("same-dtype", call("select_v2", t(dtype="bool"), t(), of(1)), where((), (), ()), torch=UNSPECIFIED),
    Boundary("same-dtype", call("add", t(), of(1)), call("add", t(), t()), torch=UNSPECIFIED),
    Boundary("broadcast", where((2,), (1,), (3,)), where((2,), (1,), (2,))),
    Boundary("broadcast", call("expand", t(2), (4,)), call("expand", t(2), (1,))),
    Boundary("broadcast", call("add", t(2, 3), t(2)), call("add", t(2, 3), t(3))),
    Boundary("broadcast-empty", where((0,), (2,), (1,)), where((0,), (1,), (1,))),
    Boundary("broadcast-empty", call("expand", t(2), (0,)), call("expand", t(1), (0,))),
    Boundary("extent-not-negative", call("reshape", t(6), (-2, -3)), call("reshape", t(6), (-1, 3))),
    Boundary("extent-not-negative", call("expand", t(1), (-2,)), call("expand", t(1), (0,))),
    Boundary("extent-not-negative", call("tile", t(1), (-1,)), call("tile", t(1), (0,))),
    Boundary("extent-not-negative", call("full", t(), (-1,)), call("full", t(), (0,))),
    Boundary("extent-not-negative", pad(2, -2, -1), pad(2, -1, -1)),
    Boundary("parameter-type", fed_shape(of([2], "float32")), fed_shape(of([2]))),
    Boundary("parameter-type", fed_shape(of([[2]])), fed_shape(of([2], "int32"))),
    Boundary("declared-type", declaring(1, 2), declaring(2, 1)),
    Boundary("declared-type", declaring(2, 1, dtype=DType.INT32), declaring(2, 1)),
    Boundary("declared-type-empty", declaring(1, 0, size=0), declaring(0, 1, size=0)),
    Boundary("index-in-range", call("select", t(2), 0, 2), call("select", t(2), 0, 1)),
    Boundary("index-in-range", call("select", t(2), 0, -3), call("select", t(2), 0, -2)),
    Boundary("index-in-range", call("select", t(0, 2), 0, 0), call("select", t(0, 2), 1, 0)),
    Boundary("index-in-range", gather((2,), [0, 2]), gather((2,), [0, 1])),
    Boundary("index-in-range", gather((2,), [-3]), gather((2,), [0])),
    Boundary("index-in-range", gather((0,), [0]), gather((0,), EMPTY)),
    Boundary("index-unused", call("select", t(2, 0), 0, 2), call("select", t(2, 0), 0, 1), onnx=UNSPECIFIED),
    Boundary("index-not-negative", gather((2,), [-1]), gather((2,), [0]), onnx=VALID),
    Boundary("condition-is-bool", where((2,), (), (), "int32"), where((2,), (), ())),
    Boundary("condition-not-uint8", where((2,), (), (), "uint8"), where((2,), (), ()), torch=UNSPECIFIED),
    Boundary("index-dtype", gather((2, 2), of([[0]], "int16")), gather((2, 2), of([[0]], "int32"))),
    Boundary("index-rank", gather((2, 2), [0]), gather((2, 2), [[0]])),
    Boundary("index-shape", gather((2, 1), [[0, 0]]), gather((2, 1), [[0], [0], [0]])),
    Boundary(
        "index-shape-unused",
        gather((2, 1), t(0, 2, dtype="int64")),
        gather((2, 1), t(0, 1, dtype="int64")),
        UNSPECIFIED,
        UNSPECIFIED,
    ),
    Boundary("one-inferred-extent", call("reshape", t(2), (-1, -1)), call("reshape", t(2), (1, -1))),
    Boundary("inferable-extent", call("reshape", t(0, 2), (0, -1)), call("reshape", t(0, 2), (2, -1))),
    Boundary("same-size", call("reshape", t(6), (5,)), call("reshape", t(6), (6,))),
    Boundary("same-size", call("reshape", t(6), (4, -1)), call("reshape", t(6), (3, -1))),
    Boundary("same-size", call("reshape", t(2, 3), (0, 3)), call("reshape", t(2, 0), (0, 3))),
    Boundary("same-size", call("reshape", t(0), ()), call("reshape", t(1), ())),
    Boundary("permutation", call("transpose", t(2, 2), (0, 0)), call("transpose", t(2, 2), (0, 1))),
    Boundary("permutation", call("transpose", t(2, 2), (0,)), call("transpose", t(2), (0,))),
    Boundary("permutation", call("transpose", t(2, 2), (2, 0)), call("transpose", t(2, 2), (1, 0))),
    Boundary("perm-not-negative", call("transpose", t(2), (-1,)), call("transpose", t(2), (0,)), UNSPECIFIED, VALID),
    Boundary("squeeze-unit-extent", call("squeeze", t(2), (0,)), call("squeeze", t(1), (0,)), torch=UNSPECIFIED),
    Boundary("squeeze-unit-extent", call("squeeze", t(0), (0,)), call("squeeze", t(1), (0,)), torch=UNSPECIFIED),
    Boundary("squeeze-some-axes", call("squeeze", t(1), ()), call("squeeze", t(2), ()), UNSPECIFIED, VALID),
    Boundary("squeeze-distinct", call("squeeze", t(1, 1), (0, -2)), call("squeeze", t(1, 1), (0, -1)), UNSPECIFIED),
    Boundary("unsqueeze-distinct", call("unsqueeze", t(), (0, -2)), call("unsqueeze", t(), (0, -1))),
    Boundary("expand-minus-one", call("expand", t(2), (-1,)), call("expand", t(2), (1,)), UNSPECIFIED, UNSPECIFIED),
    Boundary("repeats-not-short", call("tile", t(2, 2), (2,)), call("tile", t(2), (2,))),
    Boundary("repeats-not-long", call("tile", t(2), (2, 2)), call("tile", t(2), (2,)), torch=UNSPECIFIED),
    Boundary("repeats-unused", call("tile", t(0), (-1,)), call("tile", t(0), (0,)), UNSPECIFIED, UNSPECIFIED),
    Boundary("concat-rank", call("concat", t(1), t(1, 1), 0), call("concat", t(1), t(1), 0)),
    Boundary("concat-shape", call("concat", t(1, 2), t(1, 3), 0), call("concat", t(1, 2), t(1, 3), 1)),
    Boundary("concat-shape", call("concat", t(1, 2), t(0, 3), 0), call("concat", t(1, 2), t(0, 2), 0)),
    Boundary("slice-lengths", window((0,), (1, 1)), window((0, 1), (1, 1))),
    Boundary("slice-distinct", window((0, -2), (1, 1)), window((0, -1), (1, 1)), UNSPECIFIED, UNSPECIFIED),
    Boundary("step-not-zero", window((0, 1), (1, 0)), window((0, 1), (1, -1))),
    Boundary("slice-start-on-axis", backwards(-3, opset=11), backwards(-2, opset=11), UNSPECIFIED, VALID),
    Boundary("pad-lengths", call("pad", t(2, 2), (1,), (1,), "constant", 0.0), pad(2, 1, 1)),
    Boundary("pad-has-source", pad(0, 1, 0, "edge"), pad(1, 1, 0, "edge"), UNSPECIFIED, UNSPECIFIED),
    Boundary("pad-has-source", pad(2, -2, 1, "edge"), pad(2, -1, 1, "edge"), UNSPECIFIED, UNSPECIFIED),
    Boundary("pad-has-source", pad(2, -1, -1, "edge"), pad(2, -1, 0, "edge"), UNSPECIFIED, UNSPECIFIED),
    Boundary("reflect-width", pad(3, -1, 2, "reflect"), pad(3, -1, 1, "reflect"), UNSPECIFIED, UNSPECIFIED),
    Boundary("pad-order", pad(3, -1, 1, "wrap"), pad(3, 0, 1, "wrap"), VALID, UNSPECIFIED),
    Boundary("reflect-width", pad(3, 3, 0, "reflect"), pad(3, 2, 0, "reflect"), UNSPECIFIED, UNSPECIFIED),
    Boundary("wrap-width", pad(2, 3, 0, "wrap"), pad(2, 2, 0, "wrap"), VALID, UNSPECIFIED),
    Boundary("crop-within", pad(3, -4, 2), pad(3, -3, 2), VALID, UNSPECIFIED),
    Boundary("add-numbers", call("add", *[t(dtype="bool")] * 2), call("add", t(), t()), UNSPECIFIED, UNSPECIFIED),
    *(
        Boundary(
            "add-fits",
            call("add", of(edge, dtype), of(step, dtype)),
            call("add", of(edge - step, dtype), of(step, dtype)),
            UNSPECIFIED,
            UNSPECIFIED,
        )
        for dtype, edge, step in [("int8", 127, 1), ("int8", -128, -1), ("uint64", 2**64 - 1, 1)]
    ),
    Boundary("full-of-scalar", call("full", t(1), (2,)), call("full", t(), (2,)), UNSPECIFIED, UNSPECIFIED),
    Boundary("sizes-fill-axis", call("split", t(2), (1,), 0), call("split", t(2), (2,), 0)),
    Boundary("gathered-nothing", take((2, 0), [2]), take((2, 0), [1]), UNSPECIFIED, UNSPECIFIED),
    Boundary("not-scalars", tuples((2,), 0), tuples((2,), [0])),
    Boundary("batch-dims", tuples((1, 2), [[0]], 2), tuples((1, 2), [[0]], 1)),
    Boundary("same-batch", tuples((2, 2), [[0]], 1), tuples((1, 2), [[0]], 1)),
    Boundary("tuple-fits", tuples((2,), [0, 0]), tuples((2, 2), [0, 0])),
    Boundary("tuple-not-empty", tuples((2,), []), tuples((2,), [0])),
    Boundary("scatter-tuple-not-empty", put([], 2), put([0]), UNSPECIFIED, UNSPECIFIED),
    Boundary("updates-shape", put([[0], [1]], 3), put([[0], [1]], 2)),
    Boundary("updates-shape-unused", put(NO_TUPLES, 2), put(NO_TUPLES, 0), UNSPECIFIED, UNSPECIFIED),
    Boundary("distinct-targets", put([[0], [-2]], 2), put([[0], [-1]], 2), UNSPECIFIED, UNSPECIFIED),
    Boundary("cut-in-range", call("flatten", t(2), 2), call("flatten", t(2), 1)),
    Boundary("image-rank", to_depth(2, 2), to_depth(1, 1, 2, 2)),
    Boundary("block-positive", to_depth(1, 1, 2, 2, blocksize=0), to_depth(1, 1, 2, 2, blocksize=1)),
    Boundary("whole-blocks", to_depth(1, 1, 2, 3), to_depth(1, 1, 2, 4)),
    Boundary("whole-blocks-empty", to_depth(0, 1, 2, 3), to_depth(0, 1, 2, 4), UNSPECIFIED),
    Boundary("matrices", call("trilu", t(2), 0, 1), call("trilu", t(1, 2), 0, 1)),
    Boundary("flag", call("trilu", t(1, 2), 0, 2), call("trilu", t(1, 2), 0, 0), UNPREDICTABLE, UNPREDICTABLE),
    Boundary("off-and-on", hot([0], values=(3,)), hot([0])),
    Boundary("values-in-a-row", hot([0], values=(1, 2)), hot([0])),
    Boundary("whole-classes", hot([0], dtype="float32"), hot([0]), UNSPECIFIED, UNSPECIFIED),
    Boundary("some-classes", hot([0], depth=0), hot([0], depth=1), UNSPECIFIED, UNSPECIFIED),
    Boundary("classes-not-scalar", hot(0), hot([0]), UNSPECIFIED, VALID),
    Boundary("class-in-range", hot([2]), hot([1]), VALID, REFUSE),
    Boundary("class-from-front", hot([-1]), hot([0]), VALID, REFUSE),
    Boundary("one-number-each", count([0, 0], [2, 2], [1, 1]), count(0, 2, 1)),
    Boundary("range-of-scalars", count([0], [2], [1]), count(0, 2, 1), UNSPECIFIED, UNSPECIFIED),
    Boundary("delta-not-zero", count(0, 2, 0), count(0, 2, 1), UNSPECIFIED, UNSPECIFIED),
    Boundary("range-exact", count(0, 1, 0.1, "float32"), count(0, 1, 0.25, "float32"), UNPREDICTABLE, UNPREDICTABLE),
    Boundary("range-exact", count([-(2**63)], [2**62], [2**62]), count(0, 2**62, 2**62), UNPREDICTABLE, UNPREDICTABLE),
    Boundary("range-short", count(0, 2**22 + 1, 1), count(0, 2**22, 1), UNPREDICTABLE, UNPREDICTABLE),
    Boundary("range-short", count([0], [2**22 + 1], [1]), count(0, 2**22, 1), UNPREDICTABLE, UNPREDICTABLE),
    Boundary("towards-limit", count(0, -1, 1), count(0, 0, 1), VALID, UNSPECIFIED),
    Boundary("real-numbers", product(True, True, "bool"), product(1, 1), UNSPECIFIED, UNSPECIFIED),
    Boundary("exact", product(2**12 + 1, 2**12), product(2**12, 2**12), UNSPECIFIED, UNSPECIFIED),
    Boundary("unsigned-zero", product(-1, 0), product(1, 0), UNSPECIFIED, UNSPECIFIED),
    Boundary("sum-distinct", summed(0, -2), summed(0, -1), UNSPECIFIED, UNSPECIFIED),
    Boundary("matmul-rank", call("matmul", t(), t(1)), call("matmul", t(1), t(1))),
    Boundary("inner-extents", call("matmul", t(1, 2), t(1, 2)), call("matmul", t(1, 2), t(2, 1))),
]

# Rules that hold in neither dialect. Another dialect states them, or a target's documents do.
STATED_ELSEWHERE = [
    Boundary("gather-not-negative", take((2,), [-1]), take((2,), [0])),
    Boundary("negative-unused", take((2, 0), [-1]), take((2, 0), [0])),
    Boundary("tuple-not-negative", tuples((2,), [-1]), tuples((2,), [0])),
    Boundary("block-of-several", to_depth(1, 1, 2, 2, blocksize=1), to_depth(1, 1, 2, 2)),
    Boundary("range-in-32-bits", count(2**31 - 1, 2**31, 1), count(2**31 - 2, 2**31 - 1, 1)),
    Boundary("sum-some-axes", summed(), summed(0)),
    Boundary("nonzero-in-32-bits", call("nonzero", of([2**32])), call("nonzero", of([2**31 - 1]))),
]

# Where torch is laxer than ONNX by a rule of its own, which comes before the one that ONNX names.
TORCH_ONLY = [
    Boundary("gather-checked", gather((2, 2), EMPTY), gather((2,), EMPTY)),
    Boundary("gather-checked", gather((2,), 0), gather((2,), [0])),
    Boundary("legacy-empty", call("concat", t(2, 2), t(0), 0), call("concat", t(2), t(0), 0)),
    Boundary("pad-not-empty", pad(0, 0, 0, "edge"), pad(1, 0, 0, "edge"), onnx=VALID),
    Boundary("no-spare-updates", *(call("scatter_elements", t(2), of([0]), t(extent), 0) for extent in (2, 1))),
    Boundary("updates-not-stretched", put([[0], [1]], 1), put([[0], [1]], 2)),
    Boundary("indices-not-masks", take((2,), [0], "uint8"), take((2,), [0], "int32")),
    Boundary("indices-not-numbers", take((2,), 0, "int16"), take((2,), 0, "int32")),
    Boundary("one-batch-axis", to_depth(1, 2, 2), to_depth(1, 1, 2, 2)),
    Boundary("depth-given", hot([0], depth=-1), hot([0], depth=1)),
]


def rule_name(boundary):
    return boundary.rule


@pytest.mark.parametrize("dialect", [Dialect.ONNX, Dialect.TORCH])
@pytest.mark.parametrize("boundary", BOUNDARIES, ids=rule_name)
def test_rule_parts_a_case_from_its_neighbour(boundary, dialect):
    stance, outside = getattr(boundary, dialect), expect(boundary.outside, dialect)
    assert outside.stance is stance
    assert (outside.rule and outside.rule.name) == (None if stance is VALID else boundary.rule)
    assert expect(boundary.inside, dialect).stance is VALID


@pytest.mark.parametrize("boundary", TORCH_ONLY, ids=rule_name)
def test_torch_leaves_its_own_laxities_unspecified(boundary):
    outside = expect(boundary.outside, Dialect.TORCH)
    assert (outside.stance, outside.rule.name) == (UNSPECIFIED, boundary.rule)
    assert expect(boundary.outside).stance is boundary.onnx
    assert expect(boundary.inside, Dialect.TORCH).stance is VALID


@pytest.mark.parametrize("boundary", STATED_ELSEWHERE, ids=rule_name)
def test_a_rule_of_others_parts_two_cases_only_where_it_is_stated(boundary):
    stances = {stated_rules()[boundary.rule]: REFUSE}
    assert expect(boundary.outside).stance is VALID
    assert expect(boundary.outside, stances=stances).rule.name == boundary.rule
    assert expect(boundary.inside, stances=stances).stance is VALID


def stated_rules():
    declaring = {sys.modules[declaration(op).reference.__module__] for op in (*TENSOR_OPS, *GRAPH_ONLY_OPS)}
    modules = (rules, exactness, torch, *declaring)
    return {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Rule)}


def test_every_rule_has_a_boundary():
    assert stated_rules().keys() == set(map(rule_name, BOUNDARIES + TORCH_ONLY + STATED_ELSEWHERE))


@pytest.mark.parametrize(
    "boundary",
    [each for each in BOUNDARIES if each.onnx is REFUSE and not each.rule.startswith(("parameter", "declared"))],
    ids=rule_name,
)
def test_example_kernels_refuse_what_onnx_refuses(boundary):
    def call_kernel(case):
        (node,) = case.nodes
        arrays = [case.inputs[name].array() for name in node.inputs]
        getattr(KERNELS, node.op)(*([arrays] if OPS[node.op].variadic else arrays), **node.args)

    call_kernel(boundary.inside)
    with pytest.raises(ValueError, match=r"\w"):
        call_kernel(boundary.outside)


def test_a_stance_can_be_laid_over_a_dialect():
    case = where((0,), (2,), (2,))
    assert expect(case, stances={rules.BROADCAST_EMPTY: UNSPECIFIED}).stance is UNSPECIFIED
    assert expect(case).stance is REFUSE


def test_an_invalid_case_has_no_expected_outputs():
    with pytest.raises(ValueError, match=r"must be refused.*index-not-negative"):
        expected_outputs(gather((2,), [-1]), "torch")
