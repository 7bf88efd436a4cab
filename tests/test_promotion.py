"""`promote --known` writes the region in which the real target fails: no less, and no more."""

import pytest

from opconform.harness.known.entries import read_known
from tests.kernels import SEARCH, buggy

RUN = ("run", "--target", "k.py", "--op", "tile", *SEARCH)
VERSION = "\n__version__ = '2.1'"


@pytest.fixture
def promoted(opconform, write, tmp_path):
    def call(bug, *more, env=None):
        write("k.py", buggy("tile", bug) + VERSION)
        found = opconform(*RUN, "--out", "first")
        files = map(found.path, found.new)
        ran = opconform("promote", *files, "--known", "known.toml", "--reason", "Later.", *more, env=env)
        assert ran.status == 0, ran
        return ran, [each.entry for each in read_known(tmp_path / "known.toml")]

    return call


def test_dtypes_ranks_and_the_version_are_those_seen_to_fail(promoted, opconform, write):
    bug = "if out.itemsize == 2 and out.ndim in (2, 3): out = out[None]"
    _, (entry,) = promoted(bug)
    (when,) = entry.when
    assert (set(when.dtype), when.rank.min, when.rank.max) == ({"int16", "uint16", "float16", "bfloat16"}, 2, 3)
    assert (entry.versions, entry.severity) == ("==2.1", "silent-wrong-result")
    assert opconform(*RUN, "--known", "known.toml", "--seed", 2, "--examples", 1000).status == 0
    write("k.py", buggy("tile", bug.replace("(2, 3)", "(2, 3, 4)")) + VERSION)
    assert opconform(*RUN, "--known", "known.toml", "--examples", 1000).status == 1


def test_an_accident_of_the_smallest_case_is_not_kept(promoted, opconform):
    bug = "if out.ndim > 1 or out.size > 40: raise ValueError('the scratch buffer overflows its arena')"
    _, (entry,) = promoted(bug)
    assert min(when.rank.min or 0 for when in entry.when) == 1
    assert [opconform(*RUN, "--known", "known.toml", "--seed", seed).status for seed in (1, 2)] == [0, 0]


def test_a_bug_that_needs_an_earlier_call_is_probed_in_every_dtype(promoted):
    bug = """
    seen = globals().setdefault("seen", {})
    if out.size and (key := (out.shape, out.dtype)) in seen: seen[key][...] = out
    out = seen[out.shape, out.dtype] = out.copy()
    """
    _, (entry,) = promoted(bug)
    assert [("sequence" in when.traits, len(when.dtype)) for when in entry.when] == [(True, 15)]


def test_a_finding_alone_never_decides_what_is_executed(promoted, tmp_path):
    ran, (entry,) = promoted("if out.ndim == 3: out = out[None]", env={"OPCONFORM_CACHE": str(tmp_path / "other")})
    assert "say where it is with --target" in ran.out
    assert [(when.dtype, when.rank.min, when.rank.max) for when in entry.when] == [(("float32",), 3, 3)]
