"""Whether two failures are the same bug, asked of the one module that decides it."""

from dataclasses import replace
from itertools import permutations

import pytest

from opconform.cases.dtypes import DType
from opconform.cases.model import Tensor, single
from opconform.harness.findings.finding import Finding, Known
from opconform.harness.findings.identity import Bug, BugIndex, consolidate, labelled, symptom_id
from opconform.harness.findings.marks import Marks
from opconform.harness.judging.compare import Difference
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Failure, Kind
from opconform.oracles.evaluate import expect

WRONG = Failure(Kind.WRONG_VALUE, "elements", "elements are wrong", difference=Difference.ELEMENTS)
TELLING = Failure(Kind.REFUSED, "no buffer for an empty tensor", "no buffer for an empty tensor")
GENERIC = Failure(Kind.REFUSED, "kernel failed with status N", "kernel failed with status 5")


def sighting(cause=(), *, ops=("tile",), kind=Kind.WRONG_SHAPE, message="", **more):
    symptom = f"{ops[0] if len(ops) == 1 else 'graph'} {kind} {message}"
    marks = None if cause is None else Marks.parse(cause)
    return replace(Finding(symptom, "t", ops, kind, "new", message, "", symptom, marks), **more)


def shown(findings):
    return [each for each in consolidate(findings) if not each.same_as]


def trial(*shape):
    case = single("tile", {"x": Tensor(DType.FLOAT32, shape)}, repeats=(1,) * len(shape))
    return Trial(case, expect(case))


def test_one_symptom_is_one_bug_where_one_cause_holds_the_other():
    (bug,) = consolidate([sighting(["zero-extent", "dtype:int8"], count=2), sighting(["zero-extent"], fixture="plain")])
    assert (bug.fixture, bug.count) == ("plain", 3)


def test_one_symptom_with_two_causes_is_two_bugs_whose_ids_do_not_depend_on_order():
    seen = [sighting(["zero-extent"]), sighting(["rank-0"]), sighting(None)]
    (ids,) = {tuple((each.id, each.cause) for each in consolidate(order)) for order in permutations(seen)}
    assert len(dict(ids)) == 2


def test_targets_and_known_entries_are_never_joined():
    known = [sighting(status="known", known=Known(name, "")) for name in "aab"]
    assert [each.count for each in consolidate([sighting(), sighting(target="u"), *known])] == [1, 1, 2, 1]


def test_graphs_are_one_bug_only_if_they_need_the_same_ops_joined_in_the_same_way():
    def graph(first, second, kind):
        return sighting([f"op:{first}", f"op:{second}", f"feeds:{first}>{second}"], ops=(first, second), kind=kind)

    first = graph("pad", "tile", Kind.WRONG_SHAPE)
    assert len(shown([first, graph("pad", "tile", Kind.WRONG_VALUE)])) == 1
    assert len(shown([first, graph("tile", "pad", Kind.WRONG_SHAPE)])) == 2


@pytest.mark.parametrize(
    ("message", "cause", "bugs"),
    [
        ("cannot allocate buffer for shape [0, 7]", "zero-extent", 1),
        ("strides do not divide", "zero-extent", 2),
        ("cannot allocate buffer for shape [0]", "rank-0", 2),
    ],
)
def test_two_ops_share_a_bug_if_they_say_the_same_on_the_same_boundary(message, cause, bugs):
    first = sighting(["zero-extent"], kind=Kind.REFUSED, message="cannot allocate buffer for shape [3, 0]")
    both = [first, sighting([cause], ops=("pad",), kind=Kind.REFUSED, message=message)]
    assert (len(consolidate(both)), len(shown(both))) == (2, bugs)


@pytest.mark.parametrize(
    ("count", "cause", "kind", "bugs"),
    [
        (3, "zero-extent", Kind.WRONG_SHAPE, 1),
        (2, "zero-extent", Kind.WRONG_SHAPE, 2),
        (3, "rank-5+", Kind.WRONG_SHAPE, 3),
        (3, "zero-extent", Kind.MISSING_ERROR, 3),
    ],
)
def test_without_a_message_it_takes_three_ops_on_a_sharp_boundary(count, cause, kind, bugs):
    assert len(shown([sighting([cause], ops=(op,), kind=kind) for op in ("tile", "pad", "slice")[:count]])) == bugs


@pytest.mark.parametrize(("failure", "by_symptom_alone"), [(TELLING, True), (GENERIC, False), (WRONG, False)])
def test_a_worker_looks_again_at_a_symptom_that_fits_many_bugs(failure, by_symptom_alone):
    index, empty = BugIndex("t"), trial(0)
    assert index.find(empty, failure) is None
    bug = Bug("token", sighting(["zero-extent"], symptom=symptom_id("t", empty.case, failure)), empty)
    index.add(bug)
    assert index.find(trial(2, 0, 3), failure) is bug
    assert index.find(trial(2, 3), failure) is (bug if by_symptom_alone else None)


def test_against_a_baseline_an_old_symptom_with_another_cause_is_new():
    tonight = labelled([sighting(["zero-extent"]), sighting(["rank-0"])], [sighting(["zero-extent"])])
    assert [each.change for each in tonight] == ["still failing", "new tonight"]
