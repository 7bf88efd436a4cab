"""A runtime that takes ONNX."""

from opconform.cases.dtypes import DType
from opconform.cases.model import Extents, Memory, Spelling
from opconform.cases.scope import Scope
from opconform.targets.adapter import Description, Job, Reproducer
from opconform.targets.hooks.adapter import HookAdapter
from opconform.targets.hooks.running.runner import Payload
from opconform.targets.onnx.description import describe_model
from opconform.targets.onnx.forms import FORMS
from opconform.targets.onnx.lowering import GRAPH_OPS, OPSETS, SEARCHES, dtypes_in_onnx, lower

_RUN = """\
from opconform.targets.hooks.running.calls import as_bits, typed


def run(inputs):
    feeds = typed({feeds}, bfloat16={bfloat16!r})
    return as_bits(run_onnx((HERE / "model.onnx").read_bytes(), feeds))
"""
_PREPARE = """\
from functools import cache

import onnx
from opconform.targets.hooks.running.calls import as_bits, typed


@cache
def prepared():
    return prepare(onnx.load(HERE / "model.onnx"))


def run(inputs):
    feeds = typed({feeds}, bfloat16={bfloat16!r})
    return as_bits(prepared().run(list(feeds.values())))
"""


class TakesOnnx(HookAdapter):
    ops = SEARCHES
    scope = Scope(
        constants=True,
        fed_parameters=True,
        opsets=(*OPSETS, 19, 21),
        # ONNX's checker refuses an input that states no rank, and so may any runtime.
        extents=(Extents.STATIC, Extents.STATIC, Extents.SYMBOLIC, Extents.DYNAMIC),
        spellings=tuple(Spelling),
        graph_ops=GRAPH_OPS,
        memories=tuple(memory for memory in Memory if memory is not Memory.PLAIN),
        forms=FORMS,
        sequences=True,
        optional_parameters=True,
    )
    examples = 500
    timeout = 20.0

    def dtypes_of(self, op: str) -> tuple[DType, ...] | None:
        return dtypes_in_onnx(op, self.scope)

    def facts(self) -> dict[str, str]:
        """For a bug report: how the implementation is called."""
        return {}

    def describe(self, job: Job) -> Description:
        return describe_model(job, self.facts())


class RunsOnnx(TakesOnnx):
    hook = "run_onnx"
    contract = (
        "run_onnx(model, feeds) gets the bytes of a model and a dict of arrays, and gives a list of arrays in the "
        "order of the graph's outputs"
    )
    _source = _RUN

    def prepare(self, job: Job) -> Payload:
        lowered, tensors = lower(job), (*job.case.inputs.values(), *job.types.values())
        return Payload(*lowered, lowered.key, any(each.dtype is DType.BFLOAT16 for each in tensors))

    def reproducer(self, job: Job) -> Reproducer:
        model, feeds = lower(job)
        source = self._source.format(feeds=feeds.source(), bfloat16=feeds.bfloat16)
        return Reproducer(self.script(source), {"model.onnx": model})


class PreparesOnnx(RunsOnnx):
    hook = "prepare"
    contract = (
        "prepare(model) gets an onnx.ModelProto, and gives an object whose run(inputs) takes a list of arrays and "
        "gives one"
    )
    _source = _PREPARE
