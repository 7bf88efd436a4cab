import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())

    @property
    def findings(self):
        return self.results["findings"]

    @property
    def new(self):
        return [finding for finding in self.findings if finding["status"] == "new"]

    def cell(self, op):
        (cell,) = (cell for cell in self.results["cells"] if cell["op"] == op)
        return cell

    def path(self, finding):
        return self.folder / finding["fixture"]

    def fixture(self, finding):
        return json.loads(self.path(finding).read_text())

    def __repr__(self):
        return f"exit {self.status}\n{self.out}\n{self.err}"


@pytest.fixture(scope="session")
def command_server():
    script = Path(__file__).with_name("command_server.py")
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield server


@pytest.fixture
def python_m(tmp_path, command_server):
    """Runs a module in the test's folder, and gives its exit status, output and errors."""

    def call(*words):
        with NamedTemporaryFile("r") as out, NamedTemporaryFile("r") as err:
            request = {"words": words, "cwd": str(tmp_path), "env": dict(os.environ), "out": out.name, "err": err.name}
            print(json.dumps(request), file=command_server.stdin, flush=True)
            return int(command_server.stdout.readline()), out.read(), err.read()

    return call


@pytest.fixture
def opconform(tmp_path, python_m):
    """Runs the command line in an empty folder, as a user would. `run` uses one process unless `-n` says otherwise.

    With `env` it gets an interpreter of its own, since a variable may matter to the imports.
    """

    def call(*arguments, env=None):
        words = [str(each) for each in arguments]
        if words[0] == "run" and not {"-n", "--tx"}.intersection(words):
            words += ["-n", "0"]
        folder = tmp_path / (words[words.index("--out") + 1] if "--out" in words else "results")
        if env is None:
            return Ran(*python_m("opconform", *words), folder)
        command = [sys.executable, "-m", "opconform", *words]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=900)
        return Ran(done.returncode, done.stdout, done.stderr, folder)

    return call


@pytest.fixture
def write(tmp_path):
    """Writes text, or a JSON document, to a file in the test's folder."""

    def put(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(content) if isinstance(content, str) else json.dumps(content))
        return path

    return put


@pytest.fixture
def reproduce(opconform):
    """Exports a case file, and runs the script in the target's own interpreter with opconform out of its reach."""

    def call(case_file, target):
        from opconform.harness.execution.launching import environment_of
        from opconform.harness.planning.spec import parse_spec
        from opconform.harness.planning.target import resolve

        folder = f"exported-{Path(case_file).stem}-{abs(hash(target))}"
        exported = opconform("export", case_file, "--target", target, "--out", folder)
        assert exported.status == 0, exported
        environment = environment_of(resolve(parse_spec(target, exported.folder.parent)))
        python = environment.python if environment else sys.executable
        launch = "import runpy, sys; sys.modules['opconform'] = None; runpy.run_path(sys.argv[1], run_name='__main__')"
        script = exported.folder / "reproduce.py"
        done = subprocess.run([python, "-c", launch, script], capture_output=True, text=True, timeout=600)
        return Ran(done.returncode, done.stdout, done.stderr, exported.folder)

    return call
