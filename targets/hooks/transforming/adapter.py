"""A tool that turns one ONNX model into another."""

from collections.abc import Iterable
from dataclasses import replace

from opconform.cases.ops import GRAPH
from opconform.targets.adapter import Job, Reproducer
from opconform.targets.hooks.running.adapter import TakesOnnx
from opconform.targets.hooks.transforming.payload import Payload
from opconform.targets.onnx.forms import ENCLOSURES, FORMS
from opconform.targets.onnx.lowering import lower

_SOURCE = """\
from functools import cache

import onnx
from opconform.targets.hooks.running.calls import as_bits, typed
from opconform.targets.hooks.transforming.calls import outputs_after


@cache
def transformed():
    model = transform_onnx(onnx.load(HERE / "model.onnx"))
    print("The transformed model:", onnx.printer.to_text(model)[:4000], sep="\\n")
    return model


def run(inputs):
    feeds = typed({feeds}, bfloat16={bfloat16!r})
    types = {types!r}
    shapes = {shapes!r}
    return as_bits(outputs_after(onnx.load(HERE / "model.onnx"), transformed(), feeds, types, shapes))
"""


class TransformsOnnx(TakesOnnx):
    hook = "transform_onnx"
    contract = "transform_onnx(model) gets an onnx.ModelProto, and gives one with the same inputs and outputs"
    control = "the untransformed model"
    scope = replace(TakesOnnx.scope, invalid=False, folds=True, memories=(), forms=FORMS + ENCLOSURES)
    examples = 100

    def examples_of(self, op: str) -> int:
        """More than half of all cases are graphs, which is where a rewrite finds its patterns."""
        return self.examples * (40 if op == GRAPH else 1)

    def named_tensors(self, job: Job) -> Iterable[str]:
        """A rewrite may give the name of an intermediate result to another tensor."""
        return job.case.outputs

    def facts(self) -> dict[str, str]:
        return {
            "Run on": "ONNX Runtime without optimisation, or onnx.reference; the untransformed model is right there"
        }

    def prepare(self, job: Job) -> Payload:
        lowered = lower(job)
        types = {name: (job.type_of(name).dtype.value, job.type_of(name).shape) for name in self.named_tensors(job)}
        return Payload(*lowered, lowered.key, types, {name: each.shape for name, each in job.types.items()})

    def as_control(self, payload: Payload) -> Payload:
        return payload._replace(is_control=True)

    def reproducer(self, job: Job) -> Reproducer:
        model, feeds, _, types, shapes, _ = self.prepare(job)
        source = _SOURCE.format(feeds=feeds.source(), bfloat16=feeds.bfloat16, types=types, shapes=shapes)
        return Reproducer(self.script(source), {"model.onnx": model})
