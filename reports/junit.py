"""JUnit XML: a conformance table. Each claim and stored fixture is a test case, and each bug one failure.

It keeps to `junit-10.xsd` of Jenkins's xUnit plugin, which refuses a file with any other attribute.
"""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from opconform.harness.findings.finding import Finding
from opconform.harness.results.record import UNJUDGED, ReplayResult, Results
from opconform.reports.terminal import details, leads
from opconform.reports.text import findings_in, one_line, title, visible

_Test = tuple[str, str, str, str, str]
"""A suite, a name, a JUnit result or none, its message, and its text."""

_RUN = "opconform"


def junit(results: Results, folder: Path) -> bytes:
    root = ElementTree.Element("testsuites", name=_RUN, time=f"{results.seconds:.3f}")
    suites: dict[str, ElementTree.Element] = {}
    for suite, name, result, message, text in _tests(results, folder):
        if suite not in suites:
            suites[suite] = ElementTree.SubElement(root, "testsuite", name=visible(suite))
            versions = next((info.versions for info in results.targets if info.target == suite), results.versions)
            properties = ElementTree.SubElement(suites[suite], "properties")
            for key, value in {"seed": str(results.seed), **versions}.items():
                ElementTree.SubElement(properties, "property", name=visible(key), value=visible(value))
        case = ElementTree.SubElement(suites[suite], "testcase", classname=visible(suite), name=visible(name))
        if result:
            ElementTree.SubElement(case, result, message=one_line(message, 500)).text = visible(text)
    for parent in (root, *suites.values()):
        for key, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            parent.set(key, str(len(parent.findall(f".//{tag}"))))
    del root.attrib["skipped"]  # Jenkins's schema allows it only on a suite.
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _name(finding: Finding) -> str:
    return f"{title(finding)} [{finding.id}]"


def _failure(results: Results, finding: Finding, name: str, folder: Path) -> _Test:
    text = "\n".join([*details(finding), *leads(results, finding, folder)])
    return finding.target, name, "failure", f"{finding.graded}: {finding.message} [{finding.id}]", text


def _claims_and_bugs(results: Results, folder: Path) -> Iterator[_Test]:
    """A bug is the failure of the first claim that it breaks, or else has a test case of its own."""
    unreported = {(each.target, each.id): each for each in results.new_bugs}
    for claim in sorted(results.claims, key=lambda each: (each.target, each.op)):
        breaking = [each for each in results.findings if each.target == claim.target and claim.name in each.claims]
        new = {(each.target, each.same_as or each.id): None for each in breaking if each.status == "new"}
        if first := next((unreported.pop(key) for key in new if key in unreported), None):
            yield _failure(results, first, claim.name, folder)
        elif new:
            yield claim.target, claim.name, "skipped", f"broken by {', '.join(each for _, each in new)}, above", ""
        elif known := [each.known.name for each in breaking if each.known]:
            yield claim.target, claim.name, "skipped", f"broken by known failures: {', '.join(known)}", ""
        else:
            yield claim.target, claim.name, "" if claim.passed else "skipped", claim.doubt, ""
    yield from (_failure(results, each, _name(each), folder) for each in unreported.values())


def _tests(results: Results, folder: Path) -> Iterator[_Test]:
    yield from _claims_and_bugs(results, folder)
    for finding in results.known:
        assert finding.known is not None
        message = f"known failure {finding.known.name} ({finding.graded}): {finding.known.reason}"
        yield finding.target, _name(finding), "skipped", message, ""
    for cell in results.cells:
        if new := {each.same_as or each.id: None for each in findings_in(results, cell) if each.status == "new"}:
            yield cell.target, cell.op, "skipped", f"reported as the findings {', '.join(new)}", ""
        elif results.strict and cell.inconclusive:
            yield cell.target, cell.op, "failure", f"inconclusive: {'; '.join(cell.doubts)}", ""
        elif results.checked(cell):
            yield cell.target, cell.op, "", "", ""
        else:
            yield (
                cell.target,
                cell.op,
                "skipped",
                "; ".join([*cell.reasons, *cell.doubts]) or "no valid case was compared",
                "",
            )
    for row in results.replays:
        failed = row.result not in (ReplayResult.PASSED, *UNJUDGED) and not row.known
        failed |= results.strict and row.result is ReplayResult.INCONCLUSIVE
        yield (
            row.target,
            row.file,
            "failure" if failed else "" if row.result is ReplayResult.PASSED else "skipped",
            f"{row.result}: {row.detail}",
            "",
        )
    yield from ((each.target, f"coverage of {each.subject}", "failure", each.text, "") for each in results.lost)
    for each in results.accepted:
        yield each.target, f"coverage of {each.subject}", "skipped", f"an accepted fall: {each.text}", ""
    for each in results.stale:
        yield (
            each.target,
            f"known failure {each.subject}",
            "failure" if results.strict else "skipped",
            f"stale: {each.text}",
            "",
        )
    for each in results.unchecked:
        yield each.target, f"checking {each.subject or 'the target'}", "error", f"nothing was checked: {each.text}", ""
    yield from ((_RUN, f"error {number}", "error", error, error) for number, error in enumerate(results.errors, 1))
    if not results.complete or not (results.checked_anything or results.unchecked):
        yield _RUN, "the run", "error", "nothing was checked" if results.complete else "the run is incomplete", ""
