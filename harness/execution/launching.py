"""Which interpreter a target runs in, and what to say if it does not start."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from opconform.cases.errors import InputError
from opconform.harness.execution.environments import Environment
from opconform.harness.execution.worker import InProcessWorker, IsolatedWorker, Worker
from opconform.harness.planning.target import Target
from opconform.targets.host import CannotStart


def environment_of(target: Target) -> Environment | None:
    """The managed one, for a target that names a release."""
    version, adapter = target.spec.version, target.adapter
    return Environment(adapter.package, version, adapter.requirements(version)) if version else None


def worker_for(target: Target, say: Callable[[str], None], *, in_process: bool = False) -> Worker:
    spec, adapter = target.spec, target.adapter
    variables = dict(adapter.environment)
    own_interpreter = bool(spec.path and not adapter.takes_program)
    if in_process:
        if spec.version or own_interpreter:
            raise InputError(f"target {spec.typed}: --in-process needs it in this interpreter; drop == or @")
        return InProcessWorker(adapter.runner, adapter.settings, variables)
    python = sys.executable
    if environment := environment_of(target):
        environment.build(say)
        python = str(environment.python)
        # Its packages are ours to compile, and those of the user's path are not the release that was asked for.
        variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": ""}
    elif own_interpreter:
        in_folder = Path(spec.path, "bin", "python")
        if not (found := shutil.which(in_folder if in_folder.exists() else spec.path)):
            raise InputError(f"target {spec.typed}: {spec.path} is not a program; give the path of a Python")
        python = found
    return IsolatedWorker(python, adapter.runner, adapter.settings, variables, target.memory)


def cannot_start(target: Target, why: CannotStart) -> InputError:
    spec, adapter, cure = target.spec, target.adapter, ""
    if why.missing and spec.version:
        cure = f"; the tested release is {adapter.tested}"
    elif why.missing:
        managed = f", or use --target {spec.name}=={adapter.tested}" if adapter.tested else ""
        # A distribution's name holds that of its package. Any other package is one that the target needs beside it.
        own = adapter.package or "numpy"
        needed = own if why.package.replace("_", "-") in own else why.package
        cure = f"; install {needed} {'in ' + spec.path if spec.path else 'here'}{managed}"
    return InputError(" ".join(f"target {spec.typed}: {why.cause}{cure}".split()))
