"""A user's own Python file of kernels."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from opconform.cases.arguments import Element
from opconform.cases.dtypes import DType
from opconform.cases.model import PLAIN, Layout, Memory, Node
from opconform.cases.ops import OPS
from opconform.cases.scope import Scope
from opconform.cases.sharing import buffer_owner
from opconform.targets.adapter import Adapter, Description, Job, Option, Reproducer, in_our_words
from opconform.targets.module.inspection import HOOKS
from opconform.targets.python_source import identifiers, literal
from opconform.targets.runner import UnsupportedError
from opconform.targets.scripts import standalone

_LOAD = """\
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from ml_dtypes import bfloat16
from opconform.targets.module.calls import OVERWROTE, contents, imported, is_refusal, listed_refusals, load

kernels = {module}


def _call(watched, function, /, *args, **kwargs):
    before = contents(watched)
    try:
        return function(*args, **kwargs)
    except NotImplementedError:
        raise
    except BaseException as error:
        if is_refusal(error, listed_refusals(kernels)):
            raise RuntimeError(f"refused with {{error!r}}") from error
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(f"FAILED: it crashed with {{error!r}}")
    finally:
        if contents(watched) != before:
            sys.exit(f"FAILED: {{OVERWROTE}}")
"""
_AS_CASE = """

def as_case(inputs):
    def tensor(name, dtype, shape, constant=False):
        def array():
            view = ({array}).view()
            view.flags.writeable = False
            return view

        size = int(np.prod(shape, dtype=object))
        return SimpleNamespace(dtype=dtype, shape=shape, rank=len(shape), size=size, constant=constant, array=array)

    return SimpleNamespace(
        inputs={{{inputs}}},
        nodes=({nodes},),
        outputs={outputs!r},
    )
"""
_DECIDE = """

def decide():
    try:
        answer = _call([], kernels.decide, as_case({}))
    except Exception as error:
        return False, repr(error)
    return answer if isinstance(answer, tuple) else (answer, "")
"""


class FunctionModule(Adapter):
    name = "module"
    summary = "A Python file or import path: a function for each op, a hook such as run_onnx, or decide(case)"
    runner = "opconform.targets.module.runner:ModuleRunner"
    options: ClassVar = {"layouts": Option("all", "whether inputs come in any memory order", ("all", "contiguous"))}
    scope = Scope(sequences=True)
    timeout = 5.0
    delegates = True

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        if options["layouts"] == "all":
            layouts = (Layout.CONTIGUOUS, Layout.CONTIGUOUS, *Layout)
            memories = tuple(each for each in Memory if each is not Memory.PLAIN)
            self.scope = replace(self.scope, layouts=layouts, offsets=(0, 0, 0, 0, 1), memories=memories)

    @classmethod
    def refined(cls, learnt: Mapping[str, str]) -> type[Adapter]:
        if learnt["defines"] not in HOOKS:
            return cls
        from opconform.targets.module.hook_adapters import BY_HOOK  # It imports `onnx`, which takes a while.

        return BY_HOOK[learnt["defines"]]

    def prepare(self, job: Job) -> Any:
        if not self.scope.memories and any(each.is_placed for each in job.case.inputs.values()):
            raise UnsupportedError("layouts=contiguous gives no input a memory order")
        return job.case, job.types

    def reproducer(self, job: Job) -> Reproducer:
        """The script loads the module from where it is, so that it follows the user's fix."""
        source = loading_source(self.settings)
        has_bfloat16 = any(each.dtype is DType.BFLOAT16 for each in (*job.case.inputs.values(), *job.types.values()))
        match self.settings.get("defines"):
            case "decide":
                return Reproducer(standalone(source + _as_case(job, has_bfloat16) + _DECIDE))
            case "run":
                body = [
                    "outputs = _call(list(inputs.values()), kernels.run, as_case(inputs))",
                    "outputs = outputs if isinstance(outputs, (list, tuple)) else [outputs]",
                ]
                source += _as_case(job, has_bfloat16)
            case _:
                body = _calls(job, self.settings.get("by_name", "").split())
        result = "each.view(np.uint16) if each.dtype == bfloat16 else each" if has_bfloat16 else "each"
        body.append(f"return [{result} for each in map(np.asarray, outputs)]")
        source += "\n\ndef run(inputs):\n" + "".join(f"    {line}\n" for line in body)
        return Reproducer(standalone(source))

    def describe(self, job: Job) -> Description:
        defines = self.settings.get("defines", "functions")
        called = "a function for each op" if defines == "functions" else f"{defines}(case)"
        facts = {"Module": self.settings.get("module") or Path(self.settings["path"]).name, "Called through": called}
        return in_our_words(replace(job.case, presentation=PLAIN), facts)


def loading_source(settings: Mapping[str, str]) -> str:
    """The start of a reproducer: it names the module `kernels`, and defines `_call`."""
    if name := settings.get("module"):
        return _LOAD.format(module=f"imported({name!r}, {settings['folder']!r})")
    return _LOAD.format(module=f"load(Path({str(Path(settings['path']))!r}))")


def _as_case(job: Job, has_bfloat16: bool) -> str:
    """A stand-in for `opconform.Case` with the documented attributes."""
    case = job.case

    def tensor(name: str, constant: bool = False) -> str:
        held = job.type_of(name)
        return f"tensor({name!r}, {held.dtype.value!r}, {held.shape}{', True' if constant else ''})"

    def node(each: Node) -> str:
        args = ", ".join(
            f"{key!r}: {literal(arg) if isinstance(arg, float | complex) else repr(arg)}"
            for key, arg in each.args.items()
        )
        fields = (
            f"op={each.op!r}, inputs={each.inputs!r}, args={{{args}}}, output={each.output!r}, outputs={each.outputs!r}"
        )
        return f"SimpleNamespace({fields}, declared={tensor(each.output)})"

    return _AS_CASE.format(
        array='inputs[name].view(bfloat16) if dtype == "bfloat16" else inputs[name]'
        if has_bfloat16
        else "inputs[name]",
        inputs=", ".join(f"{name!r}: {tensor(name, each.constant)}" for name, each in case.inputs.items()),
        nodes=", ".join(map(node, case.nodes)),
        outputs=case.outputs,
    )


def _calls(job: Job, by_name: list[str]) -> list[str]:
    case = job.case
    names = identifiers(case)
    lines = []
    for name, tensor in case.inputs.items():
        given = f"inputs[{name!r}]{'.view(bfloat16)' if tensor.dtype is DType.BFLOAT16 else ''}"
        owner = buffer_owner(case, name)
        lines.append(f"{names[name]} = {given if owner == name else names[owner]}")
    for node in case.nodes:
        arguments = [names[name] for name in node.inputs]
        if OPS[node.op].variadic:
            arguments = [f"[{', '.join(arguments)}]"]
        for key in (key for key in OPS[node.op].params if key in node.args):
            arg = node.args[key]
            if key in node.references():
                text = f"{names[arg]}.tolist()"
            elif key in OPS[node.op].keys(Element):
                text = f"{names[OPS[node.op].data(node.inputs)[0]]}.dtype.type({literal(arg)})"
            else:
                text = repr(list(arg) if isinstance(arg, tuple) else arg)
            is_named = node.op in by_name or OPS[node.op].params[key].optional
            arguments.append(f"{key}={text}" if is_named else text)
        watched = ", ".join(names[name] for name in node.inputs)
        call = f"_call([{watched}], kernels.{node.op}, {', '.join(arguments)})"
        if OPS[node.op].gives_list:
            lines.append(f"[{', '.join(names[name] for name in node.outputs)}] = map(np.asarray, {call})")
        else:
            lines.append(f"{names[node.output]} = np.asarray({call})")
    return [*lines, f"outputs = [{', '.join(names[name] for name in case.outputs)}]"]
