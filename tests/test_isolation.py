"""What a user's module may do to its inputs, its process and its caller."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from opconform.cases.errors import InputError
from opconform.cases.files import read_fixture
from opconform.cases.model import Tensor, single
from opconform.harness.findings.evidence import finding_of
from opconform.harness.planning.spec import parse_spec
from opconform.harness.pool import TargetPool
from opconform.reports.reproducer import SCRIPT, reproducer_files
from opconform.reports.terminal import evidence
from opconform.targets.host import take_log
from opconform.targets.runner import Refusal, Runner, refusals
from tests.kernels import CORRECT, case, tensor, transpose

X = Tensor.of([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
VALID, INVALID = (single("transpose", {"x": X}, perm=perm) for perm in ((1, 0), (0, 0)))
ACCIDENTS = ["MemoryError", "AttributeError", "NameError", "RecursionError", "SystemError"]


@pytest.fixture
def start(write, tmp_path):
    with closing(TargetPool([], lambda event: None)) as pool:

        def tester(source, options="", name="k.py"):
            write(name, source)
            return pool.triage(parse_spec(name + options, tmp_path)).tester

        yield tester


@pytest.fixture
def judge(start, tmp_path):
    """The kind of failure or the status, the message, and whether the exported script fails."""

    def call(source, given, options=""):
        tester = start(source, options)
        trial = tester.check(given)
        files = reproducer_files(tester, trial)
        (tmp_path / SCRIPT).write_bytes(files[SCRIPT])
        script = subprocess.run([sys.executable, tmp_path / SCRIPT], capture_output=True, text=True)
        if not trial.verdict.failures:
            return trial.verdict.status.value, trial.verdict.reason, script.returncode != 0
        return trial.verdict.failures[0].kind, trial.verdict.failures[0].message, "FAILED" in script.stderr

    return call


def kernel(body):
    return f"import ctypes, os, sys\ndef transpose(x, perm):\n    {body}\n"


@pytest.mark.parametrize(
    ("source", "given", "kind"),
    [
        (kernel("out = x.T.copy(); x[0, 0] = 9; return out"), VALID, "wrong-value"),
        (kernel("out = x.T.copy(); x.resize(6, refcheck=False); return out"), VALID, "wrong-value"),
        (kernel("x[0, 0] = 9; raise ValueError"), INVALID, "crash"),
        (
            "import ctypes\ndef run(case):\n    x = case.inputs['x'].array(); out = x.T.copy()\n"
            "    ctypes.memset(x.ctypes.data, 1, 1); return out",
            VALID,
            "wrong-value",
        ),
    ],
)
def test_overwriting_an_input_fails(judge, source, given, kind):
    found, message, script_fails = judge(source, given)
    assert (found, "wrote into an input" in message, script_fails) == (kind, True, True)


def test_overwriting_the_result_of_another_node_fails(judge, write):
    graph = case("tile", {"x": tensor([2, 3])}, repeats=[1, 1])
    graph["nodes"].append({"op": "transpose", "inputs": ["out"], "args": {"perm": [1, 0]}, "output": "y"})
    given = read_fixture(write("a.json", graph | {"outputs": ["y"]})).case
    source = "def tile(x, repeats): return x.copy()\n" + kernel("out = x.T.copy(); x[...] = 0; return out")
    assert judge(source, given) == ("wrong-value", "the kernel wrote into an input", True)


def test_a_view_of_an_input_is_a_right_result(judge):
    assert judge(kernel("return x.T"), VALID) == ("passed", "", False)


@pytest.mark.parametrize("error", ACCIDENTS)
def test_an_accident_is_no_refusal(judge, error):
    source = "REFUSALS = (RuntimeError,)\n" if error == "RecursionError" else ""
    assert judge(source + kernel(f"raise {error}('oops')"), INVALID) == ("crash", f"raised {error}: oops", True)


@pytest.mark.parametrize("error", ["MemoryError", "AttributeError"])
def test_a_listed_accident_is_a_refusal(judge, error):
    assert judge(f"REFUSALS = ({error},)\n" + kernel(f"raise {error}"), INVALID) == ("passed", "", False)


def test_an_accident_is_no_decision(judge):
    given = single("select_v2", {"c": Tensor.of(True), "x": X, "y": X})
    kind, _, script_fails = judge("def decide(case): return case.rank", given, ",limits=cann-aicpu")
    assert (kind, script_fails) == ("crash", True)


@pytest.mark.parametrize(("listed", "accidental"), [((), True), ((AttributeError,), False)])
def test_a_runner_marks_an_accident_that_it_has_reworded(listed, accidental):
    class Rewording(Runner):
        REFUSALS = listed

        def run(self, payload):
            try:
                with refusals():
                    return payload.shape
            except Refusal:
                raise Refusal("other words") from None

    assert Rewording({}).attempt(None).accidental is accidental


def test_the_users_own_unsupported_error_is_unsupported(start):
    tester = start("import opconform\n" + kernel("raise opconform.UnsupportedError('later')"))
    assert (tester.check(VALID).verdict.status.value, tester.check(INVALID).verdict.reason) == ("unsupported", "later")


@pytest.mark.parametrize(
    "body",
    [
        "raise type('PanicException', (BaseException,), {})('the reason')",
        "print('the reason'); sys.exit(0)",
        "print('the reason', file=sys.stderr); ctypes.CDLL(None).exit(0)",
    ],
)
def test_a_crash_keeps_its_reason(judge, body):
    kind, message, script_fails = judge(kernel(body), INVALID)
    assert (kind, message.endswith("the reason"), script_fails) == ("crash", True, True)


def test_a_long_log_keeps_a_panic_and_the_last_words(tmp_path):
    panic = "thread 'main' panicked at src/lib.rs:1:1:\nthe reason\n"
    text = "noise\n" * 9000 + panic + "frame\n" * 9000 + "last\nFatal Python error: Aborted\n" + "frame\n" * 9000
    (tmp_path / "log").write_text(text)
    with open(tmp_path / "log", "r+b") as file:
        log = take_log(file.fileno())
    assert (panic in log, "last\nFatal Python error" in log, len(log) < 9000) == (True, True, True)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("def run(): pass", "", r"run\(\) should be run\(case\)"),
        ("def decide(a, b): pass", ",limits=cann-aicpu", r"should be decide\(case\)"),
        ("async def run(case): pass", "", "without async or yield"),
        ("from subprocess import run", "", "defines no op"),
        ("raise BaseException('why')", "", "fails to import at line 1 .*why"),
        ("import os; print('why'); os._exit(3)", "", r"ended while starting \(why\)$"),
    ],
)
def test_a_mistake_in_the_module_is_bad_usage(start, source, options, message):
    with pytest.raises(InputError, match=message):
        start(source, options)


def test_a_module_that_hides_the_package_it_imports_is_bad_usage(start):
    with pytest.raises(InputError, match="rename the file"):
        start("import psutil\n" + kernel("return psutil.transposed(x)"), name="psutil.py")


def test_an_answer_that_is_no_decision_is_bad_usage(opconform, write):
    write("k.py", "def decide(case): return 'yes'")
    ran = opconform("run", "--target", "k.py,limits=cann-aicpu", "--op", "select_v2", "--examples", 5)
    assert (ran.status, ran.findings, "should return True or (False, reason)" in ran.err) == (2, [], True), ran


def test_a_path_may_hold_commas_and_marks(write, tmp_path):
    kernels, python, limits = (write(f"a,b@c==d/{name}", "") for name in ("k,1.py", "python", "l,1.toml"))
    spec = parse_spec(f"{kernels}@{python},limits={limits},invalid=skip")
    assert (spec.name, spec.path, spec.limits_file, len(spec.options)) == (str(kernels), str(python), limits, 2)
    assert parse_spec(f"onnxruntime@{python},label=x").path == str(python)
    for missing in ("a,b/k.py", "a/b@c/k.py"):
        with pytest.raises(InputError, match="check the path"):
            parse_spec(missing, tmp_path)


COUNTED = "with open(__file__ + '.imports', 'a') as file: file.write('.')\n"


def test_a_module_is_imported_once_however_often_it_crashes(start, tmp_path):
    tester = start(COUNTED + kernel("os.abort()"))
    assert [tester.check(VALID).verdict.failures[0].kind for _ in range(3)] == ["crash"] * 3
    assert (tmp_path / "k.py.imports").read_text() == "."


@pytest.mark.parametrize("stem", ["k", "select"])
def test_a_module_is_imported_once_under_all_of_its_names(start, write, tmp_path, stem):
    write("pkg/sibling.py", f"import {stem}, pkg.{stem}")
    source = f"import sys; sys.path.append({str(tmp_path)!r})\nimport sibling\n"
    start(COUNTED + source + CORRECT, name=f"pkg/{stem}.py")
    assert (tmp_path / f"pkg/{stem}.py.imports").read_text() == "."


def test_a_module_that_starts_a_thread_has_it_in_every_worker(start):
    pool = (
        "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\npool.submit(int).result()\n"
    )
    tester = start(pool + kernel("return pool.submit(x.transpose, perm).result()"))
    assert [tester.check(VALID, fresh=True).verdict.status.value for _ in range(2)] == ["passed"] * 2


DAEMON = """
import os, subprocess, sys, time
def daemon():
    command = "sleep 600 & echo $! >> pids"
    subprocess.run(command, shell=True, start_new_session=True)
def transpose(x, perm):
    daemon()
    {then}
"""


@pytest.mark.parametrize("then", ["return x.transpose(perm)", "os.abort()", "time.sleep(600)"])
def test_a_child_in_its_own_session_does_not_outlive_the_run(write, tmp_path, then):
    write("k.py", DAEMON.format(then=then))
    write("a.json", transpose([2, 3]))
    command = [sys.executable, "-m", "opconform", "replay", "a.json", "--target", "k.py", "--timeout", "600"]
    pids = tmp_path / "pids"
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        while "sleep" in then and process.poll() is None:
            if pids.exists() and pids.read_text():
                process.kill()
            time.sleep(0.05)
    daemons = [int(pid) for pid in pids.read_text().split()]
    for _ in range(600):
        if not (alive := [pid for pid in daemons if psutil.pid_exists(pid)]):
            break
        time.sleep(0.05)
    for pid in alive:
        os.kill(pid, signal.SIGKILL)
    assert (bool(daemons), alive) == (True, [])


BREAKS_REFERENCE = """
from onnx.reference import ReferenceEvaluator
right = ReferenceEvaluator.run
def run(self, *arguments):
    if {when}:
        raise RuntimeError("built for another NumPy")
    return right(self, *arguments)
ReferenceEvaluator.run = run
"""


@pytest.mark.parametrize(("when", "status"), [("True", 2), ("self.proto_.graph.node[-1].op_type != 'Tile'", 1)])
def test_a_target_that_runs_no_plain_case_is_unavailable(opconform, write, tmp_path, when, status):
    write("site/sitecustomize.py", BREAKS_REFERENCE.format(when=when))
    given = write("a.json", transpose([2, 3]))
    ran = opconform("replay", given, "--target", "onnx-reference", env={"PYTHONPATH": str(tmp_path / "site")})
    assert (ran.status, "is unavailable" in ran.err, len(ran.findings)) == (status, status == 2, 2 - status), ran


def test_a_silent_crash_shows_the_line_that_died_and_none_of_ours(start):
    tester = start(kernel("ctypes.string_at(0)"))
    trial = tester.check(VALID)
    shown = "\n".join(evidence(finding_of(tester, trial, trial.verdict.failures[0])[0]))
    assert ("died at" in shown, "in string_at" in shown, "host.py" in shown) == (True, True, False)
