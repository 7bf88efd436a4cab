"""The targets that stand on a hook or have a control, each on the real implementation."""

import os
import re
import shlex
from pathlib import Path

import pytest

from opconform.harness.execution.environments import Environment
from opconform.harness.known.entries import read_known

pytestmark = pytest.mark.releases

ROOT = Path(__file__).parents[2]
WEBGPU = "onnxruntime-webgpu==0.4.0"
TARGETS = {
    "onnxoptimizer==0.4.2": "concat-drops-empty-constant",
    "onnxsim==0.8.1": "reductions-fused-with-one-keepdims",
    "onnxslim==0.1.99": "range-of-truncated-bounds",
    "onnxscript==0.7.2": "symbolic-slice-removed",
    "onnx-inference": "slice-10-keeps-symbol",
    "mlir-tosa-passes": "float-folded-to-false",
    WEBGPU: "backward-slice-starts-at-the-end",
    "iree==3.14.0": "unsigned-constant-folded-as-signed",
    "torch-compile": "where-of-wide-unsigned",
    "torch-onnx==2.13.0": "int32-indices-not-cast",
}
"""Each with a bug whose export is run."""
SOUND = {
    "format": 1,
    "inputs": {
        "x": {"dtype": "float32", "shape": [2, 3]},
        "y": {"dtype": "float32", "shape": [1, 2], "constant": True},
    },
    "nodes": [
        {"op": "transpose", "inputs": ["x"], "args": {"perm": [1, 0]}, "output": "turned"},
        {"op": "concat", "inputs": ["turned", "y"], "args": {"axis": 0}, "output": "out"},
    ],
    "outputs": ["turned", "out"],
}


def known_of(target):
    return {each.entry.name: each for each in read_known(ROOT / "suites/known" / f"{target.partition('==')[0]}.toml")}


def python_with(name, *requirements):
    environment = Environment(name, "test", [requirements])
    environment.build(print)
    return environment.python


@pytest.mark.parametrize("target", TARGETS)
def test_a_search_compares_cases_and_every_known_failure_still_fails(opconform, target):
    ran = opconform("run", "--target", target, "--op", "transpose", "--seed", 1, "--examples", 12)
    assert (ran.status, ran.cell("transpose")["compared"] >= 6) == (0, True), ran
    known = known_of(target)
    ran = opconform("replay", *(each.fixture_path for each in known.values()), "--target", target, "--out", "again")
    assert (ran.status, ran.results["stale"]) == (0, []), ran
    shown = {finding["known"]["name"] for finding in ran.findings}
    assert shown >= {name for name, each in known.items() if not each.entry.intermittent}, ran


@pytest.mark.parametrize(("target", "bug"), TARGETS.items())
def test_an_export_fails_on_a_bug_and_passes_on_a_sound_case(write, reproduce, target, bug):
    script = reproduce(known_of(target)[bug].fixture_path, target)
    assert script.status != 0, script
    script = reproduce(write("sound.json", SOUND), target)
    assert (script.status, script.out.endswith("passed\n")) == (0, True), script


def test_a_node_that_a_provider_lacks_is_unsupported_and_does_not_run_on_the_cpu(opconform, write):
    node = {"op": "nonzero", "inputs": ["x"], "output": "out"}
    case = write("case.json", SOUND | {"inputs": {"x": SOUND["inputs"]["x"]}, "nodes": [node], "outputs": ["out"]})
    (replayed,) = opconform("replay", case, "--target", WEBGPU).results["replays"]
    assert (replayed["result"], "leaves the node to the CPU" in replayed["detail"]) == ("unsupported", True)


@pytest.mark.parametrize(
    ("op", "dtype", "operands"), [("select_v2", "bool", ["y", "found", "found"]), ("mul", "int64", ["y", "found"])]
)
def test_the_exporter_cannot_broadcast_an_extent_that_depends_on_values(opconform, write, op, dtype, operands):
    inputs = {"x": {"dtype": "float32", "shape": [1]}, "y": {"dtype": dtype, "shape": [2]}}
    nodes = [{"op": "nonzero", "inputs": ["x"], "output": "found"}, {"op": op, "inputs": operands, "output": "out"}]
    case = write("case.json", {"format": 1, "inputs": inputs, "nodes": nodes, "outputs": ["out"]})
    (replayed,) = opconform("replay", case, "--target", "torch-onnx==2.13.0").results["replays"]
    assert (replayed["result"], "never broadcasts" in replayed["detail"]) == ("unsupported", True)


def test_the_exporter_is_not_blamed_for_a_batch_whose_cases_each_defeat_one_executor(opconform, write):
    def lower_part(dtype, k):
        node = {"op": "trilu", "inputs": ["x"], "args": {"k": k, "upper": 0}, "output": "out"}
        return {"inputs": {"x": {"dtype": dtype, "shape": [1, 1]}}, "nodes": [node], "outputs": ["out"]}

    # onnx.reference overflows on the first, and ONNX Runtime hands no bfloat16 to NumPy.
    neighbours = [lower_part("float32", -(2**63)), lower_part("bfloat16", 0)]
    case = write("case.json", SOUND | {"preceded_by": neighbours})
    (replayed,) = opconform("replay", case, "--target", "torch-onnx==2.13.0").results["replays"]
    assert (replayed["result"], "as one model" in replayed["detail"]) == ("unsupported", True)


def test_a_plugin_provider_is_found_by_its_name_or_given_by_its_library(opconform, write):
    python = python_with("webgpu", "onnxruntime-ep-webgpu==0.4.0", "onnxruntime==1.32.0")
    (library,) = python.parents[1].glob("lib/*/site-packages/onnxruntime_ep_webgpu/*.so")
    software = {
        "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
        "VK_ICD_FILENAMES": "/usr/lib/chromium/vk_swiftshader_icd.json",
        "LD_LIBRARY_PATH": "/usr/lib/chromium",
    }
    for option in ("", f",plugin={library}"):
        target = f"onnxruntime@{python},provider=WebGpuExecutionProvider{option}"
        ran = opconform("replay", write("sound.json", SOUND), "--target", target, env=software)
        assert [each["result"] for each in ran.results["replays"]] == ["passed"], ran


@pytest.mark.parametrize(
    ("target", "variables", "package"),
    [
        (WEBGPU, {"VK_ICD_FILENAMES": os.devnull}, "chromium"),
        ("mlir-tosa-passes", {"PATH": ""}, "mlir-22-tools"),
        ("torch-compile", {"PATH": ""}, "g++"),
    ],
)
def test_a_missing_system_package_is_named(opconform, write, target, variables, package):
    ran = opconform("replay", write("sound.json", SOUND), "--target", target, env=variables)
    assert (ran.status, package in ran.out + ran.err) == (2, True), ran


@pytest.mark.parametrize(("example", "requirement"), [("on_jax.py", "jax==0.10.2"), ("on_mlx.py", "mlx[cpu]==0.32.5")])
def test_an_example_runs_on_its_library(opconform, example, requirement):
    target = f"{ROOT / 'examples' / example}@{python_with(Path(example).stem, requirement, 'numpy')},invalid=skip"
    ran = opconform("run", "--target", target, "--op", "select_v2", "--op", "concat", "--seed", 1, "--examples", 25)
    assert ran.status == 0, ran
    assert all(cell["compared"] >= 15 for cell in ran.results["cells"]), ran


def test_the_guide_takes_a_runtime_from_a_short_file_to_a_shrunk_finding(opconform, write, tmp_path):
    guide = (ROOT / "docs/hooks.md").read_text()
    source, commands, shown = re.findall(r"```\w+\n(.*?)```", guide, re.DOTALL)[:3]
    assert len(source.splitlines()) < 10
    write("opencv.py", source)
    install, run = map(shlex.split, commands.splitlines())
    (tmp_path / "opencv-env").symlink_to(python_with("opencv", install[-1]).parents[1])
    ran = opconform(*run[1:])
    assert ran.status == 1, ran
    assert shown.partition("\n")[2] in ran.out, ran
