"""The answer to "is my model affected?", for a terminal and for programs."""

import json
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from opconform.harness.findings.finding import Finding
from opconform.harness.planning.onnx_files import Survey
from opconform.harness.results.nodes import Fate, ModelResult, NodeResult
from opconform.reports.terminal import evidence
from opconform.reports.text import one_line, plural, title, visible

NODES_FILE = "nodes.jsonl"
_LISTED = 20
_LISTED_SIZES = 3


def _some(items: Sequence[str], most: int, joint: str = ", ") -> str:
    return joint.join([*items[:most], *([f"and {len(items) - most:,} more"] if items[most:] else [])])


def _listed(entries: Sequence[Sequence[str]], indent: str) -> Iterator[str]:
    yield from (indent + line for entry in entries[:_LISTED] for line in entry)
    if entries[_LISTED:]:
        yield f"{indent}and {len(entries) - _LISTED:,} more, in {NODES_FILE}"


def _at(sizes: Iterable[str]) -> str:
    named = list(filter(None, dict.fromkeys(sizes)))
    return f" at {one_line(_some(named, _LISTED_SIZES, '; '), 400)}" if named else ""


def _node(node: NodeResult, sizes: Iterable[str] = ()) -> str:
    return f"{one_line(node.name)} ({node.op_type}){_at(sizes)}"


def _op_counts(op_types: Iterable[str]) -> str:
    return one_line(_some([f"{count:,} {op}" for op, count in Counter(op_types).most_common()], 6), 300)


def model_summary(survey: Survey) -> str:
    cases = {id(visit.case) for visits in survey.visits.values() for visit in visits if visit.case}
    total = plural(len(survey.ours) + len(survey.others), "node")
    lines = [f"{survey.path}: {total}, with {len(survey.ours):,} of our ops, in {plural(len(cases), 'distinct case')}"]
    if survey.others:
        ops = _op_counts(step.op_type for step in survey.others)
        lines.append(f"  Not checked: {plural(len(survey.others), 'node')} of other ops ({ops})")
    lines += [f"  Checked{_at([sizes])}" for sizes in survey.visits if sizes]
    for sizes, why in survey.invalid.items():
        lines.append(f"  Not checked{_at([sizes])}, where the model itself is not valid: {one_line(why, 400)}")
    return visible("\n".join(lines))


def target_summary(result: ModelResult, out: Path) -> str:
    info = result.target
    about = [", ".join(f"{name} {version}" for name, version in info.versions.items())]
    about += [f"limits {info.limits}"] if info.limits else []
    sections = [
        [f"{info.target}: {'; '.join(about)}"],
        *_failures(result, out),
        list(_fallbacks(result.nodes)),
        list(_unchecked(result.nodes)),
        list(_answer(result)),
    ]
    return visible("\n\n".join("\n".join(lines) for lines in sections if lines))


def _failures(result: ModelResult, out: Path) -> Iterator[list[str]]:
    bugs: dict[str, dict[int, list[tuple[str, Finding]]]] = defaultdict(lambda: defaultdict(list))
    for at, node in enumerate(result.nodes):
        for sizes, tried in node.having(Fate.FAILS):
            for finding in tried.findings:
                bugs[finding.known.name if finding.known else finding.id][at].append((sizes, finding))
    for nodes in bugs.values():
        entries, findings = [], []
        for at, seen in nodes.items():
            findings.append(min((finding for _, finding in seen), key=lambda each: each.size))
            entries.append([_node(result.nodes[at], (sizes for sizes, _ in seen)), f"  {out / findings[-1].fixture}"])
        shown = min(findings, key=lambda each: each.size)
        status = f"known failure {shown.known.name}" if shown.known else "not on record"
        marks = [status, shown.graded, *(["intermittent"] if shown.intermittent else [])]
        repeat = ["opconform", "replay", str(out.absolute() / shown.fixture), "--no-known"]
        repeat += ["--target", result.target.anchored or result.target.target]
        repeat += ["--timeout", f"{result.target.timeout:f}".rstrip("0").rstrip(".")] if result.target.timeout else []
        yield [
            f"FAILS in {plural(len(nodes), 'node')}: {title(shown)} [{', '.join(marks)}]",
            *_listed(entries, "  "),
            *([f"  known    {one_line(shown.known.reason, 600)} {shown.known.link}".rstrip()] if shown.known else []),
            f"  {one_line(shown.message, 600)}",
            *(f"    {line}" for line in shown.case),
            *(f"  {line}" for line in evidence(shown)),
            f"  repeat   {shlex.join(repeat)}",
        ]


def _fallbacks(nodes: Sequence[NodeResult]) -> Iterator[str]:
    by_limit: dict[str, list[NodeResult]] = defaultdict(list)
    for node in nodes:
        for limit in dict.fromkeys(each for _, tried in node.having(Fate.FALLS_BACK) for each in tried.reasons):
            by_limit[limit].append(node)
    for limit, broken in by_limit.items():
        folded = sum(node.folds for node in broken)
        remark = f" ({folded:,} only on constants and extents, which a compiler may fold)" if folded else ""
        yield f"FALLS BACK in {plural(len(broken), 'node')}{remark}: {one_line(limit, 400)}"
        entries = []
        for node in sorted(broken, key=lambda node: node.folds):
            tries = [(sizes, tried) for sizes, tried in node.having(Fate.FALLS_BACK) if limit in tried.reasons]
            entries.append([f"{_node(node, (sizes for sizes, _ in tries))}: {one_line(tries[0][1].signature)}"])
        yield from _listed(entries, "  ")


def _unchecked(nodes: Sequence[NodeResult]) -> Iterator[str]:
    by_reason: dict[str, list[NodeResult]] = defaultdict(list)
    for node in (node for node in nodes if node.fate is Fate.UNCHECKED):
        by_reason[node.having(Fate.UNCHECKED)[0][1].reasons[0]].append(node)
    entries = []
    for why, left in sorted(by_reason.items(), key=lambda pair: -len(pair[1])):
        in_part = sum(bool(node.having(Fate.PASSES)) for node in left)
        remark = f" ({in_part:,} passed at other sizes or rounds)" if in_part else ""
        first = _node(left[0], (sizes for sizes, _ in left[0].having(Fate.UNCHECKED)[:1]))
        entries.append(
            [f"NOT CHECKED in {plural(len(left), 'node')}{remark}: {one_line(why, 400)}", f"  such as {first}"]
        )
    yield from _listed(entries, "")


def _answer(result: ModelResult) -> Iterator[str]:
    counts = Counter(node.fate for node in result.nodes)
    if varies := sum(node.varies for node in result.nodes):
        yield f"Shapes in {plural(varies, 'node')} may depend on input values, for which test data or ones stood in."
    parts = [f"{counts[Fate.FAILS]:,} failed", f"{counts[Fate.PASSES]:,} passed"]
    parts += [f"{counts[Fate.FALLS_BACK]:,} would fall back"] if result.target.limits else []
    parts.append(f"{counts[Fate.UNCHECKED]:,} not checked")
    verdict = "AFFECTED" if counts[Fate.FAILS] else "No failure" if result.checked_anything else "NOTHING WAS CHECKED"
    yield f"{verdict} on {result.target.target}. Of {plural(len(result.nodes), 'node')}: {', '.join(parts)}."


def nodes_text(results: Sequence[ModelResult]) -> str:
    """A line of JSON for each node of ours on each target."""
    lines = []
    for result in results:
        for node in result.nodes:
            tries = [
                {
                    "sizes": sizes,
                    "result": tried.fate,
                    "types": tried.signature,
                    "reasons": tried.reasons,
                    "known": [each.known.name for each in tried.findings if each.known],
                    "fixtures": [each.fixture for each in tried.findings],
                }
                for sizes, of_sizes in node.tries.items()
                for tried in of_sizes
            ]
            head = {"target": result.target.target, "node": node.name, "op": node.op_type, "result": node.fate}
            lines.append(json.dumps(head | {"tries": [{k: v for k, v in each.items() if v} for each in tries]}) + "\n")
    return "".join(lines)
