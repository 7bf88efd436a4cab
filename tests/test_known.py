from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from opconform.cases.errors import InputError
from opconform.cases.files import read_case
from opconform.harness.execution.worker import Reply
from opconform.harness.judging.trial import Trial
from opconform.harness.known.entries import When, read_known
from opconform.harness.known.matching import Matcher
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.oracles.evaluate import expect
from opconform.targets.outcomes import OurError
from tests.kernels import CORRECT, SEARCH, WRONG_AT_RANK_5, buggy, case, tensor, transpose

ENTRY = """
[[failure]]
name = "flips"
target = "k.py"
kind = "wrong-value"
difference = "elements"
reason = "It flips high ranks."
fixture = "flips.json"
when = { op = "transpose", traits = ["rank-5+"] }
"""


@pytest.fixture
def run(opconform, write):
    def call(module, *more, entry=ENTRY, op="transpose"):
        write("flips.json", transpose([1, 1, 1, 1, 2]))
        known = write("known.toml", entry)
        return opconform(
            "run",
            "--target",
            write("k.py", module),
            "--op",
            op,
            "--seed",
            1,
            "--examples",
            250,
            "--known",
            known,
            *more,
        )

    return call


def test_a_known_failure_is_shown_and_not_shrunk(run, tmp_path):
    ran = run(
        WRONG_AT_RANK_5
        + "\n_flips = transpose\ndef transpose(*args):\n    open('calls', 'a').write('.')\n    return _flips(*args)"
    )
    (finding,) = ran.findings
    assert (ran.status, finding["status"]) == (0, "known"), ran
    assert finding["count"] > 20
    assert "flips (silent-wrong-result, wrong-value" in ran.out
    # The cases, their earlier calls, and a few with the cause taken out.
    assert len((tmp_path / "calls").read_text()) < 350
    assert [each["id"] for each in run(WRONG_AT_RANK_5, "--no-known").new] == [finding["id"]]


def test_it_hides_no_second_bug_inside_or_outside_its_condition(run):
    bugs = """
    if out.ndim == 7: raise ValueError("seven")
    if (out.ndim >= 5 or out.ndim == 3) and out.size > 1: out = np.flip(out)
    """
    ran = run(buggy("transpose", bugs))
    assert sorted((each["status"], each["kind"]) for each in ran.findings) == [
        ("known", "wrong-value"),
        ("new", "refused"),
        ("new", "wrong-value"),
    ]
    assert len({each["id"] for each in ran.findings}) == 3


def test_a_stale_entry_absorbs_nothing_unless_it_is_intermittent(run):
    moved = buggy("transpose", "if out.ndim >= 6 and out.size > 1: out = np.flip(out)")
    ran = run(moved)
    assert (ran.status, [each["subject"] for each in ran.results["stale"]]) == (1, ["flips"])
    assert "Stale known failure flips" in ran.out
    ran = run(moved, entry=ENTRY + "intermittent = true")
    assert (ran.status, ran.results["stale"]) == (0, [])


def test_an_entry_holds_only_for_its_versions(run):
    module = WRONG_AT_RANK_5 + "\n__version__ = '2.1'"
    assert [run(module, entry=f"{ENTRY}versions = '{versions}'").status for versions in ("<3", "<2")] == [0, 1]


def test_for_a_module_without_a_version_the_fixture_decides(run):
    assert run(WRONG_AT_RANK_5, entry=f"{ENTRY}versions = '<0.1'").status == 0


def test_a_graph_that_fails_through_a_known_op_is_that_bug(run):
    ran = run(WRONG_AT_RANK_5, "--examples", 750, op="graph")
    assert [(each["status"], each["ops"]) for each in ran.findings] == [("known", ["transpose"])], ran
    assert ran.cell("graph")["failed"] > 0


def test_promote_records_a_narrow_entry_and_keeps_comments(opconform, write, tmp_path):
    write("k.py", WRONG_AT_RANK_5)
    write("pyproject.toml", "[tool.opconform]\ntargets = ['k.py']\nregressions = 'kept'\nknown = 'known.toml'")
    known = tmp_path / "known.toml"
    known.write_bytes(b"# Ours.\r\nformat = 1  # Stays.\r\n")
    found = opconform("run", "--op", "transpose", *SEARCH, "--out", "first")
    for _ in range(2):
        assert opconform("promote", found.path(found.new[0]), "--known", known, "--reason", 'It "flips".\n').status == 0
    assert [path.name for path in (tmp_path / "kept").iterdir()] == ["k-transpose-wrong-value-rank-5.json"]
    assert known.read_bytes().startswith(b"# Ours.\r\nformat = 1  # Stays.\r\n")
    ((when,),) = (each.entry.when for each in read_known(known))
    assert (when.op, when.traits, when.rank.min) == (("transpose",), ("rank-5+",), 5)
    assert opconform("run", "--op", "transpose", "--examples", 250).status == 0
    only_the_fixture = ("run", "--op", "transpose", "--examples", 1, "--no-known")
    assert opconform(*only_the_fixture).status == 1
    write("k.py", CORRECT)
    assert opconform(*only_the_fixture).status == 0


def test_a_fixture_that_its_own_target_cannot_run_fails(opconform, write):
    write("regressions/own.json", {**transpose([2]), "target": {"name": "k.py"}})
    write("regressions/other.json", {**transpose([3]), "target": {"name": "torch"}})
    ran = opconform("run", "--target", write("k.py", CORRECT + "\ndel transpose"), "--examples", 5)
    results = {row["file"]: row["result"] for row in ran.results["replays"]}
    assert (ran.status, results["regressions/own.json"], results["regressions/other.json"]) == (
        1,
        "cannot run",
        "unsupported",
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rank-5+", "rank5+", r"traits\[0\]: unknown trait 'rank5\+': did you mean rank-5\+"),
        ('difference = "elements"', "", "needs a difference"),
        ('op = "transpose", ', "", "op: Field required"),
        ("reason", "reasons", "did you mean reason"),
        ("flips.json", "gone.json", "gone.json: No such file"),
        ("[[failure]]", "format = 2\n[[failure]]", "newer"),
        ("[[failure]]", "[[failure]", "not valid TOML"),
        ("when =", 'message = "("\nwhen =', "not a regular expression"),
        ("when =", 'versions = "1.2"\nwhen =', "versions"),
    ],
)
def test_a_bad_entry_is_refused_with_its_cause(write, old, new, message):
    write("flips.json", case("shape", {"x": tensor([1])}))
    with pytest.raises(InputError, match=f"known.toml: .*{message}"):
        read_known(write("known.toml", ENTRY.replace(old, new)))


@pytest.mark.parametrize(
    ("form", "covered"),
    [("transpose.method", True), ("*.METHOD", True), ("transpose.*", True), ("*.out", False), ("slice.*", False)],
)
def test_a_form_in_a_condition_may_hold_wildcards(write, form, covered):
    shown = read_case(write("flips.json", transpose([1, 2]) | {"presentation": {"forms": ["transpose.method"]}}))
    (known,) = read_known(write("known.toml", ENTRY.replace('traits = ["rank-5+"]', f'form = "{form}"')))
    assert known.entry.covers(shown, expect(shown)) is covered


@pytest.mark.parametrize(
    ("fed", "constant", "covered"), [("none", True, True), ("none", False, False), ("repeats", True, False)]
)
def test_a_parameter_in_a_constant_is_not_fed(write, fed, constant, covered):
    repeats = {"dtype": "int64", "shape": [1], "values": [2], "constant": constant}
    tiled = case("tile", {"x": tensor([1])}, repeats="repeats")
    shown = read_case(write("flips.json", tiled | {"inputs": tiled["inputs"] | {"repeats": repeats}}))
    entry = ENTRY.replace('traits = ["rank-5+"]', f'fed = "{fed}"').replace('op = "transpose"', 'op = "tile"')
    (known,) = read_known(write("known.toml", entry))
    assert known.entry.covers(shown, expect(shown)) is covered


REWRITES = """
import numpy as np

def run(case):
    ops = [node.op for node in case.nodes]
    if ops == ["transpose", "transpose"]:
        return [np.ones((1, 1), "float32")]
    if ops[:2] == ["transpose", "transpose"] or ops == OTHER_BUG:
        raise ValueError("no such shape")
    return [np.ones(1, "float32")]
"""
PAIR = """
[[failure]]
name = "pair"
target = "k.py"
kind = "wrong-shape"
reason = "Two transposes gain an axis."
fixture = "pair.json"
when = { op = "transpose", feeds = { op = "transpose" } }
"""


@pytest.mark.parametrize(("other_bug", "status"), [(None, 0), (["tile", "tile"], 1)])
def test_a_later_nodes_refusal_of_a_known_wrong_result_is_that_bug(opconform, write, other_bug, status):
    def chain(*ops):
        args = {"transpose": {"perm": [0]}, "tile": {"repeats": [1]}}
        nodes = [
            {"op": op, "inputs": [f"t{at}"], "args": args[op], "output": f"t{at + 1}"} for at, op in enumerate(ops)
        ]
        return {"format": 1, "inputs": {"t0": tensor([1])}, "nodes": nodes, "outputs": [f"t{len(ops)}"]}

    write("pair.json", chain("transpose", "transpose"))
    longer = write("longer.json", chain("transpose", "transpose", "tile", "tile"))
    module = write("k.py", f"OTHER_BUG = {other_bug}{REWRITES}")
    ran = opconform("replay", longer, "--target", module, "--known", write("known.toml", PAIR))
    assert (ran.status, ran.results["replays"][0]["known"]) == (status, "" if status else "pair"), ran


def test_a_known_crash_on_invalid_input_is_that_bug_before_another_node(opconform, write):
    select = {"op": "select", "inputs": ["x"], "args": {"dim": 0, "index": 5}, "output": "t"}
    alone = {"format": 1, "inputs": {"x": tensor([2, 1])}, "nodes": [select], "outputs": ["t"]}
    tile = {"op": "tile", "inputs": ["t"], "args": {"repeats": [2]}, "output": "out"}
    write("flips.json", alone)
    entry = ENTRY.replace('"wrong-value"\ndifference = "elements"', '"crash"')
    entry = entry.replace('op = "transpose", traits = ["rank-5+"]', 'op = "select", traits = "invalid"')
    graph = write("graph.json", alone | {"nodes": [select, tile], "outputs": ["out"]})
    target = write("k.py", "import os\n\ndef run(case):\n    os.abort()\n")
    ran = opconform("replay", graph, "--target", target, "--known", write("known.toml", entry))
    assert (ran.status, ran.results["replays"][0]["known"]) == (0, "flips"), ran


def test_a_replay_that_shows_a_known_symptom_in_a_fresh_worker_is_that_bug(opconform, write):
    """As where stray memory is read."""
    bug = """
    if not os.path.exists("called"):
        open("called", "w").close()
        raise ValueError("at first")
    out = out + 1
    """
    case = write("flips.json", transpose([1, 1, 1, 1, 2]))
    ran = opconform(
        "replay", case, "--target", write("k.py", buggy("transpose", bug)), "--known", write("k.toml", ENTRY)
    )
    assert (ran.status, ran.results["replays"][0]["known"]) == (0, "flips"), ran


TILE_OF_OPEN_EXTENTS = """
import onnx
from onnx.reference import ReferenceEvaluator

def run_onnx(model, feeds):
    model = onnx.load_from_string(model)
    is_open = len(feeds) > 1 or not model.graph.input[0].type.tensor_type.shape.dim[0].HasField("dim_value")
    ops = [node.op_type for node in model.graph.node]
    results = ReferenceEvaluator(model).run(None, feeds)
    return [each + 1 for each in results] if "Tile" in ops and (is_open or "Transpose" in ops) else results
"""


@pytest.mark.parametrize(
    ("op", "args", "known"),
    [("reshape", {"shape": "s"}, "flips"), ("transpose", {"perm": [0]}, "")],
    ids=["opens-an-extent", "cannot-open-one"],
)
def test_a_known_bug_on_open_extents_is_that_bug_behind_a_node_that_opens_them(opconform, write, op, args, known):
    tile = {"op": "tile", "inputs": ["t"], "args": {"repeats": [2]}, "output": "out"}
    alone = {"format": 1, "inputs": {"t": tensor([2])}, "nodes": [tile], "outputs": ["out"]}
    write("flips.json", {**alone, "presentation": {"extents": "dynamic"}})
    entry = ENTRY.replace('op = "transpose", traits = ["rank-5+"]', 'op = "tile", traits = "symbolic"')
    inputs = {"x": tensor([2]), **({"s": {"dtype": "int64", "shape": [1], "values": [2]}} if known else {})}
    graph = {**alone, "inputs": inputs, "nodes": [{"op": op, "inputs": ["x"], "args": args, "output": "t"}, tile]}
    target = write("k.py", TILE_OF_OPEN_EXTENTS)
    ran = opconform("replay", write("graph.json", graph), "--target", target, "--known", write("known.toml", entry))
    assert (ran.status, ran.results["replays"][0]["known"]) == (0 if known else 1, known), ran


SQUEEZE_OF_TILE = """
from opconform.oracles.evaluate import expect

def run(case):
    if {node.op for node in case.nodes} >= {"tile", "squeeze"}:
        raise ValueError(MESSAGE if len(case.nodes) > 2 else "fused")
    return [expect(case).values[name] for name in case.outputs]
"""
FUSED = """
[[failure]]
name = "fused"
target = "k.py"
kind = "refused"
message = "fused|lost"
reason = "It cannot fuse the two."
fixture = "fused.json"
when = { op = "tile", feeds = { op = "squeeze" } }
"""


@pytest.mark.parametrize(
    ("perm", "message", "known"),
    [([0, 1, 2], "fused", "fused"), ([1, 0, 2], "fused", ""), ([0, 1, 2], "lost", "")],
    ids=["no-op", "moves-elements", "other-symptom"],
)
def test_a_known_bug_of_two_nodes_is_that_bug_across_a_no_op(opconform, write, perm, message, known):
    tile = {"op": "tile", "inputs": ["x"], "args": {"repeats": [1, 2, 1]}, "output": "t"}
    between = {"op": "transpose", "inputs": ["t"], "args": {"perm": perm}, "output": "u"}
    squeeze = {"op": "squeeze", "inputs": ["t"], "args": {"axes": [2]}, "output": "out"}
    pair = {"format": 1, "inputs": {"x": tensor([2, 1, 1])}, "nodes": [tile, squeeze], "outputs": ["out"]}
    write("fused.json", pair)
    graph = write("graph.json", pair | {"nodes": [tile, between, squeeze | {"inputs": ["u"]}]})
    target = write("k.py", f"MESSAGE = {message!r}{SQUEEZE_OF_TILE}")
    ran = opconform("replay", graph, "--target", target, "--known", write("known.toml", FUSED))
    assert (ran.status, ran.results["replays"][0]["known"]) == (0 if known else 1, known), ran


@pytest.mark.parametrize(("constant", "known"), [(True, "fused"), (False, "")])
def test_a_known_bug_on_a_constant_is_that_bug_on_what_folds_to_one(opconform, write, constant, known):
    maker = {"op": "transpose", "inputs": ["x"], "args": {"perm": [1, 0]}, "output": "t"}
    tile = {"op": "tile", "inputs": ["t"], "args": {"repeats": [1, 1]}, "output": "u"}
    squeeze = {"op": "squeeze", "inputs": ["u"], "args": {"axes": [1]}, "output": "out"}
    inputs = {"t": tensor([2, 1]) | {"constant": True}}
    pair = {"format": 1, "inputs": inputs, "nodes": [tile, squeeze], "outputs": ["out"]}
    write("fused.json", pair)
    inputs = {"x": tensor([1, 2]) | {"constant": constant}}
    graph = write("graph.json", pair | {"inputs": inputs, "nodes": [maker, tile, squeeze]})
    entry = write("known.toml", FUSED.replace('op = "tile",', 'op = "tile", traits = "constant",'))
    target = write("k.py", f"MESSAGE = 'fused'{SQUEEZE_OF_TILE}")
    ran = opconform("replay", graph, "--target", target, "--known", entry)
    assert (ran.status, ran.results["replays"][0]["known"]) == (0 if known else 1, known), ran


@pytest.mark.parametrize(
    ("link", "reads", "met"),
    [("feeds", "t1", ["t1"]), ("feeds", "t3", []), ("reaches", "t1", ["t1"]), ("reaches", "t3", ["t1"])]
    + [(link, "t0", []) for link in ("feeds", "reaches")],
)
def test_a_condition_follows_a_result_to_its_reader_or_through_other_nodes(write, link, reads, met):
    nodes = [
        {"op": "transpose", "inputs": ["t0"], "args": {"perm": [0]}, "output": "t1"},
        {"op": "tile", "inputs": ["t1"], "args": {"repeats": [1]}, "output": "t2"},
        {"op": "tile", "inputs": ["t2"], "args": {"repeats": [1]}, "output": "t3"},
        {"op": "shape", "inputs": [reads], "output": "t4"},
    ]
    document = {"format": 1, "inputs": {"t0": tensor([1])}, "nodes": nodes, "outputs": ["t3", "t4"]}
    graph = read_case(write("case.json", document))
    when = When.model_validate({"op": "transpose", link: {"op": "shape"}})
    assert [facts.node.output for facts in when.met_by(graph, expect(graph).facts)] == met
    assert when.needs_graph


@pytest.mark.parametrize(("earlier", "spoils"), [([1, 1, 1, 1, 2], True), ([1, 2], False)])
def test_an_earlier_call_that_may_damage_the_worker_makes_its_sequence_the_last(write, earlier, spoils):
    write("flips.json", transpose([1, 1, 1, 1, 2]))
    entry = ENTRY.replace('"wrong-value"', '"crash"') + "intermittent = true"
    known = read_known(write("known.toml", entry))
    first, last = (read_case(write(f"{at}.json", transpose(shape))) for at, shape in enumerate((earlier, [2])))
    tester = SimpleNamespace(
        versions={"k": "1"},
        target=SimpleNamespace(spec=parse_spec(str(write("k.py", CORRECT)))),
        adapter=SimpleNamespace(settings={}),
        expect=lambda call, most: Trial(call, expect(call)),
    )
    Matcher(tester, known)
    assert tester.may_spoil(tester.expect(replace(last, earlier_calls=(first,)), 0)) is spoils


@pytest.mark.parametrize(
    ("earlier", "is_usage", "status"),
    [([1, 1, 1, 1, 2], False, "inconclusive"), ([1, 1, 1, 1, 2], True, "error"), ([1, 2], False, "error")],
    ids=["after the damage", "a misused hook", "without the damage"],
)
def test_an_error_of_our_own_is_put_down_only_to_a_call_that_may_damage_the_worker(write, earlier, is_usage, status):
    write("flips.json", transpose([1, 1, 1, 1, 2]))
    known = read_known(write("known.toml", ENTRY.replace('"wrong-value"', '"crash"') + "intermittent = true"))
    first, last = (read_case(write(f"{at}.json", transpose(shape))) for at, shape in enumerate((earlier, [2])))
    with closing(TargetPool(known, lambda event: None)) as pool:
        tester = pool.triage(parse_spec(str(write("k.py", CORRECT)))).tester
        tester.worker.run = lambda groups, timeout: (Reply([OurError("lost", is_usage)]) for _ in groups)
        assert tester.check(replace(last, earlier_calls=(first,))).verdict.status.value == status
