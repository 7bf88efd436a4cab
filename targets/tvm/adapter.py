"""Apache TVM: the Relax ONNX importer, compiled for LLVM."""

from collections.abc import Sequence
from typing import ClassVar

import onnx

from opconform.cases.dtypes import REAL_DTYPES, DType
from opconform.cases.model import Extents, Memory, Spelling
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Description, Job, Reproducer
from opconform.targets.onnx.description import describe_model
from opconform.targets.onnx.feeds import typed_sources
from opconform.targets.onnx.forms import FORMS
from opconform.targets.onnx.lowering import GRAPH_OPS, OPSETS, SEARCHES, dtypes_in_onnx, lower, stated_shape
from opconform.targets.scripts import standalone
from opconform.targets.tvm.payload import Payload

_SCRIPT = """\
from functools import cache

import onnx
from opconform.targets.hooks.running.calls import as_bits, typed
from opconform.targets.tvm.calls import call, compiled
from tvm.relax.frontend.onnx import from_onnx

@cache
def prepared():
    model = onnx.load(HERE / "model.onnx")
    return compiled(from_onnx(model, shape_dict={shape_dict!r}))["main"], model

def run(inputs):
    return as_bits(call(*prepared(), typed({feeds}, bfloat16={bfloat16!r})))
"""
_BATCH_SCRIPT = """\
from contextlib import suppress

import onnx
from opconform.targets.hooks.running.calls import as_bits, typed
from opconform.targets.tvm.calls import call, compiled, side_by_side
from tvm.relax.frontend.onnx import from_onnx

SHAPES = {shapes!r}

def run(inputs):
    # Each model is a function of one module, unless the importer has written kernels for it. The last one is checked.
    models = {{name: onnx.load(HERE / f"{{name}}.onnx") for name in SHAPES}}
    *earlier, last = SHAPES
    modules = {{}}
    for name in earlier:
        with suppress(Exception):  # As in the search, one that the importer refuses is left out.
            modules[name] = from_onnx(models[name], shape_dict=SHAPES[name])
    modules[last] = from_onnx(models[last], shape_dict=SHAPES[last])
    shared = {{name: module for name, module in modules.items() if len(module.functions) == 1}}
    machine = compiled(side_by_side(shared))
    feeds = dict(zip(SHAPES, [{feeds}]))
    for name, module in modules.items():
        outputs = call(machine[name] if name in shared else compiled(module)["main"], models[name], feeds[name])
    return as_bits(outputs)
"""


class Tvm(Adapter):
    name = "tvm"
    summary = "Apache TVM's Relax ONNX importer, compiled for LLVM"
    runner = "opconform.targets.tvm.runner:TvmRunner"
    package = "apache-tvm"
    tested = "0.27.0.post1"
    # Left alone, it takes half of the cores, so on a small machine a parallel loop would run on one thread. The other
    # two keep the pools of several workers from spinning on the same cores.
    environment: ClassVar = {"TVM_NUM_THREADS": "2", "TVM_BIND_THREADS": "0", "TVM_THREAD_POOL_SPIN_COUNT": "0"}
    # It leaves validation to the caller: `from_onnx` turns the errors of ONNX's checker into warnings, and the mode
    # of `relax.op.take` that it uses is documented to check no bounds.
    ops = SEARCHES
    scope = Scope(
        dtypes=REAL_DTYPES,
        invalid=False,
        constants=True,
        fed_parameters=True,
        opsets=(*OPSETS, 19, 21),
        extents=(*[Extents.STATIC] * 5, Extents.SYMBOLIC, Extents.SYMBOLIC, Extents.DYNAMIC),
        spellings=tuple(Spelling),
        # `tvm.runtime.tensor` copies every array, so an order reaches that copy and no kernel.
        memories=(Memory.PERMUTED, Memory.STEPPED, Memory.BROADCAST),
        forms=FORMS,
        graph_ops=GRAPH_OPS,
        optional_parameters=True,
        sequences=True,
    )
    examples = 48
    slow = True
    picks = 16
    dear = ("sequence",)
    screens = True
    batch = 24
    chunks_at_once = 3
    timeout = 20.0

    def requirements(self, version: str) -> Sequence[Sequence[str]]:
        # These releases state no upper bound, and do not load with a later FFI.
        ffi = ["apache-tvm-ffi==0.1.12"] if version.startswith("0.25.") else []
        return [[f"{self.package}=={version}", *ffi, "onnx"]]

    def dtypes_of(self, op: str) -> tuple[DType, ...]:
        return dtypes_in_onnx(op, self.scope)

    def prepare(self, job: Job) -> Payload:
        lowered = lower(job)
        model = _named(lowered.model) if _names_extents(job) else lowered.model
        return Payload(lowered.key, model, _shape_dict(job), lowered.feeds)

    def as_screen(self, payload: Payload) -> Payload:
        return payload._replace(key=None, feeds=None)

    def describe(self, job: Job) -> Description:
        shape_dict = _shape_dict(job)
        imported = "from_onnx(model)" if shape_dict is None else f"from_onnx(model, shape_dict={shape_dict!r})"
        facts = {
            "Imported with": f"tvm.relax.frontend.onnx.{imported}",
            "Compiled with": 'tvm.compile(module, target="llvm"), in its default pipeline',
            "Device": "tvm.cpu(), in the Relax virtual machine",
        }
        if _names_extents(job):
            facts["Unknown extents"] = "In model.onnx, each of the inputs' has a dim_param of its own"
        return describe_model(job, facts)

    def reproducer(self, job: Job) -> Reproducer:
        _, model, shape_dict, feeds = self.prepare(job)
        assert feeds
        source = _SCRIPT.format(shape_dict=shape_dict, feeds=feeds.source(), bfloat16=feeds.bfloat16)
        return Reproducer(standalone(source), {"model.onnx": model})

    def batch_reproducer(self, jobs: Sequence[Job]) -> Reproducer:
        payloads = {f"case{at}": self.prepare(job) for at, job in enumerate(jobs)}
        feeds = typed_sources(each.feeds for each in payloads.values() if each.feeds)
        shapes = {name: each.shape_dict for name, each in payloads.items()}
        source = _BATCH_SCRIPT.format(shapes=shapes, feeds=feeds)
        return Reproducer(standalone(source), {f"{name}.onnx": each.model for name, each in payloads.items()})


def _names_extents(job: Job) -> bool:
    """The importer takes all unnamed extents for one, so only a model that names them can be called with any shape.

    Two spellings of the three leave them unnamed.
    """
    shown = job.case.presentation
    return shown.extents is Extents.DYNAMIC and shown.spelling is Spelling.OTHER


def _named(content: bytes) -> bytes:
    model = onnx.load_from_string(content)
    for position, info in enumerate(model.graph.input):
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            if dim.WhichOneof("value") is None:
                dim.dim_param = f"d{position}_{axis}"
    return bytes(model.SerializeToString())


def _shape_dict(job: Job) -> dict[str, list[int]] | None:
    """Left to read the model, the importer takes an extent of 0 for a symbol, and meets other bugs than with a 0.

    Two spellings of the three leave it out. The plain one has it, so that a case with a 0 means what it says.
    """
    if job.case.presentation.spelling is not Spelling.PLAIN:
        return None
    fed = job.case.fed()
    return {name: list(tensor.shape) for name, tensor in fed.items() if stated_shape(job, name) == tensor.shape}
