import numpy as np
import pytest

from opconform import DType, Tensor
from opconform.cases.model import single
from opconform.harness.judging.compare import differences
from opconform.harness.judging.messages import gist
from opconform.harness.judging.verdict import Status, judge
from opconform.harness.planning.relaxation import Relaxation
from opconform.harness.planning.spec import parse_spec
from opconform.harness.planning.target import resolve
from opconform.oracles.evaluate import expect
from opconform.oracles.limits.model import Answer, Limit, Measure, Profile
from opconform.targets.outcomes import Crashed, Decision, Foreign, Hung, OurError, Outputs, Refused, Unsupported


def identity(shape, perm=None):
    return single("transpose", {"x": Tensor(DType.FLOAT32, shape)}, perm=perm or tuple(range(len(shape))))


def outputs(values, dtype=DType.FLOAT32):
    return Outputs((Tensor.of(values, dtype),))


def result_of(case, outcome, profile=None):
    expectation = expect(case)
    verdict = judge(case, expectation, outcome, profile and profile.rule_on(expectation.facts))
    return verdict.failures[0].kind if verdict.status is Status.FAILED else verdict.status.value


@pytest.mark.parametrize(
    ("outcome", "valid", "invalid", "unspecified"),
    [
        (outputs([1, 2]), "passed", "missing-error", "unspecified"),
        (outputs([2, 1]), "wrong-value", "missing-error", "unspecified"),
        (outputs([[1, 2]]), "wrong-shape", "missing-error", "wrong-shape"),
        (Outputs(()), "wrong-shape", "missing-error", "wrong-shape"),
        (outputs([1, 2], DType.FLOAT64), "wrong-dtype", "missing-error", "wrong-dtype"),
        (Foreign("object"), "wrong-dtype", "missing-error", "unspecified"),
        (Refused("no"), "refused", "passed", "unspecified"),
        (Refused("no", out_of_memory=True), "crash", "passed", "unspecified"),
        (Crashed("killed by SIGSEGV"), "crash", "crash", "crash"),
        (Hung(1), "hang", "hang", "hang"),
        (Unsupported("why"), "unsupported", "unsupported", "unsupported"),
        (OurError("oops"), "error", "error", "error"),
    ],
)
def test_each_outcome_against_each_expectation(outcome, valid, invalid, unspecified):
    assert [result_of(identity((2,), perm), outcome) for perm in ((0,), (1,), (-1,))] == [valid, invalid, unspecified]


@pytest.mark.parametrize(
    ("beyond", "shape", "outcome", "result"),
    [
        (Answer.REJECT, (1, 1), Decision(True), "passed"),
        (Answer.REJECT, (1, 1), Decision(False, "rank"), "wrong-decision"),
        (Answer.REJECT, (1, 1), Refused("rank too high"), "wrong-decision"),
        (Answer.REJECT, (1,), Refused("out of cheese"), "refused"),
        (Answer.REJECT, (1, 1, 1), Decision(True), "wrong-decision"),
        (Answer.REJECT, (1, 1, 1), outputs([[[1]]]), "wrong-decision"),
        (Answer.REJECT, (1, 1, 1), Decision(False, "Rank too high"), "passed"),
        (Answer.REJECT, (1, 1, 1), Decision(False, "bad dtype"), "inconclusive"),
        (Answer.REJECT, (1, 1, 1), Decision(False), "inconclusive"),
        (Answer.EITHER, (1, 1, 1), Decision(False), "unspecified"),
        (Answer.EITHER, (1, 1, 1), outputs([[[9]]]), "wrong-value"),
    ],
)
def test_limit_decisions_in_both_directions(beyond, shape, outcome, result):
    limit = Limit("most-rank", "a test", "1", beyond, "rank", measure=Measure.RANK, maximum=2)
    assert result_of(identity(shape), outcome, Profile("test", ("transpose",), (limit,))) == result


@pytest.mark.parametrize(
    ("dtype", "expected", "actual", "kinds", "relaxation"),
    [
        (DType.FLOAT32, [np.nan], [-np.nan], [], None),
        (DType.FLOAT32, [-0.0], [0.0], ["signed-zero"], "signed-zeros"),
        (DType.BFLOAT16, [-0.0], [0.0], ["signed-zero"], "signed-zeros"),
        (DType.COMPLEX64, [complex(1, -0.0)], [1], ["signed-zero"], "signed-zeros"),
        (DType.FLOAT32, [1e-45], [0], ["denormal"], "denormals"),
        (DType.FLOAT64, [1 / 3], [float(np.float32(1 / 3))], ["precision"], "tolerance"),
        (DType.INT64, [2**63 - 1], [-1], ["precision"], "32-bit"),
        (DType.FLOAT32, [1e6, -1e6, 1e6], [65504, -65504, np.inf], ["precision"], None),
        (DType.FLOAT64, [1e300], [float(np.finfo(np.float32).max)], ["precision"], None),
        (DType.FLOAT32, [1760954], [881629], ["elements"], None),
        (DType.FLOAT32, [np.inf, -0.0], [0, 0], ["non-finite", "signed-zero"], None),
        (DType.FLOAT32, [1, -0.0], [2, 0], ["elements"], None),
        (DType.BOOL, [True], [False], ["elements"], None),
    ],
)
def test_kinds_of_difference_and_what_relaxes_them(dtype, expected, actual, kinds, relaxation):
    tensors = Tensor.of(expected, dtype), Tensor.of(actual, dtype)
    assert list(differences(*tensors)) == kinds
    assert not relaxation or not differences(*tensors, Relaxation.named([relaxation]))
    assert "elements" not in kinds or differences(*tensors, Relaxation.named(["signed-zeros", "tolerance", "32-bit"]))


FLOAT32_MAX = float(np.finfo(np.float32).max)


@pytest.mark.parametrize(
    ("name", "dtype", "want", "allowed", "wrong"),
    [
        ("32-bit", "int64", 2**40 + 1, [1, 2**31 - 1], [0, 2, -1, 2**40, -(2**31)]),
        ("32-bit", "int64", -(2**31) - 1, [2**31 - 1, -(2**31)], [0, -1]),
        ("32-bit", "int64", 2**31, [2**31 - 1, -(2**31)], [0]),
        ("32-bit", "int64", 2**24 + 1, [], [2**24]),
        ("32-bit", "uint64", 2**63 + 2**31, [2**31, 2**64 - 2**31, 2**31 - 1, 2**32 - 1], [0, 2**63, 2**64 - 1]),
        ("32-bit", "uint32", 2**32 - 1, [], [2**31 - 1]),
        ("32-bit", "float64", 1 / 3, [float(np.float32(1 / 3))], [0.333, 7, np.nan]),
        ("32-bit", "float64", -1e300, [-np.inf, -FLOAT32_MAX], [np.inf, 0]),
        ("32-bit", "float64", -1e-300, [-0.0], [0.0, 1]),
        ("32-bit", "float64", np.inf, [], [FLOAT32_MAX]),
        ("signed-zeros", "float32", -0.0, [0.0], [1e-45]),
        ("denormals", "float32", -1e-45, [0.0, -0.0], [1e-45]),
        ("denormals", "float32", -0.0, [], [0.0]),
        ("tolerance:1e-2", "float16", 100, [101, 99], [101.5, np.inf, np.nan]),
        ("tolerance", "int32", 10_000, [], [10_001]),
    ],
)
def test_a_relaxation_allows_just_what_it_defines_and_so_does_its_source(name, dtype, want, allowed, wrong):
    relaxation = Relaxation.named([name])
    got = np.array([*allowed, *wrong], dtype)
    wanted = np.full(got.shape, want, dtype)
    found = differences(Tensor.of(wanted), Tensor.of(got), relaxation)
    assert sorted(np.concatenate(list(found.values()))) == list(range(len(allowed), got.size))
    exec(relaxation.source(), script := {"np": np})
    assert script["allows"](wanted, got).tolist() == [True] * len(allowed) + [False] * len(wrong)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ("", ("32-bit",)),
        (",relax=denormals", ("32-bit", "denormals")),
        (",relax=none", ()),
        (",relax=None+denormals", ("denormals",)),
    ],
)
def test_none_drops_the_relaxations_that_an_adapter_brings(options, names):
    assert resolve(parse_spec(f"openvino{options}")).relaxation.names == names


def test_a_message_keeps_its_gist_across_cases_and_builds():
    one = gist("/a/pad.cc:441 ort::Pad<T>() [with T = float] rank 5 of x0 (float32[2, 3]) is too high")
    assert one == gist("/b/c/pad.cc:97 ort::Pad<T>() [with T = signed char] rank 7 of data (bool[1]) is too high")
    assert one != gist("/a/pad.cc:441 rank 5 is too low")
