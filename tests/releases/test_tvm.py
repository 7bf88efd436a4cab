"""The tvm target, on the real release."""

from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.batching import differences
from opconform.harness.known.entries import known_failures
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool

pytestmark = pytest.mark.releases

TARGET = "tvm==0.27.0.post1"
KNOWN = Path(__file__).parents[2] / "suites" / "known" / "tvm"
EMPTY_INDICES = KNOWN / "gather-empty-indices.json"

# Every way in and out of the virtual machine: fed and constant inputs, bfloat16, a shape, an extent, several outputs.
SOUND_GRAPH = {
    "format": 1,
    "inputs": {
        "x": {"dtype": "bfloat16", "shape": [2, 3]},
        "indices": {"dtype": "int32", "shape": [2, 1], "values": [-1, 1], "constant": True},
    },
    "nodes": [
        {"op": "gather_elements", "inputs": ["x", "indices"], "args": {"axis": 1}, "output": "picked"},
        {"op": "shape", "inputs": ["x"], "output": "extents"},
        {"op": "select", "inputs": ["extents"], "args": {"dim": 0, "index": 1}, "output": "width"},
    ],
    "outputs": ["picked", "extents", "width"],
}


def one_node(op, inputs, **args):
    node = {"op": op, "inputs": list(inputs), "args": args, "output": "out"}
    return {"format": 1, "inputs": inputs, "nodes": [node], "outputs": ["out"]}


def test_empty_indices_are_refused_by_the_release_and_by_its_reproducer(opconform, reproduce):
    ran = opconform("replay", EMPTY_INDICES, "--target", TARGET, "--no-known")
    assert ran.status == 1, ran
    (finding,) = ran.new
    assert (finding["kind"], finding["ops"]) == ("refused", ["gather_elements"])
    assert "indices_dim_i >= 1" in finding["message"]

    script = reproduce(EMPTY_INDICES, TARGET)
    assert script.status == 1, script
    assert "indices_dim_i >= 1" in script.err, script


def test_a_seeded_search_meets_only_known_failures_and_none_is_stale(opconform):
    ran = opconform("run", "--target", TARGET, "--op", "gather_elements", "--seed", 1, "--examples", 25)
    assert ran.status == 0, ran
    assert ran.cell("gather_elements")["cases"] >= 20
    assert ran.cell("gather_elements")["screened"] >= 450  # The rest of two chunks of 250.
    assert not ran.results["stale"]
    searched = {finding["known"]["name"] for finding in ran.findings if "gather_elements" in finding["searched"]}
    assert "gather-empty-indices" in searched


def test_a_sound_graph_passes_and_a_missing_dtype_is_unsupported(opconform, write, reproduce):
    sound = write("sound.json", SOUND_GRAPH | {"presentation": {"extents": "symbolic"}})
    lacking = one_node("transpose", {"x": {"dtype": "complex64", "shape": [2, 3]}}, perm=[1, 0])
    ran = opconform("replay", sound, write("complex.json", lacking), "--target", TARGET, "--no-known")
    assert ran.status == 0, ran
    assert sorted(replay["result"] for replay in ran.results["replays"]) == ["passed", "unsupported"]

    script = reproduce(sound, TARGET)
    assert (script.status, script.out) == (0, "passed\n"), script


def test_what_only_the_importer_says_it_lacks_is_a_refusal(opconform):
    names = ("fed-pads", "shape-input-refused", "squeeze-of-symbolic-extent", "squeeze-of-constant-with-fed-axes")
    ran = opconform("replay", *(KNOWN / f"{name}.json" for name in names), "--target", TARGET, "--no-known")
    assert [finding["kind"] for finding in ran.new] == ["refused"] * len(names), ran


def test_an_extent_of_0_is_searched_with_and_without_shape_dict(opconform, write, reproduce):
    case = one_node("expand", {"x": {"dtype": "float32", "shape": [0]}}, shape=[0])
    assert opconform("replay", write("with.json", case), "--target", TARGET, "--no-known").status == 0
    without = write("without.json", case | {"presentation": {"spelling": "short"}})
    (finding,) = opconform("replay", without, "--target", TARGET, "--no-known").new
    assert "'Var' object has no attribute 'value'" in finding["message"]
    script = reproduce(without, TARGET)
    assert (script.status, "has no attribute 'value'" in script.err) == (1, True), script


def test_a_missing_compiler_is_named(opconform):
    ran = opconform("replay", EMPTY_INDICES, "--target", TARGET, env={"PATH": "", "CXX": "", "CC": ""})
    assert ran.status == 2, ran
    assert "install g++" in ran.out + ran.err, ran


def test_sharing_a_module_changes_no_verdict():
    with closing(TargetPool(known_failures(find_project(), []), lambda event: None)) as pool:
        count, differing = differences(pool.triage(parse_spec(TARGET)), "transpose", 1, 16)
    assert (count >= 12, differing) == (True, [])


def test_a_script_gives_a_case_the_module_that_it_shared(write, reproduce):
    def tiled(extent):
        return one_node("tile", {"x": {"dtype": "float32", "shape": [extent]}}, repeats=[2])

    def transposed(extent):
        return one_node("transpose", {"x": {"dtype": "float32", "shape": [extent, 2]}}, perm=[1, 0])

    refused = one_node(
        "pad",
        {"x": {"dtype": "float32", "shape": [2]}, "before": {"dtype": "int64", "shape": [1], "values": [1]}},
        before="before",
        after=[0],
        mode="constant",
        value=0,
    )
    refused["nodes"][0]["inputs"] = ["x"]
    before = [tiled(2), refused, transposed(4)]
    for each in before:
        del each["format"]
    script = reproduce(write("shared.json", transposed(3) | {"preceded_by": before}), TARGET)
    assert (script.status, script.out.endswith("passed\n"), "Error converting" in script.out) == (0, True, True), script
    assert "side_by_side(shared)" in (script.folder / "reproduce.py").read_text()
