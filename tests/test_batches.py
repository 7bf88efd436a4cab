"""Which cases share a batch, what a slow target's chunks hold, and shrinking that workers share."""

from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from opconform import Adapter, Scope
from opconform.cases.scope import Chunk
from opconform.harness.judging.batches import Batches
from opconform.harness.judging.trial import Trial
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.harness.search import _joined
from opconform.oracles.evaluate import expect
from opconform.oracles.plain import plain_case
from opconform.strategies.stream import Stream
from opconform.targets.outcomes import Crashed, Outputs, Refused, Unsupported
from tests.kernels import buggy


def trials(count):
    case = plain_case("tile")
    return [Trial(case, expect(case), payloads=[case]) for _ in range(count)]


@pytest.fixture
def batches():
    adapter = Adapter({})
    adapter.batch = 10
    return Batches(adapter)


def test_batches_are_even(batches):
    assert [len(each) for groups in batches.rounds(trials(21)) for each in groups] == [7, 7, 7]


@pytest.mark.parametrize(
    ("outcome", "shares"),
    [(Outputs(()), True), (Refused("no", early=True), True), (Refused("no"), False), (Crashed("died"), False)],
)
def test_a_few_suspects_run_alone_and_the_rest_share_if_those_were_harmless(batches, outcome, shares):
    batches.suspicions = lambda trial: ["a bug"]
    rounds = batches.rounds(trials(14))
    scouts = next(rounds)
    assert len(scouts) == 8
    for at, (trial,) in enumerate(scouts):
        batches.learn(replace(trial, outcome=Outputs(()) if at else outcome))
    assert list(map(len, next(rounds))) == ([3, 3] if shares else [1] * 6)


@pytest.mark.parametrize(("breaks", "sizes"), [(0, [10, 10]), (20, [4] * 5), (50, [1] * 20)])
def test_the_more_often_a_bug_has_broken_a_batch_the_smaller_are_those_of_its_suspects(batches, breaks, sizes):
    batches.suspicions = lambda trial: ["a bug"]
    for at, trial in enumerate(trials(200)):
        batches.learn(replace(trial, suspicions=("a bug",), outcome=Crashed("died") if at < breaks else Outputs(())))
    assert [len(each) for groups in batches.rounds(trials(20)) for each in groups] == sizes


def test_a_break_is_put_down_to_the_worst_of_its_suspicions(batches):
    (trial,) = trials(1)
    for _ in range(40):
        batches.learn(replace(trial, suspicions=("mild",), outcome=Outputs(())))
        batches.learn(replace(trial, suspicions=("mild", "grave"), outcome=Crashed("died")))
    for suspicion, sizes in (("mild", [6]), ("grave", [1] * 6)):
        batches.suspicions = lambda trial, suspicion=suspicion: [suspicion]
        assert [len(each) for groups in batches.rounds(trials(6)) for each in groups] == sizes


def test_a_case_that_is_only_screened_shares_no_batch(batches):
    screened = [replace(trial, screen_only=True) for trial in trials(3)]
    assert [len(each) for groups in batches.rounds(screened) for each in groups] == [1, 1, 1]


@pytest.mark.parametrize(("ran", "sizes"), [(0, [1] * 5), (30, [5])])
def test_a_kernel_that_is_seldom_declined_still_shares(batches, ran, sizes):
    for trial in trials(ran):
        batches.learn(replace(trial, outcome=Outputs(())))
    batches.learn(replace(trials(1)[0], outcome=Unsupported("no kernel", said="no kernel")))
    assert [len(each) for groups in batches.rounds(trials(5)) for each in groups] == sizes


def test_dear_cases_are_rationed_and_spread_over_chunks_by_the_seed():
    def sequences(seed, dear):
        stream = Stream("tile", seed, Scope(sequences=True), picks=20, dear=frozenset(dear))
        return [sum(bool(case.earlier_calls) for case in stream.chunk(number)) for number in range(1, 7)]

    rationed = [sequences(seed, ["sequence"]) for seed in (1, 2, 3)]
    assert all(sorted(each) == [0, 0, 0, 0, 1, 1] for each in rationed)
    assert len(set(map(tuple, rationed))) > 1
    assert sum(sequences(1, [])) > 6


@pytest.mark.parametrize(("has_deadline", "sizes"), [(False, [4, 4, 1]), (True, [1, 2, 4, 2])])
def test_chunks_are_taken_together_and_at_first_singly_under_a_budget(has_deadline, sizes):
    joined = list(_joined((Chunk([at], [-at]) for at in range(9)), 4, has_deadline=has_deadline))
    assert [len(each.picked) for each in joined] == sizes
    assert [case for each in joined for case in each.spare] == [-at for at in range(9)]


def test_picks_and_spare_cases_are_the_whole_chunk():
    picked, spare = Stream("pad", 1, Scope(), picks=25).with_spare(1)
    assert len(picked) == 25
    assert sorted(map(repr, [*picked, *spare])) == sorted(map(repr, Stream("pad", 1, Scope()).chunk(1)))


def test_a_second_worker_takes_over_a_shrunk_case_but_not_that_of_another_bug(write, tmp_path):
    bugs = "open('CALLS', 'a').write('.')\nif out.ndim >= 5 or out.dtype == 'int16': out = out[None]"
    calls = tmp_path / "calls"
    module = write("k.py", buggy("transpose", bugs.replace("CALLS", str(calls))))
    cases = [case for case in Stream("transpose", 1, Scope(invalid=False)).chunk(1) if case.inputs["x"].size > 20]

    def shrunk(wanted):
        with closing(TargetPool([], lambda event: None, shared=tmp_path / "shared")) as pool:
            triage = pool.triage(parse_spec(str(module)))
            trial = triage.tester.check(next(case for case in cases if wanted(case.inputs["x"])))
            calls.write_text("")
            ((bug,),) = triage.take([trial], "transpose")
        return SimpleNamespace(cause=bug.finding.cause, calls=len(calls.read_text()))

    first = shrunk(lambda x: x.rank == 5 and x.dtype != "int16")
    second = shrunk(lambda x: x.rank == 6 and x.dtype != "int16")
    other = shrunk(lambda x: x.rank < 5 and x.dtype == "int16")
    assert (first.calls > 10, second.calls, second.cause) == (True, 2, first.cause)
    assert other.cause.dtypes == {"int16"}
