"""Runs `python -m MODULE` in forks of one process, so that hundreds of tests do not each pay for its imports.

Each line of input is a request, and each line of output an exit status.
"""

import gc
import json
import os
import runpy
import signal
import sys
from importlib import import_module

from hypothesis.configuration import set_hypothesis_home_dir

from opconform import Scope
from opconform.harness.planning.cache import cache_folder
from opconform.strategies.stream import Stream

_PRELOADED = (
    "cli",
    *(f"commands.{name}" for name in ("run", "replay", "promote", "export", "report")),
    *(f"targets.{name}" for name in ("onnx.lowering", "module.adapter", "native.adapter", "onnxruntime.adapter")),
)
_MOST_SECONDS = 900


def run(request):
    signal.alarm(_MOST_SECONDS)
    os.chdir(request["cwd"])
    sys.path[0] = request["cwd"]
    os.environ.clear()
    os.environ.update(request["env"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(request[name], os.O_WRONLY), descriptor)
    module, *sys.argv[1:] = request["words"]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in _PRELOADED:
        import_module(f"opconform.{name}")
    templates = import_module("opconform.reports.page")._template().environment
    for name in templates.list_templates(["html"]):
        templates.get_template(name)
    set_hypothesis_home_dir(cache_folder() / "hypothesis")
    Stream("tile", 0, Scope()).chunk(0, 50)  # The first draws make Hypothesis read every module for constants.
    set_hypothesis_home_dir(None)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            run(json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
