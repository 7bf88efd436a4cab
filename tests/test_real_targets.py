"""torch, ONNX Runtime and the ONNX reference, as installed here."""

import ast
import math
import subprocess
import sys

import pytest

from tests.kernels import CORRECT, NEGATIVE_ZERO, WRONG_AT_RANK_5, case, tensor, transpose


@pytest.mark.parametrize("target", ["torch", "onnxruntime", "onnx-reference"])
def test_a_short_run_checks_every_op_and_raises_no_alarm(opconform, target):
    ran = opconform("run", "--target", target, "--seed", 3, "--examples", 250)
    assert (ran.status, ran.results["stale"]) == (0, []), ran
    assert len(ran.results["cells"]) == 13
    assert all(cell["cases"] > 125 for cell in ran.results["cells"])
    assert {each["status"] for each in ran.findings} == {"known"}


def test_the_lost_negative_zero_from_run_to_fixture(opconform, reproduce, tmp_path):
    search = ("run", "--target", "onnxruntime", "--op", "select_v2", "--seed", 1, "--no-known")
    ran = opconform(*search, "--examples", 500, "--no-regressions", "--out", "first")
    (finding,) = ran.findings
    assert (ran.status, finding["kind"]) == (1, "wrong-value")
    assert all(math.prod(each["shape"]) <= 2 for each in ran.fixture(finding)["inputs"].values())
    assert [each["id"] for each in opconform("replay", ran.path(finding), "--no-known").findings] == [finding["id"]]

    script = reproduce(ran.path(finding), "onnxruntime")
    assert script.status == 1
    assert "FAILED" in script.err
    nodes = list(ast.walk(ast.parse((script.folder / "reproduce.py").read_text())))
    imported = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    assert imported - sys.stdlib_module_names == {"numpy", "onnxruntime"}
    assert (script.folder / "model.onnx").exists()
    assert all(
        text in (script.folder / "report.md").read_text() for text in ("`onnxruntime`", "[-0.0]", "by their bits")
    )

    assert opconform("promote", ran.path(finding)).status == 0
    assert opconform(*search, "--examples", 1).status == 1


def test_a_relaxed_comparison_is_reported(opconform, write):
    ran = opconform(
        "replay", write("a.json", NEGATIVE_ZERO), "--target", "onnxruntime,relax=signed-zeros", "--no-known"
    )
    assert (ran.status, "relaxed: signed-zeros" in ran.out) == (0, True), ran


@pytest.mark.parametrize("target", ["torch", "onnxruntime", "onnx-reference"])
def test_a_script_passes_where_the_target_is_right(write, reproduce, target):
    name = 'x"); raise SystemExit(3) #\n'
    given = case("concat", {name: tensor([9, 9], "bfloat16"), "y": tensor([1, 9], "bfloat16", constant=True)}, axis=0)
    ran = reproduce(write("a.json", {**given, "presentation": {"layout": "strided"}}), target)
    assert (ran.status, ran.out) == (0, "passed\n"), ran


@pytest.mark.parametrize(
    ("target", "name"),
    [("torch", "slice-step-overflow"), ("onnxruntime", "concat-skips-empty-inputs"), ("onnx-reference", "pad-scalar")],
)
def test_a_script_fails_on_a_real_bug(request, reproduce, target, name):
    ran = reproduce(request.config.rootpath / "suites" / "known" / target / f"{name}.json", target)
    assert ran.status == 1
    assert "FAILED" in ran.err or "Issues with types" in ran.err, ran


def test_a_script_passes_once_the_bug_is_fixed(write, reproduce):
    file = write("a.json", transpose([1, 1, 1, 2, 2]))
    ran = reproduce(file, str(write("k.py", WRONG_AT_RANK_5)))
    assert ran.status == 1
    write("k.py", CORRECT)
    assert subprocess.run([sys.executable, ran.folder / "reproduce.py"]).returncode == 0
