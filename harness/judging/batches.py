"""Decides which cases share a batch. A case that takes its batch down costs about as much as 25 that run alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from opconform.harness.judging.trial import Trial
from opconform.targets.adapter import Adapter
from opconform.targets.outcomes import Crashed, Hung, OurError, Refused, Unsupported

_PROBATION = 8
_COST_OF_A_BREAK = 25


def is_break(trial: Trial) -> bool:
    """Whether its outcome is of a kind that a batch has as a whole."""
    return isinstance(trial.outcome, Refused | Crashed | Hung | OurError | Unsupported) and not trial.is_refused_early


class Batches:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self.suspicions: Callable[[Trial], Iterable[Hashable]] = lambda trial: ()
        """The bugs by which a case may break its batch. It runs alone, until each has proved to do that seldom."""
        self._credit: Counter[Hashable] = Counter()

    def rounds(self, trials: Sequence[Trial]) -> Iterator[list[list[Trial]]]:
        """The groups to run. A few suspects go first, so run each round before asking for the next."""
        for trial in trials:
            trial.suspicions = tuple(self.suspicions(trial)) if self._key(trial) is not None else ()
        owed = Counter({each: _PROBATION - self._credit[each] for trial in trials for each in trial.suspicions})
        scouts, others = [], []
        for trial in trials:
            if any(0 < owed[each] <= _PROBATION for each in trial.suspicions):
                owed.subtract(trial.suspicions)
                scouts.append([trial])
            else:
                others.append(trial)
        yield scouts
        yield self._grouped(others)

    def _grouped(self, trials: Sequence[Trial]) -> list[list[Trial]]:
        together: dict[Hashable, list[Trial]] = defaultdict(list)
        apart = []
        for trial in trials:
            if (key := self._key(trial)) is None or any(self._credit[each] < _PROBATION for each in trial.suspicions):
                apart.append([trial])
            else:
                together[key, bool(trial.suspicions)].append(trial)  # A break then costs the other suspects alone.
        batches = []
        for alike in together.values():
            count = -(-len(alike) // self._adapter.batch)
            batches += [alike[len(alike) * at // count : len(alike) * (at + 1) // count] for at in range(count)]
        return batches + apart

    def _key(self, trial: Trial) -> Hashable:
        adapter = self._adapter
        if adapter.batch == 1 or trial.screen_only or not trial.case.stands_alone:
            return None
        is_often_declined = any(self._credit[each] < 0 for each in _kernels(trial))
        if not adapter.batches_refusals and (trial.expectation.rule or is_often_declined):
            return None
        return adapter.batch_key(trial.payloads[-1])

    def learn(self, trial: Trial) -> None:
        """From a case that has run."""
        if not is_break(trial):
            self._credit.update(trial.suspicions)
        elif trial.suspicions:  # The worst of them explains it, and the others have often only been beside that one.
            self._credit[min(trial.suspicions, key=self._credit.__getitem__)] -= _COST_OF_A_BREAK
        if not trial.suspicions and len(kernels := _kernels(trial)) == 1:
            is_declined = isinstance(trial.outcome, Unsupported) and trial.outcome.said
            self._credit[kernels[0]] += -_COST_OF_A_BREAK if is_declined else 1


def _kernels(trial: Trial) -> list[Hashable]:
    """What the implementation may lack, as a whole or in a few of its forms."""
    return [(facts.node.op, facts.data and facts.data.dtype, facts.mode) for facts in trial.expectation.facts]
