"""Tries the plainest cases on a user's hook before a run, to tell wrong glue and missing ops from bugs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product

from opconform.cases.dtypes import DType
from opconform.cases.errors import InputError
from opconform.cases.focus import Focus
from opconform.cases.model import PLAIN, Presentation
from opconform.cases.ops import GRAPH, OPS
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Kind, Status
from opconform.oracles.plain import plain_case
from opconform.targets.outcomes import OurError, Unsupported

_FEWEST_WRONG = 3
"""So many ops may be wrong on their plainest case for a bug of their own."""
_LONGEST_REASON = 300


class _Fate(Enum):
    RIGHT = auto()
    WRONG = auto()
    LACKING = auto()
    UNTRIED = auto()


@dataclass(frozen=True)
class Survey:
    ops: frozenset[str] = frozenset()
    """Those that the target lacks."""
    lines: tuple[str, ...] = ()


def survey(tester: Tester, searched: Sequence[str], focus: Focus) -> Survey:
    """Raises `InputError` if the glue is wrong."""
    wanted = [*searched, *(tester.scope.graph_ops if GRAPH in searched else ())]
    has = [op for op in dict.fromkeys([*tester.ops, *tester.scope.graph_ops]) if op in OPS]
    trials = _by_op(tester, [op for op in has if op in wanted], focus)
    if not _is_sound(trials.values()):  # The ops in focus may be the very ones that have a bug.
        trials_of_all = _by_op(tester, [op for op in has if op not in trials], focus) | trials
        if not _is_sound(trials_of_all.values()):
            _blame_the_glue(tester, trials_of_all)
    lacking = {op: trial for op, trial in trials.items() if _fate(trial) is _Fate.LACKING}
    working = [trial for trial in trials.values() if _fate(trial) is _Fate.RIGHT]
    lines = [_line("op", lacking), _line("dtype", _lacking_dtypes(tester, working, focus))]
    return Survey(frozenset(lacking), tuple(filter(None, lines)))


def _by_op(tester: Tester, ops: Iterable[str], focus: Focus) -> dict[str, Trial]:
    """For each op, a plain case that the target takes, or else the first that it turned down."""
    trials: dict[str, Trial] = {}
    hangs = 0
    for op in ops:
        for trial in _plain_trials(tester, op, focus):
            if _fate(trial) in (_Fate.RIGHT, _Fate.WRONG):
                trials[op] = trial
                hangs += any(each.kind is Kind.HANG for each in trial.verdict.failures)
                break
            if _fate(trial) is _Fate.LACKING:
                trials.setdefault(op, trial)
        if hangs == _FEWEST_WRONG:
            break
    return trials


def _plain_trials(tester: Tester, op: str, focus: Focus) -> Iterator[Trial]:
    scope = focus.narrowed(tester.scope_of(op))
    dtypes = sorted(set(scope.dtypes), key=lambda dtype: (dtype is not DType.FLOAT32, dtype))
    opsets = sorted(set(scope.opsets), key=lambda opset: abs(opset - PLAIN.opset))
    for dtype, opset in product(dtypes, opsets):
        yield _checked(tester, op, dtype, opset)


def _checked(tester: Tester, op: str, dtype: DType, opset: int) -> Trial:
    trial = tester.check(plain_case(op, dtype, Presentation(opset=opset)))
    if trial.verdict.status is Status.ERROR:
        assert isinstance(trial.outcome, OurError)
        raise InputError(tester.error_text(trial, op))
    return trial


def _fate(trial: Trial) -> _Fate:
    if not trial.payloads or trial.has_wrong_control or trial.expectation.rule:
        return _Fate.UNTRIED
    if isinstance(trial.outcome, Unsupported):
        return _Fate.LACKING
    return _Fate.WRONG if trial.verdict.failures else _Fate.RIGHT


def _is_sound(trials: Iterable[Trial]) -> bool:
    fates = list(map(_fate, trials))
    return fates.count(_Fate.RIGHT) > fates.count(_Fate.WRONG)


def _blame_the_glue(tester: Tester, trials: Mapping[str, Trial]) -> None:
    wrong = {op: trial for op, trial in trials.items() if _fate(trial) is _Fate.WRONG}
    if not trials or 0 < len(wrong) < _FEWEST_WRONG:
        return
    op, trial = next(iter((wrong or trials).items()))
    what = (
        f"gets the plainest case of {len(wrong)} ops wrong" if wrong else "takes not even the plainest case of any op"
    )
    raise InputError(
        f"target {tester.target.spec.typed} {what}, so check the glue first: {tester.adapter.contract}. "
        f"On {op}: {_reason(trial)}"
    )


def _lacking_dtypes(tester: Tester, working: Sequence[Trial], focus: Focus) -> dict[str, Trial]:
    """Those that no op takes, of the ops that work and that are meant to have them."""
    candidates: dict[DType, list[Trial]] = defaultdict(list)
    for trial in working:
        for dtype in dict.fromkeys(focus.narrowed(tester.scope_of(trial.case.ops[0])).dtypes):
            candidates[dtype].append(trial)
    lacking: dict[str, Trial] = {}
    for dtype, models in candidates.items():
        for model in models:
            trial = _checked(tester, model.case.ops[0], dtype, model.case.presentation.opset)
            has_dtype = any(facts.data and facts.data.dtype is dtype for facts in trial.expectation.facts)
            if _fate(trial) is _Fate.LACKING:
                lacking.setdefault(dtype, trial)
            elif _fate(trial) is not _Fate.UNTRIED and has_dtype:
                lacking.pop(dtype, None)
                break
    return lacking


def _line(what: str, lacking: Mapping[str, Trial]) -> str:
    if not lacking:
        return ""
    first, trial = next(iter(lacking.items()))
    plural = "s" if len(lacking) > 1 else ""
    return f"It lacks the {what}{plural} {', '.join(lacking)}: such cases are unsupported. On {first}: {_reason(trial)}"


def _reason(trial: Trial) -> str:
    if isinstance(trial.outcome, Unsupported):
        said = trial.outcome.said or trial.outcome.reason
    else:
        said = trial.verdict.failures[0].message
    return " ".join(said.split())[:_LONGEST_REASON]
