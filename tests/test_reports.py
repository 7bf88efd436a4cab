from xml.etree import ElementTree

from opconform.reports.catalogue import catalogue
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
    assert (request.config.rootpath / "docs" / "bugs.md").read_text() == catalogue(), "run `make generated`"
