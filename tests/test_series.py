"""One model called at many sizes: its cases, what they share in a worker, and how they are counted."""

from contextlib import closing
from dataclasses import replace
from itertools import groupby

import pytest

from opconform import Scope
from opconform.cases.focus import Focus
from opconform.cases.model import Extents
from opconform.cases.scope import Chunk
from opconform.cases.traits import structure
from opconform.harness.judging.batches import with_series
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.harness.search import Search
from opconform.oracles.evaluate import expect
from opconform.strategies.stream import Stream

SCOPE = Scope(sequences=True, invalid=False)
BACKEND = """
from onnx.reference import ReferenceEvaluator

class Prepared:
    def __init__(self, model):
        open("{log}", "a").write(".")
        {on_preparing}
        self.names, self.shapes = [each.name for each in model.graph.input], set()
        self.evaluator = ReferenceEvaluator(model)

    def run(self, inputs):
        self.shapes.add(inputs[0].shape)
        outputs = self.evaluator.run(None, dict(zip(self.names, inputs)))
        return [each[None] for each in outputs] if {wrong} else outputs

def prepare(model):
    return Prepared(model)
"""


def stream_of(op, **more):
    return Stream(op, 1, SCOPE, picks=120, dear=frozenset(["sequence"]), series_after=20, **more)


def series_in(cases):
    rows = (list(row) for _, row in groupby(cases, key=lambda case: id(case.calls()[0])))
    return [row for row in rows if len(row) > 1]


@pytest.mark.parametrize("op", ["transpose", "select_v2", "concat", "gather", "pad", "graph"])
def test_a_series_has_distinct_valid_sizes_within_one_of_its_first_call(op):
    rows = series_in(stream_of(op).chunk(1))
    assert rows
    for row in rows:
        (first,) = row[0].earlier_calls
        assert first.presentation.extents is Extents.DYNAMIC
        assert len({structure(case) for case in row}) == len(row)
        for case in row:
            assert (case.nodes, expect(case).rule) == (first.nodes, None)
            for name, tensor in first.inputs.items():
                pairs = zip(tensor.shape, case.inputs[name].shape, strict=True)
                assert all(now <= was + 1 if was > 1 and not tensor.constant else now == was for was, now in pairs)


def test_series_reach_extents_of_0_and_1_that_their_first_call_lacks():
    cases = [case for row in series_in(stream_of("transpose").chunk(1)) for case in row]
    pairs = (zip(case.earlier_calls[0].inputs["x"].shape, case.inputs["x"].shape, strict=True) for case in cases)
    assert {now for pair in pairs for was, now in pair if was > 1} >= {0, 1}


def test_a_short_run_has_the_first_cases_of_a_longer_one():
    whole = list(map(repr, stream_of("tile").chunk(1)))
    assert list(map(repr, stream_of("tile").chunk(1, 33))) == whole[:33]


def test_a_focus_leaves_series_out_since_other_sizes_may_leave_it():
    assert not series_in(stream_of("transpose", focus=Focus(traits=("unit-extent",))).chunk(1))


@pytest.fixture
def backend(write, tmp_path):
    """Gives the triage of a test double, two series as trials, and a function that counts the models prepared."""
    log = tmp_path / "prepared"
    with closing(TargetPool([], lambda event: None)) as pool:

        def start(wrong="False", on_preparing=""):
            triage = pool.triage(
                parse_spec(str(write("b.py", BACKEND.format(log=log, wrong=wrong, on_preparing=on_preparing))))
            )
            stream = replace(stream_of("transpose"), scope=replace(SCOPE, dtypes=triage.tester.scope.dtypes[:1]))
            rows = [[triage.tester.prepare(case) for case in row[:8]] for row in series_in(stream.chunk(1))[:2]]
            log.write_text("")
            return triage, rows, lambda: len(log.read_text())

        yield start


@pytest.mark.parametrize(("mark", "models"), [(with_series, 2), (list, 16)])
def test_a_series_has_one_model_and_other_sequences_one_each(backend, mark, models):
    triage, (first, second), prepared = backend()
    ran = list(triage.tester.run(mark([*first, *second])))
    assert ({trial.verdict.status.value for trial in ran}, prepared()) == ({"passed"}, models)


def test_a_model_that_is_refused_is_tried_once_and_gives_one_finding(backend):
    triage, (trials, _), prepared = backend(
        on_preparing="assert all(d.dim_value for i in model.graph.input for d in i.type.tensor_type.shape.dim), 'open'"
    )
    ran = list(triage.tester.run(with_series(trials)))
    assert ({trial.verdict.status.value for trial in ran}, prepared()) == ({"failed"}, 2)  # One is the plain case.
    triage.take(ran[:1], "transpose")
    before = prepared()
    assert len({bug for bugs in triage.take(ran, "transpose") for bug in bugs}) == 1
    assert prepared() - before <= 2


def test_a_failure_that_needs_the_rest_of_its_series_keeps_those_calls(backend):
    triage, (trials, _), _ = backend(wrong="len(self.shapes) > 3")
    failed = [trial for trial in triage.tester.run(with_series(trials)) if trial.verdict.failures]
    assert len(failed) == len(trials) - 3
    ((bug,),) = triage.take(failed[-1:], "transpose")
    assert (bug.finding.intermittent, len(bug.trial.case.earlier_calls)) == (False, 3)


def test_two_bugs_with_one_vague_symptom_in_a_series_are_both_found(backend):
    triage, (trials, _), _ = backend(wrong="0 in inputs[0].shape or inputs[0].shape[0] == 17")
    first = trials[0].case.earlier_calls[0]
    x = first.inputs["x"]
    calls = (first.with_input("x", replace(x, shape=(extent, *x.shape[1:]))) for extent in (0, 17))
    series = with_series([triage.tester.prepare(replace(call, earlier_calls=(first,))) for call in calls])
    (empty,), (long,) = triage.take(list(triage.tester.run(series)), "transpose")
    assert empty is not long


def test_a_series_is_one_sample_of_coverage(backend):
    triage, (first, second), _ = backend()
    events, unsupported = [], second[0].case.earlier_calls[0]
    triage.emit, prepare = events.append, triage.tester.prepare
    triage.tester.prepare = lambda case: (
        prepare(case).skip("no") if case.earlier_calls[0] is unsupported else prepare(case)
    )
    Search(triage, "transpose").run([Chunk([trial.case for trial in (*first, *second)])])
    (cell,) = events[-1].cells
    assert (cell.cases, cell.compared, cell.resized, cell.unsupported) == (8, 8, 7, 8)
    assert (cell.generated["any"], cell.taken["any"], cell.traits["sequence"]) == (2, 1, 1)
