"""ExecuTorch's runtime, with the XNNPACK delegate."""

from dataclasses import replace
from typing import ClassVar

from opconform.cases.dtypes import DType
from opconform.cases.ops import GRAPH
from opconform.targets.executorch.adapter import ExecuTorch

_DELEGATED = (
    "reshape",
    "transpose",
    "concat",
    "slice",
    "pad",
    "split",
    "flatten",
    "depth_to_space",
    "space_to_depth",
    GRAPH,
)
_OF_OTHERS = 16


class Xnnpack(ExecuTorch):
    name = "executorch-xnnpack"
    summary = "ExecuTorch with the XNNPACK delegate"
    runner = "opconform.targets.executorch_xnnpack.runner:XnnpackRunner"
    scope = replace(ExecuTorch.scope, dtypes=(DType.FLOAT32, DType.FLOAT16))
    examples = 180

    _facts: ClassVar = {**ExecuTorch._facts, "Lowering": "to_edge_transform_and_lower, with XnnpackPartitioner"}
    _imports = (*ExecuTorch._imports, "from opconform.targets.executorch_xnnpack.calls import lower_to_xnnpack")
    _load = "load_on_runtime(lower_to_xnnpack(program))"

    def examples_of(self, op: str) -> int:
        """The other ops mostly run on the portable kernels, which `executorch` searches."""
        return super().examples_of(op) if op in _DELEGATED else _OF_OTHERS
