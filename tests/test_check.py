"""`check`, and the guide's examples of it, in a user's own pytest."""

import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import opconform as api
from opconform import UnsupportedError, check, read_case
from tests.kernels import CORRECT, NEGATIVE_ZERO, SEARCH, WRONG_AT_RANK_5, buggy, case, tensor, transpose

ROOT = Path(__file__).parent.parent
GUIDE = ROOT / "docs" / "pytest.md"
RANK_5 = transpose([1, 2, 1, 3, 1])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    api.checking._close()


@pytest.fixture
def run_example(write, python_m):
    def call(name):
        write(name, re.search(rf"```python\n(# {name}\n.*?)```", GUIDE.read_text(), re.DOTALL)[1])
        _, out, err = python_m("pytest", name, "--hypothesis-seed=1")
        return out + err

    return call


def test_a_failure_raises_with_the_finding_and_an_edit_is_seen(write):
    write("k.py", WRONG_AT_RANK_5)
    assert check(read_case(write("low.json", transpose([2, 3]))), "k.py") is None
    with pytest.raises(AssertionError, match=r"(?s)wrong-value in transpose on k\.py.*expected.*actual"):
        check(read_case(write("high.json", RANK_5)), "k.py")
    write("k.py", CORRECT)
    assert check("high.json", "k.py") is None


def test_a_crash_fails_one_call(write):
    target = write("k.py", buggy("transpose", "if out.ndim == 5: os.abort()"))
    with pytest.raises(AssertionError, match="SIGABRT"):
        check(write("high.json", RANK_5), target)
    assert check(write("low.json", transpose([2, 3])), target) is None


def test_the_worker_is_kept_and_ends_with_the_process(write, tmp_path):
    write("k.py", buggy("transpose", "print(os.getpid(), os.getppid(), file=open('pids', 'a'), flush=True)"))
    write("low.json", transpose([2, 3]))
    script = "from opconform import check\nfor _ in range(3): check('low.json', 'k.py')"
    subprocess.run([sys.executable, "-B", "-c", script], check=True)
    lines = (tmp_path / "pids").read_text().splitlines()
    assert (len(lines), len(set(lines))) == (3, 1)
    assert not any(psutil.pid_exists(int(pid)) for pid in lines[0].split())
    assert {path.name for path in tmp_path.iterdir()} <= {"k.py", "low.json", "pids", "__pycache__"}


def test_unsupported_is_no_pass(write):
    write("k.py", buggy("transpose", "raise NotImplementedError('not yet')"))
    with pytest.raises(UnsupportedError, match="not yet"):
        check(write("low.json", transpose([2, 3])), "k.py")
    with pytest.raises(AssertionError, match="can no longer run"):
        check(write("own.json", {**transpose([2, 3]), "target": {"name": "k.py"}}), "k.py")


def test_a_known_failure_raises_only_if_asked(write):
    assert check(write("zero.json", NEGATIVE_ZERO), "onnxruntime").startswith("where-negative-zero: ")
    with pytest.raises(AssertionError, match="wrong-value in select_v2"):
        check("zero.json", "onnxruntime", known=False)


def test_the_projects_targets_and_ops_apply(write, tmp_path):
    write("src/k.py", "import numpy as np\ndef roll(x, shift, axis): return np.roll(x, -shift, axis)")
    settings = f"targets = ['src/k.py,label=ours']\nops = ['{ROOT / 'examples/my_op.py'}']"
    write("pyproject.toml", f"[tool.opconform]\n{settings}")
    write("tests/roll.json", case("roll", {"x": tensor([3])}, shift=1, axis=0))
    command = [sys.executable, "-c", "from opconform import check; check('roll.json', 'ours')"]
    done = subprocess.run(command, cwd=tmp_path / "tests", capture_output=True, text=True)
    assert "AssertionError: NEW wrong-value in roll" in done.stderr


def test_bad_input_says_what_is_wrong(write):
    with pytest.raises(Exception, match="there is no file"):
        check(write("low.json", transpose([2, 3])), "absent.py")
    with pytest.raises(TypeError, match="not dict"):
        check(RANK_5, "onnxruntime")


@pytest.mark.parametrize(
    ("kernels", "words"),
    [
        (f"{CORRECT}\nimport time\ntime.sleep(1.5)", "1 passed"),
        (buggy("transpose", "if out.ndim == 1: raise NotImplementedError"), "1 passed"),
        (buggy("transpose", "if out.ndim > 1: raise ValueError('no')"), "AssertionError: NEW refused in transpose"),
        (buggy("transpose", "raise NotImplementedError"), "1 failed"),
    ],
    ids=["slow to start", "partly unsupported", "wrong", "wholly unsupported"],
)
def test_the_guides_property(write, run_example, kernels, words):
    write("kernels.py", kernels)
    assert words in run_example("test_kernels.py")


def test_the_guides_regressions(write, opconform, run_example):
    write("kernels.py", f"{WRONG_AT_RANK_5}\ndef add(x, y): raise NotImplementedError")
    write("pyproject.toml", "[tool.opconform]\nknown = ['known.toml']")
    ran = opconform("run", "--target", "kernels.py", "--op", "transpose", *SEARCH)
    assert opconform("promote", ran.path(ran.new[0])).status == 0
    write("regressions/low.json", transpose([2, 3]))
    write("regressions/add.json", case("add", {"x": tensor([2]), "y": tensor([2])}))
    assert "1 failed, 1 passed, 1 skipped" in run_example("test_regressions.py")
    assert opconform("promote", ran.path(ran.new[0]), "--known", "known.toml", "--reason", "Later.").status == 0
    assert "1 passed, 1 skipped, 1 xfailed" in run_example("test_regressions.py")


def test_the_guides_strategies_pass_on_a_right_kernel_and_fail_on_a_wrong_one(write, run_example):
    write("kernels.py", CORRECT)
    assert "1 passed" in run_example("test_where.py")
    assert "1 passed" in run_example("test_transpose.py")
    write("kernels.py", buggy("select_v2", "if not out.size: return out.ravel()"))
    assert "1 failed" in run_example("test_where.py")


def test_a_fault_at_rank_5_prints_a_case_of_two_elements_at_most_that_can_be_pasted(write, run_example):
    write("kernels.py", buggy("transpose", "if out.ndim >= 5 and out.size: return np.zeros_like(out)"))
    printed = re.search(r"case=(Case\(.*\)),\n", run_example("test_transpose.py"))[1]
    names = {}
    exec("from opconform import *", names)
    pasted = eval(printed, names)
    assert (pasted.inputs["x"].rank, pasted.inputs["x"].size <= 2) == (5, True)
    with pytest.raises(AssertionError, match="wrong-value in transpose"):
        check(pasted, "kernels.py")
