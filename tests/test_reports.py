import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from opconform.harness.findings.finding import Comparison, Finding
from opconform.harness.judging.verdict import Kind
from opconform.harness.results.record import Cell, Notice, Results, TargetInfo, read_results
from opconform.reports.cards import cards, target_rows
from opconform.reports.catalogue import catalogue
from opconform.reports.commands import quoted
from opconform.reports.grids import grids
from opconform.reports.junit import junit
from opconform.reports.text import headline, visible
from tests.kernels import HOSTILE, HOSTILE_MODULE, SEARCH


def test_a_message_stays_text_in_every_format(opconform, write):
    ran = opconform("run", "--target", write("k.py", HOSTILE_MODULE), "--op", "transpose", *SEARCH)
    assert ran.status == 1, ran
    texts = {name: (ran.folder / name).read_text() for name in ("report.html", "junit.xml", "summary.md")}
    assert not any(char in text for text in (ran.out, *texts.values()) for char in "\x1b\x00\u202e")
    assert "<script>alert" not in texts["report.html"]
    root = ElementTree.fromstring(texts["junit.xml"])
    assert root.get("failures") == "2"
    assert any(HOSTILE[:25] in failure.get("message") for failure in root.iter("failure"))
    assert texts["summary.md"].count("\n````") == 2


def test_the_page_of_bugs_is_current(request):
    docs = request.config.rootpath / "docs"
    pages = {str(path.relative_to(docs)): path.read_text() for path in (docs / "bugs.md", *docs.glob("bugs/*"))}
    assert pages == catalogue(), "run `make generated`"


def test_junit_keeps_to_what_jenkins_allows(opconform, write):
    """The constraints of its junit-10.xsd on the elements that we write."""
    counts = {"tests", "failures", "errors"}
    ending = (set(), {"type", "message"}, set())
    required_optional_children = {
        "testsuites": (set(), {"name", "time", *counts}, {"testsuite"}),
        "testsuite": ({"name", *counts}, {"skipped", "time", "timestamp"}, {"properties", "testcase"}),
        "properties": (set(), set(), {"property"}),
        "property": ({"name", "value"}, set(), set()),
        "testcase": ({"name"}, {"classname", "time"}, {"failure", "error", "skipped"}),
        **dict.fromkeys(("failure", "error", "skipped"), ending),
    }
    ran = opconform("run", "--target", write("k.py", HOSTILE_MODULE), "--op", "transpose", *SEARCH)
    results = replace(read_results(ran.folder), seconds=0.1 + 0.2, errors=("it broke",))
    root = ElementTree.fromstring(junit(results, ran.folder))
    assert {each.tag for each in root.iter()} == set(required_optional_children)
    for element in root.iter():
        required, optional, children = required_optional_children[element.tag]
        assert required <= set(element.attrib) <= required | optional, element.tag
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+(\.\d{1,3})?", element.get("time", "0"))


def finding(name, **changes):
    return replace(Finding(name, "t", ("pad",), Kind.CRASH, "new", "it died", f"findings/{name}.json"), **changes)


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        (["", ""], "2 new findings"),
        (["new tonight", "still failing"], "2 new findings (1 new tonight, 1 still failing)"),
        (["new tonight", ""], "2 new findings (1 new tonight, 0 still failing, 1 with no baseline)"),
    ],
)
def test_only_a_finding_that_had_a_baseline_is_counted_against_one(changes, line):
    findings = tuple(finding(f"f{at}", change=change) for at, change in enumerate(changes))
    results = Results(seed=1, baseline="another job's", cells=(Cell("t", "pad", 1, 1),), findings=findings)
    assert headline(results) == line


def test_each_target_has_its_own_verdict_and_the_worst_comes_first():
    cells = (Cell("fine", "pad", 5, 5), Cell("idle", "pad", unsupported=5), Cell("t", "pad", 5, 5))
    infos = tuple(TargetInfo(cell.target, cell.target) for cell in cells)
    findings = (finding("a"), finding("b", same_as="a"))

    def verdicts(**changes):
        results = Results(seed=1, targets=infos, cells=cells, findings=findings, **changes)
        return [(row.info.target, row.verdict, row.bugs["new"]) for row in target_rows(results, cards(results))]

    assert verdicts() == [("t", "failed", 1), ("idle", "nothing checked", 0), ("fine", "passed", 0)]
    assert ("fine", "incomplete", 0) in verdicts(complete=False)
    assert ("fine", "no new findings", 0) in verdicts(errors=("a worker was lost",))
    assert ("fine", "lost coverage", 0) in verdicts(lost=(Notice("fine", "pad", "less"),))
    assert ("fine", "stale entry", 0) in verdicts(stale=(Notice("fine", "entry", "passes"),), strict=True)


def layout(grid):
    return [(row.index, row.blanks, [f"*{text}" if bad else text for text, bad in row.values]) for row in grid.rows]


def test_each_grid_has_the_shape_of_its_own_tensor():
    expected, actual = grids(Comparison("int8[2,3]", "int8[3,2]", tuple("abcdef"), tuple("abcdef"), columns=3))
    assert layout(expected) == [("[0,0]", 0, list("abc")), ("[1,0]", 0, list("def"))]
    assert layout(actual) == [("[0,0]", 0, list("ab")), ("[1,0]", 0, list("cd")), ("[2,0]", 0, list("ef"))]
    assert (actual.title_differs, actual.note) == (True, "")
    scalar, refusal = grids(Comparison("int8[]", "a refusal", ("7",)))
    assert (layout(scalar), layout(refusal)) == ([("", 0, ["7"])], [])


def test_a_grid_of_a_large_tensor_says_where_its_values_are():
    _, wide = grids(Comparison("int8[9,10]", "int8[9,10]", tuple("abcdefgh"), tuple("abcdXfgh"), 56, 10, (4,)))
    assert layout(wide) == [("[5,0]", 6, ["a", "b"]), ("[5,8]", 0, ["c", "d"]), ("[6,0]", 0, ["*X", "f", "g", "h"])]
    assert (wide.title_differs, wide.note) == (False, "Elements 56 to 63 of 90")
    values = tuple(map(str, range(48)))
    _, tall = grids(Comparison("int8[48,1]", "int8[48,1]", values, values, wrong=(30,)))
    assert (layout(tall)[2], tall.note) == (("[30,0]", 0, ["*30"]), "Elements 28 to 39 of 48")


@pytest.mark.parametrize("word", ["a b", 'it\'s "$HOME" `id` \\n !!', "é\n\x1b'\\\u202e!", "\udc80"])
def test_a_quoted_word_survives_the_report_and_the_shell(word):
    echoed = subprocess.run(["bash", "-c", f"printf %s {visible(quoted(word))}"], capture_output=True)
    assert echoed.stdout == os.fsencode(word)


def test_the_sizes_nearest_to_a_limit_are_kept_however_the_search_is_split(opconform):
    examples = Path(__file__).parent.parent / "examples"
    target = f"{examples / 'my_partitioner.py'},limits={examples / 'npu_limits.toml'}"
    common = ("run", "--target", target, "--op", "transpose", *SEARCH)
    whole = opconform(*common)
    for shard in "12":
        opconform(*common, "--shard", f"{shard}/2", "--out", shard)
    limits = whole.cell("transpose")["limits"]
    assert opconform("report", "1", "2", "--out", "merged").cell("transpose")["limits"] == limits
    (extent,) = (each["nearest"] for each in limits if each["name"] == "extent")
    sizes = {side: each["size"] for side, each in extent.items()}
    assert sizes == {"below accepted": 4095, "at accepted": 4096, "above rejected": 4097}
    assert all(str(each["size"]) in each["types"] for each in extent.values())
    assert "<b>4,097</b> rejected" in (whole.folder / "report.html").read_text()
