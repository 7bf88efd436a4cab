"""`opconform init`, and the steps of the workflow that it writes."""

import json
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

from opconform import workflow
from opconform.harness.planning.settings import find_project
from tests.kernels import CORRECT

WORKFLOW = ".github/workflows/opconform.yml"
CPU_INDEX = "PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu"


def run_step(folder, name, *, before="", change=("", ""), **variables):
    text = (folder / WORKFLOW).read_text()
    script = re.search(rf"- name: {name}.*?run: \|\n((?: {{10}}[^\n]*\n)+)", text, re.DOTALL)[1]
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **variables}
    command = ["bash", "-eo", "pipefail", "-c", f"{before}\n{textwrap.dedent(script).replace(*change)}"]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_it_adds_to_a_file_as_it_was_saved_and_then_overwrites_nothing(opconform, tmp_path):
    own = b'\xef\xbb\xbf# Uses opconform.\r\n[project]\r\nname = "ours"  # No last line end.'
    settings = tmp_path / "pyproject.toml"
    settings.write_bytes(own)
    assert opconform("init", "--target", "onnx-reference").status == 0
    written, project = settings.read_bytes(), find_project(tmp_path)
    assert (written.startswith(own), written.count(b"\n")) == (True, written.count(b"\r\n"))
    assert (project.targets, project.known) == (("onnx-reference",), (tmp_path / "known.toml",))

    (tmp_path / WORKFLOW).write_text("Ours.")
    ran = opconform("init", "--target", "onnxruntime")
    assert (ran.status, ran.out.count("Left "), "--target is not used" in ran.out) == (0, 2, True), ran
    assert (settings.read_bytes(), (tmp_path / WORKFLOW).read_text()) == (written, "Ours.")


@pytest.mark.parametrize(
    ("content", "target", "message"),
    [("[project", "torch", "not valid TOML"), ("tool = {}", "torch", "yourself"), ("", "torhc", "did you mean torch")],
)
def test_after_bad_input_nothing_is_written(opconform, write, tmp_path, content, target, message):
    settings = write("pyproject.toml", content)
    ran = opconform("init", "--target", target)
    assert (ran.status, message in ran.err) == (2, True), ran
    assert (list(tmp_path.iterdir()), settings.read_text()) == ([settings], content)


def test_the_first_night_has_no_baseline_and_becomes_that_of_the_second(opconform, write, tmp_path):
    write("k.py", CORRECT)
    assert opconform("init", "--target", "k.py").status == 0
    short = ("--budget 30m", "--examples 10 --op tile --op select -n 0")

    def night(change, **variables):
        status = run_step(tmp_path, "Search", change=change, **variables).returncode
        assert run_step(tmp_path, "Publish", GITHUB_STEP_SUMMARY=str(tmp_path / "summary")).returncode == 0
        results, baseline = (
            json.loads((tmp_path / name / "results.json").read_text()) for name in ("results", "baseline")
        )
        return status, bool(results["baseline"]), results == baseline

    less = (short[0], short[1].replace("--op select", ""))
    assert night(short) == (0, False, True)
    assert night(less) == (1, True, False)
    assert night(less, ACCEPT_FALL="true") == (0, True, True)


def test_a_job_installs_the_releases_that_are_here_and_torch_for_the_cpu(opconform, tmp_path, request):
    assert opconform("init", "--target", "torch", "--target", "tvm==0.27.0.post1").status == 0
    shown = run_step(tmp_path, "Install", before='pip() { echo "$@"; }', SOURCE="./a b; c").stdout
    assert re.fullmatch(r"install \./a b; c\ninstall torch==[\d.]+ numpy\n", shown), shown
    unset = run_step(tmp_path, "Install", before="pip() { :; }", SOURCE="")
    assert (unset.returncode, "OPCONFORM_SOURCE" in unset.stderr) == (1, True)
    for path in (tmp_path / WORKFLOW, request.config.rootpath / ".github" / "workflows" / "nightly.yml"):
        assert CPU_INDEX in path.read_text()


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (
            {"url": "https://a.invalid/o.git", "vcs_info": {"vcs": "git", "commit_id": "c0"}},
            "git+https://a.invalid/o.git@c0",
        ),
        ({"url": "https://a.invalid/o.whl"}, "https://a.invalid/o.whl"),
        ({"url": "file:///repository/third%20party/o"}, "./../third party/o"),
        ({"url": "file:///elsewhere/o"}, ""),
    ],
)
def test_a_job_gets_opconform_from_where_it_came(monkeypatch, origin, source):
    double = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    monkeypatch.setattr(workflow.metadata, "distribution", lambda name: double)
    assert workflow.own_source(Path("/repository"), Path("/repository/python")) == source
