"""`to_onnx`: a case as the model that targets get."""

import onnx

from opconform.cases.model import Case
from opconform.oracles.evaluate import expect
from opconform.targets.adapter import Job
from opconform.targets.onnx.lowering import to_model


def to_onnx(case: Case) -> onnx.ModelProto:
    """It raises `UnsupportedError` for a case that ONNX cannot express. A sequence gives the model of its last call."""
    last = case.calls()[-1]
    return onnx.load_from_string(to_model(Job(last, expect(last).types(last))))
