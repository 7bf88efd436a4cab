import json
from pathlib import Path

import pytest

from opconform.cases.ops import BASE_OPS, GRAPH
from opconform.targets.litert.adapter import LiteRt
from tests.kernels import case, tensor

pytestmark = pytest.mark.releases

TARGET = f"litert=={LiteRt.tested}"
KNOWN = Path(__file__).parents[2] / "suites" / "known" / "litert"


def test_a_short_search_finds_only_known_bugs_and_reaches_xnnpack(opconform):
    ran = opconform("run", "--target", TARGET, "--seed", 1, "--examples", 150, "--no-regressions")
    assert ran.status == 0, ran
    assert all(ran.cell(op)["cases"] >= 20 for op in (*BASE_OPS, GRAPH)), ran
    assert ran.cell("transpose")["delegated"] > 0
    assert any(finding["ops"] == ["select"] and finding["status"] == "known" for finding in ran.findings)


@pytest.mark.parametrize(
    ("bug", "complaint"),
    [
        ("empty-ellipsis-takes-an-axis", "[3. 6. 9.]"),
        ("xnnpack-slice-end-at-zero", "got float32[1]"),
        ("get-tensor-of-empty-output", "Invalid tensor size"),
    ],
)
def test_the_script_of_a_bug_fails(bug, complaint, reproduce):
    script = reproduce(KNOWN / f"{bug}.json", TARGET)
    assert (script.status, complaint in script.err) == (1, True), script


def test_an_empty_output_is_read_as_users_do_except_in_the_other_spelling(opconform, write):
    case = json.loads((KNOWN / "get-tensor-of-empty-output.json").read_text())
    del case["finding"]
    write("cases/usual.json", case)
    write("cases/other.json", case | {"presentation": {"spelling": "other"}})
    ran = opconform("replay", "cases", "--target", TARGET, "--no-known")
    assert [each["message"] for each in ran.new] == ["ValueError: Invalid tensor size."], ran
    assert ran.out.count("passed") == 1, ran


def test_a_refused_rank_is_unsupported_only_where_the_definition_states_it(opconform, write):
    inputs = {"x": {"dtype": "float32", "shape": [1] * 9}}
    for op, args in (("squeeze", {"axes": [0]}), ("transpose", {"perm": list(range(9))})):
        node = {"op": op, "inputs": ["x"], "args": args, "output": "out"}
        write(f"cases/{op}.json", {"format": 1, "inputs": inputs, "nodes": [node], "outputs": ["out"]})
    ran = opconform("replay", "cases", "--target", TARGET, "--no-known")
    assert [(each["kind"], each["ops"]) for each in ran.new] == [("refused", ["squeeze"])], ran
    assert "the definition of TRANSPOSE stops at rank 8" in ran.out, ran


def test_the_script_of_a_right_result_passes(reproduce, write):
    case = {
        "format": 1,
        "inputs": {
            "data": {"dtype": "bfloat16", "shape": [2, 3]},
            "indices": {"dtype": "int64", "shape": [1, 2], "values": [2, 0], "constant": True},
        },
        "nodes": [
            {"op": "gather_elements", "inputs": ["data", "indices"], "args": {"axis": 1}, "output": "picked"},
            {"op": "shape", "inputs": ["picked"], "output": "extents"},
            {"op": "reshape", "inputs": ["picked"], "args": {"shape": "extents"}, "output": "out"},
        ],
        "outputs": ["out"],
        "presentation": {"extents": "dynamic"},
    }
    script = reproduce(write("case.json", case), TARGET)
    assert (script.status, script.out.strip()) == (0, "passed"), script


def transposing(*shape):
    node = {"op": "transpose", "inputs": ["x"], "args": {"perm": [1, 0]}, "output": "out"}
    return {"inputs": {"x": {"dtype": "int8", "shape": shape}}, "nodes": [node], "outputs": ["out"]}


def test_a_sequence_resizes_one_quantized_interpreter_with_threads(reproduce, write):
    shown = {"optimize": True, "extents": "dynamic", "threaded": True, "forms": ["transpose.quantized=affine"]}
    first, last = (transposing(*shape) | {"presentation": shown} for shape in ((5, 4), (2, 3)))
    script = reproduce(write("case.json", last | {"format": 1, "earlier_calls": [first]}), TARGET)
    assert (script.status, script.out.strip()) == (0, "passed"), script
    assert script.err.count("Created TensorFlow Lite XNNPACK delegate") == 1


def test_uint8_indices_of_one_hot_are_unsupported(opconform, write):
    def hot(dtype):
        inputs = {"indices": tensor([1], dtype, values=[0]), "values": tensor([2])}
        return write(f"{dtype}.json", case("one_hot", inputs, depth=1, axis=0))

    ran = opconform("replay", hot("uint8"), hot("int32"), "--target", TARGET)
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported", "passed"], ran
