"""`opconform init`: a project's settings and its nightly workflow. It overwrites nothing."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from opconform.cases.documents import parse_toml, read_bytes, write_atomically
from opconform.cases.errors import InputError
from opconform.harness.known.editing import after_a_blank_line, toml_lines
from opconform.harness.planning.settings import find_project, settings_file
from opconform.harness.planning.target import resolve
from opconform.workflow import SOURCE_VARIABLE, WORKFLOW, own_source, workflow_text


def main(arguments: argparse.Namespace) -> int:
    project, existing = find_project(), settings_file(Path.cwd())
    specs = project.specs(() if existing else arguments.target)
    repository = next(
        (each for each in (project.folder, *project.folder.parents) if (each / ".git").exists()), project.folder
    )
    settings, workflow = existing or project.folder / "pyproject.toml", repository / WORKFLOW
    addition = "" if existing else _table(settings, [spec.typed for spec in specs])
    source = own_source(repository, project.folder)
    text = workflow_text(project.folder.relative_to(repository), source, [resolve(spec) for spec in specs])

    if existing:
        unused = ", so --target is not used" if arguments.target else ""
        print(f"Left {os.path.relpath(settings)} as it is: it has [tool.opconform]{unused}")
    else:
        with settings.open("ab") as file:
            file.write(addition.encode())
        print(
            f"Wrote [tool.opconform] in {os.path.relpath(settings)}, for {' and '.join(each.typed for each in specs)}"
        )
    if os.path.lexists(workflow):
        print(f"Left {os.path.relpath(workflow)} as it is")
    else:
        write_atomically(workflow, text, replace=False)
        print(f"Wrote {os.path.relpath(workflow)}")
        if not source:
            print(
                "This opconform was installed from files that the job will not have. Set the repository variable "
                f"{SOURCE_VARIABLE} to what pip should install, such as git+https://HOST/opconform.git@COMMIT."
            )
    print("Next: `opconform run` for a first night, and `opconform promote results --known known.toml` to adopt it.")
    return 0


def _table(path: Path, targets: Sequence[str]) -> str:
    """What to append to the file, which need not exist."""
    content = read_bytes(path) if path.exists() else b""
    parse_toml(content, path)
    fields = {"targets": targets, "regressions": "regressions", "known": ["known.toml"]}
    lines = ["[tool.opconform]", *toml_lines(fields)]
    addition = after_a_blank_line(content.decode(), lines)
    try:
        parse_toml(content + addition.encode(), path)
    except InputError as error:
        raise InputError(
            "\n".join([f"{path}: its `tool` takes no further table; add this to it yourself:", *lines])
        ) from error
    return addition
