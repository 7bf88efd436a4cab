"""Neither a known failure nor a message that says little may hide another bug."""

from contextlib import closing

import pytest

from opconform import read_case
from opconform.cases.dtypes import DType
from opconform.cases.model import Case, Node, Tensor
from opconform.harness.execution.logs import last_words
from opconform.harness.findings.marks import Marks
from opconform.harness.findings.neighbours import retyped
from opconform.harness.judging.messages import gist
from opconform.harness.known.entries import read_known
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.oracles.evaluate import expect
from tests.kernels import SEARCH, buggy, case, tensor

ENTRY = """
[[failure]]
name = "backward"
target = "k.py"
kind = "wrong-shape"
reason = "Backward slices gain an axis."
fixture = "backward.json"
when = { op = "s*", traits = ["negative-step"] }
"""
BACKWARD = "x, starts, ends, axes, steps = args\nif min(steps, default=1) < 0: out = out[None]\n"


def test_a_failure_that_outlives_the_entrys_cause_is_another_bug(write):
    write("backward.json", case("slice", {"x": tensor([2])}, starts=[1], ends=[0], axes=[0], steps=[-1]))
    both = case("slice", {"x": tensor([3, 3], "int16")}, starts=[2, 2], ends=[0, 0], axes=[0, 1], steps=[-1, -1])

    def statuses(bugs):
        with closing(TargetPool(read_known(write("known.toml", ENTRY)), lambda event: None)) as pool:
            triage = pool.triage(parse_spec(str(write("k.py", buggy("slice", bugs)))))
            trial = triage.tester.check(read_case(write("both.json", both)))
            return [(bug.finding.status, bug.finding.cause) for bug in triage.take([trial], "slice")[0]]

    assert statuses(BACKWARD) == [("known", None)]
    assert set(statuses(BACKWARD + "elif x.dtype == 'int16': out = out[None]")) == {
        ("known", None),
        ("new", Marks(dtypes=frozenset({"int16"}))),
    }


def test_two_bugs_behind_one_bare_status_are_two_findings(opconform, write):
    bugs = "if not out.size or out.dtype == 'int8': raise RuntimeError('kernel failed with status 5')"
    ran = opconform("run", "--target", write("k.py", buggy("tile", bugs)), "--op", "tile", *SEARCH)
    assert sorted(each["cause"] for each in ran.findings) == [["dtype:int8"], ["zero-extent"]], ran
    assert (len({each["id"] for each in ran.findings}), ran.out.count("\nNEW ")) == (2, 2)


def test_graphs_that_only_share_an_op_are_not_merged(opconform, write):
    module = """
    from opconform import expected_outputs
    BAD = {("transpose", "transpose"), ("transpose", "reshape"), ("reshape", "transpose")}
    def run(case):
        makers = {node.output: node.op for node in case.nodes}
        if any((makers.get(name), node.op) in BAD for node in case.nodes for name in node.inputs):
            raise RuntimeError("kernel failed with status 5")
        return expected_outputs(case)
    """
    ran = opconform("run", "--target", write("k.py", module), "--op", "graph", *SEARCH, "--examples", 500)
    assert sorted(each["ops"] for each in ran.findings if not each["same_as"]) == [
        ["reshape", "transpose"],
        ["transpose"],
        ["transpose", "reshape"],
    ], ran


@pytest.mark.parametrize(
    ("tonight", "tomorrow"),
    [
        ("[Sat Dec 26 11:59:01 PM CET 2026]", "[Monday, 4 January 2027 01:02:03 AM CEST]"),
        ("job abcdefab-1234-face-beef-0123456789ab", "job 12345678-dead-4abc-cafe-abcdefabcdef"),
        ("\nINFO: cache is warm\n", "\n2026-12-27 INFO loading kernels from scratch\nI1227 01:02:03 started\n"),
        ("tmpabcd_efg", "tmpzyxwvuts"),
    ],
)
@pytest.mark.parametrize("form", ["ValueError: {} bad stride", "ValueError: bad stride {}"])
def test_what_changes_each_night_is_no_part_of_a_symptom(tonight, tomorrow, form):
    assert gist(form.format(tonight)) == gist(form.format(tomorrow))
    assert gist(form.format(tonight)) != gist(form.format(tonight).replace("stride", "shape"))


@pytest.mark.parametrize(
    "panic",
    [
        "thread 'main' panicked at src/lib.rs:3:5:\nstride is zero\n",
        "thread '<unnamed>' (77) panicked at src/lib.rs:3:5:\nstride is zero\n  left: 0\n",
        "thread 'main' panicked at 'stride is zero', src/lib.rs:3:5\n",
    ],
)
def test_a_rust_panic_keeps_its_first_line(panic):
    rest = "note: run with `RUST_BACKTRACE=1`\nfatal runtime error: failed to initiate panic\nFatal Python error"
    assert last_words(panic + rest) == "panicked: stride is zero"


def test_an_error_in_the_reducer_keeps_the_unshrunk_finding(opconform, write, tmp_path):
    breaks_reducer = """
    import opconform.harness.findings.shrinking.reducer as reducer
    reducer._size = None
    """
    write("site/sitecustomize.py", "import sys\nif 'run' in sys.orig_argv: import breaks")
    write("site/breaks.py", breaks_reducer)
    module = write("k.py", buggy("tile", "if out.ndim == 3: out = out[None]"))
    ran = opconform("run", "--target", module, "--op", "tile", *SEARCH, env={"PYTHONPATH": str(tmp_path / "site")})
    assert (ran.status, [each["cause"] for each in ran.findings], ran.cell("tile")["cases"]) == (1, [None], 250), ran
    assert "left unshrunk" in ran.err


def test_a_target_that_takes_the_plain_case_cannot_decline_a_boundary(write, tmp_path, opconform):
    plugin = """
    from opconform import Adapter, Runner, Scope, expected_outputs
    from opconform.targets.runner import DeclinedError
    class Picky(Adapter):
        name, runner, scope = "picky", "picky:PickyRunner", Scope(invalid=False)
    class PickyRunner(Runner):
        def run(self, case):
            (out,) = expected_outputs(case)
            if out.dtype == "int8" or not out.size:
                raise DeclinedError("it lacks a kernel", "no kernel for this input")
            return [out]
    """
    write("site/picky.py", plugin)
    write("site/picky-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: picky\nVersion: 1")
    write("site/picky-1.dist-info/entry_points.txt", "[opconform.targets]\npicky = picky:Picky")
    tiles = {"plain": ([2], "int8"), "empty": ([0], "float32"), "both": ([0], "int8")}
    files = [write(f"{name}.json", case("tile", {"x": tensor(*each)}, repeats=[2])) for name, each in tiles.items()]
    ran = opconform("replay", *files, "--target", "picky", env={"PYTHONPATH": str(tmp_path / "site")})
    assert [row["result"] for row in ran.results["replays"]] == ["unsupported", "refused", "unsupported"], ran


def test_a_hang_that_starts_as_the_budget_ends_is_confirmed(opconform, write):
    module = write("k.py", buggy("tile", "if out.ndim >= 2: time.sleep(999)"))
    times = ("--budget", "3s", "--timeout", 3)  # Room for a slow start; the hang still shows after the budget.
    ran = opconform("run", "--target", module, "--op", "tile", "--no-regressions", *times)
    assert (ran.status, [each["kind"] for each in ran.findings]) == (1, ["hang"]), ran


def test_many_entries_do_not_each_rewrite_the_results(write, tmp_path, monkeypatch):
    from opconform.harness.findings.finding import Finding, Known
    from opconform.harness.results import recorder
    from opconform.harness.results.events import Event, Sighting
    from opconform.harness.results.record import Results, TargetInfo

    header = Results(seed=1, targets=(TargetInfo("k.py", "k.py"),), cells=(), findings=())
    keeper, saves = recorder.Recorder(tmp_path, header), []
    monkeypatch.setattr(keeper, "save", lambda: saves.append(1))
    monkeypatch.setattr(recorder.time, "monotonic", lambda: 0)
    for name in map(str, range(200)):
        finding = Finding(name, "k.py", ("tile",), "crash", "known", "", "", known=Known(name, ""))
        keeper.take(Event(sightings=(Sighting(name, finding, name),)))
    assert (saves, len(keeper.snapshot().findings)) == ([], 200)


def test_the_last_call_of_an_absorbed_sequence_is_checked_too(write):
    backward = case("slice", {"x": tensor([3], "int16")}, starts=[2], ends=[0], axes=[0], steps=[-1])
    earlier = {key: value for key, value in backward.items() if key != "format"}
    write("backward.json", backward)

    def statuses(bugs):
        with closing(TargetPool(read_known(write("known.toml", ENTRY)), lambda event: None)) as pool:
            triage = pool.triage(parse_spec(str(write("k.py", buggy("slice", bugs)))))
            trial = triage.tester.check(read_case(write("twice.json", backward | {"earlier_calls": [earlier]})))
            return {bug.finding.status for bug in triage.take([trial], "slice")[0]}

    assert statuses(BACKWARD) == {"known"}
    assert statuses(BACKWARD + "elif x.dtype == 'int16': out = out[None]") == {"known", "new"}


def test_another_dtype_reaches_only_the_values_of_nodes_that_read_it():
    padding = {"before": (1,), "after": (0,), "mode": "constant", "value": 5}
    nodes = (
        Node("pad", ("x",), padding, "padded"),
        Node("shape", ("padded",), {}, "extents"),
        Node("pad", ("extents",), padding, "out"),
    )
    graph = Case({"x": Tensor(DType.FLOAT32, (2,))}, nodes, ("out",))
    first, _, last = retyped(graph, expect(graph), DType.COMPLEX64).nodes
    assert (type(first.args["value"]), last.args["value"]) == (complex, 5)
