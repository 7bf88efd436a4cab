"""The hooks that a user's module may define in place of kernels, and the runner of each."""

from functools import partial
from importlib import import_module
from typing import Any

from opconform.targets.hooks.runner import Hook
from opconform.targets.module.guard import guard
from opconform.targets.module.inspection import Offer
from opconform.targets.runner import Runner, UnavailableError

_RUNNERS = {
    "run_onnx": ("running", "RunRunner"),
    "prepare": ("running", "PrepareRunner"),
    "transform_onnx": ("transforming", "TransformRunner"),
    "compile_torch": ("compiling", "CompileRunner"),
}


def runner_class(hook: str) -> Any:
    """Imported only now, since each needs packages that the others do not."""
    folder, name = _RUNNERS[hook]
    return getattr(import_module(f"opconform.targets.hooks.{folder}.runner"), name)


def runner_of(offer: Offer) -> Runner:
    function, title = getattr(offer.module, offer.defines), f"{offer.name}: {offer.defines}"
    try:
        runner: Runner = runner_class(offer.defines)(
            Hook(function, offer.versions, partial(guard, offer.refusals), title)
        )
    except ModuleNotFoundError as error:
        raise UnavailableError(f"{title} needs the package {error.name}; install it where the module runs") from error
    runner.learnt = {"defines": offer.defines}
    return runner
