"""A user's own limits, and a partitioner that is tested against them."""

import math
from pathlib import Path

import pytest

from opconform.cases.errors import InputError
from opconform.cases.scope import Scope
from opconform.oracles.evaluate import expect
from opconform.oracles.limits.files import parse_profile
from opconform.strategies.stream import Stream
from tests.kernels import SEARCH

EXAMPLES = Path(__file__).parent.parent / "examples"
LIMITS = EXAMPLES / "npu_limits.toml"
PARTITIONER = (EXAMPLES / "my_partitioner.py").read_text()


@pytest.fixture
def run(opconform, write):
    def call(old="", new=""):
        assert old in PARTITIONER
        return opconform("run", "--target", f"{write('p.py', PARTITIONER.replace(old, new))},limits={LIMITS}", *SEARCH)

    return call


def test_a_right_partitioner_is_seen_on_both_sides_of_each_limit(run):
    ran = run()
    assert (ran.status, ran.findings) == (0, []), ran
    assert len(ran.cell("concat")["limits"]) == 4
    for limit in ran.cell("concat")["limits"]:
        assert set(limit["seen"]) == {"below accepted", "at accepted", "above rejected"}
    assert "At the limit" in (ran.folder / "report.html").read_text()


def test_a_limit_on_the_wrong_side_is_found_at_its_smallest(run, reproduce):
    ran = run("node.declared.size >", "max(each.size for each in tensors) >")
    (finding,) = (each for each in ran.findings if each["ops"] == ["select"])
    assert finding["kind"] == "wrong-decision"
    assert "output-elements" in finding["rule"]
    assert "too many output elements" in finding["message"]
    assert 65536 < math.prod(ran.fixture(finding)["inputs"]["x"]["shape"]) < 1.5 * 65536
    assert reproduce(ran.path(finding), finding["target"]).status == 1


@pytest.mark.parametrize(("new", "start", "rank"), [("> 5", "accepted", 5), ("> 3", "rejected", 4)])
def test_off_by_one_in_either_direction(run, new, start, rank):
    ran = run("> 4", new)
    (finding,) = (each for each in ran.findings if each["ops"] == ["transpose"])
    assert finding["message"].startswith(start)
    assert ran.fixture(finding)["inputs"]["x"]["shape"] == [1] * rank


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("node.declared.size >", "node.declared.size % 2**32 >", "output-elements"),
        ("extent > 2**12", "extent % 2**16 > 2**12", "extent"),
    ],
)
def test_a_size_that_wraps_around_is_found(run, old, new, rule):
    ran = run(old, new)
    assert ran.status == 1
    assert all(each["message"].startswith("accepted") and rule in each["rule"] for each in ran.findings), ran


def test_a_rejection_for_another_reason_is_inconclusive(run):
    ran = run("rank is too high", "no")
    assert ran.status == 0
    assert ran.cell("select")["inconclusive"] > 0


def test_a_limit_of_gigabytes_needs_no_values():
    profile = parse_profile(b"ops = 'tile'\n[[rule]]\nname = 'bytes'\nmax_bytes = 2147483648", Path("l.toml"))
    cases = Stream("tile", 1, Scope(invalid=False), profile, decides=True).chunk(0)
    readings = {profile.rules[0].read(expect(case, values=False).facts[0]) for case in cases}
    assert {2**31 - 1, 2**31, 2**31 + 1} & readings > {2**31}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_rank", "max_rnak", "did you mean max_rank"),
        ("max_rank = 4", "max_rank = 4\nmax_extent = 9", "exactly one of"),
        ("max_rank = 4", "max_rank = -1", "max_rank"),
        ('"int8"', '"int9"', "unknown dtype"),
        ('ops = ["concat"]', 'ops = ["pad"]', "not among the file's ops"),
    ],
)
def test_a_malformed_limits_file_gives_the_cause(old, new, message):
    with pytest.raises(InputError, match=f"l.toml: .*{message}"):
        parse_profile(LIMITS.read_text().replace(old, new).encode(), Path("l.toml"))
