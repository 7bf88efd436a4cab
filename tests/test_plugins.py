"""A third party's adapter, which also stands in for targets that batch and delegate. It is a test double."""

import pytest

from tests.kernels import SEARCH

ADAPTER = """
import os
import opconform
from opconform import Refusal, Tensor, expected_outputs
from opconform.targets.runner import Outputs, UnsupportedError

BUG = os.environ.get("BUG")

class Double(opconform.Adapter):
    name = "double"
    runner = "double:DoubleRunner"
    batch = 20

    def prepare(self, job):
        if BUG == "adapter":
            raise KeyError("ours")
        return job.case

class DoubleRunner(opconform.Runner):
    def run(self, case):
        if BUG == "alone" and case.inputs["x"].rank == 6:
            raise Refusal("six")
        return Outputs(tuple(map(Tensor.of, expected_outputs(case))), delegated=BUG != "undelegated")

    def run_batch(self, cases):
        if BUG == "together" and {1, 6} <= {case.inputs["x"].rank for case in cases}:
            raise Refusal("mixed")
        if BUG == "unshared" and len(cases) > 5:
            raise UnsupportedError("too many to judge")
        return [self.run(case) for case in cases]
"""


@pytest.fixture
def call(opconform, write, tmp_path):
    write("site/double.py", ADAPTER)
    write("site/double-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: double\nVersion: 1\n")
    write("site/double-1.dist-info/entry_points.txt", "[opconform.targets]\ndouble = double:Double\n")
    return lambda bug, *arguments: opconform(*arguments, env={"PYTHONPATH": str(tmp_path / "site"), "BUG": bug})


RUN = ("run", "--target", "double,invalid=skip", "--op", "tile", *SEARCH)


def test_an_entry_point_adds_a_target_and_lost_delegation_fails(call):
    assert "double" in call("", "targets").out
    ran = call("", *RUN)
    assert (ran.status, ran.cell("tile")["delegated"]) == (0, 250), ran
    ran = call("undelegated", *RUN, "--baseline", "results")
    assert (ran.status, "cases are delegated, down from" in ran.out) == (1, True), ran


def test_a_failure_in_a_batch_is_confirmed_alone(call):
    ran = call("alone", *RUN)
    (finding,) = ran.findings
    assert ran.fixture(finding)["inputs"]["x"]["shape"] == [1] * 6
    assert "preceded_by" not in ran.fixture(finding)


def test_a_failure_that_needs_its_batch_keeps_it(call):
    ran = call("together", *RUN)
    (finding,) = ran.findings
    assert len(ran.fixture(finding)["preceded_by"]) == 1
    assert call("together", "replay", ran.path(finding), "--target", "double", "--out", "again").status == 1


def test_a_batch_that_cannot_be_judged_is_split_and_blames_nobody(call):
    ran = call("unshared", *RUN)
    assert (ran.status, ran.cell("tile")["cases"]) == (0, 250), ran


def test_an_adapter_bug_is_our_error_and_no_finding(call):
    ran = call("adapter", *RUN)
    assert (ran.status, ran.findings, "KeyError: 'ours'" in ran.err) == (2, [], True), ran
