"""TOSA's validity rules and levels, and the lowering that both TOSA targets share."""

from dataclasses import replace

import pytest

from opconform.cases.dtypes import DType
from opconform.cases.model import Case, Dialect, Node, Tensor, TensorType, single
from opconform.oracles.evaluate import expect
from opconform.oracles.limits.profiles import built_in
from opconform.oracles.rules import Stance
from opconform.strategies.stream import Stream
from opconform.targets.adapter import Job
from opconform.targets.mlir_tosa.adapter import MlirTosa
from opconform.targets.runner import UnsupportedError
from opconform.targets.tosa.lowering import OPS, to_program
from opconform.targets.tosa_reference.adapter import TosaReference


def tensor(*shape, dtype=DType.INT8):
    return Tensor(dtype, shape)


def ones(length):
    return Tensor.of([1] * length, DType.INT64)


def pad(x, before, after=None, mode="constant"):
    return single("pad", {"x": x}, before=before, after=after or (0,) * x.rank, mode=mode, value=0)


def concat(count, axis=0):
    return single("concat", {f"x{number}": tensor(1) for number in range(count)}, axis=axis)


def add_shape(length):
    return single("add_shape", {"a": ones(length), "b": ones(length)})


def flatten(x):
    return single("reshape", {"x": x}, shape=(-1,))


def window(start, end, step=1):
    return single("slice", {"x": tensor(4)}, starts=(start,), ends=(end,), axes=(0,), steps=(step,))


def job_of(case):
    return Job(case, expect(case, Dialect.TOSA, values=False).types(case))


def ruling(case, level):
    expectation = expect(case, Dialect.TOSA, values=False)
    assert expectation.rule is None
    return built_in(f"tosa-{level}").rule_on(expectation.facts)


@pytest.mark.parametrize(
    ("case", "stance", "rule"),
    [
        (
            single("select_v2", {"c": tensor(dtype=DType.BOOL), "x": tensor(2), "y": tensor(2)}),
            Stance.REFUSE,
            "equal-ranks",
        ),
        (concat(2, axis=-1), Stance.REFUSE, "axis-not-negative"),
        (pad(tensor(3), (-1,)), Stance.REFUSE, "pad-not-negative"),
        (single("tile", {"x": tensor()}, repeats=()), Stance.REFUSE, "has-axes"),
        (flatten(tensor(2, 0)), Stance.UNPREDICTABLE, "not-empty"),
        (single("tile", {"x": tensor(2)}, repeats=(0,)), Stance.REFUSE, "multiple-positive"),
        (window(2, 2), Stance.REFUSE, "size-positive"),
        (window(2, 1), Stance.REFUSE, "size-positive"),
        (single("add", {"x": tensor(2), "y": tensor(2)}), Stance.REFUSE, "dtype-listed"),
    ],
)
def test_tosa_departs_from_onnx(case, stance, rule):
    assert expect(case).stance is Stance.VALID
    expectation = expect(case, Dialect.TOSA)
    assert (expectation.stance, expectation.rule.name) == (stance, rule)


def test_an_unspecified_extent_does_not_hide_an_unpredictable_one():
    case = single("expand", {"x": tensor(1, 1)}, shape=(-1, -2))
    assert (expect(case, Dialect.TOSA).stance, expect(case).stance) == (Stance.UNPREDICTABLE, Stance.REFUSE)


def test_the_empty_shape_value_is_not_an_empty_tensor():
    assert expect(add_shape(0), Dialect.TOSA).stance is Stance.VALID


@pytest.mark.parametrize(
    ("level", "name", "make", "most"),
    [
        ("8k", "MAX_RANK", lambda n: flatten(tensor(*[1] * n)), 6),
        ("8k", "MAX_RANK", lambda n: single("reshape", {"x": tensor(1)}, shape=(1,) * n), 6),
        ("8k", "MAX_RANK", lambda n: single("dim", {"x": tensor(*[1] * n)}, axis=0), 6),
        ("8k", "MAX_RANK", lambda n: pad(tensor(*[1] * n), (0,) * n), 6),
        ("8k", "MAX_SHAPE_LEN", add_shape, 16),
        ("8k", "MAX_SHAPE_LEN", lambda n: single("concat_shape", {"a": ones(9), "b": ones(n - 9)}), 16),
        ("8k", "MAX_SHAPE_LEN", lambda n: single("slice_shape", {"a": ones(n)}, start=0, size=1), 16),
        ("8k", "MAX_LOG2_SIZE", lambda n: flatten(tensor(n)), 2**31 - 1),
        ("8k", "MAX_LOG2_SIZE", lambda n: flatten(tensor(n, dtype=DType.FLOAT32)), 2**29 - 1),
        ("8k", "MAX_TENSOR_LIST_SIZE", concat, 64),
        ("none", "MAX_RANK", lambda n: flatten(tensor(*[1] * n)), 32),
        ("none", "MAX_SHAPE_LEN", add_shape, 64),
        ("none", "MAX_LOG2_SIZE", lambda n: flatten(tensor(n, dtype=DType.INT16)), 2**62 - 1),
        ("none", "MAX_TENSOR_LIST_SIZE", concat, 256),
    ],
)
def test_each_limit_accepts_its_maximum_and_not_one_more(level, name, make, most):
    assert ruling(make(most), level).answer == "accept"
    beyond = ruling(make(most + 1), level)
    assert (beyond.answer, [rule.name for rule in beyond.rules]) == ("reject" if level == "8k" else "either", [name])


def test_const_shape_has_no_length_limit():
    assert ruling(single("const_shape", {}, values=(1,) * 100), "8k").answer == "accept"


@pytest.mark.parametrize(
    ("level", "exponent", "stance"),
    [("8k", 30, Stance.VALID), ("8k", 31, Stance.UNPREDICTABLE), ("none", 62, Stance.VALID)],
)
def test_a_shape_element_must_fit_the_level(level, exponent, stance):
    case = single("exp2_shape", {"a": Tensor.of([exponent], DType.INT64)})
    assert expect(case, Dialect.TOSA, stances=built_in(f"tosa-{level}").stances).stance is stance


@pytest.mark.parametrize("op", OPS)
def test_the_lowering_finds_the_oracles_result_types(op):
    compared = 0
    for case in Stream(op, 1, MlirTosa.scope, built_in("tosa-8k"), decides=True).chunk(0, 150):
        job = job_of(case)
        try:
            outputs = to_program(job, constants=False).outputs
        except UnsupportedError:
            continue
        if expect(case, Dialect.TOSA, values=False).rule is None:
            types = [TensorType(value.dtype, value.shape) if value else ones(0).type for value in outputs]
            assert types == [job.types[name] for name in case.outputs], case
            compared += 1
    assert compared >= 40


def test_an_invalid_node_has_no_other_fault_than_its_own():
    """With the input's type as its result, as the job guesses, a tool that never counts elements would refuse too."""
    text = MlirTosa({"level": "8k"}).prepare(job_of(single("reshape", {"x": tensor(2, 3)}, shape=(4,))))
    assert "(tensor<2x3xi8>, !tosa.shape<1>) -> tensor<4xi8>" in text


@pytest.mark.parametrize(
    ("case", "parts"),
    [
        (single("tile", {"x": tensor(2, 3)}, repeats=(-1, 1)), ["dense<[-1, 1]>", "-> tensor<2x3xi8>"]),
        (window(2, 2), ["dense<[2]>", "dense<[0]>", "-> tensor<1xi8>"]),
        (concat(0), ['"tosa.concat"() <{axis = 0 : i32}>']),
        (single("concat_shape", {}), ['"tosa.concat_shape"() : () -> !tosa.shape<0>']),
        (window(3, 1), ["dense<[3]>", "dense<[-2]>"]),
        (window(1, 2, step=-1), ["dense<[3]>", "dense<[-1]>"]),
        (single("add", {"x": tensor(2), "y": tensor(2)}), ['"tosa.add"', "tensor<2xi8>"]),
    ],
)
def test_an_error_reaches_the_tool_as_it_is(case, parts):
    assert expect(case, Dialect.TOSA).stance is Stance.REFUSE
    text = MlirTosa({"level": "8k"}).prepare(job_of(case))
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize("level", ["8k", "none"])
def test_a_dtype_that_tosa_lacks_must_be_rejected_by_a_tool_that_can_be_told_it(level):
    case = flatten(tensor(2, dtype=DType.UINT8))
    assert ruling(case, level).answer == "reject"
    assert "tensor<2xui8>" in MlirTosa({"level": level}).prepare(job_of(case))
    with pytest.raises(UnsupportedError, match="no way to name the dtype uint8"):
        TosaReference({"level": level}).prepare(job_of(case))


@pytest.mark.parametrize(
    ("op", "rule"),
    [
        ("tile", "multiple-positive"),
        ("slice", "size-positive"),
        ("graph", "dtype-listed"),
        ("concat", "list-not-empty"),
        ("concat_shape", "list-not-empty"),
    ],
)
def test_a_short_search_breaks_each_rule(op, rule):
    cases = Stream(op, 1, MlirTosa.scope, built_in("tosa-8k"), decides=True).chunk(0)[:30]
    assert rule in {broken.name for case in cases if (broken := expect(case, Dialect.TOSA, values=False).rule)}


def test_a_declared_type_replaces_only_the_last_result_of_its_node():
    case = single("select", {"x": tensor(2, 3)}, dim=0, index=1)
    case = case.with_node(replace(case.nodes[0], declared=TensorType(DType.INT8, (4,))))
    made = [(each.op, each.result.shape) for each in to_program(job_of(case), constants=False).operations]
    assert [each for each in made if each[0] != "const_shape"] == [("slice", (1, 3)), ("reshape", (4,))]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (pad(tensor(2), (1,), mode="edge"), "only with a constant"),
        (single("slice", {"x": tensor(4)}, starts=(0,), ends=(4,), axes=(0,), steps=(2,)), "cannot skip"),
        (single("squeeze", {"x": tensor(2)}, axes=(0,)), "cannot stand for an invalid"),
        (single("gather_elements", {"x": tensor(1), "i": Tensor.of([0])}, axis=0), "no gather_elements"),
        (concat(2, axis=2**32), "32 bits"),
    ],
)
def test_what_tosa_cannot_express_is_unsupported(case, reason):
    with pytest.raises(UnsupportedError, match=reason):
        to_program(job_of(case), constants=False)


def test_names_and_paths_stay_text():
    name = "x: i1) {\n// -----\n"
    case = Case({name: tensor(2)}, (Node("reshape", (name,), {"shape": (2,)}, "@main("),), ("@main(",))
    for path, tool in (("my tools/opt;ls", "'my tools/opt;ls'"), ("opt\n// RUN: ls", "mlir-opt"), ("%s", "mlir-opt")):
        text = MlirTosa({"level": "8k", "path": path}).test_files(job_of(case), False)["test.mlir"].decode()
        assert text.startswith(f"// RUN: not {tool} %s ")
        assert (text.count("RUN:"), text.count("@main("), text.count("-----")) == (1, 1, 0)


def test_a_concat_of_nothing_is_unsupported_where_no_result_type_can_be_stated(opconform, write):
    node = {"op": "concat", "inputs": [], "args": {"axis": 0}, "output": "out"}
    case = write("case.json", {"format": 1, "inputs": {}, "nodes": [node], "outputs": ["out"]})
    ran = opconform("replay", case, "--target", write("kernels.py", "def concat(tensors, axis): ..."))
    assert "a list of no tensors" in ran.out, ran
