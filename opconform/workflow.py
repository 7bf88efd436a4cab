"""The GitHub Actions workflow that `opconform init` writes."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from string import Template
from urllib.parse import urlsplit
from urllib.request import url2pathname

from opconform import __version__
from opconform.cases.errors import InputError
from opconform.harness.planning.target import Target

WORKFLOW = Path(".github", "workflows", "opconform.yml")
SOURCE_VARIABLE = "OPCONFORM_SOURCE"


class _Template(Template):
    delimiter = "%"


_TEXT = _Template("""\
name: opconform

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept_fall:
        description: Accept a fall in coverage, and keep this run as the baseline
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
        working-directory: "%folder"
    env:
      OPCONFORM_CACHE: /tmp/opconform
      # Any torch is then the CPU build, and not gigabytes of CUDA. Delete this line for a job on a GPU.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "%python"

      # Add here whatever builds your own kernels, or installs what they import.
      - name: Install
        env:
          SOURCE: ${{ vars.%variable }}
        run: |
          %install

      # Restored and saved apart, because the combined action saves nothing on a red night.
      - id: environments
        uses: actions/cache/restore@v4
        with:
          path: /tmp/opconform/environments
          key: opconform-environments-${{ hashFiles('%{prefix}pyproject.toml', '%workflow') }}
      - uses: actions/cache/restore@v4
        with:
          path: "%{prefix}baseline"
          key: opconform-baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: opconform-baseline-

      - name: Search
        env:
          ACCEPT_FALL: ${{ inputs.accept_fall }}
        run: |
          options=(--budget 30m --out results)
          if [ -f baseline/results.json ]; then options+=(--baseline baseline); fi
          if [ "$ACCEPT_FALL" = true ]; then options+=(--accept-fall); fi
          opconform run "${options[@]}"

      # A night that checked less than the one before is no baseline, or the loss would be forgotten.
      - name: Publish the summary, and keep tonight as tomorrow's baseline
        if: always() && hashFiles('%{prefix}results/results.json') != ''
        run: |
          cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
          if python -c 'import json, sys
          run = json.load(open("results/results.json"))
          reached = all(cell["cases"] + cell["unsupported"] for cell in run["cells"])
          sys.exit(not (run["complete"] and reached and not run["lost"]))'; then
            rm -rf baseline && cp -r results baseline
          fi
      - if: always() && hashFiles('%{prefix}baseline/results.json') != ''
        uses: actions/cache/save@v4
        with:
          path: "%{prefix}baseline"
          key: opconform-baseline-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always() && steps.environments.outputs.cache-hit != 'true' && steps.environments.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: /tmp/opconform/environments
          key: ${{ steps.environments.outputs.cache-primary-key }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results
          path: "%{prefix}results"
""")


def workflow_text(folder: Path, source: str, targets: Sequence[Target]) -> str:
    """`folder` is the project's, from the top of its repository."""
    if not re.fullmatch(r"[\w./ +-]+", folder.as_posix()):
        raise InputError(f"{folder}: a workflow cannot name this folder; use only letters, digits, spaces and . + - _")
    if source:
        install = [f"default={shlex.quote(source)}", 'pip install "${SOURCE:-$default}"']
    else:
        install = [f'pip install "${{SOURCE:?set the repository variable {SOURCE_VARIABLE}}}"']
    install += dict.fromkeys(shlex.join(["pip", "install", *step]) for each in targets for step in _steps(each))
    prefix = "" if folder == Path() else f"{folder.as_posix()}/"
    return _TEXT.substitute(
        folder=folder.as_posix(),
        prefix=prefix,
        workflow=WORKFLOW.as_posix(),
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        variable=SOURCE_VARIABLE,
        install="\n          ".join(install),
    )


def _steps(target: Target) -> Iterator[Sequence[str]]:
    """What a target that has no environment needs beside opconform.

    It is the release that is installed here, since that is what the known failures that are written here will name.
    """
    adapter = target.adapter
    if adapter.package and not target.spec.version and not target.spec.path:
        try:
            version = metadata.version(adapter.package).partition("+")[0]
        except metadata.PackageNotFoundError:
            version = adapter.tested
        yield from adapter.requirements(version) if version else [[adapter.package]]


def own_source(repository: Path, project: Path) -> str:
    """What pip takes to install this opconform again. Empty if it came from files that a job will not have."""
    if not (recorded := metadata.distribution("opconform").read_text("direct_url.json")):
        return f"opconform=={__version__}"
    origin = json.loads(recorded)
    url, revision = str(origin["url"]), origin.get("vcs_info")
    if (parts := urlsplit(url)).scheme == "file":
        path = Path(url2pathname(parts.path)).resolve()
        return f"./{os.path.relpath(path, project.resolve())}" if path.is_relative_to(repository.resolve()) else ""
    if revision:
        url = f"{revision['vcs']}+{url}@{revision['commit_id']}"
    return url + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")
