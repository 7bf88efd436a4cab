"""Tells a broken installation, which is no finding, from a broken op."""

from opconform.cases.dtypes import DType
from opconform.cases.errors import InputError
from opconform.cases.ops import OPS
from opconform.harness.judging.tester import Tester
from opconform.oracles.plain import plain_case
from opconform.targets.outcomes import Crashed, Hung, Refused, Unsupported

_MOST_HANGS = 3
_LONGEST_REASON = 300


def require_working(tester: Tester) -> None:
    """Raises `InputError` if plain cases fail and none runs. Any result will do: a sound target runs one case."""
    reasons, hangs = [], 0
    for op in (op for op in tester.ops if op in OPS):
        dtypes = tester.scope_of(op).dtypes
        case = plain_case(op, DType.FLOAT32 if DType.FLOAT32 in dtypes else dtypes[0])
        trial = tester.check(case, timeout=max(tester.timeout, tester.adapter.timeout))
        if not isinstance(trial.outcome, Refused | Crashed | Hung | Unsupported):
            return
        reasons += [failure.message for failure in trial.verdict.failures]
        hangs += isinstance(trial.outcome, Hung)
        if hangs == _MOST_HANGS:
            break
    if reasons:
        raise InputError(_message(tester, " ".join(reasons[0].split())[:_LONGEST_REASON]))


def _message(tester: Tester, reason: str) -> str:
    spec, tested = tester.target.spec, tester.adapter.tested
    versions = ", ".join(f"{name} {version}" for name, version in tester.versions.items())
    other = f", or use --target {spec.name}=={tested}" if tested and tested != spec.version else ""
    return (
        f"target {spec.typed} is unavailable: with {versions}, it cannot run the plainest case of any op ({reason}); "
        f"check that the packages of its environment fit together, NumPy first{other}"
    )
