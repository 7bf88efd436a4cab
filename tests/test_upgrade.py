"""The answer to "can I upgrade?". The releases here are kernels with planted bugs, or results written by hand."""

from dataclasses import replace
from pathlib import Path

import pytest

from opconform.harness.findings.finding import Finding, Known
from opconform.harness.judging.verdict import Kind
from opconform.harness.results.record import Cell, CrossCheck, ReplayResult, Results, TargetInfo
from opconform.harness.results.releases import neighbours, upgrades
from opconform.reports.commands import Commands
from opconform.reports.markdown import run_summary
from opconform.reports.page import page
from opconform.reports.upgrade import verdict
from tests.kernels import CORRECT, SEARCH, buggy, transpose

REFUSES_RANK_3 = "if out.ndim == 3: raise ValueError('no rank 3')"
WRONG_AT_RANK_5 = "if out.ndim >= 5 and out.size > 1: out = np.flip(out)"
WRONG_WHEN_EMPTY = "if not out.size: return out.ravel()[:, None, None]"
YES, NO, UNSURE = "Yes, as far as this run saw.", "Not safely.", "This run cannot tell."
ENTRY = """
[[failure]]
name = "no-rank-3"
target = "k.py"
versions = "==2"
kind = "refused"
message = "no rank 3"
reason = "Planted."
fixture = "rank3.json"
when = { op = "transpose", rank = 3 }
"""


@pytest.fixture
def release(write):
    def make(version, *bugs):
        source = buggy("transpose", "\n".join(bugs)) if bugs else CORRECT
        write(f"{version}/k.py", f"{source}\n__version__ = {version!r}\n")
        return "--target", f"{version}/k.py"

    return make


def test_a_run_of_two_releases_ends_with_what_breaks_is_fixed_and_is_shared(opconform, release):
    newer, older = release("1.10", REFUSES_RANK_3, WRONG_AT_RANK_5), release("1.9", REFUSES_RANK_3, WRONG_WHEN_EMPTY)
    ran = opconform("run", *newer, *older, "--op", "transpose", *SEARCH, "-n", 2)
    question, *lines, answer = ran.out.rstrip().rpartition("\n\n")[2].splitlines()
    assert question == "Can I upgrade k.py from 1.9 to 1.10?", ran
    assert lines[::2] == ["  Breaks:", "  Fixes:", "  Shares:"]
    assert [line.split()[1] for line in lines[1::2]] == ["wrong-value", "wrong-shape", "refused"]
    assert answer == f"{NO} 1.10 breaks 1, fixes 1 and shares 1."
    for name in ("report.html", "summary.md"):
        assert "1.10 breaks 1, fixes 1 and shares 1." in (ran.folder / name).read_text()
    assert opconform("report", "results").out.endswith(f"{answer}\n")


def test_a_known_failure_counts_and_a_green_run_stays_green(opconform, release, write):
    write("rank3.json", transpose([1, 1, 1]))
    write("known.toml", ENTRY)
    common = ("run", "--op", "transpose", *SEARCH, "--known", "known.toml", *release("2", REFUSES_RANK_3))
    ran = opconform(*common, *release("1"), *release("3"))
    assert (ran.status, ran.new) == (0, []), ran
    assert f"no-rank-3 (known); its case passes on 1\n{NO} 2 breaks 1, fixes 0 and shares 0." in ran.out
    assert ran.out.endswith(f"no-rank-3 (known); its case passes on 3\n{YES} 3 breaks 0, fixes 1 and shares 0.\n")


def test_a_release_that_no_longer_takes_the_case_has_not_fixed_it(opconform, release):
    newer = release("2", "if out.ndim == 3: raise NotImplementedError('gone')")
    ran = opconform("run", *release("1", REFUSES_RANK_3), *newer, "--op", "transpose", *SEARCH)
    assert "seen on 1; unsupported on 2" in ran.out, ran
    assert ran.out.endswith(
        f"{NO} 2 breaks 0, fixes 0 and shares 0; it takes fewer cases in 1 place; 1 could not be settled.\n"
    )


def test_jobs_that_ran_one_release_each_are_compared_by_their_searches(opconform, release):
    for version, bugs in (("1", ()), ("2", (REFUSES_RANK_3,))):
        opconform("run", *release(version, *bugs), "--op", "transpose", *SEARCH, "--out", f"job{version}")
    merged = opconform("report", "job1", "job2", "--out", "merged")
    assert merged.out.endswith(f"1 passes the same search\n{NO} 2 breaks 1, fixes 0 and shares 0.\n"), merged


def info(typed, version, identity="t"):
    return TargetInfo(typed, identity, {"t": version, "python": "3.11"})


OLD, NEW = Cell("old", "pad", 100, 100, digest="1"), Cell("new", "pad", 100, 100, digest="1", failed=1)
BUG = Finding("a", "new", ("pad",), Kind.REFUSED, "new", "no", "a.json", "a", searched=("pad",), case=("one",))
ON_OLD = replace(BUG, target="old", fixture="b.json", case=("another",))
ENTRY_OF = {"status": "known", "known": Known("entry", "Why.")}


def two_releases(findings=(BUG,), old=OLD, checks=()):
    targets = (info("old", "1"), info("new", "2"))
    return Results(seed=1, targets=targets, cells=(old, NEW), findings=findings, cross_checks=checks)


def on_old(result):
    return (CrossCheck("a.json", "old", result),)


@pytest.mark.parametrize(
    ("results", "effects", "answer"),
    [
        (two_releases(), ["breaks"], NO),
        (two_releases(old=replace(OLD, digest="2")), ["unsettled"], UNSURE),
        (two_releases(old=replace(OLD, unsupported=1, taken={"any": 99})), ["unsettled"], UNSURE),
        (two_releases(old=replace(OLD, inconclusive=1)), ["unsettled"], UNSURE),
        (two_releases((BUG, ON_OLD), replace(OLD, failed=1)), ["unsettled", "unsettled"], UNSURE),
        (two_releases((BUG, replace(ON_OLD, case=BUG.case))), ["shares"], YES),
        (two_releases((replace(BUG, **ENTRY_OF), replace(ON_OLD, **ENTRY_OF))), ["shares"], YES),
        (two_releases(checks=on_old(Kind.REFUSED)), ["shares"], YES),
        (two_releases(checks=on_old(Kind.CRASH)), ["changes"], UNSURE),
        (two_releases(checks=on_old(ReplayResult.UNSUPPORTED)), ["unsettled"], UNSURE),
        (two_releases((replace(BUG, intermittent=True),), checks=on_old(ReplayResult.PASSED)), ["unsettled"], UNSURE),
        (two_releases((BUG, replace(BUG, id="b", same_as="a"))), ["breaks"], NO),
        (two_releases((), Cell("old", "pad", unsupported=100)), [], UNSURE),
    ],
)
def test_not_being_seen_is_no_evidence(results, effects, answer):
    (upgrade,) = upgrades(results)
    assert ([each.effect for each in upgrade.bugs], verdict(upgrade)) == (effects, answer)
    assert all(answer in report(results, Path()) for report in (page, run_summary))


def test_a_run_that_was_cut_short_gives_no_answer():
    assert upgrades(replace(two_releases(), complete=False)) == []


def test_releases_pair_up_by_name_and_options_in_the_order_of_their_numbers():
    targets = [
        info("t==1.10,a=1,b=2", "1.10"),
        info("t==1.9, B=2,a=1", "1.9"),
        info("t,a=1,b=2", "2.0+cpu"),
        info("t==1.8,a=2", "1.8"),
        info("t@build,a=2", "unnumbered"),
        info("u,a=2", "1.7", "u"),
    ]
    pairs = neighbours(Results(seed=1, targets=tuple(targets), cells=(), findings=()))
    assert [(older.release, newer.release) for older, newer in pairs] == [("1.9", "1.10"), ("1.10", "2.0+cpu")]


@pytest.mark.parametrize(
    ("older", "newer", "options"),
    [
        ("t==1.0.post1,a=1", "t,a=1", "--target t,a=1 --from 1.0.post1 --to 2.0"),
        ("t==1.0", "t@build/python", None),
        ("old/t.py", "t.py", None),
    ],
)
def test_a_break_can_be_bisected_only_between_releases_of_a_package(older, newer, options):
    results = Results(
        seed=1,
        targets=(info(older, "1.0"), info(newer, "2.0+cpu")),
        cells=(),
        findings=(replace(BUG, target=newer),),
        cross_checks=(CrossCheck("a.json", older, ReplayResult.PASSED),),
    )
    (upgrade,) = upgrades(results)
    command = Commands(results, Path("/out")).bisect(upgrade, upgrade.bugs[0])
    assert (command and str(command)) == (options and f"opconform bisect /out/a.json {options}")
