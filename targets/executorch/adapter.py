"""ExecuTorch's runtime with its portable kernels, and what the targets of its backends build on."""

from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from packaging.version import Version

from opconform.cases.dtypes import REAL_DTYPES, DType
from opconform.cases.model import Dialect, Extents, Layout, Memory
from opconform.cases.ops import GRAPH
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Description, Job, Reproducer
from opconform.targets.executorch.payload import Payload
from opconform.targets.python_source import identifiers
from opconform.targets.runner import UnsupportedError
from opconform.targets.scripts import standalone
from opconform.targets.torch.adapter import describe_calls
from opconform.targets.torch.inputs import Inputs
from opconform.targets.torch.lowering import LOWERED_OPS, SEARCHES, SPELLINGS
from opconform.targets.torch.tracing import TRACEABLE_FORMS, traceable

_TORCH = "torch==2.13.0"
_IMPORTED = ("numpy", "flatbuffers", "packaging", "py-cpuinfo", "pyyaml", "requests", "ruamel.yaml", "tabulate")
_ARM_TOOLS = {
    Version("1.6"): ("ethos-u-vela==5.2.0", "tosa-tools==2026.5.0"),
    Version("1.4"): ("ethos-u-vela==5.1.0", "tosa-tools==2026.5.0"),
    Version("0"): ("ethos-u-vela==5.0.0", "tosa-tools==2026.2.1"),
}
"""What the `ethos-u` extra pins from each release on. Releases before 1.3 have no such extra."""

_DTYPES = tuple(dtype for dtype in REAL_DTYPES if dtype not in (DType.UINT16, DType.UINT32, DType.UINT64))
_ROW_MAJOR = {Layout.CONTIGUOUS, Memory.OFFSET}
_DENSE = {*_ROW_MAJOR, Layout.TRANSPOSED, Memory.CHANNELS_LAST, Memory.SWAPPED, Memory.PERMUTED}
_SHARES = {GRAPH: 1.5, "nonzero": 0.2, "gather_nd": 0.3, "scatter_nd": 0.3}
"""Lowering pays for each node of a graph. Many cases of the other three are refused, and so need a program each."""

_SCRIPT = """\
import torch
from opconform.targets.torch.model import Model
from opconform.targets.torch.calls import to_bits, to_device
{imports}

{functions}

loaded = {{}}


def run(inputs):
    model = Model([
{calls}    ])
{key}
    if key not in loaded:
        program = {export}
        loaded[key] = {load}
    return [to_bits(each) for each in loaded[key](model.fed)[-{count}:]]
"""


class _Export(NamedTuple):
    """A way to export, as a script and a report have it."""

    fact: str
    call: str
    key: str
    imports: tuple[str, ...] = ()


_STATIC = _Export(
    "torch.export.export, with static shapes",
    "torch.export.export(model, model.fed)",
    """\
    # A program is for one set of shapes, strides and constants. Further calls with those run the same one.
    key = tuple((each.dtype, each.shape, each.stride()) for each in (*model.fed, *model.buffers()))
    key += tuple(to_bits(each).tobytes() for each in model.buffers())""",
)
_OPEN = _Export(
    "torch.export.export, with Dim.AUTO(min=0, max=extent + 1) for each extent above 1 of the first call",
    "export_with_open_extents(model)",
    '    key = "the program of the first call"',
    ("from opconform.targets.executorch.extents import export_with_open_extents",),
)


class ExecuTorchRelease(Adapter):
    """What all four targets share, so that one environment serves them."""

    package = "executorch"
    tested = "1.6.0"
    environment: ClassVar = {
        "EXECUTORCH_BUILDING_WHEEL": "1",  # Or importing the Qualcomm backend downloads its SDK.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    timeout = 60.0

    _caveat = ""

    @property
    def note(self) -> str:  # type: ignore[override]
        """Only the worker knows whether the release runs on the torch that it asks for."""
        if asked := self.settings.get("asks_for"):
            return f"{self._caveat} This release asks for {asked}, and ran on another torch.".lstrip()
        return self._caveat

    def _described(self, job: Job, source: str, facts: Mapping[str, str]) -> Description:
        facts = {"Export": _STATIC.fact, **facts}
        if asked := self.settings.get("asks_for"):
            facts["The release asks for"] = asked
        return describe_calls(job, source, facts)

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        """Without each release's own dependencies: they pin other builds of torch, and most are never imported."""
        vela, tosa = next(tools for first, tools in _ARM_TOOLS.items() if Version(version).release >= first.release)
        return [
            ["--no-deps", f"executorch=={version}", vela],
            [_TORCH, "torchao==0.18.0", tosa, *_IMPORTED],
        ]


class ExecuTorch(ExecuTorchRelease):
    name = "executorch"
    summary = "ExecuTorch, portable kernels"
    runner = "opconform.targets.executorch.runner:RuntimeRunner"
    scope = Scope(
        dialect=Dialect.TORCH,
        dtypes=_DTYPES,
        invalid=False,
        constants=True,
        pad_modes=("constant", "constant", "constant", "edge", "reflect", "wrap"),
        extents=(*[Extents.STATIC] * 9, Extents.DYNAMIC),
        spellings=SPELLINGS,
        graph_ops=LOWERED_OPS,
        memories=(Memory.CHANNELS_LAST, Memory.SWAPPED, Memory.PERMUTED, Memory.OFFSET),
        forms=TRACEABLE_FORMS,
        sequences=True,
        optional_parameters=True,
    )
    ops = SEARCHES
    examples = 180
    slow = True
    picks = 480
    dear = ("non-contiguous", "int32-indices", "sequence", "symbolic")
    series_after = 16
    batch = 56

    _facts: ClassVar = {
        "Lowering": "to_edge, with no delegate",
        "Runs on": "executorch.runtime, with one thread",
    }
    _prologue = ""
    _imports: tuple[str, ...] = ("from opconform.targets.executorch.calls import load_on_runtime, lower_to_portable",)
    _load = "load_on_runtime(lower_to_portable(program))"

    def examples_of(self, op: str) -> int:
        return round(self.examples * _SHARES.get(op, 1))

    def prepare(self, job: Job) -> Payload:
        if not set(job.case.layouts().values()) <= _DENSE:
            raise UnsupportedError("a tensor of ExecuTorch has an order of dimensions, and no gaps or shared elements")
        return Payload(traceable(job), Inputs.of(job.case), len(job.case.outputs), self._export(job) is _OPEN)

    def _export(self, job: Job) -> _Export:
        is_open = job.case.presentation.extents is not Extents.STATIC and Extents.DYNAMIC in self.scope.extents
        return _OPEN if is_open else _STATIC

    def batch_key(self, payload: Payload) -> Hashable:
        """Other orders, dtypes and extents are often refused, which would cost a lowering for each halving."""
        inputs = payload.inputs
        is_usual = _ROW_MAJOR.issuperset(inputs.layouts.values()) and not payload.has_open_extents
        return () if is_usual and all(each.dtype in _DTYPES for each in inputs.tensors.values()) else None

    def describe(self, job: Job) -> Description:
        names = identifiers(job.case)
        buffers = ", ".join(names[name] for name, tensor in job.case.inputs.items() if tensor.constant)
        facts = {"Export": self._export(job).fact, **self._facts, "Buffers of the module": buffers or "none"}
        return self._described(job, traceable(job), facts)

    def reproducer(self, job: Job) -> Reproducer:
        return self._script([job], ["inputs"])

    def batch_reproducer(self, jobs: Sequence[Job]) -> Reproducer:
        return self._script(jobs, [f"inputs[{at}]" for at in range(len(jobs))])

    def _script(self, jobs: Sequence[Job], mappings: Sequence[str]) -> Reproducer:
        calls = ""
        for at, (job, mapping) in enumerate(zip(jobs, mappings, strict=True)):
            inputs = ", ".join(
                f"(to_device({mapping}[{name!r}], {each.dtype.value!r}), {each.constant})"
                for name, each in job.case.inputs.items()
            )
            calls += f"        (case{at}, [{inputs}]),\n"
        export = self._export(jobs[-1])
        source = _SCRIPT.format(
            imports="\n".join((*self._imports, *export.imports)),
            key=export.key,
            export=export.call,
            functions="\n\n".join(traceable(job, f"case{at}") for at, job in enumerate(jobs)),
            calls=calls,
            load=self._load,
            count=len(jobs[-1].case.outputs),
        )
        return Reproducer(self._prologue + standalone(source))
