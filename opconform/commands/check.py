"""`opconform check`: is my model affected?"""

import argparse
import contextlib
from pathlib import Path

from opconform.cases.documents import write_atomically
from opconform.cases.errors import InputError
from opconform.harness.known.entries import known_failures
from opconform.harness.model_checking import check_model
from opconform.harness.plan import described
from opconform.harness.planning.onnx_files import survey
from opconform.harness.planning.settings import find_project
from opconform.harness.planning.target import resolve
from opconform.harness.pool import TargetPool, say
from opconform.harness.results.folder import locked
from opconform.reports.model_report import NODES_FILE, model_summary, nodes_text, target_summary
from opconform.reports.text import visible

_OUT = Path("results-check")


def main(arguments: argparse.Namespace) -> int:
    project = find_project()
    project.load_ops(arguments.op_file)
    specs = project.specs(arguments.target)
    for spec in specs:
        resolve(spec)
    known = known_failures(project, ())
    model = survey(arguments.model.expanduser(), arguments.dim)
    print(model_summary(model), flush=True)
    out, results, errors = (arguments.out or _OUT).expanduser(), [], list[str]()
    with locked(out), contextlib.closing(TargetPool(known, lambda event: None, arguments.timeout)) as pool:
        (out / NODES_FILE).unlink(missing_ok=True)  # An earlier answer must not pass for this one.
        for spec in specs:
            try:
                triage = pool.triage(spec)
                results.append(check_model(model, triage, described(triage.tester, arguments.timeout), out))
            except InputError as error:
                errors.append(str(error))
                continue
            errors += results[-1].errors
            print(f"\n{target_summary(results[-1], out)}", flush=True)
        if results:
            write_atomically(out / NODES_FILE, nodes_text(results))
            print(visible(f"Each node's result: {out / NODES_FILE}"))
    if model.invalid and not model.visits:
        errors.append("the model is not valid at any size that was tried; if it has symbols, give sizes with --dim")
    for each in errors:
        say(f"opconform: {visible(each)}")
    return 2 if errors else max(result.exit_status for result in results)
