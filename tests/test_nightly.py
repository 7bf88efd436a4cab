import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.kernels import CORRECT, SEARCH, WRONG_AT_RANK_5, buggy

ROOT = Path(__file__).parent.parent
TWO_OPS = ("--op", "transpose", "--op", "tile")


def test_a_bug_is_new_then_still_failing_then_fixed(opconform, write):
    def night(number, module):
        baseline = ["--baseline", f"night{number - 1}"] if number else []
        arguments = ("--target", write("k.py", module), "--op", "transpose", "--examples", 250, "--seed", number)
        ran = opconform("run", *arguments, "--out", f"night{number}", *baseline)
        return ran.status, [(each["id"], each["change"]) for each in (*ran.findings, *ran.results["fixed"])]

    assert night(0, CORRECT) == (0, [])
    status, ((name, change),) = night(1, WRONG_AT_RANK_5)
    assert (status, change) == (1, "new tonight")
    assert night(2, WRONG_AT_RANK_5) == (1, [(name, "still failing")])
    assert night(3, CORRECT) == (0, [(name, "fixed")])


def test_lost_coverage_fails(opconform, write):
    assert opconform("run", "--target", write("k.py", CORRECT), *TWO_OPS, *SEARCH).status == 0
    ran = opconform(
        "run", "--target", write("k.py", CORRECT + "\ndel tile"), *TWO_OPS, *SEARCH, "--baseline", "results"
    )
    assert (ran.status, [each["subject"] for each in ran.results["lost"]]) == (1, ["tile"])
    assert "LOST COVERAGE" in ran.out


@pytest.mark.parametrize("examples", [40, 750])
def test_shards_merge_into_the_whole_run(opconform, write, examples):
    common = ("run", "--target", write("k.py", WRONG_AT_RANK_5), *TWO_OPS, "--seed", 1, "--examples", examples)
    whole = opconform(*common, "--out", "whole")
    parts = [opconform(*common, "--shard", f"{index}/2", "--out", f"part{index}") for index in (1, 2)]
    assert all(0 < part.cell("tile")["cases"] < examples for part in parts)
    merged = opconform("report", "part1", "part2", "--out", "merged")
    assert (merged.status, merged.results["cells"]) == (1, whole.results["cells"])
    assert [each["id"] for each in merged.findings] == [each["id"] for each in whole.findings]
    assert merged.path(merged.findings[0]).exists()
    assert len(merged.results["replays"]) == len(whole.results["replays"])
    for folders, message in ((["part1"], "shard 2/2 is missing"), (["part1", "part2", "whole"], "overlap")):
        refused = opconform("report", *folders, "--out", "no")
        assert (refused.status, message in refused.err) == (2, True), refused


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 1, "se', "cut short"), ('{"format": 9}', "newer"), ('{"format": 1}', "seed")]
)
def test_damaged_results_are_refused(opconform, write, text, message):
    write("old/results.json", text)
    ran = opconform("report", "old")
    assert (ran.status, message in ran.err) == (2, True), ran


def test_a_budget_reaches_every_search_and_its_findings_repeat(opconform, write):
    module = write("k.py", WRONG_AT_RANK_5)
    ran = opconform("run", "--target", module, *TWO_OPS, "--op", "pad", "--budget", "8s", "-n", 2)
    assert ran.results["complete"], ran
    assert all(cell["cases"] for cell in ran.results["cells"])
    assert opconform("replay", ran.path(ran.new[0]), "--target", module, "--out", "again").status == 1


def test_workers_in_other_folders_send_their_findings_home(opconform, write, tmp_path):
    write("k.py", WRONG_AT_RANK_5)
    workers = [f"--tx=popen//chdir={tmp_path / name}" for name in ("east", "west")]
    ran = opconform("run", "--target", "k.py", *TWO_OPS, *SEARCH, "--tx", workers[0][5:], workers[1])
    assert (ran.status, ran.cell("tile")["cases"]) == (1, 250), ran
    assert ran.path(ran.new[0]).exists()
    assert not [*tmp_path.glob("east/results"), *tmp_path.glob("west/results")]


def test_a_worker_without_our_disk_gets_the_module_and_the_limits(write, tmp_path, monkeypatch):
    from opconform.harness.planning.spec import parse_spec
    from opconform.harness.planning.target import resolve

    monkeypatch.setenv("OPCONFORM_CACHE", str(tmp_path / "cache"))
    files = write("k.py", CORRECT), write("l.toml", "ops = 'tile'\n[[rule]]\nname = 'r'\nmax_rank = 2")
    spec = parse_spec("k.py,limits=l.toml", tmp_path)
    for file in files:
        file.unlink()
    target = resolve(spec)
    assert (Path(target.adapter.settings["path"]).read_text(), target.profile.ops) == (CORRECT, ("tile",))


def test_pytest_runs_the_suites_with_the_same_options(opconform, write, tmp_path):
    options = ["--target", str(write("k.py", WRONG_AT_RANK_5)), *TWO_OPS, "--seed", "1", "--examples", "250"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "suites",
        *options,
        f"--out={tmp_path / 'a'}",
        "-n",
        "2",
        "-p",
        "no:cacheprovider",
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    assert re.search(r"\b1 failed, \d+ passed", done.stdout)
    assert (
        json.loads((tmp_path / "a" / "results.json").read_text())["cells"]
        == opconform("run", *options).results["cells"]
    )


def test_a_new_run_keeps_earlier_findings(opconform, write):
    first = opconform("run", "--target", write("k.py", WRONG_AT_RANK_5), "--op", "transpose", *SEARCH)
    kept = first.path(first.new[0])
    assert opconform("run", "--target", write("k.py", CORRECT), "--op", "transpose", *SEARCH).status == 0
    assert kept.exists()
    assert len(list((first.folder / "earlier").iterdir())) == 1


def test_fail_fast_stops_at_the_first_finding(opconform, write):
    ran = opconform(
        "run", "--target", write("k.py", WRONG_AT_RANK_5), *TWO_OPS, "--budget", "1h", "--fail-fast", "-n", 2
    )
    assert (ran.status, len(ran.new), ran.results["complete"]) == (1, 1, False), ran


def test_one_worker_at_a_time_uses_a_shared_device(opconform, write):
    exclusive = "os.mkdir('busy'); time.sleep(0.002); os.rmdir('busy')"
    module = buggy("tile", exclusive)
    assert (
        opconform(
            "run", "--target", f"{write('k.py', module)},workers=1", "--op", "tile", *SEARCH, "--examples", 500, "-n", 2
        ).status
        == 0
    )


def wait_for(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.1)
    raise AssertionError("it never happened")


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL", "worker"])
def test_a_stopped_run_keeps_its_findings_and_leaves_no_child(write, tmp_path, how):
    starts_a_child = "\nimport subprocess; subprocess.Popen(['sleep', '999'])"
    write("k.py", WRONG_AT_RANK_5 + starts_a_child)
    workers = "2" if how in ("SIGTERM", "worker") else "0"
    arguments = ["--target", "k.py", "--op", "transpose", "--budget", "8s" if how == "worker" else "1h", "-n", workers]
    process = psutil.Popen(
        [sys.executable, "-m", "opconform", "run", *arguments], cwd=tmp_path, stdout=subprocess.DEVNULL
    )
    file = tmp_path / "results" / "results.json"
    try:
        wait_for(lambda: file.exists() and any(each["cause"] for each in json.loads(file.read_text())["findings"]))
        family = process.children(recursive=True)
        if how == "worker":
            process.children()[0].kill()
        else:
            process.send_signal(signal.Signals[how])
        assert process.wait(120) != 0
    finally:
        if process.poll() is None:
            process.kill()
    results = json.loads(file.read_text())
    assert not results["complete"]
    assert (file.parent / results["findings"][0]["fixture"]).exists()
    assert "INCOMPLETE" in (file.parent / "report.html").read_text()

    def alive(child):
        try:
            return child.is_running() and child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(alive, family)))
