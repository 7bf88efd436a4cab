"""The HTML report: one self-contained page."""

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import log1p
from pathlib import Path

import jinja2
from markupsafe import Markup

from opconform.cases.traits import TRAITS
from opconform.harness.judging.severity import Severity
from opconform.harness.judging.verdict import Kind
from opconform.harness.results.record import Cell, ReplayResult, Results, TargetInfo
from opconform.harness.results.releases import upgrades
from opconform.reports import text, upgrade
from opconform.reports.cards import Card, anchor, cards, target_infos, target_rows
from opconform.reports.commands import Commands, program
from opconform.reports.grids import grids

_TEMPLATES = Path(__file__).parent / "templates"
_RANKS = range(11)
_SHADES = 5
_MOST_KEPT_SHOWN = 200


@dataclass(frozen=True)
class Square:
    count: int
    shade: int


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: (
            text.visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value
        ),
    )
    environment.filters["number"] = "{:,}".format
    environment.globals |= {
        "anchor": anchor,
        "grids": grids,
        "ranks": _RANKS,
        "text": text,
        "traits": TRAITS,
        "wording": upgrade,
    }
    return environment.get_template("report.html")


def page(results: Results, folder: Path) -> str:
    script = (_TEMPLATES / "report.js").read_text()
    shown, infos = cards(results), target_infos(results)
    by_target = {info.target: [cell for cell in results.cells if cell.target == info.target] for info in infos}
    ops = list(dict.fromkeys(cell.op for cell in results.cells))
    commands, compared = Commands(results, folder), upgrades(results)
    bisections = {
        anchor(each.finding): command
        for pair in compared
        for each in pair.bugs
        if (command := commands.bisect(pair, each))
    }
    return _template().render(
        results=results,
        folder=folder.absolute(),
        commands=commands,
        bisections=bisections,
        program=program(),
        infos=infos,
        rows=target_rows(results, shown),
        upgrades=compared,
        cards=shown,
        choices=_choices(infos, ops, shown),
        ops=ops,
        cells={(cell.target, cell.op): cell for cell in results.cells},
        bugs=Counter((card.finding.target, op, card.status) for card in shown for op in card.ops),
        limited={target: cells for target, cells in by_target.items() if any(cell.limits for cell in cells)},
        replays=sorted(results.replays, key=lambda row: row.result is ReplayResult.PASSED)[:_MOST_KEPT_SHOWN],
        heat={target: _heat_map(cells) for target, cells in by_target.items() if any(cell.reach for cell in cells)},
        gaps={target: _gaps(cells) for target, cells in by_target.items()},
        style=Markup((_TEMPLATES / "report.css").read_text()),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _choices(infos: Sequence[TargetInfo], ops: Sequence[str], shown: Sequence[Card]) -> dict[str, list[str]]:
    """For each filter, the values that this run has."""
    kinds = {kind for card in shown for kind in card.kinds}
    severities = {card.finding.graded for card in shown}
    return {
        "target": [info.target for info in infos],
        "op": list(dict.fromkeys([*ops, *(op for card in shown for op in card.ops)])),
        "status": list(dict.fromkeys(card.status for card in shown)),
        "kind": [each for each in Kind if each in kinds],
        "severity": [each for each in Severity if each in severities],
    }


def _heat_map(cells: Sequence[Cell]) -> dict[str, list[Square]]:
    """For each trait that was reached, a square for each rank, shaded on a logarithmic scale."""
    reach: Counter[str] = Counter()
    for cell in cells:
        reach.update(cell.reach)
    top = log1p(max(max(reach.values()), 1))
    rows = {trait: [max(reach[f"{rank} {trait}"], 0) for rank in _RANKS] for trait in ("any", *TRAITS)}
    return {
        trait: [Square(count, count and max(round(_SHADES * log1p(count) / top), 1)) for count in counts]
        for trait, counts in rows.items()
        if any(counts)
    }


def _gaps(cells: Sequence[Cell]) -> list[tuple[str, str, Counter[str]]]:
    """What was not judged: its status, the reason, and how many cases in each op."""
    gaps: dict[tuple[str, str], Counter[str]] = {}
    for cell in cells:
        found = {
            "unsupported": cell.reasons,
            "inconclusive": cell.doubts,
            "unspecified": {
                "the specification leaves it open, so only a result that no reading allows counts": cell.unspecified
            },
            "relaxed": {"passed only because the comparison was relaxed": cell.relaxed},
        }
        for status, reasons in found.items():
            for reason, count in reasons.items():
                if count:
                    gaps.setdefault((status, reason), Counter())[cell.op] += count
    return sorted(((*key, ops) for key, ops in gaps.items()), key=lambda row: -row[2].total())
