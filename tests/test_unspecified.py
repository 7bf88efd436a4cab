"""Rules that depend on the opset, and what is still asked of a case that the specification leaves open."""

from dataclasses import replace

import numpy as np
import pytest

from opconform.cases.dtypes import DType
from opconform.cases.model import Dialect, Presentation, Tensor, single
from opconform.harness.judging.verdict import Status, judge
from opconform.harness.planning.relaxation import Relaxation
from opconform.oracles.evaluate import expect
from opconform.oracles.rules import Stance
from opconform.oracles.windows import REFLECT_WIDTH
from opconform.targets.outcomes import Outputs, Refused
from tests.kernels import buggy


def floats(values):
    return Tensor.of(values, DType.FLOAT32)


def reflected(values, before=(5,), after=(0,)):
    return single("pad", {"x": floats(values)}, before=before, after=after, mode="reflect", value=0.0)


def backwards(start, end):
    return single("slice", {"x": floats([1, 2, 3])}, starts=(start,), ends=(end,), axes=(0,), steps=(-1,))


def stance(case, opset, dialect=Dialect.ONNX):
    return expect(replace(case, presentation=Presentation(opset=opset)), dialect).stance


def kinds(case, result, **options):
    return [each.kind for each in judge(case, expect(case), Outputs((result,)), **options).failures]


NEGATIVE_PERM = single("transpose", {"x": floats([[1, 2]])}, perm=(-1, 0))


def test_a_negative_perm_is_invalid_from_opset_25():
    assert [stance(NEGATIVE_PERM, opset) for opset in (24, 25)] == [Stance.UNSPECIFIED, Stance.REFUSE]
    assert stance(NEGATIVE_PERM, 25, Dialect.TORCH) is Stance.VALID


def test_before_opset_13_a_backward_slice_is_open_only_where_numpy_differs():
    assert [stance(backwards(-4, -5), opset) for opset in (12, 13)] == [Stance.UNSPECIFIED, Stance.VALID]
    for start in range(-6, 6):
        for end in range(-6, 6):
            same = expect(backwards(start, end)).values["out"].tolist() == [1, 2, 3][start:end:-1]
            assert (stance(backwards(start, end), 11) is Stance.VALID) == same


@pytest.mark.parametrize(
    ("case", "result", "found"),
    [
        (reflected([1, 2]), floats([2, 1, 2, 1, 2, 1, 2]), []),
        (reflected([1, 2]), floats([2, 2, 2, 2, 2, 1, 2]), []),
        (reflected([1, 2]), floats([0, 0, 0, 0, 2, 1, 2]), ["wrong-value"]),
        (reflected([1, 2]), floats([np.nan, 1, 2, 1, 2, 1, 2]), ["wrong-value"]),
        (reflected([1, 2]), floats([2, 1, 2]), ["wrong-shape"]),
        (reflected([1, 2]), Tensor.of([1] * 7, DType.INT32), ["wrong-dtype"]),
        (reflected([1e-42, 2]), floats([2, 0, 2, 0, 2, 0, 2]), []),
        (reflected([np.inf, 2]), floats([2, 3e38, 2, 3e38, 2, 3e38, 2]), []),
        # The second axis is cropped away, so no element of the input is left to be expected.
        (reflected([[1], [2]], (2, -1), (0, 1)), floats([[0]] * 4), []),
        (NEGATIVE_PERM, floats([[1], [2]]), []),
        (NEGATIVE_PERM, floats([[1, 2]]), ["wrong-shape"]),
        (single("squeeze", {"x": floats([[1, 2]])}, axes=()), floats([1, 2]), []),
        (single("squeeze", {"x": floats([[1, 2]])}, axes=()), floats([[1, 0]]), ["wrong-value"]),
        (single("expand", {"x": floats([1, 2])}, shape=(2, -1)), floats([[1, 2], [0, 0]]), ["wrong-value"]),
    ],
)
def test_an_unspecified_result_keeps_to_what_every_reading_agrees_on(case, result, found):
    assert expect(case).stance is Stance.UNSPECIFIED
    assert kinds(case, result) == found


def test_a_refusal_a_waiver_and_a_relaxation_still_hold():
    case, near = reflected([1, 2]), floats([1.0002] * 7)
    assert judge(case, expect(case), Refused("too wide")).status is Status.UNSPECIFIED
    assert expect(case, stances={REFLECT_WIDTH: Stance.UNSPECIFIED}).agreement is None
    assert kinds(case, near, relaxation=Relaxation.named(["tolerance"])) == []
    assert kinds(case, floats([1.25] * 7)) == ["wrong-value"]


def test_a_search_finds_zeros_in_a_wide_reflection(opconform, write):
    fault = """
    x, before, after, mode, _ = args
    if mode == "reflect" and any(max(pair) >= extent > 0 for extent, *pair in zip(x.shape, before, after)):
        out = np.zeros_like(out)
    """
    ran = opconform("run", "--target", write("k.py", buggy("pad", fault)), "--op", "pad", "--seed", 1)
    assert [each["kind"] for each in ran.findings] == ["wrong-value"], ran
    assert "made of the input's elements" in ran.findings[0]["message"]
