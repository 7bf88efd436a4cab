"""`opconform bisect`: the search by itself, and the command on releases of a test double in an index of our own."""

import itertools
import os
import sysconfig
import tomllib
import zipfile

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from opconform.cases.errors import InputError
from opconform.harness.judging.verdict import Kind
from opconform.harness.known.bisection import Tried, bisect, span
from opconform.harness.known.versions import extended, side_of
from tests.kernels import transpose

SYMPTOMS = {".": (), "x": ((Kind.WRONG_SHAPE, None),), "c": ((Kind.CRASH, None),)}


def search(history, sought=None):
    """`history` has a letter for each release: one of `SYMPTOMS`, or `?` for one that cannot tell."""
    asked = []

    def attempt(release):
        asked.append(release.major)
        letter = history[release.major]
        return None if letter == "?" else Tried(release, release, SYMPTOMS[letter])

    found = bisect([Version(str(at)) for at in range(len(history))], attempt, sought and SYMPTOMS[sought][0])
    assert len(set(asked)) == len(asked)
    return found.failing.release.major, found.other.release.major, [each.major for each in found.between], asked


def test_every_short_history_gives_its_neighbours_in_both_directions():
    for before, after in ("x.", ".x"):
        for change, skips in itertools.product(range(1, 7), itertools.product((False, True), repeat=7)):
            history = "".join("?" if skip else (before, after)[at >= change] for at, skip in enumerate(skips))
            if before not in history or after not in history:
                with pytest.raises(InputError, match="no answer"):
                    search(history)
                continue
            last, first = history.rindex(before), history.index(after)
            pair = (last, first) if before == "x" else (first, last)
            assert search(history)[:3] == (*pair, list(range(last + 1, first))), history


def test_it_tries_few_of_many_releases():
    assert len(search("." * 700 + "x" * 300)[3]) <= 12


def test_another_failure_masks_the_bug_unless_no_release_passes():
    assert search("..ccxx")[:3] == (4, 1, [2, 3])
    assert search("cc..xx")[:3] == (4, 3, [])
    assert search("cc..xx", sought="c")[:3] == (1, 2, [])


def test_previews_count_only_beside_one_and_a_yanked_end_is_tried():
    listed = list(map(Version, ["0.9", "1.0.0", "1.1rc1", "1.1", "1.1+cpu", "2.0"]))
    assert list(map(str, span(listed, Version("1.5"), Version("1")))) == ["1.0.0", "1.1", "1.5"]
    assert list(map(str, span(listed, Version("1.1rc1"), Version("1.1")))) == ["1.1rc1", "1.1"]


@pytest.mark.parametrize(("older", "newer"), [("1.9", "1.10"), ("2rc1", "2"), ("2", "2.post1"), ("2.dev3", "2rc1")])
def test_the_range_holds_the_failing_release_and_not_its_neighbour(older, newer):
    for failing, passing in ((older, newer), (newer, older)):
        versions = SpecifierSet(
            side_of(Version(failing), Version(passing), is_fixed=failing == older), prereleases=True
        )
        assert (f"{failing}+cpu" in versions, f"{passing}+cpu" in versions) == (True, False)


def test_only_a_span_of_releases_is_extended():
    ranges = ("==1.2", ">=1.2,<=1.4", "<1.3", "==1.*")
    assert [extended(each, Version("2")) for each in ranges] == [">=1.2,<=2", ">=1.2,<=2", None, None]


ADAPTER = """
import opconform

class Double(opconform.Adapter):
    name, package, runner = "double", "opconform-double", "double_runner:DoubleRunner"

    def requirements(self, version):
        return [[f"{self.package}=={version}"]]
"""
RUNNER = """
from opconform.targets.runner import Runner

class DoubleRunner(Runner):
    def versions(self):
        return {{"core": "{major}0.0+cpu"}}

    def run(self, case):
        x = case.inputs["x"].array()
        return [x.T[None] if {major} >= 5 and x.ndim == 3 else x.T]
"""


@pytest.fixture
def call(opconform, write, tmp_path, monkeypatch):
    """Release 3 does not install, 4 does not load, and the bug comes with 5. Each reports ten times its number."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    folder = write("simple/opconform-double/index.html", "").parent
    for major in range(1, 7):
        info, needs = f"opconform_double-{major}.dist-info", "Requires-Dist: opconform-absent\n" * (major == 3)
        files = {
            "double_runner.py": "import absent" if major == 4 else RUNNER.format(major=major),
            "numpy.pth": sysconfig.get_path("purelib"),
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: opconform-double\nVersion: {major}\n{needs}",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        with zipfile.ZipFile(folder / f"opconform_double-{major}-py3-none-any.whl", "w") as wheel:
            for name, text in {**files, f"{info}/RECORD": "".join(f"{name},,\n" for name in files)}.items():
                wheel.writestr(name, text)
    links = "".join(f'<a href="{each.name}">{each.name}</a>' for each in folder.glob("*.whl"))
    write("simple/opconform-double/index.html", links)
    write("site/double.py", ADAPTER)
    write("site/double-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: double\nVersion: 1\n")
    write("site/double-1.dist-info/entry_points.txt", "[opconform.targets]\ndouble = double:Double\n")
    write("case.json", transpose([1, 2, 3]))
    env = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": folder.parent.as_uri(),
        "OPCONFORM_CACHE": str(tmp_path / "cache"),
        "UV_CACHE_DIR": str(tmp_path / "uv"),
        "PYTHONPATH": str(tmp_path / "site"),
    }
    return lambda *arguments: opconform(*arguments, env=env)


ENTRY = """
[[failure]]
name = "rank-3"
target = "double"
kind = "wrong-shape"
reason = "It adds an axis."
fixture = "case.json"
when = { op = "transpose", rank = 3 }
"""


def test_broken_releases_are_skipped_known_failures_ignored_and_the_range_works_as_pasted(call, write):
    write("pyproject.toml", "[tool.opconform]\nknown = 'known.toml'")
    write("known.toml", ENTRY)
    ran = call("bisect", "case.json", "--target", "double==6", "--from", "6", "--to", "v2")
    *_, between, _, answer, versions = ran.out.splitlines()
    assert (ran.status, ran.out.count("skipped: "), between.endswith("3, 4.")) == (0, 2, True), ran
    assert answer == "Began to fail: opconform-double 2 passes, and opconform-double 5 fails (wrong-shape)."
    assert tomllib.loads(versions) == {"versions": ">=50.0"}

    write("known.toml", ENTRY + versions)
    ran = call("replay", "case.json", "--target", "double==2", "--target", "double==5")
    assert (ran.status, [(each["target"], each["status"]) for each in ran.findings]) == (0, [("double==5", "known")])

    ran = call("bisect", "case.json", "--target", "double", "--from", "5", "--to", "6")
    assert (ran.status, "fails on both 5 and 6" in ran.err, "versions" in ran.out) == (2, True, False), ran


@pytest.mark.parametrize(
    ("target", "first", "message"),
    [("onnxruntime@python3", "1", "without @PATH"), ("onnxruntime", "old", "not a version"), ("torch", "2.0", "both")],
)
def test_bad_usage_is_refused_before_anything_is_installed(call, tmp_path, target, first, message):
    ran = call("bisect", "case.json", "--target", target, "--from", first, "--to", "2")
    assert (ran.status, message in ran.err, (tmp_path / "cache").exists()) == (2, True, False), ran
