"""torch, ONNX Runtime and the ONNX reference, as installed here."""

import ast
import math
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import onnx
import pytest

from opconform import read_case
from opconform.cases.ops import BASE_OPS
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.strategies.stream import Stream
from opconform.targets.onnxruntime.models import Settings, joined
from opconform.targets.outcomes import Outputs
from tests.kernels import CORRECT, NEGATIVE_ZERO, WRONG_AT_RANK_5, case, tensor, transpose


@pytest.mark.parametrize("target", ["torch", "onnxruntime", "onnx-reference"])
def test_a_short_run_checks_every_op_and_raises_no_alarm(opconform, target):
    ran = opconform("run", "--target", target, "--seed", 3, "--examples", 100)
    assert (ran.status, ran.results["stale"]) == (0, []), ran
    assert len(ran.results["cells"]) == 25
    least = {("onnxruntime", "one_hot"): 30}  # It has OneHot for few dtypes.
    assert all(cell["cases"] > least.get((target, cell["op"]), 50) for cell in ran.results["cells"])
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


@pytest.mark.parametrize("op", BASE_OPS)
def test_sharing_a_session_changes_no_verdict(op):
    with closing(TargetPool([], lambda event: None)) as pool:
        tester = pool.triage(parse_spec("onnxruntime")).tester
        cases = Stream(op, 5, replace(tester.scope_of(op), sequences=False)).chunk(1)
        shared, alone = ([tester.prepare(case) for case in cases] for _ in range(2))
        list(tester.run(shared))
        list(tester.run(alone, alone=True))
        symptoms = [
            [(each.verdict.status, [failure.symptom for failure in each.verdict.failures]) for each in trials]
            for trials in (shared, alone)
        ]
        assert symptoms[0] == symptoms[1]

        ran = [each for each in alone if isinstance(each.outcome, Outputs) and not each.expectation.rule]
        group = [each for each in ran if each.payloads[0].key == (19, Settings(optimize=True), False)]
        (reply,) = tester.worker.run([[joined([each.payloads[0] for each in group])]], 10)
    assert len(group) > 1
    assert list(reply.outcomes[0].tensors) == [each.outcome.tensors[0] for each in group]


def test_a_shared_model_that_alone_is_refused_is_a_failure(write):
    with closing(TargetPool([], lambda event: None)) as pool:
        tester = pool.triage(parse_spec("onnxruntime")).tester
        trials = [tester.prepare(read_case(write(f"{n}.json", transpose([n, 2])))) for n in (2, 3)]
        trials[1].payloads = [trials[1].payloads[0]._replace(part=b"not a graph")]
        list(tester.run(trials))
    assert [[failure.kind for failure in each.verdict.failures] for each in trials] == [[], ["refused"]]
    assert trials[1].company == (trials[0].case,)


@pytest.mark.parametrize(("opset", "model", "nodes"), [(19, "model.onnx", 2), (13, "case_1/model.onnx", 1)])
def test_a_script_runs_earlier_cases_as_the_run_did(write, reproduce, opset, model, nodes):
    earlier = {key: value for key, value in transpose([2, 3]).items() if key != "format"}
    before = {"preceded_by": [{**earlier, "presentation": {"opset": opset}}]}
    failing = reproduce(write("failing.json", NEGATIVE_ZERO | before), "onnxruntime")
    assert (failing.status, "FAILED" in failing.err) == (1, True), failing
    assert len(onnx.load(failing.folder / model).graph.node) == nodes
    passing = reproduce(write("passing.json", transpose([4, 5]) | before), "onnxruntime")
    assert (passing.status, passing.out) == (0, "passed\n"), passing


def test_a_dtype_is_not_sent_to_an_opset_that_lacks_it(opconform, write):
    measured = case("shape", {"x": tensor([2], "bfloat16")})
    files = [write(f"{opset}.json", measured | {"presentation": {"opset": opset}}) for opset in (11, 13)]
    ran = opconform("replay", *files, "--target", "onnxruntime")
    assert sorted(row["result"] for row in ran.results["replays"]) == ["passed", "unsupported"], ran


def test_a_relaxed_comparison_is_reported(opconform, write):
    ran = opconform(
        "replay", write("a.json", NEGATIVE_ZERO), "--target", "onnxruntime,relax=signed-zeros", "--no-known"
    )
    assert (ran.status, "relaxed: signed-zeros" in ran.out) == (0, True), ran


@pytest.mark.parametrize(
    ("target", "dtype", "layout"),
    [
        ("torch", "bfloat16", "strided"),
        ("onnx-reference", "bfloat16", "strided"),
        ("onnxruntime", "bfloat16", "contiguous"),  # With strides, it is the known failure bfloat16-strides-ignored.
        ("onnxruntime", "float16", "strided"),
    ],
)
def test_a_script_passes_where_the_target_is_right(write, reproduce, target, dtype, layout):
    name = 'x"); raise SystemExit(3) #\n'
    given = case("concat", {name: tensor([9, 9], dtype), "y": tensor([1, 9], dtype, constant=True)}, axis=0)
    ran = reproduce(write("a.json", {**given, "presentation": {"layout": layout}}), target)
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
