"""Falls in coverage, against the noise of seeds and case counts."""

from functools import cache, reduce
from itertools import permutations

import pytest

from opconform.cases.scope import Scope
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Status, Verdict
from opconform.harness.results.counting import added, count_cell
from opconform.harness.results.coverage import with_falls
from opconform.harness.results.record import BaselineCoverage, Cell, Results, TargetInfo
from opconform.oracles.evaluate import expect
from opconform.strategies.stream import Stream

TAKES = {
    "rank 2": lambda facts: facts.rank == 2,
    "tiny": lambda facts: all(each.size <= 4 for each in facts.tensors),
    "not tiny": lambda facts: any(each.size > 4 for each in facts.tensors),
    "not empty": lambda facts: all(each.size for each in facts.tensors),
    "narrow": lambda facts: facts.data.dtype.itemsize < 4,
}


@cache
def chunk(op, seed, number):
    return [(case, expect(case, Scope().dialect, values=False)) for case in Stream(op, seed, Scope()).chunk(number)]


def cell(op, seed, examples, takes):
    def trial(case, expectation):
        taken = expectation.rule or takes(expectation.facts[0])
        return Trial(case, expectation, verdict=Verdict(Status.PASSED if taken else Status.UNSUPPORTED))

    chunks = (chunk(op, seed, start // 250)[: examples - start] for start in range(0, examples, 250))
    return reduce(added, (count_cell("k", op, [trial(*each) for each in cases]) for cases in chunks))


def lost(before, now):
    coverage = (BaselineCoverage("k", "k", tuple(before)),)
    results = Results(
        seed=0, targets=(TargetInfo("k", "k"),), cells=tuple(now), findings=(), baseline_coverage=coverage
    )
    return with_falls(results).lost


@pytest.mark.parametrize("takes", TAKES.values(), ids=TAKES)
def test_another_seed_or_count_is_no_fall(takes):
    runs = [
        [cell(op, seed, count, takes) for op in ("select", "pad")] for seed, count in enumerate((20, 250, 250, 1000))
    ]
    assert [fall for before, now in permutations(runs, 2) for fall in lost(before, now)] == []


@pytest.mark.parametrize("takes", TAKES.values(), ids=TAKES)
@pytest.mark.parametrize("counts", [(250, 250), (1000, 250), (250, 1000)])
def test_a_target_that_takes_less_has_fallen(takes, counts):
    before, now = cell("select", 3, counts[0], lambda facts: True), cell("select", 1, counts[1], takes)
    assert [fall.subject for fall in lost([before], [now])] == ["select"]


def test_few_cases_show_a_fall_if_they_are_the_same_cases():
    before = cell("select", 1, 60, lambda facts: True)
    (fall,) = lost([before], [cell("select", 1, 60, lambda facts: facts.data.dtype != "int8")])
    assert "dtype int8" in fall.text


def test_a_dtype_that_is_rare_in_each_op_shows_in_all():
    def cells(taken):
        counts = {"generated": {"any": 99, "dtype int8": 5}, "taken": {"any": 94 + taken, "dtype int8": taken}}
        return [Cell("k", op, cases=94 + taken, unsupported=5 - taken, digest=str(taken), **counts) for op in "abcd"]

    (fall,) = lost(cells(5), cells(0))
    assert (fall.subject, "0 of 20 valid cases of dtype int8" in fall.text) == ("all ops", True)


def test_a_dtype_that_is_no_longer_claimed_has_fallen():
    before, now = (Cell("k", "pad", cases=9, dtypes=dtypes) for dtypes in (("bool", "int8"), ("bool",)))
    assert ([fall.text for fall in lost([before], [now])], lost([now], [before])) == (["it no longer claims int8"], ())
