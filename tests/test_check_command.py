"""`opconform check` says whether a model is affected, and never passes a node that it did not try."""

import json
import shlex
from pathlib import Path

import onnx
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
WRAPPED = """(float[batch, 4] x) => (float[?, ?] y) <int64[4] pads = {0, 1, 0, 1}> {
    r = Relu(x)  [wrap] p = Pad <mode = "wrap"> (r, pads)  [turn] y = Transpose(p) }"""
ON_AN_NPU = """(int8[n, 256] x) => (int8[?, ?] y) <int64[1] flat = {-1}, int64[2] twice = {1, 2}> {
    [turn] t = Transpose(x)  [join] j = Concat <axis = 0> (t, t)  [repeat] y = Tile(j, twice) }"""

# A test double: the reference evaluator, but for a Transpose that fails where the model states an extent of 0.
STATIC_ZERO = """
from onnx.reference import ReferenceEvaluator

right = ReferenceEvaluator.__init__

def wrong(self, model, *args, **options):
    dims = [dim for each in model.graph.input for dim in each.type.tensor_type.shape.dim]
    if model.graph.node[0].op_type == "Transpose" and any(d.HasField("dim_value") and not d.dim_value for d in dims):
        raise ValueError("a static extent is zero")
    right(self, model, *args, **options)

ReferenceEvaluator.__init__ = wrong
"""


@pytest.fixture
def check(opconform, tmp_path):
    def call(graph, *arguments, **options):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 19]> g {graph}')
        onnx.save(model, tmp_path / "m.onnx")
        return opconform("check", "m.onnx", *arguments, "--out", "out", **options)

    return call


def nodes(ran):
    return {each["node"]: each for each in map(json.loads, (ran.folder / "nodes.jsonl").read_text().splitlines())}


def results(ran):
    return {name: each["result"] for name, each in nodes(ran).items()}


def test_a_known_bug_fails_the_model_with_a_fixture_that_replays_and_exports(check, opconform, reproduce):
    ran = check(WRAPPED, "--target", "onnxruntime", "--dim", "batch=0,1")
    assert (ran.status, results(ran)) == (1, {"wrap": "fails", "turn": "passes"}), ran
    assert "wrap (Pad) at batch=0\n" in ran.out
    assert "known failure pad-wrap-empty" in ran.out
    empty, single = nodes(ran)["wrap"]["tries"]
    assert (empty["known"], single["result"]) == (["pad-wrap-empty"], "passes")
    fixture = ran.folder / empty["fixtures"][0]
    assert json.loads(fixture.read_text())["inputs"]["x0"]["shape"] == [0, 4]
    (repeat,) = (line for line in ran.out.splitlines() if line.startswith("  repeat "))
    assert [each["kind"] for each in opconform(*shlex.split(repeat)[2:]).new] == ["refused"]
    assert reproduce(fixture, "onnxruntime").status == 1
    assert check(WRAPPED, "--target", "onnxruntime", "--dim", "batch=1,8").status == 0


def test_a_new_bug_is_found_in_every_node_like_it_and_an_op_that_is_lacking_is_not_passed(check, write):
    write(
        "mine.py", "def transpose(x, perm):\n    return x.transpose(perm)[::-1] if len(x) == 5 else x.transpose(perm)"
    )
    graph = """(float[n, 2] x) => (float[?, ?] y) {
        [a] a = Transpose(x)  [b] b = Transpose(a)  [c] c = Transpose(b)  [d] y = Concat <axis = 0> (c, c) }"""
    ran = check(graph, "--target", "mine.py", "--dim", "n=4,5")
    assert (ran.status, results(ran)) == (1, {"a": "fails", "b": "passes", "c": "fails", "d": "not checked"}), ran
    assert "FAILS in 2 nodes: wrong-value in transpose on mine.py [not on record" in ran.out
    assert "Of 4 nodes: 2 failed, 1 passed, 1 not checked." in ran.out
    assert len(list((ran.folder / "findings").iterdir())) == 1


def test_a_node_that_fails_at_a_size_where_the_model_is_not_valid_is_no_failure(check):
    graph = WRAPPED.replace("y = Transpose(p)", "y = Gather(p, first)").replace("<int64", "<int64 first = {0}, int64")
    ran = check(graph, "--target", "onnxruntime", "--dim", "batch=0,1")
    assert (ran.status, "Not checked at batch=0, where the model itself is not valid: turn" in ran.out) == (0, True), (
        ran
    )
    ran = check(graph, "--target", "onnxruntime", "--dim", "batch=0")
    assert (ran.status, "NOTHING WAS CHECKED" in ran.out, set(results(ran).values())) == (2, True, {"not checked"})


def test_a_bug_of_static_extents_does_not_count_where_values_decide_the_extent(check, write):
    graph = """(float[n] x) => (int64[?, ?] y) {
        [plain] t = Transpose(x)  none = Less(x, x)  [find] at = NonZero(none)  [found] y = Transpose(at) }"""
    site = {"PYTHONPATH": str(write("site/sitecustomize.py", STATIC_ZERO).parent)}
    ran = check(graph, "--target", "onnx-reference", "--dim", "n=0,2", env=site)
    assert results(ran) == {"plain": "fails", "find": "passes", "found": "not checked"}, ran


def test_nodes_beyond_a_limit_are_listed_with_it(check):
    target = f"{EXAMPLES / 'my_partitioner.py'},limits={EXAMPLES / 'npu_limits.toml'}"
    ran = check(ON_AN_NPU, "--target", target, "--dim", "n=1,256")
    assert (ran.status, results(ran)) == (0, {"turn": "passes", "join": "falls back", "repeat": "not checked"}), ran
    assert "output-elements: elements of outputs at most 65,536\n  join (Concat) at n=256: int8[256,256]" in ran.out


def test_a_node_that_is_rejected_within_every_limit_fails(check, write):
    write("picky.py", "def decide(case):\n    return case.nodes[0].op != 'transpose', 'too many output elements'")
    ran = check(ON_AN_NPU, "--target", f"picky.py,limits={EXAMPLES / 'npu_limits.toml'}", "--dim", "n=2")
    assert (ran.status, results(ran)["turn"], "wrong-decision" in ran.out) == (1, "fails", True), ran


def test_a_node_that_the_targets_dialect_forbids_is_not_passed_for_being_refused(check):
    graph = "(float[3] x) => (float[1] y) <int64[1] i = {-1}> { [last] y = GatherElements(x, i) }"
    ran = check(graph, "--target", "onnxruntime,dialect=torch")
    assert (ran.status, results(ran), "in the torch dialect" in ran.out) == (2, {"last": "not checked"}, True), ran


def test_bad_input_leaves_no_folder_behind(check):
    ran = check(WRAPPED, "--target", "onnxruntime", "--dim", "bach=1")
    assert (ran.status, ran.out, "'batch'" in ran.err, ran.folder.exists()) == (2, "", True, False), ran
