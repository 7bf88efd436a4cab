"""Writes every report that goes beside `results.json`."""

from pathlib import Path

from opconform.harness.results import Results


def write_reports(results: Results, folder: Path) -> None:
    pass
