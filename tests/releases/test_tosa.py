"""The TOSA targets, against Debian's mlir-opt-22 and the tested release of tosa-tools."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from opconform.cases.ops import SHAPE_OPS
from opconform.targets.mlir_tosa.adapter import MlirTosa
from opconform.targets.mlir_tosa.runner import MlirTosaRunner
from opconform.targets.outcomes import Crashed, Decision
from opconform.targets.runner import UnavailableError

pytestmark = pytest.mark.releases

ROOT = Path(__file__).parents[2]
KNOWN = ROOT / "suites" / "known"
BEFORE_FIX = "mlir-tosa@mlir-opt-22"
AFTER_FIX = f"mlir-tosa=={MlirTosa.tested}"
REFERENCE = f"tosa-reference=={MlirTosa.tested}"
UNAIDED = ("--no-known", "--no-regressions", "--seed", 1)


def ops(*names):
    return [word for name in names for word in ("--op", name)]


def case(op, inputs, **args):
    node = {"op": op, "inputs": list(inputs), "args": args, "output": "out"}
    return {"format": 1, "inputs": inputs, "nodes": [node], "outputs": ["out"]}


def add_shape(length):
    value = {"dtype": "int64", "shape": [length], "values": list(range(length))}
    return case("add_shape", {"a": value, "b": value})


def pad(*shape, dtype="float32"):
    ones = [1] * len(shape)
    return case("pad", {"x": {"dtype": dtype, "shape": shape}}, before=ones, after=ones, mode="constant", value=7)


@pytest.fixture
def tool(write):
    """A shell script to stand where an mlir-opt should."""

    def make(body):
        path = write("my tools/opt", f"#!/bin/bash\n{body}\n")
        path.chmod(0o755)
        return path

    return make


def test_the_max_rank_bug_is_found_at_its_smallest_size(opconform):
    ran = opconform("run", "--target", BEFORE_FIX, *ops("pad", "add_shape"), *UNAIDED)
    assert ran.status == 1, ran
    assert {finding["kind"] for finding in ran.new} == {"wrong-decision"}
    assert all("exceeds MAX_RANK" in finding["message"] for finding in ran.new)
    shapes = {each["ops"][0]: [x["shape"] for x in ran.fixture(each)["inputs"].values()] for each in ran.new}
    assert shapes == {"pad": [[1, 1, 1, 1]], "add_shape": [[7], [7]]}
    assert ran.cell("add_shape")["inconclusive"] > 0  # Length 17 is rejected, but not for MAX_SHAPE_LEN.


def test_a_multiple_of_minus_one_and_a_size_of_zero_are_found_unaided(opconform):
    ran = opconform("run", "--target", BEFORE_FIX, *ops("tile", "slice"), "--examples", 30, *UNAIDED)
    assert {each["rule"].partition(":")[0] for each in ran.new} >= {"multiple-positive", "size-positive"}, ran


def test_the_release_with_the_fix_makes_no_wrong_decision(opconform):
    ran = opconform("run", "--target", AFTER_FIX, *ops("pad", "add_shape"), "--examples", 120, *UNAIDED)
    assert [each for each in ran.findings if each["kind"] != "missing-error"] == [], ran
    assert all(cell["cases"] > 90 and not cell["inconclusive"] for cell in ran.results["cells"])


def test_a_tool_that_ignores_the_level_is_caught_on_every_limit(opconform, tool):
    lax = tool('exec mlir-opt-22 "${@/level=8k/level=none}"')
    ran = opconform("run", "--target", f"mlir-tosa@{lax}", *ops("concat", "exp2_shape"), "--examples", 40, *UNAIDED)
    named = {each["message"].removeprefix("accepted a case beyond ").partition(":")[0] for each in ran.new}
    assert named == {"MAX_RANK", "MAX_SHAPE_LEN", "MAX_LOG2_SIZE", "MAX_TENSOR_LIST_SIZE"}, ran


@pytest.mark.parametrize(
    ("target", "names", "examples"),
    [
        (AFTER_FIX, MlirTosa.ops, 30),
        (REFERENCE, MlirTosa.ops, 24),
        (f"{AFTER_FIX},level=none", ("concat", "mul_shape"), 40),
        (f"{BEFORE_FIX},level=none", ("pad", "concat_shape"), 40),
        (f"{REFERENCE},level=none", ("slice", "mul_shape", "log2_ceil_shape"), 30),
    ],
)
def test_a_short_search_finds_nothing_new(opconform, target, names, examples):
    ran = opconform("run", "--target", target, *ops(*names), "--examples", examples, "--seed", 1)
    assert ran.status == 0, ran
    assert all(ran.cell(op)["cases"] >= (examples // 2 if op in SHAPE_OPS else 3) for op in names), ran


@pytest.mark.parametrize("target", [AFTER_FIX, REFERENCE])
def test_the_level_reaches_the_tool(opconform, write, target):
    """Length 17 must be rejected at level 8K and accepted with no level, so one answer cannot pass both."""
    for name, content in (("16", add_shape(16)), ("17", add_shape(17)), ("pad", pad(13, 21, 3, 1, 1, 1))):
        write(f"cases/{name}.json", content)
    ran = opconform("replay", "cases", "--target", target, "--target", f"{target},level=none", "--no-known")
    assert ran.status == 0, ran
    assert ran.out.count("passed") == 6, ran


def test_the_reproducer_fails_only_before_the_fix(reproduce):
    fixture = KNOWN / "mlir-tosa" / "shape-values-held-to-max-rank.json"
    before, after = reproduce(fixture, BEFORE_FIX), reproduce(fixture, AFTER_FIX)
    assert (before.status, after.status) == (1, 0), (before, after)
    assert "exceeds MAX_RANK" in before.out + before.err


@pytest.mark.parametrize(("length", "negated", "passes"), [(7, False, False), (17, True, True)])
def test_the_exported_run_line_passes_where_the_tool_is_right(opconform, write, length, negated, passes):
    ran = opconform("export", write("case.json", add_shape(length)), "--target", BEFORE_FIX, "--out", "exported")
    test = ran.folder / "test.mlir"
    words = shlex.split(test.read_text().splitlines()[0].removeprefix("// RUN: "))
    assert (words[0] == "not") == negated
    done = subprocess.run([str(test) if word == "%s" else word for word in words[negated:]], capture_output=True)
    assert (done.returncode == int(negated)) == passes, done


def test_the_reference_models_reproducers(reproduce, write):
    for name, content in (("shape", add_shape(3)), ("tensor", pad(2, 1, dtype="bfloat16"))):
        ran = reproduce(write(f"{name}.json", content), REFERENCE)
        assert ran.status == 0, ran
    ran = reproduce(KNOWN / "tosa-reference" / "select-condition-not-bool.json", REFERENCE)
    assert ran.status == 1, ran
    assert "crashed" in ran.err, ran


def test_a_missing_tool_is_bad_input(opconform):
    ran = opconform("run", "--target", "mlir-tosa@no-such-opt", "--op", "pad")
    assert ran.status == 2, ran
    assert "no-such-opt was not found" in ran.out + ran.err
    assert "Traceback" not in ran.out + ran.err


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo \"opt: Unknown command line argument '$3'\" >&2; exit 1", "Unknown command line argument '--tosa"),
        ("cat", "does not run tosa-attach-target and tosa-validate"),
    ],
)
def test_a_tool_without_the_pass_is_unavailable(tool, body, cause):
    with pytest.raises(UnavailableError, match=cause):
        MlirTosaRunner({"level": "8k", "path": str(tool(body))})


def test_an_abort_is_a_crash_for_that_case_only(opconform, write):
    write("cases/a.json", add_shape(16))
    write("cases/b.json", pad(2**32, 2**31))
    write("cases/c.json", add_shape(17))
    ran = opconform("replay", "cases", "--target", AFTER_FIX, "--no-known")
    assert [(each["kind"], each["ops"]) for each in ran.findings] == [("crash", ["pad"])], ran
    assert "SIGABRT" in ran.findings[0]["message"]
    assert ran.out.count("passed") == 2


def module(extent, rank=1):
    tensor = f"tensor<{f'{extent}x' * rank}f32>"
    identity = f'%y = "tosa.identity"(%x) : ({tensor}) -> {tensor}'
    return f"func.func @main(%x: {tensor}) {{\n  {identity}\n  return\n}}\n"


@pytest.mark.parametrize("death", ["kill -ABRT $$", "exit 1"])
def test_a_batch_survives_a_tool_that_dies_on_one_case(tool, death):
    dying = tool(f'text=$(cat); [[ $text == *"<13x"* ]] && {death}; mlir-opt-22 "$@" <<< "$text"')
    runner = MlirTosaRunner({"level": "8k", "path": str(dying)})
    first, crash, rejected, last = runner.run_batch([module(2), module(13), module(1, rank=7), module(3)])
    assert first == last == Decision(True)
    assert isinstance(crash, Crashed)
    assert not rejected.accepted
    assert "MAX_RANK" in rejected.reason


def test_a_rejection_with_no_message_is_still_a_rejection(tool):
    silent = tool('exec mlir-opt-22 "$@" 2> /dev/null')
    runner = MlirTosaRunner({"level": "8k", "path": str(silent)})
    assert runner.run_batch([module(1, rank=7), module(2)]) == [Decision(False, ""), Decision(True)]


def test_batched_decisions_equal_those_of_one_process_each():
    command = [sys.executable, "-m", "benchmarks.tosa_decisions", "--examples", "6", "--baseline", "30"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done
    assert "\n0 of " in done.stdout
