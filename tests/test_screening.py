"""A slow target with a cheap first stage. It is a test double, which notes each stage that it runs."""

import pytest

ADAPTER = """
import os
import opconform
from opconform import Refusal, expected_outputs
from opconform.targets.outcomes import Screened
from opconform.targets.runner import EarlyRefusal

BUG = os.environ["BUG"]

class Staged(opconform.Adapter):
    name = "staged"
    runner = "staged:StagedRunner"
    scope = opconform.Scope(invalid=False)
    slow = screens = True
    picks = 1

    def prepare(self, job):
        return job.case, True

    def as_screen(self, payload):
        return payload[0], False

class StagedRunner(opconform.Runner):
    def run(self, payload):
        case, in_full = payload
        x = case.inputs["x"]
        is_hit = x.rank == 3 and x.dtype == "int16"
        if BUG == "importer" and is_hit:
            raise EarlyRefusal("no such import")
        (out,) = expected_outputs(case)
        if not in_full:
            is_misstated = is_hit and BUG in ("shape", "stated only")
            shape = (*out.shape, 1) if is_misstated else (None, *out.shape[1:])[: out.ndim]
            return Screened((("", shape),))
        with open("compiled", "a") as log:
            log.write(".")
        if BUG == "compiler" and is_hit:
            raise Refusal("no such kernel")
        return [out[..., None] if BUG == "shape" and is_hit else out]
"""


@pytest.fixture
def search(opconform, write, tmp_path):
    write("site/staged.py", ADAPTER)
    write("site/staged-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: staged\nVersion: 1\n")
    write("site/staged-1.dist-info/entry_points.txt", "[opconform.targets]\nstaged = staged:Staged\n")
    run = ("run", "--target", "staged", "--op", "tile", "--seed", 1, "--examples", 3, "--no-regressions")
    return lambda bug: opconform(*run, env={"PYTHONPATH": str(tmp_path / "site"), "BUG": bug})


def test_screened_cases_are_never_counted_as_run_and_show_no_bug_of_a_later_stage(search):
    ran = search("compiler")
    cell = ran.cell("tile")
    assert (ran.status, cell["cases"], cell["distinct"], cell["compared"]) == (0, 3, 3, 3), ran
    assert 700 < cell["screened"] <= 3 * 249
    assert f"{cell['screened']} only screened" in ran.out


def test_a_refusal_of_the_first_stage_is_found_among_the_spare_cases_and_shrunk_there(search, tmp_path):
    ran = search("importer")
    (finding,) = ran.findings
    assert (finding["kind"], ran.fixture(finding)["inputs"]["x"]["shape"]) == ("refused", [1, 1, 1])
    assert ran.cell("tile")["cases"] == 3 + finding["count"]
    assert len((tmp_path / "compiled").read_text()) <= 4  # The picks, and the check that the target works.


@pytest.mark.parametrize(("bug", "kinds"), [("shape", ["wrong-shape"]), ("stated only", [])])
def test_a_wrong_type_in_the_first_stage_is_a_finding_only_if_the_result_has_it(search, bug, kinds):
    ran = search(bug)
    assert [each["kind"] for each in ran.findings] == kinds, ran
    assert ran.cell("tile")["cases"] > 3
