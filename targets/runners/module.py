"""Runs a user's function module."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from opconform.cases.buffers import lay_out
from opconform.cases.dtypes import Array, DType
from opconform.cases.model import Case, Node, TensorType
from opconform.cases.ops import GRAPH, OPS, SEARCHABLE, SHAPE_OPS
from opconform.cases.scope import Scope
from opconform.targets.runner import (
    Crashed,
    Decision,
    Foreign,
    Outcome,
    Refused,
    Runner,
    UnavailableError,
    Unsupported,
    as_outcome,
)

# Imported here, where it is not on the clock of the first bfloat16 case.
_HAS_BFLOAT16 = bool(importlib.util.find_spec("ml_dtypes") and importlib.import_module("ml_dtypes"))


class _Ended(Exception):
    """A call into the module gave no result."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class ModuleRunner(Runner):
    def __init__(self, options: Mapping[str, str]) -> None:
        self.path = Path(options["path"])
        self.module = _load(self.path)
        self.functions = {op: function for op in OPS if callable(function := getattr(self.module, op, None))}
        self.by_name = {op for op, function in self.functions.items() if self._needs_names(op, function)}
        self.refusals = self._listed_refusals()
        defines = self._mode(has_limits="limits" in options)
        self.learnt = {"defines": defines, "by_name": " ".join(sorted(self.by_name))}
        self.decides = defines == "decide"
        if defines == "functions":
            self.ops = [*self.functions, GRAPH]
            graph_ops = tuple(op for op in Scope().graph_ops if op in self.functions)
            self.changes = {"graph_ops": graph_ops}
            if not set(graph_ops) - {"add", "full", "shape", "squeeze"}:
                self.ops = list(self.functions)
        else:
            self.changes = {"constants": True, "layouts": Scope().layouts, "offsets": Scope().offsets}
            self.ops = [op for op in SEARCHABLE if self.decides or op not in SHAPE_OPS]
            if self.decides:
                self.changes = {**self.changes, "invalid": False, "constants": False}

    def _mode(self, *, has_limits: bool) -> str:
        has_run, has_decide = (callable(getattr(self.module, name, None)) for name in ("run", "decide"))
        if has_decide and has_limits:
            return "decide"
        if has_run or self.functions:
            return "run" if has_run else "functions"
        if has_decide:
            raise UnavailableError(
                f"{self.path.name} defines decide(case), which needs limits to judge it by: add ,limits=FILE"
            )
        raise UnavailableError(f"{self.path.name} defines no op: add a function such as select_v2(condition, x, y)")

    def _needs_names(self, op: str, function: Callable[..., Any]) -> bool:
        """Parameters go by position, so that their names are free, unless the function takes them only by name."""
        try:
            signature = inspect.signature(function)
        except ValueError:
            return False
        inputs, params = OPS[op].inputs, OPS[op].params
        for by_name in (False, True):
            try:
                signature.bind(*inputs, **params) if by_name else signature.bind(*inputs, *params)
            except TypeError:
                continue
            return by_name
        raise UnavailableError(f"{self.path.name}: {op}{signature} should be {op}({', '.join([*inputs, *params])})")

    def _listed_refusals(self) -> tuple[type[BaseException], ...]:
        listed = getattr(self.module, "REFUSALS", Exception)
        classes = tuple(listed) if isinstance(listed, (list, tuple, set, frozenset)) else (listed,)
        if not all(isinstance(each, type) and issubclass(each, BaseException) for each in classes):
            raise UnavailableError(f"{self.path.name}: REFUSALS should be a tuple of exception classes")
        return classes

    def versions(self) -> dict[str, str]:
        own = getattr(self.module, "__version__", None)
        return {self.path.stem: own if isinstance(own, str) else "unnumbered", "numpy": np.__version__}

    def run(self, payload: tuple[Case, Mapping[str, TensorType]]) -> Outcome:
        case, types = payload
        defines = self.learnt["defines"]
        if not (_HAS_BFLOAT16 or self.decides) and any(each.dtype is DType.BFLOAT16 for each in case.inputs.values()):
            return Unsupported("bfloat16 needs ml_dtypes in the module's environment")
        try:
            if defines == "functions":
                return as_outcome(self._node_by_node(case))
            typed = replace(case, nodes=tuple(replace(node, declared=types[node.output]) for node in case.nodes))
            if defines == "decide":
                return self._decide(typed)
            outputs = self._call(self.module.run, case)
            return as_outcome(
                [_as_array(each) for each in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]
            )
        except _Ended as ended:
            return ended.outcome

    def _decide(self, case: Case) -> Outcome:
        try:
            answer = self._call(self.module.decide, case)
        except _Ended as ended:
            return Decision(False, ended.outcome.message) if isinstance(ended.outcome, Refused) else ended.outcome
        accepted, reason = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, "")
        if not isinstance(accepted, (bool, np.bool_)):
            return Crashed(f"decide returned {type(answer).__name__}; it should return True or (False, reason)")
        return Decision(bool(accepted), str(reason or ""))

    def _node_by_node(self, case: Case) -> list[Array]:
        if missing := [op for op in case.ops if op not in self.functions]:
            raise _Ended(Unsupported(f"the module has no function {missing[0]}"))
        shown = case.presentation
        arrays = {name: lay_out(tensor.array(), shown.layout, shown.offset) for name, tensor in case.inputs.items()}
        for node in case.nodes:
            arrays[node.output] = _as_array(self._apply(node, arrays))
        return [arrays[name] for name in case.outputs]

    def _apply(self, node: Node, arrays: Mapping[str, Array]) -> Any:
        inputs: list[Any] = [arrays[name] for name in node.inputs]
        args = {key: list(arg) if isinstance(arg := node.args[key], tuple) else arg for key in OPS[node.op].params}
        args |= {key: arrays[name].tolist() for key, name in node.references().items()}
        if node.op == "pad":
            args["value"] = inputs[0].dtype.type(args["value"])
        if OPS[node.op].variadic:
            inputs = [inputs]
        if node.op in self.by_name:
            return self._call(self.functions[node.op], *inputs, **args)
        return self._call(self.functions[node.op], *inputs, *args.values())

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except NotImplementedError as error:
            raise _Ended(Unsupported(str(error) or "NotImplementedError")) from None
        except (Exception, SystemExit) as error:
            message = f"{type(error).__name__}: {error}"
            if isinstance(error, MemoryError):
                raise _Ended(Refused(message, out_of_memory=True)) from None
            if isinstance(error, self.refusals):
                raise _Ended(Refused(message)) from None
            traceback.print_exc()
            raise _Ended(Crashed(f"raised {message}")) from None


def _as_array(result: Any) -> Array:
    if not hasattr(result, "__array__"):
        raise _Ended(Foreign(f"{type(result).__name__}, not an array"))
    try:
        return np.asarray(result)
    except (TypeError, RuntimeError) as error:
        raise _Ended(Foreign(f"{type(result).__name__}, which NumPy cannot read: {error}")) from None


def _load(path: Path) -> ModuleType:
    sys.path.insert(0, str(path.parent))
    # A file edited within a second, to the same size, would otherwise run from stale bytecode.
    module = ModuleType(path.stem if path.stem not in sys.modules else f"{path.stem}_kernels")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        cure = (
            "install it, or add @PATH to use an interpreter that has it"
            if isinstance(error, ImportError)
            else "fix the file"
        )
        where = f" at line {lines[-1]}" if lines else ""
        raise UnavailableError(
            f"{path.name} fails to import{where} ({type(error).__name__}: {error}); {cure}"
        ) from error
    return module
