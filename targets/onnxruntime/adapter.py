"""ONNX Runtime."""

import os
from collections.abc import Hashable, Mapping, Sequence
from itertools import count
from typing import ClassVar

from packaging.specifiers import SpecifierSet

from opconform.cases.dtypes import REAL_DTYPES, DType
from opconform.cases.errors import InputError
from opconform.cases.files import original_model
from opconform.cases.model import Extents, Memory, Spelling
from opconform.cases.ops import GRAPH, OPS
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Description, Job, Option, Reproducer
from opconform.targets.onnx.description import describe_model
from opconform.targets.onnx.lowering import GRAPH_OPS, SEARCHES, dtypes_in_onnx, lower, lower_with_part
from opconform.targets.onnxruntime.kernels import LISTED_FORMS, cpu_dtypes, may_lack_kernel
from opconform.targets.onnxruntime.models import SEARCHED_OPSETS, Payload, Settings, joined
from opconform.targets.runner import UnsupportedError
from opconform.targets.scripts import standalone

_THREADS = 4
_SCRIPT = """\
from functools import cache

import numpy as np
from opconform.targets.onnxruntime.calls import from_value, open_session, plugin_devices, session_options, to_value
{prologue}
PROVIDER = {provider!r}
{plugin}

@cache
def session():
    options = session_options(PROVIDER, {settings})
    return open_session((HERE / "model.onnx").read_bytes(), options, PROVIDER)


def run(inputs):
{remark}    feeds = {feeds}
{call}    return outputs{checked}
"""
_CALL = """\
    outputs = session().run(None, feeds)
"""
_BFLOAT16_CALL = """\
    values = {{name: to_value(array, is_bfloat16=name in {names!r}) for name, array in feeds.items()}}
    outputs = [from_value(each) for each in session().run_with_ort_values(None, values)]
"""
_JOINED = """\
    # The model holds the graphs of all the cases, side by side. The last output is the one that is checked.
"""


class OnnxRuntime(Adapter):
    name = package = "onnxruntime"
    summary = "ONNX Runtime, with its optimiser on and off"
    runner = "opconform.targets.onnxruntime.runner:OnnxRuntimeRunner"
    tested = "1.32.0"
    options: ClassVar = {
        "provider": Option("CPUExecutionProvider", "the execution provider", hardware=True),
        "plugin": Option("", "the provider's library, if it is a plugin that is not installed", loads_code=True),
    }
    environment: ClassVar = {"ORT_DISABLE_TELEMETRY": "1"}
    ops = SEARCHES
    scope = Scope(
        dtypes=REAL_DTYPES,
        constants=True,
        fed_parameters=True,
        opsets=SEARCHED_OPSETS,
        optimize=(False, True),
        extents=tuple(Extents),
        spellings=tuple(Spelling),
        graph_ops=GRAPH_OPS,
        memories=tuple(memory for memory in Memory if memory is not Memory.PLAIN),
        forms=LISTED_FORMS,
        threads=True,
        sequences=True,
        optional_parameters=True,
    )
    examples = 2000
    batch = 24
    chunks_at_once = 2
    prologue = ""
    """What a reproducer must do before it opens a session."""

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__(options)
        self._numbers = count()
        if options.get("plugin") and options["provider"] == "CPUExecutionProvider":
            raise InputError("plugin= needs provider=, with the name of the plugin's provider")
        self._on_cpu = options["provider"] == "CPUExecutionProvider"

    def examples_of(self, op: str) -> int:
        """Its optimiser has the most rules, and on the CPU a model costs little."""
        return 12 * self.examples if op == GRAPH and self._on_cpu else super().examples_of(op)

    def dtypes_of(self, op: str) -> tuple[DType, ...] | None:
        return cpu_dtypes(op) if self._on_cpu else dtypes_in_onnx(op, self.scope)

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        on_cuda = self.settings["provider"] in ("CUDAExecutionProvider", "TensorrtExecutionProvider")
        # These were built against NumPy 1 and die beside NumPy 2, though their requirements allow it.
        numpy = ["numpy<2"] if version in SpecifierSet("<1.19") else []
        return [[f"onnxruntime{'-gpu' if on_cuda else ''}=={version}", *numpy]]

    def prepare(self, job: Job) -> Payload:
        case, shown = job.case, job.case.presentation
        dtypes = {tensor.dtype for tensor in (*case.inputs.values(), *job.types.values())}
        if any(dtype.is_complex for dtype in dtypes):  # Its docs/OperatorKernels.md lists every kernel's dtypes.
            raise UnsupportedError("ONNX Runtime has no complex kernels")
        settings, has_bfloat16 = _settings(job), DType.BFLOAT16 in dtypes
        is_apart = job.in_sequence or shown.threaded
        # A model that states no shapes serves many cases, as it does for users, and its session is kept.
        recurs = shown.extents is Extents.UNRANKED and not is_apart and len(case.fed()) == len(case.inputs)
        if recurs or is_apart or not self._may_share(job):
            lowered = lower(job)
            key = lowered.key if job.in_sequence else None
            return Payload(lowered.model, settings, {"": lowered.feeds}, has_bfloat16, recurs, key)
        prefix = f"case{next(self._numbers)}_"
        (model, feeds), part = lower_with_part(job, prefix)
        return Payload(model, settings, {"": feeds}, has_bfloat16, opset=shown.opset, prefix=prefix, part=part)

    def _may_share(self, job: Job) -> bool:
        """A graph has a model to itself, so that the optimiser sees it as it was drawn. So has a given model."""
        node, *others = job.case.nodes
        if others or job.case.outputs != (node.output,) or original_model(job.case):
            return False
        if not self._on_cpu:
            return True
        data = OPS[node.op].data([job.type_of(name) for name in node.inputs])
        return all(each.dtype in cpu_dtypes(node.op) for each in data) and not may_lack_kernel(job.case, node.op)

    def batch_key(self, payload: Payload) -> Hashable:
        return payload.key

    def reproducer(self, job: Job) -> Reproducer:
        return self._script(self.prepare(job))

    def describe(self, job: Job) -> Description:
        settings = _settings(job)
        facts = {
            "Execution provider": self.settings["provider"],
            "Graph optimization level": "ORT_ENABLE_ALL" if settings.optimize else "ORT_DISABLE_ALL",
            "Intra-op threads": str(settings.threads),
        }
        return describe_model(job, facts)

    def batch_reproducer(self, jobs: Sequence[Job]) -> Reproducer:
        payloads = [self.prepare(job) for job in jobs]
        if not (shared := joined(payloads)):
            raise UnsupportedError("the cases share no model")
        return self._script(shared)

    def _plugin_source(self) -> str:
        if package := self.settings.get("plugin_package"):
            return f"import {package}\nDEVICES = plugin_devices({package}.get_library_path(), PROVIDER)\n"
        if library := self.settings.get("plugin"):
            return f"DEVICES = plugin_devices({os.path.abspath(library)!r}, PROVIDER)\n"
        return ""

    def _script(self, payload: Payload) -> Reproducer:
        is_joined = len(payload.feeds) > 1
        if is_joined:
            parts = (each.source(f"inputs[{at}]", prefix) for at, (prefix, each) in enumerate(payload.feeds.items()))
            feeds = "\n    feeds |= ".join(parts)
        else:
            feeds = payload.feeds[""].source()
        plugin = self._plugin_source()
        settings = payload.settings._asdict() | ({"devices": "DEVICES"} if plugin else {})
        source = _SCRIPT.format(
            prologue=self.prologue,
            provider=self.settings["provider"],
            plugin=plugin,
            settings=", ".join(f"{name}={value}" for name, value in settings.items()),
            remark=_JOINED if is_joined else "",
            feeds=feeds,
            call=_BFLOAT16_CALL.format(names=payload.fed_bfloat16) if payload.has_bfloat16 else _CALL,
            checked="[-1:]" if is_joined else "",
        )
        return Reproducer(standalone(source), {"model.onnx": payload.model})


def _settings(job: Job) -> Settings:
    """A sequence has the arena on, as users do, so that later calls reuse the memory of earlier ones."""
    shown = job.case.presentation
    return Settings(shown.optimize, _THREADS if shown.threaded else 1, job.in_sequence)
