"""Bugs from public reports, on the releases that have them. A default run can miss them, so each search is focused."""

import pytest

pytestmark = pytest.mark.releases
SEARCH = ("--seed", 1, "--no-regressions")


@pytest.mark.parametrize(
    ("target", "focus", "kind", "needs"),
    [
        ("onnx-reference==1.22.0", "--op gather --examples 250", "wrong-shape", "zero-extent"),
        ("openvino==2026.5.1,relax=none", "--op select_v2 --dtype int64", "wrong-value", "dtype:int64"),
    ],
    ids=["empty-indices", "large-int64"],
)
def test_a_search_finds_it(opconform, target, focus, kind, needs):
    ran = opconform("run", "--target", target, *focus.split(), *SEARCH, "--no-known")
    assert any(each["kind"] == kind and needs in (each["cause"] or ()) for each in ran.new), ran


def test_a_search_finds_an_idle_transpose_fused_into_gemm(opconform):
    focus = "--op graph --dtype float32 --rank 2 --trait optimized --trait other-form --examples 2000"
    ran = opconform("run", "--target", "onnxruntime==1.25.1", *focus.split(), *SEARCH)
    cases = [ran.fixture(each) for each in ran.new]
    gemms = [case for case in cases if "matmul.operator=gemm" in case.get("presentation", {}).get("forms", ())]
    assert any(node.get("args") == {"perm": [0, 1]} for case in gemms for node in case["nodes"]), ran


def test_a_search_finds_a_channels_last_input_read_as_row_major(opconform):
    focus = "--op gather_elements --dtype float32 --rank 4 --trait non-contiguous --examples 25"
    ran = opconform("run", "--target", "executorch==1.4.1", *focus.split(), *SEARCH)
    wrong = [ran.fixture(each) for each in ran.new if each["kind"] == "wrong-value"]
    assert any(tensor.get("memory") for case in wrong for tensor in case["inputs"].values()), ran


def test_a_search_meets_the_fed_pad_value_that_is_ignored(opconform):
    ran = opconform("run", "--target", "openvino==2026.5.1", "--op", "pad", *SEARCH)
    met = {each["known"]["name"] for each in ran.findings if each["known"] and "pad" in each["searched"]}
    assert "fed-pad-value-ignored" in met, ran
