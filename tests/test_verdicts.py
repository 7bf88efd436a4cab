import numpy as np
import pytest

from opconform import DType, Tensor
from opconform.cases.model import single
from opconform.harness.compare import Relaxation, differences
from opconform.harness.messages import gist
from opconform.harness.verdict import Status, judge
from opconform.oracles.evaluate import expect
from opconform.oracles.limits.model import Answer, Limit, Measure, Profile
from opconform.targets.runner import Crashed, Decision, Foreign, Hung, OurError, Outputs, Refused, Unsupported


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
        (outputs([[1, 2]]), "wrong-shape", "missing-error", "unspecified"),
        (Outputs(()), "wrong-shape", "missing-error", "unspecified"),
        (outputs([1, 2], DType.FLOAT64), "wrong-dtype", "missing-error", "unspecified"),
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


def test_a_message_keeps_its_gist_across_cases_and_builds():
    one = gist("/a/pad.cc:441 ort::Pad<T>() [with T = float] rank 5 of x0 (float32[2, 3]) is too high")
    assert one == gist("/b/c/pad.cc:97 ort::Pad<T>() [with T = signed char] rank 7 of data (bool[1]) is too high")
    assert one != gist("/a/pad.cc:441 rank 5 is too low")
