"""`opconform report`: merges results and writes the reports."""

import argparse
import sys
from pathlib import Path

from opconform.cases.documents import read_bytes, write_atomically
from opconform.cases.errors import InputError
from opconform.harness.merging import merge
from opconform.harness.recorder import open_folder
from opconform.harness.results import RESULTS_FILE, read_results, results_folder, results_text
from opconform.reports.terminal import summary
from opconform.reports.writing import write_reports


def main(arguments: argparse.Namespace) -> int:
    folders = list({folder.resolve(): folder for folder in map(results_folder, arguments.folders)}.values())
    parts = {folder: read_results(folder) for folder in folders}
    results = merge(parts)
    out: Path = arguments.out or (folders[0] if len(folders) == 1 else Path("results"))
    if len(folders) > 1 or out.resolve() != folders[0].resolve():
        homes = {each.fixture: folder for folder, part in parts.items() for each in (*part.findings, *part.fixed)}
        fixtures = {
            each.fixture: read_bytes(homes[each.fixture] / each.fixture) for each in (*results.findings, *results.fixed)
        }
        open_folder(out)
        for name, content in fixtures.items():
            if (out / name).exists() and (out / name).read_bytes() != content:
                raise InputError(f"{out / name} exists and is a different finding; choose another --out")
            write_atomically(out / name, content)
        write_atomically(out / RESULTS_FILE, results_text(results))
    write_reports(results, out)
    print(summary(results, out).lstrip("\n"))
    sys.stderr.writelines(f"opconform: {error}\n" for error in results.errors)
    return results.exit_status
