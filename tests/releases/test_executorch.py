"""The four ExecuTorch targets on real releases. Each process spends seconds on imports, so tests make few calls."""

import json
import runpy
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.batching import differences
from opconform.harness.execution.launching import environment_of
from opconform.harness.known.entries import known_failures
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import parse_spec
from opconform.harness.planning.target import resolve
from opconform.harness.pool import TargetPool
from tests.kernels import case, tensor

pytestmark = pytest.mark.releases

ROOT = Path(__file__).parents[2]
KNOWN, REGRESSIONS = ROOT / "suites/known", ROOT / "suites/regressions"
THROUGH_ADD, THROUGH_FULL = REGRESSIONS / "scalar-select-into-add.json", REGRESSIONS / "scalar-select-into-full.json"
UNAIDED = ("--no-known", "--no-regressions")


def python_of(target):
    environment = environment_of(resolve(parse_spec(target, ROOT)))
    environment.build(print)
    return environment.python


def run_script(python, exported):
    return subprocess.run([python, exported.folder / "reproduce.py"], capture_output=True, text=True, timeout=600)


def test_the_select_bug_shows_through_add_and_full_until_it_is_fixed(opconform):
    broken, fixed = "executorch-qnn==1.4.1", "executorch-qnn==1.6.0"
    ran = opconform("replay", THROUGH_ADD, THROUGH_FULL, "--target", broken, "--target", fixed, "--no-known")
    rows = [line.split()[1:] for line in ran.out.splitlines() if line.startswith(str(REGRESSIONS))]
    assert rows == [["wrong-value", "passed"]] * 2, ran
    assert {finding["target"] for finding in ran.new} == {broken}


def test_a_search_of_graphs_finds_the_select_bug(opconform):
    ran = opconform("run", "--target", "executorch-qnn==1.4.1", "--op", "graph", "--seed", 1, *UNAIDED)
    found = [ran.fixture(each) for each in ran.new if "select" in each["ops"] and "rank-0" in (each["cause"] or ())]
    assert found, ran
    for each in found:
        assert len(each["nodes"]) <= 2
        assert len(each["inputs"][each["nodes"][0]["inputs"][0]]["shape"]) == 1
    assert "not the device" in ran.out


def test_what_only_stands_in_for_the_device_raises_no_alarm(opconform, write):
    padded = case("pad", {"x": tensor([1], "complex64")}, before=[0], after=[1], mode="constant", value=["inf", "nan"])
    ran = opconform("replay", write("a.json", padded), "--target", "executorch-qnn==1.6.0")
    assert [row["result"] for row in ran.results["replays"]] == ["passed"], ran


def test_a_tracing_error_is_a_finding_that_names_torch_unless_the_plain_case_has_it_too(opconform, write):
    lacking = case("pad", {"x": tensor([1, 3], "bool")}, before=[0, 1], after=[0, 1], mode="edge", value=False)
    files = KNOWN / "torch/export-slice-stride-overflow.json", write("a.json", lacking)
    ran = opconform("replay", *files, "--target", "executorch==1.6.0", "--no-known")
    assert sorted(row["result"] for row in ran.results["replays"]) == ["refused", "unsupported"], ran
    (finding,) = ran.new
    assert finding["message"].startswith("torch.export fails, before any of ExecuTorch runs")
    assert "frame #" not in finding["message"]
    assert "asks for torch==2.15.0, and ran on another torch" in ran.out


def test_stretching_an_extent_that_depends_on_values_is_unsupported(opconform, write):
    def found_then_expanded(shape):
        expand = {"op": "expand", "inputs": ["out"], "args": {"shape": shape}, "output": "wide"}
        found = case("nonzero", {"x": tensor([1])})
        return found | {"nodes": [*found["nodes"], expand], "outputs": ["wide"]}

    files = write("a.json", found_then_expanded([1, 2])), write("b.json", found_then_expanded([2, 1]))
    ran = opconform("replay", *files, "--target", "executorch-qnn==1.6.0")
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported", "passed"], ran


def test_a_range_of_computed_numbers_is_unsupported(opconform, write):
    def ranged(*bounds):
        numbers = {name: {"dtype": "float32", "shape": [], "values": [at + 1]} for at, name in enumerate("abc")}
        copy = {"op": "tile", "inputs": ["c"], "args": {"repeats": []}, "output": "t"}
        nodes = [copy, {"op": "arange", "inputs": bounds, "output": "out"}]
        return {"format": 1, "inputs": numbers, "nodes": nodes, "outputs": ["out"]}

    files = write("step.json", ranged("a", "b", "t")), write("limit.json", ranged("a", "t", "b"))
    ran = opconform("replay", *files, "--target", "executorch==1.6.0")
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported"] * 2, ran


def test_the_runtime_shows_only_known_failures(opconform):
    ops = ("--op", "select", "--op", "graph")
    ran = opconform("run", "--target", "executorch==1.6.0", *ops, "--examples", 25, "--seed", 1, "--no-regressions")
    assert ran.status == 0, ran
    assert all(ran.cell(op)["cases"] >= 15 for op in ("select", "graph"))


def test_xnnpack_counts_only_what_was_really_delegated(opconform):
    ops = ("--op", "gather_elements", "--op", "transpose")
    target = "executorch-xnnpack==1.6.0"
    ran = opconform("run", "--target", target, *ops, "--examples", 12, "--seed", 1, "--no-regressions")
    assert ran.status == 0, ran
    assert ran.cell("gather_elements")["delegated"] == 0 < ran.cell("gather_elements")["cases"]
    assert ran.cell("transpose")["delegated"] > 0


def test_u55_delegates_a_reshape_beside_its_consumer_and_never_a_select_v2(opconform):
    ops = ("--op", "reshape", "--op", "select_v2")
    ran = opconform("run", "--target", "executorch-u55==1.6.0", *ops, "--examples", 30, "--seed", 1, "--no-regressions")
    assert ran.status == 0, ran
    assert ran.cell("reshape")["delegated"] >= 10
    assert ran.cell("select_v2")["delegated"] == 0 < ran.cell("select_v2")["cases"]


def test_the_u55_regression_is_found_in_the_copy_and_not_in_the_release(opconform, tmp_path):
    release = python_of("executorch-u55==1.2.0")
    copy = runpy.run_path(ROOT / "benchmarks/u55_regression.py")["with_regression"](release, tmp_path)

    def wrongly_rejected(target, out):
        ran = opconform(
            "run", "--target", f"{target},compile=none", "--op", "select", "--seed", 1, *UNAIDED, "--out", out
        )
        assert ran.cell("select")["delegated"] > 20, ran
        decisions = [finding for finding in ran.new if finding["kind"] == "wrong-decision"]
        return [finding["message"] for finding in decisions if finding["message"].startswith("rejected")]

    assert not wrongly_rejected("executorch-u55==1.2.0", "release")
    messages = wrongly_rejected(f"executorch-u55@{copy}", "copy")
    assert messages
    assert all("u55-output-elements" in each and "Product of axes" in each for each in messages)

    # The script goes through to_edge, which the search leaves out for speed.
    stored = REGRESSIONS / "select-from-a-large-input.json"
    exported = opconform("export", stored, "--target", f"executorch-u55@{copy}", "--out", "script")
    assert run_script(release, exported).returncode == 0
    failed = run_script(copy, exported)
    assert failed.returncode == 1
    assert "Product of axes" in failed.stdout + failed.stderr


def test_the_qnn_reproducer_shows_the_select_bug(reproduce):
    ran = reproduce(THROUGH_ADD, "executorch-qnn==1.4.1")
    assert ran.status == 1, ran
    assert "Traceback" not in ran.err


@pytest.mark.parametrize(
    ("target", "fixture", "words"),
    [
        ("executorch-xnnpack", "transpose-of-scalar", "static transpose node"),
        ("executorch-u55", "partition-optimised-away", "does not have any writers"),
    ],
)
def test_a_reproducer_shows_the_backend_refusing(reproduce, target, fixture, words):
    ran = reproduce(KNOWN / target / f"{fixture}.json", f"{target}==1.6.0")
    assert ran.status == 1, ran
    assert words in ran.out + ran.err


def test_the_runtime_reproducer_runs_a_batch_and_checks_its_last_case(reproduce, write):
    case, earlier = (json.loads(path.read_text()) for path in (THROUGH_ADD, THROUGH_FULL))
    for each in case["inputs"].values():
        each["dtype"] = "bfloat16"
    case["inputs"]["y"]["constant"] = True
    case["preceded_by"] = [{key: earlier[key] for key in ("inputs", "nodes", "outputs")}]
    ran = reproduce(write("batch.json", case), "executorch==1.6.0")
    assert ran.status == 0, ran
    assert "def case1" in (ran.folder / "reproduce.py").read_text()


def test_a_later_call_runs_the_open_program_of_the_first_where_torch_takes_it(opconform, write, reproduce):
    def selected(extent):
        call = case("select", {"x": tensor([extent, 2])}, dim=0, index=0)
        return call | {"presentation": {"extents": "dynamic"}}

    first = {key: part for key, part in selected(3).items() if key != "format"}
    files = [write(f"{extent}.json", selected(extent) | {"earlier_calls": [first]}) for extent in (1, 4, 5)]
    ran = opconform("replay", *files, "--target", "executorch==1.6.0")
    assert [row["result"] for row in ran.results["replays"]] == ["passed", "passed", "unsupported"], ran
    assert reproduce(files[1], "executorch==1.6.0").status == 0


def test_an_extent_of_1_is_unsupported_where_the_program_took_it_for_2_or_more(opconform, write):
    def sliced(extent):
        call = case("slice", {"x": tensor([extent])}, starts=[0], ends=[2], axes=[0], steps=[1])
        return call | {"presentation": {"extents": "dynamic"}}

    first = {key: part for key, part in sliced(2).items() if key != "format"}
    files = [write(f"{extent}.json", sliced(extent) | {"earlier_calls": [first]}) for extent in (1, 3)]
    ran = opconform("replay", *files, "--target", "executorch==1.6.0")
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported", "passed"], ran


@pytest.mark.parametrize(("op", "shape"), [("unsqueeze", []), ("squeeze", [1])])
def test_a_later_call_may_change_a_rank_in_place(opconform, write, op, shape):
    def call(extent):
        shown = {"extents": "dynamic", "forms": [f"{op}.in-place"]}
        return case(op, {"x": tensor([*shape, extent])}, axes=[0]) | {"presentation": shown}

    first = {key: part for key, part in call(3).items() if key != "format"}
    ran = opconform("replay", write("a.json", call(2) | {"earlier_calls": [first]}), "--target", "executorch==1.6.0")
    assert [row["result"] for row in ran.results["replays"]] == ["passed"], ran


def test_a_reproducer_shows_what_needs_one_program_for_both_calls(reproduce):
    ran = reproduce(KNOWN / "executorch/bound-taken-from-the-example.json", "executorch==1.6.0")
    assert (ran.status, "Attempted to resize a bounded tensor" in ran.out + ran.err) == (1, True), ran


def test_sharing_a_program_changes_no_verdict():
    with closing(TargetPool(known_failures(find_project(), []), lambda event: None)) as pool:
        count, differing = differences(pool.triage(parse_spec("executorch==1.6.0")), "tile", 1, 26)
    assert (count > 22, differing) == (True, [])
