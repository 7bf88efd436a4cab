"""The pages of real bugs, made from the known failures that ship: `bugs.md`, and one for each target in `bugs/`."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from opconform.cases.describe import describe
from opconform.cases.documents import write_atomically
from opconform.harness.judging.severity import Severity
from opconform.harness.known.entries import KnownFailure, read_known
from opconform.harness.planning.settings import SHIPPED
from opconform.reports.markdown import block, inline, table
from opconform.reports.text import one_line

_HEAD = """\
# Bugs found

Each bug is one root cause. A target's page has its bugs, the worst first, each with a small case. The diagnoses are
model-written, from the specification and the implementation's source or behaviour, and the
[severities](running.md#severity) are model-labelled. The maintainers have confirmed only what a link shows."""
_FOOT = """\
To see one for yourself:

```sh
opconform replay suites/known/onnxruntime/where-negative-zero.json --target onnxruntime --no-known
```

`make generated` writes these pages from the known failures in `suites/known/`."""


def catalogue() -> dict[str, str]:
    """The text of each page, by its path in the manual."""
    files = {path.stem: read_known(path) for path in sorted(SHIPPED.glob("known/*.toml"), key=lambda path: path.stem)}
    everything = [each for known in files.values() for each in known]
    rows = [
        [f"[{name}](bugs/{name}.md)", *_counts(known), ", ".join(sorted({_seen_in(each) for each in known}))]
        for name, known in files.items()
    ]
    titles = ["Implementation", *map(_title, Severity), "All", "Seen in"]
    pages = {"bugs.md": [_HEAD, table([titles, *rows, ["All", *_counts(everything), ""]]), _FOOT]}
    for name, known in files.items():
        parts = pages[f"bugs/{name}.md"] = [f"# Bugs in {name}", "[All targets](../bugs.md)"]
        for severity in Severity:
            if alike := [each for each in known if _severity(each) is severity]:
                parts += [f"## {_title(severity)}", *_entries(alike)]
    return {path: "\n\n".join(parts) + "\n" for path, parts in pages.items()}


def _title(severity: Severity) -> str:
    return severity.replace("-", " ").capitalize()


def _severity(known: KnownFailure) -> Severity:
    assert known.entry.severity, f"{known.entry.name} ships without a severity"
    return known.entry.severity


def _counts(known: Sequence[KnownFailure]) -> list[str]:
    counts = Counter(map(_severity, known))
    return [*(str(counts[severity] or "") for severity in Severity), str(len(known))]


def _seen_in(known: KnownFailure) -> str:
    return " ".join(next(iter(known.fixture.finding["versions"].items())))


def _entries(known: Sequence[KnownFailure]) -> Iterator[str]:
    for each in known:
        entry, finding = each.entry, each.fixture.finding
        facts = [f"{finding['kind']}, seen in {_seen_in(each)}"]
        facts += [f"releases {inline(entry.versions)}"] * bool(entry.versions) + ["intermittent"] * entry.intermittent
        facts += [f"[fixture](../../suites/known/{entry.fixture})"] + [f"[upstream]({entry.link})"] * bool(entry.link)
        actual = finding["actual"] if "[" in finding["actual"] else f"{finding['actual']}: {finding['message']}"
        yield f"### {entry.name}"
        yield f"{' · '.join(facts)}\n\n{entry.reason.strip()}"
        yield block(
            [
                *describe(each.fixture.case),
                f"expected {one_line(finding['expected'])}",
                f"actual   {one_line(actual, 300)}",
            ]
        )


if __name__ == "__main__":
    manual, pages = Path(sys.argv[1]), catalogue()
    shutil.rmtree(manual / "bugs", ignore_errors=True)
    for path, text in pages.items():
        write_atomically(manual / path, text)
