"""Runs the command line in forks of one process, so that hundreds of tests do not each pay for its imports.

Each line of input is a request, and each line of output an exit status.
"""

import gc
import json
import os
import signal
import sys
from importlib import import_module

from opconform.cli import main

_PRELOADED = ("commands.run", "commands.replay", "suites.searching", "targets.onnx.lowering")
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
    sys.argv[1:] = request["words"]
    sys.exit(main())


if __name__ == "__main__":
    for name in _PRELOADED:
        import_module(f"opconform.{name}")
    templates = import_module("opconform.reports.page")._template().environment
    for name in templates.list_templates(["html"]):
        templates.get_template(name)
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            run(json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
