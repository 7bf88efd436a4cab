"""ExecuTorch's Qualcomm passes, with no SDK and no device."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from opconform.cases.dtypes import INT64_MAX, DType
from opconform.cases.model import Extents, Node
from opconform.cases.ops import GRAPH
from opconform.targets.adapter import Job
from opconform.targets.executorch.adapter import ExecuTorch
from opconform.targets.runner import UnsupportedError


class Qnn(ExecuTorch):
    name = "executorch-qnn"
    summary = "ExecuTorch's Qualcomm passes"
    runner = "opconform.targets.executorch_qnn.runner:QnnRunner"
    scope = replace(ExecuTorch.scope, extents=(Extents.STATIC,))  # The backend takes static shapes alone.
    examples = 24
    series_after = 0

    _caveat = "Checks Qualcomm's graph passes, not the device: the graph that they leave runs in eager PyTorch."
    _facts: ClassVar = {
        "Lowering": "QnnPassManager's export and edge passes for HTP, with no partitioner",
        "Runs on": "torch.fx.Interpreter, with no SDK and no device",
    }
    _prologue = 'import os\n\nos.environ["EXECUTORCH_BUILDING_WHEEL"] = "1"  # Or the import downloads the SDK.\n\n'
    _imports = ("from opconform.targets.executorch_qnn.calls import load_after_passes",)
    _load = "load_after_passes(program)"

    def examples_of(self, op: str) -> int:
        """Graphs are where a pass finds its patterns."""
        return 3 * self.examples if op == GRAPH else super().examples_of(op)

    def prepare(self, job: Job) -> Any:
        case = job.case
        values = [tensor.stored() for tensor in case.inputs.values() if tensor.dtype is DType.INT64]
        values += [
            np.array(node.args["value"])
            for node in case.nodes
            if node.op == "pad" and node.args["mode"] == "constant" and job.type_of(node.output).dtype is DType.INT64
        ]
        if any((array.astype(np.int32) != array).any() for array in values):
            # The stated purpose of I64toI32, in backends/qualcomm/_passes/i64_to_i32.py.
            raise UnsupportedError("Qualcomm's passes narrow int64 values to int32 by design")
        if any(_eager_miscounts(job, node) for node in case.nodes if node.op == "slice"):
            # A bug of our stand-in for the device, which the torch target reports. It says nothing of the passes.
            raise UnsupportedError("eager torch, which runs the graph, overflows in counting so long a step")
        return super().prepare(job)


def _eager_miscounts(job: Job, node: Node) -> bool:
    """Eager torch rounds a slice's length up by adding the step to it, in int64."""
    steps, longest = job.case.static_args(node)["steps"], max(job.type_of(node.inputs[0]).shape, default=0)
    return not isinstance(steps, str) and any(longest + step - 1 > INT64_MAX for step in steps)
