"""Decides which cases share a batch. A case that takes its batch down costs about as much as 25 that run alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import count, groupby

from opconform.harness.judging.trial import Trial
from opconform.targets.adapter import Adapter
from opconform.targets.outcomes import Crashed, Hung, OurError, Refused, Unsupported

_PROBATION = 8
_SUSPECT_SIZES = (1, 4, 16, 64)
_COST_OF_A_BREAK = 25
_SERIES = count()


def is_break(trial: Trial) -> bool:
    """Whether its outcome is of a kind that a batch has as a whole."""
    return isinstance(trial.outcome, Refused | Crashed | Hung | OurError | Unsupported) and not trial.is_refused_early


class Batches:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self.suspicions: Callable[[Trial], Iterable[Hashable]] = lambda trial: ()
        """The bugs by which a case may break its batch. The more often they have, the smaller a batch it gets."""
        self._runs: Counter[Hashable] = Counter()
        self._breaks: Counter[Hashable] = Counter()
        self._credit: Counter[Hashable] = Counter()
        """Of each kernel. It is negative while the kernel is declined too often to be worth a batch."""

    def rounds(self, trials: Sequence[Trial]) -> Iterator[list[list[Trial]]]:
        """The groups to run. A few suspects go first, so run each round before asking for the next."""
        for trial in trials:
            trial.suspicions = tuple(self.suspicions(trial)) if self._key(trial) is not None else ()
        owed = Counter({each: _PROBATION - self._runs[each] for trial in trials for each in trial.suspicions})
        scouts, others = [], []
        for trial in trials:
            if any(owed[each] > 0 for each in trial.suspicions):
                owed.subtract(trial.suspicions)
                scouts.append([trial])
            else:
                others.append(trial)
        yield scouts
        yield self._grouped(others)

    def _grouped(self, trials: Sequence[Trial]) -> list[list[Trial]]:
        together: dict[tuple[Hashable, int], list[Trial]] = defaultdict(list)
        apart = []
        for trial in trials:
            if (key := self._key(trial)) is None or (size := self._size_for(trial)) == 1:
                apart.append([trial])
            else:
                together[key, size].append(trial)
        batches = []
        for (_, size), alike in together.items():
            parts = -(-len(alike) // size)
            batches += [alike[len(alike) * at // parts : len(alike) * (at + 1) // parts] for at in range(parts)]
        return batches + apart

    def _size_for(self, trial: Trial) -> int:
        """The largest at which most batches of its like would hold."""
        if not trial.suspicions:
            return self._adapter.batch
        between = min(map(self._runs_for_a_break, trial.suspicions))
        return min(max(size for size in _SUSPECT_SIZES if size == 1 or 2 * size <= between), self._adapter.batch)

    def _runs_for_a_break(self, suspicion: Hashable) -> float:
        return self._runs[suspicion] / (self._breaks[suspicion] + 1)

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
        if trial.suspicions:
            self._runs.update(trial.suspicions)
            if is_break(trial):  # The worst explains it. The others have often only been beside it.
                self._breaks[min(trial.suspicions, key=self._runs_for_a_break)] += 1
        elif len(kernels := _kernels(trial)) == 1:
            is_declined = isinstance(trial.outcome, Unsupported) and trial.outcome.said
            self._credit[kernels[0]] += -_COST_OF_A_BREAK if is_declined else 1


def with_series(trials: list[Trial]) -> list[Trial]:
    """Marks each row of sequences that start with the very same call as a series, whether or not they can run."""
    sequences = [trial for trial in trials if trial.case.earlier_calls]
    for _, row in groupby(sequences, key=lambda trial: id(trial.case.earlier_calls[0])):
        members = tuple(row)
        number = next(_SERIES) if len(members) > 1 else None
        for at, trial in enumerate(members):
            trial.series, trial.before_in_series = number, members[:at]
    return trials


def _kernels(trial: Trial) -> list[Hashable]:
    """What the implementation may lack, as a whole or in a few of its forms."""
    return [(facts.node.op, facts.data and facts.data.dtype, facts.mode) for facts in trial.expectation.facts]
