"""The reference evaluator of the `onnx` package. It has bugs of its own, so it is a target and not an oracle."""

from typing import Any

from opconform.cases.dtypes import DType
from opconform.cases.model import Spelling
from opconform.cases.scope import Scope
from opconform.targets.adapter import Adapter, Job, Reproducer
from opconform.targets.lowering.onnx import OPSETS, to_model

_SCRIPT = """\
import onnx
from onnx.reference import ReferenceEvaluator

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)


def run(inputs):
    feeds = {{name: inputs[name].view(BFLOAT16) if name in {bfloat16} else inputs[name] for name in {fed}}}
    outputs = map(np.asarray, ReferenceEvaluator(onnx.load(HERE / "model.onnx")).run(None, feeds))
    return [each.view(np.uint16) if each.dtype == BFLOAT16 else each for each in outputs]
"""


class OnnxReference(Adapter):
    name = "onnx-reference"
    summary = "ONNX's reference evaluator"
    runner = "opconform.targets.runners.onnx_reference:ReferenceRunner"
    package = "onnx"
    tested = "1.24.0"
    # It is documented to run valid models, and leaves validation to `onnx.checker`.
    scope = Scope(
        invalid=False, constants=True, fed_parameters=True, opsets=(*OPSETS, 19, 21), spellings=tuple(Spelling)
    )

    def prepare(self, job: Job) -> Any:
        return to_model(job), job.case.fed()

    def reproducer(self, job: Job) -> Reproducer:
        fed = job.case.fed()
        bfloat16 = [name for name, tensor in fed.items() if tensor.dtype is DType.BFLOAT16]
        return Reproducer(_SCRIPT.format(fed=list(fed), bfloat16=bfloat16), {"model.onnx": to_model(job)})
