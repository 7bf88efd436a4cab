"""Puts cases to one target, and judges what comes back."""

import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from math import inf
from typing import Any

from opconform.cases.declaration import Audience
from opconform.cases.dtypes import DType
from opconform.cases.focus import Focus
from opconform.cases.model import MAX_ELEMENTS, Case
from opconform.cases.ops import BASE_OPS, GRAPH, GRAPH_ONLY_OPS, LOADED_OPS, OPS, SHAPE_OPS, TENSOR_OPS
from opconform.cases.schema import MAX_PRECEDING
from opconform.cases.scope import Scope
from opconform.harness.execution.launching import cannot_start
from opconform.harness.execution.worker import Reply, StartError, Worker
from opconform.harness.judging.batches import Batches, is_break
from opconform.harness.judging.gaps import Gaps
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Status, Verdict, judge
from opconform.harness.planning.target import Target
from opconform.oracles.evaluate import TooLargeError, expect
from opconform.oracles.limits.model import Answer
from opconform.oracles.rules import DECLARED_TYPE, DECLARED_TYPE_EMPTY, Stance
from opconform.targets.adapter import Job
from opconform.targets.outcomes import Crashed, OurError, Outcome, Refused, Unsupported
from opconform.targets.runner import Calls, UnsupportedError

SEARCH_ELEMENTS = 2**23
"""The most elements that a generated case may have values for. A chunk of them is in memory at once."""
_REMEMBERED_IF_SLOW = 64
"""A failure that does not recur alone is tried after the cases before it, which a slow target must compile again."""


class Tester:
    def __init__(self, target: Target, worker: Worker, timeout: float | None = None) -> None:
        try:
            hello = worker.start()
        except StartError as error:
            raise cannot_start(target, error.why) from error
        target = target.having_learnt(hello.learnt)
        self.target, self.worker, self.adapter = target, worker, target.adapter
        self.timeout = timeout or target.adapter.timeout
        self.seconds_per_case = 0.0
        """Of the quickest recent run, as a yardstick for telling a hang early."""
        self.may_spoil: Callable[[Trial], bool] = lambda trial: False
        """Whether a case may damage the worker and not kill it. The worker then runs no other after it."""
        self.batches = Batches(self.adapter)
        self._history: deque[Case] = deque(maxlen=_REMEMBERED_IF_SLOW if self.adapter.slow else MAX_PRECEDING)
        self._gaps = Gaps(self._outcome_alone, are_stated=self.adapter.states_gaps)
        self.versions, self.decides = hello.versions, hello.decides
        self.scope = Focus(target.dtypes).narrowed(replace(target.scope, **hello.changes))
        if "invalid" in target.spec.options:
            self.scope = replace(self.scope, invalid=target.scope.invalid)
        self.remark = hello.remark
        self.ops = tuple(self.adapter.ops if hello.ops is None else hello.ops)
        """Those that it has."""
        if hello.ops is None and set(BASE_OPS) <= set(self.ops):  # It may take any op. If not, it says so of each case.
            self.ops = tuple(dict.fromkeys([*self.ops, *TENSOR_OPS]))
        self._listed = {*self.adapter.ops, *hello.listed, *(target.profile.ops if target.profile else ())}
        if self.decides and target.profile:
            self.ops = tuple(op for op in self.ops if op in target.profile.ops)

    def is_offered(self, op: str) -> bool:
        """Whether the target is given the op without the user naming it."""
        return op == GRAPH or op in self._listed or OPS[op].audience is not Audience.ON_REQUEST

    @property
    def default_ops(self) -> tuple[str, ...]:
        """What a run searches when no op is named: also the usual ops that a module lacks, to show the gap."""
        gaps = () if self.decides else self.adapter.ops
        has = (op for op in self.ops if op not in GRAPH_ONLY_OPS and self.is_offered(op))
        return tuple(dict.fromkeys([*gaps, *has, *(() if self.decides else LOADED_OPS)]))

    def scope_of(self, op: str) -> Scope:
        scope = replace(self.scope, dtypes=self.adapter.dtypes_of(op) or self.scope.dtypes)
        return Focus(self.target.dtypes).narrowed(scope)

    def expect(self, case: Case, most: int = SEARCH_ELEMENTS, *, values: bool = True) -> Trial:
        """A trial that has its expectation and nothing else. It raises `TooLargeError` if it needs too many values."""
        target = self.target
        expectation = expect(
            case, self.scope.dialect, values=values and not self.decides, stances=target.stances_for(case), most=most
        )
        ruling = target.profile.rule_on(expectation.facts) if target.profile and not expectation.rule else None
        return Trial(case, expectation, ruling)

    def prepare(
        self, case: Case, most: int = SEARCH_ELEMENTS, *, strict: bool = False, any_dtype: bool = False
    ) -> Trial:
        """A trial that is ready to run, or already skipped. With `strict`, a case that is too large is an error."""
        try:
            trial = self.expect(case, most)
            earlier = [self.expect(each, most) for each in case.preceded_by]
            calls = [self.expect(each, most) for each in case.earlier_calls]
        except TooLargeError:
            if strict:
                raise
            return self.expect(case, values=False).skip("too large to make values for")
        stance = trial.expectation.stance
        if stance is Stance.UNPREDICTABLE:
            return trial.skip("the specification leaves the result unpredictable")
        if self.decides and "limits" in self.target.spec.options and not set(case.ops).issubset(self.ops):
            return trial.skip("its limits say nothing about one of the ops")
        if stance is not Stance.VALID and not self.scope.invalid:
            return trial.skip("it is not given invalid or unspecified cases")
        if not any_dtype and (dtype := self._left_out_dtype([*earlier, *calls, trial])):
            return trial.skip(f"dtypes= leaves out {dtype}")
        try:
            payloads = [self.adapter.prepare(self.job(each)) for each in earlier]
            trial.payloads = [
                *payloads,
                self._sequence(calls, trial) if calls else self.adapter.prepare(self.job(trial)),
            ]
        except UnsupportedError as error:
            return trial.skip(str(error))
        except Exception:
            self._finish(trial, OurError(traceback.format_exc()), "")
        return trial

    def prepare_like(self, failed: Trial, case: Case, most: int = SEARCH_ELEMENTS) -> Trial:
        """To see whether the case fails as another did. If the first stage refused that one, it need go no further."""
        trial = self.prepare(case, most)
        trial.screen_only = self.adapter.screens and failed.is_refused_early and case.stands_alone
        return trial

    def _left_out_dtype(self, trials: Sequence[Trial]) -> DType | None:
        if not self.target.dtypes:
            return None
        nodes = (facts for trial in trials for facts in trial.expectation.facts if facts.node.op not in SHAPE_OPS)
        data = (tensor for facts in nodes for tensor in OPS[facts.node.op].data(facts.operands))
        return next((tensor.dtype for tensor in data if tensor.dtype not in self.target.dtypes), None)

    def _sequence(self, calls: Sequence[Trial], last: Trial) -> Calls:
        if not self.scope.sequences:
            raise UnsupportedError("it takes no sequences of calls")
        allowed = (Stance.VALID, Stance.REFUSE) if self.scope.invalid else (Stance.VALID,)
        if any(call.expectation.stance not in allowed for call in calls):
            raise UnsupportedError("an earlier call is unspecified, and may leave it in any state")
        return Calls([self.adapter.prepare(self.job(each, in_sequence=True)) for each in (*calls, last)])

    def error_text(self, trial: Trial, subject: str) -> str:
        """For a trial that ended in an error, which is never a finding."""
        if isinstance(trial.outcome, OurError) and trial.outcome.is_usage:
            return trial.verdict.reason
        return f"opconform's adapter for {self.target.spec.typed} failed on {subject}:\n{trial.verdict.reason}"

    def job(self, trial: Trial, *, in_sequence: bool = False) -> Job:
        case = trial.case.calls()[-1]
        if not self.scope.declared and trial.expectation.rule in (DECLARED_TYPE, DECLARED_TYPE_EMPTY):
            raise UnsupportedError("it is not told result types, so it cannot be told a wrong one")
        if not self.scope.declared and any(OPS[node.op].variadic and not node.inputs for node in case.nodes):
            raise UnsupportedError("it is not told result types, and a list of no tensors gives it none")
        return Job(case, trial.expectation.types(case), in_sequence)

    def run(
        self,
        trials: Sequence[Trial],
        *,
        timeout: float | None = None,
        until: float = inf,
        alone: bool = False,
    ) -> Generator[Trial]:
        """Each trial with its verdict, as it comes, until the time given. With `alone`, there are no batches.

        The worker runs ahead, so read this to its end or close it before running anything else.
        """
        doubted = []
        with closing(self._run(trials, timeout, until, alone=alone)) as ran:
            for trial in ran:
                if self._gaps.are_in_question(trial.expectation, trial.outcome) or self._needs_control(trial):
                    doubted.append(trial)
                else:
                    yield trial
        for trial in doubted:
            self._look_again(trial)
            yield trial

    def _needs_control(self, trial: Trial) -> bool:
        return bool(self.adapter.control and trial.verdict.failures)

    def _look_again(self, trial: Trial) -> None:
        """Takes the blame from the target for what it lacks as a whole, and for what is wrong without it too."""
        assert trial.outcome
        outcome = trial.outcome
        if self.adapter.control and not self._control_passes(trial):
            outcome, trial.has_wrong_control = Unsupported(f"{self.adapter.control} does not get it right either"), True
        elif self._gaps.are_in_question(trial.expectation, outcome):
            outcome = self._gaps.settled(trial.case, trial.expectation, outcome)
        self._finish(trial, outcome, trial.log)

    def _control_passes(self, trial: Trial) -> bool:
        """Of a sequence, only the last call is judged, so only that one is run."""
        last = trial.payloads[-1]
        payload = self.adapter.as_control(last.payloads[-1] if isinstance(last, Calls) else last)
        ((_, reply),) = self._replies([[replace(trial, payloads=[payload])]], self.timeout)
        if reply.last:
            self._history.clear()
        outcome = reply.outcomes[0] if isinstance(reply.outcomes, list) else reply.outcomes
        verdict = judge(trial.case, trial.expectation, outcome, relaxation=self.target.relaxation)
        return verdict.status in (Status.PASSED, Status.UNSPECIFIED)

    def _outcome_alone(self, case: Case) -> Outcome | None:
        (trial,) = self._run([self.prepare(case, any_dtype=True)], None, inf, alone=True)
        return trial.outcome if trial.payloads and not trial.expectation.rule else None

    def _run(self, trials: Sequence[Trial], timeout: float | None, until: float, *, alone: bool) -> Generator[Trial]:
        yield from (trial for trial in trials if not trial.payloads)
        spoiling = {id(trial): trial for trial in trials if trial.payloads and self.may_spoil(trial)}
        ordinary = [trial for trial in trials if trial.payloads and id(trial) not in spoiling]
        for groups in [[[trial] for trial in ordinary]] if alone else self.batches.rounds(ordinary):
            if groups:
                yield from self._run_groups(groups, timeout or self.timeout, until)
                if time.time() > until:
                    break
        for trial in spoiling.values():
            ((group, reply),) = self._replies([[trial]], timeout or self.timeout)
            self._settle(group, reply)
            if trial.case.earlier_calls and isinstance(trial.outcome, OurError) and not trial.outcome.is_usage:
                trial.verdict = Verdict(Status.INCONCLUSIVE, reason="a known bug may have damaged the worker")
            self._retire_worker()
            yield trial

    def _run_groups(self, groups: Sequence[list[Trial]], timeout: float, until: float) -> Generator[Trial]:
        broken: list[tuple[list[Trial], Reply]] = []
        began, count = time.monotonic(), 0
        with closing(self._replies(groups, timeout)) as replies:
            for group, reply in replies:
                if len(group) > 1 and not isinstance(reply.outcomes, list):
                    broken.append((group, reply))
                else:
                    yield from self._settle(group, reply)
                count += len(group)
                if time.time() > until:
                    break
        pace = (time.monotonic() - began) / count
        self.seconds_per_case = min(pace, 2 * self.seconds_per_case or inf)
        for group, reply in broken:
            yield from self._split(group, reply, timeout)

    def check(self, case: Case, *, fresh: bool = False, timeout: float | None = None, any_dtype: bool = False) -> Trial:
        """Runs one case by itself; with `fresh`, in a worker that has run nothing."""
        return self.rerun(self.prepare(case, MAX_ELEMENTS, any_dtype=any_dtype), fresh=fresh, timeout=timeout)

    def rerun(self, trial: Trial, *, fresh: bool = False, timeout: float | None = None) -> Trial:
        if fresh:
            self._retire_worker()
        (done,) = self.run([replace(trial, screen_only=False, series=None)], timeout=timeout)
        return done

    def _retire_worker(self) -> None:
        if self._history:
            self.worker.retire()
            self._history.clear()

    def _replies(self, groups: Sequence[list[Trial]], timeout: float) -> Generator[tuple[list[Trial], Reply]]:
        payloads = [[payload for trial in group for payload in self._payloads(trial)] for group in groups]
        try:
            with closing(self.worker.run(payloads, timeout)) as replies:
                yield from zip(groups, replies, strict=True)
        except StartError as error:
            raise cannot_start(self.target, error.why) from error

    def _payloads(self, trial: Trial) -> Sequence[Any]:
        *earlier, last = trial.payloads
        if trial.screen_only:
            return [self.adapter.as_screen(last)]
        return [*earlier, replace(last, series=trial.series) if isinstance(last, Calls) else last]

    def _settle(self, group: list[Trial], reply: Reply) -> list[Trial]:
        outcomes = reply.outcomes[-len(group) :] if isinstance(reply.outcomes, list) else [reply.outcomes]
        for trial, outcome in zip(group, outcomes, strict=True):
            self._finish(trial, outcome, reply.log)
            self.batches.learn(trial)
            if trial.verdict.failures:
                trial.company = tuple(each.case for each in group if each is not trial) or tuple(self._history)
        for case in (trial.case for trial in group):
            self._history.extend((*case.preceded_by, *case.calls()))
        if reply.last:
            self._history.clear()
        return group

    def _finish(self, trial: Trial, outcome: Outcome, log: str) -> None:
        may_refuse = trial.expectation.rule or (trial.ruling and trial.ruling.answer is not Answer.ACCEPT)
        if may_refuse and isinstance(outcome, Refused) and outcome.accidental:
            outcome = Crashed(f"raised {outcome.message}")
        trial.outcome, trial.log = outcome, log
        # A partitioner says no with a decision. A refusal is a delegated case that did not compile.
        ruling = None if self.decides and isinstance(outcome, Refused) else trial.ruling
        trial.verdict = judge(trial.case, trial.expectation, outcome, ruling, self.target.relaxation, log)

    def _split(self, group: list[Trial], reply: Reply, timeout: float) -> list[Trial]:
        """Finds who broke a batch. If no part of it breaks, the last case stands for it, with the rest as company."""
        halves = [group[: len(group) // 2], group[len(group) // 2 :]]
        for half, answer in list(self._replies(halves, timeout)):
            if len(half) > 1 and not isinstance(answer.outcomes, list):
                self._split(half, answer, timeout)
            else:
                self._settle(half, answer)
        assert not isinstance(reply.outcomes, list)
        shared = [trial for trial in group if not trial.is_refused_early]
        if shared and not isinstance(reply.outcomes, Unsupported) and not any(map(is_break, shared)):
            self._finish(shared[-1], reply.outcomes, reply.log)
            shared[-1].company = tuple(trial.case for trial in shared[:-1])
        return group
