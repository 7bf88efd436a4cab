"""The guide, as it is printed: every command runs in one folder, and says what the guide shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.releases
ROOT = Path(__file__).parent.parent.parent
GUIDE = (ROOT / "docs" / "guide.md").read_text()


def steps():
    """Each command with the lines shown under it, in which `...` stands for anything."""
    for block in re.findall(r"```console\n(.*?)```", GUIDE, re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = step.splitlines()
            yield command, [".*".join(map(re.escape, line.split("..."))) for line in shown]


def test_the_guide_goes_from_init_through_a_red_night_to_a_green_one(tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    used = []
    for command, shown in steps():
        done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, capture_output=True, text=True)
        said = f"$ {command}\n{done.stdout}{done.stderr}"
        assert done.returncode == 0, said
        lines = iter(done.stdout.splitlines())
        for pattern in shown:
            assert any(re.fullmatch(pattern, line) for line in lines), f"{pattern} is not next in:\n{said}"
        used += re.findall(r"^opconform (\w+)", command)
        if script := re.search(r"^Run it with: (.*)", done.stdout, re.MULTILINE):
            failed = subprocess.run(["bash", "-c", script[1]], cwd=tmp_path, capture_output=True, text=True)
            assert (failed.returncode, "FAILED" in failed.stdout + failed.stderr) == (1, True), failed
    assert used == ["init", "run", "replay", "bisect", "export", "promote", "run", "prune", "run"]


@pytest.mark.parametrize("folder", [".", "python/our kernels"])
def test_the_workflow_of_init_passes_actionlint(tmp_path, folder):
    actionlint = shutil.which("actionlint", path=f"{os.environ['PATH']}{os.pathsep}{ROOT / 'build' / 'tools' / 'bin'}")
    assert actionlint, "install actionlint, as .ci/run does"
    (tmp_path / ".git").mkdir()
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, "-m", "opconform", "init"], cwd=tmp_path / folder, check=True)
    done = subprocess.run([actionlint, ".github/workflows/opconform.yml"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
