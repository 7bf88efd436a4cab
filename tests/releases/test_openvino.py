"""The openvino target, on the real release."""

from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.batching import differences
from opconform.harness.known.entries import known_failures
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool

pytestmark = pytest.mark.releases

TARGET = "openvino==2026.5.1"
KNOWN = Path(__file__).parents[2] / "suites" / "known" / "openvino"


def one_node(op, inputs, **args):
    node = {"op": op, "inputs": list(inputs), "args": args, "output": "out"}
    return {"format": 1, "inputs": inputs, "nodes": [node], "outputs": ["out"]}


def test_a_seeded_search_meets_only_known_failures_and_none_is_stale(opconform):
    ran = opconform("run", "--target", TARGET, "--op", "select_v2", "--op", "graph", "--seed", 1, "--examples", 25)
    assert ran.status == 0, ran
    assert ran.cell("select_v2")["cases"] >= 20
    assert ran.cell("graph")["cases"] >= 20
    assert not ran.results["stale"]


def test_each_kind_of_outcome_is_told_apart(opconform, write):
    wrap = one_node("pad", {"x": {"dtype": "float32", "shape": [2]}}, before=[1], after=[0], mode="wrap", value=0)
    # Only inference can refuse this, and some settings of the plugin swallow such errors.
    misfit = one_node(
        "concat", {name: {"dtype": "float32", "shape": [n, n]} for name, n in (("x", 2), ("y", 3))}, axis=0
    )
    misfit["presentation"] = {"extents": "dynamic"}
    bugs = [KNOWN / f"{name}.json" for name in ("gather-of-empty-crashes", "gather-smaller-indices")]
    files = [*bugs, write("wrap.json", wrap), write("misfit.json", misfit)]
    ran = opconform("replay", *files, "--target", TARGET, "--no-known")
    assert ran.status == 1, ran
    found = {finding["kind"]: finding["message"] for finding in ran.new}
    assert set(found) == {"crash", "refused"}
    assert found["refused"].startswith("RuntimeError: Shapes [2,2] and [1,1] are not consistent")
    assert {"passed", "unsupported"} <= {replay["result"] for replay in ran.results["replays"]}


def test_a_large_int64_is_wrong_once_the_relaxation_is_off(opconform, write):
    inputs = {
        "condition": {"dtype": "bool", "shape": [1], "values": [True]},
        "x": {"dtype": "int64", "shape": [1], "values": [2**40 + 1]},
        "y": {"dtype": "int64", "shape": [1], "values": [0]},
    }
    case = write("large.json", one_node("select_v2", inputs))
    ran = opconform("replay", case, "--target", TARGET)
    assert (ran.status, "relaxed: 32-bit" in ran.out) == (0, True), ran
    (finding,) = opconform("replay", case, "--target", f"{TARGET},relax=none").new
    assert (finding["kind"], "narrower dtype" in finding["message"]) == ("wrong-value", True)


def test_documented_leniency_is_no_finding_until_the_waivers_are_off(opconform, write):
    x = {"x": {"dtype": "float32", "shape": [2]}}
    cases = [write("a.json", one_node("squeeze", x, axes=[0])), write("b.json", one_node("tile", x, repeats=[1, 1]))]
    cases.append(write("sound.json", one_node("tile", x, repeats=[2])))
    cases.append(write("c.json", one_node("select", x, dim=0, index=2)))
    ran = opconform("replay", *cases, "--target", TARGET, "--no-known")
    assert (ran.status, "waive=index-in-range:select" in ran.out) == (0, True), ran
    ran = opconform("replay", *cases, "--target", f"{TARGET},waive=none")
    assert [finding["kind"] for finding in ran.new] == ["missing-error"] * 3, ran


def test_the_reproducer_fails_on_a_bug(reproduce):
    script = reproduce(KNOWN / "transpose-of-empty.json", TARGET)
    assert script.status == 1, script
    assert "expected float32[0, 1], got float32[1, 1]" in script.err, script


@pytest.mark.parametrize(
    ("dtype", "values"),
    [("bfloat16", [1.5, -3]), ("float32", [1 + 2**-23, 1e30]), ("int64", [2**40, -7])],
    ids=["bfloat16-as-bits", "float32-at-full-precision", "int64-under-the-relaxation"],
)
@pytest.mark.parametrize("spelling", ["plain", "other"], ids=["arrays", "infer-request"])
def test_the_reproducer_passes_on_a_sound_case(write, reproduce, dtype, values, spelling):
    inputs = {
        "condition": {"dtype": "bool", "shape": [], "values": [True]},
        "x": {"dtype": dtype, "shape": [2], "values": values},
        "y": {"dtype": dtype, "shape": []},
    }
    case = one_node("select_v2", inputs) | {"presentation": {"spelling": spelling}}
    script = reproduce(write("sound.json", case), TARGET)
    assert (script.status, script.out) == (0, "passed\n"), script


def test_sharing_a_model_changes_no_verdict():
    with closing(TargetPool(known_failures(find_project(), []), lambda event: None)) as pool:
        triage = pool.triage(parse_spec(TARGET))
        for op in ("transpose", "gather_elements"):
            assert differences(triage, op, 1, 60) == (60, [])


def test_a_script_gives_a_case_the_model_that_it_shared(write, reproduce):
    first, last = (one_node("tile", {"x": {"dtype": "float32", "shape": [n]}}, repeats=[2]) for n in (2, 3))
    del first["format"]
    script = reproduce(write("shared.json", last | {"preceded_by": [first]}), TARGET)
    assert (script.status, script.out) == (0, "passed\n"), script
    assert "side_by_side(models)" in (script.folder / "reproduce.py").read_text()


@pytest.mark.parametrize(("op", "key"), [("expand", "shape"), ("tile", "repeats")])
def test_a_shape_whose_length_depends_on_values_is_unsupported(opconform, write, op, key):
    inputs = {
        "x": {"dtype": "float32", "shape": [1, 1]},
        "extents": {"dtype": "int64", "shape": [3], "values": [4, 3, 2]},
        "start": {"dtype": "int64", "shape": [1], "values": [1]},
    }

    def expanded(starts):
        cut = {"starts": starts, "ends": [3], "axes": [0], "steps": [1]}
        nodes = [
            {"op": "slice", "inputs": ["extents"], "args": cut, "output": "shape"},
            {"op": op, "inputs": ["x"], "args": {key: "shape"}, "output": "out"},
        ]
        used = {name: each for name, each in inputs.items() if name != "start" or starts == name}
        return {"format": 1, "inputs": used, "nodes": nodes, "outputs": ["out"]}

    ran = opconform("replay", write("a.json", expanded("start")), write("b.json", expanded([1])), "--target", TARGET)
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported", "passed"], ran


def test_a_shape_whose_length_is_an_open_extent_is_unsupported(opconform, write):
    extents = {"dtype": "int64", "shape": [1], "values": [2]}
    condition = {"dtype": "bool", "shape": [1], "values": [True]}
    case = {
        "format": 1,
        "inputs": {"x": {"dtype": "float32", "shape": [1]}, "condition": condition, "a": extents, "b": extents},
        "nodes": [
            {"op": "select_v2", "inputs": ["condition", "a", "b"], "output": "shape"},
            {"op": "expand", "inputs": ["x"], "args": {"shape": "shape"}, "output": "out"},
        ],
        "outputs": ["out"],
    }
    files = [write(f"{each}.json", case | {"presentation": {"extents": each}}) for each in ("dynamic", "static")]
    ran = opconform("replay", *files, "--target", TARGET)
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported", "passed"], ran


def test_an_open_rank_is_unsupported_also_where_a_quantizing_pass_meets_it_first(opconform, write):
    def joined(*, constant):
        axes = {"dtype": "int64", "shape": [1], "values": [0], "constant": constant}
        inputs = {"axes": axes, "x": {"dtype": "int8", "shape": [1]}, "y": {"dtype": "int8", "shape": [1, 1]}}
        nodes = [
            {"op": "unsqueeze", "inputs": ["x"], "args": {"axes": "axes"}, "output": "row"},
            {"op": "concat", "inputs": ["row", "y"], "args": {"axis": 0}, "output": "out"},
        ]
        shown = {"forms": ["concat.quantized=affine"]}
        return {"format": 1, "inputs": inputs, "nodes": nodes, "outputs": ["out"], "presentation": shown}

    files = [write("a.json", joined(constant=False)), write("b.json", joined(constant=True))]
    ran = opconform("replay", *files, "--target", TARGET)
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported", "passed"], ran
