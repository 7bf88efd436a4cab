"""ExecuTorch's partitioner for the Arm Ethos-U55, and the Vela compiler behind it."""

from typing import Any, ClassVar

from opconform.cases.dtypes import DType
from opconform.cases.model import Dialect
from opconform.cases.scope import Scope
from opconform.targets.adapter import Description, Job, Option, Reproducer
from opconform.targets.executorch.adapter import ExecuTorchRelease
from opconform.targets.runner import UnsupportedError
from opconform.targets.scripts import standalone
from opconform.targets.torch.lowering import SPELLINGS
from opconform.targets.torch.tracing import traceable

_MOST_SAMPLED = 2**18
"""Elements of a result. Vela splits a larger one into so many operations that compiling it can take minutes."""

_CONSUMER = '''\
{function}

def forward(*inputs):
    """The partitioner drops a partition that holds only views, so each result feeds an op that it can take."""
    return tuple(result.clamp(1, 5) for result in views(*inputs))
'''

_SCRIPT = """\
import torch
from opconform.targets.executorch_u55.calls import export_on_shapes, {step}

{function}

def decide():
    return {step}(export_on_shapes(forward, {types!r}))
"""


class EthosU55(ExecuTorchRelease):
    name = "executorch-u55"
    summary = "ExecuTorch's Ethos-U55 partitioner, and Vela"
    runner = "opconform.targets.executorch_u55.runner:U55Runner"
    options: ClassVar = {
        "compile": Option("sample", "which delegated cases Vela must compile", ("sample", "all", "none"))
    }
    ops = ("select", "select_v2", "gather_elements", "reshape", "transpose", "slice")
    scope = Scope(
        dialect=Dialect.TORCH,
        dtypes=(DType.INT8, DType.INT16) * 4
        + (DType.INT32,) * 2
        + (DType.FLOAT32, DType.INT64, DType.UINT8, DType.BOOL),
        invalid=False,
        graph_ops=tuple(ops),
        # Vela's sample is the cases that ask for the optimiser. Being in the case, that survives a replay.
        optimize=(False,) * 15 + (True,),
        spellings=SPELLINGS,
    )
    limits = "ethos-u55"
    delegates = True
    examples = 100

    _caveat = "Checks what is delegated, and that a sample of it compiles. Nothing runs on an NPU."

    def prepare(self, job: Job) -> Any:
        return _function(job), _types(job), self._compiles(job)

    def describe(self, job: Job) -> Description:
        facts = {
            "Partitioner": 'EthosUPartitioner(EthosUCompileSpec("ethos-u55-128")), on fake tensors, not quantized',
            "Compiled with Vela": "yes, if delegated" if self._compiles(job) else "no",
        }
        return self._described(job, _function(job), facts)

    def reproducer(self, job: Job) -> Reproducer:
        step = "partition_and_compile" if self._compiles(job) else "partition"
        return Reproducer(standalone(_SCRIPT.format(function=_function(job), step=step, types=_types(job))))

    def _compiles(self, job: Job) -> bool:
        if self.settings["compile"] != "sample":
            return self.settings["compile"] == "all"
        return job.case.presentation.optimize and all(each.size <= _MOST_SAMPLED for each in job.types.values())


def _function(job: Job) -> str:
    if not set(job.case.ops) <= set(EthosU55.ops):
        raise UnsupportedError("the ethos-u55 profile has no rule for this op")
    if any(tensor.is_placed for tensor in job.case.inputs.values()):
        raise UnsupportedError("the ethos-u55 profile has no rule for a memory order")
    dtypes = [job.type_of(name).dtype for name in job.case.outputs]
    if job.case.ops == ("reshape",) and all(dtype.is_integer or dtype.is_float for dtype in dtypes):
        return _CONSUMER.format(function=traceable(job, "views"))
    return traceable(job)


def _types(job: Job) -> list[tuple[str, tuple[int, ...]]]:
    return [(tensor.dtype.value, tensor.shape) for tensor in job.case.inputs.values()]
