"""A standalone script that fails while a bug is there. It imports only NumPy and the implementation."""

import io
from dataclasses import dataclass

import numpy as np

from opconform.cases.dtypes import Array, DType
from opconform.cases.model import PLAIN, Case, Tensor
from opconform.cases.values import encode
from opconform.harness.judging.tester import Tester
from opconform.harness.judging.trial import Trial
from opconform.harness.judging.verdict import Kind
from opconform.oracles.evaluate import Agreement
from opconform.oracles.limits.model import Answer
from opconform.oracles.rules import Stance
from opconform.reports.in_turn import in_turn
from opconform.targets.adapter import Reproducer
from opconform.targets.outcomes import Crashed
from opconform.targets.runner import ACCIDENTS, UnsupportedError
from opconform.targets.scripts import definitions

SCRIPT, DATA = "reproduce.py", "tensors.npz"
_LISTED = 64
_BITS = "  # The bits of bfloat16."

_HEAD = '''\
"""Exits with status 0 once the bug that report.md describes is fixed."""

import faulthandler
import os
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
'''
_COMPARE = """\
if len(outputs) != len(expected):
    sys.exit(f"FAILED: expected {{len(expected)}} outputs, got {{len(outputs)}}")
for want, got in zip(expected, map(np.asarray, outputs)):
    if (want.dtype, want.shape) != (got.dtype, got.shape):
        sys.exit(f"FAILED: expected {{want.dtype}}{{list(want.shape)}}, got {{got.dtype}}{{list(got.shape)}}")
{widen}    a, b = (np.concatenate([x.real, x.imag]) if x.dtype.kind == "c" else x for x in (want.ravel(), got.ravel()))
    same = ((a == b) & (np.signbit(a) == np.signbit(b))) | ((a != a) & (b != b))
{relaxations}    if not same.all():
        sys.exit(f"FAILED: expected\\n{{want}}\\ngot\\n{{got}}")
print("passed")
"""
_WIDEN = """\
    if want.dtype == np.uint16:  # The bits of bfloat16.
        want, got = (np.asarray(x.astype(np.uint32) << 16).view(np.float32) for x in (want, got))
"""
_RELAX = "    same |= allows(a, b)\n"
_AGREED = """\
got = np.asarray(outputs[{position}])
if {wrong}:
    sys.exit({message!r} + f"; got {{got.dtype}}{{list(got.shape)}}\\n{{got}}")
print("passed")
"""
_NO_ACCIDENT = f"""\
except ({", ".join(each.__name__ for each in ACCIDENTS)}) as error:
    raise SystemExit(f"FAILED: this is an internal error, not a check of the input: {{error!r}}") from error
"""
_MUST_REFUSE = """\
try:
    outputs = {call}
{no_accident}\
except Exception as error:
    print("passed: refused with", repr(error))
else:
    sys.exit(f"FAILED: it should have been refused, but gave {{outputs}}")
"""
_MAY_REFUSE = """\
try:
    {call}
{no_accident}\
except Exception as error:
    print("refused, as it may be:", repr(error))
print("passed: no crash and no hang")
"""
_MAY_REFUSE_OR_RUN = """\
try:
    outputs = {call}
{no_accident}\
except Exception as error:
    print("passed: it may refuse this:", repr(error))
    sys.exit(0)
"""
_DECISION = """\
accepted, reason = decide()
print("accepted" if accepted else "rejected", reason)
if {wrong}:
    sys.exit("FAILED: it should have been {right}")
print("passed")
"""
_WATCH_EXIT = """
import atexit

# The bug ends the process with status 0, so a parent checks that the script got to its end.
reader, writer = os.pipe()
if os.fork():
    os.close(writer)
    status = os.waitstatus_to_exitcode(os.wait()[1])
    sys.exit(status or (0 if os.read(reader, 1) else "FAILED: the call ended the process"))
atexit.register(os.write, writer, b".")
"""
_WATCH_MEMORY = """\
import resource

taken = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + {memory}, taken + {memory}))  # It must not run away with memory.
"""


@dataclass
class _Literals:
    """Writes tensors as expressions. Large ones go to a data file."""

    stored: dict[str, Array]

    def of(self, tensor: Tensor) -> str:
        if tensor.size > _LISTED:
            self.stored[key := f"t{len(self.stored)}"] = tensor.stored()
            return f'np.load(HERE / "{DATA}")["{key}"]'
        dtype = DType.UINT16 if tensor.dtype is DType.BFLOAT16 else tensor.dtype
        values = [
            f"complex({_number(each[0])}, {_number(each[1])})" if dtype.is_complex else _number(each)
            for each in encode(tensor.stored(), dtype)
        ]
        return f'np.array([{", ".join(values)}], "{dtype}").reshape({tensor.shape})'

    def inputs(self, case: Case) -> str:
        lines = (
            f"    {name!r}: {self.of(tensor)},{_BITS if tensor.dtype is DType.BFLOAT16 else ''}\n"
            for name, tensor in case.inputs.items()
        )
        arrays = "{\n" + "".join(lines) + "}"
        return arrays if _is_plain(case) else f"laid_out({arrays}, {case.layouts()}, {case.presentation.offset})"


def _number(value: object) -> str:
    return {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}[value] if isinstance(value, str) else repr(value)


def _is_plain(case: Case) -> bool:
    return set(case.layouts().values()) <= {PLAIN.layout} and not case.presentation.offset


def reproducer_files(tester: Tester, trial: Trial, *, runaway: bool = False) -> dict[str, bytes]:
    """The script and what it reads, by file name. It raises `UnsupportedError` if the target has no reproducer."""
    case, literals = trial.case, _Literals({})
    target, call = _target_part(tester, trial, literals)
    variables = "".join(
        f"os.environ.setdefault({key!r}, {value!r})\n" for key, value in tester.adapter.environment.items()
    )
    exits_with_0 = isinstance(trial.outcome, Crashed) and trial.outcome.status == 0
    parts = [_HEAD + variables + (_WATCH_EXIT if exits_with_0 else ""), target.source]
    if not all(map(_is_plain, (*case.calls(), *case.preceded_by))) and not tester.decides:
        parts.append(definitions("opconform.cases.buffers", "laid_out"))
    if tester.target.relaxation.names and not (tester.decides or trial.expectation.rule):
        parts.append(tester.target.relaxation.source())
    limit = max(int(6 * tester.timeout), 60) if tester.adapter.slow else max(int(2 * tester.timeout), 2)
    guards = (
        f"faulthandler.enable()\nfaulthandler.dump_traceback_later({limit}, exit=True)  # A hang is a failure too.\n"
    )
    if runaway:
        guards += _WATCH_MEMORY.format(memory=tester.target.memory)
    parts.append("\n".join([*call[:-1], guards + _check(tester, trial, call[-1], literals)]))
    files = {SCRIPT: "\n\n\n".join(part.strip("\n") for part in parts).encode() + b"\n", **target.files}
    if (answer := _right_answer(trial)) is not Answer.EITHER:
        files |= tester.adapter.test_files(tester.job(trial), answer is Answer.ACCEPT)
    if literals.stored:
        np.savez_compressed(archive := io.BytesIO(), allow_pickle=False, **literals.stored)
        files[DATA] = archive.getvalue()
    return files


def _target_part(tester: Tester, trial: Trial, literals: _Literals) -> tuple[Reproducer, list[str]]:
    """The adapter's source; then the statements that lead up to running the case, and the expression that runs it."""
    case, adapter = trial.case, tester.adapter
    if case.stands_alone:
        call = ["decide()"] if tester.decides else [f"inputs = {literals.inputs(case)}", "run(inputs)"]
        return adapter.reproducer(tester.job(trial)), call
    jobs = [tester.job(tester.expect(each)) for each in case.preceded_by]
    calls = (*map(tester.expect, case.earlier_calls), trial)
    jobs += [tester.job(each, in_sequence=bool(case.earlier_calls)) for each in calls]
    given = "" if tester.decides else "inputs = [" + ", ".join(literals.inputs(job.case) for job in jobs) + "]"
    if not case.earlier_calls:
        try:
            return adapter.batch_reproducer(jobs), [given, "run(inputs)"]
        except UnsupportedError:
            keys = {adapter.batch_key(adapter.prepare(job)) for job in jobs}
            if tester.decides or (adapter.batch > 1 and len(keys) == 1 and None not in keys):
                raise
    return in_turn([adapter.reproducer(job) for job in jobs], len(case.earlier_calls)), [given, "in_turn(inputs)"]


def _right_answer(trial: Trial) -> Answer:
    if trial.expectation.rule:
        return Answer.REJECT if trial.expectation.stance is Stance.REFUSE else Answer.EITHER
    return trial.ruling.answer if trial.ruling else Answer.ACCEPT


def _check(tester: Tester, trial: Trial, call: str, literals: _Literals) -> str:
    answer = _right_answer(trial)
    if tester.decides:
        if answer is Answer.EITHER:
            return 'print("passed:", decide())\n'
        wrong, right = ("not accepted", "accepted") if answer is Answer.ACCEPT else ("accepted", "rejected")
        return _DECISION.format(wrong=wrong, right=right)
    if answer is Answer.REJECT:
        return _MUST_REFUSE.format(call=call, no_accident=_NO_ACCIDENT)
    if agreement := trial.expectation.agreement:
        return _MAY_REFUSE_OR_RUN.format(call=call, no_accident=_NO_ACCIDENT) + _agreed(trial, agreement, literals)
    if trial.expectation.rule:
        return _MAY_REFUSE.format(call=call, no_accident=_NO_ACCIDENT)
    expected = [Tensor.of(trial.expectation.values[name]) for name in trial.case.outputs]
    running = f"outputs = {call}\n"
    if answer is Answer.EITHER:
        running = _MAY_REFUSE_OR_RUN.format(call=call, no_accident=_NO_ACCIDENT)
    widen = _WIDEN if any(tensor.dtype is DType.BFLOAT16 for tensor in expected) else ""
    listed = "".join(f"    {literals.of(tensor)},\n" for tensor in expected)
    relax = _RELAX if tester.target.relaxation.names else ""
    return f"expected = [\n{listed}]\n{running}" + _COMPARE.format(widen=widen, relaxations=relax)


def _agreed(trial: Trial, agreement: Agreement, literals: _Literals) -> str:
    """What is asked of a result that is otherwise unspecified."""
    wrong = [f'got.dtype != "{agreement.dtype.storage}"']
    if agreement.shape is not None:
        wrong.append(f"got.shape != {agreement.shape}")
    # The verdict forgives elements that were only damaged on their way, so ask this only where it did not.
    if agreement.elements is not None and any(each.kind is Kind.WRONG_VALUE for each in trial.verdict.failures):
        wrong.append(f"not np.isin(got, {literals.of(Tensor.of(agreement.elements))}).all()")
    position = trial.case.outputs.index(agreement.output)
    return _AGREED.format(position=position, wrong=" or ".join(wrong), message=f"FAILED: expected {agreement}")
