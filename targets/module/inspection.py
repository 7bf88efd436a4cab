"""Reads what a user's module offers: its kernels and how to call them, and what it asks to be given."""

import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from opconform.cases.declaration import Audience
from opconform.cases.ops import GRAPH_ONLY_OPS, OPS
from opconform.targets.module.calls import listed_refusals
from opconform.targets.runner import UnavailableError

_BACKEND = "prepare"
HOOKS = {
    "run_onnx": ("model", "feeds"),
    "transform_onnx": ("model",),
    "compile_torch": ("module", "inputs"),
    _BACKEND: ("model",),
}
"""With the parameters of each."""


class Offer:
    """It raises `UnavailableError` for a mistake in the module."""

    def __init__(self, module: ModuleType, options: Mapping[str, str]) -> None:
        self.module = module
        self.name = options.get("module") or Path(options["path"]).name
        self.functions = {op: function for op in OPS if callable(function := getattr(self.module, op, None))}
        self.listed = self._listed_ops()
        self.unasked = [
            op for op in self.functions if OPS[op].audience is Audience.ON_REQUEST and op not in self.listed
        ]
        self.by_name: set[str] = set()
        self.misfits: dict[str, str] = {}
        """What is wrong with each function that may be no kernel at all. It matters only if the op is named."""
        for op in self.functions:
            try:
                self.by_name.update([op] if self._needs_names(op) else [])
            except UnavailableError as error:
                if op not in self.unasked:
                    raise
                self.misfits[op] = str(error)
        self.refusals = self._listed_refusals()
        self.defines = self._mode(has_limits="limits" in options)
        able = [op for op in OPS if _optional(op) and (self.defines != "functions" or self._names_optional(op))]
        self.with_optional = [op for op in able if op in self.listed]
        """The ops whose optional parameters it is given."""
        self._without_optional = [op for op in able if op not in self.listed]

    @property
    def versions(self) -> dict[str, str]:
        own = getattr(self.module, "__version__", None)
        return {self.name.removesuffix(".py"): own if isinstance(own, str) else "unnumbered", "numpy": np.__version__}

    def remark(self) -> str:
        """What it has a function for, and is not given."""
        if self.defines != "functions":
            return ""
        left_out = {
            "Left out unless --op names it": [op for op in self.unasked if op not in GRAPH_ONLY_OPS],
            "Left out of graphs": [op for op in self.unasked if op in GRAPH_ONLY_OPS],
            "Called without its optional parameters": self._without_optional,
        }
        ops = [op for each in left_out.values() for op in each]
        said = [f"{how}: {', '.join(each)}." for how, each in left_out.items() if each]
        if ops:
            said.append(f"To test one, add OPS = [{ops[0]!r}].")
        if unused := [hook for hook in HOOKS if hook != _BACKEND and self._defines(hook)]:
            said.append(f"Its {unused[0]} is not called, since it has kernels: {', '.join(self.functions)}.")
        return " ".join(said)

    def _mode(self, *, has_limits: bool) -> str:
        has_run, has_decide = self._defines("run"), self._defines("decide")
        if has_decide and has_limits:
            return self._taking_a_case("decide")
        has_kernels = len(self.functions) > len(self.unasked) or (has_run and self._fits("run", "case"))
        if not has_kernels and (hook := self._hook()):
            return hook
        if has_run:
            return self._taking_a_case("run")
        if self.functions:
            return "functions"
        if has_decide:
            raise UnavailableError(
                f"{self.name} defines decide(case), which needs limits to judge it by: add ,limits=FILE"
            )
        hooks = ", ".join(f"{name}({', '.join(parameters)})" for name, parameters in HOOKS.items())
        raise UnavailableError(
            f"{self.name} defines no op: add a function such as select_v2(condition, x, y), or one of {hooks}"
        )

    def _hook(self) -> str:
        """`prepare` is also a common name for a helper of the others."""
        defined = [hook for hook in HOOKS if self._defines(hook)]
        hook, *others = [each for each in defined if each != _BACKEND] or defined or [""]
        if others:
            raise UnavailableError(f"{self.name} defines both {hook} and {others[0]}; give each a module of its own")
        if hook and not self._fits(hook, *HOOKS[hook]):
            signature = self._signature(hook, getattr(self.module, hook))
            raise UnavailableError(f"{self.name}: {hook}{signature} should be {hook}({', '.join(HOOKS[hook])})")
        return hook

    def _fits(self, name: str, *parameters: str) -> bool:
        signature = self._signature(name, getattr(self.module, name))
        return signature is None or _takes(signature, *parameters)

    def _defines(self, name: str) -> bool:
        """`from subprocess import run` defines no `run(case)`."""
        function = getattr(self.module, name, None)
        if inspect.isfunction(function) and function.__module__ != self.module.__name__:
            return str(function.__module__).partition(".")[0] not in sys.stdlib_module_names
        return callable(function)

    def _taking_a_case(self, name: str) -> str:
        if not self._fits(name, "case"):
            signature = self._signature(name, getattr(self.module, name))
            raise UnavailableError(f"{self.name}: {name}{signature} should be {name}(case), or have another name")
        return name

    def _needs_names(self, op: str) -> bool:
        """Parameters go by position, so that their names are free, unless the function takes them only by name."""
        signature = self._signature(op, self.functions[op])
        inputs, params = OPS[op].inputs, OPS[op].required
        if signature is None or _takes(signature, *inputs, *params):
            return False
        if _takes(signature, *inputs, **params):
            return True
        more = f", or give {' and '.join(_optional(op))} defaults" if _optional(op) else ""
        raise UnavailableError(f"{self.name}: {op}{signature} should be {op}({', '.join([*inputs, *params])}){more}")

    def _names_optional(self, op: str) -> bool:
        """`**kwargs` does not count: it may be a wrapper's, around a function that lacks them."""
        usable = op in self.functions and op not in self.misfits
        signature = self._signature(op, self.functions[op]) if usable else None
        parameters = signature.parameters.values() if signature else ()
        return {each.name for each in parameters if each.kind is not each.POSITIONAL_ONLY}.issuperset(_optional(op))

    def _signature(self, name: str, function: Callable[..., Any]) -> inspect.Signature | None:
        """None for a native function that states none."""
        lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        if any(test(function) for test in lazy):
            raise UnavailableError(f"{self.name}: {name} should return its result, without async or yield")
        try:
            return inspect.signature(function)
        except (ValueError, TypeError):
            return None

    def _listed_ops(self) -> list[str]:
        """An `OPS` of another form is the module's own business."""
        listed = getattr(self.module, "OPS", ())
        names = listed if isinstance(listed, (list, tuple, set, frozenset)) else ()
        return [op for op in OPS if any(isinstance(name, str) and name == op for name in names)]

    def _listed_refusals(self) -> tuple[type[BaseException], ...]:
        classes = listed_refusals(self.module)
        if not all(isinstance(each, type) and issubclass(each, BaseException) for each in classes):
            raise UnavailableError(f"{self.name}: REFUSALS should be a tuple of exception classes")
        return classes


def _optional(op: str) -> list[str]:
    return [key for key, kind in OPS[op].params.items() if kind.optional]


def _takes(signature: inspect.Signature, /, *args: object, **kwargs: object) -> bool:
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True
